"""When a member counts as outgoing, which lets a step remove it without another decision."""

import pytest

from nodemolt.rules.facts.nodes import Phase
from nodemolt.rules.facts.pool import Lifecycle
from nodemolt.rules.ledger.intents import Unanswered
from nodemolt.rules.ledger.states import Deleting, Leaving
from tests.planner.control_plane import make_control_plane
from tests.planner.scene import ago, victim


def test_a_node_that_joined_after_its_delete_got_no_reply_keeps_its_member(scene):
    scene.remember(victim(Deleting, why=Leaving.FAILED, intent=Unanswered(at=ago(5))))
    make_control_plane(scene)
    assert scene.decide().ledger.outgoing == ()
    scene.vm("a", lifecycle=Lifecycle.DELETING)
    assert scene.decide().ledger.outgoing == ("1",)


@pytest.mark.parametrize(("age", "outgoing"), [(5, ("1",)), (200, ())])
def test_a_delete_that_got_no_reply_counts_only_while_it_may_arrive(scene, age, outgoing):
    scene.cordon("a", Phase.EMPTY)
    scene.replacing(victim(Deleting, intent=Unanswered(at=ago(age)), cordoned=True))
    make_control_plane(scene)
    scene.node("s", ready=False)  # So the delete is not sent again.
    assert scene.decide().ledger.outgoing == outgoing
