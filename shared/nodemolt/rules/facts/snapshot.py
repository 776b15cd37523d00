"""Everything that one decision about a pool is made from."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Protocol

from msgspec import Struct

from nodemolt.rules.cause import Cause
from nodemolt.rules.control_plane.state import ControlPlane
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.orders import Order
from nodemolt.rules.facts.outside import Outside
from nodemolt.rules.facts.pods import (
    Budget,
    Controller,
    DaemonSet,
    Job,
    Owner,
    Placement,
    Pod,
    Template,
    Volume,
    Workload,
)
from nodemolt.rules.facts.policy import Gate, Hook, Policy
from nodemolt.rules.facts.pool import Pool
from nodemolt.rules.facts.replicas import Replicas, Service
from nodemolt.rules.facts.selectors import Selector
from nodemolt.rules.ledger.ledger import Ledger


class Workloads(Protocol):
    """The part of a snapshot that is too large to read whole.

    Within one decision, the same question always gets the same answer.
    """

    def pods_on(self, node: str) -> Sequence[Pod]: ...

    def cached_pods_on(self, node: str) -> Sequence[Pod]:
        """It may lag, and is cheap enough to ask of every node."""

    def volume(self, namespace: str, claim: str) -> Volume | None:
        """None if the claim is missing or unbound."""

    def unscheduled_pods(self, node: str) -> Sequence[Pod]:
        """The whole cluster's, read as exactly as the pods on that node are."""

    def bound_volumes(self, node: str) -> Sequence[Volume]:
        """The whole cluster's that may be local, read as exactly as that node's pods."""

    def is_lasting(self, namespace: str, claim: str) -> bool:
        """The claim exists, and is no pod's ephemeral volume."""

    def nodes_for(self, placement: Placement) -> Sequence[str]:
        """The first two of the cluster's nodes that it selects, in whatever state."""

    def stateful_pods(self) -> Sequence[Pod]:
        """Those of the whole cluster's StatefulSets."""

    def templates(self) -> Sequence[Template]:
        """Those of all StatefulSets, and of the Deployments that may keep data or give it up."""

    def controller(self, namespace: str, owner: Owner) -> Controller | None:
        """None once it is known to have gone."""

    def attachments(self, node: str) -> Sequence[str]:
        """The names of the PersistentVolumes that are attached to it."""

    def attached_since(self, volume: str) -> Mapping[str, datetime]:
        """When each node that has this PersistentVolume began to attach it."""

    def budgets(self, namespace: str) -> Sequence[Budget]: ...

    def daemon_sets(self) -> Sequence[DaemonSet]: ...

    def workload(self, namespace: str, owner: Owner) -> Workload: ...

    def replicas(self, namespace: str, owner: Owner) -> Replicas | None:
        """None unless the owner exists, and is a Deployment, a ReplicaSet or a StatefulSet."""

    def pending(self, namespace: str) -> Sequence[Pod]:
        """Those for which the scheduler has found no node."""

    def is_for_one_node(self, namespace: str, claim: str) -> bool:
        """The claim's access modes let only one node mount it."""

    def services(self) -> Sequence[Service]:
        """The whole cluster's."""

    def network_policies(self, namespace: str) -> Mapping[str, Sequence[Selector]]:
        """The pod selectors of each, by its name. Those of its peers are among them."""

    def all_nodes(self) -> Sequence[Node]:
        """The whole cluster's."""

    def may_hand_over(self) -> bool:
        """The functions have the right to patch pods."""

    def closed(self, gate: Gate) -> Cause | None:
        """Why the gate is not open, if it is not."""

    def why_unusable(self, hook: Hook) -> Cause | None:
        """Why no Job can be made from its CronJob."""

    def hook_job(self, name: str) -> Job | None: ...


class Neighbour(Struct, frozen=True):
    """Another NodeRollout, as this one must know it."""

    name: str
    up_to_date: bool
    checked: datetime | None
    after: tuple[str, ...] = ()
    is_rolling: bool = False
    """This is false while it only waits for work, which may take hours."""
    is_control_plane: bool = False
    has_lock: bool = False
    """It has claimed the right to change the control plane."""
    is_busy: bool = False
    """It has a spare or a victim."""


class Reread(Struct, frozen=True, kw_only=True):
    """Since its list, the cloud was asked for the capacity and a few instances, and these agree."""

    uids: frozenset[str]
    shows_deletes: bool
    """Its capacity has been seen to fall with a delete, so none of another's can be hidden."""


class Snapshot(Struct, frozen=True, kw_only=True):
    now: datetime
    name: str
    """The NodeRollout's."""
    policy: Policy
    ledger: Ledger
    current_image: str | None = None
    was_up_to_date: bool = False
    """The last status said so."""
    unwinding: bool = False
    """The NodeRollout is being deleted."""
    retry: str = ""
    paused: Order | None = None
    aborted: Order | None = None
    approved: Order | None = None
    expedited: Order | None = None
    """`policy` has what it lifts taken out already."""
    outside: Outside = Outside()
    missing_rights: Cause | None = None
    neighbours: Callable[[], Sequence[Neighbour]] = tuple
    """They are read after the NodeRollout itself, which `control_plane.lock` relies on."""

    pool: Pool
    pool_key: str
    pool_read_at: datetime
    """The cloud is read less often than the cluster, and always before it."""
    reread: Reread | None = None

    nodes: tuple[Node, ...]
    """Those that may be the pool's."""
    was_control_plane: bool = False
    """The last status said that it is one."""
    other_backends: int = 0
    """How many of the cluster's other nodes are in the load balancers."""
    other_hosts: frozenset[str] = frozenset()
    """Their names and addresses."""
    workloads: Workloads
    control_plane_nodes: tuple[Node, ...] = ()
    """The whole cluster's."""
    control_plane: ControlPlane

    def has_read(self, uid: str) -> bool:
        """Whether the latest read of the cloud took in this instance."""
        return self.reread is None or uid in self.reread.uids
