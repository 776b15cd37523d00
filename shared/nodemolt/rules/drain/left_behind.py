"""Data that stays on a node when its pod is not there.

The pod may be restarting, scaled away, elsewhere, or unable to come back to a cordoned node. What
ties such data to the node is a volume's affinity, a pinned template, or a note in our marks.
"""

from collections.abc import Iterable, Iterator, Sequence

from nodemolt.rules.cause import Cause
from nodemolt.rules.drain.data import (
    JUDGED_KINDS,
    Data,
    all_is_waived,
    data_of,
    data_paths,
    directories_of,
    is_pinned,
    is_waived,
    key_of,
    says_discard,
    would_be_lost,
)
from nodemolt.rules.drain.record import drain_record
from nodemolt.rules.facts.nodes import STALE, Node
from nodemolt.rules.facts.pods import HostDirectory, Owner, Pod, Template, Volume
from nodemolt.rules.facts.policy import DrainPolicy
from nodemolt.rules.facts.snapshot import Workloads

_CLAIM = "PersistentVolumeClaim"
"""A `hostPath` volume with no affinity is noted by its name, as a directory of its claim's."""


def unattended_data(
    node: Node, noted: Sequence[HostDirectory], policy: DrainPolicy, workloads: Workloads
) -> Iterator[Cause]:
    """What is not waived, and belongs to no pod that is on the node now."""
    if all_is_waived(node, policy):
        return
    attended = _keys_in_use(node, workloads)
    for pod in workloads.unscheduled_pods(node.name):
        for directory in directories_of(pod, node, workloads):
            attended.add(key_of(directory))
            if not (policy.excludes(pod) or is_waived(directory, pod, node, policy)):
                yield would_be_lost(directory, pod, node)
    pinned = (each for each in workloads.bound_volumes(node.name) if each.is_pinned_to(node))
    for data in (*pinned, *_still_there(noted, workloads)):
        if key_of(data) not in attended and _holds(data, node, policy, workloads):
            yield would_be_lost(data, None, node)


def data_of_templates(node: Node, policy: DrainPolicy, workloads: Workloads) -> Iterator[Data]:
    """What workloads that are pinned to the node keep there, where no pod speaks for it."""
    loose = [each for each in workloads.bound_volumes(node.name) if not each.affinity]
    record, spoken_for = drain_record(node), _keys_in_use(node, workloads)
    spoken_for.update(record.discarded if record else ())
    for template in workloads.templates():
        pod, paths = template.pod, data_paths(template.pod)
        volumes = [each for each in loose if _is_used_by(each, template)]
        if not (volumes or paths) or policy.excludes(pod) or not is_pinned(pod, node, workloads):
            continue
        if template.is_running or _runs_elsewhere(template, node, workloads):
            continue
        found: list[Data] = [each for each in volumes if key_of(each) not in spoken_for]
        if not any(_is_key_of(key, template) for key in spoken_for):
            found += (HostDirectory(pod.namespace, template.owner, path) for path in paths)
        yield from (each for each in found if _holds(each, node, policy, workloads))


def directories_in_use(
    node: Node, noted: Sequence[HostDirectory], policy: DrainPolicy, workloads: Workloads
) -> set[HostDirectory]:
    """They are remembered, since our taint draws a pod away and our spare undoes a pin."""
    kept = {*_notes(_still_there(noted, workloads))}
    kept.update(_notes(data_of_templates(node, policy, workloads)))
    given_up = set[HostDirectory]()
    for pod in _pods_that_speak(node, workloads):
        found = _notes(data_of(pod, node, workloads))
        (given_up if says_discard(pod) or policy.excludes(pod) else kept).update(found)
    # What was noted for a Deployment goes with the word of its ReplicaSet's pod.
    of_deployments = {(each.namespace, each.owner.above.name) for each in given_up}
    return {
        e
        for e in kept - given_up
        if e.owner.kind != "Deployment" or (e.namespace, e.owner.name) not in of_deployments
    }


def _runs_elsewhere(template: Template, node: Node, workloads: Workloads) -> bool:
    """This node is its only match just because its own has gone, in mid-rollout."""
    is_tainted = any(taint.key == STALE for taint in node.taints)
    if not is_tainted or template.pod.placement.names(node):
        return False
    elsewhere = (pod for pod in workloads.stateful_pods() if pod.node not in ("", node.name))
    return any(pod.owner and template.is_behind(pod.namespace, pod.owner) for pod in elsewhere)


def _pods_that_speak(node: Node, workloads: Workloads) -> list[Pod]:
    """A DaemonSet's pod that mounts a claim, as for a backup, does not speak for its data."""
    return [pod for pod in workloads.pods_on(node.name) if not (pod.is_daemon or pod.is_mirror)]


def _keys_in_use(node: Node, workloads: Workloads) -> set[str]:
    here = _pods_that_speak(node, workloads)
    return {key_of(data) for pod in here for data in data_of(pod, node, workloads)}


def _holds(data: Data, node: Node, policy: DrainPolicy, workloads: Workloads) -> bool:
    if isinstance(data, Volume) and not (data.claim and workloads.is_lasting(*data.claim)):
        return False
    by_template = any(says_discard(e.pod) and _is_own(data, e) for e in workloads.templates())
    return not (by_template or is_waived(data, None, node, policy))


def _is_own(data: Data, template: Template) -> bool:
    """A claim that it merely mounts may be another workload's, so it cannot give that up."""
    if isinstance(data, HostDirectory):
        return template.is_behind(data.namespace, data.owner)
    return data.claim is not None and template.has_made(*data.claim)


def _is_used_by(volume: Volume, template: Template) -> bool:
    namespace, claim = volume.claim or ("", "")
    is_mounted = namespace == template.pod.namespace and claim in template.pod.claims
    return is_mounted or template.has_made(namespace, claim)


def _is_key_of(key: str, template: Template) -> bool:
    """A directory's key names its pod's controller, and not that one's kind."""
    namespace, _, name = key.partition(":")[0].partition("/")
    kind = "ReplicaSet" if template.owner.kind == "Deployment" else template.owner.kind
    return template.is_behind(namespace, template.owner._replace(kind=kind, name=name))


def _notes(found: Iterable[Data]) -> Iterator[HostDirectory]:
    for data in found:
        if isinstance(data, HostDirectory):
            yield data
        elif data.claim and not data.affinity:
            yield HostDirectory(data.claim[0], Owner("v1", _CLAIM, data.claim[1]), data.name)


def _still_there(noted: Sequence[HostDirectory], workloads: Workloads) -> Iterator[Data]:
    """We cannot see an operator's object go, so only its pod can hold a directory."""
    for each in noted:
        if each.owner.kind == _CLAIM:
            volume = workloads.volume(each.namespace, each.owner.name)
            yield from [volume] if volume and volume.name == each.path else ()
        elif each.owner.kind in JUDGED_KINDS and _has_owner(each, workloads):
            yield each


def _has_owner(directory: HostDirectory, workloads: Workloads) -> bool:
    """A Deployment drops its old ReplicaSets, and that gives no data up."""
    owners = (directory.owner, directory.owner.above)
    return any(each.name and workloads.controller(directory.namespace, each) for each in owners)
