"""Changed fields as the lines of a diff."""

from __future__ import annotations

import difflib
import json
from collections.abc import Iterator

from trainops._review.fields import FieldChange, one_line

_MOST_IN_A_LINE = 100


def diff_lines(change: FieldChange) -> Iterator[str]:
    """Each starts with `@`, `-` or `+`."""
    yield f"@ {change.field}"
    old, new = _value_lines(change.before, change), _value_lines(change.after, change)
    if old == new:  # such as a Secret's hidden values
        yield from _replacement(old, new)
        return
    unit = "item" if (change.after or "").startswith("[") else "line"
    edits = difflib.SequenceMatcher(None, old, new).get_opcodes()
    for tag, old_start, old_end, new_start, new_end in edits:
        if tag == "equal":
            continue
        if len(edits) > 1:
            yield f"@   at {unit} {new_start + 1}"
        yield from _replacement(old[old_start:old_end], new[new_start:new_end])


def _replacement(old: list[str], new: list[str]) -> list[str]:
    return [f"- {line}" for line in old] + [f"+ {line}" for line in new]


def _value_lines(text: str | None, change: FieldChange) -> list[str]:
    """A script goes by lines, and a long list by items, so that only what differs is shown."""
    if text is None:
        return []
    value = json.loads(text)
    sides = (change.before or "", change.after or "")
    if isinstance(value, str) and any(map(_is_multiline, sides)):
        return value.split("\n")
    if value and isinstance(value, list) and max(map(len, sides)) > _MOST_IN_A_LINE:
        return list(map(one_line, value))
    return [one_line(value)]


def _is_multiline(json_text: str) -> bool:
    return json_text.startswith('"') and "\n" in json.loads(json_text)
