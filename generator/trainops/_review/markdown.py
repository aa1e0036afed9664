"""A review as Markdown that fits a GitHub comment."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from trainops._findings import Finding
from trainops._report.markdown import MOST_BYTES, code, fenced, finding_item, prose, table
from trainops._review.model import Review
from trainops._review.summary import NUMBER_COLUMNS, Section, basis, headline, sections

# Entries of each list, and characters of each line. The first that fits is taken, and the last always does.
_SIZES = ((200, 2000), (100, 600), (50, 400), (25, 300), (12, 300), (6, 200), (3, 200), (1, 100))


def review_markdown(review: Review) -> str:
    return outline_markdown(
        headline(review), basis(review), sections(review), f"trainops diff --base {review.revision}"
    )


def failure_markdown(findings: Sequence[Finding]) -> str:
    outline = [Section("Findings", findings=findings)]
    return outline_markdown(
        "The platform's files have errors", "Nothing can be generated.", outline, "trainops validate"
    )


def outline_markdown(title: str, lead: str, outline: Sequence[Section], command: str) -> str:
    for most, widest in _SIZES:
        page = _Page(most, widest)
        parts = [f"### {title}", prose(page.clip(lead))]
        parts += [part for section in outline for part in page.section(section)]
        if page.is_cut:
            parts.append(f"This is cut to fit a comment, as marked. {code(page.clip(command))} prints it all.")
        text = "\n\n".join(filter(None, parts)) + "\n"
        if len(text.encode(errors="replace")) <= MOST_BYTES:
            break
    return text


def _as_unified_diff(line: str) -> str:
    """GitHub colours a heading only if it starts with `@@`."""
    return f"@{line}" if line.startswith("@") else line


class _Page:
    def __init__(self, most: int, widest: int) -> None:
        self._most, self._widest = most, widest
        self.is_cut = False

    def clip(self, line: str) -> str:
        self.is_cut |= len(line) > self._widest
        return line if len(line) <= self._widest else f"{line[: self._widest]}…"

    def section(self, section: Section) -> Iterator[str]:
        most, clip = self._most, self.clip
        yield f"#### {section.title}"
        yield section.remark
        yield "\n".join(f"- {prose(clip(item))}" for item in section.items[:most])
        if section.table:
            yield table([list(map(clip, row)) for row in section.table[: most + 1]], numbers=NUMBER_COLUMNS)
        yield "\n".join(finding_item(finding, clip) for finding in section.findings[:most])
        for heading, lines in section.blocks[:most]:
            yield prose(clip(heading))
            yield fenced([clip(_as_unified_diff(line)) for line in lines[: 3 * most]])
            yield self._rest(lines[3 * most :], "lines")
        yield self._rest(section.items[most:] or section.findings[most:], "entries")
        yield self._rest(section.table[most + 1 :], "rows")
        yield self._rest(section.blocks[most:], "groups of changes")

    def _rest(self, rest: Sequence[object], what: str) -> str:
        self.is_cut |= bool(rest)
        return f"*Not shown: {len(rest):,} more of these {what}.*" if rest else ""
