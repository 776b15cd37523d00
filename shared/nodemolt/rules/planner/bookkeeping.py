"""Noting when a rollout starts, and forgetting what no longer holds."""

from collections.abc import Iterator, Mapping

from nodemolt.rules.census.census import Census
from nodemolt.rules.drain.holds import noted_directories
from nodemolt.rules.ledger import moves
from nodemolt.rules.ledger.fingerprints import fingerprint
from nodemolt.rules.ledger.ledger import Directories, Ledger
from nodemolt.rules.ledger.states import Baseline, Leaving
from nodemolt.rules.marks import ours
from nodemolt.rules.pacing.timing import quickest_delete
from nodemolt.rules.planner.outlook import is_finished, is_replaced
from nodemolt.rules.proof.checks import has_a_last_soak
from nodemolt.rules.proof.workloads import displaced, lack
from nodemolt.rules.record import replace
from nodemolt.rules.rings.health import is_held

_MOST_SHORT = 50
"""So many workloads are noted, since each costs reads. The others are owed every pod."""


def keep_books(census: Census) -> Ledger:
    ledger, room = census.ledger, census.bounds.room
    started_at = ledger.started_at or (None if ledger.is_quiet else census.now)
    awaited = any(machine.node is None and not machine.stale for machine in census.ordinary)
    may_refill_zone = bool(ledger.victims or (room and not census.is_stopping))
    ledger = replace(
        moves.forget_stuck(ledger, ledger.stuck.keys() - census.machines.keys()),
        started_at=started_at,
        usual_taints=census.fitness.usual_taints if started_at else (),
        quickest_delete=quickest_delete(census),
        arriving_since=(ledger.arriving_since or census.now) if awaited else None,
        surge_backoff=ledger.surge_backoff if ledger.surge or room else None,
        zone_emptied=ledger.zone_emptied and may_refill_zone,
        directories=dict(_directories(census)),
        unmet=tuple(each for each in ledger.unmet if _is_watched(each, census)),
        excused=tuple(each for each in ledger.excused if lack(each, census)),
        displaced=displaced(census),
        had_room=_had_room(census),
    )
    # A halt is moot once every node runs a proven image.
    if census.pool.image == census.snapshot.current_image and ledger.is_quiet and not census.stale:
        ledger = ledger.halted(None)
    if has_a_last_soak(noted := census.under(ledger)):
        replaced_at = ledger.current.replaced_at or (
            census.now if _is_past_the_last(noted) else None
        )
        # A node that was held gets a soak of its own.
        has_more = any(each.why is Leaving.STALE for each in ledger.deleting)
        attempt = replace(ledger.current, replaced_at=None if has_more else replaced_at)
        ledger = replace(ledger, attempt=attempt)
    if not is_finished(census.under(ledger)):
        return ledger
    attempt = replace(ledger.current, canaries=0, untried_by_pods=False, replaced_at=None)
    return replace(
        moves.forget_stuck(replace(ledger, attempt=attempt), ledger.stuck).without_failures(),
        hook_runs=(),
        started_at=None,
        last_proven=_last_proven(census),
        usual_taints=(),
        unmet=(),
        displaced=(),
        quickest_delete=None,
        surge_backoff=None,
        write_backoff=ledger.write_backoff if ledger.kubeadm_had else None,
    )


def _is_past_the_last(census: Census) -> bool:
    """Nodes that are held may stay for days, so the checks do not wait for them."""
    left = [*census.stale, *census.listed(census.victims)]
    if not left:
        return is_replaced(census)
    has_begun = any(not each.stale and each.is_healthy for each in census.ordinary)
    is_moving = not all(census.is_held(old) for old, _ in census.ledger.proving)
    return has_begun and not is_moving and all(is_held(each, census) for each in left)


def _had_room(census: Census) -> Mapping[str, int]:
    if census.ledger.is_quiet:
        return {}
    if not census.snapshot.ledger.is_quiet:
        return census.ledger.had_room
    workloads = census.snapshot.workloads
    waiting = (p for p in workloads.cached_pods_on("") if p.unschedulable and not p.is_meant_to_end)
    short = {pod.workload: (pod.namespace, pod.owner) for pod in waiting if pod.owner}
    return {
        fingerprint(title): sum(bool(pod.node) for pod in workloads.workload(*short[title]).pods)
        for title in sorted(short)[:_MOST_SHORT]
    }


def _is_watched(baseline: Baseline, census: Census) -> bool:
    """A halted pool still drains its spares, which moves the workload again."""
    return bool((census.is_stopping and not census.ledger.is_quiet) or lack(baseline, census))


def _last_proven(census: Census) -> str | None:
    ledger, before = census.ledger, census.snapshot.current_image
    if not ledger.started_at or before == census.pool.image:
        return ledger.last_proven
    earlier = (ledger.last_proven or before) if ledger.current.untried_by_pods else None
    return None if earlier == census.pool.image else earlier


def _directories(census: Census) -> Iterator[tuple[str, Directories]]:
    """They outlast the rollout, since a pod that our taint drew away does not come back."""
    copies = census.ledger.directories
    if len(census.machines) < census.pool.capacity:  # A VM that one list lacks may not be gone.
        yield from (each for each in copies.items() if each[0] not in census.machines)
    for uid, machine in census.machines.items():
        if machine.node and (marked := ours(machine.node).directories):
            yield uid, Directories(node_uid=machine.node.uid, paths=marked)
        elif uid in copies and noted_directories(machine, census.snapshot):
            yield uid, copies[uid]
