"""What Katib's webhook demands of an Experiment, apart from its trial template."""

from __future__ import annotations

import re
from collections.abc import Iterator

from trainops._documents.paths import Json, Path, dig, list_at, map_at, spell, without
from trainops._predict.katib.fields import Complaint, count_at, entries, parallel_trials, text_at
from trainops._regex.pattern import pattern_problem
from trainops._text import all_quoted, did_you_mean

# The counts of trials, which alone may change, with the least of each.
_COUNTS = {"maxTrialCount": 1, "parallelTrialCount": 1, "maxFailedTrialCount": 0}
_TYPES = ("int", "double", "categorical", "discrete")
_DISTRIBUTIONS = ("uniform", "logUniform", "normal", "logNormal")
_COLLECTORS = ("StdOut", "File", "TensorFlowEvent", "PrometheusMetric", "Custom", "Push")
_PATH_KINDS = {"File": ("File",), "TensorFlowEvent": ("Directory",), "Custom": ("File", "Directory")}
_COLLECTOR = ("spec", "metricsCollectorSpec")
_SOURCE = (*_COLLECTOR, "source")
_FILE = (*_SOURCE, "fileSystemPath")


def webhook_complaints(body: Json) -> Iterator[Complaint]:
    for check in (_name, _counts, _objective, _algorithms, _search_space, _collector):
        yield from check(body)


def update_complaints(body: Json, previous: Json) -> Iterator[Complaint]:
    new, old = _comparable(body), _comparable(previous)
    changed = next((key for key in sorted({*new, *old}) if new.get(key) != old.get(key)), None)
    if changed:
        help = f"only {all_quoted(_COUNTS)} can change: undo the edit, or give the Experiment a new name"
        yield Complaint(
            "immutable-field", ("spec", changed), f"`{changed}` cannot change once the Experiment exists", help
        )


def _comparable(body: Json) -> Json:
    return {"resumePolicy": "Never", **without(map_at(body, "spec"), *_COUNTS)}


def collector_kind(body: Json) -> str:
    return text_at(body, *_COLLECTOR, "collector", "kind") or "StdOut"


def _choice(rule: str, body: Json, path: Path, choices: tuple[str, ...], *tolerated: str) -> Iterator[Complaint]:
    value = text_at(body, *path)
    if value not in (*choices, *tolerated):
        message = f"`{path[-1]}` cannot be `{value}`"
        if not value:
            message = f"`{spell(path[-2:])}` is missing"
        yield Complaint(rule, path, message, did_you_mean(value, choices, f"use {all_quoted(choices)}"))


def _name(body: Json) -> Iterator[Complaint]:
    name, path = text_at(body, "metadata", "name"), ("metadata", "name")
    if len(name) > 40:
        yield Complaint(
            "invalid-name", path, f"an Experiment's name may have 40 characters, and has {len(name)}", "shorten it"
        )
    elif name[:1].isdigit():
        yield Complaint("invalid-name", path, "an Experiment's name must start with a letter", "rename it")


def _counts(body: Json) -> Iterator[Complaint]:
    most = count_at(body, "spec", "maxTrialCount") or 0
    for field, least in _COUNTS.items():
        written = count = count_at(body, "spec", field)
        if field == "parallelTrialCount":
            count = parallel_trials(body)
        if count is None:
            continue
        path, help = ("spec", field), f"set `{field}` to {most} or less"
        if count < least:
            yield Complaint("invalid-experiment", path, f"`{field}` must be at least {least}", "raise it")
        elif 0 < most < count and written is None:
            message = f"`{field}` defaults to {count}, above `maxTrialCount`"
            yield Complaint("invalid-experiment", ("spec", "maxTrialCount"), message, help)
        elif 0 < most < count:
            yield Complaint("invalid-experiment", path, f"`{field}` is {count}, above `maxTrialCount`", help)


def _objective(body: Json) -> Iterator[Complaint]:
    path = ("spec", "objective")
    if dig(body, *path) is None:
        help = "add `objective`, with `type` and `objectiveMetricName`"
        yield Complaint("invalid-experiment", path, "the Experiment has no objective", help)
        return
    yield from _choice("invalid-experiment", body, (*path, "type"), ("minimize", "maximize"))
    metric, others = text_at(body, *path, "objectiveMetricName"), list_at(body, *path, "additionalMetricNames")
    if not metric:
        yield Complaint("invalid-experiment", path, "the objective names no metric", "set `objectiveMetricName`")
    elif metric in others:
        where = (*path, "additionalMetricNames", others.index(metric))
        yield Complaint("invalid-experiment", where, f"`{metric}` is already the objective", "remove it from this list")


def _algorithms(body: Json) -> Iterator[Complaint]:
    for field, example in (("algorithm", "random"), ("earlyStopping", "medianstop")):
        wanted = field == "algorithm" or dig(body, "spec", field) is not None
        if wanted and not text_at(body, "spec", field, "algorithmName"):
            help = f"set it, for example to `{example}`"
            yield Complaint("invalid-experiment", ("spec", field), f"`{field}.algorithmName` is missing", help)
    yield from _choice("invalid-experiment", body, ("spec", "resumePolicy"), ("Never", "LongRunning", "FromVolume"), "")


def _search_space(body: Json) -> Iterator[Complaint]:
    rule, parameters = "invalid-search-space", entries(body, "spec", "parameters")
    has_architecture = dig(body, "spec", "nasConfig") is not None
    message = "an Experiment needs exactly one of `parameters` and `nasConfig`"
    if parameters and has_architecture:
        yield Complaint(rule, ("spec", "nasConfig"), message, "remove one")
    elif not parameters and not has_architecture:
        yield Complaint(rule, ("spec", "nasConfig"), message, "add `parameters`")
    for path, parameter in parameters:
        yield from _choice(rule, body, (*path, "parameterType"), _TYPES, "unknown")
        yield from _choice(rule, body, (*path, "feasibleSpace", "distribution"), _DISTRIBUTIONS, "", "unknown")
        yield from _feasible_space(parameter, (*path, "feasibleSpace"))


def _feasible_space(parameter: Json, path: Path) -> Iterator[Complaint]:
    rule, kind = "invalid-search-space", text_at(parameter, "parameterType")
    subject = f"the {kind} parameter `{text_at(parameter, 'name')}`"
    given = {key for key, value in map_at(parameter, "feasibleSpace").items() if value not in (None, "", [])}
    if kind in ("int", "double"):
        if "list" in given:
            help = "use `min` and `max`, or the type `discrete`"
            yield Complaint(rule, (*path, "list"), f"{subject} takes no `list`", help)
        elif not given >= {"min", "max"}:
            yield Complaint(rule, path, f"{subject} needs `min` and `max`", "set both, in quotes")
    elif kind in _TYPES and (foreign := sorted(given & {"min", "max", "step"})):
        help = "use `list`, or the type `int` or `double`"
        yield Complaint(rule, (*path, foreign[0]), f"{subject} takes no `{foreign[0]}`", help)


def _collector(body: Json) -> Iterator[Complaint]:
    rule, kind = "invalid-metrics-collector", collector_kind(body)
    yield from _choice(rule, body, (*_COLLECTOR, "collector", "kind"), _COLLECTORS, "")
    if kind in ("StdOut", "Push"):
        return
    file = map_at(body, *_FILE)
    if kind in _PATH_KINDS:
        yield from _metrics_path(body, kind)
    if kind == "File":
        yield from _choice(rule, body, (*_FILE, "format"), ("TEXT", "JSON"), "")
        if file.get("format") == "JSON" and dig(body, *_SOURCE, "filter") is not None:
            yield Complaint(rule, (*_SOURCE, "filter"), "metrics in JSON take no `filter`", "remove it")
    elif kind == "TensorFlowEvent" and file.get("format"):
        yield Complaint(rule, (*_FILE, "format"), "TensorFlow events take no `format`", "remove it")
    elif kind == "PrometheusMetric":
        yield from _endpoint(body)
    elif kind == "Custom" and dig(body, *_COLLECTOR, "collector", "customCollector") is None:
        message = "a `Custom` collector needs its container"
        yield Complaint(rule, (*_COLLECTOR, "collector", "kind"), message, "add `customCollector`")
    yield from _filters(body)


def _metrics_path(body: Json, collector: str) -> Iterator[Complaint]:
    """Katib has defaults for its own collectors. A custom one gives the whole path, or none."""
    rule, file = "invalid-metrics-collector", map_at(body, *_FILE)
    path = text_at(file, "path")
    if collector != "Custom":
        path = path or "/"
        yield from _choice(rule, body, (*_FILE, "kind"), _PATH_KINDS[collector], "")
    elif file:
        yield from _choice(rule, body, (*_FILE, "kind"), _PATH_KINDS[collector])
    else:
        return
    if not path.startswith("/"):
        yield Complaint(rule, (*_FILE, "path"), "the path of the metrics must be absolute", "start it with `/`")


def _endpoint(body: Json) -> Iterator[Complaint]:
    rule, path = "invalid-metrics-collector", (*_SOURCE, "httpGet")
    if not re.fullmatch("0*[1-9][0-9]*", f"{dig(body, *path, 'port') or 8080}"):
        yield Complaint(rule, (*path, "port"), "the port of the metrics must be a positive number", "give its number")
    if not (text_at(body, *path, "path") or "/").startswith("/"):
        yield Complaint(rule, (*path, "path"), "the path of the metrics must start with `/`", "add the `/`")


def _filters(body: Json) -> Iterator[Complaint]:
    rule, path = "invalid-metrics-collector", (*_SOURCE, "filter", "metricsFormat")
    for index, pattern in enumerate(list_at(body, *path)):
        if problem := pattern_problem(f"{pattern}"):
            yield Complaint(rule, (*path, index), f"the filter is no pattern that Go reads: {problem}", "correct it")
        elif not _has_two_groups(f"{pattern}"):
            help = r"capture the metric's name, then its value: `(\w+)=([-.\d]+)`"
            yield Complaint(rule, (*path, index), "the filter needs two groups", help)


def _has_two_groups(pattern: str) -> bool:
    """As the webhook tells: by the brackets alone."""
    rest = pattern
    for bracket in "()(":
        _, _, rest = rest.partition(bracket)
    return ")" in rest
