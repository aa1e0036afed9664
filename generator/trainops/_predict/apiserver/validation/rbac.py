"""Roles and their bindings."""

from __future__ import annotations

from trainops._documents.paths import Json, Path
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import Check, each, lacks, one_of, record, text
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.labels import SELECTOR

_GROUP = one_of("rbac.authorization.k8s.io")


def _rule(review: ValidationContext, rule: Json, path: Path) -> None:
    where = (*path, "nonResourceURLs")
    if not rule.get("nonResourceURLs"):
        if not rule.get("apiGroups"):
            review.refuse((*path, "apiGroups"), "a rule has no `apiGroups`", 'set them; the core group is `[""]`')
        if not rule.get("resources"):
            lacks(review, path, "resources")
    elif review.holder.kind == "Role":
        review.refuse(where, "a Role cannot grant `nonResourceURLs`", "use a ClusterRole", on_key=True)
    elif any(rule.get(key) for key in ("apiGroups", "resources", "resourceNames")):
        review.refuse(where, "a rule is for resources or for `nonResourceURLs`, not both", "split it", on_key=True)


def _subject(review: ValidationContext, subject: Json, path: Path) -> None:
    if subject.get("kind") != "ServiceAccount":
        record({"apiGroup": _GROUP})(review, subject, path)
        return
    record({"name": syntax.SUBDOMAIN})(review, subject, path)
    if subject.get("apiGroup"):
        review.refuse((*path, "apiGroup"), "a ServiceAccount has no `apiGroup`", "remove it")
    if review.holder.kind == "ClusterRoleBinding" and not subject.get("namespace"):
        lacks(review, path, "namespace", ", which a ServiceAccount needs here")


def _binding(*kinds: str) -> Check:
    name = text(syntax.pattern(r"(?!\.\.?\Z)[^/%]*", "cannot be `.` or `..`, nor have `/` or `%` in it"))
    reference = record({"apiGroup": _GROUP, "kind": one_of(*kinds), "name": name}, required=("kind", "name"))
    subject = record({"kind": one_of("ServiceAccount", "User", "Group")}, _subject, required=("kind", "name"))
    return record({"roleRef": reference, "subjects": each(subject)}, required=("roleRef",))


_AGGREGATION = record({"clusterRoleSelectors": each(SELECTOR)}, required=("clusterRoleSelectors",))
ROLE = record({"rules": each(record({}, _rule, required=("verbs",))), "aggregationRule": _AGGREGATION})
ROLE_BINDING = _binding("Role", "ClusterRole")
CLUSTER_ROLE_BINDING = _binding("ClusterRole")
