"""What a drain does about each pod, and why."""

from collections.abc import Iterator
from datetime import timedelta
from enum import Enum
from typing import NamedTuple

from nodemolt.rules.cause import Cause
from nodemolt.rules.drain import work
from nodemolt.rules.drain.budgets import budgets_over
from nodemolt.rules.drain.data import data_of, is_waived, name_of, would_be_lost
from nodemolt.rules.drain.record import DrainRecord, drain_record
from nodemolt.rules.facts.nodes import (
    CLUSTER_API_MACHINE,
    CORDON_TAINT,
    UNSCHEDULABLE_TAINT,
    Node,
    Taint,
)
from nodemolt.rules.facts.pods import HOOK, HOOKS_NAMESPACE, Pod, Volume, title
from nodemolt.rules.facts.policy import DrainPolicy
from nodemolt.rules.facts.snapshot import Workloads

_RETURNED = "came back to the cordoned node, with more of its like than their budget can lose"
_SCHEDULER_LAG = timedelta(seconds=30)
"""It also allows for the difference between our clock and the apiserver's."""


class Action(Enum):
    SKIP = "skip"
    AWAIT = "await"
    EVICT = "evict"
    BLOCK = "block"
    """The drain cannot end, but the other pods go."""
    KEEP_DATA = "keep data"
    KEEP_POD = "keep"
    LET_FINISH = "let finish"

    @property
    def holds_node(self) -> bool:
        """No pod at all is evicted from it."""
        return self in (Action.KEEP_DATA, Action.KEEP_POD, Action.LET_FINISH)


class Verdict(NamedTuple):
    pod: Pod
    action: Action
    reason: str
    cause: Cause | None = None
    """It is set if only a person can move the pod."""


def verdict(pod: Pod, node: Node, policy: DrainPolicy, workloads: Workloads) -> Verdict:
    """The order matters: data outlasts any state of its pod, and work any leave to stay."""
    if pod.is_mirror:
        return Verdict(pod, Action.SKIP, "static pod: it stops with its node")
    if pod.is_daemon:
        return Verdict(pod, Action.SKIP, "DaemonSet pod: it serves the node until the end")
    if policy.excludes(pod):
        return Verdict(pod, Action.SKIP, "named in drain.excludePods")
    if pod.namespace == HOOKS_NAMESPACE and HOOK in pod.labels:
        return Verdict(pod, Action.SKIP, "a hook's pod: its Job starts another if need be")

    data = list(data_of(pod, node, workloads))
    if kept := next((each for each in data if not is_waived(each, pod, node, policy)), None):
        cause = would_be_lost(kept, pod, node)
        return Verdict(pod, Action.KEEP_DATA, f"keeps data in {name_of(kept)}", cause)

    if pod.is_finished:
        return Verdict(pod, Action.SKIP, "finished: nothing is running")
    if not pod.is_terminating and (stays := _cannot_come_back(pod, node, policy)):
        return stays

    if CLUSTER_API_MACHINE in node.annotations and pod.labels.get(work.CLUSTER_API_DRAIN) == "skip":
        return Verdict(pod, Action.SKIP, "labelled for Cluster API's drain to skip")
    if pod.is_terminating:
        return Verdict(pod, Action.AWAIT, "already shutting down")
    if _came_back(pod, node):
        if policy.on_timeout == "wait" and _budget_needs(pod, node, workloads):
            advice = f"Remove its toleration of {CORDON_TAINT}, or relax the budget."
            cause = Cause("PodsReturn", f"Pod {pod} {_RETURNED}. {advice}")
            return Verdict(pod, Action.BLOCK, _RETURNED, cause)
        return Verdict(pod, Action.SKIP, "ignores the cordon and came after evictions began")
    if data:
        return Verdict(pod, Action.EVICT, f"{name_of(data[0])} is discarded")
    if pod.owner is None:
        return Verdict(pod, Action.EVICT, "bare pod: no controller will recreate it")
    return Verdict(pod, Action.EVICT, f"its {pod.owner.kind} replaces it")


def _cannot_come_back(pod: Pod, node: Node, policy: DrainPolicy) -> Verdict | None:
    if why := work.why_it_must_finish(pod):
        if pod.phase == "Pending" and node.ready is False:
            return None  # It has not begun, and cannot begin here.
        record = drain_record(node)
        if record and record.evicts_work and policy.on_timeout == "force":
            return Verdict(pod, Action.EVICT, f"{why}, but drain.workTimeout has passed")
        return Verdict(pod, Action.LET_FINISH, why)
    if not (pod.has_owner or policy.unowned_pods == "evict" or work.is_safe_to_evict(pod)):
        return Verdict(pod, Action.KEEP_POD, "has no owner", work.unowned(pod))
    return None


def verdicts(node: Node, policy: DrainPolicy, workloads: Workloads) -> list[Verdict]:
    return [verdict(pod, node, policy, workloads) for pod in workloads.pods_on(node.name)]


def remaining(node: Node, policy: DrainPolicy, workloads: Workloads) -> list[Verdict]:
    """The pods that keep a drain from ending."""
    return [each for each in verdicts(node, policy, workloads) if each.action is not Action.SKIP]


def volumes_of(pod: Pod, workloads: Workloads) -> Iterator[Volume]:
    return filter(None, (workloads.volume(pod.namespace, claim) for claim in pod.claims))


def _ignores_cordon(pod: Pod, node: Node) -> bool:
    """It tolerates our taints, or its operator put it here without the scheduler."""
    return _tolerates_cordon(pod) or _was_placed_late(pod, node)


def is_newcomer(pod: Pod, node: Node, record: DrainRecord) -> bool:
    """It ignores the cordon, but its workload has yet to come back after an eviction."""
    return lineage(pod) not in record.tried and _ignores_cordon(pod, node)


def lineage(pod: Pod) -> str:
    """What it shares with its successors. An operator may make a new owner for each of them."""
    if pod.owner and pod.owner.api_version != "apps/v1":
        return title(pod.owner.kind, pod.namespace, "")
    return pod.workload


def _tolerates_cordon(pod: Pod) -> bool:
    keys = (UNSCHEDULABLE_TAINT, CORDON_TAINT)
    return all(pod.placement.tolerates(Taint(key, "NoSchedule")) for key in keys)


def _was_placed_late(pod: Pod, node: Node) -> bool:
    return bool(pod.owner and (since := node.tainted_at) and pod.created > since + _SCHEDULER_LAG)


def _came_back(pod: Pod, node: Node) -> bool:
    if not _ignores_cordon(pod, node):
        return False
    if (since := node.cordoned_at) and pod.created < since:
        return False  # Someone may have lifted the cordon for a while, and we did not see it.
    record = drain_record(node)
    if not (record and record.has_begun) or is_newcomer(pod, node, record):
        return False
    return pod.uid not in record.evict_once


def _budget_needs(pod: Pod, node: Node, workloads: Workloads) -> bool:
    """Pods that came back go with the VM, so there may be no more of them than a budget allows."""
    if not pod.ready or pod.is_terminating:
        return False
    back = [
        each
        for each in workloads.pods_on(node.name)
        if each.namespace == pod.namespace and each.ready and not each.is_terminating
        if _came_back(each, node)
    ]
    return any(
        sum(budget.selector.matches(each.labels) for each in back) > budget.allowed
        for budget in budgets_over(pod, workloads)
    )
