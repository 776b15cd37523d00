"""When a rollout under way should be looked at again, if no node changes first."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from nodemolt.rules.census.census import Census
from nodemolt.rules.census.machines import DEAD_AFTER
from nodemolt.rules.census.usable import min_ready_ends
from nodemolt.rules.facts.durations import patience
from nodemolt.rules.ledger.hook_runs import RunState
from nodemolt.rules.ledger.intents import Accepted, Recorded, Unanswered, resend_at
from nodemolt.rules.ledger.states import Deleting, Recovering, Soaking
from nodemolt.rules.planner.deletion import gathers_until
from nodemolt.rules.planner.release import stuck_at
from nodemolt.rules.planner.waiting import work_wait_ends
from nodemolt.rules.proof.recovery import deadline, soak_ends
from nodemolt.rules.wait import SpareWait

LONGEST_WAIT = 15.0
"""Our view of the cloud may also grow this many seconds old."""
_MEMBER_LOOK = timedelta(seconds=1)
"""Nothing tells us that an outgoing member has stopped, and the quorum is weaker until we see."""
_UNFINISHED = (RunState.RECORDED, RunState.RUNNING)


def next_look(census: Census) -> float:
    waits = ((moment - census.now).total_seconds() for moment in _moments(census) if moment)
    return min([LONGEST_WAIT, *(wait for wait in waits if wait > 0)])


def quickest_delete(census: Census) -> float | None:
    """It counts the deletes that this decision has seen end."""
    read_at = census.now if census.snapshot.reread else census.snapshot.pool_read_at
    took = [
        round((read_at - victim.since).total_seconds(), 1)
        for victim in census.snapshot.ledger.deleting
        if victim.uid not in census.machines
    ]
    return min(filter(None, (*took, census.ledger.quickest_delete)), default=None)


def waits_on_cloud_since(census: Census) -> datetime | None:
    """It is set if the next move needs news that no operation or watch will bring."""
    ledger, surge = census.ledger, census.ledger.surge
    if surge and not (surge.is_accepted and ledger.surge_operation):
        return surge.intent.at
    # Some clouds give a machine its provider ID only once it runs.
    unknown = [spare.since for spare in ledger.spares.values() if not spare.provider_id]
    if asked_at := (surge.intent.at if surge else min(unknown, default=None)):
        joined = {machine.node.uid for machine in census.machines.values() if machine.node}
        since = asked_at - timedelta(minutes=1)
        for node in census.snapshot.nodes:
            if node.ready and node.created >= since and node.uid not in joined:
                return node.ready_changed
    for uid, lacks in census.fitness.unusable.items():
        if lacks.kind is SpareWait.PROVISIONING and (spare := census.machines[uid].node):
            return min_ready_ends(spare, census.snapshot)
    if ledger.taking and isinstance(ledger.taking.intent, Accepted):
        return ledger.taking.intent.at
    unanswered = (v.since for v in ledger.deleting if isinstance(v.intent, Recorded | Unanswered))
    return max(unanswered, default=None) if ledger.deleting else ledger.disagrees_since


def in_flight(census: Census) -> frozenset[str] | None:
    """The instances that the next deletes and surges wait on. None if they need the whole list."""
    ledger = census.ledger
    is_in_doubt = ledger.surge and not ledger.surge.is_accepted
    return None if ledger.has_lock or is_in_doubt else frozenset(census.victims)


def _moments(census: Census) -> Iterator[datetime | None]:
    ledger, now = census.ledger, census.now

    def poll(since: datetime) -> datetime:
        return now + timedelta(seconds=patience(now - since, LONGEST_WAIT))

    yield ledger.surge_after
    yield now + _MEMBER_LOOK if ledger.outgoing else None
    yield gathers_until(census)
    yield from (each.until for each in (ledger.write_backoff, ledger.surge_backoff) if each)
    yield resend_at(ledger.rollback.intent) if ledger.rollback else None
    yield ledger.current.replaced_at and ledger.current.replaced_at + census.policy.canary.soak
    yield resend_at(ledger.taking.intent) if ledger.taking else None
    yield from (poll(run.since) for run in ledger.hook_runs if run.state in _UNFINISHED)
    for uid, lacks in census.fitness.unusable.items():
        yield census.join_ends(census.spares[uid])
        if (spare := census.machines.get(uid)) and spare.node:
            if lacks.kind is SpareWait.MIN_READY:
                yield min_ready_ends(spare.node, census.snapshot)
            elif lacks.kind in (SpareWait.DAEMONS, SpareWait.MEMBERSHIP, SpareWait.ETCD):
                yield poll(spare.node.ready_changed + census.policy.min_ready)
    for victim in ledger.victims.values():
        if (machine := census.machines.get(victim.uid)) and not machine.is_deleting:
            if isinstance(victim, Deleting):
                yield from (resend_at(victim.intent), census.kind.delete_again_at(victim))
            yield stuck_at(victim, machine, census)
            if machine.node and victim.uid in census.held:
                yield work_wait_ends(victim, machine.node, census)
            if machine.node and machine.node.ready is None:
                yield machine.node.ready_changed + DEAD_AFTER
    for _, proof in ledger.proving:
        yield deadline(proof, census)
        if isinstance(proof, Recovering | Soaking):
            yield soak_ends(proof, census)
            yield poll(proof.since)
