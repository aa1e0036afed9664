"""Sweep: one job for each point of a matrix, in place of the job that is their template."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from trainops._compose.budget import size_of
from trainops._compose.build import Build
from trainops._compose.field_specs import with_pairs
from trainops._compose.log import finding, refuse
from trainops._compose.objects import Entry
from trainops._compose.placement import is_here
from trainops._compose.references import followed
from trainops._compose.targets import Target
from trainops._compose.transformers.matrix import Point, label_value, point_name, points_of, spelt
from trainops._documents.origins import derive, key_in
from trainops._documents.paths import Json, Path, dig, leaves, map_at, put
from trainops._k8s.kinds import JOB_KINDS
from trainops._project.placement import ANNOTATION, placement_of
from trainops._project.sweeps import SWEEP_LABEL, VALUE_LABEL_PREFIX
from trainops._text import did_you_mean

RULE = "unknown-matrix-key"
_PLACEHOLDER = re.compile(r"\$\{matrix\.([^}]*)\}")
_GITHUB_PLACEHOLDER = re.compile(r"\$\{\{\s*matrix\.([\w-]+)\s*\}\}")
_MAPS_OF_TEXT = ("labels", "annotations", "nodeSelector")


def apply_sweep(build: Build, sweep: Json) -> None:
    points = points_of(sweep)
    build.log.may_have_placeholders = True
    target = Target(build, sweep["target"])
    slots = [slot for slot in target.slots() if _is_job(build.objects.slots[slot]) or sweep["target"].get("kind")]
    if not build.took_effect(build.site, bool(slots)):
        message = f"the target `{target.describe()}` matches no job"
        build.tolerate("unmatched-patch", message, target.suggestion(), build.site)
    is_for_this_cluster = is_here(build, sweep)
    for slot in slots:
        template = build.visit(slot)
        if is_for_this_cluster:
            build.objects.remove(slot)
            _add_points(build, sweep, template, points)
        else:
            build.objects.set(slot, template._replace(swept_elsewhere=True))
        if not build.options.cluster and placement_of(sweep) is not None:
            build.objects.add(template._replace(swept_elsewhere=True))  # for the Sweep of another cluster


def _is_job(entry: Entry) -> bool:
    return (entry.id.group, entry.id.kind) in JOB_KINDS


def _add_points(build: Build, sweep: Json, template: Entry, points: list[Point]) -> None:
    for path in _placeholder_paths(template.body, _GITHUB_PLACEHOLDER):
        text = dig(template.body, *path)
        key = _GITHUB_PLACEHOLDER.findall(text)[0]
        refuse(RULE, "a Sweep does not fill in `${{ }}`", f"write `${{matrix.{key}}}`", text)
    paths = list(_placeholder_paths(template.body))
    _check_keys(build, sweep, [dig(template.body, *path) for path in paths], points)
    build.grow(size_of(template.body) * len(points))
    texts = {path for path in paths if _takes_only_text(build, template, path)}
    stem = _PLACEHOLDER.sub("", template.id.name).strip("-.")
    names: dict[str, Point] = {}
    for point in points:
        body = template.body
        for path in paths:
            body = put(body, path, _filled(build, dig(body, *path), point, as_text=path in texts))
        name = point_name(stem, point)
        if names.setdefault(name, point) is not point:
            message = f"two points of the Sweep would be named `{name}`"
            refuse("duplicate-object", message, "spell one of their values otherwise", point)
        body = put(body, ("metadata", "name"), followed(template.body["metadata"]["name"], name))
        body = with_pairs(body, ("metadata", "labels"), _labels(build, sweep, point))
        if not build.options.cluster and placement_of(sweep) is not None:
            body = with_pairs(body, ("metadata", "annotations"), {ANNOTATION: build.own(placement_of(sweep))})
        identity = build.objects.identify(body)
        edits = (*template.edits, build.site)
        build.add(template._replace(body=body, id=identity, earlier=template.ids, edits=edits, swept_elsewhere=False))


def _placeholder_paths(body: Json, placeholder: re.Pattern[str] = _PLACEHOLDER) -> Iterator[Path]:
    for path in leaves(body):
        value = dig(body, *path)
        if isinstance(value, str) and placeholder.search(value):
            yield path


def _check_keys(build: Build, sweep: Json, texts: list[str], points: list[Point]) -> None:
    used = set()
    for text in texts:
        for key in _PLACEHOLDER.findall(text):
            used.add(key)
            lacking = [point for point in points if key not in point]
            if len(lacking) == len(points):
                help = did_you_mean(key, points[0], "add that key to the Sweep's `matrix`")
                refuse(RULE, f"the Sweep has no key `{key}`", help, text)
            if lacking:
                refuse(RULE, f"this point has no `{key}`, which the job uses", "give it a value", lacking[0])
    for key in map_at(sweep, "matrix").keys() - used:
        message = f"the job does not use `{key}`, so points that differ only in that run alike"
        build.warn("ignored-setting", message, f"write `${{matrix.{key}}}` in the job", key_in(sweep["matrix"], key))


def _takes_only_text(build: Build, entry: Entry, path: Path) -> bool:
    kind = build.schemas.kind(entry.id.api_version, entry.id.kind)
    node = kind.root.at(path) if kind else None
    if node is not None and node.type != "any":
        return node.type == "string"
    return len(path) > 1 and (path[-2] in (*_MAPS_OF_TEXT, "args", "command") or path[-1] == "value")


def _filled(build: Build, text: str, point: Point, as_text: bool) -> Any:
    """A whole value is blamed on the matrix, and a text around one on the template."""
    whole = _PLACEHOLDER.fullmatch(text)
    if whole is None:
        return followed(text, _PLACEHOLDER.sub(lambda placeholder: spelt(point[placeholder[1]]), text))
    value = point[whole[1]]
    if as_text:
        return build.own(derive(spelt(value), key_in(point, whole[1]) if isinstance(value, bool) else value))
    return build.own(value)


def _labels(build: Build, sweep: Json, point: Point) -> Json:
    labels = {derive(VALUE_LABEL_PREFIX + key, key): derive(label_value(point[key]), point[key]) for key in point}
    if name := dig(sweep, "metadata", "name"):
        labels[derive(SWEEP_LABEL, name)] = derive(label_value(name), name)
    return build.own(labels)


def check_leftover_placeholders(build: Build) -> None:
    """A job that still has one is the template of a Sweep on other clusters, or else of none."""
    if not build.log.may_have_placeholders:
        return
    for slot, entry in list(build.objects.slots.items()):
        if not (_is_job(entry) or entry.swept_elsewhere):
            continue
        path = next(_placeholder_paths(entry.body), None)
        if entry.swept_elsewhere and (path or not build.options.cluster):
            build.objects.remove(slot)
        elif path and not build.log.incomplete:
            text = dig(entry.body, *path)
            message = f"no Sweep fills in `${{matrix.{_PLACEHOLDER.findall(text)[0]}}}`"
            help = "list a Sweep that targets this job under `transformers`, after whatever writes the placeholder"
            build.report(finding(RULE, message, help, text))
