"""`images`."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from trainops._compose.build import Build
from trainops._compose.builtin_kinds import CONTAINER_LISTS, default_fields
from trainops._compose.custom_kinds import images_of, parts_of, pods_of
from trainops._compose.field_specs import Field, locate
from trainops._compose.objects import Entry
from trainops._compose.regex import fits_literal, is_literal, matcher
from trainops._compose.targets import may_suggest
from trainops._documents.origins import Traced, derive, override, position_of
from trainops._documents.paths import Json, Path, dig, list_at, map_at, put
from trainops._k8s.images import Image, parse_image
from trainops._k8s.kinds import TRAINER
from trainops._text import did_you_mean

_TAG_AND_DIGEST = r"(:[\w.{}-]*)?(@sha256:[\w.{}-]*)?$"
_CHANGES = ("newName", "newTag", "digest", "tagSuffix")


def set_images(build: Build, settings: list[Json], fields: tuple[Field, ...] | None = None) -> None:
    fields = build.fields_for("images") if fields is None else fields
    rules: list[tuple[Json, Callable[[str], bool], Json]] = []
    for each in settings:
        with build.applying(each):
            name = each["name"]
            test = partial(_is_named, f"{name}") if is_literal(name) else matcher(build, name, "^", _TAG_AND_DIGEST)
            rules.append((build.own(each), test, each))
            if each.get("tagSuffix") and (each.get("newTag") or each.get("digest")):
                message = "`tagSuffix` does nothing beside `newTag` or `digest`"
                build.warn("ignored-setting", message, "remove it", each["tagSuffix"])
    hits: set[int] = set()
    seen: set[str] = set()
    matching: dict[tuple[int, str], bool] = {}
    configured = tuple(field for field in fields if field not in default_fields("images"))
    for slot, entry in build.sweep(fields):
        body = entry.body
        for path, passes in _image_paths(build, entry, fields, configured).items():
            image = old = dig(body, *path)
            if not isinstance(image, str):
                continue
            seen.add(image)
            build.spend("work", 1 + len(rules) // 2)
            for number, (rule, test, written) in enumerate(rules):
                for again in range(passes):
                    if (number, image) not in matching:
                        matching[number, image] = test(image)
                    if not matching[number, image]:
                        break
                    hits.add(number)
                    build.spend("work", 5 + len(image) // 64)
                    before, image = image, _changed(image, rule)
                    if again and image != before:
                        message = "`tagSuffix` is appended twice to the images of built-in workloads, as in kustomize"
                        build.warn("misapplied-setting", message, "use `newTag`", written.get("tagSuffix"))
            if image is not old:
                build.charge_write(body, path, image)
                body = _put_traced(body, path, image)
        if body is not entry.body:
            build.objects.set(slot, entry._replace(body=body))
    for number, (_, _, written) in enumerate(rules):
        site = position_of(written) or build.site
        if not build.took_effect(site, number in hits):
            names = sorted({parse_image(image).name for image in seen})[:500] if may_suggest(build) else []
            help = did_you_mean(written["name"], names, "remove it, or mark it with the comment `# trainops: optional`")
            build.tolerate("unmatched-image", f"no container has the image `{written['name']}`", help, site)


def _put_traced(body: Json, path: Path, image: str) -> Json:
    """`_changed` has kept the whole history, which assigning over the first image would cut short."""
    return put(put(body, path, None) if isinstance(image, Traced) else body, path, image)  # type: ignore[no-any-return]


def _is_named(name: str, image: str) -> bool:
    return fits_literal(name, image[: len(name)]) and bool(re.match(_TAG_AND_DIGEST, image[len(name) :], re.ASCII))


def _changed(image: str, rule: Json) -> str:
    name, tag, digest = parse_image(image)
    if rule.get("newTag") or rule.get("digest"):
        tag, digest = rule.get("newTag") or "", rule.get("digest") or ""
    elif rule.get("tagSuffix"):
        tag, digest = tag + rule["tagSuffix"], ""
    text = f"{Image(rule.get('newName') or name, tag, digest)}"
    source = next((rule[key] for key in _CHANGES if rule.get(key)), None)
    if source is None:
        return image
    new = derive(text, source)
    return image if text == image and position_of(new) == position_of(image) else override(image, new)


def _image_paths(
    build: Build, entry: Entry, fields: tuple[Field, ...], configured: tuple[Field, ...]
) -> dict[Path, int]:
    """With how often kustomize visits each: once in its search for containers, and once more by its fields."""
    if entry.id.kind == "CustomResourceDefinition":
        return {}
    found: list[Path] = []
    parts = parts_of(entry, build.schemas)
    if entry.id.group != TRAINER or not parts:  # Trainer's kinds have containers only where the table says
        _search(entry.body, (), found)
    passes = dict.fromkeys(found, 1)
    for field in configured if parts else fields:
        if field.is_in(entry.id):
            for path in locate(entry.body, field.steps):
                passes[path] = 2 if path in passes and not parts else 1
    for part in parts:
        holder = dig(entry.body, *part.path)
        for steps in images_of(part.anatomy):
            passes |= dict.fromkeys(locate(holder, steps, path=part.path), 1)
        for steps in pods_of(part.anatomy):
            for pod in locate(holder, steps, path=part.path):
                passes |= dict.fromkeys(_in_pod(map_at(entry.body, *pod), pod), 1)
    return passes


def _in_pod(spec: Json, path: Path) -> list[Path]:
    found: list[Path] = []
    for key in CONTAINER_LISTS:
        if key in spec:
            found += [(*path, key, index, "image") for index in range(len(list_at(spec, key)))]
    for index, volume in enumerate(list_at(spec, "volumes")):
        if isinstance(volume, dict) and "image" in volume:
            found.append((*path, "volumes", index, "image", "reference"))
    return found


def _search(value: Any, path: Path, found: list[Path]) -> None:
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if type(item) is dict:
            _search(item, (*path, key), found)
        elif type(item) is list:
            if key in CONTAINER_LISTS:
                found += [(*path, key, index, "image") for index in range(len(item))]
            _search(item, (*path, key), found)
