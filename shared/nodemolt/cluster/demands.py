"""What a pod's spec takes from a node that other pods then cannot have."""

from decimal import Decimal

from nodemolt.plain_json import Json
from nodemolt.rules.facts.pods import EVERY_ADDRESS, NAMESPACE_NAME, AntiAffinity, HostPort
from nodemolt.rules.facts.quantities import quantity
from nodemolt.rules.facts.selectors import Requirement, Selector


def requests(spec: Json) -> dict[str, Decimal]:
    """An init container runs beside only the sidecars that come before it."""
    sidecars: dict[str, Decimal] = {}
    peaks = []
    for each in spec.get("initContainers") or ():
        peaks.append(_sum(sidecars, _asked(each)))
        sidecars = peaks[-1] if _is_sidecar(each) else sidecars
    most = _sum(sidecars, *map(_asked, spec.get("containers") or ()))
    for peak in peaks:
        most |= {name: amount for name, amount in peak.items() if amount > most.get(name, 0)}
    return _sum(most | _asked(spec), _amounts(spec.get("overhead")))


def host_ports(spec: Json) -> tuple[HostPort, ...]:
    sidecars = filter(_is_sidecar, spec.get("initContainers") or ())
    return tuple(
        HostPort(port["hostPort"], port.get("protocol", "TCP"), port.get("hostIP", EVERY_ADDRESS))
        for each in (*(spec.get("containers") or ()), *sidecars)
        for port in each.get("ports") or ()
        if port.get("hostPort")
    )


def anti_affinity(spec: Json, namespace: str) -> tuple[AntiAffinity, ...]:
    rules = (spec.get("affinity") or {}).get("podAntiAffinity") or {}
    return tuple(
        AntiAffinity(term["topologyKey"], Selector.of(pods), _namespaces(term, namespace))
        for term in rules.get("requiredDuringSchedulingIgnoredDuringExecution") or ()
        if (pods := term.get("labelSelector")) is not None
    )


def _namespaces(term: Json, own: str) -> tuple[Selector, ...]:
    labels = term.get("namespaceSelector")
    names = term.get("namespaces") or ([own] if labels is None else [])
    listed = Selector((Requirement(NAMESPACE_NAME, "In", tuple(names)),))
    if labels is None:
        return (listed,)
    selector = Selector.of(labels)
    is_by_name = all(each.key == NAMESPACE_NAME for each in selector.requirements)
    return (listed, selector) if is_by_name else (listed,)


def _is_sidecar(container: Json) -> bool:
    return container.get("restartPolicy") == "Always"


def _asked(asker: Json) -> dict[str, Decimal]:
    return _amounts((asker.get("resources") or {}).get("requests"))


def _amounts(written: Json | None) -> dict[str, Decimal]:
    return {name: quantity(amount) for name, amount in (written or {}).items()}


def _sum(*parts: dict[str, Decimal]) -> dict[str, Decimal]:
    total: dict[str, Decimal] = {}
    for part in parts:
        for name, amount in part.items():
            total[name] = total.get(name, 0) + amount
    return total
