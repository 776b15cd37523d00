"""The scheduler: it filters nodes as the real one does, and then spreads."""

from collections import Counter, defaultdict
from random import Random

from nodemolt.cluster.api import CLAIMS, NODES, PODS, VOLUMES
from nodemolt.plain_json import Json
from nodemolt_lab.kube.objects import (
    UNSCHEDULABLE,
    claims_of,
    controller_of,
    is_finished,
    is_terminating,
    labels_of,
    node_of,
    taints_of,
    with_condition,
)
from nodemolt_lab.memory.apiserver import ApiServer
from nodemolt_lab.memory.placement import pinned_node, selects_node, untolerated, wants_node
from nodemolt_lab.memory.selectors import selects
from nodemolt_lab.memory.volumes import volume_of

ACTOR = "scheduler"
_CORDON = {"key": UNSCHEDULABLE, "effect": "NoSchedule"}


class Scheduler:
    def __init__(self, server: ApiServer, random: Random) -> None:
        self._store = server.store
        self._timers = server.timers
        self._random = random
        self._load: dict[str, int] = defaultdict(int)
        """Unfinished pods, by node."""
        self._refusals: set[str] = set()
        """What the filters have said of the nodes, for the pod in hand."""
        self._store.follow(PODS, self._pod_changed)
        for resource in (NODES, CLAIMS, VOLUMES):
            self._store.follow(resource, self._wake)

    def _pod_changed(self, before: Json | None, after: Json | None) -> None:
        for pod, change in ((before, -1), (after, 1)):
            if pod and not is_finished(pod):
                self._load[node_of(pod)] += change
        if not before or not after or is_finished(after) or is_terminating(after):
            self._wake(before, after)

    def _wake(self, before: Json | None, after: Json | None) -> None:
        if self._store.pods_on(""):
            self._timers.soon(self._schedule)

    def _schedule(self) -> None:
        # Nothing here preempts, so DaemonSet pods take their room first.
        for pod in sorted(self._store.pods_on(""), key=lambda pod: not _is_daemon(pod)):
            ours = pod["spec"].get("schedulerName", "default-scheduler") == "default-scheduler"
            if ours and not is_terminating(pod):
                self._place(pod)

    def _place(self, pod: Json) -> None:
        now, node = self._timers.stamp(), self._best_node(pod)
        if node is None:
            why = ", ".join(sorted(self._refusals)) or "node(s) didn't match the Pod's constraints"
            status = with_condition(
                pod["status"],
                "PodScheduled",
                "False",
                now,
                reason="Unschedulable",
                message=f"0/{len(self._store.all(NODES))} nodes are available: {why}.",
            )
            self._store.put_status(ACTOR, PODS, pod, status)
        else:
            status = with_condition(pod["status"], "PodScheduled", "True", now)
            bound = {**pod, "spec": {**pod["spec"], "nodeName": node}, "status": status}
            self._store.put(ACTOR, "create", PODS, pod, bound, "binding")

    def _best_node(self, pod: Json) -> str | None:
        affinities, self._refusals = [], set()
        for claim in claims_of(pod):
            volume = volume_of(self._store, claim)
            if volume is None:
                return None
            affinities.append(volume["spec"].get("nodeAffinity", {}).get("required"))
        spec, owner = pod["spec"], controller_of(pod)
        siblings = Counter(map(node_of, self._store.pods_of(owner["uid"]) if owner else ()))
        tiers: dict[tuple[int, int], list[Json]] = defaultdict(list)
        for node in self._candidates(spec):
            if affinities and not all(selects_node(each, node) for each in affinities):
                continue
            cordon = [_CORDON] if node["spec"].get("unschedulable") else []
            effects = untolerated(taints, spec) if (taints := taints_of(node) + cordon) else ()
            if "NoSchedule" not in effects and "NoExecute" not in effects:
                tiers[len(effects), siblings.get(node["metadata"]["name"], 0)].append(node)
        for tier in sorted(tiers):
            names: list[str] = [e["metadata"]["name"] for e in tiers[tier] if self._fits(pod, e)]
            if loads := {name: self._load[name] for name in names}:
                least = min(loads.values())
                return self._random.choice([name for name, load in loads.items() if load == least])
        return None

    def _fits(self, pod: Json, node: Json) -> bool:
        name, has = node["metadata"]["name"], node["status"].get("allocatable", {})
        cpus, ports = _cpus(pod), _host_ports(pod)
        rivals = self._store.pods_on(name) if cpus or ports or _repulsions(pod) else ()
        there = [each for each in rivals if not is_finished(each)]
        if any(ports & _host_ports(each) for each in there):
            self._refusals.add("node(s) didn't have free ports for the requested pod ports")
            return False
        if self._load[name] >= int(has.get("pods", 0)):
            self._refusals.add("Too many pods")
            return False
        if cpus and sum(map(_cpus, there)) + cpus > int(has.get("cpu", 0)):
            self._refusals.add("Insufficient cpu")
            return False
        if any(_repels(pod, each) for each in there):
            self._refusals.add("node(s) didn't match pod anti-affinity rules")
            return False
        for spread in pod["spec"].get("topologySpreadConstraints", ()):
            if spread["whenUnsatisfiable"] == "DoNotSchedule" and self._skews(pod, node, spread):
                self._refusals.add("node(s) didn't match pod topology spread constraints")
                return False
        return True

    def _skews(self, pod: Json, node: Json, spread: Json) -> bool:
        """Unless the pod says otherwise, a node that it cannot go to is a domain all the same."""
        key, counts = spread["topologyKey"], Counter[str]()
        for each in self._candidates(pod["spec"]):
            is_barred = "NoSchedule" in untolerated(taints_of(each), pod["spec"])
            if not (is_barred and spread.get("nodeTaintsPolicy") == "Honor"):
                counts[labels_of(each).get(key, "")] += sum(
                    selects(spread["labelSelector"], labels_of(other)) and not is_terminating(other)
                    for other in self._store.pods_on(each["metadata"]["name"])
                )
        return bool(
            counts[labels_of(node).get(key, "")] + 1 - min(counts.values()) > spread["maxSkew"]
        )

    def _candidates(self, spec: Json) -> list[Json]:
        name = pinned_node(spec)
        nodes = [self._store.get(NODES, name)] if name else self._store.all(NODES)
        return [node for node in nodes if node and wants_node(spec, node)]


def _host_ports(pod: Json) -> set[int]:
    ports = (port for each in pod["spec"]["containers"] for port in each.get("ports", ()))
    return {port["hostPort"] for port in ports if "hostPort" in port}


def _repulsions(pod: Json) -> list[Json]:
    rules = pod["spec"].get("affinity", {}).get("podAntiAffinity", {})
    return list(rules.get("requiredDuringSchedulingIgnoredDuringExecution", ()))


def _repels(pod: Json, other: Json) -> bool:
    """Only the new pod's own terms are modelled, each as if over hosts and every namespace."""
    return any(selects(term["labelSelector"], labels_of(other)) for term in _repulsions(pod))


def _cpus(pod: Json) -> int:
    """Only whole CPUs are modelled."""
    requests = (each.get("resources", {}).get("requests", {}) for each in pod["spec"]["containers"])
    return sum(int(each.get("cpu", 0)) for each in requests)


def _is_daemon(pod: Json) -> bool:
    owner = controller_of(pod)
    return owner is not None and owner["kind"] == "DaemonSet"
