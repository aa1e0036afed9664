"""The points of a Sweep's matrix, and the name of each."""

from __future__ import annotations

import hashlib
import math
import re
from itertools import product
from typing import Any

from trainops._compose.log import bad_setting, refuse
from trainops._compose.objects import text_of
from trainops._documents import limits
from trainops._documents.origins import key_in, origin_of
from trainops._documents.paths import Json, list_at, map_at
from trainops._k8s.names import label_value_problem
from trainops._text import did_you_mean

Point = Json  # a value for each key

_KEY = re.compile(r"[A-Za-z](?:[\w-]{0,61}[A-Za-z0-9])?", re.ASCII)
# Frozen, as all of a name is: a change would restart every point. It leaves room for the pods of an initializer.
_LONGEST_NAME = 33
_HASH_LENGTH = 6


def spelt(value: Any) -> str:
    """As it is written, so that `1e-4` stays that."""
    origin = origin_of(value)
    if origin and origin.spelling and not isinstance(value, str):
        return origin.spelling
    return text_of(value)


def points_of(sweep: Json) -> list[Point]:
    """Raises InputError."""
    matrix, included = map_at(sweep, "matrix"), list_at(sweep, "include")
    for key in (*matrix, *(key for point in included for key in point)):
        if not _KEY.fullmatch(key):
            help = "begin it with a letter, and go on with letters, digits, `-` and `_`"
            bad_setting(f"`{key}` cannot be a key of a matrix", help, key)
    for key, values in matrix.items():
        _check_values(key, values or [])
    size = math.prod(map(len, matrix.values())) + len(included)
    if size > limits.SWEEP_POINTS:
        message = f"the matrix has {size:,} points, and may have {limits.SWEEP_POINTS:,}"
        refuse("limit-exceeded", message, "list fewer values, or split the sweep", key_in(sweep, "matrix"))

    points = [dict(zip(matrix, values, strict=True)) for values in product(*matrix.values()) if values]
    excluded = list_at(sweep, "exclude")
    for pattern in excluded:
        _check_exclusion(pattern, matrix)
    points = [point for point in points if not any(_has(point, pattern) for pattern in excluded)]
    distinct = {_identity(point): point for point in (*points, *included) if point}
    if not distinct:
        bad_setting("the Sweep has no points", "list values under `matrix`, or exclude fewer", sweep["kind"])
    return list(distinct.values())


def _check_values(key: str, values: list[Any]) -> None:
    if not values:
        bad_setting(f"`{key}` has no values", "list one at least, or remove the key", key)
    seen = set()
    for value in values:
        if spelt(value) in seen:
            bad_setting(f"`{key}` has the value `{spelt(value)}` twice", "remove one", _or_key(value, key))
        seen.add(spelt(value))


def _check_exclusion(pattern: Point, matrix: Json) -> None:
    for key, value in pattern.items():
        if key not in matrix:
            bad_setting(f"the matrix has no key `{key}`", did_you_mean(key, matrix, "remove it"), key)
        values = [spelt(known) for known in matrix[key]]
        if spelt(value) not in values:
            help = did_you_mean(spelt(value), values, "remove this entry")
            bad_setting(f"the matrix has no `{key}: {spelt(value)}` to exclude", help, _or_key(value, key))


def _or_key(value: Any, key: str) -> Any:
    """A boolean cannot say where it stands."""
    return key if isinstance(value, bool) else value


def _has(point: Point, pattern: Point) -> bool:
    return all(spelt(point[key]) == spelt(value) for key, value in pattern.items())


def _identity(point: Point) -> tuple[tuple[str, str], ...]:
    return tuple((f"{key}", spelt(point[key])) for key in sorted(point))


def point_name(job: str, point: Point) -> str:
    """The job's name and the point's values, in the order of their keys. A hash stands for whatever is lost."""
    values = [text.replace(".", "p") for _, text in _identity(point)]
    name = "-".join([job, *map(_slug, values)])
    if len(name) <= _LONGEST_NAME and all(value and _slug(value) == value for value in values):
        return name
    start = name[: _LONGEST_NAME - _HASH_LENGTH - 1].rstrip("-.")
    return f"{start}-{_hash(job, *(part for pair in _identity(point) for part in pair))}"


def label_value(value: Any) -> str:
    text = spelt(value)
    if label_value_problem(text) is None:
        return text
    return f"{_slug(text)[:_LONGEST_NAME]}-{_hash(text)}".lstrip("-")


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")


def _hash(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:_HASH_LENGTH]
