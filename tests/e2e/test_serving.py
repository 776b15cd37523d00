"""Workloads keep serving under the real scheduler and the real controllers."""

import json
import re
import shlex
import socket
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from nodemolt.cluster.api import (
    DEPLOYMENTS,
    NETWORK_POLICIES,
    NODES,
    ROLLOUTS,
    SERVICES,
    Resource,
)
from nodemolt.rules.facts.orders import ABORT
from nodemolt.rules.facts.pods import HANDED_OVER
from nodemolt_lab.kube.objects import HOSTNAME, is_ready, labels_of
from nodemolt_lab.plumbing.process import LOOPBACK
from tests.e2e.apps import asking_for
from tests.e2e.evidence import message_for, removals, wait_until_rolled, writes_to

pytestmark = [pytest.mark.long, pytest.mark.starts_early, pytest.mark.timeout(600)]


def handed_over(sandbox):
    return [pod for pod in sandbox.workloads.pods("web") if HANDED_OVER in labels_of(pod)]


def test_a_node_stays_in_service_until_the_new_nodes_have_the_label_that_its_pod_needs(sandbox):
    pool, licence = sandbox.add_pool(size=1), {"example.com/licence": "held"}
    [old] = pool.nodes
    sandbox.api.patch(NODES, old, {"metadata": {"labels": licence}})
    sandbox.workloads.deployment("web", 1, spec={"nodeSelector": licence})
    sandbox.start()
    pool.set_image("ubuntu-2")
    assert "example.com/licence" in message_for(sandbox, pool, "NowhereToGo")
    assert (removals(sandbox), pool.nodes[old]["spec"].get("unschedulable")) == ([], None)

    [new] = sandbox.wait_for(lambda: pool.nodes.keys() - {old}, "the spare")
    sandbox.api.patch(NODES, new, {"metadata": {"labels": licence}})
    wait_until_rolled(sandbox, pool)
    assert sandbox.workloads.fewest_ready["web"] == 1


def test_a_handover_with_no_room_is_undone_and_quotes_the_scheduler(sandbox):
    pool = sandbox.add_pool(size=1, spec={"recoveryTimeout": "10s", "drain": {"timeout": "5s"}})
    term = {"topologyKey": "kubernetes.io/os", "labelSelector": {"matchLabels": {"app": "web"}}}
    alone = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    sandbox.workloads.deployment("web", 1, spec={"affinity": alone})
    sandbox.start()
    [pod] = sandbox.workloads.pods("web")
    pool.set_image("ubuntu-2")
    sandbox.wait_for(lambda: "anti-affinity" in message_for(sandbox, pool, "Unschedulable"))

    def is_undone():
        uids = [each["metadata"]["uid"] for each in sandbox.workloads.pods("web")]
        return pool.phase == "Blocked" and uids == [pod["metadata"]["uid"]]

    sandbox.wait_for(lambda: is_undone() and not handed_over(sandbox), "the undoing")
    assert (removals(sandbox), sandbox.workloads.fewest_ready["web"]) == ([], 1)
    sandbox.may_end_unfinished = True


def test_a_hard_spread_that_counts_the_cordoned_node_does_not_keep_its_vm(sandbox):
    pool = sandbox.add_pool(size=2, spec={"maxSurge": 1})
    rule = {"maxSkew": 1, "topologyKey": HOSTNAME, "whenUnsatisfiable": "DoNotSchedule"}
    rule |= {"labelSelector": {"matchLabels": {"app": "web"}}}
    sandbox.workloads.deployment("web", 4, spec={"topologySpreadConstraints": [rule]})
    sandbox.workloads.budget("web", 2)
    sandbox.start()
    refusals = set()
    sandbox.mirrors["pods"].listeners.append(
        lambda pod, _: refusals.update(
            c.get("message", "") for c in pod["status"].get("conditions", ())
        )
    )
    pool.set_image("ubuntu-2")
    sandbox.wait_for(pool.is_rolled, "the pool to roll", seconds=240)
    assert any("topology spread" in each for each in list(refusals))


def test_two_pools_take_one_pod_of_a_workload_at_a_time(sandbox):
    pools = [sandbox.add_pool(name, 1) for name in ("Left", "Right")]
    sandbox.workloads.stateful_set("db", 4)
    sandbox.workloads.deployment("web", 4)
    sandbox.start()
    sandbox.kubelets.pod_start_seconds = 1
    for pool in pools:
        pool.set_image("ubuntu-2")
    wait_until_rolled(sandbox, *pools)
    assert [sandbox.workloads.fewest_ready[app] for app in ("db", "web")] == [3, 3]


@pytest.mark.parametrize("trouble", ["kill", "abort", "scale", "delete"])
def test_a_handover_leaves_no_gap_and_no_extra_pod(sandbox, trouble):
    pool = sandbox.add_pool(size=1)
    sandbox.workloads.deployment("web", 1)
    sandbox.start()
    sandbox.kubelets.pod_start_seconds = 20
    pool.set_image("ubuntu-2")
    sandbox.wait_for(lambda: handed_over(sandbox), "the handover")
    if trouble == "kill":
        sandbox.product.start()
    elif trouble == "abort":
        sandbox.api.patch(ROLLOUTS, pool.name, {"metadata": {"annotations": {ABORT: "true"}}})
    elif trouble == "scale":
        sandbox.api.patch(DEPLOYMENTS, "web", {"spec": {"replicas": 2}}, "default")
    else:
        sandbox.api.delete(ROLLOUTS, pool.name)
    phase = {"abort": "Halted", "delete": None}.get(trouble, "UpToDate")

    def has_ended():
        ready = [is_ready(pod) for pod in sandbox.workloads.pods("web")]
        is_whole = ready == [True] * (1 + (trouble == "scale")) and not handed_over(sandbox)
        return is_whole and pool.phase == phase and len(pool.vms) == 1

    sandbox.wait_for(has_ended, "the handover to end", seconds=240)
    assert sandbox.workloads.fewest_ready["web"] >= 1


def test_critical_pods_leave_last_and_local_traffic_waits_for_the_load_balancer(sandbox):
    pool = sandbox.add_pool(size=1, spec={"drain": {"loadBalancerGrace": "10s"}})
    workloads = sandbox.workloads
    workloads.deployment("dns", 1, spec={"priorityClassName": "system-cluster-critical"})
    for app in ("ingress", "web"):
        workloads.deployment(app, 1)
    spec = {"type": "LoadBalancer", "externalTrafficPolicy": "Local", "ports": [{"port": 80}]}
    metadata = {"name": "ingress", "namespace": "default"}
    sandbox.api.create(
        SERVICES, {"metadata": metadata, "spec": spec | {"selector": {"app": "ingress"}}}
    )
    sandbox.start()
    pool.set_image("ubuntu-2")
    wait_until_rolled(sandbox, pool)
    assert [each.app for each in removals(sandbox)][-1] == "dns"
    assert set(workloads.fewest_ready.values()) == {1}


@contextmanager
def slow_cordons(sandbox, seconds):
    """The apiserver waits this long for an admission webhook that never answers."""
    with socket.create_server((LOOPBACK, 0)) as silent:
        is_cordon = "has(object.spec.unschedulable) && !has(oldObject.spec.unschedulable)"
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["nodes"]}
        webhook = {
            "name": "slow.example.com",
            "clientConfig": {"url": f"https://{LOOPBACK}:{silent.getsockname()[1]}/"},
            "rules": [rule | {"operations": ["UPDATE"]}],
            "matchConditions": [{"name": "cordon", "expression": is_cordon}],
            "failurePolicy": "Ignore",
            "timeoutSeconds": seconds,
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        }
        kind = "ValidatingWebhookConfiguration"
        body = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind}
        body |= {"metadata": {"name": "slow"}, "webhooks": [webhook]}
        sandbox.control_plane.kubectl("create", "--filename=-", stdin=json.dumps(body))
        try:
            yield
            silent.setblocking(False)
            silent.accept()[0].close()  # This fails if no cordon was held up.
        finally:
            sandbox.control_plane.kubectl("delete", kind, "slow")


def test_the_load_balancers_get_their_whole_grace_after_a_slow_cordon(sandbox):
    pool = sandbox.add_pool(size=1, spec={"drain": {"loadBalancerGrace": "15s"}})
    spec = {"type": "LoadBalancer", "ports": [{"port": 80}], "selector": {"app": "web"}}
    metadata = {"name": "web", "namespace": "default"}
    sandbox.api.create(SERVICES, {"metadata": metadata, "spec": spec})
    cordoned, deleted = [], []
    sandbox.mirrors["nodes"].listeners.append(
        lambda node, _: node["spec"].get("unschedulable") and cordoned.append(time.monotonic())
    )
    with sandbox.cloud() as model:
        model.on_write.append(lambda write: write.removed and deleted.append(time.monotonic()))
    with slow_cordons(sandbox, 7):
        sandbox.start()
        pool.set_image("ubuntu-2")
        wait_until_rolled(sandbox, pool)
    assert deleted[0] - cordoned[0] >= 13


def test_the_pods_of_a_controller_of_another_kind_go_one_at_a_time(sandbox):
    pool = sandbox.add_pool(size=2, spec={"maxSurge": 2, "canary": {"nodes": 0}})
    template = {"metadata": {"labels": {"app": "cache"}}, "spec": asking_for("1")}
    controller = {"metadata": {"name": "cache", "namespace": "default"}}
    controller["spec"] = {"replicas": 4, "template": template}
    sandbox.workloads.expect("cache", 4)
    sandbox.api.create(Resource("v1", "replicationcontrollers"), controller)
    sandbox.start()
    sandbox.kubelets.pod_start_seconds = 1
    pool.set_image("ubuntu-2")
    wait_until_rolled(sandbox, pool)
    assert sandbox.workloads.fewest_ready["cache"] == 3


def test_a_pod_is_not_handed_out_of_its_network_policy(sandbox):
    pool = sandbox.add_pool(size=1)
    sandbox.workloads.deployment("web", 1)
    sandbox.start()
    [pod] = sandbox.workloads.pods("web")
    policy = {"metadata": {"name": "web", "namespace": "default"}}
    policy["spec"] = {"podSelector": {"matchLabels": labels_of(pod)}}
    sandbox.api.create(NETWORK_POLICIES, policy)
    pool.set_image("ubuntu-2")
    wait_until_rolled(sandbox, pool)
    assert [each["verb"] for each in writes_to(sandbox, "pods")] == ["create"]


def test_a_cluster_that_has_given_up_pod_routes_rolls_after_the_runbooks_command(sandbox):
    pool, kubectl = sandbox.add_pool(size=1), sandbox.control_plane.kubectl
    [old] = pool.nodes
    route = {"type": "NetworkUnavailable", "status": "False", "reason": "RouteCreated"}
    condition = json.dumps({"status": {"conditions": [route]}})
    kubectl("patch", "node", old, "--subresource=status", "-p", condition)
    sandbox.start()
    pool.set_image("ubuntu-2")
    message_for(sandbox, pool, "NoRoute")
    runbook = (Path(__file__).parents[2] / "docs/runbook.md").read_text()
    [command] = re.findall(r"`kubectl (patch node NODE .*NetworkUnavailable.*)`", runbook)
    kubectl(*shlex.split(command.replace("NODE", old)))
    wait_until_rolled(sandbox, pool)
