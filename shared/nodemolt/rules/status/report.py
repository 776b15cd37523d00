"""The one sentence that explains a pool's phase. No decision reads it."""

from datetime import datetime, timedelta

from msgspec import Struct

from nodemolt.rules import windows
from nodemolt.rules.cause import Cause
from nodemolt.rules.census.census import Census
from nodemolt.rules.control_plane.lock import WAITING_FOR_CONTROL_PLANE
from nodemolt.rules.facts.phases import PoolPhase
from nodemolt.rules.phrases import count
from nodemolt.rules.planner import rollback
from nodemolt.rules.planner.neighbours import WAITING_FOR_OTHER_POOL
from nodemolt.rules.planner.obstacles import why_spares_stay
from nodemolt.rules.planner.outlook import Outlook
from nodemolt.rules.planner.progress import Motion, NodeProgress
from nodemolt.rules.planner.quota import WAITING_FOR_QUOTA
from nodemolt.rules.pool_kinds.choose import runs_control_plane
from nodemolt.rules.proof import checks
from nodemolt.rules.proof.way_back import why_not_returned
from nodemolt.rules.rings.ring import Ring, ring_of, why_left_behind
from nodemolt.rules.status.obstacles import main_obstacle, off_size

CERTIFICATE_WARNING = timedelta(days=30)
WAITS_FOR_POOL = (WAITING_FOR_OTHER_POOL, WAITING_FOR_CONTROL_PLANE, WAITING_FOR_QUOTA)
"""A pool that is Blocked for one of these reasons needs nobody."""


class Report(Struct, frozen=True, kw_only=True):
    phase: PoolPhase
    cause: Cause
    degraded: Cause | None
    """A person should look at this, even while other nodes roll on."""
    nodes: tuple[NodeProgress, ...]
    target_image: str
    current_image: str | None
    size: int
    stale: int
    up_to_date: int
    control_plane: bool
    next_opening: datetime | None
    spares: list[str]
    ring: Ring | None


def report(census: Census, outlook: Outlook) -> Report:
    size = census.bounds.size
    stale = sum(machine.stale is not None for machine in census.machines.values())
    cause = _cause(census, outlook, stale)
    is_stopped = outlook.phase in (PoolPhase.BLOCKED, PoolPhase.HALTED)
    at_fault = is_stopped and cause.reason not in WAITS_FOR_POOL
    if census.snapshot.unwinding and at_fault:
        waits = "This NodeRollout goes once the pool has its size back."
        cause = why_spares_stay(census) or Cause(cause.reason, f"{waits} {cause.message}")
    degraded = cause if at_fault else _degraded(census, outlook)
    # A pause, or a drain that is under way, must not hide a missing right.
    if (lack := census.snapshot.missing_rights) and lack.message not in cause.message:
        cause = Cause(cause.reason, f"{cause.message.rstrip('.')}. {lack.message}")
        degraded = degraded or lack
    return Report(
        phase=outlook.phase,
        cause=cause,
        degraded=degraded,
        nodes=outlook.nodes,
        target_image=census.pool.image,
        current_image=outlook.proven_image,
        size=size,
        stale=stale,
        up_to_date=max(min(size - stale, len(census.machines) - stale), 0),
        control_plane=runs_control_plane(census),
        next_opening=windows.next_opening(census.policy, census.now),
        spares=[spare.name for spare in census.spares.values()],
        ring=ring_of(census),
    )


def _cause(census: Census, outlook: Outlook, stale: int) -> Cause:
    if halt := census.ledger.current.halt:
        return _halted(census, halt.cause, outlook)
    if outlook.phase is PoolPhase.UP_TO_DATE:
        return _up_to_date(census, paused=outlook.wait is not None)
    if outlook.phase is PoolPhase.PAUSED and outlook.wait:
        paused = outlook.wait.cause
        return Cause(paused.reason, f"{count(stale, 'stale node')}. {paused.message}")
    if moving := outlook.activity or outlook.first(Motion.STANDING):
        trouble = outlook.first(Motion.NEEDS_A_PERSON)
        aside = f" Meanwhile: {trouble.message}" if trouble else ""
        return Cause(moving.reason, moving.message + aside)
    return main_obstacle(census, outlook)


def _degraded(census: Census, outlook: Outlook) -> Cause | None:
    if halt := census.ledger.current.halt:
        return halt.cause
    obstacle = outlook.obstacle.cause if outlook.obstacle else None
    obstacle = None if obstacle and obstacle.reason in WAITS_FOR_POOL else obstacle
    return outlook.first(Motion.NEEDS_A_PERSON) or obstacle or _warning(census)


def _halted(census: Census, halt: Cause, outlook: Outlook) -> Cause:
    if outlook.activity and rollback.is_rolling_back(census):
        return Cause("RollingBack", f"Rolling back: {halt.message}")
    if outlook.activity:
        return Cause("Halting", f"Halting: {halt.message} {outlook.activity.message}")
    sentences = [halt.message]
    if rollback.wants_rollback(census):
        refused, why = rollback.rollback_refusal(census), rollback.why_no_rollback(census)
        failed = f"The rollback failed. {refused.message}" if refused else ""
        sentences.append(f"No rollback, because {why}." if why else failed)
    trouble = outlook.first(Motion.NEEDS_A_PERSON) or outlook.first(Motion.STANDING)
    if not trouble and (stranded := why_not_returned(census)):
        sentences.append(stranded.message)
    obstacle = outlook.obstacle.cause if outlook.obstacle else None
    if left := why_spares_stay(census) or trouble or obstacle or off_size(census):
        sentences.append(left.message)
    name = census.snapshot.name
    retry, stop = f"nodemolt retry {name}", census.ledger.current.halt
    if (
        stop
        and stop.for_spares
        and census.tier.can_keep_broken_machines
        and not census.failed_spares
    ):
        sentences.append(
            f"A failed VM is kept while the pool is paused: to look at one, retry, and run "
            f"`nodemolt pause {name}` once the new VM is listed."
        )
    sentences.append(f"Point the pool at another image, or try again: {retry}")
    return Cause(halt.reason, " ".join(sentences))


def _up_to_date(census: Census, *, paused: bool) -> Cause:
    image = f"{census.pool.image_name} {census.pool.image_version}".strip()
    sentences = [f"No node is stale; the pool's image is {image}."]
    if paused:
        sentences.append("It is paused, so a new image would not be rolled.")
    if drifted := sum(each.model_current is False for each in census.pool.instances):
        sentences.append(
            f"The cloud counts {count(drifted, 'VM')} as behind the pool's model. "
            "To replace them for that, add model to staleWhen."
        )
    if version := census.ledger.upgraded_to:
        sentences.append(
            f"The control plane is on {version}; unlike kubeadm upgrade, this did not update "
            "CoreDNS, kube-proxy or kubeadm's RBAC."
        )
    if warning := _warning(census):
        sentences.append(warning.message)
    return Cause("RolledBack" if census.ledger.rollback else "UpToDate", " ".join(sentences))


def _warning(census: Census) -> Cause | None:
    if back := census.ledger.rollback:
        return Cause("RolledBack", f"Went back from {back.bad}: {back.cause.message}")
    excused = census.ledger.current.excused
    if failing := [each for each in census.snapshot.outside.answers if each.check in excused]:
        return checks.sentence(failing[0])
    if behind := why_left_behind(census):
        return behind
    etcd = census.policy.control_plane.etcd
    # A pool that spec.paused keeps at rest is not given the right to read the Secret.
    may_read = not (census.policy.paused or census.snapshot.missing_rights)
    if runs_control_plane(census) and etcd.manage and may_read:
        expires = census.snapshot.control_plane.certificate_expires()
        if expires and expires < census.now + CERTIFICATE_WARNING:
            return Cause(
                "CertificateExpiring",
                f"The etcd client certificate in the Secret {etcd.secret_name} is valid only until "
                f"{expires:%Y-%m-%d}. Renew it with nodemolt etcd-certificate.",
            )
    return None
