"""Which etcd member belongs to which machine, and when a new machine counts as one."""

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.control_plane.state import APISERVER, Etcd, Member
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.snapshot import Snapshot
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.phrases import some
from nodemolt.rules.wait import SpareWait, Wait


def shows_control_plane(snapshot: Snapshot) -> bool:
    """One that is hosted elsewhere has no pods here, so they are not worth a list."""
    return bool(snapshot.control_plane_nodes or snapshot.control_plane.kubeadm())


def runs_on(member: Member, node: Node) -> bool:
    """A member that has not started has no name, and one that has may not be named for its node."""
    known_as = (node.name, *node.addresses)
    return member.name.lower() == node.name or any(host in known_as for host in member.peer_hosts)


def belongs_to(member: Member, machine: Machine, ledger: Ledger) -> bool:
    """A spare can get the address of a deleted VM, whose member is still listed."""
    is_spare = machine.uid in ledger.spares or machine.uid in ledger.withdrawn
    is_older = is_spare and member.id in ledger.members
    if is_older and member.trouble and member.name.lower() != machine.name:
        return False
    if machine.node:
        return runs_on(member, machine.node)
    hostname = machine.instance.hostname
    return bool(hostname) and hostname in (member.name.lower(), *member.peer_hosts)


def members_of(machine: Machine, etcd: Etcd, ledger: Ledger) -> list[Member]:
    return [member for member in etcd.members if belongs_to(member, machine, ledger)]


def why_not_member(machine: Machine, snapshot: Snapshot) -> Wait[SpareWait] | None:
    """A Ready Node proves neither that its member was promoted nor that its apiserver works."""
    assert machine.node
    if snapshot.policy.control_plane.etcd.manage:
        etcd = snapshot.control_plane.etcd()
        if isinstance(etcd, Cause):
            unread = f"cannot be checked. {etcd.message.rstrip('.')}"
            return Wait(SpareWait.ETCD, Cause("EtcdUnreadable", unread))
        if not (members := members_of(machine, etcd, snapshot.ledger)):
            return _not_yet("is not an etcd member")
        if not any(member.is_healthy_voter for member in members):
            state = "is still a learner" if members[0].is_learner else members[0].trouble
            return _not_yet(f"has an etcd member that {state}")
    if not machine.node.is_control_plane:
        return _not_yet("lacks the control-plane label")
    if unready := unready_components(machine.node, snapshot):
        return _not_yet(f"has no Ready {some(unready)} pod")
    return None


def _not_yet(lack: str) -> Wait[SpareWait]:
    return Wait(SpareWait.MEMBERSHIP, Cause("NotYetMember", lack))


def unready_components(node: Node, snapshot: Snapshot) -> list[str]:
    """An apiserver is expected wherever the cluster shows its apiservers as pods."""
    components = snapshot.control_plane.components()
    here = {each.name: each.is_ready_on(node) for each in components if each.node == node.name}
    if any(each.name == APISERVER for each in components):
        here.setdefault(APISERVER, False)
    return sorted(name for name, ready in here.items() if not ready)
