"""The third pass: start what the bounds allow. It chooses victims, and at most one write."""

from nodemolt.rules.census.census import Census
from nodemolt.rules.planner.candidates import Candidates
from nodemolt.rules.planner.deletion import plan_delete
from nodemolt.rules.planner.pool_waits import refusal
from nodemolt.rules.planner.rollback import plan_rollback
from nodemolt.rules.planner.surge import machines_lacking, plan_surge, spares_needed
from nodemolt.rules.planner.victims import reap_failed, take_stale, take_surplus
from nodemolt.rules.rings.taking import plan_taking
from nodemolt.rules.wait import PoolWait
from nodemolt.rules.writes import Write


def admit(census: Census, waits_for: PoolWait | None) -> tuple[Census, Write | None]:
    # Only the list shows which of the other machines are off, or have been protected.
    reread = census.snapshot.reread
    chosen = census if census.ledger.surge or reread else _choose_victims(census, waits_for)
    if reread and not reread.shows_deletes:
        ledger, delete = plan_delete(chosen)
        return chosen.under(ledger), delete
    return _next_write(chosen, waits_for)


def _choose_victims(census: Census, waits_for: PoolWait | None) -> Census:
    if census.is_stopping:
        return census if census.tier.refusal() else take_surplus(census, keep=0)
    if waits_for:
        at_rest = not (census.victims or refusal(census))
        return take_surplus(census, keep=census.bounds.spares_allowed) if at_rest else census
    census = take_stale(census.under(reap_failed(census)))
    # While nodes move, a blocker can come and go; only at rest is a spare surely one too many.
    if census.is_moving:
        return census
    needed = spares_needed(census, Candidates(census), census.bounds.size)
    needed += len(census.failed_spares)  # The surge counts them too, and would add one again.
    return take_surplus(census, keep=min(needed, census.bounds.spares_allowed))


def _next_write(census: Census, waits_for: PoolWait | None) -> tuple[Census, Write | None]:
    """A surge goes before a delete, because the capacity disagrees with the list after one."""
    write: Write | None
    ledger, write = plan_rollback(census)
    if write is None:
        ledger, write = census.tier.next_write(waits_for)
    if write is None:
        ledger, write = plan_taking(census.under(ledger))
    if write is None:
        census = census.under(ledger)
        ledger, write = plan_surge(census, machines_lacking(census, Candidates(census), waits_for))
    if write is None:
        ledger, write = plan_delete(census.under(ledger))
    return census.under(ledger), write
