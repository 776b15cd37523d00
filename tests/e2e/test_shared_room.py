"""Two drains do not count on the same room, under the real scheduler."""

import pytest

from nodemolt.cluster.api import STATEFUL_SETS
from nodemolt_lab.kube.objects import condition
from tests.e2e.apps import asking_for
from tests.e2e.evidence import removals, wait_until_rolled

pytestmark = [pytest.mark.long, pytest.mark.starts_early, pytest.mark.timeout(600)]


def test_two_nodes_whose_pods_fit_only_the_same_spare_go_one_by_one(sandbox):
    pool = sandbox.add_pool(size=2, spec={"maxSurge": 2, "minReady": "10m"})
    workloads, unplaced = sandbox.workloads, set()
    for name in ("db", "kv"):
        workloads.stateful_set(name, 1, spec=asking_for("5"))
    sandbox.start()
    pool.set_image("ubuntu-2")
    sandbox.wait_for_nodes(pool, 4)
    workloads.stateful_set("filler", 1, spec=asking_for("5"))
    sandbox.settle()

    def note(pod, _):
        if condition(pod, "PodScheduled").get("reason") == "Unschedulable":
            unplaced.add(pod["metadata"]["name"])

    def is_decided():
        return unplaced or all(vm.image_name == "ubuntu-2" for vm in pool.vms)

    sandbox.mirrors["pods"].listeners.append(note)
    pool.edit({"minReady": "0s"})  # Both spares count from the same decision on.
    sandbox.wait_for(is_decided, "both old VMs to go")
    assert (unplaced, sorted(each.app for each in removals(sandbox))) == (set(), ["db", "kv"])

    sandbox.api.patch(STATEFUL_SETS, "filler", {"spec": {"replicas": 0}}, "default")
    wait_until_rolled(sandbox, pool)
