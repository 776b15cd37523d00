"""The person on call once faults have stopped. They mend only what is really wrong."""

from collections.abc import Iterator

from nodemolt.cluster.api import BUDGETS, NODES, PODS, STATEFUL_SETS
from nodemolt.plain_json import Json
from nodemolt_lab.audit.nodes import CORDON, hard_taints
from nodemolt_lab.audit.pools import VmRecord
from nodemolt_lab.clouds.compute.state import Actor, Vm
from nodemolt_lab.kube.objects import AUTOSCALER_TAINT
from nodemolt_lab.simulation import precious, serving
from nodemolt_lab.simulation.images import Flaw
from nodemolt_lab.simulation.stage import Stage

RETRY = "nodemolt.dev/retry"
_JOIN_PATIENCE = 300


def tidy_up(stage: Stage) -> None:
    """What others leave behind, which is not nodemolt's to remove."""
    sim = stage.sim
    records = stage.audited.vms
    for name, node in sim.nodes.items():
        record = records[node["status"]["nodeInfo"]["systemUUID"]]
        if record.states.now is None and not record.removed_by_us:
            sim.trace.add("operator", f"deletes the Node {name}, whose VM another removed")
            sim.api.delete(NODES, name)
        elif record.live and _has_inherited_marks(node, record):
            sim.trace.add("operator", f"frees {name} of what others did to its predecessor")
            taints = [t for t in node["spec"].get("taints", ()) if t["key"] != AUTOSCALER_TAINT]
            sim.api.patch(NODES, name, {"spec": {"taints": taints, "unschedulable": False}})
    for vm in sim.pool.live:
        overdue = sim.kernel.time > vm.created_at + _JOIN_PATIENCE
        lost = vm.running and sim.images.flaws.get(vm.image) is Flaw.NEVER_JOINS
        disowned = not records[vm.vm_id].surely_ours and _is_left_to_a_person(vm, sim.status)
        if lost and overdue and (vm.created_by is Actor.OTHER or disowned):
            sim.trace.add("operator", f"deletes {vm.name}, which another added and never joined")
            sim.model.delete(sim.pool, [vm])


def _is_left_to_a_person(vm: Vm, status: Json) -> bool:
    listed = (each for each in status.get("nodes", ()) if each["phase"] == "Blocked")
    is_listed = any(each["name"] in (vm.name, vm.node_name) for each in listed)
    is_named = status.get("phase") == "Blocked" and vm.node_name in status["message"]
    return is_listed or is_named


def _has_inherited_marks(node: Json, record: VmRecord) -> bool:
    """Every other writer has undone its own by now, but not on a Node that changed hands."""
    ours = record.node.draining_since is not None or CORDON in record.node.our_marks
    cordoned = bool(node["spec"].get("unschedulable"))
    return (cordoned and not ours) or AUTOSCALER_TAINT in hard_taints(node)


def end_halt(stage: Stage) -> None:
    sim = stage.sim
    if sim.model.target_image(sim.pool) in sim.images.flaws:
        stage.image += 1
        sim.trace.add("operator", "points the pool at a good image")
        sim.set_image(stage.rng.choice([1, stage.image]))
    else:
        sim.trace.add("operator", "asks for a retry")
        sim.edit_rollout(annotations={RETRY: f"{sim.kernel.time:.0f}"})


def stale_vms(stage: Stage) -> set[str]:
    target = stage.sim.model.target_image(stage.sim.pool)
    return {vm.vm_id for vm in stage.sim.pool.live if vm.image != target}


def sickening_vms(stage: Stage) -> set[str]:
    flaws = stage.sim.images.flaws
    return {vm.vm_id for vm in stage.sim.pool.live if flaws.get(vm.image) is Flaw.SICKENS}


def lift_obstacles(stage: Stage) -> list[str]:
    """Returns the kinds of lasting obstacle that there were."""
    lifted = list(_lift(stage))
    for obstacle in lifted:
        stage.sim.trace.add("operator", f"deals with: {obstacle}")
    return lifted


def _lift(stage: Stage) -> Iterator[str]:
    sim, api = stage.sim, stage.sim.api
    for obstacle in sim.front.lift_obstacles():
        sim.refresh_auditor()
        yield obstacle
    for name in ("singleton", "twice-again"):
        if api.get(BUDGETS, name, "default"):
            api.delete(BUDGETS, name, "default")
            yield "a budget that can never allow an eviction"
    yield from precious.release(stage)
    yield from serving.mend(sim)
    if any(each["reason"] == "HookFailed" for each in sim.status.get("nodes", ())):
        sim.edit_rollout(annotations={RETRY: f"{sim.kernel.time:.0f}"})
        yield "a hook that failed"
    if sim.status.get("reason") == "CheckFailing" and sickening_vms(stage):
        sim.edit_rollout({"checks": []})
        yield "a check that fires for the nodes on a sickening image"
    if sim.pool.zones and api.get(STATEFUL_SETS, "db", "default") and _zone_holds_db(stage):
        api.delete(STATEFUL_SETS, "db", "default")
        yield "a disk in a zone with no other node"
    if _bounds_leave_no_room(stage):
        sim.model.set_tags(sim.pool, {})
        yield "min and max tags that leave no room"
    if (rollout := sim.rollout) and _pace_is_nil(stage):
        sim.edit_rollout({"maxSurge": 1})
        yield f"a maxUnavailable of {rollout['spec']['maxUnavailable']} that rounds to nothing"
    elif (
        rollout and len(sim.pool.live) == 1 and _goes_all_at_once(stage) and _keeps_sticking(stage)
    ):
        sim.edit_rollout({"maxSurge": 1})
        yield "a lone node, whose pods have nowhere to go without a spare"
    elif rollout and _goes_all_at_once(stage) and _lacks_room(stage):
        sim.edit_rollout({"maxSurge": 1}, {RETRY: f"{sim.kernel.time:.0f}"})
        yield "a pool that is drained whole, whose pods have nowhere to go without a spare"
    elif rollout and _lacks_room(stage) and not stage.retries:
        stage.retries += 1
        end_halt(stage)
        yield "a drain that found no room while faults struck, and that the status says to retry"
    if not sim.nodes and (dead := [vm for vm in sim.pool.live if not vm.running]):
        sim.model.delete(sim.pool, dead)
        yield "a pool of nothing but Failed VMs"
    is_deleted = bool(rollout and "deletionTimestamp" in rollout["metadata"])
    if is_deleted and (dead := _others_dead_vms(stage)):
        sim.model.delete(sim.pool, dead)
        yield "another's Failed VM, which a deleted NodeRollout's status names"
    if is_deleted and _is_short(stage):
        end_halt(stage)
        yield "failed VMs that keep a deleted NodeRollout's pool short"
    flaws = {vm.vm_id: sim.images.flaws.get(vm.image) for vm in sim.pool.live}
    if Flaw.SICKENS in flaws.values() and (budgets := sim.cluster.objects(BUDGETS)):
        for budget in budgets:
            api.delete(BUDGETS, budget["metadata"]["name"], "default")
        yield "budgets spent by a sickening image"
    if any(flaws.values()) and sim.model.target_image(sim.pool) in sim.images.flaws:
        end_halt(stage)
        yield "others' VMs on a bad image"


def _others_dead_vms(stage: Stage) -> list[Vm]:
    sim, records = stage.sim, stage.audited.vms
    theirs = (vm for vm in sim.pool.live if records[vm.vm_id].added_by_others and not vm.running)
    dead = (vm for vm in theirs if records[vm.vm_id].vm.failed and vm.node_name not in sim.nodes)
    return [vm for vm in dead if _is_left_to_a_person(vm, sim.status)]


def _is_short(stage: Stage) -> bool:
    return len(stage.sim.pool.live) < stage.audited.size.now.high


def _zone_holds_db(stage: Stage) -> bool:
    sim = stage.sim
    zone_of = {vm.node_name: vm.zone for vm in sim.pool.live}
    zones = list(zone_of.values())
    return any(
        zones.count(zone_of.get(pod["spec"].get("nodeName"))) <= 1
        for pod in sim.cluster.objects(PODS)
        if pod["metadata"].get("labels", {}).get("app") == "db"
    )


def _bounds_leave_no_room(stage: Stage) -> bool:
    pool = stage.sim.pool
    record = stage.audited
    if not pool.tags or not (policy := record.policies.now):
        return False
    return record.size.now.low < record.state.minimum or any(
        min(size + policy.max_surge(size, stage.sim.at), record.state.maximum)
        <= max(size - policy.max_unavailable(size), record.state.minimum)
        for size in record.size.now
    )


def _lacks_room(stage: Stage) -> bool:
    return stage.sim.status.get("reason") == "Unschedulable"


def _keeps_sticking(stage: Stage) -> bool:
    return any(each.node.stuck_drains > 2 for each in stage.audited.present())


def _goes_all_at_once(stage: Stage) -> bool:
    policy, size = stage.audited.policies.now, stage.audited.size.now.low
    if policy is None or policy.max_surge(size, stage.sim.at):
        return False
    return len(stage.sim.pool.live) <= max(policy.max_unavailable(size), 1)


def _pace_is_nil(stage: Stage) -> bool:
    record = stage.audited
    policy, size = record.policies.now, record.size.now.low
    return policy is not None and not policy.max_surge(size, stage.sim.at) + policy.max_unavailable(
        size
    )
