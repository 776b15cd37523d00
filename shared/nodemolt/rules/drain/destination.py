"""Whether each pod of a node could run on one that will stay.

It judges only what no other pod's coming or going can change. The scheduler has the last word.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from nodemolt.rules.cause import Cause
from nodemolt.rules.drain.data import is_bound_by_data
from nodemolt.rules.drain.successors import replicas_of
from nodemolt.rules.drain.verdicts import Action, remaining, volumes_of
from nodemolt.rules.facts.nodes import (
    AUTOSCALER_DELETION,
    CORDON_TAINT,
    STALE,
    TERMINATION,
    ZONE_LABELS,
    Node,
    Taint,
)
from nodemolt.rules.facts.pods import Pod
from nodemolt.rules.facts.quantities import quantity
from nodemolt.rules.facts.selectors import NODE_NAME, Affinity, allows
from nodemolt.rules.facts.snapshot import Snapshot, Workloads
from nodemolt.rules.record import replace

_PASSING = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/")
_LEAVING = (CORDON_TAINT, AUTOSCALER_DELETION, TERMINATION)


def nowhere_to_go(node: Node, new_nodes: Sequence[Node], snapshot: Snapshot) -> Cause | None:
    """`new_nodes` are the pool's own, which show what all its nodes will be."""
    for pod in _homeless(node, new_nodes, snapshot):
        staying = [each for each in _elsewhere(snapshot) if STALE not in each.labels]
        if not fits_any(pod, staying, snapshot.workloads):
            return Cause(
                "NowhereToGo",
                f"Pod {pod} could run on no node that will stay: the new node "
                f"{_misfit(pod, node, new_nodes[0], snapshot)}. "
                "Give the new nodes what it needs, or change the pod.",
            )
    return None


def fits_no_other(node: Node, peers: Sequence[Node], snapshot: Snapshot) -> Cause | None:
    """No new node takes this one's place, so stale ones count. Their own drains judge again."""
    for pod in _homeless(node, peers, snapshot):
        if not fits_any(pod, _elsewhere(snapshot), snapshot.workloads):
            return Cause(
                "NowhereToGo",
                f"Pod {pod} could run on no other node: {_misfit(pod, node, peers[0], snapshot)}. "
                f"Add a node that it fits, or cordon {node.name} and delete the pod.",
            )
    return None


def _homeless(node: Node, homes: Sequence[Node], snapshot: Snapshot) -> Iterator[Pod]:
    """Its pods that would have to move, and that fit none of `homes`."""
    if not (homes and node.ready):
        return
    workloads = snapshot.workloads
    for pod, action, _, _ in remaining(node, snapshot.policy.drain, workloads):
        if action is not Action.EVICT or not (pod.owner and pod.has_usual_scheduler):
            continue
        alike = (_in_zone_of(node, each) for each in homes)
        if not (fits_any(pod, chain(homes, alike), workloads) or goes_with(node, pod, workloads)):
            yield pod


def _misfit(pod: Pod, old: Node, home: Node, snapshot: Snapshot) -> str:
    return f"{home.name} {next(_lacks(_in_zone_of(old, home), pod, snapshot.workloads))}"


def fits_any(pod: Pod, nodes: Iterable[Node], workloads: Workloads) -> bool:
    return any(next(_lacks(each, pod, workloads), None) is None for each in nodes)


def _lacks(node: Node, pod: Pod, workloads: Workloads) -> Iterator[str]:
    placement = pod.placement
    yield from _unmet((placement.node_selector,), node, "its nodeSelector")
    yield from _unmet(placement.affinity, node, "its node affinity")
    for taint in node.taints:
        if _keeps_pods_off(taint) and not placement.tolerates(taint):
            yield f"has the taint {taint.key}, which the pod does not tolerate"
    for resource, amount in pod.requests.items() if node.allocatable else ():
        if amount > quantity(has := node.allocatable.get(resource, "0")):
            yield f"has {has} of {resource}, which is less than the pod requests"
    for volume in volumes_of(pod, workloads):
        yield from _unmet(volume.affinity, node, f"its volume {volume.name}")


def _unmet(affinity: Affinity, node: Node, asker: str) -> Iterator[str]:
    if not allows(affinity, node.name, node.labels):
        labels = {**node.labels, NODE_NAME: node.name}
        unmet = next(each for each in affinity[0].requirements if not each.met_by(labels))
        yield f"does not match {unmet}, which {asker} asks for"


def _keeps_pods_off(taint: Taint) -> bool:
    """Kubernetes' own taints, and those of a node that is going, say nothing of its kind."""
    return taint.is_hard and not taint.key.startswith(_PASSING) and taint.key not in _LEAVING


def _in_zone_of(old: Node, new: Node) -> Node:
    """A later spare may land in the old node's zone, and `zone_blocker` waits for that."""
    zonal = {k: v for k, v in old.labels.items() if k in ZONE_LABELS or k.endswith("/zone")}
    return replace(new, labels={**new.labels, **zonal})


def _elsewhere(snapshot: Snapshot) -> list[Node]:
    own = {node.uid for node in snapshot.nodes}
    return [
        node
        for node in snapshot.workloads.all_nodes()
        if node.uid not in own and node.ready is not None
        if not any(taint.key in _LEAVING for taint in node.taints)
    ]


def goes_with(node: Node, pod: Pod, workloads: Workloads) -> bool:
    """An operator made it for this node, or its owner has given up its data here."""
    assert pod.owner
    if is_bound_by_data(pod, node, workloads):
        return True
    controller = workloads.controller(pod.namespace, pod.owner)
    is_pinned = pod.placement.names(node) or bool(controller and controller.assigned_node)
    if replicas := replicas_of(pod, workloads):
        return is_pinned and replicas.has_operator
    # A pod that no scheduler would have put here was placed by its operator.
    return is_pinned or not fits_any(pod, [node], workloads)
