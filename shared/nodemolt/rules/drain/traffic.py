"""How long a node that has left the load balancers may still get their requests."""

from datetime import datetime

from nodemolt.rules.cause import Cause
from nodemolt.rules.drain.record import DrainRecord
from nodemolt.rules.facts.nodes import OUT_OF_LOAD_BALANCERS, Node
from nodemolt.rules.facts.pods import Pod
from nodemolt.rules.facts.policy import DrainPolicy
from nodemolt.rules.facts.snapshot import Workloads
from nodemolt.rules.marks import ours
from nodemolt.rules.wait import DrainWait, Wait


def grace_left(
    node: Node, record: DrainRecord, policy: DrainPolicy, workloads: Workloads, now: datetime
) -> float:
    """The seconds. A node that is not Ready, or that others had labelled out, is out already."""
    is_leaving = node.ready and f"label:{OUT_OF_LOAD_BALANCERS}" in ours(node).previous
    if not (is_leaving and record.left_seen_at):
        return 0
    left = (record.left_seen_at + policy.load_balancer_grace - now).total_seconds()
    return left if left > 0 and has_load_balancer(workloads) else 0


def has_load_balancer(workloads: Workloads) -> bool:
    return any(each.is_load_balancer for each in workloads.services())


def takes_local_traffic(pod: Pod, workloads: Workloads) -> bool:
    """Without it, its node would drop what a load balancer still sends."""
    return pod.ready and any(
        each.is_load_balancer and each.is_local and each.selects(pod)
        for each in workloads.services()
    )


def leaving(node: Node) -> Wait[DrainWait]:
    waiting = f"Waiting for the load balancers to drop {node.name}."
    return Wait(DrainWait.CLOUD, Cause("LeavingLoadBalancers", waiting))
