"""Text as people save it, and syntax errors in words that name the cause."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

from yaml import MarkedYAMLError, YAMLError

from trainops._documents import limits
from trainops._documents.placeholders import unexpanded_help
from trainops._findings import Finding, InputError, Position

_JSON_OBJECT = re.compile(r"\s*(?=\{)")
_ESCAPE = re.compile(r"(?P<pair>\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w)|\\.")


class _Cause(NamedTuple):
    line: int  # from 0, as the parser counts
    column: int
    message: str
    help: str
    rule: str = "invalid-yaml"


def decode(data: bytes, file: str) -> str:
    """UTF-8, or UTF-16 as PowerShell writes it: YAML has JSON's encodings. Raises InputError."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        lines = error.object[: error.start].split(b"\n")
        position = Position(file, len(lines), len(lines[-1]) + 1)
        message = f"the file is not UTF-8 (byte 0x{error.object[error.start]:02x})"
        raise InputError(Finding("invalid-yaml", message, "save it as UTF-8", position)) from None


def json_as_yaml(text: str) -> str:
    """kubectl reads two things in JSON that YAML lacks: surrogate pairs, and one object after another.

    Any other text is returned as it is.
    """
    parts: list[str] = []
    start = 0
    while opening := _JSON_OBJECT.match(text, start):
        try:
            _, end = json.JSONDecoder().raw_decode(text, opening.end())
        except (ValueError, RecursionError):
            return text
        gap = opening[0]
        if parts:
            gap += "--- " if gap.endswith("\n") else "\n--- "
        parts.append(gap + _ESCAPE.sub(_as_one_escape, text[opening.end() : end]))
        start = end
    return text if text[start:].strip() else "".join(parts) + text[start:]


def _as_one_escape(escape: re.Match[str]) -> str:
    if escape["pair"] is None:
        return escape[0]
    character = json.loads(f'"{escape[0]}"')
    return f"\\U{ord(character):08x}"


def explain_syntax_error(error: YAMLError, text: str, file: str) -> Finding:
    lines = text.splitlines() or [""]
    cause = _stray_line(lines)
    if cause is None:
        if isinstance(error, MarkedYAMLError):
            cause = _parser_error(error, lines)
        else:
            cause = _control_character(error, text)
    return Finding(cause.rule, cause.message, cause.help, Position(file, cause.line + 1, cause.column + 1))


def _stray_line(lines: list[str]) -> _Cause | None:
    for number, line in enumerate(lines):
        if line.startswith(("<<<<<<< ", ">>>>>>> ")):
            return _Cause(number, 0, "the file holds a merge conflict marker", "resolve the conflict")
        if line.startswith("```"):
            return _Cause(number, 0, "the file holds a Markdown code fence", "delete this line, and the closing one")
    return None


def _control_character(error: YAMLError, text: str) -> _Cause:
    byte_offset = getattr(error, "position", 0)
    lines = text.encode(errors="replace")[:byte_offset].decode(errors="ignore").split("\n")
    return _Cause(len(lines) - 1, len(lines[-1]), "YAML does not allow this control character", "delete it")


def _parser_error(error: MarkedYAMLError, lines: list[str]) -> _Cause:
    stopped = error.problem_mark
    assert stopped is not None
    opened = error.context_mark or stopped
    line = min(stopped.line, len(lines) - 1)
    opened_line = min(opened.line, line)
    context = error.context or ""
    if "nesting depth" in str(error):
        message = f"the document is nested more than {limits.NESTING} levels deep"
        return _Cause(line, stopped.column, message, "split or simplify it", "limit-exceeded")
    if cause := _stray_character(lines, line, opened_line):
        return cause
    if "quoted scalar" in context and "escape" not in str(error):
        return _Cause(opened_line, opened.column, "the quote that opens here is never closed", "close it")
    if "flow" in context and opened_line != stopped.line:
        return _Cause(opened_line, opened.column, "the bracket that opens here is never closed", "close it")
    if "simple key" in context:
        help = "add the colon, and a space after it"
        return _Cause(opened_line, opened.column, "this line is not `key: value`", help)
    help = "check the indentation here and on the line above; quote a value that holds `: ` or starts with a symbol"
    if "flow" in context and (variable := re.search(r"\$\{\w+\}", lines[line])):
        help = unexpanded_help(variable[0])  # its braces are no YAML inside `{ }` or `[ ]`
    return _Cause(line, stopped.column, f"not valid YAML: {error.problem or 'syntax error'}", help)


def _stray_character(lines: list[str], line: int, opened_line: int) -> _Cause | None:
    """The parser often stops a line after the cause."""
    suspects = (line, opened_line, max(line - 1, 0))
    for number in suspects:
        if template := re.search(r"\{\{|\{%", lines[number]):
            help = "render it first, or quote the value if it is text"
            return _Cause(number, template.start(), "`{{ }}` is an unrendered template", help)
    if tab := re.match(r"[ -]*\t", lines[line]):
        return _Cause(line, tab.end() - 1, "the line is indented with a tab", "YAML takes only spaces here")
    for number in suspects:
        if space := re.match(r"[ -]*\xa0|[^#]*?:\xa0", lines[number]):
            return _Cause(number, space.end() - 1, "this is a no-break space", "replace it with an ordinary space")
    return None
