"""The rules of the OptimizationJob CRD."""

from __future__ import annotations

import re
from collections.abc import Iterator

from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._schema.breach import Breach
from trainops._schema.builtin_cel.choices import exactly_one

_JSON_NUMBER = r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?"
_RANGES = ("uniform", "logUniform")


def searchable(spec: Json) -> Iterator[Breach]:
    trials, parallel = spec.get("numTrials", 1), spec.get("parallelTrials", 1)
    if 1 <= trials < parallel:
        message = f"`parallelTrials` may not exceed `numTrials`, which is {trials}"
        yield Breach("invalid-value", message, f"lower it, or set `numTrials: {parallel}`", ("parallelTrials",))
    if list(map_at(spec, "searchAlgorithm")) != ["grid"]:
        return
    if any(dig(parameter, "searchSpace", kind) for parameter in list_at(spec, "parameters") for kind in _RANGES):
        message = "`grid` needs every parameter to be `categorical`"
        yield Breach("conflicting-fields", message, "use `random: {}`", ("searchAlgorithm", "grid"), on_key=True)


def one_search_algorithm(algorithm: Json) -> Iterator[Breach]:
    return exactly_one(algorithm, "`searchAlgorithm`", ("random", "grid"), "random: {}")


def one_search_space(space: Json) -> Iterator[Breach]:
    return exactly_one(space, "`searchSpace`", (*_RANGES, "categorical"), 'uniform: {min: "0", max: "1"}')


def parameter_name(name: str) -> Iterator[Breach]:
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        return
    usable = re.sub(r"[^A-Za-z0-9_]", "_", name)
    if not usable or usable[0].isdigit():
        usable = f"_{usable}"
    message = f"`{name}` becomes part of a variable's name, so it may have letters, digits and `_`, and no digit first"
    yield Breach("invalid-name", message, f"write it like `{usable}`")


def number_as_text(text: str) -> Iterator[Breach]:
    if _number(text) is None:
        yield Breach("invalid-value", f"`{text}` is not a number as JSON writes one", 'write it like "0.01" or "1e-4"')


def rising_range(space: Json) -> Iterator[Breach]:
    low, high = _number(space.get("min", "")), _number(space.get("max", ""))
    if low is not None and high is not None and low >= high:
        remedy = "swap them; for one fixed value, use `categorical`"
        yield Breach("invalid-value", f"`min` must be below `max`, which is {space['max']}", remedy, ("min",))


def positive_range(space: Json) -> Iterator[Breach]:
    low = _number(space.get("min", ""))
    if low is not None and low <= 0:
        yield Breach(
            "invalid-value", "the `min` of `logUniform` must be above 0", "raise it, or use `uniform`", ("min",)
        )


def unnamed_template(metadata: Json) -> Iterator[Breach]:
    for field in ("name", "namespace"):
        if field in metadata:
            message = f"a trial gets its `{field}` from the OptimizationJob, so the template may not have one"
            yield Breach("invalid-value", message, "remove it", (field,), on_key=True)


def _number(text: str) -> float | None:
    if re.fullmatch(_JSON_NUMBER, text):
        return float(text)
    return None
