"""The documented parts of a NodeRollout's status. Of its message, only the names count."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple, Self

from nodemolt.plain_json import Json


def without_ledger(body: Json) -> Json:
    """A test bed passes each object through this, so that no check can rest on private state."""
    if "ledger" not in (status := body.get("status") or {}):
        return body
    return body | {"status": {key: value for key, value in status.items() if key != "ledger"}}


_FAILURES = ("ClusterUnreachable", "ServiceUnavailable", "InternalError", "TooManyRequests")
"""No decision gives one of these reasons."""


class Status(NamedTuple):
    phase: str
    reason: str
    message: str
    nodes: list[Json]
    checked_at: str

    @classmethod
    def of(cls, rollout: Json | None) -> Self:
        get = (rollout or {}).get("status", {}).get
        words = get("phase", ""), get("reason", ""), get("message", "")
        return cls(*words, get("nodes", []), get("lastCheckedTime", ""))

    def follows_a_list(self, before: "Status") -> bool:
        """A step that fails before its decision gives the failure's reason, and keeps the rest."""
        has_failed = self.reason in _FAILURES and self.nodes == before.nodes
        return self.checked_at != before.checked_at and not has_failed

    def names(self, candidates: Iterable[str]) -> bool:
        """Whether the message names any of these objects."""
        patterns = (rf"\b{re.escape(name)}\b" for name in candidates)
        return any(re.search(pattern, self.message, re.IGNORECASE) for pattern in patterns)

    def of_node(self, names: Collection[str]) -> Self:
        """The pool's message gives only its first obstacle, and each node's gives its own."""
        own = (node.get("message", "") for node in self.nodes if node["name"] in names)
        return self._replace(message=" ".join(own))

    def nodes_with(self, *reasons: str) -> set[str]:
        return {node["name"] for node in self.nodes if node.get("reason") in reasons}

    def joining(self) -> set[str]:
        return {node["name"] for node in self.nodes if node["phase"] == "Joining"}

    def victims(self) -> set[str]:
        """A node that is due to be deleted, but has to serve on, is still a victim."""
        phases = ("upgradeDrain", "upgradeDelete")
        leaving = {node["name"] for node in self.nodes if node["phase"].startswith(phases)}
        return leaving | self.nodes_with("TooFewUsableNodes")

    def being_deleted(self) -> set[str]:
        empty = {node["name"] for node in self.nodes if node["phase"] == "upgradeDeleteReady"}
        return empty - self.nodes_with("Drained")
