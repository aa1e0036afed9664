"""Field paths: how they are written, and where they lead in an object."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product
from typing import Any, NamedTuple

from trainops._compose.log import refuse
from trainops._compose.objects import Id, text_of
from trainops._documents import limits
from trainops._documents.origins import assign, derive
from trainops._documents.paths import Json, Path, dig, replaced

Steps = tuple[str, ...]


class Field(NamedTuple):
    """A path in the objects of some kinds. Lists on the way are entered; a step that ends in `[]` is never made."""

    steps: Steps
    create: bool = False
    kind: str = ""
    group: str = ""
    version: str = ""

    def is_in(self, id: Id) -> bool:
        return self.kind in ("", id.kind) and self.group in ("", id.group) and self.version in ("", id.version)


class Reference(NamedTuple):
    """A field that holds the name of another object, or a map with its `name` and `namespace`."""

    field: Field
    kind: str
    group: str = ""
    version: str = ""
    default_kind: str | None = None  # if set, a `kind` beside the name says which kind is meant
    namespace_key: str = ""  # beside the name


def split(path: str, separator: str = "/") -> Steps:
    """A backslash keeps a separator in its step."""
    parts = path.removeprefix(separator).replace("\\" + separator, "\0").split(separator)
    return tuple(part.replace("\0", separator) for part in parts)


def fields_from(specs: Iterable[Json] | None) -> tuple[Field, ...]:
    """From the `fieldSpecs` of kustomize."""
    fields = []
    for spec in specs or ():
        steps = split(f"{spec['path']}")
        if len(steps) > limits.NESTING:
            refuse("limit-exceeded", f"the path has more than {limits.NESTING} steps", "shorten it", spec["path"])
        kind, group, version = (text_of(spec.get(key)) for key in ("kind", "group", "version"))
        fields.append(Field(steps, bool(spec.get("create")), kind, group, version))
    return tuple(fields)


def not_narrowed(general: tuple[Field, ...], specific: tuple[Field, ...]) -> tuple[Field, ...]:
    """In kustomize, a path that is given for one kind no longer applies to every kind."""
    if not specific:
        return general
    # Each way in which a general field could cover a specific one.
    covering = {
        (field.steps, kind, group, version)
        for field in specific
        for kind, group, version in product(("", field.kind), ("", field.group), ("", field.version))
    }
    return tuple(field for field in general if (field.steps, field.kind, field.group, field.version) not in covering)


def locate(value: Any, steps: Steps, create: bool = False, path: Path = ()) -> list[Path]:
    """Every place that `steps` names. With `create`, also those that `put` would have to make."""
    for index, step in enumerate(steps):
        if isinstance(value, list):
            rest = steps[index:]
            return [
                found
                for number, item in enumerate(value)
                if item is not None
                for found in locate(item, rest, create, (*path, number))
            ]
        if value is None and create:
            value = {}
        if not isinstance(value, dict):
            return []
        if step == "*" and step not in value:
            rest = steps[index + 1 :]
            return [found for key, item in value.items() for found in locate(item, rest, create, (*path, key))]
        key = step.removesuffix("[]")
        value = value.get(key)
        if value is None and not (create and key == step):
            return []
        path = (*path, key)
    return [path]


def places(body: Json, fields: Iterable[Field]) -> list[Path]:
    """Each place once."""
    return list(dict.fromkeys(path for field in fields for path in locate(body, field.steps, field.create)))


def write(body: Json, path: Path, value: Any, source: Any) -> Json:
    """`put`, with any key that it has to make blamed on `source`."""
    return replaced(body, tuple(derive(step, source) for step in path), value)


def with_pairs(body: Json, path: Path, pairs: Json) -> Json:
    """The map at `path` gains `pairs`. What is not a map is left for the schema to refuse."""
    present = dig(body, *path)
    if not (present is None or isinstance(present, dict)):
        return body
    fresh = dict(present or {})
    for key, value in pairs.items():
        assign(fresh, key, value)
    return replaced(body, path, fresh)
