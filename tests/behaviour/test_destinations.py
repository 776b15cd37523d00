"""A node stays in service while one of its pods has nowhere else to run."""

from dataclasses import replace

import pytest

from nodemolt.cluster.api import DEPLOYMENTS
from nodemolt_lab.kube.objects import HOSTNAME
from nodemolt_lab.memory import add_deployment, writing_to
from tests.behaviour.bed import SWEEP, A, B, C, D, names
from tests.behaviour.serving import Served, asking_for, nodes_of, plan_of

ZONE = "topology.kubernetes.io/zone"
LICENCE = {"example.com/licence": "held"}
TERM = {"matchExpressions": [{"key": "example.com/licence", "operator": "Exists"}]}
REQUIRED = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [TERM]}}


def new_nodes_have(sim, **fields):
    sim.machines.customise = lambda vm, m: replace(m, **fields) if vm.created_by else m


@pytest.mark.parametrize(
    ("pod", "new", "lack"),
    [
        ({"nodeSelector": LICENCE}, {}, "does not match example.com/licence=held"),
        ({"affinity": {"nodeAffinity": REQUIRED}}, {}, "which its node affinity asks for"),
        (asking_for(5), {"cpus": 4}, "has 4 of cpu"),
    ],
)
def test_the_status_and_plan_name_the_pod_and_what_the_new_nodes_lack(sim, pod, new, lack):
    sim.start(3)
    for name in (A, B, C):
        sim.mark(name, labels=LICENCE)
    new_nodes_have(sim, **new)
    add_deployment(sim.api, "web", 3, pod=pod)
    sim.run(10)
    web = Served(sim, "web")
    sim.new_image()
    message = sim.comes_to_rest("Blocked")
    assert (sim.status["reason"], "Pod default/web-" in message) == ("NowhereToGo", True)
    assert lack in message
    assert lack in plan_of(sim)[A].blockers[0].message
    assert (sim.cordons, web.fewest, len(sim.surges)) == ([], 3, 1)

    sim.retry()
    sim.run(2 * SWEEP)
    assert (sim.phase, sim.cordons) == ("Blocked", [])


def test_it_goes_on_by_itself_once_a_new_node_has_the_label(sim):
    sim.start(3)
    sim.mark(A, labels=LICENCE)
    add_deployment(sim.api, "web", 2, pod={"nodeSelector": LICENCE})
    sim.new_image()
    sim.comes_to_rest("Blocked")
    assert names(sim.deletes) == [B, C]

    sim.mark(D, labels=LICENCE)
    sim.complete(3)
    assert nodes_of(sim, "web") == [D, D]


def test_a_node_of_another_pool_will_do(sim):
    sim.start(1)
    sim.mark(A, labels=LICENCE)
    add_deployment(sim.api, "web", 1, pod={"nodeSelector": LICENCE})
    sim.run(5)
    sim.add_pool("other", 1, managed=False)
    sim.mark("other000000", labels=LICENCE)
    sim.roll()
    assert nodes_of(sim, "web") == ["other000000"]


@pytest.mark.parametrize("has_operator", [True, False])
def test_only_an_operators_pod_for_that_one_node_needs_nowhere_to_go(sim, has_operator):
    sim.start(2)
    add_deployment(sim.api, "web", 1, pod={"nodeSelector": {HOSTNAME: A}})
    if has_operator:
        owner = {"apiVersion": "example.com/v1", "kind": "Store", "name": "store", "uid": "1"}
        sim.api.patch(DEPLOYMENTS, "web", {"metadata": {"ownerReferences": [owner]}}, "default")
    sim.new_image()
    if has_operator:
        sim.run_until(lambda: A in names(sim.deletes), 600)
        assert sim.pod_patches == []
    else:
        assert f"{HOSTNAME}={A}" in sim.comes_to_rest("Blocked")


def spread(policy="Ignore"):
    rule = {"maxSkew": 1, "topologyKey": HOSTNAME, "whenUnsatisfiable": "DoNotSchedule"}
    rule |= {"labelSelector": {"matchLabels": {"app": "web"}}, "nodeTaintsPolicy": policy}
    return {"topologySpreadConstraints": [rule]}


def test_a_hard_spread_that_the_cordoned_node_spoils_stops_with_the_remedy(sim):
    sim.start(3)
    add_deployment(sim.api, "web", 12, budget={"maxUnavailable": 1}, pod=spread())
    sim.new_image()
    sim.run(3000)
    message = sim.comes_to_rest("Blocked")
    assert "topology spread constraints" in message
    assert "nodeTaintsPolicy" in message
    assert "Budget" not in message
    assert max(map(names(sim.cordons).count, (A, B, C))) <= 2


def test_the_remedy_lets_it_finish(sim):
    sim.start(3)
    add_deployment(sim.api, "web", 12, budget={"maxUnavailable": 1}, pod=spread("Honor"))
    sim.roll()
    assert not sim.uncordons


def test_a_successor_that_only_the_old_node_keeps_pending_does_not_hold_it(sim):
    sim.start(1, canary={"nodes": 1})
    add_deployment(
        sim.api, "web", 2, budget={"maxUnavailable": 2}, pod=spread(), strategy={"type": "Recreate"}
    )
    sim.roll()
    assert (sim.uncordons, nodes_of(sim, "web")) == ([], [B, B])


def test_a_node_that_is_being_deleted_is_nowhere_to_go(sim):
    sim.start(2)
    sim.mark(B, labels=LICENCE)
    add_deployment(sim.api, "web", 2, pod={"nodeSelector": LICENCE})
    sim.run(5)
    sim.mark(A, labels=LICENCE)
    sim.edit_rollout({"maxSurge": 2})
    sim.new_image()
    sim.comes_to_rest("Blocked")
    assert names(sim.cordons)[:1] == [A]
    assert B not in names(sim.cordons)


def test_a_pod_that_is_in_the_wrong_zone_can_go_to_a_new_node_in_the_right_one(sim):
    sim.start(1)
    sim.mark(A, labels={ZONE: "east-1"})
    add_deployment(sim.api, "web", 2, pod={"nodeSelector": {ZONE: "east-1"}})
    sim.run(10)
    sim.mark(A, labels={ZONE: "east-2"})
    sim.new_image()
    sim.run_until(lambda: sim.joins[1:])
    sim.mark(B, labels={ZONE: "east-1"})
    sim.complete(1)
    assert nodes_of(sim, "web") == [B, B]


def test_a_pod_whose_directory_is_given_up_still_needs_somewhere_to_go(sim):
    sim.start(3, maxSurge=3, drain={"localVolumes": "discard"})
    for name in (A, B):
        sim.mark(name, labels=LICENCE)
    sim.model.protect(sim.vm(B))
    sim.cordon(B)
    add_deployment(sim.api, "db", 1, pod={"nodeSelector": LICENCE} | writing_to("/srv/db"))
    sim.new_image()
    sim.run(500)
    assert (sim.entry(A)["reason"], sim.evictions) == ("NowhereToGo", [])
