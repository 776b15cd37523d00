"""A copy of the ledger's host directories, which outlasts that ledger and its NodeRollout.

Nothing else shows where a pod that has moved left its data.
"""

import hashlib
from collections.abc import Mapping

import msgspec

from nodemolt.cluster.api import CONFIG_MAPS, NAMESPACE, Api
from nodemolt.errors import Problem
from nodemolt.rules.ledger.ledger import Directories

_KEY = "directories.json"


def keep_directories(api: Api, pool_key: str, directories: Mapping[str, Directories]) -> None:
    name, data = _name(pool_key), {_KEY: msgspec.json.encode(directories).decode()}
    if stored := api.get(CONFIG_MAPS, name, NAMESPACE):
        api.replace(CONFIG_MAPS, {**stored, "data": data})
    elif directories:
        api.create(CONFIG_MAPS, {"metadata": {"name": name, "namespace": NAMESPACE}, "data": data})


def kept_directories(api: Api, pool_key: str) -> dict[str, Directories]:
    name = _name(pool_key)
    data = (api.get(CONFIG_MAPS, name, NAMESPACE) or {}).get("data") or {}
    try:
        return msgspec.json.decode(data.get(_KEY, "{}"), type=dict[str, Directories])
    except msgspec.DecodeError as error:
        raise Problem(
            "LedgerDamaged",
            f"The ConfigMap {NAMESPACE}/{name}, which says where pods left data, cannot be read "
            f"({error}). Restore it; or skip the nodes that have data, and delete it.",
        ) from error


def _name(pool_key: str) -> str:
    return f"directories-{hashlib.sha256(pool_key.encode()).hexdigest()[:16]}"
