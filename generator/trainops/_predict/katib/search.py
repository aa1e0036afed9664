"""What Katib admits, and its suggestion services then cannot search. The facts are those of its stock configuration."""

from __future__ import annotations

import math
from collections.abc import Iterator

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._predict.katib.fields import (
    TEMPLATE,
    Complaint,
    count_at,
    entries,
    named,
    number,
    parallel_trials,
    text_at,
)
from trainops._predict.katib.settings import bad_setting, setting_complaints
from trainops._text import did_you_mean

_RANGED = ("int", "double")
_WORDS = {"int": "a whole number", "double": "a number"}
_DEFAULT_STEP = {"int": "1"}
_DEFAULT_ETA = 3
_NAME = ("spec", "algorithm", "algorithmName")


def search_complaints(body: Json) -> Iterator[Complaint]:
    """Of an Experiment that the webhook admits."""
    yield from setting_complaints(body)
    faulty = list(_parameters(body))
    yield from faulty
    if not faulty and (check := _BY_ALGORITHM.get(text_at(body, *_NAME))):
        yield from check(body)


def _space_fault(path: Path, message: str, help: str) -> Complaint:
    return Complaint("invalid-search-space", path, message, help, "stuck")


def _parameters(body: Json) -> Iterator[Complaint]:
    used = {text_at(entry, "reference") for _, entry in entries(body, *TEMPLATE, "trialParameters")}
    seen = set()
    for path, parameter in entries(body, "spec", "parameters"):
        name = text_at(parameter, "name")
        if name in seen:
            yield _space_fault((*path, "name"), f"two parameters are named `{name}`", "remove or rename one")
        elif name not in used:
            message = f"no trial parameter refers to `{name}`, so no trial can be built"
            help = f"add an entry with `reference: {name}` to `trialParameters` and use it, or remove the parameter"
            yield Complaint("unused-search-parameter", (*path, "name"), message, help, "stuck")
        seen.add(name)
        kind, space = text_at(parameter, "parameterType"), map_at(parameter, "feasibleSpace")
        if kind in _RANGED:
            yield from _range(name, kind, space, (*path, "feasibleSpace"))
        elif kind in ("categorical", "discrete") and not list_at(space, "list"):
            message = f"the parameter `{name}` has no values"
            yield _space_fault((*path, "feasibleSpace", "list"), message, "give them in `list`")


def _range(name: str, kind: str, space: Json, path: Path) -> Iterator[Complaint]:
    for key in ("min", "max", "step"):
        if space.get(key) not in (None, "") and not _is_of_kind(space[key], kind):
            message = f"`{key}` of the {kind} parameter `{name}` is not {_WORDS[kind]}"
            yield _space_fault((*path, key), message, "correct it")
            return
    least, most = _bounds(space)
    if least > most:
        yield _space_fault((*path, "min"), f"`min` of the parameter `{name}` is above its `max`", "swap them")
    elif least <= 0 and text_at(space, "distribution").startswith("log"):
        message = f"`{name}` is drawn on a log scale, which never reaches 0"
        yield _space_fault((*path, "min"), message, "raise `min` above 0")


def _is_of_kind(value: object, kind: str) -> bool:
    if number(value) is None:
        return False
    return kind == "double" or f"{value}".strip().lstrip("+-").isdecimal()


def _bounds(space: Json) -> tuple[float, float]:
    return number(space["min"]) or 0, number(space["max"]) or 0


def _grid(body: Json) -> Iterator[Complaint]:
    combinations = 1
    for path, parameter in entries(body, "spec", "parameters"):
        space, kind = map_at(parameter, "feasibleSpace"), text_at(parameter, "parameterType")
        if kind not in _RANGED:
            combinations *= len(list_at(space, "list"))
            continue
        step = number(space.get("step") or _DEFAULT_STEP.get(kind))
        if not step or step < 0:
            message = f"`grid` needs a positive `step` for the parameter `{parameter.get('name')}`"
            yield _space_fault((*path, "feasibleSpace"), message, "set `step`, or use `random`")
            return
        least, most = _bounds(space)
        steps = min((most - least) / step, 1e12)
        combinations *= int(steps + 1e-9) + 1  # a float may fall just short of the last step
    if (count_at(body, "spec", "maxTrialCount") or 0) > combinations:
        message = f"`maxTrialCount` is above the grid's {combinations} combinations"
        yield _space_fault(("spec", "maxTrialCount"), message, f"set it to {combinations}, or refine the grid")


def _cmaes(body: Json) -> Iterator[Complaint]:
    kinds = [parameter.get("parameterType") for _, parameter in entries(body, "spec", "parameters")]
    if sum(kind in _RANGED for kind in kinds) < 2:
        yield _space_fault(_NAME, "`cmaes` needs two parameters of type `int` or `double`", "add one, or use `tpe`")


def _hyperband(body: Json) -> Iterator[Complaint]:
    listed = entries(body, "spec", "algorithm", "algorithmSettings")
    paths = {text_at(setting, "name"): (*path, "value") for path, setting in listed}
    values = {name: f"{dig(body, *path)}" for name, path in paths.items()}
    names = named(body, "spec", "parameters")
    if "resource_name" in values and (name := values["resource_name"]) not in names:
        help = did_you_mean(name, names, "name one of `parameters`")
        yield bad_setting(paths["resource_name"], f"there is no parameter `{name}`", help)
    if "r_l" not in values:
        return
    budget = number(values["r_l"]) or 0
    if budget <= 0:
        yield bad_setting(paths["r_l"], "`r_l` must be a positive number", "give the most that one trial may use")
        return
    eta = int(number(values.get("eta")) or 0)
    if eta <= 0:
        eta = _DEFAULT_ETA
    if eta == 1:
        return
    first_round = eta ** int(math.log(budget) / math.log(eta))
    if parallel_trials(body) < first_round:
        message = f"`hyperband` starts with {first_round} trials at once, above `parallelTrialCount`"
        yield bad_setting(("spec", "parallelTrialCount"), message, f"set it to {first_round}, or lower `r_l`")


_BY_ALGORITHM = {"grid": _grid, "cmaes": _cmaes, "hyperband": _hyperband}
