"""Whether a full cluster has room for the pods of a node, and a way back for those that lack it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from nodemolt.rules.cause import Cause
from nodemolt.rules.drain.destination import fits_any, goes_with
from nodemolt.rules.drain.pace import needs_handover
from nodemolt.rules.drain.successors import UNSCHEDULABLE, pending
from nodemolt.rules.drain.verdicts import Action, remaining
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.pods import Pod
from nodemolt.rules.facts.quantities import quantity
from nodemolt.rules.facts.snapshot import Snapshot, Workloads

_NO_ROOM = ("Insufficient", "Too many pods")
"""The scheduler says one of these of a node that is full."""


@dataclass(frozen=True)
class Room:
    """What the cluster's nodes have free, by requests, pod limits, host ports and anti-affinity."""

    snapshot: Snapshot
    closed: Set[str] = frozenset()
    """The uids of Nodes that cannot be counted on, though they may not be cordoned yet."""
    returning: Sequence[Node] = ()

    def lacking_for(
        self, pods: Sequence[Pod], without: Node | None = None, after: Sequence[Pod] = ()
    ) -> Iterator[Pod]:
        """Those that are left when each, from the largest down, has taken a node with room."""
        workloads = self.snapshot.workloads
        given: dict[str, list[Pod]] = defaultdict(list)
        for pod in (*_largest_first(after), *_largest_first(pods)):
            homes = (each for each in self._homes() if not (without and each.uid == without.uid))
            if home := next((e for e in homes if _has_room(e, pod, given[e.uid], workloads)), None):
                given[home.uid].append(pod)
            elif pod not in after:
                yield pod

    def lacking_elsewhere(
        self, pods: Sequence[Pod], node: Node, after: Sequence[Pod] = ()
    ) -> Iterator[Pod]:
        """A pod that is handed over keeps its place until it has another, so it is left out."""
        workloads, policy = self.snapshot.workloads, self.snapshot.policy.drain
        for pod in self.lacking_for(pods, node, after):
            if not (needs_handover(pod, policy, workloads) or goes_with(node, pod, workloads)):
                yield pod

    def _homes(self) -> Iterator[Node]:
        """The pool's newest nodes mostly have room, so the other pools' are seldom read."""
        yield from self.returning
        yield from self._own
        yield from self._others

    @cached_property
    def _own(self) -> list[Node]:
        return self._open(self.snapshot.nodes)

    @cached_property
    def _others(self) -> list[Node]:
        own = {each.uid for each in self.snapshot.nodes}
        return self._open(e for e in self.snapshot.workloads.all_nodes() if e.uid not in own)

    def _open(self, nodes: Iterable[Node]) -> list[Node]:
        closed = self.closed | {each.uid for each in self.returning}
        left = (e for e in nodes if e.ready and not (e.cordoned or e.is_doomed or e.uid in closed))
        return sorted(left, key=lambda each: each.created, reverse=True)


def no_way_back(node: Node, room: Room) -> Cause | None:
    """One of its pods has no room elsewhere, and a Pending one waits for the room that it has."""
    workloads, policy = room.snapshot.workloads, room.snapshot.policy.drain
    moving = [
        pod
        for pod, action, _, _ in remaining(node, policy, workloads)
        if action is Action.EVICT and pod.ready and pod.owner and pod.has_usual_scheduler
    ]
    waiting = [
        each
        for each in (workloads.unscheduled_pods(node.name) if moving else ())
        if each.unschedulable and not each.is_terminating and fits_any(each, [node], workloads)
    ]
    rivals = {pod.uid: _rival_of(pod, node, waiting, workloads) for pod in moving}
    if not any(rivals.values()):
        return None
    for pod in room.lacking_elsewhere(moving, node):
        if rival := rivals[pod.uid]:
            stays = f"Pod {pod} has no room on another node, and {rival.name} would take its place."
            remedy = f"Or give {pod.name} a higher priority."
            return Cause(UNSCHEDULABLE, f"{stays} {pending(rival).message} {remedy}")
    return None


def _rival_of(pod: Pod, node: Node, waiting: Sequence[Pod], workloads: Workloads) -> Pod | None:
    """A Job gives the room back, so it counts only against a workload's last Ready pod."""
    assert pod.owner
    rivals = [
        each
        for each in waiting
        if each.priority >= pod.priority and each.workload != pod.workload
        if any(words in each.unschedulable for words in _NO_ROOM) or each.clashes_with(pod, node)
    ]
    if lasting := next((each for each in rivals if not each.is_meant_to_end), None):
        return lasting
    replicas = workloads.workload(pod.namespace, pod.owner).pods if rivals else ()
    return rivals[0] if sum(each.ready for each in replicas) == 1 else None


def _largest_first(pods: Sequence[Pod]) -> list[Pod]:
    return sorted(pods, key=lambda p: [-p.requests.get(each, 0) for each in ("cpu", "memory")])


def _has_room(node: Node, pod: Pod, given: Sequence[Pod], workloads: Workloads) -> bool:
    if not fits_any(pod, [node], workloads):
        return False
    there = (*workloads.cached_pods_on(node.name), *given)
    running = (each for each in there if not each.is_finished)
    firm = [each for each in running if each.priority >= pod.priority or not pod.preempts]
    if any(pod.clashes_with(each, node) for each in firm):
        return False
    if not node.allocatable:
        return True
    return len(firm) < quantity(node.allocatable.get("pods", "0")) and all(
        sum(each.requests.get(resource, 0) for each in (pod, *firm))
        <= quantity(node.allocatable.get(resource, "0"))
        for resource in pod.requests
    )
