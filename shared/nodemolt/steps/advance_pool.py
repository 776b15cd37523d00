"""The step that alone writes to the cloud and the status, and alone cordons and uncordons."""

import math
from collections.abc import Generator, Iterator
from contextlib import suppress
from datetime import timedelta
from functools import partial

from nodemolt import log
from nodemolt.clouds.cloud import CloudError, PoolNotFound, Refused, Throttled
from nodemolt.cluster.api import Api
from nodemolt.cluster.directories import keep_directories
from nodemolt.cluster.handover import handed_over
from nodemolt.cluster.lease import Lease, LeaseLost
from nodemolt.cluster.nodes import NodeFilter, get_node, labelled_stale, list_nodes, unmark
from nodemolt.cluster.rollouts import (
    FINALIZER,
    Changed,
    Rollout,
    is_edited_within,
    list_rollouts,
    set_finalizer,
)
from nodemolt.cluster.stored_ledger import readable_ledger
from nodemolt.errors import Problem
from nodemolt.rules.facts.phases import PoolPhase
from nodemolt.rules.marks import ours
from nodemolt.rules.planner.advance import after_lost_cordons
from nodemolt.rules.planner.replies import throttle_wait
from nodemolt.rules.record import replace
from nodemolt.steps.context import Context
from nodemolt.steps.messages import PoolStep, Send
from nodemolt.steps.pool_record import PoolRecord
from nodemolt.steps.pool_run import PoolRun, Run
from nodemolt.steps.publisher import Publisher
from nodemolt.steps.resting_pools import look_at_resting_pools
from nodemolt.steps.take_back import take_back_pods
from nodemolt.steps.unwatched import WATCHED_WITHIN, remove_unwatched_member

WAKE_RETRIES = 4
_NEXT_SWEEP = 65
_BUSY_DELAY = 1
_FAULT_DELAY = 5
_BRIEF_THROTTLE = 30


def advance_pool(
    context: Context, message: PoolStep, next_sweep: float = _NEXT_SWEEP
) -> Iterator[Send]:
    """The pool is woken again within `next_sweep` seconds, whatever this step does."""
    publisher = Publisher(context, message.cluster, message.pool)
    try:
        if message.whole_cluster:
            yield from look_at_resting_pools(context, message.cluster)
        elif standing := (yield from _advance(context, message, publisher)):
            publisher.flush()
            if _is_edited(context, message.cluster, standing, next_sweep):
                yield Send(PoolStep(message.cluster, message.pool, retries=WAKE_RETRIES))
    except LeaseLost:
        # A patch that stalled may have outlived the NodeRollout, for which no sweep then comes.
        yield from _again(replace(message, retries=message.retries or 1), _FAULT_DELAY)
    except Changed:
        yield from _again(message, _FAULT_DELAY)  # All that we read is old.
    except Problem as problem:
        log.problem(problem, cluster=message.cluster, pool=message.pool)
        if problem.is_passing:
            yield from _again(message, _FAULT_DELAY)
    finally:
        publisher.close()


def _advance(
    context: Context, message: PoolStep, publisher: Publisher
) -> Generator[Send, None, Rollout | None]:
    """Returns the NodeRollout if its pool is Rolling, and yet no step is to follow."""
    api = context.api(message.cluster)
    rollouts = list_rollouts(api)
    rollout = next((each for each in rollouts if each.name == message.pool), None)
    if rollout is None or (rollout.deleting and FINALIZER not in rollout.finalizers):
        log.info("dropped", cluster=message.cluster, pool=message.pool, reason="NoSuchNodeRollout")
        _unmark_strays(api, context)
        return None
    record = PoolRecord(api, message.cluster, rollout, context.clock, publisher)
    if rival := rollout.rival_in(rollouts):
        _stand_aside(api, record, rival.name)
        return None

    try:
        lease = Lease(api, rollout.pool.key, context.clock)
        if _is_superseded(message, lease):
            return None
        acquired = lease.acquire(context.new_id())
    except Problem as problem:
        if not problem.is_passing:
            record.write_problem(problem)
        raise
    if not acquired:
        if not message.token:
            yield from _again(message, _BUSY_DELAY)
        return None

    next_run = yield from _run(context, api, lease, record)
    if next_run is None or next_run > WATCHED_WITHIN:
        remove_unwatched_member(context, api, lease, record)
    token = None if next_run is None else context.new_id()
    lease.release(token)
    if next_run is not None:
        yield Send(PoolStep(message.cluster, message.pool, token), math.ceil(next_run))
    is_standing = next_run is None and record.rollout.status.get("phase") == PoolPhase.ROLLING
    return record.rollout if is_standing and not record.rollout.deleting else None


def _is_edited(context: Context, cluster: str, rollout: Rollout, within: float) -> bool:
    if not context.watchers.acquire(blocking=False):
        return False
    try:
        return is_edited_within(context.api(cluster), rollout, within)
    finally:
        context.watchers.release()


def _is_superseded(message: PoolStep, lease: Lease) -> bool:
    """A later step has begun a chain of its own. A wake-up has no token, and is never dropped."""
    return bool(message.token) and message.token != lease.token


def _run(context: Context, api: Api, lease: Lease, record: PoolRecord) -> Run:
    """Whatever stops the work goes into the status, if the cluster will still take it."""
    try:
        return (yield from PoolRun(context, api, lease, record).run())
    except Problem as problem:
        next_run = _stop_for(problem, context, api, lease, record)
        if isinstance(problem, CloudError):
            _note_lost_cordons(api, lease, record)
        return next_run


def _note_lost_cordons(api: Api, lease: Lease, record: PoolRecord) -> None:
    """A VM whose Node vanishes goes on the strength of its cordon, so that must be kept true."""
    with suppress(Problem, Changed):
        ledger = record.rollout.ledger()
        if (after := after_lost_cordons(ledger, partial(get_node, api))) != ledger:
            lease.keep()
            record.write_ledger(after)


def _stop_for(
    problem: Problem, context: Context, api: Api, lease: Lease, record: PoolRecord
) -> float | None:
    lease.renew()
    if not record.refresh():
        return None
    rollout = record.rollout
    if isinstance(problem, Throttled):
        ledger = rollout.ledger()
        wait = throttle_wait(ledger, problem.retry_after)
        until = context.clock.now() + timedelta(seconds=wait)
        record.write_ledger(replace(ledger, read_after=until, throttled=ledger.throttled + 1))
        if wait > _BRIEF_THROTTLE:
            record.write_problem(problem)
        return wait
    nothing_in_cloud = isinstance(problem, PoolNotFound) or (
        isinstance(problem, Refused) and rollout.ledger().is_quiet
    )
    if rollout.deleting and nothing_in_cloud:
        lease.keep()
        _let_go(api, record, context)
        return None
    record.write_problem(problem)
    return _FAULT_DELAY * 3 if problem.is_passing else None


def _let_go(api: Api, record: PoolRecord, context: Context) -> None:
    """Unwind without the cloud."""
    key, ledger = record.rollout.pool.key, readable_ledger(record.rollout.status)
    if ledger and ledger.directories:
        keep_directories(api, key, ledger.directories)
    for node in list_nodes(api, NodeFilter(key, None)).nodes:
        unmark(api, node, context.clock.now())
    take_back_pods(api, lambda pod: pod.handover is not None and pod.handover.pool == key)
    set_finalizer(api, record.rollout, present=False)


def _unmark_strays(api: Api, context: Context) -> None:
    """A step that stalled can land its patch after the NodeRollout has been unwound."""
    labelled, released = labelled_stale(api), list(handed_over(api))
    named = {each.pool.key for each in list_rollouts(api)} if labelled or released else set()
    if released:
        take_back_pods(api, lambda pod: pod.handover is not None and pod.handover.pool not in named)
    for node in labelled:
        if (key := ours(node).pool) and key not in named:
            unmark(api, node, context.clock.now())


def _stand_aside(api: Api, record: PoolRecord, older: str) -> None:
    with suppress(Changed):
        if record.rollout.deleting:
            set_finalizer(api, record.rollout, present=False)
        else:
            duplicate = f"The older NodeRollout {older} names the same pool, and acts on it."
            record.write_problem(Problem("DuplicatePool", f"{duplicate} Delete one of the two."))


def _again(message: PoolStep, delay: int) -> Iterator[Send]:
    """A broken chain goes on as a wake-up, whose tries are counted. Then the sweep takes over."""
    retries = WAKE_RETRIES if message.token else message.retries
    if retries:
        yield Send(PoolStep(message.cluster, message.pool, retries=retries - 1), delay)
