"""The hooks around a drain."""

from collections.abc import Iterator

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.facts.policy import HookPoint
from nodemolt.rules.facts.pool import Power
from nodemolt.rules.hooks.due import Due, due_at
from nodemolt.rules.ledger.hook_runs import HookRun, RunState
from nodemolt.rules.ledger.states import Deleting, Drained, Draining, Leaving, Victim
from nodemolt.rules.wait import NodeWait, Wait

FOR_A_HOOK = (NodeWait.HOOK, NodeWait.HOOK_REFUSED)


def due_for(point: HookPoint, victim: Victim, machine: Machine, census: Census) -> Due | None:
    """A failed spare has none, since whatever failed it would fail them too."""
    is_committed = isinstance(victim, Deleting) and not census.can_take_back(victim, machine)
    if is_committed or victim.why is Leaving.FAILED:
        return None
    if machine.node is None:
        return _due_without_a_node(victim, machine, census)
    return _due(point, machine, census)


def _due_without_a_node(victim: Victim, machine: Machine, census: Census) -> Due | None:
    """Someone deleted its Node after the cordon, but what a hook would save is still on the VM."""
    is_off = machine.never_ran or machine.instance.power is Power.OFF
    if is_off or not isinstance(victim, Draining | Drained):
        return None
    first = _due(HookPoint.BEFORE_DRAIN, machine, census) if isinstance(victim, Draining) else None
    return first or _due(HookPoint.AFTER_DRAIN, machine, census)


def hook_wait(
    point: HookPoint, victim: Victim, machine: Machine, census: Census
) -> Wait[NodeWait] | None:
    if not (due := due_for(point, victim, machine, census)):
        return None
    kind = NodeWait.HOOK_REFUSED if due.needs_a_person else NodeWait.HOOK
    return Wait(kind, _cause(due, machine, census))


def failed_hook(machine: Machine, census: Census) -> Cause | None:
    """It blocks that node until someone asks for a retry."""
    for point in (HookPoint.BEFORE_DRAIN, HookPoint.AFTER_DRAIN):
        if (due := _due(point, machine, census)) and due.has_failed:
            return _cause(due, machine, census)
    return None


def _cause(due: Due, machine: Machine, census: Census) -> Cause:
    retry = f" Mend it, then run: nodemolt retry {census.snapshot.name}" if due.has_failed else ""
    return Cause(due.cause.reason, f"{machine.name} {due.cause.message}.{retry}")


def has_been_prepared(victim: Victim, machine: Machine, census: Census) -> bool:
    """A hook has begun on it since its cordon, which is as much a start as an eviction."""
    return any(_begun(HookPoint.BEFORE_DRAIN, victim, machine, census))


def is_being_retired(victim: Victim, machine: Machine, census: Census) -> bool:
    """Its `afterDrain` hook may be taking it out of service, so no pod must land on it."""
    runs = _begun(HookPoint.AFTER_DRAIN, victim, machine, census)
    return any(run.state in (RunState.RECORDED, RunState.RUNNING) for run in runs)


def has_been_retired(victim: Victim, machine: Machine, census: Census) -> bool:
    runs = _begun(HookPoint.AFTER_DRAIN, victim, machine, census)
    return any(run.state is RunState.SUCCEEDED for run in runs)


def _begun(point: HookPoint, victim: Victim, machine: Machine, census: Census) -> Iterator[HookRun]:
    for run in census.ledger.hook_runs:
        was_refused = run.state is RunState.RECORDED and run.trouble
        is_its = run.vm == machine.instance.life and run.at is point
        if is_its and run.since >= victim.since and not was_refused:
            yield run


def _due(point: HookPoint, machine: Machine, census: Census) -> Due | None:
    if machine.is_dead(census.now):
        return None
    due = due_at(point, machine, census.policy.hooks, census.ledger.hook_runs)
    # A release that is uninstalled takes its CronJobs with it, and our spares must still go.
    is_ours = machine.uid in census.spares or machine.uid in census.ledger.withdrawn
    return None if due and due.needs_a_person and is_ours and census.snapshot.unwinding else due
