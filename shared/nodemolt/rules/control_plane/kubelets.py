"""The version that a new Node reports. An image may not state its own, or may state it wrongly."""

from collections.abc import Callable, Iterator, Mapping

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.census.staleness import Stale
from nodemolt.rules.control_plane.state import APISERVER
from nodemolt.rules.control_plane.versions import (
    SKEW,
    Version,
    apiserver_versions,
    kubelet_skew,
    minor_skew,
    parse_version,
)
from nodemolt.rules.facts.nodes import STALE
from nodemolt.rules.facts.snapshot import Snapshot
from nodemolt.rules.ledger.attempt import Halt
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.record import replace

SkewOf = Callable[[Machine, Version, Census], Cause | None]


def new_kubelets(census: Census) -> Iterator[tuple[Machine, Version]]:
    """Those of the machines that are as the pool now makes them, and are staying."""
    for uid, machine in census.machines.items():
        staying = not (machine.stale or machine.is_deleting or uid in census.victims)
        if staying and machine.node and (version := parse_version(machine.node.kubelet_version)):
            yield machine, version


def halt_for_skew(census: Census, skew_of: SkewOf) -> Ledger:
    """It comes before any victim is chosen, so a skewed spare takes no old node's place."""
    spares = () if census.is_stopping else census.listed(census.spares)
    cause = next(filter(None, (skew_of_spare(each, census, skew_of) for each in spares)), None)
    return census.ledger.halted(Halt(cause=cause)) if cause else census.ledger


def skew_of_spare(spare: Machine, census: Census, skew_of: SkewOf) -> Cause | None:
    version = parse_version(spare.node.kubelet_version) if spare.node and not spare.stale else None
    return skew_of(spare, version, census) if version else None


def half_upgraded(
    machines: Mapping[str, Machine], snapshot: Snapshot, ledger: Ledger
) -> dict[str, Machine]:
    """Those that joined before kubeadm-config had their version, and so must be replaced again.

    A spare halts the rollout instead. Between rollouts, a person may be upgrading in place.
    """
    if not ledger.started_at:
        return {}
    return {
        uid: replace(machine, stale=Stale.APISERVER)
        for uid, machine in machines.items()
        if machine.node and not (machine.stale or uid in ledger.spares or uid in ledger.withdrawn)
        if (kubelet := parse_version(machine.node.kubelet_version))
        and (apiserver := _apiserver_on(machine, snapshot))
        and kubelet.minor > apiserver.minor
    }


def skew_already_shown(census: Census) -> Cause | None:
    """A worker that others added, or that an earlier attempt left, shows the skew too."""
    if census.pool.image == census.snapshot.current_image:
        return None
    one_of_each = {version.minor: (machine, version) for machine, version in new_kubelets(census)}
    skews = (skew_of_a_worker(*each, census) for each in one_of_each.values())
    return next(filter(None, skews), None)


def awaits_the_control_plane(name: str, census: Census) -> bool:
    """That worker is newer than an apiserver, or is stale and so is replaced only afterwards."""
    node = next((each for each in census.snapshot.workloads.all_nodes() if each.name == name), None)
    if node is None or STALE in node.labels:
        return True
    kubelet = parse_version(node.kubelet_version)
    return kubelet is not None and any(kubelet.minor > e.minor for e in apiserver_versions(census))


def is_kubelet_unknown(census: Census) -> bool:
    """Only a new Node can show whether the image fits the apiservers, and there is none yet."""
    if census.pool.image == census.snapshot.current_image or any(new_kubelets(census)):
        return False
    reports = any(m.node and parse_version(m.node.kubelet_version) for m in census.stale)
    return reports and bool(apiserver_versions(census))


def node_has(machine: Machine, kubelet: Version) -> str:
    return f"The new node {machine.name} has the kubelet {kubelet}"


def skew_of_a_worker(machine: Machine, kubelet: Version, census: Census) -> Cause | None:
    return kubelet_skew(node_has(machine, kubelet), kubelet, apiserver_versions(census))


def skew_of_a_control_plane(machine: Machine, kubelet: Version, census: Census) -> Cause | None:
    """Its kubelet may be a minor ahead of the other apiservers, but only along with its own."""
    has, running = node_has(machine, kubelet), apiserver_versions(census)
    own = _own_apiserver(machine, census.snapshot) or kubelet
    if cause := minor_skew(has, max(kubelet, own), running):
        return cause
    if kubelet.minor > own.minor:
        return Cause(
            SKEW,
            f"{has}, which is newer than its apiserver ({own}). To upgrade the control plane, tag "
            f"the image with kubernetesVersion={kubelet}, or set that in "
            "spec.controlPlane.kubernetesVersion.",
        )
    return kubelet_skew(has, kubelet, [own])


def _own_apiserver(machine: Machine, snapshot: Snapshot) -> Version | None:
    if version := _apiserver_on(machine, snapshot):
        return version
    kubeadm = snapshot.control_plane.kubeadm()
    return parse_version(kubeadm.version) if kubeadm else None


def _apiserver_on(machine: Machine, snapshot: Snapshot) -> Version | None:
    """Its pod may be missing yet, or left by an earlier Node of that name."""
    node = machine.node
    for each in snapshot.control_plane.components():
        if (
            each.name == APISERVER
            and node
            and (each.is_ready_on(node) or each.node_uid == node.uid)
        ):
            return parse_version(each.version)
    return None
