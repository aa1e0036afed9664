"""A file's new text. Documents that do not change keep their bytes."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import yaml

from trainops._documents.origins import plain
from trainops._documents.paths import Json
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
        bodies = [each for old, new in zip(documents, successors, strict=True) for each in new or [old]]
        whole = bodies[0] if len(bodies) == 1 else {"apiVersion": "v1", "kind": "List", "items": bodies}
        return json.dumps(plain(whole), indent=2, ensure_ascii=False) + "\n"
    parts, done = [], 0
    for (start, end, line), old, new in zip(_spans(text), documents, successors, strict=True):
        if new:
            fresh = render(Document(text[start:end].replace("\r\n", "\n"), line, old, new))
            before = text[done:start]
            opened = start > 0 and text[start - 1] not in "\r\n"  # the document began on the line of its `---`
            fresh = "\n" * opened + fresh
            parts += [before, fresh.replace("\n", "\r\n") if "\r\n" in text else fresh]
            done = end
    return "".join(parts) + text[done:]


def _successors(document: Any, replace: Replace) -> list[Any] | None:
    """As `flatten` does, this looks into lists."""
    listed = isinstance(document, dict) and f"{document.get('kind')}".endswith("List") and "items" in document
    if not (listed or isinstance(document, list)):
        return replace(document) if document is not None else None
    items = (document["items"] or []) if listed else document
    new = [_successors(item, replace) for item in (items if isinstance(items, list) else ())]
    if not any(new):
        return None
    flat = [each for item, successors in zip(items, new, strict=True) for each in successors or [item]]
    return [{**document, "kind": "List", "apiVersion": "v1", "items": flat} if listed else flat]


def _spans(text: str) -> Iterator[tuple[int, int, int]]:
    """Where each document that is not empty starts and ends, and on which line. Comments above it lie outside."""
    events: Iterator[Any] = iter(yaml.parse(text, yaml.SafeLoader))
    for event in events:
        if isinstance(event, yaml.DocumentStartEvent):
            first = next(events)
            end: Any = next(each for each in events if isinstance(each, yaml.DocumentEndEvent))
            mark = first.start_mark
            indented = not text[mark.index - mark.column : mark.index].strip()
            start, stop = mark.index - mark.column * indented, end.start_mark.index
            if not isinstance(first, yaml.ScalarEvent) or parse(text[start:stop], "").documents:
                yield start, stop, mark.line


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
