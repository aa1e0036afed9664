"""Runs the CEL rules of a supplied CRD. CEL itself is imported only when an object reaches such a rule."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from trainops._documents.paths import Json, Path, map_at
from trainops._findings import NotChecked
from trainops._schema.builtin_cel import Breach
from trainops._schema.formats import python_pattern
from trainops._schema.messages import subject
from trainops._schema.nodes import Kind, Node
from trainops._schema.tables import UNREAD
from trainops._schema.updates import difference, is_unchanged, paired

_VARIABLES = ("self", "oldSelf")
_ESCAPES = (("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__"))
_KEYWORD = r"true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return"


def validation_results(
    kind: Kind, new: Json, old: Json | None, flawed: list[Path], ratchets: bool
) -> Iterator[Breach | NotChecked]:
    """Both versions are as stored. A value with a flaw in it is left alone, since its rules would only echo that."""
    for node, value, earlier, path in paired(kind.root, new, old):
        if (pattern := (node.limits or {}).get("pattern")) and python_pattern(pattern) is None:
            yield NotChecked(f"the pattern `{pattern}` of {kind.kind}", "trainops cannot read it")
        if not node.validations or any(own[: len(path)] == path for own in flawed):
            continue
        excused = ratchets and old is not None and is_unchanged(kind.root, new, old, path)
        current = _in_cel(node, value)
        # CEL compares sets and lists with keys regardless of order, which plain lists cannot express.
        before = current if difference(node, value, earlier) is None else _in_cel(node, earlier)
        for validation in node.validations:
            if result := _result(kind, validation, current, before, path, excused):
                yield result


def _result(kind: Kind, validation: Json, new: Any, old: Any, path: Path, excused: bool) -> Breach | NotChecked | None:
    from trainops._cel.engine import CelCompileError, CelError, CelLimitError, CelUnknown, compile_expression
    from trainops._cel.values import Optional

    rule = " ".join(validation["rule"].split())
    is_transition = bool(re.search(r"(?<![\w.'\"])oldSelf\b", rule))
    if validation.get("optionalOldSelf"):
        old = Optional(old is not None, old)
    if old is None if is_transition else excused:
        return None
    bindings = {"self": new, "oldSelf": old}
    name = "immutable-field" if is_transition and not validation.get("optionalOldSelf") else "broken-crd-rule"
    remedy = f"the CRD of {kind.kind} demands `{rule}`"
    try:
        if compile_expression(validation["rule"], _VARIABLES).evaluate(bindings) is not False:
            return None
    except (CelCompileError, CelLimitError, CelUnknown) as error:
        return NotChecked(f"the rule `{rule}` of {kind.kind}", str(error))
    except CelError as error:
        return Breach(name, f"a rule of the CRD fails on {subject(path)}: {error}", remedy, path)
    path = (*path, *_steps(str(validation.get("fieldPath") or "")))
    return Breach(name, f"{subject(path)} is refused: {_message(validation, bindings)}", remedy, path)


def _message(validation: Json, bindings: Json) -> str:
    from trainops._cel.engine import CelCompileError, CelError, compile_expression

    if isinstance(source := validation.get("messageExpression"), str):
        try:
            text = compile_expression(source, _VARIABLES).evaluate(bindings)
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
    if node is None or value is None:
        return value
    if isinstance(value, list):
        return [_in_cel(node.items, item) for item in value]
    if isinstance(value, dict):
        return _object_in_cel(node, value)
    if isinstance(value, str):
        return _text_in_cel(node.format, value)
    if node.type in ("number", "integer") and not isinstance(value, bool):
        return float(value) if node.type == "number" else int(value)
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
    for text, escape in _ESCAPES:
        field = field.replace(text, escape)
    return field


def _text_in_cel(format: str, text: str) -> Any:
    if format not in ("byte", "date", "date-time", "duration"):
        return text
    import base64

    from trainops._cel.engine import CelError
    from trainops._cel.functions.times import parse_duration, parse_timestamp

    try:
        if format == "byte":
            return base64.b64decode(text)
        if format == "duration":
            return parse_duration(text)
        return parse_timestamp(f"{text}T00:00:00Z" if format == "date" else text.upper())
    except (CelError, ValueError):
        return text
