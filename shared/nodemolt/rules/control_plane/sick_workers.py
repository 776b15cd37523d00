"""A control plane rolls past a pod that is sick on a worker, as long as its workload serves."""

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.control_plane.kubelets import awaits_the_control_plane
from nodemolt.rules.drain.handover import why_no_handover
from nodemolt.rules.drain.only_home import is_lone, is_owed_a_node, live_pods
from nodemolt.rules.drain.pace import AWAITING_SUCCESSOR, CLOCKS_DIFFER, pacer_of
from nodemolt.rules.drain.record import has_begun
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.pods import Pod
from nodemolt.rules.facts.snapshot import Snapshot


def must_wait_for(pod: Pod, census: Census) -> bool:
    """A sick worker may neither delay its cure nor keep a spare."""
    if pod.unschedulable:
        return is_owed_a_node(pod, census.snapshot)
    if _is_starting(pod, census) or _is_in_pool(pod, census):
        return True
    if is_lone(pod, census.snapshot.workloads):
        return True
    return bool(census.victims) and not awaits_the_control_plane(pod.node, census)


def has_a_last_ready_pod(node: Node, census: Census) -> Cause | None:
    """Its replica came to a worker during this rollout and is not Ready, and it could follow.

    A drain that has begun keeps such a pod by itself.
    """
    is_due = census.ledger.started_at and not has_begun(node)
    for pod in live_pods(node, census.snapshot) if is_due else ():
        if (sick := _sick_replica(pod, census)) and _would_be_down(pod, census.snapshot):
            return Cause(
                AWAITING_SUCCESSOR,
                f"Pod {pod} is its workload's last Ready pod, since {sick.name} is not Ready on "
                f"{sick.node}. If that lasts, mend it, or cordon {sick.node} and delete it.",
            )
    return None


def _sick_replica(pod: Pod, census: Census) -> Pod | None:
    """Another node's drain waits for its successors, so they have their time to start."""
    began = census.ledger.started_at
    assert began
    assert pod.owner
    is_moving = any(each.name != pod.node for each in census.victims.values())
    for each in census.snapshot.workloads.workload(pod.namespace, pod.owner).pods:
        is_ours = each.created > began - CLOCKS_DIFFER and not each.is_terminating
        is_on_a_worker = each.node and not _is_in_pool(each, census)
        is_awaited = is_moving and _is_starting(each, census)
        if is_ours and is_on_a_worker and not (each.ready or is_awaited):
            return each
    return None


def _would_be_down(pod: Pod, snapshot: Snapshot) -> bool:
    policy, workloads = snapshot.policy.drain, snapshot.workloads
    pacer = pacer_of(pod, policy, workloads)
    is_handed_over = pacer and not why_no_handover(pod, pacer, policy, workloads)
    return pod.ready and is_lone(pod, workloads) and not is_handed_over


def _is_starting(pod: Pod, census: Census) -> bool:
    return census.now < pod.starting_since + census.policy.recovery_timeout / 2


def _is_in_pool(pod: Pod, census: Census) -> bool:
    return any(each.name == pod.node for each in census.machines.values())
