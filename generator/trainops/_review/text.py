"""A review for the terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence

from trainops._report.text import SourceLines, aligned, format_findings, paint, printable
from trainops._review.model import Review
from trainops._review.summary import NUMBER_COLUMNS, Section, basis, headline, sections

_TONES = {"@": "dim", "-": "error", "+": "good"}


def review_text(review: Review, source: SourceLines, colour: bool) -> str:
    title = paint(headline(review), "error" if review.fails else "bold", colour)
    return outline_text(title, basis(review), sections(review), source, colour)


def outline_text(title: str, lead: str, outline: Sequence[Section], source: SourceLines, colour: bool) -> str:
    lines = [title, _bare(lead)]
    for section in outline:
        lines += ["", *_section(section, source, colour)]
    return "".join(f"{line}\n" for line in lines)


def _bare(words: str) -> str:
    return printable(words.replace("`", ""))


def _section(section: Section, source: SourceLines, colour: bool) -> Iterator[str]:
    yield paint(section.title, section.tone, colour)
    yield from (paint(f"  {line}", "dim", colour) for line in textwrap.wrap(section.remark, 110))
    yield from (f"  - {_bare(item)}" for item in section.items)
    yield from (f"  {line}" for line in aligned([list(map(_bare, row)) for row in section.table], NUMBER_COLUMNS))
    if section.findings:
        yield format_findings(section.findings, source, colour).rstrip("\n")
    for heading, lines in section.blocks:
        yield f"  * {_bare(heading)}"
        yield from (f"    {paint(printable(line), _TONES[line[0]], colour)}" for line in lines)
