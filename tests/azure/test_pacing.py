import pytest

from nodemolt.clouds.azure.pacing import LIST_INSTANCES
from nodemolt.clouds.rest import HttpReply


def pace(own, shared, calls=1):
    policy = "Microsoft.Compute/HighCostGetVMScaleSet"
    header = f"{policy}SubscriptionMaximum;{shared},{policy}Resource;{own}"
    reply = HttpReply(status=200, headers={"x-ms-ratelimit-remaining-resource": header}, body={})
    return LIST_INSTANCES.pace_after(reply, calls)


@pytest.mark.parametrize(("own", "shared", "pause"), [(16, 541, 0), (15, 999, 7.5), (30, 540, 7.5)])
def test_reads_slow_down_once_either_bucket_is_half_empty(own, shared, pause):
    assert pace(own, shared).pause == pause


def test_a_list_of_many_pages_needs_a_larger_reserve():
    assert pace(16, 1080).has_reserve
    assert not pace(16, 1080, calls=10).has_reserve
