"""Hooks, as Jobs of the real controller."""

import pytest

from nodemolt.cluster.api import CRON_JOBS, JOBS, NODES, items
from nodemolt_lab.kube.objects import HOOKS_NAMESPACE, suspended_cron_job

pytestmark = pytest.mark.long


@pytest.mark.parametrize("deleted", [None, "the Node", "the VM"])
def test_a_drained_vm_gets_its_hook_unless_another_is_deleting_it(sandbox, deleted):
    hooks = [{"at": "afterDrain", "cronJob": "retire"}]
    pool = sandbox.add_pool(size=1, spec={"hooks": hooks, "drain": {"loadBalancerDelay": "9s"}})
    [old] = pool.vms
    sandbox.start()
    sandbox.api.create(CRON_JOBS, suspended_cron_job("retire"))
    sandbox.may_end_unfinished = True
    pool.set_image("ubuntu-2")

    def is_draining():
        """A Node that goes before the ledger has its cordon blocks the pool instead."""
        replacements = pool.status.get("ledger", {}).get("replacements", ())
        return any(each.get("old", {}).get("is") == "Draining" for each in replacements)

    sandbox.wait_for(is_draining)
    if deleted == "the Node":
        sandbox.api.delete(NODES, old.node_name)
    elif deleted == "the VM":
        with sandbox.cloud() as model:
            model.delete_seconds = lambda vm: 80
            model.delete(pool.scale_set, [old])

    def jobs():
        return list(items(sandbox.api, JOBS, HOOKS_NAMESPACE))

    sandbox.wait_for(lambda: jobs() or pool.vms[0].name != old.name, "the hook, or the VM to go")
    assert len(jobs()) == (deleted != "the VM")
