"""Keeping a drained VM until its workloads are back, and returning them if the image is bad."""

from datetime import datetime, timedelta

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.drain.blockers import budget_spent
from nodemolt.rules.drain.budgets import budgets_asked
from nodemolt.rules.drain.destination import fits_any
from nodemolt.rules.drain.only_home import PLACED_WITHIN
from nodemolt.rules.drain.record import drain_record
from nodemolt.rules.drain.successors import is_kept_out_by_spread, is_tied_to, lacks_a_disk_of
from nodemolt.rules.drain.verdicts import Action, verdict
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.pods import Pod
from nodemolt.rules.facts.policy import HookPoint
from nodemolt.rules.hooks.drains import due_for
from nodemolt.rules.ledger import moves
from nodemolt.rules.ledger.intents import may_arrive
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.ledger.states import Baseline, Deleting, Drained, Leaving, Proof, Victim
from nodemolt.rules.proof import checks
from nodemolt.rules.proof.workloads import (
    closed_gate,
    lack,
    lacks_a_node,
    ran_elsewhere,
    runs_on_new_node,
    unready_successors,
    why_down,
)
from nodemolt.rules.wait import DrainWait, Wait

_RETURNED_EVERY = timedelta(seconds=15)
"""The scheduler may put a pod on a bad node again, and this bounds how often it is sent on."""
_FEWEST_RETURNS = 4


def proof_of(victim: Victim, census: Census) -> Proof | None:
    return next((proof for old, proof in census.ledger.proving if old == victim), None)


def why_kept(victim: Victim, machine: Machine, census: Census) -> Wait[DrainWait] | None:
    """Why an empty node's VM stays: it is the one place that its pods are known to run."""
    node, proof = machine.node, proof_of(victim, census)
    if not (node and machine.is_healthy and _can_be_kept(victim, machine, census)):
        return None
    if proof is None:
        is_due = victim.why is not Leaving.STALE and isinstance(victim, Drained)
        return _left_without_a_node(node, census) if is_due else None
    is_canary = bool(proof.canary and proof.new_node and census.canaries_left)
    has_new_node = is_canary or any(not each.stale for each in census.usable.values())
    if proof.awaits_node or not has_new_node:
        return None
    for baseline in (each for each in proof.workloads if lack(each, census)):
        unready = unready_successors(baseline, census)
        if any(_waits_for_it_to_go(pod, node, census) for pod in unready):
            is_canary = False  # The soak could never begin.
        elif not (unready and all(p.node for p in unready) and runs_on_new_node(baseline, census)):
            is_unplaced = any(pod.unschedulable for pod in unready)
            kind = DrainWait.SCHEDULER if is_unplaced else DrainWait.SUCCESSORS
            return Wait(kind, why_down(baseline, census))
    # The cordoned node may be just what keeps a gate closed.
    if not is_canary or ran_elsewhere(proof, census) or closed_gate(census):
        return None
    soaking = Cause("Soaking", f"The canary {proof.new_node} has yet to end its soak.")
    objection = next(map(checks.sentence, checks.objections(census)), None)
    return Wait(DrainWait.SUCCESSORS, objection or soaking)


def _left_without_a_node(node: Node, census: Census) -> Wait[DrainWait] | None:
    """A spare proves no image, so it stays only while a pod that left it has no node."""
    record, workloads = drain_record(node), census.snapshot.workloads
    has_just_emptied = record is not None and census.now < record.progress_at + PLACED_WITHIN
    for baseline in (each for each in census.ledger.displaced if lacks_a_node(each, census)):
        waiting = unready_successors(baseline, census)
        if has_just_emptied and not waiting:
            return Wait(DrainWait.SUCCESSORS, why_down(baseline, census))
        free = (pod for pod in waiting if not (pod.node or _waits_for_it_to_go(pod, node, census)))
        if any(fits_any(pod, [node], workloads) for pod in free):
            return Wait(DrainWait.ROOM, why_down(baseline, census))
    return None


def keep_ways_back(census: Census) -> Ledger:
    """A delete that never applied is called off if the VM has become the way back since.

    So is one whose node was dead or missing, and is back to have its hook.
    """
    ledger = census.ledger
    for victim in () if ledger.delete_operation else ledger.deleting:
        machine = census.machines.get(victim.uid)
        if machine is None or machine.is_deleting or may_arrive(victim.intent, census.now):
            continue
        hook = due_for(HookPoint.AFTER_DRAIN, victim, machine, census)
        if hook or why_kept(victim, machine, census):
            ledger = moves.keep(ledger, victim)
    return ledger


def _can_be_kept(victim: Victim, machine: Machine, census: Census) -> bool:
    """A delete that the cloud refused or dropped is judged again before it is repeated."""
    if isinstance(victim, Deleting):
        return census.can_take_back(victim, machine)
    return isinstance(victim, Drained)


def _waits_for_it_to_go(pod: Pod, node: Node, census: Census) -> bool:
    workloads = census.snapshot.workloads
    return (
        is_kept_out_by_spread(pod)
        or is_tied_to(node, pod, workloads)
        or lacks_a_disk_of(node, pod, workloads)
    )


def still_down(census: Census) -> list[Baseline]:
    """We moved these workloads under an attempt that was given up, and they are not back."""
    return [each for each in (*census.ledger.unmet, *census.ledger.excused) if lack(each, census)]


def is_starting(baseline: Baseline, census: Census) -> bool:
    since = census.now - census.policy.recovery_timeout
    return any(pod.created > since for pod in unready_successors(baseline, census))


def bad_nodes(census: Census) -> dict[str, Node]:
    """The nodes, by name, whose image has made pods sick. Empty once those pods are back."""
    halt, rollback = census.ledger.current.halt, census.ledger.rollback
    if halt and halt.sick_since:
        bad = [each for each in census.machines.values() if not each.stale]
    elif rollback and rollback.good == census.pool.image:
        bad = [each for each in census.machines.values() if each.instance.image == rollback.bad]
    else:
        return {}
    has_good_node = bool(census.usable.keys() - {each.uid for each in bad})
    is_needed = has_good_node and any(lack(each, census) for each in census.ledger.unmet)
    return {each.name: each.node for each in bad if each.node} if is_needed else {}


def returning_until(census: Census) -> datetime:
    attempt = census.ledger.current
    since = (attempt.halt and attempt.halt.sick_since) or attempt.since
    return since + max(census.policy.recovery_timeout, _RETURNED_EVERY * _FEWEST_RETURNS)


def pods_to_return(census: Census) -> list[Pod]:
    """Each is evicted by itself, since to cordon every bad node would break the pool's floor."""
    if census.now >= returning_until(census):
        return []
    return [
        pod
        for pod in _sick_on_bad_nodes(census)
        if census.now >= pod.created + _RETURNED_EVERY and not _refusal(pod, census)
    ]


def is_returning(census: Census) -> bool:
    is_due = census.now < returning_until(census)
    return is_due and any(not _refusal(pod, census) for pod in _sick_on_bad_nodes(census))


def why_not_returned(census: Census) -> Cause | None:
    return next(filter(None, (_refusal(pod, census) for pod in _sick_on_bad_nodes(census))), None)


def _sick_on_bad_nodes(census: Census) -> list[Pod]:
    """Those on a spare or a victim go with its drain."""
    bad, workloads = bad_nodes(census), census.snapshot.workloads
    drained = {each.name for each in census.ledger.tracked()}
    return [
        pod
        for baseline in (census.ledger.unmet if bad else ())
        for pod in unready_successors(baseline, census)
        if pod.node in bad and pod.node not in drained
        if verdict(pod, bad[pod.node], census.policy.drain, workloads).action is Action.EVICT
    ]


def _refusal(pod: Pod, census: Census) -> Cause | None:
    budgets = budgets_asked(pod, census.snapshot.workloads)
    return next((budget_spent(pod, each) for each in budgets if each.refuses(pod)), None)
