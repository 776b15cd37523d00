"""How many of one workload's Ready pods may leave a node now, so that it goes on serving.

A budget sets the pace where there is one. Otherwise the workload's own rolling update does. A pod
that a Deployment cannot do without is handed over: its successor starts first.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from nodemolt.rules.cause import Cause
from nodemolt.rules.drain.budgets import budgets_over
from nodemolt.rules.drain.handover import why_no_handover
from nodemolt.rules.drain.record import DrainRecord, drain_record
from nodemolt.rules.drain.successors import is_tied_to, pending, replicas_of
from nodemolt.rules.drain.verdicts import Action, verdict
from nodemolt.rules.facts.durations import spell
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.pods import HANDOVER, TEMPLATE_HASH, Budget, Handover, Pod, Reference
from nodemolt.rules.facts.policy import DrainPolicy
from nodemolt.rules.facts.replicas import Replicas
from nodemolt.rules.facts.snapshot import Workloads
from nodemolt.rules.marks import ours
from nodemolt.rules.phrases import count, some
from nodemolt.rules.record import replace
from nodemolt.rules.wait import DrainWait, Wait

CLOCKS_DIFFER = timedelta(seconds=15)
AWAITING_SUCCESSOR = "AwaitingSuccessor"


class Move(NamedTuple):
    """What is done now with one workload's pods on one node."""

    evict: Sequence[Pod] = ()
    hand_over: tuple[Pod, Handover] | None = None
    take_back: Pod | None = None
    wait: Wait[DrainWait] | None = None


def pacer_of(pod: Pod, policy: DrainPolicy, workloads: Workloads) -> Replicas | None:
    """The workload whose pace it keeps. None if it may be evicted whenever a budget lets it."""
    if pod.handover:
        return replicas_of(pod, workloads)
    if not (pod.ready and pod.owner):
        return None
    budgets = budgets_over(pod, workloads)
    if budgets and (TEMPLATE_HASH not in pod.labels or _keeps_one(budgets, pod, workloads)):
        return None
    replicas = replicas_of(pod, workloads)
    if replicas is None or (replicas.wanted > 1 and not budgets):
        return replicas
    may_hand_over = replicas.wanted and not why_no_handover(pod, replicas, policy, workloads)
    return replicas if may_hand_over else None


def needs_handover(pod: Pod, policy: DrainPolicy, workloads: Workloads) -> bool:
    """With its workload whole, it would still be handed over."""
    replicas = pacer_of(pod, policy, workloads)
    return bool(replicas and (replicas.wanted == 1 or _allows_none(budgets_over(pod, workloads))))


def move_for(
    pods: Sequence[Pod],
    replicas: Replicas,
    node: Node,
    record: DrainRecord,
    policy: DrainPolicy,
    workloads: Workloads,
    now: datetime,
) -> Move:
    """`pods` are those on the node that are due. They are judged as `replicas` shows them."""
    replicas = _after_min_ready(replicas, node, policy, now)
    uids, serving = {pod.uid for pod in pods}, replicas.serving
    here = [pod for pod in replicas.pods if pod.uid in uids and not pod.is_terminating]
    if released := next((pod for pod in here if pod.handover), None):
        return _end_handover(released, replicas)
    if not (here := [pod for pod in here if pod.ready]):
        return Move()
    if any(pod.handover for pod in serving):
        return Move(wait=_waiting_for(replicas, len(serving) + 1))

    held_back = {pod.uid: why_it_would_not_return(pod, replicas) for pod in here}
    if not (here := [pod for pod in here if not held_back[pod.uid]]):
        return Move(wait=Wait(DrainWait.SUCCESSORS, next(filter(None, held_back.values()))))

    budgets = budgets_over(here[0], workloads)
    floor = replicas.wanted - max(replicas.max_unavailable, 1)
    floor = max(0 if budgets else floor, min(replicas.wanted - 1, 1))
    floor -= sum(_is_stranded(pod, node, policy, workloads) for pod in replicas.unready)
    short = record.short.get(replicas.title)
    if short and record.started_at and now >= record.started_at + policy.timeout:
        floor = min(floor, replicas.wanted - short - 1)
    room = len(serving) - max(floor, 0)
    if room <= 0:
        return Move(wait=_waiting_for(replicas, floor + 1))
    if len(serving) > 1 and not _allows_none(budgets):
        return Move(evict=here[: min(room, len(serving) - 1)])
    if why_no_handover(here[0], replicas, policy, workloads):
        return Move(evict=here[:1])
    return Move(hand_over=(here[0], _handover(here[0], replicas, node)))


def why_it_would_not_return(pod: Pod, replicas: Replicas) -> Cause | None:
    if (ahead := replicas.holding_back(pod)) is None:
        return None
    return Cause(
        AWAITING_SUCCESSOR,
        f"{replicas} starts its pods in order, so it would not make {pod.name} again while "
        f"{ahead.name} is not Ready. If this lasts, mend {ahead.name}.",
    )


def _is_stranded(pod: Pod, node: Node, policy: DrainPolicy, workloads: Workloads) -> bool:
    """No wait makes it Ready. One that this drain has yet to evict may still start elsewhere."""
    if not is_tied_to(node, pod, workloads):
        return False
    return not pod.node or verdict(pod, node, policy, workloads).action is not Action.EVICT


def _after_min_ready(
    replicas: Replicas, node: Node, policy: DrainPolicy, now: datetime
) -> Replicas:
    """A pod elsewhere is unready for its `minReadySeconds`, as far as a drain can wait."""
    if not (wait := min(replicas.min_ready, policy.timeout / 2)):
        return replicas

    def as_counted(pod: Pod) -> Pod:
        is_young = pod.node != node.name and pod.ready_since and pod.ready_since > now - wait
        return replace(pod, ready=False) if is_young else pod

    return replace(replicas, pods=tuple(map(as_counted, replicas.pods)), min_ready=wait)


def shortages(
    paced: Iterable[Replicas], node: Node, record: DrainRecord, workloads: Workloads
) -> dict[str, int]:
    """Each can only fall once evictions have begun, so that this drain's own never count."""
    short = dict(record.short) if record.has_begun else {}
    for each in paced:
        was = short.get(each.title, 0)
        most = was if record.has_begun else _unready_by_itself(each, node, workloads)
        short[each.title] = min(most, each.wanted - len(each.serving))
    return {title: max(lack, 0) for title, lack in short.items()}


def _unready_by_itself(replicas: Replicas, node: Node, workloads: Workloads) -> int:
    """A pod that is younger than another drain, in any pool, may be a successor of that one's.

    If it succeeds a pod that was unready too, that drain has counted it. A drain that counted
    fewer saw the workload recover since.
    """
    if len(replicas.serving) >= replicas.wanted:
        return 0
    others = [each for each in workloads.all_nodes() if each.uid != node.uid and each.tainted_at]
    first = min(filter(None, (each.tainted_at for each in others)), default=None)
    older = sum(first is None or pod.created < first - CLOCKS_DIFFER for pod in replicas.unready)
    records = filter(None, map(drain_record, others))
    counts = (each.short[replicas.title] for each in records if replicas.title in each.short)
    return max(older, min(counts, default=0))


def paced_though_unready(pod: Pod, workloads: Workloads) -> Replicas | None:
    """It leaves at once, but other drains must learn that its workload was short before."""
    is_paced = not (pod.ready or pod.is_meant_to_end or budgets_over(pod, workloads))
    return replicas_of(pod, workloads) if is_paced else None


def _end_handover(pod: Pod, replicas: Replicas) -> Move:
    assert pod.handover
    if not replicas.wanted:
        return Move(take_back=pod)  # A budget could refuse its eviction for good.
    needed = min(pod.handover.ready, replicas.wanted)
    if not pod.ready or sum(each.uid != pod.uid for each in replicas.serving) >= needed:
        return Move(evict=[pod])
    kind, cause = _waiting_for(replicas, needed + 1)
    if kind is DrainWait.SCHEDULER:
        way_out = f"Or accept a gap, and annotate its template with {HANDOVER}=false."
        cause = Cause(cause.reason, f"{cause.message} {way_out}")
    return Move(wait=Wait(kind, cause))


def _handover(pod: Pod, replicas: Replicas, node: Node) -> Handover:
    assert pod.owner
    assert replicas.deployment
    return Handover(
        pool=ours(node).pool,
        deployment=replicas.deployment,
        replica_set=Reference(pod.owner.name, pod.owner_uid),
        template_hash=pod.labels[TEMPLATE_HASH],
        ready=len(replicas.serving),
    )


def _waiting_for(replicas: Replicas, needed: int) -> Wait[DrainWait]:
    unready = replicas.unready
    if unplaced := next((pod for pod in unready if pod.unschedulable), None):
        return Wait(DrainWait.SCHEDULER, pending(unplaced))
    lacks = f"not yet Ready for {spell(replicas.min_ready)}" if replicas.min_ready else "not Ready"
    which = f"{some(pod.name for pod in unready)} {lacks}" if unready else "no new pod yet"
    waiting = f"{replicas} must have {count(needed, 'Ready pod')} before it loses one ({which})."
    return Wait(DrainWait.SUCCESSORS, Cause(AWAITING_SUCCESSOR, waiting))


def _allows_none(budgets: Sequence[Budget]) -> bool:
    return len(budgets) == 1 and budgets[0].never_allows


def _keeps_one(budgets: Sequence[Budget], pod: Pod, workloads: Workloads) -> bool:
    """The budget is this workload's own, has room, and never lets its last pod go."""
    assert pod.owner
    if len(budgets) > 1:
        return True  # Kubernetes then refuses every eviction.
    [budget] = budgets
    if budget.never_allows or not budget.desired:
        return False
    controller = workloads.controller(pod.namespace, pod.owner)
    return controller is not None and controller.wanted == budget.expected
