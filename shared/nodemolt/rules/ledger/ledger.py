"""All that a rollout must remember. It is stored in the NodeRollout's `status.ledger`.

No size is remembered, so what others add or remove is kept. The size is derived: it is the pool's
machines, less those that others are deleting, less the Replacements' `surplus`.
"""

from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from msgspec import field

from nodemolt.rules.cause import Cause
from nodemolt.rules.facts.pods import HostDirectory
from nodemolt.rules.ledger.attempt import Attempt, Halt, Rollback, Taking
from nodemolt.rules.ledger.hook_runs import HookRun
from nodemolt.rules.ledger.states import (
    Baseline,
    Deleting,
    Gone,
    Old,
    Proof,
    Released,
    Replacement,
    Spare,
    StuckDrain,
    Victim,
    Withdrawn,
)
from nodemolt.rules.ledger.surge import Surge
from nodemolt.rules.record import Stored, Time, replace

FORMAT = 2


class Backoff(Stored, frozen=True, kw_only=True):
    """The answer to a write that failed, while it stands."""

    cause: Cause
    until: Time
    """The write is tried again at this time."""
    blocks_from: Time
    """A server error is worth an operator's attention only if it lasts until this time."""
    for_quota: bool = False
    """The next surge asks for a single VM, which may still fit."""
    rivals: int = 0
    """This many other pools have been seen to roll on the same account's quota since."""
    for_etcd: bool = False
    """It was etcd that refused, and not the cloud."""

    @property
    def asks_for_one_at_once(self) -> bool:
        """A single VM may fit, since only several were refused or one of ours has gone."""
        return self.until <= self.blocks_from

    def blocking(self, now: datetime) -> Cause | None:
        return self.cause if now >= self.blocks_from else None


class Leftover(Stored, frozen=True, kw_only=True):
    """A Node that has outlived its VM."""

    boot: str
    since: Time
    ready_changed: Time


class Directories(Stored, frozen=True, kw_only=True):
    """A copy of the host directories in a Node's marks, for when those or that Node have gone."""

    node_uid: str
    paths: tuple[HostDirectory, ...]


class Vacancies(Stored, frozen=True, kw_only=True):
    """In a pool that refills, this tells the successors of our machines from others' machines."""

    count: int = 0
    """This many of our machines have gone since every place was last filled."""
    known: str = ""
    """A fingerprint of each machine at that time, separated by spaces."""
    versions: tuple[str, ...] = ()
    """The pool's version at our last list, and each that our own writes have given it since."""
    counted: tuple[str, ...] = ()
    """The uids of our machines that are still on their way out, and are not counted again."""

    def after_our_write(self, before: str, after: str) -> "Vacancies":
        is_only_ours = self.versions[-1:] == (before,)
        return replace(self, versions=(*self.versions, after)) if is_only_ours else self


class Proving(NamedTuple):
    """A Replacement that has a proof, and so an old side."""

    old: Old
    proof: Proof


class Ledger(Stored, frozen=True, kw_only=True, dict=True):
    format: int
    attempt: Attempt | None = None
    started_at: Time | None = None
    replacements: tuple[Replacement, ...] = ()
    """Those with an old side are in the order in which their victims were chosen."""
    surge: Surge | None = None
    rollback: Rollback | None = None
    rejected: tuple[str, ...] = ()
    """We rolled back from these images, and never do so twice."""
    retry: str = ""
    """The value of the retry annotation that we last acted on."""
    unmet: tuple[Baseline, ...] = ()
    """These workloads had not recovered when an image was given up, so the next must mend them."""
    excused: tuple[Baseline, ...] = ()
    """These were unmet until a retry. They halt nothing now, but the rollout cannot end."""
    displaced: tuple[Baseline, ...] = ()
    """A drain with no proof, such as a spare's, moved these workloads, and they are not back."""
    had_room: Mapping[str, int] = field(default_factory=dict)
    """How many pods had a node before our spares came, by the fingerprint of a short workload."""
    last_proven: str | None = None
    """It is the image to go back to, while no workload has run on a later one."""
    only_waits: bool = False
    """The pool is Rolling, but may stand as it is for hours, so no other should wait for it."""
    hook_runs: tuple[HookRun, ...] = ()

    # Rings
    earlier_images: tuple[str, ...] = ()
    given_up: tuple[str, ...] = ()
    """The pool halted on these images or went back from them, so no ring takes them from now on."""
    followed: str | None = None
    """The pools that it follows had this image when it got its own, so it is not taken."""
    taking: Taking | None = None

    # The pool's machines
    usual_taints: tuple[str, ...] = ()
    """The pool's own hard taints, for when no old node is left to show them."""
    zone_emptied: bool = False
    arriving_since: Time | None = None
    """A machine that someone else added has had no Node since this time."""
    disagrees_since: Time | None = None
    """The capacity has differed from the machines listed since this time."""
    taken_over: tuple[str, ...] = ()
    """These machines' marks are still ducklett's, and we have counted their spares."""
    leftovers: tuple[Leftover, ...] = ()
    directories: Mapping[str, Directories] = field(default_factory=dict)
    """The keys are the VMs' uids."""
    vacancies: Vacancies | None = None

    # Calls to the cloud
    surge_operation: str | None = None
    delete_operation: str | None = None
    """The cloud's operation for the latest delete."""
    quickest_delete: float | None = None
    """This rollout's quickest took this many seconds. No other is polled much sooner."""
    surge_backoff: Backoff | None = None
    write_backoff: Backoff | None = None
    """This one is for a delete, or for a change to the control plane."""
    surge_after: Time | None = None
    read_after: Time | None = None
    throttled: int = 0
    """The cloud has turned us away this many times in a row."""

    # A control plane
    has_lock: bool = field(default=False, name="hasTurn")
    """No other pool may change the control plane. Its key is fixed, since releases can overlap."""
    members: tuple[str, ...] = ()
    """The ids of etcd's members at our last surge."""
    joined: tuple[str, ...] = ()
    """The uids of the machines whose join to etcd we have seen end. They add no member again."""
    outgoing: tuple[str, ...] = ()
    """The ids of the members whose VMs we are deleting, until etcd has stopped listing them."""
    condemned: tuple[str, ...] = ()
    """The ids of the members whose VMs a late delete could take. They stay while those run."""
    departed: tuple[str, ...] = ()
    """These nodes have gone, and we have yet to see that they left no etcd member behind."""
    upgraded_to: str | None = None
    """The version that we last set in kubeadm-config."""
    kubeadm_had: str | None = None
    """The version that kubeadm-config had before, until the pool is at rest."""

    @cached_property
    def victims(self) -> dict[str, Victim]:
        olds = (each.old for each in self.replacements)
        return {old.uid: old for old in olds if isinstance(old, Victim)}

    @cached_property
    def deleting(self) -> list[Deleting]:
        return [victim for victim in self.victims.values() if isinstance(victim, Deleting)]

    @cached_property
    def spares(self) -> dict[str, Spare]:
        news = (each.new for each in self.replacements)
        return {new.uid: new for new in news if isinstance(new, Spare)}

    @cached_property
    def bound(self) -> dict[str, Old]:
        """The old side that each spare is set against, by the spare's uid."""
        return {
            each.new.uid: each.old
            for each in self.replacements
            if each.old and isinstance(each.new, Spare)
        }

    @cached_property
    def withdrawn(self) -> dict[str, Withdrawn]:
        """The victims that were our own spares, by uid."""
        return {
            each.old.uid: each.new
            for each in self.replacements
            if isinstance(each.old, Victim) and isinstance(each.new, Withdrawn)
        }

    @cached_property
    def proving(self) -> list[Proving]:
        return [Proving(r.old, r.proof) for r in self.replacements if r.old and r.proof]

    @cached_property
    def stuck(self) -> dict[str, StuckDrain]:
        olds = (each.old for each in self.replacements)
        return {o.uid: o.stuck for o in olds if isinstance(o, Victim | Released) and o.stuck}

    @cached_property
    def surplus(self) -> int:
        """The machines that we added, less those that we took. It is negative over a gap."""
        return sum(bool(r.new) - isinstance(r.old, Gone) for r in self.replacements)

    def tracked(self) -> Iterator[Spare | Victim]:
        yield from self.spares.values()
        yield from self.victims.values()

    @property
    def is_quiet(self) -> bool:
        """The pool holds nothing of ours, and we owe it nothing."""
        awaited = self.surge or (self.vacancies and self.vacancies.count)
        return not (self.surplus or awaited or self.spares or self.victims or self.departed)

    @property
    def current(self) -> Attempt:
        assert self.attempt is not None, "every decision begins by setting it"
        return self.attempt

    def halted(self, halt: Halt | None) -> "Ledger":
        return replace(self, attempt=replace(self.current, halt=halt))

    def with_failure(self, cause: Cause) -> "Ledger":
        attempt = replace(self.current, failures=self.current.failures + 1, last_failure=cause)
        return replace(self, attempt=attempt)

    def without_failures(self) -> "Ledger":
        return replace(self, attempt=replace(self.current, failures=0, last_failure=None))


EMPTY_LEDGER = Ledger(format=FORMAT)
