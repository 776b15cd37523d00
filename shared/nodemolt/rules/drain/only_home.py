"""A node stays while a workload could not do without it, for lack of room on the others."""

from collections.abc import Callable
from datetime import timedelta

from nodemolt.rules.cause import Cause
from nodemolt.rules.drain.pace import needs_handover
from nodemolt.rules.drain.room import Room
from nodemolt.rules.drain.verdicts import Action, remaining
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.pods import Pod
from nodemolt.rules.facts.snapshot import Snapshot, Workloads
from nodemolt.rules.ledger.fingerprints import fingerprint
from nodemolt.rules.ledger.states import StuckDrain
from nodemolt.rules.wait import DrainWait

PLACED_WITHIN = timedelta(minutes=1)
"""A pod's successor is made, and gets a node that has room for it, within this time."""
_STEADY_AFTER = timedelta(minutes=1)


def live_pods(node: Node, snapshot: Snapshot) -> list[Pod]:
    """Those that a drain would move, and that serve or may soon. Jobs are left out."""
    left = remaining(node, snapshot.policy.drain, snapshot.workloads) if node.ready else ()
    return [
        pod
        for pod, action, _, _ in left
        if action in (Action.EVICT, Action.LET_FINISH)
        if pod.owner and _may_serve(pod, snapshot) and not pod.is_meant_to_end
    ]


def _may_serve(pod: Pod, snapshot: Snapshot) -> bool:
    """A pod in a crash loop is Ready for moments, and each crash looks like a new start."""
    if pod.ready:
        return not (pod.crashed_at and pod.crashed_at > snapshot.now - _STEADY_AFTER)
    long_ago = snapshot.now - snapshot.policy.recovery_timeout
    is_looping = pod.crashed_at and pod.crashed_at > long_ago
    return not is_looping and max(pod.starting_since, pod.unready_since or pod.created) > long_ago


def has_the_only_room(node: Node, room: Room, is_needed: Callable[[Pod], bool]) -> Cause | None:
    """`Room` shows that before any eviction."""
    asking = [pod for pod in live_pods(node, room.snapshot) if pod.has_usual_scheduler]
    # Each pod's workload costs reads, which a cluster with room is spared.
    if not any(room.lacking_for(asking, node)):
        return None
    needed = list(filter(is_needed, asking))
    # The successors of its other pods may be the first to get a node.
    for pod in room.lacking_elsewhere(needed, node, [e for e in asking if e not in needed]):
        return Cause(
            "NowhereToGo",
            f"Pod {pod} has no room on another node. Make room for it, or cordon {node.name} and "
            "delete the pod.",
        )
    return None


def found_no_other(node: Node, stuck: StuckDrain | None, snapshot: Snapshot) -> Cause | None:
    """A spare's drain has shown it. Each try takes the workload down, so none is on a timer."""
    if stuck is None or stuck.waited_for is not DrainWait.ROOM or not node.ready:
        return None
    if earns_another_try(node, stuck, snapshot) or node_was_added(stuck, snapshot):
        return None
    if snapshot.now < stuck.at + PLACED_WITHIN:
        return stuck.cause
    for pod in (each for each in live_pods(node, snapshot) if stuck.was_held_by(each.workload)):
        return Cause(
            "NowhereToGo",
            f"Pod {pod} came back to {node.name}, since it found no other node. When it was "
            f"evicted: {stuck.cause.message} Then cordon {node.name} and delete the pod.",
        )
    return None


def would_be_down_again(node: Node, stuck: StuckDrain, snapshot: Snapshot) -> Cause | None:
    """A lone pod found no node in this one's last drain, and nothing shows that it would now."""
    workloads = snapshot.workloads
    lone = [
        pod
        for pod in live_pods(node, snapshot)
        if stuck.was_held_by(pod.workload) and is_lone(pod, workloads)
        if not needs_handover(pod, snapshot.policy.drain, workloads)
    ]
    if not lone or node_was_added(stuck, snapshot) or _room_has_come(node, stuck, snapshot):
        return None
    change = "there is room" if stuck.lacked_room else "the pool gains a node"
    return Cause(
        stuck.cause.reason,
        f"{stuck.cause.message} A drain would take pod {lone[0]} down, so one is tried "
        f"only when {change}, or with: nodemolt retry {snapshot.name}",
    )


def earns_another_try(node: Node, stuck: StuckDrain, snapshot: Snapshot) -> bool:
    """The scheduler may pack the pods worse than `Room` does, so room earns only one."""
    return stuck.times == 1 and _room_has_come(node, stuck, snapshot)


def _room_has_come(node: Node, stuck: StuckDrain, snapshot: Snapshot) -> bool:
    """`Room` showed the lack, and shows none now that the evicted pod has had time to return."""
    if not stuck.lacked_room or snapshot.now < stuck.at + PLACED_WITHIN:
        return False
    live = live_pods(node, snapshot)
    held = [pod for pod in live if stuck.was_held_by(pod.workload)]
    return not any(Room(snapshot).lacking_for(held, node, [e for e in live if e not in held]))


def node_was_added(stuck: StuckDrain, snapshot: Snapshot) -> bool:
    return any(node.ready and node.created > stuck.at for node in snapshot.nodes)


def is_lone(pod: Pod, workloads: Workloads) -> bool:
    """Without it, its workload would be down."""
    return not _other_ready_pods(pod, workloads)


def is_owed_a_node(pod: Pod, snapshot: Snapshot) -> bool:
    return _other_ready_pods(pod, snapshot.workloads) < pods_owed(pod, snapshot)


def pods_owed(pod: Pod, snapshot: Snapshot) -> int:
    """A workload keeps all but the pods that had no room before. Placeholders are meant to wait."""
    assert pod.owner
    workload = snapshot.workloads.workload(pod.namespace, pod.owner)
    wanted = len(workload.pods) if workload.wanted is None else workload.wanted
    before = snapshot.ledger.had_room.get(fingerprint(pod.workload), wanted)
    return max(min(wanted, before), 1) if pod.priority >= 0 else 1


def _other_ready_pods(pod: Pod, workloads: Workloads) -> int:
    assert pod.owner
    pods = workloads.workload(pod.namespace, pod.owner).pods
    return sum(each.ready and not each.is_terminating and each.uid != pod.uid for each in pods)
