"""The shapes of a kustomization and of the files that it names."""

from __future__ import annotations

from typing import Any

from trainops._compose.build import Build
from trainops._documents.origins import derive, position_of
from trainops._documents.paths import Json
from trainops._findings import InputError, Position
from trainops._project.config_schemas import STRING_MAP, TARGET, record
from trainops._schema.config_schema import shape_findings
from trainops._text import did_you_mean

TEXT: Json = {"type": "string"}
NAME: Json = {"type": "string", "minLength": 1}
FLAG: Json = {"type": "boolean"}
NUMBER: Json = {"type": "integer"}
MAP: Json = {"type": "object"}


def many(items: Json) -> Json:
    return {"type": "array", "items": items}


def one_of(*values: str) -> Json:
    return {"type": "string", "enum": list(values)}


def _texts(*keys: str) -> Json:
    return dict.fromkeys(keys, TEXT)


NAMES = many(NAME)
_KIND = _texts("group", "version", "kind")
_ID = _KIND | _texts("name", "namespace")
FIELDS = many(record(_KIND | {"path": NAME, "create": FLAG}, ("path",)))
PATCH = record(
    _texts("path", "patch") | {"target": TARGET, "options": record({"allowNameChange": FLAG, "allowKindChange": FLAG})}
)
IMAGE = record({"name": NAME} | _texts("newName", "newTag", "tagSuffix", "digest"), ("name",))
REPLICA = record({"name": NAME, "count": NUMBER}, ("name",))

_FIELD_OPTIONS = record(_texts("delimiter", "encoding") | {"index": NUMBER, "create": FLAG})
_REPLACED = {"select": TARGET, "reject": many(TARGET), "fieldPaths": NAMES, "options": _FIELD_OPTIONS}
REPLACEMENT = record(
    _texts("path", "sourceValue")
    | {
        "source": record(_ID | {"fieldPath": TEXT, "options": _FIELD_OPTIONS}),
        "targets": many(record(_REPLACED, ("select",))),
    }
)

_GENERATOR_OPTIONS = record(
    {"labels": STRING_MAP, "annotations": STRING_MAP, "disableNameSuffixHash": FLAG, "immutable": FLAG}
)
GENERATOR: Json = {
    "name": NAME,
    **_texts("namespace", "env", "behavior"),
    **dict.fromkeys(("literals", "files", "envs"), NAMES),
    "options": _GENERATOR_OPTIONS,
}
_VARIABLE = {
    "name": NAME,
    "objref": record(_ID | {"apiVersion": TEXT}, ("name",)),
    "fieldref": record({"fieldPath": TEXT}),
}

KUSTOMIZATION = record(
    {
        "apiVersion": TEXT,
        "kind": one_of("Kustomization", "Component"),
        "metadata": MAP,
        **dict.fromkeys(("resources", "bases", "components", "configurations", "crds"), NAMES),
        **dict.fromkeys(("generators", "transformers", "validators", "patchesStrategicMerge"), NAMES),
        **_texts("namespace", "namePrefix", "nameSuffix"),
        "labels": many(
            record({"pairs": STRING_MAP, "includeSelectors": FLAG, "includeTemplates": FLAG, "fields": FIELDS})
        ),
        "commonLabels": STRING_MAP,
        "commonAnnotations": STRING_MAP,
        "patches": many(PATCH),
        "patchesJson6902": many(PATCH),
        "images": many(IMAGE),
        "imageTags": many(IMAGE),
        "replicas": many(REPLICA),
        "replacements": many(REPLACEMENT),
        "configMapGenerator": many(record(GENERATOR, ("name",))),
        "secretGenerator": many(record(GENERATOR | {"type": TEXT}, ("name",))),
        "generatorOptions": _GENERATOR_OPTIONS,
        "vars": many(record(_VARIABLE, ("name", "objref"))),
        "openapi": record({"path": NAME, "version": one_of("v1.21.2")}),
        "sortOptions": record(
            {"order": one_of("legacy", "fifo"), "legacySortOptions": record({"orderFirst": NAMES, "orderLast": NAMES})},
            ("order",),
        ),
        "buildMetadata": many(one_of("originAnnotations", "transformerAnnotations", "managedByLabel")),
        "helmCharts": many(MAP),
        "helmChartInflationGenerator": many(MAP),
        "helmGlobals": MAP,
    }
)

CONFIGURATION = record(
    {
        **dict.fromkeys(("namePrefix", "nameSuffix", "namespace", "images", "replicas", "varReference"), FIELDS),
        **dict.fromkeys(("labels", "commonLabels", "templateLabels", "commonAnnotations"), FIELDS),
        "nameReference": many(record(_KIND | {"kind": NAME, "fieldSpecs": FIELDS}, ("kind",))),
    }
)


def checked(value: Any, shape: Json, name: str, file: str) -> Any:
    """A traced value, as kustomize would take it. Raises InputError."""
    at = position_of(value) or Position(file)
    if next(shape_findings(value, shape, name, at), None):
        value = _as_go_reads(value, shape)
        if findings := list(shape_findings(value, shape, name, at)):
            raise InputError(*findings)
    return value


def without_unknown(build: Build, value: Any, shape: Json) -> Any:
    """Where kustomize passes over a key that it does not know, that is only a warning."""
    if isinstance(value, list) and "items" in shape:
        return [without_unknown(build, item, shape["items"]) for item in value]
    if not (isinstance(value, dict) and "properties" in shape):
        return value
    shapes = {key.lower(): inner for key, inner in shape["properties"].items()}
    for key in value:
        if key.lower() not in shapes:
            help = did_you_mean(key, shape["properties"], "remove it")
            build.warn("ignored-setting", f"`{key}` means nothing here", help, key)
    known = [key for key in value if key.lower() in shapes]
    return {key: without_unknown(build, value[key], shapes[key.lower()]) for key in known}


def nulls_as_text(values: Json) -> Json:
    """Go reads a label or annotation without a value as empty text."""
    return values | {key: derive("", key) for key, value in values.items() if value is None}


def _as_go_reads(value: Any, shape: Json) -> Any:
    """Go reads keys in any case, and an empty value as empty text."""
    if isinstance(value, list) and "items" in shape:
        return [_as_go_reads(item, shape["items"]) for item in value]
    if not isinstance(value, dict):
        return value
    if shape.get("additionalProperties") is STRING_MAP["additionalProperties"]:
        return nulls_as_text(value)
    shapes = shape.get("properties", {})
    unused_keys = {key.lower(): key for key in shapes if key not in value}
    fresh = {}
    for key, item in value.items():
        if key not in shapes and key.lower() in unused_keys:
            key = derive(unused_keys.pop(key.lower()), key)
        fresh[key] = _as_go_reads(item, shapes.get(key, {}))
    return fresh
