"""How a node's drain is going. It lives on the Node, where its parallel steps can write."""

from collections.abc import Mapping
from datetime import datetime

import msgspec

from nodemolt.rules.cause import Cause
from nodemolt.rules.facts.annotations import record_in
from nodemolt.rules.facts.nodes import DRAIN, Node
from nodemolt.rules.record import Stored, Time, replace
from nodemolt.rules.wait import DrainWait, Wait


class DrainRecord(Stored, frozen=True, kw_only=True):
    progress_at: Time
    """It starts as the time of the cordon."""
    least_left: int | None = None
    """The least work that was ever left; None until evictions begin."""
    started_at: Time | None = None
    """The node's own step first saw the cordon, or the end of a hold, at this time."""
    left_again_at: Time | None = None
    """It stayed in the load balancers after its cordon, and left them only at this time."""
    left_seen_at: Time | None = None
    """The node's own step first looked at this time, since it last left the load balancers."""
    short: Mapping[str, int] = msgspec.field(default_factory=dict)
    """How many of each workload's pods have been unready since then, and not by our doing."""
    counted: Mapping[str, int] = msgspec.field(default_factory=dict)
    """How many pods each custom controller had when evictions began."""
    evict_once: tuple[str, ...] = ()
    """The UIDs of the pods that ignore the cordon, and did not come back after an eviction."""
    tried: tuple[str, ...] = ()
    """The lineages of those pods. Any later pod of the same one has come back."""
    forced: bool = False
    """It was stuck under `force`, so pods whose eviction is refused are deleted."""
    held_since: Time | None = None
    """Nothing is evicted while it is set. Either step sets it, and only the pool's clears it."""
    was_unready: bool = False
    """Where its pods can go was not judged, so it is held for the pool's step if it comes back."""
    evicts_work: bool = False
    """`workTimeout` has passed under `force`."""
    discarded: tuple[str, ...] = ()
    """The data that pods' own annotations gave up, since the annotations go with the pods."""
    cause: Cause | None = None
    waits_for: DrainWait | None = None

    @property
    def has_begun(self) -> bool:
        """Pods have been evicted, or are about to be."""
        return self.least_left is not None

    def waiting(self, wait: Wait[DrainWait] | None) -> "DrainRecord":
        kind, cause = wait or (None, None)
        return replace(self, waits_for=kind, cause=cause)

    def text(self) -> str:
        return msgspec.json.encode(self).decode()


def drain_record(node: Node) -> DrainRecord | None:
    return record_in(node.annotations.get(DRAIN), DrainRecord)


def held_since(node: Node | None) -> datetime | None:
    record = drain_record(node) if node else None
    return record.held_since if record else None


def has_begun(node: Node) -> bool:
    record = drain_record(node)
    return record is not None and record.has_begun
