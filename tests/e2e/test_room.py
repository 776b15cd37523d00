"""Pods keep their nodes in a full cluster, under the real scheduler."""

import pytest

from nodemolt.cluster.api import DEPLOYMENTS, NODES, PODS, ROLLOUTS
from nodemolt.rules.facts.orders import ABORT
from nodemolt_lab.kube.objects import is_ready, node_of
from tests.behaviour.serving import kept_apart, on_a_port, secretly_apart
from tests.e2e.apps import asking_for
from tests.e2e.evidence import message_for, removals, wait_until_rolled

pytestmark = [pytest.mark.long, pytest.mark.starts_early, pytest.mark.timeout(600)]


def test_a_pod_stays_while_pending_ones_would_take_its_way_back(sandbox):
    pool = sandbox.add_pool(size=1, spec={"minReady": "3s"})
    sandbox.workloads.stateful_set("db", 1, spec=asking_for("5"))
    sandbox.workloads.deployment("queued", 0, spec=asking_for("4"))
    sandbox.start()
    sandbox.api.patch(DEPLOYMENTS, "queued", {"spec": {"replicas": 4}}, "default")
    pool.set_image("ubuntu-2")
    message = message_for(sandbox, pool, "Unschedulable")
    assert ("default/db-0 has no room" in message, "Insufficient cpu" in message) == (True, True)
    assert not removals(sandbox)

    sandbox.api.patch(DEPLOYMENTS, "queued", {"spec": {"replicas": 0}}, "default")
    wait_until_rolled(sandbox, pool)


@pytest.mark.parametrize("lacking", ["cpu", "unforeseen"])
def test_an_aborted_pool_keeps_the_spare_that_has_a_workloads_only_room(sandbox, lacking):
    pool = sandbox.add_pool(size=1, spec={"minReady": "10m"})
    [old], workloads = pool.nodes, sandbox.workloads
    needs = asking_for("5") if lacking == "cpu" else secretly_apart()
    workloads.deployment("filler", 1, spec=needs)
    sandbox.start()
    pool.set_image("ubuntu-2")
    [spare] = sandbox.wait_for(lambda: pool.nodes.keys() - {old}, "the spare")
    workloads.stateful_set("db", 1, spec=needs)
    sandbox.settle()
    sandbox.api.patch(ROLLOUTS, pool.name, {"metadata": {"annotations": {ABORT: "true"}}})
    pool.edit({"minReady": "0s"})

    def is_kept():
        homes = [node_of(pod) for pod in workloads.pods("db") if is_ready(pod)]
        return pool.phase == "Halted" and homes == [spare]

    sandbox.wait_for(is_kept, "the spare to be kept", seconds=240)
    assert "Pod default/db-0" in pool.status["message"]
    assert len(removals(sandbox)) == (lacking == "unforeseen")

    sandbox.api.patch(DEPLOYMENTS, "filler", {"spec": {"replicas": 0}}, "default")
    sandbox.wait_for(lambda: not workloads.pods("filler"), "the filler to stop")
    if lacking == "unforeseen":
        sandbox.control_plane.kubectl("cordon", spare)
        sandbox.api.delete(PODS, "db-0", "default")
    sandbox.wait_for(lambda: len(pool.vms) == 1 and pool.phase != "Rolling", "the pool's size")


def with_a_sidecar():
    [sidecar] = asking_for("4")["containers"]
    return asking_for("1") | {
        "initContainers": [sidecar | {"name": "mesh", "restartPolicy": "Always"}]
    }


@pytest.mark.parametrize(
    "needs", [with_a_sidecar(), on_a_port(), kept_apart()], ids=["cpu", "port", "anti-affinity"]
)
def test_a_lone_pod_with_no_room_stays_until_another_spare_has_some(sandbox, needs):
    pool, workloads = (
        sandbox.add_pool(size=1, spec={"maxSurge": 1, "minReady": "3s"}),
        sandbox.workloads,
    )
    workloads.stateful_set("db", 1, spec=needs)
    workloads.deployment("queued", 0, spec=needs)
    sandbox.start()
    sandbox.api.patch(DEPLOYMENTS, "queued", {"spec": {"replicas": 1}}, "default")
    pool.set_image("ubuntu-2")
    assert "default/db-0 has no room" in message_for(sandbox, pool, "NowhereToGo")
    assert (removals(sandbox), len(pool.vms)) == ([], 2)

    first = set(pool.nodes)
    pool.edit({"maxSurge": 2})

    def has_moved():
        return any(is_ready(pod) and node_of(pod) not in first for pod in workloads.pods("db"))

    sandbox.wait_for(has_moved, "db to reach the second spare")
    assert len(removals(sandbox)) == 1
    sandbox.api.patch(DEPLOYMENTS, "queued", {"spec": {"replicas": 0}}, "default")
    wait_until_rolled(sandbox, pool)


def test_a_replica_that_finds_no_other_node_gets_its_spare_back(sandbox):
    pool, workloads = sandbox.add_pool(size=1, spec={"minReady": "10m"}), sandbox.workloads
    workloads.deployment("web", 1, spec=secretly_apart())
    sandbox.start()
    pool.set_image("ubuntu-2")
    sandbox.wait_for(lambda: len(pool.nodes) == 2, "the spare")
    sandbox.api.patch(DEPLOYMENTS, "web", {"spec": {"replicas": 2}}, "default")
    sandbox.wait_for(lambda: sum(map(is_ready, workloads.pods("web"))) == 2, "the second replica")
    sandbox.api.patch(ROLLOUTS, pool.name, {"metadata": {"annotations": {ABORT: "true"}}})
    pool.edit({"minReady": "0s"})

    def is_kept():
        return pool.phase == "Halted" and sum(map(is_ready, workloads.pods("web"))) == 2

    sandbox.wait_for(is_kept, "the spare to be kept", seconds=240)
    assert ("Pod default/web" in pool.status["message"], len(removals(sandbox))) == (True, 1)

    sandbox.api.patch(DEPLOYMENTS, "web", {"spec": {"replicas": 1}}, "default")
    sandbox.wait_for(lambda: len(pool.vms) == 1 and pool.phase != "Rolling", "the pool's size")


def test_a_lone_pod_stays_while_the_spare_is_at_its_pod_limit(sandbox):
    pool, workloads = sandbox.add_pool(size=1, spec={"minReady": "10m"}), sandbox.workloads
    workloads.stateful_set("db", 1)
    workloads.deployment("queued", 0)
    sandbox.start()

    def limit_pods(most):
        for name in pool.nodes:
            status = {"allocatable": {"pods": str(most)}}
            sandbox.api.patch(NODES, name, {"status": status}, subresource="status")

    pool.set_image("ubuntu-2")
    sandbox.wait_for(lambda: len(pool.nodes) == 2, "the spare")
    limit_pods(0)
    pool.edit({"maxSurge": 1, "minReady": "0s"})
    assert "default/db-0 has no room" in message_for(sandbox, pool, "NowhereToGo")
    sandbox.api.patch(DEPLOYMENTS, "queued", {"spec": {"replicas": 1}}, "default")
    assert "Too many pods" in message_for(sandbox, pool, "Unschedulable")
    assert not removals(sandbox)

    limit_pods(110)
    wait_until_rolled(sandbox, pool)


def test_a_spare_whose_pod_came_back_goes_once_there_is_room(sandbox):
    pool = sandbox.add_pool(size=1, spec={"minReady": "10m", "drain": {"loadBalancerDelay": "10s"}})
    [old], workloads = pool.nodes, sandbox.workloads
    workloads.deployment("filler", 1, spec=asking_for("5") | {"nodeName": old})
    sandbox.start()
    pool.set_image("ubuntu-2")
    [spare] = sandbox.wait_for(lambda: pool.nodes.keys() - {old}, "the spare")
    workloads.stateful_set("db", 1, spec=asking_for("5"))

    def fill(replicas):
        sandbox.api.patch(DEPLOYMENTS, "filler", {"spec": {"replicas": replicas}}, "default")
        sandbox.wait_for(lambda: len(workloads.pods("filler")) == replicas, "the filler")

    fill(0)
    sandbox.api.patch(ROLLOUTS, pool.name, {"metadata": {"annotations": {ABORT: "true"}}})
    pool.edit({"minReady": "0s"})
    sandbox.wait_for(lambda: pool.nodes[spare]["spec"].get("unschedulable"), "the cordon")
    fill(1)
    sandbox.wait_for(lambda: "came back" in pool.status["message"], "the pod's return", seconds=240)
    assert [node_of(pod) for pod in workloads.pods("db")] == [spare]

    fill(0)
    sandbox.wait_for(
        lambda: pool.nodes.keys() == {old} and pool.phase != "Rolling",
        "the pool's size",
        seconds=240,
    )
    assert len(removals(sandbox)) == 2
