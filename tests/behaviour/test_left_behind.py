"""Data that only a workload's template, or a note from before the surge, ties to its node."""

import json
import shlex

import pytest

from nodemolt.cluster.api import (
    CLAIMS,
    DEPLOYMENTS,
    NODES,
    PODS,
    REPLICA_SETS,
    STATEFUL_SETS,
    VOLUMES,
)
from nodemolt_lab.kube.objects import HOSTNAME, ZONE
from nodemolt_lab.memory import add_deployment, add_stateful_set, writing_to
from nodemolt_lab.simulation import Flaw
from tests.behaviour.bed import A, B, C, labels, names
from tests.behaviour.serving import nodes_of
from tests.behaviour.test_data import CLAIM, DISCARD, VOLUME, pinned_to, stays


def among(*hosts):
    term = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": list(hosts)}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    return {"affinity": {"nodeAffinity": required}}


def scale(sim, replicas, kind=STATEFUL_SETS, name="db"):
    sim.run(30)
    sim.api.patch(kind, name, {"spec": {"replicas": replicas}}, "default")
    sim.run(120)


def on_host_paths(sim, replicas=1, pod=None):
    """Its volumes name no node."""
    add_stateful_set(sim.api, "db", zones=[""] * replicas, pod=pod)
    for ordinal in range(replicas):
        source = {"csi": None, "hostPath": {"path": f"/srv/{ordinal}"}}
        sim.api.patch(VOLUMES, f"default-data-db-{ordinal}", {"spec": source})


@pytest.mark.parametrize("way_out", ["node", "template", "delete"])
@pytest.mark.parametrize("pinned_by", ["hostname", "nodeName", "pool"])
@pytest.mark.parametrize("kind", [DEPLOYMENTS, STATEFUL_SETS])
def test_a_pinned_workload_that_was_scaled_to_0_long_ago_holds_its_node(
    sim, kind, pinned_by, way_out
):
    sim.start(1)
    pins = {"hostname": {"nodeSelector": {HOSTNAME: A}}, "nodeName": {"nodeName": A}}
    pod = pins.get(pinned_by, {"nodeSelector": {"pool": "workers"}}) | writing_to("/srv/db")
    if kind == DEPLOYMENTS:
        add_deployment(sim.api, "db", 0, pod=pod)
    else:
        add_stateful_set(sim.api, "db", pod=pod)
    sim.new_image()
    stays(sim, A, "LocalVolume", "default/db", "/srv/db")
    if way_out == "delete":
        sim.api.delete(kind, "db", "default")
    elif way_out == "node":
        sim.api.patch(NODES, A, DISCARD)
    else:
        sim.api.patch(kind, "db", {"spec": {"template": DISCARD}}, "default")
    sim.complete(1)


def test_a_dormant_workload_holds_no_node_but_the_one_that_it_is_pinned_to(sim):
    sim.start(2)
    add_deployment(sim.api, "anywhere", 0, pod=writing_to("/srv/cache"))
    add_deployment(sim.api, "logs", 0, pod=pinned_to(A) | writing_to("/var/log/app"))
    add_deployment(sim.api, "db", 0, pod=pinned_to(B))
    sim.new_image()
    stays(sim, B, "LocalVolume", "Deployment default/db")
    assert names(sim.vms_gone) == [A]


def test_a_pinned_deployments_pod_may_still_give_its_data_up(sim):
    sim.start(1)
    add_deployment(sim.api, "db", 1, pod=pinned_to(A))
    sim.new_image()
    stays(sim, A, "LocalVolume", "Pod default/db")
    sim.api.patch(PODS, sim.pod_name("db"), DISCARD, "default")
    sim.run_until(lambda: sim.vms_gone)
    assert names(sim.deletes) == [A]


@pytest.mark.parametrize("selector", [{HOSTNAME: A}, {"pool": "workers"}])
def test_a_pinned_workload_shows_where_each_of_its_host_path_volumes_is(sim, selector):
    sim.start(1)
    on_host_paths(sim, 2, {"nodeSelector": selector})
    scale(sim, 0)
    sim.api.patch(VOLUMES, VOLUME, DISCARD)
    sim.new_image()
    stays(sim, A, "LocalVolume", "default-data-db-1")
    sim.api.patch(VOLUMES, "default-data-db-1", DISCARD)
    sim.complete(1)


@pytest.mark.parametrize("leaves_by", ["restart", "scale"])
def test_a_host_path_volume_holds_its_node_after_its_pod_has_left(sim, leaves_by):
    sim.start(2)
    with sim.placing_on(B):
        on_host_paths(sim)
    sim.new_image()
    sim.run_until(lambda: A in sim.cordoned())
    if leaves_by == "restart":
        sim.api.delete(PODS, "db-0", "default")
    else:
        scale(sim, 0)
    stays(sim, B, "LocalVolume", VOLUME)


@pytest.mark.parametrize("replicas", [0, 1])
def test_the_only_node_of_a_zone_stays_pinned_though_it_is_far_back_in_line(sim, replicas):
    sim.start(5, zones=("1", "2", "3"), maxSurge=2)
    zone = {ZONE: labels(sim.nodes[C])[ZONE]}
    add_deployment(sim.api, "db", replicas, pod={"nodeSelector": zone} | writing_to("/srv/db"))
    sim.api.patch(DEPLOYMENTS, "db", {"status": {"replicas": replicas}}, "default", "status")
    sim.run(30)
    sim.new_image()
    stays(sim, C, "LocalVolume", "/srv/db")


def test_a_stateful_set_that_was_scaled_down_holds_each_host_that_it_names(sim):
    sim.start(3)
    add_stateful_set(sim.api, "db", zones=["", ""], pod=among(A, B) | writing_to("/srv/db"))
    scale(sim, 1)
    sim.new_image()
    sim.comes_to_rest("Blocked")
    assert names(sim.deletes) == [C]


def test_an_idle_workloads_local_volume_holds_only_its_own_node(sim):
    sim.start(3)
    add_stateful_set(sim.api, "db", local_nodes=[B], pod=among(A, B, C))
    scale(sim, 0)
    sim.new_image()
    sim.comes_to_rest("Blocked")
    assert names(sim.deletes) == [A, C]
    sim.api.patch(STATEFUL_SETS, "db", {"spec": {"template": DISCARD}}, "default")
    sim.complete(3)


def test_a_templates_waiver_covers_what_its_earlier_replica_set_wrote(sim):
    sim.start(1)
    add_deployment(sim.api, "db", 1, pod=pinned_to(A))
    sim.new_image()
    sim.comes_to_rest("Blocked")
    scale(sim, 0, REPLICA_SETS, "db-1")
    scale(sim, 0, DEPLOYMENTS)
    stays(sim, A, "LocalVolume", "default/db")
    sim.api.patch(DEPLOYMENTS, "db", {"spec": {"template": DISCARD}}, "default")
    sim.complete(1)


def test_a_spare_that_never_joined_is_not_held_for_having_a_pinned_name(sim):
    sim.start(1)
    add_deployment(sim.api, "db", 0, pod=pinned_to(B))
    sim.new_image(flaw=Flaw.NEVER_JOINS)
    sim.comes_to_rest("Halted")
    assert sim.vm_names() == [A]


def test_a_spare_with_a_pinned_name_is_held_if_it_joined_and_then_lost_its_node(sim):
    sim.start(1, minReady="1m")
    add_deployment(sim.api, "db", 0, pod=pinned_to(B))
    sim.new_image()
    sim.run_until(lambda: B in sim.nodes)
    sim.run(20)
    sim.api.delete(NODES, B)
    sim.run(3600)
    assert sim.deletes == []
    assert "default/db" in sim.message

    sim.api.delete(DEPLOYMENTS, "db", "default")
    sim.api.delete(REPLICA_SETS, "db-1", "default")
    sim.run_until(lambda: sim.deletes)
    assert names(sim.deletes) == [B]


@pytest.mark.parametrize(("path", "holds"), [("rook-ceph/crash", False), ("mon-a/data", True)])
def test_rooks_monitors_hold_their_nodes_and_its_crash_collectors_do_not(sim, path, holds):
    sim.start(1)
    add_deployment(sim.api, "rook", 1, pod=pinned_to(A, f"/var/lib/rook/{path}"))
    owner = {"apiVersion": "ceph.rook.io/v1", "kind": "CephCluster", "name": "ceph", "uid": "1"}
    sim.api.patch(DEPLOYMENTS, "rook", {"metadata": {"ownerReferences": [owner]}}, "default")
    sim.new_image()
    sim.run(900)
    assert names(sim.deletes) == ([] if holds else [A])
    sim.api.delete(DEPLOYMENTS, "rook", "default")
    sim.api.delete(REPLICA_SETS, "rook-1", "default")
    sim.complete(1)


@pytest.mark.parametrize("other", ["a shorter name", "a reader"])
def test_a_templates_waiver_gives_up_no_other_workloads_volume(sim, other):
    sim.start(1)
    add_stateful_set(sim.api, "old-db", local_nodes=[A])
    scale(sim, 0, name="old-db")
    if other == "a reader":
        mount = {"name": "data", "persistentVolumeClaim": {"claimName": "data-old-db-0"}}
        add_deployment(sim.api, "db", 0, pod={"volumes": [mount]})
    else:
        add_stateful_set(sim.api, "db")
    kind = DEPLOYMENTS if other == "a reader" else STATEFUL_SETS
    sim.api.patch(kind, "db", {"spec": {"template": DISCARD}}, "default")
    sim.new_image()
    stays(sim, A, "LocalVolume", "data-old-db-0")


def test_a_deployments_waiver_does_not_cover_a_stateful_set_of_its_name(sim):
    sim.start(1)
    add_stateful_set(sim.api, "db", pod=pinned_to(A))
    add_deployment(sim.api, "db", 0)
    sim.api.patch(DEPLOYMENTS, "db", {"spec": {"template": DISCARD}}, "default")
    sim.new_image()
    stays(sim, A, "LocalVolume", "StatefulSet default/db")


def test_a_noted_claim_holds_nothing_once_it_has_another_volume(sim):
    sim.start(1)
    on_host_paths(sim)
    sim.new_image()
    sim.comes_to_rest("Blocked")
    scale(sim, 0)
    add_stateful_set(sim.api, "copy", zones=[""])
    sim.api.patch(CLAIMS, CLAIM, {"spec": {"volumeName": "default-data-copy-0"}}, "default")
    sim.api.delete(VOLUMES, VOLUME)
    sim.complete(1)


@pytest.mark.parametrize("kind", ["StatefulSet", "Deployment"])
def test_a_node_that_is_left_as_a_workloads_only_match_has_none_of_its_data(sim, kind):
    sim.start(2, joinTimeout="30m")
    with sim.placing_on(B):
        pod = {"nodeSelector": {"pool": "workers"}} | writing_to("/srv/db")
        if kind == "Deployment":
            add_deployment(sim.api, "db", 1, pod=pod)
        else:
            add_stateful_set(sim.api, "db", zones=[""], pod=pod)
    sim.run(30)
    sim.model.boot_seconds = lambda vm: 20
    sim.machines.join_seconds = lambda vm: 200
    sim.new_image()
    sim.run_until(lambda: sim.surges)
    sim.run(150)
    sim.remove(B)
    sim.run(30)
    assert "/srv/db" not in str(sim.nodes[A]["metadata"]["annotations"])


@pytest.mark.parametrize("restarts", [False, True])
def test_a_deployments_only_pod_holds_its_directory_though_it_is_not_pinned(sim, restarts):
    sim.start(3)
    with sim.placing_on(C):
        add_deployment(sim.api, "db", 1, pod=writing_to("/var/lib/postgresql"))
    sim.new_image()
    sim.run_until(lambda: sim.cordons)
    if restarts:
        sim.api.delete(PODS, sim.pod_name("db"), "default")
    stays(sim, C, "LocalVolume", "/var/lib/postgresql")
    assert (nodes_of(sim, "db") != [C]) == restarts

    sim.api.patch(DEPLOYMENTS, "db", {"spec": {"template": DISCARD}}, "default")
    if not restarts:  # A Deployment controller would now replace the pod.
        sim.api.delete(PODS, sim.pod_name("db"), "default")
    sim.complete(3)


def test_a_directory_is_noted_where_its_pod_runs_though_it_could_not_start_there_again(sim):
    sim.start(12)
    last = max(sim.nodes)
    for name in (B, last):
        sim.mark(name, labels={"db": "yes"})
    with sim.placing_on(last):
        add_deployment(
            sim.api, "db", 1, pod={"nodeSelector": {"db": "yes"}} | writing_to("/srv/db")
        )
    sim.mark(last, labels={"db": None})
    sim.new_image()
    sim.run_until(lambda: sim.cordons)
    assert "/srv/db" in str(sim.nodes[last]["metadata"]["annotations"])


def test_a_directory_is_noted_though_its_pod_may_move_to_another_host_that_it_names(sim):
    sim.start(12)
    last = max(sim.nodes)
    term = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [B, last]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    pod = {"affinity": {"nodeAffinity": required}} | writing_to("/srv/db")
    with sim.placing_on(last):
        add_deployment(sim.api, "db", 1, pod=pod)
    sim.new_image()
    sim.run_until(lambda: sim.cordons)
    assert "/srv/db" in str(sim.nodes[last]["metadata"]["annotations"])


def test_a_directory_outlasts_the_replica_set_that_its_deployment_has_dropped(sim):
    sim.start(1)
    add_deployment(sim.api, "db", 1, pod=writing_to("/srv/db"))
    sim.new_image()
    advice = sim.comes_to_rest("Blocked").partition("kubectl patch deployment -n default db -p ")[2]
    sim.api.delete(REPLICA_SETS, "db-1", "default")
    stays(sim, A, "LocalVolume", "/srv/db")

    sim.api.patch(DEPLOYMENTS, "db", json.loads(shlex.split(advice)[0]), "default")
    sim.complete(1)


def test_a_deployment_of_several_pods_holds_no_directory_while_it_is_updated(sim):
    sim.start(2)
    add_deployment(sim.api, "web", 2, pod=writing_to("/srv/cache"))
    sim.run(30)
    sim.pod_start_seconds = lambda pod, machine: 40
    edit = {"metadata": {"annotations": {"example.com/edited": "true"}}}
    sim.api.patch(DEPLOYMENTS, "web", {"spec": {"template": edit}}, "default")
    sim.run(45)
    sim.roll()
