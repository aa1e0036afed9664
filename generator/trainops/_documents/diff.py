"""Where two documents differ. A subclass says what counts as equal, and how the items of a list are matched."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from trainops._documents.paths import Json, Path, dig


class Item(NamedTuple):
    """A step to the item of a list whose field `key` is `name`."""

    key: str
    name: Any


Step = str | int | Item


class Difference(NamedTuple):
    """A side that lacks the value has None. A null counts as absent, as it does for the API server."""

    steps: tuple[Step, ...]
    old: Any
    new: Any
    old_path: Path  # a missing item has the path of its list
    new_path: Path
    is_reorder: bool = False  # then `old` and `new` are the names of a list's items


class TreeDiff:
    def between(self, old: Any, new: Any) -> Iterator[Difference]:
        return self._compare(Difference((), old, new, (), ()))

    def is_same(self, at: Difference) -> bool:
        return bool(at.old == at.new)

    def is_whole(self, at: Difference) -> bool:
        """Whether to report a map or a list as one value, and not by its parts."""
        return False

    def list_key(self, at: Difference) -> str | None:
        """The field by which the items of two lists are matched. None matches them by position."""
        return None

    def ordered_keys(self, old: Json, new: Json) -> Iterable[str]:
        return old | new

    def _compare(self, at: Difference) -> Iterator[Difference]:
        if self.is_same(at):
            return
        if _can_open(at, dict) and not self.is_whole(at):
            yield from self._compare_maps(at)
        elif _can_open(at, list) and not self.is_whole(at):
            yield from self._compare_lists(at)
        else:
            yield at

    def _compare_maps(self, at: Difference) -> Iterator[Difference]:
        old, new = at.old or {}, at.new or {}
        for key in self.ordered_keys(old, new):
            if old.get(key) != new.get(key):
                yield from self._compare(_below(at, key, key, key))

    def _compare_lists(self, at: Difference) -> Iterator[Difference]:
        old, new = at.old or [], at.new or []
        key = self.list_key(at)
        if key:
            yield from self._compare_by_key(at, key)
        elif len(old) == len(new):
            for index in range(len(old)):
                yield from self._compare_items(_below(at, index, index, index))
        else:
            removed = [_below(at, index, index, None) for index, item in enumerate(old) if item not in new]
            added = [_below(at, index, None, index) for index, item in enumerate(new) if item not in old]
            yield from removed + added or [at]

    def _compare_by_key(self, at: Difference, key: str) -> Iterator[Difference]:
        old = {dig(item, key): index for index, item in enumerate(at.old or ())}
        new = {dig(item, key): index for index, item in enumerate(at.new or ())}
        for name in old | new:
            yield from self._compare_items(_below(at, Item(key, name), old.get(name), new.get(name)))
        if [name for name in old if name in new] != [name for name in new if name in old]:
            yield at._replace(old=list(old), new=list(new), is_reorder=True)

    def _compare_items(self, at: Difference) -> Iterator[Difference]:
        """An item that comes or goes is one difference."""
        if at.old is not None and at.new is not None:
            yield from self._compare(at)
        elif not self.is_same(at):
            yield at


def _can_open(at: Difference, container: type) -> bool:
    """One that is new, or gone, is opened too, so that its parts compare with the same change elsewhere."""
    return bool(at.old or at.new) and all(side is None or isinstance(side, container) for side in (at.old, at.new))


def _below(at: Difference, step: Step, in_old: str | int | None, in_new: str | int | None) -> Difference:
    old, old_path = _child(at.old, at.old_path, in_old)
    new, new_path = _child(at.new, at.new_path, in_new)
    return Difference((*at.steps, step), old, new, old_path, new_path)


def _child(parent: Any, path: Path, step: str | int | None) -> tuple[Any, Path]:
    if step is None:
        return None, path
    return dig(parent, step), (*path, step)
