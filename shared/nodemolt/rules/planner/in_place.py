"""Replacing a drained victim where it stands, when maxSurge is 0 and the cloud can.

The machine keeps its uid. It is Deleting until its old VM has stopped. Then it is written off, and
arrives again as a spare for its own place.
"""

from datetime import timedelta

from nodemolt.rules.census.census import Census
from nodemolt.rules.census.machines import Machine
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.pool import Instance, Lifecycle, Power
from nodemolt.rules.facts.snapshot import Snapshot
from nodemolt.rules.ledger import moves
from nodemolt.rules.ledger.intents import Accepted, Seen, may_arrive
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.ledger.states import Deleting, Joining, Leaving, Recreating, Victim
from nodemolt.rules.ledger.transitions import SEE
from nodemolt.rules.planner.leftovers import leftover_of
from nodemolt.rules.pool_kinds.named import request_id
from nodemolt.rules.record import replace

_SHOWS_WITHIN = timedelta(minutes=2)
"""A request that has shown no effect for this long has failed, or was lost."""


def goes_in_place(victim: Victim, machine: Machine, census: Census, along_with: int) -> bool:
    """A victim's method is decided once. `along_with` other victims are just being deleted."""
    if isinstance(victim, Deleting):
        return isinstance(victim.method, Recreating)
    if not census.kind.can_recreate or census.bounds.max_surge or census.is_stopping:
        return False
    deleted = sum(not isinstance(each.method, Recreating) for each in census.ledger.deleting)
    leaves_a_gap = census.ledger.surplus - deleted - along_with <= 0
    return leaves_a_gap and machine.node is not None and victim.why is not Leaving.FAILED


def request_to_send(victim: Victim, machine: Machine, census: Census) -> Recreating | None:
    """None while the cloud has the request in hand. Until it says so, every send has one id."""
    match victim:
        case Deleting(intent=Seen()):
            return None
        case Deleting(intent=Accepted(at=accepted)):
            if census.now < accepted + _SHOWS_WITHIN:
                return None
        case Deleting(method=Recreating() as unanswered):
            return unanswered
    occasion = f"{census.snapshot.pool_key} {victim.uid} {census.now.isoformat()}"
    instance = machine.instance
    return Recreating(
        request=request_id(occasion), image=instance.image, incarnation=instance.incarnation
    )


def follow_recreations(ledger: Ledger, snapshot: Snapshot) -> tuple[Ledger, list[Node]]:
    """Also returns the Nodes that old VMs left behind, and that no new kubelet can have found."""
    orphans: list[Node] = []
    for victim in ledger.deleting:
        if not isinstance(before := victim.method, Recreating):
            continue
        instance = next((each for each in snapshot.pool.instances if each.uid == victim.uid), None)
        if instance is None or instance.lifecycle is Lifecycle.DELETING:
            continue
        nodes = [node for node in snapshot.nodes if _is_of(node, instance)]
        old = [node for node in nodes if node.boot == victim.boot]
        rebooted = len(old) < len(nodes)
        was_seen = isinstance(victim.intent, Seen)
        if not (was_seen or _has_begun(victim, before, instance, rebooted, snapshot)):
            continue
        running = instance.power is Power.ON
        same_vm = instance.incarnation == before.incarnation and not rebooted
        if running and same_vm and instance.lifecycle is Lifecycle.CREATING:
            if not was_seen:
                SEE.require(victim.intent)
                ledger = moves.with_victims(ledger, replace(victim, intent=Seen(at=snapshot.now)))
            continue
        ledger = _arrive_again(victim, instance, ledger, snapshot)
        if running:
            # A kubelet registers once, so its Node must not be deleted under it.
            inherited = (leftover_of(node, snapshot) for node in old)
            ledger = replace(ledger, leftovers=(*ledger.leftovers, *inherited))
        else:
            orphans += old
    return ledger, orphans


def _is_of(node: Node, instance: Instance) -> bool:
    if node.provider_id:
        return node.provider_id == instance.provider_id
    return node.name == instance.hostname


def _has_begun(
    victim: Deleting, before: Recreating, instance: Instance, rebooted: bool, snapshot: Snapshot
) -> bool:
    if instance.image not in (None, before.image):
        return True
    # The cloud's own repairs keep the image, so they do our work only if that is the pool's.
    if before.image != snapshot.pool.image:
        return False
    if instance.lifecycle is Lifecycle.CREATING or instance.incarnation != before.incarnation:
        return True
    # A mere reboot looks the same, so no send may be on its way when the node is given back.
    is_out = may_arrive(victim.intent, snapshot.now, _SHOWS_WITHIN)
    return rebooted and (isinstance(victim.intent, Accepted) or not is_out)


def _arrive_again(
    victim: Deleting, instance: Instance, ledger: Ledger, snapshot: Snapshot
) -> Ledger:
    spare = Joining(
        uid=victim.uid,
        name=victim.name,
        provider_id=victim.provider_id,
        since=snapshot.now,
        on_target=instance.image == snapshot.pool.image,
    )
    ledger = moves.add_spares(moves.write_off(ledger, victim), [spare])
    # The VM keeps its uid, and has a new disk.
    others = {uid: each for uid, each in ledger.directories.items() if uid != victim.uid}
    return replace(ledger, write_backoff=None, directories=others)
