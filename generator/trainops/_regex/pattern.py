"""Matching. All ways through a pattern advance together, so the time is at most the text's length times its size."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache

from trainops._regex.program import MATCH, Program, alike_for_anchors, anchors_between
from trainops._regex.syntax import Anchor, PatternError, parse

__all__ = ["Pattern", "PatternError", "compile_pattern", "pattern_problem"]

# Told of the work as it is done, in instructions visited, and may raise to stop it.
# The count is the same whatever was matched before, so a limit on it gives the same answer on every run.
Meter = Callable[[int], None]

_CHUNK = 64  # characters between two reports to the meter
_MOST_REMEMBERED = 100_000  # instructions, over all states of one pattern
_PAST_THE_START = set(Anchor) - {Anchor.TEXT_START}


class _State:
    """Where matching stands after some text. Each move from it is worked out once: a lazily built automaton."""

    __slots__ = ("addresses", "moves", "previous")

    def __init__(self, addresses: frozenset[int], previous: str) -> None:
        self.addresses = addresses
        self.previous = previous
        self.moves: dict[str, tuple[_State, int]] = {}  # by character: the next state, and the work to find it


_MATCHED = _State(frozenset(), "")
_FAILED = _State(frozenset(), "")


class Pattern:
    def __init__(self, source: str) -> None:
        self._program = program = Program(parse(source))
        self.size = len(program.instructions)
        self._is_anchored = not list(program.reachable(program.start, _PAST_THE_START, set()))
        self._forget()

    def search(self, text: str, meter: Meter | None = None) -> bool:
        """Whether the pattern matches anywhere in `text`."""
        state = self._first
        work = 0
        for start in range(0, len(text), _CHUNK):
            if work and meter:
                meter(work)
            work = 0
            for character in text[start : start + _CHUNK]:
                state, visited = state.moves.get(character) or self._move(state, character)
                work += visited
            if state is _MATCHED or state is _FAILED:
                break
        state, visited = state.moves.get("") or self._move(state, "")
        if meter:
            meter(work + visited)
        return state is _MATCHED

    def find_all(self, text: str, meter: Meter) -> Iterator[str]:
        """The matches that do not overlap, from the left. As in Go, an empty match right after another is skipped."""
        position = 0
        previous_end = None
        while position <= len(text) and (span := self._first_match(text, position, meter)):
            start, end = span
            if end != previous_end:
                yield text[start:end]
            previous_end = end
            position = max(end, start + 1)

    def _first_match(self, text: str, earliest: int, meter: Meter) -> tuple[int, int] | None:
        """The start and end of the leftmost match, with Perl's preferences among those that start there."""
        span = None
        threads: list[tuple[int, int]] = []  # an address, and where its match started; best first
        for position in range(earliest, len(text) + 1):
            if span is None:
                threads.append((self._program.start, position))
            elif not threads:
                break
            character = text[position : position + 1]
            anchors = anchors_between(text[max(position - 1, 0) : position], character)
            visited: set[int] = set()
            ready = [
                (address, start)
                for origin, start in threads
                for address in self._program.reachable(origin, anchors, visited)
            ]
            meter(len(visited) + 5 * len(Anchor))
            threads = []
            for address, start in ready:
                if address == MATCH:
                    span = (start, position)
                    break  # the threads after this one are less preferred
                threads += [(target, start) for target in self._program.after(address, character)]
        return span

    def _move(self, state: _State, character: str) -> tuple[_State, int]:
        """An empty `character` is the end of the text."""
        if state is _MATCHED or state is _FAILED:
            if character.isascii():  # these two states last for ever, so they must not grow with the input
                state.moves[character] = (state, 0)
            return state, 0
        program = self._program
        anchors = anchors_between(state.previous, character)
        visited: set[int] = set()
        ready = [address for origin in state.addresses for address in program.reachable(origin, anchors, visited)]
        if MATCH in ready:
            following = _MATCHED
        else:
            addresses = {target for address in ready for target in program.after(address, character)}
            if not self._is_anchored:
                addresses.add(program.start)
            following = self._state(frozenset(addresses), alike_for_anchors(character))
        self._remembered += len(visited)
        if self._remembered > _MOST_REMEMBERED:
            self._forget()
        state.moves[character] = (following, len(visited))
        return following, len(visited)

    def _state(self, addresses: frozenset[int], previous: str) -> _State:
        if not addresses:
            return _FAILED
        return self._states.setdefault((addresses, previous), _State(addresses, previous))

    def _forget(self) -> None:
        self._states: dict[tuple[frozenset[int], str], _State] = {}
        self._first = _State(frozenset([self._program.start]), "")
        self._remembered = 0


@lru_cache(maxsize=256)
def compile_pattern(source: str) -> Pattern:
    """Raises PatternError."""
    return Pattern(source)


def pattern_problem(source: str) -> str | None:
    try:
        compile_pattern(source)
    except PatternError as error:
        return str(error)
    return None
