"""Pods, and the objects that say where they may run and when they may go."""

from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from msgspec import Struct

from nodemolt.rules.facts.nodes import Node, Taint, lost_node
from nodemolt.rules.facts.selectors import Affinity, Requirement, Selector, allows
from nodemolt.rules.record import Stored

TEMPLATE_HASH = "pod-template-hash"
NAMESPACE_NAME = "kubernetes.io/metadata.name"
EVERY_ADDRESS = "0.0.0.0"
HANDOVER = "nodemolt.dev/handover"
"""As an annotation of "false", it is an owner's opt-out."""
HANDED_OVER = "nodemolt.dev/handed-over"
"""It names both a label to find such pods by, and the annotation that holds their `Handover`."""
_HOST_KEYS = ("node", "nodeid", "nodename", "hostname")
"""How the labels end by which CSI drivers for local disks pin a volume to its host."""
_CRITICAL_PRIORITY = 2_000_000_000


class Toleration(NamedTuple):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""

    def covers(self, taint: Taint) -> bool:
        return (
            self.effect in ("", taint.effect)
            and self.key in ("", taint.key)
            and (self.operator == "Exists" or self.value == taint.value)
        )


class Placement(Struct, frozen=True):
    """The scheduling constraints of a pod or a pod template."""

    node_selector: Selector = Selector()
    affinity: Affinity = ()
    tolerations: tuple[Toleration, ...] = ()

    def tolerates(self, taint: Taint) -> bool:
        return any(toleration.covers(taint) for toleration in self.tolerations)

    def selects(self, node: Node) -> bool:
        return self.node_selector.matches(node.labels) and allows(
            self.affinity, node.name, node.labels
        )

    @property
    def without_tolerations(self) -> "Placement":
        return Placement(self.node_selector, self.affinity)

    def names(self, node: Node) -> bool:
        """It can run only on hosts that it lists by name, and this is one."""
        terms = (self.node_selector, *self.affinity)
        return any(_lists(each, node) for term in terms for each in term.requirements)

    @property
    def names_a_zone(self) -> bool:
        return any(
            requirement.key.endswith("/zone")
            for selector in (self.node_selector, *self.affinity)
            for requirement in selector.requirements
        )


class HostPort(NamedTuple):
    number: int
    protocol: str
    address: str

    def overlaps(self, other: "HostPort") -> bool:
        on_one_address = len({self.address, other.address} - {EVERY_ADDRESS}) < 2
        return on_one_address and (self.number, self.protocol) == (other.number, other.protocol)


class AntiAffinity(NamedTuple):
    """One required term."""

    topology_key: str
    pods: Selector
    namespaces: tuple[Selector, ...]
    """These select by a namespace's name alone, since its other labels are not read."""

    def repels(self, pod: "Pod", node: Node) -> bool:
        in_scope = any(each.matches({NAMESPACE_NAME: pod.namespace}) for each in self.namespaces)
        return in_scope and self.topology_key in node.labels and self.pods.matches(pod.labels)


class Owner(NamedTuple):
    api_version: str
    kind: str
    name: str

    @property
    def above(self) -> "Owner":
        """A ReplicaSet's Deployment, whose name is a word shorter. Any other stands for itself."""
        if self.kind != "ReplicaSet":
            return self
        return self._replace(kind="Deployment", name=self.name.rpartition("-")[0])


def title(kind: str, namespace: str, name: str) -> str:
    """How a workload is known in messages, in records and on its Lease."""
    return f"{kind} {namespace}/{name}"


class Reference(Stored, frozen=True):
    """An object in the pod's namespace."""

    name: str
    uid: str


class Handover(Stored, frozen=True, kw_only=True):
    """It is kept on a pod that its ReplicaSet has let go of, and has all that undoes that."""

    pool: str
    deployment: Reference
    replica_set: Reference
    template_hash: str
    ready: int
    """The Deployment had this many Ready pods, this one included."""


class Pod(Struct, frozen=True, kw_only=True):
    namespace: str
    name: str
    uid: str
    version: str = ""
    """Its resourceVersion."""
    created: datetime
    node: str = ""
    labels: Mapping[str, str] = {}
    annotations: Mapping[str, str] = {}
    owner: Owner | None = None
    """Its controller. A pod that is being handed over keeps the one that it had."""
    owner_uid: str = ""
    handover: Handover | None = None
    has_owner: bool = True
    """An owner of any kind counts, whether or not it is a controller."""
    is_meant_to_end: bool = False
    """Its containers are not restarted once they have succeeded."""
    phase: str = "Running"
    ready: bool = True
    ready_since: datetime | None = None
    unready_since: datetime | None = None
    crashed_at: datetime | None = None
    """When a container last ended a short run, if it has been restarted several times."""
    placed: datetime | None = None
    """When the scheduler gave it its node. It is read only while the pod is not Ready."""
    is_mirror: bool = False
    deadline: datetime | None = None
    """When its grace period ends, if it is terminating."""
    grace_period: int = 30
    placement: Placement = Placement()
    claims: tuple[str, ...] = ()
    ephemeral_claims: tuple[str, ...] = ()
    """Deleted with the pod, so they tie it to no node."""
    host_paths: tuple[str, ...] = ()
    """The files and directories of its host that it may write to."""
    disks: tuple[str, ...] = ()
    """The names of the block devices that its spec gives without a claim."""
    requests: Mapping[str, Decimal] = {}
    """A node needs at least this much of each resource to run it."""
    host_ports: tuple[HostPort, ...] = ()
    anti_affinity: tuple[AntiAffinity, ...] = ()
    priority: int = 0
    preempts: bool = True
    has_usual_scheduler: bool = True
    counts_cordoned_nodes: bool = False
    """It has a hard topology spread, in which a cordoned node still counts."""
    unschedulable: str = ""
    """The scheduler's words, while it finds no node."""

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def workload(self) -> str:
        """The title of its controller, if it has one."""
        return title(self.owner.kind, self.namespace, self.owner.name) if self.owner else ""

    @property
    def starting_since(self) -> datetime:
        return self.placed or self.created

    @property
    def names_its_node(self) -> bool:
        return self.placement.names(lost_node(self.node, self.created))

    @property
    def is_terminating(self) -> bool:
        return self.deadline is not None

    @property
    def is_finished(self) -> bool:
        return self.phase in ("Succeeded", "Failed")

    @property
    def revision(self) -> str:
        """It changes with its StatefulSet's template. A ReplicaSet's pods all have one."""
        return self.labels.get("controller-revision-hash", "")

    @property
    def is_critical(self) -> bool:
        """The kubelet's own shutdown stops these pods last."""
        return self.priority >= _CRITICAL_PRIORITY

    @property
    def is_daemon(self) -> bool:
        return self.owner is not None and self.owner.kind == "DaemonSet"

    def clashes_with(self, other: "Pod", node: Node) -> bool:
        """The two cannot both run on that node, whatever it has free."""
        return (
            any(ours.overlaps(theirs) for ours in self.host_ports for theirs in other.host_ports)
            or any(term.repels(other, node) for term in self.anti_affinity)
            or any(term.repels(self, node) for term in other.anti_affinity)
        )


class Template(Struct, frozen=True):
    """A Deployment's or a StatefulSet's."""

    owner: Owner
    pod: Pod
    """It is the pod that would start, and has the workload's name."""
    claim_stems: tuple[str, ...] = ()
    """Each of a StatefulSet's own claims has one of these and an ordinal for its name."""
    is_running: bool = False
    """It is a Deployment with a pod, which shows better than this where its data is."""

    def has_made(self, namespace: str, claim: str) -> bool:
        stem, _, ordinal = claim.rpartition("-")
        return namespace == self.pod.namespace and stem in self.claim_stems and ordinal.isdigit()

    def is_behind(self, namespace: str, owner: Owner) -> bool:
        return (namespace, owner.above) == (self.pod.namespace, self.owner)


class Volume(Struct, frozen=True, kw_only=True):
    """A PersistentVolume."""

    name: str
    handle: str = ""
    """What ends its entry in a Node's attached volumes."""
    on_host: bool = False
    affinity: Affinity = ()
    claim: tuple[str, str] | None = None
    """The namespace and the name of its claim, while it is Bound."""
    annotations: Mapping[str, str] = {}

    @property
    def may_be_local(self) -> bool:
        """Most volumes are a cloud's disks, which name only a zone."""
        keys = [each.key for term in self.affinity for each in term.requirements]
        only_zonal = all(key.endswith(("zone", "region")) for key in keys)
        return self.on_host or not only_zonal

    def is_local_to(self, node: Node) -> bool:
        """A pod on this node must use the volume, since only that places a bare host path."""
        return self.on_host or self.is_pinned_to(node)

    def is_pinned_to(self, node: Node) -> bool:
        """Its own affinity says that its data is on this node's disks."""
        if self.on_host and self.affinity and allows(self.affinity, node.name, node.labels):
            return True
        return any(
            _lists(each, node) or (_is_host_key(each.key) and each.met_by(node.labels))
            for term in self.affinity
            for each in term.requirements
            if each.operator == "In"
        )


def _lists(requirement: Requirement, node: Node) -> bool:
    return requirement.operator == "In" and any(map(node.goes_by, requirement.values))


def _is_host_key(key: str) -> bool:
    prefix, _, name = key.lower().rpartition("/")
    return name in _HOST_KEYS and prefix != "node-role.kubernetes.io"


class Budget(Struct, frozen=True, kw_only=True):
    """A PodDisruptionBudget."""

    namespace: str
    name: str
    selector: Selector
    allowed: int = 0
    healthy: int = 0
    desired: int = 0
    expected: int = 0
    always_lets_unready_go: bool = False
    min_available: int | str | None = None
    max_unavailable: int | str | None = None

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def never_allows(self) -> bool:
        """It would refuse even with every pod healthy."""
        return 0 < self.expected <= self.desired

    def refuses(self, pod: Pod) -> bool:
        unready_may_go = self.always_lets_unready_go or self.healthy >= self.desired > 0
        return self.allowed <= 0 and (pod.ready or not unready_may_go)


class Container(Struct, frozen=True, kw_only=True):
    name: str
    repository: str
    tag: str = ""


class DaemonSet(Struct, frozen=True, kw_only=True):
    namespace: str
    name: str
    placement: Placement = Placement()
    containers: tuple[Container, ...] = ()
    scheduled: int = 0
    ready: int = 0


class Controller(Struct, frozen=True):
    assigned_node: str = ""
    """The `nodeName` in its template, if there is one."""
    wanted: int | None = None


class HostDirectory(Struct, frozen=True, order=True):
    """One that a controller's pod writes to."""

    namespace: str
    owner: Owner
    path: str


class Workload(Struct, frozen=True):
    """A controller's pods, now."""

    pods: tuple[Pod, ...]
    wanted: int | None
    """Its replicas: 0 if it is gone, None if we do not know its kind."""
    failed: tuple[Pod, ...] = ()
    """These ended without being deleted, as when a kubelet evicts one. `pods` lacks them."""


HOOKS_NAMESPACE = "nodemolt-hooks"
HOOK = "nodemolt.dev/hook"
"""This label is on a hook's Job and on its pods."""


class Job(NamedTuple):
    has_succeeded: bool = False
    failure: str = ""
