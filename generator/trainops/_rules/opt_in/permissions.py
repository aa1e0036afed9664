"""RBAC permissions with which a team could undo, on the cluster, what the platform set in Git."""

from __future__ import annotations

from collections.abc import Sequence

from trainops._documents.paths import Json, dig, list_at
from trainops._documents.patterns import matches_any
from trainops._documents.resources import Fault, Resource
from trainops._k8s.kinds import KUEUE, RBAC
from trainops._predict.model.cluster_view import ClusterView
from trainops._project import config_schemas as shapes
from trainops._rules.rule import Results, rule

_WRITE = ("create", "update", "patch", "delete", "deletecollection")
# By API group and resource, the verbs that get round the platform's limits.
_RESERVED = {
    ("", "namespaces"): _WRITE,
    ("", "resourcequotas"): _WRITE,
    ("", "limitranges"): _WRITE,
    (KUEUE, "localqueues"): _WRITE,
    (RBAC, "roles"): ("escalate", "bind"),
    (RBAC, "clusterroles"): ("escalate", "bind"),
}


@rule(
    "object",
    kinds=("Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"),
    options={
        "denyRoles": shapes.listing("ClusterRoles that may not be bound; * matches. Default: cluster-admin, system:*.")
    },
)
def excessive_permissions(
    view: ClusterView, resource: Resource, *, deny_roles: Sequence[str] = ("cluster-admin", "system:*")
) -> Results:
    """An overlay binds `cluster-admin`, or has a role that can change its namespace's limits."""
    if resource.group != RBAC:
        return
    role = dig(resource.body, "roleRef", "name")
    if dig(resource.body, "roleRef", "kind") == "ClusterRole" and matches_any(f"{role}", deny_roles):
        help = "bind `view`, `edit`, or a Role with just the permissions that are needed"
        yield Fault(f"the policy does not let this overlay bind `{role}`", help, resource, ("roleRef", "name"))
    for index, grant in enumerate(list_at(resource.body, "rules")):
        reserved = _reserved_permission(grant)
        if reserved:
            message = f"the policy does not let this overlay grant {reserved}"
            help = "list just the resources and verbs that are needed"
            yield Fault(message, help, resource, ("rules", index, "verbs"), on_key=True)


def _reserved_permission(grant: Json) -> str | None:
    for (group, resource), verbs in _RESERVED.items():
        if _includes(grant, "apiGroups", group) and _includes(grant, "resources", resource):
            for verb in verbs:
                if _includes(grant, "verbs", verb):
                    return f"`{verb}` on `{resource}`"
    return None


def _includes(grant: Json, field: str, value: str) -> bool:
    listed = list_at(grant, field)
    return value in listed or "*" in listed
