"""Whether the workloads that a drain moved are as healthy as they were before it."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.drain.data import data_paths
from nodemolt.rules.drain.only_home import live_pods, pods_owed
from nodemolt.rules.drain.pace import CLOCKS_DIFFER
from nodemolt.rules.drain.successors import pending
from nodemolt.rules.drain.verdicts import Action, remaining, volumes_of
from nodemolt.rules.facts.nodes import lost_node
from nodemolt.rules.facts.pods import Owner, Pod, Workload
from nodemolt.rules.ledger.attempt import HaltKind
from nodemolt.rules.ledger.ledger import Proving
from nodemolt.rules.ledger.states import Baseline, Leaving, Proof
from nodemolt.rules.phrases import count, some
from nodemolt.rules.proof import checks
from nodemolt.rules.record import replace


class Sickness(NamedTuple):
    cause: Cause
    """With a `halt`, its message is a clause for the caller to finish."""
    halt: HaltKind | None = None
    """The halt that follows if it lasts. With none, the image is not to blame."""


def baselines(victim: Machine, census: Census) -> tuple[Baseline, ...]:
    """Pods that are not Ready now were already broken, and set no expectation."""
    moved = sorted(moved_workloads(victim, census))
    return tuple(_baseline(namespace, owner, victim, census) for namespace, owner in moved)


def _baseline(namespace: str, owner: Owner, victim: Machine, census: Census) -> Baseline:
    # What another drain of ours has taken down is not "already broken".
    earlier = [each for _, proof in census.ledger.proving for each in proof.workloads]
    earlier += (*census.ledger.unmet, *census.ledger.displaced)
    same = [each for each in earlier if (each.namespace, _owner(each)) == (namespace, owner)]
    pods = _live(census.snapshot.workloads.workload(namespace, owner))
    return Baseline(
        namespace=namespace,
        api_version=owner.api_version,
        kind=owner.kind,
        name=owner.name,
        ready=max(1, sum(_is_well(pod, census) for pod in pods), *(each.ready for each in same)),
        newest=_after_the_newest(pods, census.now),
        revision=next((pod.revision for pod in pods if pod.node == victim.name), ""),
    )


def displaced(census: Census) -> tuple[Baseline, ...]:
    """Only a stale node's drain has a proof, but the next one must know what the others moved."""
    known = {str(each): each for each in census.ledger.displaced}
    unproven = [each for each in census.victims.values() if each.why is not Leaving.STALE]
    if not unproven:
        return tuple(each for each in known.values() if lack(each, census))
    # Each workload costs reads, so it is measured only before the drain begins.
    due = (
        v.uid for v in unproven if v.uid not in census.snapshot.ledger.victims or census.is_held(v)
    )
    for machine in census.listed(due):
        # A workload that came back to this node, and stayed sick there, must not keep it again.
        if stuck := census.ledger.stuck.get(machine.uid):
            known = {title: each for title, each in known.items() if not stuck.was_held_by(each)}
        for each in _displaced_from(machine, census):
            known[str(each)] = replace(known.get(str(each), each), ready=each.ready, owed=each.owed)
    return tuple(known.values())


def _displaced_from(machine: Machine, census: Census) -> Iterator[Baseline]:
    live = live_pods(machine.node, census.snapshot) if machine.node else ()
    for _, pod in sorted({pod.workload: pod for pod in live}.items()):
        assert pod.owner
        each = _baseline(pod.namespace, pod.owner, machine, census)
        yield replace(each, owed=min(pods_owed(pod, census.snapshot), each.ready))


def _is_well(pod: Pod, census: Census) -> bool:
    """A pod in a crash loop is Ready between its crashes."""
    return pod.ready and not (pod.crashed_at and pod.crashed_at > _long_ago(census))


def is_only_growing(baseline: Baseline, since: datetime, census: Census) -> bool:
    """A pod has been Ready on a new node since then, and those that are not have just been made."""
    pods, starting = _live(_workload(baseline, census)), unready_successors(baseline, census)
    ready_since = (p.ready_since for p in pods if p.node in _new_nodes(census) and p.ready_since)
    is_steady = any(each <= since for each in ready_since)
    are_new = all(pod.created > max(since, _long_ago(census)) for pod in starting)
    return is_steady and are_new and not _failed_successors(baseline, census)


def moved_workloads(machine: Machine, census: Census) -> set[tuple[str, Owner]]:
    """The workloads that its drain would move, and that should then come back."""
    if machine.node is None:
        return set()
    broken_by_us = {(each.namespace, _owner(each)) for each in census.ledger.unmet}
    return {
        (pod.namespace, pod.owner)
        for pod, action, _, _ in remaining(
            machine.node, census.policy.drain, census.snapshot.workloads
        )
        # A protected pod is evicted too, once it is released or forced.
        if action is Action.EVICT or (action is Action.LET_FINISH and not pod.is_meant_to_end)
        if pod.owner and pod.owner.kind != "Job"
        if _is_well(pod, census) or (pod.namespace, pod.owner) in broken_by_us
    }


def sickness(proving: Proving, census: Census) -> Sickness | None:
    """One that halts comes first, and then the one that has lasted longest."""
    return max(_sicknesses(proving, census), key=lambda each: each.halt is not None, default=None)


def _sicknesses(proving: Proving, census: Census) -> Iterator[Sickness]:
    old, proof = proving
    for baseline in sorted(proof.workloads, key=lambda each: _short_since(each, census)):
        if not (lacks := lack(baseline, census)):
            continue
        if lost := _lost_data(baseline, old.name, census):
            yield Sickness(Cause("VolumeDiscarded", lost), HaltKind.DATA_DISCARDED)
        elif is_sick_on_new_nodes(baseline, census) and not _is_sick_on_old_nodes(baseline, census):
            yield Sickness(Cause("WorkloadUnhealthy", f"{baseline} {lacks}"), HaltKind.FAILED)
        else:
            yield Sickness(why_down(baseline, census))
    if unhealthy := canary_trouble(proof, census):
        yield Sickness(unhealthy, HaltKind.FAILED)
    if checks.is_trial(proof):
        yield from _objections(census)


def _short_since(baseline: Baseline, census: Census) -> datetime:
    starts = (pod.starting_since for pod in unready_successors(baseline, census))
    return min(starts, default=census.now)


def _objections(census: Census) -> Iterator[Sickness]:
    """A canary soaks only while every check is quiet and every gate is open."""
    for answer in checks.objections(census):
        if checks.is_the_images_fault(answer, census):
            yield Sickness(checks.clause(answer), HaltKind.FAILED)
        else:
            yield Sickness(checks.sentence(answer))
    if closed := closed_gate(census):
        yield Sickness(closed)


def closed_gate(census: Census) -> Cause | None:
    return next(filter(None, map(census.snapshot.workloads.closed, census.policy.gates)), None)


def canary_trouble(proof: Proof, census: Census) -> Cause | None:
    canary = _machine_once_named(proof.new_node, census) if proof.canary else None
    if canary and not canary.is_doomed and not canary.is_healthy:
        return Cause("CanaryUnhealthy", f"The canary {canary.name} {canary.why_not_serving()}")
    return None


def why_down(baseline: Baseline, census: Census) -> Cause:
    """Why the workload is short of pods. The cause blames no image."""
    if unplaced := next((p for p in unready_successors(baseline, census) if p.unschedulable), None):
        return pending(unplaced)
    return Cause("WorkloadDown", f"{baseline} {lack(baseline, census)}.")


def lack(baseline: Baseline, census: Census) -> str | None:
    workload, expected = _workload(baseline, census), _expected(baseline, census)
    if (ready := sum(pod.ready for pod in _live(workload))) >= expected:
        return None
    has = f"has {count(ready, 'Ready pod')} where it had {expected}"
    if sick := unready_successors(baseline, census):
        return f"{has} ({some(pod.name for pod in sick)} not Ready)"
    # Older pods that fail now are not our successors. One still stopping has none yet.
    lost = [p.name for p in workload.pods if p.is_terminating and p.created >= baseline.newest]
    if len(workload.pods) - len(lost) >= (workload.wanted or 0):
        return None
    why = f"{some(lost)} taken away again" if lost else "its new pods are not being created"
    return f"{has} ({why})"


def _expected(baseline: Baseline, census: Census) -> int:
    wanted = _workload(baseline, census).wanted
    return baseline.ready if wanted is None else min(baseline.ready, wanted)


def pods_of(baseline: Baseline, census: Census) -> Sequence[Pod]:
    return _workload(baseline, census).pods


def lacks_a_pod(baseline: Baseline, census: Census) -> bool:
    """One has gone, and its controller has yet to make the next."""
    workload = _workload(baseline, census)
    is_short = sum(pod.ready for pod in _live(workload)) < _expected(baseline, census)
    return is_short and len(workload.pods) < (workload.wanted or baseline.ready)


def unready_successors(baseline: Baseline, census: Census) -> list[Pod]:
    return [
        pod
        for pod in _live(_workload(baseline, census))
        if not pod.ready and pod.created >= baseline.newest and census.tier.answers_for(pod)
    ]


def lacks_a_node(baseline: Baseline, census: Census) -> bool:
    """Fewer pods than it is owed are Ready, or are successors that have found a node."""
    pods = _live(_workload(baseline, census))
    placed = [pod for pod in pods if pod.node and (pod.ready or pod.created >= baseline.newest)]
    return len(placed) < baseline.owed and lack(baseline, census) is not None


def has_left(baseline: Baseline, node: str, census: Census) -> bool:
    there = [pod for pod in _workload(baseline, census).pods if pod.node == node]
    return not there or any(pod.is_terminating for pod in there)


def without_room(proof: Proof, census: Census) -> Iterator[Baseline]:
    for baseline in proof.workloads:
        if any(pod.unschedulable for pod in unready_successors(baseline, census)):
            yield baseline


def last_advance(baseline: Baseline, census: Census, *, taken_again: bool) -> datetime | None:
    """When a successor last turned Ready, or when one that is still unready began, if earlier.

    With `taken_again`, another drain may have evicted the successors that were Ready.
    """
    successors = (p for p in _live(_workload(baseline, census)) if p.created >= baseline.newest)
    ready = max(filter(None, (pod.ready_since for pod in successors)), default=None)
    starts = (pod.starting_since for pod in unready_successors(baseline, census))
    if _failed_successors(baseline, census):
        return None
    return min(starts, default=None) if taken_again else ready and min([ready, *starts])


def is_sick_on_new_nodes(baseline: Baseline, census: Census) -> bool:
    late = (pod for pod in unready_successors(baseline, census) if _has_had_time(pod, census))
    return any(
        pod.node in _new_nodes(census) and baseline.revision in ("", pod.revision)
        for pod in (*late, *_failed_successors(baseline, census))
    )


def _has_had_time(pod: Pod, census: Census) -> bool:
    """A pod cannot start until it has a node, and another node has let go of its disks."""
    workloads, long_ago = census.snapshot.workloads, _long_ago(census)
    holders = (workloads.attached_since(each.name) for each in volumes_of(pod, workloads))
    return pod.starting_since <= long_ago and all(
        each.get(pod.node, census.now) <= long_ago for each in holders if each
    )


def _failed_successors(baseline: Baseline, census: Census) -> list[Pod]:
    return [pod for pod in _workload(baseline, census).failed if pod.created >= baseline.newest]


def runs_on_new_node(baseline: Baseline, census: Census) -> bool:
    pods = _live(_workload(baseline, census))
    return any(pod.ready and pod.node in _new_nodes(census) for pod in pods)


def ran_elsewhere(proof: Proof, census: Census) -> bool:
    """Its pods went to other nodes, or are no longer wanted, so it proves nothing of the image."""
    return bool(proof.workloads) and not any(runs_on_new_node(w, census) for w in proof.workloads)


def is_mended_by_rolling_on(proof: Proof, census: Census) -> bool:
    """Its sick pods are all on stale nodes whose image no workload has proven."""
    proven = census.ledger.last_proven or census.snapshot.current_image
    doubtful = {m.name for m in census.machines.values() if m.stale and m.instance.image != proven}
    lacking = (each for each in proof.workloads if lack(each, census))
    sick = [pod for each in lacking for pod in unready_successors(each, census)]
    return bool(sick) and all(pod.node in doubtful for pod in sick)


def _is_sick_on_old_nodes(baseline: Baseline, census: Census) -> bool:
    """A successor that fails on the proven image too shows that the fault is its own."""
    proven = census.snapshot.current_image
    if proven == census.pool.image:
        return False
    old = {m.name for m in census.machines.values() if m.instance.image == proven and m.is_healthy}
    sick = unready_successors(baseline, census)
    return any(pod.node in old and _has_had_time(pod, census) for pod in sick)


def _long_ago(census: Census) -> datetime:
    """A sound pod that began to start by then is Ready now."""
    return census.now - census.policy.recovery_timeout / 2


def _new_nodes(census: Census) -> frozenset[str]:
    """Those that are as the pool now makes them."""
    machines = census.machines.values()
    return census.once("new nodes", lambda: frozenset(m.name for m in machines if not m.stale))


def _workload(baseline: Baseline, census: Census) -> Workload:
    return census.snapshot.workloads.workload(baseline.namespace, _owner(baseline))


def _machine_once_named(name: str | None, census: Census) -> Machine | None:
    """A kubelet that registers again under another name leaves its first Node behind."""
    ids = {node.provider_id for node in census.snapshot.nodes if node.name == name} - {""}
    machines = census.machines.values()
    return next((m for m in machines if m.name == name or m.instance.provider_id in ids), None)


def _after_the_newest(pods: list[Pod], now: datetime) -> datetime:
    """Creation times are whole seconds, so a successor can share one with a very recent pod."""
    newest = max((pod.created for pod in pods), default=now)
    return newest + timedelta(seconds=1) if newest < now - CLOCKS_DIFFER else newest


def _lost_data(baseline: Baseline, node: str, census: Census) -> str | None:
    """Once its data was given up, a pod waits for a volume or a host that went with the VM."""
    workloads, gone = census.snapshot.workloads, lost_node(node, census.now)
    short = f"went with the VM, and {baseline} is still short"
    for pod in _live(_workload(baseline, census)):
        for claim in pod.claims if not pod.node else ():
            if (volume := workloads.volume(pod.namespace, claim)) and volume.is_local_to(gone):
                return f"Delete the claim {claim} and pod {pod}: its local volume {short}"
        placed_nowhere = not pod.node and data_paths(pod)
        if placed_nowhere and not workloads.nodes_for(pod.placement.without_tolerations):
            return f"Give pod {pod} another host: its directory {short}"
    return None


def _owner(baseline: Baseline) -> Owner:
    return Owner(baseline.api_version, baseline.kind, baseline.name)


def _live(workload: Workload) -> list[Pod]:
    return [pod for pod in workload.pods if not pod.is_terminating]
