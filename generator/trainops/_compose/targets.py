"""Which objects a `target` selects."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator
from functools import partial

from trainops._compose import costs
from trainops._compose.build import Build
from trainops._compose.log import bad_setting
from trainops._compose.objects import Entry, Id, Terms, text_of
from trainops._compose.regex import fits_literal, is_literal, matcher
from trainops._documents.paths import Json, map_at
from trainops._k8s.selectors import Requirement, parse_selector, selects
from trainops._text import nearest

_SELECTORS = {"labelSelector": "labels", "annotationSelector": "annotations"}
_MOST_SUGGESTIONS = 20
_MOST_COMPARED = 500
_FEW_CANDIDATES = 8  # not worth another index


class Target:
    def __init__(self, build: Build, settings: Json) -> None:
        """Raises InputError."""
        self.build = build
        self.settings = settings
        self.tests = {key: _test(build, settings[key]) for key in Id._fields if settings.get(key)}
        self.selectors = {field: _parsed(settings[key]) for key, field in _SELECTORS.items() if settings.get(key)}

    def slots(self, by_any_id: bool = False) -> list[int]:
        """A patch finds an object by its first or its present name; a replacement by any that it has had."""
        entries = self.build.objects.slots
        candidates = [slot for slot in self._candidates() if slot in entries]
        self.build.work(costs.MATCH_OBJECT * len(candidates))
        has_id = self._has_id
        if by_any_id:
            has_id = self.had_id
            self.build.work(sum(len(entries[slot].earlier) for slot in candidates))
        return [slot for slot in candidates if has_id(entries[slot]) and self.has_metadata(entries[slot])]

    def had_id(self, entry: Entry) -> bool:
        return any(all(test(getattr(id, key)) for key, test in self.tests.items()) for id in entry.ids)

    def _has_id(self, entry: Entry) -> bool:
        for key, test in self.tests.items():
            present = getattr(entry.id, key)
            if test(present):
                continue
            first = getattr(entry.original, key)
            if key not in ("namespace", "name") or first == present or not test(first):
                return False
        return True

    def has_metadata(self, entry: Entry) -> bool:
        for field, requirements in self.selectors.items():
            values = dict(_metadata_items(field, entry))
            self.build.work(len(values) + len(requirements))
            if not selects(requirements, values):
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
                found = self._lookup((key, dots), partial(_masked, key, dots), pattern)
                yield found
                if len(found) < _FEW_CANDIDATES:
                    return
        for field, requirements in self.selectors.items():
            for key, operator, values in requirements:
                if operator == "In" and len(values) == 1:
                    yield self._lookup(field, partial(_metadata_items, field), (key, values[0]))

    def _lookup(self, name: Hashable, terms: Terms, term: Hashable) -> Collection[int]:
        objects = self.build.objects
        if not objects.has_index(name):
            self.build.work(costs.INDEX_OBJECT * len(objects.slots) + self.build.size // costs.VALUES_WALKED)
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
    if wanted in present:
        return None
    return nearest(wanted, list(present)[:_MOST_COMPARED])


def _test(build: Build, pattern: str) -> Callable[[str], bool]:
    if is_literal(pattern):
        return partial(fits_literal, f"{pattern}")
    return matcher(build, pattern)


def _masked(key: str, dots: tuple[int, ...], entry: Entry) -> Iterator[str]:
    """A part of each id, with a dot wherever the pattern has one, since that matches any character."""
    for id in entry.ids:
        text = getattr(id, key)
        for at in dots:
            if at < len(text):
                text = f"{text[:at]}.{text[at + 1 :]}"
        yield text


def _metadata_items(field: str, entry: Entry) -> Iterator[tuple[str, str]]:
    return ((key, text_of(value)) for key, value in map_at(entry.body, "metadata", field).items())


def _parsed(text: str) -> tuple[Requirement, ...]:
    try:
        return parse_selector(f"{text}")
    except ValueError as error:
        bad_setting(f"the selector cannot be read: {error}", "write it as for `kubectl get -l`", text)
