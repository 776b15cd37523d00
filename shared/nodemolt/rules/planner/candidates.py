"""The candidates: the stale nodes that are not victims yet, in the order in which they go."""

from collections.abc import Iterable, Iterator, Set
from functools import cached_property, partial

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.drain.blockers import (
    blocker,
    no_room_twice,
    why_last,
)
from nodemolt.rules.drain.holds import (
    WAITING_FOR_WORK,
    described,
    node_holds,
    running_work,
    work_timed_out,
)
from nodemolt.rules.facts.nodes import Phase
from nodemolt.rules.hooks.drains import failed_hook
from nodemolt.rules.marks import asks_for_replacement
from nodemolt.rules.planner.homes import FOR_A_SPARE, lacks_a_home
from nodemolt.rules.wait import NodeWait, Wait

MOST_BLOCKED = 50
"""How many blocked nodes we follow and list."""
_LOOKED_AT = 10
"""How many unblocked nodes, at the head, have their pods read in every decision."""
_PHASE_RANK: dict[str | None, int] = {Phase.AWAITING_SPARE: 0, Phase.ADMITTED: 1}


class Candidates:
    """A node's pods are looked at only when it is nearly next.

    One whose drain may take long lets every other unblocked node go before it.
    """

    def __init__(self, census: Census) -> None:
        self._census = census
        self._were_stuck = frozenset(census.ledger.stuck)
        first = frozenset(machine.uid for machine in census.obsolete)
        self._order = census.once(
            ("candidates", first, self._were_stuck),
            lambda: _in_order(census, first, self._were_stuck),
        )
        self._verdicts: dict[str, Wait[NodeWait] | None] = {}
        self._last: dict[str, Cause | None] = {}

    @property
    def _ordered(self) -> Iterator[Machine]:
        """A decision sorts them once, however many then become victims."""
        return (m for uid, m in self._order.items() if self._census.is_still_stale(uid))

    def unblocked(self) -> list[Machine]:
        """All of them, in order. It reads every stale node's pods."""
        unblocked = (machine for machine in self._ordered if self._blocker(machine) is None)
        return sorted(unblocked, key=lambda machine: self._why_last(machine) is not None)

    def eligible(self, zones: set[str] | None = None) -> Iterator[Machine]:
        """Those that may be the next victim. It looks as far as it must for a prompt one."""
        first = next(self._prompt_or_last(self._ordered, look_ahead=None), None)
        only_last = first is not None and self._why_last(first) is not None
        for machine in self._ordered:
            in_zone = zones is None or machine.zone in zones
            if (
                in_zone
                and not self._blocker(machine)
                and (only_last or not self._why_last(machine))
            ):
                yield machine

    def first_not_serving(self) -> Machine | None:
        idle = (m for m in self._ordered if not m.is_serving and m.uid not in self._census.spares)
        return next(self._prompt_or_last(idle), None)

    def _prompt_or_last(
        self, machines: Iterable[Machine], look_ahead: int | None = MOST_BLOCKED
    ) -> Iterator[Machine]:
        """The unblocked ones that need not go last, or else those that must."""
        last: list[Machine] = []
        has_prompt = False
        for machine in (each for each in machines if self._blocker(each) is None):
            if self._why_last(machine) is None:
                has_prompt = True
                yield machine
                continue
            last.append(machine)
            if len(last) == look_ahead:
                break
        yield from () if has_prompt else last

    @cached_property
    def front(self) -> list[Machine]:
        """Enough unblocked nodes for every slot and every spare, or all that there are."""
        return self._first(self._enough)

    @cached_property
    def head(self) -> Machine | None:
        """The first of `front`, at a cost that does not grow with the slots."""
        return next(iter(self._first(min(self._enough, _LOOKED_AT))), None)

    @property
    def has_a_free_node(self) -> bool:
        """One that nothing blocks, and that need not go last."""
        return self.head is not None and self._why_last(self.head) is None

    @property
    def _enough(self) -> int:
        census = self._census
        return max(
            census.bounds.max_surge + census.bounds.max_unavailable, census.ledger.surplus, 1
        )

    def _first(self, enough: int) -> list[Machine]:
        """Only so many nodes are read in every decision, even if all of them must go last."""
        front: list[Machine] = []
        last: list[Machine] = []
        for machine in self._ordered:
            if len(front) == enough:
                break
            if self._is_on_trust(machine, len(front)):
                front.append(machine)
            elif self._blocker(machine) is None:
                is_last = len(last) < MOST_BLOCKED and self._why_last(machine)
                (last if is_last else front).append(machine)
        return (front + last)[:enough]

    def _is_on_trust(self, machine: Machine, place: int) -> bool:
        """A node that is far back is looked at on admission, and again when it is next."""
        if place < _LOOKED_AT or machine.uid in self._were_stuck or not machine.is_serving:
            return False
        return _is_admitted(machine) or place >= self._open_slots

    @cached_property
    def _open_slots(self) -> int:
        return self._census.open_slots

    @property
    def blocked(self) -> list[tuple[Machine, Wait[NodeWait]]]:
        """Those passed over, now or before. The oldest go first, so those stay in sight.

        While nothing moves there is time to look further back too.
        """
        near = (m for m in self.front if m.uid in self._verdicts or _is_admitted(m))
        youngest, in_front = max(map(_age, near), default=None), {m.uid for m in self.front}
        at_rest = self._census.ledger.is_quiet
        earlier = (
            m
            for m in self._ordered
            if at_rest or m.uid in self._were_stuck or (youngest and _age(m) < youngest)
            if m.uid not in in_front
        )
        for machine in sorted(earlier, key=_age)[:MOST_BLOCKED]:
            self._blocker(machine)
        return [(m, wait) for m in self._ordered if (wait := self._verdicts.get(m.uid))]

    @property
    def out_of_reach(self) -> list[tuple[Machine, Wait[NodeWait]]]:
        """Stale machines that are not ours to remove."""
        census = self._census
        return [
            (machine, Wait(NodeWait.BLOCKER, hold_without_node(machine, census) or cause))
            for machine in census.stale
            if (cause := _out_of_reach(machine))
        ]

    @property
    def taken_last(self) -> list[tuple[Machine, Cause]]:
        """It lists only nodes that have been looked at."""
        return [(m, cause) for m in self._ordered if (cause := self._last.get(m.uid))]

    @property
    def needs_another_spare(self) -> bool:
        """No spare has landed where the remaining nodes are, or has room for their pods."""
        census = self._census
        if any(not census.is_last_in_zone(m) for m in self._prompt_or_last(self._ordered)):
            return False
        return bool(self.front) or any(wait.kind in FOR_A_SPARE for _, wait in self.blocked)

    def _why_last(self, machine: Machine) -> Cause | None:
        census = self._census
        self._last[machine.uid] = cause = census.once(
            ("last", machine.uid), lambda: next(why_last(machine, census.snapshot), None)
        )
        return cause

    def _blocker(self, machine: Machine) -> Wait[NodeWait] | None:
        if machine.uid not in self._verdicts:
            self._verdicts[machine.uid] = blocker_of(machine, self._census)
        return self._verdicts[machine.uid]


def _in_order(census: Census, first: Set[str], last: Set[str]) -> dict[str, Machine]:
    def place(machine: Machine) -> tuple[object, ...]:
        return machine.uid not in first, machine.uid in last, *_rank(machine, census)

    machines = (m for m in census.machines.values() if m.stale and not _out_of_reach(m))
    return {machine.uid: machine for machine in sorted(machines, key=place)}


def _rank(machine: Machine, census: Census) -> tuple[bool, bool, bool, int, float, str]:
    assert machine.node
    return (
        machine.is_serving,
        not asks_for_replacement(machine.node),
        # An image that was given up halfway may be what makes evicted pods sick.
        machine.instance.image == census.snapshot.current_image,
        _PHASE_RANK.get(machine.node.phase, 2),
        *_age(machine),
    )


def _is_admitted(machine: Machine) -> bool:
    node = machine.node
    return node is not None and node.phase in _PHASE_RANK and not asks_for_replacement(node)


def _age(machine: Machine) -> tuple[float, str]:
    assert machine.node
    return machine.node.created.timestamp(), machine.name


def blocker_of(machine: Machine, census: Census) -> Wait[NodeWait] | None:
    node, snapshot, stuck = machine.node, census.snapshot, census.ledger.stuck.get(machine.uid)
    assert node
    judge = partial(blocker, machine, stuck, snapshot, retries=census.tier.asks_a_budget_again)
    if own := census.once(("blocker", node.uid, stuck), judge):
        return Wait(NodeWait.BLOCKER, own)
    if machine.is_serving and (full := no_room_twice(node, census.ledger.stuck.values(), snapshot)):
        return Wait(NodeWait.BLOCKER, full)
    if cause := failed_hook(machine, census) or census.tier.why_not_drain(node):
        return Wait(NodeWait.BLOCKER, cause)
    if work := _work_before_surge(machine, census):
        return work
    return lacks_a_home(machine, census)


def _work_before_surge(machine: Machine, census: Census) -> Wait[NodeWait] | None:
    if not (census.ledger.is_quiet and census.tier.waits_for_work_before_surge()):
        return None
    if not (work := running_work(machine, census.snapshot)):
        return None
    policy = census.policy.drain
    if census.now >= census.ledger.current.since + policy.work_timeout:
        return Wait(NodeWait.BLOCKER, work_timed_out(work, machine.name, policy, can_force=False))
    waits = f"{described(work)}, so the lone etcd member {machine.name} gets its spare"
    return Wait(NodeWait.WORK, Cause(WAITING_FOR_WORK, f"{waits} only when that has ended."))


def hold_without_node(machine: Machine, census: Census) -> Cause | None:
    """A Failed VM that is off may have served once, and lost its Node since."""
    return next(node_holds(machine, census.snapshot), None) if machine.never_ran else None


def _out_of_reach(machine: Machine) -> Cause | None:
    if order := machine.skipped:
        return Cause(
            "Skipped",
            f"{machine.name} is stale, but was skipped{order.attribution()}. "
            f"To replace it after all: nodemolt skip {machine.name} --undo",
        )
    if machine.instance.protection:
        return machine.instance.protection
    if machine.node and not machine.is_doomed:
        return None
    if machine.node and machine.node.is_under_notice:
        return Cause(
            "LeftToCloud",
            f"The cloud has given notice that it will stop {machine.name}. If it has not, see why "
            "the agent on that node has not cleared its marks.",
        )
    if machine.node:
        return Cause(
            "LeftToAutoscaler",
            f"The cluster autoscaler is removing {machine.name}. If it is not, take the taint "
            "ToBeDeletedByClusterAutoscaler off the Node.",
        )
    return Cause(
        "NoNode",
        f"The stale VM {machine.instance.name} has no Node, so it cannot be drained. If it does "
        "not join, restart its kubelet, or delete the VM yourself.",
    )
