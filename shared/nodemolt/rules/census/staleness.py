"""Whether a machine must be replaced."""

from datetime import datetime
from enum import StrEnum

from nodemolt.rules.facts.nodes import Node
from nodemolt.rules.facts.policy import Policy
from nodemolt.rules.facts.pool import Instance, Lifecycle, Pool
from nodemolt.rules.marks import asks_for_replacement


class Stale(StrEnum):
    IMAGE = "its image is not the pool's"
    OS_IMAGE = "its osImage is not the image's name"
    MODEL = "it lacks the pool's latest model"
    FAILED = "its VM is Failed"
    REQUESTED = "someone asked for its replacement"
    AGE = "it is older than maxNodeAge"
    APISERVER = "its apiserver is older than its kubelet"


def staleness(
    instance: Instance, node: Node | None, pool: Pool, policy: Policy, now: datetime
) -> Stale | None:
    """What the cloud or the kubelet has not reported makes nothing stale."""
    if "image" in policy.stale_when and instance.image not in (None, pool.image):
        return Stale.IMAGE
    os_image = node.os_image.lower() if node else ""
    if "osImage" in policy.stale_when and os_image not in ("", pool.image_name.lower()):
        return Stale.OS_IMAGE
    if "model" in policy.stale_when and instance.model_current is False:
        return Stale.MODEL
    if instance.lifecycle is Lifecycle.FAILED:
        return Stale.FAILED
    if node and asks_for_replacement(node):
        return Stale.REQUESTED
    if node and policy.max_node_age and now - node.created >= policy.max_node_age:
        return Stale.AGE
    return None
