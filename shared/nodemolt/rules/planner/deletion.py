"""Which victims' VMs are deleted now."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import chain

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.census.machines import DEAD_AFTER, Machine
from nodemolt.rules.drain.blockers import data_guarded_by_budget
from nodemolt.rules.drain.record import drain_record
from nodemolt.rules.drain.traffic import has_load_balancer
from nodemolt.rules.drain.verdicts import remaining
from nodemolt.rules.facts.durations import spell
from nodemolt.rules.facts.nodes import Node, Phase
from nodemolt.rules.facts.policy import HookPoint
from nodemolt.rules.facts.pool import Power
from nodemolt.rules.hooks.drains import due_for
from nodemolt.rules.ledger import moves
from nodemolt.rules.ledger.intents import Accepted, Intent, Refused, resend_at
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.ledger.states import (
    Chosen,
    Deleting,
    Discarding,
    Drained,
    Leaving,
    Recreating,
    Victim,
)
from nodemolt.rules.ledger.transitions import DELETE, DELETE_DEAD, DELETE_NODELESS, RECORD, SEND
from nodemolt.rules.planner.candidates import Candidates
from nodemolt.rules.planner.in_place import goes_in_place, request_to_send
from nodemolt.rules.planner.waiting import hold_on
from nodemolt.rules.proof.way_back import why_kept
from nodemolt.rules.record import replace
from nodemolt.rules.wait import DrainWait
from nodemolt.rules.writes import Delete, Discard, MoveLeader, Recreate, Write

GATHER = timedelta(seconds=1)
_ONE_AT_A_TIME = timedelta(minutes=1)


def plan_delete(census: Census) -> tuple[Ledger, Write | None]:
    """Each VM is checked again before every send, so even a late joiner is drained first."""
    ledger, sent = census.ledger, SEND.target(at=census.now)
    if not _may_send(census):
        return ledger, None
    batch: list[Deleting] = []
    for victim in sorted(census.victims.values(), key=lambda each: not isinstance(each, Deleting)):
        machine = census.machines.get(victim.uid)
        if machine is None or not _may_go(victim, machine, census, batch):
            continue
        if first := census.tier.before_delete(machine):
            if isinstance(first, MoveLeader):  # It can still be given back after that.
                return ledger, first
            intent = victim.intent if isinstance(victim, Deleting) else RECORD.target(at=census.now)
            return moves.with_victims(ledger, _deleting(victim, machine, census, intent)), first
        newly = sum(not isinstance(census.victims[each.uid], Deleting) for each in batch)
        if goes_in_place(victim, machine, census, along_with=newly):
            if not batch and (request := request_to_send(victim, machine, census)):
                recreating = _deleting(victim, machine, census, sent, request)
                return moves.with_victims(ledger, recreating), Recreate(
                    machine.instance, request.request
                )
        elif _lowers_capacity(victim, machine, census, along_with=len(batch)):
            batch.append(_deleting(victim, machine, census, sent))
        elif not (batch or (isinstance(victim, Deleting) and census.kind.is_shrinking)):
            discarding = _deleting(victim, machine, census, sent, Discarding())
            return moves.with_victims(ledger, discarding), Discard(machine.instance)
        if len(batch) == census.tier.at_once:
            break
    if not batch or gathers_until(census):
        return ledger, None
    instances = tuple(census.machines[each.uid].instance for each in batch)
    return moves.with_victims(ledger, *batch), Delete(instances)


def _lowers_capacity(victim: Victim, machine: Machine, census: Census, along_with: int) -> bool:
    """A discard can take no other machine, so it is preferred while its successor is wanted."""
    if not census.kind.can_shrink_by(machine, along_with):
        return False
    has_begun = isinstance(victim, Deleting) and victim.method is None
    undrained = chain(census.stale, census.listed(census.held))
    if has_begun or not census.kind.could_take_instead(machine, undrained):
        return True
    return victim.why is not Leaving.STALE or not _wants_another_spare(census)


def _wants_another_spare(census: Census) -> bool:
    surplus, most = (
        census.ledger.surplus,
        min(census.bounds.max_surge, census.bounds.spares_allowed),
    )
    if census.is_stopping or census.is_paused or surplus > most:
        return False
    return surplus - len(census.victims) < len(Candidates(census).front)


def _may_go(victim: Victim, machine: Machine, census: Census, batch: Sequence[Deleting]) -> bool:
    """`batch` has the victims that this decision deletes before it."""
    # A VM that is going may be gone, and its id another's, by the time that a request arrives.
    if machine.is_deleting or not census.snapshot.has_read(machine.uid):
        return False
    if isinstance(victim, Deleting) and census.now < census.kind.delete_again_at(victim):
        return False
    if machine.node and isinstance(victim, Chosen):
        return False
    if not (is_drained(victim, machine, census) or _may_go_undrained(machine, census, batch)):
        return False
    if hold_on(victim, machine, census) or why_kept(victim, machine, census):
        return False
    if due_for(HookPoint.AFTER_DRAIN, victim, machine, census):
        return False
    return not census.tier.why_it_stays(machine)


def _deleting(
    victim: Victim,
    machine: Machine,
    census: Census,
    intent: Intent,
    method: Discarding | Recreating | None = None,
) -> Deleting:
    if isinstance(method, Recreating) and not (
        isinstance(victim, Deleting) and victim.method == method
    ):
        # The Node's present boot is what tells the new VM's kubelet from the old one's.
        victim = replace(victim, boot=machine.node.boot if machine.node else "")
    if isinstance(victim, Deleting):
        undrained = not is_drained(victim, machine, census)
        return replace(victim, intent=intent, method=method, undrained=undrained)
    if machine.node is None:
        return moves.deleting(victim, DELETE_NODELESS, intent, method)
    by = DELETE if isinstance(victim, Drained) else DELETE_DEAD
    return moves.deleting(victim, by, intent, method)


def gathers_until(census: Census) -> datetime | None:
    """Each delete costs reads and a surge, so an empty node waits for drains that are ending."""
    emptied, ending = [], False
    for machine in census.listed(census.victims):
        node = None if isinstance(census.victims[machine.uid], Deleting) else machine.node
        if node and node.ready and (record := drain_record(node)) and not record.held_since:
            if node.phase == Phase.EMPTY:
                emptied.append(record.progress_at)
            elif record.waits_for in (None, DrainWait.PODS):
                ending = True
    # A time far ahead is another instance's wrong clock.
    if ending and emptied and abs(census.now - min(emptied)) < GATHER:
        return min(emptied) + GATHER
    return None


def is_empty(node: Node, census: Census) -> bool:
    """The node's own steps have said so, and no pod has arrived since."""
    if not node.cordoned or node.phase != Phase.EMPTY:
        return False
    workloads = census.snapshot.workloads
    # It was the load balancers' last backend, and can leave them now.
    if node.is_backend and census.backends_stay and has_load_balancer(workloads):
        return False
    return not remaining(node, census.policy.drain, workloads)


def is_drained(victim: Victim, machine: Machine, census: Census) -> bool:
    if machine.node:
        return is_empty(machine.node, census)
    if vanished_undrained(victim, machine, census):
        return False
    # The pods of a Node that an earlier VM left never ran here, and nothing collects them.
    leftovers = {each.boot for each in census.ledger.leftovers}
    if any(node.name == victim.name and node.boot in leftovers for node in census.snapshot.nodes):
        return True
    # Pods can outlive their Node object.
    pods = census.snapshot.workloads.pods_on(victim.name)
    return all(pod.is_daemon or pod.is_mirror or pod.is_finished for pod in pods)


def vanished_undrained(victim: Victim, machine: Machine, census: Census) -> bool:
    """Its Node went before a cordon or while it was silent, so nobody knows what the VM runs."""
    is_overdue = _missed_its_join(victim, census)
    if machine.node or machine.never_ran or (is_overdue and not victim.boot):
        return False
    match victim:
        case Chosen():
            return True
        case Deleting():
            return not victim.cordoned
    return victim.silent and not is_overdue and machine.instance.power is not Power.OFF


def _missed_its_join(victim: Victim, census: Census) -> bool:
    """It is a failed spare that has had its time. Any other VM that runs may yet join."""
    was = census.ledger.withdrawn.get(victim.uid)
    if not (was and was.joining_since and victim.why is Leaving.FAILED):
        return False
    # The clock that chose it may be ahead of this one.
    return max(census.now, victim.since) >= was.joining_since + census.policy.join_timeout


def why_dead_node_waits(machine: Machine, census: Census) -> Cause | None:
    """The victim's kubelet is silent, or its VM is off."""
    assert machine.node
    unreachable = sum(_is_unreachable(each) for each in census.machines.values())
    if unreachable * 3 > (total := min(census.bounds.size, len(census.machines))):
        return Cause(
            "PoolUnreachable",
            f"{unreachable} of {total} nodes are unreachable, which may be a network fault, "
            f"so {machine.name} is not deleted undrained. Mend them, or delete the VMs yourself.",
        )
    return data_guarded_by_budget(machine.node, census.snapshot)


def dead_node_note(machine: Machine) -> Cause:
    return Cause(
        "Unreachable",
        f"No kubelet on {machine.name} can finish its drain. Its VM is deleted once it is off, "
        f"or has been unreachable for {spell(DEAD_AFTER)}.",
    )


def _may_send(census: Census) -> bool:
    """None is sent while it is in doubt whether a surge or an earlier delete has applied."""
    ledger = census.ledger
    if not census.may_write or (ledger.surge and not ledger.surge.is_accepted):
        return False
    going = [m for m in census.listed(each.uid for each in ledger.deleting) if m.is_deleting]
    unseen = [
        victim.intent
        for victim in ledger.deleting
        if (machine := census.machines.get(victim.uid)) and not machine.is_deleting
    ]
    if any(census.now < resend_at(intent) for intent in unseen):
        return False
    if not (going or ledger.delete_operation):
        return True
    if min(census.kind.deletes_at_once, census.tier.at_once) == 1:
        return False
    latest = max((victim.intent.at for victim in ledger.deleting), default=None)
    may_yet_show = any(isinstance(each, Accepted) and each.at == latest for each in unseen)
    # A cloud that refuses one delete beside another would otherwise be asked every few seconds.
    was_refused = any(isinstance(e, Refused) and census.now < e.at + _ONE_AT_A_TIME for e in unseen)
    return not ((may_yet_show and ledger.delete_operation) or (was_refused and going))


def _may_go_undrained(machine: Machine, census: Census, batch: Sequence[Deleting]) -> bool:
    if not (machine.node and machine.node.cordoned and machine.is_dead(census.now)):
        return False
    latest = {each.uid: each for each in (*census.ledger.deleting, *batch)}
    alone = not any(each.undrained and uid != machine.uid for uid, each in latest.items())
    return alone and why_dead_node_waits(machine, census) is None


def _is_unreachable(machine: Machine) -> bool:
    node = machine.node
    return node is not None and (node.ready is None or machine.instance.power is Power.OFF)
