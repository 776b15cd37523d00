"""A pod stays where it is if it has no room, or would lose its way back."""

import pytest

from nodemolt.cluster.api import PODS
from nodemolt_lab.memory import add_bare_pod, add_deployment, add_job_pod, add_stateful_set
from tests.behaviour.bed import SWEEP, A, B, C, is_ready, names
from tests.behaviour.serving import (
    asking_for,
    kept_apart,
    limit_pods,
    nodes_of,
    on_a_port,
    plan_of,
    scale,
    secretly_apart,
)


def full_of(sim, queued, **pod):
    sim.start(1)
    add_stateful_set(sim.api, "db", zones=[""], pod=asking_for(5) | pod)
    sim.run(30)
    add_deployment(sim.api, "queued", queued, pod=asking_for(4))
    sim.new_image()


def test_a_pod_stays_while_pending_ones_would_take_its_way_back(sim):
    full_of(sim, 4)
    message = sim.comes_to_rest("Blocked")
    assert "Pod default/db-0 has no room on another node" in message
    assert "Insufficient cpu" in message
    assert "default/db-0 has no room" in plan_of(sim)[A].blockers[0].message
    assert (sim.cordons, sim.evictions, len(sim.surges)) == ([], [], 1)

    scale(sim, "queued", 0)
    sim.complete(1, within=3 * SWEEP + 120)


def test_a_pod_that_waits_for_a_pod_limit_could_take_a_way_back_too(sim):
    limit_pods(sim, 2)
    sim.start(1)
    add_stateful_set(sim.api, "db", zones=["", ""])
    sim.run(30)
    add_deployment(sim.api, "queued", 3)
    sim.new_image()
    sim.run(3 * SWEEP)
    assert (sim.phase, "Too many pods" in sim.message, sim.evictions) == ("Blocked", True, [])


def test_pending_pods_of_a_lower_priority_hold_no_node(sim):
    full_of(sim, 4, priority=1000)
    sim.run_until(lambda: "db-0" in names(sim.evictions))
    assert not sim.alarms()


@pytest.mark.parametrize(("taken", "goes"), [(6, True), (7, False)])
def test_room_in_another_pool_lets_a_pod_go_despite_pending_ones(sim, taken, goes):
    sim.start(1)
    add_stateful_set(sim.api, "db", zones=[""], pod=asking_for(2))
    sim.run(30)
    sim.add_pool("other", 1, managed=False)
    add_bare_pod(sim.api, "filler", pod=asking_for(taken) | {"nodeName": "other000000"})
    add_deployment(sim.api, "queued", 4, pod=asking_for(4))
    sim.new_image()
    sim.run(3 * SWEEP)
    assert ("db-0" in names(sim.evictions)) == goes


def test_the_pods_of_one_node_do_not_count_the_same_room(sim):
    sim.start(1)
    for name in ("db", "kv", "mq"):
        add_stateful_set(sim.api, name, zones=[""], pod=asking_for(2))
    sim.run(30)
    add_deployment(sim.api, "queued", 6, pod=asking_for(3))
    sim.new_image()
    assert "has no room" in sim.comes_to_rest("Blocked")
    assert not sim.evictions


def test_a_node_that_waited_for_its_work_is_judged_again(sim):
    sim.start(1)
    add_stateful_set(sim.api, "db", zones=[""], pod=asking_for(5))
    add_job_pod(sim.api, "job")
    sim.new_image()
    sim.run_until(lambda: sim.cordons)
    add_deployment(sim.api, "queued", 6, pod=asking_for(4))
    sim.run(100)
    sim.api.delete(PODS, "job", "default")
    assert "has no room" in sim.comes_to_rest("Blocked")
    assert (sim.evictions, nodes_of(sim, "db")) == ([], [A])


@pytest.mark.parametrize(
    ("replicas", "strategy", "is_tried"),
    [(1, "Recreate", False), (1, "RollingUpdate", True), (2, "Recreate", True)],
)
def test_waiting_jobs_hold_only_a_pod_whose_workload_would_be_down(
    sim, replicas, strategy, is_tried
):
    sim.start(1)
    add_deployment(sim.api, "web", replicas, pod=asking_for(3), strategy={"type": strategy})
    sim.run(30)
    for number in range(3):
        add_job_pod(sim.api, f"job{number}", pod=asking_for(6))
    sim.new_image()
    sim.run(3 * SWEEP)
    assert bool(sim.cordons) == is_tried


def with_a_full_spare(sim, pod=None, **policy):
    """The pod that waited for room takes the first spare."""
    pod = pod or asking_for(5)
    sim.start(1, **policy)
    add_stateful_set(sim.api, "db", zones=[""], pod=pod)
    sim.run(30)
    add_deployment(sim.api, "queued", 1, pod=pod)
    sim.new_image()


@pytest.mark.parametrize(
    ("pod", "most_pods"),
    [(asking_for(5), 9), (asking_for(0), 1), (on_a_port(), 9), (kept_apart(), 9)],
    ids=["cpu", "pods", "port", "anti-affinity"],
)
def test_a_lone_pod_that_fits_nowhere_is_not_evicted(sim, pod, most_pods):
    limit_pods(sim, most_pods)
    with_a_full_spare(sim, pod)
    assert "Pod default/db-0 has no room on another node" in sim.comes_to_rest("Blocked")
    assert "default/db-0 has no room" in plan_of(sim)[A].blockers[0].message
    sim.run(8 * 3600)
    assert (sim.cordons, sim.evictions, len(sim.surges)) == ([], [], 1)

    scale(sim, "queued", 0)
    sim.complete(1)


@pytest.mark.parametrize("pod", [on_a_port(), kept_apart()], ids=["port", "anti-affinity"])
def test_a_pending_pod_that_clashes_with_a_replica_could_take_its_way_back(sim, pod):
    sim.start(2, maxSurge=1)
    add_stateful_set(sim.api, "db", zones=["", ""], pod=pod)
    sim.run(30)
    add_deployment(sim.api, "queued", 2, pod=pod)
    sim.new_image()
    assert "would take its place" in sim.comes_to_rest("Blocked")
    assert not sim.evictions


@pytest.mark.parametrize("pod", [on_a_port(), kept_apart()], ids=["port", "anti-affinity"])
@pytest.mark.parametrize(("surge", "unavailable"), [(1, 0), (2, 0), (1, 1)])
def test_a_workload_with_one_pod_on_each_node_rolls(sim, pod, surge, unavailable):
    sim.start(3, maxSurge=surge, maxUnavailable=unavailable)
    add_deployment(sim.api, "web", 3, pod=pod)
    sim.run(30)
    sim.new_image()
    sim.complete(3)
    assert sum(map(is_ready, sim.pods("web"))) == 3


def test_a_lone_pod_gets_another_spare_if_the_surge_allows_one(sim):
    with_a_full_spare(sim, maxSurge=2)
    sim.run_until(lambda: nodes_of(sim, "db") == [C])
    assert (names(sim.evictions), sim.uncordons, sim.alarms()) == (["db-0"], [], set())
    assert "has no room on another node" in sim.comes_to_rest("Blocked")

    scale(sim, "queued", 0)
    sim.complete(1)


def test_a_lone_pod_goes_once_its_owner_has_moved_it_for_an_autoscaler(sim):
    with_a_full_spare(sim)
    assert f"cordon {A} and delete the pod" in sim.comes_to_rest("Blocked")
    sim.cordon(A)
    sim.api.delete(PODS, "db-0", "default")
    sim.add_pool("other", 1, managed=False)
    sim.complete(1)
    assert nodes_of(sim, "db") == ["other000000"]


@pytest.mark.parametrize("controllers_take", [0, 0.5, 2, 8])
def test_two_nodes_do_not_count_the_same_room_for_their_lone_pods(sim, controllers_take):
    """Between its exit and its successor's start, a pod is on no node."""
    sim.cluster.timings.controllers = controllers_take
    sim.start(2, maxSurge=2)
    for name in ("db", "kv"):
        add_stateful_set(sim.api, name, zones=[""], pod=asking_for(5))
    sim.run(30)
    add_deployment(sim.api, "queued", 1, pod=asking_for(5))
    sim.new_image()
    sim.run(3600)
    assert sorted(names(sim.evictions)) == ["db-0", "kv-0"]
    assert not {A, B} & set(names(sim.uncordons))


def test_a_lone_pod_that_found_no_node_is_not_taken_down_again_on_a_timer(sim):
    with_a_full_spare(sim, secretly_apart())
    sim.run(8 * 3600)
    assert (names(sim.evictions), nodes_of(sim, "db")) == (["db-0"], [A])
    assert "A drain would take pod default/db-0 down" in sim.message

    scale(sim, "queued", 0)
    sim.retry()
    sim.complete(1)


def test_another_nodes_lack_of_cpu_is_not_taken_for_the_cause_that_has_passed(sim):
    sim.start(1)
    add_stateful_set(sim.api, "db", zones=[""], pod=secretly_apart(5))
    sim.run(30)
    sim.add_pool("other", 1, managed=False)
    add_bare_pod(sim.api, "filler", pod=asking_for(7) | {"nodeName": "other000000"})
    add_deployment(sim.api, "queued", 1, pod=secretly_apart(2))
    sim.new_image()
    sim.run(8 * 3600)
    assert (names(sim.evictions), "Insufficient cpu" in sim.message) == (["db-0"], True)


def beside_another_pool(sim, free, **pods):
    """The other pool's node has that many CPUs free, and each of these lone pods is on ours."""
    sim.start(1, maxSurge=1)
    sim.add_pool("other", 1, managed=False)
    add_bare_pod(sim.api, "filler", pod=asking_for(8 - free) | {"nodeName": "other000000"})
    with sim.placing_on(A):
        for name, cpus in pods.items():
            add_stateful_set(sim.api, name, zones=[""], pod=asking_for(cpus))
        sim.run(30)


def test_a_small_pod_is_not_given_the_only_room_of_a_large_one(sim):
    beside_another_pool(sim, 3, aa=3, db=4)
    add_deployment(sim.api, "queued", 1, pod=asking_for(4))
    sim.new_image()
    sim.run_until(lambda: "db-0" in names(sim.evictions), within=600)
    assert not sim.alarms()


def test_a_lone_pod_stays_if_a_replica_from_its_own_node_could_take_its_room(sim):
    beside_another_pool(sim, 3, db=4)
    add_deployment(sim.api, "web", 2, pod=asking_for(3))
    sim.run(30)
    add_deployment(sim.api, "queued", 1, pod=asking_for(3))
    sim.new_image()
    assert "default/db-0 has no room" in sim.comes_to_rest("Blocked")
    assert not sim.evictions


@pytest.mark.parametrize(("policy", "goes"), [("Never", False), ("PreemptLowerPriority", True)])
def test_a_higher_priority_makes_room_only_for_a_pod_that_may_preempt(sim, policy, goes):
    full_of(sim, 1, priority=1000, preemptionPolicy=policy)
    sim.run(3 * SWEEP)
    assert bool(sim.evictions) == goes


@pytest.mark.parametrize("surge", [1, 2])
@pytest.mark.parametrize("held", [False, True])
def test_an_obsolete_spare_that_is_full_stands_in_for_no_old_node(sim, surge, held):
    sim.start(2, minReady="10m", maxSurge=surge, canary={"nodes": 1})
    add_stateful_set(sim.api, "db", zones=[""], pod=asking_for(5))
    add_deployment(sim.api, "web", 1, pod=asking_for(5))
    sim.new_image()
    sim.run_until(lambda: C in sim.nodes)
    if held:
        add_bare_pod(sim.api, "bare", pod=asking_for(5) | {"nodeName": C})
    else:
        scale(sim, "web", 2)
    sim.run(60)
    sim.set_image(3)
    for _ in range(48):
        sim.run(300)
        assert "" not in nodes_of(sim, "db")
    assert ("" in nodes_of(sim, "web"), len(sim.surges) > 1) == (False, surge > 1)


def test_an_obsolete_spare_whose_pod_found_no_place_stands_in_for_no_old_node(sim):
    sim.start(1, minReady="10m")
    add_stateful_set(sim.api, "db", zones=[""], pod=secretly_apart())
    sim.new_image()
    sim.run_until(lambda: B in sim.nodes)
    add_stateful_set(sim.api, "kv", zones=[""], pod=secretly_apart())
    sim.run(60)
    sim.set_image(3)
    sim.run(3600)
    assert (nodes_of(sim, "db"), nodes_of(sim, "kv"), sim.deletes) == ([A], [B], [])
    assert (sim.phase, "kv-0 came back" in sim.message) == ("Blocked", True)


def test_a_pending_pod_does_not_keep_a_pool_with_an_obsolete_spare_from_another(sim):
    sim.start(1, minReady="10m", maxSurge=2)
    add_stateful_set(sim.api, "db", zones=[""], pod=asking_for(5))
    sim.new_image()
    sim.run_until(lambda: B in sim.nodes)
    add_bare_pod(sim.api, "bare", pod=asking_for(5) | {"nodeName": B})
    add_deployment(sim.api, "queued", 1, pod=asking_for(5))
    sim.run(60)
    sim.set_image(3)
    sim.run(3600)
    assert (nodes_of(sim, "db"), nodes_of(sim, "queued")) == ([A], [C])
