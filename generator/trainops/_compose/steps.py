"""The fields of a kustomization that act on its objects, in the order in which they apply."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from trainops._compose import costs
from trainops._compose.build import Build
from trainops._compose.generators import generate
from trainops._compose.kustomization import Kustomization
from trainops._compose.transformers import images, labels, names, patches, replacements, replicas
from trainops._documents.paths import Json


class Step(NamedTuple):
    key: str
    apply: Callable[[Build, Any], None]  # takes one entry of the field
    name: str  # kustomize's, for `buildMetadata`
    takes_all_entries: bool = False
    is_one_transformer: bool = False  # to `buildMetadata`, however many entries it has


TRANSFORMERS = (
    Step("patchesStrategicMerge", patches.apply_merge_patch, "PatchStrategicMerge", is_one_transformer=True),
    Step("patches", patches.apply_patch, "Patch"),
    Step("namespace", names.set_namespace, "Namespace"),
    Step("namePrefix", names.add_prefix, "Prefix"),
    Step("nameSuffix", names.add_suffix, "Suffix"),
    Step("labels", labels.add_labels, "Label"),
    Step("commonLabels", labels.add_common_labels, "Label"),
    Step("commonAnnotations", labels.add_annotations, "Annotations"),
    Step("patchesJson6902", patches.apply_json_patch, "PatchJson6902"),
    Step("replicas", replicas.set_replicas, "ReplicaCount"),
    Step("images", images.set_images, "ImageTag", takes_all_entries=True),
    Step("replacements", replacements.replace_fields, "Replacement", is_one_transformer=True),
)
_GENERATORS = {"configMapGenerator": "ConfigMap", "secretGenerator": "Secret"}


def run_generators(build: Build, kustomization: Kustomization) -> None:
    settings = kustomization.settings
    shared_options = settings.get("generatorOptions") or {}
    for key, kind in _GENERATORS.items():
        for generator in settings.get(key) or ():
            with build.applying(generator):
                generate(build, kind, generator, shared_options, _built_in(kustomization, f"{kind}Generator"))


def run_transformers(build: Build, kustomization: Kustomization) -> None:
    settings = kustomization.settings
    for step in TRANSFORMERS:
        entries = _entries(settings.get(step.key))
        if entries and step.takes_all_entries:
            with build.applying(entries):
                step.apply(build, entries)
        else:
            for entry in entries:
                with build.applying(entry):
                    step.apply(build, entry)
        if build.records_transformers:
            for _ in range(_times_recorded(step, settings)):
                record_transformer(build, _built_in(kustomization, f"{step.name}Transformer"))


def _entries(field: Any) -> list[Any]:
    if isinstance(field, list):
        return field
    if field:
        return [field]
    return []


def _times_recorded(step: Step, settings: Json) -> int:
    if step.key == "commonLabels" and settings.get("labels"):
        return 1  # kustomize counts `commonLabels` whenever there are `labels`
    count = len(_entries(settings.get(step.key)))
    if step.is_one_transformer:
        return min(count, 1)
    return count


def record_transformer(build: Build, source: Json) -> None:
    for slot, entry in build.sweep():
        build.grow(costs.OBJECT_HEADER_VALUES)
        build.work(len(entry.transformers) // costs.TUPLE_ITEMS_COPIED)
        build.objects.set(slot, entry._replace(transformers=(*entry.transformers, source)))


def _built_in(kustomization: Kustomization, kind: str) -> Json:
    return {"configuredIn": kustomization.file, "configuredBy": {"apiVersion": "builtin", "kind": kind}}
