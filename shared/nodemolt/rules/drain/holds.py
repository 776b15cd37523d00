"""What holds a node: whatever would go with its VM, and could not come back.

It is asked when the node is chosen, and again just before the VM is deleted.
"""

from collections.abc import Iterator, Sequence

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.drain.data import would_be_lost
from nodemolt.rules.drain.left_behind import data_of_templates, unattended_data
from nodemolt.rules.drain.verdicts import Action, Verdict, verdicts
from nodemolt.rules.facts.durations import spell
from nodemolt.rules.facts.nodes import STALE, lost_node
from nodemolt.rules.facts.pods import HostDirectory
from nodemolt.rules.facts.policy import DrainPolicy
from nodemolt.rules.facts.snapshot import Snapshot
from nodemolt.rules.marks import ours
from nodemolt.rules.phrases import count

WAITING_FOR_WORK, WORK_TIMEOUT = "WaitingForWork", "WorkTimeout"


def node_holds(machine: Machine, snapshot: Snapshot, last_name: str = "") -> Iterator[Cause]:
    """The holds on a node that only a person lifts.

    A VM with no Node may have had one that we never saw, so data under its name holds it too.
    """
    if machine.instance.protection:
        yield machine.instance.protection
    policy, workloads = snapshot.policy.drain, snapshot.workloads
    node = machine.node or lost_node(last_name or machine.name, snapshot.now)
    # The pods of a dead node have stopped already, but its disks are whole.
    alive = machine.node is not None and not machine.is_dead(snapshot.now)
    for _, action, _, cause in verdicts(node, policy, workloads):
        if cause and (action is Action.KEEP_DATA or (action is Action.KEEP_POD and alive)):
            yield cause
    yield from unattended_data(node, noted_directories(machine, snapshot), policy, workloads)
    if not _is_unused_spare(machine, snapshot):
        for data in data_of_templates(node, policy, workloads):
            yield would_be_lost(data, None, node)


def _is_unused_spare(machine: Machine, snapshot: Snapshot) -> bool:
    """It never joined, so it has no data, even if a template is pinned to its name."""
    spare = snapshot.ledger.spares.get(machine.uid) or snapshot.ledger.withdrawn.get(machine.uid)
    return spare is not None and not (machine.node or spare.boot)


def noted_directories(machine: Machine, snapshot: Snapshot) -> tuple[HostDirectory, ...]:
    """The Node's marks have them. The ledger's copy counts once that Node has lost those."""
    copy, node = snapshot.ledger.directories.get(machine.uid), machine.node
    marked = ours(node).directories if node else ()
    is_marked = copy and node and node.uid == copy.node_uid and STALE in node.labels
    return copy.paths if copy and not (marked or is_marked) else marked


def running_work(machine: Machine, snapshot: Snapshot) -> list[Verdict]:
    if machine.node is None or machine.is_dead(snapshot.now):
        return []
    judged = verdicts(machine.node, snapshot.policy.drain, snapshot.workloads)
    return [each for each in judged if each.action is Action.LET_FINISH]


def waiting_for(work: Sequence[Verdict], name: str, policy: DrainPolicy) -> Cause:
    then = "is evicted" if policy.on_timeout == "force" else "blocks the rollout"
    return Cause(
        WAITING_FOR_WORK,
        f"{described(work)}, so {name} is drained only when that has ended. "
        f"Work that outlasts the cordon by {spell(policy.work_timeout)} {then}.",
    )


def work_timed_out(
    work: Sequence[Verdict], name: str, policy: DrainPolicy, *, can_force: bool = True
) -> Cause:
    by_force = ", or set drain.onTimeout to force" if can_force else ""
    return Cause(
        WORK_TIMEOUT,
        f"{described(work)}, and {name} has waited {spell(policy.work_timeout)} for that to end. "
        f"Let it finish, end it or lift its protection; or raise drain.workTimeout{by_force}.",
    )


def described(work: Sequence[Verdict]) -> str:
    others = f" (with {count(len(work) - 1, 'other such pod')})" if work[1:] else ""
    pending = ", which is still Pending," if work[0].pod.phase == "Pending" else ""
    return f"Pod {work[0].pod}{pending} {work[0].reason}{others}"
