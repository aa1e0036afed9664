"""Finds and ends every process that a run started. torchrun gives each worker a session, so groups are not enough."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_STATE, _PARENT, _THREADS = 0, 1, 17  # in /proc/PID/stat, after the name


class ProcessTree:
    """The descendants of this process, less the children that it had before."""

    def __init__(self) -> None:
        self._earlier_children = {pid for pid, parent in _parents().items() if parent == os.getpid()}
        self._known: set[int] = set()

    def living(self) -> set[int]:
        """Once seen, a process is remembered while it lives: only on Linux does an orphan stay in the tree."""
        parents = _parents()
        found = (self._known & parents.keys()) | {os.getpid()}
        while True:
            children = {pid for pid, parent in parents.items() if parent in found} - self._earlier_children
            if children <= found:
                break
            found |= children
        self._known = found - {os.getpid()}
        return self._known

    def send(self, number: signal.Signals) -> None:
        for pid in self.living():
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, number)


@contextmanager
def adopting_orphans() -> Iterator[Callable[[], object] | None]:
    """Gives what a child must call so that it is told to end even if this process is killed outright."""
    if sys.platform != "linux":
        yield None
        return
    import ctypes

    prctl = ctypes.CDLL(None).prctl
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        yield lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)
    finally:
        prctl(_PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


def _parents() -> dict[int, int]:
    """The parent of every process that has not ended."""
    if os.path.exists("/proc/self/stat"):
        return _parents_from_proc()
    return _parents_from_ps()


def _parents_from_proc() -> dict[int, int]:
    parents = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
            # A process shows as a zombie once its first thread has ended, though others may still run.
            if fields[_STATE] != b"Z" or int(fields[_THREADS]) > 1:
                parents[int(pid)] = int(fields[_PARENT])
    return parents


def _parents_from_ps() -> dict[int, int]:
    with subprocess.Popen(["ps", "-A", "-o", "pid=,ppid=,stat="], stdout=subprocess.PIPE, text=True) as ps:
        output, _ = ps.communicate()
    parents = {}
    for line in output.splitlines():
        pid, parent, state = line.split()
        if not state.startswith("Z") and int(pid) != ps.pid:
            parents[int(pid)] = int(parent)
    return parents
