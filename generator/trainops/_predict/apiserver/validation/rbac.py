"""Roles and their bindings."""

from __future__ import annotations

from trainops._documents.paths import Json, Path
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import Check, each, one_of, record, refuse_missing, text
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.labels import SELECTOR

_GROUP = one_of("rbac.authorization.k8s.io")


def _rule(context: ValidationContext, rule: Json, path: Path) -> None:
    where = (*path, "nonResourceURLs")
    if not rule.get("nonResourceURLs"):
        if not rule.get("apiGroups"):
            context.refuse((*path, "apiGroups"), "a rule has no `apiGroups`", 'set them; the core group is `[""]`')
        if not rule.get("resources"):
            refuse_missing(context, path, "resources")
    elif context.holder.kind == "Role":
        context.refuse(where, "a Role cannot grant `nonResourceURLs`", "use a ClusterRole", on_key=True)
    elif any(rule.get(key) for key in ("apiGroups", "resources", "resourceNames")):
        context.refuse(where, "a rule is for resources or for `nonResourceURLs`, not both", "split it", on_key=True)


def _subject(context: ValidationContext, subject: Json, path: Path) -> None:
    if subject.get("kind") != "ServiceAccount":
        record({"apiGroup": _GROUP})(context, subject, path)
        return
    record({"name": syntax.SUBDOMAIN})(context, subject, path)
    if subject.get("apiGroup"):
        context.refuse((*path, "apiGroup"), "a ServiceAccount has no `apiGroup`", "remove it")
    if context.holder.kind == "ClusterRoleBinding" and not subject.get("namespace"):
        refuse_missing(context, path, "namespace", ", which a ServiceAccount needs here")


def _binding(*kinds: str) -> Check:
    name = text(syntax.pattern(r"(?!\.\.?\Z)[^/%]*", "cannot be `.` or `..`, nor have `/` or `%` in it"))
    reference = record({"apiGroup": _GROUP, "kind": one_of(*kinds), "name": name}, required=("kind", "name"))
    subject = record({"kind": one_of("ServiceAccount", "User", "Group")}, _subject, required=("kind", "name"))
    return record({"roleRef": reference, "subjects": each(subject)}, required=("roleRef",))


_AGGREGATION = record({"clusterRoleSelectors": each(SELECTOR)}, required=("clusterRoleSelectors",))
ROLE = record({"rules": each(record({}, _rule, required=("verbs",))), "aggregationRule": _AGGREGATION})
ROLE_BINDING = _binding("Role", "ClusterRole")
CLUSTER_ROLE_BINDING = _binding("ClusterRole")
