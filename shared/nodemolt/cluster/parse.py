"""Turns Kubernetes JSON into the facts that the rules read."""

import ipaddress
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import Any, TypedDict

from nodemolt.cluster import demands
from nodemolt.plain_json import Json
from nodemolt.rules.facts.annotations import record_in
from nodemolt.rules.facts.nodes import ZONE_LABELS, Node, Taint
from nodemolt.rules.facts.pods import (
    HANDED_OVER,
    Budget,
    Container,
    DaemonSet,
    Handover,
    Owner,
    Placement,
    Pod,
    Toleration,
    Volume,
)
from nodemolt.rules.facts.selectors import Affinity, Requirement, Selector

_NOTHING: Json = {}
_DISKS = {
    *("awsElasticBlockStore", "azureDisk", "cinder", "fc", "gcePersistentDisk", "iscsi"),
    *("portworxVolume", "rbd", "vsphereVolume"),
}
_SCHEDULER = "default-scheduler"
_CRASH_LOOP_RESTARTS = 3
_BACKOFF_ENDS_AFTER = timedelta(minutes=10)
"""The kubelet too takes a container that has run for this long to be well again."""
_NOT_FILES = ("Socket", "CharDevice", "BlockDevice")


class _NodeMetadata(TypedDict, total=False):
    name: Any
    uid: Any
    resourceVersion: Any
    creationTimestamp: Any
    deletionTimestamp: Any
    labels: Any
    annotations: Any


class _NodeStatus(TypedDict, total=False):
    addresses: Any
    allocatable: Any
    conditions: Any
    nodeInfo: Any
    volumesAttached: Any


class NodeShape(TypedDict, total=False):
    """What `node` reads. Most of a Node's bytes are its images and its managed fields."""

    metadata: _NodeMetadata
    spec: Any
    status: _NodeStatus


def time(text: str) -> datetime:
    return datetime.fromisoformat(text)


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def micro_timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def host(text: str) -> str:
    """The host in one canonical spelling, since an IPv6 address has many."""
    try:
        return str(ipaddress.ip_address(text)) if ":" in text else text.lower()
    except ValueError:
        return text.lower()


def provider_id(node: Json) -> str:
    return str((node.get("spec") or _NOTHING).get("providerID", "")).strip().lower()


def node(body: Json) -> Node:
    metadata, spec, status = _parts(body)
    created = time(metadata["creationTimestamp"])
    ready, network = _condition(status), _condition(status, "NetworkUnavailable")
    info = status.get("nodeInfo") or _NOTHING
    changed = ready.get("lastTransitionTime")
    return Node(
        name=metadata["name"],
        uid=metadata["uid"],
        version=metadata["resourceVersion"],
        provider_id=provider_id(body),
        created=created,
        deleting="deletionTimestamp" in metadata,
        labels=metadata.get("labels") or _NOTHING,
        annotations=metadata.get("annotations") or _NOTHING,
        taints=tuple(
            Taint(each["key"], each["effect"], each.get("value", ""), each.get("timeAdded"))
            for each in spec.get("taints") or ()
        ),
        cordoned=bool(spec.get("unschedulable")),
        ready={"True": True, "Unknown": None}.get(ready.get("status", ""), False),
        ready_changed=time(changed) if changed else created,
        os_image=info.get("osImage", ""),
        kubelet_version=info.get("kubeletVersion", ""),
        addresses=tuple(host(each["address"]) for each in status.get("addresses") or ()),
        system_uuid=info.get("systemUUID", ""),
        boot="/".join((metadata["uid"], info.get("bootID", ""), info.get("systemUUID", ""))),
        attached=tuple(each["name"] for each in status.get("volumesAttached") or ()),
        allocatable=status.get("allocatable") or _NOTHING,
        network_up=(network.get("reason") or "Up") if network.get("status") == "False" else "",
    )


def pods(bodies: Iterable[Json]) -> Iterator[Pod]:
    """Consecutive pods with the same constraints, as a workload's have, share one `Placement`."""
    for constraints, alike in groupby(bodies, key=_constraints):
        placement = _placement(constraints)
        yield from (pod(body, placement) for body in alike)


def pod(body: Json, placement: Placement | None = None) -> Pod:
    metadata, spec, status = _parts(body)
    name, deadline = metadata["name"], metadata.get("deletionTimestamp")
    volumes = spec.get("volumes") or ()
    owner = _controller_reference(body)
    handover = None if owner else _handover(metadata)
    let_go_by = Owner("apps/v1", "ReplicaSet", handover.replica_set.name) if handover else None
    ready = _condition(status).get("status") == "True"
    return Pod(
        namespace=metadata["namespace"],
        name=name,
        uid=metadata["uid"],
        version=metadata.get("resourceVersion", ""),
        created=time(metadata["creationTimestamp"]),
        node=spec.get("nodeName", ""),
        labels=metadata.get("labels") or _NOTHING,
        annotations=metadata.get("annotations") or _NOTHING,
        owner=controller(body) or let_go_by,
        owner_uid=owner.get("uid", ""),
        handover=handover,
        has_owner=bool(metadata.get("ownerReferences")),
        is_meant_to_end=spec.get("restartPolicy", "Always") != "Always",
        phase=status.get("phase", "Pending"),
        ready=ready,
        ready_since=_since(status, "Ready"),
        unready_since=None if ready else _since(status, "Ready", "False"),
        crashed_at=max(_crashes(status), default=None),
        placed=None if ready else _since(status, "PodScheduled"),
        is_mirror="kubernetes.io/config.mirror" in (metadata.get("annotations") or _NOTHING),
        deadline=time(deadline) if deadline else None,
        grace_period=spec.get("terminationGracePeriodSeconds", 30),
        placement=placement or _placement(spec),
        claims=tuple(
            claim["claimName"] for each in volumes if (claim := each.get("persistentVolumeClaim"))
        ),
        ephemeral_claims=tuple(f"{name}-{each['name']}" for each in volumes if "ephemeral" in each),
        host_paths=tuple(_writable_host_paths(spec)) if volumes else (),
        disks=tuple(each["name"] for each in volumes if each.keys() & _DISKS),
        requests=demands.requests(spec),
        host_ports=demands.host_ports(spec),
        anti_affinity=demands.anti_affinity(spec, metadata["namespace"]),
        priority=spec.get("priority", 0),
        preempts=spec.get("preemptionPolicy") != "Never",
        has_usual_scheduler=spec.get("schedulerName", _SCHEDULER) == _SCHEDULER,
        counts_cordoned_nodes=any(
            each["whenUnsatisfiable"] == "DoNotSchedule" and each.get("nodeTaintsPolicy") != "Honor"
            for each in spec.get("topologySpreadConstraints") or ()
        ),
        unschedulable="" if spec.get("nodeName") else _why_unschedulable(status),
    )


def _crashes(status: Json) -> Iterator[datetime]:
    for each in status.get("containerStatuses") or ():
        if each.get("restartCount", 0) < _CRASH_LOOP_RESTARTS:
            continue
        run = _dig(each, "lastState", "terminated")
        began, ended = run.get("startedAt"), run.get("finishedAt")
        if began and ended and time(ended) - time(began) < _BACKOFF_ENDS_AFTER:
            yield time(ended)


def _handover(metadata: Json) -> Handover | None:
    return record_in((metadata.get("annotations") or _NOTHING).get(HANDED_OVER), Handover)


def _why_unschedulable(status: Json) -> str:
    for each in status.get("conditions") or ():
        if each["type"] == "PodScheduled" and each["status"] == "False":
            # The rest of the message is about preemption, and doubles its length.
            said = each.get("message") or each.get("reason", "")
            return str(said).partition(" preemption:")[0][:400]
    return ""


def _writable_host_paths(spec: Json) -> Iterator[str]:
    paths = {
        each["name"]: source["path"]
        for each in spec["volumes"]
        if (source := each.get("hostPath")) and source.get("type") not in _NOT_FILES
    }
    for container in (*spec["containers"], *(spec.get("initContainers") or ())) if paths else ():
        for mount in container.get("volumeMounts") or ():
            if mount["name"] in paths and not mount.get("readOnly"):
                whole = f"{paths[mount['name']]}/{mount.get('subPath', '')}"
                yield posixpath.normpath("/" + whole.lstrip("/"))


def controller(body: Json) -> Owner | None:
    owner = _controller_reference(body)
    return Owner(owner["apiVersion"], owner["kind"], owner["name"]) if owner else None


def _controller_reference(body: Json) -> Json:
    for owner in body["metadata"].get("ownerReferences") or ():
        if owner.get("controller"):
            reference: Json = owner
            return reference
    return _NOTHING


def volume(body: Json) -> Volume:
    metadata, spec, status = _parts(body)
    labels = metadata.get("labels") or _NOTHING
    claim = spec.get("claimRef") if status.get("phase") == "Bound" else None
    # Volumes from before node affinity name their zones in a label.
    by_label = tuple(
        Selector((Requirement(key, "In", tuple(labels[key].split("__"))),))
        for key in ZONE_LABELS
        if key in labels
    )
    return Volume(
        name=metadata["name"],
        handle=_dig(spec, "csi").get("volumeHandle") or _dig(spec, "azureDisk").get("diskURI", ""),
        on_host="local" in spec or "hostPath" in spec,
        affinity=_affinity(_dig(spec, "nodeAffinity", "required")) or by_label,
        claim=(claim.get("namespace", ""), claim.get("name", "")) if claim else None,
        annotations=metadata.get("annotations") or _NOTHING,
    )


def pod_selectors(network_policy: Json) -> list[Selector]:
    spec = network_policy["spec"]
    rules = (*(spec.get("ingress") or ()), *(spec.get("egress") or ()))
    peers = (peer for rule in rules for peer in rule.get("from") or rule.get("to") or ())
    return [Selector.of(each.get("podSelector") or {}) for each in (spec, *peers)]


def budget(body: Json) -> Budget | None:
    """Returns None if the budget selects no pod."""
    metadata, spec, status = _parts(body)
    if spec.get("selector") is None:
        return None
    observed = status.get("observedGeneration", 0) >= metadata.get("generation", 0)
    return Budget(
        namespace=metadata["namespace"],
        name=metadata["name"],
        selector=Selector.of(spec["selector"]),
        allowed=status.get("disruptionsAllowed", 0),
        healthy=status.get("currentHealthy", 0),
        desired=status.get("desiredHealthy", 0),
        expected=status.get("expectedPods", 0) if observed else 0,
        always_lets_unready_go=spec.get("unhealthyPodEvictionPolicy") == "AlwaysAllow",
        min_available=spec.get("minAvailable"),
        max_unavailable=spec.get("maxUnavailable"),
    )


def daemon_set(body: Json) -> DaemonSet:
    metadata, spec, status = _parts(body)
    template = _dig(spec, "template", "spec")
    return DaemonSet(
        namespace=metadata["namespace"],
        name=metadata["name"],
        placement=_placement(template),
        containers=tuple(map(container, template.get("containers") or ())),
        scheduled=status.get("currentNumberScheduled", 0),
        ready=status.get("numberReady", 0),
    )


def container(body: Json) -> Container:
    """A registry's port and a digest have a colon too."""
    path, slash, last = body.get("image", "").partition("@")[0].rpartition("/")
    name, _, tag = last.partition(":")
    return Container(name=body.get("name", ""), repository=path + slash + name, tag=tag)


def _parts(body: Json) -> tuple[Json, Json, Json]:
    return body["metadata"], body.get("spec") or _NOTHING, body.get("status") or _NOTHING


def _dig(body: Json, *keys: str) -> Json:
    for key in keys:
        body = body.get(key) or _NOTHING
    return body


def _condition(status: Json, kind: str = "Ready") -> Mapping[str, str]:
    conditions = status.get("conditions") or ()
    return next((each for each in conditions if each["type"] == kind), _NOTHING)


def _since(status: Json, kind: str, value: str = "True") -> datetime | None:
    condition = _condition(status, kind)
    changed = condition.get("lastTransitionTime")
    return time(changed) if changed and condition.get("status") == value else None


def _constraints(body: Json) -> Json:
    spec = body.get("spec") or _NOTHING
    return {key: spec.get(key) for key in ("nodeSelector", "affinity", "tolerations")}


def _placement(spec: Json) -> Placement:
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    return Placement(
        Selector.of({"matchLabels": spec.get("nodeSelector")}),
        _affinity(_dig(spec, "affinity", "nodeAffinity", required)),
        tuple(
            Toleration(
                each.get("key", ""),
                each.get("operator", "Equal"),
                each.get("value", ""),
                each.get("effect", ""),
            )
            for each in spec.get("tolerations") or ()
        ),
    )


def _affinity(node_selector: Json) -> Affinity:
    return tuple(Selector.of(term) for term in node_selector.get("nodeSelectorTerms") or ())
