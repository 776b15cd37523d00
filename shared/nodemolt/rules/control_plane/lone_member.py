"""An etcd that cannot bear one more voter that is down, as one with a single member cannot.

A delete is neither instant nor fenced, and its VM goes on joining until it stops. If it has become
a voter by then, the quorum goes with it. To remove its learner first is no fence, since a boot
script may join again. Nor is its being off, since it can be started while our delete is on the way.
So such a VM is deleted only once its join has ended, or if the cloud failed to start it.
"""

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.control_plane.health import managed_etcd, members_going_with
from nodemolt.rules.control_plane.members import belongs_to, members_of
from nodemolt.rules.control_plane.state import Etcd
from nodemolt.rules.control_plane.versions import joining_version
from nodemolt.rules.facts.pool import Power
from nodemolt.rules.ledger import moves
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.ledger.states import Leaving
from nodemolt.rules.phrases import some
from nodemolt.rules.record import replace

_GATE_FROM, _LEARNERS_FROM = 27, 29
"""The minor versions in which kubeadm's EtcdLearnerMode arrived, and became the default."""


def why_no_safe_join(census: Census) -> Cause | None:
    """Without learner mode a new member votes before it has started, and may never start."""
    kubeadm, snapshot = census.snapshot.control_plane.kubeadm(), census.snapshot
    if kubeadm is None or not census.policy.control_plane.etcd.manage:
        return None
    version = joining_version(census)
    minor = version.minor if version else 0
    if kubeadm.learner_mode is not False and minor >= (
        _GATE_FROM if kubeadm.learner_mode else _LEARNERS_FROM
    ):
        return None
    # A command may have no path to etcd, and then the Nodes must stand for its members.
    etcd = managed_etcd(census)
    if len(etcd.voters if etcd else snapshot.control_plane_nodes) != 1:
        return None
    if version is None:
        fix = "Set spec.controlPlane.kubernetesVersion, since nothing gives the version"
    elif minor < _GATE_FROM:
        fix = f"Use Kubernetes 1.{_GATE_FROM} or later, which has the feature gate EtcdLearnerMode"
    elif minor < _LEARNERS_FROM:
        fix = "Set featureGates.EtcdLearnerMode to true in kubeadm-config"
    else:
        fix = "Take featureGates.EtcdLearnerMode out of kubeadm-config"
    return Cause(
        "NoLearnerMode",
        f"etcd has one member, and kubeadm {version or 'of an unknown version'} would add the next "
        "as a voter and not as a learner, so a join that fails would cost the quorum. "
        f"{fix}, or grow the control plane to three members.",
    )


def is_lone(census: Census) -> bool:
    """Whether the cluster's one control-plane node is in this pool, leaving spares aside."""
    spares = {machine.name for machine in census.listed(census.spares)}
    others = [node for node in census.snapshot.control_plane_nodes if node.name not in spares]
    return census.policy.control_plane.etcd.manage and len(others) == 1


def note_joins(census: Census) -> Ledger:
    """Once its member has been removed, nothing shows that a machine ever had one."""
    ledger = census.ledger
    if not (ledger.spares or ledger.victims):
        return replace(ledger, joined=())
    if (etcd := managed_etcd(census)) is None:
        return ledger
    joined = {uid for uid in ledger.joined if uid in census.machines or uid in census.victims}
    for uid, machine in census.machines.items():
        # kubeadm gives a Node its role after the promotion, as the last write of a join.
        has_role = machine.node is not None and machine.node.is_control_plane
        members = members_of(machine, etcd, census.ledger)
        # The role can come just as we remove the member. An older Node's role is another VM's.
        is_its_own = machine.node is not None and census.fitness.was_born_in_rollout(machine.node)
        if has_role and is_its_own and not members and uid in census.victims:
            joined.add(uid)
        for member in members:
            if member.is_learner:
                joined.discard(uid)
            elif has_role or member.id in ledger.members:
                joined.add(uid)
    return replace(ledger, joined=tuple(sorted(joined)))


def keep_last_voter(census: Census) -> Ledger:
    """A spare can fail just as the old member leaves. As a victim it would stop the next surge."""
    ledger = census.ledger
    for machine in census.listed(sorted(census.ledger.withdrawn)):
        if not machine.is_deleting and holds_last_voter(machine, census):
            ledger = moves.release_as_it_was(ledger, census.victims[machine.uid], census.now)
    return ledger


def holds_last_voter(machine: Machine, census: Census) -> bool:
    etcd = managed_etcd(census)
    return etcd is not None and all(belongs_to(m, machine, census.ledger) for m in etcd.voters)


def why_kept(machine: Machine, census: Census) -> Cause | None:
    """Why a victim that may still be joining stays."""
    etcd = managed_etcd(census)
    if etcd is None or not (frailty := _frailty(machine, etcd, census)):
        return None
    name = machine.name
    risk = f"{frailty}, so to delete {name} while it may still be joining could cost the quorum."
    if not _is_overdue(machine, census):
        return Cause("AwaitingJoin", f"{risk} It goes once its join has ended.")
    if members_going_with(machine, etcd, census):
        return None  # Its member goes first, so that a person can stop it. Then we ask again.
    attempt, victim = census.ledger.current, census.victims.get(machine.uid)
    failed = victim and victim.why is Leaving.FAILED and not attempt.halt and attempt.last_failure
    return Cause(
        "SpareMayJoin",
        f"{risk} It is kept. Stop kubeadm there, see that etcdctl member list does not show it, "
        f"power {name} off, and then delete it."
        + (f" The last failure: {failed.message}." if failed else ""),
    )


def awaits_its_join(machine: Machine, census: Census) -> bool:
    """It stays for now, and nobody need act."""
    etcd = managed_etcd(census)
    return bool(etcd and _frailty(machine, etcd, census) and not _is_overdue(machine, census))


def _frailty(machine: Machine, etcd: Etcd, census: Census) -> str | None:
    """Why the quorum could go with this VM, as a clause."""
    never_started = machine.never_ran and machine.instance.power is Power.OFF
    if never_started or machine.uid in census.ledger.joined:
        return None
    going = members_going_with(machine, etcd, census)
    rest = [member for member in etcd.voters if member not in going]
    down = [member for member in rest if member.trouble]
    if not rest or 2 * (len(rest) - len(down)) > len(rest) + 1:
        return None
    if down:
        return f"The etcd member {some(down)} is down"
    return f"The etcd member {rest[0]} has no other voter to rely on"


def _is_overdue(machine: Machine, census: Census) -> bool:
    """A VM with no Node is a victim only once it has failed."""
    return machine.node is None or census.now >= machine.node.created + census.policy.join_timeout
