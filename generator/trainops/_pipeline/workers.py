"""Runs the phases on every core.

An overlay stays with one process from the first phase to the last, so what it composed is never sent anywhere. The
standard pools give a task to whichever process is free, and so cannot promise that.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from trainops._findings import InputError, UsageError

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

State = TypeVar("State")
Item = TypeVar("Item", bound=Hashable)
Argument = TypeVar("Argument")
Result = TypeVar("Result")
Task = Callable[[State, list[Item], Argument], list[Result]]
Progress = Callable[[str, int, int], None]  # phase, done, total

_ITEMS_PER_PROCESS = 8  # below this, starting a process costs more than it saves
_BATCH = 8  # enough for each step to run from a warm CPU cache
_KILLED = "a worker process was killed, perhaps for memory; try again with --jobs 1"


def process_count(items: int, asked: int | None) -> int:
    if not hasattr(os, "fork"):
        return 1
    if asked:
        return max(1, min(asked, items))
    return max(1, min(_cores(), items // _ITEMS_PER_PROCESS))


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Workers(Generic[State]):
    """This process and its children, each with its own copy of `state`."""

    def __init__(self, state: State, children: list[Connection], progress: Progress | None) -> None:
        self._state = state
        self._children = children
        self._progress = progress
        self._homes: dict[Hashable, int] = {}  # the process that has each item; 0 is this one

    def run(
        self, phase: str, task: Task[State, Item, Argument, Result], items: Sequence[Item], argument: Argument
    ) -> dict[Item, Result]:
        """Calls `task(state, batch, argument)` for batches of the items. The results are in the items' order."""
        own, *others = self._shares(items)
        with _reporting_deaths():
            for child, share in zip(self._children, others, strict=True):
                child.send((task, share, argument))
        results: dict[Item, Result] = {}
        for done in _work(self._state, task, own, argument):
            results |= done
            if self._progress:
                # The others keep about the same pace.
                self._progress(phase, len(results) * len(items) // len(own), len(items))
        for child in self._children:
            with _reporting_deaths():
                answer = child.recv()
            if isinstance(answer, Exception):
                raise answer
            results |= answer
        return {item: results[item] for item in items}

    def _shares(self, items: Sequence[Item]) -> list[list[Item]]:
        shares: list[list[Item]] = [[] for _ in range(len(self._children) + 1)]
        for item in items:
            next_in_turn = len(self._homes) % len(shares)
            home = self._homes.setdefault(item, next_in_turn)
            shares[home].append(item)
        return shares


@contextmanager
def workers(state: State, count: int, progress: Progress | None) -> Iterator[Workers[State]]:
    children: list[Connection] = []
    with ExitStack() as stack:
        for _ in range(count - 1):
            children.append(stack.enter_context(_child(state, children)))
        yield Workers(state, children, progress)


@contextmanager
def _child(state: object, siblings: list[Connection]) -> Iterator[Connection]:
    import multiprocessing

    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(state, theirs, [ours, *siblings]))
    sys.stdout.flush()
    process.start()
    theirs.close()
    try:
        yield ours
    finally:
        ours.close()
        process.terminate()
        process.join()


def _serve(state: object, parent: Connection, inherited: list[Connection]) -> None:
    # A child sees that its parent has died only if no child holds the parent's end of the pipe.
    for connection in inherited:
        connection.close()
    with suppress(EOFError, OSError, KeyboardInterrupt):
        while True:
            parent.send(_answer(state, *parent.recv()))


def _answer(state: object, task: Task[Any, Any, Any, Any], items: list[Any], argument: object) -> object:
    """The results, or the exception for the parent to raise."""
    results: dict[Any, Any] = {}
    try:
        for done in _work(state, task, items, argument):
            results |= done
    except (InputError, UsageError) as error:
        return error
    except Exception as error:
        import traceback

        return RuntimeError(f"{error!r} in a worker\n{traceback.format_exc()}")
    return results


def _work(
    state: State, task: Task[State, Item, Argument, Result], items: list[Item], argument: Argument
) -> Iterator[dict[Item, Result]]:
    for start in range(0, len(items), _BATCH):
        batch = items[start : start + _BATCH]
        yield dict(zip(batch, task(state, batch, argument), strict=True))


@contextmanager
def _reporting_deaths() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError):
        raise UsageError(_KILLED) from None
