"""`replacements`: a value of one object is copied into fields of others."""

from __future__ import annotations

from typing import Any

from trainops._compose.budget import size_of
from trainops._compose.build import Build
from trainops._compose.config_schemas import REPLACEMENT, checked, without_unknown
from trainops._compose.label_aliasing import follow_links
from trainops._compose.log import bad_setting, refuse
from trainops._compose.objects import Id, text_of
from trainops._compose.targets import Target, near_miss
from trainops._compose.transformers.field_paths import Editor, read_field, split_field_path
from trainops._compose.transformers.patches import tidy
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
        for each in document if isinstance(document, list) else [document]:
            with build.applying(each):
                build.spend("work", 5 * size_of(each))
                each = checked(without_unknown(build, each, REPLACEMENT), REPLACEMENT, "replacement", path)
                if each.get("path"):
                    bad_setting("a file of replacements cannot name another", "list both files", each["path"])
                _replace(build, each)


def _replace(build: Build, settings: Json) -> None:
    source = settings.get("source")
    if (source is None) == (settings.get("sourceValue") is None) or settings.get("targets") is None:
        message = "a replacement needs `targets`, and either `source` or `sourceValue`"
        bad_setting(message, "add what is missing, or remove what is extra", settings)
    for each in (source, *settings["targets"]):
        if encoding := dig(each, "options", "encoding"):
            build.warn("ignored-setting", "`encoding` does nothing, as in kustomize", "remove it", encoding)
    value = build.own(settings["sourceValue"]) if source is None else _source_value(build, source)
    for target in settings["targets"] if value is not None else ():
        with build.applying(target):
            _write(build, target, value)


def _source_value(build: Build, source: Json) -> Any:
    wanted = {index: source[key] for index, key in enumerate(Id._fields) if source.get(key)}
    objects, title = build.objects, "/".join(source[key] for key in ("kind", "name") if source.get(key))
    entries = [objects.slots[slot] for slot in objects.called(source["name"])] if source.get("name") else list(objects)
    build.spend("work", sum(len(entry.earlier) + 1 for entry in entries))
    found = [each for each in entries if any(all(id[at] == text for at, text in wanted.items()) for id in each.ids)]
    if len(found) > 1:
        refuse("ambiguous-reference", f"the source `{title}` fits several objects", "narrow it to one", source)
    if not found:
        near = near_miss(build, "name", source.get("name") or "")
        help = f"did you mean `{near}`?" if near else "check its kind, name and namespace"
        build.lacking("unmatched-patch", f"the source `{title}` fits no object", help, source)
        return None
    path = source.get("fieldPath") or _NAME
    value = read_field(found[0].body, split_field_path(path))
    if value is None or value in ({}, []):
        message = f"`{found[0].original.title}` has nothing at `{path}`"
        refuse("failed-patch", message, "correct `fieldPath`", position_of(path) or source)
    if not (delimiter := dig(source, "options", "delimiter")):
        return value
    parts, index = text_of(value).split(delimiter), source["options"].get("index") or 0
    if isinstance(value, dict | list) or not 0 <= index < len(parts):
        refuse("failed-patch", f"`{path}` has no part {index}", "correct `delimiter` or `index`", source["options"])
    return derive(parts[index], value)


def _write(build: Build, settings: Json, value: Any) -> None:
    target = Target(build, settings["select"])
    rejected = [Target(build, each) for each in settings.get("reject") or ()]
    slots = [slot for slot in target.slots(by_any_id=True) if not _is_rejected(build, slot, rejected)]
    if not build.took_effect(build.site, bool(slots)):
        message = f"the target `{target.describe()}` matches no object"
        build.tolerate("unmatched-patch", message, target.suggestion(), build.site)
    options = settings.get("options") or {}
    for slot in slots:
        entry = build.visit(slot)
        body, title = entry.body, entry.original.title
        for path in settings.get("fieldPaths") or [derive(_NAME, next(iter(settings)))]:

            def change(old: Any, path: str = path) -> Any:
                return _replaced(build, old, value, options, path)

            body = Editor(build, path, title, bool(options.get("create")), change).edit(body)
        if not all(build.objects.identify(body)[1:]):
            refuse("failed-patch", f"the replacement leaves `{title}` without a name", "correct it", settings)
        build.objects.edit(slot, follow_links(build, slot, tidy(body)), site=build.site)


def _is_rejected(build: Build, slot: int, rejected: list[Target]) -> bool:
    """An id and a selector in one entry each reject on their own."""
    entry = build.objects.slots[slot]
    build.spend("work", len(rejected) * len(entry.ids))
    return any(
        (each.tests and each.had_id(entry)) or (each.selectors and each.has_metadata(entry)) for each in rejected
    )


def _replaced(build: Build, old: Any, value: Any, options: Json, path: str) -> Any:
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
        parts, index = text_of(old).split(delimiter), options.get("index") or 0
        start, end = (0, 0) if index < 0 else (index, index + 1)
        text = delimiter.join([*parts[:start], text, *parts[end:]])
    # Without a delimiter the value is the source's, and that is where to edit it.
    source = build.own(path) if delimiter or isinstance(value, bool) else value
    if isinstance(old, str):
        return derive(text, source)
    try:
        typed = resolve(text, "kustomize")
    except ValueError:
        typed = text
    if old is not None and (
        isinstance(typed, str) or typed is None or isinstance(typed, bool) != isinstance(old, bool)
    ):
        wanted = "true or false" if isinstance(old, bool) else "a number"
        refuse("failed-patch", f"`{path}` holds {wanted}, and cannot take `{text}`", "quote the value there", path)
    return derive(typed, source)
