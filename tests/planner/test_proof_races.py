"""Races over whose pods are back, and what they prove of an image."""

import msgspec
import pytest

from nodemolt.rules.facts.nodes import Phase
from nodemolt.rules.facts.orders import Order
from nodemolt.rules.facts.pods import Workload
from nodemolt.rules.facts.pool import Lifecycle
from nodemolt.rules.ledger.fingerprints import fingerprint
from nodemolt.rules.ledger.states import (
    Baseline,
    Chosen,
    Drained,
    Draining,
    Gone,
    Measured,
    Placed,
    Recovering,
    Released,
    Soaking,
)
from nodemolt.rules.record import replace
from nodemolt.rules.writes import Delete
from tests.planner.control_plane import make_control_plane
from tests.planner.scene import LONG_AGO, ago, spare, victim
from tests.rules import builders

WEB = Baseline(
    namespace="shop",
    api_version="apps/v1",
    kind="ReplicaSet",
    name="web",
    ready=1,
    newest=ago(20),
)


def test_a_successor_that_another_takes_before_it_is_ready_does_not_free_the_vm(scene):
    scene.cordon("a", Phase.EMPTY)
    scene.replacing(victim(Drained), Recovering(since=ago(5), workloads=(WEB,)))
    scene.pod("b", ready=False, created=ago(10), deadline=ago(-30))
    assert scene.decide().write is None

    scene.pods.clear()
    scene.pod("s")
    assert isinstance(scene.decide().write, Delete)


def test_a_node_that_is_taken_again_still_answers_for_the_pods_of_its_last_drain(scene):
    scene.spec["maxSurge"] = 2
    scene.add("s")
    scene.remember(Released(uid="a", name="a"), None, Recovering(since=ago(15), workloads=(WEB,)))
    scene.remember(None, spare())
    scene.pod("", ready=False, created=ago(10))
    scene.decide()
    [(old, proof)] = scene.ledger.proving
    assert (type(old), old.name) == (Chosen, "a")
    assert proof.workloads == scene.ledger.unmet == (WEB,)


@pytest.mark.parametrize(("before", "since"), [(5, ago(10)), (6, LONG_AGO)])
def test_pods_that_keep_starting_earn_more_time_only_so_often(scene, before, since):
    web = msgspec.structs.replace(WEB, ready=2)
    scene.remember(
        Gone(name="z"), None, Recovering(since=LONG_AGO, workloads=(web,), extensions=before)
    )
    scene.pod("b", created=ago(15), ready_since=ago(10))
    scene.pod("b", created=ago(10), ready=False)
    [(_, proof)] = scene.decide().ledger.proving
    assert (proof.since, proof.extensions) == (since, 6)


@pytest.mark.parametrize(("deadline", "proofs"), [(ago(-30), [(WEB,)]), (None, [])])
def test_a_node_that_is_given_back_answers_for_a_late_eviction_only(scene, deadline, proofs):
    scene.snapshot["paused"] = Order()
    scene.remember(Released(uid="a", name="a"), None, Measured(since=ago(15), workloads=(WEB,)))
    scene.pod("a", ready=False, created=LONG_AGO, deadline=deadline)
    scene.pod("", ready=False, created=ago(1))
    assert [proof.workloads for _, proof in scene.decide().ledger.proving] == proofs


def with_a_sick_successor(scene, seconds, **fields):
    scene.add("new")
    scene.pod("new", ready=False, created=ago(seconds), **fields)


def test_a_pod_that_a_later_drain_moved_again_gets_that_drains_time(scene):
    scene.spec |= {"recoveryTimeout": "4m", "maxSurge": 2}
    web = replace(WEB, newest=LONG_AGO)
    scene.remember(Gone(name="y"), Placed(), Recovering(since=ago(241), workloads=(web,)))
    scene.remember(Gone(name="z"), Placed(), Recovering(since=ago(200), workloads=(web,)))
    with_a_sick_successor(scene, 200)
    assert scene.decide().ledger.current.halt is None
    scene.wait(41)
    assert scene.decide().ledger.current.halt


def test_a_halt_names_the_workload_that_has_been_sick_for_longest(scene):
    scene.spec["recoveryTimeout"] = "4m"
    both = tuple(replace(WEB, name=name, newest=LONG_AGO) for name in ("api", "web"))
    scene.remember(Gone(name="z"), Placed(), Recovering(since=ago(241), workloads=both))
    for name, seconds in (("api", 130), ("web", 241)):
        with_a_sick_successor(scene, seconds, name=name)
    scene.workload = lambda _, owner: Workload([p for p in scene.pods if p.name == owner.name], 1)
    assert "shop/web" in scene.decide().ledger.current.halt.cause.message


def test_a_soak_that_a_later_drain_breaks_gets_more_time_at_once(scene):
    scene.spec["canary"] = {"nodes": 1, "soak": "1h"}
    web = replace(WEB, ready=2, newest=LONG_AGO)
    soaking = Soaking(since=LONG_AGO, healthy_since=ago(50), canary=True, workloads=(web,))
    scene.remember(Gone(name="z"), Placed(), soaking)
    scene.pod("b", created=ago(60), ready_since=ago(50))
    scene.pod("", ready=False, created=ago(10))
    [(_, proof)] = scene.decide().ledger.proving
    assert proof.since == ago(50)


@pytest.mark.parametrize(("took_one", "proven"), [(False, "old"), (True, None)])
def test_the_nodes_that_we_have_left_of_a_mixed_pool_prove_no_image(scene, took_one, proven):
    scene.snapshot["current_image"] = None
    scene.remember(Gone(name="z") if took_one else None)
    assert scene.decide().outlook.proven_image == proven


@pytest.mark.parametrize(("has_node", "failures"), [(True, 1), (False, 0)])
def test_a_canary_whose_node_has_just_gone_is_no_failure_of_the_image(scene, has_node, failures):
    scene.cordon("a")
    scene.replacing(victim(Draining), Measured(since=ago(5), canary=True, new_node="s"))
    scene.node("s", ready=False)
    if not has_node:
        del scene.nodes["s"]
    ledger = scene.decide().ledger
    assert (ledger.victims, ledger.current.failures) == ({}, failures)


@pytest.mark.parametrize(("before_the_victim", "expected"), [("", 2), ("retry", 1), ("back", 1)])
def test_a_pod_that_a_spares_drain_left_pending_was_not_already_broken(
    scene, before_the_victim, expected
):
    scene.add("s", lifecycle=Lifecycle.FAILED)
    scene.remember(None, spare())
    scene.pod("a", created=LONG_AGO)
    scene.pod("s", created=LONG_AGO, uid="Pending before the spare came")
    scene.remember(had_room={fingerprint(scene.pods[0].workload): 1})
    assert list(scene.decide().ledger.withdrawn) == ["s"]

    scene.cordon("s", Phase.EMPTY)
    scene.pods.pop()
    scene.pod("", ready=False, created=scene.now)
    assert isinstance(scene.decide().write, Delete)
    scene.accept()
    del scene.instances["s"], scene.nodes["s"]
    scene.snapshot["paused"] = Order()
    scene.wait(120)
    if before_the_victim == "retry":
        scene.snapshot["retry"] = "1"
    if before_the_victim == "back":  # It then falls unready by itself.
        scene.pods[1] = replace(scene.pods[1], node="b", ready=True)
        scene.decide()
        scene.pods[1] = replace(scene.pods[1], ready=False)
    scene.decide()

    del scene.snapshot["paused"]
    scene.vm("b", image="new")
    scene.vm("c", image="new")
    scene.replacing(None)
    [(_, proof)] = scene.decide().ledger.proving
    assert [each.ready for each in proof.workloads] == [expected]


def test_the_workloads_of_a_spare_are_not_read_again_while_it_goes(scene):
    scene.add("s", lifecycle=Lifecycle.FAILED)
    scene.remember(None, spare())
    scene.pod("s", created=LONG_AGO)
    [before] = scene.decide().ledger.displaced
    scene.cordon("s")
    scene.workload = lambda *_: pytest.fail("The workload was read.")
    assert scene.decide().ledger.displaced == (before,)


@pytest.mark.parametrize(("had_room", "is_kept"), [(1, False), (2, True)])
def test_a_control_plane_waits_for_no_replica_that_sick_workers_had_left_pending(
    scene, had_room, is_kept
):
    scene.cordon("a", Phase.EMPTY)
    proof = Recovering(since=ago(5), workloads=(replace(WEB, ready=2),))
    scene.replacing(victim(Drained), proof)
    make_control_plane(scene)
    scene.pod("s")
    scene.pod("", uid="2", ready=False, created=ago(10), unschedulable="Insufficient cpu")
    scene.remember(had_room={fingerprint(str(WEB)): had_room})
    assert (scene.decide().write is None) == is_kept


@pytest.mark.parametrize(
    ("age", "kubelet", "replicas", "is_kept"),
    [
        (290, "v1.99.0", 2, True),
        (310, "v1.99.0", 2, False),
        (310, "v1.30.0", 2, True),
        (310, "v1.99.0", 1, True),
    ],
)
def test_a_control_plane_gives_a_pod_only_one_start_on_a_worker_that_is_too_new(
    scene, age, kubelet, replicas, is_kept
):
    scene.cordon("a", Phase.EMPTY)
    proof = Recovering(since=ago(age), workloads=(replace(WEB, ready=replicas, newest=ago(400)),))
    scene.replacing(victim(Drained), proof)
    make_control_plane(scene)
    worker = builders.node(name="worker", uid="worker", kubelet_version=kubelet)
    scene.all_nodes = lambda: [*scene.nodes.values(), worker]
    scene.pod("worker", ready=False, created=ago(age))
    if replicas > 1:
        scene.pod("worker", uid="2", created=ago(500))
    assert (scene.decide().write is None) == is_kept
