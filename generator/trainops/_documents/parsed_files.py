"""Parsed files, so that a base is read once for a thousand teams."""

from __future__ import annotations

from functools import cached_property

from trainops._documents.files import Files
from trainops._documents.reader import Parsed, parse
from trainops._documents.scalars import Dialect
from trainops._documents.syntax import decode


class Library:
    def __init__(self, files: Files, traced: bool = False) -> None:
        self.files = files
        self.traced = traced
        self._parsed: dict[tuple[str, Dialect], Parsed] = {}

    @cached_property
    def tracing(self) -> Library:
        """The same files, read with origins."""
        if self.traced:
            return self
        return Library(self.files, traced=True)

    def reading(self, traced: bool) -> Library:
        """This library, or with `traced` the one that has origins."""
        if traced:
            return self.tracing
        return self

    def text(self, path: str) -> str:
        """Raises Unreadable or InputError."""
        return decode(self.files.read(path), path)

    def load(self, path: str, dialect: Dialect = "kustomize") -> Parsed:
        """Raises Unreadable or InputError."""
        key = (path, dialect)
        if key not in self._parsed:
            self._parsed[key] = parse(self.text(path), path, dialect, self.traced)
        return self._parsed[key]

    def forget(self) -> None:
        self._parsed.clear()
