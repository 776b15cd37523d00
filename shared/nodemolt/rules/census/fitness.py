"""Which machines are fit to take pods. Choosing an old node as a victim changes none of this."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.census.staleness import Stale
from nodemolt.rules.census.usable import STATE_TAINTS, start_up_taints, usual_taints, why_unusable
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.policy import HookPoint
from nodemolt.rules.facts.pool import Lifecycle
from nodemolt.rules.facts.snapshot import Snapshot
from nodemolt.rules.hooks.due import Due, due_at
from nodemolt.rules.ledger.hook_runs import HookRun
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.ledger.states import Spare
from nodemolt.rules.wait import SpareWait, Wait

_FIRST_REPORT = timedelta(seconds=10)
"""A Node that turned unready this soon after it registered has never been Ready."""


class Basis(NamedTuple):
    """All of the ledger that fitness depends on. Ledgers with one basis share one `Fitness`."""

    spares: frozenset[Spare]
    withdrawn: frozenset[str]
    started_at: datetime | None
    usual_taints: tuple[str, ...]
    hook_runs: tuple[HookRun, ...]

    @classmethod
    def of(cls, ledger: Ledger) -> "Basis":
        spares, withdrawn = frozenset(ledger.spares.values()), frozenset(ledger.withdrawn)
        return cls(spares, withdrawn, ledger.started_at, ledger.usual_taints, ledger.hook_runs)


class Fitness:
    def __init__(
        self,
        snapshot: Snapshot,
        machines: Mapping[str, Machine],
        inherited: Sequence[Node],
        basis: Basis,
        why_not_joined: Callable[[Machine], Wait[SpareWait] | None],
    ) -> None:
        self._snapshot = snapshot
        self._machines = machines
        self._inherited = inherited
        self._basis = basis
        self._why_not_joined = why_not_joined
        self._spares = {spare.uid: spare for spare in sorted(basis.spares, key=lambda s: s.uid)}

    @cached_property
    def fit(self) -> dict[str, Machine]:
        return {
            uid: machine
            for uid, machine in self._machines.items()
            if machine.is_serving and uid not in self.unusable and not self._is_starting(machine)
            if not machine.has_drain_taint
        }

    @cached_property
    def fit_by_zone(self) -> Counter[str]:
        return Counter(machine.zone for machine in self.fit.values())

    @cached_property
    def unusable(self) -> dict[str, Wait[SpareWait]]:
        """The spares that are not usable now, and what each lacks."""
        lacking = ((uid, self._lacks(uid)) for uid in self._spares)
        return {uid: wait for uid, wait in lacking if wait}

    def is_obsolete(self, machine: Machine) -> bool:
        """A spare that has joined, but was overtaken by another change, is no failure."""
        spare = self._spares.get(machine.uid)
        if spare is None or machine.node is None:
            return False
        if machine.stale in (Stale.IMAGE, Stale.OS_IMAGE):
            return not spare.on_target
        if machine.stale is Stale.MODEL:
            return spare.had_model or not spare.on_target
        return machine.stale in (Stale.REQUESTED, Stale.AGE)

    def is_new(self, machine: Machine) -> bool:
        """Whether it came while this rollout ran."""
        born_since = machine.node is not None and self.was_born_in_rollout(machine.node)
        return machine.uid in self._spares or (born_since and not machine.stale)

    def is_arriving(self, machine: Machine, nodeless_since: datetime | None) -> bool:
        """Whether someone else has just added it, and it is not Ready yet."""
        now, timeout = self._snapshot.now, self._snapshot.policy.join_timeout
        if machine.stale:
            return False
        if machine.is_healthy:
            return self._is_starting(machine)
        if (node := machine.node) is None:
            return now < (nodeless_since or now) + timeout
        never_ready = node.ready is False and node.ready_changed - node.created < _FIRST_REPORT
        return never_ready and now < node.created + timeout

    def can_take_pods(self, machine: Machine) -> bool:
        """Whether it could, were it uncordoned. A taint that reports its state lags that state."""
        taints = start_up_taints(machine.node, self.usual_taints) if machine.node else []
        return machine.is_healthy and all(key.startswith(STATE_TAINTS) for key in taints)

    @cached_property
    def usual_taints(self) -> tuple[str, ...]:
        ours = self._spares.keys() | self._basis.withdrawn
        others = [m for uid, m in self._machines.items() if m.node and uid not in ours]
        old = [machine for machine in others if not self._is_newcomer(machine)]
        if not (old or self._basis.started_at):
            old = others
        # The last old nodes of a rollout do not speak for the pool.
        nodes = [machine.node for machine in old if machine.node]
        mature = [node for node in nodes if not self._is_young(node)]
        seen = set(usual_taints(mature))
        if not mature:  # A lone young node must not make its start-up taints the pool's.
            earlier = [m.node for m in others if m.node and not self.was_born_in_rollout(m.node)]
            seen = {*usual_taints(nodes, ties=False)} & {*usual_taints(earlier, ties=False)}
        return tuple(sorted({*seen, *self._basis.usual_taints}))

    def _lacks(self, uid: str) -> Wait[SpareWait] | None:
        machine = self._machines.get(uid)
        if machine is None:
            return Wait(SpareWait.OTHER, Cause("Missing", "is missing from the cloud's list"))
        if self.is_obsolete(machine):
            return None
        if machine.stale and machine.node:
            return Wait(SpareWait.OTHER, Cause("Stale", f"is no replacement: {machine.stale}"))
        lacks = why_unusable(machine, self.usual_taints, self._new_nodes, self._snapshot)
        if lacks := lacks or self._why_not_joined(machine):
            return lacks
        due = self.join_hook(machine)
        return Wait(SpareWait.HOOK, due.cause) if due else None

    def join_hook(self, machine: Machine) -> Due | None:
        hooks = self._snapshot.policy.hooks
        return due_at(HookPoint.AFTER_JOIN, machine, hooks, self._basis.hook_runs)

    @cached_property
    def _new_nodes(self) -> int:
        return sum(map(self.is_new, self._machines.values()))

    def _is_starting(self, machine: Machine) -> bool:
        """Its Node is Ready, but its VM has yet to come up or its start-up taints are on."""
        node = machine.node
        if machine.instance.lifecycle is Lifecycle.CREATING or node in self._inherited:
            return True
        return bool(node and self._is_young(node) and start_up_taints(node, self.usual_taints))

    def _is_young(self, node: Node) -> bool:
        """It joined or came back so lately that its taints may be start-up ones."""
        timeout = self._snapshot.policy.join_timeout
        return self._snapshot.now < max(node.created, node.ready_changed) + timeout

    def _is_newcomer(self, machine: Machine) -> bool:
        node = machine.node
        if node is None or not self._is_young(node):
            return False
        return not machine.stale or self.was_born_in_rollout(node)

    def was_born_in_rollout(self, node: Node) -> bool:
        started = self._basis.started_at
        return started is not None and node.created >= started.replace(microsecond=0)
