"""What the tests of P9 share."""

from dataclasses import replace

from nodemolt.clouds.azure.scale_set import ScaleSet
from nodemolt.cluster.api import DEPLOYMENTS, PODS, REPLICA_SETS
from nodemolt.cluster.rollouts import get_rollout
from nodemolt.rules.status.preview import preview
from nodemolt.steps.cloud_view import CloudView
from nodemolt.steps.context import Context
from nodemolt.steps.observe import observe
from nodemolt_lab.clouds.compute.direct import DirectCompute
from nodemolt_lab.kube.objects import HOSTNAME
from tests.behaviour.bed import is_ready


class Served:
    """The fewest Ready pods that a workload has from now on, and the most pods."""

    def __init__(self, sim, app):
        self.fewest, self.most = float("inf"), 0
        self._sim, self._app = sim, app
        self._count()
        sim.cluster.listen(lambda write: write.resource == PODS and self._count())

    def _count(self):
        pods = [p for p in self._sim.pods(self._app) if "deletionTimestamp" not in p["metadata"]]
        self.fewest = min(self.fewest, sum(map(is_ready, pods)))
        self.most = max(self.most, len(pods))


def plan_of(sim):
    """What `nodemolt plan` says of each stale node."""
    cloud = ScaleSet(DirectCompute(sim.rest), sim.pool.id)
    view = CloudView(cloud, sim.kernel)
    view.read()
    context = Context((), lambda _: sim.api, lambda *_: cloud, sim.kernel)
    snapshot = observe(context, sim.api, get_rollout(sim.api, sim.name), view).snapshot
    return {node.name: node for node in preview(snapshot).stale}


def scale(sim, app, replicas):
    for resource, name in ((DEPLOYMENTS, app), (REPLICA_SETS, f"{app}-1")):
        sim.api.patch(resource, name, {"spec": {"replicas": replicas}}, "default")


def nodes_of(sim, app):
    return sorted(pod["spec"].get("nodeName", "") for pod in sim.pods(app))


def asking_for(cpus):
    requests = {"requests": {"cpu": str(cpus)}}
    return {"containers": [{"name": "main", "image": "main", "resources": requests}]}


def on_a_port():
    pod = asking_for(0)
    pod["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    return pod


def kept_apart(**term):
    others = [{"key": "app", "operator": "Exists"}]
    others.append({"key": "app", "operator": "NotIn", "values": ["agent", "proxy"]})
    term |= {"topologyKey": HOSTNAME, "labelSelector": {"matchExpressions": others}}
    rules = {"requiredDuringSchedulingIgnoredDuringExecution": [term]}
    return asking_for(0) | {"affinity": {"podAntiAffinity": rules}}


def secretly_apart(cpus=0):
    """Only the scheduler knows that no two share a node, since it reads namespaces' labels."""
    unshared = {"matchExpressions": [{"key": "shared", "operator": "DoesNotExist"}]}
    return kept_apart(namespaceSelector=unshared) | asking_for(cpus)


def limit_pods(sim, most):
    customise = sim.machines.customise
    sim.machines.customise = lambda vm, machine: replace(customise(vm, machine), max_pods=most)
