"""The cluster as a whole."""

from collections.abc import Callable, Collection
from random import Random

from nodemolt.clock import Clock
from nodemolt.cluster.api import Resource
from nodemolt.plain_json import Json
from nodemolt_lab.memory.apiserver import ApiServer
from nodemolt_lab.memory.client import MemoryApi, Wait
from nodemolt_lab.memory.daemon_sets import DaemonSets
from nodemolt_lab.memory.disruption import Disruption
from nodemolt_lab.memory.kinds import custom_kind
from nodemolt_lab.memory.kubelets import Kubelets
from nodemolt_lab.memory.lifecycle import NodeLifecycle
from nodemolt_lab.memory.scheduler import Scheduler
from nodemolt_lab.memory.settings import PodBehaviour, Timings
from nodemolt_lab.memory.store import Store, Write
from nodemolt_lab.memory.timers import EPSILON, Timers
from nodemolt_lab.memory.volumes import Attacher
from nodemolt_lab.memory.workloads import ReplicaSets, StatefulSets


class MemoryCluster:
    """`clock` is the cluster's own. Watches block in `wait`, which by default is `run`."""

    def __init__(
        self,
        clock: Clock,
        random: Random,
        *,
        pods: PodBehaviour | None = None,
        timings: Timings | None = None,
        wait: Wait | None = None,
    ) -> None:
        self.timings = timings = timings or Timings()
        self._clock = clock
        self._wait = wait or self.run
        self._timers = Timers(clock, timings)
        self._store = Store(self._timers)
        self._server = server = ApiServer(self._store, self._timers, random)
        # The controllers live on as the store's followers, and react in this order.
        lifecycle = NodeLifecycle(server, timings)
        DaemonSets(server)
        ReplicaSets(server)
        StatefulSets(server)
        Scheduler(server, random)
        Disruption(server)
        Attacher(server, timings, lifecycle.is_heard)
        self.kubelets = Kubelets(server, lifecycle, pods or PodBehaviour())

    def api(self, actor: str, page_size: int = 500) -> MemoryApi:
        """A client whose writes bear the actor's name."""
        return MemoryApi(self._server, actor, self._wait, page_size)

    def listen(self, listener: Callable[[Write], None]) -> None:
        """Calls it just after each write, before anything reacts. It may read, but not write.

        The cluster's own actors are kubelet, node-agent (which lifts start-up taints), scheduler,
        apiserver, garbage-collector, pod-garbage-collector and names that end in -controller.
        """
        self._store.listeners.append(listener)

    def register(self, resource: Resource, kind: str, subresources: Collection[str] = ()) -> None:
        """Serves a custom kind with no schema. Its subresources may be status and scale."""
        self._server.kinds[resource] = custom_kind(kind, subresources)

    def set_version(self, version: str) -> None:
        """What the apiserver says of itself. Until then it gives no version."""
        self._server.version = version

    def objects(self, resource: Resource) -> list[Json]:
        """The objects as stored now, oldest first. Unlike a client, this does not `advance`."""
        return self._store.all(resource)

    def pods_on(self, node: str) -> list[Json]:
        """The node's pods as stored now. Unlike a client, this does not `advance`."""
        return self._store.pods_on(node)

    def compact(self) -> None:
        """Forgets the history, so that a watch from before a kind's last change gets 410."""
        for table in self._store.tables.values():
            table.forget(len(table.history))

    def next_due(self) -> float | None:
        """When `advance` next has work, on `clock.monotonic()`. Any write can bring it forward."""
        return self._timers.next_due()

    def advance(self) -> None:
        """Applies everything that is due by now, in order, each as of the time it was due."""
        self._timers.advance()

    def run(self, seconds: float, until: Callable[[], bool] = lambda: False) -> None:
        """Sleeps the clock from one due time to the next, for `seconds` or `until` it is true."""
        deadline = self._clock.monotonic() + seconds
        self.advance()
        while not until() and deadline - (now := self._clock.monotonic()) > EPSILON:
            due = self.next_due()
            self._clock.sleep(max((deadline if due is None else min(due, deadline)) - now, 0))
            self.advance()
