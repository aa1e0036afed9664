"""Runs the phases on every core.

An overlay stays with one process from the first phase to the last, so what it composed never has to be sent anywhere.
Only a process that would otherwise idle takes over another's, and composes it again. The standard pools cannot promise
that, and cost more to import than a small project takes to generate.
"""

from __future__ import annotations

import os
import pickle
import select
import signal
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, NamedTuple, NoReturn, TypeVar

from trainops._findings import InputError, UsageError

Item = TypeVar("Item", bound=Hashable)
Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]  # phase, done, total

_ITEMS_PER_PROCESS = 8  # below this, starting a process costs more than it saves
_BATCH = 8  # enough for each step to run from a warm cache
_MOST_BATCHES = 1000  # their tickets must fit in a pipe
_TICKET = 2  # bytes


def process_count(items: int, asked: int | None) -> int:
    if not hasattr(os, "fork"):
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(asked, items) if asked else min(cores, items // _ITEMS_PER_PROCESS))


class _Queue(NamedTuple):
    """A pipe with a ticket for each of one process's batches. Whoever reads a ticket does that batch."""

    take: int
    give: int


class _Child(NamedTuple):
    pid: int
    orders: IO[bytes]
    answers: int


class _Order(NamedTuple):
    task: Callable[[Any, list[Any], Any], list[Any]]
    batches: list[list[list[Any]]]  # by process
    argument: Any
    movable: bool


class Workers:
    """Calls `task(state, items, argument)` for batches of items. Process 0 is this one."""

    def __init__(self, state: Any, queues: list[_Queue], children: list[_Child], progress: Progress | None) -> None:
        self._state, self._queues, self._children, self._progress = state, queues, children, progress
        self._homes: dict[Any, int] = {}  # the process that last had each item

    def run(
        self,
        phase: str,
        task: Callable[[Any, list[Item], Any], list[Result]],
        items: Sequence[Item],
        argument: Any = None,
        movable: bool = True,
    ) -> dict[Item, Result]:
        """Unless `movable`, an item goes only to the process that last had it."""
        shares: list[list[Item]] = [[] for _ in range(len(self._children) + 1)]
        for index, item in enumerate(items):
            shares[self._homes.setdefault(item, index % len(shares))].append(item)
        order = _Order(task, [list(_batches(share)) for share in shares], argument, movable)
        for queue, batches in zip(self._queues, order.batches, strict=False):
            os.write(queue.give, b"".join(number.to_bytes(_TICKET) for number in range(len(batches))))
        for child in self._children:
            pickle.dump(order, child.orders)
            child.orders.flush()
        results: dict[Item, Result] = {}
        busy = {child.answers: process for process, child in enumerate(self._children, 1)}

        def receive(process: int, done: dict[Item, Result]) -> None:
            results.update(done)
            self._homes.update(dict.fromkeys(done, process))
            if self._progress:
                self._progress(phase, len(results), len(items))

        for done in _work(self._state, order, self._queues, 0):
            receive(0, done)
            _collect(busy, receive, wait=False)
        while busy:
            _collect(busy, receive, wait=True)
        return {item: results[item] for item in items}


def _batches(items: list[Item]) -> Iterator[list[Item]]:
    """The last ones are small, so that the processes end together."""
    start, most = 0, max(_BATCH, len(items) // _MOST_BATCHES + 1)
    while start < len(items):
        size = min(most, (len(items) - start + 1) // 2)
        yield items[start : start + size]
        start += size


def _work(state: Any, order: _Order, queues: list[_Queue], process: int) -> Iterator[dict[Any, Any]]:
    def batches() -> Iterator[list[Any]]:
        if not queues:
            yield from order.batches[0]
        for owner in (*range(process, len(queues)), *range(process))[: None if order.movable else 1]:
            with suppress(BlockingIOError):
                while ticket := os.read(queues[owner].take, _TICKET):
                    yield order.batches[owner][int.from_bytes(ticket)]

    for batch in batches():
        yield dict(zip(batch, order.task(state, batch, order.argument), strict=True))


def _collect(busy: dict[int, int], receive: Callable[[int, Any], None], wait: bool) -> None:
    """`busy` has, by its pipe, each child that has yet to say that it is done."""
    for pipe in select.select(list(busy), [], [], None if wait else 0)[0] if busy else ():
        answer = pickle.loads(_read(pipe, int.from_bytes(_read(pipe, 8))))
        if isinstance(answer, BaseException):
            raise answer
        if answer is None:
            del busy[pipe]
        else:
            receive(busy[pipe], answer)


def _read(pipe: int, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        if not (chunk := os.read(pipe, size - len(data))):
            raise UsageError("a worker process was killed, perhaps for memory; try again with --jobs 1")
        data += chunk
    return bytes(data)


@contextmanager
def workers(state: Any, count: int, progress: Progress | None) -> Iterator[Workers]:
    queues: list[_Queue] = []
    children: list[_Child] = []
    with ExitStack() as stack:
        stack.callback(_stop, children)
        for _ in range(count if count > 1 else 0):
            queues.append(queue := _Queue(*os.pipe()))
            os.set_blocking(queue.take, False)
            for end in queue:
                stack.callback(os.close, end)
        for _ in range(count - 1):
            children.append(_start(state, queues, children))
        yield Workers(state, queues, children, progress)


def _start(state: Any, queues: list[_Queue], earlier: list[_Child]) -> _Child:
    (orders_in, orders_out), (answers_in, answers_out) = os.pipe(), os.pipe()
    sys.stdout.flush()
    if (pid := os.fork()) == 0:
        # A child must see its orders end when the parent dies, so it may hold no one's writing end.
        others = (end for each in earlier for end in (each.orders.fileno(), each.answers))
        for pipe in (orders_out, answers_in, *others):
            os.close(pipe)
        _serve(state, queues, len(earlier) + 1, os.fdopen(orders_in, "rb"), os.fdopen(answers_out, "wb"))
    os.close(orders_in)
    os.close(answers_out)
    return _Child(pid, os.fdopen(orders_out, "wb"), answers_in)


def _stop(children: list[_Child]) -> None:
    for child in children:
        with suppress(OSError):
            child.orders.close()
        os.close(child.answers)
        os.kill(child.pid, signal.SIGTERM)
    for child in children:
        os.waitpid(child.pid, 0)


def _serve(state: Any, queues: list[_Queue], process: int, orders: IO[bytes], answers: IO[bytes]) -> NoReturn:
    def answer(value: Any) -> None:
        data = pickle.dumps(value)
        answers.write(len(data).to_bytes(8) + data)
        answers.flush()

    try:
        while orders.peek(1):  # type: ignore[attr-defined]
            for done in _work(state, pickle.load(orders), queues, process):
                answer(done)
            answer(None)
    except (InputError, UsageError) as error:
        answer(error)
    except Exception as error:
        import traceback

        answer(RuntimeError(f"{error!r} in a worker\n{traceback.format_exc()}"))
    finally:
        os._exit(0)
