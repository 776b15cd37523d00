"""Every alert fires and resolves on what the real app logs. One sandbox plays all the scenarios."""

import re
import time
from dataclasses import dataclass

import pytest

from nodemolt_lab.clouds.compute import webhook
from nodemolt_lab.sandbox.cluster import CONTEXT
from nodemolt_lab.sandbox.sandbox import Sandbox
from tests.alerts import replay
from tests.alerts.incidents import SCENARIOS, the_app_is_down, the_app_loses_its_role
from tests.alerts.sources import METRICS, ROOT, RULES, WORKBOOK

pytestmark = pytest.mark.timeout(900)

ALERTS = RULES | METRICS


@dataclass
class Course:
    alerts: set
    caused: float
    fired: float = 0


class Drill:
    def __init__(self, sandbox):
        from tests.alerts import monitor  # DuckDB is slow to import, and only this needs it.

        self.sandbox, self.monitor, self.scaled = sandbox, monitor.Monitor(sandbox), monitor.scaled
        self.courses, self.due, self.history = {}, {}, {name: {} for name in ALERTS}
        sandbox.product.settings["NODEMOLT_SWEEP_SCHEDULE"] = monitor.SWEEP_SCHEDULE
        with sandbox.cloud() as model:
            model.quirks.throttles = False  # Azure's limits would not keep up with such a sweep.

    def play(self):
        sandbox = self.sandbox
        self.healthy = sandbox.add_pool("Healthy", 1)
        sandbox.start()
        self.began = self.wait_until_quiet("no-heartbeat")
        self.due = dict.fromkeys(ALERTS, self.began)

        # These two would silence the others, whose scenes are set during the outage.
        alone = (the_app_is_down, the_app_loses_its_role)
        outage, lockout = self.set_up(*alone)
        names = self.cause(outage)
        rest = self.set_up(*(s for s in dict.fromkeys(SCENARIOS.values()) if s not in alone))
        sandbox.init()
        sandbox.settle()
        self.mend_once_fired({outage: names})
        self.mend_once_fired({lockout: self.cause(lockout)})
        *others, etcd = [(each, self.cause(each)) for each in rest]
        self.mend_once_fired(dict(others))
        self.mend_once_fired(dict([etcd]))

        for name in self.courses:
            self.wait_until_quiet(name)
        self.ended = time.time()
        self.evaluate()

    def send_a_malformed_event(self):
        self.malformed = {"id": "1", "eventTime": "yesterday"}
        self.sandbox.compute.webhook.send(self.malformed)
        self.sandbox.wait_for(lambda: len(self.counted(self.malformed)) > 1, "its fate")

    def counted(self, event):
        return [each.metric for each in self.sandbox.compute.webhook.counts if each.event is event]

    def set_up(self, *scenarios):
        running = [scenario(self.sandbox) for scenario in scenarios]
        for each in running:
            next(each)
        return running

    def cause(self, running):
        now, alerts = time.time(), next(running)
        self.courses |= {name: Course({dimensions}, now) for name, dimensions in alerts.items()}
        return list(alerts)

    def mend_once_fired(self, pending):
        """Each as soon as it can be, for the wait after a 429 keeps doubling."""

        def one_has_fired():
            self.evaluate()
            for running, names in pending.items():
                if all(map(self.has_fired, names)):
                    return running
            time.sleep(1)
            return None

        while pending:
            running = self.sandbox.wait_for(one_has_fired, f"one of {list(pending.values())}")
            del pending[running]
            next(running, None)

    def has_fired(self, name):
        course, now = self.courses[name], time.time()
        if not course.fired:
            seen = self.history[name] | {now: self.monitor.firing(name, now)}
            course.fired = next((at for at, found in seen.items() if found == course.alerts), 0)
        return course.fired

    def wait_until_quiet(self, name):
        def quiet():
            self.evaluate()
            if not self.monitor.firing(name, now := time.time()):
                return now
            time.sleep(1)
            return None

        return self.sandbox.wait_for(quiet, f"{name} to resolve")

    def evaluate(self):
        """Each rule whose frequency has fallen due."""
        for name in self.due:
            every, now = self.scaled(name, "frequency"), time.time()
            while (at := self.due[name]) < now:
                self.history[name][at] = self.monitor.firing(name, at)
                # Catching up on the log rules would leave a busy machine ever further behind.
                self.due[name] = (at if name in METRICS else time.time()) + every


@pytest.fixture(scope="module")
def drill(control_plane, azurite, tmp_path_factory):
    with Sandbox(control_plane, azurite, tmp_path_factory.mktemp("alerts")) as sandbox:
        played = Drill(sandbox)
        played.play()
        played.send_a_malformed_event()
        sandbox.may_end_unfinished = True
        played.violations = sandbox.verdict()
        played.rolled = {pool.name for pool in sandbox.pools if pool.is_rolled()}
    return played


def test_every_alert_has_a_scenario_in_the_sandbox():
    assert SCENARIOS.keys() == ALERTS.keys()


def test_the_stand_in_for_event_grid_has_the_retry_policy_of_both_templates():
    for template in ("bicep/modules/delivery.bicep", "terraform/events.tf"):
        policy = re.search(
            r"retry_?policy:? \{(.+?)\}", (ROOT / "infra" / template).read_text(), re.I | re.S
        )
        attempts, minutes = map(int, re.findall(r"\d+", policy[1]))
        assert (attempts, minutes * 60) == (webhook.MAX_ATTEMPTS, webhook.TIME_TO_LIVE)


@pytest.mark.parametrize("template", ["bicep/modules/events.bicep", "terraform/alerts.tf"])
def test_the_metric_alert_has_the_namespace_and_dimension_that_azure_documents(template):
    text = (ROOT / "infra" / template).read_text()
    assert re.search(r"(?i)metric_?namespace\W+Microsoft.EventGrid/systemTopics['\"]", text)
    assert re.search(r"dimensions?\W+name\W+EventSubscriptionName['\"]", text)


@pytest.mark.infra
@pytest.mark.parametrize("name", ALERTS)
def test_an_alert_fires_for_its_cause_alone_and_resolves_once_that_is_gone(drill, name):
    course, firing = drill.courses[name], drill.monitor.firing
    assert firing(name, course.caused) == set()
    assert firing(name, course.fired) == course.alerts
    assert firing(name, drill.ended) == set()
    assert drill.history[name]
    for at, alerts in drill.history[name].items():
        assert alerts <= (course.alerts if at > course.caused else set())


@pytest.mark.infra
@pytest.mark.parametrize("name", RULES)
def test_the_simulations_reader_of_kql_agrees_with_the_engine(drill, name):
    query = RULES[name]["query"]
    for at in (drill.courses[name].fired, drill.ended):
        start = drill.monitor.window_start(name, at)
        messages = [message for _, message in drill.monitor.lines(start, at)]
        assert replay.run(query, messages) == drill.monitor.query(query, start, at)


@pytest.mark.infra
def test_the_host_logs_every_field_that_is_read(drill):
    queries = [*WORKBOOK.values(), *(rule["query"] for rule in RULES.values())]
    logged = replay.fields_logged(message for _, message in drill.monitor.lines(0, drill.ended))
    # That one needs unusable settings: see test_host_log.py.
    assert replay.fields_read(" ".join(queries)) - logged == {"function"}


@pytest.mark.infra
def test_an_event_that_outlives_its_retries_is_dead_lettered_and_its_pool_still_rolls(drill):
    counts = drill.sandbox.compute.webhook.counts
    dead = (count.event for count in counts if count.metric == "DeadLetteredCount")
    # Other pools' events expire in the same outage, in any order.
    [lost] = (e for e in dead if e.get("subject", "").lower() == drill.healthy.scale_set.id.lower())
    *failures, last = drill.counted(lost)
    assert (set(failures), last) == ({"DeliveryAttemptFailCount"}, "DeadLetteredCount")
    assert 1 < len(failures) <= 7  # The eighth would come after the hour is up.
    assert drill.healthy.name in drill.rolled


@pytest.mark.infra
def test_an_event_that_the_host_refuses_is_dead_lettered_with_no_retry(drill):
    assert drill.counted(drill.malformed) == ["DeliveryAttemptFailCount", "DeadLetteredCount"]


@pytest.mark.infra
def test_the_mended_pools_roll_and_no_promise_is_broken(drill):
    assert drill.rolled >= {"failing", "budgeted", "waiting", "forgotten"}
    assert not drill.violations


@pytest.mark.infra
def test_the_workbook_shows_the_fleet_its_rollouts_and_their_phases(drill):
    def table(name, at):
        return drill.monitor.query(WORKBOOK[name], 0, at)

    fleet = {row["Pool"]: row for row in table("fleet", drill.courses["stale-too-long"].fired)}
    assert fleet.keys() == {pool.name for pool in drill.sandbox.pools} | {""}
    assert fleet["forgotten"]["StaleFor"].days == 14
    assert (fleet["healthy"]["Cluster"], fleet["healthy"]["Size"]) == (CONTEXT, 1)

    under_way = table("rollouts", drill.courses["rollout-halted"].fired)
    assert ("failing", "Halted") in {(row["Pool"], row["Phase"]) for row in under_way}
    assert [row["Pool"] for row in table("rollouts", drill.ended)] == ["control"]

    spent = [row for row in table("phases", drill.ended) if row["Pool"] == "healthy"]
    assert "upgradeStarted" in {row["Phase"] for row in spent}
    assert sum(row["Total"] for row in spent) > 0
    assert "UpToDate" in {row["Phase"] for row in table("transitions", drill.ended)}
