"""When a new node is fit to take an old one's pods. Ready is not enough."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.facts.durations import spell
from nodemolt.rules.facts.nodes import AUTOSCALER_DELETION, CORDON_TAINT, UNSCHEDULABLE_TAINT, Node
from nodemolt.rules.facts.pool import Lifecycle
from nodemolt.rules.facts.snapshot import Snapshot
from nodemolt.rules.phrases import some
from nodemolt.rules.wait import SpareWait, Wait

STATE_TAINTS = ("node.kubernetes.io/", "node.cloudprovider.", CORDON_TAINT, AUTOSCALER_DELETION)


def why_unusable(
    machine: Machine, usual: Collection[str], new_nodes: int, snapshot: Snapshot
) -> Wait[SpareWait] | None:
    node = machine.node
    if node is None:
        return Wait(SpareWait.NODE, Cause("NoNode", "has not registered a Node"))
    if not machine.is_serving:
        return Wait(SpareWait.OTHER, Cause("NotReady", machine.why_not_serving()))
    if taints := start_up_taints(node, usual):
        return Wait(SpareWait.OTHER, Cause("StartUpTaints", f"still has the taint {some(taints)}"))
    if _awaits_its_route(node, snapshot):
        return Wait(SpareWait.OTHER, Cause("NoRoute", "has no route to its pods yet"))
    if snapshot.now < min_ready_ends(node, snapshot):
        too_new = f"has not yet been Ready for {spell(snapshot.policy.min_ready)}"
        return Wait(SpareWait.MIN_READY, Cause("MinReady", too_new))
    if daemons := sorted(set(_missing_daemons(node, new_nodes, snapshot))):
        missing = f"has no Ready pod of DaemonSet {some(daemons)}"
        return Wait(SpareWait.DAEMONS, Cause("DaemonSetPods", missing))
    # An extension can still fail after the node has joined.
    if machine.instance.lifecycle is Lifecycle.CREATING:
        return Wait(SpareWait.PROVISIONING, Cause("Provisioning", "is still being provisioned"))
    return None


def _awaits_its_route(node: Node, snapshot: Snapshot) -> bool:
    """Unless cloud-node-manager has --wait-routes, no taint shows that the route is missing."""
    return not node.network_up and any(each.network_up == "RouteCreated" for each in snapshot.nodes)


def min_ready_ends(node: Node, snapshot: Snapshot) -> datetime:
    if not (min_ready := snapshot.policy.min_ready):
        return snapshot.now
    # Kubernetes cuts its timestamps to whole seconds.
    return max(node.ready_changed, node.created) + min_ready + timedelta(seconds=1)


def usual_taints(old_nodes: Sequence[Node], *, ties: bool = True) -> tuple[str, ...]:
    """The hard taints that most of them carry, other than those that report a node's state."""
    carried = Counter(
        key
        for node in old_nodes
        for key in {taint.key for taint in node.taints if taint.is_hard}
        if not key.startswith(STATE_TAINTS)
    )
    return tuple(sorted(key for key, nodes in carried.items() if nodes * 2 + ties > len(old_nodes)))


def start_up_taints(node: Node, usual: Collection[str]) -> list[str]:
    """The cordon's own taint outlasts an uncordon by a moment, and is none."""
    hard = {taint.key for taint in node.taints if taint.is_hard}
    return sorted(hard - {UNSCHEDULABLE_TAINT, *usual})


def _missing_daemons(node: Node, new_nodes: int, snapshot: Snapshot) -> Iterator[str]:
    daemon_sets = snapshot.workloads.daemon_sets()
    present = {
        (pod.namespace, pod.owner.name): pod.ready
        for pod in sorted(snapshot.workloads.pods_on(node.name), key=lambda pod: pod.ready)
        if pod.owner and pod.is_daemon and not pod.is_terminating
    }
    for daemon in daemon_sets:
        # The controller may not have made the pod yet, so ask whether it will.
        belongs = daemon.placement.selects(node) and all(
            daemon.placement.tolerates(taint) for taint in node.taints if taint.is_hard
        )
        broken_on_old_nodes_too = daemon.ready == 0 and daemon.scheduled > new_nodes
        ready = present.pop((daemon.namespace, daemon.name), not belongs)
        if not ready and not broken_on_old_nodes_too:
            yield f"{daemon.namespace}/{daemon.name}"
    # What is left are pods of another API group's DaemonSets.
    yield from (f"{namespace}/{name}" for (namespace, name), ready in present.items() if not ready)
