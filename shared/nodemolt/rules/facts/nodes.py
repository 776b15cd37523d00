"""A Kubernetes Node, and the names that nodemolt and its neighbours put on one."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

STALE = "nodemolt.dev/stale"
"""This names both the label and the PreferNoSchedule taint."""
MARKS = "nodemolt.dev/marks"
DRAIN = "nodemolt.dev/drain"
TERMINATION = "nodemolt.dev/termination"
"""This names both the agent's record of the notices that stand, and its default taint."""
DISCARD_DATA = "nodemolt.dev/discard-data"
"""It goes on a Node, a pod or a PersistentVolume."""

# ducklett's names, so that its dashboards keep working.
PHASE = "ducklett-status"
TARGET_IMAGE = "ducklett-upgrade-to-imageID"
WANTED_VMS = "ducklett-new-vm-count"
DRAIN_TIMESTAMP = "ducklett-drain-timestamp"
CORDON_TAINT = "DucklettUnschedable"

UNSCHEDULABLE_TAINT = "node.kubernetes.io/unschedulable"
OUT_OF_LOAD_BALANCERS = "node.kubernetes.io/exclude-from-external-load-balancers"
SCALE_DOWN_DISABLED = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
AUTOSCALER_DELETION = "ToBeDeletedByClusterAutoscaler"
CONTROL_PLANE_LABELS = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")
HOSTNAME = "kubernetes.io/hostname"
CLUSTER_API_MACHINE = "cluster.x-k8s.io/machine"
ZONE_LABELS = ("topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone")


class Phase(StrEnum):
    ADMITTED = "upgradeReady"
    AWAITING_SPARE = "upgradeStarted"
    CORDONED = "upgradeDrainReady"
    DRAINING = "upgradeDrainStarted"
    EMPTY = "upgradeDeleteReady"


DRAIN_PHASES = (Phase.CORDONED, Phase.DRAINING, Phase.EMPTY)


class Taint(NamedTuple):
    key: str
    effect: str
    value: str = ""
    time_added: str | None = None

    @property
    def is_hard(self) -> bool:
        return self.effect != "PreferNoSchedule"


class Node(Struct, frozen=True, kw_only=True):
    name: str
    uid: str
    version: str
    """Its resourceVersion."""
    provider_id: str
    """It is in lower case, and empty until the kubelet or the cloud controller sets it."""
    created: datetime
    deleting: bool = False
    labels: Mapping[str, str] = {}
    annotations: Mapping[str, str] = {}
    taints: tuple[Taint, ...] = ()
    cordoned: bool = False
    ready: bool | None = True
    """None once its kubelet has gone silent."""
    ready_changed: datetime
    os_image: str = ""
    kubelet_version: str = ""
    addresses: tuple[str, ...] = ()
    """IP addresses in their shortest form, and host names in lower case."""
    boot: str = ""
    """It changes when another machine takes this Node over."""
    system_uuid: str = ""
    attached: tuple[str, ...] = ()
    """The unique names of its attached volumes."""
    allocatable: Mapping[str, str] = {}
    """What it has for pods, by resource, as Kubernetes spells quantities."""
    network_up: str = ""
    """The reason of its condition NetworkUnavailable, once that is false."""

    @property
    def phase(self) -> str | None:
        return self.annotations.get(PHASE)

    @property
    def zone(self) -> str:
        zone = next((self.labels[key] for key in ZONE_LABELS if key in self.labels), "")
        # Outside zones the label holds a bare fault domain, which binds no disk.
        return "" if zone.isdigit() else zone

    @property
    def is_control_plane(self) -> bool:
        return any(key in self.labels for key in CONTROL_PLANE_LABELS)

    @property
    def is_under_notice(self) -> bool:
        """The cloud has told its agent that the VM will stop."""
        return TERMINATION in self.annotations

    @property
    def is_doomed(self) -> bool:
        """The cloud or the cluster autoscaler is about to take it."""
        # Once it is silent, the cloud has done its part, and no agent is left to clear the notice.
        stopping = self.is_under_notice and self.ready is not None
        return stopping or any(each.key == AUTOSCALER_DELETION for each in self.taints)

    @property
    def is_excluded(self) -> bool:
        """Any value of the label but a false one excludes it from external load balancers."""
        return self.labels.get(OUT_OF_LOAD_BALANCERS, "false").lower() not in ("false", "f", "0")

    @property
    def is_backend(self) -> bool:
        return bool(self.ready) and not (self.is_doomed or self.is_excluded)

    @property
    def tainted_at(self) -> datetime | None:
        """When we cordoned it, which is the value of our taint."""
        value = next((each.value for each in self.taints if each.key == CORDON_TAINT), "")
        is_time = value.isdecimal() and len(value) <= 10
        return datetime.fromtimestamp(int(value), UTC) if is_time else None

    @property
    def cordoned_at(self) -> datetime | None:
        """When its present cordon began, whoever made it, as Kubernetes' own taint shows."""
        added = next((t.time_added for t in self.taints if t.key == UNSCHEDULABLE_TAINT), None)
        return datetime.fromisoformat(added) if added else None

    @property
    def grounds(self) -> tuple[object, ...]:
        """What its VM's delete rests on. Others' annotations may change at every moment."""
        ours = {k: v for k, v in self.annotations.items() if k.startswith("nodemolt.dev/")}
        return self.boot, self.cordoned, self.cordoned_at, self.ready, self.attached, ours

    def goes_by(self, name: str) -> bool:
        """Its name or its host's, with or without a domain."""
        own = (self.name, self.labels.get(HOSTNAME))
        return name in own or name.startswith(f"{self.name}.") or self.name.startswith(f"{name}.")

    def shows_uid(self, uid: str) -> bool:
        """A VM's uid is in its SMBIOS, whose byte order spares only the last two groups."""
        return self.system_uuid.lower()[-17:] == uid[-17:]

    def silent_for(self, now: datetime) -> timedelta:
        return now - self.ready_changed if self.ready is None else timedelta()


def lost_node(name: str, now: datetime) -> Node:
    """Stands for a Node that has gone, of which only the name is known."""
    return Node(name=name, uid="", version="", provider_id="", created=now, ready_changed=now)
