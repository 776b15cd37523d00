from dataclasses import replace

import pytest

from nodemolt.cluster.api import NODES
from nodemolt.rules.facts.orders import SKIP
from nodemolt_lab.memory import add_bare_pod, add_replica_set
from nodemolt_lab.simulation import Mishap, Trouble
from tests.behaviour.bed import SWEEP, A, B, C, names, when


def test_a_node_goes_soon_after_its_vm_and_never_before(sim):
    sim.model.delete_seconds = lambda vm: 100
    sim.start(2)
    sim.roll()
    for name in (A, B):
        # After 40 s of silence Kubernetes would raise a false NotReady.
        assert 0 <= when(sim.node_deletes, name) - when(sim.vms_gone, name) < 20


@pytest.mark.parametrize(
    "mishap",
    [
        Mishap(Trouble.DIES_BEFORE),
        Mishap(Trouble.REQUEST_LOST),
        Mishap(Trouble.REFUSED, status=409),
        Mishap(Trouble.REFUSED, status=500),
    ],
    ids=str,
)
def test_a_delete_is_sent_again_until_the_vm_is_gone(sim, mishap):
    sim.start(1)
    sim.fault(mishap, "delete", "delete", times=3)
    sim.roll()
    assert sum(each.what.subject == "delete" for each in sim.calls) == 4


def test_a_recorded_delete_outlives_the_node(sim):
    sim.start(2)
    sim.fault(Mishap(Trouble.DIES_BEFORE), "delete", "delete")
    sim.new_image()
    sim.run_until(lambda: sim.trace.by("fault"))
    sim.api.delete(NODES, A)
    sim.complete(2)
    assert names(sim.deletes) == [A, B]


def test_a_recorded_delete_is_not_taken_back_by_a_revert(sim):
    sim.start(2)
    sim.fault(Mishap(Trouble.DIES_BEFORE), "delete", "delete")
    sim.new_image()
    sim.run_until(lambda: sim.trace.by("fault"))
    sim.set_image(1)
    sim.complete(2)
    assert names(sim.deletes) == [A, C]


def test_a_pod_that_lands_on_an_empty_node_is_evicted_before_the_vm_goes(sim):
    sim.start(1, drain={"unownedPods": "evict"})
    sim.new_image()
    sim.run_until(lambda: sim.node_phase(A) == "upgradeDeleteReady")
    add_bare_pod(sim.api, "late", pod={"nodeName": A})
    sim.complete(1)
    assert when(sim.evictions, "late") <= when(sim.pods_gone, "late") < when(sim.deletes, A)


def test_an_empty_node_that_someone_uncordons_is_not_deleted_in_that_state(sim):
    sim.start(1)
    sim.new_image()
    sim.run_until(lambda: sim.node_phase(A) == "upgradeDeleteReady")
    sim.cordon(A, False)
    sim.run_until(lambda: sim.deletes)
    assert sim.cordoned() == [A]
    sim.complete(1)


def while_its_delete_is_decided(sim, change):
    """That is after the Nodes are read, and before the pods are."""
    saw_call, steps = sim.host.mishap, ["nodes", "pods"]

    def mishap(call):
        is_empty = sim.node_phase(A) == "upgradeDeleteReady"
        if is_empty and call.function == "advance_pool" and steps[:1] == [call.subject]:
            del steps[0]
            if not steps:
                change()
        return saw_call(call)

    sim.host.mishap = mishap
    sim.run_until(lambda: not steps)
    assert not sim.deletes


def test_an_uncordon_during_the_decision_still_stops_the_delete(sim):
    sim.start(1)
    sim.new_image()
    while_its_delete_is_decided(sim, lambda: sim.cordon(A, False))
    sim.run_until(lambda: sim.deletes)
    assert sim.cordoned() == [A]
    sim.complete(1)


def test_a_skip_during_the_decision_still_keeps_the_vm(sim):
    sim.start(1)
    sim.new_image()
    while_its_delete_is_decided(sim, lambda: sim.mark(A, annotations={SKIP: "true"}))
    sim.run(5 * SWEEP)
    assert A not in names(sim.deletes)


def test_anothers_busy_annotation_does_not_put_the_delete_off(sim):
    sim.start(1)
    saw_call = sim.host.mishap

    def beat(call):
        if call.subject == "pods" and sim.node_phase(A) == "upgradeDeleteReady":
            sim.mark(A, annotations={"example.com/heartbeat": str(sim.now)})
        return saw_call(call)

    sim.host.mishap = beat
    sim.new_image()
    sim.run_until(lambda: sim.deletes, 300)
    assert names(sim.deletes) == [A]


def test_a_running_vm_whose_node_was_deleted_is_reported_and_not_deleted_undrained(sim):
    sim.start(joinTimeout="2m")
    sim.api.delete(NODES, B)
    sim.new_image()
    assert B in sim.comes_to_rest("Blocked").lower()
    sim.run(15 * SWEEP)
    assert B not in names(sim.deletes)
    sim.cluster.kubelets.restart(B)
    sim.complete(3)


def test_no_id_is_reused_while_a_delete_may_arrive_though_its_vm_has_gone(sim):
    sim.model.quirks = replace(sim.model.quirks, reuses_instance_ids=True)
    sim.start(2)
    sim.fault(Mishap(Trouble.ARRIVES_LATE, 30), "delete", "delete")
    sim.new_image()
    sim.run_until(lambda: any(c.what.to == "cloud" and c.name == "delete" for c in sim.calls))
    sim.model.evict(sim.vm(A))
    sim.complete(2)
    assert names(sim.deletes) == [B]


def test_a_victim_is_not_given_back_while_its_delete_may_arrive(sim):
    sim.start(2)
    sim.fault(Mishap(Trouble.ARRIVES_LATE, 25), "delete", "delete")
    sim.new_image()
    sim.run_until(lambda: any(c.what.to == "cloud" and c.name == "delete" for c in sim.calls))
    sim.cluster.kubelets.set_ready(B, False)
    sim.cordon(A, False)
    sim.run_until(lambda: sim.deletes)
    assert sim.cordoned() == [A]


def test_a_delete_of_another_vm_is_no_reason_to_cordon_a_victim_that_has_to_serve(sim):
    sim.start(maxSurge=0, maxUnavailable=2)
    mend = sim.fault(Mishap(Trouble.REFUSED, status=403), "delete", times=1000)
    sim.new_image()
    sim.run_until(lambda: "delete" in names(sim.calls))
    sim.run(5)
    sim.cordon(C)
    sim.cordon(A, False)
    sim.run(3 * SWEEP)
    assert names(sim.calls).count("delete") > 1
    assert names(sim.cordons) == [A, B]
    mend()
    sim.cordon(C, False)
    sim.complete(3)


def test_a_late_joiner_is_drained_under_whatever_name_it_takes(sim):
    sim.start(1, joinTimeout="2m")
    sim.machines.customise = lambda vm, machine: replace(
        machine, name=f"{machine.name}.corp.example"
    )
    sim.fault(Mishap(Trouble.REFUSED, status=500), "delete", "delete")
    sim.new_image()
    sim.run_until(lambda: sim.added)
    late = sim.added[0].what
    sim.machines.held.add(late.vm_id)
    sim.run_until(lambda: any(c.name == "delete" and c.what.to == "cloud" for c in sim.calls))
    sim.machines.held.clear()
    sim.machines.join(late)
    sim.run_until_phase("UpToDate", within=1800)
    assert when(sim.cordons, f"{B}.corp.example") < when(sim.deletes, B)


def test_a_cordon_that_is_lost_while_the_cloud_is_throttled_is_not_relied_on(sim):
    sim.start(1)
    sim.add_app("web", A)
    sim.run(5)
    sim.pod_start_seconds = lambda pod, machine: 200
    sim.new_image()
    sim.run_until(lambda: sim.evictions)
    sim.run(5)
    mend = sim.fault(Mishap(Trouble.REFUSED, 5, 429), "read", times=999)
    sim.run(60)
    sim.api.delete(NODES, A)
    sim.cluster.kubelets.restart(A)
    sim.run(300)
    sim.api.delete(NODES, A)
    mend()
    sim.run(900)
    assert A not in names(sim.deletes)


def test_a_delete_is_not_repeated_while_the_first_could_arrive_under_a_reused_id(sim):
    sim.model.quirks = replace(sim.model.quirks, reuses_instance_ids=True)
    sim.model.delete_seconds = lambda vm: 5
    sim.start(1)
    sim.fault(Mishap(Trouble.ARRIVES_LATE, 45), "delete", "delete")
    sim.new_image()
    sim.run_until(lambda: sim.vms_gone)
    sim.model.update(sim.pool, capacity=2)
    sim.run(120)
    sim.complete(2)
    assert len(sim.deletes) == 1


def test_a_node_whose_delete_never_arrived_is_given_back_if_its_new_drain_is_stuck(sim):
    sim.start(1, drain={"timeout": "2m"})
    end = sim.fault(Mishap(Trouble.REQUEST_LOST), "delete", times=1000)
    sim.new_image()
    sim.run_until(lambda: any(c.what.to == "cloud" and c.name == "delete" for c in sim.calls))
    add_replica_set(sim.api, "late", 1, budget={"minAvailable": 1}, pod={"nodeName": A})
    sim.run(30)
    end()
    assert "PodDisruptionBudget default/late" in sim.comes_to_rest("Blocked")
    assert (sim.deletes, sim.nodes[A]["spec"].get("unschedulable")) == ([], None)
