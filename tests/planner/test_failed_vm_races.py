"""A Failed VM with no Node may be running, or be started, while it is a victim."""

import pytest

from nodemolt.rules.facts.pool import Lifecycle, Power
from nodemolt.rules.ledger.intents import Accepted
from nodemolt.rules.ledger.states import (
    Chosen,
    Deleting,
    Draining,
    Leaving,
    Withdrawn,
)
from nodemolt.rules.writes import Delete
from tests.planner.scene import LONG_AGO, ago, victim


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
