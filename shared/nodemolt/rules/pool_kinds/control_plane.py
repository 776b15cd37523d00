"""The tier of a pool of control-plane nodes. See `Tier` for what each method answers."""

from collections.abc import Iterator

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.control_plane import (
    kube_proxy,
    kubelets,
    lock,
    lone_member,
    members,
    placement,
    removal,
    sick_workers,
    versions,
)
from nodemolt.rules.control_plane.binding import missing_binding
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.pods import Pod
from nodemolt.rules.facts.snapshot import Neighbour
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.planner.crowded_members import pass_over_crowded_nodes
from nodemolt.rules.record import replace
from nodemolt.rules.wait import NodeWait, PoolWait, SpareWait, Wait
from nodemolt.rules.writes import Write

_NEVER_A_MEMBER = (
    "The likely cause is that its join certificates (the Secret kube-system/kubeadm-certs) or its "
    "bootstrap token have expired; see the VM's boot log"
)


class ControlPlaneTier:
    at_once = 1
    keeps_a_spare_if_blocked = False
    """A spare etcd member would only raise the quorum."""
    can_take_back_delete = False
    """The victim's member may have been removed already."""
    can_keep_broken_machines = False
    """One may be a dead voter."""
    asks_a_budget_again = False
    """Each try would add an etcd member."""

    def __init__(self, census: Census) -> None:
        self._census = census

    def limits(self, size: int) -> tuple[int, int]:
        return 1, 0

    def refusal(self) -> Cause | None:
        return placement.etcd_not_kubeadms(self._census)

    def why_not_joined(self, machine: Machine) -> Wait[SpareWait] | None:
        return members.why_not_member(machine, self._census.snapshot)

    def join_advice(self, lacks: SpareWait) -> str | None:
        return _NEVER_A_MEMBER if lacks in (SpareWait.NODE, SpareWait.MEMBERSHIP) else None

    def follow_spares(self) -> Ledger:
        census = self._census.under(lone_member.note_joins(self._census))
        census = census.under(lone_member.keep_last_voter(census))
        return kubelets.halt_for_skew(census, kubelets.skew_of_a_control_plane)

    def must_keep(self, machine: Machine) -> bool:
        return lone_member.holds_last_voter(machine, self._census)

    def can_stand_in(self, spare: Machine) -> bool:
        """An obsolete spare is not checked, so it may not be a member yet."""
        census = self._census
        skew = kubelets.skew_of_spare(spare, census, kubelets.skew_of_a_control_plane)
        return not (skew or census.fitness.is_obsolete(spare))

    def waits_before_start(self) -> Iterator[Wait[PoolWait]]:
        yield from ()

    def waits_before_any_change(self) -> Iterator[Wait[PoolWait]]:
        census = self._census
        if not (wait := lock.why_no_change(census)):
            return
        yield wait
        # That is the first cause only, and whoever asks for all should hear of these too.
        if census.stale and census.ledger.is_quiet:
            others = (
                kube_proxy.behind_control_plane(census),
                missing_binding(census),
                lone_member.why_no_safe_join(census),
            )
            yield from (Wait(PoolWait.OBSTACLE, cause) for cause in others if cause)

    def why_not_take(self, image: str, version: str | None) -> Cause | None:
        if not (brought := versions.version_of(image, version)):
            return None
        running = versions.apiserver_versions(self._census)
        return versions.minor_skew(f"The image has Kubernetes {brought}", brought, running)

    def needs_approval_for(self, image: str, version: str | None) -> bool:
        """A new minor cannot be undone, and an image that names no version may bring one."""
        brought = versions.version_of(image, version)
        running = {each.minor for each in versions.apiserver_versions(self._census)}
        return brought is None or running != {brought.minor}

    def waits_for(self, neighbour: Neighbour) -> bool:
        return False

    def waits_for_work_before_surge(self) -> bool:
        """With a spare, a lone member would be one of two voters for hours."""
        return lone_member.is_lone(self._census)

    def pass_over_nodes(self) -> Ledger:
        return pass_over_crowded_nodes(self._census)

    def may_add(self) -> bool:
        census = self._census
        # A victim that has to serve on, because its spare was lost, can go only after another.
        leaving = any(not census.must_serve(victim) for victim in census.victims.values())
        return not (leaving or census.ledger.departed or census.is_expecting)

    def before_surge(self) -> Ledger:
        return replace(self._census.ledger, members=removal.member_ids(self._census))

    def next_write(self, waits_for: PoolWait | None) -> tuple[Ledger, Write | None]:
        # The quorum waits for this one, so a delete that keeps failing must not delay it.
        census, backoff = self._census, self._census.ledger.write_backoff
        is_etcds = backoff is not None and backoff.for_etcd and not census.may_write
        if not is_etcds and (
            urgent := removal.remove_outgoing(census) or removal.remove_doomed(census)
        ):
            return census.ledger, urgent
        if not census.may_write:
            return census.ledger, None
        ledger, write = removal.clear_up(census)
        return (ledger, write) if write else lock.plan_version(census.under(ledger), waits_for)

    def keep_books(self, waits_for: PoolWait | None) -> Ledger:
        return lock.keep_lock(self._census.under(removal.note_outgoing(self._census)), waits_for)

    def why_it_stays(self, machine: Machine) -> Wait[NodeWait] | None:
        if refused := self.refusal():
            return placement.not_deleted(machine, refused)
        return removal.why_it_stays(machine, self._census)

    def before_delete(self, machine: Machine) -> Write | None:
        return removal.before_delete(machine, self._census)

    def is_mid_removal(self) -> bool:
        """A member with no VM weakens the quorum, and a VM with no member fails requests."""
        before = self._census.snapshot.ledger
        return bool(before.outgoing or (before.deleting and not before.delete_operation))

    def answers_for(self, pod: Pod) -> bool:
        return sick_workers.must_wait_for(pod, self._census)

    def why_not_drain(self, node: Node) -> Cause | None:
        return sick_workers.has_a_last_ready_pod(node, self._census)
