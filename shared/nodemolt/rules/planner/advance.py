"""The second pass: move each Replacement on by what its machines and pods now show.

It starts nothing and writes nothing to the cloud. What has gone wrong comes first, since that may
stop the rollout, and a rollout that is stopping gives its victims back.
"""

from collections.abc import Callable

from nodemolt.rules.census.census import Census
from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.hooks.runs import follow_hooks
from nodemolt.rules.ledger import moves
from nodemolt.rules.ledger.ledger import Ledger
from nodemolt.rules.ledger.states import Chosen, Deleting, Drained, Draining, Victim
from nodemolt.rules.ledger.transitions import CORDON, EMPTY, REOCCUPY, UNCORDON
from nodemolt.rules.planner.deletion import is_empty
from nodemolt.rules.planner.quota import note_rivals
from nodemolt.rules.planner.release import (
    keep_what_cannot_go,
    release_victims,
)
from nodemolt.rules.planner.spares import judge_spares, place_spares
from nodemolt.rules.proof.checks import halt_for_checks, note_answers
from nodemolt.rules.proof.recovery import follow_proofs
from nodemolt.rules.proof.way_back import keep_ways_back
from nodemolt.rules.record import replace
from nodemolt.rules.rings.taking import follow_taking


def advance(census: Census) -> tuple[Census, bool]:
    """Also says whether it gave a victim back."""
    census = census.under(census.tier.follow_spares())
    noting = (note_answers, note_rivals, follow_hooks, follow_taking)
    for rule in (
        *noting,
        judge_spares,
        place_spares,
        keep_ways_back,
        follow_drains,
        follow_proofs,
        halt_for_checks,
    ):
        census = census.under(rule(census))
    census = census.under(census.tier.pass_over_nodes())
    victims = len(census.victims)
    for rule in (release_victims, keep_what_cannot_go):
        census = census.under(rule(census))
    return census, len(census.victims) < victims


def follow_drains(census: Census) -> Ledger:
    """A victim is known by its provider ID. Its Node may come late, and under any name."""
    seen = (
        _as_seen(census.victims[machine.uid], machine.node, census)
        for machine in census.listed(census.victims)
        if machine.node
    )
    return moves.with_victims(census.ledger, *seen)


def after_lost_cordons(ledger: Ledger, node_named: Callable[[str], Node | None]) -> Ledger:
    """This much of following the drains needs no view of the cloud."""
    uncordoned = (
        moves.victim_after(victim, UNCORDON)
        for victim in ledger.victims.values()
        if isinstance(victim, Draining | Drained)
        if (node := node_named(victim.name)) and not node.cordoned
    )
    return moves.with_victims(ledger, *uncordoned)


def _as_seen(victim: Victim, node: Node, census: Census) -> Victim:
    if isinstance(victim, Deleting):
        return replace(victim, name=node.name, cordoned=node.cordoned)
    victim = replace(victim, name=node.name)
    if not node.cordoned:
        return victim if isinstance(victim, Chosen) else moves.victim_after(victim, UNCORDON)
    if isinstance(victim, Chosen):
        victim = moves.victim_after(victim, CORDON)
        assert isinstance(victim, Draining)
        victim = replace(victim, cordon_seen=census.now)
    match victim, is_empty(node, census):
        case Draining(), True:
            victim = moves.victim_after(victim, EMPTY)
        case Drained(), False:
            victim = moves.victim_after(victim, REOCCUPY)
    assert isinstance(victim, Draining | Drained)
    return replace(victim, silent=node.ready is None)
