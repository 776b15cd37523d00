"""What holds a node, and what must not, with the real scheduler and controllers."""

import shlex
from contextlib import contextmanager, suppress
from itertools import groupby

import pytest

from nodemolt.cluster.api import (
    DEPLOYMENTS,
    NODES,
    PODS,
    ROLLOUTS,
    STATEFUL_SETS,
    VOLUMES,
    ClusterError,
)
from nodemolt_lab.kube.objects import HOSTNAME, node_of
from nodemolt_lab.memory import writing_to
from nodemolt_lab.memory.operators import keep_a_primary, keep_storage_managers
from nodemolt_lab.plumbing.background import Background
from tests.e2e.evidence import message_for, removals, wait_until_rolled

pytestmark = [pytest.mark.starts_early, pytest.mark.timeout(600)]
DISCARD = {"metadata": {"annotations": {"nodemolt.dev/discard-data": "true"}}}


def reasons(pool):
    return {each["name"]: each["reason"] for each in pool.status.get("nodes", ())}


@contextmanager
def operating(reconcile):
    def operate():
        while not background.stopping.wait(0.3):
            with suppress(ClusterError):
                reconcile()

    with Background() as background:
        background.start(operate)
        yield


def test_data_and_unowned_pods_hold_their_nodes_through_a_restart(sandbox):
    api, workloads = sandbox.api, sandbox.workloads
    pool = sandbox.add_pool(size=8, spec={"maxSurge": 1})
    local, pinned, assigned, stateful, unowned, dormant, alone, free = pool.nodes
    # A preference is ignored until the scheduler knows the node.
    for node in (stateful, alone, free):
        workloads.bare_pod(f"probe-{node}", spec={"nodeSelector": {HOSTNAME: node}})
        sandbox.settle()
        api.delete(PODS, f"probe-{node}", "default", grace=0)
    workloads.stateful_set("db", 1, local_to=local, shutdown_seconds=2)
    data = writing_to("/var/lib/mon")
    workloads.deployment("pinned", 1, spec={"nodeSelector": {HOSTNAME: pinned}, **data})
    workloads.deployment("assigned", 1, spec={"nodeName": assigned, **data})
    workloads.stateful_set("stateful", 1, prefer_node=stateful, spec=data)
    workloads.stateful_set("dormant", 0, spec={"nodeSelector": {HOSTNAME: dormant}, **data})
    workloads.bare_pod("lonely", spec={"nodeName": unowned})
    workloads.deployment("alone", 1, prefer_node=alone, spec=data)
    workloads.deployment("cache", 2, prefer_node=free, spec=data)
    sandbox.start()
    assert node_of(workloads.pods("stateful")[0]) == stateful
    to_move = ["cache" for pod in workloads.pods("cache") if node_of(pod) == free]
    assert to_move
    held = dict.fromkeys((local, pinned, assigned, stateful, dormant, alone), "LocalVolume")
    held[unowned] = "UnownedPod"

    pool.set_image("ubuntu-2")
    sandbox.wait_for(lambda: pool.phase == "Blocked" and reasons(pool) == held, "seven held nodes")
    sandbox.wait_for(lambda: len(pool.nodes) == 9 and reasons(pool) == held, "their spare")
    restarted = {app: workloads.pods(app)[0]["metadata"] for app in ("db", "pinned")}
    for metadata in restarted.values():
        api.delete(PODS, metadata["name"], "default")
    for app, old in restarted.items():
        sandbox.wait_for(
            lambda app=app, old=old: (
                [p["metadata"]["uid"] != old["uid"] for p in workloads.pods(app) if node_of(p)]
                == [True]
            ),
            f"{app} to be back",
        )
    sandbox.wait_for(lambda: pool.phase == "Blocked" and reasons(pool) == held, "the same seven")
    assert {vm.node_name for vm in pool.vms if vm.image_name == "ubuntu-1"} == set(held)
    assert [app for app, *_ in removals(sandbox)] == to_move
    assert sandbox.verdict() == []


def test_a_pool_rolls_under_an_operator_that_lifts_its_budgets_at_the_cordon(sandbox):
    pool = sandbox.add_pool(size=2)
    old = list(pool.nodes)
    keep_storage_managers(sandbox.api, "")
    with operating(lambda: keep_storage_managers(sandbox.api, "")):
        sandbox.start()
        pool.set_image("ubuntu-2")
        wait_until_rolled(sandbox, pool)
    assert sandbox.witness.replay().moves == {f"default/manager-{name}": 1 for name in old}


@pytest.mark.long
def test_data_with_no_running_pod_holds_its_node_until_each_waiver_is_given(sandbox):
    api, workloads = sandbox.api, sandbox.workloads
    pool = sandbox.add_pool(size=4, spec={"maxSurge": 1})
    scaled, dead, waived, _ = pool.nodes
    workloads.deployment("idle", 1, spec={"nodeSelector": {HOSTNAME: scaled}, **writing_to("/srv")})
    workloads.stateful_set("db", 1, local_to=dead)
    workloads.stateful_set("queue", 1, local_to=waived)
    sandbox.start()
    for kind, app in ((DEPLOYMENTS, "idle"), (STATEFUL_SETS, "db"), (STATEFUL_SETS, "queue")):
        api.patch(kind, app, {"spec": {"replicas": 0}}, "default")
        sandbox.wait_for(lambda app=app: not workloads.pods(app), f"{app} to stop")
    with sandbox.cloud() as model:
        model.power_off(next(vm for vm in pool.vms if vm.node_name == dead))
    pool.edit({"maxUnavailable": 1})
    pool.set_image("ubuntu-2")
    held = dict.fromkeys((scaled, dead, waived), "LocalVolume")
    sandbox.wait_for(lambda: pool.phase == "Blocked" and reasons(pool) == held, "three held nodes")
    assert held.keys() == {vm.node_name for vm in pool.vms if vm.image_name == "ubuntu-1"}
    planned = sandbox.product.run("plan", pool.name, "--output", "json")
    assert ("Deployment default/idle" in planned, "data-db-0" in planned) == (True, True)

    api.patch(DEPLOYMENTS, "idle", {"spec": {"template": DISCARD}}, "default")
    api.patch(NODES, dead, DISCARD)
    api.patch(VOLUMES, "data-queue-0", DISCARD)
    sandbox.wait_for(pool.is_rolled, "the pool to roll", seconds=200)


@pytest.mark.long
def test_the_command_that_the_status_gives_waives_a_directory_in_later_rollouts_too(sandbox):
    pool = sandbox.add_pool(size=1)
    sandbox.workloads.deployment("cache", 1, spec=writing_to("/srv/cache"))
    sandbox.start()
    pool.set_image("ubuntu-2")
    command = message_for(sandbox, pool, "LocalVolume").rpartition("kubectl ")[2]
    sandbox.control_plane.kubectl(*shlex.split(command))
    wait_until_rolled(sandbox, pool)
    pool.set_image("ubuntu-3")
    wait_until_rolled(sandbox, pool)
    assert [vm.image_name for vm in pool.vms] == ["ubuntu-3"]


@pytest.mark.long
def test_a_directory_that_its_pod_has_left_holds_its_node_under_a_new_node_rollout(sandbox):
    api, workloads = sandbox.api, sandbox.workloads
    pool = sandbox.add_pool(size=1, spec={"maxSurge": 0, "maxUnavailable": 1})
    [old] = pool.nodes
    workloads.stateful_set("db", 1, spec=writing_to("/srv/db"))
    sandbox.settle()
    sandbox.add_pool("Other", 1, opt_in=False)
    sandbox.start()
    pool.set_image("ubuntu-2")
    message_for(sandbox, pool, "LocalVolume")
    sandbox.wait_for(lambda: "/srv/db" in str(pool.nodes[old]["metadata"]), "the note")
    sandbox.control_plane.kubectl("cordon", old)
    api.delete(PODS, "db-0", "default")
    sandbox.wait_for(lambda: {node_of(pod) for pod in workloads.pods("db")} - {old, ""}, "a move")
    sandbox.control_plane.kubectl("uncordon", old)

    body = {key: pool.rollout[key] for key in ("apiVersion", "kind", "spec")}
    api.delete(ROLLOUTS, pool.name)
    sandbox.wait_for(lambda: pool.phase is None, "the NodeRollout to go")
    assert "nodemolt.dev/marks" not in pool.nodes[old]["metadata"].get("annotations", {})
    api.create(ROLLOUTS, body | {"metadata": {"name": pool.name}})
    assert "An earlier pod of StatefulSet default/db" in message_for(sandbox, pool, "LocalVolume")
    api.patch(NODES, old, DISCARD)
    wait_until_rolled(sandbox, pool)


@pytest.mark.long
def test_protected_work_blocks_after_its_timeout_and_only_force_ends_it(sandbox):
    pool = sandbox.add_pool(size=1, spec={"drain": {"workTimeout": "10s"}})
    [old], workloads = pool.nodes, sandbox.workloads
    workloads.deployment("trainer", 1, annotations={"nodemolt.dev/do-not-disrupt": "true"})
    workloads.job("first")
    sandbox.start()
    pool.set_image("ubuntu-2")
    assert "default/" in message_for(sandbox, pool, "WorkTimeout")
    workloads.job("second")
    sandbox.settle()
    assert (node_of(workloads.pods("second")[0]) != old, removals(sandbox)) == (True, [])

    pool.edit({"drain": {"onTimeout": "force"}})
    sandbox.init()
    wait_until_rolled(sandbox, pool)
    assert {each.app for each in removals(sandbox)} == {"trainer", "first"}


@pytest.mark.long
def test_a_primary_switches_over_and_a_budget_that_stands_is_not_cordoned_again_and_again(
    sandbox, lives
):
    pool = sandbox.add_pool(size=2, spec={"maxSurge": 1, "drain": {"timeout": "45s"}})
    (with_primary, stuck), workloads = pool.nodes, sandbox.workloads
    workloads.stateful_set("pg", 2, prefer_node=with_primary)
    workloads.deployment("ledger", 1, prefer_node=stuck)
    workloads.budget("ledger", 0)
    with operating(lambda: keep_a_primary(sandbox.api, "pg")):
        sandbox.start()
        home = pool.nodes[node_of(workloads.pods("ledger")[0])]["metadata"]
        pool.set_image("ubuntu-2")

        def only_it_is_left():
            old = [vm.node_name for vm in pool.vms if vm.image_name == "ubuntu-1"]
            return old == [home["name"]] and reasons(pool) == {home["name"]: "BudgetAllowsNone"}

        sandbox.wait_for(lambda: pool.phase == "Blocked" and only_it_is_left(), seconds=300)
        cordons = groupby(bool(each["spec"].get("unschedulable")) for each in lives[home["uid"]])
        assert sum(cordoned for cordoned, _ in cordons) <= 2
        workloads.set_budget("ledger", 1)
        wait_until_rolled(sandbox, pool)


@pytest.mark.long
def test_plan_and_the_status_name_a_protected_vm_and_a_job(sandbox):
    pool = sandbox.add_pool(size=2)
    protected, busy = pool.vms
    with sandbox.cloud() as model:
        model.protect(protected)
    sandbox.workloads.job("import", spec={"nodeSelector": {HOSTNAME: busy.node_name}})
    sandbox.start()
    pool.set_image("ubuntu-2")
    assert protected.name in message_for(sandbox, pool, "VMProtected")
    assert "default/import" in message_for(sandbox, pool, "WaitingForWork")
    planned = sandbox.product.run("plan", pool.name, "--output", "json")
    assert ("VMProtected" in planned, "default/import" in planned) == (True, True)
    assert removals(sandbox) == []
    sandbox.may_end_unfinished = True
