"""Why something does not move. A decision reads a wait's kind, and only people read its cause."""

from enum import Enum, StrEnum, auto
from typing import Generic, NamedTuple, TypeVar

from nodemolt.rules.cause import Cause

Kind = TypeVar("Kind", bound=Enum)


class Wait(NamedTuple, Generic[Kind]):
    kind: Kind
    cause: Cause


class PoolWait(Enum):
    """What a pool waits for before it starts on another node."""

    CHOICE = auto()
    """Its owner asked for the wait, with a pause, a window or a freeze."""
    OTHER_POOL = auto()
    LOCK = auto()
    """Another pool is changing the control plane."""
    CLAIM = auto()
    """It has claimed the control plane's lock, and must see that no other pool has."""
    VERSION = auto()
    """kubeadm-config must name the new version before the surge."""
    OBSTACLE = auto()


class SurgeWait(Enum):
    """What keeps a pool from getting the VMs that it lacks."""

    ROOM = auto()
    CLOUD = auto()


class SpareWait(Enum):
    """What a spare lacks to be usable."""

    NODE = auto()
    MIN_READY = auto()
    DAEMONS = auto()
    PROVISIONING = auto()
    MEMBERSHIP = auto()
    ETCD = auto()
    """etcd cannot be read, so nobody knows whether the spare is a member."""
    HOOK = auto()
    OTHER = auto()


class NodeWait(Enum):
    """What keeps one node from being chosen, drained or deleted."""

    BLOCKER = auto()
    """A person should look at it."""
    WORK = auto()
    HOOK = auto()
    HOOK_REFUSED = auto()
    """Its hook's Job cannot be made, and no other node's could."""
    ZONE = auto()
    """It needs a spare in its own zone."""
    ROOM = auto()
    """It needs a spare that other pods have not filled."""
    JOIN = auto()
    """An etcd member's join must end first."""
    CHOICE = auto()
    """The pool waits by its owner's choice, so the drain does not begin."""
    POOL = auto()
    """The pool waits for something else, which the node's own cordon may have caused."""
    DELETE = auto()
    """It is dead, so its VM goes without a drain."""


class DrainWait(StrEnum):
    """What a drain waits for. It is stored."""

    PODS = "Pods"
    """Its pods are being evicted, or are stopping."""
    CLOUD = "Cloud"
    """The load balancers must drop the node, or its volumes must detach."""
    SUCCESSORS = "Successors"
    """A workload must have more Ready pods before it can lose another."""
    SCHEDULER = "Scheduler"
    """The scheduler finds no node for a successor."""
    ROOM = "Room"
    """A workload that left a spare has no node at all."""
    VISIBLE_BLOCKER = "VisibleBlocker"
    """We can see it clear without another drain, as we can a budget."""
    HIDDEN_BLOCKER = "HiddenBlocker"
    """Only another drain shows whether it has cleared, as with a webhook."""
