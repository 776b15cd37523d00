"""P9: a workload keeps serving while it moves, and its old VM stays until it is back."""

from collections.abc import Iterator

from nodemolt.plain_json import Json
from nodemolt_lab.audit.causes import is_stale
from nodemolt_lab.audit.facts import Broken
from nodemolt_lab.audit.moment import Moment
from nodemolt_lab.audit.nodes import STALE_LABEL, UNDER_NOTICE, annotation, hard_taints
from nodemolt_lab.audit.pools import VmRecord
from nodemolt_lab.audit.workloads import PodRecord, Workloads
from nodemolt_lab.kube.objects import AUTOSCALER_TAINT, HOSTNAME, ZONE

_EXCLUDED = ("label", "node.kubernetes.io/exclude-from-external-load-balancers")
_SPECS = ("deployments", "statefulsets", "poddisruptionbudgets", "services")


def check_pod_removal(moment: Moment, record: VmRecord, pod: PodRecord) -> Iterator[Broken]:
    workloads, policy, node = moment.workloads, moment.policy, record.node
    since, began = moment.reads.of("nodes", node.name), node.draining_since
    seen_at = min(since, moment.reads.of("pods", node.name))
    was_serving = pod.serves_from < seen_at and pod.serves_until > moment.at
    changed = any(workloads.respecified_at[plural] >= since for plural in _SPECS)
    if began is None or changed or not (was_serving and _is_well(record, since)):
        return
    is_late = moment.has_passed(policy.drain_timeout, began)
    if policy.force and is_late:
        return
    yield from _check_destination(moment, record, pod, began)
    if _must_outlast_the_balancers(moment, record, began) and _takes_local_traffic(pod, workloads):
        yield Broken("P9", "still balanced", f"{pod.name} was evicted within loadBalancerGrace")
    if (spec := _spec_of(pod, workloads)) is None or _is_tied_to_a_host(pod, workloads):
        return
    others = sum(
        each.serves_until >= since and not each.removed_by_us
        for each in workloads.members[pod.workload]
        if each is not pod
    )
    name, wanted = pod.workload[1], spec.get("replicas", 1)
    if wanted and not others and policy.hands_over and _may_run_twice(pod, spec, workloads):
        yield Broken("P9", "last pod", f"{name} lost {pod.name}, its only Ready pod")
    elif not (is_late or workloads.budgets_of(pod)) and others < wanted - _pace(spec):
        yield Broken("P9", "too many", f"{name} was left with {others} Ready pods of {wanted}")


def check_vm_delete(moment: Moment, record: VmRecord) -> Iterator[Broken]:
    """What others did since the node was emptied is not held against it."""
    workloads, node, began = moment.workloads, record.node, record.node.draining_since
    if began is None or not _is_well(record, began):
        return
    if _must_outlast_the_balancers(moment, record, began):
        yield Broken("P9", "still balanced", f"{node.name} was deleted within loadBalancerGrace")
    without_spare = moment.policy.max_unavailable(moment.pool.size.now.high)
    if without_spare or record.ours or not _new_nodes(moment, began):
        return
    moved = [pod for pod in workloads.removed if pod.node == node.name and pod.removed_at >= began]
    first = min((pod.removed_at for pod in moved), default=began)
    emptied = max((pod.gone_at or moment.at for pod in moved), default=0)
    was_attached = workloads.detached_at[node.name] >= moment.reads.of("volumeattachments")
    if was_attached or workloads.attached_to(node.name) or not _is_stale(moment, record):
        return
    for pod in moved:
        members = workloads.members[pod.workload]
        if _spec_of(pod, workloads) is None or _may_wait_for_its_node(pod, workloads):
            continue
        chosen = min(record.taken_on or began, began)
        # A pod that others took down while the node waited was not Ready when the drain began.
        before = sum(
            each.serves_from < chosen
            and each.serves_until >= (began if each.removed_by_us else first)
            for each in members
        )
        after = sum(each.serves_until >= emptied for each in members)
        never_ready = [
            each
            for each in members
            if began <= each.made_at <= emptied
            and each.serves_from > moment.at
            and not each.gone_at
        ]
        if pod.serves_from >= chosen or after >= before or not never_ready:
            continue
        if _was_back(members, moved, before, moment):
            continue  # The pod that is missing now is another drain's.
        if unplaced := next((each for each in never_ready if not each.node), None):
            yield Broken("P9", "not placed", f"{node.name} went while {unplaced.name} was Pending")
        elif not any(_ran_on_the_image(moment, each) for each in members):
            yield Broken("P9", "no way back", f"{node.name} went before {pod.workload[1]} was back")


def _was_back(members: list[PodRecord], moved: list[PodRecord], ready: int, moment: Moment) -> bool:
    """Whether that many of its other pods served together, after the last had left this node."""
    left = max(each.removed_at for each in moved if each in members)
    others = [each for each in members if not (each in moved or each.is_let_go)]
    return any(
        sum(each.serves_from <= at < each.serves_until for each in others) >= ready
        for at in (each.serves_from for each in others if left <= each.serves_from <= moment.at)
    )


def check_ending(workloads: Workloads, draining: set[str]) -> Iterator[Broken]:
    for pod in workloads.pods.values():
        if pod.is_let_go and pod.node not in draining and not pod.removed_by_us:
            yield Broken("P9", "extra pod", f"{pod.name} is left outside its ReplicaSet")


def homeless(moment: Moment, record: VmRecord) -> Iterator[PodRecord]:
    """The pods whose nodeSelector matches no node that will stay."""
    stale = {r.node.name for r in moment.pool.present() if _is_stale(moment, r)}
    stale |= {r.node.name for r in moment.pool.present() if STALE_LABEL in r.node.our_marks}
    going = {r.node.name for r in moment.pool.vms.values() if not r.live}
    going -= {r.node.name for r in moment.pool.present() if r.live}
    staying = [
        labels
        for name, labels in moment.workloads.node_labels.items()
        if labels and name not in stale | going and STALE_LABEL[1] not in labels
    ]
    for pod in moment.workloads.on(record.node.name) if record.node.name in stale else ():
        wanted = pod.object["spec"].get("nodeSelector", {})
        wanted = {key: value for key, value in wanted.items() if key != ZONE}
        if pod.owner and wanted and not any(wanted.items() <= labels.items() for labels in staying):
            yield pod


def _check_destination(
    moment: Moment, record: VmRecord, pod: PodRecord, began: float
) -> Iterator[Broken]:
    chosen = min(record.taken_on or began, began)
    is_pinned = _is_tied_to_a_host(pod, moment.workloads)
    is_known = pod.bound_at < chosen and _new_nodes(moment, chosen) and not is_pinned
    if is_known and any(each is pod for each in homeless(moment, record)):
        yield Broken("P9", "nowhere to go", f"no node that stays can run {pod.name}")


def _new_nodes(moment: Moment, since: float) -> list[VmRecord]:
    """Those with the pool's image that have been usable, for `minReady`, ever since then."""
    if len({state.image for state in moment.pool.states.since(since)}) > 1:
        return []
    since -= moment.policy.min_ready + moment.clock_error
    return [
        each
        for each in moment.pool.present()
        if each.live and each.has_been_fit_since(since) and not _is_stale(moment, each)
        if STALE_LABEL not in each.node.our_marks
    ]


def _is_stale(moment: Moment, record: VmRecord) -> bool:
    return is_stale(record.vm, record, moment.pool.state, moment.policy)


def _ran_on_the_image(moment: Moment, pod: PodRecord) -> bool:
    new = {r.node.name for r in moment.pool.vms.values() if not _is_stale(moment, r)}
    return pod.node in new and pod.serves_from <= moment.at


def _is_well(record: VmRecord, since: float) -> bool:
    """Its node has been Ready since then, and nobody else is about to take it."""
    node = record.node.object
    if node is None or annotation(node, UNDER_NOTICE) or AUTOSCALER_TAINT in hard_taints(node):
        return False
    is_on = all(vm and not (vm.off or vm.failed) for vm in record.states.since(since))
    return is_on and all(each and each.ready == "True" for each in record.node_states(since))


def _spec_of(pod: PodRecord, workloads: Workloads) -> Json | None:
    plural = "statefulsets" if pod.owner.get("kind") == "StatefulSet" else "deployments"
    spec: Json | None = workloads.objects[plural].get(pod.workload, {}).get("spec")
    return spec


def _pace(spec: Json) -> int:
    strategy = spec.get("strategy")
    if strategy is None or strategy.get("type") == "Recreate":
        return 1
    most = strategy.get("rollingUpdate", {}).get("maxUnavailable", "25%")
    return max(int(most[:-1]) * spec["replicas"] // 100 if isinstance(most, str) else int(most), 1)


def _may_run_twice(pod: PodRecord, spec: Json, workloads: Workloads) -> bool:
    strategy = spec.get("strategy")
    if strategy is None or strategy.get("type") == "Recreate":
        return False
    budgets = [each["spec"] for each in workloads.budgets_of(pod)]
    selectors = [each["selector"] for each in budgets]
    selectors += [each["spec"].get("selector") for each in workloads.objects["services"].values()]
    selectors += [each["spec"] for each in workloads.objects["networkpolicies"].values()]
    return not (
        strategy.get("rollingUpdate", {}).get("maxSurge") in (0, "0%")
        or annotation(pod.object, "nodemolt.dev/handover") == "false"
        or any(workloads.volumes_of(pod))
        or any(
            {"iscsi", "azureDisk"} & each.keys() for each in pod.object["spec"].get("volumes", ())
        )
        or any(b.get("maxUnavailable") in (0, "0%") for b in budgets)
        or any(b.get("minAvailable") == "100%" for b in budgets)
        or "pod-template-hash" in str(selectors)
    )


def _is_tied_to_a_host(pod: PodRecord, workloads: Workloads) -> bool:
    spec, volumes = pod.object["spec"], workloads.objects["persistentvolumes"]
    mounted = [*spec.get("volumes", ())]
    mounted += [volumes.get(("", name), {}).get("spec", {}) for name in workloads.volumes_of(pod)]
    on_host = any({"hostPath", "local"} & each.keys() or HOSTNAME in str(each) for each in mounted)
    return on_host or HOSTNAME in spec.get("nodeSelector", ())


def _may_wait_for_its_node(pod: PodRecord, workloads: Workloads) -> bool:
    spec = pod.object["spec"]
    returns = any(each.get("key") is None for each in spec.get("tolerations", ()))
    return returns or "topologySpreadConstraints" in spec or _is_tied_to_a_host(pod, workloads)


def _balanced(workloads: Workloads) -> list[Json]:
    services = workloads.objects["services"].values()
    return [each for each in services if each["spec"].get("type") == "LoadBalancer"]


def _must_outlast_the_balancers(moment: Moment, record: VmRecord, began: float) -> bool:
    """A node that is cordoned again after a stall may have left them long before."""
    first = min(began, record.taken_on or began)
    is_early = not moment.has_passed(moment.policy.load_balancer_grace, first)
    is_known = moment.workloads.respecified_at["services"] < first
    is_out = _EXCLUDED in record.node.our_marks and record.node.last_drain[1] < record.born_at
    return is_early and is_known and is_out and bool(_balanced(moment.workloads))


def _takes_local_traffic(pod: PodRecord, workloads: Workloads) -> bool:
    labels = pod.object["metadata"].get("labels", {})
    return any(
        each["spec"].get("externalTrafficPolicy") == "Local"
        and each["metadata"]["namespace"] == pod.namespace
        and each["spec"].get("selector", {"": ""}).items() <= labels.items()
        for each in _balanced(workloads)
    )
