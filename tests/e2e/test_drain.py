"""The drain, against the real eviction API, scheduler and disruption controller."""

import itertools
from contextlib import suppress

from nodemolt.cluster.api import ATTACHMENTS, BUDGETS, NODES, PODS, ApiError, items
from nodemolt_lab.kube.objects import is_ready
from nodemolt_lab.plumbing.background import Background
from nodemolt_lab.sandbox.kubelets import NEVER_READY
from tests.e2e.evidence import message_for, phase_of, removals, wait_until_rolled, writes_to

OUT_OF_LOAD_BALANCERS = "node.kubernetes.io/exclude-from-external-load-balancers"


def apps_of(pods):
    return {pod["metadata"]["labels"]["app"] for pod in pods}


def at_deletion(sandbox, look):
    """Fills with what `look(node name)` finds at the moment that each VM's delete arrives."""
    found = {}
    with sandbox.cloud() as model:
        model.on_write.append(
            lambda write: found.update({vm.node_name: look(vm.node_name) for vm in write.removed})
        )
    return found


def pods_on(sandbox, node):
    return list(items(sandbox.api, PODS, fields=f"spec.nodeName={node}"))


def test_each_kind_of_pod_is_evicted_awaited_or_left_as_it_should_be(sandbox):
    api, workloads = sandbox.api, sandbox.workloads
    excluded = [{"namespace": "default", "name": "excluded"}]
    drain = {"excludePods": excluded, "unownedPods": "evict"}
    pool = sandbox.add_pool(size=1, spec={"drain": drain})
    [node] = pool.nodes
    workloads.deployment("web", 1)
    workloads.daemon_set("daemon")
    tolerations = {"tolerations": [{"operator": "Exists"}]}
    workloads.deployment("tolerant", 1, prefer_node=node, spec=tolerations)
    static = {"kubernetes.io/config.mirror": "hash"}
    workloads.bare_pod("mirror", annotations=static, spec={"nodeName": node})
    for name in ("bare", "excluded", "finished", "terminating"):
        workloads.bare_pod(name)
    sandbox.start()
    api.patch(PODS, "finished", {"status": {"phase": "Succeeded"}}, "default", "status")
    api.patch(PODS, "terminating", {"metadata": {"finalizers": ["example.com/hold"]}}, "default")
    api.delete(PODS, "terminating", "default")
    uids = {pod["metadata"]["labels"]["app"]: pod["metadata"]["uid"] for pod in items(api, PODS)}
    left = at_deletion(sandbox, lambda name: apps_of(pods_on(sandbox, name)))
    staying = {"daemon", "mirror", "excluded", "finished", "tolerant"}

    def only_the_terminating_pod_holds_it():
        pods = workloads.pods_on(node)
        first_tolerant_gone = all(pod["metadata"]["uid"] != uids["tolerant"] for pod in pods)
        return first_tolerant_gone and apps_of(pods) == staying | {"terminating"}

    pool.set_image("ubuntu-2")
    sandbox.wait_for(only_the_terminating_pod_holds_it)
    sandbox.wait_for(
        lambda: "default/terminating" in message_for(sandbox, pool, "PodsStopping"), "its name"
    )
    sandbox.mirrors["nodes"].catch_up()
    assert phase_of(pool.nodes[node]) == "upgradeDrainStarted"
    workloads.deployment("late", 1, spec=tolerations | {"nodeName": node})
    late = sandbox.wait_for(
        lambda: [e for e in removals(sandbox) if e.app == "late"], "its eviction"
    )
    sandbox.wait_for(
        lambda: {pod["metadata"]["uid"] for pod in workloads.pods("late")} - {late[0].uid}
    )
    api.patch(PODS, "terminating", {"metadata": {"finalizers": None}}, "default")
    sandbox.wait_for(lambda: left, "the VM's delete")

    assert left == {node: staying | {"late"}}
    first = [(app, "eviction", 201, uids[app], None) for app in ("bare", "tolerant", "web")]
    assert sorted(removals(sandbox)) == sorted([*first, late[0]])
    warnings = [line for line in sandbox.product.log.read_text().splitlines() if "WARN" in line]
    assert any("default/bare" in line for line in warnings)
    wait_until_rolled(sandbox, pool)


def test_a_vm_outlasts_its_pods_grace_periods_and_its_volumes(sandbox, lives):
    api, workloads = sandbox.api, sandbox.workloads
    own = sandbox.add_pool("Own", 1)
    capped = sandbox.add_pool("Capped", 1, spec={"drain": {"maxGracePeriod": "2s"}})
    patient = {"terminationGracePeriodSeconds": 600}
    workloads.stateful_set("db", 1, pool="own", shutdown_seconds=2, spec=patient)
    workloads.deployment("deaf", 1, pool="capped", shutdown_seconds=600, spec=patient)
    sandbox.start()
    old = {**own.nodes, **capped.nodes}

    def pods_and_disks(node):
        disks = [each for each in items(api, ATTACHMENTS) if each["spec"]["nodeName"] == node]
        return pods_on(sandbox, node) + disks

    assert sum(len(pods_and_disks(node)) for node in old) == 3
    left = at_deletion(sandbox, pods_and_disks)
    [attachment] = [each["metadata"]["name"] for each in items(api, ATTACHMENTS)]
    api.patch(ATTACHMENTS, attachment, {"metadata": {"finalizers": ["example.com/detaching"]}})

    own.set_image("ubuntu-2")
    capped.set_image("ubuntu-2")
    assert "data-db-0" in message_for(sandbox, own, "VolumesAttached")
    api.patch(ATTACHMENTS, attachment, {"metadata": {"finalizers": None}})
    wait_until_rolled(sandbox, own, capped)

    assert left == {node: [] for node in old}
    assert {(each.app, each.grace) for each in removals(sandbox)} == {("db", None), ("deaf", 2)}
    for node in old.values():
        states = lives[node["metadata"]["uid"]]
        before_evictions = next(s for s in states if phase_of(s) == "upgradeDrainReady")
        assert OUT_OF_LOAD_BALANCERS in before_evictions["metadata"]["labels"]


def test_refused_evictions_are_told_apart_and_only_force_goes_past_them(sandbox):
    api, workloads = sandbox.api, sandbox.workloads
    waiting = sandbox.add_pool("Waiting", 1, spec={"drain": {"handover": "never"}})
    forced = sandbox.add_pool("Forced", 1, spec={"drain": {"timeout": "2s", "onTimeout": "force"}})
    sandbox.add_pool("Elsewhere", 1, opt_in=False)
    workloads.deployment("web", 1, pool="waiting")
    workloads.deployment("ledger", 1, pool="forced")
    workloads.budget("ledger", 0)
    # An unready pod on another node has spent web's budget.
    workloads.deployment("sick", 1, pool="elsewhere", annotations={NEVER_READY: "true"})
    both = {"matchExpressions": [{"key": "app", "operator": "In", "values": ["web", "sick"]}]}
    metadata = {"name": "shared", "namespace": "default"}
    api.create(BUDGETS, {"metadata": metadata, "spec": {"selector": both, "maxUnavailable": 1}})
    sandbox.start()
    [web] = workloads.pods("web")

    def replies(app):
        return {(each.how, each.code) for each in removals(sandbox) if each.app == app}

    waiting.set_image("ubuntu-2")
    forced.set_image("ubuntu-2")
    spent = message_for(sandbox, waiting, "BudgetSpent")
    assert "default/shared" in spent
    assert web["metadata"]["name"] in spent
    assert replies("web") == {("eviction", 429)}

    workloads.budget("web", 1, name="second")
    overlap = message_for(sandbox, waiting, "BudgetsOverlap")
    assert "default/shared" in overlap
    assert "default/second" in overlap
    assert replies("web") == {("eviction", 429), ("eviction", 500)}
    assert workloads.fewest_ready["web"] == 1

    api.delete(BUDGETS, "shared", "default")
    wait_until_rolled(sandbox, waiting, forced)
    assert replies("web") == {("eviction", 429), ("eviction", 500), ("eviction", 201)}
    assert replies("ledger") == {("eviction", 429), ("delete", 200)}
    sandbox.wait_for(
        lambda: all(map(is_ready, [*workloads.pods("web"), *workloads.pods("ledger")]))
    )


def test_taints_that_another_writer_keeps_adding_all_survive(sandbox, lives):
    api = sandbox.api
    pool = sandbox.add_pool(size=1)
    [(name, node)] = pool.nodes.items()
    sandbox.workloads.deployment("web", 1)
    sandbox.start()
    added = []

    def add_taints():
        for number in itertools.count():
            if background.stopping.wait(0.03) or not (now := api.get(NODES, name)):
                return
            taint = {"key": f"example.com/other-{number}", "effect": "PreferNoSchedule"}
            guard = {"resourceVersion": now["metadata"]["resourceVersion"]}
            taints = [*now["spec"].get("taints", []), taint]
            with suppress(ApiError):
                api.patch(NODES, name, {"metadata": guard, "spec": {"taints": taints}})
                added.append(taint["key"])

    with Background() as background:
        background.start(add_taints)
        pool.set_image("ubuntu-2")
        wait_until_rolled(sandbox, pool)
    background.check()

    states = lives[node["metadata"]["uid"]]

    def last_taints():
        return {taint["key"] for taint in states[-1]["spec"]["taints"]}

    sandbox.wait_for(lambda: added[-1] in last_taints(), "the watch to catch up")
    assert last_taints() >= {*added, "DucklettUnschedable"}
    assert 409 in {each["responseStatus"]["code"] for each in writes_to(sandbox, "nodes")}
