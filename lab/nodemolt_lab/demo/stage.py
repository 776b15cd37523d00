"""What every scenario starts from: one pool, and workloads with budgets."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from nodemolt.plain_json import Json
from nodemolt_lab.kube.kubeadm import TOLERATION
from nodemolt_lab.sandbox.kubeadm.stand_in import NEXT_VERSION, Kubeadm
from nodemolt_lab.sandbox.kubeadm.writer import Writer
from nodemolt_lab.sandbox.product import SWEEP_SECONDS
from nodemolt_lab.sandbox.sandbox import BOOT_SECONDS, DELETE_SECONDS, Sandbox

T = TypeVar("T")

OLD_IMAGE, NEW_IMAGE, SPARE_IMAGE = "ubuntu-1", "ubuntu-2", "ubuntu-3"


class Expectation(NamedTuple):
    met: bool
    text: str


class Stage:
    def __init__(self, sandbox: Sandbox, nodes: int, say: Callable[[str], None]) -> None:
        self.sandbox = sandbox
        self.size = nodes
        self.say = say
        self.expectations: list[Expectation] = []
        self.kubeadm: Kubeadm | None = None
        self._budgets: dict[str, tuple[int, int]]
        """Replicas, and how many of them may be down."""
        if sandbox.control_plane.etcd:
            self.kubeadm = sandbox.add_control_plane(image=OLD_IMAGE)
            self.pool = self.kubeadm.pool
            self._budgets = {"dns": (2, 1)}
            sandbox.workloads.deployment("dns", 2, spec={"tolerations": [TOLERATION]})
        else:
            self.pool = sandbox.add_pool(size=nodes, image=OLD_IMAGE, zones=["1", "2", "3"])
            self._budgets = {"web": (2 * nodes, math.ceil(nodes / 2)), "db": (3, 1)}
            sandbox.workloads.deployment("web", self._budgets["web"][0])
            sandbox.workloads.stateful_set("db", self._budgets["db"][0])
        self.first_vms = self.pool.vms
        sandbox.workloads.daemon_set("agent")
        for app, (replicas, spare) in self._budgets.items():
            sandbox.workloads.budget(app, spare)
            say(f"Workload {app}: {replicas} pods, of which its budget lets {spare} be down.")

    def start(self, spec: Json | None = None) -> None:
        """Start nodemolt with these fields in the NodeRollout, and change the pool's image."""
        self.prepare(spec)
        self.change_image()

    def prepare(self, spec: Json | None = None) -> None:
        self.set_spec(spec)
        self.start_product()

    def set_spec(self, spec: Json | None = None) -> None:
        """The first `nodemolt init` after this applies it."""
        quick = {"minReady": "1s", "canary": {"nodes": 1, "soak": "2s"}}
        surge = 1 if self.kubeadm else max(2, math.ceil(self.size * 0.4))
        spec = {"maxSurge": surge, **quick, **(spec or {})}
        self.say(
            f"Times are cut short: a VM boots in {BOOT_SECONDS:g} s and is deleted in "
            f"{DELETE_SECONDS:g} s, and the sweep runs every {SWEEP_SECONDS} s. "
            f"{self.sandbox.front.fidelity}"
        )
        self.say(f"The NodeRollout's spec: {', '.join(fields_of(spec))}.")
        self.pool.first_spec = spec

    def start_product(self) -> None:
        self.say("Running `nodemolt init --apply` and `nodemolt host`.")
        self.sandbox.start()
        self.wait_for(self.pool.is_rolled, "the pool to be UpToDate")

    def change_image(self) -> None:
        self.say(f"Changing the {self.sandbox.front.noun}'s image from {OLD_IMAGE} to {NEW_IMAGE}.")
        self.pool.set_image(NEW_IMAGE)

    def wait_for(self, condition: Callable[[], T | None], what: str) -> T:
        return self.sandbox.wait_for(
            condition, what, seconds=150 + (40 if self.kubeadm else 10) * self.size
        )

    def expect(self, met: object, text: str) -> None:
        self.expectations.append(Expectation(bool(met), text))

    def finish_on(self, image: str, size: int | None = None) -> None:
        """Wait for the rollout's end, and expect the pool to run `image` at that size."""
        size = size or self.size
        self.wait_for(self.pool.is_rolled, "the rollout to finish")
        images = [vm.image_name for vm in self.pool.vms]
        self.expect(images == [image] * size, f"UpToDate, with {size} nodes on {image}")

    def add_spare_image(self) -> None:
        if self.kubeadm:
            self.kubeadm.add_image(SPARE_IMAGE, NEXT_VERSION)
        else:
            with self.sandbox.cloud() as model:
                model.catalog.add_image(SPARE_IMAGE)

    def expect_budgets_kept(self) -> None:
        for app, (replicas, spare) in self._budgets.items():
            fewest = self.sandbox.workloads.fewest_ready.get(app, 0)
            self.expect(
                fewest >= replicas - spare,
                f"{app} kept its budget of {replicas - spare} Ready pods (fewest: {fewest})",
            )


def fields_of(spec: Json, prefix: str = "") -> list[str]:
    return [
        field
        for key, value in spec.items()
        for field in (
            fields_of(value, f"{key}.") if isinstance(value, dict) else [f"{prefix}{key} {value}"]
        )
    ]


def writes_kept(writer: Writer, ask_etcd: Callable[[str, Json], Json]) -> Expectation:
    lost = writer.lost(ask_etcd)
    return Expectation(
        bool(writer.acknowledged) and not lost,
        f"writes acknowledged: {len(writer.acknowledged)} of {writer.sent}; lost: {len(lost)}; "
        f"longest pause: {writer.longest_pause:.1f} s",
    )
