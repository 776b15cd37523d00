"""Budgets that allow no eviction until an operator sees the cordon."""

from functools import partial

import pytest

from nodemolt.cluster.api import NODES, PODS
from nodemolt_lab.memory import add_stateful_set
from nodemolt_lab.memory.operators import keep_a_primary, keep_storage_managers
from nodemolt_lab.simulation import Mishap, Trouble
from nodemolt_lab.simulation.precious import run_operator
from tests.behaviour.bed import SWEEP, A, B, C, labels, names, when
from tests.behaviour.test_stuck_drains import mend_web, spend_budget

DAY = 86400


def run_storage(sim, **options):
    run_operator(sim, partial(keep_storage_managers, sim.api, "pool=workers", **options), lag=3)


@pytest.mark.parametrize("returns", [False, True])
def test_a_pool_rolls_though_every_node_has_a_budget_of_its_own(sim, returns):
    sim.start()
    run_storage(sim, even_if_cordoned=returns)
    sim.roll()
    assert (names(sim.cordons), sim.uncordons, sim.alarms()) == ([A, B, C], [], set())
    assert when(sim.evictions, f"manager-{A}") < when(sim.deletes, A)


def test_an_operators_first_pod_on_a_node_that_is_already_empty_is_evicted_once(sim):
    sim.start(1)
    allow_deletes = sim.fault(Mishap(Trouble.REFUSED, status=500), "delete", "delete", times=99)
    sim.new_image()
    sim.run_until(lambda: sim.node_phase(A) == "upgradeDeleteReady")
    sim.run(60)
    run_storage(sim, even_if_cordoned=True)
    sim.run(1)
    allow_deletes()
    sim.complete(1)
    assert names(sim.evictions) == [f"manager-{A}"]
    assert when(sim.evictions, f"manager-{A}") < when(sim.deletes, A)


def test_nodes_whose_budgets_an_operator_must_lift_are_drained_one_at_a_time(sim):
    sim.start(2, maxSurge=2)
    run_storage(sim)
    sim.roll()
    assert when(sim.deletes, A) < when(sim.cordons, B)
    assert [each.what for each in sim.surges] == [2], "their spares still come together"


def test_a_budget_that_was_not_lifted_is_asked_once_more_when_a_node_is_added(sim):
    sim.start(1)
    sim.add_app("solo", A, budget={"minAvailable": 1})
    sim.new_image()
    for capacity in (3, 4):
        sim.comes_to_rest("Blocked")
        sim.model.set_capacity(sim.pool, capacity)
        sim.run(900)
    assert names(sim.cordons) == [A, A]


def test_a_primary_moves_at_the_cordon_and_its_node_goes_last(sim):
    sim.start()
    with sim.placing_on(A):
        add_stateful_set(sim.api, "pg", zones=["", ""])
    sim.run(15)
    sim.cordon(A)
    sim.api.delete(PODS, "pg-1", "default")
    sim.run(30)
    sim.cordon(A, False)
    run_operator(sim, partial(keep_a_primary, sim.api, "pg"), lag=3)
    sim.roll()
    assert (names(sim.cordons), sim.uncordons) == ([B, C, A], [])
    assert [labels(each.what).get("role") for each in sim.evictions] == [None, None]


def test_a_budget_that_is_put_back_does_not_hold_a_node_that_another_had_stuck(sim):
    sim.start(1, drain={"timeout": "2m"})
    spend_budget(sim, A)
    run_storage(sim)
    sim.new_image()
    assert "default/web" in sim.comes_to_rest("Blocked")
    mend_web(sim)
    sim.run_until(sim.cordoned, within=SWEEP)
    sim.complete(1)


def test_a_budget_that_was_not_lifted_is_asked_again_at_a_retry_or_after_a_day(sim):
    sim.start(1)
    sim.add_app("solo", A, budget={"minAvailable": 1})
    sim.new_image()
    assert "nodemolt retry workers" in sim.comes_to_rest("Blocked")
    sim.retry()
    sim.run_until(lambda: len(sim.uncordons) == 2, within=600)
    sim.run_until(lambda: len(sim.cordons) == 3, within=2 * DAY)
    assert DAY - 1 <= sim.now - sim.uncordons[-1].at < DAY + 2 * SWEEP


def test_a_budget_that_came_back_at_anothers_uncordon_does_not_block_for_a_day(sim):
    sim.start(1)
    run_storage(sim)
    sim.run(10)
    sim.fault(Mishap(Trouble.REFUSED, status=503), "evict", f"pods/manager-{A}", times=10_000)
    sim.new_image()
    sim.run_until(lambda: sim.cordons)
    sim.fault(Mishap(Trouble.REFUSED, status=503), "patch", f"nodes/{A}", times=10_000)
    sim.api.patch(NODES, A, {"spec": {"unschedulable": False}})
    sim.run(1200)
    sim.host.mishap = lambda attempt: None
    sim.complete(1)


def test_a_node_that_long_stood_empty_gets_a_whole_timeout_after_anothers_uncordon(sim):
    sim.start(1)
    run_storage(sim)
    sim.run(10)
    sim.new_image()
    sim.run_until(lambda: sim.node_phase(A) == "upgradeDeleteReady")
    mend = sim.fault(Mishap(Trouble.REFUSED, status=503), "patch", f"nodes/{A}", times=10_000)
    sim.api.patch(NODES, A, {"spec": {"unschedulable": False}})
    sim.run(1200)
    mend()
    # The pool's step then judges the drain before the node's own step has seen it again.
    mend = sim.fault(Mishap(Trouble.REFUSED, status=503), "send", "node-steps", times=10_000)
    sim.run(2 * SWEEP)
    mend()
    sim.complete(1)
    assert not sim.uncordons
