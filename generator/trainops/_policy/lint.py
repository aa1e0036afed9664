"""Names in `policies/` that can match nothing, and so switch a check off without a word."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from trainops._documents.paths import list_at
from trainops._documents.patterns import is_pattern
from trainops._documents.resources import Resource
from trainops._findings import Finding, Position
from trainops._k8s.kinds import GroupKind
from trainops._policy.vap.model import POLICY, regular_plural
from trainops._project.config_files import where
from trainops._project.model import Policy, Project
from trainops._schema.catalog import Schemas
from trainops._schema.tables import embedded_type
from trainops._text import did_you_mean, typo_of

# Each is a rule and one of its options.
_KIND_OPTIONS = (("forbidden-kind", "allow"), ("forbidden-kind", "deny"), ("missing-label", "kinds"))
_FIELD_OPTIONS = (("forbidden-patch-field", "allow"), ("forbidden-patch-field", "deny"))
_RESOURCE_RULES = ("spec", "matchConstraints", "resourceRules")


def lint_policy(project: Project, cluster_schemas: Collection[Schemas]) -> Iterator[Finding]:
    """A kind that we do not know may still exist, so only a near miss is reported."""
    if not cluster_schemas or not (project.policy.policies or project.policy.objects):
        return
    kinds = {kind for schemas in cluster_schemas for kind in schemas.kind_names()}
    for policy in project.policy.policies:
        yield from _unknown_matches(policy, project)
        yield from _misspelt_kinds(policy, kinds)
        yield from _unknown_pod_fields(policy, cluster_schemas)
    for source in project.policy.objects:
        if source.kind == POLICY:
            yield from _unknown_resources(source, kinds)


def _ineffective(message: str, help: str, position: Position) -> Finding:
    return Finding("ineffective-policy", message, help, position, "warning")


def _unknown_matches(policy: Policy, project: Project) -> Iterator[Finding]:
    known = {
        "cluster": {cluster.name for cluster in project.clusters},
        "overlay": {overlay.name for cluster in project.clusters for overlay in cluster.overlays},
    }
    for noun, names in known.items():
        for name in list_at(policy.match, f"{noun}s"):
            if not is_pattern(f"{name}") and f"{name}" not in names:
                help = did_you_mean(f"{name}", names, "remove it")
                yield _ineffective(f"there is no {noun} `{name}`", help, where(name))


def _misspelt_kinds(policy: Policy, kinds: set[GroupKind]) -> Iterator[Finding]:
    for name in _literal_names(policy, _KIND_OPTIONS):
        meant = _meant(name, {kind for _, kind in kinds})
        if meant:
            yield _ineffective(f"there is no kind `{name}`", f"did you mean `{meant}`?", where(name))


def _unknown_pod_fields(policy: Policy, cluster_schemas: Collection[Schemas]) -> Iterator[Finding]:
    for name in _literal_names(policy, _FIELD_OPTIONS):
        newest = max(schemas.kubernetes for schemas in cluster_schemas)
        fields = {*embedded_type("core.v1.PodSpec", newest).fields, "metadata"}
        field, _, _ = name.partition(".")
        if field not in fields:
            help = did_you_mean(field, fields, "name it from the pod's `spec`, such as `volumes.hostPath`")
            yield _ineffective(f"a pod has no field `{field}`", help, where(name))


def _literal_names(policy: Policy, options: tuple[tuple[str, str], ...]) -> Iterator[str]:
    for rule, option in options:
        for name in list_at(policy.rules, rule, option):
            if not is_pattern(name):
                yield name


def _meant(name: str, known: Collection[str]) -> str | None:
    if name in known:
        return None
    return typo_of(name, known)


def _unknown_resources(policy: Resource, kinds: set[GroupKind]) -> Iterator[Finding]:
    served = {(group, _plural(kind)) for group, kind in kinds}
    for rule_index, resource_rule in enumerate(list_at(policy.body, *_RESOURCE_RULES)):
        groups = list_at(resource_rule, "apiGroups")
        for index, name in enumerate(list_at(resource_rule, "resources")):
            help = _correction(name, groups, served)
            if help:
                position = policy.position((*_RESOURCE_RULES, rule_index, "resources", index)) or Position("policies")
                yield _ineffective(f"these groups have no resource `{name}`", help, position)


def _plural(kind: str) -> str:
    return "endpoints" if kind == "Endpoints" else regular_plural(kind)


def _correction(name: str, groups: list[str], served: set[tuple[str, str]]) -> str | None:
    """The help for a resource that these groups are known not to have."""
    in_groups = {plural for group, plural in served if group in groups or "*" in groups}
    # A group that we do not know may have `jobs` and `queues` of its own.
    if not in_groups or "/" in name or name == "*" or name in in_groups:
        return None
    meant = _meant(name, in_groups)
    if meant:
        return f"did you mean `{meant}`?"
    other_groups = [group for group, plural in served if plural == name]
    if other_groups:
        return f"add `{min(other_groups)}` to `apiGroups`"
    return None
