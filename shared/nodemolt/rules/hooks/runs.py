"""Following each hook's Job, and recording the next."""

from collections.abc import Iterator
from datetime import timedelta

from nodemolt.rules.census.census import Census
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.drain.record import held_since
from nodemolt.rules.facts.durations import spell
from nodemolt.rules.facts.policy import Hook, HookPoint
from nodemolt.rules.facts.pool import Lifecycle
from nodemolt.rules.hooks.drains import FOR_A_HOOK, due_for
from nodemolt.rules.hooks.due import Due, due_at
from nodemolt.rules.ledger.fingerprints import fingerprint
from nodemolt.rules.ledger.hook_runs import HookRun, RunState
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.ledger.states import Drained
from nodemolt.rules.planner.deletion import is_drained
from nodemolt.rules.planner.waiting import hold_on, wait_of
from nodemolt.rules.proof.way_back import why_kept
from nodemolt.rules.record import replace
from nodemolt.rules.wait import SpareWait, Wait

_JOB_CONTROLLER_LAG = timedelta(seconds=30)
"""The Job has the timeout as its own deadline, and says more of why it failed."""


def follow_hooks(census: Census) -> Ledger:
    ledger = census.ledger
    if not ledger.hook_runs:
        return ledger
    machines = {each.instance.life: each for each in census.machines.values()}
    new = ledger.spares.keys() | ledger.withdrawn.keys()
    runs = []
    for run in ledger.hook_runs:
        hook = next(filter(run.is_of, census.policy.hooks), None)
        if (machine := machines.get(run.vm)) is None:
            # A list can skip a machine, but then the capacity does not agree.
            runs += [] if census.kind.capacity_agrees else [run]
        elif hook and (run.at is not HookPoint.AFTER_JOIN or machine.uid in new):
            runs.append(_as_seen(run, hook, census))
    return replace(ledger, hook_runs=tuple(runs))


def record_hooks(census: Census) -> Ledger:
    runs = [
        _recorded(due.hook, machine, census)
        for machine, due in (_due_now(census) if census.policy.hooks else ())
        # A VM that the cloud is rebuilding has yet to begin the life that the run would be for.
        if due and due.run is None and machine.instance.lifecycle is not Lifecycle.CREATING
    ]
    return replace(census.ledger, hook_runs=(*census.ledger.hook_runs, *runs))


def jobs_to_make(census: Census) -> list[tuple[HookRun, Hook]]:
    """None is made for a machine that has been given back since."""
    due = _due_now(census) if census.ledger.hook_runs else ()
    return [(d.run, d.hook) for _, d in due if d and d.run and d.run.state is RunState.RECORDED]


def with_trouble(ledger: Ledger, run: HookRun, trouble: str) -> Ledger:
    runs = (replace(r, trouble=trouble[:500]) if r.job == run.job else r for r in ledger.hook_runs)
    return replace(ledger, hook_runs=tuple(runs))


def _as_seen(run: HookRun, hook: Hook, census: Census) -> HookRun:
    if run.state in (RunState.SUCCEEDED, RunState.FAILED):
        return run
    job = census.snapshot.workloads.hook_job(run.job)
    if run.state is RunState.RECORDED:
        if job is None:
            return run
        run = replace(run, state=RunState.RUNNING, since=census.now, trouble="")
    if job and job.has_succeeded:
        return replace(run, state=RunState.SUCCEEDED)
    trouble = job.failure if job else "its Job was deleted"
    if not trouble and census.now >= run.since + hook.timeout + _JOB_CONTROLLER_LAG:
        trouble = f"it did not end in {spell(hook.timeout)}"
    return replace(run, state=RunState.FAILED, trouble=trouble[:200]) if trouble else run


def _due_now(census: Census) -> Iterator[tuple[Machine, Due | None]]:
    hooks, runs = census.policy.hooks, census.ledger.hook_runs
    for uid, lacks in census.fitness.unusable.items():
        if lacks.kind is SpareWait.HOOK:
            spare = census.machines[uid]
            yield spare, due_at(HookPoint.AFTER_JOIN, spare, hooks, runs)
    for machine in census.listed(census.victims):
        victim = census.victims[machine.uid]
        if hold_on(victim, machine, census):
            continue
        if held_since(machine.node):
            wait = wait_of(victim, machine, census)
            if isinstance(wait, Wait) and wait.kind in FOR_A_HOOK:
                yield machine, due_for(HookPoint.BEFORE_DRAIN, victim, machine, census)
            continue
        is_empty = (
            isinstance(victim, Drained) if machine.node else is_drained(victim, machine, census)
        )
        # The hook may take the node out of service for good, so the way back must be over.
        if is_empty and not why_kept(victim, machine, census):
            yield machine, due_for(HookPoint.AFTER_DRAIN, victim, machine, census)


def _recorded(hook: Hook, machine: Machine, census: Census) -> HookRun:
    life = machine.instance.life
    unique = fingerprint(f"{life} {hook.at} {hook.cron_job} {census.now}")
    return HookRun(
        vm=life,
        node=census.victims.get(machine.uid, machine).name,
        at=hook.at,
        cron_job=hook.cron_job,
        job=f"{hook.cron_job}-{unique}",
        state=RunState.RECORDED,
        since=census.now,
    )
