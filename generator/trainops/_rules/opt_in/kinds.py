"""Objects that are the platform's to write: a team must not raise its own quota."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from trainops._documents.origins import Origin, origin_at
from trainops._documents.paths import Json, Path, dig, leaves, spell
from trainops._documents.patterns import matches_any
from trainops._documents.resources import Fault, Resource
from trainops._findings import Finding, Position
from trainops._k8s.kinds import KUEUE
from trainops._predict.model.cluster_view import ClusterView
from trainops._project import config_schemas as shapes
from trainops._rules.opt_in._authors import FOLDERS_OPTION, PLATFORM_FOLDERS, set_by_platform
from trainops._rules.rule import Results, rule

# Kueue's fields that name another object, with that object's kind.
_KUEUE_REFERENCES = {
    "clusterQueue": "ClusterQueue",
    "cohortName": "Cohort",
    "cohort": "Cohort",
    "parentName": "Cohort",
    "flavors.name": "ResourceFlavor",
    "onFlavors": "ResourceFlavor",
    "admissionChecks": "AdmissionCheck",
    "admissionChecks.name": "AdmissionCheck",
    "topologyName": "Topology",
}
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
    faults = []
    for path in _guarded(resource, labels):
        origin = origin_at(traced, path)
        message = f"the policy does not let this overlay change `{spell(path)}` of a `{kind}`"
        if origin is None or is_teams(origin.position):
            if not _is_renaming(traced, path) or not _stays_in_overlay(view, resource, path):
                faults.append(Fault(message, _HELP, resource, path))
        elif _followed_another_object(origin) and not _stays_in_overlay(view, resource, path):
            faults.append(_misdirected(view, resource, path, message))
    yield from faults
    if faults:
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


def _is_renaming(traced: Json, path: Path) -> bool:
    """Whether the value was set by the `namespace`, prefix or suffix that also renamed the object."""
    renamers = [_position(traced, ("metadata", field)) for field in ("name", "namespace")]
    return _position(traced, path) in renamers


def _followed_another_object(origin: Origin) -> bool:
    """A reference that follows a renamed object keeps its position, whoever did the renaming."""
    earlier = origin.overrode and origin.overrode.origin
    return earlier is not None and earlier.position == origin.position


def _stays_in_overlay(view: ClusterView, resource: Resource, path: Path) -> bool:
    """Whether a value is a reference, and names one of the overlay's own objects.

    A kustomization's `configurations` can aim a renaming at any field, and so point it at another team's object.
    """
    value = dig(resource.body, *path)
    keys = [step for step in path if isinstance(step, str)]
    if keys[-1] == "namespace":
        return bool(value == resource.namespace)
    named_kinds = {own.kind for own in view.resources if own.name == value}
    if resource.group == KUEUE:
        kind = _KUEUE_REFERENCES.get(".".join(keys[-2:])) or _KUEUE_REFERENCES.get(keys[-1])
        return kind in named_kinds
    if resource.kind in ("ResourceQuota", "LimitRange", "Namespace"):
        return False  # these have no references
    stated_kind = dig(resource.body, *path[:-1], "kind")
    if keys[-1] == "name" and isinstance(stated_kind, str):
        return stated_kind in named_kinds
    return bool(named_kinds)


def _misdirected(view: ClusterView, resource: Resource, path: Path, message: str) -> Fault:
    """The line to edit is the name of the object that the value followed."""
    value = dig(resource.body, *path)
    for own in view.resources:
        if own.name == value:
            help = f"rename this {own.kind}, or remove the `nameReference` that makes the field follow it"
            return Fault(message, help, own, ("metadata", "name"))
    return Fault(message, _HELP, resource, path)


def _position(traced: Json, path: Path) -> Position | None:
    origin = origin_at(traced, path)
    return origin.position if origin else None
