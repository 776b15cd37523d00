"""Whether a pool will move on by itself, and so which phase it is in."""

from msgspec import Struct

from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.facts.durations import spell
from nodemolt.rules.facts.phases import PoolPhase
from nodemolt.rules.facts.pool import Lifecycle
from nodemolt.rules.phrases import count, some
from nodemolt.rules.planner.candidates import Candidates
from nodemolt.rules.planner.obstacles import obstacle_to_surge
from nodemolt.rules.planner.pool_waits import refusal
from nodemolt.rules.planner.progress import Motion, NodeProgress, node_progress
from nodemolt.rules.planner.rollback import good_image, is_rolling_back
from nodemolt.rules.planner.surge import machines_lacking
from nodemolt.rules.pool_kinds.counted import READ_LAG
from nodemolt.rules.proof import checks
from nodemolt.rules.proof.way_back import is_returning, is_starting, still_down
from nodemolt.rules.rings.ring import RingState, ring_of
from nodemolt.rules.wait import PoolWait, SurgeWait, Wait

CHECKING = "Checking"


class Outlook(Struct, frozen=True, kw_only=True):
    phase: PoolPhase
    nodes: tuple[NodeProgress, ...]
    activity: Cause | None
    """It describes the first thing that will move on by itself."""
    wait: Wait[PoolWait] | None
    obstacle: Wait[SurgeWait] | None
    candidates: Candidates
    proven_image: str | None
    """The last image that every node ran. It is kept in the status, as `currentImage`."""

    @property
    def is_busy(self) -> bool:
        """Something is under way that needs following."""
        return self.activity is not None

    def first(self, motion: Motion) -> Cause | None:
        return next((each.cause for each in self.nodes if each.motion is motion), None)


def outlook_of(
    census: Census, candidates: Candidates, wait: Wait[PoolWait] | None, *, is_marked: bool
) -> Outlook:
    """Until every Node has its marks, the pool does not claim to be at rest."""
    waits_for = wait.kind if wait else None
    lacking = 0 if census.ledger.surge else machines_lacking(census, candidates, waits_for)
    obstacle = obstacle_to_surge(census, lacking)
    nodes = tuple(node_progress(census, candidates, is_starved=bool(lacking and obstacle)))
    activity = next((each.cause for each in nodes if each.motion is Motion.MOVING), None)
    activity = activity or (None if obstacle else _in_the_cloud(census, lacking))
    activity = activity or _elsewhere(census, wait)
    if activity is None and not is_marked:
        activity = Cause("Marking", "Updating the nodes' marks.")
    is_standing = any(each.motion is Motion.STANDING for each in nodes)
    phase = _phase(census, waits_for, is_busy=activity is not None, is_standing=is_standing)
    return Outlook(
        phase=phase,
        nodes=nodes,
        activity=activity,
        wait=wait,
        obstacle=obstacle,
        candidates=candidates,
        proven_image=_proven_image(census, phase),
    )


def is_finished(census: Census) -> bool:
    return is_replaced(census) and not checks.is_in_last_soak(census)


def is_replaced(census: Census) -> bool:
    ledger = census.ledger
    unfinished = census.stale or ledger.proving or ledger.zone_emptied or _may_lack_a_vm(census)
    is_held_up = unfinished or ledger.current.halt or unknown_images(census)
    return ledger.is_quiet and not (is_held_up or still_down(census))


def _may_lack_a_vm(census: Census) -> bool:
    """The capacity may count VMs that are being deleted, so then only time shows one unlisted.

    A pool that was up to date does not wait for that, or each scale-in would look like a rollout.
    """
    since, capacity = census.ledger.disagrees_since, census.pool.capacity
    is_in_doubt = since and census.now < since + READ_LAG and not census.snapshot.was_up_to_date
    return (census.kind.staying if is_in_doubt else len(census.machines)) < capacity


def unknown_images(census: Census) -> list[str]:
    if "image" not in census.policy.stale_when:
        return []
    return [
        machine.name
        for machine in census.ordinary
        if machine.instance.image is None and machine.instance.lifecycle is Lifecycle.CREATED
    ]


def _phase(
    census: Census, waits_for: PoolWait | None, *, is_busy: bool, is_standing: bool
) -> PoolPhase:
    unwinding = census.snapshot.unwinding
    if census.ledger.current.halt:
        stopped = PoolPhase.BLOCKED if unwinding else PoolPhase.HALTED
        return PoolPhase.ROLLING if is_busy else stopped
    # A pause comes before a refusal, and a pool that we refuse may not show what is stale.
    is_known = waits_for is None or (waits_for is PoolWait.CHOICE and not refusal(census))
    if is_finished(census) and not is_busy and is_known:
        return PoolPhase.UP_TO_DATE
    if waits_for is PoolWait.CHOICE and not unwinding:
        return PoolPhase.PAUSED
    return PoolPhase.ROLLING if is_busy or is_standing else PoolPhase.BLOCKED


def _in_the_cloud(census: Census, lacking: int) -> Cause | None:
    if surge := census.ledger.surge:
        return Cause("Surging", f"Adding {count(surge.count, 'VM')}.")
    # A victim that is still here needs a person, and a surge would wait behind it.
    only_held = census.bounds.room > 0 and census.victims.keys() <= census.held
    if lacking and (only_held or not census.victims):
        return Cause("WaitingForCloud", "Waiting for the cloud to be ready for another VM.")
    if _may_lack_a_vm(census) or census.snapshot.reread is not None:
        return Cause("WaitingForCloud", "Waiting for the cloud to list all of the pool's VMs.")
    return None


def _elsewhere(census: Census, wait: Wait[PoolWait] | None) -> Cause | None:
    arriving = [machine.name for machine in census.ordinary if census.is_arriving(machine)]
    if arriving and census.ledger.surplus > 0 and (census.is_stopping or not wait):
        return Cause("WaitingForNodes", f"Waiting for {some(arriving)}, added by others, to join.")
    is_preparing = census.ledger.has_lock and not census.failing_write
    if wait and wait.kind in (PoolWait.CLAIM, PoolWait.VERSION) and is_preparing:
        return wait.cause
    if is_rolling_back(census):
        return Cause("RollingBack", f"Pointing the pool back at {good_image(census)}.")
    if is_returning(census):
        return Cause("ReturningPods", "Sending the sick pods back to the old nodes.")
    ring, taking = ring_of(census), census.ledger.taking
    if ring and ring.state is RingState.DUE and taking and not taking.refused:
        return ring.cause
    has_answers = not any(each.error for each in checks.objections(census))
    if checks.is_in_last_soak(census) and has_answers and is_replaced(census):
        soak = spell(census.policy.canary.soak)
        return Cause(CHECKING, f"Every node is replaced, and the checks are watched for {soak}.")
    is_last = not (census.stale or census.is_stopping)
    for baseline in still_down(census) if is_last else ():
        if is_starting(baseline, census):
            return Cause("Recovering", f"Waiting for {baseline} to be back.")
    return None


def _proven_image(census: Census, phase: PoolPhase) -> str | None:
    """Only a node proves an image, and not until its rollout has ended."""
    current, before = census.snapshot.current_image, census.snapshot.ledger
    # The nodes that our own rollout has left of a mixed pool prove nothing.
    is_as_found = before.is_quiet and not (before.proving or before.unmet or census.is_stopping)
    if not (phase is PoolPhase.UP_TO_DATE or (current is None and is_as_found)):
        return current
    images = {machine.instance.image for machine in census.machines.values() if machine.node}
    has_run = any(machine.is_healthy for machine in census.machines.values())
    return (images.pop() if len(images) == 1 and has_run else None) or current
