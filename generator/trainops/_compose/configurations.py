"""`configurations` and `crds`: more fields for the transformers and for name references."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._compose import costs
from trainops._compose.budget import size_of
from trainops._compose.build import Build
from trainops._compose.config_schemas import CONFIGURATION, checked
from trainops._compose.field_specs import Field, Reference, Steps, fields_from
from trainops._compose.log import bad_setting
from trainops._compose.objects import text_of
from trainops._documents.paths import Json, dig, map_at

_MARKS = {
    "x-kubernetes-annotation": "commonAnnotations",
    "x-kubernetes-label-selector": "commonLabels",
    "x-kubernetes-identity": "namePrefix",
}
_REFERENCE = "x-kubernetes-object-ref-"


def extend(build: Build, fields: dict[str, tuple[Field, ...]], references: tuple[Reference, ...]) -> None:
    build.work(sum(map(len, (*build.fields.values(), build.references, *fields.values(), references))))
    for key, more in fields.items():
        build.fields[key] = tuple(dict.fromkeys((*build.fields.get(key, ()), *more)))
    build.references = tuple(dict.fromkeys((*build.references, *references)))


def add_configuration(build: Build, name: str) -> None:
    path = build.file(name)
    for document in build.library.tracing.load(path, "server").documents:
        build.work(costs.SETTING_VALUE * size_of(document))
        settings = checked(document, CONFIGURATION, "configuration", path)
        references = tuple(
            Reference(field, *(text_of(target.get(key)) for key in ("kind", "group", "version")))
            for target in settings.get("nameReference") or ()
            for field in fields_from(target.get("fieldSpecs"))
        )
        fields = {f"{key}": fields_from(specs) for key, specs in settings.items() if key != "nameReference"}
        extend(build, fields, references)


def add_definitions(build: Build, name: str) -> None:
    definitions = dig(build.library.load(build.file(name), "server").documents, 0)
    if not (isinstance(definitions, dict) and all(isinstance(schema, dict) for schema in definitions.values())):
        help = "put a CustomResourceDefinition in the project's crds/ folder, or under `resources`"
        bad_setting(f"`crds` takes OpenAPI definitions, and `{name}` holds something else", help, name)
    for type_name in definitions:
        if {"apiVersion", "kind", "metadata"} <= _properties(definitions, type_name).keys():
            for steps, schema in _walk(build, definitions, (type_name,), ()):
                field = Field(steps, kind=type_name.rpartition(".")[2])
                extend(build, {key: (field,) for mark, key in _MARKS.items() if mark in schema}, ())
                kind, version = (text_of(schema.get(_REFERENCE + key)) for key in ("kind", "api-version"))
                if kind and version:
                    named = field._replace(steps=(*steps, text_of(schema.get(f"{_REFERENCE}name-key")) or "name"))
                    extend(build, {}, (Reference(named, kind, "", version),))


def _properties(definitions: Json, name: str) -> Json:
    return map_at(definitions, name, "Schema", "properties") or map_at(definitions, name, "schema", "properties")


def _walk(build: Build, definitions: Json, types: tuple[str, ...], steps: Steps) -> Iterator[tuple[Steps, Json]]:
    for key, schema in _properties(definitions, types[-1]).items():
        if isinstance(schema, dict):
            build.charge_copy(key, len(steps))
            yield (*steps, key), schema
            if (inner := text_of(schema.get("$ref"))) and inner not in types:
                yield from _walk(build, definitions, (*types, inner), (*steps, key))
