"""A pattern as a graph of instructions (Thompson's construction), and how matching moves through it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from trainops._regex.characters import all_cases, perl_class
from trainops._regex.syntax import Anchor, Character, Choice, PatternError, Repeat, Term

MATCH = 0  # the address at which the pattern has matched
_LARGEST = 50_000
_WORD = perl_class("w")


class Instruction(NamedTuple):
    """Reads a character, or tests an anchor, or only branches. Matching goes on at `targets`, best first."""

    targets: list[int]
    character: Character | None = None
    anchor: Anchor | None = None


class Program:
    def __init__(self, pattern: Choice) -> None:
        """Raises PatternError."""
        self.instructions = [Instruction([])]
        self.start = self._emit(pattern, MATCH)

    def reachable(self, address: int, anchors: set[Anchor], visited: set[int]) -> Iterator[int]:
        """Where matching can get without reading a character, best first. Adds what it passes to `visited`."""
        waiting = [address]
        while waiting:
            address = waiting.pop()
            if address in visited:
                continue
            visited.add(address)
            targets, character, anchor = self.instructions[address]
            if character or address == MATCH:
                yield address
            elif anchor is None or anchor in anchors:
                waiting += reversed(targets)

    def after(self, address: int, read: str) -> list[int]:
        """Where matching goes on if the instruction accepts the character; else nowhere."""
        targets, character, _ = self.instructions[address]
        if character is None or not read:
            return []
        if character.ignores_case:
            read = all_cases(read)
        if character.allowed.contains(read):
            return targets
        return []

    def _emit(self, term: Term, then: int) -> int:
        """Adds instructions that match `term` and go on at `then`. Returns the address of the first."""
        if isinstance(term, Anchor):
            return self._add(Instruction([then], anchor=term))
        if isinstance(term, Character):
            return self._add(Instruction([then], character=term))
        if isinstance(term, Repeat):
            return self._emit_repeat(term, then)
        starts = []
        for sequence in term.alternatives:
            start = then
            for part in reversed(sequence):
                start = self._emit(part, start)
            starts.append(start)
        return self._add(Instruction(starts))

    def _emit_repeat(self, repeat: Repeat, then: int) -> int:
        def branch(again: int) -> Instruction:
            if repeat.is_greedy:
                return Instruction([again, then])
            return Instruction([then, again])

        required = repeat.least
        if repeat.most is None:
            loop = self._add(Instruction([]))
            start = self._emit(repeat.term, loop)
            self.instructions[loop] = branch(start)
            if required == 0:
                return self._add(branch(start))
            required -= 1
        else:
            start = then
            for _ in range(repeat.most - required):
                start = self._add(branch(self._emit(repeat.term, start)))
        for _ in range(required):
            start = self._emit(repeat.term, start)
        return start

    def _add(self, instruction: Instruction) -> int:
        if len(self.instructions) >= _LARGEST:
            raise PatternError(f"with its repeats written out it has more than {_LARGEST:,} parts")
        self.instructions.append(instruction)
        return len(self.instructions) - 1


def anchors_between(before: str, after: str) -> set[Anchor]:
    """The anchors that hold between two characters. An empty string is the edge of the text."""
    holds = {
        Anchor.TEXT_START: before == "",
        Anchor.TEXT_END: after == "",
        Anchor.LINE_START: before in ("", "\n"),
        Anchor.LINE_END: after in ("", "\n"),
        Anchor.WORD_EDGE: _WORD.contains(before) != _WORD.contains(after),
        Anchor.NO_WORD_EDGE: _WORD.contains(before) == _WORD.contains(after),
    }
    return {anchor for anchor in holds if holds[anchor]}


def alike_for_anchors(character: str) -> str:
    """One character for all those that no anchor tells apart."""
    if character == "\n":
        return character
    if _WORD.contains(character):
        return "a"
    return " "
