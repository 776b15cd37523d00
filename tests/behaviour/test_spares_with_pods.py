"""A spare that is no longer wanted stays while a workload could not do without it."""

from dataclasses import replace

import pytest

from nodemolt.cluster.api import PODS
from nodemolt_lab.memory import add_daemon_set, add_deployment, add_stateful_set
from tests.behaviour.bed import SWEEP, A, B, is_ready, names
from tests.behaviour.serving import asking_for, nodes_of, scale

HOUR = 3600


def abort(sim):
    sim.edit_rollout(annotations={"nodemolt.dev/aborted": "true"})


def moved_to_the_spare(sim, replicas, cpus):
    """The canary's soak keeps the old VM, and another workload then queues for its room."""
    sim.start(1, canary={"nodes": 1, "soak": "1h"})
    if replicas > 1:
        sim.add_pool("other", replicas - 1, managed=False)
    add_stateful_set(sim.api, "db", zones=[""] * replicas, pod=asking_for(cpus))
    sim.run(30)
    sim.new_image()
    sim.run_until(lambda: B in nodes_of(sim, "db") and all(map(is_ready, sim.pods("db"))))


@pytest.mark.parametrize("replicas", [1, 2])
def test_a_spare_stays_while_a_pod_that_we_moved_there_has_no_other_room(sim, replicas):
    moved_to_the_spare(sim, replicas, 5)
    add_deployment(sim.api, "queued", 1, pod=asking_for(6))
    abort(sim)
    assert "has no room on another node" in sim.comes_to_rest("Halted")
    assert (len(sim.evictions), names(sim.cordons)) == (1, [A])

    scale(sim, "queued", 0)
    sim.run(5 * SWEEP)
    assert (sim.vm_names(), A in nodes_of(sim, "db")) == ([A], True)
    sim.settle()


def test_a_spare_goes_if_its_pod_has_room_on_the_node_that_is_given_back(sim):
    moved_to_the_spare(sim, 1, 5)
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


def on_the_spare_with_no_slot_elsewhere(sim, **policy):
    """Only the scheduler knows that the old node has as many pods as it may."""
    customise = sim.machines.customise
    sim.machines.customise = lambda vm, machine: replace(customise(vm, machine), max_pods=2)
    sim.start(1, minReady="10m", **policy)
    add_daemon_set(sim.api, "agent")
    add_deployment(sim.api, "filler", 1)
    sim.new_image()
    sim.run_until(lambda: B in sim.nodes)
    sim.run(30)
    add_stateful_set(sim.api, "db", zones=[""])
    sim.run(30)


def fail_the_spare(sim):
    sim.pod_start_seconds = lambda pod, machine: HOUR * 99 if "agent" in str(pod) else 1
    [agent] = [each for each in sim.pods("agent") if each["spec"]["nodeName"] == B]
    sim.api.delete(PODS, agent["metadata"]["name"], "default")


@pytest.mark.parametrize("end", [abort, fail_the_spare])
def test_a_spare_is_given_back_to_a_workload_that_found_no_other_node(sim, end):
    on_the_spare_with_no_slot_elsewhere(sim, failureLimit=1)
    end(sim)
    sim.run(HOUR)
    assert (names(sim.evictions), names(sim.uncordons)) == (["db-0"], [B])
    assert (sim.deletes, nodes_of(sim, "db")) == ([], [B])
    assert "Pod default/db-0 is Pending" in sim.message

    scale(sim, "filler", 0)
    sim.run(2 * HOUR)
    assert (sim.vm_names(), nodes_of(sim, "db")) == ([A], [A])
    sim.settle()
