"""Races that the planner must get right, each at the one decision that it turns on."""

import pytest

from nodemolt.rules.cause import Cause
from nodemolt.rules.drain.evictions import drain_pass
from nodemolt.rules.drain.record import drain_record
from nodemolt.rules.facts.nodes import ZONE_LABELS, Phase, Taint
from nodemolt.rules.facts.orders import Order
from nodemolt.rules.facts.pods import Controller, Placement
from nodemolt.rules.facts.policy import parse_policy
from nodemolt.rules.facts.pool import Lifecycle, Power
from nodemolt.rules.facts.selectors import Selector
from nodemolt.rules.ledger.attempt import Halt
from nodemolt.rules.ledger.intents import Accepted, Refused, Unanswered
from nodemolt.rules.ledger.states import (
    Chosen,
    Deleting,
    Drained,
    Draining,
    Failed,
    Gone,
    Joining,
    Leaving,
    Placed,
    Recovering,
)
from nodemolt.rules.marks import Role, edit_for
from nodemolt.rules.planner.progress import Motion
from nodemolt.rules.planner.replies import Outcome
from nodemolt.rules.writes import Delete, Grow
from tests.planner.scene import LONG_AGO, ago, spare, victim

HALT = Halt(cause=Cause("JoinTimeout", "It failed."))


def test_a_vm_of_a_surge_that_goes_before_the_rest_have_come_is_not_looked_for_among_others(scene):
    scene.spec["maxSurge"] = 3
    assert scene.decide().write == Grow(6, "1")
    scene.accept()
    scene.add("s", node=False)
    scene.add("t", node=False)
    scene.decide()
    assert (list(scene.ledger.spares), scene.ledger.surge.count) == (["s", "t"], 1)

    del scene.instances["s"]
    for name in "uvw":
        scene.add(name, node=False)
    scene.decide()
    assert (list(scene.ledger.spares), scene.size) == (["t", "u"], 5)


def test_a_refused_resend_keeps_the_surge_whose_first_send_may_still_apply(scene):
    scene.decide()
    scene.wait(5)
    assert scene.decide().write == Grow(4, "1")
    scene.reply(Outcome.CONTENDED)
    assert isinstance(scene.ledger.surge.intent, Refused)
    scene.add("s", node=False)
    assert list(scene.decide().ledger.spares) == ["s"]


def test_a_refused_first_send_ends_the_surge(scene):
    scene.decide()
    scene.reply(Outcome.CONTENDED)
    assert scene.ledger.surge is None


def test_no_surge_reuses_the_id_of_a_vm_whose_unanswered_delete_may_yet_arrive(scene):
    scene.pool["reuses_ids"] = True
    scene.replacing(victim(Deleting, intent=Unanswered(at=ago(20))))
    del scene.instances["a"]
    assert scene.decide().write is None
    scene.wait(40)
    assert isinstance(scene.decide().write, Grow)


def test_a_later_delete_does_not_hide_an_earlier_one_that_got_no_reply(scene):
    """The first victim was uncordoned meanwhile, so it is not in the second delete."""
    scene.spec |= {"maxSurge": 0, "maxUnavailable": 1}
    scene.remember(victim(Deleting, intent=Unanswered(at=ago(20))))
    scene.remember(victim(Drained, "b", why=Leaving.FAILED))
    scene.cordon("b", Phase.EMPTY)
    scene.node("b", ready=False)
    assert scene.decide().write == Delete((scene.instances["b"],))
    scene.accept()
    cordons = [node.name for node, role in scene.decide().marks if role.phase is Phase.CORDONED]
    assert "a" in cordons


def test_a_node_that_we_had_only_chosen_shrinks_the_pool_when_another_deletes_it(scene):
    scene.replacing(victim(Chosen))
    scene.vm("a", lifecycle=Lifecycle.DELETING)
    scene.decide()
    assert ("a" in scene.ledger.victims, scene.size) == (False, 2)


def test_a_victim_that_a_torn_list_skips_is_not_written_off(scene):
    scene.replacing(victim(Drained))
    scene.cordon("a", Phase.EMPTY)
    del scene.instances["a"]
    scene.pool["capacity"] = 4
    assert (scene.decide().orphans, list(scene.ledger.victims)) == ([], ["a"])


def test_a_dead_node_that_another_had_cordoned_gets_our_marks_before_its_delete(scene):
    scene.replacing(None)
    scene.node("a", cordoned=True, ready=None)
    scene.vm("a", power=Power.OFF)
    assert (scene.decide().write, list(scene.ledger.victims)) == (None, ["a"])
    assert isinstance(scene.decide().write, Delete)


def test_a_spare_that_fails_as_its_victim_goes_keeps_the_place_in_a_pool_that_halts(scene):
    scene.spec["failureLimit"] = 1
    del scene.instances["a"], scene.nodes["a"]
    scene.add("s")
    scene.node("s", ready=False)
    scene.remember(Gone(name="a"), spare(Joining, since=LONG_AGO))
    scene.decide()
    assert (scene.plan.outlook.phase, scene.ledger.replacements) == ("Rolling", ())
    assert scene.ledger.current.halt


def test_the_zone_of_a_spare_does_not_choose_a_node_that_the_floor_needs(scene):
    """The oldest node serves, but is not usable, so it alone may go."""
    scene.replacing(None)
    for name, zone in zip("abcs", "1232", strict=True):
        scene.node(name, labels={ZONE_LABELS[0]: f"west-{zone}"})
    scene.node("a", taints=(Taint("cni", "NoSchedule"),), ready_changed=ago(30))
    assert list(scene.decide().ledger.victims) == ["a"]


def test_a_spare_that_is_withdrawn_has_no_say_in_which_taints_are_usual(scene):
    del scene.instances["c"], scene.nodes["c"]
    scene.add("s", image="old")
    for name in "ab":
        scene.node(name, taints=(Taint("dedicated", "NoSchedule"),), ready_changed=ago(30))
    scene.remember(new=spare(on_target=False))
    plan = scene.decide()
    assert (list(plan.ledger.withdrawn), list(plan.census.usable)) == (["s"], ["a", "b"])


def test_one_young_stale_node_does_not_make_its_start_up_taint_usual(scene):
    for name in "abc":
        scene.node(name, created=ago(90), ready_changed=ago(90))
    for name in "bc":
        scene.vm(name, image="new")
    scene.node("a", taints=(Taint("example.com/starting", "NoSchedule"),))
    scene.add("s")
    scene.node("s", taints=scene.nodes["a"].taints)
    scene.remember(new=spare(Joining))
    scene.decide()
    assert isinstance(scene.ledger.spares["s"], Joining)


def test_a_pool_that_is_at_its_size_has_no_spare(scene):
    scene.replacing(victim(Draining))
    scene.cordon("a")
    scene.remember(Gone(name="z"))
    scene.decide()
    assert (scene.ledger.spares, scene.ledger.surplus, scene.size) == ({}, 0, 4)


def test_a_spare_that_stands_in_for_a_broken_node_is_bound_to_it(scene):
    scene.replacing(None)
    scene.node("b", ready=False)
    scene.attempt(halt=HALT)
    assert scene.decide().ledger.bound["s"].name == "b"


def test_a_spare_fills_an_owed_place_only_on_a_fresh_view_of_the_cloud(scene):
    scene.add("s")
    scene.add("t", node=False)
    scene.remember(Gone(name="x"))
    scene.remember(Gone(name="y"))
    scene.remember(new=spare(Joining, "s"))
    scene.remember(new=spare(Joining, "t"))
    scene.spec["paused"] = True
    plan = scene.decide()
    assert (list(plan.ledger.spares), plan.write, plan.needs_fresh_cloud) == (["t"], None, True)


def test_a_hook_is_not_started_on_an_old_view_of_a_vm_that_may_have_been_rebuilt_since(scene):
    scene.spec["hooks"] = [{"at": "afterDrain", "cronJob": "retire"}]
    scene.cordon("a", Phase.EMPTY)
    scene.replacing(victim(Drained))
    plan = scene.decide()
    assert (len(plan.jobs), plan.needs_fresh_cloud) == (1, True)


def test_a_hook_waits_for_a_vm_that_is_being_rebuilt(scene):
    scene.spec["hooks"] = [{"at": "afterDrain", "cronJob": "retire"}]
    scene.cordon("a", Phase.EMPTY)
    scene.replacing(victim(Drained))
    scene.vm("a", lifecycle=Lifecycle.CREATING)
    assert (scene.decide().jobs, scene.plan.write) == ([], None)
    scene.vm("a", lifecycle=Lifecycle.CREATED, incarnation="2")
    assert [run.vm for run, _ in scene.decide().jobs] == ["a2"]


def test_a_spare_that_fails_while_its_victims_vm_is_being_deleted_stays(scene):
    scene.spec["failureLimit"] = 1
    scene.cordon("a", Phase.EMPTY)
    scene.vm("a", lifecycle=Lifecycle.DELETING)
    scene.add("s")
    scene.node("s", ready=False)
    going = victim(Deleting, intent=Accepted(at=ago(10)), cordoned=True)
    scene.remember(going, spare(Joining, since=LONG_AGO))
    scene.decide()
    assert (list(scene.ledger.victims), bool(scene.ledger.current.halt)) == (["a"], True)


@pytest.mark.parametrize(("ready", "spares"), [(True, []), (False, ["s"])])
def test_an_obsolete_spare_fills_an_owed_place_only_once_it_serves(scene, ready, spares):
    scene.snapshot["paused"] = Order()
    scene.add("s", image="overtaken")
    scene.node("s", ready=ready)
    scene.remember(Gone(name="z"))
    scene.remember(None, spare(Joining, on_target=False))
    assert list(scene.decide().ledger.spares) == spares


@pytest.mark.parametrize(("since", "is_awaited"), [(ago(30), True), (LONG_AGO, False)])
def test_a_halted_pool_gives_an_obsolete_spare_its_time_to_serve(scene, since, is_awaited):
    scene.attempt(halt=HALT)
    scene.add("s", image="overtaken")
    scene.node("s", ready=False)
    scene.remember(Gone(name="z"))
    scene.remember(None, spare(Joining, on_target=False, since=since))
    plan = scene.decide()
    assert ("s" in plan.ledger.spares) == is_awaited
    assert any(each.phase == "Joining" for each in plan.outlook.nodes) == is_awaited


@pytest.mark.parametrize(("age", "spares"), [(5, ["s"]), (31, [])])
def test_a_spare_that_was_read_by_its_id_outlasts_a_list_that_lags(scene, age, spares):
    scene.pool["reuses_ids"] = True
    scene.remember(None, spare(Joining, since=ago(age), boot=""))
    assert (list(scene.decide().ledger.spares), scene.size) == (spares, 3)


def test_a_failed_spare_stays_if_its_victim_has_no_node_to_give_back(scene):
    scene.spec["failureLimit"] = 1
    del scene.nodes["a"]
    scene.add("s")
    scene.node("s", ready=False)
    scene.remember(victim(Drained), spare(Joining, since=LONG_AGO))
    scene.decide()
    assert (list(scene.ledger.victims), type(scene.ledger.spares["s"])) == (["a"], Failed)


def test_the_spare_that_shows_why_a_node_is_blocked_is_not_given_back_and_made_again(scene):
    licence = {"example.com/licence": "held"}
    for name in "abc":
        scene.node(name, labels=licence)
        scene.pod(name, placement=Placement(Selector.of({"matchLabels": licence})))
    scene.all_nodes, scene.controller = list, lambda *_: Controller()
    scene.spec["maxSurge"] = 3
    scene.replacing(None)
    scene.remember(None, Placed())
    plan = scene.decide()
    assert (plan.outlook.nodes[0].cause.reason, plan.ledger.victims) == ("NowhereToGo", {})


@pytest.mark.parametrize(("kubelet", "victims"), [("v1.31.0", ["a"]), ("v1.32.0", [])])
def test_a_spare_whose_kubelet_is_too_new_takes_no_broken_nodes_place(scene, kubelet, victims):
    scene.attempt(halt=HALT)
    scene.server_version = lambda: "v1.31.0"
    scene.replacing(None)
    scene.node("s", kubelet_version=kubelet)
    scene.node("a", ready=False)
    assert list(scene.decide().ledger.victims) == victims


@pytest.mark.parametrize(("max_unavailable", "victims"), [(0, []), (1, ["a"])])
def test_a_dead_victim_that_has_lost_its_spare_waits_for_another(scene, max_unavailable, victims):
    scene.spec["maxUnavailable"] = max_unavailable
    scene.remember(victim(Drained))
    scene.cordon("a", Phase.EMPTY)
    scene.node("a", ready=None)
    assert list(scene.decide().ledger.victims) == victims


def test_a_victim_that_must_serve_on_names_the_machine_that_serves_nothing(scene):
    scene.spec |= {"maxSurge": 0, "maxUnavailable": 1}
    scene.remember(victim(Deleting, intent=Refused(at=ago(5))))
    scene.node("c", ready=False)
    [kept] = [each for each in scene.decide().outlook.nodes if each.name == "a"]
    assert kept.cause.message.endswith("are usable: c is not Ready.")


def test_places_are_not_given_up_for_a_maximum_that_rises_while_others_are_refilled(scene):
    scene.pool["maximum"] = 4
    for name in "yz":
        scene.remember(Gone(name=name))
    assert scene.decide().write == Grow(4, "1")
    scene.accept()
    scene.add("s", node=False)
    scene.decide()
    scene.pool["maximum"] = 5
    assert (scene.decide().write, scene.size) == (Grow(5, "1"), 5)


def test_a_victim_that_is_back_is_judged_though_the_list_still_has_its_vm_off(scene):
    scene.replacing(victim(Draining))
    scene.cordon("a", Phase.CORDONED)
    scene.node("a", ready_changed=ago(2))
    scene.vm("a", power=Power.OFF)
    scene.node("s", taints=(Taint("dedicated", "NoSchedule"),))
    scene.remember(usual_taints=("dedicated",))
    scene.pod("a")
    scene.all_nodes = lambda: ()
    assert not scene.decide().ledger.victims


def test_a_victim_that_the_autoscaler_is_removing_stays_ours_without_its_spare(scene):
    """Given back, its going would count as another's shrink."""
    scene.remember(victim(Draining))
    scene.cordon("a")
    doom = Taint("ToBeDeletedByClusterAutoscaler", "NoSchedule")
    scene.node("a", taints=(*scene.nodes["a"].taints, doom))
    assert list(scene.decide().ledger.victims) == ["a"]


def test_only_as_many_dead_victims_go_back_as_lack_a_place(scene):
    scene.spec["maxUnavailable"] = 1
    for name in "defg":
        scene.add(name, image="old")
    for name in "ab":
        scene.remember(victim(Draining, name))
        scene.cordon(name)
        scene.node(name, ready=None, ready_changed=ago(60))
    assert list(scene.decide().ledger.victims) == ["a"]


def test_a_sound_node_is_not_traded_for_a_spare_that_has_turned_failed(scene):
    scene.replacing(victim(Drained))
    scene.cordon("a", Phase.EMPTY)
    scene.vm("s", lifecycle=Lifecycle.FAILED)
    plan = scene.decide()
    assert plan.write is None
    assert "a" not in plan.ledger.victims


@pytest.mark.parametrize("was_ready", [False, True])
def test_a_node_that_was_cordoned_while_unready_is_held_when_it_is_back(scene, was_ready):
    """One that only flaps was judged already, and each hold would restart its drain's waits."""
    scene.node("a", ready=was_ready)
    edit = edit_for(scene.nodes["a"], Role(phase=Phase.CORDONED), "pool", ago(60))
    scene.node("a", annotations=edit.annotations, ready=True, ready_changed=ago(2))
    scene.attachments = lambda node: ()
    node, policy = scene.nodes["a"], parse_policy({}).drain
    after = drain_pass(node, drain_record(node), policy, scene, scene.now).record
    assert (bool(after.held_since), after.has_begun) == (not was_ready, was_ready)


def test_a_proof_whose_node_cannot_come_past_a_failed_spare_is_not_called_moving(scene):
    scene.spec |= {"maxSurge": 0, "maxUnavailable": 1, "paused": True, "canary": {"nodes": 1}}
    scene.pool["minimum"] = 4
    scene.add("s", lifecycle=Lifecycle.FAILED)
    scene.remember(Gone(name="z"), proof=Recovering(since=LONG_AGO, awaits_node=True, canary=True))
    scene.remember(new=spare(Failed, since=LONG_AGO))
    scene.decide()
    assert scene.plan.outlook.first(Motion.MOVING) is None
    assert scene.plan.outlook.first(Motion.NEEDS_A_PERSON).reason == "SpareFailed"


@pytest.mark.parametrize("age", [20, 200])
def test_a_node_that_is_back_before_its_delete_has_applied_gets_its_hook(scene, age):
    scene.spec["hooks"] = [{"at": "afterDrain", "cronJob": "retire"}]
    scene.cordon("a", Phase.EMPTY)
    scene.replacing(victim(Deleting, intent=Unanswered(at=ago(age)), cordoned=True))
    plan = scene.decide()
    assert (plan.write, len(plan.jobs)) == (None, age > 60)
