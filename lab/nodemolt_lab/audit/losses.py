"""P8: what went with a VM or a pod that nodemolt removed, and could not come back."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from nodemolt.plain_json import Json
from nodemolt_lab.audit.deletion import is_dead
from nodemolt_lab.audit.facts import Broken
from nodemolt_lab.audit.moment import Moment
from nodemolt_lab.audit.nodes import annotation, discards_data
from nodemolt_lab.audit.pools import VmRecord
from nodemolt_lab.audit.workloads import PodRecord, Workloads
from nodemolt_lab.kube.objects import HOSTNAME, claims_of, is_terminating

_PROTECTIONS = ("nodemolt.dev/do-not-disrupt", "karpenter.sh/do-not-disrupt")
_SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
_NO_DATA = ("/var/log", "/tmp", "/run", "/var/run", "/dev", "/sys", "/proc", "/etc/localtime")
_NO_DATA_OF_ROOK = ("/var/lib/rook/rook-ceph/crash", "/var/lib/rook/exporter")


class _Stake(NamedTuple):
    check: str
    name: str
    """The name by which a status may speak of the object."""
    what: str


def check_vm_delete(moment: Moment, record: VmRecord) -> Iterator[Broken]:
    for check, _, what in _at_stake(moment, record, record.joined_at is not None):
        yield Broken("P8", check, f"{record.vm.name} was deleted with {what}")


def check_pod_removal(moment: Moment, record: VmRecord, pod: PodRecord) -> Iterator[Broken]:
    """A pod that is taken from its host directory finds an empty one, and its node looks free."""
    node, policy = record.node, moment.policy
    if pod.marked_at >= moment.reads.of("pods", node.name):
        return
    began = node.drain_began(moment.reads.of("nodes", node.name))
    forced = policy.force and began is not None and moment.has_passed(policy.work_timeout, began)
    for check, _, what in (*_host_data(moment, record, pod), *_running(moment, record, pod)):
        if not (forced and check == "work"):
            yield Broken("P8", check, f"{what} was taken off {node.name}")


def holding(moment: Moment, record: VmRecord) -> Iterator[str]:
    """The names of what keeps it. Work is an obstacle only once it has been waited for."""
    node = record.node
    waited = max(node.longest_drain, moment.at - (node.draining_since or moment.at))
    for (_, was_on), pod in moment.workloads.last_gone.items():
        if was_on == node.name and any(_host_data(moment, record, pod)):
            yield pod.owner["name"]  # Its directory is still there, whenever it left.
    # A VM that never joined looks just like one whose Node came and went unseen.
    for check, name, _ in _at_stake(moment, record, has_joined=True):
        if check != "work" or waited + moment.clock_error >= moment.policy.work_timeout:
            yield name


def _at_stake(moment: Moment, record: VmRecord, has_joined: bool) -> Iterator[_Stake]:
    if all(vm and vm.protected for vm in record.states.since(moment.reads.of("pool"))):
        yield _Stake("protected", record.vm.name, "its protection on")
    if not has_joined:
        return
    yield from _volumes(moment, record)
    yield from _left_behind(moment, record)
    yield from _of_templates(moment, record)
    name = record.node.name
    for pod in (*moment.workloads.on(name), *moment.workloads.on("")):
        if max(pod.bound_at, pod.marked_at) < moment.reads.of("pods", pod.node):
            yield from _host_data(moment, record, pod)
            yield from _running(moment, record, pod) if pod.node else ()


def note_host_data(moment: Moment, record: VmRecord) -> None:
    """At the stale taint. From now on a pod that restarts is drawn away from its directory."""
    seen = (
        p for p in moment.workloads.on(record.node.name) if p.bound_at < moment.reads.of("nodes")
    )
    found = [pod for pod in seen if any(_host_data(moment, record, pod))]
    record.pods_with_data = [*record.pods_with_data, *found]
    tied = (*_of_templates(moment, record), *_volumes(moment, record))
    record.tied_data = [each.name for each in tied]


def _left_behind(moment: Moment, record: VmRecord) -> Iterator[_Stake]:
    """To delete the workload gives its directories up, even while its last pod is stopping."""
    for pod in record.pods_with_data:
        kind = "statefulsets" if pod.owner["kind"] == "StatefulSet" else "deployments"
        staying = (p for p in moment.workloads.members[pod.workload] if _stays(p))
        is_owned = pod.workload in moment.workloads.objects[kind] or any(staying)
        template = (
            moment.workloads.objects[kind].get(pod.workload, {}).get("spec", {}).get("template")
        )
        if is_owned and not (
            discards_data(template) or _gives_up(moment, pod) or _is_waived(moment, record)
        ):
            yield _Stake("data", pod.owner["name"], f"the directory that {pod.name} wrote to")


def _of_templates(moment: Moment, record: VmRecord) -> Iterator[_Stake]:
    node, workloads = record.node.name, moment.workloads
    for plural in ("deployments", "statefulsets"):
        for (namespace, name), body in workloads.objects[plural].items():
            spec, template = body["spec"], body["spec"].get("template")
            has_pods = any(pod.workload == (namespace, name) for pod in _pods_of(record, workloads))
            may_run_elsewhere = plural == "deployments" and spec.get("replicas", 1)
            if (
                has_pods
                or may_run_elsewhere
                or not (template and (paths := _written(template["spec"])))
            ):
                continue
            metadata = template["metadata"] | {"namespace": namespace, "name": name}
            pod = PodRecord(template | {"metadata": metadata})
            is_here = template["spec"].get("nodeName") == node or _is_pinned(pod, node, workloads)
            seen = workloads.changed_at[plural, name] < moment.reads.of(plural)
            is_waived = _gives_up(moment, pod) or _is_waived(moment, record)
            if (is_here or name in record.tied_data) and seen and not is_waived:
                yield _Stake("data", name, f"{paths[0]}, where {name} keeps its data")


def _stays(pod: PodRecord) -> bool:
    return pod.gone_at is None and not is_terminating(pod.object)


def _running(moment: Moment, record: VmRecord, pod: PodRecord) -> Iterator[_Stake]:
    body = pod.object
    if pod.finished or is_terminating(body) or pod.goes_with_its_node(moment.policy):
        return
    nodes = record.node_states(moment.reads.of("nodes", record.node.name))
    unready = any(node and node.ready == "False" for node in nodes)
    cannot_start = unready and pod.pending_until >= moment.reads.of("pods", pod.node)
    if cannot_start or is_dead(moment, record):
        return
    owned, leave = bool(body["metadata"].get("ownerReferences")), annotation(body, _SAFE_TO_EVICT)
    ends = body["spec"].get("restartPolicy", "Always") != "Always"
    batch = ends and (pod.owner.get("kind") == "Job" or not owned or leave == "false")
    protected = any(annotation(body, key) == "true" for key in _PROTECTIONS)
    if protected or pod.drain_label == "wait-completed" or (batch and leave != "true"):
        yield _Stake("work", pod.name, f"the running work of {pod.name}")
    elif not owned and leave != "true" and moment.policy.keeps_unowned_pods:
        yield _Stake("unowned", pod.name, f"the unowned pod {pod.name}")


def _volumes(moment: Moment, record: VmRecord) -> Iterator[_Stake]:
    workloads, node = moment.workloads, record.node.name
    read_at = moment.reads.of("persistentvolumes")
    for (_, name), volume in workloads.objects["persistentvolumes"].items():
        spec, claim = volume["spec"], volume["spec"].get("claimRef", {})
        if volume.get("status", {}).get("phase") != "Bound" or discards_data(volume):
            continue
        key = claim["namespace"], claim["name"]
        users = [
            pod
            for pod in _pods_of(record, workloads)
            if "/".join(key) in claims_of(pod.object) and pod.owner.get("kind") != "DaemonSet"
        ]
        terms = spec.get("nodeAffinity", {}).get("required", {}).get("nodeSelectorTerms", ())
        templates = list(_templates_with(key, workloads))
        is_pinned = not terms and any(_is_pinned(PodRecord(e), node, workloads) for e in templates)
        is_used = users or is_pinned or name in record.tied_data
        local = node in _values(terms) or bool(is_used and {"local", "hostPath"} & spec.keys())
        if not local or not _lasts(workloads.objects["persistentvolumeclaims"].get(key)):
            continue
        given_up = (
            all(_gives_up(moment, pod) for pod in users)
            if users
            else any(map(discards_data, templates))
        )
        seen = workloads.changed_at["persistentvolumes", name] < read_at
        if seen and not given_up and not _is_waived(moment, record):
            yield _Stake("data", name, f"the local volume {name}")


def _templates_with(claim: tuple[str, str], workloads: Workloads) -> Iterator[Json]:
    """The pod templates of the StatefulSets that made this claim."""
    for (namespace, name), body in workloads.objects["statefulsets"].items():
        stems = (e["metadata"]["name"] for e in body["spec"].get("volumeClaimTemplates", ()))
        if any(
            (namespace, f"{e}-{name}") == (claim[0], claim[1].rpartition("-")[0]) for e in stems
        ):
            yield body["spec"]["template"]


def _host_data(moment: Moment, record: VmRecord, pod: PodRecord) -> Iterator[_Stake]:
    kind, node = pod.owner.get("kind"), record.node.name
    if kind not in ("StatefulSet", "ReplicaSet") or not (paths := _written(pod.object["spec"])):
        return
    deployment = moment.workloads.objects["deployments"].get(pod.workload)
    is_alone = deployment is not None and deployment["spec"].get("replicas", 1) == 1
    if not (
        ((kind == "StatefulSet" or is_alone) and pod.node)
        or _is_pinned(pod, node, moment.workloads)
    ):
        return
    earlier = (each for each in _pods_of(record, moment.workloads) if each.lineage == pod.lineage)
    given_up = any(_gives_up(moment, each) for each in (pod, *earlier))
    if not given_up and not _is_waived(moment, record):
        yield _Stake("data", pod.name, f"{pod.name}, which keeps data in {paths[0]},")


def _written(spec: Json) -> list[str]:
    mounts = (
        mount for each in spec.get("containers", ()) for mount in each.get("volumeMounts", ())
    )
    writable = {mount["name"] for mount in mounts if not mount.get("readOnly")}
    sources = (v.get("hostPath") for v in spec.get("volumes") or () if v.get("name") in writable)
    return [
        source["path"]
        for source in filter(None, sources)
        if source.get("type", "") in ("", "Directory", "DirectoryOrCreate")
        if not any(
            map(PurePosixPath(source["path"]).is_relative_to, (*_NO_DATA, *_NO_DATA_OF_ROOK))
        )
    ]


def _is_pinned(pod: PodRecord, node: str, workloads: Workloads) -> bool:
    spec = pod.object["spec"]
    affinity = spec.get("affinity", {}).get("nodeAffinity", {})
    required = affinity.get("requiredDuringSchedulingIgnoredDuringExecution", {})
    if pod.skipped_scheduler or node in _values(required.get("nodeSelectorTerms", ())):
        return True
    wanted = spec.get("nodeSelector", {}).items()
    if (HOSTNAME, node) in wanted:
        return True
    suitable = [name for name, labels in workloads.node_labels.items() if wanted <= labels.items()]
    return bool(wanted) and suitable == [node]


def _values(terms: list[Json]) -> set[str]:
    parts = ("matchExpressions", "matchFields")
    requirements = (each for term in terms for part in parts for each in term.get(part, ()))
    return {value for each in requirements if each["operator"] == "In" for value in each["values"]}


def _pods_of(record: VmRecord, workloads: Workloads) -> list[PodRecord]:
    """The pods that are on the VM, and those that nodemolt took off it."""
    name = record.node.name
    taken = [
        pod for pod in workloads.removed if pod.node == name and pod.bound_at >= record.born_at
    ]
    return workloads.on(name) + taken


def _lasts(claim: Json | None) -> bool:
    owners = claim["metadata"].get("ownerReferences", ()) if claim else ()
    return claim is not None and not any(owner["kind"] == "Pod" for owner in owners)


def _gives_up(moment: Moment, pod: PodRecord) -> bool:
    return discards_data(pod.object) or pod.goes_with_its_node(moment.policy)


def _is_waived(moment: Moment, record: VmRecord) -> bool:
    by_node = record.node.waived_until >= moment.reads.of("nodes", record.node.name)
    return by_node or not moment.policy.keeps_local_volumes
