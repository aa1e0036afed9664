"""Reads a pattern in the syntax of Go's regexp package."""

from __future__ import annotations

import re
from enum import Enum
from typing import NamedTuple

from trainops._regex import characters
from trainops._regex.characters import CharacterSet

_MOST_REPEATS = 1000  # Go's limit, which also holds for the product of nested counts
_DEEPEST = 100
_CONTROL_ESCAPES = dict(zip("afnrtv", "\a\f\n\r\t\v", strict=True))
_REPEAT_SIGNS = {"*": (0, None), "+": (1, None), "?": (0, 1)}

_REPEAT = re.compile(
    r"(?:(?P<sign>[*+?])|\{(?P<least>0|[1-9][0-9]{0,99})(?P<comma>,(?P<most>0|[1-9][0-9]{0,99})?)?\})(?P<lazy>\??)"
)
_GROUP_START = re.compile(r"\((?!\?)|\(\?P?<\w+>|\(\?(?P<on>[imsU]*)(?:-(?P<off>[imsU]+))?(?P<end>[:)])", re.ASCII)
_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|\Z)", re.DOTALL)
_CLASS_ESCAPE = re.compile(r"\\(?:(?P<perl>[dswDSW])|(?P<p>[pP])(?:\{(?P<not>\^?)(?P<name>\w*)\}|(?P<letter>.)))")
_ASCII_CLASS = re.compile(r"\[:(?P<not>\^?)(?P<name>\w*):\]")
_NUMBER_ESCAPE = re.compile(
    r"\\(?:(?P<octal>0[0-7]{0,2}|[1-7][0-7]{1,2})|x(?P<hex>[0-9a-fA-F]{2}|\{0*(?:10|[0-9a-fA-F])?[0-9a-fA-F]{1,4}\}))"
)


class PatternError(Exception):
    """The text is not a regular expression that Go reads, or it is too large to run."""


class Anchor(Enum):
    TEXT_START = r"\A"
    TEXT_END = r"\z"
    LINE_START = "^"
    LINE_END = "$"
    WORD_EDGE = r"\b"
    NO_WORD_EDGE = r"\B"


class Character(NamedTuple):
    allowed: CharacterSet
    ignores_case: bool


class Choice(NamedTuple):
    """A group. Each alternative is a sequence, and the first that matches is preferred."""

    alternatives: list[list[Term]]


class Repeat(NamedTuple):
    term: Term
    least: int
    most: int | None
    is_greedy: bool


Term = Anchor | Character | Choice | Repeat


def parse(pattern: str) -> Choice:
    """Raises PatternError."""
    parser = _Parser(pattern)
    choice = parser.choice(depth=0)
    if parser.position < len(pattern):
        raise PatternError("a ) closes nothing")
    return choice


class _Parser:
    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.position = 0
        self.flags: set[str] = set()

    def choice(self, depth: int) -> Choice:
        if depth > _DEEPEST:
            raise PatternError(f"its groups nest more than {_DEEPEST} deep")
        alternatives: list[list[Term]] = [[]]
        while self._ahead() not in ("", ")"):
            if self._skip("|"):
                alternatives.append([])
            elif repeat := self._take(_REPEAT):
                self._repeat_last(alternatives[-1], repeat)
            elif self._ahead() == "(":
                alternatives[-1] += self._group(depth)
            elif quoted := self._take(_QUOTED):
                alternatives[-1] += [self._character(characters.only(character)) for character in quoted[1]]
            else:
                alternatives[-1].append(self._anchor() or self._character(self._character_set()))
        return Choice(alternatives)

    def _repeat_last(self, sequence: list[Term], repeat: re.Match[str]) -> None:
        if not sequence:
            raise PatternError(f"{repeat[0]} has nothing to repeat")
        if second := self._take(_REPEAT):
            raise PatternError(f"{repeat[0]}{second[0]} repeats a repeat")
        least, most = _counts(repeat)
        is_lazy = bool(repeat["lazy"]) != ("U" in self.flags)
        sequence[-1] = Repeat(sequence[-1], least, most, is_greedy=not is_lazy)
        if most is not None and most < least:
            raise PatternError(f"{repeat[0]} counts backwards")
        if not repeat["sign"] and _copies(sequence[-1]) > _MOST_REPEATS:
            raise PatternError(f"{repeat[0]} makes more than {_MOST_REPEATS} repeats")

    def _group(self, depth: int) -> list[Term]:
        """Nothing, if the parentheses only set flags."""
        start = self._take(_GROUP_START)
        if not start:
            raise PatternError(f"Go has no group that starts with {self._ahead(4)}")
        outer_flags = self.flags
        self.flags = outer_flags.union(start["on"] or "").difference(start["off"] or "")
        if start["end"] == ")":
            return []
        choice = self.choice(depth + 1)
        if not self._skip(")"):
            raise PatternError("a ( is not closed")
        self.flags = outer_flags
        return [choice]

    def _anchor(self) -> Anchor | None:
        if "m" not in self.flags:
            if self._skip("^"):
                return Anchor.TEXT_START
            if self._skip("$"):
                return Anchor.TEXT_END
        if self._ahead() in "^$\\":
            for anchor in Anchor:
                if self._skip(anchor.value):
                    return anchor
        return None

    def _character(self, allowed: CharacterSet) -> Character:
        return Character(allowed, ignores_case="i" in self.flags)

    def _character_set(self) -> CharacterSet:
        if self._skip("["):
            return self._brackets()
        if not self._skip("."):
            return self._class_escape() or characters.only(self._literal())
        if "s" in self.flags:
            return characters.ANYTHING
        return characters.NOT_NEWLINE

    def _brackets(self) -> CharacterSet:
        negated = self._skip("^")
        ranges: list[tuple[str, str]] = []
        subsets: list[CharacterSet] = []
        while not ((ranges or subsets) and self._skip("]")):  # a `]` that comes first stands for itself
            if not self._ahead():
                raise PatternError("a [ is not closed")
            if subset := self._ascii_class() or self._class_escape():
                subsets.append(subset)
            else:
                ranges.append(self._range())
        return CharacterSet(tuple(set(ranges)), subsets=tuple(set(subsets)), negated=negated)

    def _range(self) -> tuple[str, str]:
        first = last = self._literal()
        if self._ahead(2) not in ("-]", "-") and self._skip("-"):
            last = self._literal()
        if last < first:
            raise PatternError(f"the range {first}-{last} runs backwards")
        return first, last

    def _ascii_class(self) -> CharacterSet | None:
        named = self._take(_ASCII_CLASS)
        if not named:
            return None
        return _known(characters.ascii_class(named["name"], bool(named["not"])), named[0])

    def _class_escape(self) -> CharacterSet | None:
        escape = self._take(_CLASS_ESCAPE)
        if not escape:
            return None
        if escape["perl"]:
            return characters.perl_class(escape["perl"])
        negated = (escape["p"] == "P") != bool(escape["not"])
        return _known(characters.unicode_class(escape["letter"] or escape["name"], negated), escape[0])

    def _literal(self) -> str:
        if number := self._take(_NUMBER_ESCAPE):
            if number["octal"]:
                return chr(int(number["octal"], 8))
            return chr(int(number["hex"].strip("{}"), 16))
        is_escaped = self._skip("\\")
        character = self._ahead()
        self.position += 1
        if not is_escaped:
            return character
        if character in _CONTROL_ESCAPES:
            return _CONTROL_ESCAPES[character]
        if not character or character.isalnum() or not character.isascii():
            raise PatternError(f"Go has no escape \\{character}")
        return character

    def _ahead(self, length: int = 1) -> str:
        return self.pattern[self.position : self.position + length]

    def _skip(self, text: str) -> bool:
        found = self.pattern.startswith(text, self.position)
        if found:
            self.position += len(text)
        return found

    def _take(self, token: re.Pattern[str]) -> re.Match[str] | None:
        match = token.match(self.pattern, self.position)
        if match:
            self.position = match.end()
        return match


def _known(named: CharacterSet | None, written: str) -> CharacterSet:
    if named is None:
        raise PatternError(f"{written} is not a class of characters that trainops knows")
    return named


def _counts(repeat: re.Match[str]) -> tuple[int, int | None]:
    if repeat["sign"]:
        return _REPEAT_SIGNS[repeat["sign"]]
    least = int(repeat["least"])
    if repeat["most"]:
        return least, int(repeat["most"])
    if repeat["comma"]:
        return least, None
    return least, least


def _copies(term: Term) -> int:
    """How often its most repeated part is written out."""
    if isinstance(term, Repeat):
        return (term.most or term.least or 1) * _copies(term.term)
    if isinstance(term, Choice):
        return max((_copies(part) for sequence in term.alternatives for part in sequence), default=1)
    return 1
