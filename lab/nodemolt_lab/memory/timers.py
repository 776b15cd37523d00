"""The cluster's time: a heap of calls that are due later."""

import heapq
import itertools
import time
from collections.abc import Callable, Hashable
from datetime import datetime
from functools import lru_cache

from nodemolt.clock import Clock
from nodemolt_lab.memory.settings import Timings

# Sleeping for `due - now` can land a rounding error short of `due`.
EPSILON = 1e-6

Action = Callable[..., None]
Call = tuple[Action, tuple[Hashable, ...]]


@lru_cache(maxsize=256)
def timestamp(unix_seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(unix_seconds))


def unix_seconds(stamp: str) -> int:
    return int(datetime.fromisoformat(stamp).timestamp())


class Timers:
    """A call, meaning an action and its arguments, is pending at most once."""

    def __init__(self, clock: Clock, timings: Timings) -> None:
        self._clock = clock
        self._timings = timings
        self._epoch = clock.now().timestamp() - clock.monotonic()
        self._heap: list[tuple[float, int, Call]] = []
        self._pending: dict[Call, int] = {}
        self._tickets = itertools.count()
        self._running_at: float | None = None
        self.held = False
        """While set, `advance` does nothing, so that a listener may read in mid-write."""

    def now(self) -> float:
        """A call that runs late sees the time it was due, so the clock's stride changes nothing."""
        return self._clock.monotonic() if self._running_at is None else self._running_at

    def unix(self) -> int:
        return int(self._epoch + self.now() + EPSILON)

    def stamp(self) -> str:
        return timestamp(self.unix())

    def after(self, seconds: float, action: Action, *args: Hashable) -> None:
        """Replaces the same call if it is pending."""
        call = (action, args)
        ticket = self._pending[call] = next(self._tickets)
        heapq.heappush(self._heap, (self.now() + max(seconds, 0), ticket, call))

    def ensure(self, seconds: float, action: Action, *args: Hashable) -> None:
        """Leaves the same call as it is if it is pending."""
        if (action, args) not in self._pending:
            self.after(seconds, action, *args)

    def soon(self, action: Action, *args: Hashable) -> None:
        """A controller's work queue."""
        self.ensure(self._timings.controllers, action, *args)

    def cancel(self, action: Action, *args: Hashable) -> None:
        self._pending.pop((action, args), None)

    def next_due(self) -> float | None:
        while self._heap:
            due, ticket, call = self._heap[0]
            if self._pending.get(call) == ticket:
                return due
            heapq.heappop(self._heap)
        return None

    def advance(self) -> None:
        if not self._heap or self.held or self._running_at is not None:
            return
        limit = self._clock.monotonic() + EPSILON
        try:
            while self._heap and self._heap[0][0] <= limit:
                due, ticket, call = heapq.heappop(self._heap)
                if self._pending.get(call) == ticket:
                    del self._pending[call]
                    self._running_at = due
                    call[0](*call[1])
        finally:
            self._running_at = None
