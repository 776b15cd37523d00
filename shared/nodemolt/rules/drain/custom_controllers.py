"""The pace of a controller whose spec we cannot read: its pods go one at a time.

Nothing says how many it wants, and it may make a successor only some time after a pod has gone.
So a drain counts the pods when it begins, and waits up to `drain.timeout` for each to return.
"""

from collections.abc import Iterable

from nodemolt.rules.drain.budgets import budgets_over
from nodemolt.rules.drain.data import JUDGED_KINDS
from nodemolt.rules.drain.record import DrainRecord, drain_record
from nodemolt.rules.facts.pods import Pod
from nodemolt.rules.facts.replicas import Replicas
from nodemolt.rules.facts.snapshot import Workloads


def count_pods(due: Iterable[Pod], workloads: Workloads) -> dict[str, int]:
    """Only those with several pods are kept. An earlier drain may have taken one already."""
    own = {pod.workload: _live(pod, workloads) for pod in due if _is_paced(pod, workloads)}
    draining = (node for node in workloads.all_nodes() if node.tainted_at) if own else ()
    earlier = [record.counted for record in filter(None, map(drain_record, draining))]
    most = {name: max([n, *(each.get(name, 0) for each in earlier)]) for name, n in own.items()}
    return {name: pods for name, pods in most.items() if pods > 1}


def recount(due: Iterable[Pod], record: DrainRecord, workloads: Workloads) -> dict[str, int]:
    """A successor that has not been made by `drain.timeout` is no longer wanted."""
    now = {
        pod.workload: len(workloads.workload(pod.namespace, pod.owner).pods)
        for pod in due
        if pod.owner and pod.workload in record.counted
    }
    return {name: min(had, now.get(name, had)) for name, had in record.counted.items()}


def counted_replicas(pod: Pod, record: DrainRecord, workloads: Workloads) -> Replicas | None:
    if not (pod.workload in record.counted and pod.ready and _is_paced(pod, workloads)):
        return None
    assert pod.owner
    had, pods = record.counted[pod.workload], workloads.workload(pod.namespace, pod.owner).pods
    return Replicas(title=pod.workload, pods=pods, wanted=max(had, _live(pod, workloads)))


def _is_paced(pod: Pod, workloads: Workloads) -> bool:
    if pod.owner is None or pod.is_meant_to_end:
        return False
    is_built_in = pod.owner.api_version == "apps/v1" and pod.owner.kind in JUDGED_KINDS
    return not (is_built_in or pod.names_its_node or budgets_over(pod, workloads))


def _live(pod: Pod, workloads: Workloads) -> int:
    assert pod.owner
    pods = workloads.workload(pod.namespace, pod.owner).pods
    return sum(not each.is_terminating for each in pods)
