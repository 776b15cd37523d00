"""The tier of a pool that runs no control plane. See `Tier` for what each method answers."""

import sys
from collections.abc import Iterator
from datetime import timedelta

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.control_plane import kube_proxy, kubelets, lock, placement, versions
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.pods import Pod
from nodemolt.rules.facts.snapshot import Neighbour
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.planner.candidates import Candidates
from nodemolt.rules.planner.neighbours import has_not_looked
from nodemolt.rules.wait import NodeWait, PoolWait, SpareWait, Wait
from nodemolt.rules.writes import Write

_NEIGHBOUR_ANSWERS = timedelta(minutes=2)
_NEVER_JOINED = (
    "The likely cause is an expired bootstrap token in the pool's custom data, or an image that "
    "does not boot or cannot reach the apiserver; see the VM's boot log"
)


class WorkerTier:
    at_once = sys.maxsize
    keeps_a_spare_if_blocked = True
    """Blocked nodes share one spare, so that the first to clear goes at once."""
    can_take_back_delete = True
    can_keep_broken_machines = True
    asks_a_budget_again = True

    def __init__(self, census: Census) -> None:
        self._census = census

    def limits(self, size: int) -> tuple[int, int]:
        return self._census.policy.surge_for(size), self._census.policy.unavailable_for(size)

    def refusal(self) -> Cause | None:
        return placement.etcd_among_workers(self._census)

    def why_not_joined(self, machine: Machine) -> Wait[SpareWait] | None:
        return None

    def join_advice(self, lacks: SpareWait) -> str | None:
        return _NEVER_JOINED if lacks is SpareWait.NODE else None

    def follow_spares(self) -> Ledger:
        return kubelets.halt_for_skew(self._census, kubelets.skew_of_a_worker)

    def must_keep(self, machine: Machine) -> bool:
        return False

    def can_stand_in(self, spare: Machine) -> bool:
        return not kubelets.skew_of_spare(spare, self._census, kubelets.skew_of_a_worker)

    def waits_before_start(self) -> Iterator[Wait[PoolWait]]:
        census = self._census
        if (head := Candidates(census).head) and (cause := placement.static_etcd(head, census)):
            yield Wait(PoolWait.OBSTACLE, cause)
        if first := self._control_plane_ahead():
            yield lock.waiting(f"Waiting for the control plane, {first.name}, to go first.")
        skew = versions.worker_skew(census) or kubelets.skew_already_shown(census)
        if cause := skew or kube_proxy.behind_workers(census):
            yield Wait(PoolWait.OBSTACLE, cause)

    def _control_plane_ahead(self) -> Neighbour | None:
        """Workers wait for the control plane, never the reverse."""
        census, snapshot = self._census, self._census.snapshot
        for each in snapshot.neighbours() if snapshot.control_plane_nodes else ():
            moving = each.is_rolling or (each.has_lock and not each.is_busy)
            asked = each.name in census.policy.after or self.waits_for(each)
            if each.is_control_plane and (moving or (asked and has_not_looked(each, census))):
                return each
        return None

    def waits_before_any_change(self) -> Iterator[Wait[PoolWait]]:
        yield from ()

    def why_not_take(self, image: str, version: str | None) -> Cause | None:
        """Others add VMs too, and theirs would get a kubelet that the control plane cannot have."""
        if not (kubelet := versions.version_of(image, version)):
            return None
        running = versions.apiserver_versions(self._census)
        return versions.kubelet_skew(f"The image has Kubernetes {kubelet}", kubelet, running)

    def needs_approval_for(self, image: str, version: str | None) -> bool:
        return False

    def waits_for(self, neighbour: Neighbour) -> bool:
        """A control plane that does not answer is no reason to leave workers unpatched."""
        since = self._census.ledger.current.since.replace(microsecond=0)
        return neighbour.is_control_plane and self._census.now < since + _NEIGHBOUR_ANSWERS

    def waits_for_work_before_surge(self) -> bool:
        return False

    def pass_over_nodes(self) -> Ledger:
        return self._census.ledger

    def may_add(self) -> bool:
        return True

    def before_surge(self) -> Ledger:
        return self._census.ledger

    def next_write(self, waits_for: PoolWait | None) -> tuple[Ledger, Write | None]:
        return self._census.ledger, None

    def keep_books(self, waits_for: PoolWait | None) -> Ledger:
        return self._census.ledger

    def why_it_stays(self, machine: Machine) -> Wait[NodeWait] | None:
        refused = self.refusal() or placement.static_etcd(machine, self._census)
        return placement.not_deleted(machine, refused) if refused else None

    def before_delete(self, machine: Machine) -> Write | None:
        return None

    def is_mid_removal(self) -> bool:
        return False

    def answers_for(self, pod: Pod) -> bool:
        return True

    def why_not_drain(self, node: Node) -> Cause | None:
        return None
