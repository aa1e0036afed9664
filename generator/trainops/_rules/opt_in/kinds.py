"""Objects that are the platform's to write: a team must not raise its own quota."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from trainops._documents.origins import origin_at
from trainops._documents.paths import Json, Path, leaves, map_at, spell
from trainops._documents.patterns import matches_any
from trainops._documents.resources import Fault, Resource
from trainops._findings import Finding, NotChecked
from trainops._predict.model.cluster_view import ClusterView
from trainops._project import config_schemas as shapes
from trainops._rules.opt_in._authors import FOLDERS_OPTION, PLATFORM_FOLDERS, is_platforms
from trainops._rules.rule import Results, rule

_REFERENCES = ("name", "namespace", "clusterQueue", "cohortName", "cohort", "parentName")


@rule(
    "object",
    tolerant=True,
    options={
        "deny": shapes.listing("Kinds that a team may neither emit nor change; * matches."),
        "allow": shapes.listing("The only kinds that it may. Default: all."),
        "labels": shapes.listing("Labels that it may not set on those objects either; * matches."),
        "platformFolders": FOLDERS_OPTION,
    },
)
def forbidden_kind(
    view: ClusterView,
    resource: Resource,
    *,
    deny: Sequence[str] = (),
    allow: Sequence[str] = ("*",),
    labels: Sequence[str] = (),
    platform_folders: Sequence[str] = PLATFORM_FOLDERS,
) -> Results:
    """A team emits an object of a kind that the policy keeps for the platform, or changes one that it inherits."""
    kind = resource.kind
    if matches_any(kind, allow) and not matches_any(kind, deny):
        return
    traced = resource.trace()

    def is_teams(path: Path) -> bool:
        origin = origin_at(traced, path)
        return origin is None or not is_platforms(view, origin.position, platform_folders, chosen=False)

    help = "ask the platform team, which grants it through the overlay's `components` in the cluster's file"
    if is_teams(("kind",)):
        yield Fault(f"the policy does not let this overlay emit a `{kind}`", help, resource, ("kind",))
        return
    changed = [path for path in _guarded(resource, labels) if is_teams(path) and not _follows_renaming(traced, path)]
    for path in changed:
        yield Fault(f"the policy does not let this overlay change `{spell(path)}` of a `{kind}`", help, resource, path)
    # What a patch removes leaves no origin behind.
    for site in () if changed else view.edits.get(resource.identity, ()):
        if not is_platforms(view, site, platform_folders, chosen=False):
            yield Finding("", f"the policy does not let this overlay patch a `{kind}`", help, site)


def _guarded(resource: Resource, labels: Sequence[str]) -> Iterator[Path]:
    for field, value in resource.body.items():
        if field not in ("apiVersion", "kind", "metadata"):
            yield from leaves(value, (field,))
    yield from (("metadata", "labels", name) for name in resource.labels if matches_any(f"{name}", labels))
    # One of these can keep the object off the cluster.
    annotations = (name for name in resource.annotations if f"{name}".startswith(("argocd.argoproj.io/", "helm.sh/")))
    yield from (("metadata", "annotations", name) for name in annotations)


def _follows_renaming(traced: Json, path: Path) -> bool:
    """A reference that the kustomization's `namespace` or `namePrefix` rewrote, as it did the object's own name."""
    if path[-1] not in _REFERENCES:
        return False
    origins = [origin_at(traced, each) for each in (path, ("metadata", "name"), ("metadata", "namespace"))]
    first, *own = (origin.position if origin else None for origin in origins)
    return first in own


@rule(
    "overlay",
    options={"resources": shapes.listing("What the quota must limit, as in its `hard`. Default: anything.")},
)
def missing_quota(view: ClusterView, *, resources: Sequence[str] = ()) -> Results:
    """An overlay writes to a namespace that has no ResourceQuota, or none for what the policy wants limited."""
    if view.overlay is None:
        return
    users: dict[str, Resource] = {}
    for each in view.resources:
        users.setdefault(each.name if each.group_kind == ("", "Namespace") else each.namespace, each)
    for namespace, user in users.items():
        quotas = view.all("", "ResourceQuota", namespace)
        binding = [each for each in quotas if not (each.spec.get("scopes") or each.spec.get("scopeSelector"))]
        limited = {name for each in binding for name in map_at(each.spec, "hard")}
        missing = ", ".join(f"`{name}`" for name in resources if name not in limited)
        if not namespace or (limited and not missing):
            continue
        if not view.sees_all("", "ResourceQuota", namespace):
            yield NotChecked(f"the quota of namespace {namespace}", "a ResourceQuota is known by name alone")
            continue
        message = f"no ResourceQuota limits {missing or 'anything'} in namespace `{namespace}`"
        path = ("metadata", "namespace" if user.namespace else "name")
        yield Fault(message, "include the platform's base, and leave its quota whole", user, path)
