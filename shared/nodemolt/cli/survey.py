"""A pool as the functions would see it, read with the user's own credentials."""

import dataclasses

from msgspec import structs

from nodemolt.cli.connection import context_of
from nodemolt.cli.handover import has_admission_policies, is_granted
from nodemolt.cli.terminal import note
from nodemolt.clock import SystemClock
from nodemolt.clouds.provider import clean
from nodemolt.clouds.registry import Clouds
from nodemolt.cluster.api import Api, ApiError
from nodemolt.cluster.directories import kept_directories
from nodemolt.cluster.handover import PATCH_PODS
from nodemolt.cluster.rollouts import Rollout
from nodemolt.rules.facts.snapshot import Snapshot
from nodemolt.rules.ledger.ledger import Directories
from nodemolt.steps.cloud_view import CloudView
from nodemolt.steps.context import Context
from nodemolt.steps.observe import observe
from nodemolt.steps.outside import OutsideReader


def survey(
    api: Api,
    clouds: Clouds,
    rollout: Rollout,
    image: str | None = None,
    world: Context | None = None,
) -> Snapshot:
    """With `image`, as if the pool had it. Without a `world`, checks and rings are left out."""
    provider, ref = clouds.provider(rollout.pool.cloud), rollout.pool
    cloud = provider.pool(api, ref) if image is None else provider.supposing(api, ref, clean(image))
    context = world or Context((), lambda _: api, clouds.pool, SystemClock())
    outside = OutsideReader(world, context_of(api), api, cloud).read(rollout) if world else None
    view = CloudView(cloud, context.clock)
    view.read()
    snapshot = observe(context, api, rollout, view, outside=outside, directories=_visible).snapshot
    # Where no NodeRollout has been applied, there may be no CRD to list.
    return snapshot if is_applied(rollout) else structs.replace(snapshot, neighbours=tuple)


def _visible(api: Api, pool_key: str) -> dict[str, Directories]:
    """A user may lack the right to read them. The steps, which act, never go on without them."""
    try:
        return kept_directories(api, pool_key)
    except ApiError as error:
        if error.status != 403:
            raise
        note(f"Warning: Data that pods left in earlier rollouts is not shown. {error.message}")
        return {}


def as_the_functions(world: Context, rollout: Rollout) -> Context:
    """Their rights differ from the user's."""
    return dataclasses.replace(
        world, is_denied=lambda api, right: right == PATCH_PODS and not _hands_over(api, rollout)
    )


def _hands_over(api: Api, rollout: Rollout) -> bool:
    """Before `init`, or for a user who may not see RBAC, it goes by what `init` would grant."""
    try:
        return is_granted(api) if is_applied(rollout) else has_admission_policies(api)
    except ApiError as error:
        if error.status != 403:
            raise
        return has_admission_policies(api)


def is_applied(rollout: Rollout) -> bool:
    return "uid" in rollout.metadata
