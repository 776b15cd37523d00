"""A node may wait for hours. It must not keep others waiting, hide a trouble, or go unchecked."""

import pytest

from nodemolt.cluster.api import CONFIG_MAPS, PODS
from nodemolt_lab.kube.objects import HOSTNAME, ZONE
from nodemolt_lab.memory import add_bare_pod, add_daemon_set, add_job_pod, add_stateful_set
from nodemolt_lab.simulation import Flaw
from nodemolt_lab.simulation.precious import run_job
from tests.behaviour.bed import A, B, C, D, E, names, when
from tests.behaviour.test_preview import foresee
from tests.behaviour.test_work import ANYWHERE, HOUR, add_job, finish, waits


def test_one_long_job_does_not_keep_the_nodes_whose_jobs_have_ended(sim):
    sim.start(4)
    add_job(sim, A, "long")
    for node in (B, C, D):
        run_job(sim, f"short-{node}", 300, {"nodeName": node})
    sim.new_image()
    sim.run(HOUR)
    assert (sorted(names(sim.deletes)), sim.cordoned()) == ([B, C, D], [A])
    finish(sim, "long")
    sim.complete(4)


def test_a_node_whose_work_outlasts_the_timeout_gives_its_spare_to_another_that_waits(sim):
    sim.start(2, drain={"workTimeout": "30m"})
    add_job(sim, A, "endless")
    add_job(sim, B, "long")
    sim.new_image()
    sim.run(2400)
    assert (sim.entry(A)["reason"], sim.cordoned()) == ("WorkTimeout", [B])
    finish(sim, "long")
    sim.run(HOUR)
    assert (names(sim.deletes), sim.evictions) == ([B], [])
    sim.edit_rollout({"drain": {"onTimeout": "force"}})
    sim.complete(2, within=HOUR)


def test_jobs_that_come_and_go_do_not_hide_a_stuck_drain(sim):
    sim.start(1)
    sim.add_app("solo", A, budget={"minAvailable": 1})
    sim.new_image()
    for number in range(12):
        run_job(sim, f"cron-{number}", 30, {"nodeSelector": {HOSTNAME: A}, **ANYWHERE})
        sim.run(300)
        sim.api.delete(PODS, f"cron-{number}", "default")
    assert (sim.phase, names(sim.uncordons)) == ("Blocked", [A])


def test_a_gate_that_closes_during_the_wait_is_shown_and_gets_the_node_back(sim):
    config = {"apiVersion": "v1", "kind": "ConfigMap"}
    where = {"namespace": "default", "name": "gate"}
    sim.api.create(CONFIG_MAPS, {**config, "metadata": where, "data": {"open": "yes"}})
    sim.start(1, gates=[{**config, **where, "jsonPath": "{.data.open}", "equals": "yes"}])
    add_job(sim, A)
    sim.new_image()
    waits(sim, A)
    sim.api.patch(CONFIG_MAPS, "gate", {"data": {"open": "no"}}, "default")
    finish(sim)
    sim.run(2 * HOUR)
    assert (sim.phase, sim.cordoned(), sim.deletes) == ("Blocked", [], [])
    sim.api.patch(CONFIG_MAPS, "gate", {"data": {"open": "yes"}}, "default")
    sim.complete(1)


@pytest.fixture
def waiting_on_a_bad_image(sim):
    sim.start(1)
    add_job(sim, A)
    sim.add_app("web", A, 2)
    sim.new_image(flaw=Flaw.SICKENS)
    waits(sim, A)


def test_a_drain_that_begins_after_a_retry_is_still_checked(sim, waiting_on_a_bad_image):
    sim.retry()
    sim.run(HOUR)
    finish(sim)
    assert "web" in sim.comes_to_rest("Halted")


def test_pods_are_not_moved_to_a_spare_whose_image_was_given_up(sim, waiting_on_a_bad_image):
    sim.set_image(3)
    sim.run(HOUR)
    finish(sim)
    sim.complete(1)
    assert [each.what["spec"]["nodeName"] for each in sim.evictions] == [A, A]


def test_a_job_that_cannot_start_on_a_failed_spare_does_not_hide_the_halt(sim):
    sim.start(3, failureLimit=1)
    add_daemon_set(sim.api, "cni")
    sim.run(30)
    sim.pod_start_seconds = lambda pod, vm: 2 if pod["spec"]["nodeName"] in (A, B, C) else 1e9
    sim.new_image()
    sim.run_until(lambda: D in sim.nodes)
    add_job(sim, D)
    sim.run(2 * HOUR)
    assert sim.phase == "Halted"


def test_of_two_spares_the_one_without_work_is_given_back(sim):
    sim.start(2, maxSurge=2, minReady="2m")
    sim.new_image()
    sim.run_until(lambda: {C, D} <= set(sim.nodes))
    add_job(sim, C)
    for node in (A, B):
        add_bare_pod(sim.api, f"on-{node}", pod={"nodeName": node})
    sim.run(HOUR)
    assert names(sim.cordons) == names(sim.deletes) == [D]


def test_work_that_lands_while_another_has_uncordoned_the_node_is_waited_for(sim):
    sim.start(2)
    add_job(sim, A)
    add_job(sim, B, "other")
    sim.new_image()
    waits(sim, A)
    sim.cordon(A, False)
    add_bare_pod(sim.api, "late", pod={"nodeName": A, "restartPolicy": "Never"})
    sim.run(600)
    finish(sim)
    sim.run(HOUR)
    assert (sim.deletes, sim.evictions) == ([], [])
    finish(sim, "late")
    finish(sim, "other")
    sim.complete(2)


def test_the_plan_names_a_cordoned_node_that_waits(sim):
    sim.start(1)
    add_job(sim, A)
    sim.new_image()
    waits(sim, A)
    [node] = foresee(sim).waiting
    assert (node.name, "default/job" in node.cause.message) == (A, True)


def test_the_status_at_rest_names_a_held_node_far_back_in_line(sim):
    sim.start(5, paused=True)
    add_job_pod(sim.api, "job", pod={"nodeName": A})
    add_stateful_set(sim.api, "db", local_nodes=[E])
    sim.new_image()
    sim.run(600)
    assert sim.entry(E)["reason"] == "LocalVolume"


def test_a_protected_pod_with_a_zonal_disk_keeps_the_last_node_of_its_zone(sim):
    sim.start(2, zones=("1", "2"), maxSurge=0, maxUnavailable=1)
    add_stateful_set(sim.api, "db", zones=[sim.nodes[B]["metadata"]["labels"][ZONE]])
    protect = {"metadata": {"annotations": {"nodemolt.dev/do-not-disrupt": "true"}}}
    sim.run(30)
    sim.api.patch(PODS, "db-0", protect, "default")
    sim.new_image()
    sim.run(HOUR)
    assert (sim.entry(B)["reason"], sim.cordoned()) == ("ZoneBound", [])


def test_work_that_lands_in_mid_drain_and_is_then_forced_out_gets_its_grace_period(sim):
    sim.pod_stop_seconds = lambda pod, machine: 25
    sim.start(1, drain={"workTimeout": "2m", "onTimeout": "force"})
    sim.add_app("web", A)
    sim.new_image()
    sim.run_until(lambda: sim.evictions)
    add_job_pod(sim.api, "job", pod={"nodeName": A, **ANYWHERE})
    sim.complete(1)
    assert when(sim.deletes, A) >= when(sim.evictions, "job") + 25
