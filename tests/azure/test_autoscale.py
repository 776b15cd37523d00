from datetime import UTC, datetime

import pytest

from nodemolt.clouds.azure.profiles import limits_at
from nodemolt.clouds.cloud import CloudError, Contended, Throttled, Uncertain
from nodemolt_lab.clouds.compute.autoscale import AutoscaleSetting, Profile
from nodemolt_lab.clouds.compute.rest import Response, too_many_requests
from nodemolt_lab.clouds.compute.state import SUBSCRIPTION, Call

READ = "Microsoft.Insights/autoscaleSettings/read"


def setting(minimum=2, maximum=5, **more):
    return AutoscaleSetting(profiles=[Profile(minimum, maximum)], **more)


def looks(served):
    return [each.call for each in served].count(Call.LIST_AUTOSCALE)


def is_a_look(request):
    return request.path.endswith("/autoscalesettings")


@pytest.mark.parametrize("group", ["", "Monitoring"])
def test_its_limits_bound_the_pool_wherever_the_setting_lives(model, workers, sdk, group):
    model.quirks.page_size = 1
    other = model.add_scale_set("Workers2", 1, workers.reference)
    model.set_autoscale(other, setting(1, 1, name="another", group=group))
    model.set_autoscale(workers, setting(group=group))

    pool = sdk(workers).read()

    assert (pool.minimum, pool.maximum, pool.refusal) == (2, 5, None)
    assert pool.maximum_source == "the autoscale setting 'by-load'"
    [caution] = pool.cautions
    assert "keeps to its 2 to 5 VMs" in caution
    assert caution.endswith("/autoscalesettings/by-load --enabled false")


def test_tighter_tags_still_count(model, workers, direct):
    workers.tags = {"min": "3", "max": "4"}
    model.set_autoscale(workers, setting())
    pool = direct(workers).read()
    assert (pool.minimum, pool.maximum, pool.maximum_source) == (3, 4, "the scale set's max tag")


def test_a_disabled_setting_limits_nothing(model, workers, direct):
    model.set_autoscale(workers, setting(enabled=False))
    pool = direct(workers).read()
    assert (pool.minimum, pool.maximum, pool.cautions) == (0, 600, ())


@pytest.mark.parametrize("filtered", [True, False])
def test_a_missing_right_is_said_and_stops_no_surge(model, api, workers, direct, filtered):
    model.quirks.filters_subscription_lists = filtered
    api.forbidden.add(READ)
    cloud = direct(workers)
    pool = cloud.read()
    cloud.grow(4, pool.version)

    [caution] = pool.cautions
    assert "may have an autoscale setting that was not seen" in caution
    assert f"{READ} on /subscriptions/{SUBSCRIPTION}." in caution
    assert workers.capacity == 4


def test_a_right_on_the_sets_own_group_is_enough_for_a_setting_there(model, workers, direct):
    def only_the_group(request, usual):
        wide = is_a_look(request) and "/resourceGroups/" not in request.path
        return Response(403, {}, None) if wide else usual

    assert "was not seen" in direct(workers, only_the_group).read().cautions[0]
    model.set_autoscale(workers, setting())
    assert direct(workers, only_the_group).read().maximum == 5


@pytest.mark.parametrize(("there", "requests"), [(None, 2 * 2), (setting(), 20)])
def test_twenty_minutes_of_reads_look_seldom(model, workers, direct, served, there, requests):
    model.set_autoscale(workers, there)
    cloud = direct(workers)
    for _ in range(80):
        cloud.read()
        model.clock.sleep(15)
    assert looks(served) == requests


def test_the_answer_outlives_an_invocation(workers, sdk, served):
    sdk(workers).read()
    sdk(workers).read()
    assert looks(served) == 2


def test_a_full_pool_sees_a_raised_limit_within_seconds(model, workers, direct):
    model.set_autoscale(workers, setting(1, 3))
    cloud = direct(workers)
    assert cloud.read().maximum == 3
    model.set_autoscale(workers, setting(1, 5))
    assert cloud.read().maximum == 3
    model.clock.sleep(2)
    assert cloud.read().maximum == 5


def test_a_surge_looks_again(model, workers, direct):
    cloud = direct(workers)
    pool = cloud.read()
    model.set_autoscale(workers, setting(1, 4))

    with pytest.raises(Contended, match="limits scale set Workers to 4 VMs"):
        cloud.grow(5, pool.version)
    assert (workers.capacity, cloud.read().maximum) == (3, 4)
    cloud.grow(4, pool.version)
    assert workers.capacity == 4


def test_an_outage_keeps_the_last_answer_and_holds_back_only_a_surge(model, workers, direct):
    model.set_autoscale(workers, setting())
    down = []
    cloud = direct(
        workers, lambda request, usual: down[0] if down and is_a_look(request) else usual
    )
    cloud.read()
    down.append(Response(503, {}, None))
    model.clock.sleep(61)

    pool = cloud.read()
    with pytest.raises(CloudError, match="No VM is added until this clears") as raised:
        cloud.grow(4, pool.version)

    assert (pool.maximum, workers.capacity, raised.value.is_passing) == (5, 3, True)
    assert not isinstance(raised.value, Uncertain | Contended)


def test_its_retry_after_is_kept(model, workers, direct, served):
    limits = [too_many_requests(300)]
    cloud = direct(workers, lambda r, usual: limits.pop() if limits and is_a_look(r) else usual)
    cloud.read()
    model.clock.sleep(100)
    with pytest.raises(Throttled) as throttled:
        cloud.grow(4, cloud.read().version)
    assert (throttled.value.retry_after, looks(served)) == (200, 1)
    model.clock.sleep(200)
    cloud.grow(4, workers.etag)
    assert workers.capacity == 4


@pytest.mark.parametrize(("written", "reset"), [(1, 3), (8, 6), (5, 5)])
def test_the_stand_in_resets_a_capacity_outside_the_limits(model, workers, written, reset):
    model.set_autoscale(workers, setting(3, 6))
    model.set_capacity(workers, written)
    model.clock.sleep(30)
    model.advance()
    assert workers.capacity == reset


def profile(minimum, maximum, **when):
    return {"capacity": {"minimum": str(minimum), "maximum": str(maximum)}, **when}


def weekly(days, hour, zone="Pacific Standard Time"):
    schedule = {"timeZone": zone, "days": days, "hours": [hour], "minutes": [0]}
    return {"frequency": "Week", "schedule": schedule}


WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]
SALE = {
    "timeZone": "Tokyo Standard Time",
    "start": "2026-07-11T09:00:00Z",
    "end": "2026-07-11T15:00:00Z",
}
PROFILES = [
    profile(1, 1),
    profile(5, 10, recurrence=weekly(WEEKDAYS, 8)),
    profile(2, 3, recurrence=weekly(WEEKDAYS, 18)),
    profile(20, 40, fixedDate=SALE),
]


@pytest.mark.parametrize(
    ("day", "hour", "minute", "limits"),
    [
        pytest.param(6, 14, 59, (2, 3), id="Friday's evening lasts until Monday 08:00 in summer"),
        pytest.param(6, 15, 0, (5, 10), id="the day begins"),
        pytest.param(6, 23, 59, (5, 10), id="the evening is over an hour away"),
        pytest.param(7, 0, 0, (5, 3), id="the evening's maximum counts an hour early"),
        pytest.param(7, 1, 0, (2, 3), id="the evening begins"),
        pytest.param(11, 0, 0, (20, 40), id="a fixed date comes first, in its own zone"),
        pytest.param(11, 5, 30, (20, 3), id="it is about to end"),
        pytest.param(11, 6, 0, (2, 3), id="it is over"),
    ],
)
def test_the_profile_in_force_gives_the_limits(day, hour, minute, limits):
    assert limits_at(datetime(2026, 7, day, hour, minute, tzinfo=UTC), PROFILES) == limits


def test_the_default_profile_counts_where_nothing_recurs():
    now = datetime(2026, 7, 6, tzinfo=UTC)
    assert limits_at(now, [PROFILES[3], PROFILES[0]]) == (1, 1)
    assert limits_at(now, [PROFILES[3]]) is None


def test_a_schedule_that_cannot_be_read_gives_the_lowest_limits_of_all():
    profiles = [profile(5, 10), profile(2, 3, recurrence=weekly(WEEKDAYS, 18, "Mars Time"))]
    assert limits_at(datetime(2026, 7, 6, tzinfo=UTC), profiles) == (2, 3)
