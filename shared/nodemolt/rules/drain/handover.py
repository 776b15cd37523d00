"""Which pods may have their successor started while they still run."""

from collections.abc import Iterator

from nodemolt.rules.drain.budgets import budgets_over
from nodemolt.rules.facts.pods import HANDOVER, TEMPLATE_HASH, Budget, Pod
from nodemolt.rules.facts.policy import DrainPolicy
from nodemolt.rules.facts.replicas import Replicas
from nodemolt.rules.facts.snapshot import Workloads


def why_no_handover(
    pod: Pod, replicas: Replicas, policy: DrainPolicy, workloads: Workloads
) -> str | None:
    """The answer is a clause about the pod."""
    return next(_objections(pod, replicas, policy, workloads), None)


def _objections(
    pod: Pod, replicas: Replicas, policy: DrainPolicy, workloads: Workloads
) -> Iterator[str]:
    """Those that cost no read come first."""
    if not (replicas.deployment and (pod.handover or TEMPLATE_HASH in pod.labels)):
        yield "it is no Deployment's"
    if policy.handover == "never":
        yield "drain.handover is never"
    if pod.annotations.get(HANDOVER, "").strip().lower() == "false":
        yield f"it has {HANDOVER}: false"
    if not replicas.may_surge:
        yield "its Deployment's strategy never runs an extra pod"
    if pod.host_paths:
        yield f"it can write to {pod.host_paths[0]} on its host"
    if pod.disks:
        yield f"only one node can mount its volume {pod.disks[0]}"
    controller = workloads.controller(pod.namespace, pod.owner) if pod.owner else None
    is_for_one_node = replicas.has_operator and pod.names_its_node
    if is_for_one_node or (controller and controller.assigned_node):
        yield "its successor could run only on the same node"
    for budget in budgets_over(pod, workloads):
        if why := _objection_of(budget):
            yield f"PodDisruptionBudget {budget} {why}"
    for claim in pod.claims:
        if workloads.is_for_one_node(pod.namespace, claim):
            yield f"only one node can mount its volume {claim}"
    if not workloads.may_hand_over():
        yield "handover is off in this cluster, as nodemolt doctor explains"
    for service in workloads.services():
        if TEMPLATE_HASH in service.selector and service.selects(pod):
            yield f"Service {service} selects its {TEMPLATE_HASH}"
    let_go = {key: value for key, value in pod.labels.items() if key != TEMPLATE_HASH}
    for name, selectors in workloads.network_policies(pod.namespace).items():
        if any(each.matches(pod.labels) != each.matches(let_go) for each in selectors):
            yield f"NetworkPolicy {pod.namespace}/{name} selects its {TEMPLATE_HASH}"


def _objection_of(budget: Budget) -> str | None:
    if budget.max_unavailable in (0, "0%") or budget.min_available == "100%":
        return "says that it must not be disturbed"
    if any(each.key == TEMPLATE_HASH for each in budget.selector.requirements):
        return f"selects its {TEMPLATE_HASH}"
    return None
