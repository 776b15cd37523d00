"""What a pod takes from a node, as the scheduler reckons it."""

import pytest

from nodemolt.cluster import parse
from tests.rules.builders import node

HOST = "kubernetes.io/hostname"
NODE = node(labels={HOST: "n"})


def pod(namespace="shop", **spec):
    metadata = {"namespace": namespace, "name": "p", "uid": "u", "labels": {"app": "web"}}
    return parse.pod(
        {"metadata": metadata | {"creationTimestamp": "2026-01-01T00:00Z"}, "spec": spec}
    )


def cpus(amount, **fields):
    return {"resources": {"requests": {"cpu": str(amount)}}} | fields


def sidecar(amount):
    return cpus(amount, restartPolicy="Always")


@pytest.mark.parametrize(
    ("spec", "total"),
    [
        ({}, 3),
        ({"initContainers": [cpus(2)]}, 3),
        ({"initContainers": [cpus(5), cpus(4)]}, 5),
        ({"initContainers": [sidecar(1), sidecar(1)]}, 5),
        ({"initContainers": [cpus(5), sidecar(1)]}, 5),
        ({"initContainers": [sidecar(1), cpus(5)]}, 6),
        ({"overhead": {"cpu": "1"}}, 4),
        (cpus(7, overhead={"cpu": "1"}), 8),
    ],
)
def test_requests(spec, total):
    assert pod(containers=[cpus(1), cpus(2)], **spec).requests == {"cpu": total}


@pytest.mark.parametrize(
    ("port", "clashes"),
    [
        ({"hostPort": 80}, True),
        ({"hostPort": 80, "hostIP": "0.0.0.0"}, True),
        ({"hostPort": 80, "hostIP": "10.0.0.1"}, True),
        ({"hostPort": 80, "hostIP": "10.0.0.2"}, False),
        ({"hostPort": 80, "protocol": "UDP"}, False),
        ({"hostPort": 81}, False),
        ({"containerPort": 80}, False),
    ],
)
def test_host_ports(port, clashes):
    holder = pod(containers=[{"ports": [{"hostPort": 80, "hostIP": "10.0.0.1"}]}])
    assert pod(containers=[{"ports": [port]}]).clashes_with(holder, NODE) == clashes
    assert (
        pod(initContainers=[sidecar(0) | {"ports": [port]}]).clashes_with(holder, NODE) == clashes
    )
    assert not pod(initContainers=[{"ports": [port]}]).clashes_with(holder, NODE)


@pytest.mark.parametrize(
    ("term", "repelled"),
    [
        ({}, ["shop"]),
        ({"labelSelector": {}}, ["shop"]),
        ({"labelSelector": None}, []),
        ({"labelSelector": {"matchLabels": {"app": "db"}}}, []),
        ({"topologyKey": "a-label-that-the-node-lacks"}, []),
        ({"namespaces": ["bank"]}, ["bank"]),
        ({"namespaceSelector": {}}, ["shop", "bank"]),
        ({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "bank"}}}, ["bank"]),
        ({"namespaceSelector": {"matchLabels": {"team": "a"}}, "namespaces": ["bank"]}, ["bank"]),
        (
            {"namespaceSelector": {"matchExpressions": [{"key": "a", "operator": "DoesNotExist"}]}},
            [],
        ),
    ],
)
def test_anti_affinity_works_both_ways(term, repelled):
    term = {"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": "web"}}} | term
    shy = pod(
        affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    )
    others = [pod("shop"), pod("bank")]
    assert [each.namespace for each in others if shy.clashes_with(each, NODE)] == repelled
    assert [each.namespace for each in others if each.clashes_with(shy, NODE)] == repelled
