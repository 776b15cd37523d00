"""A workload that runs on a full control plane keeps its node."""

from dataclasses import replace

import pytest

from nodemolt.cluster.api import NODES, PODS
from nodemolt_lab.kube.kubeadm import TOLERATION
from nodemolt_lab.memory import add_daemon_set, add_deployment, add_job_pod, add_stateful_set
from tests.behaviour.bed import is_ready, labels, names
from tests.behaviour.control_plane_bed import NEXT, A, D, cluster
from tests.behaviour.serving import Served, asking_for, kept_apart, nodes_of, scale, secretly_apart

__all__ = ["cluster"]

APPS = ("db", "kv", "mq")


def member_pod(cpus):
    return asking_for(cpus) | {"tolerations": [TOLERATION]}


def fill(sim, cluster, pod):
    cluster.start(3, minReady="2m", joinTimeout="15m")
    for name in APPS:
        add_stateful_set(sim.api, name, zones=[""], pod=pod)
    sim.run(30)
    return pod


@pytest.mark.parametrize("spares", [0, 1])
def test_no_node_is_drained_while_another_pod_takes_the_room(sim, cluster, spares):
    pod = fill(sim, cluster, member_pod(5))
    if spares:
        cluster.new_image()
        sim.run_until(lambda: D in sim.nodes)
    add_deployment(sim.api, "queued", 1, pod=pod)
    if not spares:
        sim.run(30)
        cluster.new_image()
    assert "has no room on another node" in cluster.rests("Blocked")
    sim.run(4 * 3600)
    assert (sim.evictions, len(sim.surges)) == ([], spares)

    scale(sim, "queued", 0)
    cluster.rests("UpToDate")
    assert all(nodes_of(sim, name) != [""] for name in APPS)


def test_a_pod_that_finds_no_place_gets_its_node_back(sim, cluster):
    pod = fill(sim, cluster, member_pod(0) | secretly_apart())
    add_deployment(sim.api, "queued", 1, pod=pod)
    sim.run(30)
    assert nodes_of(sim, "queued") == [""]
    cluster.new_image()
    sim.run(3 * 3600)
    assert (cluster.phase(), all(nodes_of(sim, name) != [""] for name in APPS)) == ("Blocked", True)
    assert (len(sim.surges), len(sim.evictions), sim.deletes) == (1, 3, [])


@pytest.mark.parametrize("size", [1, 3])
def test_a_spare_member_that_is_too_small_is_given_back_and_not_added_again(sim, cluster, size):
    pod, customise = member_pod(5), sim.machines.customise
    cluster.start(size)
    add_daemon_set(sim.api, "agent", pod=member_pod(1))
    for name in APPS[:size]:
        add_stateful_set(sim.api, name, zones=[""], pod=pod)
    sim.run(30)
    sim.machines.customise = lambda vm, machine: replace(customise(vm, machine), cpus=5)
    cluster.new_image()
    sim.run(48 * 3600)
    assert (cluster.phase(), "has no room" in cluster.message()) == ("Blocked", True)
    assert (len(sim.surges), len(cluster.etcd.members), sim.evictions) == (1, size, [])

    sim.machines.customise = customise
    sim.retry()
    cluster.rests("UpToDate")


def test_a_job_that_fills_the_spare_member_for_a_while_costs_no_retry(sim, cluster):
    pod = fill(sim, cluster, member_pod(5))
    cluster.new_image()
    sim.run_until(lambda: D in sim.nodes)
    add_job_pod(sim.api, "job", pod=pod)
    sim.run(600)
    sim.api.delete(PODS, "job", "default")
    cluster.rests("UpToDate")
    assert len(sim.surges) == 3


def test_room_for_a_lone_pod_and_its_neighbours_ends_the_block(sim, cluster):
    customise = sim.machines.customise
    cluster.start(1)
    add_stateful_set(sim.api, "db", zones=[""], pod=member_pod(3))
    add_deployment(sim.api, "web", 2, pod=member_pod(1))
    sim.run(30)
    sim.machines.customise = lambda vm, machine: replace(customise(vm, machine), cpus=4)
    cluster.new_image()
    assert "only when there is room" in cluster.rests("Blocked")
    sim.run(3 * 3600)
    assert (len(sim.surges), sim.evictions) == (1, [])

    sim.machines.customise = customise
    cluster.add_workers()
    sim.run_until(lambda: len(sim.surges) == 2, within=300)
    cluster.rests("UpToDate")


def test_a_pod_that_waited_for_a_worker_still_has_its_time_to_start_there(sim, cluster):
    pod = member_pod(0) | secretly_apart()
    cluster.start(1, minReady="2m", joinTimeout="15m")
    add_stateful_set(sim.api, "db", zones=[""], pod=pod)
    sim.run(30)
    add_deployment(sim.api, "queued", 1, pod=pod)
    sim.run(30)
    cluster.new_image()
    sim.run_until(lambda: sim.evictions)
    sim.run(310)
    sim.pod_start_seconds = lambda pod, machine: 120
    sim.add_pool("workers", 1, managed=False)
    sim.run_until(lambda: sim.deletes)
    assert is_ready(sim.pods("db")[0])


def beside_a_slow_worker(sim, cluster, seconds, replicas=1):
    cluster.start(1)
    add_deployment(sim.api, "web", replicas, pod=member_pod(0), strategy={"type": "Recreate"})
    sim.run(30)
    [worker] = (vm.node_name for vm in sim.add_pool("workers", 1, managed=False).live)
    sim.pod_start_seconds = lambda pod, machine: seconds if pod["spec"]["nodeName"] == worker else 1
    return worker


@pytest.mark.parametrize("seconds", [480, 1800])
def test_a_members_vm_stays_while_its_pod_starts_slowly_on_a_worker(sim, cluster, seconds):
    worker = beside_a_slow_worker(sim, cluster, seconds)
    cluster.new_image()
    sim.run_until(lambda: A in names(sim.deletes), within=3 * 3600)
    assert (nodes_of(sim, "web"), is_ready(sim.pods("web")[0])) == ([worker], True)
    cluster.rests("UpToDate")


def test_a_sick_worker_keeps_no_spare_member_while_the_workload_serves(sim, cluster):
    beside_a_slow_worker(sim, cluster, 99 * 3600, replicas=3)
    cluster.new_image()
    sim.run_until(lambda: cluster.phase() == "UpToDate" and sim.deletes, within=3 * 3600)
    assert (names(sim.uncordons), sum(map(is_ready, sim.pods("web"))) > 0) == ([A], True)


@pytest.mark.parametrize(("replicas", "ends"), [(3, "UpToDate"), (2, "Blocked")])
def test_a_worker_that_is_too_new_stops_its_cure_only_at_a_last_ready_pod(
    sim, cluster, replicas, ends
):
    worker = beside_a_slow_worker(sim, cluster, 99 * 3600, replicas)
    web = Served(sim, "web")
    status = {"nodeInfo": {"kubeletVersion": NEXT}}
    sim.api.patch(NODES, worker, {"status": status}, subresource="status")
    cluster.new_image()
    cluster.rests(ends)
    sick = [pod["spec"]["nodeName"] for pod in sim.pods("web") if not is_ready(pod)]
    assert (sick, web.fewest) == ([worker] * (replicas - 1), 1)


def beside_a_sick_stale_worker(sim, cluster, replicas):
    control = cluster.start(1)
    add_deployment(sim.api, "web", replicas, pod=member_pod(0), strategy={"type": "Recreate"})
    sim.run(30)
    workers = cluster.add_workers(1)
    [sick] = (vm.node_name for vm in workers.live)
    sim.pod_start_seconds = lambda pod, machine: 99 * 3600 if pod["spec"]["nodeName"] == sick else 1
    cluster.new_image(NEXT, control, workers)
    sim.run_until(lambda: sick in nodes_of(sim, "web"))


def test_a_pod_on_a_stale_worker_does_not_stop_the_rollout_that_the_worker_waits_for(sim, cluster):
    beside_a_sick_stale_worker(sim, cluster, replicas=3)
    cluster.complete()
    assert all(map(is_ready, sim.pods("web")))


def test_a_members_vm_stays_while_its_workload_is_down_on_a_stale_worker(sim, cluster):
    beside_a_sick_stale_worker(sim, cluster, replicas=1)
    assert "default/web" in cluster.rests("Blocked")
    assert A not in names(sim.deletes)


def test_a_replica_that_is_starting_on_the_spare_member_is_not_sent_away(sim, cluster):
    cluster.start(1, minReady="10s")
    add_deployment(sim.api, "web", 2, pod=member_pod(0) | kept_apart())
    sim.run(30)
    sim.pod_start_seconds = lambda pod, machine: 90 if labels(pod).get("app") == "web" else 2
    cluster.new_image()
    sim.run_until(lambda: sim.cordons)
    assert (names(sim.cordons), all(map(is_ready, sim.pods("web")))) == ([A], True)


def beside_sick_workers(sim, cluster, strategy="Recreate", **policy):
    cluster.start(2, **policy)
    add_deployment(sim.api, "web", 2, pod=member_pod(0), strategy={"type": strategy})
    sim.run(30)
    sim.add_pool("workers", 2, managed=False)
    sim.pod_start_seconds = lambda pod, machine: 99 * 3600 if "workers" in machine.name else 1
    cluster.new_image()
    return Served(sim, "web")


def delete_the_sick_pod(sim):
    [sick] = (pod for pod in sim.pods("web") if not is_ready(pod))
    sim.api.delete(PODS, sick["metadata"]["name"], "default")


@pytest.mark.parametrize("timeout", ["6m", "1m"])
def test_a_last_ready_pod_does_not_follow_a_replica_that_we_sent_to_a_sick_worker(
    sim, cluster, timeout
):
    web = beside_sick_workers(sim, cluster, drain={"timeout": timeout})
    for _ in range(2):
        sim.run(3600)
        assert (web.fewest, cluster.phase(), len(sim.evictions)) == (1, "Blocked", 1)
        assert "last Ready pod" in cluster.message()
        delete_the_sick_pod(sim)

    sim.run(10)
    sim.pod_start_seconds = lambda pod, machine: 1
    delete_the_sick_pod(sim)
    sim.run_until(lambda: cluster.phase() == "UpToDate")
    assert web.fewest == 1


def test_a_member_that_waited_for_work_is_given_back_if_a_replica_fell_sick_meanwhile(sim, cluster):
    cluster.start(2)
    add_deployment(sim.api, "web", 2, pod=member_pod(0), strategy={"type": "Recreate"})
    for name in sim.nodes:
        add_job_pod(sim.api, f"job-{name}", pod=member_pod(0) | {"nodeName": name})
    cluster.new_image()
    sim.run_until(lambda: sim.cordons)
    sim.add_pool("workers", 2, managed=False)
    sim.pod_start_seconds = lambda pod, machine: 99 * 3600 if "workers" in machine.name else 1
    [other] = (pod for pod in sim.pods("web") if pod["spec"]["nodeName"] != sim.cordons[0].name)
    sim.run(60)
    sim.api.delete(PODS, other["metadata"]["name"], "default")
    sim.run(60)
    assert sorted(map(is_ready, sim.pods("web"))) == [False, True]
    web = Served(sim, "web")
    sim.api.delete(PODS, f"job-{sim.cordons[0].name}", "default")
    sim.run(3600)
    assert (web.fewest, sim.evictions) == (1, [])


def test_a_last_ready_pod_that_can_be_handed_over_is_tried(sim, cluster):
    web = beside_sick_workers(sim, cluster, "RollingUpdate")
    sim.run_until(lambda: sim.pod_patches)
    sim.run(3600)
    assert web.fewest == 1
