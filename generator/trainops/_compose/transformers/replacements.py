"""`replacements`: a value of one object is copied into fields of others."""

from __future__ import annotations

from functools import partial
from typing import Any

from trainops._compose import costs
from trainops._compose.budget import size_of
from trainops._compose.build import Build
from trainops._compose.config_schemas import REPLACEMENT, checked, without_unknown
from trainops._compose.label_aliasing import follow_links
from trainops._compose.log import bad_setting, refuse
from trainops._compose.objects import Entry, Id, text_of
from trainops._compose.targets import Target, near_miss
from trainops._compose.transformers.field_paths import Editor, read_field, split_field_path
from trainops._compose.transformers.patches import with_text_annotations
from trainops._documents.origins import derive, position_of
from trainops._documents.paths import Json, dig
from trainops._documents.scalars import resolve

_NAME = "metadata.name"


def replace_fields(build: Build, settings: Json) -> None:
    if not settings.get("path"):
        _replace(build, settings)
        return
    if any(value is not None for key, value in settings.items() if key != "path"):
        bad_setting("a replacement has either a `path` or its own settings", "make two entries", settings)
    path = build.file(settings["path"])
    for document in build.library.tracing.load(path, "server").documents:
        if not isinstance(document, list):
            document = [document]
        for written in document:
            with build.applying(written):
                build.work(costs.SETTING_VALUE * size_of(written))
                replacement = checked(without_unknown(build, written, REPLACEMENT), REPLACEMENT, "replacement", path)
                if other_file := replacement.get("path"):
                    bad_setting("a file of replacements cannot name another", "list both files", other_file)
                _replace(build, replacement)


def _replace(build: Build, settings: Json) -> None:
    source = settings.get("source")
    if (source is None) == (settings.get("sourceValue") is None) or settings.get("targets") is None:
        message = "a replacement needs `targets`, and either `source` or `sourceValue`"
        bad_setting(message, "add what is missing, or remove what is extra", settings)
    for side in (source, *settings["targets"]):
        if encoding := dig(side, "options", "encoding"):
            build.warn("ignored-setting", "`encoding` does nothing, as in kustomize", "remove it", encoding)
    if source is None:
        value = build.own(settings["sourceValue"])
    elif entry := _source_object(build, source):
        value = _source_value(entry, source)
    else:
        return
    for target in settings["targets"]:
        with build.applying(target):
            _write(build, target, value)


def _source_object(build: Build, source: Json) -> Entry | None:
    objects = build.objects
    if source.get("name"):
        candidates = [objects.slots[slot] for slot in objects.called(source["name"])]
    else:
        candidates = list(objects)
    build.work(sum(len(entry.ids) for entry in candidates))
    found = [entry for entry in candidates if any(_fits(id, source) for id in entry.ids)]
    if len(found) == 1:
        return found[0]
    title = "/".join(source[key] for key in ("kind", "name") if source.get(key))
    if found:
        refuse("ambiguous-reference", f"the source `{title}` fits several objects", "narrow it to one", source)
    help = "check its kind, name and namespace"
    if near := near_miss(build, "name", source.get("name") or ""):
        help = f"did you mean `{near}`?"
    build.lacking("unmatched-patch", f"the source `{title}` fits no object", help, source)
    return None


def _fits(id: Id, source: Json) -> bool:
    return all(getattr(id, key) == source[key] for key in Id._fields if source.get(key))


def _source_value(entry: Entry, source: Json) -> Any:
    path = source.get("fieldPath") or _NAME
    value = read_field(entry.body, split_field_path(path))
    if value is None or value in ({}, []):
        message = f"`{entry.original.title}` has nothing at `{path}`"
        refuse("failed-patch", message, "correct `fieldPath`", position_of(path) or source)
    delimiter = dig(source, "options", "delimiter")
    if not delimiter:
        return value
    parts = text_of(value).split(delimiter)
    index = source["options"].get("index") or 0
    if isinstance(value, dict | list) or not 0 <= index < len(parts):
        refuse("failed-patch", f"`{path}` has no part {index}", "correct `delimiter` or `index`", source["options"])
    return derive(parts[index], value)


def _write(build: Build, settings: Json, value: Any) -> None:
    target = Target(build, settings["select"])
    rejected = [Target(build, rejection) for rejection in settings.get("reject") or ()]
    slots = [slot for slot in target.slots(by_any_id=True) if not _is_rejected(build, slot, rejected)]
    if not build.took_effect(build.site, bool(slots)):
        message = f"the target `{target.describe()}` matches no object"
        build.tolerate("unmatched-patch", message, target.suggestion(), build.site)
    options = settings.get("options") or {}
    for slot in slots:
        entry = build.visit(slot)
        body, title = entry.body, entry.original.title
        for path in settings.get("fieldPaths") or [derive(_NAME, next(iter(settings)))]:
            change = partial(_replaced, build, value, options, path)
            body = Editor(build, path, title, bool(options.get("create")), change).edit(body)
        if not build.objects.identify(body).is_complete:
            refuse("failed-patch", f"the replacement leaves `{title}` without a name", "correct it", settings)
        build.objects.edit(slot, follow_links(build, slot, with_text_annotations(body)), site=build.site)


def _is_rejected(build: Build, slot: int, rejected: list[Target]) -> bool:
    """An id and a selector in one entry each reject on their own."""
    entry = build.objects.slots[slot]
    build.work(len(rejected) * len(entry.ids))
    for target in rejected:
        if target.tests and target.had_id(entry):
            return True
        if target.selectors and target.has_metadata(entry):
            return True
    return False


def _replaced(build: Build, value: Any, options: Json, path: str, old: Any) -> Any:
    """A single value keeps the type of the field that it goes into."""
    delimiter = options.get("delimiter")
    if isinstance(old, dict | list) or (old is None and isinstance(value, dict | list)):
        if delimiter:
            refuse("failed-patch", f"`{path}` is not text, so it has no parts", "remove `delimiter`", delimiter)
        return value
    if isinstance(value, dict | list):
        refuse("failed-patch", f"`{path}` holds a single value, and the source does not", "correct one of them", path)
    text = text_of(value)
    if delimiter:
        text = _with_part(text_of(old), delimiter, options.get("index") or 0, text)
    # Without a delimiter the value is the source's, and that is where to edit it. A boolean has no origin.
    source = value
    if delimiter or isinstance(value, bool):
        source = build.own(path)
    return derive(_typed_like(old, text, path), source)


def _with_part(text: str, delimiter: str, index: int, part: str) -> str:
    """A negative index puts the part first, and one past the end puts it last."""
    parts = text.split(delimiter)
    if index < 0:
        return delimiter.join([part, *parts])
    return delimiter.join([*parts[:index], part, *parts[index + 1 :]])


def _typed_like(old: Any, text: str, path: str) -> Any:
    if isinstance(old, str):
        return text
    try:
        typed = resolve(text, "kustomize")
    except ValueError:
        typed = text
    if old is None:
        return typed
    if isinstance(old, bool):
        wanted, fits = "true or false", isinstance(typed, bool)
    else:
        wanted, fits = "a number", isinstance(typed, int | float) and not isinstance(typed, bool)
    if not fits:
        refuse("failed-patch", f"`{path}` holds {wanted}, and cannot take `{text}`", "quote the value there", path)
    return typed
