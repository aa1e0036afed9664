"""What is listed under `generators`, `transformers` and `validators`: our own kinds, and kustomize's built-in ones."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from trainops._compose import config_schemas as shapes
from trainops._compose.build import Build
from trainops._compose.config_schemas import FIELDS, FLAG, MAP, TEXT, checked, many, one_of, without_unknown
from trainops._compose.field_specs import Field, fields_from
from trainops._compose.generators import generate
from trainops._compose.log import bad_setting
from trainops._compose.objects import text_of
from trainops._compose.placement import check_annotations
from trainops._compose.transformers import images, labels, names, patches, replacements, replicas
from trainops._compose.transformers.runtime_patch import apply_runtime_patch
from trainops._compose.transformers.sweep import apply_sweep
from trainops._documents.origins import plain
from trainops._documents.paths import Json, dig, map_at
from trainops._project.config_schemas import RUNTIME_PATCH, STRING_MAP, SWEEP, TARGET, record
from trainops._text import did_you_mean, nearest


class OwnTransformer(NamedTuple):
    shape: Json
    apply: Callable[[Build, Json], None]


OWN_TRANSFORMERS = {
    "RuntimePatch": OwnTransformer(RUNTIME_PATCH, apply_runtime_patch),
    "Sweep": OwnTransformer(SWEEP, apply_sweep),
}


class _Plugin(NamedTuple):
    """One use of a built-in plugin."""

    kind: str
    settings: Json
    fields: tuple[Field, ...]  # from its `fieldSpecs`
    source: Json  # its description for `buildMetadata`


class _BuiltIn(NamedTuple):
    run: Callable[[Build, _Plugin], None]
    keys: Json
    required: tuple[str, ...] = ()


def run_plugin(build: Build, settings: Json, listed_under: str, file: str) -> Json:
    """Returns the plugin's description for `buildMetadata`. Raises Unreadable or InputError."""
    api_version, kind = settings["apiVersion"], settings["kind"]
    is_ours = api_version.startswith("trainops/") or kind == "RuntimePatch"
    if not is_ours:
        _check_is_built_in(build, api_version, kind)
    _check_listing(kind, listed_under)
    metadata = map_at(settings, "metadata")
    identity = {key: metadata[key] for key in ("name", "namespace") if metadata.get(key)}
    source: Json = plain({"configuredIn": file, "configuredBy": {"apiVersion": api_version, "kind": kind, **identity}})
    if is_ours:
        _run_own(build, settings, file)
    elif kind.endswith("Generator"):
        _run_built_in(build, identity | settings, file, source)
    else:
        _run_built_in(build, settings, file, source)
    return source


def _check_is_built_in(build: Build, api_version: str, kind: str) -> None:
    if api_version != "builtin" or kind in _LEFT_TO_THE_PROGRAM:
        build.needs_program(f"the plugin `{kind}`", kind)
    if kind not in _BUILT_IN:
        bad_setting(f"kustomize has no built-in `{kind}`", did_you_mean(kind, _BUILT_IN, "check its name"), kind)


def _check_listing(kind: str, listed_under: str) -> None:
    message = f"`{kind}` is listed under `{listed_under}`"
    is_generator = kind.endswith("Generator")
    if is_generator and listed_under != "generators":
        bad_setting(message, "list it under `generators`", kind)
    if not is_generator and listed_under == "generators":
        bad_setting(message, "list it under `transformers`", kind)


def _run_own(build: Build, settings: Json, file: str) -> None:
    kind = f"{settings['kind']}"
    if kind not in OWN_TRANSFORMERS:
        # The shape of the likeliest kind refuses the misspelt one.
        kind = nearest(kind, OWN_TRANSFORMERS) or "RuntimePatch"
    transformer = OWN_TRANSFORMERS[kind]
    settings = checked(settings, transformer.shape, kind, file)
    check_annotations(build, settings)
    transformer.apply(build, settings)


def _run_built_in(build: Build, settings: Json, file: str, source: Json) -> None:
    kind = f"{settings['kind']}"
    built_in = _BUILT_IN[kind]
    shape = record({"apiVersion": TEXT, "kind": TEXT, "metadata": MAP} | built_in.keys, built_in.required)
    settings = checked(without_unknown(build, settings, shape), shape, kind, file)
    built_in.run(build, _Plugin(kind, settings, fields_from(settings.get("fieldSpecs")), source))


def _generate(build: Build, plugin: _Plugin) -> None:
    if not plugin.settings.get("name"):
        bad_setting(f"`{plugin.kind}` lacks `metadata.name`", "add it", plugin.settings)
    generate(build, plugin.kind.removesuffix("Generator"), plugin.settings, {}, plugin.source)


def _patch(build: Build, plugin: _Plugin) -> None:
    patches.apply_patch(build, plugin.settings)


def _json_patch(build: Build, plugin: _Plugin) -> None:
    patches.apply_json_patch(build, plugin.settings | {"patch": plugin.settings.get("jsonOp")})


def _merge_patches(build: Build, plugin: _Plugin) -> None:
    sources = list(plugin.settings.get("paths") or ())
    if inline := plugin.settings.get("patches"):
        sources.append(inline)
    for source in sources:
        with build.applying(source):
            patches.apply_merge_patch(build, source)


def _namespace(build: Build, plugin: _Plugin) -> None:
    settings = plugin.settings
    namespace = dig(settings, "metadata", "namespace")
    if not (namespace and isinstance(namespace, str)):
        build.warn("ignored-setting", f"`{plugin.kind}` has no `metadata.namespace` to set", "add it", settings)
        return
    subjects = text_of(settings.get("setRoleBindingSubjects")) or "defaultOnly"
    names.set_namespace(build, namespace, plugin.fields, bool(settings.get("unsetOnly")), subjects)


def _rename(build: Build, plugin: _Plugin) -> None:
    if prefix := plugin.settings.get("prefix"):
        names.add_prefix(build, prefix, plugin.fields)
    if suffix := plugin.settings.get("suffix"):
        names.add_suffix(build, suffix, plugin.fields)


def _metadata(build: Build, plugin: _Plugin) -> None:
    labels.add_pairs(build, plugin.settings.get("labels") or plugin.settings.get("annotations"), plugin.fields)


def _image(build: Build, plugin: _Plugin) -> None:
    images.set_images(build, [plugin.settings["imageTag"]], plugin.fields)


def _replicas(build: Build, plugin: _Plugin) -> None:
    replicas.set_replicas(build, plugin.settings["replica"], plugin.fields)


def _replace(build: Build, plugin: _Plugin) -> None:
    for replacement in plugin.settings.get("replacements") or ():
        with build.applying(replacement):
            replacements.replace_fields(build, replacement)


_SUBJECTS = one_of("defaultOnly", "allServiceAccounts", "none")
_FIELD_SPECS = {"fieldSpecs": FIELDS}
_BUILT_IN = {
    "ConfigMapGenerator": _BuiltIn(_generate, shapes.GENERATOR),
    "SecretGenerator": _BuiltIn(_generate, shapes.GENERATOR | {"type": TEXT}),
    "PatchTransformer": _BuiltIn(_patch, shapes.PATCH["properties"]),
    "PatchJson6902Transformer": _BuiltIn(_json_patch, {"target": TARGET, "path": TEXT, "jsonOp": TEXT}),
    "PatchStrategicMergeTransformer": _BuiltIn(_merge_patches, {"paths": shapes.NAMES, "patches": TEXT}),
    "NamespaceTransformer": _BuiltIn(
        _namespace, {"unsetOnly": FLAG, "setRoleBindingSubjects": _SUBJECTS} | _FIELD_SPECS
    ),
    "PrefixTransformer": _BuiltIn(_rename, {"prefix": TEXT} | _FIELD_SPECS, ("fieldSpecs",)),
    "SuffixTransformer": _BuiltIn(_rename, {"suffix": TEXT} | _FIELD_SPECS, ("fieldSpecs",)),
    "PrefixSuffixTransformer": _BuiltIn(_rename, {"prefix": TEXT, "suffix": TEXT} | _FIELD_SPECS, ("fieldSpecs",)),
    "LabelTransformer": _BuiltIn(_metadata, {"labels": STRING_MAP} | _FIELD_SPECS, ("fieldSpecs",)),
    "AnnotationsTransformer": _BuiltIn(_metadata, {"annotations": STRING_MAP} | _FIELD_SPECS, ("fieldSpecs",)),
    "ImageTagTransformer": _BuiltIn(_image, {"imageTag": shapes.IMAGE} | _FIELD_SPECS, ("imageTag",)),
    "ReplicaCountTransformer": _BuiltIn(
        _replicas, {"replica": shapes.REPLICA} | _FIELD_SPECS, ("replica", "fieldSpecs")
    ),
    "ReplacementTransformer": _BuiltIn(_replace, {"replacements": many(shapes.REPLACEMENT)}),
}
_LEFT_TO_THE_PROGRAM = ("HelmChartInflationGenerator", "IAMPolicyGenerator", "ValueAddTransformer", "HashTransformer")
