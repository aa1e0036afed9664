"""`configMapGenerator` and `secretGenerator`."""

from __future__ import annotations

import binascii
import posixpath
from collections.abc import Iterator

from trainops._compose.budget import CHARACTERS_PER_VALUE, size_of
from trainops._compose.build import Build
from trainops._compose.log import bad_setting, finding
from trainops._compose.objects import Entry, text_of
from trainops._documents.origins import Origin, Traced, assign, derive, with_origin
from trainops._documents.paths import Json, map_at, without
from trainops._findings import Position
from trainops._text import did_you_mean

_BASE64_LINE = 70
_BEHAVIORS = ("create", "merge", "replace")


def generate(build: Build, kind: str, settings: Json, shared_options: Json, source: Json) -> None:
    name, options = settings["name"], settings.get("options") or {}
    metadata: Json = {key: settings[key] for key in ("name", "namespace") if settings.get(key)}
    for key in ("labels", "annotations"):
        if pairs := _over(map_at(shared_options, key), map_at(options, key)):
            metadata[key] = pairs
    build.grow(size_of(metadata) + 4)
    body: Json = {"apiVersion": derive("v1", name), "kind": derive(kind, name), "metadata": metadata}
    if kind == "Secret":
        body |= {"type": settings.get("type") or derive("Opaque", name), "data": {}}
    keys: set[str] = set()
    for key, content, origin in _contents(build, settings):
        if key in keys:
            build.report(finding("duplicate-key", f"`{name}` is given the key `{key}` twice", "remove one", key))
        keys.add(key)
        build.grow(1 + (len(key) + len(content)) // CHARACTERS_PER_VALUE)
        text = None if kind == "Secret" else _as_text(content)
        holder = "binaryData" if text is None and kind == "ConfigMap" else "data"
        value = derive(_base64(content) if text is None else text, origin)
        if text is not None and isinstance(origin, Traced) and origin.origin.content:
            value = with_origin(text, origin.origin)  # YAML in a file keeps its lines
        body.setdefault(holder, {})[key] = value
    if options.get("immutable") or shared_options.get("immutable"):
        body[derive("immutable", name)] = True
    hashed = not (options.get("disableNameSuffixHash") or shared_options.get("disableNameSuffixHash"))
    body = build.own(body)
    _absorb(build, Entry(body, build.objects.identify(body), source, hashed=hashed), settings)


def _over(lower: Json, upper: Json) -> Json:
    fresh = dict(lower)
    for key, value in upper.items():
        assign(fresh, key, value)
    return fresh


def _contents(build: Build, settings: Json) -> Iterator[tuple[str, bytes, str]]:
    """Each key, its content, and a string that knows where the content is."""
    for name in (*(settings.get("envs") or ()), *filter(None, [settings.get("env")])):
        with build.applying(name):
            path = build.file(name)
            text = build.library.text(path)
            build.spend("work", text.count("\n") + len(text) // 64)
            for number, line in enumerate(text.split("\n"), 1):
                pair = line.removesuffix("\r").lstrip()
                key, _, value = pair.partition("=")
                if key and key[0] != "#":
                    column = len(line) - len(line.lstrip()) + 1
                    yield _at(key, path, number, column), value.encode(), _at("", path, number, column + len(key) + 1)
    for literal in settings.get("literals") or ():
        with build.applying(literal):
            key, sign, value = literal.partition("=")
            if not (key and sign):
                bad_setting("a literal must read `key=value`", "write the key, `=`, and the value", literal)
            is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
            yield derive(key, literal), (value[1:-1] if is_quoted else value).encode(), literal
    for given in settings.get("files") or ():
        with build.applying(given):
            parts = given.split("=")
            if len(parts) > 2 or not all(parts):
                bad_setting(f"`{given}` is not `path` or `key=path`", "write one of the two", given)
            path = build.file(derive(parts[-1], given))
            key = parts[0] if len(parts) > 1 else posixpath.basename(given)
            start = Position(path, 1, 1)
            whole_file = with_origin("", Origin(start, content=start))
            yield derive(f"{key}", given), build.library.files.read(path), whole_file


def _at(text: str, file: str, line: int, column: int) -> str:
    return with_origin(text, Origin(Position(file, line, column)))


def _as_text(content: bytes) -> str | None:
    try:
        return content.decode()
    except UnicodeDecodeError:
        return None


def _base64(content: bytes) -> str:
    """Long values are folded as kustomize folds them, since the name's hash covers the line breaks."""
    text = binascii.b2a_base64(content, newline=False).decode()
    if len(text) < _BASE64_LINE:
        return text
    return "".join(f"{text[start : start + _BASE64_LINE]}\n" for start in range(0, len(text), _BASE64_LINE))


def _absorb(build: Build, new: Entry, settings: Json) -> None:
    behavior, name = settings.get("behavior") or "create", settings["name"]
    slots = build.objects.known_as(new.id)
    if behavior not in _BEHAVIORS:
        message = f"`behavior: {behavior}` is read as `create`, as in kustomize"
        build.warn(
            "misapplied-setting", message, did_you_mean(behavior, _BEHAVIORS, "use create, merge or replace"), behavior
        )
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
        old = build.visit(slots[0])
        build.spend("work", size_of(old.body) * (1 + size_of(new.body) // 64))
        body = _combined(old.body, new.body, behavior == "merge")
        source = old.source if behavior == "merge" else new.source
        build.objects.set(slots[0], old._replace(hashed=old.hashed and new.hashed, source=source))
        build.objects.edit(slots[0], body, site=build.site)


def _combined(old: Json, new: Json, merges: bool) -> Json:
    metadata = {key: value for key, value in old["metadata"].items() if key in ("name", "namespace")}
    for key in ("labels", "annotations"):
        if pairs := _over(_texts(map_at(old, "metadata", key)), map_at(new, "metadata", key)):
            metadata[key] = pairs
    body = {**new, "metadata": metadata}
    for key in ("data", "binaryData") if merges else ():
        pairs = _over(_texts(map_at(old, key)), map_at(new, key))
        body = {**body, key: pairs} if pairs else without(body, key)
    return body


def _texts(pairs: Json) -> Json:
    return {key: value if isinstance(value, str) else derive(text_of(value), key) for key, value in pairs.items()}
