"""How many machines to add."""

from datetime import timedelta

from nodemolt.rules.census.census import Census
from nodemolt.rules.ledger.attempt import HaltKind
from nodemolt.rules.ledger.intents import Refused, Unanswered, may_arrive
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.ledger.surge import EarlierSend, Surge
from nodemolt.rules.ledger.transitions import SEND
from nodemolt.rules.planner.candidates import Candidates
from nodemolt.rules.planner.homes import full_spares
from nodemolt.rules.planner.quota import waits_its_turn
from nodemolt.rules.record import replace
from nodemolt.rules.wait import PoolWait
from nodemolt.rules.writes import Grow

_DELETE_IN_DOUBT = timedelta(minutes=2)
"""A delete that has not shown may still apply for this long."""
_LONGEST_STALL = timedelta(minutes=15)
"""We allow this long for an invocation that recorded a surge, and has yet to send it."""


def spares_needed(census: Census, candidates: Candidates, slots: int) -> int:
    """How many spares, not yet set against a victim, `slots` open slots can use."""
    if not slots:
        return 0
    idle, surplus = not census.victims, census.ledger.surplus
    if not candidates.front and not candidates.blocked:
        # One more machine lands in the zone that we emptied, and a crowded zone gives one up.
        return surplus + 1 if census.ledger.zone_emptied and idle else 0
    needed = min(len(candidates.front) or int(census.tier.keeps_a_spare_if_blocked), slots)
    if candidates.front:
        needed += max(_out_of_service(census, candidates) - census.bounds.max_unavailable, 0)
        needed += full_spares(census)
    if idle and candidates.needs_another_spare:
        needed = max(needed, surplus + (not census.is_expecting))
    return needed


def machines_lacking(census: Census, candidates: Candidates, waits_for: PoolWait | None) -> int:
    """A pool that waits or is stopping only gets back what `maxUnavailable` took."""
    ledger, attempt = census.ledger, census.ledger.current
    has_failed = attempt.failures >= census.policy.failure_limit
    if has_failed or attempt.is_halted_as(HaltKind.BORN_STALE) or not census.tier.may_add():
        return 0
    wanted = 0
    if not (waits_for or census.is_stopping):
        going = len(ledger.victims) + len(census.failed_spares)
        wanted = going + spares_needed(census, candidates, census.open_slots)
    lacking = max(wanted - ledger.surplus, 0)
    return 0 if lacking and any(census.tier.waits_before_any_change()) else lacking


def plan_surge(census: Census, lacking: int) -> tuple[Ledger, Grow | None]:
    ledger, pool = census.ledger, census.pool
    if not _may_send_surge(census):
        return ledger, None
    if ledger.surge:
        return _send_again(ledger.surge, census)

    count = min(lacking, census.bounds.room, census.tier.at_once)
    if not count or pool.refusal:
        return ledger, None
    is_out_of_quota = ledger.surge_backoff is not None and ledger.surge_backoff.for_quota
    surge = census.kind.surge_of(1 if is_out_of_quota else count)
    zone_emptied = ledger.zone_emptied and bool(ledger.victims)
    ledger = replace(census.tier.before_surge(), surge=surge, zone_emptied=zone_emptied)
    return ledger, Grow(pool.capacity + surge.count, surge.version, surge.batch)


def _send_again(surge: Surge, census: Census) -> tuple[Ledger, Grow | None]:
    """It goes behind the same fence, so that a send which has stalled can no longer apply."""
    ledger, pool = census.ledger, census.pool
    if not census.kind.can_still_apply(surge):
        return ledger, None
    earlier, was_refused = surge.earlier, isinstance(surge.intent, Refused)
    doubt_ends = earlier.until if earlier and was_refused else surge.intent.at + _LONGEST_STALL
    count = census.kind.count_to_resend(surge, census.bounds.room)
    if any(census.tier.waits_before_any_change()):
        count = 0
    if (was_refused or not count) and census.now >= doubt_ends:
        return replace(ledger, surge=None), None
    if not count:
        return ledger, None
    earlier = EarlierSend(count=max(surge.count, earlier.count if earlier else 0), until=doubt_ends)
    SEND.require(surge.intent)
    surge = replace(surge, count=count, intent=Unanswered(at=census.now), earlier=earlier)
    return replace(ledger, surge=surge), Grow(pool.capacity + count, pool.version, surge.batch)


def _may_send_surge(census: Census) -> bool:
    ledger = census.ledger
    waits = (ledger.surge_after, ledger.surge_backoff and ledger.surge_backoff.until)
    is_early = any(until and census.now < until for until in waits) or waits_its_turn(census)
    return not is_early and _is_capacity_steady(census)


def _is_capacity_steady(census: Census) -> bool:
    """A delete that has not shown yet would lower the capacity under our write."""
    delete_in_doubt = any(
        may_arrive(victim.intent, census.now, _DELETE_IN_DOUBT) and not machine.is_deleting
        for victim in census.ledger.deleting
        if (machine := census.machines.get(victim.uid))
    )
    return census.kind.capacity_agrees and not delete_in_doubt


def _out_of_service(census: Census, candidates: Candidates) -> int:
    """Machines that count toward the size, serve nothing, and are not about to change that."""
    next_to_go = {machine.uid for machine in candidates.front}
    return sum(
        not machine.is_serving
        and not machine.is_doomed
        and machine.uid not in next_to_go
        and not census.is_arriving(machine)
        for machine in (*census.ordinary, *census.obsolete)
    )
