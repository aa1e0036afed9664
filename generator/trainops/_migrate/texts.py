"""A file's new text. Documents that do not change keep their bytes."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import yaml

from trainops._documents.origins import plain
from trainops._documents.paths import Json, list_at
from trainops._documents.reader import parse
from trainops._documents.writer import dump_all


class Document(NamedTuple):
    text: str
    line: int  # how many lines of the file come before it
    old: Any  # traced
    new: list[Any]  # traced; what takes its place


Replace = Callable[[Json], list[Json] | None]  # an object's successors; None if it stays
Render = Callable[[Document], str]


def plainly(document: Document) -> str:
    return dump_all(plain(document.new))


def rewritten(text: str, documents: list[Any], replace: Replace, render: Render, path: str) -> str:
    """`documents` are those of `text`, traced."""
    successors = [_successors(document, replace) for document in documents]
    if not any(successors):
        return text
    if path.lower().endswith(".json"):
        return _as_json(_replaced(documents, successors))
    parts = []
    copied_to = 0
    for (start, end, line), old, new in zip(_spans(text), documents, successors, strict=True):
        if not new:
            continue
        rendered = render(Document(text[start:end].replace("\r\n", "\n"), line, old, new))
        if start > 0 and text[start - 1] not in "\r\n":  # the document began on the line of its `---`
            rendered = f"\n{rendered}"
        if "\r\n" in text:
            rendered = rendered.replace("\n", "\r\n")
        parts += [text[copied_to:start], rendered]
        copied_to = end
    return "".join(parts) + text[copied_to:]


def _as_json(bodies: list[Any]) -> str:
    document = bodies[0]
    if len(bodies) > 1:
        document = {"apiVersion": "v1", "kind": "List", "items": bodies}
    return json.dumps(plain(document), indent=2, ensure_ascii=False) + "\n"


def _successors(document: Any, replace: Replace) -> list[Any] | None:
    """What takes a document's place; None if it stays. As `flatten` does, this looks into lists."""
    if document is None:
        return None
    is_list_object = isinstance(document, dict) and str(document.get("kind")).endswith("List") and "items" in document
    if is_list_object:
        items = list_at(document, "items")
    elif isinstance(document, list):
        items = document
    else:
        return replace(document)
    successors = [_successors(item, replace) for item in items]
    if not any(successors):
        return None
    if is_list_object:
        return [{**document, "kind": "List", "apiVersion": "v1", "items": _replaced(items, successors)}]
    return [_replaced(items, successors)]


def _replaced(items: list[Any], successors: list[list[Any] | None]) -> list[Any]:
    result = []
    for item, new in zip(items, successors, strict=True):
        result += new or [item]
    return result


def _spans(text: str) -> Iterator[tuple[int, int, int]]:
    """Where each document that is not empty starts and ends, and on which line. Comments above it lie outside."""
    events: Iterator[Any] = iter(yaml.parse(text, yaml.SafeLoader))
    for event in events:
        if not isinstance(event, yaml.DocumentStartEvent):
            continue
        first = next(events)
        last: Any = next(later for later in events if isinstance(later, yaml.DocumentEndEvent))
        start = first.start_mark.index
        end = last.start_mark.index
        line_start = start - first.start_mark.column
        if text[line_start:start].isspace():  # its indentation belongs to it
            start = line_start
        is_empty = isinstance(first, yaml.ScalarEvent) and not parse(text[start:end], "").documents
        if not is_empty:
            yield start, end, first.start_mark.line


def comments(text: str) -> list[str]:
    """Every comment, in order: a `#` between two tokens, or after the header of a block of text."""
    found, done = [], 0
    for token in yaml.scan(text, yaml.SafeLoader):
        start, end = token.start_mark.index, token.end_mark.index
        if isinstance(token, yaml.ScalarToken) and token.style in ("|", ">"):
            start += len(text[start:end].partition("\n")[0])
        found += re.findall(r"#[^\r\n]*", text[done:start])
        done = max(done, end)
    return [comment.rstrip() for comment in found]
