"""A pool is called UpToDate only when the cloud's answers show that it is."""

from tests.behaviour.bed import SWEEP


def test_a_vm_that_is_being_deleted_does_not_stand_for_a_stale_one_that_is_unlisted(sim):
    sim.start(2, paused=True)
    quirks = sim.model.quirks
    quirks.listing_lag, quirks.deletes_lower_capacity_at_once = 20, True
    sim.model.delete_seconds = lambda vm: 60
    sim.new_image()
    sim.run_until_phase("Paused")
    sim.model.delete(sim.pool, [sim.vms[0]])
    sim.model.set_capacity(sim.pool, 2)
    image = sim.set_image(1)
    sim.run(10)
    assert sim.phase == "Paused"

    sim.edit_rollout({"paused": False})
    sim.run(5 * SWEEP)
    assert (sim.phase, [vm.image for vm in sim.vms]) == ("UpToDate", [image, image])


def test_a_pause_does_not_hide_that_the_cloud_omits_what_is_stale(sim):
    sim.start(1, staleWhen=["model"], paused=True)
    sim.model.quirks.omits_vm_state = True
    sim.model.change_model(sim.pool)
    sim.run(2 * SWEEP)
    assert sim.phase == "Paused"

    sim.edit_rollout({"paused": False})
    sim.run(SWEEP)
    assert (sim.phase, sim.status["reason"]) == ("Blocked", "NoInstanceViews")


def test_a_scale_in_does_not_look_like_a_rollout(sim):
    sim.start(3)
    sim.model.quirks.deletes_lower_capacity_at_once = False
    sim.model.delete_seconds = lambda vm: 2 * SWEEP
    sim.model.delete(sim.pool, [sim.vms[0]])
    sim.run(4 * SWEEP)
    assert "Rolling" not in {status.get("phase") for status in sim.statuses["workers"]}
