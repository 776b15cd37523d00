"""Whole rollouts in the simulation, where the order of shrinking matters."""

from collections import Counter
from functools import partial
from itertools import count

import pytest

from nodemolt.cluster.api import NODES, ROLLOUTS
from nodemolt.cluster.events import EVENTS
from nodemolt.cluster.stored_ledger import ledger_in
from nodemolt.rules.ledger.intents import Accepted
from nodemolt_lab.audit import refills
from nodemolt_lab.clouds.clusterapi.kinds import DELETE_FIRST
from nodemolt_lab.clouds.clusterapi.quirks import Quirks
from nodemolt_lab.memory import add_replica_set
from nodemolt_lab.simulation import Flaw, Mishap, Simulation, Trouble
from nodemolt_lab.simulation.fronts import clusterapi as simulated
from nodemolt_lab.simulation.seeds import run_seed

BRISK = {"maxSurge": 1, "canary": {"nodes": 0}, "joinTimeout": "2m", "failureLimit": 2}


@pytest.fixture
def sim():
    with Simulation(cloud="clusterAPI") as sim:
        yield sim


def start(sim, size=3, tags=None, **policy):
    sim.add_pool(size=size, policy=BRISK | policy, tags=tags)
    add_replica_set(sim.api, "web", 2, budget={"maxUnavailable": 1})
    sim.run(20)
    return names(sim)


def names(sim):
    return {vm.name for vm in sim.vms}


def deployment(sim):
    return sim.front.controllers.get("MachineDeployment", "workers")


def ends_on(sim, image, size=3):
    sim.run_until(lambda: sim.phase == "UpToDate" and {vm.image for vm in sim.vms} == {image})
    sim.settle()
    assert len(sim.vms) == deployment(sim)["spec"]["replicas"] == size
    machines = sim.front.controllers.selected("Machine", deployment(sim))
    assert not any(DELETE_FIRST in each["metadata"].get("annotations", ()) for each in machines)


def halts(sim):
    sim.run_until_phase("Halted")
    sim.run(130)
    sim.settle()
    assert sim.phase == "Halted"
    return sim.status["message"]


def ever_made(sim):
    return Counter(each.vm.image for each in sim.auditor.pools[sim.pool.id.lower()].vms.values())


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


@pytest.mark.parametrize("newcomer", ["added before", "added after", "another's refill"])
def test_anothers_machine_is_kept_though_our_spare_went_unseen(sim, newcomer):
    old = start(sim)
    image = sim.set_image(2)
    sim.run_until(lambda: ledger_in(sim.status).spares)
    [spare] = [vm for vm in sim.vms if vm.name not in old]
    sim.host.kill_all()
    sim.model.delete_seconds = lambda vm: 1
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
    old = start(sim)
    image = sim.set_image(2)
    sim.run_until(lambda: ledger_in(sim.status).spares)
    [spare] = [vm for vm in sim.vms if vm.name not in old]
    sim.host.kill_all()
    sim.model.delete_seconds = lambda vm: 1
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


@pytest.mark.parametrize(
    "trouble", [Trouble.DIES_BEFORE, Trouble.DIES_AFTER, Trouble.REPLY_LOST, Trouble.ARRIVES_LATE]
)
def test_a_rollout_survives_trouble_at_each_of_its_writes_to_the_pool(trouble):
    struck = []
    for at_write in count():
        with Simulation(cloud="clusterAPI") as sim:
            start(sim, 2)
            sim.front.lag, writes = 12, count()

            def mishap(attempt, writes=writes, at_write=at_write):
                if attempt.to == "cloud" and attempt.writes and next(writes) == at_write:
                    struck.append(attempt.subject.partition("/")[0])
                    return Mishap(trouble, 25)
                return None

            sim.host.mishap = mishap
            ends_on(sim, sim.set_image(2), 2)
        if len(struck) == at_write:
            break
    assert Counter(struck) == {
        "patch machinedeployments": 4,
        "patch machines": 2,
        "delete machines": 2,
    }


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


KEEPS_A_SPARE = pytest.mark.xfail(
    reason="A spare stays for a pod with no other room, and the auditor does not reckon room.",
    strict=True,
)


@pytest.mark.parametrize(
    "seeds",
    [
        (7, 17, 37, 47),
        pytest.param((27,), marks=KEEPS_A_SPARE),
        pytest.param(range(100, 200), marks=pytest.mark.long),
    ],
)
def test_fixed_seeds_keep_every_promise(seeds):
    results = (run_seed(seed, cloud="clusterAPI") for seed in seeds)
    assert not {each.seed: each.failure for each in results if each.failure}


def test_a_machine_that_slow_controllers_have_yet_to_remove_is_not_discarded_too(sim):
    sim.front.lag = 30
    start(sim, tags={"min": "1", "max": "8"}, maxSurge=0, maxUnavailable=2)
    image = sim.set_image(2)
    sim.run_until(lambda: len(sim.pool.live) == 2)
    sim.model.set_capacity(sim.pool, 3)
    ends_on(sim, image, size=4)
    assert "another will take its place" not in str(sim.trace)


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
