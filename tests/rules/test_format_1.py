"""What each state of a format-1 ledger becomes. tests/compatibility holds each of its fields."""

from datetime import timedelta

import pytest

from nodemolt.cluster.stored_ledger import ledger_in, readable_ledger, stored
from nodemolt.errors import Problem
from nodemolt.rules.cause import Cause
from nodemolt.rules.ledger.attempt import Halt, HaltKind
from nodemolt.rules.ledger.intents import Accepted, Refused, Seen, Unanswered, resend_at
from nodemolt.rules.ledger.ledger import EMPTY_LEDGER, Vacancies
from nodemolt.rules.ledger.states import (
    Chosen,
    Deleting,
    Discarding,
    Draining,
    Evicting,
    Failed,
    Gone,
    Joining,
    Leaving,
    Measured,
    Placed,
    Recovering,
    Recreating,
    Released,
    Replacement,
    Soaking,
    StuckDrain,
    Usable,
    Withdrawn,
)
from nodemolt.rules.ledger.surge import EarlierSend
from nodemolt.rules.wait import DrainWait
from tests.rules.builders import NOW


def at(seconds):
    return NOW + timedelta(seconds=seconds)


def text(seconds):
    return f"{at(seconds):%FT%TZ}"


def cause(reason="Some"):
    return {"reason": reason, "message": "Words."}


def spare(uid="new", **fields):
    return {"uid": uid, "name": f"vm-{uid}", "providerId": f"id/{uid}", "since": text(0)} | fields


def victim(uid="old", **fields):
    return spare(uid, why="Stale") | fields


def recovery(uid="old", **fields):
    return {"uid": uid, "name": f"vm-{uid}", "since": text(0)} | fields


def deferral(uid="old", reason="BudgetSpent", **fields):
    return {"uid": uid, "since": text(0), "cause": cause(reason)} | fields


def attempt(**fields):
    return {"image": "image-2", "since": text(0)} | fields


def surge(**fields):
    return {"count": 2, "version": "7", "sentAt": text(0), "known": "a b"} | fields


def refusal(reason="Some"):
    return {"cause": cause(reason), "until": text(60), "blocksFrom": text(0)}


def read(**fields):
    ledger = ledger_in({"ledger": {"format": 1} | fields})
    assert ledger_in({"ledger": stored(ledger)}) == ledger
    return ledger


NEW = {"uid": "new", "name": "vm-new", "provider_id": "id/new", "since": NOW}
OLD = {"uid": "old", "name": "vm-old", "provider_id": "id/old", "since": NOW, "why": Leaving.STALE}
SENT = {"cordoned": True, "resendAt": text(10)}
RENEWAL = {"request": "r", "image": None, "incarnation": "i"}


def test_a_pool_at_rest_has_the_empty_ledger_of_today():
    assert read() == EMPTY_LEDGER


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({}, Chosen(**OLD)),
        ({"cordoned": True, "zone": "2", "boot": "b"}, Draining(**OLD, zone="2", boot="b")),
        (
            SENT | {"undrained": True},
            Deleting(**OLD, intent=Refused(at=NOW, pause=10), cordoned=True, undrained=True),
        ),
        (
            {"resendAt": text(10), "discarded": True},
            Deleting(**OLD, intent=Refused(at=NOW, pause=10), method=Discarding()),
        ),
    ],
    ids=["chosen", "cordoned", "dead", "discarded"],
)
def test_a_victims_flags_give_its_state(fields, state):
    assert read(victims=[victim(**fields)]).replacements == (Replacement(old=state),)


@pytest.mark.parametrize(
    ("fields", "intent"),
    [
        ({}, Refused),
        ({"deleteOperation": "url"}, Accepted),
        ({"deleteUnanswered": text(0)}, Unanswered),
        ({"deleteUnanswered": text(0), "deleteOperation": "an earlier one"}, Unanswered),
        ({"deleteUnanswered": text(10), "deleteOperation": "url"}, Accepted),
    ],
    ids=["refused", "accepted", "unanswered", "unanswered again", "another's is unanswered"],
)
def test_a_delete_keeps_its_answer_and_the_time_of_its_next_send(fields, intent):
    [deleting] = read(victims=[victim(**SENT)], **fields).deleting
    assert (type(deleting.intent), resend_at(deleting.intent)) == (intent, at(10))


@pytest.mark.parametrize(
    ("fields", "intent"),
    [
        ({}, Unanswered(at=NOW)),
        ({"acceptedAt": text(1)}, Accepted(at=at(1))),
        ({"acceptedAt": text(1), "begun": True}, Seen(at=at(10))),
    ],
    ids=["sent", "accepted", "begun"],
)
def test_a_renewal_keeps_its_request(fields, intent):
    [deleting] = read(victims=[victim(**SENT, renewal=RENEWAL | fields)]).deleting
    assert (deleting.intent, deleting.method) == (intent, Recreating(**RENEWAL))


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({}, Joining(**NEW)),
        ({"pinned": False, "hadModel": True}, Joining(**NEW, on_target=False, had_model=True)),
        ({"proven": True}, Usable(**NEW)),
        ({"failed": True}, Failed(**NEW)),
        ({"failed": True, "proven": True}, Failed(**NEW)),
    ],
    ids=["joining", "off target", "proven", "failed", "proven and failed"],
)
def test_a_spares_flags_give_its_state(fields, state):
    assert read(extra=1, spares=[spare(**fields)]).replacements == (Replacement(new=state),)


def test_a_victim_is_bound_to_the_spare_that_it_names():
    ledger = read(extra=2, spares=[spare("other"), spare()], victims=[victim(spare="new")])
    assert ledger.bound == {"new": Chosen(**OLD)}
    assert ledger.spares.keys() == {"new", "other"}


def test_a_victim_whose_spare_was_lost_has_none():
    assert read(victims=[victim(spare="new")]).replacements == (Replacement(old=Chosen(**OLD)),)


def test_a_traded_spare_stands_in_the_place_of_a_machine_that_has_gone():
    ledger = read(spares=[spare(traded=True)])
    assert ledger.replacements == (Replacement(old=Gone(), new=Joining(**NEW)),)


def test_a_victim_that_was_a_spare_is_withdrawn():
    ledger = read(extra=1, victims=[victim(wasSpare=True)])
    assert ledger.replacements == (Replacement(old=Chosen(**OLD), new=Withdrawn()),)


@pytest.mark.parametrize(
    ("fields", "proof"),
    [
        ({"canary": True}, Measured(since=NOW, canary=True)),
        ({"evicted": True, "newNode": "n"}, Evicting(since=NOW, new_node="n")),
        ({"drained": True, "awaitsNode": True}, Recovering(since=NOW, awaits_node=True)),
        (
            {"evicted": True, "drained": True, "relapsed": True},
            Recovering(since=NOW, relapsed=True),
        ),
        ({"drained": True, "healthySince": text(5)}, Soaking(since=NOW, healthy_since=at(5))),
    ],
    ids=["measured", "evicted", "drained", "relapsed", "healthy"],
)
def test_a_recovery_is_its_victims_proof(fields, proof):
    ledger = read(victims=[victim()], attempt=attempt(recoveries=[recovery(**fields)]))
    assert ledger.replacements == (Replacement(old=Chosen(**OLD), proof=proof),)


def test_a_recovery_that_outlived_its_victim_owes_no_place():
    ledger = read(attempt=attempt(recoveries=[recovery(zone="2", drained=True)]))
    old = Released(uid="old", name="vm-old", zone="2")
    assert ledger.replacements == (Replacement(old=old, proof=Recovering(since=NOW)),)


def test_victims_and_proofs_each_keep_their_order():
    recoveries = [recovery(uid) for uid in ("b", "gone", "d")]
    ledger = read(victims=list(map(victim, "abcde")), attempt=attempt(recoveries=recoveries))
    assert list(ledger.victims) == list("abcde")
    assert [each.old.uid for each in ledger.proving] == ["b", "gone", "d"]


@pytest.mark.parametrize("victims", [[], [victim()]], ids=["given back", "chosen again"])
@pytest.mark.parametrize(
    ("reason", "waited_for"),
    [
        *(
            (reason, DrainWait.VISIBLE_BLOCKER)
            for reason in ("BudgetSpent", "BudgetsOverlap", "PodStuck", "LocalVolume")
        ),
        ("EvictionRefused", DrainWait.HIDDEN_BLOCKER),
        ("DrainStuck", DrainWait.HIDDEN_BLOCKER),
    ],
)
def test_a_deferral_is_a_stuck_drain(reason, waited_for, victims):
    ledger = read(victims=victims, attempt=attempt(deferrals=[deferral(reason=reason, times=3)]))
    cause = Cause(reason, "Words.")
    stuck = StuckDrain(at=NOW, waited_for=waited_for, cause=cause, times=3, seconds=0)
    assert ledger.stuck == {"old": stuck}
    assert (len(ledger.replacements), len(ledger.victims)) == (1, len(victims))


def test_the_fields_that_format_1_gained_after_its_release_are_kept():
    ledger = read(joined=["a"], attempt=attempt(deferrals=[deferral(waited=9.5, by="abc")]))
    stuck = ledger.stuck["old"]
    assert (ledger.joined, stuck.seconds, stuck.held_by) == (("a",), 9.5, "abc")


@pytest.mark.parametrize(
    ("fields", "intent", "earlier"),
    [
        ({}, Unanswered(at=NOW), None),
        ({"accepted": True}, Accepted(at=NOW), None),
        ({"accepted": True, "error": "No room."}, Accepted(at=NOW, error="No room."), None),
        (
            {"refused": True, "orUpTo": 3, "doubtEnds": text(60)},
            Refused(at=NOW),
            EarlierSend(count=3, until=at(60)),
        ),
    ],
    ids=["sent", "accepted", "failed", "refused after an unanswered send"],
)
def test_a_surge_keeps_its_fence_and_its_answer(fields, intent, earlier):
    found = read(surge=surge(**fields)).surge
    assert (found.count, found.version, found.known) == (2, "7", "a b")
    assert (found.intent, found.earlier) == (intent, earlier)


@pytest.mark.parametrize("refused", [None, "Forbidden"])
def test_a_rollback_keeps_its_images_and_the_time_of_its_next_send(refused):
    old = {"bad": "2", "good": "1", "cause": cause(), "resendAt": text(60)}
    found = read(rollback=old | ({"refused": cause(refused)} if refused else {})).rollback
    assert (found.bad, found.good, resend_at(found.intent)) == ("2", "1", at(60))
    assert (found.refused and found.refused.reason) == refused


@pytest.mark.parametrize(
    ("reason", "kind"),
    [
        ("Aborted", HaltKind.ABORTED),
        ("BornStale", HaltKind.BORN_STALE),
        ("VolumeDiscarded", HaltKind.DATA_DISCARDED),
        ("JoinTimeout", HaltKind.FAILED),
    ],
)
def test_a_halts_reason_gives_its_kind(reason, kind):
    halt = read(attempt=attempt(halt=cause(reason))).current.halt
    assert halt == Halt(kind=kind, cause=Cause(reason, "Words."))


def test_each_refusal_is_its_own_backoff():
    ledger = read(surgeRefusal=refusal("QuotaExceeded"), refusal=refusal("ScopeLocked"))
    assert (ledger.surge_backoff.for_quota, ledger.write_backoff.for_quota) == (True, False)


@pytest.mark.parametrize(
    ("roll", "vacancies"),
    [({}, Vacancies()), ({"vacancies": 2, "left": ["a"]}, Vacancies(count=2, counted=("a",)))],
)
def test_a_roll_is_kept_even_if_it_is_empty(roll, vacancies):
    assert read(roll=roll).vacancies == vacancies


@pytest.mark.parametrize(
    ("extra", "unrecorded"),
    [
        (-1, [Replacement(old=Gone())] * 3),
        (1, [Replacement(old=Gone())]),
        (2, []),
        (4, [Replacement(new=Placed())] * 2),
    ],
)
def test_the_surplus_is_extra_whatever_the_records_give(extra, unrecorded):
    ledger = read(
        extra=extra,
        spares=[spare(), spare("traded", traded=True)],
        victims=[victim(spare="new"), victim("unpaired"), victim("ours", wasSpare=True)],
    )
    assert ledger.surplus == extra
    assert list(ledger.replacements[4:]) == unrecorded


def assert_damaged(body):
    with pytest.raises(Problem) as raised:
        ledger_in({"ledger": body})
    assert raised.value.reason == "LedgerDamaged"
    assert readable_ledger({"ledger": body}) is None


DAMAGE = {
    "extra is a word": {"extra": "two"},
    "extra is a flag": {"extra": True},
    "extra is a fraction": {"extra": 0.5},
    "extra is huge": {"extra": 10**12},
    "the victims are a mapping": {"victims": {}},
    "the spares are an empty text": {"spares": ""},
    "a victim is a name": {"victims": ["old"]},
    "a victim has no uid": {"victims": [{"name": "n"}]},
    "a victim has no known reason": {"victims": [victim(why="Bored")]},
    "a victim's flag is a word": {"victims": [victim(wasSpare="false")]},
    "a victim's spare is a number": {"victims": [victim(spare=1)]},
    "a victim is listed twice": {"victims": [victim(**SENT), victim()]},
    "a spare is a victim too": {"spares": [spare("a")], "victims": [victim("a")]},
    "a spare's flag is a word": {"spares": [spare(proven="false")]},
    "a time is a word": {"victims": [victim(resendAt="soon")]},
    "a time is the first of all": {"victims": [victim(resendAt="0001-01-01T00:00:00Z")]},
    "a renewal is empty": {"victims": [victim(**SENT, renewal={})]},
    "the attempt is a list": {"attempt": []},
    "a halt is empty": {"attempt": attempt(halt={})},
    "the recoveries are a mapping": {"attempt": attempt(recoveries={})},
    "a recovery's flag is a word": {"attempt": attempt(recoveries=[recovery(drained="no")])},
    "a deferral has no cause": {"attempt": attempt(deferrals=[{"uid": "a", "since": text(0)}])},
    "a surge is empty": {"surge": {}},
    "a surge's flag is a word": {"surge": surge(accepted="false")},
    "a rollback has no time": {"rollback": {"bad": "2", "good": "1", "cause": cause()}},
    "a refusal is empty": {"refusal": {}},
    "a roll is a number": {"roll": 0},
    "format 2 is labelled 1": {"replacements": [{"new": {"is": "Placed"}}]},
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_ledger_is_refused(damage):
    assert_damaged({"format": 1} | DAMAGE[damage])


@pytest.mark.parametrize("format", [..., None, 0, -1, True, 1.0, 2.5, "1", "3", [1]], ids=repr)
def test_a_ledger_with_no_known_format_is_refused(format):
    assert_damaged(
        {"extra": 1, "spares": [spare()]} | ({} if format is ... else {"format": format})
    )


@pytest.mark.parametrize("body", ["text", [1], [], 0], ids=repr)
def test_a_ledger_that_is_no_object_is_refused(body):
    assert_damaged(body)
