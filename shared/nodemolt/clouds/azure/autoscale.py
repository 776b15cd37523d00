"""Azure Monitor autoscale, which resets a capacity that is outside its limits and drains nothing.

A setting is a resource of its own that names its scale set, so finding one takes a list.
"""

import shlex
from typing import Any, NamedTuple
from urllib.parse import quote

from nodemolt.clock import Clock
from nodemolt.clouds.azure.calls import Calls
from nodemolt.clouds.azure.compute import Need
from nodemolt.clouds.azure.profiles import Limits, limits_at
from nodemolt.clouds.azure.settings import Bounds
from nodemolt.clouds.cloud import CloudError, Contended, Refused, Throttled, Uncertain
from nodemolt.clouds.rest import entries, field, text
from nodemolt.rules.phrases import quoted

API_VERSION = "2022-10-01"
_PROVIDER = "Microsoft.Insights"
_RECHECK_SECONDS = 60
"""The wait after a read that found a setting, or failed."""
_RECHECK_ABSENCE_SECONDS = 600
_RECHECK_FULL_SECONDS = 2
"""A full pool gives up the places that it is owed, so its limit must be fresh."""


class Unchecked(CloudError):
    """The limits could not be read just now, so no surge was sent."""

    is_passing = True


class _Answer(NamedTuple):
    setting: Any
    """The set's enabled setting, if one was found."""
    failure: CloudError | None
    """The failure that may have hidden a setting."""
    at: float
    until: float


class Autoscale:
    """What is known of each set's setting. One instance serves the whole process."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._answers: dict[str, _Answer] = {}

    def narrow(self, bounds: Bounds, capacity: int, calls: Calls) -> tuple[Bounds, tuple[str, ...]]:
        """The narrowed bounds and any cautions. A failed read does not raise, so work goes on."""
        answer = self._answers.get(_key(calls))
        if answer is None or self._is_due(answer, capacity):
            answer = self._refresh(calls)
        if answer.setting is None:
            return bounds, (_unseen(calls, answer.failure),) if answer.failure else ()
        if limits := self._limits(answer):
            bounds = bounds._replace(minimum=max(bounds.minimum, limits.minimum))
            if limits.maximum < bounds.maximum:
                source = f"the autoscale setting {_name(answer.setting)}"
                bounds = bounds._replace(maximum=limits.maximum, maximum_source=source)
        return bounds, (_caution(calls, answer.setting, limits),)

    def allow(self, capacity: int, calls: Calls) -> None:
        """Raises if a fresh read shows other limits, or a maximum below this capacity."""
        answer, now = self._answers.get(_key(calls)), self._clock.monotonic()
        assumed = self._limits(answer) if answer else None
        if not (answer and isinstance(answer.failure, Throttled) and now < answer.until):
            answer = self._refresh(calls)
        if isinstance(failure := answer.failure, Throttled):
            raise Throttled(failure.message, answer.until - self._clock.monotonic())
        if isinstance(failure, Uncertain | Contended):
            raise Unchecked(failure.reason, f"No VM is added until this clears. {failure.message}")
        if (limits := self._limits(answer)) and (limits != assumed or capacity > limits.maximum):
            raise Contended(
                "PoolChanged",
                f"The autoscale setting {_name(answer.setting)} now limits scale set "
                f"{calls.id.name} to {limits.maximum} VMs, so it will be read again.",
            )

    def _is_due(self, answer: _Answer, capacity: int) -> bool:
        limits = None if answer.failure else self._limits(answer)
        is_full = limits is not None and capacity >= limits.maximum
        due = answer.at + _RECHECK_FULL_SECONDS if is_full else answer.until
        return self._clock.monotonic() >= due

    def _limits(self, answer: _Answer) -> Limits | None:
        return limits_at(self._clock.now(), entries(answer.setting, "properties", "profiles"))

    def _refresh(self, calls: Calls) -> _Answer:
        wait: float
        failure: CloudError | None
        try:
            setting, failure = _find(calls), None
            wait = _RECHECK_SECONDS if setting else _RECHECK_ABSENCE_SECONDS
        except Refused as refused:
            setting, failure, wait = None, refused, _RECHECK_ABSENCE_SECONDS
        except CloudError as error:
            earlier = self._answers.get(_key(calls))
            setting, failure = earlier.setting if earlier else None, error
            wait = error.retry_after if isinstance(error, Throttled) else _RECHECK_SECONDS
        now = self._clock.monotonic()
        answer = _Answer(setting, failure, now, now + wait)
        self._answers[_key(calls)] = answer
        return answer


def _find(calls: Calls) -> Any:
    """A set has at most one setting, and as a rule in its own resource group.

    The subscription's list would not do alone: it may leave out what the caller cannot read.
    """
    subscription = f"/subscriptions/{calls.id.subscription}"
    refusal = None
    for scope in (f"{subscription}/resourceGroups/{calls.id.group}", subscription):
        doing = f"list the autoscale settings in {scope}"
        need = Need(doing, "autoscaleSettings/read", subscription, _PROVIDER)
        link = f"{quote(scope)}/providers/{_PROVIDER}/autoscalesettings?api-version={API_VERSION}"
        try:
            listed = calls.all_pages(calls.compute.follow(calls.id.subscription, link), need)[0]
        except Refused as refused:
            refusal = refusal or refused
            continue
        for setting in listed:
            target = text(setting, "properties", "targetResourceUri").rstrip("/").lower()
            if target == _key(calls) and field(setting, "properties", "enabled") is not False:
                return setting
    if refusal:
        raise refusal
    return None


def _key(calls: Calls) -> str:
    return str(calls.id).lower()


def _name(setting: Any) -> str:
    return quoted(text(setting, "name"))


def _caution(calls: Calls, setting: Any, limits: Limits | None) -> str:
    command = ["az", "monitor", "autoscale", "update", "--ids", text(setting, "id")]
    within = f" nodemolt keeps to its {limits.minimum} to {limits.maximum} VMs." if limits else ""
    return (
        f"Scale set {calls.id.name} has the autoscale setting {_name(setting)}, whose rules and "
        f"schedules remove VMs without a drain.{within} "
        f"To turn it off, run: {shlex.join([*command, '--enabled', 'false'])}"
    )


def _unseen(calls: Calls, failure: CloudError) -> str:
    return (
        f"Scale set {calls.id.name} may have an autoscale setting that was not seen, which would "
        f"take back a surge above its maximum without a drain. {failure.message}"
    )
