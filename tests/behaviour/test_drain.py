import logging
from dataclasses import replace

import pytest

from nodemolt.cluster.api import ATTACHMENTS, PODS
from nodemolt_lab.memory import add_bare_pod, add_daemon_set, add_replica_set, add_stateful_set
from nodemolt_lab.simulation import Mishap, Trouble
from tests.behaviour.bed import NO_TRAFFIC, A, B, C, is_ready, labels, names, when


def test_a_budget_is_kept_throughout(sim):
    sim.pod_start_seconds = lambda pod, machine: 12
    sim.start(maxSurge=3)
    add_replica_set(sim.api, "web", 6, budget={"minAvailable": 5})
    sim.new_image()
    ready = []
    sim.cluster.listen(
        lambda write: ready.append(
            sum(is_ready(p) and "deletionTimestamp" not in p["metadata"] for p in sim.pods("web"))
        )
    )
    sim.complete(3)
    assert (min(ready), len(sim.evictions), sim.pod_deletes) == (5, 6, [])
    assert not sim.alarms()


def test_daemon_set_mirror_and_finished_pods_are_neither_evicted_nor_waited_for(sim):
    sim.machines.customise = lambda vm, machine: replace(machine, static_pods=["proxy"])
    sim.start(1)
    add_daemon_set(sim.api, "logs")
    for phase in ("Succeeded", "Failed"):
        add_bare_pod(sim.api, phase.lower())
        sim.run(5)
        sim.cluster.kubelets.finish_pod("default", phase.lower(), phase)
    sim.new_image()
    sim.run_until(lambda: sim.deletes)
    assert len(sim.cluster.pods_on(A)) == 4
    assert sim.deletes[0].at - sim.cordons[0].at < 5
    sim.complete(1)
    assert (sim.evictions, sim.pod_deletes) == ([], [])


def test_a_pod_that_is_already_terminating_is_awaited(sim):
    sim.pod_stop_seconds = lambda pod, machine: 200
    sim.start(1)
    add_bare_pod(sim.api, "leaving", pod={"terminationGracePeriodSeconds": 300})
    sim.new_image()
    sim.api.delete(PODS, "leaving", "default")
    sim.complete(1)
    assert not sim.evictions
    assert when(sim.cordons, A) < when(sim.pods_gone, "leaving") < when(sim.deletes, A)


def test_a_bare_pod_that_may_go_is_evicted_and_awaited_with_a_warning(sim, caplog):
    sim.pod_stop_seconds = lambda pod, machine: 25
    sim.start(1, drain={"unownedPods": "evict"})
    add_bare_pod(sim.api, "lonely")
    sim.roll()
    assert when(sim.evictions, "lonely") + 24 < when(sim.pods_gone, "lonely") < when(sim.deletes, A)
    warnings = [each.getMessage() for each in caplog.records if each.levelno == logging.WARNING]
    assert sum("default/lonely" in warning for warning in warnings) == 1


def test_a_pod_with_a_local_volume_holds_its_node_uncordoned_while_the_others_roll(sim):
    sim.start()
    add_stateful_set(sim.api, "db", local_nodes=[A])
    sim.new_image()
    message = sim.comes_to_rest("Blocked")
    assert "default/db-0" in message
    assert "localVolumes" in message
    assert names(sim.cordons) == names(sim.deletes) == [B, C]


def test_local_volumes_discard_lets_such_a_node_go(sim):
    sim.start(2, drain={"localVolumes": "discard"})
    add_stateful_set(sim.api, "db", local_nodes=[A])
    sim.new_image()
    sim.run_until(lambda: sim.deletes)
    assert (names(sim.evictions), names(sim.deletes)) == (["db-0"], [A])


def test_a_pod_left_pending_by_its_discarded_volume_is_not_blamed_on_the_image(sim):
    sim.start(2, recoveryTimeout="2m", drain={"localVolumes": "discard"})
    add_stateful_set(sim.api, "db", local_nodes=[A])
    sim.new_image()
    sim.run(600)
    assert (sim.phase, sim.status["reason"]) == ("Halted", "VolumeDiscarded")
    assert "data-db-0" in sim.message


def test_an_empty_dir_never_blocks(sim):
    sim.start(1)
    sim.add_app("cache", A, pod={"volumes": [{"name": "scratch", "emptyDir": {}}]})
    sim.roll()
    assert sim.evicted_apps() == ["cache"]


@pytest.mark.parametrize(
    "excluded",
    [
        {"namespace": "tools"},
        {"namespace": "tools", "name": "agent"},
        {"selector": "app=agent"},
        {"namespace": "tools", "selector": {"matchLabels": {"app": "agent"}}},
    ],
    ids=str,
)
def test_an_excluded_pod_is_neither_evicted_nor_waited_for(sim, excluded):
    sim.start(1, drain={"excludePods": [excluded]})
    add_bare_pod(sim.api, "agent", namespace="tools")
    sim.add_app("web", A)
    sim.roll()
    assert sim.evicted_apps() == ["web"]


def test_a_pod_that_tolerates_the_cordon_and_comes_back_is_evicted_once(sim):
    sim.start(1)
    returns = {"tolerations": [{"operator": "Exists"}], "nodeName": A}
    add_replica_set(sim.api, "operator", 1, pod=returns)
    sim.new_image()
    sim.run_until(lambda: sim.deletes, within=200)
    assert sim.evicted_apps() == ["operator"]
    assert sim.pods_gone[0].at < when(sim.deletes, A)
    assert len(sim.cluster.pods_on(A)) == 1


@pytest.mark.parametrize(
    ("own", "cap", "given"), [(900, None, 900), (900, "40s", 40), (20, "40s", 20)]
)
def test_a_pod_gets_its_own_grace_period_up_to_max_grace_period(sim, own, cap, given):
    sim.pod_stop_seconds = lambda pod, machine: 10_000
    sim.start(1, drain={"maxGracePeriod": cap})
    sim.add_app("slow", A, pod={"terminationGracePeriodSeconds": own})
    sim.roll()
    assert sim.pods_gone[0].at - sim.evictions[0].at == pytest.approx(given, abs=1)
    assert sim.pods_gone[0].at < when(sim.deletes, A)
    assert not sim.uncordons


def test_a_pod_recreated_under_the_same_name_is_not_evicted_in_its_predecessors_place(sim):
    sim.start(1)
    add_stateful_set(sim.api, "db", zones=[""])
    sim.fault(Mishap(Trouble.STALLS_BEFORE, 30), "evict")
    sim.new_image()
    sim.run_until(lambda: "evict" in names(sim.calls[-1:]))
    sim.api.delete(PODS, "db-0", "default")
    sim.complete(1)
    assert [each.what["spec"]["nodeName"] for each in sim.evictions] == []


def test_a_node_leaves_the_load_balancers_for_the_delay_before_its_first_eviction(sim):
    sim.start(2, drain={"loadBalancerDelay": "8m"})
    sim.add_app("web", A)
    sim.new_image()
    sim.run_until(lambda: sim.evictions)
    left = next(each.at for each in sim.node_history[A] if NO_TRAFFIC in labels(each.what))
    assert 479 <= sim.evictions[0].at - left < 490
    assert not sim.uncordons


def test_the_last_backend_stays_in_the_load_balancers(sim):
    sim.start(2, maxSurge=0, maxUnavailable=1)
    sim.mark(B, labels={NO_TRAFFIC: "true"})
    sim.new_image()
    sim.run_until(lambda: sim.deletes)
    assert names(sim.deletes) == [A]
    assert not any(NO_TRAFFIC in labels(each.what) for each in sim.node_history[A])


def test_nodes_cordoned_together_do_not_all_leave_the_load_balancers(sim):
    sim.start(2, maxSurge=0, maxUnavailable=2, drain={"loadBalancerDelay": "30s"})
    sim.new_image()
    sim.run_until(lambda: sim.cordons)
    sim.run(20)
    assert sum(NO_TRAFFIC in labels(node) for node in sim.nodes.values()) < len(sim.cordons) == 2


def test_a_vm_waits_for_its_disks_to_detach_with_the_csi_pod_alive(sim):
    sim.start(1)
    add_daemon_set(sim.api, "csi")
    add_stateful_set(sim.api, "db", zones=[""])
    sim.new_image()
    sim.run_until(lambda: sim.deletes)
    assert A not in [each["spec"]["nodeName"] for each in sim.cluster.objects(ATTACHMENTS)]
    assert sim.deletes[0].at - when(sim.pods_gone, "db-0") >= 10
    assert [labels(pod)["app"] for pod in sim.cluster.pods_on(A)] == ["csi"]
    sim.complete(1)


@pytest.mark.parametrize("attached", [True, False], ids=["attached", "attaching"])
def test_a_volume_that_never_detaches_holds_the_vm_only_for_volume_timeout(sim, attached):
    sim.start(1, drain={"volumeTimeout": "8m"})
    spec = {"attacher": "csi", "nodeName": A, "source": {"persistentVolumeName": "wedged"}}
    sim.api.create(ATTACHMENTS, {"metadata": {"name": "wedged"}, "spec": spec})
    sim.api.patch(ATTACHMENTS, "wedged", {"status": {"attached": attached}}, subresource="status")
    sim.roll()
    assert 479 <= when(sim.deletes, A) - when(sim.cordons, A) < 500
    assert any("wedged" in message for message in sim.ever("message") if message)
    assert not sim.uncordons


def test_the_disk_of_a_pod_that_stays_is_not_waited_for(sim):
    sim.start(1, drain={"excludePods": [{"name": "db-0"}]})
    add_stateful_set(sim.api, "db", zones=[""])
    sim.roll()
    assert when(sim.deletes, A) - when(sim.cordons, A) < 5


def test_a_pod_that_landed_during_anothers_uncordon_is_evicted_too(sim):
    sim.start(1)
    sim.new_image()
    sim.run_until(lambda: sim.node_phase(A) == "upgradeDeleteReady")
    sim.cordon(A, False)
    tolerant = {"tolerations": [{"operator": "Exists"}], "nodeName": A}
    add_replica_set(sim.api, "operator", 1, pod=tolerant)
    sim.run_until(lambda: sim.deletes)
    assert sim.evicted_apps() == ["operator"]


def test_a_tolerant_pod_that_first_lands_on_an_empty_node_is_evicted_once(sim):
    sim.start(1)
    allow_deletes = sim.fault(Mishap(Trouble.REFUSED, status=500), "delete", "delete", times=99)
    sim.new_image()
    sim.run_until(lambda: sim.node_phase(A) == "upgradeDeleteReady")
    tolerant = {"tolerations": [{"operator": "Exists"}], "nodeName": A}
    add_replica_set(sim.api, "operator", 1, pod=tolerant)
    sim.run(1)
    allow_deletes()
    sim.run_until(lambda: sim.deletes)
    assert sim.evicted_apps() == ["operator"]


def test_a_tolerant_pod_that_comes_back_under_a_new_owner_is_not_evicted_again(sim):
    def make(name):
        owner = {"apiVersion": "example.com/v1", "kind": "Runner", "name": name, "uid": name}
        add_bare_pod(sim.api, name, pod={"tolerations": [{"operator": "Exists"}], "nodeName": A})
        owned = {"ownerReferences": [owner | {"controller": True}]}
        sim.api.patch(PODS, name, {"metadata": owned}, "default")

    sim.start(1)
    sim.pod_stop_seconds = lambda pod, machine: 10
    make("first")
    sim.new_image()
    sim.run_until(lambda: sim.evictions)
    make("second")
    sim.run_until(lambda: sim.deletes)
    assert names(sim.evictions) == ["first"]


def test_a_pod_that_a_webhook_refuses_does_not_starve_the_others_under_its_budget(sim):
    sim.start(1)
    sim.add_app("web", A, 12, budget={"maxUnavailable": 1})
    first = min(pod["metadata"]["name"] for pod in sim.pods("web"))
    sim.fault(Mishap(Trouble.REFUSED, status=403), "evict", f"pods/{first}", times=10_000)
    sim.new_image()
    sim.run_until(lambda: sim.evictions)
    sim.run(120)
    assert len(sim.evictions) == 11
