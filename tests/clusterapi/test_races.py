"""Health checks and people change the pool while a rollout does."""

import pytest

from nodemolt.cluster.api import NODES
from nodemolt.cluster.stored_ledger import ledger_in
from nodemolt.rules.ledger.intents import Accepted
from nodemolt_lab.clouds.clusterapi.kinds import DELETE_FIRST
from nodemolt_lab.simulation import Mishap, Trouble
from tests.clusterapi.simulated import deployment, ends_on, names, start


@pytest.mark.parametrize("whom", ["spare", "victim", "another"])
@pytest.mark.parametrize("seen", [True, False], ids=["seen", "unseen"])
def test_a_machine_that_a_health_check_replaces_does_not_change_the_size(sim, whom, seen):
    old = start(sim, drain={"loadBalancerDelay": "20s"})
    image = sim.set_image(2)
    sim.run_until(lambda: ledger_in(sim.status).spares)
    if whom != "spare":
        sim.run_until(sim.cordoned)
        sim.run(2)
    cordoned = set(sim.cordoned())
    name = min({"spare": names(sim) - old, "victim": cordoned, "another": old - cordoned}[whom])
    if not seen:
        sim.host.kill_all()
        sim.model.delete_seconds = lambda vm: 1
    sim.front.remediate(next(vm for vm in sim.vms if vm.name == name))
    ends_on(sim, image)


def with_a_spare_and_no_host(sim):
    old = start(sim)
    image = sim.set_image(2)
    sim.run_until(lambda: ledger_in(sim.status).spares)
    [spare] = [vm for vm in sim.vms if vm.name not in old]
    sim.host.kill_all()
    sim.model.delete_seconds = lambda vm: 1
    return image, spare


@pytest.mark.parametrize("newcomer", ["added before", "added after", "another's refill"])
def test_anothers_machine_is_kept_though_our_spare_went_unseen(sim, newcomer):
    image, spare = with_a_spare_and_no_host(sim)
    if newcomer == "added before":
        sim.model.update(sim.pool, capacity=5)
    sim.model.delete(sim.pool, [spare])
    sim.run(5)
    if newcomer == "added after":
        sim.model.update(sim.pool, capacity=4)
    elif newcomer == "another's refill":
        sim.front.remediate(sim.vms[0])
    ends_on(sim, image, 3 if newcomer == "another's refill" else 4)


def test_a_victim_replaced_unseen_after_its_delete_was_throttled_does_not_change_the_size(sim):
    start(sim, maxSurge=0, maxUnavailable=1)
    struck = []

    def mishap(attempt):
        if attempt.subject.startswith("patch machines/") and not struck:
            struck.append(attempt.subject.partition("/")[2])
            return Mishap(Trouble.REFUSED, 300, status=429)
        return None

    sim.host.mishap = mishap
    image = sim.set_image(2)
    sim.run_until(lambda: struck)
    sim.run(10)
    sim.front.remediate(next(vm for vm in sim.vms if vm.name in struck))
    ends_on(sim, image)


def test_a_spare_replaced_unseen_while_another_scales_leaves_the_pool_larger(sim):
    image, spare = with_a_spare_and_no_host(sim)
    sim.model.update(sim.pool, capacity=5)
    sim.front.remediate(spare)
    ends_on(sim, image, 5)
    assert sim.auditor.corners["unseen successor"]


def test_a_surge_that_was_never_sent_does_not_hide_a_machine_that_is_being_replaced(sim):
    start(sim, 4, maxSurge=2, maxUnavailable=1)
    struck = []

    def mishap(attempt):
        if attempt.subject.startswith("nodes/") and attempt.writes and not struck:
            struck.append(ledger_in(sim.status))
            return Mishap(Trouble.DIES_BEFORE)
        return None

    sim.host.mishap, sim.model.delete_seconds = mishap, lambda vm: 150
    image = sim.set_image(2)
    sim.run_until(lambda: struck)
    assert struck[0].surge
    [victim] = struck[0].victims.values()
    sim.front.remediate(next(vm for vm in sim.vms if vm.name != victim.name))
    sim.run(120)
    assert sim.cordoned() == []
    ends_on(sim, image, 4)


def test_a_victim_that_has_to_serve_is_not_cordoned_because_the_pool_shrinks_by_another(sim):
    old = start(sim, 4, maxSurge=0, maxUnavailable=1)
    sim.host.mishap = lambda attempt: (
        Mishap(Trouble.REFUSED, 1, status=429) if attempt.subject.endswith("/scale") else None
    )
    image = sim.set_image(2)
    sim.run_until(lambda: sim.status.get("reason") == "Deleting")
    sim.run(30)
    [victim] = sim.cordoned()
    cordoned, scaled_away = sorted(old - {victim})[:2]
    sim.api.patch(NODES, cordoned, {"spec": {"unschedulable": True}})
    sim.api.patch(NODES, victim, {"spec": {"unschedulable": None, "taints": None}})
    sim.run(120)
    assert sim.cordoned() == [cordoned]

    sim.front.lag = 60
    controllers = sim.front.controllers
    controllers.patch("Machine", scaled_away, {"metadata": {"annotations": {DELETE_FIRST: "yes"}}})
    controllers.patch("MachineDeployment", "workers", {"spec": {"replicas": 3}})
    sim.run(55)
    assert sim.cordoned() == [cordoned]
    assert image not in {vm.image for vm in sim.vms}


def test_a_surge_waits_for_anothers_deletion_and_says_so_only_if_that_is_stuck(sim):
    start(sim, 4, maxSurge=2)
    sim.model.delete_seconds = lambda vm: 1500
    sim.model.delete(sim.pool, sim.vms[:1])
    sim.model.delete_seconds = lambda vm: 15
    image = sim.set_image(2)
    sim.run(600)
    assert (sim.phase, deployment(sim)["spec"]["replicas"]) == ("Rolling", 3)
    sim.run(600)
    assert (sim.phase, sim.status["reason"]) == ("Blocked", "CapacityMismatch")
    ends_on(sim, image)


def test_a_machine_that_slow_controllers_have_yet_to_remove_is_not_discarded_too(sim):
    sim.front.lag = 30
    start(sim, tags={"min": "1", "max": "8"}, maxSurge=0, maxUnavailable=2)
    image = sim.set_image(2)
    sim.run_until(lambda: len(sim.pool.live) == 2)
    sim.model.set_capacity(sim.pool, 3)
    ends_on(sim, image, size=4)
    assert "another will take its place" not in str(sim.trace)


def test_a_health_checks_refill_does_not_pass_for_the_successor_of_a_machine_that_we_removed(sim):
    start(sim, maxSurge=0, maxUnavailable=1)
    sim.model.delete_seconds = lambda vm: 5
    image = sim.set_image(2)
    sim.run_until(
        lambda: any(isinstance(v.intent, Accepted) for v in ledger_in(sim.status).deleting)
    )
    sim.host.kill_all()
    sim.front.remediate(
        next(vm for vm in sim.vms if not vm.deleting and vm.name not in sim.cordoned())
    )
    ends_on(sim, image)
