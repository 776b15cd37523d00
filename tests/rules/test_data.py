"""Which volumes and host paths are a node's own data, from objects as the apiserver gives them."""

import pytest

from nodemolt.cluster import parse
from nodemolt.rules.drain.data import data_of
from nodemolt_lab.memory import writing_to
from tests.rules.builders import Claims, node

HOST = node(name="n1", labels={"kubernetes.io/hostname": "host-1", "zone": "a", "x/nodeid": "17"})


def paths(spec, kind="StatefulSet"):
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": "db", "controller": True}
    metadata = {"name": "p", "namespace": "shop", "uid": "u", "ownerReferences": [owner]}
    metadata["creationTimestamp"] = "2030-01-01T00:00:00Z"
    pod = parse.pod({"metadata": metadata, "spec": {"nodeName": HOST.name, **spec}})
    return [data.path for data in data_of(pod, HOST, Claims())]


@pytest.mark.parametrize(
    "path",
    [
        *("/", "/data", "/var/lib/rook", "/var/logs", "/runner", "/tmpfs", "/usr/local/db"),
        "/usr/share/elasticsearch/data",
    ],
)
def test_a_host_directory_is_data(path):
    assert paths(writing_to(path)) == paths(writing_to(f"/{path}/")) == [path]


@pytest.mark.parametrize(
    "path",
    [
        *("/var/log", "/var/log/db/", "//tmp", "/run/containerd", "/var/run", "/dev", "/sys/fs"),
        *("/proc", "/etc/localtime", "/lib/modules", "/var/lib/kubelet/plugins/x", "/srv/a.sock"),
    ],
)
def test_what_a_new_node_has_too_is_none(path):
    assert paths(writing_to(path)) == []


def test_a_path_is_judged_by_where_it_leads():
    spec = writing_to("/var")
    spec["containers"][0]["volumeMounts"][0]["subPath"] = "log/db"
    assert paths(spec) == []
    assert paths(writing_to("/tmp/../data")) == ["/data"]


def test_only_a_mount_that_can_write_counts():
    reader = writing_to("/data", read_only=True)
    assert paths(reader) == []
    assert paths({**reader, "containers": [{"name": "main"}]}) == []
    assert paths({**reader, "initContainers": writing_to("/data")["containers"]}) == ["/data"]


@pytest.mark.parametrize("kind", ["InstanceManager", "Job"])
def test_other_controllers_pods_that_never_restart_keep_nothing_on_their_host(kind):
    assert (
        paths(
            {
                "nodeSelector": {"kubernetes.io/hostname": "host-1"},
                "restartPolicy": "Never",
                **writing_to("/d"),
            },
            kind,
        )
        == []
    )


@pytest.mark.parametrize(
    ("source", "terms", "is_pinned"),
    [
        ("local", [("kubernetes.io/hostname", ["host-1"])], True),
        ("local", [("kubernetes.io/hostname", ["host-2"])], False),
        ("local", [("zone", ["a"])], True),
        ("hostPath", [], False),
        ("csi", [("topology.topolvm.io/node", ["n1"])], True),
        ("csi", [("linbit.com/hostname", ["n2"]), ("linbit.com/hostname", ["n1"])], True),
        ("csi", [("x/nodeid", ["17"])], True),
        ("csi", [("x/nodeid", ["18"])], False),
        ("csi", [("zone", ["a"])], False),
        ("csi", [("topology.topolvm.io/node", ["n10"])], False),
    ],
)
def test_a_volume_is_pinned_by_its_own_affinity(source, terms, is_pinned):
    listed = [
        {"matchExpressions": [{"key": key, "operator": "In", "values": values}]}
        for key, values in terms
    ]
    spec = {source: {}, "nodeAffinity": {"required": {"nodeSelectorTerms": listed}}}
    assert parse.volume({"metadata": {"name": "pv"}, "spec": spec}).is_pinned_to(HOST) is is_pinned


@pytest.mark.parametrize(("claim", "is_data"), [("set1-data-0", False), ("another", True)])
def test_the_locks_of_a_rook_osd_on_a_claim_are_no_data(claim, is_data):
    spec = writing_to(path := "/var/lib/rook/shop/set1-data-0")
    spec["volumes"].append({"name": "disk", "persistentVolumeClaim": {"claimName": claim}})
    assert paths(spec) == [path] * is_data
