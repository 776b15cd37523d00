"""The first pass: bring the ledger in line with what the cloud and the owner have done since.

It is the only pass that may change the pool's size.
"""

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.census.machines import spare_of
from nodemolt.rules.census.staleness import Stale
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.pool import Instance
from nodemolt.rules.facts.snapshot import Snapshot
from nodemolt.rules.ledger import moves
from nodemolt.rules.ledger.attempt import Attempt, Halt, HaltKind
from nodemolt.rules.ledger.fingerprints import fingerprints
from nodemolt.rules.ledger.hook_runs import RunState
from nodemolt.rules.ledger.intents import Accepted
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.ledger.states import Deleting, Gone, Released, Victim, merged
from nodemolt.rules.ledger.surge import Surge
from nodemolt.rules.planner.departures import follow_departures
from nodemolt.rules.planner.in_place import follow_recreations
from nodemolt.rules.planner.leftovers import follow_leftovers
from nodemolt.rules.planner.pool_waits import refusal
from nodemolt.rules.planner.takeover import take_over
from nodemolt.rules.pool_kinds.choose import census_of, kind_of
from nodemolt.rules.pool_kinds.counted import READ_LAG, Counted
from nodemolt.rules.record import replace
from nodemolt.rules.rings.images import under_a_new_image


def observe(snapshot: Snapshot) -> tuple[Census, list[Node]]:
    """Also returns the Nodes that our machines left behind. The census is without them."""
    kind = kind_of(snapshot)
    ledger, orphans = follow_cloud(snapshot, kind)
    if gone := {node.uid for node in orphans}:
        snapshot = replace(
            snapshot,
            nodes=tuple(node for node in snapshot.nodes if node.uid not in gone),
            control_plane_nodes=tuple(n for n in snapshot.control_plane_nodes if n.uid not in gone),
        )
    ledger = follow_leftovers(ledger, snapshot, kind_of(snapshot))
    leftovers = {each.boot for each in ledger.leftovers}
    census = census_of(snapshot, ledger, (n for n in snapshot.nodes if n.boot not in leftovers))
    if census.machines and all(each.stale is Stale.MODEL for each in census.machines.values()):
        # The model has changed again, and the earlier canaries ran another.
        census = census.under(replace(ledger, attempt=replace(ledger.current, canaries=0)))
    if census.is_paused or snapshot.unwinding or refusal(census):
        return census, orphans
    return census.under(take_over(census)), orphans


def follow_cloud(snapshot: Snapshot, kind: Counted) -> tuple[Ledger, list[Node]]:
    ledger = _follow_abort(_follow_target(snapshot.ledger, snapshot), snapshot)
    if ledger.surge:
        ledger = _adopt(ledger, ledger.surge, snapshot, kind)
    disagrees_since = None if kind.capacity_agrees else ledger.disagrees_since or snapshot.now
    ledger = replace(ledger, disagrees_since=disagrees_since)
    ledger, outlived = follow_recreations(ledger, snapshot)
    ledger, orphans = follow_departures(ledger, snapshot, kind)
    return ledger, outlived + orphans


def _follow_target(ledger: Ledger, snapshot: Snapshot) -> Ledger:
    image, attempt, rollback = snapshot.pool.image, ledger.attempt, ledger.rollback
    is_same_image = attempt is not None and attempt.image == image
    if is_same_image and snapshot.retry in ("", ledger.retry):
        return ledger
    unfailed = tuple(run for run in ledger.hook_runs if run.state is not RunState.FAILED)
    ledger = moves.forget_stuck(ledger, ledger.stuck)
    ledger = replace(ledger, retry=snapshot.retry, hook_runs=unfailed, surge_backoff=None)
    if is_same_image:
        if (halted := ledger.current).halt:
            fresh = Attempt(
                image=image,
                since=snapshot.now,
                goes_back=halted.goes_back,
                were_quiet=halted.were_quiet,
                excused=halted.excused,
            )
            ledger = replace(moves.give_up_proofs(ledger), attempt=fresh)
        long_ago = snapshot.now - snapshot.policy.recovery_timeout
        ledger = moves.give_up_proofs(
            ledger, lambda each: not isinstance(each.old, Victim) and each.proof.since <= long_ago
        )
        excused = merged(*ledger.excused, *ledger.unmet)
        # A retry excuses missing pods, but a drained spare stays for those that we owe a node.
        last = tuple(
            replace(each, ready=each.owed) for each in ledger.displaced if ledger.withdrawn
        )
        return replace(
            ledger, rejected=(), unmet=(), displaced=last, excused=excused, rollback=None
        )
    overtaken = (replace(spare, on_target=False) for spare in ledger.spares.values())
    ledger = under_a_new_image(ledger, snapshot)
    return replace(
        moves.with_spares(_under_another_image(ledger, snapshot), *overtaken),
        surge=replace(ledger.surge, on_target=False) if ledger.surge else None,
        rollback=rollback if rollback and rollback.good == image else None,
        upgraded_to=None,
        write_backoff=None,
    )


def _under_another_image(ledger: Ledger, snapshot: Snapshot) -> Ledger:
    """A drain that goes on proves nothing now, but its VM is still the way back for its pods."""
    ledger = moves.give_up_proofs(ledger, lambda p: isinstance(p.old, Deleting | Gone | Released))
    proofs = [replace(proof, canary=False, since=snapshot.now) for _, proof in ledger.proving]
    return moves.with_proofs(ledger, proofs)


def _follow_abort(ledger: Ledger, snapshot: Snapshot) -> Ledger:
    """An abort halts the image that it names, for as long as its annotation stands."""
    order, attempt = snapshot.aborted, ledger.current
    if order and order.covers(attempt.image):
        cause = Cause("Aborted", f"Aborted{order.attribution()}.")
        return ledger.halted(Halt(kind=HaltKind.ABORTED, cause=cause))
    return ledger.halted(None) if attempt.is_halted_as(HaltKind.ABORTED) else ledger


def _adopt(ledger: Ledger, surge: Surge, snapshot: Snapshot, kind: Counted) -> Ledger:
    """A surge is ours if its machines are there, whether or not we heard the reply."""
    born = kind.newborn(surge)
    if len(born) >= surge.count:
        return replace(_as_spares(born, ledger, surge, snapshot), surge=None, surge_backoff=None)
    conclusive = kind.capacity_agrees and snapshot.pool_read_at >= surge.intent.at + READ_LAG
    if not conclusive or kind.can_still_apply(surge) or kind.more_may_come(ledger):
        return _adopt_some(born, ledger, surge, snapshot) if born and surge.is_accepted else ledger
    if not kind.owns_a_short_surge(surge):
        return replace(ledger, surge=None)
    if isinstance(surge.intent, Accepted) and surge.intent.error and surge.on_target:
        failure = f"the cloud could not add a VM ({surge.intent.error})"
        ledger = ledger.with_failure(Cause("InstanceFailed", failure))
    return replace(_as_spares(born, ledger, surge, snapshot), surge=None, surge_backoff=None)


def _adopt_some(born: list[Instance], ledger: Ledger, surge: Surge, snapshot: Snapshot) -> Ledger:
    """They are noted at once, or one that went before the rest came would pass for unborn."""
    adopted = _as_spares(born, ledger, surge, snapshot)
    rest = replace(
        surge,
        count=surge.count - len(born),
        known=f"{surge.known} {fingerprints(each.uid for each in born)}",
        on_target=adopted.spares[born[0].uid].on_target,
    )
    return replace(adopted, surge=rest)


def _as_spares(born: list[Instance], ledger: Ledger, surge: Surge, snapshot: Snapshot) -> Ledger:
    if not born:
        return ledger
    lack_model = "model" in snapshot.policy.stale_when and any(
        instance.model_current is False for instance in born
    )
    overtaken = lack_model and not ledger.current.model_doubted
    # With no reply, they may be another's, and of an image that has come and gone.
    on_target = surge.on_target and surge.is_accepted and not overtaken
    most = surge.count
    if surge.earlier and not surge.is_accepted:
        most = max(most, surge.earlier.count)
    spares = [spare_of(instance, snapshot.now, on_target=on_target) for instance in born[:most]]
    attempt = replace(ledger.current, model_doubted=lack_model)
    return replace(moves.add_spares(ledger, spares), attempt=attempt)
