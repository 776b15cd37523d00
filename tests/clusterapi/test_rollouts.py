"""Whole rollouts in the simulation, where the order of shrinking matters."""

from functools import partial

import pytest

from nodemolt.cluster.api import NODES, ROLLOUTS
from nodemolt.cluster.events import EVENTS
from nodemolt_lab.audit import refills
from nodemolt_lab.clouds.clusterapi.quirks import Quirks
from nodemolt_lab.simulation import Flaw, Simulation
from nodemolt_lab.simulation.fronts import clusterapi as simulated
from tests.clusterapi.simulated import BRISK, deployment, ends_on, ever_made, halts, names, start


@pytest.mark.parametrize("flaw", [Flaw.NEVER_JOINS, Flaw.NEVER_READY, Flaw.FAILS])
@pytest.mark.parametrize("then", [1, 3], ids=["the old image", "a good image"])
def test_a_halt_keeps_the_spare_and_every_old_machine_until_the_image_changes(sim, flaw, then):
    old = start(sim)
    bad = sim.set_image(2, flaw)
    message = halts(sim)
    [spare] = names(sim) - old
    assert old < names(sim)
    assert f"1 spare VM ({spare}) cannot go, because to shrink workers would remove" in message
    assert ever_made(sim)[bad] == BRISK["failureLimit"]
    ends_on(sim, sim.set_image(then))
    assert (names(sim) == old) == (then == 1)


def test_a_retry_replaces_the_spare_that_was_kept(sim):
    start(sim)
    image = sim.set_image(2, Flaw.NEVER_JOINS)
    halts(sim)
    sim.images.flaws.clear()
    sim.edit_rollout(annotations={"nodemolt.dev/retry": "1"})
    ends_on(sim, image)


def test_a_rollback_gives_the_spare_back(sim):
    old = start(sim, onFailure="rollback")
    first = sim.model.target_image(sim.pool)
    sim.set_image(2, Flaw.NEVER_JOINS)
    sim.run_until(lambda: sim.status.get("reason") == "RolledBack")
    ends_on(sim, first)
    assert names(sim) == old


def test_an_abort_uncordons_and_keeps_the_spare(sim):
    old = start(sim, drain={"loadBalancerDelay": "1m"})
    sim.set_image(2)
    sim.run_until(sim.cordoned)
    sim.edit_rollout(annotations={"nodemolt.dev/aborted": "true"})
    assert "cannot go, because" in halts(sim)
    assert (old < names(sim), len(sim.vms), sim.cordoned()) == (True, 4, [])


def test_a_deleted_rollout_goes_and_warns_of_the_spare_that_it_leaves(sim):
    old = start(sim)
    sim.set_image(2)
    sim.run_until(lambda: len(sim.vms) == 4)
    sim.api.delete(ROLLOUTS, "workers")
    sim.run_until(lambda: not sim.rollout)
    sim.settle()
    assert (old < names(sim), len(sim.vms)) == (True, 4)
    [event] = [each for each in sim.cluster.objects(EVENTS) if each["reason"] == "SpareKept"]
    assert event["type"] == "Warning"
    assert event["note"].endswith("This NodeRollout goes, and leaves the capacity at 4.")


def test_a_rollout_that_is_deleted_while_a_place_is_empty_leaves_that_place_to_the_pool(sim):
    old = start(sim)
    sim.set_image(2, Flaw.NEVER_JOINS)
    halts(sim)
    sim.model.delete_seconds = lambda vm: 300
    sim.front.remediate(next(vm for vm in sim.vms if vm.name in old))
    sim.api.delete(ROLLOUTS, "workers")
    sim.run_until(lambda: not sim.rollout, within=200)
    sim.run(400)
    sim.settle()
    assert len(sim.vms) == 4


def test_a_held_machine_in_the_oldest_set_does_not_hold_up_a_later_set(sim):
    held = min(start(sim))
    sim.api.patch(NODES, held, {"metadata": {"annotations": {"nodemolt.dev/skip": "true"}}})
    for number in (2, 3):
        image = sim.set_image(number)
        sim.run_until(lambda image=image: sum(vm.image == image for vm in sim.vms) >= 2)
        sim.run_until_phase("Blocked")
        assert [vm.name for vm in sim.vms if vm.image != image] == [held]
    sim.api.patch(NODES, held, {"metadata": {"annotations": {"nodemolt.dev/skip": None}}})
    ends_on(sim, image)


def test_a_victim_is_cordoned_again_once_the_replicas_have_fallen_for_it(sim):
    old = start(sim, maxSurge=0, maxUnavailable=1)
    sim.front.lag = 30
    image = sim.set_image(2)
    sim.run_until(lambda: deployment(sim)["spec"]["replicas"] == 2)
    [victim] = sim.cordoned()
    other = min(old - {victim})
    sim.api.patch(NODES, other, {"spec": {"unschedulable": True}})
    sim.api.patch(NODES, victim, {"spec": {"unschedulable": None, "taints": None}})
    sim.run(8)
    assert (names(sim), victim in sim.cordoned()) == (old, True)
    sim.api.patch(NODES, other, {"spec": {"unschedulable": None}})
    ends_on(sim, image)


def test_a_pool_at_its_maximum_rolls_in_its_own_room_and_never_below_its_minimum(sim):
    start(sim, tags={"min": "2", "max": "3"}, maxUnavailable=2)
    replicas = set()
    sim.model.on_write.append(lambda write: replicas.add(deployment(sim)["spec"]["replicas"]))
    ends_on(sim, sim.set_image(2))
    assert replicas == {2, 3}


@pytest.mark.parametrize("boot", [20, 25, 30])
def test_a_spare_is_noticed_as_it_joins_though_it_had_no_provider_id_when_listed(sim, boot):
    start(sim, minReady="0s")
    sim.model.boot_seconds, sim.machines.join_seconds = (lambda vm: boot), (lambda vm: 0)
    sim.set_image(2)
    sim.run_until(lambda: len(sim.nodes) == 4)
    sim.run_until(sim.cordoned, within=6)


@pytest.mark.parametrize("kind", ["MachineDeployment", "MachineSet"])
def test_at_v1beta1_an_unhealthy_machine_is_drained_before_it_goes_like_any_other(
    monkeypatch, kind
):
    monkeypatch.setattr(simulated, "Quirks", partial(Quirks, version="v1beta1"))
    with Simulation(cloud="clusterAPI") as sim:
        sim.front.kind = kind
        ill = min(start(sim))
        status = {"conditions": [{"type": "HealthCheckSucceeded", "status": "False"}]}
        sim.front.controllers.patch("Machine", ill, {"status": status}, "status")
        skip = {"metadata": {"annotations": {"nodemolt.dev/skip": "true"}}}
        sim.api.patch(NODES, ill, skip)
        image = sim.set_image(2)
        sim.run_until(lambda: sum(vm.image == image for vm in sim.vms) >= 2)
        sim.run(600)
        assert [vm.name for vm in sim.vms if vm.image != image] == [ill]

        sim.api.patch(NODES, ill, {"metadata": {"annotations": {"nodemolt.dev/skip": None}}})
        sim.run_until(lambda: sim.phase == "UpToDate" and ill not in names(sim))
        sim.settle()
        assert [vm.image for vm in sim.vms] == [image] * 3


def test_at_v1beta1_a_skipped_node_does_not_keep_the_pool_above_its_size(monkeypatch):
    monkeypatch.setattr(simulated, "Quirks", partial(Quirks, version="v1beta1"))
    with Simulation(cloud="clusterAPI") as sim:
        sim.front.kind = "MachineDeployment"
        skipped = min(start(sim))
        sim.api.patch(NODES, skipped, {"metadata": {"annotations": {"nodemolt.dev/skip": "true"}}})
        image = sim.set_image(2)
        sim.run(900)
        assert sorted(vm.image == image for vm in sim.vms) == [False, True, True]


def test_rolling_update_blocks_it_before_any_write(sim):
    old, front = start(sim), sim.front
    rolling = {"spec": front.controllers.dialect.strategy("RollingUpdate")}
    front.controllers.patch("MachineDeployment", "workers", rolling)
    sim.set_image(2)
    sim.run(300)
    assert (sim.phase, sim.status["reason"], names(sim)) == ("Blocked", "RollsItself", old)


def test_the_auditor_allows_a_kept_spare_only_if_it_cannot_go_and_the_status_says_so(sim):
    start(sim)
    sim.set_image(2, Flaw.NEVER_JOINS)
    halts(sim)
    pool = sim.auditor.pools[sim.pool.id.lower()]
    said = pool.rollout
    pool.rollout = {**said, "status": {**said["status"], "message": sim.vms[-1].name, "nodes": []}}
    assert {each.check for each in sim.auditor.unsettled(sim.at)} == {"size", "orphan VM"}
    assert refills.must_keep_spares(pool)
    sim.set_image(1)
    assert not refills.must_keep_spares(pool)
    assert refills.must_keep_spares(pool, read_at=sim.at - 1)


def test_a_longer_join_timeout_gives_a_spare_that_was_kept_its_time_again(sim):
    start(sim, tags={"min": "3", "max": "4"})
    sim.set_image(2, Flaw.NEVER_JOINS)
    halts(sim)
    sim.edit_rollout({"joinTimeout": "20m"})
    image = sim.set_image(3)
    sim.run(130)
    assert sim.status["nodes"][0]["phase"] == "Joining"
    ends_on(sim, image)


def test_a_surge_that_a_preflight_check_holds_back_costs_no_machine(sim, monkeypatch):
    old = start(sim)
    with monkeypatch.context() as held:
        held.setattr(sim.front.controllers, "add_machine", lambda *_: None)
        image = sim.set_image(2)
        sim.run(600)
        assert (sim.phase, sim.status["reason"]) == ("Blocked", "CapacityMismatch")
        assert (names(sim), deployment(sim)["spec"]["replicas"]) == (old, 4)
    sim.front.reconcile()
    ends_on(sim, image)
