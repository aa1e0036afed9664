"""Writes a migrated document in the style of the old one, and with its comments. This needs ruamel.yaml."""

from __future__ import annotations

import copy
import io
import re
import warnings
from collections import Counter
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from trainops._documents.origins import plain, position_of
from trainops._documents.reader import parse
from trainops._documents.writer import scalar
from trainops._findings import InputError, Position
from trainops._migrate.texts import Document, comments, plainly


def with_comments(document: Document) -> str:
    """No comment is lost: one whose field is gone goes to the top. Nor is the meaning ever left to the library."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of YAML 1.1 spellings, which are read back below
            text = _styled(document)
        faithful = parse(text, "", "server").documents == plain(document.new)
    except (YAMLError, InputError, ValueError, TypeError):
        faithful = False
    if not faithful:
        text = plainly(document)
    orphans = Counter(comments(document.text)) - Counter(comments(text))
    return "".join(f"{comment}\n" for comment in orphans.elements()) + text


def _styled(document: Document) -> str:
    library = YAML()
    library.preserve_quotes, library.width = True, 1 << 20
    library.representer.ignore_aliases = lambda _: True
    # Dashes stand either under their key or further in.
    if re.search(r"^( *)[^\s#-][^\n#]*:\n\1 +- ", document.text, re.MULTILINE):
        library.indent(mapping=2, sequence=4, offset=2)
    graft = _Graft(document.old, library.load(document.text))
    out = io.StringIO()
    library.dump_all([graft.node(each) for each in document.new], out)
    return out.getvalue()


class _Graft:
    """Every key of a traced document knows where it was written, which leads to its old node and comment."""

    def __init__(self, traced: Any, node: Any) -> None:
        self._entries: dict[Position | None, tuple[Any, str, Any]] = {}  # the old map's node, its key, the value
        self._items: dict[Position | None, tuple[Any, int, Any]] = {}
        self._index(traced, node)
        self._entries.pop(None, None)
        self._items.pop(None, None)

    def _index(self, traced: Any, node: Any) -> None:
        if isinstance(traced, dict) and isinstance(node, CommentedMap):
            for key, value in traced.items():
                if key in node:
                    # A key that is computed from a scalar has the scalar's position.
                    for source in (key,) if isinstance(value, dict | list) else (key, value):
                        self._entries.setdefault(position_of(source), (node, plain(key), value))
                    self._index(value, node[key])
        elif isinstance(traced, list) and isinstance(node, CommentedSeq):
            for index, value in enumerate(traced):
                self._items.setdefault(position_of(value), (node, index, value))
                self._index(value, node[index])

    def node(self, value: Any) -> Any:
        if isinstance(value, dict):
            mapping = CommentedMap()
            for key, item in value.items():
                self._set(mapping, self.node(key), item, self._entries.get(position_of(key)))
            return mapping
        if isinstance(value, list):
            sequence = CommentedSeq([None] * len(value))
            for index, item in enumerate(value):
                self._set(sequence, index, item, self._items.get(position_of(item)))
            return sequence
        value = plain(value)
        if isinstance(value, str) and scalar(value) != value:
            return LiteralScalarString(value) if "\n" in value else DoubleQuotedScalarString(value)
        return value

    def _set(self, holder: Any, step: Any, value: Any, source: tuple[Any, Any, Any] | None) -> None:
        if source is None:
            holder[step] = self.node(value)
            return
        old_holder, old_step, old = source
        same = old == value
        holder[step] = old_holder[old_step] if same else self.node(value)
        alike = same or isinstance(old, dict | list) == isinstance(value, dict | list)
        if alike and old_step in old_holder.ca.items:
            holder.ca.items[step] = copy.deepcopy(old_holder.ca.items[old_step])
