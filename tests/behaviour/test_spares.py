"""When a new node counts as usable, and whose place it takes."""

from dataclasses import replace

import pytest

from nodemolt.cluster.api import NODES
from nodemolt_lab.memory import add_daemon_set
from nodemolt_lab.simulation import Mishap, Trouble
from tests.behaviour.bed import SWEEP, A, B, C, D, names, when

CNI = {"key": "cni.example.com/not-ready", "effect": "NoSchedule"}
DEDICATED = {"key": "dedicated", "value": "batch", "effect": "NoSchedule"}


def customise_new(sim, **changes):
    sim.machines.customise = lambda vm, machine: (
        replace(machine, **changes) if vm.created_by else machine
    )


def wait_for_spare(sim):
    """From the first spare's joining to the first cordon."""
    return sim.cordons[0].at - when(sim.joins, sim.added[0].name)


def test_a_spare_must_have_been_ready_for_min_ready(sim):
    customise_new(sim, ready_seconds=20)
    sim.start(1, minReady="45s")
    sim.roll()
    assert 20 + 45 <= wait_for_spare(sim) < 20 + 45 + 5


def test_min_ready_starts_again_when_a_spare_flaps(sim):
    sim.start(1, minReady="45s")
    sim.new_image()
    sim.run_until(lambda: B in names(sim.joins))
    sim.run(40)
    sim.cluster.kubelets.set_ready(B, False)
    sim.run(2)
    sim.cluster.kubelets.set_ready(B, True)
    sim.complete(1)
    assert wait_for_spare(sim) >= 42 + 45


def test_a_spare_must_have_lost_its_start_up_taints(sim):
    customise_new(sim, startup_taints=[CNI], startup_seconds=90)
    sim.start(1)
    sim.roll()
    assert 90 <= wait_for_spare(sim) < 95
    assert any(CNI["key"] in message for message in sim.ever("message") if message)


def test_the_pools_own_taints_and_soft_ones_are_not_start_up_taints(sim):
    soft = {"key": "warming", "effect": "PreferNoSchedule"}
    sim.machines.customise = lambda vm, machine: replace(
        machine, taints=[DEDICATED, soft] if vm.created_by else [DEDICATED]
    )
    sim.start(2)
    sim.roll()
    assert wait_for_spare(sim) < 15


def test_a_spares_daemon_set_pods_must_be_ready(sim):
    sim.start(2)
    add_daemon_set(sim.api, "cni")
    sim.run(5)
    sim.pod_start_seconds = lambda pod, machine: 90
    sim.roll()
    assert wait_for_spare(sim) >= 90
    assert any("default/cni" in message for message in sim.ever("message") if message)


def test_a_daemon_set_meant_for_other_nodes_is_not_waited_for(sim):
    sim.start(1)
    add_daemon_set(sim.api, "gpu", pod={"nodeSelector": {"gpu": "true"}})
    sim.roll()
    assert wait_for_spare(sim) < 15


def test_a_daemon_set_that_is_broken_on_the_old_nodes_too_is_not_waited_for(sim):
    sim.pod_readiness = lambda pod, machine: ()
    sim.start()
    add_daemon_set(sim.api, "broken")
    sim.roll()
    assert names(sim.deletes) == [A, B, C]


def test_a_spare_serves_another_node_when_its_first_is_removed_by_someone_else(sim):
    sim.start()
    sim.new_image()
    sim.run_until(lambda: sim.node_phase(A) == "upgradeStarted")
    sim.remove(A)
    sim.complete(2)
    assert names(sim.deletes) == [B, C]
    assert len(sim.added) == 2


def test_a_spare_that_is_evicted_as_spot_is_made_again(sim):
    sim.start(1)
    sim.new_image()
    sim.run_until(lambda: sim.surges)
    sim.run(20)
    sim.model.evict(sim.vm(B))
    sim.complete(1)
    assert sim.vm_names() == [C]


def test_a_vm_that_someone_else_added_is_not_reaped_for_never_joining(sim):
    sim.start(joinTimeout="2m")
    sim.new_image()
    sim.model.set_capacity(sim.pool, 4)
    sim.machines.held.add(sim.vm(D).vm_id)
    sim.run(1200)
    assert D in sim.vm_names()


def test_a_victim_whose_vm_and_node_go_before_we_see_our_cordon_leaves_the_size_alone(sim):
    sim.start(2)
    sim.new_image()
    sim.run_until(lambda: sim.cordons)
    mend = sim.fault(Mishap(Trouble.DIES_BEFORE), "replace", "noderollouts", times=1000)
    sim.remove(A)
    mend()
    sim.complete(2)


@pytest.mark.parametrize("added", [1, 3])
def test_nodes_that_others_added_just_before_do_not_count_until_they_have_started(sim, added):
    customise_new(sim, startup_taints=[CNI], startup_seconds=90)
    sim.start(1, maxSurge=0, maxUnavailable=added)
    sim.model.set_capacity(sim.pool, 1 + added)
    sim.run_until(lambda: len(sim.joins) == 1 + added)
    sim.mark(A, annotations={"ducklett-status": "upgradeReady"})
    sim.complete(1 + added)
    assert sim.cordons[0].at >= when(sim.joins, B) + 90


def test_the_pools_own_taint_is_remembered_while_the_rollout_rests(sim):
    sim.machines.customise = lambda vm, machine: replace(machine, taints=[DEDICATED])
    sim.start(2)
    sim.new_image()
    sim.run_until(lambda: sim.deletes)
    sim.edit_rollout({"paused": True})
    sim.comes_to_rest("Paused")
    assert sim.status["ledger"]["usualTaints"] == [DEDICATED["key"]]
    sim.edit_rollout({"paused": False})
    sim.complete(2)
    assert "usualTaints" not in sim.status["ledger"]


def test_an_obsolete_spare_that_is_needed_does_not_hold_up_a_node_that_serves_nothing(sim):
    sim.start(2)
    sim.new_image()
    sim.run_until(lambda: sim.surges)
    sim.edit_rollout({"paused": True})
    sim.run(SWEEP)
    sim.cluster.kubelets.set_ready(B, False)
    sim.new_image(3)
    sim.run(SWEEP)
    sim.edit_rollout({"paused": False})
    sim.complete(2)
    assert names(sim.deletes)[0] == B


def test_the_last_old_node_does_not_decide_which_taints_are_the_pools_own(sim):
    sim.machines.customise = lambda vm, machine: replace(
        machine, taints=[] if vm.node_name == C else [DEDICATED]
    )
    sim.start(3)
    sim.roll()
    assert "StartUpTaints" not in sim.ever("reason")


def route(sim, name):
    up = {"type": "NetworkUnavailable", "status": "False", "reason": "RouteCreated"}
    conditions = [*sim.nodes[name]["status"]["conditions"], up]
    sim.api.patch(NODES, name, {"status": {"conditions": conditions}}, subresource="status")


@pytest.mark.parametrize("comes_after", [90, 600])
def test_a_new_node_takes_no_pods_before_their_route_is_there(sim, comes_after):
    sim.start(2)
    route(sim, B)
    sim.new_image()
    sim.run_until(lambda: sim.joins[2:])
    sim.kernel.after(comes_after, lambda: route(sim, C))
    sim.run_until(lambda: sim.cordons)
    assert comes_after - 1 <= sim.cordons[0].at - sim.joins[2].at <= comes_after + 20


def test_new_nodes_that_never_get_a_route_cost_no_old_one(sim):
    sim.start(2)
    route(sim, B)
    sim.new_image()
    assert "has no route to its pods" in sim.comes_to_rest("Halted")
    assert sim.vm_names() == [A, B]
