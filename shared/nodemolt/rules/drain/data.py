"""Data on a node's own disks, which goes with its VM."""

import json
import re
from collections.abc import Iterator

from nodemolt.rules.cause import Cause
from nodemolt.rules.drain.budgets import budgets_over
from nodemolt.rules.drain.record import drain_record
from nodemolt.rules.facts.annotations import switch
from nodemolt.rules.facts.nodes import DISCARD_DATA, Node
from nodemolt.rules.facts.pods import TEMPLATE_HASH, HostDirectory, Placement, Pod, Volume
from nodemolt.rules.facts.policy import DrainPolicy
from nodemolt.rules.facts.snapshot import Workloads
from nodemolt.rules.marks import ours

LOCAL_VOLUME = "LocalVolume"
JUDGED_KINDS = ("StatefulSet", "ReplicaSet", "Deployment")
"""The host directories of any other controller's pods are left to their budgets."""

_SCRATCH = ("/tmp", "/var/tmp", "/var/cache", "/var/log", "/run", "/var/run", "/var/lock")
_KERNEL = ("/dev", "/sys", "/proc", "/boot")
_FROM_THE_IMAGE = (
    *("/bin", "/sbin", "/lib", "/lib64", "/opt/cni"),
    *(f"/usr/{name}" for name in ("bin", "sbin", "lib", "lib64", "libexec", "src")),
    *("/usr/share/zoneinfo", "/usr/share/ca-certificates"),
    *(f"/etc/{name}" for name in ("localtime", "timezone", "hosts", "hostname", "resolv.conf")),
    *(f"/etc/{name}" for name in ("os-release", "machine-id", "ssl", "pki", "cni", "kubernetes")),
)
_OF_THE_KUBELET = (
    *(f"/var/lib/kubelet/{name}" for name in ("plugins", "plugins_registry", "device-plugins")),
    *("/var/lib/kubelet/pods", "/var/lib/kubelet/pod-resources"),
    *("/var/lib/containerd", "/var/lib/docker/containers"),
)
_NO_DATA = tuple(f"{path}/" for path in (*_SCRATCH, *_KERNEL, *_FROM_THE_IMAGE, *_OF_THE_KUBELET))
"""A new node has all that matters of these, and of everything beneath them."""
_OF_ROOK = re.compile(r"/var/lib/rook/(exporter|[^/]+/(log|crash))(/|$)")
"""Rook pins a crash collector and an exporter to each of its nodes, with these for scratch."""


Data = Volume | HostDirectory


def key_of(data: Data) -> str:
    """The same for a pod and for its successor."""
    if isinstance(data, Volume):
        return data.name
    return f"{data.namespace}/{data.owner.name}:{data.path}"


def name_of(data: Data) -> str:
    if isinstance(data, Volume):
        return f"the local volume {data.name}"
    return f"the host directory {data.path}"


def data_of(pod: Pod, node: Node, workloads: Workloads) -> Iterator[Data]:
    """What a pod on this node keeps there, waived or not."""
    for claim in pod.claims:
        if (volume := workloads.volume(pod.namespace, claim)) and volume.is_local_to(node):
            yield volume
    yield from directories_of(pod, node, workloads)


def is_bound_by_data(pod: Pod, node: Node, workloads: Workloads) -> bool:
    """A directory alone does not keep its successor from starting elsewhere."""
    found = data_of(pod, node, workloads)
    return any(isinstance(each, Volume) or is_pinned(pod, node, workloads) for each in found)


def is_waived(data: Data, pod: Pod | None, node: Node, policy: DrainPolicy) -> bool:
    if all_is_waived(node, policy) or says_discard(pod):
        return True
    record = drain_record(node)
    by_an_evicted_pod = record is not None and key_of(data) in record.discarded
    return by_an_evicted_pod or (isinstance(data, Volume) and says_discard(data))


def all_is_waived(node: Node, policy: DrainPolicy) -> bool:
    return policy.local_volumes == "discard" or says_discard(node)


def says_discard(marked: Node | Pod | Volume | None) -> bool:
    return marked is not None and switch(marked.annotations, DISCARD_DATA) == "true"


def would_be_lost(data: Data, pod: Pod | None, node: Node) -> Cause:
    if isinstance(data, Volume):
        claim = "/".join(data.claim or ())
        user, marked = f"Pod {pod}" if pod else f"The claim {claim}", f"pv {data.name}"
        remove = f"delete the claim {claim}" + (" and its pod" if pod else "")
    else:
        owner = f"{data.owner.kind} {data.namespace}/{data.owner.name}"
        user, remove = f"Pod {pod}" if pod else f"An earlier pod of {owner}", "delete its workload"
        marked = f"pod -n {pod.namespace} {pod.name}" if pod else f"node {node.name}"
    how, command = "give the data up", f"annotate {marked} {DISCARD_DATA}=true"
    if isinstance(data, HostDirectory) and pod and _is_made_anew_elsewhere(pod, node):
        waiver = {"spec": {"template": {"metadata": {"annotations": {DISCARD_DATA: "true"}}}}}
        patch = json.dumps(waiver, separators=(",", ":"))
        how = "give it up in this and every later rollout"
        command = f"patch deployment -n {pod.namespace} {data.owner.above.name} -p '{patch}'"
    return Cause(
        LOCAL_VOLUME,
        f"{user} has data in {name_of(data)}, which would go with the VM of {node.name}. Move the "
        f"data. Then {remove}, or {how}, with drain.localVolumes: discard or with: "
        f"kubectl {command}",
    )


def _is_made_anew_elsewhere(pod: Pod, node: Node) -> bool:
    """Its successor needs the waiver too, or it would hold a new node that makes it sick."""
    return TEMPLATE_HASH in pod.labels and not pod.placement.names(node)


def data_paths(pod: Pod) -> list[str]:
    # A Rook OSD on a claim keeps only its locks on the host.
    locks = [f"/var/lib/rook/{pod.namespace}/{claim}" for claim in pod.claims]
    return [
        path
        for path in dict.fromkeys(pod.host_paths)
        if not (
            f"{path}/".startswith(_NO_DATA)
            or path.endswith((".sock", ".socket"))
            or _OF_ROOK.match(path)
            or path in locks
        )
    ]


def directories_of(pod: Pod, node: Node, workloads: Workloads) -> Iterator[HostDirectory]:
    owner, is_here = pod.owner, pod.node == node.name
    if owner is None or not (owner.kind in JUDGED_KINDS or _is_unguarded(pod, workloads)):
        return
    for path in data_paths(pod):
        directory = HostDirectory(pod.namespace, owner, path)
        stays = is_here and (directory in ours(node).directories or _has_no_equal(pod, workloads))
        if stays or is_pinned(pod, node, workloads):
            yield directory


def _has_no_equal(pod: Pod, workloads: Workloads) -> bool:
    """Any of a Deployment's several pods can stand for another, so none has data of its own."""
    assert pod.owner
    if pod.owner.kind == "StatefulSet":
        return True
    replicas = workloads.replicas(pod.namespace, pod.owner)
    return replicas is not None and replicas.wanted == 1


def _is_unguarded(pod: Pod, workloads: Workloads) -> bool:
    """An operator's lasting pod is left to a budget that keeps it, but this one has none."""
    is_lasting = not (pod.is_daemon or pod.is_mirror or pod.is_meant_to_end)
    if not (is_lasting and data_paths(pod)):
        return False
    return not any(budget.never_allows for budget in budgets_over(pod, workloads))


def is_pinned(pod: Pod, node: Node, workloads: Workloads) -> bool:
    """A pod is pinned by the host's name, by a label that no other node has, or by nodeName."""
    assert pod.owner
    if pod.placement.names(node):
        return True
    where = pod.placement.without_tolerations
    if where != Placement() and where.selects(node) and len(workloads.nodes_for(where)) < 2:
        return True
    controller = workloads.controller(pod.namespace, pod.owner) if pod.node else None
    return controller is not None and controller.assigned_node == node.name
