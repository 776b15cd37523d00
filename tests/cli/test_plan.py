import pytest
import yaml

from nodemolt.cluster.api import CONFIG_MAPS, NAMESPACE, PODS, ROLLOUTS, ApiError
from nodemolt.cluster.client import Client
from tests.cli.advised import CONTROL_PLANE, estate_on
from tests.cli.conftest import rollout
from tests.definitions import delete_definition


@pytest.fixture
def estate(cluster, nodemolt, tmp_path, monkeypatch):
    with estate_on(cluster, nodemolt, tmp_path, monkeypatch) as made:
        yield made


def reasons(plan):
    return [hold["reason"] for hold in plan["holds"]]


def test_it_shows_what_another_image_would_bring_and_writes_nothing(estate, monkeypatch):
    estate.add_pool(size=4)
    estate.add_image("next")
    estate.install()
    estate.add_ducklett()
    spec = {"nodeName": "workers000001", "containers": [{"name": "c", "image": "c"}]}
    estate.api.create(PODS, {"metadata": {"name": "bare", "namespace": "default"}, "spec": spec})
    methods, send = set(), Client._open

    def watched(self, call, *rest):
        methods.add(call.method)
        return send(self, call, *rest)

    monkeypatch.setattr(Client, "_open", watched)
    estate.compute.model.on_request.append(lambda served: methods.add(served.method))

    assert "Nothing to do" in estate.run("plan").out
    text = estate.run("plan", "Workers", "--image", "next")
    status, data = estate.data("plan", "--image", "next")
    [plan] = data["pools"]
    assert (status, text.status, methods) == (0, 0, {"GET"})
    assert [len(wave["nodes"]) for wave in plan["waves"]] == [1, 2]
    assert plan["image"].endswith("/images/next")
    assert reasons(plan) == ["DucklettRunning", "Paused"]
    assert plan["estimate"]["seconds"] == 2 * 7 * 60 + 120
    for words in (
        "workers: 4 of 4 nodes to replace",
        "Canary     workers000000, 0 pods: its image is not the pool's",
        "Blocks: Pod default/bare on workers000001 has no owner",
        "nodemolt resume workers",
        "About 16m once nothing holds it and without the blocked nodes",
        "no history yet",
    ):
        assert words in text.out
    assert yaml.safe_load(estate.run("plan", "--image", "next", "-o", "yaml").out) == data


def test_it_plans_before_init_with_the_default_policy(estate):
    estate.add_pool(size=2)
    estate.add_image("next")
    delete_definition(estate.plane)
    status, data = estate.data("plan", "workers", "--image", "next")
    [plan] = data["pools"]
    assert (status, len(plan["waves"]), reasons(plan)) == (0, 2, ["NotInstalled"])
    assert "nodemolt init --apply" in plan["holds"][0]["message"]


def test_a_paused_control_plane_shows_its_skew_and_its_etcd_trouble(estate):
    estate.add_pool("masters", 2, CONTROL_PLANE)
    estate.add_pool()
    image = "os-flatcar-1.32.0-v1-v2"
    estate.add_image(image)
    estate.install()
    metadata = {"name": "kubeadm-config", "namespace": "kube-system"}
    data = {"ClusterConfiguration": "kubernetesVersion: v1.30.2"}
    estate.api.create(CONFIG_MAPS, {"metadata": metadata, "data": data})
    masters, workers = estate.data("plan", "--image", image)[1]["pools"]
    assert reasons(masters) == ["Paused", "VersionSkew", "EtcdCertificate"]
    assert (masters["room"]["surge"], masters["versions"]["kubeadmSetTo"]) == (1, "v1.32.0")
    assert reasons(workers) == ["Paused", "VersionSkew"]
    assert workers["versions"]["apiservers"] == ["v1.30.2"]


def test_bad_input_is_named_and_a_broken_pool_hides_no_other(estate):
    estate.add_pool()
    estate.install()
    for arguments, words in (
        (["wokrers"], "Did you mean workers?"),
        (["--image", "absent"], "There is no image"),
        (["--image", "a/b"], "is not an image"),
        (["--image", ""], "is not an image"),
    ):
        ran = estate.run("plan", *arguments)
        assert (ran.status, words in ran.err) == (1, True), ran.err
    estate.api.create(ROLLOUTS, rollout("gone"))
    estate.api.patch(
        ROLLOUTS, "workers", {"metadata": {"annotations": {"nodemolt.dev/paused": "\x1b[2J[red]"}}}
    )
    ran = estate.run("plan")
    assert (ran.status, "gone: Scale set" in ran.err) == (1, True)
    assert r"Paused (\x1b[2J[red])" in ran.out


def test_it_needs_no_right_to_read_the_config_maps_in_our_namespace(estate, monkeypatch):
    estate.add_pool(size=2)
    estate.add_image("next")
    get = Client.get

    def limited(self, resource, name, namespace=None):
        if (resource, namespace) == (CONFIG_MAPS, NAMESPACE):
            raise ApiError(403, "Forbidden", "Not allowed.")
        return get(self, resource, name, namespace)

    monkeypatch.setattr(Client, "get", limited)
    ran = estate.run("plan", "workers", "--image", "next")
    assert ("2 of 2 nodes to replace" in ran.out, "is not shown" in ran.err) == (True, True)
