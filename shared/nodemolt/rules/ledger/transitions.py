"""The one table of transitions. `moves.py` takes them, and a test holds the docs' diagram to it.

A state of None is an unbound side. A state's fields may change without a transition.
"""

from dataclasses import dataclass
from types import NoneType
from typing import Generic, TypeVar, get_args

from nodemolt.errors import BrokenInvariant
from nodemolt.rules.ledger.intents import Accepted, Intent, Recorded, Refused, Seen, Unanswered
from nodemolt.rules.ledger.states import (
    Chosen,
    Deleting,
    Drained,
    Draining,
    Evicting,
    Failed,
    Gone,
    Joining,
    Measured,
    Placed,
    Proof,
    Recovering,
    Released,
    Soaking,
    Spare,
    Usable,
    Victim,
    Withdrawn,
)

State = TypeVar("State", covariant=True)


@dataclass(frozen=True)
class Transition(Generic[State]):
    sources: tuple[type, ...]
    target: type[State]
    when: str

    def require(self, state: object) -> None:
        if not isinstance(state, self.sources):
            name = type(state).__name__
            raise BrokenInvariant(f'the transition "{self.when}" does not start from {name}')


_UNBOUND = (NoneType,)
_STILL_UP = (Chosen, Draining, Drained)

# The old side
CHOOSE = Transition((*_UNBOUND, Released), Chosen, "there is room for it to leave")
CORDON = Transition((Chosen,), Draining, "its Node is cordoned")
EMPTY = Transition((Draining,), Drained, "its pods have gone")
REOCCUPY = Transition((Drained,), Draining, "a pod has arrived")
UNCORDON = Transition((Draining, Drained), Chosen, "its Node is uncordoned")
DELETE = Transition((Drained,), Deleting, "nothing holds it")
DELETE_DEAD = Transition((Draining,), Deleting, "it is dead")
DELETE_NODELESS = Transition(_STILL_UP, Deleting, "it has no Node and no pods")
OTHERS_DELETE = Transition(_STILL_UP, Deleting, "another deletes it")
KEEP = Transition((Deleting,), Drained, "it is the way back again")
RELEASE = Transition(get_args(Victim), Released, "it is given back")
PASS_OVER = Transition((*_UNBOUND, Released), Released, "its pods would have no room")
WRITE_OFF = Transition(get_args(Victim), Gone, "its VM has gone")
MISFIRE = Transition(_UNBOUND, Gone, "our delete took another VM")

# The new side
ARRIVE = Transition(_UNBOUND, Joining, "a VM of ours is listed")
PASS = Transition((Joining, Failed), Usable, "it passes every check")
LAPSE = Transition((Usable,), Joining, "it fails a check")
FAIL = Transition((Joining,), Failed, "it has failed and must stay")
EXTEND = Transition((Failed,), Joining, "it has longer to join")
WITHDRAW = Transition(get_args(Spare), Withdrawn, "it is chosen to leave")
RESTORE = Transition((Withdrawn,), Joining, "it is given back")
PLACE = Transition(get_args(Spare), Placed, "it takes a place")
FORGIVE = Transition(_UNBOUND, Placed, "others fill the place")
LOSE = Transition(get_args(Spare), NoneType, "its VM has gone")

# The proof
MEASURE = Transition((*_UNBOUND, *get_args(Proof)), Measured, "a stale node is chosen")
EVICT = Transition((Measured,), Evicting, "evictions begin")
END_DRAIN = Transition((Measured, Evicting), Recovering, "the drain ends")
RECOVER = Transition((Recovering,), Soaking, "all is healthy")
RELAPSE = Transition((Soaking,), Recovering, "something falls sick")
CONCLUDE = Transition(get_args(Proof), NoneType, "it is proven or given up")

# An intent
RECORD = Transition(_UNBOUND, Recorded, "another write goes first")
SPEND = Transition((Accepted,), Recorded, "it took another VM")
SEND = Transition((*_UNBOUND, *get_args(Intent)), Unanswered, "it is sent")
ACCEPT = Transition((Unanswered,), Accepted, "the cloud accepts it")
REFUSE = Transition((Unanswered,), Refused, "the cloud refuses it")
SEE = Transition((*_UNBOUND, Recorded, Unanswered, Accepted, Refused), Seen, "the list shows it")

TABLE = {name: row for name, row in globals().items() if isinstance(row, Transition)}


def require_a_way(before: object, after: object, among: tuple[type, ...]) -> None:
    """One decision may take several transitions between those states, but none that is unlisted.

    To call a delete off is a move of its own, so that no rule does it in passing.
    """
    reached: set[type] = {type(before)}
    for _ in among:
        if type(after) in reached:
            return
        rows = (row for row in TABLE.values() if not reached.isdisjoint(row.sources))
        reached |= {row.target for row in rows if row.target in among and row is not KEEP}
    raise BrokenInvariant(
        f"no transition leads from {type(before).__name__} to {type(after).__name__}"
    )
