"""Empty a cluster, which is far quicker than starting another."""

from contextlib import suppress

from nodemolt.cluster import api as k8s
from nodemolt.cluster.api import Api, ApiError, Resource
from nodemolt.plain_json import Json
from nodemolt_lab.plumbing.process import SandboxError

# Owners come before what they own, or they would make it again.
_EMPTIED = (
    k8s.ROLLOUTS,
    k8s.DEPLOYMENTS,
    k8s.STATEFUL_SETS,
    k8s.DAEMON_SETS,
    k8s.CRON_JOBS,
    k8s.JOBS,
    k8s.REPLICA_SETS,
    Resource("v1", "replicationcontrollers"),
    Resource("apps/v1", "controllerrevisions"),
    k8s.BUDGETS,
    k8s.NETWORK_POLICIES,
    k8s.SERVICES,
    k8s.PODS,
    k8s.ATTACHMENTS,
    k8s.CLAIMS,
    k8s.VOLUMES,
    k8s.NODES,
    k8s.LEASES,
)


def empty(api: Api) -> None:
    """Remove nodes, workloads, Services, volumes, NodeRollouts and Leases. CRDs and RBAC stay."""
    api.delete(k8s.CONFIG_MAPS, "kubeadm-config", "kube-system")
    api.delete(k8s.SECRETS, "nodemolt-etcd", k8s.NAMESPACE)
    for _ in range(50):
        if not sum(_remove_all(api, resource) for resource in _EMPTIED):
            return
    raise SandboxError("Something keeps filling the cluster while it is being emptied.")


def _remove_all(api: Api, resource: Resource) -> int:
    try:
        found = [body["metadata"] for body in k8s.items(api, resource)]
    except ApiError as error:
        if error.status != 404:
            raise
        return 0
    if resource is k8s.LEASES:
        found = [each for each in found if each["namespace"] != "kube-system"]
    if resource is k8s.SERVICES:  # The apiserver keeps its own.
        found = [each for each in found if each["name"] != "kubernetes"]
    for metadata in found:
        name, namespace = metadata["name"], metadata.get("namespace")
        api.delete(resource, name, namespace, grace=0)
        if metadata.get("finalizers"):
            unblocked: Json = {"metadata": {"finalizers": None}}
            with suppress(ApiError):  # The next pass sees whether it went.
                api.patch(resource, name, unblocked, namespace)
    return len(found)
