"""What would keep a node from being drained, known before it is cordoned."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.drain import holds
from nodemolt.rules.drain.budgets import budgets_asked, budgets_over
from nodemolt.rules.drain.data import (
    JUDGED_KINDS,
    LOCAL_VOLUME,
    all_is_waived,
    data_paths,
    says_discard,
)
from nodemolt.rules.drain.only_home import (
    earns_another_try,
    found_no_other,
    node_was_added,
    would_be_down_again,
)
from nodemolt.rules.drain.pace import needs_handover, pacer_of, why_it_would_not_return
from nodemolt.rules.drain.successors import pending
from nodemolt.rules.drain.verdicts import Action, Verdict, remaining, volumes_of
from nodemolt.rules.facts.nodes import DISCARD_DATA, Node
from nodemolt.rules.facts.pods import Budget, Pod, Volume
from nodemolt.rules.facts.selectors import allows
from nodemolt.rules.facts.snapshot import Snapshot, Workloads
from nodemolt.rules.ledger.states import StuckDrain
from nodemolt.rules.phrases import some
from nodemolt.rules.wait import DrainWait

BUDGET_SPENT = "BudgetSpent"
_KUBELET_LAG = timedelta(seconds=30)
_ROOM_MAY_COME_IN = timedelta(hours=1)
_ASKED_AGAIN_AFTER = timedelta(days=1)
"""Only another drain can show whether an operator would now lift its budget."""


def blocker(
    machine: Machine, stuck: StuckDrain | None, snapshot: Snapshot, *, retries: bool
) -> Cause | None:
    """It does not depend on the other nodes, as `zone_blocker` does."""
    node, policy, workloads = machine.node, snapshot.policy.drain, snapshot.workloads
    assert node
    if held := next(holds.node_holds(machine, snapshot), None):
        return held
    left = remaining(node, policy, workloads)
    if returned := next((each.cause for each in left if each.action is Action.BLOCK), None):
        return returned

    # A silent node's pods are down already: no budget keeps them up.
    if node.ready is None:
        return None
    if policy.on_timeout == "wait":
        for pod in (each.pod for each in left if each.action is Action.EVICT):
            if cause := budget_blocker(pod, stuck, snapshot, retries=retries):
                return cause
    if stuck is None or stuck.waited_for is DrainWait.ROOM:
        return found_no_other(node, stuck, snapshot)
    work = [each for each in holds.running_work(machine, snapshot) if stuck.was_held_by(each.pod)]
    if (
        work
        and policy.on_timeout == "wait"
        and (stuck.seconds or 0) >= policy.work_timeout.total_seconds()
    ):
        return holds.work_timed_out(work, node.name, policy)
    if late := next((e.pod for e in left if is_overdue(e.pod, snapshot.now)), None):
        return pod_stuck(late)
    if policy.on_timeout == "wait" and (held_back := _held_back(left, snapshot)):
        return held_back
    if stuck.waited_for is DrainWait.SCHEDULER:
        if earns_another_try(node, stuck, snapshot):
            return None
        return would_be_down_again(node, stuck, snapshot) or _still_no_room(stuck, snapshot)
    # A drain that a hidden blocker stopped is tried again after as long as it was stuck.
    visible = stuck.waited_for is DrainWait.VISIBLE_BLOCKER and policy.on_timeout == "wait"
    if not visible and snapshot.now < stuck.at + policy.timeout:
        return stuck.cause
    return _backing_off(node, stuck, snapshot)


def why_last(machine: Machine, snapshot: Snapshot) -> Iterator[Cause]:
    """Its drain may take long, or never end, and so must not keep the other nodes waiting."""
    is_heard = machine.node is not None and machine.node.ready is not None
    if is_heard and (work := holds.running_work(machine, snapshot)):
        yield holds.waiting_for(work, machine.name, snapshot.policy.drain)
    for pod, budget in unyielding_budgets(machine, snapshot):
        yield allows_none(pod, budget, "Its node is drained in case an operator then lifts it.")


def unyielding_budgets(machine: Machine, snapshot: Snapshot) -> Iterator[tuple[Pod, Budget]]:
    """The budgets that would keep the node's drain from ending, unless someone lifts them."""
    node = machine.node
    if node and node.ready is not None and snapshot.policy.drain.on_timeout == "wait":
        yield from (each for each in refusing_budgets(node, snapshot) if each[1].never_allows)


def data_guarded_by_budget(node: Node, snapshot: Snapshot) -> Cause | None:
    """An operator's pods are left to their budgets, and on a dead node no eviction asks those."""
    policy, workloads = snapshot.policy.drain, snapshot.workloads
    if all_is_waived(node, policy):
        return None
    for pod, *_ in remaining(node, policy, workloads):
        if pod.owner and pod.owner.kind not in JUDGED_KINDS and not says_discard(pod):
            standing = [each for each in budgets_over(pod, workloads) if each.never_allows]
            if standing and (paths := data_paths(pod)):
                return Cause(
                    LOCAL_VOLUME,
                    f"{node.name} is dead, but pod {pod} has data in {paths[0]}, and its operator "
                    f"has not lifted PodDisruptionBudget {standing[0]}. Mend the node, or give the "
                    f"data up: kubectl annotate node {node.name} {DISCARD_DATA}=true",
                )
    return None


def refusing_budgets(node: Node, snapshot: Snapshot) -> Iterator[tuple[Pod, Budget]]:
    for pod, action, _, _ in remaining(node, snapshot.policy.drain, snapshot.workloads):
        if action is Action.EVICT:
            budgets = budgets_asked(pod, snapshot.workloads)
            refusing = [(pod, budget) for budget in budgets if budget.refuses(pod)]
            if refusing and not needs_handover(pod, snapshot.policy.drain, snapshot.workloads):
                yield from refusing


def _held_back(left: Sequence[Verdict], snapshot: Snapshot) -> Cause | None:
    causes = (
        why_it_would_not_return(pod, replicas)
        for pod, action, _, _ in left
        if action is Action.EVICT
        if (replicas := pacer_of(pod, snapshot.policy.drain, snapshot.workloads))
    )
    return next(filter(None, causes), None)


def no_room_twice(node: Node, stuck: Iterable[StuckDrain], snapshot: Snapshot) -> Cause | None:
    """One pod may have needs of its own. After two, each further try only takes a replica down."""
    tries = [
        (each, cause)
        for each in stuck
        if each.waited_for is DrainWait.SCHEDULER and (cause := _still_no_room(each, snapshot))
    ]
    for pod, *_ in remaining(node, snapshot.policy.drain, snapshot.workloads) if tries[1:] else ():
        if (causes := [cause for each, cause in tries if each.was_held_by(pod.workload)])[1:]:
            return causes[0]
    return None


def _still_no_room(stuck: StuckDrain, snapshot: Snapshot) -> Cause | None:
    """The Pending pod came back to the node, so only another drain can show a change."""
    again = stuck.at + _ROOM_MAY_COME_IN * 2 ** min(stuck.times - 1, 5)
    if snapshot.now >= again or (stuck.times == 1 and node_was_added(stuck, snapshot)):
        return None
    return Cause(
        stuck.cause.reason,
        f"{stuck.cause.message} The drain is tried again on {again:%Y-%m-%d} at {again:%H:%M} UTC, "
        f"or with: nodemolt retry {snapshot.name}",
    )


def _backing_off(node: Node, stuck: StuckDrain, snapshot: Snapshot) -> Cause | None:
    """A blocker that clears whenever the node is given back comes from our own drain."""
    until = stuck.at + snapshot.policy.drain.timeout * 2 ** min(stuck.times - 2, 6)
    if stuck.times <= 2 or snapshot.now >= until:
        return None
    if node_was_added(stuck, snapshot):
        return None
    return Cause(
        "DrainStuck",
        f"The drain of {node.name} was stuck {stuck.times} times, so its pods may have nowhere "
        f"else to run. It is tried again at {until:%H:%M} UTC, or when a node is added. "
        f"The last time: {stuck.cause.message}",
    )


def zone_bound_pods(node: Node, snapshot: Snapshot) -> list[Pod]:
    """Those that a drain would move, now or after a wait, and that cannot go just anywhere."""
    if node.ready is None:
        return []
    workloads = snapshot.workloads
    return [
        pod
        for pod, action, _, _ in remaining(node, snapshot.policy.drain, workloads)
        if action is Action.EVICT or (action is Action.LET_FINISH and not pod.is_meant_to_end)
        if pod.placement.names_a_zone or _pinned(pod, node, workloads)
    ]


def zone_blocker(
    node: Node, bound: Sequence[Pod], peers: Sequence[Node], workloads: Workloads
) -> Cause | None:
    """`peers` are the usable nodes that would be left."""
    if stranded := next((pod for pod in bound if _strands(pod, node, peers, workloads)), None):
        return Cause(
            "ZoneBound",
            f"Pod {stranded} is bound to zone {node.zone or 'of its volume'}, where the pool has "
            "no other usable node. Raise maxSurge to the number of zones, or add a node there.",
        )
    return None


def is_overdue(pod: Pod, now: datetime) -> bool:
    return pod.deadline is not None and now > pod.deadline + _KUBELET_LAG


def budgets_overlap(pod: Pod, budgets: Sequence[Budget]) -> Cause:
    return Cause(
        "BudgetsOverlap",
        f"Pod {pod} is selected by more than one PodDisruptionBudget ({some(budgets)}), "
        "so Kubernetes refuses to evict it. Change their selectors so that only one matches.",
    )


def unplaced_under(budget: Budget, workloads: Workloads) -> Cause | None:
    """A budget that waits for a Pending pod is not to blame."""
    unplaced = (p for p in workloads.pending(budget.namespace) if budget.selector.matches(p.labels))
    return next(map(pending, unplaced), None)


def budget_spent(pod: Pod, budget: object) -> Cause:
    advice = "mend that workload's unready pods or relax the budget"
    if not pod.ready:
        advice = "delete that unready pod, or set unhealthyPodEvictionPolicy to AlwaysAllow"
    refuses = f"PodDisruptionBudget {budget} does not allow the eviction of pod {pod} now."
    return Cause(BUDGET_SPENT, f"{refuses} If this lasts, {advice}.")


def pod_stuck(pod: Pod) -> Cause:
    return Cause(
        "PodStuck",
        f"Pod {pod} is still terminating after its grace period. "
        "Look at its finalizers and its kubelet.",
    )


def allows_none(pod: Pod, budget: Budget, outlook: str) -> Cause:
    return Cause(
        "BudgetAllowsNone",
        f"PodDisruptionBudget {budget} needs {budget.desired} of {budget.expected} pods, so it "
        f"refuses the eviction of pod {pod}. {outlook}",
    )


def budget_blocker(
    pod: Pod, stuck: StuckDrain | None, snapshot: Snapshot, *, retries: bool = False
) -> Cause | None:
    """A budget's numbers prove nothing until a drain was stuck: it may refill, or be lifted."""
    budgets = budgets_asked(pod, snapshot.workloads)
    if len(budgets) > 1:
        return budgets_overlap(pod, budgets)
    if not (stuck and budgets and (budget := budgets[0]).refuses(pod)):
        return None
    if needs_handover(pod, snapshot.policy.drain, snapshot.workloads):
        return None
    if not budget.never_allows:
        return unplaced_under(budget, snapshot.workloads) or budget_spent(pod, budget)
    if not stuck.was_held_by(budget):
        return None  # Its operator had lifted it for the drain, and has put it back since.
    if stuck.times == 1 and node_was_added(stuck, snapshot):
        return None  # The operator may have lacked a node to move its replica to.
    again, when = stuck.at + _ASKED_AGAIN_AFTER * 2 ** min(stuck.times - 1, 3), ""
    if retries:
        if snapshot.now >= again:
            return None
        when = f" on {again:%Y-%m-%d} at {again:%H:%M} UTC, or"
    return allows_none(
        pod,
        budget,
        "A drain did not get it lifted. Add a replica, or relax the budget. If an operator owns "
        f"it, see why that does not let the pod go; the drain is tried again{when} with: "
        f"nodemolt retry {snapshot.name}",
    )


def _pinned(pod: Pod, node: Node, workloads: Workloads) -> list[Volume]:
    return [v for v in volumes_of(pod, workloads) if v.affinity and not v.is_local_to(node)]


def _strands(pod: Pod, node: Node, peers: Sequence[Node], workloads: Workloads) -> bool:
    pinned, by_choice = _pinned(pod, node, workloads), pod.placement.names_a_zone
    return not any(
        all(allows(volume.affinity, peer.name, peer.labels) for volume in pinned)
        and (not by_choice or peer.zone == node.zone or pod.placement.selects(peer))
        for peer in peers
    )
