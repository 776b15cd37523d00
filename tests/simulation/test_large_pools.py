"""The rules that only a large pool reaches, under the soak's faults."""

import pytest

from nodemolt.rules.pacing import work_limit
from nodemolt.rules.pacing.polling import rest_after_decision
from nodemolt.steps import pool_run
from nodemolt_lab.simulation import soak
from nodemolt_lab.simulation.seeds import run_seed


@pytest.fixture
def plans(monkeypatch):
    made, decide = [], pool_run.decide

    def noted(snapshot):
        made.append(decide(snapshot))
        return made[-1]

    monkeypatch.setattr(pool_run, "decide", noted)
    return made


@pytest.mark.long
def test_a_wide_rollout_keeps_every_promise(plans, capsys, monkeypatch):
    """Which seed is wide shifts whenever the soak learns a new draw, so it is looked for."""
    monkeypatch.setattr(work_limit, "MANY_WRITES", 10)
    for seed in range(27, 67):
        plans.clear()
        failed = soak.main(["--seed", str(seed), "--nodes", "60"])
        trace = capsys.readouterr().out
        assert not failed, trace[-3000:]
        assert "60 nodes" in trace
        if any(rest_after_decision(plan.ledger) for plan in plans) and any(
            plan.is_heavy for plan in plans
        ):
            return
    pytest.fail("No seed was both wide and heavy.")


@pytest.mark.long
def test_a_pool_that_is_marked_over_several_decisions_keeps_every_promise(plans, monkeypatch):
    """While reads of the cloud are paced nothing is put off, so some seeds never reach it."""
    monkeypatch.setattr(work_limit, "MOST_MARKS", 40)
    for seed in range(31, 61):
        plans.clear()
        assert run_seed(seed, nodes=60).failure is None
        if max(len(plan.marks) for plan in plans) == work_limit.MOST_MARKS:
            return
    pytest.fail("No seed reached the limit on marks.")
