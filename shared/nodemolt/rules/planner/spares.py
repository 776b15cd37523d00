"""What becomes of each machine that we added: it takes an old one's place, or it has failed."""

from datetime import timedelta

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.census.staleness import Stale
from nodemolt.rules.facts.durations import spell
from nodemolt.rules.facts.pool import Lifecycle
from nodemolt.rules.ledger import moves
from nodemolt.rules.ledger.attempt import Halt, HaltKind
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.ledger.states import Deleting, Failed, Gone, Leaving, Spare, Usable, Victim
from nodemolt.rules.ledger.transitions import EXTEND, FAIL, LAPSE, PASS
from nodemolt.rules.phrases import count
from nodemolt.rules.planner.homes import needed_by_a_pod
from nodemolt.rules.planner.victims import chosen
from nodemolt.rules.proof.recovery import node_arrived
from nodemolt.rules.record import replace
from nodemolt.rules.wait import SpareWait, Wait

_YOUNG = timedelta(hours=1)
_UNTIMED = (SpareWait.MIN_READY, SpareWait.ETCD, SpareWait.HOOK)


def judge_spares(census: Census) -> Ledger:
    listed = list(census.listed(census.spares))
    ledger = moves.with_spares(census.ledger, *(_as_seen(each, census) for each in listed))
    for machine in listed:
        lacks = census.fitness.unusable.get(machine.uid)
        if lacks and not machine.is_in_others_hands:
            ledger = _judge(ledger.spares[machine.uid], machine, lacks, census, ledger)
    ledger = _note_late_failures(census, ledger)
    attempt = ledger.current
    if attempt.halt or attempt.failures < census.policy.failure_limit:
        return ledger
    assert attempt.last_failure
    failed = f"{count(attempt.failures, 'replacement')} in a row failed"
    reason, last = attempt.last_failure.reason, attempt.last_failure.message
    cause = Cause(reason, f"{failed}: {last}.")
    return ledger.halted(Halt(cause=cause, for_spares=True))


def place_spares(census: Census) -> Ledger:
    """A spare becomes an ordinary node once its victim has gone, or it can fill an owed place.

    Until then, to lose it is to lose part of our surge, and it is replaced.
    """
    ledger, bound = census.ledger, census.ledger.bound
    succeeding = {uid for uid, old in bound.items() if isinstance(old, Gone)}
    free = [
        machine
        for machine in census.listed(census.spares)
        if machine.uid not in succeeding and machine.uid not in census.fitness.unusable
        # An obsolete spare is not checked, so it may never have been fit.
        if machine.uid in census.fitness.fit
        or (census.is_stopping and not is_awaited(machine, census))
    ]
    # A withdrawn spare still stands in for an owed place, since it may yet be given back.
    owed = len(census.spares) - len(succeeding) - ledger.surplus
    free.sort(key=lambda each: (each.uid in bound, census.fitness.is_obsolete(each)))
    refills = free[: max(owed, 0)]

    for machine in (*census.listed(sorted(succeeding)), *refills):
        ledger = moves.place(ledger, census.spares[machine.uid])
        if not machine.stale and not ledger.current.halt:
            ledger = ledger.without_failures()
    for machine in (each for each in refills if each.uid not in bound):
        ledger = node_arrived(ledger, None if machine.stale else machine.name, census.now)
    return ledger


def is_awaited(obsolete: Machine, census: Census) -> bool:
    """A rollout that is stopping cannot replace an obsolete spare, so it gives it time to serve."""
    is_owed = census.is_stopping and len(census.spares) > census.ledger.surplus
    has_time = census.now < census.join_ends(census.spares[obsolete.uid])
    return is_owed and has_time and obsolete.uid not in census.fitness.fit


def _as_seen(machine: Machine, census: Census) -> Spare:
    spare = census.spares[machine.uid]
    spare = replace(
        spare,
        name=machine.name,
        provider_id=machine.instance.provider_id,
        boot=machine.node.boot if machine.node else spare.boot,
        had_model=spare.had_model or bool(machine.instance.model_current),
    )
    if machine.uid not in census.fitness.unusable:
        return spare if isinstance(spare, Usable) else moves.spare_after(spare, PASS)
    # One that was usable gets the whole joinTimeout to become so again.
    return moves.spare_after(spare, LAPSE, census.now) if isinstance(spare, Usable) else spare


def _judge(
    spare: Spare, machine: Machine, lacks: Wait[SpareWait], census: Census, ledger: Ledger
) -> Ledger:
    """`ledger` has what became of the spares before this one."""
    had_failed = isinstance(spare, Failed)
    born_stale = _is_born_stale(spare, machine)
    if born_stale and not ledger.current.halt:
        ledger = ledger.halted(Halt(kind=HaltKind.BORN_STALE, cause=_born_stale(machine, census)))
    failure = _failure(spare, machine, lacks, census)
    if not (failure or (born_stale and machine.node)):
        if had_failed and machine.node is None:
            return moves.with_spares(ledger, moves.spare_after(spare, EXTEND))
        return ledger
    is_the_targets = spare.on_target or machine.instance.image == census.pool.image
    if failure and is_the_targets and not had_failed:
        ledger = ledger.with_failure(failure)

    no_other_comes = census.is_stopping or ledger.current.failures >= census.policy.failure_limit
    if no_other_comes and _has_lost_its_victim(spare, ledger, census):
        return ledger  # Its victim went on the strength of it, so it keeps that place.
    if no_other_comes and its_victim_cannot_return(spare, ledger, census):
        return ledger if had_failed else moves.with_spares(ledger, moves.spare_after(spare, FAIL))
    can_go = not census.is_stopping or census.kind.can_shrink_by(machine)
    can_go = can_go and not census.keeps_failed_spares
    can_go = can_go and not needed_by_a_pod(machine, census.under(ledger))
    if can_go and census.under(ledger).may_take(machine) and not census.tier.must_keep(machine):
        return moves.choose(ledger, chosen(machine, Leaving.FAILED, census))
    unbound = (ledger.spares.keys() - ledger.bound.keys()) | {spare.uid}
    if can_go and census.is_stopping and len(unbound) > ledger.surplus - len(ledger.victims):
        return moves.place(ledger, spare)  # It fills a place, and nothing better is coming.
    return ledger if had_failed else moves.with_spares(ledger, moves.spare_after(spare, FAIL))


def _has_lost_its_victim(spare: Spare, ledger: Ledger, census: Census) -> bool:
    old = ledger.bound.get(spare.uid)
    machine = census.machines.get(old.uid) if isinstance(old, Deleting) else None
    return isinstance(old, Gone) or (machine is not None and machine.is_deleting)


def its_victim_cannot_return(spare: Spare, ledger: Ledger, census: Census) -> bool:
    """To take the spare out too would leave the pool short."""
    old = ledger.bound.get(spare.uid)
    machine = census.machines.get(old.uid) if isinstance(old, Victim) else None
    is_committed = isinstance(old, Deleting) and not census.tier.can_take_back_delete
    return machine is not None and (machine.node is None or is_committed)


def _note_late_failures(census: Census, ledger: Ledger) -> Ledger:
    """An extension that fails late would otherwise have each VM replaced by another, for ever."""
    attempt, long_ago = ledger.current, census.now - _YOUNG
    young = [
        machine
        for machine in census.stale
        if machine.stale is Stale.FAILED and machine.node
        if machine.node.created >= max(attempt.since, long_ago)
    ]
    failed = {machine.uid: census.now for machine in young}
    failed |= {uid: at for uid, at in attempt.failed_young.items() if at > long_ago - _YOUNG * 5}
    ledger = replace(ledger, attempt=replace(attempt, failed_young=failed))
    if young and len(failed) > census.policy.failure_limit and not attempt.halt:
        last = f"{young[-1].name} ({young[-1].instance.error or 'the cloud gives no cause'})"
        message = f"{count(len(failed), 'new VM')} turned Failed after joining, the last {last}."
        return ledger.halted(Halt(cause=Cause("InstanceFailed", message)))
    return ledger


def _is_born_stale(spare: Spare, machine: Machine) -> bool:
    if machine.stale is Stale.MODEL:
        finished = machine.instance.lifecycle is not Lifecycle.CREATING
        return spare.on_target and finished and not spare.had_model
    return spare.on_target and machine.stale in (Stale.IMAGE, Stale.OS_IMAGE)


def _born_stale(machine: Machine, census: Census) -> Cause:
    detail = f"it runs {machine.instance.image}, not {census.pool.image}"
    if machine.stale is Stale.OS_IMAGE and machine.node:
        detail = f"its osImage is {machine.node.os_image!r}, not {census.pool.image_name!r}"
    elif machine.stale is Stale.MODEL:
        detail = "the cloud says that it lacks the pool's model"
    return Cause(
        "BornStale",
        f"The new VM {machine.name} is already stale ({detail}), so the rollout would never end. "
        "Correct the image or staleWhen.",
    )


def _failure(
    spare: Spare, machine: Machine, lacks: Wait[SpareWait], census: Census
) -> Cause | None:
    failed = machine.instance.lifecycle is Lifecycle.FAILED
    if machine.never_ran or (failed and machine.node):
        error = machine.instance.error or "the cloud gives no cause"
        return Cause("InstanceFailed", f"the new VM {machine.name} is Failed ({error})")
    # With no Node it cannot be drained, so it gets its whole joinTimeout to register again.
    if machine.node and (hook := census.fitness.join_hook(machine)) and hook.has_failed:
        return Cause(hook.cause.reason, f"the new VM {machine.name} {hook.cause.message}")
    timeout = census.policy.join_timeout
    if census.now < census.join_ends(spare) or lacks.kind in _UNTIMED:
        return None
    late = f"the new VM {machine.name} {lacks.cause.message} after {spell(timeout)}"
    advice = census.tier.join_advice(lacks.kind)
    return Cause("JoinTimeout", f"{late}. {advice}" if advice else late)
