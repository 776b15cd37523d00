"""Races in a pool that refills, as those of Cluster API do."""

import pytest

from nodemolt.rules.cause import Cause
from nodemolt.rules.facts.nodes import Phase
from nodemolt.rules.facts.orders import Order
from nodemolt.rules.facts.pool import Lifecycle, Power
from nodemolt.rules.ledger.attempt import Halt
from nodemolt.rules.ledger.fingerprints import fingerprints
from nodemolt.rules.ledger.intents import Accepted, Refused, Unanswered
from nodemolt.rules.ledger.ledger import Vacancies
from nodemolt.rules.ledger.states import (
    Chosen,
    Deleting,
    Discarding,
    Drained,
    Failed,
    Leaving,
    Withdrawn,
)
from nodemolt.rules.planner.replies import Outcome, Reply, after_reply
from nodemolt.rules.writes import Delete, Discard, Grow
from tests.planner.scene import LONG_AGO, ago, spare, victim

HALT = Halt(cause=Cause("JoinTimeout", "It failed."))


@pytest.mark.parametrize("taken", ["b", "s"], ids=["another", "our spare"])
def test_a_decrement_that_took_the_wrong_machine_is_counted_once(scene, taken):
    scene.pool["refills"] = True
    scene.replacing(victim(Deleting, intent=Accepted(at=ago(20))))
    scene.cordon("a", Phase.EMPTY)
    del scene.instances[taken], scene.nodes[taken]
    for _ in range(2):
        scene.decide()
        assert (scene.ledger.surplus, scene.size) == (0, 3)


@pytest.mark.parametrize("marked", [False, True])
def test_a_halt_gives_back_a_stuck_victim_unless_cluster_api_may_still_take_it(scene, marked):
    scene.pool["refills"] = True
    scene.replacing(victim(Deleting, intent=Unanswered(at=LONG_AGO), since=LONG_AGO))
    scene.vm("a", marked_to_go=marked)
    scene.cordon("a", progress_at=LONG_AGO, least_left=2)
    scene.pod("a")
    scene.attempt(halt=HALT)
    assert ("a" in scene.decide().ledger.victims) == marked


def test_a_failed_spare_that_the_pool_cannot_shrink_by_is_not_judged_afresh(scene):
    scene.pool["refills"] = True
    scene.add("s", node=False, delete_rank=1)
    scene.remember(
        victim(Chosen, "s", why=Leaving.FAILED, boot=""), Withdrawn(joining_since=LONG_AGO)
    )
    scene.attempt(halt=HALT, failures=3)
    for _ in range(2):
        assert isinstance(scene.decide().ledger.spares["s"], Failed)
    assert scene.ledger.current.failures == 3


def refilling_with_a_spare(scene):
    scene.pool |= {"refills": True}
    scene.snapshot["paused"] = Order()
    scene.replacing(None)
    scene.decide()


def replace_the_spare_unseen(scene):
    del scene.instances["s"], scene.nodes["s"]
    scene.add("t", node=False)
    scene.decide()


@pytest.mark.parametrize(("versions", "size"), [(("1", "2"), 3), (("0", "2"), 4), (None, 4)])
def test_our_own_write_does_not_hide_the_successor_of_a_spare(scene, versions, size):
    refilling_with_a_spare(scene)
    scene.ledger = after_reply(
        scene.ledger, Delete(()), Reply(Outcome.ACCEPTED, versions=versions), scene.now
    )
    scene.decide()  # This list is older than the write.
    scene.pool["version"] = "2"
    replace_the_spare_unseen(scene)
    assert scene.size == size


def test_a_successor_that_fails_before_it_can_be_counted_is_still_ours(scene):
    refilling_with_a_spare(scene)
    del scene.snapshot["paused"], scene.instances["s"], scene.nodes["s"]
    scene.add("t", node=False, lifecycle=Lifecycle.FAILED, power=Power.OFF)
    scene.vm("c", lifecycle=Lifecycle.DELETING)
    assert "t" in scene.decide().ledger.victims
    del scene.instances["c"], scene.nodes["c"]
    scene.decide()
    assert scene.size == 2


def test_anothers_write_that_we_have_listed_does_not_hide_the_successor_of_a_spare(scene):
    refilling_with_a_spare(scene)
    scene.pool["version"] = "2"
    scene.vm("c", lifecycle=Lifecycle.DELETING)
    scene.decide()
    del scene.instances["c"], scene.nodes["c"]
    replace_the_spare_unseen(scene)
    assert (list(scene.ledger.spares), scene.size) == (["t"], 2)


@pytest.mark.parametrize(("version", "spares", "size"), [("2", [], 3), ("3", ["t"], 2)])
def test_a_newcomer_is_our_unanswered_surge_only_if_the_capacity_can_have_risen(
    scene, version, spares, size
):
    scene.pool["refills"] = True
    assert isinstance(scene.decide().write, Grow)
    scene.pool["version"] = version
    del scene.instances["c"], scene.nodes["c"]
    scene.add("t", node=False)
    scene.decide()
    assert (list(scene.ledger.spares), scene.size) == (spares, size)


def test_a_surge_with_no_reply_is_ours_though_another_has_scaled_a_machine_away(scene):
    scene.pool["refills"] = True
    assert isinstance(scene.decide().write, Grow)
    scene.pool["version"] = "3"
    scene.vm("c", lifecycle=Lifecycle.DELETING)
    scene.add("s", node=False)
    scene.decide()
    assert (list(scene.ledger.spares), scene.size) == (["s"], 2)


@pytest.mark.parametrize(("intent", "spares"), [(Accepted, ["theirs"]), (Refused, [])])
def test_a_newcomer_is_our_spare_only_if_our_discard_may_have_made_room(scene, intent, spares):
    scene.pool = {"refills": True, "version": "changed by others"}
    discarded = victim(Deleting, intent=intent(at=ago(20)), method=Discarding())
    scene.remember(discarded, vacancies=Vacancies(known=fingerprints("abc"), versions=("1",)))
    del scene.instances["a"], scene.nodes["a"]
    scene.add("theirs", node=False)
    scene.decide()
    assert list(scene.plan.ledger.spares) == spares


def replacing_unhealthy(scene, *names):
    """A MachineHealthCheck has deleted these, and each holds its place until it has gone."""
    for name in names:
        scene.vm(name, lifecycle=Lifecycle.DELETING, keeps_place=True)
    scene.pool["capacity"] = len(scene.instances)
    scene.decide()


def succeed(scene, gone, successor):
    del scene.instances[gone], scene.nodes[gone]
    scene.add(successor, node=False)
    scene.decide()


@pytest.mark.parametrize("order", ["sc", "cs"])
def test_of_two_successors_in_two_lists_ours_is_the_one_that_follows_our_spare(scene, order):
    refilling_with_a_spare(scene)
    replacing_unhealthy(scene, "s", "c")
    for name in order:
        succeed(scene, name, f"after-{name}")
    assert (list(scene.ledger.spares), scene.size) == (["after-s"], 3)


def test_our_successor_is_noted_while_another_place_is_still_empty(scene):
    refilling_with_a_spare(scene)
    replacing_unhealthy(scene, "s", "c")
    del scene.instances["c"], scene.nodes["c"]
    succeed(scene, "s", "first")
    scene.add("second", node=False)
    assert (list(scene.decide().ledger.spares), scene.size) == (["first"], 3)


def test_a_successor_that_another_scales_away_is_not_looked_for_among_later_machines(scene):
    refilling_with_a_spare(scene)
    replacing_unhealthy(scene, "s")
    del scene.instances["s"], scene.nodes["s"], scene.pool["capacity"]
    scene.add("t", node=False, lifecycle=Lifecycle.DELETING)
    scene.pool["version"] = "2"
    scene.decide()
    del scene.instances["t"]
    scene.add("theirs", node=False)
    scene.pool["version"] = "3"
    scene.decide()
    assert (list(scene.ledger.spares), scene.size) == ([], 4)


def test_a_spare_that_went_unseen_amid_edits_does_not_claim_anothers_empty_place(scene):
    refilling_with_a_spare(scene)
    for name in "sc":
        del scene.instances[name], scene.nodes[name]
    scene.pool |= {"version": "2", "capacity": 3}
    scene.decide()
    scene.add("after-c", node=False)
    assert (list(scene.decide().ledger.spares), scene.size) == ([], 3)


@pytest.mark.parametrize(("version", "spares"), [("3", []), ("4", ["t"])])
def test_a_new_image_does_not_hide_that_our_surge_rose_and_fell(scene, version, spares):
    scene.pool["refills"] = True
    assert isinstance(scene.decide().write, Grow)
    scene.pool |= {"version": version, "image": "newer"}
    succeed(scene, "c", "t")
    assert list(scene.ledger.spares) == spares


@pytest.mark.parametrize(("halt", "why"), [(None, "enough other nodes"), (HALT, "cannot shrink")])
def test_only_a_pool_that_has_stopped_keeps_a_failed_spare_for_its_rank(scene, halt, why):
    scene.pool["refills"] = True
    scene.attempt(halt=halt)
    scene.node("c", cordoned=True)
    scene.vm("c", protection=Cause("VMProtected", "It is protected."))
    scene.add("s", lifecycle=Lifecycle.FAILED, delete_rank=1)
    scene.remember(None, spare(Failed))
    [kept] = [each for each in scene.decide().outlook.nodes if each.name == "s"]
    assert why in kept.cause.message


def test_a_successor_that_was_listed_before_our_surge_applied_is_not_taken_for_it(scene):
    scene.pool["refills"] = True
    assert isinstance(scene.decide().write, Grow)
    scene.wait(5)
    succeed(scene, "c", "after-c")
    scene.pool["version"] = "2"
    scene.add("s", node=False)
    assert (list(scene.decide().ledger.spares), scene.size) == (["s"], 3)


def test_a_surge_that_anothers_write_has_fenced_out_is_not_found_after_a_second(scene):
    scene.pool["refills"] = True
    assert isinstance(scene.decide().write, Grow)
    scene.pool["version"] = "2"
    scene.vm("b", lifecycle=Lifecycle.DELETING)
    succeed(scene, "c", "after-c")
    scene.pool["version"] = "3"
    scene.vm("a", lifecycle=Lifecycle.DELETING)
    assert (list(scene.decide().ledger.spares), scene.size) == ([], 1)


def test_a_victim_that_another_deletes_under_our_mark_keeps_its_place(scene):
    scene.pool["refills"] = True
    vacancies = Vacancies(known=fingerprints("abc"), versions=("1",))
    scene.remember(victim(Deleting, intent=Unanswered(at=ago(5))), vacancies=vacancies)
    scene.vm("a", lifecycle=Lifecycle.DELETING, marked_to_go=True)
    scene.pool["capacity"] = 3
    scene.decide()
    succeed(scene, "a", "after-a")
    assert (list(scene.ledger.spares), scene.size) == (["after-a"], 3)


@pytest.mark.parametrize(
    ("ill_go_first", "name", "write"),
    [(True, "b", Discard), (True, "a", Delete), (False, "b", Delete)],
)
def test_the_replicas_do_not_fall_while_an_undrained_machine_could_go_for_falling_ill(
    scene, ill_go_first, name, write
):
    scene.pool |= {"refills": True, "ill_go_first": ill_go_first}
    scene.replacing(victim(Drained, name))
    scene.cordon(name, Phase.EMPTY)
    assert isinstance(scene.decide().write, write)


def test_no_successor_is_asked_for_above_a_lowered_maximum(scene):
    scene.pool |= {"refills": True, "ill_go_first": True, "maximum": 3}
    scene.replacing(victim(Drained, "b"))
    scene.cordon("b", Phase.EMPTY)
    assert isinstance(scene.decide().write, Delete)
