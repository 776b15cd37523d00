"""A spare that has to go though it serves, as when its VM turns Failed late."""

import pytest

from nodemolt.cluster.api import PODS
from nodemolt_lab.memory.builders import add_bare_pod, add_job_pod, add_stateful_set
from tests.behaviour.bed import A, B, C, D, is_ready, names
from tests.behaviour.test_orders import abort


def drain_the_canary(sim, **policy):
    sim.add_pool(size=3, policy=policy)
    sim.run_until(lambda: sim.phase)
    sim.add_app("web", A, 1)
    sim.new_image()
    sim.run_until(lambda: sim.node_phase(A) == "upgradeDeleteReady")


def test_its_victim_is_given_back_and_outlives_it(sim):
    drain_the_canary(sim)
    sim.model.mark_failed(sim.vm(D))
    sim.run_until(lambda: sim.deletes)
    assert (names(sim.uncordons), names(sim.deletes)) == ([A], [D])


@pytest.mark.parametrize("add_pod", [add_bare_pod, add_job_pod])
def test_the_others_roll_on_if_it_is_held(sim, add_pod):
    drain_the_canary(sim, maxSurge=1)
    add_pod(sim.api, "work", pod={"nodeName": D})
    sim.run(5)
    sim.model.mark_failed(sim.vm(D))
    sim.run(3000)
    assert [name for name in (A, B, C, D) if sim.vm(name)] == [D]


def test_it_keeps_a_pod_that_fits_no_other_node(sim):
    drain_the_canary(sim)
    sim.mark(D, labels={"generation": "2"})
    add_stateful_set(sim.api, "db", zones=[""], pod={"nodeSelector": {"generation": "2"}})
    sim.run(10)
    sim.model.mark_failed(sim.vm(D))
    sim.run(1500)
    assert sim.vm(D)
    assert "db" not in sim.evicted_apps()


def test_vms_are_not_added_and_deleted_for_ever_beside_one_that_keeps_a_zonal_pod(sim):
    sim.start(2, zones=("1", "2", "3"), maxSurge=3, canary={"nodes": 1})
    add_bare_pod(sim.api, "blocker", pod={"nodeName": B})
    sim.new_image()
    sim.run_until(lambda: C in sim.nodes)
    add_stateful_set(sim.api, "db", zones=["eastus2-3"])
    sim.run(5)
    sim.model.mark_failed(sim.vm(C))
    sim.run(1200)
    added = len(sim.added)
    sim.run(1200)
    assert len(sim.added) == added
    assert "db" not in sim.evicted_apps()


def put_a_pod_that_only_it_fits(sim):
    sim.start(3)
    sim.new_image()
    sim.run_until(lambda: D in sim.nodes)
    sim.mark(D, labels={"generation": "2"})
    add_stateful_set(sim.api, "db", zones=[""], pod={"nodeSelector": {"generation": "2"}})
    sim.run(10)


def test_one_without_a_victim_keeps_such_a_pod_until_another_node_fits(sim):
    put_a_pod_that_only_it_fits(sim)
    sim.model.mark_failed(sim.vm(D))
    sim.run(2500)
    assert "db" not in sim.evicted_apps()
    assert "default/db-0 could run on no other node" in sim.message
    sim.mark(C, labels={"generation": "2"})
    sim.run_until(lambda: not sim.vm(D))
    assert "db" in sim.evicted_apps()


def test_the_rollout_goes_on_once_someone_gives_up_that_pod_as_the_status_says(sim):
    put_a_pod_that_only_it_fits(sim)
    sim.model.mark_failed(sim.vm(D))
    assert f"cordon {D} and delete the pod" in sim.comes_to_rest("Blocked")
    sim.cordon(D)
    sim.api.delete(PODS, "db-0", "default")
    sim.run_until_phase("UpToDate")
    assert not sim.vm(D)


def test_an_aborted_rollout_keeps_a_sound_spare_for_such_a_pod(sim):
    put_a_pod_that_only_it_fits(sim)
    abort(sim)
    sim.run(1500)
    assert "db" not in sim.evicted_apps()
    assert "default/db-0 could run on no other node" in sim.message
    sim.mark(A, labels={"generation": "2"})
    sim.run_until(lambda: not sim.vm(D))
    assert sorted(sim.nodes)[:3] == [A, B, C]


def test_a_deleted_rollout_lets_such_a_pod_go_to_a_stale_node_of_another_pool(sim):
    sim.start(3)
    sim.add_pool("other", 1, policy={"paused": True})
    sim.mark("other000000", labels={"generation": "2"})
    sim.run(70)
    for scale_set in sim.model.scale_sets.values():
        sim.set_image(2, None, scale_set)
    sim.run_until(lambda: D in sim.nodes)
    sim.mark(D, labels={"generation": "2"})
    sim.add_app("web", D, 2, pod={"nodeSelector": {"generation": "2"}})
    sim.run(5)
    sim.delete_rollout()
    sim.run(2000)
    assert D not in sim.nodes


def test_an_image_whose_vms_all_fail_under_zonal_pods_costs_no_sound_node(sim):
    sim.add_pool(size=3, zones=("1", "2", "3"), policy={})
    sim.run_until(lambda: sim.phase)
    add_stateful_set(sim.api, "db", zones=["eastus2-1", "eastus2-2", "eastus2-3"])
    sim.new_image()
    failed = set()
    for _ in range(400):
        sim.run(5)
        hosts = {pod["spec"]["nodeName"] for pod in sim.pods("db") if is_ready(pod)}
        for name in sorted(hosts - failed - {A, B, C}):
            failed.add(name)
            sim.model.mark_failed(sim.vm(name))
    assert failed
    assert sim.phase == "Halted"
    assert all(sim.vm(name) for name in (A, B, C))
