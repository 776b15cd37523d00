"""The labels, annotations, taints and cordon that a node should carry.

Each patch lists what we changed, with the value that it had before, in one annotation.
Only what is listed there is ever undone.
"""

from datetime import datetime

import msgspec
from msgspec import Struct

from nodemolt.rules.drain.record import DrainRecord, drain_record
from nodemolt.rules.facts import nodes
from nodemolt.rules.facts.annotations import record_in
from nodemolt.rules.facts.nodes import Node, Phase, Taint
from nodemolt.rules.facts.pods import HostDirectory
from nodemolt.rules.record import replace

_CORDON = "cordon"
_PHASE = f"annotation:{nodes.PHASE}"
_WAIVER = f"annotation:{nodes.DISCARD_DATA}"
_DUCKLETTS = (
    _PHASE,
    *(f"annotation:{key}" for key in (nodes.TARGET_IMAGE, nodes.WANTED_VMS, nodes.DRAIN_TIMESTAMP)),
    f"taint:{nodes.CORDON_TAINT}",
)
_PLAIN = (f"label:{nodes.STALE}", f"taint:{nodes.STALE}", f"annotation:{nodes.SCALE_DOWN_DISABLED}")
_EFFECTS = {nodes.STALE: "PreferNoSchedule", nodes.CORDON_TAINT: "NoSchedule"}


class Role(Struct, frozen=True, kw_only=True):
    """A node's part in the rollout. The default is none."""

    inherits: bool = False
    """ducklett's marks on it are ours from now on, to keep or to undo."""
    stale: bool = False
    directories: tuple[HostDirectory, ...] = ()
    repels_pods: bool = False
    protected: bool = False
    phase: Phase | None = None
    """From CORDONED on, this is a minimum: the node's own steps advance it."""
    drain_again: bool = False
    held: bool | None = None
    """Whether nothing may be evicted from it. None leaves that as the node's own steps have it."""
    evicts_work: bool = False
    replaced: bool = False
    """Its Node may outlive its VM, and neither a request for a replacement nor a waiver may."""
    leaves_load_balancers: bool = False
    image_name: str = ""
    wanted_vms: int = 0


class Edit(Struct, frozen=True):
    """One patch. None removes a label or an annotation."""

    labels: dict[str, str | None] = {}
    annotations: dict[str, str | None] = {}
    taints: tuple[Taint, ...] | None = None
    cordoned: bool | None = None


class Ours(Struct, omit_defaults=True):
    pool: str = ""
    previous: dict[str, str | None] = {}
    directories: tuple[HostDirectory, ...] = ()
    """Those in which pods were seen to keep data. Nothing else shows that once a pod has moved."""


def ours(node: Node) -> Ours:
    return record_in(node.annotations.get(nodes.MARKS), Ours) or Ours()


def is_cordoned_by_others(node: Node) -> bool:
    return node.cordoned and _CORDON not in ours(node).previous


def has_lost_a_mark(node: Node) -> bool:
    """Someone has removed a label, a taint or the protection that we had put on it."""
    return any(_value(node, mark) is None for mark in _PLAIN if mark in ours(node).previous)


def asks_for_replacement(node: Node) -> bool:
    """Someone other than us gave it a phase."""
    return node.phase is not None and ours(node).previous.get(_PHASE, node.phase) in tuple(Phase)


def left_by_ducklett(node: Node) -> bool:
    """A person who asks for a replacement sets the first phase and nothing else."""
    if _PHASE in ours(node).previous or node.phase not in tuple(Phase):
        return False
    by_ducklett = (nodes.TARGET_IMAGE, nodes.WANTED_VMS)
    its_own = [key for key in by_ducklett if f"annotation:{key}" not in ours(node).previous]
    return node.phase != Phase.ADMITTED or any(key in node.annotations for key in its_own)


def edit_for(node: Node, role: Role, pool_key: str, now: datetime) -> Edit | None:
    """What makes the node carry exactly the marks of `role`, if it does not already."""
    previous = ours(node).previous
    if role.inherits and left_by_ducklett(node):
        cordon = [_CORDON] if _value(node, f"taint:{nodes.CORDON_TAINT}") is not None else []
        previous |= dict.fromkeys((*_DUCKLETTS, *cordon))
    if role.replaced and _PHASE in previous:
        previous[_PHASE] = None
    if role.replaced and nodes.DISCARD_DATA in node.annotations:
        previous[_WAIVER] = None
    wanted = _marks_of(role, node, now)
    restore = {mark: value for mark, value in previous.items() if mark not in wanted}
    kept = {mark: value for mark, value in previous.items() if mark in wanted}
    return _edit(node, restore, wanted, Ours(pool_key, kept, role.directories))


def stale_label_for(node: Node, pool_key: str) -> Edit | None:
    """Adds the label and leaves every other mark."""
    record = replace(ours(node), pool=pool_key)
    return _edit(node, {}, {f"label:{nodes.STALE}": "true"}, record)


def _marks_of(role: Role, node: Node, now: datetime) -> dict[str, str | None]:
    """None claims a mark that the node's own steps set."""
    marks: dict[str, str | None] = {}
    if role.stale:
        marks[f"label:{nodes.STALE}"] = "true"
    if role.repels_pods:
        marks[f"taint:{nodes.STALE}"] = "true"
    if role.protected:
        marks[f"annotation:{nodes.SCALE_DOWN_DISABLED}"] = "true"
    if role.replaced and nodes.DISCARD_DATA in node.annotations:
        marks[_WAIVER] = None
    if role.leaves_load_balancers:
        label = nodes.OUT_OF_LOAD_BALANCERS
        marks[f"label:{label}"] = node.labels[label] if node.is_excluded else "true"
    if role.phase:
        marks[_PHASE] = role.phase
        marks[f"annotation:{nodes.TARGET_IMAGE}"] = role.image_name
    if role.phase and role.wanted_vms:
        count = node.annotations.get(nodes.WANTED_VMS, str(role.wanted_vms))
        marks[f"annotation:{nodes.WANTED_VMS}"] = count
    if role.phase is Phase.CORDONED:
        record = drain_record(node)
        if record and node.phase in (Phase.DRAINING, Phase.EMPTY):
            again = role.drain_again or not node.cordoned
            marks[_PHASE] = Phase.DRAINING if again else node.phase
        if record and record.has_begun and not node.cordoned:
            # What landed meanwhile did not "come back".
            record = replace(record, least_left=None, started_at=None, evict_once=(), tried=())
            if node.phase == Phase.EMPTY:  # That drain had ended, so its time starts anew.
                record = replace(record, progress_at=now)
        if record and role.leaves_load_balancers and not node.is_excluded:
            record = replace(record, left_again_at=now, left_seen_at=None)
        record = record or DrainRecord(progress_at=now, was_unready=not node.ready)
        if role.held:
            record = replace(record.waiting(None), held_since=record.held_since or now)
        elif role.held is False and record.held_since:
            # The time that it was held does not count toward any of the drain's own waits.
            begun = record.has_begun
            progress_at = record.progress_at + (now - record.held_since) if begun else now
            record = replace(
                record,
                held_since=None,
                progress_at=progress_at,
                started_at=record.started_at if begun else None,
                was_unready=not node.ready,
                evicts_work=role.evicts_work,
            )
        marks[_CORDON] = "true"
        marks[f"taint:{nodes.CORDON_TAINT}"] = str(int(now.timestamp()))
        marks[f"annotation:{nodes.DRAIN}"] = record.text()
        marks[f"annotation:{nodes.DRAIN_TIMESTAMP}"] = None
    return marks


def _edit(
    node: Node, restore: dict[str, str | None], wanted: dict[str, str | None], record: Ours
) -> Edit | None:
    previous = record.previous
    changes = {mark: value for mark, value in restore.items() if _value(node, mark) != value}
    for mark, value in wanted.items():
        current = _value(node, mark)
        if value is None:
            previous.setdefault(mark, current)
        elif current is None or (current != value and not mark.startswith("taint:")):
            previous.setdefault(mark, current)
            changes[mark] = value
    listing = msgspec.json.encode(record, order="sorted").decode()
    if node.annotations.get(nodes.MARKS) != (listed := listing if previous else None):
        changes[f"annotation:{nodes.MARKS}"] = listed
    if not changes:
        return None

    def of_kind(kind: str) -> dict[str, str | None]:
        return {m.removeprefix(kind): v for m, v in changes.items() if m.startswith(kind)}

    return Edit(
        labels=of_kind("label:"),
        annotations=of_kind("annotation:"),
        taints=_taints(node, of_kind("taint:")),
        cordoned=bool(changes[_CORDON]) if _CORDON in changes else None,
    )


def _value(node: Node, mark: str) -> str | None:
    kind, _, key = mark.partition(":")
    if kind == "taint":
        return next((taint.value for taint in node.taints if _is(taint, key)), None)
    if kind == _CORDON:
        return "true" if node.cordoned else None
    return (node.labels if kind == "label" else node.annotations).get(key)


def _is(taint: Taint, key: str) -> bool:
    return taint.key == key and taint.effect == _EFFECTS.get(key)


def _taints(node: Node, changes: dict[str, str | None]) -> tuple[Taint, ...] | None:
    """The whole list, because a patch replaces it."""
    changes = {key: value for key, value in changes.items() if key in _EFFECTS}
    if not changes:
        return None
    others = [taint for taint in node.taints if not any(_is(taint, key) for key in changes)]
    return (*others, *(Taint(k, _EFFECTS[k], value) for k, value in changes.items() if value))
