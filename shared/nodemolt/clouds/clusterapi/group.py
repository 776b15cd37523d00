"""A pool's objects as read once, and what the controllers will do with them."""

from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from nodemolt.clouds.clusterapi import objects
from nodemolt.clouds.clusterapi.objects import (
    DELETE_FIRST,
    DEPLOYMENT,
    DRAIN_RULE,
    MACHINE,
    SET,
    age_order,
    annotations,
    is_deleting,
    name_of,
    owner_of,
    replicas_of,
)
from nodemolt.clouds.clusterapi.templates import Template
from nodemolt.clouds.rest import field
from nodemolt.cluster.api import Api, ApiError, Resource, items
from nodemolt.cluster.pool_spec import MachineGroup
from nodemolt.plain_json import Json

OUR_MARK = "nodemolt/"
"""What our value of the delete annotation starts with."""


@dataclass(frozen=True)
class Group:
    where: MachineGroup
    api_version: str
    body: Json
    cluster: Json | None
    sets: list[Json]
    """The MachineSets, oldest first. A bare MachineSet is its own only set."""
    machines: list[Json]
    """The Machines, oldest first, with those that are being deleted."""
    drain_rules: list[Json]
    """All the MachineDrainRules in the pool's namespace."""

    def resource(self, kind: str = "") -> Resource:
        return objects.resource(kind or self.where.kind, self.api_version)

    @property
    def version(self) -> str:
        return version_of(self.body)

    @property
    def replicas(self) -> int:
        return replicas_of(self.body)

    @cached_property
    def live(self) -> list[Json]:
        return [machine for machine in self.machines if not is_deleting(machine)]

    @cached_property
    def rollout_after(self) -> str:
        """`rollout.after` counts once the controller has made a set since, so no clock is read."""
        spec = self.body["spec"]
        after = field(spec, "rollout", "after") or spec.get("rolloutAfter") or ""
        if after:  # The time is respelt as creation times are, so that the two compare.
            after = f"{datetime.fromisoformat(after.upper()).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        return after if any(age_order(each)[0] >= after for each in self.sets) else ""

    @property
    def target(self) -> Template:
        return Template.of(self.body)._replace(after=self.rollout_after)

    def template_of(self, machine_set: Json) -> Template:
        since = age_order(machine_set)[0] >= self.rollout_after
        return Template.of(machine_set)._replace(after=self.rollout_after if since else "")

    def delete_ranks(self, target: Template) -> dict[str, int]:
        """Each Machine's rank, by uid. A decrement takes one of the lowest, which we can choose.

        Old sets shrink oldest first, and the new one last. Within a set, Machines that others
        have annotated go first, by name, and none goes before a rival whose name is earlier.
        """
        current = [each for each in self.sets if self.template_of(each) == target]
        new = max(current, key=replicas_of, default=None)
        in_order = sorted(self.sets, key=lambda each: each is new)
        place = {each["metadata"]["uid"]: number for number, each in enumerate(in_order)}

        rivals = self._rivals()

        def sort_key(machine: Json) -> tuple[int, int, bool, str]:
            its_set, name = owner_of(machine)["uid"], name_of(machine)
            theirs = DELETE_FIRST in annotations(machine) and not has_our_mark(machine)
            behind = bisect_left(rivals[its_set], name)
            return place[its_set], behind, not theirs, name if theirs else ""

        keys = {machine["metadata"]["uid"]: sort_key(machine) for machine in self.machines}
        numbers = {each: number for number, each in enumerate(sorted(set(keys.values())))}
        return {uid: numbers[each] for uid, each in keys.items()}

    @property
    def ill_go_first(self) -> bool:
        """Some releases that serve only v1beta1 rank the unhealthy level with the annotated.

        No object says which release it is.
        """
        return self.api_version == "v1beta1"

    def _rivals(self) -> defaultdict[str, list[str]]:
        """Each set's sorted names of the Machines that may rank level with an annotated one."""
        rivals = defaultdict(list)
        if self.ill_go_first:
            for machine in sorted(filter(_is_unhealthy, self.live), key=name_of):
                rivals[owner_of(machine)["uid"]].append(name_of(machine))
        return rivals

    @property
    def is_reconciled(self) -> bool:
        """The controllers have carried out every change of replicas, and filled every place."""
        seen = field(self.body, "status", "observedGeneration")
        live = Counter(owner_of(machine)["uid"] for machine in self.live)
        return (
            seen == self.body["metadata"]["generation"]
            and self.replicas == len(self.live)
            and all(replicas_of(each) == live[each["metadata"]["uid"]] for each in self.sets)
        )


def version_of(body: Json) -> str:
    """Unlike the resourceVersion, this version stays when only the status changes."""
    return f"{body['metadata']['uid']}/{body['metadata']['generation']}"


def versions_around_a_write(body: Json) -> tuple[str, str]:
    """A write that is guarded by this resourceVersion, and changes the spec, moves it by one."""
    metadata = body["metadata"]
    after = {"metadata": metadata | {"generation": metadata["generation"] + 1}}
    return version_of(body), version_of(after)


def has_our_mark(machine: Json) -> bool:
    return annotations(machine).get(DELETE_FIRST, "").startswith(OUR_MARK)


def _is_unhealthy(machine: Json) -> bool:
    """This is the MachineSet controller's own test for a v1beta1 Machine."""
    status = machine.get("status") or {}
    conditions = {each["type"]: each["status"] for each in status.get("conditions") or ()}
    return (
        not status.get("nodeRef")
        or bool(status.get("failureReason") or status.get("failureMessage"))
        or conditions.get("NodeHealthy", "True") != "True"
        or conditions.get("HealthCheckSucceeded") == "False"
    )


def read_group(api: Api, where: MachineGroup, found: tuple[Json, str]) -> Group:
    """`found` was read before the rest, so a write guarded by it rests on nothing older."""
    body, version = found
    selector = field(body, "spec", "selector", "matchLabels") or {}
    labels = ",".join(f"{key}={value}" for key, value in selector.items())

    def owned(kind: str, owners: list[Json]) -> list[Json]:
        uids = {owner["metadata"]["uid"] for owner in owners}
        listed = items(api, objects.resource(kind, version), where.namespace, labels=labels)
        return sorted((each for each in listed if owner_of(each).get("uid") in uids), key=age_order)

    clusters = objects.resource("Cluster", version)
    cluster = api.get(clusters, body["spec"]["clusterName"], where.namespace)
    sets = owned(SET, [body]) if where.kind == DEPLOYMENT else [body]
    machines = owned(MACHINE, sets)
    return Group(where, version, body, cluster, sets, machines, _drain_rules(api, where, version))


def _drain_rules(api: Api, where: MachineGroup, version: str) -> list[Json]:
    try:
        return list(items(api, objects.resource(DRAIN_RULE, version), where.namespace))
    except ApiError as error:
        # The kind came with Cluster API 1.9. RBAC answers first, so only discovery can tell.
        if error.status in (403, 404) and not objects.is_served(api, DRAIN_RULE):
            return []
        raise
