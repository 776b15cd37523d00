"""The plainest kind of pool, from which the others differ. A Flexible scale set is one."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.pool import Instance, Lifecycle
from nodemolt.rules.facts.snapshot import Snapshot
from nodemolt.rules.ledger.fingerprints import fingerprint, fingerprints
from nodemolt.rules.ledger.intents import Unanswered, resend_at
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.ledger.states import Deleting, Spare, Victim
from nodemolt.rules.ledger.surge import Surge

READ_LAG = timedelta(seconds=30)
"""We allow the cloud's reads to be this far behind a write, before we believe an absence."""


class Counted:
    """A surge raises one number, so a new VM is ours if it was not listed before that write."""

    can_recreate = False
    deletes_at_once = sys.maxsize

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._pool = snapshot.pool

    @cached_property
    def staying(self) -> int:
        return sum(each.lifecycle is not Lifecycle.DELETING for each in self._pool.instances)

    @property
    def capacity_agrees(self) -> bool:
        """Capacity is absolute, so to write it while it disagrees adds or removes the gap."""
        return self._pool.capacity == self.staying

    @property
    def capacity_lag(self) -> timedelta:
        """The capacity may disagree for this long before a person is told."""
        return timedelta(minutes=2)

    # Adding

    def surge_of(self, count: int) -> Surge:
        """The surge may be for fewer machines than that."""
        return Surge(
            count=count,
            intent=Unanswered(at=self._snapshot.now),
            version=self._pool.version,
            known=fingerprints(instance.uid for instance in self._pool.instances),
        )

    def count_to_resend(self, surge: Surge, room: int) -> int:
        return min(surge.count, room)

    def share_of_capacity(self, surge: Surge | None) -> int:
        """How much of the capacity is taken for our own machines that are not listed yet."""
        return surge.count if surge else 0

    def newborn(self, surge: Surge) -> list[Instance]:
        known = set(surge.known.split())
        return [each for each in self._pool.instances if fingerprint(each.uid) not in known]

    def can_still_apply(self, surge: Surge) -> bool:
        """Whether no send has applied so far. The fence then lets exactly one do so."""
        unchanged = self._pool.version == surge.version
        return not surge.is_accepted and unchanged and not self.newborn(surge)

    def more_may_come(self, ledger: Ledger) -> bool:
        """Whether a surge that is short may yet grow, though the capacity agrees with the list."""
        return False

    def may_be_unlisted(self, spare: Spare) -> bool:
        """Whether the list and the capacity may both be too old to show it."""
        return False

    def owns_a_short_surge(self, surge: Surge) -> bool:
        """With no reply, too few machines are another's, and the pool errs on the large side."""
        return surge.is_accepted

    def adopt_successors(self, ledger: Ledger, leaving: Sequence[Spare | Victim]) -> Ledger:
        """Takes for ours the machines that the cloud makes, unasked, in the places of ours."""
        return ledger

    # Removing

    def can_shrink_by(self, machine: Machine, along_with: int = 0) -> bool:
        return True

    def could_take_instead(self, machine: Machine, others: Iterable[Machine]) -> bool:
        """Whether to shrink by it would take one of those, if that one fell ill just then."""
        return False

    def can_take_back_delete(self, machine: Machine) -> bool:
        """It is asked once no send of that delete can still arrive."""
        return True

    @property
    def is_shrinking(self) -> bool:
        """The capacity has fallen, and the pool's controllers have yet to remove a machine."""
        return False

    def is_taking(self, machine: Machine) -> bool:
        """Whether the capacity has fallen for this very machine."""
        return self.is_shrinking and machine.instance.marked_to_go

    def why_spares_stay(self, ledger: Ledger, machines: Mapping[str, Machine]) -> Cause | None:
        return None

    def delete_again_at(self, victim: Deleting) -> datetime:
        return resend_at(victim.intent)

    def after_lost_delete(self, ledger: Ledger, victim: Deleting) -> Ledger:
        """Its VM has gone, and the last send for it may have got no reply."""
        return ledger

    @property
    def inherited_nodes(self) -> Sequence[Node]:
        """The Nodes that still describe an earlier VM with the same id."""
        return ()

    def new_leftovers(self, ledger: Ledger) -> Iterable[Node]:
        """The Nodes whose VM has gone, and that a later VM may inherit."""
        return ()
