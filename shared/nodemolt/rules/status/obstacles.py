"""The one cause that a Blocked or a Halted pool gives for getting nowhere."""

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.phrases import count, some
from nodemolt.rules.planner.candidates import blocker_of
from nodemolt.rules.planner.obstacles import why_spares_stay
from nodemolt.rules.planner.outlook import Outlook, unknown_images
from nodemolt.rules.planner.progress import Motion, not_serving
from nodemolt.rules.proof.way_back import still_down
from nodemolt.rules.proof.workloads import why_down
from nodemolt.rules.wait import PoolWait, SurgeWait


def main_obstacle(census: Census, outlook: Outlook) -> Cause:
    wait, trouble = outlook.wait, outlook.first(Motion.NEEDS_A_PERSON)
    obstacle = outlook.obstacle.cause if outlook.obstacle else None
    ledger = census.ledger
    takes_room = ledger.victims or census.fitness.unusable or census.obsolete
    if (takes_room or ledger.departed or ledger.proving) and trouble:
        return trouble
    if wait and not census.snapshot.unwinding:
        return (census.failing_write or wait.cause) if wait.kind is PoolWait.VERSION else wait.cause
    if outlook.obstacle and outlook.obstacle.kind is SurgeWait.CLOUD:
        return outlook.obstacle.cause
    # With a spare at hand, or leave to do without, it is the floor that keeps a node back.
    if outlook.candidates.front and not census.is_stopping:
        all_serve = all(machine.is_serving for machine in census.ordinary)
        by_floor = census.credit + (0 if all_serve else census.bounds.max_unavailable) > 0
        at_maximum = len(census.machines) >= census.pool.maximum
        return obstacle if obstacle and at_maximum and not by_floor else _too_few_nodes(census)
    waiting = wait.cause if wait else None
    down = next((why_down(each, census) for each in still_down(census)), None)
    return trouble or obstacle or off_size(census) or waiting or down or _images_unknown(census)


def _too_few_nodes(census: Census) -> Cause:
    bounds = census.bounds
    short = f"Another cordon would leave fewer than {count(bounds.floor, 'usable node')}"
    if out := not_serving(census):
        advice = "Mend or remove those, or raise maxUnavailable."
        return Cause("TooFewUsableNodes", f"{short}: {out}. {advice}")
    if not bounds.max_surge + bounds.max_unavailable:
        nothing = f"maxSurge and maxUnavailable both come to 0 in a pool of {bounds.size}"
        return Cause("InvalidSpec", f"{nothing}, so no node can be replaced. Raise one of them.")
    below = f"The pool's size is {bounds.size}, and its min is {census.pool.minimum}"
    return Cause(
        "TooFewUsableNodes", f"{short}. {below}: raise maxSurge, add VMs or lower its min."
    )


def off_size(census: Census) -> Cause | None:
    """Why the pool is left above or below its size."""
    surplus = census.ledger.surplus
    if surplus < 0:
        return Cause("BelowSize", f"The pool is {count(-surplus, 'VM')} short until new VMs join.")
    if surplus == 0:
        return None
    if kept := why_spares_stay(census):
        return kept
    spares = (each for each in census.listed(census.spares) if each.node and census.may_take(each))
    stays = f"{count(surplus, 'spare VM')} cannot go yet."
    for spare in spares:
        if blocker := blocker_of(spare, census):
            return Cause(blocker.cause.reason, f"{stays} On {spare.name}: {blocker.cause.message}")
    why = _too_few_nodes(census)
    return Cause(why.reason, f"{stays} {why.message}")


def _images_unknown(census: Census) -> Cause:
    return Cause(
        "ImageUnknown",
        f"The cloud does not say which image {some(unknown_images(census))} runs. "
        "Point the pool at a fixed version, or use another rule in staleWhen.",
    )
