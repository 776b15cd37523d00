"""Queries that were written for a release's log lines still find them."""

import re

import pytest

from tests.alerts.replay import fields_read
from tests.alerts.sources import RULES, WORKBOOK
from tests.compatibility.logs import log_lines
from tests.compatibility.releases import TODAY, load, lost, recorded, shape
from tests.compatibility.surface import ROOT

FREE_TO_VARY = re.compile(r"message|.*[sS]econds")


@pytest.fixture(scope="module")
def today():
    return log_lines()


@pytest.mark.parametrize("name", recorded("log-lines.yaml"))
def test_each_line_keeps_its_fields_their_types_and_the_words_that_queries_match(name, today):
    then = load(name)
    assert shape(then) - shape(today) == set()
    for situation, line in then.items():
        fixed = {key: value for key, value in line.items() if not FREE_TO_VARY.fullmatch(key)}
        if line.get("node"):
            del fixed["reason"]  # It turns on timing.
        assert lost(fixed, today[situation]) == [], situation


def test_todays_release_has_recorded_all_that_the_queries_read_and_the_manual_lists():
    lines = load(f"{TODAY}/log-lines.yaml").values()
    with_values = {key for line in lines for key, value in line.items() if value is not None}
    queries = [*WORKBOOK.values(), *(rule["query"] for rule in RULES.values())]
    assert fields_read(" ".join(queries)) - with_values == set()

    manual = (ROOT / "docs/alerts.md").read_text(encoding="utf-8")
    section = manual.partition("## The log lines")[2].partition("\n## ")[0]
    listed = set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (`.+?) \|", section, re.M))))
    assert {"sweep", "idleSeconds"} <= listed
    assert listed - with_values - {line["event"] for line in lines} == set()
