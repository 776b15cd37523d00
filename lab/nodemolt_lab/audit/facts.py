"""What a test bed tells the auditor, and what it gets back. Times are Unix seconds."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple


class Vm(NamedTuple):
    uid: str
    name: str
    provider_id: str
    """The provider ID is in lower case."""
    image: str
    deleting: bool = False
    failed: bool = False
    running: bool = True
    off: bool = False
    """Stopped or deallocated. A VM that has yet to start is neither running nor off."""
    model_current: bool = True
    hostname: str = ""
    """The name that its Node has, or would have."""
    protected: bool = False
    """The VM's owner has told the cloud that it must not be drained or deleted yet."""
    keeps_place: bool = False
    """The VM is deleted, and the capacity stays."""
    predecessor: str = ""
    """The uid of the VM whose place this one has taken."""
    rebuilds: int = 0

    @property
    def names(self) -> set[str]:
        """The names by which a status may speak of the VM."""
        return {self.name, self.hostname} - {""}


class PoolState(NamedTuple):
    id: str
    capacity: int
    vms: tuple[Vm, ...]
    image: str
    """What a new VM would get, in the same words as `Vm.image`."""
    canary_image: str | None = None
    """An image that the pool wants some of its VMs to keep, so they are not stale."""
    minimum: int = 0
    maximum: int = 1000
    deletes_raise_etag: bool = True
    listing_lag: float = 0
    """A new VM may be missing from the cloud's lists for this many seconds."""
    names_new_vms: bool = False
    """A surge names its VMs, so nobody can take another's for one of them."""
    refills: bool = False
    oldest_image_first: bool = False
    """See `audit.refills` for both."""
    unhealthy: tuple[str, ...] = ()
    """The names of VMs that a fall in capacity would take before any with a later name."""
    obstacles: tuple[str, ...] = ()
    """The documented reason for each thing in the cloud that stops a rollout."""


class Reads(NamedTuple):
    """Marks a write as nodemolt's, and says how old the knowledge behind it may be.

    Nobody reads and writes atomically, so what *others* changed since these times is not held
    against the write. What nodemolt itself changed always is.
    """

    default: float
    by_subject: Mapping[str, float] = MappingProxyType({})
    """Keyed by "pool", a plural such as "nodes", or "nodes/NODE" and "pods/NODE" for one node."""

    def of(self, subject: str, node: str = "") -> float:
        times = [self.by_subject[k] for k in (subject, f"{subject}/{node}") if k in self.by_subject]
        return max(times, default=self.default)

    def lacks(self, subject: str) -> bool:
        """Whether the writer's reads are known one by one, and none was of that."""
        return bool(self.by_subject) and subject not in self.by_subject


class Violation(NamedTuple):
    at: float
    promise: str
    check: str
    message: str

    def __str__(self) -> str:
        return f"{self.promise} {self.check}: {self.message}"


class Broken(NamedTuple):
    """A check's finding, before the auditor dates it."""

    promise: str
    check: str
    message: str
