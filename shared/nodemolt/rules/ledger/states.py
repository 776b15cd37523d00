"""A Replacement, and the states of its three parts. `transitions.py` says how they connect.

A Replacement is one place in the pool that is changing hands. `old` is the machine that leaves,
`new` is the machine that we added, and `proof` follows the pods that moved between them. A side
that is None is unbound: a spare has no old side until a victim is chosen for it, and a victim
under `maxUnavailable` has no new side, so its place is owed once it has gone.
"""

from enum import StrEnum

from nodemolt.rules.cause import Cause
from nodemolt.rules.facts.pods import title
from nodemolt.rules.ledger.fingerprints import fingerprint
from nodemolt.rules.ledger.intents import Intent
from nodemolt.rules.record import Stored, Tagged, Time
from nodemolt.rules.wait import DrainWait


class Tracked(Tagged, frozen=True, kw_only=True):
    """A machine that the ledger follows."""

    uid: str
    name: str
    provider_id: str
    since: Time
    """A victim was chosen, or its delete decided, at this time. A spare's join runs from it."""
    boot: str = ""
    """Its Node's `boot` tells that Node from one of a later machine with the same id."""


# The old side


class Leaving(StrEnum):
    STALE = "Stale"
    SURPLUS = "Surplus"
    FAILED = "Failed"


class StuckDrain(Stored, frozen=True, kw_only=True):
    """The last time that a node was given back because its drain got nowhere."""

    at: Time
    waited_for: DrainWait
    cause: Cause
    times: int = 1
    seconds: float | None = None
    """The node had been a victim for this long. It is None for one that was passed over."""
    held_by: str = ""
    """A fingerprint of each budget that refused, pod still at work, or workload with no room."""
    lacked_room: bool = False
    """`Room` showed why a Pending pod found no node, so it will show when that would find one."""

    def was_held_by(self, holder: object) -> bool:
        return fingerprint(str(holder)) in self.held_by.split()


class _Victim(Tracked, frozen=True, kw_only=True):
    why: Leaving
    zone: str = ""
    stuck: StuckDrain | None = None


class Chosen(_Victim, frozen=True, kw_only=True):
    """The machine is to leave, and we have not seen its Node cordoned."""


class _Cordoned(_Victim, frozen=True, kw_only=True):
    silent: bool = False
    """Its kubelet was silent when its Node was last seen, so that Node may be an earlier VM's."""


class Draining(_Cordoned, frozen=True, kw_only=True):
    """Its Node is cordoned. The drain's own progress is on the Node, where its steps write."""

    cordon_seen: Time | None = None
    """The cordon's own time is that of its request, which may have been long on its way."""


class Drained(_Cordoned, frozen=True, kw_only=True):
    """Its Node is cordoned and empty."""


class Discarding(Tagged, frozen=True, kw_only=True):
    """The VM goes and the capacity stays, so the pool makes another in its place."""


class Recreating(Tagged, frozen=True, kw_only=True):
    """The VM is made anew where it stands. The fields describe the instance as it was before."""

    request: str
    image: str | None
    incarnation: str = ""


class Deleting(_Victim, frozen=True, kw_only=True):
    """Its VM is being removed, by us or by another."""

    intent: Intent
    method: Discarding | Recreating | None = None
    """None is a plain delete, which lowers the capacity."""
    cordoned: bool = False
    """Its Node was cordoned when last seen, so the VM may still go if the Node vanishes."""
    undrained: bool = False
    """The node is dead, and goes without a finished drain."""


class Gone(Tagged, frozen=True, kw_only=True):
    """Its VM has left the cloud's list."""

    name: str = ""
    zone: str = ""


class Released(Tagged, frozen=True, kw_only=True):
    """It was given back or passed over, and is remembered for its stuck drain or its proof."""

    uid: str
    name: str
    zone: str = ""
    stuck: StuckDrain | None = None


Victim = Chosen | Draining | Drained | Deleting
Old = Victim | Gone | Released


# The new side


class _Spare(Tracked, frozen=True, kw_only=True):
    on_target: bool = True
    """It was made for today's target image, so a fault of its own counts against that image."""
    had_model: bool = False
    """It was seen with the pool's model, so it lacks it only if the model changed again."""


class Joining(_Spare, frozen=True, kw_only=True):
    """The VM is in the cloud's list, and is not fit to take pods yet."""


class Usable(_Spare, frozen=True, kw_only=True):
    """It is fit to take an old node's pods."""


class Failed(_Spare, frozen=True, kw_only=True):
    """It was counted as a failure, but the pool cannot do without it or cannot shrink by it."""


class Withdrawn(Tagged, frozen=True, kw_only=True):
    """We are taking our own machine out again, so it is also this Replacement's victim."""

    joining_since: Time | None = None
    """It is the spare's own `since`, in case it has to stay."""
    boot: str = ""
    """It is the spare's own too. Pods may have left data there, though that Node has gone."""


class Placed(Tagged, frozen=True, kw_only=True):
    """The machine is an ordinary node now, and is no longer followed."""


Spare = Joining | Usable | Failed
New = Spare | Withdrawn | Placed


# The proof


class Baseline(Stored, frozen=True, kw_only=True):
    """A workload as it was before we evicted from it."""

    namespace: str
    api_version: str = "apps/v1"
    kind: str = "ReplicaSet"
    name: str
    ready: int
    newest: Time
    """Pods created from then on may be successors."""
    revision: str = ""
    """That of the pods that we moved. One of another revision says nothing of the image."""
    owed: int = 1
    """A VM that no other replaces stays until this many of its pods have a node."""

    def __str__(self) -> str:
        return title(self.kind, self.namespace, self.name)


class _Proof(Tagged, frozen=True, kw_only=True):
    since: Time
    """`recoveryTimeout` runs from this time."""
    workloads: tuple[Baseline, ...] = ()
    canary: bool = False
    new_node: str | None = None
    awaits_node: bool = False
    """The victim had no spare, so its pods may have nowhere to run yet."""
    extensions: int = 0
    """How often `since` was moved on for the pods of other drains."""


class Measured(_Proof, frozen=True, kw_only=True):
    """The victim's workloads have been counted, and no pod has been evicted."""


class Evicting(_Proof, frozen=True, kw_only=True):
    """The drain has begun to move pods."""


class Recovering(_Proof, frozen=True, kw_only=True):
    """The drain has ended, and its workloads or the canary are not yet healthy."""

    relapsed: bool = False
    """The canary had begun to soak before, so its deadline has the soak's length on top."""


class Soaking(_Proof, frozen=True, kw_only=True):
    """All is healthy, and the canary must stay so for `canary.soak`."""

    healthy_since: Time
    relapsed: bool = False


Proof = Measured | Evicting | Recovering | Soaking


class Replacement(Stored, frozen=True, kw_only=True):
    old: Old | None = None
    new: New | None = None
    proof: Proof | None = None


def merged(*baselines: Baseline) -> tuple[Baseline, ...]:
    """Each workload keeps one baseline, the last that is given."""
    return tuple({str(each): each for each in baselines}.values())
