"""NodeRollout objects: reading them, and writing their status and finalizer."""

from contextlib import closing
from datetime import datetime

from nodemolt.cluster import parse
from nodemolt.cluster.api import ROLLOUTS, Api, ApiError, ClusterError, items
from nodemolt.cluster.pool_spec import ref_of
from nodemolt.cluster.stored_ledger import ledger_in, readable_ledger
from nodemolt.errors import Problem
from nodemolt.plain_json import Json
from nodemolt.rules.facts.phases import PoolPhase
from nodemolt.rules.facts.policy import Policy, parse_policy
from nodemolt.rules.facts.snapshot import Neighbour
from nodemolt.rules.ledger.ledger import Ledger

FINALIZER = "nodemolt.dev/unwind"


class Changed(Exception):
    """Someone has written or deleted the NodeRollout, or a Node, since we read it."""


class Rollout:
    """One version of the object."""

    def __init__(self, body: Json) -> None:
        self.body = body
        self.metadata: Json = body["metadata"]
        self.status: Json = body.get("status") or {}
        self.name: str = self.metadata["name"]
        self.deleting = "deletionTimestamp" in self.metadata
        self.finalizers: list[str] = self.metadata.get("finalizers") or []
        self.annotations: dict[str, str] = self.metadata.get("annotations") or {}
        self.pool = ref_of(body["spec"]["pool"])

    def policy(self) -> Policy:
        """A broken spec does not keep a deleted NodeRollout from being unwound."""
        try:
            return parse_policy(self.body["spec"])
        except Problem:
            if self.deleting:
                return Policy()
            raise

    def ledger(self) -> Ledger:
        return ledger_in(self.status)

    def as_neighbour(self) -> Neighbour:
        observed = self.status.get("observedGeneration") == self.metadata.get("generation")
        checked = self.status.get("lastCheckedTime")
        control_plane = bool(self.status.get("controlPlane"))
        # A ledger that cannot be read may be that of a change under way.
        ledger = readable_ledger(self.status)
        only_waits = ledger is not None and ledger.only_waits
        return Neighbour(
            self.name,
            up_to_date=observed and self.status.get("phase") == PoolPhase.UP_TO_DATE,
            checked=parse.time(checked) if checked else None,
            after=tuple(self.body["spec"].get("after") or ()),
            is_rolling=self.status.get("phase") == PoolPhase.ROLLING and not only_waits,
            is_control_plane=control_plane,
            has_lock=ledger.has_lock if ledger else control_plane,
            is_busy=not (ledger and ledger.is_quiet),
        )

    def last_transition(self) -> datetime:
        times = (each.get("lastTransitionTime") for each in self.status.get("conditions") or ())
        return parse.time(max(filter(None, times), default=self.metadata["creationTimestamp"]))

    def rival_in(self, rollouts: "list[Rollout]") -> "Rollout | None":
        """An older NodeRollout for the same pool, which acts instead of this one."""
        same_pool = (each for each in rollouts if each.pool.key == self.pool.key)
        oldest = min(same_pool, key=Rollout._seniority, default=self)
        return None if oldest.name == self.name else oldest

    def _seniority(self) -> tuple[str, bool, str]:
        """Creation times are whole seconds; of twins, the one that has begun to act is older."""
        return self.metadata["creationTimestamp"], FINALIZER not in self.finalizers, self.name


def list_rollouts(api: Api) -> list[Rollout]:
    try:
        return [Rollout(body) for body in items(api, ROLLOUTS)]
    except ApiError as error:
        if error.status != 404:
            raise
        missing = "The cluster has no NodeRollout CRD. Run nodemolt init --apply."
        raise ClusterError("NotInstalled", missing) from error


def get_rollout(api: Api, name: str) -> Rollout | None:
    body = api.get(ROLLOUTS, name)
    return Rollout(body) if body else None


def is_edited_within(api: Api, rollout: Rollout, seconds: float) -> bool:
    """It waits for the next write to it. One to the status alone shows that a step is at work."""
    version, named = rollout.metadata["resourceVersion"], f"metadata.name={rollout.name}"
    with closing(api.watch(ROLLOUTS, version, seconds, fields=named)) as events:
        for _, body in events:
            edited = Rollout(body)
            is_same = edited.metadata.get("generation") == rollout.metadata.get("generation")
            return edited.deleting or not (is_same and edited.annotations == rollout.annotations)
    return False


def write_status(api: Api, rollout: Rollout, status: Json) -> Rollout:
    """Compare-and-swap: this is what records an intent."""
    try:
        written = Rollout(api.replace(ROLLOUTS, {**rollout.body, "status": status}, "status"))
    except ApiError as error:
        if error.status in (404, 409):
            raise Changed from error
        raise
    if written.status.get("ledger") != status.get("ledger"):
        raise Problem(
            "CRDTooOld",
            "The NodeRollout CRD drops part of the status, so a surge could not be recorded. "
            "Run nodemolt init --apply to update it.",
        )
    return written


def set_finalizer(api: Api, rollout: Rollout, *, present: bool) -> Rollout:
    finalizers = [each for each in rollout.finalizers if each != FINALIZER]
    metadata = {
        "resourceVersion": rollout.metadata["resourceVersion"],
        "finalizers": [*finalizers, FINALIZER] if present else finalizers,
    }
    try:
        return Rollout(api.patch(ROLLOUTS, rollout.name, {"metadata": metadata}))
    except ApiError as error:
        if error.status in (404, 409):
            raise Changed from error
        raise
