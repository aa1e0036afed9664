"""`vars`: `$(NAME)` in certain fields becomes a value of another object, once names are final."""

from __future__ import annotations

import re
from typing import Any

from trainops._compose.build import Build
from trainops._compose.custom_kinds import containers_of, parts_of
from trainops._compose.field_specs import Field, places, split
from trainops._compose.log import bad_setting
from trainops._compose.objects import Entry, text_of
from trainops._compose.references import followed
from trainops._documents.origins import derive, position_of
from trainops._documents.paths import Json, Path, children, dig, put
from trainops._findings import Position

_USE = r"\$(?:\$|\(([^)]*)\))"
_IN_CONTAINERS = ("args", "command", "env/value", "volumeMounts/mountPath")


def declare_variable(build: Build, variable: Json) -> None:
    wanted = dict(variable["objref"])
    if api_version := wanted.pop("apiVersion", None):
        wanted["group"], _, wanted["version"] = api_version.rpartition("/")
    keys = ["group", "version", "kind", "name"]
    if wanted.get("namespace"):
        keys.append("namespace")
    slots = [
        slot
        for slot in build.objects.called(wanted["name"])
        if any(all(getattr(id, key) == (wanted.get(key) or "") for key in keys) for id in build.visit(slot).ids)
    ]
    name = variable["name"]
    if len(slots) > 1:
        bad_setting(f"the `objref` of `{name}` fits several objects", "add its `namespace`", name)
    if not slots:
        help = "check its apiVersion, kind and name"
        build.lacking("unmatched-patch", f"the `objref` of `{name}` fits no object", help, name)
        return
    entry = build.objects.slots[slots[0]]
    build.objects.set(slots[0], entry._replace(variables=(*entry.variables, variable)))


def expand_variables(build: Build) -> None:
    values: Json = {}
    for entry in build.objects:
        for variable in entry.variables:
            with build.applying(variable):
                if variable["name"] in values:
                    bad_setting(f"the var `{variable['name']}` is declared twice", "rename one", variable["name"])
                values[variable["name"]] = _value(entry, variable)
    used: set[str] = set()
    for slot, entry in build.sweep(build.fields_for("varReference")):
        body = entry.body
        for path in _texts(body, places(body, _fields(build, entry))):
            if "$" in (text := dig(body, *path)) and (new := _expanded(build, text, values, used)) != text:
                build.charge_write(body, path)
                if path[:2] == ("metadata", "annotations") and not isinstance(new, str):
                    new = derive(text_of(new), text)
                body = put(body, path, new)
        build.objects.edit(slot, body)
    for name in values:
        if name not in used:
            at = position_of(name) or Position(build.folder)
            build.warn("ignored-setting", f"no field that takes vars holds `$({name})`", "remove the var", at)


def _value(entry: Entry, variable: Json) -> Any:
    path = dig(variable, "fieldref", "fieldPath") or "metadata.name"
    steps = [index or quoted or key for index, quoted, key in re.findall(r"\[(\d+)\]|\[([^]]*)\]|([^.[]+)", path)]
    value: Any = entry.body
    for step in steps:
        if isinstance(value, list) and step.isdecimal():
            step = int(step)
        value = dig(value, step)
    if value is None or isinstance(value, dict | list):
        bad_setting(f"`{entry.id.title}` has no single value at `{path}`", "correct `fieldPath`", variable["name"])
    return value


def _fields(build: Build, entry: Entry) -> list[Field]:
    fields = [field for field in build.fields_for("varReference") if field.is_in(entry.id)]
    for part in parts_of(entry, build.schemas):
        paths = (f"{container}/{path}" for container in containers_of(part.anatomy) for path in _IN_CONTAINERS)
        fields += [Field((*map(str, part.path), *split(path))) for path in paths]
    return fields


def _texts(body: Json, paths: list[Path]) -> list[Path]:
    found: list[Path] = []
    for path in paths:
        value = dig(body, *path)
        found.append(path)
        found += [(*path, step) for step, _ in children(value)]
    return [path for path in dict.fromkeys(found) if isinstance(dig(body, *path), str)]


def _expanded(build: Build, text: str, values: Json, used: set[str]) -> Any:
    def replace(use: re.Match[str]) -> str:
        name = use[1]
        if name is None:
            return "$"  # written `$$`
        if name not in values:
            return use[0]
        used.add(name)
        build.charge_copy(values[name], 0)
        return text_of(values[name])

    closed = text.rfind(")") + 1  # an opening with no end is not worth a search
    expanded = re.sub(_USE, replace, text[:closed]) + text[closed:].replace("$$", "$")
    if text[:2] == "$(" and text[-1] == ")" and text[2:-1] in values:
        return values[text[2:-1]]
    return followed(text, expanded)
