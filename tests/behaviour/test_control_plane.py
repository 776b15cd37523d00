"""Replacing control-plane nodes, one etcd member at a time."""

import pytest

from nodemolt.cluster.api import NAMESPACE, NODES, SECRETS
from nodemolt_lab.kube.kubeadm import ROLE, TOLERATION
from nodemolt_lab.memory import add_replica_set, add_stateful_set
from nodemolt_lab.simulation import Mishap, Trouble
from nodemolt_lab.simulation.control_plane.kubeadm import Join
from tests.behaviour.bed import SWEEP, names, when
from tests.behaviour.control_plane_bed import QUICK, A, B, C, D, E, cluster

__all__ = ["cluster"]


@pytest.mark.parametrize("role", [ROLE, "node-role.kubernetes.io/master"])
def test_either_label_makes_a_pool_of_any_name_go_one_member_at_a_time(sim, cluster, role):
    cluster.role = role
    cluster.add_pool("blue", 3, QUICK | {"maxSurge": 3, "maxUnavailable": 2})
    sim.run(15)
    cluster.new_image()
    cluster.complete()

    assert sim.status_of("blue")["controlPlane"]
    assert ([surge.what for surge in sim.surges], sim.most_vms) == ([1, 1, 1], 4)
    assert (
        names(cluster.removals) == names(sim.deletes) == ["blue000000", "blue000001", "blue000002"]
    )


def test_a_name_does_not_make_a_pool_a_control_plane(sim, cluster):
    cluster.start(1)
    pool = sim.add_pool("simulated-cp", 2, QUICK | {"maxSurge": 2})
    cluster.new_image(None, pool)
    cluster.complete()
    assert [surge.what for surge in sim.surges] == [2]


def test_the_order_is_voter_drain_volumes_leader_member_vm(sim, cluster):
    cluster.start(1)
    add_stateful_set(sim.api, "db", zones=[""], pod={"tolerations": [TOLERATION]})
    detached = []
    sim.cluster.listen(
        lambda write: (
            write.resource.plural == "volumeattachments"
            and write.after is None
            and detached.append(sim.now)
        )
    )
    sim.run(15)
    cluster.new_image()
    cluster.complete()

    times = [
        cluster.config_writes[0].at,
        sim.surges[0].at,
        when(cluster.promotions, B),
        when(sim.cordons, A),
        when(sim.pods_gone, "db-0"),
        detached[0],
        when(cluster.moves, B),
        when(cluster.removals, A),
        when(sim.deletes, A),
    ]
    assert times == sorted(times)


def test_the_leader_moves_once_to_a_member_that_stays(sim, cluster):
    cluster.start()
    cluster.etcd.make_leader(cluster.member(A))
    cluster.new_image()
    cluster.complete()

    assert names(cluster.moves) == [D]
    assert not any(led for _, _, led in cluster.removals)
    (transfer,) = (call.what for call in sim.calls if call.name == "transfer-leadership")
    assert transfer.subject == cluster.member(A).url


def test_two_scale_sets_take_turns(sim, cluster):
    annex = cluster.add_pool("annex", 1, QUICK)
    control = cluster.start(2)
    cluster.new_image("v1.34.3", annex, control)
    cluster.complete()

    assert len(sim.surges) == len(sim.vms_gone) == 3
    for gone, surge in zip(sim.vms_gone, sim.surges[1:], strict=False):
        assert gone.at < surge.at


@pytest.mark.parametrize("network", ["10.0.0.", "fd00::", "FD00:0:0:0:0:0:0:"])
def test_a_member_not_named_for_its_node_is_matched_by_address(sim, cluster, network):
    cluster.network, cluster.member_name = network, lambda vm: f"etcd-{vm.node_name[-1]}"
    cluster.start(1)
    cluster.new_image()
    cluster.complete()
    assert (names(cluster.removals), cluster.member_names()) == (["etcd-0"], ["etcd-1"])


def test_a_lone_member_that_is_gone_with_its_vm_present_is_resumed_from(sim, cluster):
    cluster.start(1)
    sim.fault(Mishap(Trouble.DIES_AFTER), "remove")
    cluster.new_image()
    sim.run_until(lambda: cluster.removals)
    sim.host.sweeps = False
    sim.run(60)
    assert (sim.deletes, cluster.member_names()) == ([], [B])

    sim.host.sweeps = True
    cluster.complete()
    assert names(sim.deletes) == [A]


def test_a_member_that_another_removed_counts_as_removed(sim, cluster):
    cluster.start()
    cluster.etcd.remove(cluster.member(B))
    cluster.new_image()
    cluster.complete()
    assert (sorted(names(cluster.removals)), len(sim.vms)) == ([A, C], 3)


def test_the_loss_of_an_apiserver_with_its_member_is_ridden_out(sim, cluster):
    cluster.start(1)
    cluster.new_image()
    sim.run_until(lambda: cluster.removals)
    sim.fault(Mishap(Trouble.REFUSED, status=500), "replace", times=2)
    sim.fault(Mishap(Trouble.REQUEST_LOST), "get")
    sim.host.sweeps = False
    cluster.complete()
    assert "Blocked" not in {status.get("phase") for status in sim.statuses["control"]}
    assert when(sim.deletes, A) - when(cluster.removals, A) < 30


@pytest.mark.parametrize("join", [each for each in Join if each is not Join.SUCCEEDS])
def test_a_failed_join_leaves_nothing_behind_and_names_the_certificates(sim, cluster, join):
    cluster.start(failureLimit=2)
    cluster.join = lambda vm: join
    cluster.new_image()

    assert "kube-system/kubeadm-certs" in cluster.rests("Halted")
    assert (sim.vm_names(), cluster.member_names()) == ([A, B, C], [A, B, C])
    assert set(names(cluster.removals)) == (set() if join is Join.NO_LEARNER else {D, E})
    assert not {A, B, C} & set(names(sim.cordons))
    sim.settle()


@pytest.mark.parametrize("member_name", ["{}", "etcd-{}"])
def test_a_failed_joins_learner_goes_even_if_an_old_node_was_deleted(sim, cluster, member_name):
    cluster.member_name = lambda vm: member_name.format(vm.node_name)
    cluster.start(failureLimit=1)
    members, cluster.join = cluster.member_names(), lambda vm: Join.NO_NODE
    cluster.new_image()
    sim.run_until(lambda: sim.surges)
    sim.api.delete(NODES, C)
    sim.run(300)
    sim.cluster.kubelets.restart(C)
    cluster.rests("Halted")
    assert (sim.vm_names(), cluster.member_names()) == ([A, B, C], members)


def test_a_learner_that_anothers_vm_could_own_is_left_until_that_is_ruled_out(sim, cluster):
    cluster.start(failureLimit=1)
    cluster.join = lambda vm: Join.NO_NODE
    cluster.new_image()
    sim.run_until(lambda: len(cluster.etcd.members) == 4)
    sim.model.set_capacity(sim.pool, 5)
    assert f"may belong to {E}, which has no Node" in cluster.rests("Halted")
    assert (names(sim.deletes), cluster.removals) == ([D], [])

    sim.model.delete(sim.pool, [sim.vm(E)])
    sim.run_until(lambda: cluster.removals)
    assert cluster.member_names() == [A, B, C]


def test_a_slow_join_keeps_its_nameless_learner(sim, cluster):
    cluster.start(1, joinTimeout="15m")
    cluster.step_seconds = lambda: 150
    cluster.new_image()
    sim.run_until(lambda: len(cluster.etcd.members) == 2)
    sim.run(140)
    assert "still a learner" in cluster.message()
    assert not sim.cordons

    cluster.complete()
    assert names(cluster.removals) == [A]


def _stranger(cluster):
    member = cluster.etcd.add_learner("stranger", "10.9.9.9")
    cluster.etcd.start(member)
    cluster.etcd.promote(member)


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda c: c.etcd.kill(c.member(C)), f"{C} does not answer at https://10.0.0.6:2379"),
        (lambda c: c.cut_off.add(c.member(C).url), f"{C} does not answer"),
        (lambda c: c.cut_off.update(m.url for m in c.etcd.members), "needs a network path"),
        (lambda c: c.etcd.alarm(c.member(B)), "the alarm NOSPACE"),
        (lambda c: c.etcd.add_learner("", "10.9.9.9"), "(10.9.9.9) matches no control-plane node"),
        (_stranger, "stranger matches no control-plane node"),
        (lambda c: c.sim.cluster.kubelets.set_ready(C, False), f"apiserver on {C} is not Ready"),
        (lambda c: c.sim.api.delete(SECRETS, "nodemolt-etcd", NAMESPACE), "nodemolt-etcd does not"),
    ],
    ids=["down", "cut off", "no path", "alarm", "learner", "stranger", "apiserver", "no Secret"],
)
def test_an_unfit_control_plane_blocks_before_any_write(sim, cluster, harm, words):
    cluster.start()
    harm(cluster)
    cluster.new_image()
    assert words in cluster.rests("Blocked")
    assert [*sim.surges, *sim.cordons, *cluster.config_writes, *cluster.removals] == []


def test_a_member_that_goes_down_during_a_drain_keeps_the_victim_a_member(sim, cluster):
    cluster.start()
    cluster.new_image()
    sim.run_until(lambda: sim.cordons)
    cluster.etcd.kill(cluster.member(C))
    assert C in cluster.rests("Blocked")
    assert not cluster.removals

    cluster.etcd.start(cluster.member(C))
    cluster.complete()


def test_a_member_list_that_cannot_be_read_is_not_taken_for_an_empty_one(sim, cluster):
    cluster.start()
    cluster.new_image()
    sim.run_until(lambda: sim.cordons)
    mend = sim.fault(Mishap(Trouble.REFUSED, status=500), "list", times=10_000)
    assert "etcd" in cluster.rests("Blocked")
    assert not sim.deletes

    mend()
    cluster.complete()


def test_the_last_member_stays_when_its_replacement_is_taken_away(sim, cluster):
    cluster.start(1)
    cluster.new_image()
    sim.run_until(lambda: sim.cordons)
    cluster.etcd.remove(cluster.member(B))
    cluster.complete()
    assert when(cluster.promotions, C) < when(cluster.removals, A)


def test_external_etcd_is_never_called_and_needs_no_certificate(sim, cluster):
    cluster.stacked = False
    sim.api.delete(SECRETS, "nodemolt-etcd", NAMESPACE)
    cluster.start(2, maxSurge=2)
    cluster.new_image()
    assert "set spec.controlPlane.etcd.manage to false" in cluster.rests("Blocked")

    sim.edit_rollout({"controlPlane": {"etcd": {"manage": False}}})
    cluster.complete()
    assert not any(call.what.to == "etcd" for call in sim.calls)
    assert (sim.most_vms, cluster.apiservers()) == (3, ["v1.34.3"] * 2)


def test_a_condemned_member_that_has_to_serve_on_gets_another_spare(sim, cluster):
    cluster.start(3)
    cluster.new_image()
    mend = sim.fault(Mishap(Trouble.REFUSED, status=500), "remove", times=10_000)
    sim.run_until(lambda: "out of the control plane" in cluster.message())
    victim = sim.cordons[0].name
    sim.model.delete(sim.pool, [sim.vm(D)])
    sim.cordon(victim, False)
    sim.run(SWEEP)
    mend()
    cluster.complete()
    assert when(cluster.promotions, E) < when(cluster.removals, victim)


def test_a_surge_that_got_no_reply_is_not_sent_again_while_a_member_is_down(sim, cluster):
    cluster.start(3)
    mend = sim.fault(Mishap(Trouble.REQUEST_LOST), "grow", times=10_000)
    cluster.new_image()
    sim.run_until(lambda: "grow" in names(sim.calls))
    cluster.etcd.kill(cluster.member(C))
    sim.run(SWEEP)
    mend()
    sim.run(2 * SWEEP)
    assert not sim.surges
    cluster.etcd.start(cluster.member(C))
    cluster.complete()


@pytest.mark.parametrize("reverted", [True, False])
def test_no_member_goes_in_the_stead_of_an_obsolete_spare_that_is_none(sim, cluster, reverted):
    cluster.start(1, joinTimeout="15m")
    cluster.join = lambda vm: Join.NO_LEARNER
    cluster.new_image()
    sim.run_until(lambda: B in sim.nodes)
    sim.mark(B, labels={"home": "yes"})
    pod = {"tolerations": [TOLERATION], "nodeSelector": {"home": "yes"}}
    add_replica_set(sim.api, "held", 1, budget={"maxUnavailable": 0}, pod=pod)
    sim.run(30)
    sim.mark(A, labels={"home": "yes"})  # Now only its budget holds the spare.
    cluster.new_image(None, number=1 if reverted else 3)
    if reverted:
        sim.delete_rollout("control")
    sim.run(3 * SWEEP)
    assert A not in names(sim.cordons)

    sim.set_budget("held", maxUnavailable=1)
    cluster.delete_when_told(B)
    sim.run_until(lambda: sim.vms_gone)
    assert (names(sim.vms_gone), sim.deletes) == ([B], [])


def test_a_late_member_goes_though_a_node_with_no_vm_still_shows_its_address(sim, cluster):
    cluster.start(failureLimit=1)
    cluster.join = lambda vm: Join.LAST_MOMENT
    cluster.new_image()
    sim.run_until(lambda: sim.deletes)
    spare = sim.api.get(NODES, D)
    ghost = {
        "metadata": {"name": "control00000z"},
        "spec": {"providerID": spare["spec"]["providerID"] + "5"},
        "status": {"addresses": [a for a in spare["status"]["addresses"] if "IP" in a["type"]]},
    }
    sim.api.create(NODES, ghost)
    sim.run_until(lambda: D in cluster.member_names())
    sim.run(3 * SWEEP)
    assert cluster.member_names() == [A, B, C]
