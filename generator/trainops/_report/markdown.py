"""Markdown in which users' text stays text: no link, image, tag, mention or emphasis can come of it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import accumulate, groupby

from trainops._findings import Finding
from trainops._report.report import Report
from trainops._report.text import explanation, not_checked_lines, printable, totals

# A comment on GitHub holds 65,536 characters. The rest is room for a line of the poster's own.
MOST_BYTES = 60_000
_WIDEST_LINE = 2000
# Escapes do not stop a forge from linking `@name`, `#1`, `GH-1` or a URL, so any other word is set as code.
_HARMLESS = r"[('\"]?(?!(?i:.*(?:www\.|gh-\d)))[^\W_]+(?:[-.,'][^\W_]+)*[)'\"]?[.,:;?]?|[,.:;?()]+"
_PIECES = r"`([^`]+)`|(\s+)|([^\s`]+|`)"


def format_markdown(report: Report) -> str:
    """Errors come first, so that they are the last to be cut."""

    def clip(line: str) -> str:
        return line if len(line) <= _WIDEST_LINE else f"{line[:_WIDEST_LINE]}…"

    items = [finding_item(each, clip) for each in sorted(report.findings, key=lambda each: each.severity)]
    items += [f"- {prose(clip(line))}" for line in not_checked_lines(report)]
    fitting = sum(size < MOST_BYTES - 300 for size in accumulate(len(item.encode()) + 1 for item in items))
    rest = len(items) - fitting
    cut = f"*Cut to fit a comment: {rest:,} more. The text format prints them all.*" if rest else ""
    return "\n\n".join(filter(None, (f"### trainops: {totals(report)}", "\n".join(items[:fitting]), cut))) + "\n"


def code(text: str) -> str:
    text = printable(text)
    fence = "`" * (_longest_run(text) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"


def prose(words: str) -> str:
    """One line, in which names stand in backticks. It must not start a line of the page with a user's word."""
    pieces = [
        (bool(name) or not (space or re.fullmatch(_HARMLESS, word)), name or space or word)
        for name, space, word in re.findall(_PIECES, printable(words))
    ]
    runs = ((is_code, "".join(text for _, text in run)) for is_code, run in groupby(pieces, lambda piece: piece[0]))
    return "".join(code(text) if is_code else text for is_code, text in runs)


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
