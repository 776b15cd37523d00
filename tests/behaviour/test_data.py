"""Data on a node's own disks, pods with no owner, and protected VMs: only a person lets them go."""

import pytest

from nodemolt.cluster.api import CLAIMS, NODES, PODS, REPLICA_SETS, STATEFUL_SETS, VOLUMES
from nodemolt_lab.kube.objects import HOSTNAME, owned_by
from nodemolt_lab.memory import (
    add_bare_pod,
    add_budget,
    add_daemon_set,
    add_replica_set,
    add_stateful_set,
    writing_to,
)
from nodemolt_lab.simulation import Flaw, Mishap, Trouble
from tests.behaviour.bed import STALE, SWEEP, A, B, C, names, taints, when

CLAIM, VOLUME = "data-db-0", "default-data-db-0"
DISCARD = {"metadata": {"annotations": {"nodemolt.dev/discard-data": "true"}}}
DEAD_AFTER = 15 * 60


def add_idle_volume(sim, node):
    add_stateful_set(sim.api, "db", local_nodes=[node])
    sim.api.patch(STATEFUL_SETS, "db", {"spec": {"replicas": 0}}, "default")


def pinned_to(node, path="/var/lib/mon"):
    return {"nodeSelector": {HOSTNAME: node}, **writing_to(path)}


def stays(sim, node, reason, *named):
    message = sim.comes_to_rest("Blocked")
    sim.run(1800)
    assert sim.vm(node)
    assert sim.entry(node)["reason"] == reason
    assert [each for each in (node, *named) if each not in sim.entry(node)["message"]] == []
    sim.settle()
    return message


@pytest.mark.parametrize("offset", range(0, 60, 15))
def test_a_local_volume_holds_its_node_while_its_pod_restarts(sim, offset):
    sim.pod_stop_seconds = lambda pod, machine: 28
    sim.start(2)
    add_stateful_set(sim.api, "db", local_nodes=[B])
    sim.new_image()
    sim.run_until_phase("Blocked")
    sim.run(200 + offset)
    sim.api.delete(PODS, "db-0", "default")
    sim.run(300)
    assert (names(sim.cordons), names(sim.deletes)) == ([A], [A])


def test_a_volume_with_no_pod_holds_its_node_until_it_is_released(sim):
    sim.start()
    add_idle_volume(sim, A)
    sim.new_image()
    stays(sim, A, "LocalVolume", VOLUME, f"default/{CLAIM}", "nodemolt.dev/discard-data=true")
    assert names(sim.cordons) == names(sim.deletes) == [B, C]
    sim.api.patch(VOLUMES, VOLUME, {"status": {"phase": "Released"}}, subresource="status")
    sim.complete(3)


def test_an_available_volume_holds_nothing(sim):
    sim.start(1)
    add_idle_volume(sim, A)
    sim.api.patch(VOLUMES, VOLUME, {"status": {"phase": "Available"}}, subresource="status")
    sim.roll()


def test_an_ephemeral_volume_on_a_local_disk_holds_nothing(sim):
    sim.start(1)
    add_idle_volume(sim, A)
    pod = add_bare_pod(sim.api, "done", pod={"nodeSelector": {"no": "where"}})
    sim.api.patch(CLAIMS, CLAIM, {"metadata": {"ownerReferences": owned_by(pod)}}, "default")
    sim.roll()


@pytest.mark.parametrize("death", ["stopped", "silent"])
@pytest.mark.parametrize("data", ["volume", "pinned pod"])
def test_data_holds_a_dead_node_even_once_its_pod_has_been_removed(sim, death, data):
    sim.start(4, maxSurge=2, drain={"onTimeout": "force"})
    if data == "volume":
        add_stateful_set(sim.api, "db", local_nodes=[A])
    else:
        add_replica_set(sim.api, "db", 1, pod=pinned_to(A))
    sim.run(10)
    sim.model.power_off(sim.vm(A)) if death == "stopped" else sim.cluster.kubelets.silence(A)
    sim.run(DEAD_AFTER + 60)
    sim.api.delete(PODS, sim.cluster.pods_on(A)[0]["metadata"]["name"], "default", grace=0)
    sim.new_image()
    stays(sim, A, "LocalVolume")
    assert len(sim.deletes) == 3
    sim.api.patch(NODES, A, DISCARD)
    sim.run_until(lambda: not sim.vm(A), within=600)


def test_a_volume_holds_a_failed_vm_that_has_lost_its_node(sim):
    sim.start(2, paused=True)
    add_idle_volume(sim, A)
    sim.model.power_off(sim.vm(A))
    sim.model.mark_failed(sim.vm(A))
    sim.api.delete(NODES, A)
    sim.edit_rollout({"paused": False})
    stays(sim, A, "LocalVolume", VOLUME)
    sim.api.patch(VOLUMES, VOLUME, DISCARD)
    sim.run_until(lambda: not sim.vm(A), within=600)


@pytest.mark.parametrize(
    "phase", ["upgradeDrainReady", "upgradeDrainStarted", "upgradeDeleteReady"]
)
def test_a_volume_that_is_bound_after_the_cordon_gets_the_node_back(sim, phase):
    sim.start(2)
    sim.new_image()
    sim.run_until(lambda: sim.node_phase(A) == phase)
    add_stateful_set(sim.api, "db", local_nodes=[A])
    stays(sim, A, "LocalVolume", VOLUME)
    assert (names(sim.cordons), names(sim.uncordons), names(sim.deletes)) == ([A, B], [A], [B])


def test_a_delete_that_was_refused_is_not_sent_again_once_there_is_data(sim):
    sim.start(2)
    mend = sim.fault(Mishap(Trouble.REFUSED, status=500), "delete", "delete", times=1000)
    sim.new_image()
    sim.run_until(lambda: sim.status.get("reason") == "Deleting")
    sim.run(20)
    add_idle_volume(sim, A)
    sim.run(5)
    mend()
    stays(sim, A, "LocalVolume", VOLUME)
    assert (names(sim.deletes), sim.cordoned()) == ([B], [])


def test_data_on_a_spare_keeps_it_through_an_abort(sim):
    sim.start(1, minReady="1m")
    sim.new_image()
    sim.run_until(lambda: B in sim.nodes)
    add_stateful_set(sim.api, "db", local_nodes=[B])
    sim.edit_rollout(annotations={"nodemolt.dev/aborted": "true"})
    assert VOLUME in sim.comes_to_rest("Halted")
    assert (sim.deletes, sim.evictions) == ([], [])


def test_pods_that_are_pinned_to_their_hosts_and_write_there_hold_them(sim):
    sim.start(5, maxSurge=2)
    for node in (A, B, C):
        add_replica_set(sim.api, f"mon-{node[-1]}", 1, pod=pinned_to(node))
    sim.new_image()
    for node in (A, B, C):
        stays(sim, node, "LocalVolume", sim.pod_name(f"mon-{node[-1]}"), "/var/lib/mon")
    assert (len(sim.deletes), sim.evictions) == (2, [])


@pytest.mark.parametrize("pin", ["nodeName", "label", "affinity"])
def test_every_way_of_pinning_a_pod_counts(sim, pin):
    sim.start(2)
    sim.mark(A, labels={"disk": "big"})
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [A]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    pins = {
        "nodeName": {"nodeName": A},
        "label": {"nodeSelector": {"disk": "big"}},
        "affinity": {"affinity": {"nodeAffinity": required}},
    }
    add_replica_set(sim.api, "mon", 1, pod=pins[pin] | writing_to("/var/lib/mon"))
    sim.new_image()
    stays(sim, A, "LocalVolume", "/var/lib/mon")


def test_a_stateful_pod_that_writes_to_its_host_holds_it_though_it_is_not_pinned(sim):
    sim.start(2)
    with sim.placing_on(A):
        add_stateful_set(sim.api, "db", zones=[""], pod=writing_to("/srv/db"))
    sim.new_image()
    stays(sim, A, "LocalVolume", "default/db-0", "/srv/db")
    assert sim.evictions == []


def test_other_uses_of_a_host_hold_nothing(sim):
    sim.start(2, drain={"excludePods": [{"selector": "app=excluded"}]})
    add_stateful_set(sim.api, "logs", zones=[""], pod=writing_to("/var/log/db"))
    add_stateful_set(sim.api, "reader", zones=[""], pod=writing_to("/srv/db", read_only=True))
    add_stateful_set(sim.api, "caller", zones=[""], pod=writing_to("/srv/api", type="Socket"))
    add_stateful_set(sim.api, "excluded", local_nodes=[A], pod=writing_to("/srv/db"))
    add_replica_set(
        sim.api, "free", 2, pod={"nodeSelector": {"pool": "workers"}} | writing_to("/c")
    )
    add_daemon_set(sim.api, "agent", pod=writing_to("/var/lib/agent"))
    sim.roll()


@pytest.mark.parametrize("waived", ["pool", "node", "volume", "pod"])
def test_each_waiver_lets_the_data_go(sim, waived):
    sim.start(2)
    add_stateful_set(sim.api, "db", local_nodes=[A])
    add_stateful_set(sim.api, "other", local_nodes=[B])
    sim.new_image()
    sim.comes_to_rest("Blocked")
    {
        "pool": lambda: sim.edit_rollout({"drain": {"localVolumes": "discard"}}),
        "node": lambda: sim.api.patch(NODES, A, DISCARD),
        "volume": lambda: sim.api.patch(VOLUMES, VOLUME, DISCARD),
        "pod": lambda: sim.api.patch(PODS, "db-0", DISCARD, "default"),
    }[waived]()
    sim.run_until(lambda: sim.deletes, within=300)
    assert when(sim.evictions, "db-0") < when(sim.deletes, A)
    assert names(sim.cordons) == [A]


def test_a_waiver_on_a_pinned_pod_outlasts_the_pod(sim):
    sim.start(1)
    add_replica_set(sim.api, "mon", 1, pod=pinned_to(A))
    sim.new_image()
    sim.comes_to_rest("Blocked")
    sim.api.patch(PODS, sim.pod_name("mon"), DISCARD, "default")
    sim.run_until(lambda: sim.deletes, within=300)
    assert sim.uncordons == []


def test_one_waiver_does_not_cover_other_data_on_the_node(sim):
    sim.start(1)
    add_stateful_set(sim.api, "db", local_nodes=[A])
    add_stateful_set(sim.api, "other", local_nodes=[A])
    sim.api.patch(VOLUMES, VOLUME, DISCARD)
    sim.new_image()
    stays(sim, A, "LocalVolume", "default-data-other-0")


@pytest.mark.parametrize("precious", ["data", "unowned pod"])
def test_force_waives_neither_data_nor_an_unowned_pod(sim, precious):
    sim.start(1, drain={"onTimeout": "force", "timeout": "1m", "workTimeout": "1m"})
    if precious == "data":
        add_stateful_set(sim.api, "db", local_nodes=[A])
    else:
        add_bare_pod(sim.api, "db-0")
    sim.new_image()
    stays(sim, A, "LocalVolume" if precious == "data" else "UnownedPod", "default/db-0")
    assert (sim.cordons, sim.evictions, sim.pod_deletes) == ([], [], [])


@pytest.mark.parametrize("way_out", ["policy", "annotation", "owner"])
def test_an_unowned_pod_holds_its_node_until_it_may_go(sim, way_out):
    sim.start(2)
    add_bare_pod(sim.api, "lonely", pod={"nodeName": A})
    sim.new_image()
    stays(sim, A, "UnownedPod", "default/lonely", "drain.unownedPods", "safe-to-evict=true")
    assert (names(sim.deletes), sim.evictions) == ([B], [])

    safe = {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}}
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "x", "uid": "u"}
    if way_out == "policy":
        sim.edit_rollout({"drain": {"unownedPods": "evict"}})
    else:
        metadata = safe if way_out == "annotation" else {"ownerReferences": [owner]}
        sim.api.patch(PODS, "lonely", {"metadata": metadata}, "default")
    sim.complete(2)
    assert names(sim.evictions) == ["lonely"]


def test_an_unowned_pod_that_lands_on_an_empty_node_gets_it_back(sim):
    sim.start(1)
    sim.new_image()
    sim.run_until(lambda: sim.node_phase(A) == "upgradeDeleteReady")
    add_bare_pod(sim.api, "late", pod={"nodeName": A})
    stays(sim, A, "UnownedPod", "default/late")
    assert (sim.evictions, sim.cordoned()) == ([], [])


def test_a_protected_vm_is_left_alone_and_named(sim):
    sim.start()
    sim.add_app("web", A)
    sim.model.protect(sim.vm(A))
    sim.new_image()
    assert sim.vm(A).name in sim.comes_to_rest("Blocked")
    assert sim.entry(A)["reason"] == "VMProtected"
    assert (names(sim.cordons), sim.evictions, len(sim.vms)) == ([B, C], [], 3)
    assert STALE not in taints(sim.nodes[A])
    sim.model.protect(sim.vm(A), on=False)
    sim.complete(3)


def test_a_vm_that_is_protected_in_mid_drain_is_given_back(sim):
    sim.pod_stop_seconds = lambda pod, machine: 25
    sim.start(2)
    sim.add_app("web", A)
    sim.new_image()
    sim.run_until(lambda: sim.evictions)
    sim.model.protect(sim.vm(A))
    sim.comes_to_rest("Blocked")
    assert (names(sim.uncordons), names(sim.deletes), sim.cordoned()) == ([A], [B], [])


def test_a_protected_vm_that_never_joins_and_has_the_only_room_blocks_the_pool(sim):
    sim.start(2, maxSurge=0, maxUnavailable=1)
    sim.new_image(flaw=Flaw.NEVER_JOINS)
    sim.run_until(lambda: sim.added)
    sim.model.protect(sim.vm(C))
    sim.run(1800)
    assert (sim.phase, sim.status["reason"]) == ("Blocked", "VMProtected")


def test_a_protected_spare_that_is_stale_and_down_does_not_stand_in_for_a_node(sim):
    sim.start(2, maxSurge=2, minReady="5m", canary={"nodes": 1, "soak": "1s"})
    sim.new_image()
    sim.run_until(lambda: C in sim.nodes)
    sim.model.protect(sim.vm(C))
    sim.cordon(C)
    sim.set_image(3)
    sim.run(3600)
    assert {A, B} <= set(names(sim.deletes))


def test_protection_holds_a_dead_node(sim):
    sim.start(4, maxSurge=2)
    sim.model.protect(sim.vm(A))
    sim.model.power_off(sim.vm(A))
    sim.new_image()
    sim.comes_to_rest("Blocked")
    sim.run(DEAD_AFTER + SWEEP)
    assert (sim.entry(A)["reason"], len(sim.deletes)) == ("VMProtected", 3)


def test_a_deployment_that_has_gone_holds_nothing(sim):
    sim.start(1)
    add_replica_set(sim.api, "mon", 1, pod=pinned_to(A))
    sim.new_image()
    sim.comes_to_rest("Blocked")
    sim.api.delete(REPLICA_SETS, "mon", "default")
    sim.complete(1)


def add_operators_pod(sim, kind, **spec):
    owner = {"apiVersion": "example.com/v1", "kind": kind, "name": "x", "uid": "x"}
    metadata = {"name": "x-0", "namespace": "default", "labels": {"app": "x"}}
    metadata["ownerReferences"] = [owner | {"controller": True}]
    spec = {"containers": [{"name": "main", "image": "x"}], "nodeName": A, **spec}
    sim.api.create(PODS, {"metadata": metadata, "spec": spec})


@pytest.mark.parametrize("budget", [None, {"minAvailable": 0}])
def test_an_operators_pinned_pod_that_could_be_evicted_holds_its_directory(sim, budget):
    sim.start(1)
    add_operators_pod(sim, "Database", **pinned_to(A, "/srv/db"))
    if budget:
        add_budget(sim.api, "x", "x", budget)
    sim.new_image()
    assert "/srv/db" in sim.comes_to_rest("Blocked")
    assert (sim.evictions, sim.deletes) == ([], [])
    sim.api.delete(PODS, "x-0", "default")
    sim.complete(1)
