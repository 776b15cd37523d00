"""Rollouts under faults: one at each write in turn, and those that fixed seeds draw."""

from collections import Counter
from itertools import count

import pytest

from nodemolt_lab.simulation import Mishap, Simulation, Trouble
from nodemolt_lab.simulation.seeds import run_seed
from tests.clusterapi.simulated import ends_on, start


@pytest.mark.parametrize(
    "trouble", [Trouble.DIES_BEFORE, Trouble.DIES_AFTER, Trouble.REPLY_LOST, Trouble.ARRIVES_LATE]
)
def test_a_rollout_survives_trouble_at_each_of_its_writes_to_the_pool(trouble):
    struck = []
    for at_write in count():
        with Simulation(cloud="clusterAPI") as sim:
            start(sim, 2)
            sim.front.lag, writes = 12, count()

            def mishap(attempt, writes=writes, at_write=at_write):
                if attempt.to == "cloud" and attempt.writes and next(writes) == at_write:
                    struck.append(attempt.subject.partition("/")[0])
                    return Mishap(trouble, 25)
                return None

            sim.host.mishap = mishap
            ends_on(sim, sim.set_image(2), 2)
        if len(struck) == at_write:
            break
    assert Counter(struck) == {
        "patch machinedeployments": 4,
        "patch machines": 2,
        "delete machines": 2,
    }


KEEPS_A_SPARE = pytest.mark.xfail(
    reason="A spare stays for a pod with no other room, and the auditor does not reckon room.",
    strict=True,
)


@pytest.mark.parametrize(
    "seeds",
    [
        (7, 17, 37, 47),
        pytest.param((27,), marks=KEEPS_A_SPARE),
        pytest.param(range(100, 200), marks=pytest.mark.long),
    ],
)
def test_fixed_seeds_keep_every_promise(seeds):
    results = (run_seed(seed, cloud="clusterAPI") for seed in seeds)
    assert not {each.seed: each.failure for each in results if each.failure}
