"""A control plane rolls past a pod that is sick on a worker, as long as its workload serves."""

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.control_plane.kubelets import awaits_the_control_plane
from nodemolt.rules.drain.only_home import is_lone, is_owed_a_node, live_pods
from nodemolt.rules.drain.pace import AWAITING_SUCCESSOR, CLOCKS_DIFFER, needs_handover
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.pods import Pod


def must_wait_for(pod: Pod, census: Census) -> bool:
    """A sick worker may neither delay its cure nor keep a spare."""
    if pod.unschedulable:
        return is_owed_a_node(pod, census.snapshot)
    if not _has_had_time_elsewhere(pod, census) or is_lone(pod, census.snapshot.workloads):
        return True
    return bool(census.victims) and not awaits_the_control_plane(pod.node, census)


def has_a_last_ready_pod(node: Node, census: Census) -> Cause | None:
    """Its replica fell sick on a worker during this rollout, and it could well follow."""
    if (began := census.ledger.started_at) is None:
        return None
    workloads = census.snapshot.workloads
    for pod in live_pods(node, census.snapshot):
        assert pod.owner
        sick = [
            each
            for each in workloads.workload(pod.namespace, pod.owner).pods
            if each.node and not (each.ready or each.is_terminating)
            if each.created > began - CLOCKS_DIFFER and _has_had_time_elsewhere(each, census)
        ]
        is_last = sick and pod.ready and is_lone(pod, workloads)
        if is_last and not needs_handover(pod, census.policy.drain, workloads):
            return Cause(
                AWAITING_SUCCESSOR,
                f"Pod {pod} is its workload's last Ready pod, since {sick[0].name} is not Ready on "
                f"{sick[0].node}. Mend that pod, or cordon {sick[0].node} and delete it.",
            )
    return None


def _has_had_time_elsewhere(pod: Pod, census: Census) -> bool:
    is_starting = census.now < pod.starting_since + census.policy.recovery_timeout / 2
    return not (is_starting or any(each.name == pod.node for each in census.machines.values()))
