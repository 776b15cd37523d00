from contextlib import closing
from itertools import islice

from nodemolt.cluster import client
from nodemolt.cluster.api import LEASES, NODES, PODS, Resource, items
from tests.contract.bed import name_of, refused, version_of


def add_lease(bed, name, **labels):
    return bed.api.create(LEASES, {"metadata": bed.metadata(name, labels=labels), "spec": {}})


def version_now(bed, resource):
    return next(bed.api.pages(resource, bed.namespace)).resource_version


def first_events(bed, resource, version, count, fields=""):
    fields = ",".join(filter(None, [f"metadata.namespace={bed.namespace}", fields]))
    with closing(bed.api.watch(resource, version, 60, fields=fields)) as events:
        return list(islice(events, count))


def test_a_label_selector_narrows_a_list(bed):
    add_lease(bed, "c")
    add_lease(bed, "b", app="db", tier="back")
    add_lease(bed, "a", app="web")
    expected = {
        "": "abc",
        "app=web": "a",
        "app == web": "a",
        "app!=web": "bc",
        "app in (web, db)": "ab",
        "app notin (web,db)": "c",
        "app": "ab",
        "!tier": "ac",
        "app in (web,db),tier=back": "b",
        "app=": "",
    }
    assert expected == {
        selector: "".join(map(name_of, items(bed.api, LEASES, bed.namespace, labels=selector)))
        for selector in expected
    }


def test_a_field_selector_narrows_a_list(bed):
    bed.pod("b", nodeName="one")
    bed.pod("a", nodeName="one", phase="Failed")
    bed.pod("c", nodeName="two")
    expected = {
        "spec.nodeName=one": "ab",
        "spec.nodeName!=one": "c",
        "spec.nodeName=one,metadata.name!=a": "b",
        "metadata.name=c": "c",
        "status.phase=Failed": "a",
        f"metadata.namespace={bed.namespace}": "abc",
        "metadata.namespace=other": "",
    }
    assert expected == {
        selector: "".join(map(name_of, bed.pods(fields=selector))) for selector in expected
    }


def test_a_bad_selector_is_refused(bed):
    for labels in ("app in web", "a b", "app=web,", "app=a/b"):
        with refused(400):
            bed.pods(labels=labels)
    with refused(400):
        list(items(bed.api, NODES, fields="spec.nodeName=a"))


def test_an_unknown_kind_cannot_be_listed(bed):
    with refused(404):
        list(items(bed.api, Resource("example.com/v1", "absents")))


def test_an_empty_list_is_one_page_with_a_version(bed):
    (page,) = bed.api.pages(LEASES, bed.namespace)
    assert page.items == []
    assert int(page.resource_version) > 0


def test_the_pages_of_a_list_show_one_moment_whatever_changes_between_them(
    bed, real, memory, monkeypatch
):
    monkeypatch.setattr(client, "PAGE_SIZE", 2)
    api = bed.api if real else memory.api("test", page_size=2)
    for name in "edcba":
        add_lease(bed, name)
    pages = api.pages(LEASES, bed.namespace)
    seen = [next(pages)]
    bed.api.delete(LEASES, "c", bed.namespace)
    add_lease(bed, "f")
    seen += pages
    assert ["".join(map(name_of, page.items)) for page in seen] == ["ab", "cd", "e"]
    assert len({page.resource_version for page in seen}) == 1


def test_a_watch_replays_what_happened_after_its_version(bed):
    add_lease(bed, "earlier")
    version = version_now(bed, LEASES)
    added = add_lease(bed, "a")
    changed = bed.api.patch(LEASES, "a", {"spec": {"holderIdentity": "x"}}, bed.namespace)
    bed.api.replace(LEASES, changed)
    bed.api.delete(LEASES, "a", bed.namespace)
    *events, (last, deleted) = first_events(bed, LEASES, version, 3)
    assert events == [("ADDED", added), ("MODIFIED", changed)]
    assert (last, deleted["spec"]) == ("DELETED", changed["spec"])
    assert int(version_of(deleted)) > int(version_of(changed))


def test_a_watch_without_a_version_starts_with_what_exists(bed):
    lease = add_lease(bed, "a")
    assert first_events(bed, LEASES, "", 1) == [("ADDED", lease)]


def test_an_object_enters_and_leaves_a_filtered_watch(bed):
    version = version_now(bed, PODS)
    bed.pod("a", phase="Pending")
    bed.set_status("a", "Running")
    bed.set_status("a", "Failed")
    events = first_events(bed, PODS, version, 2, "status.phase=Running")
    assert [(kind, pod["status"]["phase"]) for kind, pod in events] == [
        ("ADDED", "Running"),
        ("DELETED", "Running"),
    ]


def test_an_open_watch_sees_later_writes(bed):
    version = version_now(bed, LEASES)
    add_lease(bed, "a")
    fields = f"metadata.namespace={bed.namespace}"
    with closing(bed.api.watch(LEASES, version, 60, fields=fields)) as events:
        next(events)
        later = add_lease(bed, "b")
        assert next(events) == ("ADDED", later)


def test_a_quiet_watch_lasts_its_time_and_ends(bed):
    version, start = version_now(bed, LEASES), bed.clock.monotonic()
    assert list(bed.api.watch(LEASES, version, 0.3, fields="metadata.name=absent")) == []
    assert bed.clock.monotonic() - start >= 0.29
