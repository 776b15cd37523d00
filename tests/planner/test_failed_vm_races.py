"""A Failed VM may be running, or be started, while it is a spare or a victim."""

import pytest

from nodemolt.rules.cause import Cause
from nodemolt.rules.facts.nodes import Taint
from nodemolt.rules.facts.pool import Lifecycle, Power
from nodemolt.rules.ledger.attempt import Halt
from nodemolt.rules.ledger.intents import Accepted
from nodemolt.rules.ledger.states import (
    Chosen,
    Deleting,
    Draining,
    Failed,
    Leaving,
    Withdrawn,
)
from nodemolt.rules.writes import Delete
from tests.planner.scene import LONG_AGO, ago, spare, victim


@pytest.mark.parametrize("is_sent", [False, True])
@pytest.mark.parametrize(
    ("new", "goes"),
    [
        (None, False),
        (Withdrawn(), False),
        (Withdrawn(joining_since=ago(60)), False),
        (Withdrawn(joining_since=LONG_AGO), True),
    ],
)
def test_a_failed_vm_that_is_started_before_its_delete_gets_its_time_to_join(
    scene, new, goes, is_sent
):
    scene.pool["maximum"] = 4
    scene.add("f", node=False, lifecycle=Lifecycle.FAILED, power=Power.OFF)
    scene.remember(victim(Chosen, "f", why=Leaving.FAILED, boot=""), new)
    if is_sent:
        assert isinstance(scene.decide().write, Delete)
        scene.accept()
        scene.wait(120)
    scene.vm("f", power=Power.ON)
    plan = scene.decide()
    assert (isinstance(plan.write, Delete), "f" in plan.ledger.victims) == (goes, goes)


def test_a_vm_that_is_started_stays_a_victim_while_its_delete_is_running(scene):
    scene.add("f", node=False, lifecycle=Lifecycle.FAILED, power=Power.ON)
    going = victim(Deleting, "f", why=Leaving.FAILED, boot="", intent=Accepted(at=ago(120)))
    scene.remember(going, delete_operation="running")
    assert list(scene.decide().ledger.victims) == ["f"]


def test_a_failed_vm_whose_silent_node_is_deleted_is_not_taken_for_drained(scene):
    scene.pool["maximum"] = 4
    scene.add("f", node=False, lifecycle=Lifecycle.FAILED, power=Power.ON)
    scene.remember(victim(Draining, "f", why=Leaving.FAILED, silent=True))
    assert scene.decide().ledger.victims == {}


@pytest.mark.parametrize("is_tainted", [False, True])
def test_a_failed_spare_stands_in_for_another_only_once_it_can_take_pods(scene, is_tainted):
    scene.spec["maxSurge"] = 2
    scene.node("a", ready=False)
    for name in "fg":
        scene.add(name, lifecycle=Lifecycle.FAILED)
        scene.remember(new=spare(Failed, name))
    if is_tainted:
        scene.node("g", taints=(Taint("node.kubernetes.io/not-ready", "NoSchedule"),))
    assert ("f" in scene.decide().ledger.victims) != is_tainted


def test_a_failed_spare_gets_no_place_because_another_spare_has_a_victim(scene):
    scene.spec["maxSurge"] = 2
    scene.node("a", ready=False)
    scene.node("b", ready=False)
    scene.replacing(victim(Chosen, "a", why=Leaving.SURPLUS))
    scene.add("f", lifecycle=Lifecycle.FAILED)
    scene.remember(new=spare(Failed, "f"))
    scene.attempt(halt=Halt(cause=Cause("InstanceFailed", "It failed.")))
    assert "f" in scene.decide().ledger.spares
