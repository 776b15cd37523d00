"""When a victim is given back instead of deleted."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.drain.blockers import blocker, refusing_budgets
from nodemolt.rules.drain.evictions import is_advancing
from nodemolt.rules.drain.holds import running_work, work_timed_out
from nodemolt.rules.drain.only_home import PLACED_WITHIN
from nodemolt.rules.drain.record import drain_record
from nodemolt.rules.drain.room import Room
from nodemolt.rules.drain.verdicts import Verdict
from nodemolt.rules.facts.durations import spell
from nodemolt.rules.facts.nodes import Node, Phase
from nodemolt.rules.hooks.drains import failed_hook, has_been_retired, is_being_retired
from nodemolt.rules.ledger import moves
from nodemolt.rules.ledger.fingerprints import fingerprints
from nodemolt.rules.ledger.intents import may_arrive
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.ledger.states import Baseline, Deleting, Leaving, Soaking, StuckDrain, Victim
from nodemolt.rules.marks import is_cordoned_by_others
from nodemolt.rules.planner.candidates import Candidates
from nodemolt.rules.planner.deletion import vanished_undrained
from nodemolt.rules.planner.homes import lacks_a_destination, needed_by_a_pod
from nodemolt.rules.planner.siblings import waits_for_siblings
from nodemolt.rules.planner.waiting import gives_way, hold_on, work_wait_ends
from nodemolt.rules.proof.recovery import is_overdue
from nodemolt.rules.proof.way_back import proof_of, why_kept
from nodemolt.rules.proof.workloads import (
    canary_trouble,
    lacks_a_node,
    unready_successors,
    without_room,
)
from nodemolt.rules.wait import DrainWait, Wait

_LAST_TRY = timedelta(seconds=30)
"""After `drain.timeout` a drain stops waiting for pods that were unready, and needs time to act."""


def release_victims(census: Census) -> Ledger:
    """The latest victims go back first, since their drains have cost the least."""
    ledger = census.ledger
    short = _shortfall(census)
    for machine in census.listed(reversed(census.victims)):
        victim = census.victims[machine.uid]
        if _cannot_go(victim, machine, census):
            ledger = moves.release(ledger, victim, census.now)
            continue
        if isinstance(victim, Deleting) or machine.node is None:
            continue
        # A failed machine is wanted back only if it serves and the pool cannot do without it.
        if victim.why is Leaving.FAILED and not census.must_serve(victim):
            if _kept_too_long(victim, machine, census):
                full = _stuck_drain(victim, machine, machine.node, census)
                ledger = moves.release_as_it_was(ledger, victim, census.now, full)
            continue
        stuck_drain = _stuck_drain(victim, machine, machine.node, census)
        if stuck_drain or _is_wanted_back(victim, machine, census, ledger, short):
            ledger = moves.release(ledger, victim, census.now, stuck_drain)
            short -= machine.is_healthy
            # Otherwise a canary that keeps falling sick would be tried for ever.
            if sick := _sick_canary(victim, census):
                ledger = ledger.with_failure(sick)
    return ledger


def _sick_canary(victim: Victim, census: Census) -> Cause | None:
    """One whose Node has gone may have lost its VM since the cloud was read."""
    proof = proof_of(victim, census)
    has_node = proof and any(node.name == proof.new_node for node in census.snapshot.nodes)
    return canary_trouble(proof, census) if proof and has_node else None


def keep_what_cannot_go(census: Census) -> Ledger:
    """Give back the victims whose discard would only bring another machine that we do not want."""
    ledger = census.ledger
    for machine in census.listed(census.victims):
        victim = census.victims[machine.uid]
        if isinstance(victim, Deleting) or census.kind.can_shrink_by(machine):
            continue
        if not (census.is_stopping or (victim.why is Leaving.SURPLUS and not machine.stale)):
            continue
        ledger = moves.release_as_it_was(ledger, victim, census.now)
    return ledger


def _cannot_go(victim: Victim, machine: Machine, census: Census) -> bool:
    """It cannot be drained, something holds it, or it has to serve on with no relief to come."""
    if machine.is_deleting:
        return False
    if not isinstance(victim, Deleting):
        failed_spare = victim.why is Leaving.FAILED and victim.uid in census.ledger.withdrawn
        if vanished_undrained(victim, machine, census):
            return True
        return not failed_spare and hold_on(victim, machine, census) is not None
    if may_arrive(victim.intent, census.now):
        return False
    if vanished_undrained(victim, machine, census):
        return not census.ledger.delete_operation
    if census.ledger.delete_operation or not census.can_take_back(victim, machine):
        return False
    if victim.why is Leaving.STALE and hold_on(victim, machine, census):
        return True
    if victim.why is not Leaving.FAILED and stuck(victim, machine, census):
        return True  # It has pods again, and they cannot leave.
    return census.is_stopping and census.must_serve(victim)


def _stuck_drain(victim: Victim, machine: Machine, node: Node, census: Census) -> StuckDrain | None:
    held_by: Iterable[object]
    if wait := stuck(victim, machine, census):
        # An operator puts its budget back once someone has uncordoned the node.
        held_by = (b for _, b in refusing_budgets(node, census.snapshot) if node.cordoned)
    elif wait := _kept_too_long(victim, machine, census):
        held_by = ()
    elif work := _work_in_the_way(victim, machine, node, census):
        cause = work_timed_out(work, machine.name, census.policy.drain)
        wait, held_by = Wait(DrainWait.VISIBLE_BLOCKER, cause), (each.pod for each in work)
    else:
        return None
    short = _without_a_node(victim, wait.kind, census)
    unplaced = [p for each in short for p in unready_successors(each, census) if not p.node]
    return StuckDrain(
        at=census.now,
        waited_for=wait.kind,
        cause=wait.cause,
        times=victim.stuck.times + 1 if victim.stuck else 1,
        seconds=(census.now - victim.since).total_seconds(),
        held_by=fingerprints(sorted({*map(str, (*held_by, *short))})),
        lacked_room=any(_room_afterwards(wait.kind, census).lacking_elsewhere(unplaced, node)),
    )


def _without_a_node(victim: Victim, waited_for: DrainWait, census: Census) -> list[Baseline]:
    if waited_for is DrainWait.ROOM:
        return [each for each in census.ledger.displaced if lacks_a_node(each, census)]
    proof = proof_of(victim, census) if waited_for is DrainWait.SCHEDULER else None
    return list(without_room(proof, census)) if proof else []


def _room_afterwards(waited_for: DrainWait, census: Census) -> Room:
    """Spares that drained together come back together, which must not pass for new room."""
    spares = census.listed(census.ledger.withdrawn) if waited_for is DrainWait.ROOM else ()
    return Room(census.snapshot, returning=[each.node for each in spares if each.node])


def _kept_too_long(victim: Victim, machine: Machine, census: Census) -> Wait[DrainWait] | None:
    """The image was not to blame, or the rollout would have halted. Its pods may come back here."""
    if proof := proof_of(victim, census):
        is_late = is_overdue(proof, census) and not isinstance(proof, Soaking)
        return why_kept(victim, machine, census) if is_late else None
    record = machine.node and drain_record(machine.node)
    if not record or census.now < record.progress_at + PLACED_WITHIN:
        return None
    wait = why_kept(victim, machine, census)
    return wait if wait and wait.kind is DrainWait.ROOM else None


def _work_in_the_way(victim: Victim, machine: Machine, node: Node, census: Census) -> list[Verdict]:
    """Past `workTimeout` it gives its spare to any other node. With none, the cordon stands.

    A lone etcd member is safer without its spare, so it gives that back.
    """
    if victim.uid not in census.held or census.policy.drain.on_timeout == "force":
        return []
    if census.now < work_wait_ends(victim, node, census) or victim.why is not Leaving.STALE:
        return []
    spare_is_wanted = census.tier.waits_for_work_before_surge() or Candidates(census).head
    return running_work(machine, census.snapshot) if spare_is_wanted else []


def stuck(victim: Victim, machine: Machine, census: Census) -> Wait[DrainWait] | None:
    node, limit = machine.node, stuck_at(victim, machine, census)
    if node is None or limit is None or census.now < limit:
        return None
    if is_advancing(node, census.policy.drain, census.snapshot.workloads, census.now):
        return None  # A pod's grace period may well be longer than the timeout.
    record = drain_record(node)
    assert record, "only a drain that has a record has a limit"
    if waits_for_siblings(node, record, census):
        return None
    if (
        record.cause
        and record.waits_for
        and record.waits_for not in (DrainWait.PODS, DrainWait.CLOUD)
    ):
        return Wait(record.waits_for, record.cause)
    last = f" Its last state: {record.cause.message}" if record.cause else ""
    timeout = spell(census.policy.drain.timeout)
    cause = Cause("DrainStuck", f"The drain of {node.name} made no progress for {timeout}.{last}")
    return Wait(DrainWait.HIDDEN_BLOCKER, cause)


def stuck_at(victim: Victim, machine: Machine, census: Census) -> datetime | None:
    """None if time cannot make it stuck. A silent node waits to be called dead instead."""
    node, policy = machine.node, census.policy.drain
    record = node and drain_record(node)
    if not (node and record) or node.phase == Phase.EMPTY or node.ready is None:
        return None
    if record.held_since:
        return None
    allowed: timedelta = policy.timeout
    if policy.on_timeout == "force":
        allowed += policy.timeout  # Its pods are deleted first, and that gets as long again.
    if record.waits_for in (DrainWait.SUCCESSORS, DrainWait.SCHEDULER):
        allowed = max(allowed + _LAST_TRY, census.policy.recovery_timeout)
    elif record.waits_for is DrainWait.CLOUD:
        allowed += policy.load_balancer_grace
    since = max(record.progress_at, victim.since)
    if not record.has_begun:
        since = max(filter(None, (since, record.started_at, record.left_again_at)))
        allowed += policy.load_balancer_delay
    elif record.least_left == 0:
        allowed += policy.volume_timeout
    if record.left_again_at and record.least_left == 0:  # It may have stood empty for long.
        since = max(since, record.left_again_at)
    return since + allowed


def _is_wanted_back(
    victim: Victim, machine: Machine, census: Census, ledger: Ledger, short: int
) -> bool:
    """`ledger` lacks the victims that were given back before this one."""
    if is_being_retired(victim, machine, census) and not machine.is_serving:
        return False
    if machine.skipped or (victim.why is not Leaving.FAILED and failed_hook(machine, census)):
        return True
    is_done = has_been_retired(victim, machine, census) and not why_kept(victim, machine, census)
    if victim.why is Leaving.STALE and (not machine.stale or (census.is_stopping and not is_done)):
        return True
    if victim.why is not Leaving.FAILED and census.tier.refusal():
        return True
    if victim.why is Leaving.STALE and lacks_a_destination(machine, victim.since, census):
        return True
    assert machine.node
    if victim.why is Leaving.STALE and census.tier.why_not_drain(machine.node):
        return True
    if gives_way(victim, machine, census):
        return True
    if machine.is_serving:  # It is not cordoned yet, or no longer.
        return census.must_serve(victim)
    can_wait = victim.why is Leaving.STALE and not (is_done or machine.is_doomed)
    if census.fitness.can_take_pods(machine) and not is_cordoned_by_others(machine.node):
        return short > 0 or (can_wait and _outlives_its_spare(victim, machine.node, census))
    return can_wait and _has_lost_its_spare(victim, census, ledger)


def _outlives_its_spare(victim: Victim, node: Node, census: Census) -> bool:
    """A sound node is not traded for a failed spare, unless that must stay for its own pods."""
    spares = (uid for uid in census.failed_spares if census.ledger.bound.get(uid) == victim)
    spare = next(iter(census.listed(spares)), None)
    if spare is None or spare.node is None or not spare.is_serving:
        return spare is not None
    was_stuck = census.ledger.stuck.get(spare.uid)
    return not (
        blocker(spare, was_stuck, census.snapshot, retries=census.tier.asks_a_budget_again)
        or running_work(spare, census.snapshot)
        or needed_by_a_pod(spare, census, node)
    )


def _has_lost_its_spare(victim: Victim, census: Census, ledger: Ledger) -> bool:
    """Though it serves nothing, the pool would be short without it if the next VM failed."""
    if victim in ledger.bound.values():
        return False
    borrowed = len(ledger.victims) - ledger.surplus
    return borrowed > census.bounds.max_unavailable and census.tier.can_keep_broken_machines


def _shortfall(census: Census) -> int:
    """How far usable nodes have fallen. Machines that others are just adding do not count."""
    bounds = census.bounds
    arriving = sum(census.is_arriving(machine) for machine in census.ordinary)
    serving = len(census.usable) + len(census.failed_but_serving)
    # A percentage of the size with those may round up to one more than the pool can spare.
    floor = max(bounds.floor - bounds.unlisted, bounds.size - bounds.max_unavailable)
    return floor - arriving - serving
