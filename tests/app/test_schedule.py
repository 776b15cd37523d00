"""A timer's schedule means what it does on Azure."""

from datetime import UTC, datetime

import pytest

from nodemolt.app.schedule import check_schedule, next_firing
from nodemolt.errors import Problem

A_WEDNESDAY = datetime(2025, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ("*/5 * * * * *", "2025-01-01 00:00:05"),
        ("0 */5 * * * *", "2025-01-01 00:05:00"),
        ("*/5 * * * *", "2025-01-01 00:05:00"),
        ("30 9 13 * Friday", "2025-06-13 09:30:00"),
        ("0 30 9 13 * Fri", "2025-06-13 09:30:00"),
        ("0 0 0 5-31 * 1/2", "2025-01-06 00:00:00"),
        ("0 0 0 7 Jul */7", "2030-07-07 00:00:00"),
        ("0 0 0 * April,JULY Monday", "2025-04-07 00:00:00"),
        ("0 0 0 * Sept Tues-Thurs/2", "2025-09-02 00:00:00"),
        ("0 0 0 * Ju S", "2025-06-01 00:00:00"),
        ("0 0 22-6 * * *", "2025-01-01 06:00:00"),
        ("0 50-7/20 * * * *", "2025-01-01 00:07:00"),
        ("0 0 0 * Dec-Mar Sat-Fri", "2025-03-01 00:00:00"),
    ],
)
def test_schedules_read_as_on_azure(schedule, expected):
    check_schedule(schedule, "It")
    assert f"{next_firing(schedule, A_WEDNESDAY):%F %T}" == expected


@pytest.mark.parametrize(
    "days", ["L * *", "1,lw * *", "* * 5L", "* * Fri#2", "* * 7", "* * 5-7", "* * 1,07", "* * 7/2"]
)
def test_days_that_azure_cannot_read_are_refused(days):
    with pytest.raises(Problem, match="from 0 to 6, and there is no last or nth day"):
        check_schedule(f"0 0 0 {days}", "It")


@pytest.mark.parametrize(
    ("days", "field"),
    [
        ("* * Mondays", "day-of-week"),
        ("* * */Tue", "day-of-week"),
        ("* 1Feb *", "month"),
        ("* Jan1 *", "month"),
        ("Mon * *", "day-of-month"),
        ("32-1 * *", "day-of-month"),
    ],
)
def test_a_bad_field_is_named(days, field):
    with pytest.raises(Problem, match=f"bad {field}\\."):
        check_schedule(f"0 0 0 {days}", "It")
