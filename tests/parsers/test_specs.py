"""A NodeRollout's spec, with its selectors and its gates' paths."""

import json
from contextlib import suppress

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nodemolt.cluster import gates
from nodemolt.cluster.api import CONFIG_MAPS
from nodemolt.errors import Problem
from nodemolt.rules.facts.policy import Gate, parse_policy
from nodemolt.rules.facts.selectors import parse_selector
from nodemolt_lab.memory import selectors as apiservers
from tests.parsers.strategies import HUGE, dns_labels, mangled, with_a_wrong_value, words

keys = st.sampled_from(["app", "tier", "example.com/in", "notin"])
values = st.sampled_from(["web", "db", "in", "1.0_a-b", ""])
labels = st.dictionaries(keys, values)
expressions = st.fixed_dictionaries(
    {"key": keys, "operator": st.sampled_from(["Exists", "DoesNotExist"])}
) | st.fixed_dictionaries(
    {
        "key": keys,
        "operator": st.sampled_from(["In", "NotIn"]),
        "values": st.lists(values, min_size=1, max_size=3),
    }
)
selectors = st.fixed_dictionaries(
    {"matchLabels": labels, "matchExpressions": st.lists(expressions, min_size=1, max_size=3)}
)
texts = selectors.map(lambda each: str(parse_selector(each)))


@given(selectors, labels)
def test_a_selector_matches_what_the_apiserver_would_in_either_form(selector, labels):
    parsed = parse_selector(selector)
    assert parsed.matches(labels) == apiservers.selects(selector, labels)
    spaced = str(parsed).replace(",", " , ").replace("(", "( ")
    assert parse_selector(spaced).requirements == parsed.requirements


@given(mangled(texts))
@example("app in (web db)")
def test_what_passes_for_a_selector_names_only_labels_that_can_exist_and_reads_back(text):
    with suppress(ValueError):
        parsed = parse_selector(text)
        named = [word for each in parsed.requirements for word in (each.key, *each.values)]
        assert named
        assert all(word.isascii() and not set(word) & set(" \t\n,()=!&") for word in named)
        assert parse_selector(str(parsed)).requirements == parsed.requirements


@given(with_a_wrong_value(selectors), labels)
@example({"matchExpressions": [{"key": "app", "operator": "In", "values": "web"}]}, {"app": "web"})
def test_a_selector_with_a_wrong_value_is_refused_or_means_what_it_says(selector, labels):
    with suppress(ValueError):
        parsed = parse_selector(selector)
        if isinstance(selector, dict) and "matchExpressions" in selector:
            stated = {key: value for key, value in selector.items() if value}
            stated["matchExpressions"] = [
                each | {"values": each.get("values") or []}
                for each in stated.get("matchExpressions", ())
            ]
            assert parsed.matches(labels) == apiservers.selects(stated, labels)


@pytest.mark.parametrize("piece", ["a,", " ", "a", "a in ("])
def test_a_huge_selector_is_refused_briefly(piece):
    with pytest.raises(ValueError, match="selector") as refused:
        parse_selector("a=" + piece * HUGE + "?")
    assert len(str(refused.value)) < 500


GATE = {"apiVersion": "v1", "kind": "ConfigMap", "jsonPath": "{.data.go}", "equals": "yes"}
SPEC = {
    "joinTimeout": "15m",
    "gates": [GATE | {"selector": {"matchLabels": {"app": "web"}}}],
    "windows": [{"days": ["Sat"], "start": "22:00", "duration": "6h", "timeZone": "Asia/Tokyo"}],
    "freezes": [{"from": "2030-01-01T00:00:00Z", "until": "2030-01-02T00:00:00Z"}],
    "drain": {"excludePods": [{"selector": "app=web"}], "maxGracePeriod": "1m"},
}


@given(with_a_wrong_value(st.just(SPEC)))
def test_a_spec_with_a_wrong_value_is_a_policy_or_says_what_to_correct(spec):
    try:
        parse_policy(spec)
    except Problem as problem:
        refusal = problem
    else:
        return
    assert (refusal.reason, refusal.message[-24:]) == ("InvalidSpec", "Correct the NodeRollout.")


class OneObject:
    def __init__(self, **fields):
        self.body = {"metadata": {"name": "it"}, **fields}

    def resource_for(self, api_version, kind):
        return CONFIG_MAPS

    def get(self, *where):
        return self.body


def why_closed(path, equals, **fields):
    cause = gates.closed(OneObject(**fields), Gate("v1", "ConfigMap", path, equals, "n", "it"))
    return cause and cause.reason


field_names = st.lists(dns_labels | words("aZ0", "aZ0._/-"), min_size=1, max_size=3)


def kubectls(names):
    return "".join("." + name.replace(".", "\\.") for name in names)


@given(field_names, st.sampled_from(["{%s}", "%s", "{ $%s }"]), st.integers() | st.booleans())
def test_a_path_as_kubectl_spells_it_finds_its_field(names, form, value):
    body = value
    for name in reversed(names):
        body = {name: body}
    path = form % kubectls(["data", *names])
    assert why_closed(path, value, data=body) is None
    assert why_closed(path, json.dumps(value) + "0", data=body) == "GateClosed"


PATHS = [
    '{.status.conditions[?(@.type=="Ready")].status}',
    "{.status.conditions[0:1].status}",
    "{..status}",
    "{.status.conditions[?(@.type =~ /R.*/ && @.age > 1.5e2)]['status']}",
]


@given(mangled(st.sampled_from(PATHS)))
@example("{.status[?" + "(" * 245 + "@" + ")" * 245 + "]}")  # Its reason depends on the stack.
def test_any_path_closes_a_gate_whose_value_is_nowhere(path):
    status = {"conditions": [{"type": "Ready", "status": "True", "age": 200}]}
    assert why_closed(path, "absent", status=status) in ("GateClosed", "InvalidSpec")


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("{.status[?(@.type =~ /(/)]}", "InvalidSpec"),
        ("{.status.conditions[::0]}", "GateClosed"),
        ("{.status[?(@.age > 1e999)]}", "InvalidSpec"),
        ("{.status[?" + "!" * 495 + "@]}", "InvalidSpec"),
    ],
)
def test_a_path_that_troubles_the_parser_closes_its_gate(path, reason):
    assert why_closed(path, "absent", status={"conditions": [{"age": 200}]}) == reason
