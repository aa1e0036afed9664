"""Names in `policies/` that can match nothing, and so switch a check off without a word."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from trainops._documents.paths import list_at
from trainops._documents.patterns import is_pattern
from trainops._documents.resources import Resource
from trainops._findings import Finding, Position
from trainops._project.config_files import where
from trainops._project.model import Policy, Project
from trainops._schema.catalog import Schemas
from trainops._schema.tables import embedded_type
from trainops._text import did_you_mean

_KIND_OPTIONS = (("forbidden-kind", "allow"), ("forbidden-kind", "deny"), ("missing-label", "kinds"))
_FIELD_OPTIONS = (("forbidden-patch-field", "allow"), ("forbidden-patch-field", "deny"))


def lint_policy(project: Project, schemas: Collection[Schemas]) -> Iterator[Finding]:
    """A kind that we do not know may still exist, so only a near miss is reported."""
    if not schemas or not (project.policy.policies or project.policy.objects):
        return
    kinds = {kind for each in schemas for kind in each.kind_names()}
    for policy in project.policy.policies:
        yield from _of_match(policy, project)
        for name in _literals(policy, _KIND_OPTIONS):
            if meant := _meant(name, {kind for _, kind in kinds}):
                yield _slip(f"there is no kind `{name}`", f"did you mean `{meant}`?", where(name))
        for name in _literals(policy, _FIELD_OPTIONS):
            fields = {*embedded_type("core.v1.PodSpec", max(each.kubernetes for each in schemas)).fields, "metadata"}
            if (first := name.partition(".")[0]) not in fields:
                help = did_you_mean(first, fields, "name it from the pod's `spec`, such as `volumes.hostPath`")
                yield _slip(f"a pod has no field `{first}`", help, where(name))
    for source in project.policy.objects:
        if source.kind == "ValidatingAdmissionPolicy":
            yield from _of_resource_rules(source, kinds)


def _slip(message: str, help: str, at: Position) -> Finding:
    return Finding("ineffective-policy", message, help, at, "warning")


def _of_match(policy: Policy, project: Project) -> Iterator[Finding]:
    known = {
        "clusters": {cluster.name for cluster in project.clusters},
        "overlays": {overlay.name for cluster in project.clusters for overlay in cluster.overlays},
    }
    for side, names in known.items():
        for name in list_at(policy.match, side):
            if not is_pattern(f"{name}") and f"{name}" not in names:
                help = did_you_mean(f"{name}", names, "remove it")
                yield _slip(f"there is no {side.removesuffix('s')} `{name}`", help, where(name))


def _literals(policy: Policy, options: tuple[tuple[str, str], ...]) -> list[Any]:
    return [name for path in options for name in list_at(policy.rules, *path) if not is_pattern(name)]


def _meant(name: str, known: Collection[str]) -> str | None:
    if name in known:
        return None
    from trainops._schema.messages import slip_of

    return slip_of(name, known)


def _of_resource_rules(policy: Resource, kinds: set[tuple[str, str]]) -> Iterator[Finding]:
    from trainops._policy.vap.request import regular_plural

    served = {(group, "endpoints" if kind == "Endpoints" else regular_plural(kind)) for group, kind in kinds}
    path = ("spec", "matchConstraints", "resourceRules")
    for index, entry in enumerate(list_at(policy.body, *path)):
        groups = list_at(entry, "apiGroups")
        here = {plural for group, plural in served if group in groups or "*" in groups}
        for place, name in enumerate(list_at(entry, "resources")):
            if "/" in name or name == "*" or name in here:
                continue
            # Other projects' groups have `jobs` and `queues` of their own.
            elsewhere = sorted(group for group, plural in served if plural == name) if here else []
            meant = _meant(name, here)
            if meant or elsewhere:
                help = f"did you mean `{meant}`?" if meant else f"add `{elsewhere[0]}` to `apiGroups`"
                at = policy.position((*path, index, "resources", place)) or Position("policies")
                yield _slip(f"these groups have no resource `{name}`", help, at)
