"""One invocation's work on a pool whose Lease it holds: observe, decide, act, wait, again."""

import math
from collections.abc import Generator, Iterator
from functools import partial

from nodemolt import log
from nodemolt.clouds.cloud import Accepted, Throttled
from nodemolt.cluster import ducklett
from nodemolt.cluster.api import Api
from nodemolt.cluster.directories import keep_directories
from nodemolt.cluster.eviction import evict
from nodemolt.cluster.lease import Lease
from nodemolt.cluster.nodes import NodeReader, delete_node, edit_node, get_node
from nodemolt.cluster.rollouts import Changed, list_rollouts, set_finalizer
from nodemolt.cluster.templates import TemplateReader
from nodemolt.errors import Problem
from nodemolt.rules.drain.evictions import grace_for
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.phases import PoolPhase
from nodemolt.rules.facts.pods import Pod
from nodemolt.rules.facts.snapshot import Snapshot
from nodemolt.rules.marks import Edit, Role, edit_for
from nodemolt.rules.pacing.polling import blocked_look, rest_after_decision
from nodemolt.rules.planner.decide import Plan, decide
from nodemolt.rules.planner.replies import after_reply
from nodemolt.rules.status.report import WAITS_FOR_POOL
from nodemolt.rules.writes import CloudWrite, Grow, Removal, RemoveMember, SetImage, Write
from nodemolt.steps import writes
from nodemolt.steps.access import Access, decide_despite
from nodemolt.steps.advance_node import NODE_STEP_SECONDS
from nodemolt.steps.cloud_view import CloudView
from nodemolt.steps.context import Context
from nodemolt.steps.messages import NodeStep, PoolStep, Send
from nodemolt.steps.observe import Observation, observe
from nodemolt.steps.outside import OutsideReader
from nodemolt.steps.pool_record import PoolRecord
from nodemolt.steps.start_hook import start_hook
from nodemolt.steps.take_back import take_back_pods

POOL_STEP_SECONDS = 50
_LONGEST_STEP = 200
"""A step outlasts its time until the next could list the pool, which is idle until then."""
_EDIT_LOOK = 2.0
_FAULTS_RIDDEN_OUT = 3
_NEIGHBOUR_LOOK = 2
_SICK = "sick on a bad image"

Run = Generator[Send, None, float | None]
"""Yields messages to send now, and returns the seconds until the next run, if one is due."""


class PoolRun:
    def __init__(self, context: Context, api: Api, lease: Lease, record: PoolRecord) -> None:
        self._context = context
        self._clock = context.clock
        self._api = api
        self._lease = lease
        self._record = record
        self._view = CloudView(context.cloud(api, record.rollout.pool), context.clock)
        self._outside = OutsideReader(
            context, record.where["cluster"], api, self._view.cloud, lease.renew
        )
        self._nodes = NodeReader(api)
        self._templates = TemplateReader(api)
        self._access = Access(context, api)
        self._began = context.clock.monotonic()
        self._ends = self._began + POOL_STEP_SECONDS
        self._next_kick: dict[str, float] = {}
        self._faults = 0
        self._victims: set[str] | None = None

    def run(self) -> Run:
        while self._clock.monotonic() < self._ends:
            try:
                # Even what we read just before we had the Lease may be out of date.
                self._lease.renew()
                if not self._record.refresh():
                    return None
                if (pause := self._cloud_pause()) > 0:
                    return pause
                self._record.hold_finalizer()
                plan, seen = self._decide()
                yield from self._act(plan, seen)
                if plan.unwound:
                    return None
                if not (plan.outlook.is_busy or plan.write):
                    # A pool at rest follows no operation, and a dropped delete must be sent again.
                    if self._view.learns_of_deletes_end(plan.ledger):
                        continue
                    return (yield from self._rest(plan))
                if plan.is_heavy:
                    return 0
                self._faults = 0
                yield from self._wait(plan)
                self._sleep(0 if plan.write else rest_after_decision(plan.ledger))
            except Changed:
                pass
            except Problem as problem:
                self._ride_out(problem)
        return 0

    def _ride_out(self, problem: Problem) -> None:
        """A server error or a lost reply is tried again before it is reported."""
        self._faults += 1
        if isinstance(problem, Throttled):
            self._keep_what_has_ended()
        if not problem.is_passing or self._faults > _FAULTS_RIDDEN_OUT:
            raise problem
        log.problem(problem, **self._record.where)
        self._sleep(self._faults)

    def _keep_what_has_ended(self) -> None:
        """Otherwise each step could hear of an operation's end, and be throttled before it acts."""
        ledger = self._record.rollout.ledger()
        if (after := self._view.with_ended_operations(ledger)) != ledger:
            self._record.write_ledger(after)

    def _cloud_pause(self) -> float:
        """`Retry-After` and pacing outlive the invocation that heard of them."""
        until = None if self._view.pool else self._record.rollout.ledger().read_after
        return (until - self._clock.now()).total_seconds() if until else 0

    def _decide(self) -> tuple[Plan, Observation]:
        while True:
            plan, seen, has_read = self._look()
            self._view.in_flight = plan.in_flight
            # A live member goes on the strength of a delete, which the cloud may have dropped.
            removes_live = isinstance(plan.write, RemoveMember) and not plan.write.member.trouble
            if removes_live and self._view.learns_of_deletes_end(plan.ledger):
                continue
            if has_read or self._view.is_fresh or not plan.needs_fresh_cloud:
                return plan, seen
            if plan.write:
                self._view.want_for_a_write()
            self._view.want_now()
            self._sleep(self._view.due_in)
            if self._clock.monotonic() >= self._began + _LONGEST_STEP or not self._record.refresh():
                self._ends = -math.inf
                raise Changed

    def _look(self) -> tuple[Plan, Observation, bool]:
        rollout, view = self._record.rollout, self._view
        if view.pool is None and not rollout.deleting:
            ducklett.refuse_if_running(self._api)
        outside = self._outside.read(rollout)
        has_read = view.due_in <= 0 and view.refresh(rollout.ledger(), self._context.in_any_order)
        if view.next_list < self._began + _LONGEST_STEP:
            self._ends = max(self._ends, view.next_list)
        self._lease.renew()
        seen = observe(
            self._context,
            self._api,
            rollout,
            self._view,
            self._lease.keep,
            self._nodes,
            outside,
            self._templates,
        )
        if lack := self._access.lack(rollout, seen.snapshot):
            return decide_despite(lack, seen.snapshot), seen, has_read
        return decide(seen.snapshot), seen, has_read

    def _act(self, plan: Plan, seen: Observation) -> Iterator[Send]:
        snapshot = seen.snapshot
        # The ledger lets go of a machine only after its Node is deleted, or that could be missed.
        self._context.in_any_order([partial(self._delete_node, node) for node in plan.orphans])
        self._lease.keep()
        if plan.unwound or plan.ledger.directories != snapshot.ledger.directories:
            keep_directories(self._api, snapshot.pool_key, plan.ledger.directories)
        if plan.unwound:
            self._take_back(plan, snapshot)
            set_finalizer(self._api, self._record.rollout, present=False)
            self._record.note_unwound(plan, snapshot)
            return
        if isinstance(plan.write, Removal):
            going = plan.census.listed(each.uid for each in plan.write.instances)
            self._confirm({each.name for each in going}, snapshot)
        self._record.write_plan(plan, snapshot)

        self._mark([(node, role) for node, role in plan.marks if role.phase], snapshot)
        if plan.write:
            self._send(plan.write, plan, seen)
        self._mark([(node, role) for node, role in plan.marks if not role.phase], snapshot)
        self._take_back(plan, snapshot)
        for pod in plan.evictions:
            self._lease.keep()
            if not evict(self._api, pod, grace_for(pod, snapshot.policy.drain)):
                log.info("evicted", **self._record.where, node=pod.node, pod=str(pod), reason=_SICK)
        for run, hook in plan.jobs:
            self._lease.keep()
            start_hook(self._api, self._record, run, hook)
        # The drains go last, so that evicted pods already shun the other stale nodes.
        self._next_kick = {name: self._next_kick.get(name, -math.inf) for name in plan.drains}
        yield from self._kick_drains()

    def _take_back(self, plan: Plan, snapshot: Snapshot) -> None:
        """Each step looks once, since a patch that stalled can land after its drain is over."""
        victims = {v.name for uid, v in plan.ledger.victims.items() if uid not in plan.census.held}
        before, self._victims = self._victims, victims
        given_back = ((before or set()) - victims) - {node.name for node in plan.orphans}

        def is_stray(pod: Pod) -> bool:
            is_ours = pod.handover is not None and pod.handover.pool == snapshot.pool_key
            return is_ours and pod.node not in victims

        if before is None or given_back or plan.unwound:
            self._lease.keep()
            take_back_pods(self._api, is_stray, cached=not (given_back or plan.unwound))

    def _confirm(self, names: set[str], snapshot: Snapshot) -> None:
        """A decision can take seconds, and the cloud's delete has no precondition on the Node."""
        then = {node.name: node.grounds for node in snapshot.nodes if node.name in names}

        def confirm(name: str) -> None:
            self._lease.keep()
            node = get_node(self._api, name)
            if then.get(name) != (node.grounds if node else None):
                raise Changed

        # A VM with no Node may have the name of another pool's.
        own = sorted(name for name in names if name in then or name not in snapshot.other_hosts)
        self._context.in_any_order([partial(confirm, name) for name in own])

    def _delete_node(self, node: Node) -> None:
        self._lease.keep()
        if not delete_node(self._api, node):
            raise Changed

    def _mark(self, marks: list[tuple[Node, Role]], snapshot: Snapshot) -> None:
        def edit(role: Role, node: Node) -> Edit | None:
            self._lease.keep()
            return edit_for(node, role, snapshot.pool_key, self._clock.now())

        self._context.in_any_order(
            [partial(edit_node, self._api, node, partial(edit, role)) for node, role in marks]
        )

    def _send(self, write: Write, plan: Plan, seen: Observation) -> None:
        self._lease.keep()
        reply = writes.send(write, self._view.cloud, seen.control_plane)
        outcome = "Accepted" if isinstance(reply, Accepted) else reply.message
        log.info("write", **self._record.where, write=writes.describe(write), outcome=outcome)
        if isinstance(write, CloudWrite):
            self._view.note_write()
            if not isinstance(reply, Accepted) or isinstance(write, SetImage):
                self._view.want_now()
            elif isinstance(write, Grow) and plan.has_empty_victims:
                self._view.want_for_a_write()
        answered = after_reply(plan.ledger, write, writes.as_reply(reply), self._clock.now())
        self._record.write_ledger(answered)
        if isinstance(reply, Throttled):
            raise reply

    def _kick_drains(self) -> Iterator[Send]:
        """A node's step never re-queues itself, so each gets another when its time is up."""
        for name, due in self._next_kick.items():
            if due <= (now := self._clock.monotonic()):
                self._next_kick[name] = now + NODE_STEP_SECONDS
                yield Send(NodeStep(self._record.where["cluster"], self._record.rollout.name, name))

    def _wait(self, plan: Plan) -> Iterator[Send]:
        """It waits for a Node or the NodeRollout to change, an operation to end, or a deadline."""
        if plan.waits_on_cloud_since:
            self._view.want_soon(plan.waits_on_cloud_since)
        patience = 0 if plan.write else plan.next_look
        until = min(self._clock.monotonic() + patience, self._ends)
        next_check = self._clock.monotonic() + _EDIT_LOOK
        while self._clock.monotonic() < until:
            self._lease.renew()
            self._record.flush()
            next_poll = self._view.poll(plan.ledger)
            yield from self._kick_drains()
            now = self._clock.monotonic()
            if (left := min(until - now, self._view.due_in)) <= 0:
                return
            next_kick = min(self._next_kick.values(), default=math.inf) - now
            seconds = max(min(left, next_poll, next_kick, next_check - now), 0.01)
            if self._nodes.changes_within(seconds):
                return
            if self._clock.monotonic() >= next_check:
                next_check = self._clock.monotonic() + _EDIT_LOOK
                if self._was_edited():
                    return

    def _was_edited(self) -> bool:
        """An abort or a deletion should not have to wait for the next look."""
        before = self._record.rollout
        return not self._record.refresh() or self._record.rollout.metadata != before.metadata

    def _sleep(self, seconds: float) -> None:
        """An edit of the NodeRollout cuts it short."""
        until = self._clock.monotonic() + seconds
        while (left := until - self._clock.monotonic()) > 0:
            self._clock.sleep(min(max(left, 0.01), _EDIT_LOOK))
            self._lease.renew()
            if left > _EDIT_LOOK and self._was_edited():
                return

    def _rest(self, plan: Plan) -> Run:
        """Nothing is under way."""
        cluster, rollout = self._record.where["cluster"], self._record.rollout
        for name in plan.wake:
            yield Send(PoolStep(cluster, name))
        if plan.outlook.phase is PoolPhase.UP_TO_DATE and not plan.census.snapshot.was_up_to_date:
            for other in list_rollouts(self._api):
                if other.status.get("reason") in WAITS_FOR_POOL:
                    yield Send(PoolStep(cluster, other.name, retries=1))
        if plan.wake:
            return _NEIGHBOUR_LOOK
        if plan.outlook.phase is not PoolPhase.BLOCKED:
            return None
        return blocked_look(self._clock.now() - rollout.last_transition(), plan.next_look)
