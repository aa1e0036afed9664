"""Works out what a field that the schema lacks was meant to be."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from trainops._documents.paths import Json, Path, dig, spell
from trainops._schema.breach import Breach
from trainops._schema.catalog import DEFAULT_TRAINER
from trainops._schema.nodes import Elsewhere, Node, subject
from trainops._schema.tables import version
from trainops._schema.walker import Flaw, flaws_in
from trainops._text import comma_quoted, nearest, typo_of

# The field with which a TrainJob changes its runtime's pods, from the newest release to the oldest.
_CUSTOMISING = ("runtimePatches", "podTemplateOverrides", "podSpecOverrides")
_CONTAINER_PATCH_TYPES = ("ContainerPatch", "ContainerOverride")
_PATCH_TYPES = (*_CONTAINER_PATCH_TYPES, "PodSpecPatch", "PodTemplateSpecOverride", "PodSpecOverride")
_IN_TRAINER = {"image": "image", "command": "command", "args": "args", "resources": "resourcesPerNode"}
_POD_FIELDS = (
    "volumes",
    "volumeMounts",
    "nodeSelector",
    "tolerations",
    "affinity",
    "serviceAccountName",
    "imagePullSecrets",
    "securityContext",
)
_IN_RUNTIME_PATCHES = "set them in `runtimePatches`, at `trainingRuntimeSpec.template.metadata.{}`"
_REPLACEMENTS = {
    ("TrainJobSpec", "labels"): _IN_RUNTIME_PATCHES.format("labels"),
    ("TrainJobSpec", "annotations"): _IN_RUNTIME_PATCHES.format("annotations"),
    ("TorchMLPolicySource", "numProcPerNode"): "set it on the TrainJob, as `spec.trainer.numProcPerNode`",
    ("TorchMLPolicySource", "elasticPolicy"): "remove it: no release acts on it",
    ("ClusterQueueSpec", "cohort"): "in v1beta2 it is `cohortName`",
    ("ClusterQueueSpec", "cohortName"): "in v1beta1 it is `cohort`",
    ("ClusterQueueSpec", "admissionChecks"): (
        "in v1beta2, list them by `name` in `admissionChecksStrategy.admissionChecks`"
    ),
}
_MOST_LEVELS = 3  # how far up or down to look for a misplaced field's home
_MOST_FIELDS_LISTED = 12


class UnknownField(NamedTuple):
    breach: Breach
    meant: str | None = None  # the field of the same object that it is a misspelling of


def describe_unknown(root: Node, body: Json, flaw: Flaw) -> UnknownField:
    key, node = flaw.detail, flaw.node
    if key.startswith("$"):
        message = f"`{key}` is an instruction for a strategic merge patch, and is left over in an object"
        return _unknown(key, message, "remove it, or list this file under `patches`")
    releases = node.elsewhere(key) if node.elsewhere else None
    message = f"{subject(flaw.path)} has no field `{key}`"
    if releases and _needs_the_flag(releases):
        help = f"{_known_remedy(node, key) or 'remove it'}; {if_it_runs(releases.first)}"
        return _unknown(key, f"{message} before Trainer {releases.first}", help)
    if releases:
        return _unknown(key, _release_message(node, key, releases), _release_remedy(node, key, releases))

    if remedy := _known_remedy(node, key):
        return _unknown(key, message, remedy)
    absent = node.fields.keys() - flaw.value.keys()
    meant = nearest(key, absent) or typo_of(key, absent)
    if meant is None or abs(len(meant) - len(key)) > 1:  # no plain typo, so it may be at the wrong level
        place = _place_for(root, body, flaw)
        if place:
            return _unknown(key, message, place)
    if meant:
        return _unknown(key, message, f"did you mean `{meant}`?", meant)
    return _unknown(key, message, _last_resort(node))


def _unknown(key: str, message: str, remedy: str, meant: str | None = None) -> UnknownField:
    return UnknownField(Breach("unknown-field", message, remedy, (key,), on_key=True), meant)


def _known_remedy(node: Node, key: str) -> str | None:
    if (node.name, key) in _REPLACEMENTS:
        return _REPLACEMENTS[node.name, key]
    if node.name in _CONTAINER_PATCH_TYPES and key in _IN_TRAINER:
        return f"a patch cannot change it: set `spec.trainer.{_IN_TRAINER[key]}`, or change the runtime"
    if node.name in ("Trainer", "TrainJobSpec") and key in _POD_FIELDS:
        place = "pod.spec.containers" if key == "volumeMounts" else "pod.spec"
        return f"a job sets it with a RuntimePatch, under `{place}`; list that under `transformers`"
    if key == "creationTimestamp":
        return "remove it: the metadata of a template has only a name, labels, annotations and finalizers"
    return None


def _needs_the_flag(releases: Elsewhere) -> bool:
    """Whether only a Trainer that files are not checked against by default has the field."""
    return releases.product == "Trainer" and bool(releases.first) and version(releases.first) > DEFAULT_TRAINER


def if_it_runs(trainer: str) -> str:
    return f"if the cluster runs Trainer {trainer}, pass `--trainer {trainer}`, or set `trainer` in the cluster's file"


def _is_embedded_in_crd(node: Node, releases: Elsewhere) -> bool:
    return releases.product == "Kubernetes" and not node.null_is_absent


def _release_message(node: Node, key: str, releases: Elsewhere) -> str:
    start = f"`{key}` is a field of {releases.product} {_span(releases)}"
    if _is_embedded_in_crd(node, releases):
        return f"{start}, and this kind's CRD has the types of {releases.checked}"
    return f"{start}, and not of {releases.checked}"


def _span(releases: Elsewhere) -> str:
    if not releases.first:
        return f"up to {releases.last}"
    if not releases.last:
        return f"from {releases.first} on"
    if releases.first == releases.last:
        return f"only in {releases.first}"
    return f"in {releases.first} to {releases.last}"


def _release_remedy(node: Node, key: str, releases: Elsewhere) -> str:
    if (node.name, key) in _REPLACEMENTS:
        return _REPLACEMENTS[node.name, key]
    if key in _CUSTOMISING:
        current = next(name for name in _CUSTOMISING if name in node.fields)
        if _CUSTOMISING.index(key) < _CUSTOMISING.index(current):  # `migrate` only goes forwards
            return f"use `{current}`, or a RuntimePatch transformer, which suits every release"
        return f"use `{current}`; `trainops migrate` rewrites it, and a RuntimePatch transformer suits every release"
    if _is_embedded_in_crd(node, releases):
        return "remove it, or supply the cluster's own CRD if that has the field"
    if releases.first and not releases.last:
        return f"remove it, or upgrade the cluster to {releases.product} {releases.first}"
    return "remove it"


def _last_resort(node: Node) -> str:
    names = comma_quoted(sorted(node.fields))
    if node.name in _PATCH_TYPES:
        return f"set it in the runtime: here a job can set only {names}"
    if len(node.fields) <= _MOST_FIELDS_LISTED:
        return f"remove it; the fields here are {names}"
    return "remove it"


def _place_for(root: Node, body: Json, flaw: Flaw) -> str | None:
    """Where the field belongs, if just one place near it has a field of that name and shape."""
    key = flaw.detail
    if key in ("apiVersion", "kind"):
        return None  # left over from a whole object, and not meant for some volume's field of that name
    value = flaw.value[key]
    ancestors = [flaw.path[:depth] for depth in reversed(range(len(flaw.path)))]
    ancestors = [path for path in ancestors if isinstance(dig(body, *path), dict)]
    for levels in range(1, _MOST_LEVELS + 1):
        distance = "one level" if levels == 1 else f"{levels} levels"
        below = _places_below(flaw, levels)
        if len(below) == 1:
            place = spell((*below[0], key)).replace("[0]", "[]")
            return f"it belongs {distance} down, at `{place}`"
        if levels <= len(ancestors):
            above = ancestors[levels - 1]
            if _has_field_for(root.at(above), key, value) and key not in dig(body, *above):
                return f"it belongs {distance} up, at `{spell((*above[-2:], key))}`"
        if below:
            return None  # several places would do
    return None


def _places_below(flaw: Flaw, levels: int) -> list[Path]:
    """The objects so many levels down that could hold the field. Those under a key that is written come first."""
    key = flaw.detail
    places = [path for path, node in _objects_below(flaw.node, levels) if _has_field_for(node, key, flaw.value[key])]
    return [path for path in places if path[0] in flaw.value] or places


def _has_field_for(node: Node | None, key: str, value: Any) -> bool:
    if node is None or key not in node.fields:
        return False
    flaws = flaws_in(node.fields[key], value) or []
    return not any(flaw.what == "type" and not flaw.path for flaw in flaws)


def _objects_below(node: Node, levels: int) -> Iterator[tuple[Path, Node]]:
    if levels == 0:
        yield (), node
        return
    for name, field in node.fields.items():
        if name == "ephemeralContainers":
            continue  # nobody writes these, and they would make every container's field ambiguous
        step: Path = (name, 0) if field.items else (name,)
        for path, inner in _objects_below(field.items or field, levels - 1):
            yield (*step, *path), inner
