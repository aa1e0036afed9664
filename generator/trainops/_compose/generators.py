"""`configMapGenerator` and `secretGenerator`."""

from __future__ import annotations

import binascii
import posixpath
from collections.abc import Iterator

from trainops._compose import costs
from trainops._compose.budget import size_of
from trainops._compose.build import Build
from trainops._compose.log import bad_setting, finding
from trainops._compose.objects import Entry, text_of
from trainops._documents.origins import Origin, Traced, assign, derive, with_origin
from trainops._documents.paths import Json, map_at
from trainops._findings import Position
from trainops._project.placement import are_placed_apart
from trainops._text import did_you_mean

_BASE64_LINE = 70
_VALUES_PER_PASS = 64  # a replay copies the old map once for about this many new values
_BEHAVIORS = ("create", "merge", "replace")


def generate(build: Build, kind: str, settings: Json, shared_options: Json, source: Json) -> None:
    name = settings["name"]
    options = settings.get("options") or {}
    metadata: Json = {key: settings[key] for key in ("name", "namespace") if settings.get(key)}
    for key in ("labels", "annotations"):
        if values := _overlaid(map_at(shared_options, key), map_at(options, key)):
            metadata[key] = values
    build.grow(size_of(metadata) + costs.OBJECT_HEADER_VALUES)
    body: Json = {"apiVersion": derive("v1", name), "kind": derive(kind, name), "metadata": metadata}
    if kind == "Secret":
        body |= {"type": settings.get("type") or derive("Opaque", name), "data": {}}
    body |= _data(build, kind, settings)
    if options.get("immutable") or shared_options.get("immutable"):
        body[derive("immutable", name)] = True
    hashed = not (options.get("disableNameSuffixHash") or shared_options.get("disableNameSuffixHash"))
    body = build.own(body)
    _add_or_combine(build, Entry(body, build.objects.identify(body), source, hashed=hashed), settings)


def _data(build: Build, kind: str, settings: Json) -> dict[str, Json]:
    """`data` and `binaryData`, each only if it has a key."""
    fields: dict[str, Json] = {}
    keys: set[str] = set()
    for key, content, origin in _contents(build, settings):
        if key in keys:
            message = f"`{settings['name']}` is given the key `{key}` twice"
            build.report(finding("duplicate-key", message, "remove one", key))
        keys.add(key)
        build.grow(1 + (len(key) + len(content)) // costs.CHARACTERS_PER_VALUE)
        field, text = _encoded(kind, content)
        value = derive(text, origin)
        is_readable = kind == "ConfigMap" and field == "data"
        if is_readable and isinstance(origin, Traced) and origin.origin.content:
            value = with_origin(text, origin.origin)  # a file's text keeps its lines
        fields.setdefault(field, {})[key] = value
    return fields


def _overlaid(lower: Json, upper: Json) -> Json:
    fresh = dict(lower)
    for key, value in upper.items():
        assign(fresh, key, value)
    return fresh


def _contents(build: Build, settings: Json) -> Iterator[tuple[str, bytes, str]]:
    """Each key, its content, and a string that knows where the content is."""
    env_files = list(settings.get("envs") or ())
    if settings.get("env"):
        env_files.append(settings["env"])
    for name in env_files:
        with build.applying(name):
            yield from _env_file(build, build.file(name))
    for literal in settings.get("literals") or ():
        with build.applying(literal):
            yield _literal(literal)
    for source in settings.get("files") or ():
        with build.applying(source):
            yield _file(build, source)


def _env_file(build: Build, path: str) -> Iterator[tuple[str, bytes, str]]:
    text = build.library.text(path)
    build.work(text.count("\n") + len(text) // costs.CHARACTERS_COPIED)
    for number, line in enumerate(text.split("\n"), 1):
        key, _, value = line.removesuffix("\r").lstrip().partition("=")
        if key and not key.startswith("#"):
            column = len(line) - len(line.lstrip()) + 1
            yield _at(key, path, number, column), value.encode(), _at("", path, number, column + len(key) + 1)


def _literal(literal: str) -> tuple[str, bytes, str]:
    key, sign, value = literal.partition("=")
    if not (key and sign):
        bad_setting("a literal must read `key=value`", "write the key, `=`, and the value", literal)
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
    if is_quoted:
        value = value[1:-1]
    return derive(key, literal), value.encode(), literal


def _file(build: Build, source: str) -> tuple[str, bytes, str]:
    key, sign, name = source.rpartition("=")
    if not name or "=" in key or (sign and not key):
        bad_setting(f"`{source}` is not `path` or `key=path`", "write one of the two", source)
    path = build.file(derive(name, source))
    key = key or posixpath.basename(name)
    start = Position(path, 1, 1)
    return derive(f"{key}", source), build.library.files.read(path), with_origin("", Origin(start, content=start))


def _at(text: str, file: str, line: int, column: int) -> str:
    return with_origin(text, Origin(Position(file, line, column)))


def _encoded(kind: str, content: bytes) -> tuple[str, str]:
    """The field that takes the content, and its text there."""
    if kind == "Secret":
        return "data", _base64(content)
    try:
        return "data", content.decode()
    except UnicodeDecodeError:
        return "binaryData", _base64(content)


def _base64(content: bytes) -> str:
    """Long values are folded as kustomize folds them, since the name's hash covers the line breaks."""
    text = binascii.b2a_base64(content, newline=False).decode()
    if len(text) < _BASE64_LINE:
        return text
    return "".join(f"{text[start : start + _BASE64_LINE]}\n" for start in range(0, len(text), _BASE64_LINE))


def _add_or_combine(build: Build, new: Entry, settings: Json) -> None:
    behavior, name = settings.get("behavior") or "create", settings["name"]
    namesakes = build.objects.known_as(new.id)
    slots = [slot for slot in namesakes if not are_placed_apart(build.objects.slots[slot].body, new.body)]
    if behavior not in _BEHAVIORS:
        message = f"`behavior: {behavior}` is read as `create`, as in kustomize"
        help = did_you_mean(behavior, _BEHAVIORS, "use create, merge or replace")
        build.warn("misapplied-setting", message, help, behavior)
    if behavior not in ("merge", "replace"):
        if slots:
            help = "add `behavior: merge` or `behavior: replace`"
            build.report(finding("duplicate-object", f"`{new.id.title}` is in this build already", help, name))
        else:
            build.add(new)
    elif not slots:
        help = "check its name and namespace against the base, or remove `behavior`"
        build.lacking("unmatched-patch", f"there is no `{new.id.title}` to {behavior}", help, name)
    elif len(slots) > 1:
        message = f"several objects are or were called `{new.id.title}`"
        build.report(finding("ambiguous-reference", message, "write the full name and namespace", name))
    else:
        _combine(build, slots[0], new, merges=behavior == "merge")


def _combine(build: Build, slot: int, new: Entry, merges: bool) -> None:
    old = build.visit(slot)
    build.work(size_of(old.body) * (1 + size_of(new.body) // _VALUES_PER_PASS))
    metadata = {key: value for key, value in old.body["metadata"].items() if key in ("name", "namespace")}
    for key in ("labels", "annotations"):
        if values := _overlaid(_texts(map_at(old.body, "metadata", key)), map_at(new.body, "metadata", key)):
            metadata[key] = values
    body = {**new.body, "metadata": metadata}
    source = new.source
    if merges:
        source = old.source
        for key in ("data", "binaryData"):
            body[key] = _overlaid(_texts(map_at(old.body, key)), map_at(new.body, key))
            if not body[key]:
                del body[key]
    build.objects.set(slot, old._replace(hashed=old.hashed and new.hashed, source=source))
    build.objects.edit(slot, body, site=build.site)


def _texts(values: Json) -> Json:
    return values | {key: derive(text_of(value), key) for key, value in values.items() if not isinstance(value, str)}
