"""What tests in several folders share."""

import sys
import time
from datetime import UTC, datetime, timedelta

NODEMOLT = [sys.executable, "-c", "from nodemolt.cli import main; main()"]
ON_LEAP_DAYS = "0 0 0 29 2 *"
"""A schedule that stays out of a test's way."""
HALF_WRITTEN = "*.pyc.*"
"""Bytecode that another process is about to rename. A copy of the source must pass it by."""
PHASES = [
    "upgradeReady",
    "upgradeStarted",
    "upgradeDrainReady",
    "upgradeDrainStarted",
    "upgradeDeleteReady",
]


class VirtualClock:
    """It moves only when slept on. It starts within a second, as a real clock does."""

    def __init__(self):
        self.seconds = 0.0

    def now(self):
        return datetime(2030, 1, 1, 0, 0, 0, 250_000, UTC) + timedelta(seconds=self.seconds)

    def monotonic(self):
        return self.seconds

    def sleep(self, seconds):
        self.seconds += seconds


def eventually(condition):
    """Returns its first true value. The deadline is for a hang, and far beyond a busy machine."""
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result
