"""Workloads and budgets, made through any `Api`. Their pods are labelled app=NAME.

`budget` is a PodDisruptionBudget's spec without its selector, such as {"minAvailable": 2}. `pod`
adds to the pod's spec, such as {"terminationGracePeriodSeconds": 600, "tolerations": [...]}.
"""

from collections.abc import Sequence

from nodemolt.cluster.api import (
    BUDGETS,
    CLAIMS,
    DAEMON_SETS,
    DEPLOYMENTS,
    JOBS,
    PODS,
    REPLICA_SETS,
    STATEFUL_SETS,
    VOLUMES,
    Api,
    Resource,
)
from nodemolt.plain_json import Json
from nodemolt_lab.kube.objects import HOSTNAME, ZONE, owned_by

_CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def add_budget(api: Api, name: str, app: str, budget: Json, *, namespace: str = "default") -> Json:
    spec = {"selector": {"matchLabels": {"app": app}}, **budget}
    return _create(api, BUDGETS, "PodDisruptionBudget", name, namespace, spec)


def add_replica_set(
    api: Api,
    name: str,
    replicas: int,
    *,
    budget: Json | None = None,
    pod: Json | None = None,
    namespace: str = "default",
) -> Json:
    if budget:
        add_budget(api, name, name, budget, namespace=namespace)
    spec = {"replicas": replicas, **_workload(name, pod)}
    return _create(api, REPLICA_SETS, "ReplicaSet", name, namespace, spec)


def add_deployment(
    api: Api,
    name: str,
    replicas: int,
    *,
    budget: Json | None = None,
    pod: Json | None = None,
    strategy: Json | None = None,
    annotations: Json | None = None,
    namespace: str = "default",
) -> Json:
    """A Deployment and its ReplicaSet NAME-1, for a cluster with no Deployment controller."""
    if budget:
        add_budget(api, name, name, budget, namespace=namespace)
    spec = {"replicas": replicas, **_workload(name, pod)}
    whole = spec | {"strategy": strategy or {}}
    owners = owned_by(_create(api, DEPLOYMENTS, "Deployment", name, namespace, whole))
    labels = {"app": name, "pod-template-hash": "1"}
    metadata = {"labels": labels, "annotations": annotations or {}}
    spec |= {
        "selector": {"matchLabels": labels},
        "template": {"metadata": metadata, "spec": _pod_spec(name, pod)},
    }
    _create(api, REPLICA_SETS, "ReplicaSet", f"{name}-1", namespace, spec, ownerReferences=owners)
    return api.patch(DEPLOYMENTS, name, {"status": {"replicas": replicas}}, namespace, "status")


def add_stateful_set(
    api: Api,
    name: str,
    *,
    zones: Sequence[str] = (),
    local_nodes: Sequence[str] = (),
    budget: Json | None = None,
    pod: Json | None = None,
    namespace: str = "default",
) -> Json:
    """A pod with a CSI disk for each of `zones`, then one with a local volume on each node.

    The zone "" gives a disk that any node can attach.
    """
    homes = [(ZONE, zone) for zone in zones] + [(HOSTNAME, node) for node in local_nodes]
    for ordinal, (label, value) in enumerate(homes):
        _add_volume(api, f"data-{name}-{ordinal}", namespace, label, value)
    if budget:
        add_budget(api, name, name, budget, namespace=namespace)
    spec = {
        "replicas": len(homes),
        "serviceName": name,
        "podManagementPolicy": "Parallel",
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": _CLAIM}],
        **_workload(name, pod),
    }
    return _create(api, STATEFUL_SETS, "StatefulSet", name, namespace, spec)


def add_daemon_set(
    api: Api, name: str, *, pod: Json | None = None, namespace: str = "default"
) -> Json:
    return _create(api, DAEMON_SETS, "DaemonSet", name, namespace, _workload(name, pod))


def add_bare_pod(
    api: Api, name: str, *, pod: Json | None = None, namespace: str = "default"
) -> Json:
    """`pod={"nodeName": ...}` places it. Mirror pods come from `Machine.static_pods`."""
    return _create(api, PODS, "Pod", name, namespace, _pod_spec(name, pod), labels={"app": name})


def add_job_pod(
    api: Api, name: str, *, pod: Json | None = None, namespace: str = "default"
) -> Json:
    """A Job that is never retried, and its one pod, for a cluster with no Job controller."""
    spec = _pod_spec(name, {"restartPolicy": "Never", **(pod or {})})
    job = _create(
        api, JOBS, "Job", name, namespace, {"backoffLimit": 0, "template": {"spec": spec}}
    )
    labels, owners = {"app": name}, owned_by(job)
    return _create(api, PODS, "Pod", name, namespace, spec, labels=labels, ownerReferences=owners)


def writing_to(path: str, *, read_only: bool = False, type: str = "") -> Json:
    """The part of a `pod` that mounts this path of its host."""
    mount = {"name": "host", "mountPath": "/data", "readOnly": read_only}
    return {
        "containers": [{"name": "main", "image": "main", "volumeMounts": [mount]}],
        "volumes": [{"name": "host", "hostPath": {"path": path, "type": type}}],
    }


def _add_volume(api: Api, claim: str, namespace: str, label: str, value: str) -> None:
    name = f"{namespace}-{claim}"
    spec: Json = {
        "accessModes": _CLAIM["accessModes"],
        "capacity": {"storage": "1Gi"},
        "claimRef": {"namespace": namespace, "name": claim},
    }
    if label == ZONE:
        spec["csi"] = {"driver": "disk.csi.azure.com", "volumeHandle": name}
    else:
        spec["local"] = {"path": f"/mnt/{name}"}
    if value:
        term = {"matchExpressions": [{"key": label, "operator": "In", "values": [value]}]}
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    _create(api, VOLUMES, "PersistentVolume", name, namespace, spec)
    _create(
        api,
        CLAIMS,
        "PersistentVolumeClaim",
        claim,
        namespace,
        {**_CLAIM, "volumeName": name},
        annotations={"pv.kubernetes.io/bind-completed": "yes"},
    )
    api.patch(VOLUMES, name, {"status": {"phase": "Bound"}}, subresource="status")
    api.patch(CLAIMS, claim, {"status": {"phase": "Bound"}}, namespace, "status")


def _pod_spec(name: str, pod: Json | None) -> Json:
    return {"containers": [{"name": "main", "image": name}], **(pod or {})}


def _workload(name: str, pod: Json | None) -> Json:
    labels = {"app": name}
    return {
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": _pod_spec(name, pod)},
    }


def _create(
    api: Api, resource: Resource, kind: str, name: str, namespace: str, spec: Json, **extra: object
) -> Json:
    metadata = {"name": name, **({"namespace": namespace} if resource.namespaced else {}), **extra}
    body = {"apiVersion": resource.api_version, "kind": kind, "metadata": metadata, "spec": spec}
    return api.create(resource, body)
