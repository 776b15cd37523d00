"""Workloads' pod templates, which can show where a pod that has gone left its data."""

from collections.abc import Iterator, Sequence, Set
from datetime import datetime, timedelta
from typing import Any, TypedDict

from nodemolt.cluster import parse
from nodemolt.cluster.api import DEPLOYMENTS, STATEFUL_SETS, Api
from nodemolt.plain_json import Json
from nodemolt.rules.facts.nodes import DISCARD_DATA
from nodemolt.rules.facts.pods import Owner, Template

_KEPT_FOR = timedelta(seconds=30)


class _Metadata(TypedDict):
    name: str
    namespace: str
    uid: str
    creationTimestamp: str


class _Status(TypedDict, total=False):
    replicas: int


class _Shape(TypedDict, total=False):
    metadata: _Metadata
    spec: Any
    status: _Status


class TemplateReader:
    """The lists are large, so the decisions of one step share them."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._templates: Sequence[Template] = ()
        self._read_at: datetime | None = None
        self._cordoned: Set[str] = frozenset()

    def read(self, now: datetime, cordoned: Set[str]) -> Sequence[Template]:
        """No VM is deleted on the strength of lists from before its Node's cordon."""
        if not (self._read_at and now < self._read_at + _KEPT_FOR and cordoned <= self._cordoned):
            self._templates = list(list_templates(self._api))
            self._read_at, self._cordoned = now, cordoned
        return self._templates


def list_templates(api: Api) -> Iterator[Template]:
    for resource, kind in ((DEPLOYMENTS, "Deployment"), (STATEFUL_SETS, "StatefulSet")):
        for page in api.pages(resource, shape=_Shape, cached=True):
            for body in page.items:
                if kind == "StatefulSet" or _bears_on_data(body):
                    yield _template(body, kind)


def _bears_on_data(deployment: Json) -> bool:
    """It has no pod, it gives its data up, or its only pod may write to its host."""
    wanted, template = deployment["spec"].get("replicas", 1), deployment["spec"]["template"]
    marks = template.get("metadata", {}).get("annotations") or ()
    uses_host = any("hostPath" in each for each in template["spec"].get("volumes") or ())
    return not _has_pods(deployment) or DISCARD_DATA in marks or (wanted == 1 and uses_host)


def _has_pods(body: Json) -> bool:
    return bool(body["spec"].get("replicas", 1) and body.get("status", {}).get("replicas"))


def _template(body: Json, kind: str) -> Template:
    template, name = body["spec"]["template"], body["metadata"]["name"]
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": name, "controller": True}
    own = {key: body["metadata"][key] for key in _Metadata.__annotations__}
    metadata = template.get("metadata", {}) | own | {"ownerReferences": [owner]}
    claims = body["spec"].get("volumeClaimTemplates") or ()
    return Template(
        Owner("apps/v1", kind, name),
        parse.pod({"metadata": metadata, "spec": template["spec"]}),
        tuple(f"{each['metadata'].get('name')}-{name}" for each in claims),
        is_running=kind == "Deployment" and _has_pods(body),
    )
