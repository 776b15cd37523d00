"""Whether a full cluster has room for the pods of a node, and a way back for those that lack it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from nodemolt.rules.cause import Cause
from nodemolt.rules.drain.destination import fits_any, goes_with
from nodemolt.rules.drain.pace import needs_handover
from nodemolt.rules.drain.successors import UNSCHEDULABLE, pending
from nodemolt.rules.drain.verdicts import Action, remaining
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.pods import Pod
from nodemolt.rules.facts.quantities import quantity
from nodemolt.rules.facts.snapshot import Snapshot, Workloads


def no_way_back(node: Node, snapshot: Snapshot) -> Cause | None:
    """One of its pods has no room elsewhere, and a Pending one waits for the room that it has."""
    workloads, policy = snapshot.workloads, snapshot.policy.drain
    moving = [
        pod
        for pod, action, _, _ in remaining(node, policy, workloads)
        if action is Action.EVICT and pod.ready and pod.requests
        if pod.owner and pod.has_usual_scheduler
    ]
    waiting = [
        each
        for each in (workloads.unscheduled_pods(node.name) if moving else ())
        if "Insufficient" in each.unschedulable and not each.is_terminating
        if fits_any(each, [node], workloads)
    ]
    rivals = {pod.uid: _rival_of(pod, waiting, workloads) for pod in moving}
    if not any(rivals.values()):
        return None
    for pod in without_room_elsewhere(moving, node, (), snapshot):
        if rival := rivals[pod.uid]:
            stays = f"Pod {pod} has no room on another node, and {rival.name} would take its place."
            remedy = f"Or give {pod.name} a higher priority."
            return Cause(UNSCHEDULABLE, f"{stays} {pending(rival).message} {remedy}")
    return None


def without_room_elsewhere(
    pods: Sequence[Pod], node: Node, returning: Sequence[Node], snapshot: Snapshot
) -> Iterator[Pod]:
    """A pod that is handed over keeps its place until it has another, so it is left out."""
    workloads, policy = snapshot.workloads, snapshot.policy.drain
    others = [e for e in workloads.all_nodes() if e.ready and not e.cordoned and e.uid != node.uid]
    # The newest nodes are the likeliest to have room.
    others = [*returning, *sorted(others, key=lambda each: each.created, reverse=True)]
    given: dict[str, list[Pod]] = defaultdict(list)
    for pod in pods:
        if home := next((e for e in others if _has_room(e, pod, given[e.uid], workloads)), None):
            given[home.uid].append(pod)
        elif not (needs_handover(pod, policy, workloads) or goes_with(node, pod, workloads)):
            yield pod


def _rival_of(pod: Pod, waiting: Sequence[Pod], workloads: Workloads) -> Pod | None:
    """A Job gives the room back, so it counts only against a workload's last Ready pod."""
    assert pod.owner
    rivals = [e for e in waiting if e.priority >= pod.priority and e.workload != pod.workload]
    if lasting := next((each for each in rivals if not each.is_meant_to_end), None):
        return lasting
    replicas = workloads.workload(pod.namespace, pod.owner).pods if rivals else ()
    return rivals[0] if sum(each.ready for each in replicas) == 1 else None


def _has_room(node: Node, pod: Pod, given: Sequence[Pod], workloads: Workloads) -> bool:
    """It can preempt the pods of a lower priority."""
    if not fits_any(pod, [node], workloads):
        return False
    there = (*workloads.cached_pods_on(node.name), *given)
    firm = [each for each in there if each.priority >= pod.priority and not each.is_finished]
    return not node.allocatable or all(
        sum(each.requests.get(resource, 0) for each in (pod, *firm))
        <= quantity(node.allocatable.get(resource, "0"))
        for resource in pod.requests
    )
