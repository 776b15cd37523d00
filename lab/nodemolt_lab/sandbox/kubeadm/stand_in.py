"""Stands in for `kubeadm join --control-plane` and the static pods, on each VM of one pool.

The order is that of kubeadm 1.33: a learner is added, it starts, it is promoted, the Node
registers, and it gets its role. An apiserver's pod is Ready while its own etcd member serves.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import partial

import yaml

from nodemolt.cluster.api import CONFIG_MAPS, NAMESPACE, NAMESPACES, NODES, PODS, SECRETS, Api
from nodemolt.cluster.etcd_api import Credentials
from nodemolt.plain_json import Json
from nodemolt_lab.clouds.compute.model import ComputeModel
from nodemolt_lab.clouds.compute.state import Life, Vm
from nodemolt_lab.kube import kubeadm as objects
from nodemolt_lab.kube.kubeadm import CLIENT_URLS, CONFIG, ROLE, SYSTEM
from nodemolt_lab.kube.objects import is_ready
from nodemolt_lab.plumbing.background import Background
from nodemolt_lab.plumbing.process import SandboxError
from nodemolt_lab.plumbing.tools import etcd_version
from nodemolt_lab.plumbing.worklist import Worklist
from nodemolt_lab.sandbox.kubeadm.etcd_cluster import EtcdCluster, EtcdMember
from nodemolt_lab.sandbox.kubeadm.quorum import QuorumWatch
from nodemolt_lab.sandbox.kubelets import NEVER_READY, Behaviour, Kubelets
from nodemolt_lab.sandbox.mirror import Mirror
from nodemolt_lab.sandbox.pool import Pool
from nodemolt_lab.sandbox.witness import Witness

POOL = "Control"
FIRST_VERSION, NEXT_VERSION = "v1.33.5", "v1.34.3"
_TICK = 0.2


def founders(size: int) -> list[str]:
    """Names for etcd's first members: those of the pool's first Nodes."""
    return [f"{POOL.lower()}{number:06}" for number in range(size)]


@dataclass
class _Machine:
    vm: Vm
    member: EtcdMember
    is_founder: bool
    version: str = ""
    """What kubeadm-config said when it joined."""
    powered: bool = True


class Kubeadm:
    """Made by `Sandbox.add_control_plane`."""

    pool: Pool

    def __init__(
        self,
        api: Api,
        etcd: EtcdCluster,
        kubelets: Kubelets,
        cloud: Callable[[], AbstractContextManager[ComputeModel]],
        nodes: Mirror,
        pods: Mirror,
        background: Background,
    ) -> None:
        self.etcd = etcd
        self.stops_at_learner: set[str] = set()
        """Their join ends at its learner. The Node registers first, as with an older kubeadm."""
        self.freed_addresses: list[str] = []
        """New VMs get these first, as a subnet gives out those of deleted VMs."""
        self._api = api
        self._kubelets = kubelets
        self._cloud = cloud
        self._nodes = nodes
        self._pods = pods
        self._founders = list(etcd.members.values())
        self._machines: dict[str, _Machine] = {}
        self._work = Worklist(background)
        api.create(CONFIG_MAPS, objects.kubeadm_config(FIRST_VERSION, f"{etcd_version()}-0"))
        # The real apiserver is newer, and no worker may be ahead of this control plane.
        kubelets.default = replace(kubelets.default, kubelet_version=FIRST_VERSION)
        kubelets.before_registering.append(self._amend_node)
        kubelets.may_register = self._may_register
        with cloud() as model:
            model.on_vm.insert(0, self._on_vm)  # A Node needs its address before it registers.

    def add_image(self, name: str, version: str) -> None:
        """A managed image that has that kubelet, and says so in its tag."""
        self._kubelets.by_image[name] = Behaviour(kubelet_version=version)
        with self._cloud() as model:
            model.catalog.add_image(name, tags={"kubernetesVersion": version})

    def give_certificate(self, credentials: Credentials | None = None) -> None:
        """Put a good one, or these, in the Secret that nodemolt reads."""
        secret = objects.etcd_secret(credentials or self.etcd.authority.issue("nodemolt"))
        if self._api.get(NAMESPACES, NAMESPACE) is None:
            self._api.create(NAMESPACES, {"metadata": {"name": NAMESPACE}})
        if self._api.get(SECRETS, secret["metadata"]["name"], NAMESPACE):
            self._api.replace(SECRETS, secret)
        else:
            self._api.create(SECRETS, secret)

    def member_on(self, vm: Vm) -> EtcdMember:
        return self._machines[vm.vm_id].member

    def configured_version(self) -> str:
        config = self._api.get(CONFIG_MAPS, CONFIG, SYSTEM)
        assert config
        return str(yaml.safe_load(config["data"]["ClusterConfiguration"])["kubernetesVersion"])

    def apiserver_versions(self) -> list[str]:
        """The image tag on each VM of the pool."""
        pods = [self._pod("kube-apiserver", vm) for vm in self.pool.vms]
        return [pod["spec"]["containers"][0]["image"].rpartition(":")[2] for pod in pods if pod]

    def is_up(self) -> bool:
        pods = [self._pod(name, vm) for vm in self.pool.vms for name in ("etcd", "kube-apiserver")]
        return all(pod and is_ready(pod) for pod in pods)

    def report_to(self, witness: Witness) -> None:
        def hosts() -> dict[EtcdMember, Vm]:
            return {each.member: each.vm for each in self._machines.copy().values()}

        def keep_looking() -> None:
            watch.look()
            self._work.after(2 * _TICK, keep_looking)

        watch = QuorumWatch(self.etcd, hosts, witness)
        self._work.after(0, keep_looking)

    def _on_vm(self, life: Life, vm: Vm) -> None:
        if life is Life.RUNNING and vm.scale_set_id.endswith(f"/{POOL}"):
            host = self.freed_addresses.pop() if self.freed_addresses else None
            member = self._founders.pop(0) if self._founders else self.etcd.name(vm.node_name, host)
            self._machines[vm.vm_id] = _Machine(vm, member, is_founder=member.promoted)
            self._work.after(0, partial(self._tend, self._machines[vm.vm_id]))
        elif life is Life.POWERED_OFF and vm.vm_id in self._machines:
            self._machines[vm.vm_id].powered = False
            self._work.after(0, partial(self.etcd.kill, self.member_on(vm)))

    def _may_register(self, vm: Vm) -> bool:
        machine = self._machines.get(vm.vm_id)
        return not machine or machine.member.promoted or vm.image_name in self.stops_at_learner

    def _amend_node(self, vm: Vm, node: Json) -> None:
        if machine := self._machines.get(vm.vm_id):
            excluded = "node.kubernetes.io/exclude-from-external-load-balancers"
            role = {ROLE: ""} if machine.is_founder else {}
            node["metadata"]["labels"] |= {excluded: "", **role}
            node["spec"]["taints"].append({"key": ROLE, "effect": "NoSchedule"})
            node["status"]["addresses"] = [
                {"type": "InternalIP", "address": machine.member.host},
                {"type": "Hostname", "address": vm.node_name},
            ]

    def _tend(self, machine: _Machine) -> None:
        if not machine.powered:
            return
        machine.version = machine.version or self.configured_version()
        node = self._nodes.objects.get(("", machine.vm.node_name))
        with suppress(SandboxError):  # As kubeadm does, it asks again.
            self._join(machine)
        if node:
            self._show_pods(machine, node)
            if machine.member.promoted and ROLE not in node["metadata"]["labels"]:
                self._api.patch(NODES, machine.vm.node_name, {"metadata": {"labels": {ROLE: ""}}})
        self._work.after(_TICK, partial(self._tend, machine))

    def _join(self, machine: _Machine) -> None:
        member, stops = machine.member, machine.vm.image_name in self.stops_at_learner
        if not member.id:
            # etcd refuses a peer URL that one of its members has, dead or not.
            ids = {each.id for each in self.etcd.members.copy().values()}
            urls = (each["peerURLs"] for each in self.etcd.listed() if each["ID"] in ids)
            if [member.peer_url] not in urls:
                self.etcd.try_to_add(member)
        elif member.process is None:
            if not stops:
                self.etcd.start(member, wait=False)
        elif not member.promoted:
            self.etcd.try_to_promote(member)

    def _show_pods(self, machine: _Machine, node: Json) -> None:
        member = machine.member
        unready = {NEVER_READY: str(not (member.promoted and member.running)).lower()}
        wanted = [objects.mirror_pod(node, "kube-apiserver", machine.version, unready)]
        if member.process:
            noted = {CLIENT_URLS: member.url, **unready}
            wanted.append(objects.mirror_pod(node, "etcd", f"{etcd_version()}-0", noted))
        for pod in wanted:
            name = pod["metadata"]["name"]
            if (seen := self._pods.objects.get((SYSTEM, name))) is None:
                self._api.create(PODS, pod)
            elif seen["metadata"]["ownerReferences"] != pod["metadata"]["ownerReferences"]:
                # An earlier node of this name left it.
                self._api.delete(PODS, name, SYSTEM, uid=seen["metadata"]["uid"], grace=0)
            elif not unready.items() <= seen["metadata"]["annotations"].items():
                self._api.patch(PODS, name, {"metadata": {"annotations": unready}}, SYSTEM)

    def _pod(self, component: str, vm: Vm) -> Json | None:
        return self._pods.objects.get((SYSTEM, f"{component}-{vm.node_name}"))
