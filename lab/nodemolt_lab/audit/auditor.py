"""One auditor for the sandbox and for the simulation.

    auditor = Auditor(clock_error=1)
    follow(model, auditor, reads=lambda: Reads(time.time() - 2))  # audit.scale_sets
    auditor.object_changed(at, "nodes", node)                     # the world, or another writer
    auditor.object_changed(at, "nodes", node, by=Reads(at - 2))   # a write by nodemolt
    auditor.pod_removed(at, "shop", "web-1", evicted=True, by=Reads(at - 2))
    violations = auditor.finish(at)                               # once faults have stopped

Tell it of things in the order in which they happened, starting with the pools and then every
object of the `WATCHED` kinds. Report only writes that applied, and each state of an object once.
It keeps the objects that it is given, so do not change them afterwards. It has no lock.

It trusts nothing that nodemolt says. It reads only the documented parts of a status, in order to
hold nodemolt to them. Pass each object through `status.without_ledger` first.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Literal

from nodemolt.plain_json import Json
from nodemolt_lab.audit import bounds, deletion, ending, hooks, images, losses, refills, serving
from nodemolt_lab.audit.facts import Broken, PoolState, Reads, Violation
from nodemolt_lab.audit.history import History
from nodemolt_lab.audit.moment import Moment
from nodemolt_lab.audit.nodes import (
    DRAIN_TAINT,
    STALE_LABEL,
    NodeRecord,
    hard_taints,
    kubelet_spoke,
)
from nodemolt_lab.audit.notices import Notices
from nodemolt_lab.audit.ownership import check_marks, only_removes_our_marks
from nodemolt_lab.audit.policy import Policy, pool_key
from nodemolt_lab.audit.pools import PoolRecord, VmRecord
from nodemolt_lab.audit.quorum import EtcdState, Quorum
from nodemolt_lab.audit.status import Status
from nodemolt_lab.audit.workloads import Workloads
from nodemolt_lab.kube.objects import UNSCHEDULABLE, labels_of

WATCHED = (
    "deployments",
    "jobs",
    "networkpolicies",
    "noderollouts",
    "nodes",
    "persistentvolumes",
    "persistentvolumeclaims",
    "poddisruptionbudgets",
    "pods",
    "services",
    "statefulsets",
    "volumeattachments",
)

CloudWrite = Literal["capacity", "image", "delete", "recreate"]


class Auditor:
    def __init__(self, clock_error: float = 1) -> None:
        """`clock_error`: by how many seconds nodemolt may misjudge how long something has lasted.

        Timestamps are whole seconds, and its instances' clocks may differ.
        """
        self.violations: list[Violation] = []
        self.corners: Counter[str] = Counter()
        """How often each `Corner` was opened."""
        self.requests = 0
        self.failed_requests: list[tuple[float, str]] = []
        """When each of a client's requests failed, and how."""
        self.pools: dict[str, PoolRecord] = {}
        """The pools, by their id in lower case."""
        self._quorum = Quorum(self.pools)
        self._clock_error = clock_error
        self._workloads = Workloads()
        self._hooks = hooks.Hooks()
        self._rollouts: dict[str, Json] = {}
        self._nodes: dict[str, NodeRecord] = defaultdict(NodeRecord)
        self._provider_ids: dict[str, str] = {}
        self._latest_vm: dict[str, tuple[PoolRecord, VmRecord]] = {}
        self.notices = Notices(self._workloads, self._latest_vm, self.violations)
        """Tell this of termination notices, and of what agents do."""

    @property
    def moves(self) -> dict[str, int]:
        """How often each pod that nodemolt removed has moved, its predecessors included."""
        return self._workloads.moves

    def pool_changed(
        self, at: float, state: PoolState, write: CloudWrite | None = None, by: Reads | None = None
    ) -> None:
        """`write` is None for what merely happens: a boot, a failure, a Spot eviction."""
        key = pool_key(state.id)
        is_new = key not in self.pools
        if is_new:
            self.pools[key] = PoolRecord(at, state, self.corners)
        pool = self.pools[key]
        live = {vm.uid for vm in state.vms if not vm.deleting}
        leaving = [] if is_new else [r for r in pool.present() if r.live and r.vm.uid not in live]
        born = [
            VmRecord(vm, History(None), self._nodes[vm.provider_id], at)
            for vm in state.vms
            if vm.uid not in pool.vms
        ]

        if born and born[0].vm.predecessor:
            refills.note_successor(pool, born[0])
        elif not by and any(vm.keeps_place and pool.vms[vm.uid] in leaving for vm in state.vms):
            pass  # A successor takes its place, so the size stays.
        elif by:
            self._judge_cloud_write(at, pool, state, write, leaving, by)
            if born and self._quorum.covers(pool):
                self._judge(at, by, pool, "a surge", partial(self._quorum.check_surge, born))
            if born:
                pool.we_grew(at, born, by.of("pool"))
        elif born and not is_new:
            pool.others_added(at, born)
        elif leaving:
            pool.others_removed(at, leaving)

        for record in born:
            pool.vms[record.vm.uid] = record
            self._latest_vm[record.vm.provider_id] = (pool, record)
        pool.update(at, state, ours=by is not None)

    def _judge_cloud_write(
        self,
        at: float,
        pool: PoolRecord,
        state: PoolState,
        write: CloudWrite | None,
        leaving: list[VmRecord],
        by: Reads,
    ) -> None:
        what = f"a {write} write to {state.id.rpartition('/')[2]}"
        if not pool.had_node:
            self._note(at, [Broken("P6", "no Node", f"{what}, which has no Node in this cluster")])
        if write == "delete":
            for record in leaving:
                self._judge(at, by, pool, what, partial(_check_delete, record))
                self._judge(
                    at, by, pool, what, partial(self._hooks.check_done, "afterDrain", record)
                )
                if self._quorum.covers(pool):
                    self._judge(at, by, pool, what, partial(self._quorum.check_vm_delete, record))
                pool.we_removed(at, record, by.of("pool"))
        elif write == "image":
            pools = self.pools.values()
            self._judge(at, by, pool, what, lambda m: images.check_image_write(m, state, pools))
        elif write != "recreate":  # A recreate follows a delete, which was judged.
            self._judge(at, by, pool, what, lambda m: bounds.check_capacity_write(m, state))

    def object_changed(
        self, at: float, plural: str, body: Json, *, gone: bool = False, by: Reads | None = None
    ) -> None:
        """`body` is the object after the change, or its last state if it is gone."""
        if plural == "nodes":
            self._node_changed(at, body, gone, by)
        elif plural == "noderollouts":
            self._rollout_changed(at, body, gone, by)
        elif plural == "jobs":
            if body["metadata"]["namespace"] == hooks.NAMESPACE and not gone:
                vms = {record.vm.hostname: record for _, record in self._latest_vm.values()}
                self._note(at, self._hooks.job_changed(body, vms))
        elif plural in WATCHED:
            self._workloads.update(at, plural, body, gone)
            self._note_daemon(body["metadata"].get("namespace", ""), body["metadata"]["name"])

    def _note_daemon(self, namespace: str, name: str) -> None:
        """A new node is not usable while a DaemonSet's pod on it is unready."""
        pod = self._workloads.pods.get((namespace, name))
        if pod and pod.fell_unready and pod.owner.get("kind") == "DaemonSet":
            _, record = self._latest_vm.get(self._provider_ids.get(pod.node, ""), (None, None))
            if record:
                record.faltered |= record.live and record.spare

    def pod_removed(self, at: float, namespace: str, name: str, evicted: bool, by: Reads) -> None:
        """nodemolt evicted or deleted a pod. Report it before the changes that it causes."""
        pod = self._workloads.pods.get((namespace, name))
        if pod is None:
            return
        is_first = not pod.removed_by_us
        self._workloads.note_removal(at, pod)
        pool, record = self._latest_vm.get(self._provider_ids.get(pod.node, ""), (None, None))

        def check(moment: Moment) -> Iterable[Broken]:
            if record:
                yield from losses.check_pod_removal(moment, record, pod)
            if record and is_first:
                yield from serving.check_pod_removal(moment, record, pod)
            if record and record.node.draining_since is not None:
                yield from self._hooks.check_done("beforeDrain", record, moment)
            if record and not evicted:
                yield from deletion.check_pod_delete(moment, record.node, pod)

        self._judge(at, by, pool, f"the removal of {name}", check)

    def etcd_changed(self, at: float, state: EtcdState, by: Reads | None = None) -> None:
        """See `audit.quorum`."""
        for member in self._quorum.missing_from(state):
            if by:
                check, pool = self._quorum.check_removal, self._quorum.pool_of(member)
                self._judge(at, by, pool, f"the removal of {member.name}", partial(check, member))
        self._quorum.update(at, state, ours=by is not None)

    def request_ended(self, at: float, failure: str | None) -> None:
        self.requests += 1
        if failure:
            self.failed_requests.append((at, failure))

    def interrupted(
        self, at: float, pool_id: str, by: Reads, sent: CloudWrite | None = None
    ) -> None:
        """nodemolt wrote a status, and then died, stalled or lost a reply before the next.

        `sent` is the cloud write that it had tried meanwhile. With none, it may have recorded any.
        """
        pool = self.pools[pool_key(pool_id)]
        if sent in (None, "capacity"):
            pool.we_lost_track_of_a_surge(at, by.of("pool"), sent=sent is not None)
        if sent in (None, "delete"):
            pool.delete_in_doubt_at = at

    def finish(self, at: float) -> list[Violation]:
        """Check how the pools were left. Returns every violation, the earliest first."""
        self._note(at, self.unsettled(at))
        return self.violations

    def unsettled(self, at: float) -> list[Broken]:
        """What `finish` would find now. Wait until it is empty, or for as long as is fair."""
        draining = {node.name for node in self._nodes.values() if node.draining_since is not None}
        found = list(serving.check_ending(self._workloads, draining))
        for pool in self.pools.values():
            nodes = [record.node for owner, record in self._latest_vm.values() if owner is pool]
            found += self._quorum.check_ending(pool)
            if pool.rollout and (policy := pool.policies.now):
                moment = Moment(at, Reads(at), pool, policy, self._workloads, self._clock_error)
                found += ending.check_ending(
                    moment, pool.rollout, nodes, self._rollouts, self._quorum, self._hooks.failed()
                )
            else:
                found += ending.check_clean(pool, nodes, may_be_labelled=False, below=0)
        return found

    def _node_changed(self, at: float, body: Json, gone: bool, by: Reads | None) -> None:
        name = body["metadata"]["name"]
        provider_id = self._provider_ids[name] = body["spec"].get("providerID", name).lower()
        node = self._nodes[provider_id]
        pool, record = self._latest_vm.get(provider_id, (None, None))
        if by and gone:
            what = f"the delete of {name}"
            self._judge(at, by, pool, what, lambda m: deletion.check_node_delete(m, node))
        elif by:
            self._judge_node_patch(at, by, body, node, pool, record)
        elif pool and record and not gone and _is_joining(record, body):
            _note_join(at, pool, record, body)
        node.update(at, None if gone else body, ours=by is not None)
        self._workloads.node_labels[name] = {} if gone else labels_of(body)
        if record and record.live and record.joined_at is not None:
            if not (gone or record.ours or record.added_by_others):
                record.own_taints = hard_taints(body)
            record.note_health(at)

    def _judge_node_patch(
        self,
        at: float,
        by: Reads,
        body: Json,
        node: NodeRecord,
        pool: PoolRecord | None,
        record: VmRecord | None,
    ) -> None:
        barred = bool(body["spec"].get("unschedulable")) or DRAIN_TAINT in hard_taints(body)

        def check(moment: Moment) -> Iterable[Broken]:
            if record and _repels_pods(body) and not (node.object and _repels_pods(node.object)):
                losses.note_host_data(moment, record)
            if record and barred and not bounds.delete_is_on_its_way(moment, record):
                yield from bounds.check_taking_out(moment, record)
                yield from bounds.check_zone(moment, record)

        # Taking back our own marks needs no NodeRollout.
        if not only_removes_our_marks(node, body):
            self._judge(at, by, pool, f"a patch of {node.name}", check)
        if barred:
            self._workloads.note_drain(node.name)
        self._note(at, check_marks(node, body))
        if record and node.draining_since is not None and DRAIN_TAINT not in hard_taints(body):
            policy = pool.policies.now if pool else None
            lasted = at - node.draining_since + self._clock_error
            if policy and lasted >= policy.drain_timeout:
                pods = self._workloads.on(node.name)
                node.stuck_drains += any(pod.must_leave(policy, None) for pod in pods)
        taken = barred and (DRAIN_TAINT in hard_taints(body) or not node.is_cordoned)
        if pool and record and taken != (node.draining_since is not None):
            pool.we_took(at, record, by.of("pool"), taken)

    def _rollout_changed(self, at: float, body: Json, gone: bool, by: Reads | None) -> None:
        name, key = body["metadata"]["name"], Policy(body["spec"]).pool
        before, status = Status.of(self._rollouts.get(name)), Status.of(body)
        if gone or status.phase == "UpToDate":
            self._hooks.forget(self.pools[key].vms.values() if key in self.pools else ())
        if gone:
            self._rollouts.pop(name, None)
        else:
            self._rollouts[name] = body
        if (pool := self.pools.get(key)) is None:
            return
        if by and status.reason == "BrokenInvariant":
            self._note(at, [Broken("P7", "BrokenInvariant", status.message)])
        listed = status.follows_a_list(before) and not (by and by.lacks("pool"))
        if by and listed and pool.state.refills:
            refills.note_list(at, pool, by.of("pool"))
        if by and body["metadata"].get("deletionTimestamp"):
            refills.hand_over(at, pool, status, by.of("pool"))
        # Of two objects for one pool, the older acts.
        naming = [each for each in self._rollouts.values() if Policy(each["spec"]).pool == key]
        pool.set_rollout(at, next(iter(naming), None))
        if by and (policy := pool.policies.now) and pool.rollout is body:
            if status.phase == "UpToDate" != before.phase:
                self._judge(at, by, pool, "", _check_up_to_date)
            if status.phase == "Halted":
                pool.halted_on.add(body["status"].get("targetImage"))
            for record in pool.present():
                record.node.we_looked(by.of("nodes"))
            pool.we_reported(at, by.of("pool"))
            if listed:
                pool.we_listed(by.of("pool"), policy.min_ready + self._clock_error)

    def _judge(
        self,
        at: float,
        by: Reads,
        pool: PoolRecord | None,
        what: str,
        check: Callable[[Moment], Iterable[Broken]],
    ) -> None:
        """A write is right if it is right under a policy that its writer could have read."""
        policies = [p for p in pool.policies.since(by.of("noderollouts")) if p] if pool else []
        if not pool or not policies:
            self._note(at, [Broken("P6", "not opted in", f"{what}: no NodeRollout names its pool")])
            return
        findings = [
            list(check(Moment(at, by, pool, policy, self._workloads, self._clock_error)))
            for policy in policies
        ]
        if all(findings):
            self._note(at, findings[0])

    def _note(self, at: float, findings: Iterable[Broken]) -> None:
        self.violations += [Violation(at, *broken) for broken in findings]


def _repels_pods(node: Json) -> bool:
    return any(taint["key"] == STALE_LABEL[1] for taint in node["spec"].get("taints") or ())


def _is_joining(record: VmRecord, node: Json) -> bool:
    """A VM that reuses an id may take over the Node that its predecessor left."""
    if record.states.now is None:
        return False
    left = record.node.object
    return left is None or (record.vm.running and kubelet_spoke(left, node))


def _note_join(at: float, pool: PoolRecord, record: VmRecord, node: Json) -> None:
    pool.had_node = True
    if record.joined_at is None:
        record.joined_at = at
        # A Node that it takes over may be cordoned already, and no later write would show that.
        record.node.cordoned_at = at if record.node.is_cordoned else None
        record.node.draining_since = None
        record.node.cordon_stood, record.node.stuck_drains = False, 0
        record.node.longest_drain = 0
        if record.ours or record.added_by_others or record.vm.predecessor:
            usual = {UNSCHEDULABLE, *pool.usual_taints()}
            record.node.start_up_taints = hard_taints(node) - usual


def _check_delete(record: VmRecord, moment: Moment) -> Iterable[Broken]:
    yield from losses.check_vm_delete(moment, record)
    yield from deletion.check_vm_delete(moment, record)
    yield from bounds.check_taking_out(moment, record)
    yield from serving.check_vm_delete(moment, record)


def _check_up_to_date(moment: Moment) -> Iterable[Broken]:
    return ending.check_up_to_date(moment.pool, moment.policy, moment.reads.of("pool"))
