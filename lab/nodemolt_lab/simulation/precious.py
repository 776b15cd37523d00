"""What a rollout must not destroy: drawing it, what befalls it, and how a person releases it."""

from collections.abc import Callable, Iterator
from functools import partial
from random import Random

from nodemolt.cluster.api import (
    CLAIMS,
    DEPLOYMENTS,
    NODES,
    PODS,
    REPLICA_SETS,
    STATEFUL_SETS,
    VOLUMES,
)
from nodemolt.plain_json import Json
from nodemolt.rules.facts.orders import RETRY
from nodemolt_lab import memory
from nodemolt_lab.audit.nodes import DISCARD_DATA, discards_data
from nodemolt_lab.kube.objects import HOSTNAME, is_finished, is_terminating, labels_of, node_of
from nodemolt_lab.memory import Write, operators
from nodemolt_lab.simulation.machines import POOL_LABEL
from nodemolt_lab.simulation.stage import Act, Script, Stage
from nodemolt_lab.simulation.world import Simulation

DO_NOT_DISRUPT = "nodemolt.dev/do-not-disrupt"
_NAMESPACE = "default"
_WITH_DATA = (
    (STATEFUL_SETS, "local"),
    (STATEFUL_SETS, "hostdir"),
    (DEPLOYMENTS, "hostdir"),
    (REPLICA_SETS, "hostdir-1"),  # No garbage collector takes it with its Deployment.
    (REPLICA_SETS, "pinned"),
    (DEPLOYMENTS, "dormant"),
)
_CLAIM, _VOLUME = "data-local-0", "default-data-local-0"
_DISCARD = {"metadata": {"annotations": {DISCARD_DATA: "true"}}}


def draw(sim: Simulation, rng: Random, pod: Json, chance: Callable[[str, float], bool]) -> None:
    """`pod` is what a pod needs to run on the pool."""
    api, home = sim.api, rng.choice(sim.vms).node_name
    if chance("bare", 0.2):
        memory.add_bare_pod(api, "bare", pod=pod)
    if chance("local", 0.1):
        memory.add_stateful_set(api, "local", local_nodes=[home], pod=pod)
    if chance("hostdir", 0.04):
        writer = pod | memory.writing_to("/srv/db")
        if home == sim.vms[0].node_name:
            memory.add_deployment(api, "hostdir", 1, pod=writer)
        else:
            memory.add_stateful_set(api, "hostdir", zones=[""], pod=writer)
    if chance("pinned", 0.06):
        there = {"nodeSelector": {HOSTNAME: rng.choice(sim.vms).node_name}}
        memory.add_replica_set(
            api, "pinned", 1, pod=pod | there | memory.writing_to("/var/lib/mon")
        )
    if chance("dormant", 0.03):
        there = {"nodeSelector": {HOSTNAME: rng.choice(sim.vms).node_name}}
        memory.add_deployment(api, "dormant", 0, pod=pod | there | memory.writing_to("/srv/idle"))
    if chance("logger", 0.06):
        memory.add_stateful_set(api, "logger", zones=[""], pod=pod | memory.writing_to("/var/log"))
    if chance("jobs", 0.25):
        for number in range(rng.randint(1, 3)):
            run_job(sim, f"job-{number}", rng.uniform(60, 600), pod)
    lag = rng.choice([0.5, 5, 20])
    if chance("storage operator", 0.1):
        nodes, returns = f"{POOL_LABEL}={sim.name}", rng.random() < 0.3
        keep = operators.keep_storage_managers
        run_operator(sim, partial(keep, api, nodes, even_if_cordoned=returns), lag)
    if chance("database operator", 0.06):
        memory.add_stateful_set(api, "pg", zones=["", ""], pod=pod)
        run_operator(sim, partial(operators.keep_a_primary, api, "pg"), lag)


def run_job(sim: Simulation, name: str, seconds: float, pod: Json | None = None) -> None:
    """The Job ends after `seconds`, or as soon afterwards as it is running."""
    memory.add_job_pod(sim.api, name, pod=pod)

    def end() -> None:
        sim.cluster.kubelets.finish_pod(_NAMESPACE, name)
        if (body := sim.api.get(PODS, name, _NAMESPACE)) and not is_finished(body):
            sim.kernel.after(30, end)

    sim.kernel.after(seconds, end)


def run_operator(sim: Simulation, reconcile: Callable[[], None], lag: float) -> None:
    due = False

    def act() -> None:
        nonlocal due
        reconcile()
        due = False

    def wake(write: Write) -> None:
        nonlocal due
        if write.resource in (NODES, PODS) and not due:
            due = True
            sim.kernel.after(lag, act)

    reconcile()
    sim.cluster.listen(wake)


def _running(stage: Stage, *apps: str) -> list[Json]:
    pods = (pod for pod in stage.sim.cluster.objects(PODS) if labels_of(pod).get("app") in apps)
    return [pod for pod in pods if node_of(pod) and not (is_terminating(pod) or is_finished(pod))]


def _annotate(stage: Stage, pod: Json, annotations: Json) -> None:
    if stage.sim.api.get(PODS, name := pod["metadata"]["name"], _NAMESPACE):
        stage.sim.api.patch(PODS, name, {"metadata": {"annotations": annotations}}, _NAMESPACE)


def jobs_keep_coming(stage: Stage) -> Script:
    """Some tolerate the cordon, and land wherever they are sent."""
    sim, rng = stage.sim, stage.rng
    for _ in range(rng.randint(1, 4)):
        name, pod = f"job-{rng.getrandbits(32):x}", {"nodeSelector": {POOL_LABEL: sim.name}}
        if rng.random() < 0.4 and (vm := stage.pick_node()):
            pod = {"nodeSelector": {HOSTNAME: vm.node_name}}
        tolerations = [{"operator": "Exists", "effect": "NoSchedule"}] * (rng.random() < 0.5)
        run_job(sim, name, rng.uniform(10, 300), {**pod, "tolerations": tolerations})
        yield f"the Job {name} starts"
        yield rng.uniform(5, 60)


def pod_is_protected(stage: Stage) -> Script:
    if pods := _running(stage, "web", "db", "batch"):
        pod = stage.rng.choice(pods)
        _annotate(stage, pod, {DO_NOT_DISRUPT: "true"})
        yield f"a person protects the pod {pod['metadata']['name']}"
        yield stage.a_while()
        _annotate(stage, pod, {DO_NOT_DISRUPT: None})
        yield "the person lifts that protection"


def vm_is_protected(stage: Stage) -> Script:
    sim = stage.sim
    if sim.front.shows_protection and (vm := stage.pick_vm()):
        sim.model.protect(vm)
        yield f"a person protects the VM {vm.name}"


def pod_with_data_restarts(stage: Stage) -> Script:
    for pod in _running(stage, "local", "hostdir", "pinned") or _running(stage, "db"):
        stage.sim.api.delete(PODS, pod["metadata"]["name"], _NAMESPACE)
        yield f"a person restarts {pod['metadata']['name']}"


def volume_is_bound(stage: Stage) -> Script:
    """The volume's pod can start only if the node is not cordoned yet."""
    sim = stage.sim
    if not sim.api.get(VOLUMES, _VOLUME) and (vm := stage.pick_node()):
        memory.add_stateful_set(sim.api, "local", local_nodes=[vm.node_name])
        yield f"a local volume on {vm.node_name} is bound"


ACTS: dict[str, Act] = {
    "Jobs arrive": jobs_keep_coming,
    "pod protected": pod_is_protected,
    "VM protected": vm_is_protected,
    "pod with data restarts": pod_with_data_restarts,
    "volume bound": volume_is_bound,
}


def release(stage: Stage) -> Iterator[str]:
    """A volume is released only after its StatefulSet, so that it must also hold by itself."""
    sim, api = stage.sim, stage.sim.api
    for vm in [vm for vm in sim.pool.live if vm.protection]:
        sim.model.protect(vm, on=False)
        yield "a protected VM"
    if (policy := stage.audited.policies.now) and policy.keeps_unowned_pods:
        for pod in _running(stage, "bare"):
            api.delete(PODS, pod["metadata"]["name"], _NAMESPACE)
            yield "a pod with no owner"
    if _was_not_lifted_in_time(stage):
        sim.edit_rollout(annotations={RETRY: f"{sim.kernel.time:.0f}"})
        yield "an operator that could not lift its budget within drain.timeout"
    workloads = [(kind, name) for kind, name in _WITH_DATA if api.get(kind, name, _NAMESPACE)]
    for kind, name in workloads:
        api.delete(kind, name, _NAMESPACE)
        yield f"the data of {name}"
    if not workloads and api.get(CLAIMS, _CLAIM, _NAMESPACE):
        yield from _release_volume(stage)


def _was_not_lifted_in_time(stage: Stage) -> bool:
    """On a node that is still there, and whose drain really was stuck."""
    stuck = (record.node.name for record in stage.audited.present() if record.node.stuck_drains)
    pods = (pod for name in stuck for pod in stage.sim.cluster.pods_on(name))
    return bool(stage.sim.rollout) and any(labels_of(pod).get("role") == "primary" for pod in pods)


def _release_volume(stage: Stage) -> Iterator[str]:
    api = stage.sim.api
    if discards_data(api.get(VOLUMES, _VOLUME)):
        return
    if stage.rng.random() < 0.5:
        api.patch(VOLUMES, _VOLUME, _DISCARD)
    else:
        api.delete(CLAIMS, _CLAIM, _NAMESPACE)
        api.patch(VOLUMES, _VOLUME, {"status": {"phase": "Released"}}, subresource="status")
    yield "a local volume with no pod"
