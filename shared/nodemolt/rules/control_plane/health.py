"""Whether the control plane can bear a change, judged as it would be afterwards."""

from collections.abc import Sequence

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.control_plane.members import (
    belongs_to,
    members_of,
    runs_on,
    unready_components,
)
from nodemolt.rules.control_plane.placement import etcd_not_kubeadms
from nodemolt.rules.control_plane.state import APISERVER, Etcd, Member
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.phrases import count, some

UNHEALTHY = "EtcdUnhealthy"


def managed_etcd(census: Census) -> Etcd | None:
    """None if it is not ours to manage, or cannot be read."""
    manage = census.policy.control_plane.etcd.manage
    etcd = census.snapshot.control_plane.etcd() if manage else None
    return etcd if isinstance(etcd, Etcd) else None


def why_not_add(census: Census) -> Cause | None:
    if refused := etcd_not_kubeadms(census):
        return refused
    if not census.policy.control_plane.etcd.manage:
        return _apiservers_down(_staying(census, None, None), census)
    etcd = census.snapshot.control_plane.etcd()
    return etcd if isinstance(etcd, Cause) else _unfit(etcd, etcd.members, None, census)


def why_not_remove(machine: Machine, census: Census) -> Cause | None:
    if not census.policy.control_plane.etcd.manage:
        staying = _staying(census, machine, None)
        return _apiservers_down(staying, census) if machine.is_healthy else None
    etcd = census.snapshot.control_plane.etcd()
    if isinstance(etcd, Cause):
        return etcd
    going = members_going_with(machine, etcd, census)
    rest = [member for member in etcd.members if member not in going]
    if cause := loses_quorum(rest):
        return cause
    if any(member.is_healthy_voter for member in going):
        return _unfit(etcd, rest, machine, census)
    # To take out what is broken, or gone already, makes nothing worse. But a VM with no Node may
    # run a voter that we cannot place.
    unplaced = [each for each in unowned(rest, census) if each.is_healthy_voter]
    if machine.node:
        unplaced = [each for each in unplaced if not going and came_with_us(each, census)]
    return _mismatch(unplaced) if unplaced else None


def members_going_with(machine: Machine, etcd: Etcd, census: Census) -> list[Member]:
    going = members_of(machine, etcd, census.ledger)
    if going or machine.node or could_be_joining(etcd, census, but=machine):
        return going
    # A VM that never had a Node has no known address, so it owns whatever came with its surge.
    return [member for member in unowned(etcd.members, census) if came_with_us(member, census)]


def came_with_us(member: Member, census: Census) -> bool:
    before = census.ledger.members
    return bool(before) and member.id not in before


def is_in_pool(member: Member, census: Census) -> bool:
    return any(belongs_to(member, each, census.ledger) for each in census.machines.values())


def has_no_vm(member: Member, census: Census) -> bool:
    """Whether it belongs to no VM of this pool, and to no node of another."""
    known_as = (member.name.lower(), *member.peer_hosts)
    return not is_in_pool(member, census) and census.snapshot.other_hosts.isdisjoint(known_as)


def unowned(members: Sequence[Member], census: Census) -> list[Member]:
    return [
        member
        for member in members
        if has_no_vm(member, census)
        # Any Node, since kubeadm labels one only after its member has joined.
        and not any(runs_on(member, node) for node in census.snapshot.nodes)
    ]


def could_be_joining(etcd: Etcd, census: Census, but: Machine | None = None) -> list[str]:
    """The VMs that may own a member which we cannot place."""
    return [
        machine.name
        for machine in census.machines.values()
        if machine is not but
        and not (machine.node or machine.never_ran or members_of(machine, etcd, census.ledger))
    ]


def loses_quorum(rest: Sequence[Member]) -> Cause | None:
    voters = [member for member in rest if not member.is_learner]
    if not voters:
        return Cause("LastEtcdMember", "It would take the last etcd member. Add another first.")
    down = [member for member in voters if member.trouble]
    if len(voters) - len(down) > len(voters) // 2:
        return None
    return Cause(
        UNHEALTHY,
        f"etcd would lose its quorum: of the {count(len(voters), 'voter')} left, {some(down)} "
        "would be down. Mend them first.",
    )


def about_to_stop(members: Sequence[Member], census: Census) -> list[Member]:
    """They may still answer, but someone is taking their VMs. A lost spare is one of them."""
    doomed = [machine for machine in census.machines.values() if machine.is_doomed]
    return [each for each in members if any(belongs_to(each, m, census.ledger) for m in doomed)]


def _unfit(
    etcd: Etcd, members: Sequence[Member], leaving: Machine | None, census: Census
) -> Cause | None:
    if etcd.alarms:
        return Cause(
            UNHEALTHY,
            f"etcd has the alarm {some(etcd.alarms)}. Remove its cause, then run "
            "etcdctl alarm disarm.",
        )
    if strangers := unowned(members, census):
        return _mismatch(strangers)
    if learner := next((member for member in members if member.is_learner), None):
        return Cause(
            UNHEALTHY,
            f"The etcd member {learner} is a learner, so a join is under way or has failed. "
            "If it has failed, remove the member with etcdctl.",
        )
    if down := next((member for member in members if member.trouble), None):
        return Cause(
            UNHEALTHY,
            f"The etcd member {down} {down.trouble}. No member is changed while another is down: "
            "mend it, or remove it with etcdctl.",
        )
    if doomed := about_to_stop([m for m in members if m.id not in census.ledger.outgoing], census):
        return Cause(
            UNHEALTHY,
            f"The etcd member {some(doomed)} is about to stop: its VM is being deleted, or its "
            "Node has a termination notice or the autoscaler's taint. No member is changed "
            "meanwhile.",
        )
    staying = _staying(census, leaving, etcd)
    if bare := [node.name for node in staying if not any(runs_on(m, node) for m in members)]:
        return Cause(
            "EtcdMismatch",
            f"The control-plane node {some(bare)} has no etcd member. Finish its join or delete "
            "the Node.",
        )
    return _apiservers_down(staying, census)


def _staying(census: Census, leaving: Machine | None, etcd: Etcd | None) -> list[Node]:
    """A stale VM whose member has gone is half removed already, and is left out of every check."""

    def is_going(machine: Machine) -> bool:
        if machine is leaving or machine.uid in census.victims:
            return True
        has_place = bool(members_of(machine, etcd, census.ledger)) if etcd else machine.is_healthy
        return bool(machine.stale) and not has_place

    going = {machine.name for machine in census.machines.values() if is_going(machine)}
    return [node for node in census.snapshot.control_plane_nodes if node.name not in going]


def _apiservers_down(staying: Sequence[Node], census: Census) -> Cause | None:
    if not staying:
        return Cause("ApiserverUnhealthy", "No other control-plane node is there to serve the API.")
    down = [
        node.name
        for node in staying
        if not node.ready or APISERVER in unready_components(node, census.snapshot)
    ]
    if not down:
        return None
    return Cause(
        "ApiserverUnhealthy",
        f"The apiserver on {some(down)} is not Ready, and no control-plane node is changed while "
        "another is down. Mend it, or delete its Node if its VM is gone.",
    )


def _mismatch(strangers: Sequence[Member]) -> Cause:
    return Cause(
        "EtcdMismatch",
        f"The etcd member {some(strangers)} matches no control-plane node by name or address. "
        f"If its VM is gone, run etcdctl member remove {int(strangers[0].id):x}.",
    )
