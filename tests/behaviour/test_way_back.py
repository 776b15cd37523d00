"""A drained VM stays until its workloads are back, and an image is judged only by its own nodes."""

from dataclasses import replace

import pytest

from nodemolt.cluster.api import ATTACHMENTS, PODS, STATEFUL_SETS
from nodemolt_lab.memory import add_bare_pod, add_deployment, add_replica_set, add_stateful_set
from nodemolt_lab.simulation.images import Flaw
from nodemolt_lab.simulation.invocation import Mishap, Trouble
from tests.behaviour.bed import SWEEP, A, B, C, D, E, is_ready, labels, names, when
from tests.behaviour.serving import asking_for, nodes_of, scale

CANARY = {"canary": {"nodes": 1, "soak": "2m"}}
RECREATE = {"strategy": {"type": "Recreate"}}


def all_ready(sim, app):
    return all(map(is_ready, sim.pods(app)))


def test_the_canarys_vm_stays_through_the_soak_and_no_later_one_waits(sim):
    sim.start(3, **CANARY)
    add_replica_set(sim.api, "web", 3, budget={"maxUnavailable": 1})
    sim.pod_start_seconds = lambda pod, machine: 10
    sim.roll()
    assert when(sim.deletes, A) - when(sim.cordons, A) > 130
    assert when(sim.deletes, B) - when(sim.cordons, B) < 8


def test_a_workload_that_is_new_to_the_image_is_ready_before_its_vm_goes(sim):
    sim.start(2)
    sim.add_app("web", B)
    sim.run(5)
    sim.pod_start_seconds = lambda pod, machine: 200
    sim.new_image()
    sim.run_until(lambda: sim.evictions)
    sim.run(100)
    assert sim.entry(B)["reason"] == "KeptAsWayBack"
    sim.run_until(lambda: B in names(sim.deletes))
    assert all_ready(sim, "web")
    sim.complete(2)


@pytest.mark.parametrize("on_failure", ["halt", "rollback"])
def test_a_halt_returns_a_workload_to_its_kept_vm_from_any_bad_node(sim, on_failure):
    sim.start(4, onFailure=on_failure)
    sim.add_app("web", "workers000003")
    sim.new_image(flaw=Flaw.SICKENS)
    sim.run_until(lambda: "Halting" in sim.ever("reason") or sim.image_writes)
    surges, halted = len(sim.surges), sim.now
    sim.run_until(lambda: nodes_of(sim, "web") == [D] and all_ready(sim, "web"))
    assert sim.now - halted < 30
    assert on_failure == "rollback" or len(sim.surges) == surges
    sim.settle()
    assert (nodes_of(sim, "web"), all_ready(sim, "web")) == ([D], True)


def test_a_budget_that_refuses_the_way_back_is_named(sim):
    sim.start(3)
    sim.add_app("web", C, budget={"maxUnavailable": 1})
    sim.new_image(flaw=Flaw.SICKENS)
    assert "PodDisruptionBudget default/web" in sim.comes_to_rest("Halted")


def test_a_pod_whose_room_is_taken_gets_its_node_back_and_no_image_is_blamed(sim):
    sim.start(1, onFailure="rollback")
    add_deployment(sim.api, "web", 1, pod=asking_for(5), **RECREATE)
    sim.new_image()
    sim.run_until(lambda: sim.cordons)
    add_deployment(sim.api, "queued", 1, pod=asking_for(5), **RECREATE)
    assert '"0/2 nodes are available: Insufficient cpu"' in sim.comes_to_rest("Blocked")
    assert (sim.deletes, sim.image_writes, nodes_of(sim, "web")) == ([], [], [A])

    scale(sim, "queued", 0)
    sim.complete(1, within=600)


def test_a_pool_with_no_spare_does_not_wait(sim):
    sim.start(2, maxSurge=0, maxUnavailable=1)
    add_deployment(sim.api, "web", 2, pod=asking_for(5))
    sim.roll()
    assert not sim.uncordons


@pytest.mark.parametrize("seconds", [610, 700, 890])
def test_the_clocks_start_when_a_slow_pod_has_gone(sim, seconds):
    sim.start(3, onFailure="rollback", **CANARY)
    sim.pod_stop_seconds = lambda pod, machine: seconds
    add_stateful_set(sim.api, "db", zones=[""] * 3, pod={"terminationGracePeriodSeconds": 900})
    sim.new_image()
    sim.complete(3, within=7200)
    assert (sim.image_writes, sim.uncordons, sim.alarms()) == ([], [], set())


def elsewhere(sim):
    """Evicted pods go to another pool, since ours turns them away."""
    sim.add_pool("other", 1, managed=False)
    customise = sim.machines.customise
    shuns = {"key": "example.com/rather-not", "effect": "PreferNoSchedule"}
    sim.machines.customise = lambda vm, machine: replace(customise(vm, machine), taints=[shuns])


def test_pods_that_land_on_another_pool_prove_nothing_and_give_no_image_to_go_back_to(sim):
    sim.start(3, maxSurge=3, onFailure="rollback", **CANARY)
    add_replica_set(sim.api, "web", 3)
    sim.run(5)
    proven = sim.status["currentImage"]
    elsewhere(sim)
    sim.new_image(flaw=Flaw.SICKENS)
    sim.complete(3)
    assert [each.what for each in sim.surges] == [1, 1, 1]

    sim.new_image(3, Flaw.NEVER_JOINS)
    sim.run_until(lambda: sim.image_writes)
    assert sim.model.target_image(sim.pool) == proven


def test_a_scale_down_that_removes_the_sick_pods_does_not_pass_the_canary(sim):
    sim.start(6, maxSurge=3, **CANARY)
    add_deployment(sim.api, "web", 12)
    sim.new_image(flaw=Flaw.SICKENS)
    sim.run_until(lambda: len(sim.evictions) == 2)
    sim.run(10)
    scale(sim, "web", 10)
    sim.comes_to_rest("Halted")
    assert len({A, B, C, D, E} & set(names(sim.cordons))) == 2


def test_another_pools_bad_image_holds_this_one_and_rolls_nothing_back(sim):
    sim.start(2, onFailure="rollback", **CANARY)
    add_replica_set(sim.api, "web", 2)
    sim.run(5)
    elsewhere(sim)
    sim.pod_readiness = lambda pod, machine: () if machine.name == "other000000" else (0,)
    sim.new_image()
    assert "ReplicaSet default/web" in sim.comes_to_rest("Blocked")
    assert (sim.status["reason"], sim.image_writes) == ("WorkloadDown", [])

    sim.pod_readiness = None
    for pod in sim.pods("web"):
        if not is_ready(pod):
            sim.api.delete(PODS, pod["metadata"]["name"], "default")
    sim.complete(2)


def test_the_owners_bad_release_holds_the_rollout_and_rolls_nothing_back(sim):
    def release(revision):
        template = {"metadata": {"labels": {"controller-revision-hash": revision}}}
        sim.api.patch(STATEFUL_SETS, "db", {"spec": {"template": template}}, "default")

    sim.start(1, onFailure="rollback")
    add_stateful_set(sim.api, "db", zones=[""])
    release("good")
    sim.api.delete(PODS, "db-0", "default")
    sim.run(60)
    sim.pod_readiness = lambda pod, _: () if "bad" in labels(pod).values() else (0,)
    release("bad")
    sim.new_image()
    assert "StatefulSet default/db" in sim.comes_to_rest("Blocked")
    assert not sim.image_writes


def test_a_retry_does_not_end_up_to_date_while_a_workload_that_we_broke_is_down(sim):
    sim.start(1, maxSurge=0, maxUnavailable=1)
    add_replica_set(sim.api, "web", 1)
    sim.new_image(flaw=Flaw.SICKENS)
    sim.comes_to_rest("Halted")
    sim.retry()
    sim.run(15 * SWEEP)
    assert (sim.phase, "default/web" in sim.message) == ("Blocked", True)

    sim.cluster.kubelets.set_pod_ready("default", sim.pod_name("web"), True)
    sim.complete(1)


def test_each_change_of_the_model_gets_its_canary(sim):
    sim.start(3, maxSurge=3, staleWhen=["model"], **CANARY)
    for _ in range(2):
        sim.surges.clear()
        sim.model.change_model(sim.pool)
        sim.run_until_phase("Rolling")
        sim.complete(3)
        assert [each.what for each in sim.surges] == [1, 2]


def test_an_empty_pool_proves_no_image(sim):
    sim.start(1)
    proven = sim.status["currentImage"]
    sim.remove(A)
    sim.new_image()
    sim.run(3 * SWEEP)
    assert sim.status["currentImage"] == proven


def test_pods_that_are_sick_on_an_image_that_was_given_up_do_not_stop_the_next(sim):
    sim.start(3, maxSurge=0, maxUnavailable=1, recoveryTimeout="2m")
    sim.new_image(flaw=Flaw.SICKENS)
    sim.run_until(lambda: len(sim.added) == 3)
    sim.edit_rollout(annotations={"nodemolt.dev/aborted": "true"})
    sim.run(100)
    sim.pod_readiness = lambda pod, machine: (0,)
    sim.add_app("web", D)
    sim.run(10)
    sim.pod_readiness = None
    sim.set_image(3)
    sim.edit_rollout(annotations={"nodemolt.dev/aborted": None})
    sim.complete(3)
    assert all_ready(sim, "web")


def test_a_protected_pod_that_force_evicts_has_its_way_back_too(sim):
    sim.start(2, drain={"onTimeout": "force", "workTimeout": "1m"})
    sim.add_app("web", B)
    protect = {"metadata": {"annotations": {"nodemolt.dev/do-not-disrupt": "true"}}}
    sim.api.patch(PODS, sim.pod_name("web"), protect, "default")
    sim.run(5)
    sim.pod_start_seconds = lambda pod, machine: 200
    sim.new_image()
    sim.run_until(lambda: B in names(sim.deletes))
    assert all_ready(sim, "web")
    sim.complete(2)


def test_a_halt_names_the_spare_that_stays_beside_the_pod_that_cannot_return(sim):
    sim.start(2, drain={"timeout": "1m"})
    for name in ("web", "api"):
        sim.add_app(name, B, budget={"maxUnavailable": 1})
    sim.new_image(flaw=Flaw.SICKENS)
    sim.run_until(lambda: "Halting" in sim.ever("reason"))
    sim.add_app("db", B, budget={"maxUnavailable": 0})
    message = sim.comes_to_rest("Halted")
    assert len(sim.vms) == 3
    assert "delete that unready pod" in message
    assert "1 spare VM cannot go yet" in message


def test_a_disk_that_detaches_late_does_not_cost_its_pod_the_way_back(sim, team):
    sim.start(1, drain={"volumeTimeout": "2s"}, hooks=[team.hook("afterDrain", "slow")])
    team.job_seconds = lambda job: 40
    add_stateful_set(sim.api, "db", zones=[""])
    sim.run(30)
    sim.pod_start_seconds = lambda pod, machine: 200
    sim.new_image()
    sim.run_until(lambda: sim.deletes)
    assert all_ready(sim, "db")


def test_a_disk_that_is_still_attached_keeps_no_vm_for_its_pod(sim):
    sim.start(1, drain={"volumeTimeout": "2s"})
    add_stateful_set(sim.api, "db", zones=[""])
    sim.run(30)
    sim.new_image()
    sim.run_until(lambda: sim.deletes)
    assert sim.deletes[0].at - when(sim.pods_gone, "db-0") < 10
    sim.complete(1)


def test_the_image_is_not_blamed_while_a_pods_disk_is_slow_to_leave_its_old_node(sim):
    sim.start(1, recoveryTimeout="4m")
    add_stateful_set(sim.api, "db", zones=[""])
    sim.run(30)
    sim.cluster.timings.detach = 900
    sim.pod_start_seconds = lambda pod, machine: 60
    sim.new_image()
    sim.complete(1)
    assert all_ready(sim, "db")


def test_a_wedged_disk_does_not_cost_another_workload_the_way_back(sim):
    sim.start(1, drain={"volumeTimeout": "2s"})
    spec = {"attacher": "csi", "nodeName": A, "source": {"persistentVolumeName": "wedged"}}
    sim.api.create(ATTACHMENTS, {"metadata": {"name": "wedged"}, "spec": spec})
    add_replica_set(sim.api, "web", 1)
    sim.run(30)
    sim.pod_start_seconds = lambda pod, machine: 200
    sim.new_image()
    sim.run_until(lambda: sim.deletes)
    assert all_ready(sim, "web")


def test_a_successor_that_waited_for_room_has_time_to_start_before_the_image_is_blamed(sim):
    sim.start(1, maxSurge=0, maxUnavailable=1, onFailure="rollback", recoveryTimeout="4m")
    add_deployment(sim.api, "web", 1, pod=asking_for(5), **RECREATE)
    sim.run(5)
    add_deployment(sim.api, "queued", 1, pod=asking_for(5), **RECREATE)
    sim.pod_start_seconds = lambda pod, machine: 90
    sim.new_image()
    sim.run_until_phase("Blocked")
    scale(sim, "queued", 0)
    sim.complete(1)
    assert (sim.image_writes, all_ready(sim, "web")) == ([], True)


def test_a_vm_is_given_back_when_its_pod_is_sick_on_a_node_of_an_image_that_was_given_up(sim):
    sim.start(2)
    with sim.placing_on(A):
        add_stateful_set(sim.api, "db", zones=[""], pod=asking_for(5))
    sim.edit_rollout({"paused": True})
    sim.set_image(2, Flaw.SICKENS)
    sim.model.set_capacity(sim.pool, 3)
    sim.run(120)
    sim.mark(C, annotations={"nodemolt.dev/skip": "true"})
    sim.set_image(3)
    sim.edit_rollout({"paused": False})
    sim.run_until(lambda: sim.cordons)
    for name in (B, D):
        add_bare_pod(sim.api, f"filler-{name}", pod=asking_for(5) | {"nodeName": name})
    sim.run_until(lambda: nodes_of(sim, "db") == [C])
    sim.run(1)
    assert sim.cordoned() == [A]
    sim.run_until(lambda: A not in sim.cordoned() or sim.deletes)
    assert sim.deletes == []


@pytest.mark.parametrize("starts_in", [40, 200])
def test_a_refused_delete_is_not_repeated_once_the_disk_has_detached(sim, starts_in):
    sim.start(1, drain={"volumeTimeout": "2s"})
    add_stateful_set(sim.api, "db", zones=[""])
    sim.run(30)
    sim.pod_start_seconds = lambda pod, machine: starts_in
    sim.fault(Mishap(Trouble.REFUSED, 30, 429), "delete")
    sim.new_image()
    sim.run_until(lambda: A in names(sim.deletes))
    assert all_ready(sim, "db")
    sim.complete(1)


def test_a_refused_delete_does_not_end_the_canarys_soak(sim):
    sim.start(3, drain={"volumeTimeout": "2s"}, canary={"nodes": 1, "soak": "5m"})
    add_stateful_set(sim.api, "db", zones=[""] * 3)
    sim.run(30)
    sim.pod_readiness = lambda pod, machine: (0,) if machine.name in (A, B, C) else (0, 200)
    sim.fault(Mishap(Trouble.REFUSED, 30, 429), "delete")
    sim.new_image()
    sim.comes_to_rest("Halted")
    assert sim.vm_names() == [A, B, C]
