"""`images`."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from trainops._compose import costs
from trainops._compose.build import Build
from trainops._compose.builtin_kinds import default_fields
from trainops._compose.custom_kinds import images_of, parts_of, pods_of
from trainops._compose.field_specs import Field, locate
from trainops._compose.objects import Entry
from trainops._compose.references import followed
from trainops._compose.regex import fits_literal, is_literal, matcher
from trainops._compose.targets import may_suggest
from trainops._documents.origins import Traced, derive, override, position_of
from trainops._documents.paths import Json, Path, children, dig, list_at, map_at, put, replaced
from trainops._k8s.images import Image, mirrored, parse_image
from trainops._k8s.kinds import TRAINER
from trainops._k8s.pods import CONTAINER_LISTS
from trainops._text import did_you_mean

_TAG = r"(?:[\w.{}-]|\$\{matrix\.)*"  # as kustomize has it, or with the placeholder of a Sweep
_TAG_AND_DIGEST = f"(:{_TAG})?(@sha256:{_TAG})?$"
_CHANGES = ("newName", "newTag", "digest", "tagSuffix")
_MOST_COMPARED = 500


class _Rule(NamedTuple):
    """An entry of `images`."""

    written: Json  # with its origins
    change: Json  # ready to be written into an object
    matches: Callable[[str], bool]


def set_images(build: Build, settings: list[Json], fields: tuple[Field, ...] | None = None) -> None:
    if fields is None:
        fields = build.fields_for("images")
    rules = []
    for written in settings:
        with build.applying(written):
            rules.append(_read_rule(build, written))
    rewriter = _Rewriter(build, rules)
    configured = tuple(field for field in fields if field not in default_fields("images"))
    for slot, entry in build.sweep(fields):
        body = entry.body
        for path, passes in _image_paths(build, entry, fields, configured).items():
            old = dig(body, *path)
            if isinstance(old, str) and (new := rewriter.rewrite(old, passes)) is not old:
                build.charge_write(body, path, new)
                body = _put_traced(body, path, new)
        if body is not entry.body:
            build.objects.set(slot, entry._replace(body=body))
    rewriter.report_unmatched()


def mirror_images(build: Build) -> None:
    """The cluster's `registryMirrors`. The line to edit for an image stays the one that names it."""
    if not build.options.mirrors:
        return
    fields = build.fields_for("images")
    configured = tuple(field for field in fields if field not in default_fields("images"))
    for slot, entry in build.sweep(fields):
        body = entry.body
        for path in _image_paths(build, entry, fields, configured):
            old = dig(body, *path)
            if isinstance(old, str) and (new := mirrored(old, build.options.mirrors)) != old:
                body = _put_traced(body, path, followed(old, new))
        if body is not entry.body:
            build.objects.set(slot, entry._replace(body=body))


def _read_rule(build: Build, written: Json) -> _Rule:
    name = written["name"]
    matches: Callable[[str], bool]
    if is_literal(name):
        matches = partial(_is_named, f"{name}")
    else:
        matches = matcher(build, name, "^", _TAG_AND_DIGEST)
    if written.get("tagSuffix") and (written.get("newTag") or written.get("digest")):
        message = "`tagSuffix` does nothing beside `newTag` or `digest`"
        build.warn("ignored-setting", message, "remove it", written["tagSuffix"])
    return _Rule(written, build.own(written), matches)


class _Rewriter:
    """Applies the rules of one `images` field, and remembers which of them matched."""

    def __init__(self, build: Build, rules: list[_Rule]) -> None:
        self.build = build
        self.rules = rules
        self.seen: set[str] = set()
        self.matched_rules: set[int] = set()
        self.answers: dict[tuple[int, str], bool] = {}  # by rule and image, since many jobs share an image

    def rewrite(self, image: str, passes: int) -> str:
        self.seen.add(image)
        self.build.work(1 + len(self.rules) // costs.IMAGE_RULES_TRIED)
        for number, rule in enumerate(self.rules):
            for repeat in range(passes):
                if not self._matches(number, image):
                    break
                self.matched_rules.add(number)
                self.build.work(costs.IMAGE_CHANGE + len(image) // costs.CHARACTERS_COPIED)
                before, image = image, _changed(image, rule.change)
                if repeat and image != before:
                    message = "`tagSuffix` is appended twice to the images of built-in workloads, as in kustomize"
                    self.build.warn("misapplied-setting", message, "use `newTag`", rule.written.get("tagSuffix"))
        return image

    def _matches(self, number: int, image: str) -> bool:
        if (number, image) not in self.answers:
            self.answers[number, image] = self.rules[number].matches(image)
        return self.answers[number, image]

    def report_unmatched(self) -> None:
        build = self.build
        for number, rule in enumerate(self.rules):
            site = position_of(rule.written) or build.site
            if build.took_effect(site, number in self.matched_rules):
                continue
            name = rule.written["name"]
            help = "remove it, or mark it with the comment `# trainops: optional`"
            if may_suggest(build):
                present = sorted({parse_image(image).name for image in self.seen})
                help = did_you_mean(name, present[:_MOST_COMPARED], help)
            build.tolerate("unmatched-image", f"no container has the image `{name}`", help, site)


def _put_traced(body: Json, path: Path, image: str) -> Json:
    """`_changed` has kept the whole history, which assigning over the first image would cut short."""
    if isinstance(image, Traced):
        body = put(body, path, None)
    return replaced(body, path, image)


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
    if text == image and position_of(new) == position_of(image):
        return image
    return override(image, new)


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
    if not parts:
        for path in _located(entry, fields):
            passes[path] = min(passes.get(path, 0) + 1, 2)
        return passes
    passes |= dict.fromkeys(_located(entry, configured), 1)
    for part in parts:
        holder = dig(entry.body, *part.path)
        for steps in images_of(part.anatomy):
            passes |= dict.fromkeys(locate(holder, steps, path=part.path), 1)
        for steps in pods_of(part.anatomy):
            for pod in locate(holder, steps, path=part.path):
                passes |= dict.fromkeys(_in_pod(map_at(entry.body, *pod), pod), 1)
    return passes


def _located(entry: Entry, fields: tuple[Field, ...]) -> list[Path]:
    return [path for field in fields if field.is_in(entry.id) for path in locate(entry.body, field.steps)]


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
    for key, item in children(value):
        if type(item) is dict:
            _search(item, (*path, key), found)
        elif type(item) is list:
            if key in CONTAINER_LISTS:
                found += [(*path, key, index, "image") for index in range(len(item))]
            _search(item, (*path, key), found)
