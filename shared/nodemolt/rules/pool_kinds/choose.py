"""Tells a pool's kind from what its cloud reports, and its tier from its Nodes."""

from collections.abc import Iterable

from nodemolt.rules.census.census import Census, Inventory
from nodemolt.rules.census.machines import join
from nodemolt.rules.control_plane.kubelets import half_upgraded
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.snapshot import Snapshot
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.pool_kinds.control_plane import ControlPlaneTier
from nodemolt.rules.pool_kinds.counted import Counted
from nodemolt.rules.pool_kinds.named import Named
from nodemolt.rules.pool_kinds.refilling import Refilling
from nodemolt.rules.pool_kinds.reusing_ids import ReusingIds
from nodemolt.rules.pool_kinds.workers import WorkerTier


def kind_of(snapshot: Snapshot) -> Counted:
    pool = snapshot.pool
    if pool.refills:
        return Refilling(snapshot)
    if pool.name_stem is not None:
        return Named(snapshot)
    return ReusingIds(snapshot) if pool.reuses_ids else Counted(snapshot)


def census_of(snapshot: Snapshot, ledger: Ledger, nodes: Iterable[Node]) -> Census:
    machines = join(snapshot.pool, nodes, snapshot.policy, snapshot.now)
    own = [each.node for each in machines.values() if each.node]
    # Its etcd members run on though someone has deleted every Node.
    labelled = any(node.is_control_plane for node in own) if own else snapshot.was_control_plane
    if not (labelled or ledger.has_lock):
        return Census(Inventory(snapshot, machines, kind_of(snapshot), WorkerTier), ledger)
    machines |= half_upgraded(machines, snapshot, ledger)
    return Census(Inventory(snapshot, machines, kind_of(snapshot), ControlPlaneTier), ledger)


def runs_control_plane(census: Census) -> bool:
    """It is for what people are told, and for the rights that the pool needs."""
    return isinstance(census.tier, ControlPlaneTier)


def needs_control_plane_rights(snapshot: Snapshot) -> bool:
    labelled = [node for node in snapshot.nodes if node.is_control_plane]
    if not labelled:
        return snapshot.ledger.has_lock or snapshot.was_control_plane
    return runs_control_plane(census_of(snapshot, snapshot.ledger, labelled))
