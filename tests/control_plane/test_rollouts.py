"""nodemolt as its ServiceAccount, with real etcd members that do not back the apiserver."""

import shlex
from contextlib import suppress

import pytest
import yaml

from nodemolt.cluster.api import CONFIG_MAPS
from nodemolt_lab.plumbing.process import SandboxError
from nodemolt_lab.plumbing.tools import KUBERNETES
from nodemolt_lab.sandbox.kubeadm.pki import EtcdAuthority
from nodemolt_lab.sandbox.kubeadm.stand_in import FIRST_VERSION, NEXT_VERSION
from nodemolt_lab.sandbox.kubelets import Behaviour


def prepare(sandbox, size, **spec):
    kubeadm = sandbox.add_control_plane(size, spec=spec)
    kubeadm.add_image("ubuntu-2", NEXT_VERSION)
    return kubeadm, kubeadm.pool, kubeadm.etcd


def roll(sandbox, kubeadm):
    kubeadm.give_certificate()
    sandbox.start()
    kubeadm.pool.set_image("ubuntu-2")


def member_ids(etcd):
    return {each["ID"] for each in etcd.listed()}


def has_a_member_for_each_vm_and_no_other(kubeadm):
    return member_ids(kubeadm.etcd) == {kubeadm.member_on(vm).id for vm in kubeadm.pool.vms}


def test_a_lone_member_is_replaced(sandbox):
    kubeadm, pool, _ = prepare(sandbox, 1)
    roll(sandbox, kubeadm)
    sandbox.wait_for(pool.is_rolled)

    assert has_a_member_for_each_vm_and_no_other(kubeadm)
    assert kubeadm.apiserver_versions() == [NEXT_VERSION]
    assert "CoreDNS, kube-proxy" in pool.status["message"]


@pytest.mark.long
@pytest.mark.timeout(600)
def test_five_members_are_replaced(sandbox):
    kubeadm, pool, _ = prepare(sandbox, 5)
    roll(sandbox, kubeadm)
    sandbox.wait_for(pool.is_rolled, seconds=500)
    assert kubeadm.apiserver_versions() == [NEXT_VERSION] * 5
    assert has_a_member_for_each_vm_and_no_other(kubeadm)


def test_a_leader_hands_over_and_a_host_killed_after_its_delete_resumes(sandbox):
    kubeadm, pool, etcd = prepare(sandbox, 3)
    victim = pool.vms[0]
    leader = kubeadm.member_on(victim)
    etcd.make_leader(leader)
    killed, leaders = sandbox.product.kill_at("delete"), []
    with sandbox.cloud() as model:
        model.on_write.append(lambda write: write.removed and leaders.append(etcd.leader()))
    roll(sandbox, kubeadm)
    sandbox.wait_for(killed.is_set, "the first delete")

    sandbox.wait_for(lambda: victim not in pool.vms and not leader.running)
    assert leader.id in member_ids(etcd)
    assert leaders[0] is not leader

    pool.edit({"paused": True})  # One replacement is enough.
    sandbox.may_end_unfinished = True
    sandbox.product.start()
    sandbox.wait_for(lambda: victim.node_name not in pool.nodes and pool.phase == "Paused")
    assert len(pool.vms) == 3
    sandbox.wait_for(lambda: has_a_member_for_each_vm_and_no_other(kubeadm), "the member's removal")


@pytest.mark.parametrize("registers", [False, pytest.param(True, marks=pytest.mark.long)])
def test_a_failed_join_loses_its_learner_and_its_vm_is_left_to_a_person(sandbox, registers):
    kubeadm, pool, etcd = prepare(sandbox, 1, failureLimit=1)
    kubeadm.stops_at_learner.add("ubuntu-2")
    sandbox.kubelets.by_image["ubuntu-2"].joins = registers
    vms, members = pool.vms, member_ids(etcd)
    roll(sandbox, kubeadm)
    sandbox.wait_for(lambda: any(each.get("isLearner") for each in etcd.listed()), "the learner")
    spare = pool.vms[1]
    pool.edit({"joinTimeout": "8s"})
    pool.nudge()
    sandbox.wait_for(lambda: f"power {spare.node_name} off" in pool.status["message"], "the advice")
    assert (pool.vms[1].deleting, member_ids(etcd)) == (False, members)

    with sandbox.cloud() as model:
        model.power_off(spare)
        model.delete(pool.scale_set, [spare])
    pool.nudge()
    sandbox.wait_for(lambda: pool.phase == "Halted" and len(pool.vms) == 1, "the halt")
    pool.nudge()

    assert (pool.vms, member_ids(etcd)) == (vms, members)
    assert "kubeadm-certs" in pool.status["message"]


@pytest.mark.long
def test_a_spare_with_a_deleted_vms_address_does_not_take_its_dead_member(sandbox):
    kubeadm, pool, etcd = prepare(sandbox, 5, failureLimit=1, joinTimeout="20s")
    kubeadm.stops_at_learner.add("ubuntu-2")
    lost, members = pool.vms[4], member_ids(etcd)
    kubeadm.freed_addresses.append(kubeadm.member_on(lost).host)

    def lose_a_vm(write):
        if write.created:
            model.power_off(lost)
            model.delete(pool.scale_set, [lost])

    with sandbox.cloud() as model:
        model.on_write.append(lose_a_vm)
    roll(sandbox, kubeadm)
    sandbox.wait_for(lambda: pool.phase == "Halted" and len(pool.vms) == 4, "the spare to go")
    assert "is not an etcd member" in pool.status["message"]
    assert member_ids(etcd) == members


@pytest.mark.long
def test_an_abort_beside_a_lone_member_lets_the_join_end_before_the_delete(sandbox):
    kubeadm, pool, etcd = prepare(sandbox, 1)
    vms, members = pool.vms, member_ids(etcd)
    kubeadm.stops_at_learner.add("ubuntu-2")
    roll(sandbox, kubeadm)
    sandbox.wait_for(lambda: any(each.get("isLearner") for each in etcd.listed()), "the learner")
    sandbox.product.run("abort", pool.name, "--yes")
    sandbox.wait_for(lambda: "once its join has ended" in pool.status["message"], "the wait")
    spare = kubeadm.member_on(pool.vms[1])
    assert not pool.vms[1].deleting

    kubeadm.stops_at_learner.clear()
    sandbox.wait_for(lambda: pool.phase == "Halted" and pool.vms == vms, "the spare to go")
    assert (spare.promoted, member_ids(etcd)) == (True, members)
    assert etcd.leader() is kubeadm.member_on(vms[0])


@pytest.mark.long
@pytest.mark.parametrize("taken", ["the old one", "the new one"])
def test_one_of_two_voters_is_removed_before_anothers_delete_stops_it(sandbox, taken):
    kubeadm, pool, etcd = prepare(sandbox, 1, minReady="10m")
    sandbox.may_end_unfinished = True
    roll(sandbox, kubeadm)
    sandbox.wait_for(lambda: pool.status.get("reason") == "MinReady" and len(etcd.listed()) == 2)
    sandbox.wait_for(lambda: not any(each.get("isLearner") for each in etcd.listed()), "the voter")
    going, staying = pool.vms if taken == "the old one" else reversed(pool.vms)
    doomed, last = kubeadm.member_on(going), kubeadm.member_on(staying)
    with sandbox.cloud() as model:
        model.delete_seconds = lambda vm: 600
        model.delete(model.scale_set_of(going), [going])
    pool.nudge()

    sandbox.wait_for(lambda: doomed.id not in member_ids(etcd), "the member's removal")
    assert (going.name in {vm.name for vm in pool.vms}, etcd.leader()) == (True, last)


@pytest.mark.long
def test_a_spare_that_is_given_back_is_no_member_by_its_vms_delete(sandbox):
    kubeadm, pool, etcd = prepare(sandbox, 3, minReady="10m")
    vms, members, at_delete = pool.vms, member_ids(etcd), []
    with sandbox.cloud() as model:
        model.on_write.append(lambda write: write.removed and at_delete.append(member_ids(etcd)))
    roll(sandbox, kubeadm)
    sandbox.wait_for(lambda: sum(not e.get("isLearner") for e in etcd.listed()) == 4, "the voter")
    sandbox.product.run("abort", pool.name, "--yes")
    sandbox.wait_for(lambda: pool.phase == "Halted" and pool.vms == vms, "the spare to go")
    assert at_delete == [members]


def test_the_real_apiserver_shows_each_cause_that_stops_a_surge(sandbox):
    kubeadm, pool, _ = prepare(sandbox, 1, controlPlane={"etcd": {"manage": False}})
    kubeadm.add_image("ubuntu-2", "v1.34.8")
    config = sandbox.api.get(CONFIG_MAPS, "kubeadm-config", "kube-system")["data"]

    def configure(**fields):
        text = yaml.safe_dump(yaml.safe_load(config["ClusterConfiguration"]) | fields)
        patch = {"data": {"ClusterConfiguration": text}}
        sandbox.api.patch(CONFIG_MAPS, "kubeadm-config", patch, "kube-system")

    def is_blocked(reason):
        pool.nudge()
        sandbox.wait_for(lambda: pool.status.get("reason") == reason, reason)
        assert (pool.phase, len(pool.vms)) == ("Blocked", 1)
        return pool.status["message"]

    roll(sandbox, kubeadm)
    assert "Set it to true" in is_blocked("EtcdMismatch")
    configure(etcd={"external": {"endpoints": ["https://etcd.invalid:2379"]}})
    assert "runs an etcd pod" in is_blocked("ForeignEtcd")

    configure(featureGates={"EtcdLearnerMode": False})
    pool.edit({"controlPlane": {"etcd": {"manage": True}}})
    sandbox.init()
    command = shlex.split(is_blocked("KubeletBindingMissing").partition("run: kubectl ")[2])
    kubectl = sandbox.control_plane.kubectl
    kubectl(*command)
    try:
        proxy = ("get", "nodes", "--subresource=proxy", "--as=kube-apiserver-kubelet-client")
        sandbox.wait_for(lambda: is_allowed(kubectl, proxy), "the binding to take effect")
        is_blocked("NoLearnerMode")
    finally:
        kubectl("delete", *command[1:3])
    sandbox.may_end_unfinished = True


def is_allowed(kubectl, request):
    with suppress(SandboxError):
        return kubectl("auth", "can-i", *request).strip() == "yes"
    return False


@pytest.mark.long
def test_a_kubelet_is_judged_by_the_real_apiservers_own_version(sandbox):
    minor = int(KUBERNETES.split(".")[1])
    sandbox.kubelets.by_image["ubuntu-2"] = Behaviour(kubelet_version=f"v1.{minor + 2}.0")
    pool = sandbox.add_pool(size=2, spec={"maxUnavailable": 2, "canary": {"nodes": 0}})
    vms = pool.vms
    sandbox.start()
    pool.set_image("ubuntu-2")
    sandbox.wait_for(lambda: pool.phase == "Halted", "the halt")
    assert f"newer than the oldest apiserver (v{KUBERNETES}" in pool.status["message"]
    assert pool.vms == vms
    sandbox.may_end_unfinished = True


def test_each_fault_of_the_certificate_or_of_etcd_is_named_before_any_surge(sandbox):
    kubeadm, pool, etcd = prepare(sandbox, 3)
    vms, (_, second, third) = pool.vms, etcd.members.values()
    good, foreign = etcd.authority.issue("nodemolt"), EtcdAuthority().issue("nodemolt")

    def says(phase, *words):
        pool.nudge()
        sandbox.wait_for(
            lambda: pool.phase == phase and all(w in pool.status["message"] for w in words),
            f"{phase}: {words}",
        )
        assert (pool.vms, kubeadm.configured_version()) == (vms, FIRST_VERSION)

    kubeadm.give_certificate(etcd.authority.issue("nodemolt", days=10))
    sandbox.start()
    says("UpToDate", "valid only until", "nodemolt etcd-certificate")

    sandbox.control_plane.kubectl("-n", "nodemolt-system", "delete", "secret", "nodemolt-etcd")
    pool.set_image("ubuntu-2")
    says("Blocked", "nodemolt-system/nodemolt-etcd does not exist")
    for credentials, words in [
        (foreign, "from the CA in ca.crt"),
        (foreign._replace(ca=good.ca), "refused our client certificate"),
        (good._replace(key=foreign.key), "no matching certificate"),
        (etcd.authority.issue("nodemolt", days=-1), "expired on"),
    ]:
        kubeadm.give_certificate(credentials)
        says("Blocked", words, "nodemolt-system/nodemolt-etcd")

    etcd.make_leader(third)
    etcd.kill(second)
    kubeadm.give_certificate(good)
    says("Blocked", f"{second.name} does not answer at {second.url}")

    etcd.start(second)
    pool.nudge()
    sandbox.wait_for(lambda: len(pool.vms) == 4, "the surge, once nothing blocks it")
    sandbox.may_end_unfinished = True


@pytest.mark.breaks_promises
def test_the_auditor_hears_of_a_member_removed_before_its_drain(sandbox):
    kubeadm, pool, etcd = prepare(sandbox, 2)
    sandbox.init()
    etcd.remove(kubeadm.member_on(pool.vms[1]))
    found = sandbox.wait_for(sandbox.verdict, "a violation")
    assert ("P4", "before the drain") in {(each.promise, each.check) for each in found}
