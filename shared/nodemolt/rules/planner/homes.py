"""Whether a node's pods have a home on the nodes that the rollout leaves in service."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.census.fitness import Basis
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.drain.blockers import zone_blocker, zone_bound_pods
from nodemolt.rules.drain.destination import fits_no_other, nowhere_to_go
from nodemolt.rules.drain.only_home import (
    found_no_other,
    has_the_only_room,
    is_lone,
    is_owed_a_node,
    live_pods,
)
from nodemolt.rules.drain.pace import CLOCKS_DIFFER
from nodemolt.rules.drain.record import has_begun
from nodemolt.rules.drain.room import Room, no_way_back
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.pods import Pod
from nodemolt.rules.ledger.states import Baseline, Chosen, Deleting
from nodemolt.rules.proof.way_back import proof_of
from nodemolt.rules.proof.workloads import lacks_a_pod, pods_of
from nodemolt.rules.wait import NodeWait, Wait

FOR_A_SPARE = (NodeWait.ZONE, NodeWait.ROOM)
"""Another spare may end these waits."""
_DRAINS_COUNTED = 5
"""To place the pods of every drain for each choice would make a large pool's decisions slow."""


def lacks_a_home(machine: Machine, census: Census) -> Wait[NodeWait] | None:
    assert machine.node
    if homeless := _nowhere_to_go(machine, machine.node, census):
        return Wait(NodeWait.BLOCKER, homeless)
    if stranded := strands_a_pod(machine, census):
        return Wait(NodeWait.ZONE, stranded)
    return lacks_room(machine, census)


def lacks_a_destination(machine: Machine, chosen_at: datetime, census: Census) -> bool:
    """A victim that was chosen while it was silent has come back, and its pods were not judged."""
    node = machine.node
    # Its kubelet says so before the cloud's list shows that the VM is on.
    if node is None or not node.ready or machine.is_doomed or has_begun(node):
        return False
    if node.ready_changed < chosen_at - CLOCKS_DIFFER:
        return False
    return bool(_nowhere_to_go(machine, node, census) or strands_a_pod(machine, census))


def strands_a_pod(machine: Machine, census: Census, *returning: Node) -> Cause | None:
    """It is the last usable node in a zone to which one of its pods is bound."""
    node, snapshot = machine.node, census.snapshot
    assert node
    if not (bound := bound_pods(machine, census)):
        return None
    return zone_blocker(node, bound, _peers(machine, census, *returning), snapshot.workloads)


def needed_by_a_pod(machine: Machine, census: Census, *returning: Node) -> Cause | None:
    """One of its pods could run neither on another usable node, nor on those `returning`."""
    node, stuck = machine.node, census.ledger.stuck.get(machine.uid)
    if node and not returning and (tried := found_no_other(node, stuck, census.snapshot)):
        return tried
    if not machine.is_serving:
        return None
    return strands_a_pod(machine, census, *returning) or _only_home(machine, census, *returning)


def _only_home(machine: Machine, census: Census, *returning: Node) -> Cause | None:
    node, snapshot = machine.node, census.snapshot
    assert node
    misfit = fits_no_other(node, _peers(machine, census, *returning), snapshot)
    room = replace(_room(census), returning=returning) if returning else _room(census)
    return misfit or has_the_only_room(node, room, partial(is_owed_a_node, snapshot=snapshot))


def _peers(machine: Machine, census: Census, *returning: Node) -> list[Node]:
    usable = (m.node for uid, m in census.usable.items() if m.node and uid != machine.uid)
    return [*usable, *returning]


def bound_pods(machine: Machine, census: Census) -> list[Pod]:
    node = machine.node
    assert node
    return census.once(("bound", node.uid), lambda: zone_bound_pods(node, census.snapshot))


def _nowhere_to_go(machine: Machine, node: Node, census: Census) -> Cause | None:
    """A spare's pods may go to any other node, and a stale node's must fit a new one."""
    if machine.uid in census.spares:
        return _only_home(machine, census)
    if not machine.stale or census.is_stopping:
        return None
    # A spare is a home only if a blocked pool keeps it, or each surge would end the same way.
    counts_spares = census.tier.keeps_a_spare_if_blocked

    def judge() -> Cause | None:
        new = [
            each.node
            for uid, each in census.fitness.fit.items()
            if each.node and not each.stale and (counts_spares or uid not in census.spares)
        ]
        return nowhere_to_go(node, new, census.snapshot)

    return census.once(("destination", node.uid, Basis.of(census.ledger)), judge)


def lacks_room(machine: Machine, census: Census) -> Wait[NodeWait] | None:
    """Until a spare is there to be judged, it may yet bring the room."""
    node, tier = machine.node, census.tier
    if not (node and machine.stale and machine.is_healthy) or census.is_stopping:
        return None
    bound = census.ledger.bound.values()
    has_spare = bool(census.free_spares or census.victims.get(machine.uid) in bound)
    has_stand_in = machine.uid not in census.spares and any(map(tier.can_stand_in, census.obsolete))
    # A pool that keeps no spare for a blocked node would add and remove one for ever.
    is_final = has_spare or not tier.keeps_a_spare_if_blocked
    if not (is_final or has_stand_in):
        return None
    room = _room(census)

    def is_needed(pod: Pod) -> bool:
        """A replica may wait for an autoscaler, but only a new node gives it a way back."""
        return not has_spare or is_lone(pod, census.snapshot.workloads)

    def judge() -> Wait[NodeWait] | None:
        if crowded := no_way_back(node, room):
            return Wait(NodeWait.BLOCKER if is_final else NodeWait.ROOM, crowded)
        full = has_the_only_room(node, room, is_needed) if has_spare or has_stand_in else None
        return Wait(NodeWait.ROOM, full) if full else None

    return census.once(("room for", node.uid, room.closed, has_spare, has_stand_in), judge)


def full_spares(census: Census) -> int:
    """How many obsolete spares have a pod that the scheduler could place on no other node."""
    return sum(
        found_no_other(each.node, census.ledger.stuck.get(each.uid), census.snapshot) is not None
        for each in census.obsolete
        if each.node and each.uid not in census.ledger.bound
    )


def crowds_a_drain(machine: Machine, census: Census) -> bool:
    """The victims' pods have yet to move, and need this node or the room that its own would."""
    node, room = machine.node, _room(census)
    if not (node and machine.uid in census.usable):
        return False
    drains = _latest_drains(machine.zone, census)
    moved = _workloads_moved_by(drains, census)
    if any(lacks_a_pod(each, census) for each in moved):
        return True  # Nothing says how much room that pod will need.
    moving = _moving_pods(drains, moved, census)
    homeless = {pod.uid for pod in room.lacking_for(moving)}
    if not (ahead := [pod for pod in moving if pod.uid not in homeless]):
        return False
    own = (pod for pod in live_pods(node, census.snapshot) if pod.has_usual_scheduler)
    return any(room.lacking_elsewhere([*ahead, *own], node))


def _latest_drains(zone: str, census: Census) -> list[Machine]:
    """Those in that zone come first."""
    draining = (
        uid
        for uid, victim in reversed(census.victims.items())
        if not (isinstance(victim, Deleting) or census.is_held(victim))
    )
    serving = (each for each in census.listed(draining) if each.node and each.node.ready)
    return sorted(serving, key=lambda each: each.zone != zone)[:_DRAINS_COUNTED]


def _workloads_moved_by(drains: Sequence[Machine], census: Census) -> list[Baseline]:
    """Only after a cordon can their pods be between two nodes."""
    victims = (census.victims[each.uid] for each in drains)
    proofs = (proof_of(each, census) for each in victims if not isinstance(each, Chosen))
    return [w for proof in proofs for w in (proof.workloads if proof else census.ledger.displaced)]


def _moving_pods(drains: Sequence[Machine], moved: Sequence[Baseline], census: Census) -> list[Pod]:
    """Those that `Room` does not see on a node that stays. One that is stopping has yet to land."""
    workloads, leaving = census.snapshot.workloads, {each.name for each in drains}
    pods = {pod.uid: pod for each in drains for pod in workloads.cached_pods_on(each.name)}
    # The nodes' pods are read at other moments, so a pod that moves may show on neither.
    for baseline in moved:
        for pod in pods_of(baseline, census):
            is_successor = pod.created >= baseline.newest and not pod.is_terminating
            if pod.node in leaving or (is_successor and not _is_listed(pod, census)):
                pods[pod.uid] = pod
    return [
        pod
        for pod in pods.values()
        if pod.owner and pod.has_usual_scheduler
        if not (pod.is_daemon or pod.is_mirror or pod.is_finished or pod.is_meant_to_end)
    ]


def _is_listed(pod: Pod, census: Census) -> bool:
    there = census.snapshot.workloads.cached_pods_on(pod.node) if pod.node else ()
    return any(each.uid == pod.uid for each in there)


def _room(census: Census) -> Room:
    going = census.listed((*census.victims, *census.fitness.unusable))
    closed = frozenset(each.node.uid for each in going if each.node)
    return census.once(("room", closed), lambda: Room(census.snapshot, closed))
