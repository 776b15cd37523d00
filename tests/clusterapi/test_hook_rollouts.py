"""Whole rollouts in the simulation, of Machines that have Cluster API's own hooks and rules."""

import pytest

from nodemolt.cluster.api import PODS
from nodemolt_lab.clouds.clusterapi.kinds import DRAIN_RULE, PRE_DRAIN, PRE_TERMINATE
from tests.clusterapi.bed import add_drain_rule
from tests.clusterapi.simulated import ends_on, names, start


def set_hook(sim, name, kind, owner="backup"):
    marks = {"metadata": {"annotations": {f"{kind}/save": owner}}}
    sim.api.patch(sim.front.controllers.dialect.resource("Machine"), name, marks, "default")


def pods_on(sim, name):
    pods = sim.cluster.objects(PODS)
    return {pod["metadata"]["uid"] for pod in pods if pod["spec"].get("nodeName") == name}


def a_node_with_pods(sim):
    return next(name for name in sorted(sim.nodes) if pods_on(sim, name))


def test_a_machine_with_a_pre_drain_hook_keeps_its_pods_while_the_others_roll(sim):
    old = start(sim)
    held = a_node_with_pods(sim)
    pods = pods_on(sim, held)
    set_hook(sim, held, PRE_DRAIN)
    image = sim.set_image(2)
    sim.run(900)

    assert (names(sim) & old, sim.cordoned()) == ({held}, [])
    assert pods <= pods_on(sim, held)
    assert (sim.phase, sim.status["reason"]) == ("Blocked", "DrainHook")
    set_hook(sim, held, PRE_DRAIN, None)
    ends_on(sim, image)


@pytest.mark.parametrize("what", ["DrainHook", "DrainRule"])
def test_a_hook_or_a_rule_that_comes_after_the_cordon_is_not_run_over(sim, what):
    start(sim, size=1, drain={"loadBalancerDelay": "1m"})
    sim.add_pool("backends", 1, managed=False)
    image = sim.set_image(2)
    sim.run_until(sim.cordoned)
    [held] = sim.cordoned()
    pods = pods_on(sim, held)
    if what == "DrainHook":
        set_hook(sim, held, PRE_DRAIN)
    else:
        add_drain_rule(sim.front.controllers, behavior="WaitCompleted")
    sim.run(600)

    assert pods
    assert pods <= pods_on(sim, held)
    assert (sim.phase, sim.status["reason"], sim.cordoned()) == ("Blocked", what, [])
    set_hook(sim, held, PRE_DRAIN, None)
    sim.front.controllers.delete(DRAIN_RULE, "storage")
    ends_on(sim, image, size=1)


def test_a_pre_terminate_hook_is_awaited_after_the_drain(sim):
    [old] = start(sim, size=1)
    set_hook(sim, old, PRE_TERMINATE)
    image = sim.set_image(2)
    sim.run(1200)

    assert (old in sim.nodes, old in names(sim), pods_on(sim, old)) == (True, True, set())
    assert (sim.phase, sim.status["reason"]) == ("Blocked", "DeleteStuck")
    set_hook(sim, old, PRE_TERMINATE, None)
    ends_on(sim, image, size=1)
