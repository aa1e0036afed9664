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
    request = Request(tuple(place.destination for place in places), jobs=1, inspect=partial(_blame, places[0].identity))
    whole: list[Blame] = [overlay.inspected for overlay in evaluate(workspace, request).overlays.values()]
    wanted = _steps_of(field)
    narrowed = [_narrowed(found, wanted) for found in whole]
    if not any(found.parts for found in narrowed):
        raise _no_such_field(whole, field)
    return narrowed


def _no_such_field(whole: Sequence[Blame], field: str) -> UsageError:
    lines = [line for found in whole for part in found.parts for line in part.lines]
    known = {name for line in lines for names in line.steps for name in names}
    unknown = next((step for step in _steps_of(field) if step not in known), "")
    hint = did_you_mean(unknown, known, "leave the field out to see them all")
    note = whole[0].note and f" ({whole[0].note})"
    return UsageError(f"{whole[0].place.title} has no field `{field}`{note}; {hint}")


def _located(workspace: Workspace, destinations: Sequence[Destination], title: str, namespace: str) -> list[Place]:
    """One object, on each cluster that has it."""
    everything = [
        Place(destination, identity)
        for destination in destinations
        for identity in workspace.composed(destination).objects
    ]
    places = _named(everything, title, namespace)
    if not places:
        _raise_if_broken(workspace, destinations)
        raise _no_such_object(everything, title, namespace)
    _require_one(title, "write Kind/name", {place.title for place in places})
    _require_one(title, "choose with --namespace", {place.identity.namespace for place in places})
    return [place for place in places if place.identity == places[0].identity]


def _named(places: Sequence[Place], title: str, namespace: str) -> list[Place]:
    kind, _, name = title.rpartition("/")
    candidates = [
        place
        for place in places
        if kind.lower() in ("", place.identity.kind.lower()) and namespace in ("", place.identity.namespace)
    ]
    exact = [place for place in candidates if place.identity.name == name]
    # A generated name ends in a hash that the sources do not have.
    return exact or [place for place in candidates if stem(place.identity.name) == name]


def _raise_if_broken(workspace: Workspace, destinations: Sequence[Destination]) -> None:
    compositions = [workspace.composed(destination).composition for destination in destinations]
    findings = [finding for composition in compositions if composition.failed for finding in composition.findings]
    if findings:
        raise InputError(*findings)


def _no_such_object(places: Sequence[Place], title: str, namespace: str) -> UsageError:
    has_kind = bool(title.rpartition("/")[0])
    names = {place.title if has_kind else place.identity.name for place in places}
    hint = did_you_mean(title, names - {title}, "name it as Kind/name, and check --cluster, --overlay and -n")
    where = namespace and f" in `{namespace}`"
    return UsageError(f"no overlay generates `{title}`{where}; {hint}")


def _require_one(title: str, remedy: str, choices: set[str]) -> None:
    if len(choices) > 1:
        raise UsageError(f"`{title}` names several objects; {remedy}: {listed(sorted(choices), 8)}")


def _blame(identity: Identity, checked: CheckedOverlay) -> Blame | None:
    """None for an overlay that is only checked because the object's own depends on it."""
    written = next((found for found in checked.written if found.identity == identity), None)
    if written is None:
        return None
    workload = next((found for found in checked.workloads if found.owner.identity == identity), None)
    note = ""
    if all(written is not source for source in checked.view.resources):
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
    for created in workload.objects:
        yield Part("predicted", created.title, tuple(_lines(traced(created), "", (), None, templates)))


def _lines(value: Any, field: str, steps: Steps, key: Any, skip: Sequence[Any] = ()) -> Iterator[Line]:
    """`key` is the one that holds the value. `skip` has the values that are shown elsewhere."""
    if any(value is shown for shown in skip):
        return
    origin = _origin(value, key)
    has_content = value and isinstance(value, dict | list)
    replaced_another = origin and origin.overrode and origin.overrode.value
    if replaced_another or not has_content:
        yield Line(field, _history(plain(value), origin), steps)
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _lines(item, below(field, f"{name}"), (*steps, (f"{name}",)), name, skip)
    elif isinstance(value, list):
        for item, names in zip(value, _item_names(value), strict=True):
            yield from _lines(item, f"{field}[{names[0]}]", (*steps, names), None, skip)


def _origin(value: Any, key: Any) -> Origin | None:
    """Only strings and numbers carry an origin. Any other value goes by that of its key."""
    is_traceable = isinstance(value, str | int | float) and not isinstance(value, bool)
    carrier = value if is_traceable else key
    return carrier.origin if isinstance(carrier, Traced) else None


def _item_names(items: list[Any]) -> list[tuple[str, ...]]:
    key = list_key(items)
    if key:
        return [(item_label(key, item[key]), f"{key}={item[key]}", f"{at}") for at, item in enumerate(items)]
    return [(f"{at}",) for at in range(len(items))]


def _steps_to(document: Any, path: Path) -> Steps:
    steps: list[tuple[str, ...]] = []
    for step in path:
        steps.append(_item_names(document)[step] if isinstance(step, int) else (step,))
        document = dig(document, step)
    return tuple(steps)


def _history(value: Any, origin: Origin | None) -> tuple[Setting, ...]:
    history = [Setting(value, origin.position if origin else None)]
    while origin and origin.overrode:
        value, origin = origin.overrode
        history.append(Setting(plain(value), origin.position if origin else None))
    return tuple(history)


def _steps_of(field: str) -> list[str]:
    return [bracketed or bare for bracketed, bare in re.findall(r"\[([^\]]+)\]|([^.\[\]]+)", field)]


def _narrowed(whole: Blame, wanted: Sequence[str]) -> Blame:
    """The lines whose path has the wanted steps, one after another, anywhere in it."""
    parts = []
    for part in whole.parts:
        lines = tuple(line for line in part.lines if _contains(line.steps, wanted))
        if lines:
            parts.append(part._replace(lines=lines))
    return whole._replace(parts=tuple(parts))


def _contains(steps: Steps, wanted: Sequence[str]) -> bool:
    starts = range(len(steps) - len(wanted) + 1)
    return any(all(map(_goes_by, steps[start:], wanted)) for start in starts)


def _goes_by(names: tuple[str, ...], pattern: str) -> bool:
    return any(matches(name, pattern) for name in names)
