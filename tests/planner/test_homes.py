"""Nodes that are chosen in one decision leave a home for each other's pods."""

import pytest

from nodemolt.rules.facts.nodes import ZONE_LABELS
from nodemolt.rules.facts.orders import Order
from nodemolt.rules.facts.pods import Placement
from nodemolt.rules.facts.selectors import Selector
from tests.planner.scene import spare

ZONE = ZONE_LABELS[0]
IN_THE_ZONE = Placement(node_selector=Selector.of({"matchLabels": {ZONE: "west-1"}}))


@pytest.mark.parametrize("home", ["s", "t"])
@pytest.mark.parametrize("replicas", [1, 2])
@pytest.mark.parametrize("end", ["abort", "revert"])
def test_two_spares_that_are_a_zonal_pods_only_nodes_do_not_go_together(scene, home, replicas, end):
    scene.spec["maxSurge"] = 2
    for name in "st":
        scene.add(name)
        scene.node(name, labels={ZONE: "west-1"})
        scene.remember(None, spare(name=name))
    scene.pod(home, placement=IN_THE_ZONE)
    if replicas == 2:
        scene.pod("a", uid="other")
    if end == "abort":
        scene.snapshot["aborted"] = Order()
    else:
        scene.pool["image"] = "old"
    assert len(scene.decide().ledger.victims) == 1
