"""The pool's machines by their part in the rollout, and how much room there is to act."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.bounds import Bounds, bounds_of
from nodemolt.rules.census.fitness import Basis, Fitness
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.census.staleness import Stale
from nodemolt.rules.census.tier import Tier
from nodemolt.rules.census.usable import start_up_taints
from nodemolt.rules.drain.record import held_since
from nodemolt.rules.facts.snapshot import Snapshot
from nodemolt.rules.ledger.attempt import HaltKind
from nodemolt.rules.ledger.intents import awaits_reply
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.ledger.states import Deleting, Failed, Leaving, Old, Recreating, Spare, Victim
from nodemolt.rules.pool_kinds.counted import Counted

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Inventory:
    """What stays the same through one decision, however its ledger changes."""

    snapshot: Snapshot
    machines: Mapping[str, Machine]
    kind: Counted
    tier: Callable[["Census"], Tier]
    answers: dict[Hashable, Any] = field(default_factory=dict)


class Census:
    """It is immutable: a rule that changes the ledger goes on with `census.under(ledger)`."""

    def __init__(self, inventory: Inventory, ledger: Ledger) -> None:
        self._inventory = inventory
        self.snapshot = inventory.snapshot
        self.machines = inventory.machines
        self.kind = inventory.kind
        self.now = self.snapshot.now
        self.policy = self.snapshot.policy
        self.pool = self.snapshot.pool
        self.ledger = ledger
        self.spares = ledger.spares
        self.victims = ledger.victims

    def under(self, ledger: Ledger) -> "Census":
        return self if ledger == self.ledger else Census(self._inventory, ledger)

    def once(self, question: Hashable, work_out: Callable[[], Answer]) -> Answer:
        """The question must name every part of the ledger that the answer depends on."""
        answers = self._inventory.answers
        if question not in answers:
            answers[question] = work_out()
        answer: Answer = answers[question]
        return answer

    @property
    def tier(self) -> Tier:
        return self._inventory.tier(self)

    @cached_property
    def bounds(self) -> Bounds:
        return bounds_of(self.pool, self.kind, self.machines, self.ledger, self.tier.limits)

    @cached_property
    def fitness(self) -> Fitness:
        basis, joined = Basis.of(self.ledger), self.tier.why_not_joined
        facts = (self.snapshot, self.machines, self.kind.inherited_nodes)
        return self.once(basis, lambda: Fitness(*facts, basis, joined))

    @property
    def is_stopping(self) -> bool:
        """Halted or being deleted, it undoes what can be undone, and starts on no old node."""
        return self.snapshot.unwinding or self.ledger.current.halt is not None

    @property
    def is_paused(self) -> bool:
        return self.policy.paused or self.snapshot.paused is not None

    @property
    def keeps_failed_spares(self) -> bool:
        """A pause keeps them, so that someone can look at one."""
        is_aborted = self.ledger.current.is_halted_as(HaltKind.ABORTED)
        wanted = self.is_paused and not (self.snapshot.unwinding or is_aborted)
        return wanted and self.tier.can_keep_broken_machines

    @property
    def failing_write(self) -> Cause | None:
        """Why a delete, or a change to the control plane, keeps failing."""
        backoff = self.ledger.write_backoff
        return backoff.blocking(self.now) if backoff else None

    @property
    def may_write(self) -> bool:
        return self.ledger.write_backoff is None or self.now >= self.ledger.write_backoff.until

    # Machines by their part

    @cached_property
    def ordinary(self) -> list[Machine]:
        """Those that are neither spares nor victims, and are not being deleted."""
        staying = self.once("staying", lambda: self._where(lambda m: not m.is_deleting))
        return list(_without(staying, self.spares, self.victims).values())

    @cached_property
    def stale(self) -> list[Machine]:
        """Those that are still to be replaced, and are not victims yet."""
        return [*self.obsolete, *self._stale_ordinary.values()]

    def is_still_stale(self, uid: str) -> bool:
        """Whether it is among `stale`."""
        if uid in self.spares:
            return uid in self.machines and self.fitness.is_obsolete(self.machines[uid])
        return uid in self._stale_ordinary

    @cached_property
    def _stale_ordinary(self) -> dict[str, Machine]:
        stale = self.once("stale", lambda: self._where(lambda m: m.stale and not m.is_deleting))
        return _without(stale, self.spares, self.victims)

    @cached_property
    def obsolete(self) -> list[Machine]:
        return [each for each in self.listed(self.spares) if self.fitness.is_obsolete(each)]

    @cached_property
    def usable(self) -> dict[str, Machine]:
        return _without(self.fitness.fit, self.victims)

    @cached_property
    def usable_by_zone(self) -> Counter[str]:
        fit = self.fitness.fit
        return self.fitness.fit_by_zone - Counter(fit[u].zone for u in self.victims if u in fit)

    @cached_property
    def free_spares(self) -> list[Machine]:
        """Those that are usable, and not yet set against a victim."""
        taken = self.ledger.bound.keys() | self.fitness.unusable.keys()
        return [m for m in self.listed(self.spares) if m.uid not in taken and not m.stale]

    @cached_property
    def failed_spares(self) -> set[str]:
        return {uid for uid, spare in self.spares.items() if isinstance(spare, Failed)}

    @cached_property
    def failed_but_serving(self) -> set[str]:
        """Spares that have failed us may carry pods all the same."""
        return {
            each.uid
            for each in self.listed(self.failed_spares)
            if each.node and each.is_serving
            if not start_up_taints(each.node, self.fitness.usual_taints)
        }

    @cached_property
    def held(self) -> set[str]:
        """The victims whose drain is held."""
        return {machine.uid for machine in self.listed(self.victims) if held_since(machine.node)}

    @cached_property
    def backends_stay(self) -> bool:
        """Without the victims, the load balancers would still have a node to send requests to."""
        staying = (m.node for uid, m in self.machines.items() if uid not in self.victims)
        return self.snapshot.other_backends > 0 or any(n and n.is_backend for n in staying)

    def is_held(self, old: Old) -> bool:
        return isinstance(old, Victim) and old.uid in self.held

    def is_arriving(self, machine: Machine) -> bool:
        return self.fitness.is_arriving(machine, self.ledger.arriving_since)

    def join_ends(self, spare: Spare) -> datetime:
        return spare.since + self.policy.join_timeout

    def listed(self, uids: Iterable[str]) -> Iterable[Machine]:
        return (self.machines[uid] for uid in uids if uid in self.machines)

    def _where(self, wanted: Callable[[Machine], object]) -> dict[str, Machine]:
        return {uid: machine for uid, machine in self.machines.items() if wanted(machine)}

    # Room to act

    @property
    def credit(self) -> int:
        """This many machines can go without the pool ending up below its size."""
        return self.ledger.surplus - len(self.victims) - len(self.fitness.unusable)

    @property
    def is_expecting(self) -> bool:
        """Whether a spare is on its way."""
        return bool(self.ledger.surge or self.fitness.unusable.keys() - self.failed_spares)

    @property
    def is_moving(self) -> bool:
        """A machine is coming or going, or pods that we evicted have yet to be back."""
        return bool(self.victims or self.ledger.proving or self.is_expecting)

    def may_take(self, machine: Machine) -> bool:
        """Whether cordoning it keeps the floor."""
        if machine.uid in self.usable:
            return len(self.usable) - 1 >= self.bounds.floor
        if not (machine.is_serving and self.fitness.can_take_pods(machine)):
            return True
        others = len(self.usable) + len(self.failed_but_serving - {machine.uid})
        return others >= self.bounds.floor

    def must_serve(self, victim: Victim) -> bool:
        """Whether it is uncordoned, and to cordon it now would break the floor."""
        if (machine := self.machines.get(victim.uid)) is None:
            return False
        if isinstance(victim, Deleting) and (
            awaits_reply(victim.intent, self.now) or self.kind.is_taking(machine)
        ):
            return False  # Its VM may go at any moment, so no pod must land on it.
        return machine.is_serving and not self.may_take(machine)

    def can_take_back(self, victim: Deleting, machine: Machine) -> bool:
        """Whether its node could serve again, once no send of its delete can still arrive."""
        is_undoable = self.tier.can_take_back_delete and not isinstance(victim.method, Recreating)
        return is_undoable and self.kind.can_take_back_delete(machine)

    def is_last_in_zone(self, machine: Machine) -> bool:
        """Without it the pool would cover fewer zones, or strand pods that are moving to it."""
        zones = self.usable_by_zone
        if not (machine.zone and machine.uid in self.usable and zones[machine.zone] == 1):
            return False
        moving = [victim.zone for victim in self.victims.values()]
        moving += [old.zone for old, _ in self.ledger.proving]
        others = (spare for spare in self.free_spares if spare.uid != machine.uid)
        made_up = any(zones[spare.zone] == 1 for spare in others)
        return len(zones) > 1 and (not made_up or machine.zone in moving)

    @property
    def canaries_left(self) -> int:
        """An image that every node has run needs none, unless the model has changed."""
        machines = self.machines.values()
        new_model = self.once("model", lambda: any(m.stale is Stale.MODEL for m in machines))
        if self.pool.image == self.snapshot.current_image and not new_model:
            return 0
        return max(self.policy.canary.nodes - self.ledger.current.canaries, 0)

    @cached_property
    def open_slots(self) -> int:
        """A slot is taken from a stale node's choice until it is gone and its pods are back."""
        slots = self.bounds.max_surge + self.bounds.max_unavailable
        if self.ledger.current.untried_by_pods and self.policy.canary.nodes:
            slots = min(slots, 1)
        taken = sum(
            bool(each.proof) or (isinstance(each.old, Victim) and each.old.why is Leaving.STALE)
            for each in self.ledger.replacements
        )
        return max(min(slots, self.canaries_left or slots) - taken, 0)


def _without(machines: dict[str, Machine], *uids: Iterable[str]) -> dict[str, Machine]:
    """Its cost grows with the uids, so that choosing a victim walks no large pool."""
    left = machines.copy()
    for some in uids:
        for uid in some:
            left.pop(uid, None)
    return left
