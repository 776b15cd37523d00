"""Data that the pods on a node do not show, or that our own spare would make them leave."""

import json

import pytest

from nodemolt.cluster.api import (
    CONFIG_MAPS,
    NODES,
    PODS,
    REPLICA_SETS,
    ROLLOUTS,
    STATEFUL_SETS,
    VOLUMES,
)
from nodemolt_lab.kube.objects import HOSTNAME, ZONE
from nodemolt_lab.memory import (
    add_daemon_set,
    add_replica_set,
    add_stateful_set,
    writing_to,
)
from nodemolt_lab.memory.operators import keep_storage_managers
from nodemolt_lab.simulation import Flaw, Mishap, Trouble
from tests.behaviour.bed import BRISK, SWEEP, A, B
from tests.behaviour.test_data import CLAIM, DISCARD, VOLUME, add_idle_volume, pinned_to, stays


@pytest.mark.parametrize("label", ["pool", ZONE])
def test_a_pod_stays_pinned_though_our_spare_has_the_same_label(sim, label):
    sim.start(1, zones=("1",))
    selector = {label: sim.nodes[A]["metadata"]["labels"][label]}
    add_replica_set(sim.api, "db", 1, pod={"nodeSelector": selector, **writing_to("/srv/db")})
    sim.run(30)
    sim.new_image()
    stays(sim, A, "LocalVolume", "/srv/db")
    sim.api.delete(REPLICA_SETS, "db", "default")
    sim.complete(1)


@pytest.mark.parametrize("way_out", ["discard", "delete"])
def test_a_directory_holds_its_node_after_its_pod_has_restarted_elsewhere(sim, way_out):
    sim.start(2)
    with sim.placing_on(B):
        add_stateful_set(sim.api, "db", zones=[""], pod=writing_to("/srv/db"))
    sim.new_image()
    sim.run_until(lambda: A in sim.cordoned())
    sim.api.delete(PODS, "db-0", "default")
    stays(sim, B, "LocalVolume", "StatefulSet default/db", "/srv/db")
    assert sim.api.get(PODS, "db-0", "default")["spec"]["nodeName"] != B
    if way_out == "discard":
        sim.api.patch(NODES, B, DISCARD)
    else:
        sim.api.delete(STATEFUL_SETS, "db", "default")
    sim.complete(2)


def draw_away(sim):
    sim.start(2)
    with sim.placing_on(B):
        add_stateful_set(sim.api, "db", zones=[""], pod=writing_to("/srv/db"))
    sim.new_image()
    sim.add_pool("other", 1, managed=False)
    sim.run(20)
    sim.api.delete(PODS, "db-0", "default")
    stays(sim, B, "LocalVolume", "/srv/db")
    assert sim.pods("db")[0]["spec"]["nodeName"] == "other000000"


def notes(sim):
    return [each for each in sim.cluster.objects(CONFIG_MAPS) if "data" in each]


def make_the_rollout_anew(sim):
    """The copy of the notes is lost first, so that only the deletion can have made it again."""
    for each in notes(sim):
        sim.api.delete(CONFIG_MAPS, each["metadata"]["name"], each["metadata"]["namespace"])
    sim.delete_rollout()
    sim.run_until(lambda: not sim.api.get(ROLLOUTS, "workers"))
    sim.add_rollout(sim.pool, BRISK)


def anew_while_refused(sim):
    """A NodeRollout that cannot read its pool is let go without a decision."""
    go_back(sim)
    mend = sim.fault(Mishap(Trouble.REFUSED, status=403), "read", times=10_000)
    make_the_rollout_anew(sim)
    mend()


def lose_the_ledger(sim):
    go_back(sim)
    sim.api.patch(ROLLOUTS, "workers", {"status": {"ledger": None}}, subresource="status")


def abort(sim):
    order = {"image": sim.status["targetImage"]}
    sim.edit_rollout(annotations={"nodemolt.dev/aborted": json.dumps(order)})


def go_back(sim):
    sim.set_image(1)
    sim.run_until_phase("UpToDate", 3600)


@pytest.mark.parametrize(
    "end",
    [make_the_rollout_anew, anew_while_refused, lose_the_ledger, abort, go_back],
)
def test_a_directory_that_its_pod_has_left_holds_its_node_in_the_next_rollout(sim, end):
    draw_away(sim)
    for image in (3, 4) if end is make_the_rollout_anew else (3,):
        end(sim)
        sim.run(5 * SWEEP)
        sim.set_image(image)
        sim.run(1800)
        assert "/srv/db" in sim.entry(B)["message"]
    sim.api.patch(NODES, B, DISCARD)
    sim.run_until(lambda: not sim.vm(B))


def test_a_damaged_note_of_directories_is_named_and_no_vm_goes(sim):
    draw_away(sim)
    make_the_rollout_anew(sim)
    [kept] = notes(sim)
    sim.api.replace(CONFIG_MAPS, kept | {"data": {"directories.json": "["}})
    assert kept["metadata"]["name"] in sim.comes_to_rest("Blocked")
    assert sim.vm(B)


def test_a_daemon_set_that_reads_a_volume_does_not_speak_for_it(sim):
    sim.start(1)
    add_idle_volume(sim, A)
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": CLAIM, "readOnly": True}}
    add_daemon_set(sim.api, "backup", pod={"nodeSelector": {HOSTNAME: A}, "volumes": [volume]})
    sim.new_image()
    stays(sim, A, "LocalVolume", VOLUME)


def test_an_operators_budget_guards_its_data_on_a_dead_node(sim):
    sim.start(4)
    keep_storage_managers(sim.api, "pool=workers")
    sim.run(20)
    sim.model.power_off(sim.vm(A))
    sim.run(60)
    sim.new_image()
    sim.run(3600)
    assert sim.vm(A)
    assert "has not lifted PodDisruptionBudget" in sim.entry(A)["message"]


@pytest.mark.parametrize("data", ["directory", "csi"])
def test_a_pod_that_cannot_run_without_its_discarded_data_is_not_the_images_fault(sim, data):
    sim.start(2, onFailure="rollback")
    if data == "directory":
        add_replica_set(sim.api, "mon", 1, pod=pinned_to(A))
    else:
        add_stateful_set(sim.api, "db", local_nodes=[A])
        source = {"local": None, "csi": {"driver": "topolvm.io", "volumeHandle": "1"}}
        sim.api.patch(VOLUMES, VOLUME, {"spec": source})
    sim.new_image()
    sim.comes_to_rest("Blocked")
    sim.api.patch(NODES, A, DISCARD)
    sim.run(3600)
    assert (sim.vm(A), sim.image_writes) == (None, [])


def test_a_volume_holds_a_spare_whose_node_came_and_went_unseen(sim):
    sim.start(1, failureLimit=1)
    add_idle_volume(sim, B)
    sim.new_image(flaw=Flaw.NEVER_JOINS)
    sim.run(3600)
    assert (sim.deletes, VOLUME in sim.entry(B)["message"]) == ([], True)


def test_a_directory_is_remembered_when_the_image_is_reverted_and_its_node_breaks(sim):
    sim.start(2, joinTimeout="1m")
    with sim.placing_on(B):
        add_stateful_set(sim.api, "db", zones=[""], pod=writing_to("/srv/db"))
    sim.new_image()
    sim.run_until(lambda: sim.added)
    sim.cluster.kubelets.set_ready(B, False)
    sim.cordon(A)
    sim.set_image(1)
    sim.run(1800)
    assert sim.pods("db")[0]["spec"].get("nodeName") != B
    assert sim.vm(B)
