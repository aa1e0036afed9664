"""Writes a migrated document in the style of the old one, and with its comments. This needs ruamel.yaml."""

from __future__ import annotations

import copy
import io
import re
import warnings
from collections import Counter
from typing import Any, NamedTuple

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
    library.preserve_quotes = True
    library.width = 1 << 20  # never wrap
    library.representer.ignore_aliases = lambda _: True
    # Dashes stand either under their key or further in.
    if re.search(r"^( *)[^\s#-][^\n#]*:\n\1 +- ", document.text, re.MULTILINE):
        library.indent(mapping=2, sequence=4, offset=2)
    graft = _Graft(document.old, library.load(document.text))
    out = io.StringIO()
    library.dump_all([graft.node(body) for body in document.new], out)
    return out.getvalue()


class _Original(NamedTuple):
    """Where a value stood in the old document."""

    holder: Any  # ruamel's map or list
    step: str | int
    value: Any


class _Graft:
    """Every key of a traced document knows where it was written, which leads to its old node and comment."""

    def __init__(self, traced: Any, node: Any) -> None:
        self._entries: dict[Position | None, _Original] = {}
        self._items: dict[Position | None, _Original] = {}
        self._index(traced, node)
        self._entries.pop(None, None)
        self._items.pop(None, None)

    def _index(self, traced: Any, node: Any) -> None:
        if isinstance(traced, dict) and isinstance(node, CommentedMap):
            for key, value in traced.items():
                if key not in node:
                    continue
                original = _Original(node, plain(key), value)
                self._entries.setdefault(position_of(key), original)
                if not isinstance(value, dict | list):  # a key that is computed from a scalar has its position
                    self._entries.setdefault(position_of(value), original)
                self._index(value, node[key])
        elif isinstance(traced, list) and isinstance(node, CommentedSeq):
            for index, value in enumerate(traced):
                self._items.setdefault(position_of(value), _Original(node, index, value))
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
        if not isinstance(value, str) or scalar(value) == value:
            return value
        if "\n" in value:
            return LiteralScalarString(value)
        return DoubleQuotedScalarString(value)

    def _set(self, holder: Any, step: Any, value: Any, original: _Original | None) -> None:
        if original is None:
            holder[step] = self.node(value)
            return
        if original.value == value:
            holder[step] = original.holder[original.step]
        else:
            holder[step] = self.node(value)
        # ruamel keeps a scalar's comment otherwise than a collection's.
        same_shape = isinstance(original.value, dict | list) == isinstance(value, dict | list)
        if same_shape and original.step in original.holder.ca.items:
            holder.ca.items[step] = copy.deepcopy(original.holder.ca.items[original.step])
