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
    clusters: dict[tuple[str, ...], list[str]] = {}
    for (destination, _), parts, note in blames:
        lines = [line for part in parts for line in _part(part, colour)] + [f"note: {note}"] * bool(note)
        clusters.setdefault((destination.overlay, *(lines or ["  no such field"])), []).append(destination.cluster)
    return "\n".join(
        "".join(f"{line}\n" for line in (paint(printable(f"{overlay} on {', '.join(names)}"), "help", colour), *lines))
        for (overlay, *lines), names in clusters.items()
    )


def _part(part: Part, colour: bool) -> Iterator[str]:
    def place(setting: Setting) -> str:
        return printable(
            f"{setting.position.file}:{setting.position.line}" if setting.position else _NO_FILE[part.kind]
        )

    width = max(len(place(setting)) for line in part.lines for setting in line.history)
    yield paint(printable(_HEADINGS[part.kind].format(part.name)), "bold", colour)
    for field, (now, *earlier), _ in part.lines:
        yield f"  {paint(f'{place(now):{width}}', 'dim', colour)}  {printable(field)}: {_value(now)}"
        yield from (paint(f"  {place(each):{width}}    overrode {_value(each)}", "dim", colour) for each in earlier)


def _value(setting: Setting) -> str:
    text = printable(one_line(setting.value))
    return text if len(text) <= _WIDEST_VALUE else f"{text[:_WIDEST_VALUE]}…"


def blame_json(blames: Sequence[Blame]) -> str:
    """Keys may be added; none is ever removed or changed within a version."""
    objects = [
        place_json(place)
        | {"note": note or None, "values": [_line(part, line) for part in parts for line in part.lines]}
        for place, parts, note in blames
    ]
    return json.dumps({"version": 1, "objects": objects}, indent=2) + "\n"


def _line(part: Part, line: Line) -> Json:
    now, *earlier = (
        {"value": value} | (position._asdict() if position else dict.fromkeys(("file", "line", "column")))
        for value, position in line.history
    )
    return {"in": part.kind, "name": part.name, "field": line.field, **now, "overrode": earlier}
