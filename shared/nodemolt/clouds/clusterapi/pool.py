"""One MachineDeployment or MachineSet, as a `Cloud` that is `RefillingCloud`."""

from collections.abc import Callable, Sequence
from functools import cached_property

from nodemolt.clock import Clock
from nodemolt.clouds.cloud import Accepted, Contended, Progress, Refused
from nodemolt.clouds.clusterapi import objects
from nodemolt.clouds.clusterapi.group import Group, read_group, versions_around_a_write
from nodemolt.clouds.clusterapi.instances import instances_of
from nodemolt.clouds.clusterapi.objects import MAX_SIZE, MIN_SIZE, as_cloud, title
from nodemolt.clouds.clusterapi.refusals import (
    bound,
    danger,
    raise_if_refused,
    refusal,
    refuse_kind,
    topology_entry,
)
from nodemolt.clouds.clusterapi.removal import Removal, set_replicas
from nodemolt.clouds.clusterapi.templates import Template
from nodemolt.cluster.api import Api
from nodemolt.cluster.pool_spec import MachineGroup
from nodemolt.plain_json import Json
from nodemolt.rules.facts.pool import Instance, Pool
from nodemolt.rules.ledger.surge import Batch

UNBOUNDED = 2**31 - 1
_REMOVAL_SECONDS = 30
"""A removal is several calls, and its caller checked the Lease only before the first."""


class Machines:
    def __init__(self, connect: Callable[[], Api], where: MachineGroup, clock: Clock) -> None:
        self.where = where
        self._connect = connect
        self._clock = clock
        self._api_version: str | None = None

    @cached_property
    def api(self) -> Api:
        """The management cluster's client."""
        return self._connect()

    def read(self) -> Pool:
        with as_cloud(self.where):
            group = self.group()
            target = self._target(group)
            instances = instances_of(self.api, group, target)
        # Another zone's provider IDs may share no more than the scheme with these.
        schemes = {each.provider_id.partition(":")[0] for each in instances if each.provider_id}
        maximum = bound(group.body, MAX_SIZE)
        return Pool(
            name=self.where.name,
            capacity=group.replicas,
            version=group.version,
            instances=instances,
            image=str(target),
            image_name=target.name,
            image_version=target.version,
            provider_id_prefix=schemes.pop() if len(schemes) == 1 else "",
            refills=True,
            ill_go_first=group.ill_go_first,
            minimum=bound(group.body, MIN_SIZE) or 0,
            maximum=UNBOUNDED if maximum is None else maximum,
            maximum_source=f"its annotation {MAX_SIZE}",
            refusal=refusal(group),
            danger=danger(group),
        )

    def grow(self, capacity: int, version: str | None, batch: Batch | None = None) -> Accepted:
        with as_cloud(self.where):
            group = self._group_at(version)
            raise_if_refused(group)
            maximum = bound(group.body, MAX_SIZE)
            if capacity < group.replicas or (maximum is not None and capacity > maximum):
                raise Contended(
                    "PoolBusy",
                    f"{title(self.where)} cannot grow from {group.replicas} to {capacity}.",
                )
            Removal(self.api, group, lambda: None).take_back_spent(group.live)
            set_replicas(self.api, group, capacity)
        return Accepted(versions=versions_around_a_write(group.body))

    def delete(self, instances: Sequence[Instance]) -> Accepted:
        with as_cloud(self.where):
            return Accepted(versions=self._removal().shrink(instances))

    def discard(self, instance: Instance) -> Accepted:
        with as_cloud(self.where):
            self._removal().discard(instance)
        return Accepted()

    def set_image(self, image: str, version: str | None) -> Accepted:
        with as_cloud(self.where):
            group = self._group_at(version)
            body = {
                "metadata": {"resourceVersion": group.body["metadata"]["resourceVersion"]},
                "spec": spec_patch(group, group.target.changed_to(image)),
            }
            self.api.patch(group.resource(), self.where.name, body, self.where.namespace)
        return Accepted(versions=versions_around_a_write(group.body))

    def image_tags(self, image: str) -> dict[str, str]:
        version = Template("", "").changed_to(image).version
        return {"kubernetesversion": version} if version else {}

    def poll(self, operation: str) -> Progress:
        return Progress(done=True)

    def group(self) -> Group:
        refuse_kind(self.where)
        where, version = self.where, self._api_version
        known = version and self.api.get(
            objects.resource(where.kind, version), where.name, where.namespace
        )
        found = (known, version) if known and version else objects.find(self.api, where)
        self._api_version = found[1]
        return read_group(self.api, where, found)

    def _target(self, group: Group) -> Template:
        return group.target

    def _group_at(self, version: str | None) -> Group:
        group = self.group()
        if version not in (None, group.version):
            raise Contended("PoolChanged", f"{title(self.where)} has changed since it was read.")
        return group

    def _removal(self) -> Removal:
        deadline = self._clock.monotonic() + _REMOVAL_SECONDS

        def in_time() -> None:
            if self._clock.monotonic() > deadline:
                raise Contended("PoolBusy", f"{title(self.where)} took too long to answer.")

        return Removal(self.api, self.group(), in_time)


def spec_patch(group: Group, wanted: Template) -> Json:
    """Raises unless the change would last."""
    if topology_entry(group):
        raise Refused(
            "ImageManaged",
            f"The template of {title(group.where)} comes from a ClusterClass, which would undo a "
            f"change. Change the class, or the Cluster {group.body['spec']['clusterName']}.",
        )
    spec: Json = {"template": {"spec": wanted.patch_from(group.target)}}
    if wanted.after != group.rollout_after:
        after = wanted.after or None
        older = group.api_version == "v1beta1"
        spec |= {"rolloutAfter": after} if older else {"rollout": {"after": after}}
    return spec
