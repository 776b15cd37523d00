"""A control plane's nodes whose pods had no room, even with a spare there."""

from nodemolt.rules.census.census import Census
from nodemolt.rules.drain.holds import running_work
from nodemolt.rules.drain.only_home import is_lone, live_pods
from nodemolt.rules.ledger import moves
from nodemolt.rules.ledger.fingerprints import fingerprints
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.ledger.states import Leaving, Released, StuckDrain
from nodemolt.rules.planner.candidates import Candidates
from nodemolt.rules.wait import DrainWait, NodeWait


def pass_over_crowded_nodes(census: Census) -> Ledger:
    """A spare etcd member must not stay for a node with no room, nor be added for it again."""
    ledger, snapshot = census.ledger, census.snapshot
    if any(each.why is Leaving.STALE for each in ledger.deleting):  # The next spare may do, too.
        passed_over = (uid for uid, each in ledger.stuck.items() if each.seconds is None)
        return moves.forget_stuck(ledger, passed_over)
    if census.victims or not census.free_spares:
        return ledger
    if any(running_work(spare, snapshot) for spare in census.free_spares):
        return ledger  # It could not go before that work has ended, which may make the room.
    spares = (each.node for each in census.free_spares if each.node)
    if not all(pod.ready for node in spares for pod in live_pods(node, snapshot)):
        return ledger  # A replica that is starting there may yet relieve a lone pod.
    candidates = Candidates(census)
    for machine, wait in () if candidates.front else candidates.blocked:
        if wait.kind is not NodeWait.ROOM or machine.node is None:
            continue
        node, before = machine.node, ledger.stuck.get(machine.uid)
        lone = [pod for pod in live_pods(node, snapshot) if is_lone(pod, snapshot.workloads)]
        foreseen = StuckDrain(
            at=census.now,
            waited_for=DrainWait.SCHEDULER,
            cause=wait.cause,
            times=before.times + 1 if before else 1,
            held_by=fingerprints(sorted(pod.workload for pod in lone)),
            lacked_room=True,
        )
        old = Released(uid=machine.uid, name=machine.name, zone=machine.zone, stuck=foreseen)
        ledger = moves.pass_over(ledger, old)
    return ledger
