"""Each node's part in the rollout, which decides the marks that it carries."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set

from nodemolt.rules.census.census import Census
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.drain.data import all_is_waived, data_paths
from nodemolt.rules.drain.holds import noted_directories
from nodemolt.rules.drain.left_behind import directories_in_use
from nodemolt.rules.drain.record import has_begun
from nodemolt.rules.facts.nodes import STALE, Node, Phase
from nodemolt.rules.facts.pods import HostDirectory
from nodemolt.rules.facts.snapshot import Snapshot, Workloads
from nodemolt.rules.ledger.attempt import HaltKind
from nodemolt.rules.ledger.states import Deleting, Recreating
from nodemolt.rules.marks import Role, edit_for, ours
from nodemolt.rules.planner.candidates import MOST_BLOCKED, Candidates
from nodemolt.rules.planner.deletion import is_drained
from nodemolt.rules.planner.pool_waits import refusal
from nodemolt.rules.planner.waiting import GoOn, wait_of
from nodemolt.rules.pool_kinds.choose import census_of
from nodemolt.rules.proof.way_back import bad_nodes, is_returning, returning_until
from nodemolt.rules.wait import Wait


def marks_to_change(census: Census, candidates: Candidates) -> list[tuple[Node, Role]]:
    """Nodes with a phase come first: the rest can wait for the cloud write."""
    snapshot = census.snapshot
    roles = _roles(census, candidates)
    # A tracked machine that is missing from one list may not be gone.
    tracked = {each.provider_id for each in census.ledger.tracked()}
    wanted = [
        (node, roles.get(node.uid, Role()))
        for node in snapshot.nodes
        if node.uid in roles
        or (ours(node).pool == snapshot.pool_key and node.provider_id not in tracked)
    ]
    changes = [
        (node, role)
        for node, role in wanted
        if not node.deleting
        and not (node.is_doomed and role.stale and not role.phase)
        and edit_for(node, role, snapshot.pool_key, census.now)
    ]
    return sorted(changes, key=lambda change: change[1].phase is None)


def stale_nodes(snapshot: Snapshot) -> list[Node]:
    """Those to label as soon as a change is heard of, ahead of the pool's next decision."""
    census = census_of(snapshot, snapshot.ledger, snapshot.nodes)
    aborted = snapshot.aborted and snapshot.aborted.covers(snapshot.pool.image)
    if aborted or refusal(census):
        return []
    # The label alone would say that the node has no directories left.
    plain = (each for each in census.stale if each.uid not in census.ledger.directories)
    return [machine.node for machine in plain if machine.node and not machine.is_doomed]


def provisional_phases(census: Census, candidates: Candidates) -> dict[str, Phase]:
    """One candidate is shown for each spare that is on its way. The victim is fixed later."""
    if census.is_stopping:
        return {}
    ledger, surge = census.ledger, census.ledger.surge
    sent = (
        ledger.surplus - len(ledger.victims) + (surge.count if surge and surge.is_accepted else 0)
    )
    unsent = surge.count if surge and not surge.is_accepted else 0
    return {
        machine.uid: Phase.AWAITING_SPARE if place < sent else Phase.ADMITTED
        for place, machine in enumerate(candidates.front[: max(sent + unsent, 0)])
    }


def _roles(census: Census, candidates: Candidates) -> dict[str, Role]:
    ledger = census.ledger
    started = ledger.started_at is not None
    running = started and not census.is_stopping
    # Unmarking a large pool takes a while, so it is done while the last VMs are being deleted.
    finishing = (
        0 < len(ledger.victims) == ledger.surplus
        and len(ledger.deleting) == len(ledger.victims)
        and not (census.stale or census.is_expecting)
    )
    called_off = census.snapshot.unwinding or ledger.current.is_halted_as(HaltKind.ABORTED)
    labelled = not called_off and (started or refusal(census) is None)
    leaving = {
        uid: victim for uid, victim in census.victims.items() if not census.must_serve(victim)
    }
    phases = provisional_phases(census, candidates) | dict.fromkeys(leaving, Phase.CORDONED)
    wanted_vms = census.bounds.size + ledger.surplus + (ledger.surge.count if ledger.surge else 0)
    directories = _directories(census, candidates, running) if labelled else {}

    is_due = census.now < returning_until(census) and not census.snapshot.unwinding
    bad = bad_nodes(census) if is_due and (ledger.victims or is_returning(census)) else {}

    def role(machine: Machine, node: Node) -> Role:
        victim, phase = leaving.get(machine.uid), phases.get(machine.uid)
        refilled = victim and node.phase == Phase.EMPTY and not is_drained(victim, machine, census)
        inherits = machine.uid in ledger.taken_over
        if inherits and node.cordoned and machine.stale and not (victim or census.is_stopping):
            inherits, phase = False, None  # ducklett's cordon stands until the node is chosen.
        wait = wait_of(victim, machine, census) if victim else None
        keeps_serving = isinstance(wait, Wait) and not has_begun(node)
        return Role(
            inherits=inherits,
            stale=labelled and machine.stale is not None,
            directories=directories.get(machine.uid, ()),
            repels_pods=(node.name in bad or (running and machine.stale is not None))
            and not machine.is_left_alone,
            protected=running
            and (machine.uid in census.spares if finishing else census.fitness.is_new(machine)),
            phase=phase,
            drain_again=bool(refilled) and not machine.is_deleting,
            held=None if wait is None else isinstance(wait, Wait),
            evicts_work=wait is GoOn.BY_FORCE,
            replaced=isinstance(victim, Deleting) and isinstance(victim.method, Recreating),
            leaves_load_balancers=bool(victim) and census.backends_stay and not keeps_serving,
            image_name=census.pool.image_name if phase else "",
            wanted_vms=wanted_vms if phase else 0,
        )

    return {m.node.uid: role(m, m.node) for m in census.machines.values() if m.node}


def _directories(
    census: Census, candidates: Candidates, running: bool
) -> dict[str, tuple[HostDirectory, ...]]:
    """A node is looked at before it gets the stale taint, and whenever it is found to be held."""
    policy, workloads = census.policy.drain, census.snapshot.workloads
    stale = {m.uid: m.node for m in census.machines.values() if m.stale and m.node}
    looked_at = {machine.uid for machine, _ in candidates.blocked}
    untainted = {
        node.name: uid
        for uid, node in stale.items()
        if running and not (census.machines[uid].is_left_alone or node.is_doomed)
        if all(taint.key != STALE for taint in node.taints) and not all_is_waived(node, policy)
    }
    if untainted:
        looked_at |= {untainted[name] for name in _may_lose_sight_of_data(untainted.keys(), census)}
    noted = {uid: noted_directories(census.machines[uid], census.snapshot) for uid in stale}
    return noted | {
        uid: tuple(sorted(directories_in_use(stale[uid], noted[uid], policy, workloads)))
        for uid in stale
        if uid in looked_at
    }


def _may_lose_sight_of_data(names: Set[str], census: Census) -> Set[str]:
    """Of these nodes, those whose data would no longer show once pods move or spares join."""
    workloads = census.snapshot.workloads
    if any(not volume.affinity for volume in workloads.bound_volumes(min(names))):
        return names
    nodes = [m.node for m in census.machines.values() if m.node]
    stateful = {pod.node for pod in workloads.stateful_pods() if data_paths(pod)}
    return names & (stateful | _one_of_a_kind(nodes) | set(_hosts_of_deployments(nodes, workloads)))


def _hosts_of_deployments(nodes: Sequence[Node], workloads: Workloads) -> Iterator[str]:
    """Where those that write to their hosts run. One that names its hosts needs no read."""
    for each in workloads.templates():
        if each.owner.kind != "Deployment" or not data_paths(each.pod):
            continue
        if named := [node.name for node in nodes if each.pod.placement.names(node)]:
            yield from named
        elif replicas := workloads.replicas(each.pod.namespace, each.owner):
            yield from (pod.node for pod in replicas.pods)


def _one_of_a_kind(nodes: Sequence[Node]) -> set[str]:
    """A pod can be pinned by labels that a spare would share, such as its zone's."""
    by_labels: dict[frozenset[tuple[str, str]], list[str]] = defaultdict(list)
    for node in nodes:
        shared = frozenset(each for each in node.labels.items() if not node.goes_by(each[1]))
        by_labels[shared].append(node.name)
    return set([names[0] for names in by_labels.values() if len(names) == 1][:MOST_BLOCKED])
