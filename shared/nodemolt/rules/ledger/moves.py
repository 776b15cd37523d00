"""The only functions that change a ledger's Replacements. Each takes a row of `transitions.py`."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import get_args

from nodemolt.rules.ledger import transitions as t
from nodemolt.rules.ledger.intents import Intent
from nodemolt.rules.ledger.ledger import Ledger, Proving
from nodemolt.rules.ledger.states import (
    Chosen,
    Deleting,
    Discarding,
    Drained,
    Draining,
    Evicting,
    Gone,
    Joining,
    Leaving,
    Measured,
    New,
    Placed,
    Proof,
    Recovering,
    Recreating,
    Released,
    Replacement,
    Spare,
    StuckDrain,
    Victim,
    Withdrawn,
    merged,
)
from nodemolt.rules.ledger.transitions import Transition
from nodemolt.rules.record import replace

Change = Callable[[Replacement], Iterable[Replacement]]


# The old side


def choose(
    ledger: Ledger, victim: Chosen, spare: str | None = None, proof: Measured | None = None
) -> Ledger:
    """The victim is set against the unbound spare with that uid. A spare itself is withdrawn."""
    earlier = next((r for r in ledger.replacements if _has_old(r, victim.uid)), Replacement())
    t.CHOOSE.require(earlier.old)
    if proof:
        t.MEASURE.require(earlier.proof)
    if proof and earlier.proof:  # The workloads that its last drain moved are not back yet.
        owed = earlier.proof.workloads
        proof = replace(proof, workloads=merged(*proof.workloads, *owed))
        ledger = replace(ledger, unmet=merged(*owed, *ledger.unmet))
    is_spare = victim.uid in ledger.spares
    new: New | None = ledger.spares[spare] if spare else None
    if is_spare:
        t.WITHDRAW.require(was := ledger.spares[victim.uid])
        new = Withdrawn(joining_since=was.since, boot=was.boot)
    chosen = Replacement(
        old=replace(victim, stuck=ledger.stuck.get(victim.uid)),
        new=new,
        proof=proof or earlier.proof,
    )
    others = (
        replace(each, new=None) if _has_new(each, victim.uid if is_spare else spare) else each
        for each in ledger.replacements
        if not _has_old(each, victim.uid)
    )
    return _with(ledger, (*others, chosen))


def victim_after(victim: Victim, by: Transition[Chosen | Draining | Drained]) -> Victim:
    by.require(victim)
    return by.target(
        uid=victim.uid,
        name=victim.name,
        provider_id=victim.provider_id,
        since=victim.since,
        boot=victim.boot,
        why=victim.why,
        zone=victim.zone,
        stuck=victim.stuck,
    )


def deleting(
    victim: Victim,
    by: Transition[Deleting],
    intent: Intent,
    method: Discarding | Recreating | None = None,
) -> Deleting:
    by.require(victim)
    return Deleting(
        uid=victim.uid,
        name=victim.name,
        provider_id=victim.provider_id,
        since=intent.at,
        boot=victim.boot,
        why=victim.why,
        zone=victim.zone,
        stuck=victim.stuck,
        intent=intent,
        method=method,
        cordoned=not isinstance(victim, Chosen),
        undrained=by is t.DELETE_DEAD,
    )


def with_victims(ledger: Ledger, *victims: Victim) -> Ledger:
    """Stores victims that `victim_after` or `deleting` gave, or whose fields have changed."""
    by_uid = {victim.uid: victim for victim in victims}
    for victim in victims:
        t.require_a_way(ledger.victims[victim.uid], victim, among=get_args(Victim))
    updated = (
        replace(r, old=by_uid[r.old.uid])
        if isinstance(r.old, Victim) and r.old.uid in by_uid
        else r
        for r in ledger.replacements
    )
    return replace(ledger, replacements=tuple(updated)) if victims else ledger


def keep(ledger: Ledger, victim: Deleting) -> Ledger:
    kept = victim_after(victim, t.KEEP)
    return _changed(ledger, lambda r: _has_old(r, victim.uid), lambda r: [replace(r, old=kept)])


def release(
    ledger: Ledger, victim: Victim, now: datetime, stuck: StuckDrain | None = None
) -> Ledger:
    """Its spare is unbound again. A victim that was itself a spare is one again."""
    t.RELEASE.require(victim)
    old = Released(uid=victim.uid, name=victim.name, zone=victim.zone, stuck=stuck or victim.stuck)

    def split(each: Replacement) -> Iterable[Replacement]:
        yield Replacement(old=old, proof=each.proof)
        new = each.new
        yield Replacement(new=_restored(victim, new, now) if isinstance(new, Withdrawn) else new)

    return _changed(ledger, lambda each: _has_old(each, victim.uid), split)


def release_as_it_was(
    ledger: Ledger, victim: Victim, now: datetime, stuck: StuckDrain | None = None
) -> Ledger:
    """A spare that had failed gets no second try, and is not counted as a failure again."""
    was, ledger = ledger.withdrawn.get(victim.uid), release(ledger, victim, now, stuck)
    if victim.why is Leaving.FAILED and was:
        return with_spares(
            ledger, spare_after(ledger.spares[victim.uid], t.FAIL, was.joining_since)
        )
    return ledger


def _restored(victim: Victim, withdrawn: Withdrawn, now: datetime) -> Joining:
    t.RESTORE.require(withdrawn)
    return Joining(
        uid=victim.uid,
        name=victim.name,
        provider_id=victim.provider_id,
        since=now,
        boot=victim.boot or withdrawn.boot,
        on_target=False,
    )


def write_off(ledger: Ledger, victim: Victim) -> Ledger:
    """Its place is owed, unless it has a spare or was one."""
    t.WRITE_OFF.require(victim)

    def gone(each: Replacement) -> Iterable[Replacement]:
        yield replace(each, old=Gone(name=victim.name, zone=victim.zone))

    return _changed(ledger, lambda each: _has_old(each, victim.uid), gone)


def owe(ledger: Ledger, places: int) -> Ledger:
    """Our deletes took that many machines that were not our victims."""
    return _with(ledger, (*ledger.replacements, *[Replacement(old=t.MISFIRE.target())] * places))


def pass_over(ledger: Ledger, old: Released) -> Ledger:
    """The node was never chosen, but is remembered as if its drain had been stuck."""
    earlier = next((r for r in ledger.replacements if _has_old(r, old.uid)), Replacement())
    t.PASS_OVER.require(earlier.old)
    others = (each for each in ledger.replacements if each is not earlier)
    return _with(ledger, (*others, Replacement(old=old, proof=earlier.proof)))


def forget_stuck(ledger: Ledger, uids: Iterable[str]) -> Ledger:
    forgotten = ledger.stuck.keys() & uids

    def forget(each: Replacement) -> Replacement:
        if isinstance(each.old, Victim | Released) and each.old.uid in forgotten:
            return replace(each, old=replace(each.old, stuck=None))
        return each

    return _with(ledger, map(forget, ledger.replacements)) if forgotten else ledger


# The new side


def add_spares(ledger: Ledger, spares: Sequence[Joining]) -> Ledger:
    arrivals = [Replacement(new=each) for each in spares]
    for each in spares:
        t.ARRIVE.require(ledger.spares.get(each.uid))
    return _with(ledger, (*ledger.replacements, *arrivals))


def spare_after(spare: Spare, by: Transition[Spare], since: datetime | None = None) -> Spare:
    by.require(spare)
    return by.target(
        uid=spare.uid,
        name=spare.name,
        provider_id=spare.provider_id,
        since=since or spare.since,
        boot=spare.boot,
        on_target=spare.on_target,
        had_model=spare.had_model,
    )


def with_spares(ledger: Ledger, *spares: Spare) -> Ledger:
    """Stores spares that `spare_after` gave, or whose fields have changed."""
    by_uid = {spare.uid: spare for spare in spares}
    updated = (
        replace(r, new=by_uid[r.new.uid]) if isinstance(r.new, Spare) and r.new.uid in by_uid else r
        for r in ledger.replacements
    )
    return replace(ledger, replacements=tuple(updated)) if spares else ledger


def place(ledger: Ledger, spare: Spare) -> Ledger:
    t.PLACE.require(spare)
    return _changed(ledger, lambda r: _has_new(r, spare.uid), lambda r: [replace(r, new=Placed())])


def lose(ledger: Ledger, spare: Spare) -> Ledger:
    t.LOSE.require(spare)
    return _changed(ledger, lambda r: _has_new(r, spare.uid), lambda r: [replace(r, new=None)])


def forgive(ledger: Ledger, places: int) -> Ledger:
    """Others' machines stand in that many of the places that we owe."""
    return _with(ledger, (*ledger.replacements, *[Replacement(new=t.FORGIVE.target())] * places))


def hand_over(ledger: Ledger) -> Ledger:
    """Whatever we had added is the pool's own from now on."""
    return replace(ledger, replacements=())


# The proof


def proof_after(proof: Proof, by: Transition[Evicting | Recovering]) -> Evicting | Recovering:
    by.require(proof)
    return by.target(
        since=proof.since,
        workloads=proof.workloads,
        canary=proof.canary,
        new_node=proof.new_node,
        awaits_node=proof.awaits_node,
        extensions=proof.extensions,
    )


def with_proofs(ledger: Ledger, proofs: Sequence[Proof | None]) -> Ledger:
    """There is one for each of `ledger.proving`, in order. None concludes it."""
    for (_, before), after in zip(ledger.proving, proofs, strict=True):
        if after is None:
            t.CONCLUDE.require(before)
    following = iter(proofs)
    updated = (replace(r, proof=next(following)) if r.proof else r for r in ledger.replacements)
    return _with(ledger, updated)


def give_up_proofs(ledger: Ledger, which: Callable[[Proving], bool] = lambda _: True) -> Ledger:
    """We broke the workloads that are not back, so they still count under the next image."""
    owed = (each for proving in filter(which, ledger.proving) for each in proving.proof.workloads)
    kept = [None if which(each) else each.proof for each in ledger.proving]
    return replace(with_proofs(ledger, kept), unmet=merged(*owed, *ledger.unmet))


def _has_old(replacement: Replacement, uid: str) -> bool:
    return isinstance(replacement.old, Victim | Released) and replacement.old.uid == uid


def _has_new(replacement: Replacement, uid: str | None) -> bool:
    return isinstance(replacement.new, Spare) and replacement.new.uid == uid


def _changed(ledger: Ledger, concerns: Callable[[Replacement], bool], change: Change) -> Ledger:
    changed = (change(each) if concerns(each) else (each,) for each in ledger.replacements)
    return _with(ledger, (each for some in changed for each in some))


def _with(ledger: Ledger, replacements: Iterable[Replacement]) -> Ledger:
    """Each placed machine that is unbound fills an owed place, and what is over is dropped."""
    kept = list(replacements)
    owed = [i for i, each in enumerate(kept) if isinstance(each.old, Gone) and each.new is None]
    placed = [i for i, each in enumerate(kept) if each.old is None and each.new == Placed()]
    for gap, filler in zip(owed, placed, strict=False):
        kept[gap], kept[filler] = replace(kept[gap], new=Placed()), Replacement()
    return replace(ledger, replacements=tuple(each for each in kept if not _is_over(each)))


def _is_over(replacement: Replacement) -> bool:
    match replacement:
        case Replacement(proof=None, old=Gone(), new=Placed() | Withdrawn()):
            return True
        case Replacement(proof=None, old=None | Released(stuck=None), new=None):
            return True
    return False
