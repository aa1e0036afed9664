"""The fields of a kustomization that act on its objects, in the order in which they apply."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from trainops._compose.build import Build
from trainops._compose.kustomization import Kustomization
from trainops._documents.paths import Json


class Step(NamedTuple):
    key: str
    function: str  # takes the build and one entry of the field; its module is imported on first use
    name: str  # kustomize's, for `buildMetadata`
    whole: bool = False  # the function takes all the entries at once
    is_one_transformer: bool = False  # to `buildMetadata`, however many entries it has


TRANSFORMERS = (
    Step("patchesStrategicMerge", "patches.apply_merge_patch", "PatchStrategicMerge", is_one_transformer=True),
    Step("patches", "patches.apply_patch", "Patch"),
    Step("namespace", "names.set_namespace", "Namespace"),
    Step("namePrefix", "names.add_prefix", "Prefix"),
    Step("nameSuffix", "names.add_suffix", "Suffix"),
    Step("labels", "labels.add_labels", "Label"),
    Step("commonLabels", "labels.add_common_labels", "Label"),
    Step("commonAnnotations", "labels.add_annotations", "Annotations"),
    Step("patchesJson6902", "patches.apply_json_patch", "PatchJson6902"),
    Step("replicas", "replicas.set_replicas", "ReplicaCount"),
    Step("images", "images.set_images", "ImageTag", whole=True),
    Step("replacements", "replacements.replace_fields", "Replacement", is_one_transformer=True),
)
_GENERATORS = {"configMapGenerator": "ConfigMap", "secretGenerator": "Secret"}


def run_generators(build: Build, kustomization: Kustomization) -> None:
    settings = kustomization.settings
    for key, kind in _GENERATORS.items():
        for each in settings.get(key) or ():
            from trainops._compose.generators import generate

            source = _built_in(kustomization, f"{kind}Generator")
            with build.applying(each):
                generate(build, kind, each, settings.get("generatorOptions") or {}, source)


def run_transformers(build: Build, kustomization: Kustomization) -> None:
    settings = kustomization.settings
    for step in TRANSFORMERS:
        given = settings.get(step.key)
        entries = (given if isinstance(given, list) else [given]) if given else []
        if entries:
            apply = _imported(step.function)
            for each in [entries] if step.whole else entries:
                with build.applying(each):
                    apply(build, each)
        if build.records_transformers:
            # kustomize counts `commonLabels` whenever there are `labels`.
            count = len(entries) or (step.key == "commonLabels" and bool(settings.get("labels")))
            for _ in range(min(count, 1) if step.is_one_transformer else count):
                record_transformer(build, _built_in(kustomization, f"{step.name}Transformer"))


@cache
def _imported(function: str) -> Callable[[Build, Any], None]:
    module, _, name = function.partition(".")
    return getattr(import_module(f"{__package__}.transformers.{module}"), name)  # type: ignore[no-any-return]


def record_transformer(build: Build, source: Json) -> None:
    for slot, entry in build.sweep():
        build.grow(4)
        build.spend("work", len(entry.transformers) // 64)
        build.objects.set(slot, entry._replace(transformers=(*entry.transformers, source)))


def _built_in(kustomization: Kustomization, kind: str) -> Json:
    return {"configuredIn": kustomization.file, "configuredBy": {"apiVersion": "builtin", "kind": kind}}
