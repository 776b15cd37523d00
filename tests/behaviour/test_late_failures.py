"""A spare that has to go though it serves, as when its VM turns Failed late."""

import pytest

from nodemolt_lab.memory.builders import add_bare_pod, add_job_pod, add_stateful_set
from tests.behaviour.bed import A, B, C, D, names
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
    assert "default/db-0 could run on no node that will stay" in sim.message
    sim.mark(C, labels={"generation": "2"})
    sim.run_until(lambda: not sim.vm(D))
    assert "db" in sim.evicted_apps()


def test_an_aborted_rollout_keeps_a_sound_spare_for_such_a_pod(sim):
    put_a_pod_that_only_it_fits(sim)
    abort(sim)
    sim.run(1500)
    assert "db" not in sim.evicted_apps()
    assert "default/db-0 could run on no node that will stay" in sim.message
    sim.mark(A, labels={"generation": "2"})
    sim.run_until(lambda: not sim.vm(D))
    assert sorted(sim.nodes)[:3] == [A, B, C]
