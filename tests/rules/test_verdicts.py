from datetime import timedelta

import pytest

from nodemolt.rules.drain.record import DrainRecord
from nodemolt.rules.drain.verdicts import Action, verdict
from nodemolt.rules.facts.nodes import DRAIN, UNSCHEDULABLE_TAINT, Taint
from nodemolt.rules.facts.pods import Placement, Toleration, Volume
from nodemolt.rules.facts.policy import parse_policy
from nodemolt.rules.facts.selectors import parse_selector
from tests.rules.builders import NOW, Claims, node, pod

OURS, DISCARD = "nodemolt.dev/do-not-disrupt", "nodemolt.dev/discard-data"
SAFE, CLUSTER_API = "cluster-autoscaler.kubernetes.io/safe-to-evict", "cluster.x-k8s.io/drain"
ENDS = {"is_meant_to_end": True}
TOLERANT = Placement(tolerations=(Toleration(operator="Exists"),))
CLAIMS = Claims(
    {
        "local": Volume(name="pv-local", on_host=True),
        "pinned": Volume(name="pv-pinned", affinity=[parse_selector("topolvm.io/node=n")]),
        "zonal": Volume(
            name="pv-zonal", affinity=[parse_selector("topology.kubernetes.io/zone=1")]
        ),
    }
)


def judge(subject, on=None, **drain):
    return verdict(subject, on or node(), parse_policy({"drain": drain}).drain, CLAIMS)


@pytest.mark.parametrize(
    ("subject", "action", "reason"),
    [
        (pod(), Action.EVICT, "ReplicaSet"),
        (pod(phase="Pending", ready=False), Action.EVICT, "ReplicaSet"),
        (pod("Job", **ENDS), Action.LET_FINISH, "runs the Job"),
        (pod("Pod", **ENDS), Action.LET_FINISH, "works for the pod"),
        (pod("Pod"), Action.EVICT, "Pod"),
        (pod("Job", phase="Pending", **ENDS), Action.LET_FINISH, "runs the Job"),
        (pod("Workflow", **ENDS), Action.LET_FINISH, "runs the Workflow"),
        (pod("Job", deadline=NOW, **ENDS), Action.AWAIT, "shutting down"),
        (pod("Job", annotations={SAFE: "true"}, **ENDS), Action.EVICT, "Job"),
        (pod("Job", annotations={SAFE: "true", OURS: "true"}, **ENDS), Action.LET_FINISH, OURS),
        (pod("InstanceManager", **ENDS), Action.EVICT, "InstanceManager"),
        (pod("Runner", annotations={SAFE: "false"}, **ENDS), Action.LET_FINISH, SAFE),
        (pod(annotations={SAFE: "false"}), Action.EVICT, "ReplicaSet"),
        (pod(annotations={OURS: " True"}), Action.LET_FINISH, OURS),
        (pod(annotations={OURS: "false"}), Action.EVICT, "ReplicaSet"),
        (pod(annotations={"karpenter.sh/do-not-disrupt": "true"}), Action.LET_FINISH, "karpenter"),
        (pod(labels={CLUSTER_API: "wait-completed"}), Action.LET_FINISH, CLUSTER_API),
        (pod(labels={CLUSTER_API: "skip"}), Action.EVICT, "ReplicaSet"),
        (pod("DaemonSet", annotations={OURS: "true"}), Action.SKIP, "DaemonSet"),
        (pod(None), Action.EVICT, "bare"),
        (pod(None, has_owner=False), Action.KEEP_POD, "no owner"),
        (pod(None, has_owner=False, **ENDS), Action.LET_FINISH, "meant to end"),
        (pod(None, has_owner=False, annotations={SAFE: "true"}), Action.EVICT, "bare"),
        (pod(None, has_owner=False, phase="Failed"), Action.SKIP, "finished"),
        (pod(claims=("local",), deadline=NOW), Action.KEEP_DATA, "pv-local"),
        (pod(claims=("local",), phase="Failed"), Action.KEEP_DATA, "pv-local"),
        (pod(claims=("local",), annotations={DISCARD: "false"}), Action.KEEP_DATA, "pv-local"),
        (pod(claims=("local",), annotations={DISCARD: "True"}), Action.EVICT, "pv-local"),
        (pod("DaemonSet"), Action.SKIP, "DaemonSet"),
        (pod("DaemonSet", claims=("local",)), Action.SKIP, "DaemonSet"),
        (pod(None, is_mirror=True), Action.SKIP, "static"),
        (pod(phase="Succeeded"), Action.SKIP, "finished"),
        (pod(phase="Failed", deadline=NOW), Action.SKIP, "finished"),
        (pod(deadline=NOW), Action.AWAIT, "shutting down"),
        (pod(claims=("zonal", "unbound")), Action.EVICT, "ReplicaSet"),
        (pod(claims=("zonal", "local")), Action.KEEP_DATA, "pv-local"),
        (pod(claims=("pinned",)), Action.KEEP_DATA, "pv-pinned"),
        (pod(ephemeral_claims=("local",)), Action.EVICT, "ReplicaSet"),
        (pod(placement=TOLERANT), Action.EVICT, "ReplicaSet"),
    ],
)
def test_each_kind_of_pod_gets_a_verdict_and_a_reason(subject, action, reason):
    found = judge(subject)
    assert found.action is action
    assert reason in found.reason


def test_cluster_apis_label_leaves_a_pod_to_its_machine_but_not_its_data():
    machine = node(annotations={"cluster.x-k8s.io/machine": "m"})
    labels = {CLUSTER_API: "skip"}
    assert judge(pod(labels=labels), machine).action is Action.SKIP
    assert judge(pod(labels=labels, claims=("local",)), machine).action is Action.KEEP_DATA


def test_leave_to_evict_unowned_pods_does_not_cover_their_work():
    assert judge(pod(None, has_owner=False), unownedPods="evict").action is Action.EVICT
    work = pod(None, has_owner=False, **ENDS)
    assert judge(work, unownedPods="evict").action is Action.LET_FINISH


def test_discard_evicts_a_pod_with_a_local_volume_and_says_what_is_lost():
    found = judge(pod(claims=("local",)), localVolumes="discard")
    assert found.action is Action.EVICT
    assert "pv-local" in found.reason


@pytest.mark.parametrize(
    ("excluded", "action"),
    [
        ({"namespace": "shop", "name": "web-1"}, Action.SKIP),
        ({"namespace": "other", "name": "web-1"}, Action.EVICT),
        ({"namespace": "shop", "name": "web"}, Action.EVICT),
        ({"namespace": "shop", "selector": "app=web"}, Action.SKIP),
        ({"namespace": "shop", "selector": "app=db"}, Action.EVICT),
    ],
    ids=str,
)
def test_an_exclusion_needs_all_its_parts_to_match(excluded, action):
    assert judge(pod(labels={"app": "web"}), excludePods=[excluded]).action is action


BEGUN = DrainRecord(progress_at=NOW, least_left=2, evict_once=("first",), tried=(pod().workload,))


def test_once_evictions_have_begun_only_tolerant_pods_that_came_back_are_passed_over():
    draining = node(annotations={DRAIN: BEGUN.text()})
    assert judge(pod(uid="first", placement=TOLERANT), draining).action is Action.EVICT
    assert judge(pod(uid="second", placement=TOLERANT), draining).action is Action.SKIP
    assert judge(pod(uid="second"), draining).action is Action.EVICT


@pytest.mark.parametrize(("seconds", "action"), [(-5, Action.SKIP), (5, Action.EVICT)])
def test_a_pod_that_was_put_back_between_two_cordons_is_evicted_again(seconds, action):
    added = (NOW + timedelta(seconds=seconds)).isoformat()
    draining = node(
        annotations={DRAIN: BEGUN.text()},
        taints=(Taint(UNSCHEDULABLE_TAINT, "NoSchedule", time_added=added),),
    )
    assert judge(pod(placement=TOLERANT), draining).action is action
