"""Asks the apiserver whether the functions' user may do what they need to."""

import shlex
from collections.abc import Iterator
from itertools import product

from nodemolt.cli.doctor.findings import APPLY, Finding, Level
from nodemolt.cli.manifests import IDENTITY_BINDING, manifest
from nodemolt.clouds.registry import Clouds
from nodemolt.cluster.api import NAMESPACE, Api, ApiError, Json, Resource
from nodemolt.cluster.credentials import ACCOUNT, ACCOUNT_USER
from nodemolt.cluster.pool_spec import MachineGroup
from nodemolt.cluster.rollouts import Rollout
from nodemolt.rules.phrases import some

_ACCOUNTS = Resource("v1", "serviceaccounts")
_BINDINGS = Resource("rbac.authorization.k8s.io/v1", "clusterrolebindings", namespaced=False)
_REVIEWS = Resource("authorization.k8s.io/v1", "subjectaccessreviews", namespaced=False)


def roles(api: Api, identity: str | None) -> Iterator[Finding]:
    for user in _users(api, identity):
        ours = user == ACCOUNT_USER
        fix = APPLY if ours else f"{APPLY} --identity {shlex.quote(user)}"
        if ours and api.get(_ACCOUNTS, ACCOUNT, NAMESPACE) is None:
            yield Finding(Level.ERROR, f"There is no ServiceAccount {NAMESPACE}/{ACCOUNT}.", fix)
        elif denied := [_spelt(need) for need in _needs("rbac") if not _allowed(api, user, need)]:
            yield Finding(Level.ERROR, f"{user} may not {some(denied, 8)}.", fix)
        else:
            yield Finding(Level.OK, f"{user} has every right that the functions need.")


def machines(api: Api, clouds: Clouds, identity: str | None, rollout: Rollout) -> Iterator[Finding]:
    """For a Cluster API pool, in the cluster that has its Machines."""
    group = MachineGroup.of(rollout.pool)
    holder = clouds.contexts(group.context) if group.context else api
    for user in _users(api, identity):
        needs = _needs("rbac-cluster-api", group.namespace)
        if denied := [_spelt(need) for need in needs if not _allowed(holder, user, need)]:
            flags = ["--management-context", group.context] if group.context else []
            flags += ["--identity", user] if user != ACCOUNT_USER else []
            fix = f"{APPLY} {shlex.join(flags)}".rstrip()
            yield Finding(Level.ERROR, f"{user} may not {some(denied, 8)}.", fix)
        else:
            yield Finding(Level.OK, f"{user} has every right that Cluster API asks of it.")


def gates(api: Api, identity: str | None, rollout: Rollout) -> Iterator[Finding]:
    for gate in rollout.policy().gates:
        if (resource := api.resource_for(gate.api_version, gate.kind)) is None:
            unknown = f"The cluster has no kind {gate.kind} in {gate.api_version}."
            yield Finding(Level.ERROR, unknown, "Correct that gate in the NodeRollout.")
            continue
        need = {
            "verb": "get" if gate.name else "list",
            "group": resource.api_version.rpartition("/")[0],
            "resource": resource.plural,
            "name": gate.name or "",
            "namespace": gate.namespace or "" if resource.namespaced else "",
        }
        for user in _users(api, identity):
            if _allowed(api, user, need):
                yield Finding(Level.OK, f"{user} may {_spelt(need)}.")
            else:
                message = f"{user} may not {_spelt(need)}, so that gate stays closed."
                yield Finding(Level.ERROR, message, _how_to_grant(user, need))


def _users(api: Api, identity: str | None) -> list[str]:
    if identity:
        return [identity]
    try:
        subjects = (api.get(_BINDINGS, IDENTITY_BINDING) or {}).get("subjects") or []
    except ApiError as error:
        if error.status != 403:
            raise
        subjects = []
    return [ACCOUNT_USER, *(each["name"] for each in subjects if each["kind"] == "User")]


def _needs(roles: str, bound_in: str = "") -> Iterator[Json]:
    for role in manifest(roles):
        for rule in role.get("rules", ()):
            names = rule.get("resourceNames", [""])
            for group, path, verb, name in product(
                rule["apiGroups"], rule["resources"], rule["verbs"], names
            ):
                resource, _, subresource = path.partition("/")
                yield {
                    "verb": verb,
                    "group": group,
                    "resource": resource,
                    "subresource": subresource,
                    "name": name,
                    "namespace": role["metadata"].get("namespace", bound_in),
                }


def _allowed(api: Api, user: str, need: Json) -> bool:
    """A review is answered, and never stored."""
    groups = ["system:authenticated"]
    if user == ACCOUNT_USER:
        groups += ["system:serviceaccounts", f"system:serviceaccounts:{NAMESPACE}"]
    review = {"spec": {"user": user, "groups": groups, "resourceAttributes": need}}
    return bool(api.create(_REVIEWS, review)["status"].get("allowed"))


def _resource(need: Json) -> str:
    return ".".join(filter(None, (need["resource"], need["group"])))


def _spelt(need: Json) -> str:
    what = "/".join(filter(None, (_resource(need), need.get("subresource"), need["name"])))
    return f"{need['verb']} {what}" + (f" in {need['namespace']}" if need["namespace"] else "")


def _how_to_grant(user: str, need: Json) -> str:
    name = f"nodemolt-gate-{need['verb']}-{need['resource']}"
    kind = "role" if need["namespace"] else "clusterrole"
    kubectl = ["kubectl", *(("--namespace", need["namespace"]) if need["namespace"] else ())]
    role = [kind, name, f"--verb={need['verb']}", f"--resource={_resource(need)}"]
    holder = name if user == ACCOUNT_USER else f"{name}-identity"
    binding = [f"{kind}binding", holder, f"--{kind}={name}", f"--user={user}"]
    return "; ".join(shlex.join([*kubectl, "create", *words]) for words in (role, binding))
