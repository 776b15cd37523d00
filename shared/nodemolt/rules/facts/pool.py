"""A pool of machines as its cloud reports it, in terms that fit any cloud."""

from enum import StrEnum

from msgspec import Struct

from nodemolt.rules.cause import Cause


class PoolRef(Struct, frozen=True):
    """What a NodeRollout's `spec.pool` names."""

    cloud: str
    id: str

    @property
    def key(self) -> str:
        """The same for every spelling of one pool."""
        return f"{self.cloud}:{self.id.strip().rstrip('/').lower()}"

    @property
    def account(self) -> str:
        """The subscription or the project, with which an id begins."""
        return f"{self.cloud}:" + "/".join(self.id.strip(" /").lower().split("/")[:2])


class Lifecycle(StrEnum):
    CREATING = "Creating"
    CREATED = "Created"
    FAILED = "Failed"
    """The last operation on it failed. It may be serving all the same."""
    DELETING = "Deleting"


class Power(StrEnum):
    ON = "On"
    """The VM is running, starting or still stopping."""
    OFF = "Off"
    UNKNOWN = "Unknown"


class Instance(Struct, frozen=True, kw_only=True):
    uid: str
    """It is never reused, unlike `handle`, `name` and `provider_id`. A recreation keeps it."""
    incarnation: str = ""
    """Where instances can be recreated in place: if this changes, the VM is another."""
    handle: str
    """What the cloud's delete call takes."""
    name: str
    provider_id: str
    """It is in lower case, as `Node.provider_id` is."""
    hostname: str = ""
    """It is in lower case, and finds a Node that has no provider ID yet."""
    image: str | None
    """It equals `Pool.image` exactly when they are one image. None if the cloud does not say."""
    lifecycle: Lifecycle = Lifecycle.CREATED
    power: Power = Power.ON
    model_current: bool | None = None
    """Whether it has the pool's whole current model. None if the cloud does not say."""
    error: str = ""
    """The cloud's own words on why it is Failed."""
    protection: Cause | None = None
    """Its owner has said that it must not be drained or deleted yet. This gives the way out."""
    delete_rank: int = 0
    """A pool that `refills` can shrink only by instances of the lowest rank that it has."""
    marked_to_go: bool = False
    """A fall in capacity takes it before any other instance of its rank."""
    keeps_place: bool = False
    """It is being deleted, but the capacity has not fallen for that, so another will come."""

    @property
    def life(self) -> str:
        """Unlike `uid`, it changes with a recreation."""
        return self.uid + self.incarnation


class Pool(Struct, frozen=True, kw_only=True):
    name: str
    capacity: int
    version: str | None
    """What a write must match (an ETag)."""
    instances: tuple[Instance, ...]
    """They include those that are being created or deleted."""
    image: str
    """The one concrete image that a new instance would get."""
    image_name: str
    """Its short name, which ducklett compares with a Node's `osImage`."""
    image_version: str = ""
    provider_id_prefix: str
    """Each instance's provider ID starts with it. Other machines' may too."""
    reuses_ids: bool = False
    """A new instance may get the provider ID, and so the Node, of one that has gone."""
    name_stem: str | None = None
    """If it is set, we name new instances after it. Each surge then comes with a `Batch`."""
    recreates: bool = False
    """Its cloud is a `RecreatingCloud` one."""
    refills: bool = False
    """Its cloud is a `RefillingCloud` one. Its instances are listed oldest first."""
    ill_go_first: bool = False
    """A fall in capacity may take an unhealthy instance of the same rank, if its name is first."""
    follows_latest: bool = False
    """The pool names no version, so there is no earlier reference to go back to."""
    minimum: int = 0
    maximum: int
    maximum_source: str = ""
    """What sets `maximum`, to finish the phrase "limited by ..."."""
    refusal: Cause | None = None
    """Why rolling this pool is unsafe as it is set up, and the fix."""
    danger: Cause | None = None
    """A refusal under which a change of image would have the cloud replace every VM."""
    cautions: tuple[str, ...] = ()
    """Settings under which the cloud adds or removes VMs by itself, each with its fix."""
    next_read_in: float = 0
    """Seconds to wait before reading it again, to spare the cloud's rate limit."""
    has_reserve: bool = False
    """A read that a surge or a delete waits for may go ahead of that pause."""
    next_reread_in: float | None = None
    """Seconds to wait before a few instances are read by themselves. None if they cannot be."""
