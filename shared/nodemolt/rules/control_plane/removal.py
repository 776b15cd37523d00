"""Taking a drained node out of the control plane, and clearing up after one that went early."""

from collections.abc import Collection, Iterable

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.control_plane import health, lone_member
from nodemolt.rules.control_plane.members import members_of, runs_on
from nodemolt.rules.control_plane.state import Etcd, Member
from nodemolt.rules.ledger.intents import Accepted, Intent, Recorded, Refused, may_arrive
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.phrases import some
from nodemolt.rules.record import replace
from nodemolt.rules.wait import NodeWait, Wait
from nodemolt.rules.writes import ControlPlaneWrite, MoveLeader, RemoveMember, Write


def why_it_stays(machine: Machine, census: Census) -> Wait[NodeWait] | None:
    if census.is_expecting and machine.is_healthy:
        cause = Cause("OneMemberAtATime", f"{machine.name} waits for the joining node.")
        return Wait(NodeWait.JOIN, cause)
    why = lone_member.why_kept(machine, census) or health.why_not_remove(machine, census)
    if why is None:
        return None
    passes = census.is_expecting or lone_member.awaits_its_join(machine, census)
    return Wait(NodeWait.JOIN if passes else NodeWait.BLOCKER, why)


def before_delete(machine: Machine, census: Census) -> Write | None:
    """The next write that must precede its VM's delete. An absent member is a removed one."""
    if etcd := health.managed_etcd(census):
        for member in health.members_going_with(machine, etcd, census):
            if member.is_leader or not _stays_until_it_stops(machine, etcd, census):
                return _remove(member, etcd, census.machines.values())
    return None


def _stays_until_it_stops(machine: Machine, etcd: Etcd, census: Census) -> bool:
    """Without its member an apiserver fails every heartbeat of the kubelets that are on it.

    They stay connected for as long as the VM runs, which can be minutes after its delete. So the
    member goes only once it has stopped, if the others keep a quorum without it. A spare came after
    the kubelets had connected, so its member goes first.
    """
    has_served = machine.uid in census.ledger.joined and machine.uid not in census.ledger.withdrawn
    return has_served and _can_lose_one(etcd)


def _can_lose_one(etcd: Etcd) -> bool:
    return len(etcd.members) > 2 and all(each.is_healthy_voter for each in etcd.members)


def note_outgoing(census: Census) -> Ledger:
    """Their ids are kept, because nothing tells whose a member was once its VM has gone."""
    ledger = census.ledger
    if not (ledger.deleting or ledger.departed):
        return replace(ledger, outgoing=(), condemned=())
    if (etcd := health.managed_etcd(census)) is None:
        return ledger
    kept, condemned = set(ledger.outgoing), _without_vms(ledger.condemned, etcd, census)
    for victim in ledger.deleting:
        if machine := census.machines.get(victim.uid):
            ids = {member.id for member in members_of(machine, etcd, census.ledger)}
            condemned |= ids
            # A node can join, or be uncordoned, after its delete was sent.
            is_idle = machine.node is None or machine.node.cordoned
            may_stop = machine.is_deleting or (is_idle and _may_yet_show(victim.intent, census))
            kept = kept | ids if may_stop else kept - ids
    outgoing = tuple(each.id for each in etcd.members if each.id in kept)
    return replace(ledger, outgoing=outgoing, condemned=tuple(sorted(condemned)))


def _without_vms(ids: Collection[str], etcd: Etcd, census: Census) -> set[str]:
    return {
        member.id
        for member in etcd.members
        if member.id in ids and not health.is_in_pool(member, census)
    }


def _may_yet_show(delete: Intent, census: Census) -> bool:
    """The cloud can drop a delete that it has accepted, when another write overtakes it."""
    if isinstance(delete, Accepted):
        return bool(census.ledger.delete_operation) or census.snapshot.pool_read_at <= delete.at
    was_sent = not isinstance(delete, Recorded | Refused)
    return was_sent and may_arrive(delete, census.snapshot.pool_read_at)


def remove_outgoing(census: Census) -> Write | None:
    """A member whose VM is being deleted goes as it stops, or at once if the quorum is at risk."""
    etcd = health.managed_etcd(census) if census.ledger.outgoing else None
    if etcd is None or (member := _outgoing_member(etcd, note_outgoing(census))) is None:
        return None
    is_due = member.is_leader or not _can_bear_its_stop(member, etcd, census)
    return _remove(member, etcd, census.machines.values()) if is_due else None


def _can_bear_its_stop(member: Member, etcd: Etcd, census: Census) -> bool:
    """A member that we cannot place may be on a VM that is being deleted."""
    others = [each for each in etcd.members if each != member]
    in_doubt = health.about_to_stop(others, census) or health.unowned(others, census)
    return _can_lose_one(etcd) and not in_doubt


def remove_doomed(census: Census) -> Write | None:
    """Another is deleting a member's VM in mid-rollout, and the quorum would go with it."""
    going = [each for each in census.machines.values() if each.is_deleting]
    if not (etcd := health.managed_etcd(census) if going and census.ledger.has_lock else None):
        return None
    doomed = [member for each in going for member in members_of(each, etcd, census.ledger)]
    after = [replace(m, trouble="has stopped") if m in doomed else m for m in etcd.members]
    for member in doomed if health.loses_quorum(after) else ():
        if not health.loses_quorum([each for each in etcd.members if each != member]):
            return _remove(member, etcd, census.machines.values())
    return None


def remove_unwatched(etcd: Etcd, ledger: Ledger) -> ControlPlaneWrite | None:
    """Nobody will see it stop, and the quorum matters more than its apiserver's last minutes."""
    if (member := _outgoing_member(etcd, ledger)) is None:
        return None
    # No decision has followed that reply, so the ledger still calls its member outgoing.
    was_refused = any(isinstance(each.intent, Refused) for each in ledger.deleting)
    return None if was_refused and not member.trouble else _remove(member, etcd, ())


def _outgoing_member(etcd: Etcd, ledger: Ledger) -> Member | None:
    for member in etcd.members:
        rest = [each for each in etcd.members if each != member]
        if member.id in ledger.outgoing and not health.loses_quorum(rest):
            return member
    return None


def clear_up(census: Census) -> tuple[Ledger, Write | None]:
    """A VM can add its learner at the last moment, or be deleted by someone else."""
    ledger = census.ledger
    if not ledger.departed or why_not_clear_up(census):
        return ledger, None
    if (etcd := health.managed_etcd(census)) and (strays := _strays(etcd, census)):
        return ledger, _remove(strays[0], etcd, census.machines.values())
    # A member can answer for a moment after the cloud has stopped listing its VM.
    is_still_there = etcd and _of_deleted_vms(etcd, census)
    return (ledger if is_still_there else replace(ledger, departed=())), None


def why_not_clear_up(census: Census) -> Cause | None:
    if not census.policy.control_plane.etcd.manage:
        return None
    etcd = census.snapshot.control_plane.etcd()
    if isinstance(etcd, Cause):
        return etcd
    strays = _strays(etcd, census)
    if not strays and (doubtful := _left_by_a_join(etcd, census)):
        return Cause(
            "EtcdMismatch",
            f"The etcd member {some(doubtful)} is down, and may belong to "
            f"{some(health.could_be_joining(etcd, census))}, which has no Node. "
            "Let that VM join, or delete it.",
        )
    return health.loses_quorum([m for m in etcd.members if m not in strays[:1]])


def member_ids(census: Census) -> tuple[str, ...]:
    etcd = health.managed_etcd(census)
    return tuple(member.id for member in etcd.members) if etcd else ()


def _strays(etcd: Etcd, census: Census) -> list[Member]:
    """One that a joining VM could still own is left alone."""
    named = [member for member in etcd.members if member.trouble and _has_departed(member, census)]
    named += [member for member in _of_deleted_vms(etcd, census) if member.trouble]
    return named or ([] if health.could_be_joining(etcd, census) else _left_by_a_join(etcd, census))


def _of_deleted_vms(etcd: Etcd, census: Census) -> list[Member]:
    ours = {*census.ledger.outgoing, *_without_vms(census.ledger.condemned, etcd, census)}
    return [member for member in etcd.members if member.id in ours]


def _has_departed(member: Member, census: Census) -> bool:
    """It goes by the name, since a dead Node of any pool may still show the member's address."""
    name, snapshot = member.name.lower(), census.snapshot
    in_use = {*snapshot.other_hosts, *(node.name for node in snapshot.nodes)}
    has_vm = health.is_in_pool(member, census)
    return name in census.ledger.departed and not (has_vm or name in in_use)


def _left_by_a_join(etcd: Etcd, census: Census) -> list[Member]:
    unowned = health.unowned(etcd.members, census)
    return [member for member in unowned if member.trouble and health.came_with_us(member, census)]


def _remove(member: Member, etcd: Etcd, machines: Iterable[Machine]) -> ControlPlaneWrite:
    """Only the leader can hand over, and a member cannot be trusted to confirm its own removal."""
    others = [each for each in etcd.members if each != member and each.is_healthy_voter]
    if member.is_leader:
        # A member that is staying is preferred, so that the leader moves once in a rollout.
        stale = [machine.node for machine in machines if machine.stale and machine.node]
        successor = min(others, key=lambda each: any(runs_on(each, node) for node in stale))
        return MoveLeader(member, successor)
    return RemoveMember(member, next((each for each in others if each.is_leader), others[0]))
