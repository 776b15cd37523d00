"""A node outlasts the load balancers that still send it requests."""

import pytest

from nodemolt.cluster.api import PODS, SERVICES
from nodemolt_lab.memory import add_deployment, add_replica_set
from nodemolt_lab.simulation import Flaw, Mishap, Trouble
from tests.behaviour.bed import NO_TRAFFIC, A, B, labels, names, when


def balance(sim, **spec):
    spec = {"type": "LoadBalancer", "selector": {"app": "web"}} | spec
    sim.api.create(SERVICES, {"metadata": {"name": "web", "namespace": "default"}, "spec": spec})


def left_at(sim, name):
    return next(each.at for each in sim.node_history[name] if NO_TRAFFIC in labels(each.what))


@pytest.mark.parametrize(
    ("kind", "drain", "least"),
    [
        ("LoadBalancer", {}, 30),
        ("LoadBalancer", {"loadBalancerDelay": "20s"}, 30),
        ("LoadBalancer", {"loadBalancerGrace": "10m"}, 600),
        ("ClusterIP", {}, 0),
    ],
)
def test_an_empty_node_outlasts_the_load_balancers(sim, kind, drain, least):
    sim.start(2, drain=drain)
    balance(sim, type=kind)
    sim.roll()
    assert least - 1 <= when(sim.deletes, A) - left_at(sim, A) < least + 8
    assert not sim.uncordons


def test_only_pods_behind_a_local_service_wait_for_the_load_balancers(sim):
    sim.start(2)
    balance(sim, externalTrafficPolicy="Local")
    with sim.placing_on(A):
        add_deployment(sim.api, "web", 1)
        add_replica_set(sim.api, "other", 1)
    sim.roll()
    waited = {labels(each.what)["app"]: each.at - left_at(sim, A) for each in sim.evictions}
    assert waited["other"] < 3
    assert 29 <= waited["web"] < 35
    assert when(sim.pod_patches, names(sim.pod_patches)[0]) - left_at(sim, A) < 3


def test_a_node_that_was_the_last_backend_gets_its_grace_when_another_takes_over(sim):
    sim.start(2, maxSurge=0, maxUnavailable=1)
    balance(sim)
    sim.pod_stop_seconds = lambda pod, machine: 60
    sim.add_app("web", A, pod={"terminationGracePeriodSeconds": 60})
    sim.new_image()
    sim.run_until(lambda: sim.evictions)
    sim.mark(B, labels={NO_TRAFFIC: "true"})
    sim.run(50)
    assert NO_TRAFFIC not in labels(sim.nodes[A])
    sim.mark(B, labels={NO_TRAFFIC: None})
    returned = sim.now
    sim.complete(2)
    assert 29 <= when(sim.deletes, A) - returned < 40


def test_a_kept_vm_that_leaves_the_load_balancers_again_is_not_stuck(sim):
    sim.start(1, canary={"nodes": 1, "soak": "30m"})
    balance(sim)
    add_deployment(sim.api, "web", 2)
    sim.new_image()
    sim.run(1200)
    for value in ("true", None):
        sim.mark(B, labels={NO_TRAFFIC: value})
        sim.run(100)
    assert (sim.uncordons, sim.alarms()) == ([], set())


@pytest.mark.parametrize("flaw", [None, Flaw.SICKENS])
def test_a_label_that_others_keep_removing_stops_no_clock(sim, flaw):
    sim.start(1, drain={"timeout": "4m"}, recoveryTimeout="4m")
    sim.add_app("web", A, budget={"maxUnavailable": 1 if flaw else 0})
    sim.new_image(flaw=flaw)
    sim.run_until(lambda: sim.cordons)
    for _ in range(4):
        sim.run(100)
        sim.mark(A, labels={NO_TRAFFIC: None})
    assert names(sim.uncordons)[:1] == [A]


@pytest.mark.parametrize("drain", [{}, {"loadBalancerDelay": "30s", "loadBalancerGrace": "0s"}])
def test_the_wait_runs_from_when_a_slow_cordon_arrives(sim, drain):
    sim.start(2, drain=drain, minReady="1m")
    balance(sim)
    sim.new_image()
    sim.run_until(lambda: len(sim.nodes) == 3)
    sim.run(20)
    sim.fault(Mishap(Trouble.STALLS_BEFORE, 10), "patch", f"nodes/{A}")
    sim.complete(2)
    assert 29 <= when(sim.deletes, A) - left_at(sim, A) < 38


@pytest.mark.parametrize("upset", ["label", "uncordon", "late step"])
def test_a_long_delay_that_is_upset_is_not_taken_for_a_stuck_drain(sim, upset):
    sim.start(1, drain={"loadBalancerDelay": "5m", "timeout": "2m"})
    sim.add_app("web", A)
    sim.new_image()
    lost = 10_000 * (upset == "late step")
    end = sim.fault(Mishap(Trouble.REQUEST_LOST), "get", f"nodes/{A}", times=lost)
    sim.run_until(lambda: sim.cordons)
    sim.run(170)
    end()
    if upset == "label":
        sim.mark(A, labels={NO_TRAFFIC: None})
    if upset == "uncordon":
        sim.cordon(A, False)
    sim.complete(1)
    assert (sim.uncordons, sim.alarms()) == ([], set())


def test_the_grace_runs_from_when_a_slow_label_arrives_again(sim):
    sim.start(2, drain={"loadBalancerGrace": "5m"})
    balance(sim)
    sim.new_image()
    sim.run_until(lambda: sim.cordons)
    sim.run(100)
    sim.mark(A, labels={NO_TRAFFIC: None})
    sim.fault(Mishap(Trouble.STALLS_BEFORE, 10), "patch", f"nodes/{A}")
    sim.run_until(lambda: NO_TRAFFIC in labels(sim.nodes[A]))
    left = sim.now
    sim.complete(2)
    assert 299 <= when(sim.deletes, A) - left < 310


def test_a_lost_label_does_not_restart_the_wait_for_a_short_workload(sim):
    sim.start(2)
    sim.add_app("web", A, 3)
    sim.pod_readiness = lambda pod, machine: () if machine.name == B else (0,)
    with sim.placing_on(B):
        sim.api.delete(PODS, sim.pod_name("web"), "default")
    sim.new_image()
    sim.run_until(lambda: sim.cordons)
    sim.run(300)
    sim.mark(A, labels={NO_TRAFFIC: None})
    sim.run(100)
    assert (bool(sim.evictions), sim.uncordons) == (True, [])


def test_the_delay_runs_again_from_when_a_lost_label_is_back(sim):
    sim.start(1, drain={"loadBalancerDelay": "5m", "loadBalancerGrace": "0s"})
    sim.add_app("web", A, 2)
    sim.new_image()
    sim.run_until(lambda: sim.cordons)
    sim.run(280)
    sim.mark(A, labels={NO_TRAFFIC: None})
    lost_at = sim.now
    sim.complete(1)
    assert sim.evictions[0].at - lost_at >= 300
