"""Runs the CEL rules that a CRD sets on one value."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from trainops._cel.engine import CelCompileError, CelError, CelLimitError, CelUnknown, Expression, compile_expression
from trainops._cel.functions.times import parse_duration, parse_timestamp
from trainops._cel.types import DYN
from trainops._cel.values import Optional
from trainops._documents.paths import Json, Path, map_at
from trainops._findings import NotChecked
from trainops._schema.breach import Breach
from trainops._schema.nodes import Kind, Node, subject
from trainops._schema.tables import UNREAD
from trainops._schema.updates import difference

_VARIABLES = {"self": DYN, "oldSelf": DYN}
_MENTIONS_OLD_SELF = r"(?<![\w.'\"])oldSelf\b"
_ESCAPES = {"__": "__underscores__", ".": "__dot__", "-": "__dash__", "/": "__slash__"}
_KEYWORD = r"true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return"


def rule_results(
    kind: Kind, node: Node, value: Any, old_value: Any, path: Path, is_excused: bool
) -> Iterator[Breach | NotChecked]:
    """If `is_excused`, the value is as it was, and only rules about the change apply."""
    new = _in_cel(node, value)
    # CEL compares sets and lists with keys regardless of order, which plain lists cannot express.
    old = new
    if difference(node, value, old_value) is not None:
        old = _in_cel(node, old_value)
    for validation in node.validations:
        if result := _result(kind, validation, new, old, path, is_excused):
            yield result


def _result(
    kind: Kind, validation: Json, new: Any, old: Any, path: Path, is_excused: bool
) -> Breach | NotChecked | None:
    rule = " ".join(validation["rule"].split())
    is_transition = re.search(_MENTIONS_OLD_SELF, rule) is not None
    name = "broken-crd-rule"
    if is_excused and not is_transition:
        return None
    if validation.get("optionalOldSelf"):
        old = Optional(old is not None, old)
    elif is_transition:
        if old is None:
            return None
        name = "immutable-field"
    bindings = {"self": new, "oldSelf": old}
    remedy = f"the CRD of {kind.kind} demands `{rule}`"
    try:
        result = _compiled(validation["rule"]).evaluate(bindings)
    except (CelCompileError, CelLimitError, CelUnknown) as error:
        return NotChecked(f"the rule `{rule}` of {kind.kind}", str(error))
    except CelError as error:
        return Breach(name, f"a rule of the CRD fails on {subject(path)}: {error}", remedy, path)
    if result is not False:
        return None
    path = (*path, *_steps(str(validation.get("fieldPath") or "")))
    return Breach(name, f"{subject(path)} is refused: {_message(validation, bindings)}", remedy, path)


@cache
def _compiled(source: str) -> Expression:
    return compile_expression(source, _VARIABLES, server_knows_more=True)


def _message(validation: Json, bindings: Json) -> str:
    source = validation.get("messageExpression")
    if isinstance(source, str):
        try:
            text = _compiled(source).evaluate(bindings)
        except (CelCompileError, CelError):
            text = None  # the server falls back too
        if isinstance(text, str) and text.strip() and "\n" not in text:
            return text.strip()
    return str(validation.get("message") or "").strip().removesuffix(".") or "it breaks a rule of the CRD"


def _steps(field_path: str) -> Path:
    """`.a['b.c']` as a path."""
    return tuple(plain or quoted for plain, quoted in re.findall(r"\.([^.\[]+)|\['([^']*)'\]", field_path))


def _in_cel(node: Node | None, value: Any) -> Any:
    """A value with the types and field names that the server gives it in CEL."""
    if node is None or value is None or isinstance(value, bool):
        return value
    if isinstance(value, list):
        return [_in_cel(node.items, item) for item in value]
    if isinstance(value, dict):
        return _object_in_cel(node, value)
    if isinstance(value, str):
        return _text_in_cel(node.format, value)
    if node.type == "number":
        return float(value)
    if node.type == "integer":
        return int(value)
    return value


def _object_in_cel(node: Node, value: Json) -> Json:
    if not node.fields:
        return {key: _in_cel(node.values, item) for key, item in value.items()}
    result = {}
    for key, item in value.items():
        child = node.fields.get(key)
        if item is None or child is UNREAD:
            continue
        if key == "metadata" and child and child.null_is_absent:  # an object's own, of which rules see only the name
            item = {name: text for name, text in map_at(item).items() if name in ("name", "generateName")}
        result[_escaped(key)] = _in_cel(child, item)
    # Since Kubernetes 1.31 a keyword may also be written as it is.
    return result | {key: result[f"__{key}__"] for key in value if f"__{key}__" in result}


def _escaped(field: str) -> str:
    if re.fullmatch(_KEYWORD, field):
        return f"__{field}__"
    for text, escape in _ESCAPES.items():
        field = field.replace(text, escape)
    return field


def _text_in_cel(format: str, text: str) -> Any:
    try:
        match format:
            case "byte":
                return base64.b64decode(text)
            case "duration":
                return parse_duration(text)
            case "date":
                return parse_timestamp(f"{text}T00:00:00Z")
            case "date-time":
                return parse_timestamp(text.upper())
    except (CelError, ValueError):
        pass  # the walker reports it
    return text
