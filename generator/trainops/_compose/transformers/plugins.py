"""What is listed under `generators`, `transformers` and `validators`: RuntimePatch, and kustomize's built-in ones."""

from __future__ import annotations

from trainops._compose import config_schemas as shapes
from trainops._compose.build import Build
from trainops._compose.config_schemas import FIELDS, FLAG, MAP, TEXT, checked, many, one_of, without_unknown
from trainops._compose.field_specs import fields_from
from trainops._compose.log import bad_setting
from trainops._compose.objects import text_of
from trainops._compose.transformers import images, labels, names, patches
from trainops._documents.origins import plain
from trainops._documents.paths import Json, dig, map_at
from trainops._project.config_schemas import PAIRS, RUNTIME_PATCH, TARGET, record
from trainops._text import did_you_mean

_SETTINGS: dict[str, Json] = {
    "ConfigMapGenerator": shapes.GENERATOR,
    "SecretGenerator": shapes.GENERATOR | {"type": TEXT},
    "PatchTransformer": shapes.PATCH["properties"],
    "PatchJson6902Transformer": {"target": TARGET, "path": TEXT, "jsonOp": TEXT},
    "PatchStrategicMergeTransformer": {"paths": shapes.NAMES, "patches": TEXT},
    "NamespaceTransformer": {
        "unsetOnly": FLAG,
        "setRoleBindingSubjects": one_of("defaultOnly", "allServiceAccounts", "none"),
        "fieldSpecs": FIELDS,
    },
    "PrefixTransformer": {"prefix": TEXT, "fieldSpecs": FIELDS},
    "SuffixTransformer": {"suffix": TEXT, "fieldSpecs": FIELDS},
    "PrefixSuffixTransformer": {"prefix": TEXT, "suffix": TEXT, "fieldSpecs": FIELDS},
    "LabelTransformer": {"labels": PAIRS, "fieldSpecs": FIELDS},
    "AnnotationsTransformer": {"annotations": PAIRS, "fieldSpecs": FIELDS},
    "ImageTagTransformer": {"imageTag": shapes.IMAGE, "fieldSpecs": FIELDS},
    "ReplicaCountTransformer": {"replica": shapes.REPLICA, "fieldSpecs": FIELDS},
    "ReplacementTransformer": {"replacements": many(shapes.REPLACEMENT)},
}
_REQUIRED = {
    **dict.fromkeys(("PrefixTransformer", "SuffixTransformer", "PrefixSuffixTransformer"), ("fieldSpecs",)),
    **dict.fromkeys(("LabelTransformer", "AnnotationsTransformer"), ("fieldSpecs",)),
    "ImageTagTransformer": ("imageTag",),
    "ReplicaCountTransformer": ("replica", "fieldSpecs"),
}
_LEFT_TO_THE_PROGRAM = ("HelmChartInflationGenerator", "IAMPolicyGenerator", "ValueAddTransformer", "HashTransformer")


def run_plugin(build: Build, settings: Json, listed_under: str, file: str) -> Json:
    """Returns the plugin's description for `buildMetadata`. Raises Unreadable or InputError."""
    api_version, kind = settings["apiVersion"], settings["kind"]
    is_ours = api_version.startswith("trainops/") or kind == "RuntimePatch"
    if not is_ours and (api_version != "builtin" or kind in _LEFT_TO_THE_PROGRAM):
        build.needs_program(f"the plugin `{kind}`", kind)
    if not is_ours and kind not in _SETTINGS:
        bad_setting(f"kustomize has no built-in `{kind}`", did_you_mean(kind, _SETTINGS, "check its name"), kind)
    if kind.endswith("Generator") != (listed_under == "generators"):
        proper = "generators" if kind.endswith("Generator") else "transformers"
        bad_setting(f"`{kind}` is listed under `{listed_under}`", f"list it under `{proper}`", kind)
    metadata = map_at(settings, "metadata")
    named = {key: metadata[key] for key in ("name", "namespace") if metadata.get(key)}
    source = plain({"configuredIn": file, "configuredBy": {"apiVersion": api_version, "kind": kind, **named}})
    if is_ours:
        from trainops._compose.transformers.runtime_patch import apply_runtime_patch

        apply_runtime_patch(build, checked(settings, RUNTIME_PATCH, "RuntimePatch", file))
    else:
        if kind.endswith("Generator"):
            settings = named | settings
        shape = record({"apiVersion": TEXT, "kind": TEXT, "metadata": MAP} | _SETTINGS[kind], _REQUIRED.get(kind, ()))
        _run_built_in(build, f"{kind}", checked(without_unknown(build, settings, shape), shape, kind, file), source)
    return source  # type: ignore[no-any-return]


def _run_built_in(build: Build, kind: str, settings: Json, source: Json) -> None:
    fields = fields_from(settings.get("fieldSpecs"))
    match kind:
        case "ConfigMapGenerator" | "SecretGenerator":
            from trainops._compose.generators import generate

            if not settings.get("name"):
                bad_setting(f"`{kind}` lacks `metadata.name`", "add it", settings)
            generate(build, kind.removesuffix("Generator"), settings, {}, source)
        case "PatchTransformer":
            patches.apply_patch(build, settings)
        case "PatchJson6902Transformer":
            patches.apply_json_patch(build, settings | {"patch": settings.get("jsonOp")})
        case "PatchStrategicMergeTransformer":
            for each in (*(settings.get("paths") or ()), *filter(None, [settings.get("patches")])):
                with build.applying(each):
                    patches.apply_merge_patch(build, each)
        case "NamespaceTransformer":
            namespace = dig(settings, "metadata", "namespace")
            if not (namespace and isinstance(namespace, str)):
                build.warn("ignored-setting", f"`{kind}` has no `metadata.namespace` to set", "add it", settings)
                return
            subjects = text_of(settings.get("setRoleBindingSubjects")) or "defaultOnly"
            names.set_namespace(build, namespace, fields, bool(settings.get("unsetOnly")), subjects)
        case "PrefixTransformer" | "SuffixTransformer" | "PrefixSuffixTransformer":
            for key, add in (("prefix", names.add_prefix), ("suffix", names.add_suffix)):
                if settings.get(key):
                    add(build, settings[key], fields)
        case "LabelTransformer" | "AnnotationsTransformer":
            labels.add_pairs(build, settings.get("labels") or settings.get("annotations"), fields)
        case "ImageTagTransformer":
            images.set_images(build, [settings["imageTag"]], fields)
        case "ReplicaCountTransformer":
            from trainops._compose.transformers.replicas import set_replicas

            set_replicas(build, settings["replica"], fields)
        case "ReplacementTransformer":
            from trainops._compose.transformers.replacements import replace_fields

            for each in settings.get("replacements") or ():
                with build.applying(each):
                    replace_fields(build, each)
