"""Which machines are cordoned next."""

from itertools import chain

from nodemolt.rules.census.census import Census
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.control_plane.kubelets import is_kubelet_unknown
from nodemolt.rules.drain.blockers import unyielding_budgets
from nodemolt.rules.drain.holds import running_work
from nodemolt.rules.ledger import moves
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.ledger.states import Chosen, Drained, Leaving
from nodemolt.rules.pacing.work_limit import may_choose_more
from nodemolt.rules.planner.candidates import Candidates, blocker_of, hold_without_node
from nodemolt.rules.planner.homes import bound_pods, crowds_a_drain, full_spares, needed_by_a_pod
from nodemolt.rules.planner.zones import zones_to_thin
from nodemolt.rules.proof.recovery import measure
from nodemolt.rules.record import replace


def chosen(machine: Machine, why: Leaving, census: Census) -> Chosen:
    return Chosen(
        uid=machine.uid,
        name=machine.name,
        provider_id=machine.instance.provider_id,
        since=census.now,
        boot=machine.node.boot if machine.node else "",
        why=why,
        zone=machine.zone,
    )


def reap_failed(census: Census) -> Ledger:
    """A Failed VM that is not running and has no Node needs no drain. Its place is filled."""
    ledger = census.ledger
    for machine in census.ordinary:
        if machine.never_ran and not hold_without_node(machine, census):
            ledger = moves.choose(ledger, chosen(machine, Leaving.FAILED, census))
    return ledger


def take_stale(census: Census) -> Census:
    while (
        may_choose_more(census)
        and _leeway(census) > 0
        and (machine := _next_stale(census))
        and not crowds_a_drain(machine, census)
    ):
        if machine.uid in census.spares:
            census = _as_surplus(machine, census)
            continue
        needs_a_full_spare = machine.is_serving and _leeway(census) <= full_spares(census)
        if needs_a_full_spare or _is_too_early(machine, census):
            break
        spare = _spare_for(machine, census)
        victim, proof = chosen(machine, Leaving.STALE, census), measure(machine, spare, census)
        ledger = moves.choose(census.ledger, victim, spare.uid if spare else None, proof)
        zones = census.usable_by_zone
        is_alone = machine.zone and machine.uid in census.usable and zones[machine.zone] == 1
        emptied = bool(spare and is_alone and max(zones.values()) > 1)
        census = census.under(replace(ledger, zone_emptied=ledger.zone_emptied or emptied))
    return census


def take_surplus(census: Census, keep: int) -> Census:
    """Give back the machines that we added and no longer need, drained like any other."""
    while (
        may_choose_more(census)
        and census.ledger.surplus - len(census.victims) > keep
        and (machine := _next_surplus(census))
        and not (keep and _is_only_new_node(machine, census))
    ):
        census = _as_surplus(machine, census)
    return census


def _is_only_new_node(machine: Machine, census: Census) -> bool:
    """It shows what new nodes lack. Without it, a blocked node would ask for a spare again."""
    return [uid for uid, each in census.usable.items() if not each.stale] == [machine.uid]


def can_surge(census: Census) -> bool:
    backoff = census.ledger.surge_backoff
    return census.bounds.room > 0 and not (backoff and backoff.blocking(census.now))


def _is_spare_possible(census: Census) -> bool:
    """A spare that is on its way out has the room only until it has gone."""
    return can_surge(census) or census.is_expecting or bool(census.ledger.withdrawn)


def _leeway(census: Census) -> int:
    """This many more stale nodes can go, on the strength of spares or under `maxUnavailable`."""
    return census.credit + _borrowable(census)


def _borrowable(census: Census) -> int:
    """An untried image gets a spare, if it can, before any old node goes."""
    spare_is_possible = _is_spare_possible(census)
    if census.bounds.max_unavailable and is_kubelet_unknown(census):
        return 0 if spare_is_possible else 1
    return 0 if census.canaries_left and spare_is_possible else census.bounds.max_unavailable


def _is_too_early(machine: Machine, census: Census) -> bool:
    """Whether a node that goes last must wait longer for its cordon.

    One with work may stay cordoned for hours, so it takes a spare if the pool can keep one. An
    operator lifts its budget only if the other replicas are up, so no other drain may move pods.
    """
    lacks_spare = census.credit < 1 and _is_spare_possible(census)
    is_too_large = census.ledger.surplus > census.bounds.spares_allowed
    if (lacks_spare or is_too_large) and running_work(machine, census.snapshot):
        return True
    olds = [old for old, _ in census.ledger.proving]
    olds += (each for each in census.victims.values() if isinstance(each, Drained))
    moving = not all(map(census.is_held, olds))
    return moving and any(unyielding_budgets(machine, census.snapshot))


def _next_stale(census: Census) -> Machine | None:
    candidates = Candidates(census)
    if not (head := candidates.head):
        return None
    # Obsolete spares come first, then nodes that serve nothing. Neither waits for a zone.
    if head.uid in census.spares:
        if census.may_take(head):
            return head
        if not census.tier.can_stand_in(head):
            return None
    if not census.open_slots:
        return None
    if not (head.is_serving and census.may_take(head)):
        return candidates.first_not_serving()

    landed = {spare.zone for spare in census.free_spares}
    # A pod that is bound to its zone may find no room there without a spare.
    steered = (
        machine
        for zone in zones_to_thin(census)
        for machine in candidates.eligible({zone})
        if zone in landed or not bound_pods(machine, census)
    )
    for machine in chain(steered, candidates.eligible(landed), candidates.eligible()):
        if census.may_take(machine) and not census.is_last_in_zone(machine):
            return machine
    # A zone is emptied only when no spare can be had there, and nothing is moving into it.
    return None if census.is_moving or can_surge(census) else head


def _spare_for(machine: Machine, census: Census) -> Machine | None:
    return min(census.free_spares, key=lambda spare: spare.zone != machine.zone, default=None)


def _next_surplus(census: Census) -> Machine | None:
    candidates = sorted(_dispensable(census), key=lambda machine: _surplus_rank(machine, census))
    return next((machine for machine in candidates if _can_go(machine, census)), None)


def _dispensable(census: Census) -> list[Machine]:
    """Without any one of these, the pool is no worse off than before we added to it."""
    spares = [each for each in census.listed(census.spares) if each.uid not in census.ledger.bound]
    if census.credit <= 0:
        # A spare that serves, though it has failed, is still better than a VM that never ran.
        stands_in = census.credit + len(census.failed_but_serving) > 0 and census.is_stopping
        joining = [machine for machine in spares if machine.uid in census.fitness.unusable]
        return joining + [machine for machine in census.ordinary if stands_in and machine.never_ran]
    useless = [m for m in census.ordinary if m.never_ran or _is_broken(m, census)]
    if not all(map(census.tier.can_stand_in, spares)):
        return spares
    # With no spare on record, a released victim left the surplus, so any node may go.
    others = [m for m in census.ordinary if not m.stale or not census.spares]
    return spares + [machine for machine in others if machine.uid in census.usable] + useless


def _surplus_rank(machine: Machine, census: Census) -> tuple[int, ...]:
    is_spare = machine.uid in census.spares
    return (
        not (is_spare or machine.is_serving),
        census.is_last_in_zone(machine),
        not is_spare,
        is_spare and bool(running_work(machine, census.snapshot)),
        not census.fitness.is_new(machine),
        -census.usable_by_zone[machine.zone],
    )


def _can_go(machine: Machine, census: Census) -> bool:
    is_kept = census.keeps_failed_spares and machine.uid in census.fitness.unusable
    if is_kept or not census.kind.can_shrink_by(machine):
        return False
    if machine.node is None:
        return machine.never_ran and not hold_without_node(machine, census)
    if machine.is_doomed or machine.skipped or not census.may_take(machine):
        return False
    if blocker_of(machine, census) or crowds_a_drain(machine, census):
        return False
    # For a spare, `blocker_of` has asked this already.
    return machine.uid in census.spares or not needed_by_a_pod(machine, census)


def _is_broken(machine: Machine, census: Census) -> bool:
    """Unready for as long as a new node is allowed. A spare may take its place for good."""
    if machine.node is None or machine.node.ready:
        return False
    return census.now >= machine.node.ready_changed + census.policy.join_timeout


def _as_surplus(machine: Machine, census: Census) -> Census:
    """An ordinary node goes on the strength of a spare, which then keeps its place."""
    free = (uid for uid in census.spares if uid in census.usable and uid not in census.ledger.bound)
    spare = None if machine.uid in census.spares else next(free, None)
    victim = chosen(machine, Leaving.SURPLUS, census)
    return census.under(moves.choose(census.ledger, victim, spare))
