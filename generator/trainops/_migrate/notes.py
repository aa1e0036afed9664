"""What a conversion has to say. Conversions work on traced documents, so values keep their lines and comments."""

from __future__ import annotations

from typing import Any, NamedTuple

from trainops._documents.origins import key_in
from trainops._documents.paths import Json, Path, dig

REFUSED = "cannot-migrate"
CHANGES_RUN = "migration-changes-run"
DROPS_SETTING = "migration-drops-setting"
CHANGES_PODS = "migration-changes-pods"
BREAKS_SDK = "runtime-breaks-sdk"


class Note(NamedTuple):
    rule: str
    path: Path  # in the object that is converted
    message: str
    help: str
    source: Any = None  # a traced value that knows the place better than `path` does

    def below(self, path: Path) -> Note:
        return self._replace(path=(*path, *self.path))


class Conversion(NamedTuple):
    """A v1 job as Trainer's objects. Both are empty if it is refused."""

    job: Json
    runtime: Json
    notes: list[Note]


def refusal(path: Path, message: str, help: str) -> Note:
    return Note(REFUSED, path, message, help)


def loss(path: Path, message: str, help: str) -> Note:
    """It changes what would run, so the user must accept it."""
    return Note(CHANGES_RUN, path, message, help)


def caution(path: Path, message: str, help: str) -> Note:
    return Note(DROPS_SETTING, path, message, help)


def picked(mapping: Json, *keys: str) -> Json:
    """Those entries that hold something, under the map's own keys, which know their line and so their comments."""
    return {key_in(mapping, key): mapping[key] for key in keys if dig(mapping, key) not in (None, "", [], {})}


def filled(mapping: Json) -> Json:
    return picked(mapping, *mapping)
