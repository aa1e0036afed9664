"""Starts the containers of a plan in order, relays their lines, and leaves nothing running."""

from __future__ import annotations

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

from trainops._live.local.host import environment
from trainops._live.local.plan import Container, Plan
from trainops._live.local.process_tree import ProcessTree, adopting_orphans

GRACE_SECONDS = 5  # between SIGTERM and SIGKILL
TIMED_OUT = 124
_TICK_SECONDS = 0.05
_CHUNK = 1 << 16

Show = Callable[[str, str], None]  # a container's label, and one of its lines


class Ending(NamedTuple):
    status: int
    reason: str


def supervise(plan: Plan, overrides: Mapping[str, str], timeout: float | None, show: Show) -> Ending:
    with _caught_signals() as signals, adopting_orphans() as before_exec, selectors.DefaultSelector() as selector:
        relay = _Relay(selector, show)
        tree = ProcessTree()
        run = _Run(plan, overrides, relay, before_exec)
        deadline = time.monotonic() + (timeout or float("inf"))
        try:
            while not signals:
                ending = run.advance()
                if ending:
                    return ending
                if time.monotonic() > deadline:
                    return Ending(TIMED_OUT, f"was stopped at its time limit of {timeout:g} s")
                relay.pump(_TICK_SECONDS)
            return Ending(128 + signals[0], f"was stopped by {signal.Signals(signals[0]).name}")
        finally:
            _end_all(tree, relay, signals)
            for process in run.processes:
                process.poll()


def _end_all(tree: ProcessTree, relay: _Relay, signals: list[int]) -> None:
    """Output is still shown while they end. Another Ctrl-C cuts the wait short."""
    signals_before = len(signals)
    deadline = time.monotonic() + GRACE_SECONDS
    try:
        tree.send(signal.SIGTERM)
        while tree.living() and time.monotonic() < deadline and len(signals) == signals_before:
            relay.pump(_TICK_SECONDS)
    finally:
        deadline = time.monotonic() + GRACE_SECONDS
        while tree.living() and time.monotonic() < deadline:
            tree.send(signal.SIGKILL)
            time.sleep(0.01)
    relay.finish()


@contextmanager
def _caught_signals() -> Iterator[list[int]]:
    """Noted and not raised, so that none falls between a start and its record. `nohup` keeps its meaning."""
    received: list[int] = []
    numbers = [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, lambda which, _: received.append(which)) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class _Relay:
    """Whole lines from many pipes. A carriage return ends one too, so that progress bars show."""

    def __init__(self, selector: selectors.BaseSelector, show: Show) -> None:
        self._selector = selector
        self._show = show
        self._unfinished: dict[int, bytes] = {}

    def follow(self, label: str, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout
        self._selector.register(process.stdout, selectors.EVENT_READ, (label, process.stdout))

    def pump(self, seconds: float) -> bool:
        ready = self._selector.select(seconds)
        for key, _ in ready:
            self._take(key, os.read(key.fd, _CHUNK))
        return bool(ready)

    def finish(self) -> None:
        deadline = time.monotonic() + 1
        while self.pump(0) and time.monotonic() < deadline:
            pass
        for key in list(self._selector.get_map().values()):
            self._take(key, b"")

    def _take(self, key: selectors.SelectorKey, data: bytes) -> None:
        label, pipe = key.data
        lines = (self._unfinished.pop(key.fd, b"") + data).splitlines(keepends=True)
        if not data:
            self._selector.unregister(pipe)
            pipe.close()
        elif not lines[-1].endswith((b"\n", b"\r")) and len(lines[-1]) < _CHUNK:
            self._unfinished[key.fd] = lines.pop()
        for line in lines:
            if line != b"\r":
                self._show(label, line.rstrip(b"\r\n").decode(errors="replace"))


class _Pod:
    def __init__(self, containers: list[Container]) -> None:
        self.waiting = list(containers)
        self.running: list[tuple[Container, subprocess.Popen[bytes]]] = []

    def is_running(self, role: str) -> bool:
        return any(container.role == role for container, _ in self.running)

    @property
    def ready(self) -> bool:
        return not self.waiting and not self.is_running("init")

    @property
    def complete(self) -> bool:
        return self.ready and not self.is_running("main")


class _Run:
    def __init__(
        self, plan: Plan, overrides: Mapping[str, str], relay: _Relay, before_exec: Callable[[], object] | None
    ) -> None:
        self._plan = plan
        self._overrides = overrides
        self._relay = relay
        self._before_exec = before_exec
        self._started: dict[str, list[_Pod]] = {}
        self.processes: list[subprocess.Popen[bytes]] = []

    def advance(self) -> Ending | None:
        """Starts whatever may start now. Gives the ending, once there is one."""
        for stage in self._plan.stages:
            if stage.name not in self._started:
                if not all(self._has_reached(name, status) for name, status in stage.needs.items()):
                    continue
                self._started[stage.name] = [_Pod(containers) for containers in stage.pods]
            for pod in self._started[stage.name]:
                failure = self._reap(pod) or self._start(pod)
                if failure:
                    return Ending(1, f"failed: {failure}")
        complete = [self._has_reached(name, "Complete") for name in self._plan.goal]
        if all(complete) or (self._plan.any_suffices and any(complete)):
            return Ending(0, "succeeded")
        return None

    def _has_reached(self, stage: str, status: str) -> bool:
        if stage not in self._started:
            return False
        if status == "Complete":
            return all(pod.complete for pod in self._started[stage])
        return all(pod.ready for pod in self._started[stage])

    def _reap(self, pod: _Pod) -> str | None:
        """Takes note of the containers that have ended. Says how one failed, if one did."""
        for container, process in list(pod.running):
            status = process.poll()
            if status is None:
                continue
            pod.running.remove((container, process))
            _signal_group(process, signal.SIGKILL)  # what a container leaves behind ends with it
            self._relay.pump(0)  # its last lines come before those of whatever waited for it
            if status > 0:
                return f"{container.label} exited with status {status}"
            if status < 0:
                return f"{container.label} was killed by signal {-status}"
        if pod.complete:
            for _, sidecar in reversed(pod.running):
                _signal_group(sidecar, signal.SIGTERM)
            pod.running.clear()
        return None

    def _start(self, pod: _Pod) -> str | None:
        while pod.waiting and not pod.is_running("init"):
            container = pod.waiting.pop(0)
            try:
                if container.folder:
                    os.makedirs(container.folder, exist_ok=True)
                process = subprocess.Popen(
                    container.command,
                    env=environment(container, self._overrides),
                    cwd=container.folder,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,
                    preexec_fn=self._before_exec,
                )
            except (OSError, ValueError) as error:
                return f"{container.label} cannot start `{container.command[0]}`: {getattr(error, 'strerror', error)}"
            self.processes.append(process)
            pod.running.append((container, process))
            self._relay.follow(container.label, process)
        return None


def _signal_group(process: subprocess.Popen[bytes], number: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)
