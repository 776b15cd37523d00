"""A member stays until its VM stops, since its apiserver would fail every heartbeat without it."""

import pytest

from nodemolt.cluster.api import NODES, ROLLOUTS
from nodemolt.rules.facts.orders import ABORT
from nodemolt_lab.simulation import Mishap, Trouble
from tests.behaviour.bed import SWEEP, names, when
from tests.behaviour.control_plane_bed import A, B, C, D, E, F, cluster

__all__ = ["cluster"]


def until_the_first_delete(sim, cluster, size=3):
    cluster.start(size)
    sim.model.delete_seconds = lambda vm: 240
    cluster.new_image()
    sim.run_until(lambda: sim.deletes)
    return cluster.member(A)


@pytest.mark.parametrize("size", [2, 3, 5])
def test_a_member_goes_within_seconds_of_its_vms_stop_and_no_sooner(sim, cluster, size):
    member = until_the_first_delete(sim, cluster, size)
    sim.run_until(lambda: not member.running)
    stopped = sim.now
    assert stopped - when(sim.deletes, A) > 60
    assert not cluster.removals

    cluster.complete()
    assert when(cluster.removals, A) - stopped < 5


def test_it_goes_at_once_if_another_member_fails_meanwhile(sim, cluster):
    member = until_the_first_delete(sim, cluster)
    cluster.etcd.kill(cluster.member(C))
    failed = sim.now
    sim.run_until(lambda: cluster.removals)
    assert (names(cluster.removals), sim.now - failed < 10) == ([A], True)

    sim.run_until(lambda: sim.vms_gone)
    assert cluster.etcd.leader() not in (None, member)
    cluster.etcd.start(cluster.member(C))
    cluster.complete()


@pytest.mark.parametrize("other", [C, D], ids=["an old one", "the new one"])
def test_it_goes_while_all_still_vote_if_another_members_vm_is_deleted_meanwhile(
    sim, cluster, other
):
    member = until_the_first_delete(sim, cluster)
    sim.model.delete(sim.pool, [sim.vm(other)])
    sim.run_until(lambda: cluster.removals)
    assert (names(cluster.removals), cluster.member(other).running) == ([A], True)
    sim.run_until(lambda: len(sim.vms_gone) == 2)
    assert cluster.etcd.leader() not in (None, member)


@pytest.mark.parametrize("other", [C, D], ids=["an old one", "the new one"])
def test_it_does_so_too_if_the_other_delete_is_sent_just_before_ours(sim, cluster, other):
    cluster.start(3)
    sim.model.delete_seconds = lambda vm: 240
    cluster.new_image()
    sim.run_until(lambda: "Deleting the VM" in cluster.message())
    assert not sim.deletes
    sim.model.delete(sim.pool, [sim.vm(other)])
    sim.run_until(lambda: sim.deletes)
    members = [cluster.member(A), cluster.member(other)]
    sim.run(30)
    assert (names(cluster.removals), members[1].running) == ([A], True)
    sim.run_until(lambda: len(sim.vms_gone) == 2)
    assert cluster.etcd.leader() not in (None, *members)


def test_it_goes_at_once_if_another_member_can_no_longer_be_placed(sim, cluster):
    cluster.member_name = lambda vm: f"etcd-{vm.node_name}"
    member = until_the_first_delete(sim, cluster)
    sim.model.delete(sim.pool, [sim.vm(C)])
    sim.api.delete(NODES, C)
    sim.run_until(lambda: len(sim.vms_gone) == 2)
    assert cluster.etcd.leader() not in (None, member)


@pytest.mark.parametrize(("size", "new"), [(1, B), (2, C)])
def test_the_second_of_two_voters_goes_before_anothers_delete_stops_it(sim, cluster, size, new):
    cluster.start(size, minReady="2m", joinTimeout="10m")
    sim.model.delete_seconds = lambda vm: 240
    cluster.new_image()
    sim.run_until(lambda: sim.deletes if size > 1 else cluster.promotions)
    sim.run(20)
    sim.model.delete(sim.pool, [sim.vm(new)])
    sim.run_until(lambda: new in names(sim.vms_gone))
    assert new in names(cluster.removals)
    assert cluster.etcd.leader() is not None


def test_the_older_of_two_voters_goes_before_anothers_delete_stops_it(sim, cluster):
    until_the_first_delete(sim, cluster, 2)
    sim.model.delete(sim.pool, [sim.vm(B)])
    sim.run_until(lambda: len(sim.vms_gone) == 2)
    assert names(cluster.removals) == [A, B]
    assert cluster.etcd.leader() is cluster.member(C)
    cluster.complete()


def test_a_member_whose_vm_another_deletes_stays_while_the_quorum_can_bear_its_stop(sim, cluster):
    cluster.start(3, minReady="10m", joinTimeout="15m")
    sim.model.delete_seconds = lambda vm: 240
    cluster.new_image()
    sim.run_until(lambda: cluster.promotions)
    sim.model.delete(sim.pool, [sim.vm(B)])
    sim.run(SWEEP)
    assert (cluster.member(B).running, cluster.removals) == (True, [])

    cluster.etcd.kill(cluster.member(C))
    sim.run_until(lambda: sim.vms_gone)
    assert names(cluster.removals) == [B]
    assert cluster.etcd.leader() is not None


def test_the_quorum_outlasts_anothers_delete_of_two_vms_at_once(sim, cluster):
    cluster.start(3, minReady="10m", joinTimeout="15m")
    sim.model.delete_seconds = lambda vm: 240
    cluster.new_image()
    sim.run_until(lambda: cluster.promotions)
    sim.model.delete(sim.pool, [sim.vm(B), sim.vm(C)])
    sim.run_until(lambda: len(sim.vms_gone) == 2)
    assert cluster.etcd.leader() is not None


@pytest.mark.parametrize("size", [2, 3])
def test_no_vm_is_deleted_while_another_members_is_about_to_stop(sim, cluster, size):
    cluster.start(size, drain={"loadBalancerDelay": "2m"})
    sim.model.delete_seconds = lambda vm: 600
    cluster.new_image()
    sim.run_until(lambda: sim.cordons)
    sim.model.delete(sim.pool, [sim.vm(B)])
    sim.run(240)
    assert (cluster.member(B).running, sim.deletes, cluster.removals) == (True, [], [])
    assert f"{B} is about to stop" in cluster.message()


def test_a_spare_that_is_given_back_loses_its_member_before_its_vm(sim, cluster):
    cluster.start(3, minReady="10m", joinTimeout="15m")
    cluster.new_image()
    sim.run_until(lambda: cluster.promotions)
    sim.run(30)
    sim.api.patch(ROLLOUTS, "control", {"metadata": {"annotations": {ABORT: "true"}}})
    sim.run_until(lambda: sim.deletes)
    assert (names(sim.deletes), cluster.member_names()) == ([D], [A, B, C])

    cluster.etcd.kill(cluster.member(C))
    sim.run_until(lambda: sim.vms_gone)
    assert cluster.etcd.leader() is not None
    cluster.etcd.start(cluster.member(C))
    cluster.rests("Halted")


@pytest.mark.parametrize(
    ("status", "retry_after", "times"),
    [(429, 300, 1), (429, 300, 999), (500, 0, 999), (403, 0, 999)],
)
def test_trouble_with_the_cloud_leaves_no_dead_voter(sim, cluster, status, retry_after, times):
    member = until_the_first_delete(sim, cluster)
    sim.run(5)
    refusal = Mishap(Trouble.REFUSED, retry_after, status)
    mends = [sim.fault(refusal, name, times=times) for name in ("read", "poll", "delete")]
    sim.run_until(lambda: not member.running)
    sim.run(5)
    assert member not in cluster.etcd.members

    for mend in mends:
        mend()
    cluster.complete()


def test_it_hands_the_lead_over_if_it_is_elected_meanwhile(sim, cluster):
    member = until_the_first_delete(sim, cluster)
    cluster.etcd.make_leader(member)
    sim.run(5)
    assert member.running
    assert cluster.etcd.leader() is not member
    cluster.complete()


@pytest.mark.parametrize("member_name", ["{}", "etcd-{}"])
def test_a_member_whose_vm_went_while_nodemolt_was_down_is_removed(sim, cluster, member_name):
    cluster.member_name = lambda vm: member_name.format(vm.node_name)
    cluster.start()
    sim.fault(Mishap(Trouble.DIES_AFTER), "delete")
    cluster.new_image()
    sim.run_until(lambda: sim.deletes)
    sim.host.sweeps = False
    sim.run_until(lambda: sim.vms_gone)
    sim.run(3)
    assert (names(sim.vms_gone), len(cluster.etcd.members)) == ([A], 4)

    sim.host.sweeps = True
    cluster.complete()
    assert cluster.removals[0].at < sim.surges[1].at


def test_a_member_stays_while_the_cloud_refuses_its_vms_delete(sim, cluster):
    cluster.start()
    mend = sim.fault(Mishap(Trouble.REFUSED, status=403), "delete", times=10_000)
    cluster.new_image()
    cluster.rests("Blocked")
    assert cluster.member_names() == [A, B, C, D]
    assert "outgoing" not in sim.status_of("control")["ledger"]

    mend()
    cluster.complete()


@pytest.mark.parametrize("size", [1, 3])
def test_a_member_that_votes_before_its_node_registers_is_waited_for(sim, cluster, size):
    cluster.node_comes_last = True
    cluster.start(size)
    cluster.new_image()
    sim.run_until(lambda: cluster.promotions)
    assert cluster.promotions[0].name not in sim.nodes

    cluster.complete()
    assert cluster.member_names() == ([B] if size == 1 else [D, E, F])
    assert "Blocked" not in {status.get("phase") for status in sim.statuses["control"]}


@pytest.mark.parametrize("fails_after", [1.5, 3, 8])
def test_a_member_whose_delete_was_dropped_stays_while_another_is_down(sim, cluster, fails_after):
    cluster.start()
    sim.model.quirks.dropped_deletes = 1
    cluster.new_image()
    sim.run_until(lambda: "delete" in names(sim.requests))
    sim.run(fails_after)
    cluster.etcd.kill(cluster.member(C))
    sim.run(120)
    assert (cluster.removals, sim.deletes) == ([], [])

    sim.model.quirks.dropped_deletes = 0
    cluster.etcd.start(cluster.member(C))
    cluster.complete()


def test_it_goes_at_once_if_another_member_fails_just_after_its_vms_delete(sim, cluster):
    until_the_first_delete(sim, cluster)
    sim.run(0.1)
    cluster.etcd.kill(cluster.member(C))
    sim.run(10)
    assert names(cluster.removals) == [A]
    cluster.etcd.start(cluster.member(C))
    cluster.complete()


@pytest.mark.parametrize("status", [None, 429, 500])
def test_a_member_stays_after_a_throttled_delete_even_if_that_is_hard_to_store(
    sim, cluster, status
):
    cluster.start()
    sim.fault(Mishap(Trouble.REFUSED, 1200, status=429), "delete")
    cluster.new_image()
    seen = sim.host.mishap

    def mishap(attempt):
        if status and attempt.to == "cloud" and attempt.verb == "delete":
            sim.fault(Mishap(Trouble.REFUSED, 1, status=status), "replace", "noderollouts")
        return seen(attempt)

    sim.host.mishap = mishap
    sim.run_until(lambda: any(c.what.to == "cloud" and c.name == "delete" for c in sim.calls))
    sim.run(120)
    assert cluster.removals == []


@pytest.mark.parametrize("lingers", [False, True])
@pytest.mark.parametrize(("late", "meanwhile"), [(25, "uncordon"), (100, "spare fails")])
def test_a_member_is_removed_though_its_vms_delete_came_late_and_unseen(
    sim, cluster, late, meanwhile, lingers
):
    cluster.member_name = lambda vm: f"etcd-{vm.node_name}"
    cluster.start()
    sim.fault(Mishap(Trouble.ARRIVES_LATE, late), "delete")
    cluster.new_image()

    def outgoing():
        return sim.status_of("control").get("ledger", {}).get("outgoing")

    sim.run_until(lambda: any(c.what.to == "cloud" and c.name == "delete" for c in sim.calls))
    member = cluster.member(A)
    if meanwhile == "uncordon":
        sim.cordon(A, False)
    else:
        sim.cluster.kubelets.set_ready(D, False)
    sim.run_until(lambda: not outgoing(), within=late - 5)

    kill = cluster.etcd.kill
    if lingers:  # It still answers when we first see that its VM has gone.
        cluster.etcd.kill = lambda member: None
    usual, sim.host.mishap = sim.host.mishap, lambda _: Mishap(Trouble.REFUSED, status=503)
    sim.run_until(lambda: sim.vms_gone)
    sim.run(0 if lingers else 60)
    assert member in cluster.etcd.members
    sim.host.mishap = usual
    sim.cluster.kubelets.set_ready(D, True)
    if lingers:
        sim.run(20)
        cluster.etcd.kill = kill
        kill(member)
    sim.run(300)
    assert member not in cluster.etcd.members
