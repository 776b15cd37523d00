"""Victims that are cordoned, but from which nothing may be evicted.

Most wait for running work. Such a node keeps its other pods and stays in the load balancers, so its
drain really begins only when this lets it go on.
"""

from datetime import datetime
from enum import Enum, auto

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.drain.holds import node_holds, running_work, waiting_for, work_timed_out
from nodemolt.rules.drain.record import drain_record, has_begun, held_since
from nodemolt.rules.drain.verdicts import verdicts
from nodemolt.rules.facts.nodes import Node, Phase
from nodemolt.rules.facts.policy import HookPoint
from nodemolt.rules.hooks.drains import FOR_A_HOOK, has_been_prepared, hook_wait
from nodemolt.rules.ledger.states import Draining, Leaving, Victim
from nodemolt.rules.planner.candidates import Candidates
from nodemolt.rules.planner.homes import lacks_room
from nodemolt.rules.planner.pool_waits import pool_wait
from nodemolt.rules.wait import NodeWait, PoolWait, Wait

DRAIN_POSTPONED = "DrainPostponed"


class GoOn(Enum):
    CLEARED = auto()
    BY_FORCE = auto()
    """The work has not ended, and is evicted."""


def hold_on(victim: Victim, machine: Machine, census: Census) -> Cause | None:
    """What only a person lifts. In mid-drain the node's own steps look, and tell us."""
    node = machine.node
    looks = not node or not node.ready or node.phase == Phase.EMPTY or _is_undecided(machine)
    if not looks:
        return machine.instance.protection
    return census.once(
        ("hold", machine.uid, victim.name),
        lambda: next(node_holds(machine, census.snapshot, victim.name), None),
    )


def wait_of(victim: Victim, machine: Machine, census: Census) -> Wait[NodeWait] | GoOn | None:
    """None if its drain is not held, and was not."""
    node, snapshot, policy = machine.node, census.snapshot, census.policy.drain
    if machine.is_deleting:
        return None
    if cause := hold_on(victim, machine, census):
        return Wait(NodeWait.BLOCKER, cause)
    if node is None or not _is_undecided(machine):
        return None

    if machine.is_dead(census.now):
        # The node's own steps cannot tell that it is dead, and would only report its pods again.
        judged = verdicts(node, policy, snapshot.workloads)
        if any(each.action.holds_node for each in judged):
            dead = Cause("Unreachable", f"{node.name} is dead, so its pods hold nothing.")
            return Wait(NodeWait.DELETE, dead)
    is_cordoned = held_since(node) is not None
    if work := running_work(machine, snapshot):
        if not is_cordoned or census.now < work_wait_ends(victim, node, census):
            return Wait(NodeWait.WORK, waiting_for(work, node.name, policy))
        if policy.on_timeout == "wait":
            return Wait(NodeWait.BLOCKER, work_timed_out(work, node.name, policy))
    hook = None if has_begun(node) else hook_wait(HookPoint.BEFORE_DRAIN, victim, machine, census)
    if not is_cordoned:
        return hook
    if wait := _wait_before_start(victim, machine, node, census):
        postponed = f"{node.name} stays undrained for now. {wait.cause.message}"
        kind = NodeWait.CHOICE if wait.kind is PoolWait.CHOICE else NodeWait.POOL
        return Wait(kind, Cause(DRAIN_POSTPONED, postponed))
    return hook or (GoOn.BY_FORCE if work else GoOn.CLEARED)


def gives_way(victim: Victim, machine: Machine, census: Census) -> bool:
    """Whether a node that waits is better given back, and chosen again later."""
    node = machine.node
    waits = victim.uid in census.held and victim.why is Leaving.STALE and machine.is_healthy
    if not (node and waits) or has_begun(node):
        return False
    if victim.since < census.ledger.current.since:
        return True  # Its spare has an image that was given up since.
    if isinstance(wait := wait_of(victim, machine, census), Wait) and wait.kind is NodeWait.POOL:
        return True
    if isinstance(wait, GoOn) and lacks_room(machine, census):
        return True  # The cluster has filled up since it was chosen.
    goes_on = isinstance(wait, GoOn) or (wait is not None and wait.kind in FOR_A_HOOK)
    is_too_large = census.ledger.surplus > census.bounds.spares_allowed
    return not goes_on and (is_too_large or _keeps_a_free_node_waiting(victim, census))


def work_wait_ends(victim: Victim, node: Node, census: Census) -> datetime:
    """It runs from the cordon, so that work which comes and goes cannot start it again."""
    seen = victim.cordon_seen if isinstance(victim, Draining) else None
    since = max(filter(None, (victim.since, node.tainted_at, seen)))
    return since + census.policy.drain.work_timeout


def _wait_before_start(
    victim: Victim, machine: Machine, node: Node, census: Census
) -> Wait[PoolWait] | None:
    """Hours may have passed since the cordon, so the first eviction is as much a start as that."""
    starts = victim.why is Leaving.STALE and not (has_begun(node) or census.is_stopping)
    return pool_wait(census) if starts and not has_been_prepared(victim, machine, census) else None


def _keeps_a_free_node_waiting(victim: Victim, census: Census) -> bool:
    """When every slot or spare is taken by a node that waits, the last of those makes way."""
    olds = [old for old, _ in census.ledger.proving]
    if olds[-1:] != [victim]:
        return False
    has_way = census.open_slots and (census.credit > 0 or census.bounds.room or census.is_expecting)
    if has_way or not all(map(census.is_held, olds)):
        return False
    return Candidates(census).has_a_free_node and not pool_wait(census)


def _is_undecided(machine: Machine) -> bool:
    """Its drain has yet to begin, or has been held."""
    record = drain_record(machine.node) if machine.node else None
    return record is None or record.held_since is not None
