"""YAML text to plain values, built from the C parser's events so that limits and positions are ours."""

from __future__ import annotations

import base64
from typing import Any, NamedTuple, NoReturn

from yaml import YAMLError
from yaml._yaml import CParser
from yaml.events import (
    AliasEvent,
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

from trainops._documents import limits
from trainops._documents.origins import Origin, TracedStr, with_origin
from trainops._documents.scalars import NUMBER_START, OLD_BOOLEANS, SPECIAL_WORDS, Dialect, resolve
from trainops._documents.syntax import explain_syntax_error, json_as_yaml
from trainops._findings import Finding, InputError, Position

_TAG = "tag:yaml.org,2002:"
_MERGE = object()
_METADATA_DEPTH = 2


class Ambiguous(NamedTuple):
    """An unquoted value that kustomize and kubectl read differently."""

    position: Position
    spelling: str


class Parsed(NamedTuple):
    documents: list[Any]  # empty documents are left out
    ambiguous: list[Ambiguous]


def parse(text: str, file: str, dialect: Dialect = "kustomize", traced: bool = False) -> Parsed:
    """Read every document of `text`. Raises InputError."""
    try:
        return _Reader(text, Position(file, 0, 0), dialect, traced).read()
    except YAMLError as error:
        as_yaml = json_as_yaml(text)
        if as_yaml == text:
            raise InputError(explain_syntax_error(error, text, file)) from None
    return parse(as_yaml, file, dialect, traced)


def parse_embedded(text: str, file: str, dialect: Dialect = "kustomize") -> Parsed:
    """Read YAML held in a string of `file`, such as an inline patch. It is traced if the string is."""
    if not isinstance(text, TracedStr):
        return parse(text, file, dialect)
    start = text.origin.content or text.origin.position
    offset = Position(start.file, start.line - 1, start.column - 1)
    try:
        return _Reader(str.__str__(text), offset, dialect, True, text.origin.content is not None).read()
    except YAMLError as error:
        finding = explain_syntax_error(error, text, start.file)
        position = start
        if text.origin.content:
            _, line, column = finding.position
            position = Position(start.file, line + offset.line, column + offset.column)
        raise InputError(finding._replace(position=position)) from None


def _characters(value: Any) -> int:
    if isinstance(value, dict):
        return sum(len(key) + _characters(item) for key, item in value.items())
    if isinstance(value, list):
        return sum(map(_characters, value))
    if isinstance(value, str):
        return len(value)
    return 0


def _is_ordinary_string(event: Any) -> bool:
    """A scalar that is text to every reader, quoted or not."""
    if type(event) is not ScalarEvent or event.anchor is not None or event.tag is not None:
        return False
    text = event.value
    return text not in SPECIAL_WORDS and text[0] not in NUMBER_START


class _Reader:
    def __init__(self, text: str, offset: Position, dialect: Dialect, traced: bool, keeps_lines: bool = True) -> None:
        self.text = text
        self.offset = offset  # of the text in its file
        self.dialect = dialect
        self.traced = traced
        self.keeps_lines = keeps_lines  # whether the text's lines are lines of the file
        self.next: Any = CParser(text).get_event
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # value, nodes, height
        self.ambiguous: list[Ambiguous] = []
        self.lines: list[str] = []
        self.nodes = self.aliased_nodes = self.deepest = 0

    def read(self) -> Parsed:
        documents = []
        while (event := self.next()) is not None:
            if type(event) is DocumentStartEvent:
                self.anchors = {}
                document = self.node(self.next(), 0)
                if document is not None:
                    documents.append(document)
        return Parsed(documents, self.ambiguous)

    def node(self, event: Any, depth: int, as_text: bool = False) -> Any:
        kind = type(event)
        if kind is AliasEvent:
            return self.alias(event, depth)
        nodes_before, deepest_before = self.nodes, self.deepest
        self.nodes += 1
        self.deepest = depth
        if depth > limits.NESTING:
            self.too_much(event, f"the document is nested more than {limits.NESTING} levels deep")
        if self.nodes > limits.NODES_PER_FILE:
            self.too_much(event, f"the file holds more than {limits.NODES_PER_FILE:,} values")
        value: Any
        if kind is MappingStartEvent:
            value = self.mapping(depth + 1, as_text)
        elif kind is SequenceStartEvent:
            value = self.sequence(depth + 1)
        else:
            value = self.scalar(event, as_text)
        if event.anchor:
            # Long strings count as several values, or a small file could still expand to gigabytes.
            nodes = self.nodes - nodes_before + _characters(value) // limits.CHARACTERS_PER_VALUE
            self.anchors[event.anchor] = (value, nodes, self.deepest - depth)
        if deepest_before > self.deepest:
            self.deepest = deepest_before
        return value

    def sequence(self, depth: int) -> list[Any]:
        items = []
        while type(event := self.next()) is not SequenceEndEvent:
            items.append(self.node(event, depth))
        return items

    def mapping(self, depth: int, as_text: bool) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merges: list[tuple[dict[str, Any], set[str]]] = []
        advance, untraced = self.next, not self.traced
        while type(event := advance()) is not MappingEndEvent:
            # Most keys and values are ordinary strings, and skip the general path.
            if untraced and _is_ordinary_string(event):
                key = event.value
            else:
                key = self.key(event, depth)
            if key is _MERGE:
                merges.append((self.merged(advance(), depth), set(own)))
                continue
            if key in own:
                self.fail(event, f"the key `{key}` appears twice", "remove one of the two", "duplicate-key")
            event = advance()
            if type(event) is MappingStartEvent:
                # kustomize keeps the spelling of an object's annotations, whatever they look like.
                is_annotations = depth == _METADATA_DEPTH and key == "annotations"
                own[key] = self.node(event, depth, is_annotations and self.dialect == "kustomize")
            elif untraced and _is_ordinary_string(event):
                own[key] = event.value
            else:
                own[key] = self.node(event, depth, as_text)
        self.nodes += len(own)
        for source, earlier_keys in merges:
            self.merge_into(own, source, earlier_keys)
        return own

    def merge_into(self, own: dict[str, Any], source: dict[str, Any], earlier_keys: set[str]) -> None:
        for key, value in source.items():
            # For the server, `<<` also overwrites the keys written before it.
            if key not in own or (self.dialect == "server" and key in earlier_keys):
                own[key] = value

    def merged(self, event: Any, depth: int) -> dict[str, Any]:
        sources = self.node(event, depth)
        if not isinstance(sources, list):
            sources = [sources]
        if not all(isinstance(source, dict) for source in sources):
            self.fail(event, "`<<` takes a map or a list of maps", "point it at an anchor of a map")
        return {key: item for source in reversed(sources) for key, item in source.items()}

    def key(self, event: Any, depth: int) -> Any:
        if type(event) is MappingStartEvent and event.flow_style:
            self.fail(event, "`{{ }}` is an unrendered template", "render it first, or quote the value if it is text")
        if type(event) is not ScalarEvent:
            key = self.node(event, depth)
            if not isinstance(key, str):
                self.fail(event, "a key must be a string", "quote the key")
            return key
        if event.value == "<<" and not event.style:
            return _MERGE
        value = self.node(event, depth, as_text=self.dialect == "kustomize")
        if isinstance(value, str):
            return value
        key = event.value
        if value is not None:
            key = str(value).lower()
        if self.traced:
            return with_origin(key, Origin(self.position(event)))
        return key

    def scalar(self, event: Any, as_text: bool) -> Any:
        text = value = event.value
        bare = not event.style and event.tag is None
        if event.tag is not None:
            value = self.tagged(event)
        elif bare and not as_text:
            value = self.resolved(event)
            if isinstance(value, str) and (text in OLD_BOOLEANS or value != text):
                self.ambiguous.append(Ambiguous(self.position(event), text))
        if not self.traced:
            return value
        if bare:
            return with_origin(value, Origin(self.position(event), spelling=text))
        if event.style == "|":
            return with_origin(value, Origin(self.position(event), content=self.block_start(event)))
        return with_origin(value, Origin(self.position(event)))

    def resolved(self, event: Any) -> Any:
        try:
            return resolve(event.value, self.dialect)
        except ValueError:
            self.fail(event, f"`{event.value}` is a number that Kubernetes cannot store", "quote it if it is text")

    def tagged(self, event: Any) -> Any:
        tag = event.tag.removeprefix(_TAG)
        if tag in ("str", "!", "timestamp"):
            return event.value
        if tag in ("int", "float", "bool", "null"):
            return self.resolved(event)
        if tag == "binary":
            try:
                return base64.b64decode(event.value).decode()
            except ValueError:
                self.fail(event, "`!!binary` does not hold base64 of UTF-8 text", "remove the tag")
        self.fail(event, f"the tag `{event.tag}` means nothing to Kubernetes", "remove it, or quote the value")

    def alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            message = f"`*{event.anchor}` names no anchor that ends before it"
            self.fail(event, message, f"define `&{event.anchor}` earlier in this document, or quote the value")
        value, nodes, height = self.anchors[event.anchor]
        self.nodes += nodes
        self.aliased_nodes += nodes
        self.deepest = max(self.deepest, depth + height)
        if self.aliased_nodes > limits.NODES_FROM_ALIASES:
            self.too_much(event, f"aliases expand to more than {limits.NODES_FROM_ALIASES:,} values")
        if self.deepest > limits.NESTING:
            self.too_much(event, f"the document is nested more than {limits.NESTING} levels deep")
        return value

    def position(self, event: Any) -> Position:
        file, line, column = self.offset
        if not self.keeps_lines:
            return Position(file, line + 1, column + 1)
        return Position(file, line + event.start_mark.line + 1, column + event.start_mark.column + 1)

    def block_start(self, event: Any) -> Position:
        """Where the text of a `|` block begins: on the next line, at its indentation."""
        self.lines = self.lines or self.text.splitlines()
        first = event.start_mark.line + 1
        source = next((line for line in self.lines[first : event.end_mark.line + 1] if line.strip()), "")
        kept = next((line for line in event.value.splitlines() if line.strip()), "")
        return Position(
            self.offset.file, self.offset.line + first + 1, self.offset.column + len(source) - len(kept) + 1
        )

    def too_much(self, event: Any, message: str) -> NoReturn:
        self.fail(event, message, "split or simplify it", "limit-exceeded")

    def fail(self, event: Any, message: str, help: str, rule: str = "invalid-yaml") -> NoReturn:
        raise InputError(Finding(rule, message, help, self.position(event)))
