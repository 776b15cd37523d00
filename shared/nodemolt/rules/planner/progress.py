"""What each machine in flight or blocked is doing, and whether it will move on by itself."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from enum import Enum, auto

from msgspec import Struct

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.control_plane.removal import why_not_clear_up
from nodemolt.rules.drain.record import drain_record
from nodemolt.rules.facts.durations import spell
from nodemolt.rules.facts.nodes import DRAIN_PHASES, Phase
from nodemolt.rules.facts.orders import REPLACE, order_in
from nodemolt.rules.facts.policy import HookPoint
from nodemolt.rules.hooks.drains import hook_wait
from nodemolt.rules.ledger.ledger import Proving
from nodemolt.rules.ledger.states import (
    Deleting,
    Discarding,
    Failed,
    Leaving,
    Recreating,
    Soaking,
    Spare,
    Victim,
)
from nodemolt.rules.phrases import some
from nodemolt.rules.planner.candidates import MOST_BLOCKED, Candidates
from nodemolt.rules.planner.deletion import dead_node_note, is_drained, why_dead_node_waits
from nodemolt.rules.planner.homes import FOR_A_SPARE, needed_by_a_pod
from nodemolt.rules.planner.release import stuck
from nodemolt.rules.planner.roles import provisional_phases
from nodemolt.rules.planner.spares import is_awaited, its_victim_cannot_return
from nodemolt.rules.planner.waiting import wait_of
from nodemolt.rules.proof.recovery import is_overdue
from nodemolt.rules.proof.way_back import why_kept
from nodemolt.rules.proof.workloads import sickness
from nodemolt.rules.wait import NodeWait, SpareWait, Wait

BLOCKED = "Blocked"
_SLOW_DELETE = timedelta(minutes=15)


class Motion(Enum):
    MOVING = auto()
    """It will change soon, so the pool's step follows it."""
    QUEUED = auto()
    """It moves only when something else has."""
    STANDING = auto()
    """It may stay as it is for hours, so the sweep looks at it often enough."""
    NEEDS_A_PERSON = auto()


class NodeProgress(Struct, frozen=True):
    name: str
    phase: str
    cause: Cause
    motion: Motion = Motion.MOVING
    since: datetime | None = None
    """None means since its phase last changed."""


def node_progress(
    census: Census, candidates: Candidates, *, is_starved: bool
) -> Iterator[NodeProgress]:
    """The most advanced come first. A pool is starved if it cannot get a VM that it lacks."""
    leaving = [_leaving(v, census.machines.get(uid), census) for uid, v in census.victims.items()]
    # While its canary soaks, that says more than the node that is kept for it.
    soaking = [each for each in census.ledger.proving if isinstance(each.proof, Soaking)]
    yield from (_recovering(each, census, is_starved) for each in soaking)
    yield from leaving
    # A VM that cannot go may have the only room for the node that a proof waits for.
    stay = bool(leaving) and all(each.motion is Motion.NEEDS_A_PERSON for each in leaving)
    is_full = not (census.bounds.room or census.is_expecting)
    none_comes, by_a_failed_spare = stay and is_full, is_full and bool(census.failed_spares)
    for name in census.ledger.departed:
        trouble = why_not_clear_up(census) or census.failing_write
        clearing = Cause("ClearingUp", f"Taking {name} out of the control plane.")
        yield _unless(trouble, NodeProgress(name, "Gone", clearing))
    for each in census.ledger.proving:
        is_shown = not isinstance(each.old, Victim) and each not in soaking
        if is_shown and not (each.proof.awaits_node and none_comes):
            waits = is_starved or (each.proof.awaits_node and by_a_failed_spare)
            yield _recovering(each, census, waits)
    for uid, spare in census.spares.items():
        if lacks := census.fitness.unusable.get(uid):
            yield _joining(spare, lacks, census)
    for name in (each.name for each in census.obsolete if is_awaited(each, census)):
        yield NodeProgress(name, "Joining", Cause("NotReady", f"The new VM {name} is not usable."))
    yield from _candidates(census, candidates)


def _unless(trouble: Cause | None, usual: NodeProgress) -> NodeProgress:
    if trouble is None:
        return usual
    return NodeProgress(usual.name, usual.phase, trouble, Motion.NEEDS_A_PERSON)


def _joining(spare: Spare, lacks: Wait[SpareWait], census: Census) -> NodeProgress:
    machine = census.machines.get(spare.uid)
    waiting = Cause(lacks.cause.reason, f"The new VM {spare.name} {lacks.cause.message}.")
    if isinstance(spare, Failed):
        stays = f"It stays {_until_enough(census)}"
        if census.keeps_failed_spares:
            stays = "It stays while the pool is paused, for you to look at."
        elif its_victim_cannot_return(spare, census.ledger, census):
            stays = "It stays, because the node that it replaces cannot return to service."
        elif machine and (needed := needed_by_a_pod(machine, census)):
            can_add = census.tier.keeps_a_spare_if_blocked and not census.is_stopping
            another = " A higher maxSurge brings another node." if can_add else ""
            stays = f"It stays. {needed.message}{another}"
        elif machine and census.is_stopping and not census.kind.can_shrink_by(machine):
            stays = "It stays, because the pool cannot shrink by it."
        failed = Cause("SpareFailed", f"{waiting.message} {stays}{_limits(census)}")
        return NodeProgress(spare.name, BLOCKED, failed, Motion.NEEDS_A_PERSON)
    overdue = census.now >= census.join_ends(spare)
    is_stuck = lacks.kind is SpareWait.ETCD or (overdue and machine and machine.is_in_others_hands)
    if machine and lacks.kind is SpareWait.HOOK and (hook := census.fitness.join_hook(machine)):
        is_stuck = hook.needs_a_person
    motion = Motion.NEEDS_A_PERSON if is_stuck else Motion.MOVING
    return NodeProgress(spare.name, "Joining", waiting, motion, spare.since)


def _candidates(census: Census, candidates: Candidates) -> Iterator[NodeProgress]:
    next_up = provisional_phases(census, candidates)
    for uid, phase in next_up.items():
        machine = census.machines[uid]
        order = order_in(machine.node.annotations.get(REPLACE)) if machine.node else None
        asked = f" It was asked for{order.attribution()}." if order else ""
        why = f"{machine.name} is next, because {machine.stale}.{asked}"
        yield NodeProgress(machine.name, phase, Cause("WaitingForSpare", why), Motion.QUEUED)
    if census.is_stopping:
        return
    may_land = census.bounds.room or census.is_expecting or census.victims or candidates.front
    for machine, wait in (candidates.blocked + candidates.out_of_reach)[:MOST_BLOCKED]:
        if wait.kind in FOR_A_SPARE and may_land:
            why = f"{machine.name} waits for a spare to land in zone {machine.zone}."
            if wait.kind is NodeWait.ROOM:
                why = f"{machine.name} waits for another spare. {wait.cause.message}"
            yield NodeProgress(
                machine.name, "Waiting", Cause("WaitingForSpare", why), Motion.QUEUED
            )
        elif wait.kind is NodeWait.WORK:
            yield NodeProgress(machine.name, "Waiting", wait.cause, Motion.STANDING)
        else:
            yield NodeProgress(machine.name, BLOCKED, wait.cause, Motion.NEEDS_A_PERSON)
    for machine, cause in candidates.taken_last[:MOST_BLOCKED]:
        if machine.uid not in next_up:
            last = Cause("TakenLast", f"{machine.name} goes last. {cause.message}")
            yield NodeProgress(machine.name, "Waiting", last, Motion.QUEUED)


def not_serving(census: Census) -> str:
    """The ordinary machines that keep the pool near its floor, and why. Empty if there are none."""
    out = [f"{m.name} {m.why_not_serving()}" for m in census.ordinary if not m.is_serving]
    return some(out) if out else ""


def _until_enough(census: Census) -> str:
    out = not_serving(census)
    return "until enough other nodes are usable" + (f": {out}." if out else ".")


def _limits(census: Census) -> str:
    """Why no more nodes are coming, if it is for the pool's own limits."""
    pool, size = census.pool, census.bounds.size
    if size < pool.minimum or (size == pool.minimum and not census.bounds.max_surge):
        return f" The pool's min is {pool.minimum}: add VMs, or lower it."
    if len(census.machines) >= pool.maximum:
        return f" The pool's max is {pool.maximum}: raise it."
    return ""


def _leaving(victim: Victim, machine: Machine | None, census: Census) -> NodeProgress:
    if machine is None:
        return _deleting(victim, None, census)
    node, name, is_dead = machine.node, victim.name, machine.is_dead(census.now)
    phase = node.phase if node and node.phase and node.phase in DRAIN_PHASES else Phase.CORDONED
    if census.must_serve(victim):
        waits = f"{name} is due to be deleted, but serves {_until_enough(census)}"
        cause = Cause("TooFewUsableNodes", waits + _limits(census))
        return NodeProgress(name, BLOCKED, cause, Motion.NEEDS_A_PERSON)
    if isinstance(wait := wait_of(victim, machine, census), Wait):
        if wait.kind in (NodeWait.BLOCKER, NodeWait.HOOK_REFUSED):
            return NodeProgress(name, phase, wait.cause, Motion.NEEDS_A_PERSON)
        if not is_dead:
            motion = Motion.MOVING if wait.kind is NodeWait.HOOK else Motion.STANDING
            return NodeProgress(name, phase, wait.cause, motion)
    is_empty = machine.is_deleting or is_drained(victim, machine, census)
    if kept := why_kept(victim, machine, census):
        stays_for = f"{name} is empty, and is kept as the way back. {kept.cause.message}"
        return NodeProgress(name, phase, Cause("KeptAsWayBack", stays_for))
    is_due = is_empty and not machine.is_deleting
    if is_due and (hook := hook_wait(HookPoint.AFTER_DRAIN, victim, machine, census)):
        motion = Motion.MOVING if hook.kind is NodeWait.HOOK else Motion.NEEDS_A_PERSON
        return NodeProgress(name, phase, hook.cause, motion)
    could_go = not machine.is_deleting and (is_empty or is_dead)
    if could_go and (stays := census.tier.why_it_stays(machine)):
        motion = Motion.MOVING if stays.kind is NodeWait.JOIN else Motion.NEEDS_A_PERSON
        return NodeProgress(name, phase, stays.cause, motion)
    is_going = isinstance(victim, Deleting) and (is_empty or victim.undrained)
    if is_going or (could_go and is_empty and census.tier.before_delete(machine)):
        return _deleting(victim, machine, census)
    if node is None and is_empty:
        waiting = f"The VM of {name} has no Node, and waits to be deleted."
        return NodeProgress(name, Phase.EMPTY, Cause("Drained", waiting))
    if node is None:
        waiting = f"The Node {name} is gone; waiting for its pods to be collected."
        return NodeProgress(name, phase, Cause("NodeGone", waiting))
    if (node.ready is None or is_dead) and node.phase != Phase.EMPTY:
        dying = NodeProgress(name, phase, dead_node_note(machine))
        return _unless(why_dead_node_waits(machine, census), dying)
    if is_stuck := stuck(victim, machine, census):
        return NodeProgress(name, phase, is_stuck.cause, Motion.NEEDS_A_PERSON)
    if (record := drain_record(node)) and record.cause:
        return NodeProgress(name, phase, record.cause)
    if phase == Phase.EMPTY:
        return NodeProgress(
            name, phase, Cause("Drained", f"{name} is empty and waits to be deleted.")
        )
    return NodeProgress(name, phase, Cause("Draining", f"Draining {name}."))


def _deleting(victim: Victim, machine: Machine | None, census: Census) -> NodeProgress:
    name, trouble = victim.name, census.failing_write
    is_slow = isinstance(victim, Deleting) and census.now >= victim.since + _SLOW_DELETE
    if trouble is None and is_slow:
        trouble = Cause(
            "DeleteStuck",
            f"The VM of {name} is still there {spell(_SLOW_DELETE)} after we asked to delete it. "
            "Look at the cloud's own records.",
        )
    if trouble:
        return NodeProgress(name, Phase.EMPTY, trouble, Motion.NEEDS_A_PERSON)
    method = victim.method if isinstance(victim, Deleting) else None
    if machine and not machine.is_deleting and census.tier.before_delete(machine):
        cause = Cause("LeavingControlPlane", f"Taking {name} out of the control plane.")
    elif isinstance(method, Recreating):
        cause = Cause("Deleting", f"Recreating the VM of {name} in place.")
    elif isinstance(method, Discarding):
        cause = Cause("Deleting", f"Deleting the VM of {name}; another will take its place.")
    elif victim.why is Leaving.FAILED:
        cause = Cause("DeletingFailedVM", f"Deleting the failed VM {name}.")
    else:
        cause = Cause("Deleting", f"Deleting the VM of {name}.")
    return NodeProgress(name, Phase.EMPTY, cause)


def _recovering(proving: Proving, census: Census, is_starved: bool) -> NodeProgress:
    old, proof = proving
    if isinstance(proof, Soaking):
        soak = f"The canary {proof.new_node} is soaking for {spell(census.policy.canary.soak)}."
        name = proof.new_node or old.name
        return NodeProgress(name, "Soaking", Cause("Soaking", soak), since=proof.healthy_since)
    trouble = sickness(proving, census)
    if trouble and not trouble.halt and is_overdue(proof, census):
        return NodeProgress(old.name, "Recovering", trouble.cause, Motion.NEEDS_A_PERSON)
    waiting = f": {trouble.cause.message.rstrip('.')}" if trouble else ""
    cause = Cause("Recovering", f"Waiting for the pods of {old.name} to be back{waiting}.")
    return NodeProgress(
        old.name, "Recovering", cause, Motion.QUEUED if is_starved else Motion.MOVING
    )
