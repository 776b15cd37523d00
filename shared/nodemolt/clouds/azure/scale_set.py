"""One scale set, Uniform or Flexible, as a `Cloud`."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import count, islice
from typing import Any
from urllib.parse import quote

from nodemolt.clock import SystemClock
from nodemolt.clouds.azure import ids, images, instances, pacing, protection, settings, updates
from nodemolt.clouds.azure.autoscale import Autoscale
from nodemolt.clouds.azure.availability import check_available
from nodemolt.clouds.azure.calls import VERSION_ACTIONS, Calls
from nodemolt.clouds.azure.compute import (
    API_VERSION,
    Compute,
    Need,
    checked,
    complaint,
    is_gone,
    local_link,
    unreadable,
)
from nodemolt.clouds.cloud import Accepted, Contended, InAnyOrder, Progress, Refused
from nodemolt.clouds.rest import HttpReply, field, text
from nodemolt.plain_json import Json
from nodemolt.rules.cause import Cause
from nodemolt.rules.facts.pool import Instance, Lifecycle, Pool
from nodemolt.rules.ledger.surge import Batch
from nodemolt.rules.phrases import quoted_id

_NOT_SERVED = (400, 404, 405, 501)
_MOST_GUESSES = 100


class ScaleSet:
    def __init__(
        self,
        compute: Compute,
        id: str,
        supposing: Callable[[str], images.Source] | None = None,
        autoscale: Autoscale | None = None,
    ) -> None:
        """`supposing` gives, for the set's location, an image to read in place of its own."""
        self._compute = compute
        self._id = ids.parse_scale_set(id)
        self._calls = Calls(compute, self._id)
        self._supposing = supposing
        self._spellings: dict[str, images.Source] = {}
        self._autoscale = autoscale or Autoscale(SystemClock())
        self._last_get: HttpReply | None = None
        self._listed: list[Any] = []

    def read(self) -> Pool:
        # The set comes first, so that its ETag is no newer than anything decided from the rest.
        reply = self._get()
        self._capacity_and_source(reply.body)  # A set that we cannot roll is not listed.
        is_flexible = _is_flexible(reply.body)
        self._listed, list_pace = (
            self._flexible_vms() if is_flexible else self._own_list(views=True)
        )
        return self._pool(reply, list_pace)

    def reread(self, wanted: Sequence[Instance], /, in_any_order: InAnyOrder) -> Pool:
        reply, vms = self._get(), {instances.handle_of(vm): vm for vm in self._listed}

        def read_one(handle: str) -> None:
            vms[handle] = self._vm(handle)[0]

        def read_all(handles: Iterable[str]) -> Pool:
            in_any_order([partial(read_one, handle) for handle in handles])
            self._listed = [vm for vm in vms.values() if vm]
            return self._pool(reply, pacing.Pace(0, has_reserve=True))

        pool = read_all(each.handle for each in wanted)
        # A new VM gets an id above all the others, or the lowest that is free.
        highest = max((int(each) for each in vms if each.isdecimal()), default=-1)
        for first in (highest + 1, 0):
            staying = sum(each.lifecycle is not Lifecycle.DELETING for each in pool.instances)
            if 0 < (unlisted := pool.capacity - staying) <= _MOST_GUESSES:
                free = (each for each in map(str, count(first)) if not vms.get(each))
                pool = read_all(list(islice(free, unlisted)))
        return pool

    def poll_delete(self, instance: Instance) -> Progress:
        vm, pace = self._vm(instance.handle)
        is_deleting = text(vm, "properties", "provisioningState").lower() == "deleting"
        is_going = is_deleting and instances.uid_of(vm) == instance.uid
        return Progress(done=not is_going, next_poll_in=pace.pause)

    def _vm(self, handle: str) -> tuple[Json | None, pacing.Pace]:
        assert self._last_get, "a handle comes from a read"
        owner = self._id.provider if _is_flexible(self._last_get.body) else self._id
        link = f"{quote(f'{owner}/{ids.VMS}/{handle}')}?api-version={API_VERSION}"
        reply = self._compute.follow(self._id.subscription, f"{link}&$expand=instanceView")
        need = self._calls.need("read a VM of", "virtualMachineScaleSets/virtualMachines/read")
        if not is_gone(reply) and not isinstance(
            field(checked(reply, need).body, "properties"), dict
        ):
            raise unreadable(need)
        return None if is_gone(reply) else reply.body, pacing.GET_INSTANCE.pace_after(reply)

    def _pool(self, reply: HttpReply, list_pace: pacing.Pace) -> Pool:
        model, etag, listed = reply.body, updates.etag_of(reply), self._listed
        (capacity, source), flexible = self._capacity_and_source(model), _is_flexible(model)
        if self._supposing:
            source = self._supposing(text(model, "location"))
        refusal = settings.refusal(model, self._id) or (None if etag else updates.no_etag(self._id))
        if any(map(instances.is_on_standby, listed)):
            refusal = refusal or settings.standby_refusal(self._id)
        if instances.lack_views(listed):
            refusal = refusal or settings.no_views_refusal(self._id)
        # A VM can show on two pages when the list moves between them.
        vms = {instances.uid_of(vm): vm for vm in listed if not instances.is_on_standby(vm)}
        vms.pop("", None)
        sources = {uid: instances.source_of(vm) for uid, vm in vms.items()}
        self._spellings = {each.image: each for each in sources.values() if each}

        # The latest version is read last, so that no VM in the list is newer than the target.
        version, no_version = source.version, None
        if version == images.LATEST:
            version, no_version = self._latest(source.series, text(model, "location"))
        if no_version:
            # The newest version that a VM runs may or may not be the latest.
            guess = source.series.image(version)
            sources = {uid: None if s and s.image == guess else s for uid, s in sources.items()}

        prefix = f"azure://{self._id.provider if flexible else self._id}/{ids.VMS}/".lower()
        bounds, cautions = self._autoscale.narrow(
            settings.bounds(model, source.series), capacity, self._calls
        )
        get_pace = pacing.GET.pace_after(reply)
        pace = get_pace.along_with(list_pace)
        return Pool(
            name=text(model, "name") or self._id.name,
            capacity=capacity,
            version=etag,
            instances=tuple(
                instances.instance_of(vm, self._id, sources[uid], source.series, prefix)
                for uid, vm in vms.items()
            ),
            image=source.series.image(version),
            image_name=source.series.parts[-1],
            image_version=version,
            provider_id_prefix=prefix,
            reuses_ids=not flexible,
            follows_latest=source.version == images.LATEST,
            minimum=bounds.minimum,
            maximum=bounds.maximum,
            maximum_source=bounds.maximum_source,
            refusal=refusal or no_version,
            danger=settings.danger(model, self._id),
            cautions=settings.cautions(model, self._id) + cautions,
            next_read_in=pace.pause,
            has_reserve=pace.has_reserve,
            # Only a Flexible set's list shows a VM's protection.
            next_reread_in=None if flexible else get_pace.pause,
        )

    def grow(self, capacity: int, version: str | None, batch: Batch | None = None) -> Accepted:
        model, version = self._model_at(version)
        self._autoscale.allow(capacity, self._calls)
        return self._put("add VMs to", updates.with_capacity(model, capacity), version)

    def delete(self, instances: Sequence[Instance]) -> Accepted:
        if not instances:
            return Accepted()
        reply = self._compute.delete_instances(self._id, [each.handle for each in instances])
        need = self._calls.need("delete VMs from", "virtualMachineScaleSets/delete/action")
        return self._accepted(reply, need)

    def set_image(self, image: str, version: str | None) -> Accepted:
        # The image is spelt as a VM has it, so that the owner's templates see no difference.
        if not (source := self._spellings.get(image) or images.parse(image)):
            advice = "Set the scale set's image by hand."
            raise Refused("ImageUnusable", f"{quoted_id(image)} is not an Azure image. {advice}")
        return self.set_source(source, version)

    def set_source(self, source: images.Source, version: str | None) -> Accepted:
        model, version = self._model_at(version)
        return self._put("set the image of", updates.with_image(model, source), version)

    def check_can_take(self, image: str) -> None:
        model = (self._last_get or self._get()).body
        origin, source = self._capacity_and_source(model)[1].series.origin, images.parse(image)
        if source is None or source.series.origin != origin:
            raise Refused(
                "ForeignImage",
                f"{quoted_id(image)} is not from {origin}, as this pool's own image is, so it is "
                "not taken. If you trust it, give it to this pool once with nodemolt set-image.",
            )
        check_available(source, text(model, "location"), self._calls)

    def image_tags(self, image: str) -> dict[str, str]:
        """A gallery version's own tags, over those of its definition."""
        source = self._spellings.get(image) or images.parse(image)
        if source is None or source.series.kind not in ("managed", "gallery"):
            return {}
        series = source.series
        tags: dict[str, str] = {}
        reads: dict[str | None, str] = {None: "images/read"}
        if series.kind == "gallery":
            reads = {None: "galleries/images/read", source.version: VERSION_ACTIONS["gallery"]}
        for version, action in reads.items():
            reply = self._compute.get_image(series, version)
            if reply.status not in _NOT_SERVED:
                need = Need(f"read the tags of {image}", action, series.id)
                found = field(checked(reply, need).body, "tags")
                tags |= (
                    {k.lower(): str(v) for k, v in found.items()} if isinstance(found, dict) else {}
                )
        return tags

    def poll(self, operation: str) -> Progress:
        if not (link := local_link(operation)):
            return Progress(done=True)
        reply = self._compute.follow(self._id.subscription, link)
        pause = pacing.POLL.pace_after(reply).pause
        if reply.status in (204, 404, 410):
            return Progress(done=True, next_poll_in=pause)
        # A Location link reports a failed operation by the status of the reply.
        failed = reply.status in (400, 409)
        if not failed:
            scope = f"/subscriptions/{self._id.subscription}"
            checked(
                reply, self._calls.need("follow a write to", "locations/operations/read", scope)
            )
        status = "failed" if failed else text(reply.body, "status").lower()
        if status not in ("failed", "canceled", "cancelled"):
            done = status == "succeeded" or (not status and reply.status != 202)
            return Progress(done=done, next_poll_in=pause)
        code, words = complaint(reply.body)
        if code == "OperationPreempted":
            return Progress(done=True, next_poll_in=pause, was_preempted=True)
        error = words or f"Azure reports it as {status}."
        return Progress(done=True, error=error, next_poll_in=pause)

    def _get(self) -> HttpReply:
        need = self._calls.need("read", "virtualMachineScaleSets/read")
        reply = self._compute.get_scale_set(self._id)
        if is_gone(reply):
            raise self._calls.not_found()
        if not isinstance(field(checked(reply, need).body, "properties"), dict):
            raise unreadable(need)
        self._last_get = reply
        return reply

    def _model_at(self, version: str | None) -> tuple[Json, str]:
        """A PUT repeats parts of the model, so they must be those of the version that it names."""
        if not version:
            cause = updates.no_etag(self._id)
            raise Refused(cause.reason, cause.message)
        reply = self._last_get
        if reply is None or updates.etag_of(reply) != version:
            reply = self._get()
        if updates.etag_of(reply) != version:
            changed = f"Scale set {self._id.name} changed meanwhile, and will be read again."
            raise Contended("PoolChanged", changed)
        return reply.body, version

    def _put(self, verb: str, body: Json, version: str) -> Accepted:
        reply = self._compute.put(self._id, body, version)
        return self._accepted(reply, self._calls.need(verb, "virtualMachineScaleSets/write"))

    def _capacity_and_source(self, model: Json) -> tuple[int, images.Source]:
        capacity = field(model, "sku", "capacity")
        profile = field(model, "properties", "virtualMachineProfile")
        if not profile or not isinstance(capacity, int):
            raise Refused(
                "NoScalingProfile",
                f"Scale set {self._id.name} has no VM profile or no sku, so Azure cannot add VMs "
                "to it. Move the nodes to a scale set that was created with both.",
            )
        if not (source := images.source_of(field(profile, "storageProfile", "imageReference"))):
            raise Refused(
                "ImageUnusable",
                f"Scale set {self._id.name} names no image that nodemolt can compare. "
                "Give it a managed, gallery or marketplace image.",
            )
        return capacity, source

    def _own_list(self, views: bool) -> tuple[list[Any], pacing.Pace]:
        need = self._calls.need("list the VMs of", "virtualMachineScaleSets/virtualMachines/read")
        first = self._compute.list_instances(self._id, views)
        return self._vms(first, need, pacing.LIST_INSTANCES)

    def _flexible_vms(self) -> tuple[list[Any], pacing.Pace]:
        """Only the set's own list shows protection, and it has little else, so both are read."""
        thin, thin_pace = self._own_list(views=False)
        policies = {
            instances.handle_of(vm).lower(): vm["properties"]["protectionPolicy"]
            for vm in thin
            if protection.protected_from(vm)
        }
        vms, pace = self._members_in_group()
        for vm in vms:
            if policy := policies.get(instances.handle_of(vm).lower()):
                vm["properties"] = {**(vm.get("properties") or {}), "protectionPolicy": policy}
        return vms, pace.along_with(thin_pace)

    def _members_in_group(self) -> tuple[list[Any], pacing.Pace]:
        group = self._id.provider.rpartition("/providers/")[0]
        need = self._calls.need("list the VMs of", "virtualMachines/read", group)
        vms, pace = self._vms(self._compute.list_vms(self._id, True), need, pacing.LIST_VMS)
        if vms and not any(field(vm, "properties", "storageProfile") for vm in vms):
            # Azure does not promise the VMs' other properties along with their views.
            views = {instances.handle_of(vm): field(vm, "properties", "instanceView") for vm in vms}
            vms, pace = self._vms(self._compute.list_vms(self._id, False), need, pacing.LIST_VMS)
            for vm in vms:
                if isinstance(properties := field(vm, "properties"), dict):
                    properties["instanceView"] = view = views.get(instances.handle_of(vm))
                    # A newer Failed beside an older power state would pass for a VM that never ran.
                    if view and text(properties, "provisioningState").lower() == "failed":
                        del properties["provisioningState"]
        return [vm for vm in vms if self._owns(vm)], pace

    def _owns(self, vm: Any) -> bool:
        """The list is the whole resource group's, so its filter alone is not trusted."""
        if owner := text(vm, "properties", "virtualMachineScaleSet", "id"):
            return owner.lower() == str(self._id).lower()
        return text(vm, "name").lower().startswith(f"{self._id.name.lower()}_")

    def _vms(
        self, first: HttpReply, need: Need, bucket: pacing.Bucket
    ) -> tuple[list[Any], pacing.Pace]:
        vms, pages = self._calls.all_pages(self._calls.checked(first, need), need)
        return vms, bucket.pace_after(pages[-1], calls=len(pages))

    def _latest(self, series: images.Series, location: str) -> tuple[str, Cause | None]:
        in_use = {each.version for each in self._spellings.values() if each.series.same_as(series)}
        best_known = images.highest(in_use) or images.LATEST
        own = series.kind == "gallery"
        reply, need = self._calls.list_versions(series, location)
        if not own and reply.status in _NOT_SERVED:
            return best_known, Cause(
                "ImageUnknown",
                f"Azure does not list the versions of {series.id}, so a new one would go "
                "unnoticed. Point the scale set at a fixed version.",
            )
        listed = [] if reply.status == 404 else self._calls.all_pages(reply, need)[0]
        if version := images.latest(listed, location, in_use):
            return version, None
        # This does not raise, so the pool stays readable and work in flight can be undone.
        return best_known, Cause(
            "ImageUnusable",
            f"Image {series.id} has no version that can be the latest in {location}. "
            "Publish one to that region, or point the scale set at another image.",
        )

    def _accepted(self, reply: HttpReply, need: Need) -> Accepted:
        headers = self._calls.checked(reply, need).headers
        url = headers.get("azure-asyncoperation") or headers.get("location") or ""
        return Accepted(local_link(url), pacing.WRITE.pace_after(reply).pause)


def _is_flexible(model: Json) -> bool:
    return text(model, "properties", "orchestrationMode").lower() == "flexible"
