"""Works out what a field that the schema lacks was meant to be."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Path, dig, spell
from trainops._schema.builtin_cel import Breach
from trainops._schema.messages import slip_of, subject
from trainops._schema.nodes import Elsewhere, Node
from trainops._schema.walker import Flaw, flaws_in
from trainops._text import nearest

_CUSTOMISING = ("runtimePatches", "podTemplateOverrides", "podSpecOverrides")
_PATCH_TYPES = ("ContainerPatch", "ContainerOverride", "PodSpecPatch", "PodTemplateSpecOverride", "PodSpecOverride")
_IN_TRAINER = {"image": "image", "command": "command", "args": "args", "resources": "resourcesPerNode"}
_REPLACEMENTS = {
    ("TrainJobSpec", "labels"): "set them in `runtimePatches`, at `trainingRuntimeSpec.template.metadata.labels`",
    ("TrainJobSpec", "annotations"): (
        "set them in `runtimePatches`, at `trainingRuntimeSpec.template.metadata.annotations`"
    ),
    ("TorchMLPolicySource", "numProcPerNode"): "set it on the TrainJob, as `spec.trainer.numProcPerNode`",
    ("TorchMLPolicySource", "elasticPolicy"): "remove it: no release acts on it",
    ("ClusterQueueSpec", "cohort"): "in v1beta2 it is `cohortName`",
    ("ClusterQueueSpec", "cohortName"): "in v1beta1 it is `cohort`",
    (
        "ClusterQueueSpec",
        "admissionChecks",
    ): "in v1beta2, list them by `name` in `admissionChecksStrategy.admissionChecks`",
}
_DEEPEST = 3


def describe_unknown(root: Node, body: object, flaw: Flaw) -> tuple[Breach, str | None]:
    """The breach, and the neighbouring field that was probably meant."""
    key, node = flaw.detail, flaw.node
    message = f"{subject(flaw.path)} has no field `{key}`"
    meant = None
    if key.startswith("$"):
        message = f"`{key}` is an instruction for a strategic merge patch, and is left over in an object"
        remedy = "remove it, or list this file under `patches`"
    elif node.elsewhere and (releases := node.elsewhere(key)):
        message, remedy = _of_other_releases(node, key, releases)
    elif (node.name, key) in _REPLACEMENTS:
        remedy = _REPLACEMENTS[node.name, key]
    elif node.name in _PATCH_TYPES and (target := _IN_TRAINER.get(key)) and node.name.startswith("Container"):
        remedy = f"a patch cannot change it: set `spec.trainer.{target}`, or change the runtime"
    elif key == "creationTimestamp":
        remedy = "remove it: the metadata of a template has only a name, labels, annotations and finalizers"
    else:
        absent = node.fields.keys() - flaw.value.keys()
        meant = nearest(key, absent) or slip_of(key, absent)
        is_slip = meant is not None and abs(len(meant) - len(key)) <= 1
        if not is_slip and (place := _place_for(root, body, flaw)):
            remedy, meant = place, None
        else:
            remedy = f"did you mean `{meant}`?" if meant else _last_resort(node)
    return Breach("unknown-field", message, remedy, (key,), True), meant


def _of_other_releases(node: Node, key: str, releases: Elsewhere) -> tuple[str, str]:
    product, first, last, checked = releases
    if first and last:
        span = f"only in {first}" if first == last else f"in {first} to {last}"
    else:
        span = f"from {first} on" if first else f"up to {last}"
    message = f"`{key}` is a field of {product} {span}, and not of {checked}"
    remedy = f"remove it, or upgrade the cluster to {product} {first}" if first and not last else "remove it"
    if product == "Kubernetes" and not node.null_is_absent:
        message = f"`{key}` is a field of Kubernetes {span}, and this kind's CRD has the types of {checked}"
        remedy = "remove it, or supply the cluster's own CRD if that has the field"
    if key in _CUSTOMISING:
        current = next(name for name in _CUSTOMISING if name in node.fields)
        remedy = f"use `{current}`; `trainops migrate` rewrites it, and a RuntimePatch transformer suits every release"
    return message, _REPLACEMENTS.get((node.name, key), remedy)


def _last_resort(node: Node) -> str:
    names = ", ".join(f"`{name}`" for name in sorted(node.fields))
    if node.name in _PATCH_TYPES:
        return f"set it in the runtime: here a job can set only {names}"
    return f"remove it; the fields here are {names}" if len(node.fields) <= 12 else "remove it"


def _place_for(root: Node, body: object, flaw: Flaw) -> str | None:
    """Where the field belongs, if just one place near it has a field of that name and shape."""
    key = flaw.detail

    def fits(node: Node | None) -> bool:
        field = node.fields.get(key) if node else None
        found = flaws_in(field, flaw.value[key]) if field else None
        return field is not None and not any(other.what == "type" and not other.path for other in found or ())

    above = [flaw.path[:depth] for depth in reversed(range(len(flaw.path)))]
    above = [path for path in above if isinstance(dig(body, *path), dict)]
    for levels in range(1, _DEEPEST + 1):
        count = "one level" if levels == 1 else f"{levels} levels"
        below = [path for path, node in _objects_below(flaw.node, levels) if fits(node)]
        below = [path for path in below if path[0] in flaw.value] or below
        if len(below) == 1:
            return f"it belongs {count} down, at `{spell((*below[0], key)).replace('[0]', '[]')}`"
        if levels <= len(above) and fits(root.at(path := above[levels - 1])) and key not in dig(body, *path):
            return f"it belongs {count} up, at `{spell((*path[-2:], key))}`"
        if below:
            break
    return None


def _objects_below(node: Node, levels: int) -> Iterator[tuple[Path, Node]]:
    if levels == 0:
        yield (), node
        return
    for name, field in node.fields.items():
        if name != "ephemeralContainers":
            step: Path = (name, 0) if field.items else (name,)
            for path, inner in _objects_below(field.items or field, levels - 1):
                yield (*step, *path), inner
