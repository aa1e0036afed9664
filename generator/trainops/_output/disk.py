"""Puts changes on disk so that a kill or a full disk never leaves a partial file."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from trainops._findings import UsageError
from trainops._output.committed import TEMPORARY_SUFFIX, Change


def apply_changes(root: str, changes: Sequence[Change], contents: Mapping[str, bytes]) -> None:
    """All the bytes are written beside their places before anything is replaced, so a full disk changes nothing."""
    staged: dict[str, str] = {}
    try:
        for folder in {os.path.dirname(change.path) for change in changes if change.action == "add"}:
            os.makedirs(os.path.join(root, folder), exist_ok=True)
        for path, action in changes:
            if action != "remove":
                target = os.path.join(root, path)
                staged[target] = f"{target}.{os.getpid()}{TEMPORARY_SUFFIX}"
                _create(staged[target], contents[path])
        for target, temporary in staged.items():
            os.replace(temporary, target)
        for path, action in changes:
            if action == "remove":
                _remove(root, path)
    except BaseException as error:
        for temporary in staged.values():
            with suppress(OSError):
                os.remove(temporary)
        if isinstance(error, OSError):
            place = os.path.relpath(error.filename or next(reversed(staged), root), root)
            raise UsageError(f"cannot write {place}: {error.strerror}; fix that and generate again") from None
        raise


def _create(path: str, content: bytes) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), 0o666)
    try:
        while content:
            content = content[os.write(descriptor, content) :]
    finally:
        os.close(descriptor)


def _remove(root: str, path: str) -> None:
    with suppress(FileNotFoundError):
        os.remove(os.path.join(root, path))
    with suppress(OSError):  # stops at the first folder that holds something
        while path := os.path.dirname(path):
            os.rmdir(os.path.join(root, path))


@contextmanager
def exclusive(root: str) -> Iterator[None]:
    """Makes a second run wait. The lock is on the folder itself, so no file is left behind and a kill frees it."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(root, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems cannot lock; each file is still replaced whole
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
