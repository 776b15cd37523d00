"""Pods and what surrounds them, read when a rule first asks and kept for that one decision."""

from collections.abc import Callable, Container, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import islice

from nodemolt.cluster import api as k8s
from nodemolt.cluster import gates, hooks, parse
from nodemolt.cluster.api import Api, Resource, items
from nodemolt.cluster.on_demand import OnDemand, once
from nodemolt.cluster.services import list_services
from nodemolt.cluster.templates import list_templates
from nodemolt.errors import Problem
from nodemolt.plain_json import Json
from nodemolt.rules.cause import Cause
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.pods import (
    TEMPLATE_HASH,
    Budget,
    Controller,
    DaemonSet,
    Job,
    Owner,
    Placement,
    Pod,
    Reference,
    Template,
    Volume,
    Workload,
    title,
)
from nodemolt.rules.facts.policy import Gate, Hook, amount_of
from nodemolt.rules.facts.replicas import Replicas, Service
from nodemolt.rules.facts.selectors import Selector
from nodemolt.rules.record import replace

EXACT_READS = 4
"""A decision lists this many uncordoned nodes' pods uncached. Each can make etcd scan all pods."""
_SCALABLE = {
    ("apps/v1", "ReplicaSet"): k8s.REPLICA_SETS,
    ("apps/v1", "StatefulSet"): k8s.STATEFUL_SETS,
}
_REPLICATED = _SCALABLE | {("apps/v1", "Deployment"): k8s.DEPLOYMENTS}


class ClusterWorkloads(OnDemand):
    pods_version = ""
    """The resourceVersion from which a watch can continue after the last `pods_on`."""

    def __init__(
        self,
        api: Api,
        before_read: Callable[[], None] = lambda: None,
        uncordoned: Container[str] = (),
        *,
        may_hand_over: Callable[[], bool] = lambda: False,
        services: Callable[[], Sequence[Service]] | None = None,
        templates: Callable[[], Sequence[Template]] | None = None,
    ) -> None:
        """Reads for an `uncordoned` node may be cached, since no VM is deleted because of them."""
        super().__init__(api, before_read)
        self._uncordoned = uncordoned
        self._exact_reads_left = EXACT_READS
        self._may_hand_over = may_hand_over
        self._services = services or (lambda: list(list_services(api)))
        self._templates = templates or (lambda: list(list_templates(api)))

    @once
    def pods_on(self, node: str) -> Sequence[Pod]:
        self._exact_reads_left -= node in self._uncordoned
        cached = node in self._uncordoned and self._exact_reads_left < 0
        pods = []
        for page in self._api.pages(k8s.PODS, fields=f"spec.nodeName={node}", cached=cached):
            self.pods_version = page.resource_version
            pods += [parse.pod(body) for body in page.items]
        return pods

    def cached_pods_on(self, node: str) -> Sequence[Pod]:
        return self._pods_at(node, True)

    def unscheduled_pods(self, node: str) -> Sequence[Pod]:
        return self._pods_at("", node in self._uncordoned)

    @once
    def _pods_at(self, node: str, cached: bool) -> Sequence[Pod]:
        pages = self._api.pages(k8s.PODS, fields=f"spec.nodeName={node}", cached=cached)
        return list(parse.pods(body for page in pages for body in page.items))

    def bound_volumes(self, node: str) -> Sequence[Volume]:
        return self._bound_volumes(node in self._uncordoned)

    @once
    def _bound_volumes(self, cached: bool) -> Sequence[Volume]:
        pages = self._api.pages(k8s.VOLUMES, cached=cached)
        volumes = (parse.volume(body) for page in pages for body in page.items)
        return [volume for volume in volumes if volume.claim and volume.may_be_local]

    @once
    def volume(self, namespace: str, claim: str) -> Volume | None:
        bound = self._claim(namespace, claim)
        name = bound and bound["spec"].get("volumeName")
        body = self._api.get(k8s.VOLUMES, name) if name else None
        return parse.volume(body) if body else None

    def is_lasting(self, namespace: str, claim: str) -> bool:
        body = self._claim(namespace, claim)
        owner = parse.controller(body) if body else None
        return body is not None and not (owner and owner.kind == "Pod")

    @once
    def _claim(self, namespace: str, claim: str) -> Json | None:
        return self._api.get(k8s.CLAIMS, claim, namespace)

    @once
    def nodes_for(self, placement: Placement) -> Sequence[str]:
        labels = str(placement.node_selector)
        pages = self._api.pages(k8s.NODES, labels=labels, shape=parse.NodeShape)
        nodes = (parse.node(body) for page in pages for body in page.items)
        return list(islice((node.name for node in nodes if placement.selects(node)), 2))

    @once
    def stateful_pods(self) -> Sequence[Pod]:
        pages = self._api.pages(k8s.PODS, labels="statefulset.kubernetes.io/pod-name", cached=True)
        return list(parse.pods(body for page in pages for body in page.items))

    @once
    def templates(self) -> Sequence[Template]:
        return self._templates()

    @once
    def controller(self, namespace: str, owner: Owner) -> Controller | None:
        if (resource := _REPLICATED.get((owner.api_version, owner.kind))) is None:
            return Controller()
        if (body := self._object(resource, namespace, owner.name)) is None:
            return None
        spec = body["spec"]
        return Controller(spec["template"]["spec"].get("nodeName", ""), spec.get("replicas", 1))

    @once
    def _object(self, resource: Resource, namespace: str, name: str) -> Json | None:
        return self._api.get(resource, name, namespace)

    @once
    def attachments(self, node: str) -> Sequence[str]:
        return [
            body["spec"]["source"].get("persistentVolumeName") or body["metadata"]["name"]
            for body in self._attachments()
            if body["spec"]["nodeName"] == node  # An attach that is under way will finish.
        ]

    def attached_since(self, volume: str) -> Mapping[str, datetime]:
        return {
            body["spec"]["nodeName"]: parse.time(body["metadata"]["creationTimestamp"])
            for body in self._attachments()
            if body["spec"]["source"].get("persistentVolumeName") == volume
        }

    @once
    def _attachments(self) -> Sequence[Json]:
        return list(items(self._api, k8s.ATTACHMENTS))

    @once
    def budgets(self, namespace: str) -> Sequence[Budget]:
        return list(filter(None, map(parse.budget, items(self._api, k8s.BUDGETS, namespace))))

    @once
    def daemon_sets(self) -> Sequence[DaemonSet]:
        return [
            parse.daemon_set(body)
            for body in items(self._api, k8s.DAEMON_SETS)
            if "deletionTimestamp" not in body["metadata"]
        ]

    @once
    def workload(self, namespace: str, owner: Owner) -> Workload:
        wanted, labels = None, ""
        if resource := _SCALABLE.get((owner.api_version, owner.kind)):
            body = self._object(resource, namespace, owner.name)
            if body is None or "deletionTimestamp" in body["metadata"]:
                return Workload((), 0)
            wanted = body["spec"].get("replicas", 1)
            labels = str(Selector.of(body["spec"]["selector"]))
        listed = self._pods_in(namespace, labels)
        pods = list(parse.pods(body for body in listed if parse.controller(body) == owner))
        failed = tuple(pod for pod in pods if pod.phase == "Failed" and not pod.is_terminating)
        return Workload(tuple(pod for pod in pods if not pod.is_finished), wanted, failed)

    @once
    def _pods_in(self, namespace: str, labels: str) -> Sequence[Json]:
        """The custom controllers of one namespace share a list, since none has a known selector."""
        return list(items(self._api, k8s.PODS, namespace, labels=labels))

    @once
    def replicas(self, namespace: str, owner: Owner) -> Replicas | None:
        resource = _REPLICATED.get((owner.api_version, owner.kind))
        body = self._object(resource, namespace, owner.name) if resource else None
        if body is None or "deletionTimestamp" in body["metadata"]:
            return None
        above, wanted = parse.controller(body), body["spec"].get("replicas", 1)
        if above and _REPLICATED.get((above.api_version, above.kind)) == k8s.DEPLOYMENTS:
            return self.replicas(namespace, above)
        replicas = Replicas(
            title=title(owner.kind, namespace, owner.name),
            pods=(),
            wanted=wanted,
            min_ready=timedelta(seconds=body["spec"].get("minReadySeconds", 0)),
            starts_in_order=resource == k8s.STATEFUL_SETS
            and body["spec"].get("podManagementPolicy") != "Parallel",
            has_operator=bool(body["metadata"].get("ownerReferences")),
        )
        if resource != k8s.DEPLOYMENTS:
            return replace(replicas, pods=self.workload(namespace, owner).pods)
        labels = str(Selector.of(body["spec"]["selector"]))
        pods = parse.pods(items(self._api, k8s.PODS, namespace, labels=labels))
        strategy = body["spec"].get("strategy") or {}
        pace = {"maxSurge": "25%", "maxUnavailable": "25%"} | (strategy.get("rollingUpdate") or {})
        rolls = strategy.get("type") != "Recreate"
        return replace(
            replicas,
            pods=tuple(p for p in pods if _is_deployments(p, owner.name) and not p.is_finished),
            max_unavailable=int(amount_of(pace["maxUnavailable"], wanted)) if rolls else 1,
            deployment=Reference(owner.name, body["metadata"]["uid"]),
            may_surge=rolls and pace["maxSurge"] not in (0, "0%"),
        )

    @once
    def pending(self, namespace: str) -> Sequence[Pod]:
        pages = self._api.pages(k8s.PODS, namespace, fields="spec.nodeName=", cached=True)
        pods = parse.pods(body for page in pages for body in page.items)
        return [pod for pod in pods if pod.unschedulable and not pod.is_terminating]

    def is_for_one_node(self, namespace: str, claim: str) -> bool:
        modes = (self._claim(namespace, claim) or {}).get("spec", {}).get("accessModes") or ()
        return "ReadWriteMany" not in modes and set(modes) != {"ReadOnlyMany"}

    @once
    def services(self) -> Sequence[Service]:
        return self._services()

    @once
    def network_policies(self, namespace: str) -> Mapping[str, Sequence[Selector]]:
        pages = self._api.pages(k8s.NETWORK_POLICIES, namespace, cached=True)
        bodies = (body for page in pages for body in page.items)
        return {body["metadata"]["name"]: parse.pod_selectors(body) for body in bodies}

    @once
    def all_nodes(self) -> Sequence[Node]:
        pages = self._api.pages(k8s.NODES, shape=parse.NodeShape, cached=True)
        return [parse.node(body) for page in pages for body in page.items]

    @once
    def may_hand_over(self) -> bool:
        return self._may_hand_over()

    @once
    def closed(self, gate: Gate) -> Cause | None:
        return gates.closed(self._api, gate)

    @once
    def why_unusable(self, hook: Hook) -> Cause | None:
        try:
            hooks.job_template(self._api, hook)
        except k8s.ClusterError:
            raise
        except Problem as problem:
            return Cause(problem.reason, problem.message)
        return None

    @once
    def hook_job(self, name: str) -> Job | None:
        return hooks.read_job(self._api, name)


def _is_deployments(pod: Pod, name: str) -> bool:
    """Selectors often overlap, as those of web and web-canary do."""
    if pod.handover:
        return pod.handover.deployment.name == name
    return pod.owner is not None and pod.owner.name == f"{name}-{pod.labels.get(TEMPLATE_HASH)}"
