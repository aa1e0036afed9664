"""Runs the macros: `all`, `map` and the other forms that bind variables."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from trainops._cel.errors import CelError, spend
from trainops._cel.frame import Frame, Read, Run, as_boolean, as_key, as_optional, decide
from trainops._cel.functions.lists import sorted_by
from trainops._cel.values import NONE, Optional, type_name


class Loop(NamedTuple):
    """A macro, ready to run."""

    operand: Run
    slots: tuple[int, ...]  # of its one or two variables
    condition: Run | None
    body: Run
    steps_per_item: int


def _turns(loop: Loop, frame: Frame) -> Iterator[Run]:
    """Binds the variables for each item, and yields the body.

    A map is walked in the order of its document, where the server's order is random.
    """
    items = loop.operand(frame)
    if items is None:
        raise CelError("cannot loop over null")
    if not isinstance(items, list | dict):
        raise CelError(f"cannot loop over {type_name(items)}")
    first_slot, last_slot = loop.slots[0], loop.slots[-1]
    binds_only_key = len(loop.slots) == 1 and isinstance(items, dict)
    reads = frame.reads
    earlier_reads = len(reads or ())
    for key, item in items.items() if isinstance(items, dict) else enumerate(items):
        spend(loop.steps_per_item)
        frame.locals[first_slot] = key
        if not binds_only_key:
            frame.locals[last_slot] = item
        if reads is not None:
            reads.append((items, key))
        yield loop.body
    if reads is not None:
        del reads[earlier_reads:]  # no single item decided


def _results(loop: Loop, frame: Frame) -> list[Any]:
    """The body's value for each item that meets the condition."""
    if loop.condition is None:
        return [body(frame) for body in _turns(loop, frame)]
    results: list[Any] = []
    reads = frame.reads
    reads_of_first: list[Read] = []
    for body in _turns(loop, frame):
        turn_start = len(reads or ()) - 1
        if as_boolean(loop.condition(frame)):
            results.append(body(frame))
            if reads and len(results) == 1:
                reads_of_first = reads[turn_start:]
    if reads is not None:
        reads += reads_of_first  # a filter mostly gathers offenders, so the first that it kept speaks for it
    return results


def _first_variable(loop: Loop) -> Run:
    slot = loop.slots[0]
    return lambda frame: frame.locals[slot]


def _filter(loop: Loop, frame: Frame) -> list[Any]:
    return _results(loop._replace(condition=loop.body, body=_first_variable(loop)), frame)


def _keyed_results(loop: Loop, frame: Frame) -> list[tuple[Any, Any]]:
    """The first variable and the body's value, for each item that meets the condition."""
    variable = _first_variable(loop)
    return _results(loop._replace(body=lambda frame: (variable(frame), loop.body(frame))), frame)


def _sort_by(loop: Loop, frame: Frame) -> list[Any]:
    keyed = _keyed_results(loop, frame)
    return sorted_by([item for item, _ in keyed], [key for _, key in keyed])


def _transform_map_entry(loop: Loop, frame: Frame) -> dict[Any, Any]:
    merged = {}
    for entries in _results(loop, frame):
        if not isinstance(entries, dict):
            raise CelError(f"`transformMapEntry` needs a map for each item, and got {type_name(entries)}")
        spend(len(entries))
        for key, value in entries.items():
            if key in merged:
                raise CelError(f"the key `{key}` comes twice")
            merged[as_key(key)] = value
    return merged


def _opt_flat_map(loop: Loop, frame: Frame) -> Any:
    optional = as_optional(loop.operand(frame))
    if not optional.present:
        return NONE
    frame.locals[loop.slots[0]] = optional.value
    return loop.body(frame)


def _opt_map(loop: Loop, frame: Frame) -> Any:
    return _opt_flat_map(loop._replace(body=lambda frame: Optional(True, loop.body(frame))), frame)


def _exists_one(loop: Loop, frame: Frame) -> bool:
    return len(_filter(loop, frame)) == 1


MACROS: dict[str, Callable[[Loop, Frame], Any]] = {
    "all": lambda loop, frame: decide(frame, _turns(loop, frame), decisive=False),
    "exists": lambda loop, frame: decide(frame, _turns(loop, frame), decisive=True),
    "exists_one": _exists_one,
    "existsOne": _exists_one,
    "filter": _filter,
    "map": _results,
    "transformList": _results,
    "transformMap": lambda loop, frame: dict(_keyed_results(loop, frame)),
    "transformMapEntry": _transform_map_entry,
    "sortBy": _sort_by,
    "optMap": _opt_map,
    "optFlatMap": _opt_flat_map,
}
