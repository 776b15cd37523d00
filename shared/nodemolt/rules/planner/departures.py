"""Spares and victims that are going or have gone, by anyone's hand."""

from nodemolt.rules.facts.nodes import DRAIN_PHASES, Node
from nodemolt.rules.facts.pool import Lifecycle
from nodemolt.rules.facts.snapshot import Snapshot
from nodemolt.rules.ledger import moves
from nodemolt.rules.ledger.intents import Seen
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.ledger.states import (
    Chosen,
    Deleting,
    Drained,
    Draining,
    Joining,
    Leaving,
    Recreating,
    Spare,
    Tracked,
    Victim,
)
from nodemolt.rules.ledger.transitions import OTHERS_DELETE
from nodemolt.rules.pool_kinds.counted import Counted
from nodemolt.rules.record import replace


def follow_departures(
    ledger: Ledger, snapshot: Snapshot, kind: Counted
) -> tuple[Ledger, list[Node]]:
    """Each that has gone gives back one VM of our surge. Also returns the Nodes that they left."""
    lifecycles = {instance.uid: instance.lifecycle for instance in snapshot.pool.instances}
    leaving = [
        each
        for each in ledger.tracked()
        if lifecycles.get(each.uid, Lifecycle.DELETING) is Lifecycle.DELETING
    ]
    only_chosen = {each.uid for each in leaving if _was_only_chosen(each, ledger, snapshot)}
    ledger = kind.adopt_successors(ledger, [e for e in leaving if e.uid not in only_chosen])

    orphans: list[Node] = []
    for ours in leaving:
        is_listed = ours.uid in lifecycles
        if not (is_listed or _has_gone(ours, kind)):
            continue
        if ours.uid in only_chosen:
            ledger = moves.release(ledger, ledger.victims[ours.uid], snapshot.now)
        elif not is_listed:
            orphans += _nodes_of(ours, snapshot)
            ledger = _write_off(ours, ledger, kind)
        elif not isinstance(ours, Deleting):
            ledger = _deleted_by_others(ours, ledger, snapshot)
    if not ledger.deleting:
        ledger = replace(ledger, delete_operation=None)
    if not (ledger.surge or ledger.spares):
        ledger = replace(ledger, surge_operation=None)
    return _forgive_what_cannot_fit(ledger, snapshot, kind), orphans


def _has_gone(unlisted: Spare | Victim, kind: Counted) -> bool:
    """A list can skip a machine when its pages shift, but then the capacity does not agree."""
    if isinstance(unlisted, Spare) and kind.may_be_unlisted(unlisted):
        return False
    is_meant_to_go = isinstance(unlisted, Deleting) and not isinstance(unlisted.method, Recreating)
    return is_meant_to_go or kind.capacity_agrees


def _write_off(ours: Spare | Victim, ledger: Ledger, kind: Counted) -> Ledger:
    ledger = moves.lose(ledger, ours) if isinstance(ours, Spare) else moves.write_off(ledger, ours)
    if isinstance(ours, Deleting):
        ledger = kind.after_lost_delete(ledger, ours)
    departed = (*ledger.departed, ours.name) if ledger.has_lock else ()
    backoff = ledger.surge_backoff
    if backoff and backoff.for_quota:  # We have made room for one ourselves.
        backoff = replace(backoff, until=backoff.blocks_from)
    return replace(ledger, departed=departed, write_backoff=None, surge_backoff=backoff)


def _deleted_by_others(ours: Spare | Victim, ledger: Ledger, snapshot: Snapshot) -> Ledger:
    if isinstance(ours, Spare):
        withdrawn = Chosen(
            uid=ours.uid,
            name=ours.name,
            provider_id=ours.provider_id,
            since=snapshot.now,
            boot=ours.boot,
            why=Leaving.SURPLUS,
        )
        ledger = moves.choose(ledger, withdrawn)
    deleting = moves.deleting(ledger.victims[ours.uid], OTHERS_DELETE, Seen(at=snapshot.now))
    return moves.with_victims(ledger, deleting)


def _was_only_chosen(ours: Spare | Victim, ledger: Ledger, snapshot: Snapshot) -> bool:
    """We had not cordoned it, so whoever removes it shrinks the pool.

    If its Node has gone too, our cordon may have landed unseen, and the pool keeps its size.
    """
    if not isinstance(ours, Chosen | Draining | Drained) or ours.uid in ledger.withdrawn:
        return False
    nodes = _nodes_of(ours, snapshot)
    return not (any(node.phase in DRAIN_PHASES for node in nodes) if nodes else ours.boot)


def _forgive_what_cannot_fit(ledger: Ledger, snapshot: Snapshot, kind: Counted) -> Ledger:
    """Others may fill a gap that we made, up to the pool's maximum. Then we owe it nothing.

    What fits is refilled first, since this cannot be undone and the maximum may have risen.
    """
    is_full = kind.capacity_agrees and snapshot.pool.capacity >= snapshot.pool.maximum
    is_refilling = ledger.surge or any(isinstance(e, Joining) for e in ledger.spares.values())
    if ledger.surplus >= 0 or is_refilling or ledger.victims or not is_full:
        return ledger
    return moves.forgive(ledger, -ledger.surplus)


def _nodes_of(gone: Tracked, snapshot: Snapshot) -> list[Node]:
    """Once the id is reused, the Node is still the old machine's only if nothing took it over."""
    others = (each for each in snapshot.pool.instances if each.uid != gone.uid)
    reused = any(each.provider_id == gone.provider_id for each in others)
    return [
        node
        for node in snapshot.nodes
        if (node.provider_id == gone.provider_id if node.provider_id else node.name == gone.name)
        and (not reused or node.boot == gone.boot)
    ]
