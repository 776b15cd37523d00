"""A spare that is no longer wanted stays while a workload could not do without it."""

import pytest

from nodemolt.cluster.api import PODS, STATEFUL_SETS
from nodemolt_lab.memory import (
    add_bare_pod,
    add_daemon_set,
    add_deployment,
    add_replica_set,
    add_stateful_set,
)
from nodemolt_lab.simulation import Flaw
from tests.behaviour.bed import SWEEP, A, B, C, is_ready, labels, names
from tests.behaviour.serving import (
    asking_for,
    kept_apart,
    limit_pods,
    nodes_of,
    on_a_port,
    scale,
    secretly_apart,
)
from tests.behaviour.test_unwell_workloads import has_crashed

HOUR = 3600


def abort(sim):
    sim.edit_rollout(annotations={"nodemolt.dev/aborted": "true"})


def moved_to_the_spare(sim, replicas=1, pod=None, *, is_full=True):
    """The canary's soak keeps the old VM, and another workload then queues for its room."""
    sim.start(1, canary={"nodes": 1, "soak": "1h"})
    if replicas > 1:
        sim.add_pool("other", replicas - 1, managed=False)
    add_stateful_set(sim.api, "db", zones=[""] * replicas, pod=pod or asking_for(5))
    sim.run(30)
    sim.new_image()
    sim.run_until(lambda: B in nodes_of(sim, "db") and all(map(is_ready, sim.pods("db"))))
    if is_full:
        add_deployment(sim.api, "queued", 1, pod=asking_for(6))


@pytest.mark.parametrize("replicas", [1, 2])
def test_a_spare_stays_while_a_pod_that_we_moved_there_has_no_other_room(sim, replicas):
    moved_to_the_spare(sim, replicas)
    abort(sim)
    assert "has no room on another node" in sim.comes_to_rest("Halted")
    assert (len(sim.evictions), names(sim.cordons)) == (1, [A])

    scale(sim, "queued", 0)
    sim.run(5 * SWEEP)
    assert (sim.vm_names(), A in nodes_of(sim, "db")) == ([A], True)
    sim.settle()


def test_a_spare_goes_if_its_pod_has_room_on_the_node_that_is_given_back(sim):
    moved_to_the_spare(sim, is_full=False)
    abort(sim)
    sim.comes_to_rest("Halted")
    assert (sim.vm_names(), nodes_of(sim, "db")) == ([A], [A])


def test_a_replica_that_had_no_room_before_the_rollout_keeps_no_spare(sim):
    sim.start(1, minReady="10m")
    add_deployment(sim.api, "web", 2, pod=asking_for(5))
    sim.new_image()
    sim.run_until(lambda: nodes_of(sim, "web") == [A, B])
    sim.run(30)
    abort(sim)
    sim.comes_to_rest("Halted")
    assert (sim.vm_names(), nodes_of(sim, "web")) == ([A], ["", A])


def restart_slowly(sim):
    sim.pod_start_seconds = lambda pod, machine: 120
    sim.api.delete(PODS, "db-0", "default")
    sim.run(40)


def test_a_spare_is_still_kept_while_its_pod_restarts(sim):
    moved_to_the_spare(sim)
    abort(sim)
    sim.comes_to_rest("Halted")
    restart_slowly(sim)
    sim.run(HOUR)
    assert (len(sim.evictions), nodes_of(sim, "db")) == (1, [B])


def test_a_pod_that_has_come_out_of_a_crash_loop_keeps_its_spare(sim):
    moved_to_the_spare(sim)
    has_crashed(sim, "db-0", 120)
    abort(sim)
    sim.run(HOUR)
    assert (len(sim.evictions), nodes_of(sim, "db")) == (1, [B])


def test_a_pod_in_a_crash_loop_keeps_no_spare(sim):
    moved_to_the_spare(sim)
    abort(sim)
    sim.comes_to_rest("Halted")
    for ready in (False, True) * 10:
        if nodes_of(sim, "db") == [B]:
            sim.cluster.kubelets.set_pod_ready("default", "db-0", ready)
            has_crashed(sim, "db-0", 0)
        sim.run(5 if ready else 120)
    assert (sim.vm_names(), names(sim.uncordons)) == ([A], [A])


@pytest.mark.parametrize("on_failure", ["halt", "rollback"])
def test_a_pod_that_the_image_makes_sick_keeps_no_spare(sim, on_failure):
    sim.start(1, canary={"nodes": 1}, onFailure=on_failure)
    add_stateful_set(sim.api, "db", zones=[""], pod=asking_for(5))
    sim.run(30)
    sim.new_image(flaw=Flaw.SICKENS)
    sim.run_until(lambda: nodes_of(sim, "db") == [B])
    add_deployment(sim.api, "queued", 1, pod=asking_for(6))
    sim.run(2 * HOUR)
    assert (sim.vm_names(), names(sim.uncordons)) == ([A], [A])


def with_no_place_elsewhere(sim, size=1, **policy):
    sim.start(size, minReady="10m", maxSurge=size, **policy)
    add_daemon_set(sim.api, "agent")
    add_deployment(sim.api, "filler", size, pod=secretly_apart())
    sim.new_image()
    sim.run_until(lambda: len(sim.nodes) == 2 * size)
    sim.run(30)
    add_stateful_set(sim.api, "db", zones=[""], pod=secretly_apart())
    sim.run(30)


def fail_the_spare(sim, apps=("agent",)):
    def seconds(pod, machine):
        is_sick = labels(pod)["app"] in apps and pod["spec"]["nodeName"] == B
        return HOUR * 99 if is_sick else 1

    sim.pod_start_seconds = seconds
    [agent] = [each for each in sim.pods("agent") if each["spec"]["nodeName"] == B]
    sim.api.delete(PODS, agent["metadata"]["name"], "default")


def abort_in_a_restart(sim):
    restart_slowly(sim)
    abort(sim)


def abort_and_retry(sim):
    abort(sim)
    sim.run_until(lambda: sim.node_phase(B) == "upgradeDeleteReady")
    sim.retry()


def delete_the_rollout(sim):
    sim.delete_rollout()


@pytest.mark.parametrize(
    "end", [abort, fail_the_spare, abort_in_a_restart, abort_and_retry, delete_the_rollout]
)
def test_a_spare_is_soon_given_back_to_a_workload_that_found_no_node_and_is_then_left(sim, end):
    with_no_place_elsewhere(sim, failureLimit=1)
    end(sim)
    sim.run(5 * HOUR)
    assert (names(sim.evictions), names(sim.uncordons)) == (["db-0"], [B])
    assert sim.uncordons[0].at - sim.evictions[0].at < 90
    assert (sim.deletes, nodes_of(sim, "db")) == ([], [B])
    assert f"Pod default/db-0 came back to {B}" in sim.message

    scale(sim, "filler", 0)
    sim.run(60)
    sim.cordon(B)
    sim.api.delete(PODS, "db-0", "default")
    sim.run(HOUR)
    assert (sim.vm_names(), nodes_of(sim, "db")) == ([A], [A])
    sim.settle()


def test_a_failed_spare_goes_once_a_higher_surge_brings_its_pod_a_node(sim):
    with_no_place_elsewhere(sim)
    fail_the_spare(sim)
    assert "A higher maxSurge" in sim.comes_to_rest("Blocked")
    sim.edit_rollout({"maxSurge": 2})
    sim.run(HOUR)
    assert (names(sim.deletes)[0], nodes_of(sim, "db")) == (B, [C])


def test_a_failed_spare_goes_once_its_pod_is_no_longer_wanted(sim):
    with_no_place_elsewhere(sim)
    fail_the_spare(sim)
    sim.comes_to_rest("Blocked")
    sim.api.patch(STATEFUL_SETS, "db", {"spec": {"replicas": 0}}, "default")
    sim.complete(1)


def test_a_failed_spare_goes_if_the_pod_that_came_back_cannot_start_there(sim):
    with_no_place_elsewhere(sim, failureLimit=1)
    fail_the_spare(sim, ("agent", "db"))
    sim.run(2 * HOUR)
    assert (names(sim.uncordons), sim.vm_names()) == ([B], [A])


def test_a_pod_that_starts_slowly_keeps_the_spare_that_it_came_back_to(sim):
    with_no_place_elsewhere(sim)
    sim.pod_start_seconds = lambda pod, machine: 480
    abort(sim)
    sim.run(HOUR)
    assert (len(sim.evictions), nodes_of(sim, "db")) == (1, [B])


def test_one_pod_keeps_one_spare(sim):
    with_no_place_elsewhere(sim, 2)
    abort(sim)
    sim.run(HOUR)
    assert (len(sim.vms), len(sim.evictions), is_ready(sim.pods("db")[0])) == (3, 1, True)


def test_a_sick_replica_on_another_node_does_not_stand_for_the_one_on_the_spare(sim):
    sim.pod_start_seconds = lambda pod, machine: HOUR * 99 if pod["spec"]["nodeName"] == A else 1
    sim.start(1, minReady="10m")
    add_replica_set(sim.api, "db", 2, pod=secretly_apart())
    sim.new_image()
    sim.run_until(lambda: any(map(is_ready, sim.pods("db"))))
    abort(sim)
    sim.run(HOUR)
    assert any(map(is_ready, sim.pods("db")))


@pytest.mark.parametrize(
    ("pod", "most_pods", "evictions"),
    [
        (asking_for(5), 9, 0),
        (asking_for(0), 1, 0),
        (on_a_port(), 9, 0),
        (kept_apart(), 9, 0),
        (secretly_apart(), 9, 1),
    ],
    ids=["cpu", "pods", "port", "anti-affinity", "unforeseen"],
)
def test_a_replica_that_came_after_the_spare_keeps_it_too(sim, pod, most_pods, evictions):
    limit_pods(sim, most_pods)
    sim.start(1, minReady="10m")
    add_deployment(sim.api, "web", 1, pod=pod)
    sim.new_image()
    sim.run_until(lambda: B in sim.nodes)
    scale(sim, "web", 2)
    sim.run(30)
    abort(sim)
    sim.run(5 * HOUR)
    assert (nodes_of(sim, "web"), len(sim.evictions)) == ([A, B], evictions)
    assert (sim.phase, "Pod default/web" in sim.message) == ("Halted", True)

    scale(sim, "web", 0)
    sim.run(HOUR)
    assert sim.vm_names() == [A]
    sim.settle()


def test_a_replica_that_we_moved_gets_its_spare_back_if_it_finds_no_place(sim):
    moved_to_the_spare(sim, 2, secretly_apart(), is_full=False)
    add_deployment(sim.api, "queued", 1, pod=secretly_apart())
    abort(sim)
    sim.run(5 * HOUR)
    assert (nodes_of(sim, "db"), len(sim.evictions)) == (["other000000", B], 2)
    assert sim.uncordons[-1].at - sim.evictions[-1].at < 90


def test_a_spare_whose_pod_came_back_goes_once_there_is_room(sim):
    moved_to_the_spare(sim, is_full=False)
    abort(sim)
    sim.run_until(lambda: len(sim.evictions) == 2)
    add_bare_pod(sim.api, "filler", pod=asking_for(6) | {"nodeName": A})
    sim.run(HOUR)
    assert (nodes_of(sim, "db"), len(sim.evictions), "came back" in sim.message) == ([B], 2, True)

    sim.api.delete(PODS, "filler", "default")
    sim.run(5 * SWEEP)
    assert (sim.vm_names(), nodes_of(sim, "db")) == ([A], [A])


def test_room_that_is_taken_at_each_try_earns_only_one_more(sim):
    moved_to_the_spare(sim, is_full=False)
    abort(sim)
    for _ in range(2):
        sim.run_until(lambda: B in sim.cordoned() and sim.evictions[-1].at > sim.cordons[-1].at)
        add_bare_pod(sim.api, "filler", pod=asking_for(6) | {"nodeName": A})
        sim.run(5 * SWEEP)
        sim.api.delete(PODS, "filler", "default")
    sim.run(HOUR)
    assert (nodes_of(sim, "db"), len(sim.evictions)) == ([B], 3)


@pytest.mark.parametrize("size", [2, 3])
def test_spares_that_come_back_together_are_not_taken_for_new_room(sim, size):
    sim.start(size, minReady="10m", maxSurge=size)
    for number in range(size):
        add_stateful_set(
            sim.api, f"old{number}", zones=[""], pod=secretly_apart(5 if number else 0)
        )
    sim.new_image()
    sim.run_until(lambda: len(sim.nodes) == 2 * size)
    sim.run(30)
    for number in range(size):
        add_stateful_set(sim.api, f"new{number}", zones=[""], pod=secretly_apart(5))
    sim.run(30)
    abort(sim)
    sim.run(4 * HOUR)
    assert (len(sim.evictions), len(sim.vms)) == (size, 2 * size)


def test_a_replica_that_starts_slowly_on_another_node_keeps_no_spare(sim):
    moved_to_the_spare(sim, 2, is_full=False)
    sim.pod_start_seconds = lambda pod, machine: 240
    abort(sim)
    sim.run(HOUR)
    assert (sim.vm_names(), names(sim.uncordons)) == ([A], [A])


def test_a_placeholder_keeps_no_spare(sim):
    sim.start(1, minReady="10m")
    add_deployment(sim.api, "reserve", 1, pod=asking_for(5) | {"priority": -10})
    sim.new_image()
    sim.run_until(lambda: B in sim.nodes)
    scale(sim, "reserve", 2)
    sim.run(30)
    abort(sim)
    sim.comes_to_rest("Halted")
    assert (sim.vm_names(), nodes_of(sim, "reserve")) == ([A], ["", A])


def test_a_replica_that_had_no_room_keeps_no_spare_though_it_was_made_again(sim):
    sim.start(1, minReady="10m")
    add_deployment(sim.api, "web", 2, pod=asking_for(5))
    sim.new_image()
    sim.run_until(lambda: nodes_of(sim, "web") == [A, B])
    [pod] = [each for each in sim.pods("web") if each["spec"]["nodeName"] == B]
    sim.api.delete(PODS, pod["metadata"]["name"], "default")
    sim.run(60)
    abort(sim)
    sim.comes_to_rest("Halted")
    assert (sim.vm_names(), nodes_of(sim, "web")) == ([A], ["", A])


def test_a_scale_down_does_not_count_against_the_replicas_that_had_room(sim):
    sim.start(2, minReady="10m")
    add_deployment(sim.api, "web", 3, pod=asking_for(5))
    sim.run(10)
    sim.new_image()
    sim.run_until(lambda: nodes_of(sim, "web") == [A, B, C])
    sim.cordon(A)
    [pod] = [each for each in sim.pods("web") if each["spec"]["nodeName"] == A]
    sim.api.delete(PODS, pod["metadata"]["name"], "default")
    scale(sim, "web", 2)
    sim.run(60)
    sim.cordon(A, on=False)
    add_deployment(sim.api, "queued", 1, pod=asking_for(5))
    abort(sim)
    sim.run(HOUR)
    assert nodes_of(sim, "web") == [B, C]
