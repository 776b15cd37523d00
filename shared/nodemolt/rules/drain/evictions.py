"""One pass over a cordoned node: which pods to evict now, and whether it is empty."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import Enum
from typing import NamedTuple

from msgspec import Struct

from nodemolt.rules.cause import Cause
from nodemolt.rules.drain import blockers, pace, traffic
from nodemolt.rules.drain.budgets import budgets_over, worth_asking
from nodemolt.rules.drain.custom_controllers import count_pods, counted_replicas, recount
from nodemolt.rules.drain.data import data_of, key_of, says_discard
from nodemolt.rules.drain.record import DrainRecord, drain_record
from nodemolt.rules.drain.successors import replicas_of
from nodemolt.rules.drain.verdicts import (
    Action,
    Verdict,
    is_newcomer,
    lineage,
    remaining,
    verdicts,
)
from nodemolt.rules.facts.durations import patience, spell
from nodemolt.rules.facts.nodes import Node, Phase
from nodemolt.rules.facts.pods import Pod
from nodemolt.rules.facts.policy import DrainPolicy
from nodemolt.rules.facts.snapshot import Workloads
from nodemolt.rules.marks import ours
from nodemolt.rules.phrases import some
from nodemolt.rules.record import replace
from nodemolt.rules.wait import DrainWait, Wait

LONGEST_RETRY = 5.0


class DrainPass(Struct, frozen=True, kw_only=True):
    phase: Phase
    record: DrainRecord
    verdicts: Sequence[Verdict] = ()
    evictions: Sequence[Verdict] = ()
    """These need nothing but their budgets' leave."""
    refusals: "Sequence[EvictionRefusal]" = ()
    """These are foreseen, so their evictions are not asked for."""
    paced: Sequence[Sequence[Verdict]] = ()
    """These are each one workload's. Under its Lease, `move_for` says again what to do."""
    next_look: float = LONGEST_RETRY
    """The next pass is due in this many seconds, unless a pod changes sooner."""


class WhyRefused(Enum):
    BUDGET_SPENT = "spent"
    BUDGETS_OVERLAP = "overlap"
    THROTTLED = "throttled"
    OTHER = "other"


class EvictionRefusal(NamedTuple):
    pod: Pod
    why: WhyRefused
    detail: str
    retry_after: float = 0


def is_ours_to_drain(node: Node, pool_key: str) -> bool:
    draining = node.phase in (Phase.CORDONED, Phase.DRAINING)
    return draining and node.cordoned and ours(node).pool == pool_key


def drain_pass(
    node: Node, record: DrainRecord, policy: DrainPolicy, workloads: Workloads, now: datetime
) -> DrainPass:
    is_held = record.held_since or (record.was_unready and node.ready and not record.has_begun)
    judged = [] if is_held else verdicts(node, policy, workloads)
    if is_held or any(each.action.holds_node for each in judged):
        held = replace(record.waiting(None), held_since=record.held_since or now)
        return DrainPass(phase=Phase(node.phase or ""), record=held)

    # The pool's step gives the time of its request, which may have been long on its way.
    beginning, started_at = not record.has_begun, record.started_at or now
    left_at = record.left_seen_at or now
    record = replace(record, started_at=started_at, left_seen_at=left_at)
    delay = max(started_at, left_at) + policy.load_balancer_delay - now
    if beginning and delay > timedelta():
        record = record.waiting(traffic.leaving(node))
        return DrainPass(phase=Phase.CORDONED, record=record, next_look=delay.total_seconds())

    left = [each for each in judged if each.action is not Action.SKIP]
    work = work_in(left)
    due = _due(left)
    if beginning:
        given_up = (
            key_of(data)
            for each in left
            if says_discard(each.pod)
            for data in data_of(each.pod, node, workloads)
        )
        discarded = tuple(sorted({*record.discarded, *given_up}))
        record = replace(
            record,
            discarded=discarded,
            counted=count_pods((e.pod for e in left if e.action is Action.EVICT), workloads),
        )
    elif now >= record.progress_at + policy.timeout:
        record = replace(record, counted=recount((each.pod for each in due), record, workloads))
    record = _with_newcomers(record, [e.pod for e in left if is_newcomer(e.pod, node, record)])
    pacers = {
        pod.uid: pace.pacer_of(pod, policy, workloads) or counted_replicas(pod, record, workloads)
        for pod, *_ in left
    }
    unready = (pace.paced_though_unready(each.pod, workloads) for each in due)
    distinct = {each.title: each for each in (*pacers.values(), *unready) if each}
    record = replace(record, short=pace.shortages(distinct.values(), node, record, workloads))
    if record.least_left is None or work < record.least_left:
        record = replace(record, least_left=work, progress_at=now)
    idle = now - record.progress_at

    forced = policy.on_timeout == "force" and (record.forced or idle >= policy.timeout)
    record = replace(record, forced=forced)

    grace = traffic.grace_left(node, record, policy, workloads, now)
    evictions: list[Verdict] = []
    groups: dict[str, list[Verdict]] = {}
    for each in due:
        if (replicas := pacers[each.pod.uid]) and node.ready and not forced:
            groups.setdefault(replicas.title, []).append(each)
        elif not (grace and traffic.takes_local_traffic(each.pod, workloads)):
            evictions.append(each)
    refused: list[Verdict] = []
    # The first pass asks for every pod, which is how some operators learn of a drain.
    if not (beginning or forced):
        asked = worth_asking([each.pod for each in evictions], workloads, idle, now)
        refused = [each for each in evictions if each.pod.uid not in asked]
        evictions = [each for each in evictions if each.pod.uid in asked]
    moves = [
        (group, move_now(group, node, record, policy, workloads, now)) for group in groups.values()
    ]
    paced = [group for group, move in moves if move.evict or move.hand_over or move.take_back]
    going = [*evictions, *refused, *(each for group in paced for each in group)]
    held_up = next((move.wait for _, move in moves if move.wait), None)
    held_up = held_up or (traffic.leaving(node) if grace and due else None)

    if left:
        wait: Wait[DrainWait] | None = _waiting_on_pods(left, going, held_up, now)
    else:
        wait = traffic.leaving(node) if grace else _waiting_on_volumes(node, judged, workloads)
    if wait and not (left or grace) and idle >= policy.volume_timeout:
        late = f"Its volumes are still attached after {spell(policy.volume_timeout)}; the VM goes."
        record = record.waiting(Wait(DrainWait.CLOUD, Cause("VolumeTimeout", late)))
        return DrainPass(phase=Phase.EMPTY, record=record)
    # Even an empty node shows DRAINING first, for those who follow ducklett's phases.
    done = wait is None and not beginning
    only_awaiting = bool(left) and not due and any(each.action is Action.AWAIT for each in left)
    look = LONGEST_RETRY if only_awaiting else patience(idle, LONGEST_RETRY) if wait else 0
    return DrainPass(
        phase=Phase.EMPTY if done else Phase.DRAINING,
        record=record.waiting(wait),
        verdicts=judged,
        evictions=evictions,
        refusals=[EvictionRefusal(each.pod, WhyRefused.BUDGET_SPENT, "") for each in refused],
        paced=paced,
        next_look=min(look, grace or look),
    )


def _with_newcomers(record: DrainRecord, pods: Sequence[Pod]) -> DrainRecord:
    return replace(
        record,
        evict_once=(*record.evict_once, *(pod.uid for pod in pods)),
        tried=(*record.tried, *sorted(set(map(lineage, pods)))),
    )


def work_in(left: Sequence[Verdict]) -> int:
    """An eviction and a pod's exit each count as progress; a pod that keeps returning does not."""
    return sum(1 if each.action is Action.AWAIT else 2 for each in left)


def is_advancing(node: Node, policy: DrainPolicy, workloads: Workloads, now: datetime) -> bool:
    """A pod is within its grace period, or has just gone and the record has yet to say so."""
    left, record = remaining(node, policy, workloads), drain_record(node)
    if any(pod.is_terminating and not blockers.is_overdue(pod, now) for pod, *_ in left):
        return True
    if record is None or record.least_left is None or record.waits_for is not DrainWait.PODS:
        return False
    return work_in(left) < record.least_left


def move_now(
    group: Sequence[Verdict],
    node: Node,
    record: DrainRecord,
    policy: DrainPolicy,
    workloads: Workloads,
    now: datetime,
) -> pace.Move:
    """A successor may start while the load balancers still need the old pod."""
    pods = [each.pod for each in group]
    counted = counted_replicas(pods[0], record, workloads)
    if (replicas := counted or replicas_of(pods[0], workloads)) is None:
        return pace.Move()
    move = pace.move_for(pods, replicas, node, record, policy, workloads, now)
    is_early = move.evict and traffic.grace_left(node, record, policy, workloads, now)
    if is_early and traffic.takes_local_traffic(move.evict[0], workloads):
        return pace.Move(wait=traffic.leaving(node))
    return move


def _due(left: Sequence[Verdict]) -> list[Verdict]:
    """The other pods may need the critical ones until they have stopped."""
    first = [each for each in left if not each.pod.is_critical] or left
    return [each for each in first if each.action is Action.EVICT]


def grace_for(pod: Pod, policy: DrainPolicy) -> int | None:
    """None is the pod's own."""
    cap = policy.max_grace_period
    if cap is None or pod.grace_period <= cap.total_seconds():
        return None
    # Zero would drop the pod from the API while its containers still run.
    return max(int(cap.total_seconds()), 1)


def explain(refusals: Sequence[EvictionRefusal], workloads: Workloads) -> Wait[DrainWait]:
    """The refusal that most needs a person."""
    order = (
        WhyRefused.BUDGETS_OVERLAP,
        WhyRefused.OTHER,
        WhyRefused.BUDGET_SPENT,
        WhyRefused.THROTTLED,
    )
    pod, why, detail, _ = min(refusals, key=lambda refusal: order.index(refusal.why))
    if why is WhyRefused.THROTTLED:
        throttled = f"The apiserver is throttling the eviction of {pod}."
        return Wait(DrainWait.HIDDEN_BLOCKER, Cause("EvictionThrottled", throttled))
    if why is WhyRefused.OTHER:
        refused = f"The apiserver refused to remove pod {pod}: {detail}"
        return Wait(DrainWait.HIDDEN_BLOCKER, Cause("EvictionRefused", refused))
    budgets = budgets_over(pod, workloads)
    if why is WhyRefused.BUDGETS_OVERLAP:
        return Wait(DrainWait.VISIBLE_BLOCKER, blockers.budgets_overlap(pod, budgets))
    if budgets and (unplaced := blockers.unplaced_under(budgets[0], workloads)):
        return Wait(DrainWait.SCHEDULER, unplaced)
    spent = blockers.budget_spent(pod, budgets[0] if budgets else detail)
    return Wait(DrainWait.VISIBLE_BLOCKER, spent)


def _waiting_on_pods(
    left: Sequence[Verdict],
    going: Sequence[Verdict],
    held_up: Wait[DrainWait] | None,
    now: datetime,
) -> Wait[DrainWait]:
    if stays := next((each.cause for each in left if each.cause), None):
        return Wait(DrainWait.HIDDEN_BLOCKER, stays)
    if late := next((e.pod for e in left if blockers.is_overdue(e.pod, now)), None):
        return Wait(DrainWait.VISIBLE_BLOCKER, blockers.pod_stuck(late))
    if going:
        evicting = f"Evicting {some(each.pod for each in going)}."
        return Wait(DrainWait.PODS, Cause("Evicting", evicting))
    stopping = [each.pod for each in left if each.action is Action.AWAIT]
    if held_up and not stopping:
        return held_up
    waiting = f"Waiting for {some(stopping or (each.pod for each in left))} to stop."
    return Wait(DrainWait.PODS, Cause("PodsStopping", waiting))


def _waiting_on_volumes(
    node: Node, judged: Sequence[Verdict], workloads: Workloads
) -> Wait[DrainWait] | None:
    if node.ready is None:
        return None  # No kubelet is there to unmount them.
    staying = [
        volume
        for pod, *_ in judged
        if not pod.is_finished
        for claim in (*pod.claims, *pod.ephemeral_claims)
        if (volume := workloads.volume(pod.namespace, claim))
    ]
    names = {volume.name for volume in staying}
    handles = tuple(volume.handle for volume in staying if volume.handle)
    attached = [name for name in workloads.attachments(node.name) if name not in names] or [
        name for name in node.attached if not name.endswith(handles)
    ]
    if not attached:
        return None
    detaching = f"Waiting for volume {some(attached)} to detach."
    return Wait(DrainWait.CLOUD, Cause("VolumesAttached", detaching))
