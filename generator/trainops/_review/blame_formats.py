"""What `blame` found, for the terminal and as JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from trainops._documents.paths import Json
from trainops._report.text import paint, printable
from trainops._review.blame import Blame, Line, Part, Setting
from trainops._review.fields import one_line
from trainops._review.json_format import place_json

_WIDEST_VALUE = 100
_HEADINGS = {"object": "{}, as generated", "pods": "Pods of {}, as predicted", "predicted": "{}, as predicted"}
_NO_FILE = {"object": "(trainops)", "pods": "(the cluster)", "predicted": "(the cluster)"}


def blame_text(blames: Sequence[Blame], colour: bool) -> str:
    """Clusters on which all is the same are shown once."""
    clusters: dict[tuple[str, str], list[str]] = {}
    for found in blames:
        destination = found.place.destination
        clusters.setdefault((destination.overlay, _body(found, colour)), []).append(destination.cluster)
    blocks = []
    for (overlay, body), names in clusters.items():
        heading = paint(printable(f"{overlay} on {', '.join(names)}"), "help", colour)
        blocks.append(f"{heading}\n{body}\n")
    return "\n".join(blocks)


def _body(found: Blame, colour: bool) -> str:
    lines = [line for part in found.parts for line in _part(part, colour)]
    if found.note:
        lines.append(f"note: {found.note}")
    return "\n".join(lines) or "  no such field"


def _part(part: Part, colour: bool) -> Iterator[str]:
    def place(setting: Setting) -> str:
        if setting.position is None:
            return _NO_FILE[part.kind]
        return printable(f"{setting.position.file}:{setting.position.line}")

    width = max(len(place(setting)) for line in part.lines for setting in line.history)
    yield paint(printable(_HEADINGS[part.kind].format(part.name)), "bold", colour)
    for line in part.lines:
        now, *overridden = line.history
        yield f"  {paint(place(now).ljust(width), 'dim', colour)}  {printable(line.field)}: {_value(now)}"
        for setting in overridden:
            yield paint(f"  {place(setting).ljust(width)}    overrode {_value(setting)}", "dim", colour)


def _value(setting: Setting) -> str:
    text = printable(one_line(setting.value))
    return text if len(text) <= _WIDEST_VALUE else f"{text[:_WIDEST_VALUE]}…"


def blame_json(blames: Sequence[Blame]) -> str:
    """Keys may be added; none is ever removed or changed within a version."""
    return json.dumps({"version": 1, "objects": list(map(_object, blames))}, indent=2) + "\n"


def _object(found: Blame) -> Json:
    values = [_line(part, line) for part in found.parts for line in part.lines]
    return place_json(found.place) | {"note": found.note or None, "values": values}


def _line(part: Part, line: Line) -> Json:
    now, *overridden = map(_setting, line.history)
    return {"in": part.kind, "name": part.name, "field": line.field, **now, "overrode": overridden}


def _setting(setting: Setting) -> Json:
    position = setting.position._asdict() if setting.position else {"file": None, "line": None, "column": None}
    return {"value": setting.value} | position
