"""A pool is called UpToDate only when the cloud's answers show that it is."""

import pytest

from nodemolt.cluster.api import NODES
from tests.e2e.evidence import message_for, wait_until_rolled

pytestmark = pytest.mark.long


def test_a_pause_does_not_hide_that_the_cloud_omits_what_is_stale(sandbox):
    pool = sandbox.add_pool(size=1, spec={"staleWhen": ["model"], "paused": True})
    with sandbox.cloud() as model:
        model.quirks.omits_vm_state = True
        model.change_model(pool.scale_set)
    sandbox.start()
    sandbox.wait_for(lambda: pool.phase, "a status")
    assert pool.phase == "Paused"

    pool.edit({"paused": False})
    message_for(sandbox, pool, "NoInstanceViews")
    with sandbox.cloud() as model:
        model.quirks.omits_vm_state = False
    wait_until_rolled(sandbox, pool)


def test_a_vm_that_is_being_deleted_does_not_stand_for_a_stale_one_that_is_unlisted(sandbox):
    pool = sandbox.add_pool(size=2, spec={"paused": True})
    sandbox.start()
    pool.set_image("ubuntu-2")
    sandbox.wait_for(lambda: pool.phase == "Paused", "the pause")
    usual, first = sandbox.compute.model.delete_seconds, pool.vms[0]
    with sandbox.cloud() as model:
        model.quirks.listing_lag, model.quirks.deletes_lower_capacity_at_once = 15, True
        model.delete_seconds = lambda vm: 30 if vm.name == first.name else usual(vm)
        model.delete(pool.scale_set, [first])
        model.set_capacity(pool.scale_set, 2)
    pool.set_image(first.image_name)
    phases = set()
    sandbox.wait_for(
        lambda: phases.add(pool.phase) or pool.vms[0].name != first.name, "the VM to go"
    )
    assert phases == {"Paused"}
    sandbox.api.delete(NODES, first.node_name)  # No cloud controller runs here.

    with sandbox.cloud() as model:
        model.quirks.listing_lag = 0
    pool.edit({"paused": False})
    wait_until_rolled(sandbox, pool)
