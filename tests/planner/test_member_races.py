"""Races in which a control plane could lose a member, or take the wrong one."""

import pytest

from nodemolt.rules.control_plane.state import APISERVER, Component, Member
from nodemolt.rules.facts.nodes import Phase
from nodemolt.rules.facts.orders import Order
from nodemolt.rules.facts.pool import Lifecycle, Power
from nodemolt.rules.ledger.states import (
    Drained,
    Leaving,
    Withdrawn,
)
from nodemolt.rules.writes import MoveLeader, RemoveMember
from tests.planner.control_plane import make_control_plane
from tests.planner.scene import LONG_AGO, victim


def test_a_stray_learner_goes_though_a_dead_node_of_another_pool_shows_its_address(scene):
    stray = Member(id="9", name="s", peer_hosts=("10.0.0.9",), is_learner=True, trouble="is down")
    make_control_plane(scene, stray)
    scene.snapshot["other_hosts"] = frozenset({"elsewhere", "10.0.0.9"})
    scene.remember(departed=("s",))
    write = scene.decide().write
    assert (type(write), write.member) == (RemoveMember, stray)


@pytest.mark.parametrize("is_older", [True, False])
def test_a_spare_with_a_deleted_vms_address_does_not_take_its_dead_member(scene, is_older):
    dead = Member(id="9", name="elsewhere", peer_hosts=("10.0.0.9",), trouble="is down")
    scene.add("d", image="old")
    make_control_plane(scene, dead)
    scene.add("s")
    scene.node("s", addresses=("10.0.0.9",), created=LONG_AGO)
    scene.cordon("s", Phase.EMPTY)
    members = ("1", "2", "3", "4", *(["9"] if is_older else []))
    failed = victim(Drained, "s", why=Leaving.FAILED)
    scene.remember(failed, Withdrawn(joining_since=LONG_AGO), members=members, joined=("s",))
    assert isinstance(scene.decide().write, RemoveMember) != is_older


def test_a_control_plane_whose_nodes_were_all_deleted_is_not_rolled_as_workers(scene):
    make_control_plane(scene)
    scene.remember(has_lock=False)
    scene.nodes.clear()
    scene.snapshot |= {"was_control_plane": True, "control_plane_nodes": ()}
    scene.add("failed", image="old", node=False, lifecycle=Lifecycle.FAILED, power=Power.OFF)
    assert (scene.decide().write, scene.plan.outlook.phase) == (None, "Blocked")


def test_a_member_that_has_only_handed_over_the_lead_returns_when_its_spare_fails(scene):
    scene.spec["failureLimit"] = 1
    scene.cordon("a", Phase.EMPTY)
    scene.replacing(victim(Drained))
    make_control_plane(scene, leader="a")
    assert isinstance(scene.decide().write, MoveLeader)
    scene.node("s", ready=False)
    for _ in range(2):
        scene.decide()
        scene.wait(3600)
    assert "a" not in scene.ledger.victims


@pytest.mark.parametrize(
    ("apiserver", "stale"), [("v1.31.0", ["a", "b", "c", "n"]), ("v1.32.0", ["a", "b", "c"])]
)
def test_a_control_plane_node_that_joined_at_the_old_version_is_replaced(scene, apiserver, stale):
    scene.add("n")
    scene.node("n", kubelet_version="v1.32.0")
    make_control_plane(scene)
    scene.components = lambda: [Component(node="n", name=APISERVER, ready=True, version=apiserver)]
    scene.snapshot["paused"] = Order()
    assert [each.name for each in scene.decide().census.stale] == stale
