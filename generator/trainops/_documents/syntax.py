"""Text as people save it, and syntax errors in words that name the cause."""

from __future__ import annotations

import codecs
import re

from trainops._documents import limits
from trainops._documents.placeholders import unexpanded_help
from trainops._findings import Finding, InputError, Position

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes, file: str) -> str:
    """UTF-8, or what a byte order mark says. Raises InputError."""
    encoding = "utf-8-sig"
    if data[:1] in (b"\xff", b"\xfe", b"\0") or data[1:2] == b"\0":
        unmarked = "utf-16-be" if data[:1] == b"\0" else "utf-16-le" if data[1:2] == b"\0" else encoding
        encoding = next((name for mark, name in _MARKS if data.startswith(mark)), unmarked)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        before = error.object[: error.start]
        position = Position(file, before.count(b"\n") + 1, len(before.rpartition(b"\n")[2]) + 1)
        message = f"the file is not UTF-8 (byte 0x{error.object[error.start]:02x})"
        raise InputError(Finding("invalid-yaml", message, "save it as UTF-8", position)) from None


def explain_syntax_error(error: Exception, text: str, file: str) -> Finding:
    def finding(line: int, column: int, message: str, help: str) -> Finding:
        return Finding("invalid-yaml", message, help, Position(file, line + 1, column + 1))

    lines = text.splitlines() or [""]
    for number, line in enumerate(lines):
        if line.startswith(("<<<<<<< ", ">>>>>>> ")):
            return finding(number, 0, "the file holds a merge conflict marker", "resolve the conflict")
        if line.startswith("```"):
            return finding(number, 0, "the file holds a Markdown code fence", "delete this line, and the closing one")
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        before = text.encode(errors="replace")[: getattr(error, "position", 0)].decode(errors="ignore")
        column = len(before.rpartition("\n")[2])
        return finding(before.count("\n"), column, "YAML does not allow this control character", "delete it")
    at = min(mark.line, len(lines) - 1)
    if "nesting depth" in str(error):
        message = f"the document is nested more than {limits.NESTING} levels deep"
        return finding(at, mark.column, message, "split or simplify it")._replace(rule="limit-exceeded")
    opened = getattr(error, "context_mark", None) or mark
    start = min(opened.line, at)
    context = getattr(error, "context", None) or ""
    suspects = (at, start, max(at - 1, 0))
    for number in suspects:
        if template := re.search(r"\{\{|\{%", lines[number]):
            help = "render it first, or quote the value if it is text"
            return finding(number, template.start(), "`{{ }}` is an unrendered template", help)
    if (indent := re.match(r"[ -]*\t", lines[at])) is not None:
        return finding(at, indent.end() - 1, "the line is indented with a tab", "YAML takes only spaces here")
    for number in suspects:
        if space := re.match(r"[ -]*\xa0|[^#]*?:\xa0", lines[number]):
            return finding(number, space.end() - 1, "this is a no-break space", "replace it with an ordinary space")
    if "quoted scalar" in context and "escape" not in str(error):
        return finding(start, opened.column, "the quote that opens here is never closed", "close it")
    if "flow" in context and start != mark.line:
        return finding(start, opened.column, "the bracket that opens here is never closed", "close it")
    if "simple key" in context:
        return finding(start, opened.column, "this line is not `key: value`", "add the colon, and a space after it")
    problem = getattr(error, "problem", None) or "syntax error"
    help = "check the indentation here and on the line above; quote a value that holds `: ` or starts with a symbol"
    if "flow" in context and (variable := re.search(r"\$\{\w+\}", lines[at])):
        help = unexpanded_help(variable[0])  # its braces are no YAML inside `{ }` or `[ ]`
    return finding(at, mark.column, f"not valid YAML: {problem}", help)
