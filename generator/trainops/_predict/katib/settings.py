"""The settings that the suggestion services of Katib's stock configuration take."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from trainops._documents.paths import Json, Path
from trainops._predict.katib.fields import Complaint, entries, number, text_at
from trainops._text import all_quoted, did_you_mean


class Values(NamedTuple):
    """What a setting may be. Every value is text, which the service converts."""

    words: str
    allows: Callable[[str], bool]


class Algorithm(NamedTuple):
    settings: dict[str, Values]
    refuses_others: bool = True
    required: tuple[str, ...] = ()


def _whole_from(least: int) -> Values:
    def allows(text: str) -> bool:
        try:
            return int(text) >= least
        except ValueError:
            return False

    return Values(f"a whole number of at least {least}", allows)


def _number(words: str, test: Callable[[float], bool]) -> Values:
    def allows(text: str) -> bool:
        value = number(text)
        return value is not None and test(value)

    return Values(words, allows)


def _choice(*choices: str) -> Values:
    return Values(all_quoted(choices), choices.__contains__)


_SEED = {"random_state": _whole_from(0)}
_SHARE = _number("a number from 0 to 1", lambda value: 0 <= value <= 1)
_TPE = {
    "gamma": _number("a number above 0 and below 1", lambda value: 0 < value < 1),
    "prior_weight": _number("a number above 0", lambda value: value > 0),
    "n_EI_candidates": _whole_from(1),
}
_BAYESIAN = {
    "base_estimator": _choice("GP", "RF", "ET", "GBRT"),
    "n_initial_points": _whole_from(0),
    "acq_func": _choice("gp_hedge", "LCB", "EI", "PI", "EIps", "PIps"),
    "acq_optimizer": _choice("auto", "sampling", "lbfgs"),
}
_CMAES = {"sigma": _number("a number", lambda value: True), "restart_strategy": _choice("none", "ipop", "bipop")}
_PBT = {"n_population": _whole_from(5), "truncation_threshold": _SHARE, "resample_probability": _SHARE}
# By the field of the Experiment's spec that names the algorithm.
_ALGORITHMS = {
    "algorithm": {
        "random": Algorithm(_SEED),
        "grid": Algorithm(_SEED),
        "tpe": Algorithm(_TPE | _SEED),
        "multivariate-tpe": Algorithm({"n_startup_trials": _whole_from(0), "n_ei_candidates": _whole_from(0)} | _SEED),
        "bayesianoptimization": Algorithm(_BAYESIAN | _SEED),
        "cmaes": Algorithm(_CMAES, refuses_others=False),
        "sobol": Algorithm({}, refuses_others=False),
        "hyperband": Algorithm({}, refuses_others=False, required=("resource_name", "r_l")),
        "pbt": Algorithm(
            _PBT, refuses_others=False, required=("suggestion_trial_dir", "n_population", "truncation_threshold")
        ),
        "enas": Algorithm({}, refuses_others=False),
        "darts": Algorithm({}, refuses_others=False),
    },
    "earlyStopping": {"medianstop": Algorithm({"min_trials_required": _whole_from(1), "start_step": _whole_from(1)})},
}


def setting_complaints(body: Json) -> Iterator[Complaint]:
    for field, algorithms in _ALGORITHMS.items():
        path = ("spec", field, "algorithmName")
        name = text_at(body, *path)
        if name in algorithms:
            yield from _settings(body, field, name, algorithms[name])
        elif name:
            help = did_you_mean(name, algorithms, "make sure that the cluster's `katib-config` adds it")
            message = f"stock Katib has no algorithm `{name}`"
            yield Complaint("unknown-search-algorithm", path, message, help, outcome=None, severity="warning")


def _settings(body: Json, field: str, name: str, algorithm: Algorithm) -> Iterator[Complaint]:
    given = set()
    for path, setting in entries(body, "spec", field, "algorithmSettings"):
        key, value = text_at(setting, "name"), text_at(setting, "value")
        given.add(key)
        values = algorithm.settings.get(key)
        if values and not values.allows(value):
            message = f"the setting `{key}` of `{name}` must be {values.words}"
            yield bad_setting((*path, "value"), message, f"write {values.words}, in quotes")
        elif not values and algorithm.refuses_others:
            help = did_you_mean(key, algorithm.settings, f"use {all_quoted(algorithm.settings)}")
            yield bad_setting((*path, "name"), f"`{name}` has no setting `{key}`", help)
    for key in algorithm.required:
        if key not in given:
            message = f"`{name}` needs the setting `{key}`"
            yield bad_setting(("spec", field, "algorithmName"), message, "add it to `algorithmSettings`")


def bad_setting(path: Path, message: str, help: str) -> Complaint:
    return Complaint("invalid-algorithm-setting", path, message, help, "stuck")
