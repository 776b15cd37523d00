"""What a simulation decides: the machines, how pods behave on them, and how long things take."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from nodemolt.plain_json import Json


@dataclass(frozen=True)
class Machine:
    name: str
    """The Node's name."""
    provider_id: str = ""
    zone: str = ""
    """The value of the label topology.kubernetes.io/zone."""
    os_image: str = ""
    machine_id: str = ""
    """Reported as nodeInfo.systemUUID, machineID and bootID."""
    address: str = ""
    kubelet_version: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    taints: Sequence[Json] = ()
    startup_taints: Sequence[Json] = ()
    startup_seconds: float | None = 0
    """How long the start-up taints stay. None: for good."""
    ready_seconds: float | None = 0
    """How long the Node is NotReady at first. None: until `Kubelets.set_ready`."""
    max_pods: int = 110
    cpus: int = 8
    static_pods: Sequence[str] = ()
    """Each gets a mirror pod, kube-system/NAME-NODE."""


@dataclass(frozen=True)
class PodBehaviour:
    """Each callable gets the pod and its machine, once for each run of that pod."""

    start_seconds: Callable[[Json, Machine], float] = lambda pod, machine: 2
    """Until it is Running, from when its node is Ready and its volumes are attached."""
    readiness: Callable[[Json, Machine], Iterable[float]] = lambda pod, machine: (0,)
    """The seconds between flips of a Running pod, which starts unready.

    `[0]` is Ready at once, `[]` never, `[5, 60]` after 5 s for a minute, and
    `itertools.cycle([10, 30])` flaps for ever.
    """
    stop_seconds: Callable[[Json, Machine], float] = lambda pod, machine: 1
    """How long it takes to shut down. Its grace period cuts that short."""


@dataclass
class Timings:
    """In seconds."""

    controllers: float = 0
    """How long controllers take to react. At 0, they have reacted before the next API call."""
    node_monitor_grace: float = 40
    pod_gc: float = 50
    """The seconds from a Node's deletion to that of its pods."""
    attach: float = 5
    detach: float = 10
    force_detach: float = 360
    """The wait for a kubelet that cannot report a volume unmounted."""
    cloud_controller: float | None = None
    """Until the unready Node of a destroyed machine is deleted. None: no cloud controller."""
