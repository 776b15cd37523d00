import pytest

from nodemolt_lab.audit import Reads
from nodemolt_lab.clouds.compute.state import Fate

STALE = {"nodemolt.dev/stale": "true"}


def test_a_spare_left_behind_is_caught(bench):
    b = bench()
    b.roll()
    b.surge()
    assert b.ending() == ["P5 size"]


@pytest.mark.parametrize(
    ("kept", "broken"), [(True, []), (False, ["P3 maxUnavailable", "P5 size"])]
)
def test_what_another_added_is_kept(bench, kept, broken):
    b = bench()
    b.model.set_capacity(b.pool, 4)
    b.roll()
    if not kept:
        b.retire(b.pool.live[0])
    assert b.ending() == broken


@pytest.mark.parametrize(("replaced", "broken"), [(False, []), (True, ["P5 size"])])
def test_what_another_removed_stays_removed(bench, replaced, broken):
    b = bench()
    b.model.delete(b.pool, b.old[:1])
    b.wait(31)
    b.roll(b.old[1:])
    if replaced:
        b.surge()
    assert b.ending() == broken


@pytest.mark.parametrize("victim", ["spare", "cordoned"])
def test_removing_our_spare_or_our_cordoned_node_does_not_shrink_the_pool(bench, victim):
    b = bench()
    spare = b.surge()
    if victim == "cordoned":
        b.cordon(b.old[0])
    b.model.evict(spare if victim == "spare" else b.old[0])
    assert b.size == (3, 3)


@pytest.mark.parametrize(("capacity", "size"), [(3, (3, 3)), (2, (2, 2))])
def test_anothers_capacity_write_counts_by_the_vms_that_it_removes(bench, capacity, size):
    b = bench()
    spare = b.surge()
    b.model.set_capacity(b.pool, capacity)
    assert spare.vm_id not in [vm.vm_id for vm in b.pool.live]
    assert (b.size, b.auditor.corners) == (size, {})


@pytest.mark.parametrize(("interrupted", "size"), [(True, (3, 4)), (False, (4, 4))])
def test_anothers_raise_may_be_taken_as_ours_only_after_an_interruption(bench, interrupted, size):
    b = bench()
    if interrupted:
        b.interrupt("capacity")
    b.model.set_capacity(b.pool, 4)
    assert b.size == size
    assert b.auditor.corners.total() == interrupted


@pytest.mark.parametrize(("fenced", "size"), [(True, (2, 2)), (False, (2, 3))])
def test_anothers_delete_may_be_undone_only_where_the_etag_misses_it(bench, fenced, size):
    b = bench()
    b.model.quirks.deletes_raise_etag = fenced
    b.model.delete(b.pool, b.old[:1])
    b.grow(to=4)
    assert b.size == size


def test_a_node_left_without_its_vm_is_caught(bench):
    b = bench(size=1)
    b.surge()
    b.cordon(b.old[0])
    b.delete(b.old[0])
    b.wait(31)
    assert b.ending() == ["P5 orphan Node", "P5 our marks"]


def test_our_vm_left_without_a_node_is_caught(bench):
    b = bench(size=1, maxUnavailable=1)
    b.joins = False
    b.roll()
    assert b.ending() == ["P5 orphan VM"]


def test_anothers_taint_and_cordon_are_not_ours_to_remove(bench):
    b = bench()
    taints = [{"key": "dedicated", "effect": "NoSchedule"}]
    b.patch(b.old[0], ours=False, taints=taints, unschedulable=True)
    b.patch(b.old[0], labels=STALE)
    b.patch(b.old[0], labels={})
    assert b.broken == []
    b.patch(b.old[0], taints=[], unschedulable=False)
    assert b.broken == ["P5 others' marks"] * 2


def halt_on_a_vm_that_never_joins(b):
    b.joins = False
    failed = b.grow()
    b.wait(900)
    b.delete(failed)
    b.wait(31)
    return f"{failed.name} did not join"


@pytest.mark.parametrize(("labels", "broken"), [(STALE, []), ({"extra": "1"}, ["P5 our marks"])])
def test_only_the_stale_label_may_outlast_a_halt(bench, labels, broken):
    b = bench()
    b.patch(b.old[0], labels=labels)
    assert b.ending("Halted", halt_on_a_vm_that_never_joins(b)) == broken


def test_a_pool_may_end_short_only_when_its_new_vms_fail(bench):
    b = bench(maxUnavailable=1)
    b.roll(b.old[1:])
    b.retire(b.old[0])
    assert [broken.check for broken in b.auditor.unsettled(b.time)] == ["unfinished"]
    b.report("UpToDate")
    assert [broken.check for broken in b.auditor.unsettled(b.time)] == ["size"]
    assert b.ending("Halted", halt_on_a_vm_that_never_joins(b)) == []


def test_up_to_date_must_be_true(bench):
    b = bench()
    b.report("Rolling")
    b.report("UpToDate")
    assert b.broken == ["P7 false UpToDate"]


@pytest.mark.parametrize("phase", ["Halted", "Blocked", "Paused"])
def test_a_cause_that_does_not_exist_is_caught(bench, phase):
    b = bench()
    b.add_pod("web-1", b.old[0])
    assert b.ending(phase, "web-1 will not move") == ["P7 no such cause"]


@pytest.mark.parametrize(("allowed", "broken"), [(0, []), (1, ["P7 no such cause"])])
def test_a_budget_is_a_cause_only_while_it_is_spent(bench, allowed, broken):
    b = bench()
    b.add_pod("web-1", b.old[0])
    budget = {
        "metadata": {"name": "careful", "namespace": "shop"},
        "spec": {"selector": {}},
        "status": {"disruptionsAllowed": allowed},
    }
    b.tell("poddisruptionbudgets", budget)
    assert b.ending("Blocked", "The budget shop/careful is spent") == broken


@pytest.mark.parametrize(("ready", "broken"), [(False, []), (True, ["P7 no such cause"])])
def test_a_workload_is_a_cause_only_if_it_did_not_recover(bench, ready, broken):
    b = bench()
    b.add_pod("web-1", b.old[0])
    b.remove_pod("web-1")
    b.add_pod("web-2", b.old[1], ready=ready)
    b.wait(600)
    assert b.ending("Halted", "shop/web did not recover") == broken


@pytest.mark.parametrize(("released", "broken"), [(False, ["P5 finalizer"]), (True, [])])
def test_a_deleted_rollout_must_go(bench, released, broken):
    b = bench()
    b.rollout["metadata"]["deletionTimestamp"] = "1970-01-01T00:16:40Z"
    b.tell("noderollouts", b.rollout, gone=released)
    assert b.ending(None) == broken


@pytest.mark.parametrize(("interrupted", "size"), [(True, (3, 4)), (False, (3, 3))])
def test_what_is_left_of_a_surge_may_be_kept_only_if_its_reply_was_lost(bench, interrupted, size):
    b = bench(maxSurge=2)
    spare = b.grow(2)
    if interrupted:
        b.interrupt("capacity")
    b.model.evict(spare)
    assert b.size == size


@pytest.mark.parametrize(("seen", "size"), [(False, (3, 4)), (True, (4, 4))])
def test_anothers_vm_may_stand_in_only_for_a_spare_that_we_never_saw(bench, seen, size):
    b = bench()
    spare = b.grow()
    b.wait(1)
    if seen:
        b.report("Rolling")
    b.model.evict(spare)
    b.report("Rolling")
    b.model.set_capacity(b.pool, 4)
    assert b.size == size


@pytest.mark.parametrize(("aborted", "broken"), [(True, []), (False, ["P7 no such cause"])])
def test_an_abort_is_a_cause_only_if_someone_asked_for_it(bench, aborted, broken):
    b = bench()
    b.rollout["metadata"]["annotations"] = {"nodemolt.dev/aborted": "{}"} if aborted else {}
    assert b.ending("Halted", reason="Aborted") == broken


def test_only_our_own_marks_may_be_taken_back_once_the_rollout_is_gone(bench):
    b = bench()
    b.patch(b.old[0], labels=STALE)
    b.tell("noderollouts", b.rollout, gone=True)
    b.wait(1)
    b.patch(b.old[0], labels={})
    assert b.broken == []
    b.patch(b.old[0], labels=STALE)
    assert b.broken == ["P6 not opted in"]


@pytest.mark.parametrize(("phase", "broken"), [("Halted", []), ("Paused", ["P5 size"])])
def test_a_reaped_failed_vms_place_may_stay_empty_only_under_a_halt(bench, phase, broken):
    b = bench(paused=True)
    b.model.fate = lambda vm: Fate.ALLOCATION_FAILS
    b.model.set_capacity(b.pool, 4)
    b.wait(61)
    b.delete(b.pool.live[-1])
    b.wait(31)
    assert b.ending(phase, halt_on_a_vm_that_never_joins(b)) == broken


@pytest.mark.parametrize(
    ("listed", "cordoned", "sizes"),
    [(False, False, (3, 3)), (True, True, (4, 4)), (True, False, (3, 4))],
)
def test_anothers_delete_leaves_the_size_open_only_between_our_status_and_our_cordon(
    bench, listed, cordoned, sizes
):
    b = bench(4)
    b.surge()
    nodes = [{"name": b.old[0].node_name, "phase": "upgradeDrainReady"}] * listed
    b.tell("noderollouts", b.rollout | {"status": {"phase": "Rolling", "nodes": nodes}}, ours=True)
    if cordoned:
        b.cordon(b.old[0])
    b.model.delete(b.pool, [b.old[0]])
    assert b.size == sizes


@pytest.mark.parametrize(
    ("ours", "broken"), [(False, []), (True, ["P5 size", "P5 our marks"])], ids=["theirs", "ours"]
)
def test_a_halted_pool_keeps_a_failed_spare_only_for_a_floor_that_others_broke(bench, ours, broken):
    b = bench()
    spare = b.surge()
    b.cordon(b.old[0], ours=ours)
    b.model.mark_failed(spare)
    nodes = [(spare, "Blocked", "SpareFailed")]
    assert b.ending("Halted", spare.node_name, nodes=nodes) == broken


@pytest.mark.parametrize(("pods", "broken"), [(1, []), (0, ["P7 no such cause"])])
def test_drains_that_keep_sticking_are_a_cause_only_if_a_pod_held_them(bench, pods, broken):
    b = bench(maxUnavailable=1)
    for _ in range(pods):
        b.add_pod("web-1", b.old[0])
    for _ in range(3):
        b.cordon(b.old[0])
        b.wait(360)
        b.patch(b.old[0], unschedulable=False)
    assert b.ending("Blocked", f"The drain of {b.old[0].node_name} was stuck.") == broken


@pytest.mark.parametrize(
    ("phase", "size"), [("upgradeReady", (3, 4)), (None, (4, 4))], ids=["admitted", "idle"]
)
def test_a_surge_that_was_never_sent_is_in_doubt_only_if_one_was_due(bench, phase, size):
    b = bench()
    b.report("Rolling", nodes=[(b.old[0], phase, "WaitingForSpare")] if phase else [])
    b.interrupt()
    b.model.set_capacity(b.pool, 4)
    assert b.size == size


def test_a_later_delete_ends_the_doubt_about_a_surge(bench):
    b = bench()
    b.surge()
    b.interrupt("capacity")
    b.wait(1)
    b.retire(b.old[0])
    b.model.set_capacity(b.pool, 4)
    assert b.size == (4, 4)


@pytest.mark.parametrize("named", [False, True])
def test_vms_that_a_surge_names_open_no_corner(bench, named):
    b = bench()
    b.pool.names_new_vms = named
    b.refresh()
    b.grow()
    b.model.set_capacity(b.pool, 5)
    assert b.auditor.corners == ({} if named else {"lookalike": 1})


def test_a_step_that_never_read_the_pool_has_not_listed_it(bench):
    b = bench()
    spare = b.grow()
    b.wait(1)
    b.rollout["status"] = {"phase": "Blocked", "reason": "CloudThrottled", "lastCheckedTime": "now"}
    reads = Reads(b.time, {"noderollouts": b.time})
    b.auditor.object_changed(b.time, "noderollouts", b.rollout, by=reads)
    b.model.evict(spare)
    b.model.set_capacity(b.pool, 4)
    assert b.size == (3, 4)


@pytest.mark.parametrize(
    ("reason", "size"), [("Gate", (4, 4)), ("ClusterUnreachable", (3, 4)), (None, (3, 4))]
)
def test_a_status_that_follows_no_decision_does_not_count_as_a_list(bench, reason, size):
    b = bench()
    b.report("Rolling")
    spare = b.grow()
    b.wait(1)
    if reason:
        b.report("Blocked", reason=reason)
    else:
        b.tell("noderollouts", b.rollout, ours=True)
    b.model.evict(spare)
    b.model.set_capacity(b.pool, 4)
    assert b.size == size


@pytest.mark.parametrize(("served", "size"), [(False, (3, 3)), (True, (2, 3))])
def test_a_vm_that_fills_a_gap_may_have_taken_its_place_only_once_it_has_served(
    bench, served, size
):
    b = bench(maxUnavailable=1)
    b.retire(b.old[0])
    b.joins = served
    spare = b.surge()
    if not served:
        b.nodes[spare.node_name] = {
            "metadata": {"name": spare.node_name},
            "spec": {"providerID": spare.provider_id},
        }
        b.set_ready(spare, "False")
    b.model.evict(spare)
    assert b.size == size


@pytest.mark.parametrize(("most", "size"), [("4", (4, 5)), ("5", (5, 5))])
def test_our_gap_may_stay_only_if_others_leave_no_room_to_refill_it(bench, most, size):
    b = bench(tags={"max": most}, maxUnavailable=1)
    b.retire(b.old[0])
    b.model.set_capacity(b.pool, 4)
    assert b.size == size


@pytest.mark.parametrize(
    ("reason", "broken"), [("QuotaExceeded", []), ("NoRoomToSurge", ["P7 no such cause"])]
)
def test_a_reason_must_be_true_whatever_the_message_says(bench, reason, broken):
    b = bench()
    b.model.quota = 3
    b.refresh()
    assert b.ending("Blocked", "There is no quota.", reason=reason) == broken


@pytest.mark.parametrize(
    ("floor", "named", "broken"), [(3, True, []), (3, False, ["P5 size"]), (2, True, ["P5 size"])]
)
def test_a_halted_pool_keeps_a_healthy_spare_only_for_a_floor_whose_gap_it_names(
    bench, floor, named, broken
):
    b = bench(maxUnavailable=3 - floor)
    b.rollout["metadata"]["annotations"] = {"nodemolt.dev/aborted": "{}"}
    b.surge()
    b.set_ready(b.old[0], "False")
    assert b.ending("Halted", b.old[0].node_name * named, reason="Aborted") == broken


@pytest.mark.parametrize(("joins", "broken"), [(False, []), (True, ["P7 false UpToDate"])])
def test_by_os_image_only_a_vms_own_node_can_show_that_it_is_stale(bench, joins, broken):
    b = bench(size=1, staleWhen=["osImage"])
    b.model.quirks.reuses_instance_ids, b.joins = True, joins
    b.model.evict(b.old[0])
    b.model.set_capacity(b.pool, 1)
    b.wait(61)
    assert b.pool.live[0].node_name == b.old[0].node_name
    b.model.set_image(b.pool, b.old[0].reference)
    b.wait(1)
    b.report("UpToDate")
    assert b.broken == broken
