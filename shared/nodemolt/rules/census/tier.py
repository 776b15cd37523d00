"""What the planner asks of a pool of workers or of a control plane. `pool_kinds` has both."""

from collections.abc import Iterator
from typing import Protocol

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.pods import Pod
from nodemolt.rules.facts.snapshot import Neighbour
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.wait import NodeWait, PoolWait, SpareWait, Wait
from nodemolt.rules.writes import Write


class Tier(Protocol):
    """It answers for the census that gave it."""

    @property
    def at_once(self) -> int:
        """The most machines that one write may add or remove."""

    @property
    def keeps_a_spare_if_blocked(self) -> bool:
        """Whether one spare is kept while every stale node is blocked."""

    @property
    def can_take_back_delete(self) -> bool:
        """Whether a victim may be given back once its delete has been decided."""

    @property
    def can_keep_broken_machines(self) -> bool:
        """Whether a failed spare, or a victim that serves nothing, does no harm by staying."""

    @property
    def asks_a_budget_again(self) -> bool:
        """Whether a drain that did not get a budget lifted is tried again unasked."""

    def limits(self, size: int) -> tuple[int, int]:
        """The `maxSurge` and the `maxUnavailable` of a pool of that size."""

    def refusal(self) -> Cause | None:
        """Why the pool is left alone, if it may run an etcd that we cannot change."""

    # Spares

    def why_not_joined(self, machine: Machine) -> Wait[SpareWait] | None:
        """What a spare lacks beyond a usable Node."""

    def join_advice(self, lacks: SpareWait) -> str | None:
        """The likely cause of a spare's not getting further than that."""

    def follow_spares(self) -> Ledger:
        """Notes what only this tier asks of its spares, such as their version."""

    def must_keep(self, machine: Machine) -> bool:
        """Whether a spare stays even if it has failed."""

    def can_stand_in(self, spare: Machine) -> bool:
        """Whether another node may go on the strength of this spare."""

    # Starting

    def waits_before_start(self) -> Iterator[Wait[PoolWait]]:
        """What keeps it from starting on a stale node, ahead of its gates."""

    def waits_before_any_change(self) -> Iterator[Wait[PoolWait]]:
        """What keeps it from adding or cordoning any node, even to fill a gap."""

    def why_not_take(self, image: str, version: str | None) -> Cause | None:
        """Why it cannot follow others to that image, whose tag gives that version of Kubernetes."""

    def needs_approval_for(self, image: str, version: str | None) -> bool:
        """Whether it does so whatever `follows.approval` says."""

    def waits_for(self, neighbour: Neighbour) -> bool:
        """Whether that pool goes first, though `spec.after` does not name it."""

    def waits_for_work_before_surge(self) -> bool:
        """Whether a node with running work gets no spare until that has ended."""

    def pass_over_nodes(self) -> Ledger:
        """Notes the blocked nodes for which no further spare is to be added."""

    def may_add(self) -> bool:
        """Whether a surge may overlap with what is under way."""

    def before_surge(self) -> Ledger: ...

    def next_write(self, waits_for: PoolWait | None) -> tuple[Ledger, Write | None]:
        """A write of the tier's own, which goes before any surge or delete."""

    def keep_books(self, waits_for: PoolWait | None) -> Ledger:
        """Notes what the tier must remember of this decision, such as its claim to the lock."""

    # Leaving

    def why_it_stays(self, machine: Machine) -> Wait[NodeWait] | None:
        """It is asked again before each of the writes that take a machine out."""

    def before_delete(self, machine: Machine) -> Write | None:
        """The next write that must precede its VM's delete."""

    def is_mid_removal(self) -> bool:
        """Whether a removal has begun that must not wait for another read of the cloud."""

    def answers_for(self, pod: Pod) -> bool:
        """Whether this pool's rollout must wait for that unready pod."""

    def why_not_drain(self, node: Node) -> Cause | None:
        """A workload could not bear it, because of pods that the rollout did not wait for."""
