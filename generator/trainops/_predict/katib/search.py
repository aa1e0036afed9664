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
    number,
    one_of,
    parallel_trials,
    text_at,
)
from trainops._text import did_you_mean

# The settings that each algorithm knows; None where its service lets others pass.
_SETTINGS: dict[str, dict[str, tuple[str, ...] | None]] = {
    "algorithm": {
        "random": ("random_state",),
        "grid": ("random_state",),
        "tpe": ("gamma", "prior_weight", "n_EI_candidates", "random_state"),
        "multivariate-tpe": ("n_startup_trials", "n_ei_candidates", "random_state"),
        "bayesianoptimization": ("base_estimator", "n_initial_points", "acq_func", "acq_optimizer", "random_state"),
        **dict.fromkeys(("cmaes", "sobol", "hyperband", "pbt", "enas", "darts")),
    },
    "earlyStopping": {"medianstop": ("min_trials_required", "start_step")},
}
_REQUIRED = {
    "hyperband": ("resource_name", "r_l"),
    "pbt": ("suggestion_trial_dir", "n_population", "truncation_threshold"),
}
_NAME = ("spec", "algorithm", "algorithmName")


def search_complaints(body: Json) -> Iterator[Complaint]:
    """Of an Experiment that the webhook admits."""
    yield from _settings(body)
    faulty = list(_parameters(body))
    yield from faulty
    if not faulty and (check := _BY_ALGORITHM.get(text_at(body, *_NAME))):
        yield from check(body)


def _settings(body: Json) -> Iterator[Complaint]:
    for field, algorithms in _SETTINGS.items():
        name, where = text_at(body, "spec", field, "algorithmName"), ("spec", field, "algorithmName")
        if name and name not in algorithms:
            help = did_you_mean(name, algorithms, "make sure that the cluster's `katib-config` adds it")
            yield Complaint(
                "unknown-search-algorithm", where, f"stock Katib has no algorithm `{name}`", help, None, "warning"
            )
        known, settings = algorithms.get(name), entries(body, "spec", field, "algorithmSettings")
        for path, setting in settings:
            key = text_at(setting, "name")
            if known and key not in known:
                help = did_you_mean(key, known, f"use {one_of(known)}")
                yield _setting_fault((*path, "name"), f"`{name}` has no setting `{key}`", help)
        given = [setting.get("name") for _, setting in settings]
        for key in _REQUIRED.get(name, ()):
            if key not in given:
                yield _setting_fault(where, f"`{name}` needs the setting `{key}`", "add it to `algorithmSettings`")


def _setting_fault(path: Path, message: str, help: str) -> Complaint:
    return Complaint("invalid-algorithm-setting", path, message, help, "stuck")


def _space_fault(path: Path, message: str, help: str) -> Complaint:
    return Complaint("invalid-search-space", path, message, help, "stuck")


def _parameters(body: Json) -> Iterator[Complaint]:
    used = {text_at(each, "reference") for _, each in entries(body, *TEMPLATE, "trialParameters")}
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
        yield from _space(
            name, text_at(parameter, "parameterType"), map_at(parameter, "feasibleSpace"), (*path, "feasibleSpace")
        )


def _space(name: str, kind: str, space: Json, path: Path) -> Iterator[Complaint]:
    if kind in ("categorical", "discrete") and not list_at(space, "list"):
        yield _space_fault((*path, "list"), f"the parameter `{name}` has no values", "give them in `list`")
    if kind not in ("int", "double"):
        return
    bounds = {key: number(space[key]) for key in ("min", "max", "step") if space.get(key) not in (None, "")}
    for key, value in bounds.items():
        if value is None or (kind == "int" and not f"{space[key]}".strip().lstrip("+-").isdecimal()):
            wanted = "a whole number" if kind == "int" else "a number"
            yield _space_fault((*path, key), f"`{key}` of the {kind} parameter `{name}` is not {wanted}", "correct it")
            return
    least, most = bounds["min"] or 0, bounds["max"] or 0
    if least > most:
        yield _space_fault((*path, "min"), f"`min` of the parameter `{name}` is above its `max`", "swap them")
    elif least <= 0 and text_at(space, "distribution").startswith("log"):
        yield _space_fault(
            (*path, "min"), f"`{name}` is drawn on a log scale, which never reaches 0", "raise `min` above 0"
        )


def _grid(body: Json) -> Iterator[Complaint]:
    combinations = 1
    for path, parameter in entries(body, "spec", "parameters"):
        space, kind = map_at(parameter, "feasibleSpace"), parameter.get("parameterType")
        if kind not in ("int", "double"):
            combinations *= len(list_at(space, "list"))
            continue
        step = number(space.get("step") or ("1" if kind == "int" else None))
        if not step or step < 0:
            message = f"`grid` needs a positive `step` for the parameter `{parameter.get('name')}`"
            yield _space_fault((*path, "feasibleSpace"), message, "set `step`, or use `random`")
            return
        steps = ((number(space["max"]) or 0) - (number(space["min"]) or 0)) / step
        combinations *= int(min(steps, 1e12) + 1e-9) + 1
    if (count_at(body, "spec", "maxTrialCount") or 0) > combinations:
        message = f"`maxTrialCount` is above the grid's {combinations} combinations"
        yield _space_fault(("spec", "maxTrialCount"), message, f"set it to {combinations}, or refine the grid")


def _cmaes(body: Json) -> Iterator[Complaint]:
    if sum(each.get("parameterType") in ("int", "double") for _, each in entries(body, "spec", "parameters")) < 2:
        yield _space_fault(_NAME, "`cmaes` needs two parameters of type `int` or `double`", "add one, or use `tpe`")


def _hyperband(body: Json) -> Iterator[Complaint]:
    listed = entries(body, "spec", "algorithm", "algorithmSettings")
    paths = {text_at(setting, "name"): (*path, "value") for path, setting in listed}
    values = {name: f"{dig(body, *path)}" for name, path in paths.items()}
    names = [text_at(each, "name") for _, each in entries(body, "spec", "parameters")]
    if "resource_name" in values and (name := values["resource_name"]) not in names:
        help = did_you_mean(name, names, "name one of `parameters`")
        yield _setting_fault(paths["resource_name"], f"there is no parameter `{name}`", help)
    budget, eta = number(values.get("r_l")) or 0, int(number(values.get("eta")) or 0)
    eta = eta if eta > 0 else 3
    if "r_l" in values and budget <= 0:
        yield _setting_fault(paths["r_l"], "`r_l` must be a positive number", "give the most that one trial may use")
    elif budget and eta > 1 and parallel_trials(body) < (first := eta ** int(math.log(budget) / math.log(eta))):
        message = f"`hyperband` starts with {first} trials at once, above `parallelTrialCount`"
        yield _setting_fault(("spec", "parallelTrialCount"), message, f"set it to {first}, or lower `r_l`")


_BY_ALGORITHM = {"grid": _grid, "cmaes": _cmaes, "hyperband": _hyperband}
