"""One decision on a hand-built snapshot for each row of the table of transitions."""

import pytest

from nodemolt.errors import BrokenInvariant
from nodemolt.rules.facts.nodes import Phase
from nodemolt.rules.facts.pool import Lifecycle, Power
from nodemolt.rules.ledger import moves
from nodemolt.rules.ledger import transitions as t
from nodemolt.rules.ledger.fingerprints import fingerprints
from nodemolt.rules.ledger.intents import Accepted, Recorded, Refused, Seen, Unanswered
from nodemolt.rules.ledger.states import (
    Baseline,
    Chosen,
    Deleting,
    Drained,
    Draining,
    Evicting,
    Failed,
    Gone,
    Joining,
    Leaving,
    Measured,
    Placed,
    Recovering,
    Recreating,
    Soaking,
    Usable,
    Withdrawn,
)
from nodemolt.rules.ledger.surge import Surge
from nodemolt.rules.planner.replies import Outcome
from nodemolt.rules.wait import DrainWait
from nodemolt.rules.writes import Delete, Grow, RemoveMember
from tests.planner.control_plane import make_control_plane
from tests.planner.scene import LONG_AGO, ago, spare, victim

WEB = Baseline(namespace="shop", name="web", ready=1, newest=LONG_AGO)
CASES = []


def takes(row):
    """A case sets a scene up and decides. It returns a state before, and the same part after."""

    def note(case):
        CASES.append(pytest.param(row, case, id=case.__name__))
        return case

    return note


def old_side(scene):
    before = scene.ledger.replacements[0].old
    return before, scene.decide().ledger.replacements[0].old


def new_side(scene):
    before = scene.ledger.replacements[0].new
    return before, scene.decide().ledger.replacements[0].new


def proof(scene):
    before = scene.ledger.replacements[0].proof
    return before, next((each.proof for each in scene.decide().ledger.proving), None)


def a_moved_pod(scene, ready):
    """The victim a has gone, and its pod runs on s."""
    del scene.instances["a"], scene.nodes["a"]
    scene.add("s")
    scene.pod("s", ready=ready)
    scene.spec["canary"] = {"nodes": 1, "soak": "2m"}


def an_empty_victim(scene):
    scene.replacing(victim(Drained))
    scene.cordon("a", Phase.EMPTY)


# The old side


@takes(t.CHOOSE)
def a_usable_spare_lets_the_oldest_node_go(scene):
    scene.replacing(None)
    before, after = old_side(scene)
    assert (after.name, scene.ledger.bound) == ("a", {"s": after})
    return before, after


@takes(t.CORDON)
def the_cordon_is_seen(scene):
    scene.replacing(victim(Chosen))
    scene.cordon("a", Phase.CORDONED)
    return old_side(scene)


@takes(t.EMPTY)
def an_empty_node_is_drained_while_its_delete_waits(scene):
    scene.replacing(victim(Draining))
    scene.cordon("a", Phase.EMPTY)
    scene.remember(
        surge=Surge(count=1, intent=Unanswered(at=ago(1)), version="1", known=known(scene))
    )
    return old_side(scene)


@takes(t.REOCCUPY)
def a_pod_lands_on_an_empty_node(scene):
    an_empty_victim(scene)
    scene.pod("a")
    moved = old_side(scene)
    assert scene.plan.write is None
    return moved


@takes(t.UNCORDON)
def someone_uncordons_a_victim(scene):
    an_empty_victim(scene)
    scene.node("a", cordoned=False)
    moved = old_side(scene)
    assert scene.plan.write is None
    return moved


@takes(t.DELETE)
def a_drained_node_is_deleted(scene):
    an_empty_victim(scene)
    moved = old_side(scene)
    assert scene.plan.write == Delete((scene.instances["a"],))
    return moved


@takes(t.DELETE_DEAD)
def a_dead_node_goes_with_its_pods(scene):
    scene.replacing(victim(Draining))
    scene.cordon("a")
    scene.pod("a")
    scene.node("a", ready=None)
    scene.vm("a", power=Power.OFF)
    before, after = old_side(scene)
    assert after.undrained
    return before, after


@takes(t.DELETE_NODELESS)
def a_cordoned_node_that_vanished_goes_once_its_pods_have(scene):
    scene.replacing(victim(Draining))
    del scene.nodes["a"]
    scene.pod("a")
    assert isinstance(old_side(scene)[1], Draining)
    scene.pods.clear()
    return old_side(scene)


@takes(t.OTHERS_DELETE)
def another_deletes_a_cordoned_victim(scene):
    scene.replacing(victim(Draining))
    scene.cordon("a")
    scene.vm("a", lifecycle=Lifecycle.DELETING)
    before, after = old_side(scene)
    assert (type(after.intent), scene.size) == (Seen, 3)
    return before, after


@takes(t.KEEP)
def a_delete_that_was_refused_is_not_repeated_while_a_successor_is_down(scene):
    refused = victim(Deleting, intent=Refused(at=ago(120)), cordoned=True)
    scene.replacing(refused, Recovering(since=ago(130), workloads=(WEB,)))
    scene.cordon("a", Phase.EMPTY)
    scene.pod("s", ready=False, created=ago(130))
    before, after = old_side(scene)
    assert scene.plan.write is None
    return before, after


@takes(t.RELEASE)
def a_stuck_drain_gives_its_spare_back(scene):
    scene.replacing(victim(Draining, since=LONG_AGO))
    scene.cordon("a", progress_at=LONG_AGO, least_left=2)
    scene.pod("a")
    before, after = old_side(scene)
    assert (after.stuck.times, after.stuck.waited_for) == (1, DrainWait.HIDDEN_BLOCKER)
    assert (list(scene.ledger.spares), scene.ledger.bound) == (["s"], {})
    return before, after


@takes(t.WRITE_OFF)
def a_victim_with_no_spare_leaves_an_owed_place(scene):
    scene.remember(victim(Deleting, intent=Accepted(at=ago(20))))
    del scene.instances["a"]
    moved = old_side(scene)
    assert [node.name for node in scene.plan.orphans] == ["a"]
    assert (scene.ledger.surplus, scene.size) == (-1, 3)
    return moved


@takes(t.PASS_OVER)
def a_members_pod_has_no_room_even_with_a_spare(scene):
    for name in "bc":
        scene.vm(name, image="new")
    scene.add("s")
    for name in scene.nodes:
        scene.node(name, allocatable={"pods": "1" if name == "a" else "0"})
    scene.pod("a")
    make_control_plane(scene)
    scene.remember(new=spare())
    [passed_over] = (each.old for each in scene.decide().ledger.replacements if not each.new)
    assert (passed_over.name, passed_over.stuck.seconds) == ("a", None)
    return None, passed_over


@takes(t.MISFIRE)
def our_decrement_is_spent_on_a_machine_that_a_health_check_deleted(scene):
    decremented_in_vain(scene)
    scene.decide()
    assert (scene.ledger.surplus, scene.size) == (0, 3)
    return None, scene.ledger.replacements[1].old


def decremented_in_vain(scene):
    scene.pool["refills"] = True
    scene.replacing(victim(Deleting, intent=Accepted(at=ago(20))))
    scene.cordon("a", Phase.EMPTY)
    del scene.instances["b"], scene.nodes["b"]


# The new side


def known(scene):
    return fingerprints(scene.instances)


@takes(t.ARRIVE)
def the_vm_of_a_surge_whose_reply_was_lost_is_listed(scene):
    assert scene.decide().write == Grow(4, "1")
    scene.add("s", node=False)
    scene.decide()
    assert (scene.ledger.surge, scene.size) == (None, 3)
    return None, scene.ledger.spares["s"]


@takes(t.PASS)
def its_node_is_ready(scene):
    scene.add("s")
    scene.remember(new=spare(Joining))
    return new_side(scene)


@takes(t.LAPSE)
def a_usable_spare_turns_unready_and_has_the_whole_timeout_again(scene):
    scene.add("s")
    scene.node("s", ready=False)
    scene.remember(new=spare(Usable, since=LONG_AGO))
    before, after = new_side(scene)
    assert after.since == scene.now
    return before, after


@takes(t.FAIL)
def a_failed_spare_that_serves_stays_while_the_floor_needs_it(scene):
    scene.add("s", lifecycle=Lifecycle.FAILED)
    scene.node("b", ready=False)
    scene.remember(new=spare(Joining))
    moved = new_side(scene)
    assert scene.ledger.current.failures == 1
    assert scene.decide().ledger.current.failures == 1
    return moved


@takes(t.EXTEND)
def a_longer_join_timeout_gives_a_failed_spare_more_time(scene):
    scene.add("s", node=False)
    scene.remember(new=spare(Failed))
    return new_side(scene)


@takes(t.WITHDRAW)
def a_spare_that_never_joined_becomes_its_own_victim(scene):
    scene.add("s", node=False)
    scene.remember(new=spare(Joining, since=LONG_AGO, boot=""))
    moved = new_side(scene)
    assert (scene.ledger.victims["s"].why, scene.size) == (Leaving.FAILED, 3)
    return moved


@takes(t.RESTORE)
def a_surplus_spare_is_wanted_back_when_another_node_fails(scene):
    scene.add("s")
    scene.node("b", ready=False)
    scene.remember(victim(Chosen, "s", why=Leaving.SURPLUS), Withdrawn())
    return new_side(scene)


@takes(t.PLACE)
def a_spare_takes_the_place_of_its_victim(scene):
    a_moved_pod(scene, ready=False)
    scene.remember(Gone(name="a"), spare(), Recovering(since=ago(5), workloads=(WEB,)))
    moved = new_side(scene)
    assert (scene.ledger.surplus, scene.size) == (0, 3)
    return moved


@takes(t.FORGIVE)
def others_fill_a_gap_up_to_the_maximum(scene):
    scene.pool["maximum"] = 3
    scene.pod("a", ready=False)
    scene.remember(Gone(name="z"), proof=Recovering(since=ago(5), workloads=(WEB,)))
    return new_side(scene)


@takes(t.LOSE)
def another_removes_the_spare_of_a_victim(scene):
    scene.remember(victim(Deleting, intent=Accepted(at=ago(1))), spare())
    scene.cordon("a", Phase.EMPTY)
    moved = new_side(scene)
    assert scene.size == 3
    return moved


# The proof


@takes(t.MEASURE)
def the_workloads_of_a_chosen_node_are_counted(scene):
    scene.replacing(None)
    scene.pod("a")
    before, after = proof(scene)
    assert [(each.name, each.ready) for each in after.workloads] == [("web", 1)]
    return before, after


@takes(t.EVICT)
def the_first_eviction_is_seen(scene):
    scene.replacing(victim(Draining), Measured(since=ago(30)))
    scene.cordon("a", least_left=2)
    return proof(scene)


@takes(t.END_DRAIN)
def a_victim_is_being_deleted_and_its_pod_is_not_back(scene):
    deleting = victim(Deleting, intent=Accepted(at=ago(1)))
    scene.replacing(deleting, Evicting(since=ago(30), workloads=(WEB,)))
    scene.cordon("a", Phase.EMPTY)
    scene.pod("s", ready=False)
    return proof(scene)


CANARY = {"since": ago(60), "workloads": (WEB,), "canary": True, "new_node": "s"}


@takes(t.RECOVER)
def the_canarys_pod_is_ready(scene):
    a_moved_pod(scene, ready=True)
    scene.remember(Gone(name="a"), Placed(), Recovering(**CANARY))
    return proof(scene)


@takes(t.RELAPSE)
def the_canarys_pod_falls_sick(scene):
    a_moved_pod(scene, ready=False)
    scene.remember(Gone(name="a"), Placed(), Soaking(**CANARY, healthy_since=ago(30)))
    before, after = proof(scene)
    assert after.relapsed
    return before, after


@takes(t.CONCLUDE)
def the_soak_ends(scene):
    a_moved_pod(scene, ready=True)
    scene.remember(Gone(name="a"), Placed(), Soaking(**CANARY, healthy_since=ago(120)))
    moved = proof(scene)
    assert (scene.ledger.current.canaries, scene.ledger.replacements) == (1, ())
    return moved


@takes(t.CONCLUDE)
def a_pod_that_stays_sick_halts_the_rollout(scene):
    a_moved_pod(scene, ready=False)
    scene.remember(Gone(name="a"), Placed(), Recovering(since=ago(30), workloads=(WEB,)))
    scene.wait(600)
    moved = proof(scene)
    assert (scene.ledger.current.halt.cause.reason, scene.ledger.unmet) == (
        "WorkloadUnhealthy",
        (WEB,),
    )
    return moved


# An intent


def intent(scene):
    return scene.ledger.victims["a"].intent


@takes(t.RECORD)
def a_member_goes_before_its_vm(scene):
    an_empty_victim(scene)
    del scene.instances["c"], scene.nodes["c"], scene.instances["b"], scene.nodes["b"]
    make_control_plane(scene, leader="s")
    assert isinstance(scene.decide().write, RemoveMember)
    return None, intent(scene)


@takes(t.SPEND)
def a_decrement_that_took_another_machine_is_to_be_sent_again(scene):
    decremented_in_vain(scene)
    before = intent(scene)
    scene.remember(surge_after=ago(-60), delete_operation="running")
    scene.decide()
    return before, intent(scene)


@takes(t.SEND)
def a_refused_delete_is_sent_again_after_its_pause(scene):
    scene.replacing(victim(Deleting, intent=Refused(at=ago(1), pause=2)))
    scene.cordon("a", Phase.EMPTY)
    assert scene.decide().write is None
    before = intent(scene)
    scene.wait(1)
    assert isinstance(scene.decide().write, Delete)
    return before, intent(scene)


def answered(scene, outcome):
    an_empty_victim(scene)
    scene.decide()
    before = intent(scene)
    scene.reply(outcome)
    return before, intent(scene)


@takes(t.ACCEPT)
def the_cloud_accepts_a_delete(scene):
    return answered(scene, Outcome.ACCEPTED)


@takes(t.REFUSE)
def the_cloud_is_busy(scene):
    return answered(scene, Outcome.CONTENDED)


@takes(t.SEE)
def a_recreation_whose_reply_was_lost_shows_in_the_list(scene):
    method = Recreating(request="1", image="old")
    scene.remember(victim(Deleting, intent=Unanswered(at=ago(20)), method=method))
    scene.cordon("a", Phase.EMPTY)
    scene.vm("a", image="new", lifecycle=Lifecycle.CREATING)
    before = intent(scene)
    scene.decide()
    return before, intent(scene)


@pytest.mark.parametrize(("row", "case"), CASES)
def test_a_decision_takes_the_transition(scene, row, case):
    before, after = case(scene)
    assert isinstance(before, row.sources)
    assert type(after) is row.target


def test_each_transition_has_a_case():
    tried = [case.values[0] for case in CASES]
    assert [name for name, row in t.TABLE.items() if row not in tried] == []


def test_a_lost_reply_leaves_the_intent_unanswered(scene):
    before, after = answered(scene, Outcome.UNCERTAIN)
    assert before == after == Unanswered(at=scene.now)


@pytest.mark.parametrize("state", [Chosen, Draining])
def test_the_table_has_no_plain_delete_of_a_node_that_is_not_drained(state):
    with pytest.raises(BrokenInvariant, match=f"does not start from {state.__name__}"):
        moves.deleting(victim(state), t.DELETE, Recorded(at=LONG_AGO))


def test_a_spare_that_is_withdrawn_and_restored_still_knows_the_node_that_it_lost(scene):
    scene.remember(new=spare(Joining, boot="lost"))
    nodeless = victim(Chosen, "s", why=Leaving.FAILED, boot="")
    restored = moves.release(moves.choose(scene.ledger, nodeless), nodeless, scene.now)
    assert restored.spares["s"].boot == "lost"


def test_no_rule_can_store_a_victim_in_a_state_that_the_table_does_not_lead_to(scene):
    scene.remember(victim(Deleting, intent=Recorded(at=LONG_AGO)))
    with pytest.raises(BrokenInvariant, match="from Deleting to Chosen"):
        moves.with_victims(scene.ledger, victim(Chosen))
