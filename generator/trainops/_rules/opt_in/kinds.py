"""Objects that are the platform's to write: a team must not raise its own quota."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from trainops._documents.origins import origin_at
from trainops._documents.paths import Json, Path, leaves, spell
from trainops._documents.patterns import matches_any
from trainops._documents.resources import Fault, Resource
from trainops._findings import Finding, Position
from trainops._predict.model.cluster_view import ClusterView
from trainops._project import config_schemas as shapes
from trainops._rules.opt_in._authors import FOLDERS_OPTION, PLATFORM_FOLDERS, set_by_platform
from trainops._rules.rule import Results, rule

_REFERENCES = ("name", "namespace", "clusterQueue", "cohortName", "cohort", "parentName")
_SYNC_ANNOTATIONS = ("argocd.argoproj.io/", "helm.sh/")  # one of these can keep an object off the cluster
_HELP = "ask the platform team, which grants it through the overlay's `components` in the cluster's file"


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

    def is_teams(position: Position | None) -> bool:
        return position is None or not set_by_platform(view, position, platform_folders, any_component=False)

    if is_teams(_position(traced, ("kind",))):
        yield Fault(f"the policy does not let this overlay emit a `{kind}`", _HELP, resource, ("kind",))
        return
    touched = [path for path in _guarded(resource, labels) if is_teams(_position(traced, path))]
    changed = [path for path in touched if not _follows_renaming(traced, path)]
    for path in changed:
        yield Fault(f"the policy does not let this overlay change `{spell(path)}` of a `{kind}`", _HELP, resource, path)
    if changed:
        return
    # What a patch removes leaves no origin behind.
    for patch_position in view.edits.get(resource.identity, ()):
        if is_teams(patch_position):
            yield Finding("", f"the policy does not let this overlay patch a `{kind}`", _HELP, patch_position)


def _guarded(resource: Resource, labels: Sequence[str]) -> Iterator[Path]:
    """The paths of the values that a team may not set."""
    for field, value in resource.body.items():
        if field not in ("apiVersion", "kind", "metadata"):
            yield from leaves(value, (field,))
    for name in resource.labels:
        if matches_any(f"{name}", labels):
            yield ("metadata", "labels", name)
    for name in resource.annotations:
        if f"{name}".startswith(_SYNC_ANNOTATIONS):
            yield ("metadata", "annotations", name)


def _follows_renaming(traced: Json, path: Path) -> bool:
    """A reference that the kustomization's `namespace` or `namePrefix` rewrote, as it did the object's own name."""
    if path[-1] not in _REFERENCES:
        return False
    renamers = [_position(traced, ("metadata", field)) for field in ("name", "namespace")]
    return _position(traced, path) in renamers


def _position(traced: Json, path: Path) -> Position | None:
    origin = origin_at(traced, path)
    return origin.position if origin else None
