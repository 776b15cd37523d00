"""A spare whose image has been superseded stands in for an old node only if it has the room."""

import pytest

from nodemolt.cluster.api import STATEFUL_SETS
from tests.e2e.apps import asking_for
from tests.e2e.evidence import removals, wait_until_rolled

pytestmark = [pytest.mark.long, pytest.mark.starts_early, pytest.mark.timeout(600)]


def test_an_old_vm_stays_while_the_obsolete_spare_is_full(sandbox):
    pool = sandbox.add_pool(size=1, spec={"maxSurge": 1, "minReady": "10m"})
    workloads = sandbox.workloads
    workloads.stateful_set("db", 1, spec=asking_for("5"))
    sandbox.start()
    pool.set_image("ubuntu-2")
    sandbox.wait_for(lambda: len(pool.nodes) == 2, "the spare")
    workloads.stateful_set("filler", 1, spec=asking_for("5"))
    sandbox.settle()
    vms = pool.vms
    pool.set_image("ubuntu-3")
    sandbox.wait_for(lambda: pool.status["targetImage"].endswith("ubuntu-3"), "the third image")
    pool.edit({"minReady": "0s"})

    def is_decided():
        is_current = pool.status["observedGeneration"] == pool.rollout["metadata"]["generation"]
        return pool.vms != vms or (is_current and pool.phase == "Blocked")

    sandbox.wait_for(is_decided, "the pool to be blocked")
    assert (pool.vms, removals(sandbox)) == (vms, [])
    assert any("default/db-0 has no room" in each["message"] for each in pool.status["nodes"])

    sandbox.api.patch(STATEFUL_SETS, "filler", {"spec": {"replicas": 0}}, "default")
    wait_until_rolled(sandbox, pool)
