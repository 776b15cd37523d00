"""A Cluster API pool. It shrinks in an order of its own, and refills any other place that empties.

A victim that it would remove first goes by a delete, as anywhere. Any other is discarded: the
capacity stays, and its successor is our spare. The last stale machine always ranks first, so a
rollout that finishes gives every spare back. One that stops keeps them, since only an old machine
could go in their stead.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from functools import cached_property

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.machines import Machine, spare_of
from nodemolt.rules.facts.pool import Instance, Lifecycle
from nodemolt.rules.ledger import moves
from nodemolt.rules.ledger.fingerprints import fingerprint, fingerprints
from nodemolt.rules.ledger.intents import Accepted, Recorded, Refused
from nodemolt.rules.ledger.ledger import Ledger, Vacancies
from nodemolt.rules.ledger.states import Deleting, Discarding, Spare, Victim
from nodemolt.rules.ledger.surge import Surge
from nodemolt.rules.ledger.transitions import SPEND
from nodemolt.rules.phrases import count, some
from nodemolt.rules.pool_kinds.counted import Counted
from nodemolt.rules.record import replace


class Refilling(Counted):
    deletes_at_once = 1
    """The controllers would spend a second fall in capacity on the Machine that is going."""

    @property
    def capacity_agrees(self) -> bool:
        """A machine holds its place until it has gone, so others' surges would overtake ours."""
        return super().capacity_agrees and not self._is_deleting

    @property
    def capacity_lag(self) -> timedelta:
        return timedelta(minutes=15) if self._is_deleting else super().capacity_lag

    @property
    def _is_deleting(self) -> bool:
        return self.staying < len(self._pool.instances)

    @property
    def _counts_all(self) -> bool:
        """Whether the capacity has a place for each machine, even one that is being deleted."""
        return len(self._pool.instances) <= self._pool.capacity

    def share_of_capacity(self, surge: Surge | None) -> int:
        """A surge that may not have applied must not hide a place that is about to be refilled."""
        return surge.count if surge and surge.is_accepted else 0

    def surge_of(self, count: int) -> Surge:
        return replace(super().surge_of(count), capacity_before=self._pool.capacity)

    def newborn(self, surge: Surge) -> list[Instance]:
        """Until the capacity may have risen, any newcomer only fills a place."""
        return super().newborn(surge) if self._may_have_applied(surge) else []

    def _may_have_applied(self, surge: Surge) -> bool:
        pool = self._pool
        # No surge is sent while a machine is being deleted, so these were scaled away since.
        scaled_away = sum(
            each.lifecycle is Lifecycle.DELETING and not each.keeps_place for each in pool.instances
        )
        is_higher = pool.capacity + scaled_away > surge.capacity_before
        has_risen = pool.version != surge.version and is_higher
        # A rise and a fall leave the capacity as it was, but take two writes beside any new image.
        rose_and_fell = _writes(pool.version) - _writes(surge.version) >= 2 + (not surge.on_target)
        return surge.is_accepted or has_risen or rose_and_fell

    def _rule_out(self, surge: Surge) -> Surge | None:
        """What this list proves of a surge is kept, since later writes would hide it."""
        pool = self._pool
        if self._may_have_applied(surge):
            return surge
        if _writes(pool.version) > _writes(surge.version):
            return None  # Another's write has taken its fence.
        # The Machines are read after the capacity, so one too many may be ours.
        listed = fingerprints(each.uid for each in pool.instances)
        return replace(surge, known=listed) if self._counts_all else surge

    def adopt_successors(self, ledger: Ledger, leaving: Sequence[Spare | Victim]) -> Ledger:
        """A machine of ours that leaves the capacity as it was gives back none of our surge."""
        ledger = replace(ledger, surge=ledger.surge and self._rule_out(ledger.surge))
        vacancies = ledger.vacancies or Vacancies()
        uncounted = [each for each in leaving if each.uid not in vacancies.counted]
        places = [self._keeps_place(each, vacancies) for each in uncounted]
        vacancies = replace(
            vacancies,
            count=vacancies.count + sum(places),
            counted=tuple(each.uid for each in leaving),
            versions=self._from_now_on(vacancies.versions),
        )
        surge_has_shown = ledger.surge and self._pool.version != ledger.surge.version
        if surge_has_shown:
            return replace(ledger, vacancies=vacancies)
        if not self.capacity_agrees:
            return self._fill_early(ledger, vacancies)
        filled = self._fill(ledger, vacancies, vacancies.count)
        unfilled = vacancies.count - (filled.surplus - ledger.surplus)
        unasked = sum(
            not (keeps or isinstance(each, Deleting))
            for each, keeps in zip(uncounted, places, strict=True)
        )
        return self._note_misfires(filled, explained=unfilled + unasked)

    def _note_misfires(self, ledger: Ledger, explained: int) -> Ledger:
        """The controllers spend our decrement on any Machine that has just begun to be deleted.

        The victim is then still here, and the pool is one smaller by our doing. `explained` is how
        many machines of ours have gone unreplaced, since each of those is counted already.
        """
        listed = {instance.uid for instance in self._pool.instances}
        read_at = self._snapshot.pool_read_at
        missed = [
            victim
            for victim in ledger.deleting
            if victim.uid in listed and victim.method is None
            if isinstance(victim.intent, Accepted) and victim.intent.at < read_at
        ]
        for victim in missed:
            SPEND.require(victim.intent)
            unsent = replace(victim, intent=Recorded(at=self._snapshot.now))
            ledger = moves.with_victims(ledger, unsent)
        return moves.owe(ledger, max(len(missed) - explained, 0))

    def _keeps_place(self, ours: Spare | Victim, vacancies: Vacancies) -> bool:
        """One that went unseen surely kept its place only if nobody else wrote to the pool since.

        Otherwise a newcomer may be another's, and the pool errs on the large side.
        """
        if (
            isinstance(ours, Deleting)
            and isinstance(ours.method, Discarding)
            and not isinstance(ours.intent, Refused)
        ):
            return True
        instance = next((each for each in self._pool.instances if each.uid == ours.uid), None)
        if instance and instance.keeps_place:
            return True
        if isinstance(ours, Deleting) and isinstance(ours.intent, Accepted):
            return False  # We lowered the capacity for it.
        # A delete that was cut short leaves our mark on a Machine that the capacity still counts.
        return (instance is None or self._counts_all) and self._pool.version in vacancies.versions

    def _from_now_on(self, versions: tuple[str, ...]) -> tuple[str, ...]:
        """This list may be older than our last write."""
        version = self._pool.version or ""
        return versions[versions.index(version) :] if version in versions else (version,)

    def _fill_early(self, ledger: Ledger, vacancies: Vacancies) -> Ledger:
        """A successor is noted as soon as it is listed, or a later newcomer could pass for it."""
        going = (each for each in self._pool.instances if each.uid in vacancies.counted)
        due = max(vacancies.count - sum(each.keeps_place for each in going), 0)
        if due <= len(self._born(ledger, vacancies)):
            return self._fill(ledger, vacancies, due)
        return replace(ledger, vacancies=vacancies)

    def _fill(self, ledger: Ledger, vacancies: Vacancies, due: int) -> Ledger:
        """Of the places that ours have left, `due` are filled by now, or never will be."""
        pool, known = self._pool, set(vacancies.known.split())
        successors = [
            spare_of(each, self._snapshot.now, on_target=each.image == pool.image)
            for each in self._born(ledger, vacancies)[:due]
        ]
        # One that failed before it could be counted is a victim already, and is ours all the same.
        victims = ledger.victims.keys() - ledger.withdrawn.keys()
        chosen = sum(fingerprint(uid) not in known for uid in victims)
        if places := min(chosen, due - len(successors)):
            ledger = moves.forgive(ledger, places)
        now_known = fingerprints(each.uid for each in pool.instances)
        surge = ledger.surge
        return replace(
            moves.add_spares(ledger, successors),
            surge=replace(surge, known=now_known) if surge and successors else surge,
            vacancies=replace(vacancies, count=vacancies.count - due, known=now_known),
        )

    def _born(self, ledger: Ledger, vacancies: Vacancies) -> list[Instance]:
        """Those that stay come first."""
        known, tracked = set(vacancies.known.split()), {each.uid for each in ledger.tracked()}
        born = (
            each
            for each in reversed(self._pool.instances)
            if fingerprint(each.uid) not in known and each.uid not in tracked
        )
        return sorted(born, key=lambda each: each.lifecycle is Lifecycle.DELETING)

    def can_shrink_by(self, machine: Machine, along_with: int = 0) -> bool:
        above_minimum = self._pool.capacity - along_with > self._pool.minimum
        return above_minimum and machine.instance.delete_rank <= self._first_rank

    def could_take_instead(self, machine: Machine, others: Iterable[Machine]) -> bool:
        rank = machine.instance.delete_rank
        return self._pool.ill_go_first and any(
            each.instance.delete_rank <= rank and each.instance.name < machine.instance.name
            for each in others
        )

    def can_take_back_delete(self, machine: Machine) -> bool:
        """While its mark stands, or the capacity has fallen, the controllers may yet take it."""
        return not (machine.instance.marked_to_go or self.is_shrinking)

    @cached_property
    def _first_rank(self) -> float:
        staying = (i for i in self._pool.instances if i.lifecycle is not Lifecycle.DELETING)
        return min((instance.delete_rank for instance in staying), default=float("inf"))

    @property
    def is_shrinking(self) -> bool:
        return self._pool.capacity < self.staying

    def why_spares_stay(self, ledger: Ledger, machines: Mapping[str, Machine]) -> Cause | None:
        pool = self._pool
        staying = [machine for machine in machines.values() if not machine.is_deleting]
        ours = [machine for machine in staying if machine.uid in ledger.spares]
        new = ours or [machine for machine in staying if ledger.surplus and not machine.stale]
        behind = [machine for machine in new if not self.can_shrink_by(machine)]
        if not behind or (not ours and behind != new):
            return None
        what = count(ledger.surplus or len(ours), "spare VM")
        if ours:
            what += f" ({some([machine.name for machine in ours])})"
        why, fix = f"{pool.name} is at its min of {pool.minimum}", "Lower its min."
        if behind[0].instance.delete_rank > self._first_rank:
            first = (m.name for m in staying if m.instance.delete_rank == self._first_rank)
            why = f"to shrink {pool.name} would remove {some(first)} first"
            fix = (
                "Spares go when the rollout finishes, or when the pool has its earlier image again."
            )
        if self._snapshot.unwinding:
            fix = f"This NodeRollout goes, and leaves the capacity at {pool.capacity}."
        return Cause("SpareKept", f"{what} cannot go, because {why}. {fix}")


def _writes(version: str | None) -> int:
    """Such a pool's version ends in its object's generation."""
    return int((version or "0").rpartition("/")[2])
