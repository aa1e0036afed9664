"""Which objects a `target` selects."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator
from functools import partial

from trainops._compose.build import Build
from trainops._compose.log import bad_setting
from trainops._compose.objects import Entry, Id, Terms, text_of
from trainops._compose.regex import fits_literal, is_literal, matcher
from trainops._documents.paths import Json, map_at
from trainops._k8s.selectors import Requirement, parse_selector, selects
from trainops._text import nearest

_SELECTORS = {"labelSelector": "labels", "annotationSelector": "annotations"}
_MOST_SUGGESTIONS, _MOST_COMPARED = 20, 500


class Target:
    def __init__(self, build: Build, settings: Json) -> None:
        """Raises InputError."""
        self.build, self.settings = build, settings
        self.tests: list[tuple[int, Callable[[str], bool]]] = [
            (index, partial(fits_literal, f"{pattern}") if is_literal(pattern) else matcher(build, pattern))
            for index, key in enumerate(Id._fields)
            if (pattern := settings.get(key))
        ]
        self.selectors = {holder: _parsed(text) for key, holder in _SELECTORS.items() if (text := settings.get(key))}

    def slots(self, by_any_id: bool = False) -> list[int]:
        """A patch finds an object by its first or its present name; a replacement by any that it has had."""
        entries = self.build.objects.slots
        has_id = self.had_id if by_any_id else self._has_id
        candidates = [slot for slot in self._candidates() if slot in entries]
        ids = sum(len(entries[slot].earlier) for slot in candidates) if by_any_id else 0
        self.build.spend("work", len(candidates) * 2 + ids)
        return [slot for slot in candidates if has_id(entries[slot]) and self.has_metadata(entries[slot])]

    def had_id(self, entry: Entry) -> bool:
        return any(all(test(id[index]) for index, test in self.tests) for id in entry.ids)

    def _has_id(self, entry: Entry) -> bool:
        now, first = entry.id, entry.original
        return all(test(now[at]) or (at > 2 and first[at] != now[at] and test(first[at])) for at, test in self.tests)

    def has_metadata(self, entry: Entry) -> bool:
        for holder, wanted in self.selectors.items():
            pairs = dict(_pairs(holder, entry))
            self.build.spend("work", len(pairs) + len(wanted))
            if not selects(wanted, pairs):
                return False
        return True

    def _candidates(self) -> list[int]:
        narrowest = min(self._narrowings(), key=len)
        return sorted(narrowest)

    def _narrowings(self) -> Iterator[Collection[int]]:
        yield self.build.objects.slots
        for key in ("name", "namespace", "kind"):
            if (pattern := self.settings.get(key)) and is_literal(pattern):
                dots = tuple(at for at, character in enumerate(pattern) if character == ".")
                found = self._lookup((key, dots), partial(_masked, Id._fields.index(key), dots), pattern)
                yield found
                if len(found) < 8:
                    return
        for holder, requirements in self.selectors.items():
            for key, operator, values in requirements:
                if operator == "In" and len(values) == 1:
                    yield self._lookup(holder, partial(_pairs, holder), (key, values[0]))

    def _lookup(self, name: Hashable, terms: Terms, term: Hashable) -> Collection[int]:
        objects = self.build.objects
        if not objects.has_index(name):
            self.build.spend("work", len(objects.slots) * 5 + self.build.size // 8)
        return objects.lookup(name, terms, term)

    def describe(self) -> str:
        return ", ".join(f"{key}: {value}" for key, value in self.settings.items() if value)

    def suggestion(self) -> str:
        for key in ("kind", "name", "namespace", "group", "version"):
            if (wanted := self.settings.get(key)) and (near := near_miss(self.build, key, wanted)):
                return f"did you mean `{key}: {near}`?"
        return "correct it or remove it, or mark it with the comment `# trainops: optional`"


def may_suggest(build: Build) -> bool:
    """A suggestion looks at every object, so only the first few findings that will be shown get one."""
    return not build.log.incomplete and len(build.log.unmatched) + len(build.log.findings) <= _MOST_SUGGESTIONS


def near_miss(build: Build, key: str, wanted: str) -> str | None:
    """The part of an id that `wanted` may be a misspelling of."""
    if not may_suggest(build):
        return None
    present = dict.fromkeys(getattr(id, key) for entry in build.objects for id in (entry.original, entry.id))
    return None if wanted in present else nearest(wanted, list(present)[:_MOST_COMPARED])


def _masked(index: int, dots: tuple[int, ...], entry: Entry) -> Iterator[str]:
    for id in entry.ids:
        text = id[index]
        yield "".join("." if at in dots else character for at, character in enumerate(text)) if dots else text


def _pairs(holder: str, entry: Entry) -> Iterator[tuple[str, str]]:
    return ((key, text_of(value)) for key, value in map_at(entry.body, "metadata", holder).items())


def _parsed(text: str) -> tuple[Requirement, ...]:
    try:
        return parse_selector(f"{text}")
    except ValueError as error:
        bad_setting(f"the selector cannot be read: {error}", "write it as for `kubectl get -l`", text)
