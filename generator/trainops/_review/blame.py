"""`blame`: the file and line that set each value, read from the traced replay."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from trainops._documents.origins import Origin, Traced, plain
from trainops._documents.paths import Path, dig
from trainops._documents.patterns import matches
from trainops._documents.resources import Identity, Resource, resource
from trainops._findings import InputError, Position, UsageError
from trainops._output.manifests import with_wave
from trainops._pipeline.check_overlay import CheckedOverlay
from trainops._pipeline.run import Request, evaluate, select_destinations
from trainops._pipeline.workspace import Workspace
from trainops._predict.dispatch import predict
from trainops._predict.model.workload import Workload
from trainops._project.model import Destination
from trainops._review.compare import stem
from trainops._review.fields import below, item_label, list_key
from trainops._review.jobs import is_job
from trainops._review.model import Place
from trainops._text import did_you_mean, listed

Steps = tuple[tuple[str, ...], ...]  # for each step of a path, the names that it goes by


class Setting(NamedTuple):
    value: Any
    position: Position | None  # None: no file of the project set it


class Line(NamedTuple):
    """A value, then each that it took the place of, the latest first."""

    field: str
    history: tuple[Setting, ...]
    steps: Steps


class Part(NamedTuple):
    kind: str  # object, pods, or predicted
    name: str
    lines: tuple[Line, ...]


class Blame(NamedTuple):
    place: Place
    parts: tuple[Part, ...]
    note: str


def blame(
    workspace: Workspace, title: str, field: str, clusters: Sequence[str], overlays: Sequence[str], namespace: str
) -> list[Blame]:
    """One for each cluster that has the object. Raises UsageError, and InputError if it may be in a broken overlay."""
    destinations = select_destinations(workspace, clusters, overlays)
    places = _located(workspace, list(workspace.overlays if destinations is None else destinations), title, namespace)
    inspect = partial(_blame, places[0].identity)
    verdicts = evaluate(
        workspace, Request(tuple(place.destination for place in places), jobs=1, inspect=inspect)
    ).verdicts
    whole: list[Blame] = [verdict.inspected for verdict in verdicts.values()]
    wanted = _steps_of(field)
    found = [_narrowed(each, wanted) for each in whole]
    if not any(each.parts for each in found):
        lines = (line for each in whole for part in each.parts for line in part.lines)
        known = {name for line in lines for names in line.steps for name in names}
        unknown = next((step for step in wanted if step not in known), "")
        hint = did_you_mean(unknown, known, "leave the field out to see them all")
        note = found[0].note and f" ({found[0].note})"
        raise UsageError(f"{places[0].title} has no field `{field}`{note}; {hint}")
    return found


def _located(workspace: Workspace, destinations: Sequence[Destination], title: str, namespace: str) -> list[Place]:
    kind, _, name = title.rpartition("/")
    everything = [
        Place(destination, identity)
        for destination in destinations
        for identity in workspace.composed(destination).objects
    ]
    candidates = [
        place
        for place in everything
        if kind.lower() in ("", place.identity.kind.lower()) and namespace in ("", place.identity.namespace)
    ]
    # A generated name ends in a hash that the sources do not have.
    places = [each for each in candidates if each.identity.name == name] or [
        each for each in candidates if stem(each.identity.name) == name
    ]
    if not places:
        compositions = [workspace.composed(destination).composition for destination in destinations]
        if faults := [finding for each in compositions if each.failed for finding in each.findings]:
            raise InputError(*faults)
        names = {place.title if kind else place.identity.name for place in everything}
        hint = did_you_mean(title, names - {title}, "name it as Kind/name, and check --cluster, --overlay and -n")
        raise UsageError(f"no overlay generates `{title}`{namespace and f' in `{namespace}`'}; {hint}")
    for remedy, choices in (
        ("write Kind/name", {each.title for each in places}),
        ("choose with --namespace", {each.identity.namespace for each in places}),
    ):
        if len(choices) > 1:
            raise UsageError(f"`{title}` names several objects; {remedy}: {listed(sorted(choices), 8)}")
    return [each for each in places if each.identity == places[0].identity]


def _blame(identity: Identity, checked: CheckedOverlay) -> Blame | None:
    """None for an overlay that is only checked because the object's own depends on it."""
    written = next((each for each in checked.written if each.identity == identity), None)
    if written is None:
        return None
    workload = next((each for each in checked.workloads if each.owner.identity == identity), None)
    note = ""
    if written is not checked.workspace.composed(checked.destination).objects.get(identity):
        note = "it is kept as it was generated, so its sources have no say"
        workload = predict(written, checked.view.target).workload
    elif is_job(identity) and not (workload and workload.pod_sets):
        note = "its pods cannot be predicted: `trainops validate` says why"
    traced = with_wave(resource(written.trace(), written.trace))
    parts = [Part("object", written.title, tuple(_lines(traced, "", (), None)))]
    if workload and not workload.hypothetical:
        parts += _predicted(workload)
    return Blame(Place(checked.destination, identity), tuple(parts), note)


def _predicted(workload: Workload) -> Iterator[Part]:
    templates: list[Any] = []
    traces: dict[Identity, Any] = {}

    def traced(holder: Resource) -> Any:
        if holder.identity not in traces:
            traces[holder.identity] = holder.trace()
        return traces[holder.identity]

    for pods in workload.pod_sets:
        holder = traced(pods.holder)
        templates.append(dig(holder, *pods.path))
        # The whole path counts too, so that a finding's `field` can be looked up.
        yield Part("pods", pods.name, tuple(_lines(templates[-1], "", _steps_to(holder, pods.path), None)))
    for each in workload.objects:
        yield Part("predicted", each.title, tuple(_lines(traced(each), "", (), None, templates)))


def _lines(value: Any, field: str, steps: Steps, key: Any, skip: Sequence[Any] = ()) -> Iterator[Line]:
    """`key` holds the value, and speaks for one that cannot carry an origin."""
    if any(value is each for each in skip):
        return
    speaker = value if isinstance(value, str | int | float) and not isinstance(value, bool) else key
    origin = speaker.origin if isinstance(speaker, Traced) else None
    # A map or list with content gets a line of its own only if it replaced another whole.
    if not (value and isinstance(value, dict | list)) or (origin and origin.overrode and origin.overrode.value):
        yield Line(field, _history(plain(value), origin), steps)
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _lines(item, below(field, f"{name}"), (*steps, (f"{name}",)), name, skip)
    elif isinstance(value, list):
        for item, names in zip(value, _item_names(value), strict=True):
            yield from _lines(item, f"{field}[{names[0]}]", (*steps, names), None, skip)


def _item_names(items: list[Any]) -> list[tuple[str, ...]]:
    if key := list_key(items):
        return [(item_label(key, item[key]), f"{key}={item[key]}", f"{at}") for at, item in enumerate(items)]
    return [(f"{at}",) for at in range(len(items))]


def _steps_to(document: Any, path: Path) -> Steps:
    return tuple(
        _item_names(dig(document, *path[:depth]))[step] if isinstance(step, int) else (step,)
        for depth, step in enumerate(path)
    )


def _history(value: Any, origin: Origin | None) -> tuple[Setting, ...]:
    history = [Setting(value, origin.position if origin else None)]
    while origin and origin.overrode:
        value, origin = origin.overrode
        history.append(Setting(value, origin.position if origin else None))
    return tuple(history)


def _steps_of(field: str) -> list[str]:
    return [bracketed or bare for bracketed, bare in re.findall(r"\[([^\]]+)\]|([^.\[\]]+)", field)]


def _narrowed(whole: Blame, wanted: Sequence[str]) -> Blame:
    """The lines whose path has the wanted steps, one after another, anywhere in it."""

    def has(steps: Steps) -> bool:
        return any(
            all(any(matches(name, step) for name in names) for names, step in zip(steps[at:], wanted, strict=False))
            for at in range(len(steps) - len(wanted) + 1)
        )

    parts = (part._replace(lines=tuple(line for line in part.lines if has(line.steps))) for part in whole.parts)
    return whole._replace(parts=tuple(part for part in parts if part.lines))
