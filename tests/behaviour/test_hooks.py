import json
from collections import Counter
from itertools import count

import pytest

from nodemolt.cluster.api import CRON_JOBS, NAMESPACES, NODES, PODS, ROLLOUTS
from nodemolt_lab.kube.objects import HOOKS_NAMESPACE
from nodemolt_lab.memory import add_job_pod, add_replica_set
from nodemolt_lab.simulation.invocation import Mishap, Trouble
from nodemolt_lab.simulation.team import env_of
from tests.behaviour.bed import NO_TRAFFIC, A, B, C, D, labels, names, when

POINTS = ("afterJoin", "beforeDrain", "afterDrain")


def start(sim, team, *points, size=2, **policy):
    sim.start(size, hooks=[team.hook(at, at.lower()) for at in points], **policy)
    add_replica_set(sim.api, "web", size)


def ran(team):
    return [(env_of(job)["HOOK"], env_of(job)["NODE_NAME"]) for _, job in team.jobs]


def test_each_runs_once_in_its_place_with_the_nodes_name(sim, team):
    start(sim, team, *POINTS)
    team.job_seconds = lambda job: 40
    sim.new_image()
    sim.run_until(lambda: team.jobs[1:])
    assert (sim.cordoned(), NO_TRAFFIC in labels(sim.nodes[A])) == ([A], False)
    sim.complete(2)
    assert ran(team) == [*zip(POINTS * 2, (C, A, A, D, B, B), strict=True)]
    joined, before, after = (at + 40 for at, _ in team.jobs[:3])
    assert joined <= when(sim.cordons, A) < before <= sim.evictions[0].at < after - 40
    assert (after <= when(sim.deletes, A), sim.alarms()) == (True, set())


@pytest.mark.parametrize("trouble", [Trouble.DIES_BEFORE, Trouble.DIES_AFTER, Trouble.REPLY_LOST])
def test_each_runs_once_across_crashes(sim, team, trouble):
    start(sim, team, *POINTS)
    calls = count()

    def mishap(attempt):
        is_hooks = attempt.verb == "create" and attempt.subject.startswith("jobs/")
        return Mishap(trouble) if is_hooks and next(calls) % 2 == 0 else None

    sim.host.mishap = mishap
    sim.new_image()
    sim.complete(2, within=7200)
    assert list(Counter(ran(team)).values()) == [1] * 6


def test_a_failed_join_hook_is_a_failed_replacement(sim, team):
    start(sim, team, *POINTS, failureLimit=2)
    team.job_succeeds = lambda job: False
    sim.new_image()
    message = sim.comes_to_rest("Halted")
    assert f"kubectl logs -n nodemolt-hooks job/{team.jobs[-1][1]['metadata']['name']}" in message
    assert (sim.status["reason"], sim.vm_names()) == ("HookFailed", [A, B])
    assert ran(team) == [("afterJoin", C), ("afterJoin", D)]


def test_a_failed_join_hook_does_not_hurry_the_delete_of_a_vm_that_lost_its_node(sim, team):
    start(sim, team, "afterJoin", joinTimeout="10m")
    team.job_succeeds, team.job_seconds = lambda job: False, lambda job: 20
    sim.new_image()
    sim.run_until(lambda: team.jobs)
    sim.api.delete(NODES, C)
    sim.run_until(lambda: sim.deletes)
    assert when(sim.deletes, C) - sim.surges[0].at >= 599


@pytest.mark.parametrize("point", POINTS[1:])
@pytest.mark.parametrize("how", ["fails", "hangs"])
def test_a_failed_drain_hook_blocks_that_node_until_a_retry(sim, team, point, how):
    start(sim, team, point, size=3)
    broken = {A}
    team.job_succeeds = lambda job: env_of(job)["NODE_NAME"] not in broken
    if how == "hangs":
        team.job_seconds = lambda job: 5 if team.job_succeeds(job) else 10**6
    sim.new_image()
    assert f"{A} failed its {point} hook" in sim.comes_to_rest("Blocked")
    assert (names(sim.deletes), sim.cordoned(), ran(team).count((point, A))) == ([B, C], [], 1)
    broken.clear()
    sim.retry()
    sim.complete(3)


def test_a_dead_node_skips_its_drain_hooks(sim, team):
    start(sim, team, *POINTS[1:], size=4)
    sim.run(15)
    sim.cluster.kubelets.stop(A)
    sim.run(1000)
    sim.roll()
    assert {node for _, node in ran(team)} == {B, C, D}


@pytest.mark.parametrize("begun", [1, 2, 3])
def test_a_vm_whose_node_someone_deletes_stays_for_each_drain_hook(sim, team, begun):
    points = ("beforeDrain", "beforeDrain", "afterDrain", "afterDrain")
    sim.start(1, hooks=[team.hook(at, f"hook-{n}") for n, at in enumerate(points)])
    team.job_seconds = lambda job: 200
    sim.new_image()
    sim.run_until(lambda: len(team.jobs) == begun)
    sim.api.delete(NODES, A)
    sim.complete(1)
    assert ran(team) == [(at, A) for at in points]
    assert when(sim.deletes, A) >= team.jobs[-1][0] + 200


def fail_without_its_node(sim, team, node):
    team.job_seconds, team.job_succeeds = lambda job: 200, lambda job: False
    sim.run_until(lambda: team.jobs)
    sim.api.delete(NODES, node)
    sim.run(3600)
    assert f"{node} failed its beforeDrain hook" in sim.message
    assert ("nodemolt retry workers" in sim.message, sim.deletes) == (True, [])
    team.job_succeeds = lambda job: True


def test_a_vm_with_no_node_stays_until_a_retry_of_its_failed_hook(sim, team):
    start(sim, team, "beforeDrain")
    sim.new_image()
    fail_without_its_node(sim, team, A)
    sim.retry()
    sim.complete(2)


def test_a_spare_with_no_node_stays_for_its_failed_hook(sim, team):
    start(sim, team, "beforeDrain", size=1, minReady="2m")
    image = sim.new_image()
    sim.run_until(lambda: B in sim.nodes)
    sim.edit_rollout(annotations={"nodemolt.dev/aborted": json.dumps({"image": image})})
    fail_without_its_node(sim, team, B)


def test_a_hooks_pod_holds_no_node(sim, team):
    start(sim, team, "afterJoin")
    add_job_pod(sim.api, "hook", pod={"nodeName": A}, namespace=HOOKS_NAMESPACE)
    [pod] = sim.pods("hook")
    marked = {"metadata": {"labels": {"nodemolt.dev/hook": "afterJoin"}}}
    sim.api.patch(PODS, pod["metadata"]["name"], marked, HOOKS_NAMESPACE)
    sim.roll()
    assert "hook" not in sim.evicted_apps()


@pytest.mark.parametrize(
    ("resource", "name", "patch", "said"),
    [
        (CRON_JOBS, "afterjoin", None, "There is no CronJob nodemolt-hooks/afterjoin"),
        (CRON_JOBS, "afterjoin", {"spec": {"suspend": False}}, "Set its spec.suspend to true"),
        (NAMESPACES, HOOKS_NAMESPACE, {"metadata": {"labels": None}}, "baseline Pod Security"),
    ],
)
def test_one_that_cannot_run_starts_nothing(sim, team, resource, name, patch, said):
    start(sim, team, "afterJoin")
    namespace = HOOKS_NAMESPACE if resource.namespaced else None
    if patch:
        sim.api.patch(resource, name, patch, namespace)
    else:
        sim.api.delete(resource, name, namespace)
    sim.new_image()
    assert said in sim.comes_to_rest("Blocked")
    assert (sim.status["reason"], sim.surges) == ("HookUnusable", [])


@pytest.mark.parametrize("point", POINTS)
def test_a_job_that_the_cluster_refuses_blames_no_image(sim, team, point):
    start(sim, team, point, onFailure="rollback", failureLimit=1)
    mend = sim.fault(Mishap(Trouble.REFUSED, status=403), "create", "jobs/", times=10**4)
    sim.new_image()
    sim.run(3600)
    assert (sim.phase, sim.status["reason"], sim.deletes) == ("Blocked", "HookUnusable", [])
    assert "answered 403" in sim.message
    mend()
    sim.complete(2)
    assert sim.image_writes == []


def test_an_abort_sends_no_pod_back_to_a_node_that_its_last_hook_is_retiring(sim, team):
    start(sim, team, "afterDrain")
    team.job_seconds = lambda job: 300
    image = sim.new_image()
    sim.run_until(lambda: team.jobs)
    sim.edit_rollout(annotations={"nodemolt.dev/aborted": json.dumps({"image": image})})
    sim.comes_to_rest("Halted")
    assert (sim.uncordons, sim.vm_names()) == ([], [B, C])


@pytest.mark.parametrize("trouble", ["gone", "fails"])
def test_a_broken_hook_does_not_keep_the_spare_of_a_deleted_rollout(sim, team, trouble):
    start(sim, team, "beforeDrain", "afterDrain")
    sim.new_image()
    sim.run_until(lambda: sim.joins[2:])
    if trouble == "gone":
        sim.api.delete(CRON_JOBS, "beforedrain", HOOKS_NAMESPACE)
    else:
        team.job_succeeds = lambda job: False
    sim.delete_rollout()
    sim.run_until(lambda: sim.rollout is None)
    assert sim.vm_names() == [A, B]


def test_a_job_that_outlives_its_rollout_is_not_taken_for_the_next_ones(sim, team):
    start(sim, team, "beforeDrain", maxSurge=0, maxUnavailable=1)
    spec, team.job_seconds = sim.rollout["spec"], lambda job: 100
    sim.new_image()
    sim.run_until(lambda: team.jobs)
    sim.delete_rollout()
    sim.run_until(lambda: not sim.rollout)
    sim.run(350)
    sim.api.create(ROLLOUTS, {"metadata": {"name": "workers"}, "spec": spec})
    sim.complete(2)
    assert ran(team).count(("beforeDrain", A)) == 2


def test_a_node_is_not_given_back_at_its_hook_because_the_pools_max_has_fallen(sim, team):
    start(sim, team, "beforeDrain", size=1)
    sim.new_image()
    sim.run_until(lambda: sim.added)
    sim.model.set_tags(sim.pool, {"max": "1"})
    sim.refresh_auditor()
    sim.complete(1)
    assert (names(sim.cordons), sim.uncordons) == ([A], [])


def test_a_vm_that_another_is_deleting_gets_no_hook(sim, team):
    start(sim, team, "afterDrain")
    sim.model.delete_seconds = lambda vm: 400
    sim.new_image()
    sim.run_until(lambda: sim.cordons)
    sim.model.delete(sim.pool, [sim.vm(A)])
    sim.run(390)
    assert ("afterDrain", A) not in ran(team)
