"""A pod keeps its control plane node while the real scheduler has no other room for it."""

import pytest

from nodemolt.cluster.api import NODES
from nodemolt.rules.facts.nodes import STALE
from nodemolt_lab.kube.kubeadm import TOLERATION
from nodemolt_lab.kube.objects import is_ready, node_of
from tests.control_plane.test_rollouts import has_a_member_for_each_vm_and_no_other, prepare, roll
from tests.e2e.apps import asking_for
from tests.e2e.evidence import removals, wait_until_rolled

pytestmark = [pytest.mark.long, pytest.mark.starts_early, pytest.mark.timeout(600)]


def test_a_spare_member_with_no_room_is_given_back_until_a_worker_has_some(sandbox):
    kubeadm, pool, _ = prepare(sandbox, 1)
    vms, workloads, spares = pool.vms, sandbox.workloads, []
    workloads.stateful_set("db", 1, spec=asking_for("5") | {"tolerations": [TOLERATION]})

    def make_spares_small(vm, node):
        if vm.image_name == "ubuntu-2":
            node["status"]["allocatable"]["cpu"] = "4"
            spares.append(vm)

    sandbox.kubelets.before_registering.append(make_spares_small)
    roll(sandbox, kubeadm)
    sandbox.wait_for(lambda: spares, "the spare")
    sandbox.wait_for(lambda: pool.phase == "Blocked" and pool.vms == vms, "the spare to go")
    assert "default/db-0 has no room" in pool.status["message"]
    assert (removals(sandbox), len(spares)) == ([], 1)
    sandbox.wait_for(lambda: has_a_member_for_each_vm_and_no_other(kubeadm), "the member's removal")

    sandbox.add_pool(size=1, opt_in=False)
    sandbox.product.run("retry", pool.name)  # Unasked, it tries again only after a minute.
    wait_until_rolled(sandbox, pool)
    assert [is_ready(pod) for pod in workloads.pods("db")] == [True]


def preferring_workers():
    away = {"key": "node-role.kubernetes.io/control-plane", "operator": "DoesNotExist"}
    wish = [{"weight": 100, "preference": {"matchExpressions": [away]}}]
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": wish}}
    return {"tolerations": [TOLERATION], "affinity": affinity}


def test_a_members_vm_stays_while_its_pod_starts_slowly_on_a_stale_worker(sandbox):
    kubeadm, pool, _ = prepare(sandbox, 1, recoveryTimeout="40s")
    [old], workloads = pool.vms, sandbox.workloads
    workloads.stateful_set("db", 1, spec=preferring_workers())
    workers = sandbox.add_pool(size=1, opt_in=False)
    [worker] = workers.nodes
    sandbox.api.patch(NODES, worker, {"metadata": {"labels": {STALE: "true"}}})
    sandbox.kubelets.pod_start_seconds = 32
    roll(sandbox, kubeadm)
    sandbox.wait_for(lambda: old.deleting or old not in pool.vms, "the delete")
    [pod] = workloads.pods("db")
    assert (node_of(pod), is_ready(pod)) == (worker, True)
    wait_until_rolled(sandbox, pool)


def test_a_last_ready_pod_does_not_follow_its_replica_to_a_sick_worker(sandbox):
    kubeadm, pool, _ = prepare(sandbox, 1, recoveryTimeout="10s", drain={"timeout": "10s"})
    sandbox.workloads.stateful_set("db", 2, spec=preferring_workers())
    sandbox.settle()
    [worker] = sandbox.add_pool(size=1, opt_in=False).nodes
    sandbox.kubelets.sicken(worker)
    sandbox.may_end_unfinished = True
    roll(sandbox, kubeadm)

    def is_decided():
        assert len(removals(sandbox)) < 2
        return pool.phase == "Blocked" and "last Ready pod" in pool.status["message"]

    sandbox.wait_for(is_decided, "the pool to block", seconds=240)
    assert sorted(map(is_ready, sandbox.workloads.pods("db"))) == [False, True]
