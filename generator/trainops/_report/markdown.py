"""Markdown in which users' text stays text: no link, image, tag, mention or emphasis can come of it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from trainops._findings import Finding
from trainops._report.report import Report
from trainops._report.text import explanation, not_checked_lines, printable, totals

# A comment on GitHub holds 65,536 characters. The rest is room for a line of the poster's own.
MOST_BYTES = 60_000
_HEADING_AND_FOOTER = 300  # bytes
_WIDEST_LINE = 2000
# Escapes do not stop a forge from linking `@name`, `#1`, `GH-1` or a URL, so any other word is set as code.
_HARMLESS = r"[('\"]?(?!(?i:.*(?:www\.|gh-\d)))[^\W_]+(?:[-.,'][^\W_]+)*[)'\"]?[.,:;?]?|[,.:;?()]+"
_PIECES = r"`([^`]+)`|(\s+)|([^\s`]+|`)"


class _Piece(NamedTuple):
    text: str
    is_code: bool


def format_markdown(report: Report) -> str:
    """Errors come first, so that they are the last to be cut."""
    findings = sorted(report.findings, key=lambda finding: finding.severity != "error")
    items = [finding_item(finding, _clipped) for finding in findings]
    items += [f"- {prose(_clipped(line))}" for line in not_checked_lines(report)]
    sizes_so_far = accumulate(len(item.encode()) + 1 for item in items)
    fitting = sum(size < MOST_BYTES - _HEADING_AND_FOOTER for size in sizes_so_far)
    parts = [f"### trainops: {totals(report)}"]
    if fitting:
        parts.append("\n".join(items[:fitting]))
    if fitting < len(items):
        parts.append(f"*Cut to fit a comment: {len(items) - fitting:,} more. The text format prints them all.*")
    return "\n\n".join(parts) + "\n"


def _clipped(line: str) -> str:
    if len(line) <= _WIDEST_LINE:
        return line
    return f"{line[:_WIDEST_LINE]}…"


def code(text: str) -> str:
    text = printable(text)
    fence = "`" * (_longest_run(text) + 1)
    if "`" in text:
        text = f" {text} "
    return f"{fence}{text}{fence}"


def prose(words: str) -> str:
    """One line, in which names stand in backticks. It must not start a line of the page with a user's word."""
    parts = []
    for is_code, run in groupby(_pieces(printable(words)), lambda piece: piece.is_code):
        text = "".join(piece.text for piece in run)
        parts.append(code(text) if is_code else text)
    return "".join(parts)


def _pieces(line: str) -> Iterator[_Piece]:
    for name, space, word in re.findall(_PIECES, line):
        if name:
            yield _Piece(name, is_code=True)
        elif space:
            yield _Piece(space, is_code=False)
        elif re.fullmatch(_HARMLESS, word):
            yield _Piece(word, is_code=False)
        else:
            yield from _code_and_punctuation(word)


def _code_and_punctuation(word: str) -> Iterator[_Piece]:
    """The sentence's punctuation stays outside the code. Brackets that pair up within the word stay in it."""
    text = word.rstrip(".,:;?")
    if text.endswith(")") and "(" not in text[1:]:
        text = text[:-1]
    after = word[len(text) :]
    if text.startswith("(") and ")" not in text:
        yield _Piece("(", is_code=False)
        text = text[1:]
    if text:
        yield _Piece(text, is_code=True)
    if after:
        yield _Piece(after, is_code=False)


def fenced(lines: Sequence[str], language: str = "diff") -> str:
    body = "\n".join(map(printable, lines))
    fence = "`" * max(3, _longest_run(body) + 1)
    return f"{fence}{language}\n{body}\n{fence}"


def table(rows: Sequence[Sequence[str]], numbers: int) -> str:
    """The first row is the head. The last `numbers` columns hold figures of our own."""
    words = len(rows[0]) - numbers
    cells = [[*(prose(cell).replace("|", "\\|") for cell in row[:words]), *row[words:]] for row in rows]
    cells.insert(1, ["---"] * words + ["--:"] * numbers)
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def finding_item(finding: Finding, clip: Callable[[str], str] = str) -> str:
    head = f"- **{finding.severity}** {code(finding.rule)} at {code(clip(f'{finding.position}'))}"
    return f"{head}: " + "\n  - ".join(prose(clip(line)) for line in explanation(finding))


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
