"""Which VM a Node belongs to, when ids are reused and Nodes register again."""

import msgspec
import pytest

from nodemolt.rules.facts.nodes import MARKS, STALE
from nodemolt.rules.facts.orders import Order
from nodemolt.rules.facts.pods import HostDirectory, Owner
from nodemolt.rules.ledger.ledger import Leftover
from nodemolt.rules.ledger.states import (
    Chosen,
    Draining,
    Leaving,
    Withdrawn,
)
from nodemolt.rules.marks import Ours
from nodemolt.rules.writes import Delete
from tests.planner.scene import LONG_AGO, ago, victim


def test_a_host_directory_still_holds_its_vm_after_the_node_has_registered_again(scene):
    directory = HostDirectory("shop", Owner("apps/v1", "StatefulSet", "db"), "/data")
    scene.controller = lambda *_: True
    scene.replacing(None)
    noted = msgspec.json.encode(Ours("pool", {f"label:{STALE}": None}, (directory,))).decode()
    scene.node("a", annotations={MARKS: noted}, labels={STALE: "true"})
    scene.snapshot["paused"] = Order()
    scene.decide()

    scene.node("a", uid="again", annotations={}, labels={})
    del scene.snapshot["paused"]
    for _ in range(2):
        plan = scene.decide()
        assert list(plan.ledger.victims) == ["b"]
        assert [role.directories for node, role in plan.marks if node.name == "a"] == [(directory,)]


def test_a_later_vm_with_a_victims_id_does_not_say_that_we_never_cordoned_it(scene):
    scene.pool["reuses_ids"] = True
    scene.replacing(victim(Draining))
    del scene.instances["a"], scene.nodes["a"]
    scene.add("later", provider_id="vm://a")
    scene.node("later", provider_id="vm://a")
    scene.decide()
    assert scene.size == 4


@pytest.mark.parametrize(("ready", "goes"), [(True, True), (None, False)])
def test_a_vm_goes_after_its_deleted_node_only_if_its_kubelet_was_heard(scene, ready, goes):
    scene.replacing(victim(Draining))
    scene.cordon("a")
    scene.pod("a")
    scene.node("a", ready=ready, ready_changed=ago(10))
    assert scene.decide().write is None
    del scene.nodes["a"]
    scene.pods.clear()
    assert isinstance(scene.decide().write, Delete) == goes


def test_a_failed_spare_does_not_wait_for_the_pods_of_a_node_that_it_inherited(scene):
    scene.add("s")
    scene.node("s", ready=None)
    scene.pod("s")
    left = Leftover(boot="boot of s", since=LONG_AGO, ready_changed=scene.nodes["s"].ready_changed)
    overdue = Withdrawn(joining_since=LONG_AGO)
    scene.remember(victim(Chosen, "s", why=Leaving.FAILED, boot=""), overdue, leftovers=(left,))
    assert scene.decide().write == Delete((scene.instances["s"],))


@pytest.mark.parametrize(("own", "is_usable"), [("abcs", False), ("abcds", True), ("abc", True)])
def test_a_node_with_another_uuid_is_an_earlier_vms_if_its_image_reports_them(
    scene, own, is_usable
):
    scene.pool["reuses_ids"] = True
    scene.replacing(None)
    scene.add("d")
    for name in "abcds":
        scene.node(name, system_uuid=name.upper() if name in own else "another")
    assert ("d" in scene.decide().census.usable) == is_usable


@pytest.mark.parametrize(("own", "is_leftover"), [("ab", True), ("a", False), ("abc", False)])
def test_a_silent_node_with_another_uuid_is_not_its_vms(scene, own, is_leftover):
    scene.pool["reuses_ids"] = True
    for name in "abc":
        scene.node(name, system_uuid=name if name in own else "another")
    scene.node("c", ready=None)
    assert (scene.decide().census.machines["c"].node is None) == is_leftover


def test_the_last_node_of_an_image_that_hides_its_uid_is_not_a_leftover_for_falling_silent(scene):
    scene.pool["reuses_ids"] = True
    scene.replacing(victim(Draining))
    for name in "bcs":
        scene.vm(name, image="new")
        scene.node(name, system_uuid=name)
    scene.cordon("a")
    scene.pod("a")
    scene.node("a", system_uuid="another", ready=None, ready_changed=scene.now)
    plan = scene.decide()
    assert (plan.write, plan.ledger.leftovers) == (None, ())


def test_anothers_vm_on_an_image_that_never_joins_is_not_given_a_silent_node(scene):
    scene.pool["reuses_ids"] = True
    for name in "ab":
        scene.node(name, system_uuid=name)
    scene.vm("c", image="new")
    scene.node("c", system_uuid="another", ready=None)
    assert scene.decide().census.machines["c"].node is None
