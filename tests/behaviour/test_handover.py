"""A pod that its Deployment cannot do without gets its successor first."""

import pytest

from nodemolt.cluster.api import (
    DEPLOYMENTS,
    NETWORK_POLICIES,
    PODS,
    REPLICA_SETS,
    SERVICES,
    STATEFUL_SETS,
)
from nodemolt_lab.memory import add_budget, add_deployment, add_stateful_set, writing_to
from nodemolt_lab.simulation import Mishap, Trouble
from nodemolt_lab.simulation.images import Flaw
from tests.behaviour.bed import SWEEP, A, is_ready, labels, names
from tests.behaviour.serving import Served, plan_of, scale


def lone(sim, replicas=1, start_seconds=20, policy=(), **options):
    sim.start(2, **dict(policy))
    with sim.placing_on(A):
        add_deployment(sim.api, "web", replicas, **options)
    sim.run(10)
    sim.pod_start_seconds = lambda pod, machine: start_seconds
    return Served(sim, "web")


def is_whole(sim, replicas=1):
    owners = [[each["kind"] for each in p["metadata"]["ownerReferences"]] for p in sim.pods("web")]
    marked = [p for p in sim.pods("web") if "nodemolt" in str(p["metadata"])]
    return owners == [["ReplicaSet"]] * replicas and not marked


@pytest.mark.parametrize(
    ("replicas", "budget"),
    [(1, None), (1, {"minAvailable": 1}), (1, {"maxUnavailable": 1}), (3, {"minAvailable": 3})],
)
def test_it_never_has_fewer_ready_pods_and_never_two_more(sim, replicas, budget):
    web = lone(sim, replicas, budget=budget)
    spec = sim.api.get(DEPLOYMENTS, "web", "default")["spec"]
    sim.roll()
    assert (web.fewest, web.most) == (replicas, replicas + 1)
    assert (len(sim.evictions), sim.pod_deletes, is_whole(sim, replicas)) == (replicas, [], True)
    assert sim.api.get(DEPLOYMENTS, "web", "default")["spec"] == spec
    assert not sim.alarms()


def test_the_pod_that_is_let_go_is_owned_by_its_deployment(sim):
    lone(sim)
    sim.roll()
    [owner] = sim.pod_patches[0].what["metadata"]["ownerReferences"]
    assert (owner["kind"], owner["name"], owner.get("controller")) == ("Deployment", "web", None)


def test_a_budget_that_many_workloads_share_does_not_hide_a_lone_pod(sim):
    web = lone(sim)
    add_deployment(sim.api, "other", 3)
    add_budget(sim.api, "all", "", {"selector": {}, "maxUnavailable": 1})
    sim.roll()
    assert web.fewest == 1


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"strategy": {"type": "Recreate"}}, "never runs an extra pod"),
        ({"strategy": {"rollingUpdate": {"maxSurge": 0}}}, "never runs an extra pod"),
        ({"annotations": {"nodemolt.dev/handover": "false"}}, "nodemolt.dev/handover: false"),
        ({"pod": writing_to("/var/log/web")}, "can write to /var/log/web"),
        ({"policy": {"drain": {"handover": "never"}}}, "drain.handover is never"),
    ],
)
def test_what_may_not_run_twice_is_evicted_and_plan_says_so(sim, options, why):
    web = lone(sim, **options)
    sim.edit_rollout({"paused": True})
    sim.new_image()
    warnings = {each.reason: each.message for each in plan_of(sim)[A].warnings}
    assert why in warnings["DownForOneStart"]

    sim.edit_rollout({"paused": False})
    sim.complete()
    assert (sim.pod_patches, web.most, web.fewest) == ([], 1, 0)


def test_a_pod_with_a_volume_for_one_node_is_not_handed_over(sim):
    add_stateful_set(sim.api, "db", zones=[""])
    sim.api.delete(STATEFUL_SETS, "db", "default")
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "data-db-0"}}
    lone(sim, pod={"volumes": [volume]})
    sim.roll()
    assert (sim.pod_patches, sim.evicted_apps()) == ([], ["web"])


def test_a_pod_is_not_handed_out_of_its_service(sim):
    lone(sim)
    spec = {"selector": {"app": "web", "pod-template-hash": "1"}}
    sim.api.create(SERVICES, {"metadata": {"name": "web", "namespace": "default"}, "spec": spec})
    sim.roll()
    assert (sim.pod_patches, sim.evicted_apps()) == ([], ["web"])


BY_HASH = {"podSelector": {"matchLabels": {"pod-template-hash": "1"}}}
BY_APP = {"podSelector": {"matchLabels": {"app": "web"}}}


@pytest.mark.parametrize(
    ("spec", "is_handed_over"),
    [
        (BY_HASH, False),
        ({"podSelector": {}, "ingress": [{"from": [{"ipBlock": {}}, BY_HASH]}]}, False),
        ({"podSelector": {}, "egress": [{}, {"to": [BY_HASH]}]}, False),
        (BY_APP | {"ingress": [{"from": [BY_APP]}]}, True),
    ],
)
def test_a_pod_is_not_handed_out_of_a_network_policy(sim, spec, is_handed_over):
    lone(sim)
    metadata = {"name": "web", "namespace": "default"}
    sim.api.create(NETWORK_POLICIES, {"metadata": metadata, "spec": spec})
    sim.roll()
    assert bool(sim.pod_patches) == is_handed_over


@pytest.mark.parametrize(
    "budget",
    [
        {"maxUnavailable": 0},
        {"minAvailable": "100%"},
        {"minAvailable": 1, "selector": {"matchLabels": {"pod-template-hash": "1"}}},
    ],
)
def test_a_budget_that_forbids_it_still_blocks(sim, budget):
    web = lone(sim, budget=budget)
    sim.new_image()
    assert "PodDisruptionBudget default/web" in sim.comes_to_rest("Blocked")
    assert (sim.pod_patches, web.fewest) == ([], 1)


def test_a_slow_successor_is_waited_for_past_the_drains_timeout(sim):
    web = lone(sim, start_seconds=500)
    sim.roll()
    assert (web.fewest, sim.uncordons) == (1, [])


def test_a_successor_that_the_image_makes_sick_is_undone_with_no_gap(sim):
    web = lone(sim)
    old = sim.pod_name("web")
    sim.new_image(flaw=Flaw.SICKENS)
    assert "not Ready" in sim.comes_to_rest("Halted")
    assert (sim.pod_name("web"), web.fewest, is_whole(sim)) == (old, 1, True)


def test_a_successor_that_finds_no_room_is_undone_and_the_scheduler_is_quoted(sim):
    container = {"name": "main", "image": "web", "resources": {"requests": {"cpu": "5"}}}
    sim.start(1)
    add_deployment(sim.api, "web", 1, pod={"containers": [container]})
    sim.run(10)
    web = Served(sim, "web")
    add_deployment(sim.api, "queued", 1, pod={"containers": [container]})
    sim.new_image()
    assert "Insufficient cpu" in sim.comes_to_rest("Blocked")
    assert (sim.status["reason"], web.fewest, is_whole(sim)) == ("Unschedulable", 1, True)


@pytest.mark.parametrize("ending", ["abort", "delete", "revert", "scale to 0", "scale to 2"])
def test_whatever_ends_it_half_way_leaves_no_extra_pod(sim, ending):
    web = lone(sim, start_seconds=200, budget={"minAvailable": 1})
    sim.new_image()
    sim.run_until(lambda: sim.pod_patches)
    if ending == "abort":
        sim.edit_rollout(annotations={"nodemolt.dev/aborted": "true"})
    elif ending == "delete":
        sim.delete_rollout()
    elif ending == "revert":
        sim.set_image(1)
    else:
        scale(sim, "web", int(ending[-1]))
    sim.run(15 * SWEEP)
    sim.settle()
    replicas = sim.api.get(REPLICA_SETS, "web-1", "default")["spec"]["replicas"]
    assert is_whole(sim, replicas)
    assert (web.fewest, all(map(is_ready, sim.pods("web")))) == (min(replicas, 1), True)


@pytest.mark.parametrize("trouble", [Trouble.DIES_BEFORE, Trouble.DIES_AFTER, Trouble.REPLY_LOST])
@pytest.mark.parametrize(
    ("verb", "subject"),
    [
        ("create", "leases/evictions"),
        ("patch", "pods"),
        ("replace", "leases/evictions"),
        ("evict", "pods"),
    ],
)
def test_it_survives_a_death_at_each_of_its_writes(sim, trouble, verb, subject):
    web = lone(sim)
    sim.fault(Mishap(trouble), verb, subject)
    sim.roll()
    assert (web.fewest, web.most, is_whole(sim)) == (1, 2, True)


def test_a_patch_that_lands_after_its_drain_was_called_off_is_undone(sim):
    web = lone(sim)
    sim.fault(Mishap(Trouble.STALLS_BEFORE, 400), "patch", "pods")
    sim.new_image()
    sim.run_until(lambda: "patch" in names(c for c in sim.calls if "pods/" in c.what.subject))
    sim.set_image(1)
    sim.run(600)
    assert "nodemolt.dev/handed-over" not in labels(sim.pods("web")[0])
    assert (web.fewest, is_whole(sim)) == (1, True)


def test_a_webhook_that_refuses_the_patch_is_named_with_the_way_out(sim):
    web = lone(sim)
    sim.fault(Mishap(Trouble.REFUSED, status=403), "patch", "pods", times=10_000)
    sim.new_image()
    assert "nodemolt.dev/handover=false" in sim.comes_to_rest("Blocked")
    assert web.fewest == 1


def test_another_deployments_pods_under_the_same_selector_do_not_count(sim):
    web = lone(sim)
    add_deployment(sim.api, "web-canary", 0)
    spec = {"replicas": 1, "template": {"metadata": {"labels": {"track": "shared"}}}}
    sim.api.patch(REPLICA_SETS, "web-canary-1", {"spec": spec}, "default")
    selector = {"matchLabels": None, "matchExpressions": [{"key": "app", "operator": "Exists"}]}
    sim.api.patch(DEPLOYMENTS, "web", {"spec": {"selector": selector}}, "default")
    sim.api.patch(DEPLOYMENTS, "web-canary", {"spec": {"replicas": 1}}, "default")
    sim.run(30)
    sim.roll()
    assert web.fewest == 1


def test_a_pod_with_an_inline_disk_is_not_handed_over(sim):
    web = lone(sim, pod={"volumes": [{"name": "data", "iscsi": {"lun": 0}}]})
    sim.roll()
    assert (sim.pod_patches, web.most) == ([], 1)


def test_a_pod_that_is_protected_half_way_is_taken_back(sim):
    lone(sim, start_seconds=200)
    sim.new_image()
    sim.run_until(lambda: sim.pod_patches)
    protected = {"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}}
    sim.api.patch(PODS, sim.pod_patches[0].name, protected, "default")
    sim.run(SWEEP)
    assert is_whole(sim)


def test_a_pod_that_cannot_be_taken_back_is_evicted_once_its_successor_serves(sim):
    web = lone(sim, start_seconds=200)
    sim.new_image()
    sim.run_until(lambda: sim.pod_patches)
    sim.fault(Mishap(Trouble.REFUSED, status=403), "patch", "pods", times=10_000)
    sim.edit_rollout(annotations={"nodemolt.dev/aborted": "true"})
    sim.run(30 * SWEEP)
    assert sim.pod_patches[0].name in names(sim.evictions)
    assert (web.fewest, sim.phase) == (1, "Halted")


def test_a_patch_that_lands_after_its_rollout_has_gone_is_undone(sim):
    web = lone(sim)
    sim.fault(Mishap(Trouble.STALLS_BEFORE, 400), "patch", "pods")
    sim.new_image()
    sim.run_until(lambda: "patch" in names(c for c in sim.calls if "pods/" in c.what.subject))
    sim.delete_rollout()
    sim.run_until(lambda: not sim.rollout)
    assert not sim.pod_patches
    sim.run(600)
    assert (len(sim.pod_patches), web.fewest, is_whole(sim)) == (2, 1, True)
