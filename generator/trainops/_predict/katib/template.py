"""An Experiment's trial template: what the webhook demands of it, and the job that it becomes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from trainops._documents.origins import Traced, derive, with_origin
from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._documents.reader import parse_embedded
from trainops._documents.resources import Fault, Identity, Resource, resource
from trainops._findings import InputError
from trainops._predict.katib.fields import TEMPLATE, Complaint, entries, faults_of, named, number, text_at
from trainops._text import did_you_mean, nearest

INLINE = (*TEMPLATE, "trialSpec")
CONFIG_MAP = (*TEMPLATE, "configMap")
RANDOM_SUFFIX = "-xxxxxxxx"
_PLACEHOLDER = r"\$\{trialParameters\.(.+?)\}"
_METADATA = r"\$\{trialSpec\.(?:(?P<field>Name|Namespace|Kind|APIVersion)|(?P<map>Labels|Annotations)\[(?P<key>.+)\])\}"
_RULE = "invalid-trial-template"
# The kinds whose conditions Katib knows, and the condition in which each reports success.
SUCCESS = {
    **dict.fromkeys(("Job", "TrainJob"), "Complete"),
    **dict.fromkeys(("PyTorchJob", "TFJob", "XGBoostJob", "MPIJob"), "Succeeded"),
}


class Source(NamedTuple):
    """Where the template is: a map in the Experiment, or text in a ConfigMap."""

    holder: Resource
    path: Path

    @property
    def content(self) -> Any:
        return dig(self.holder.body, *self.path)


def config_map_identity(body: Json) -> Identity | None:
    """The ConfigMap that holds the template, if one is properly named."""
    namespace = text_at(body, *CONFIG_MAP, "configMapNamespace")
    name = text_at(body, *CONFIG_MAP, "configMapName")
    if not namespace or not name or dig(body, *INLINE):
        return None
    return Identity("", "ConfigMap", namespace, name)


def outline_complaints(body: Json) -> Iterator[Complaint]:
    """What can be said without the template's content."""
    template = dig(body, *TEMPLATE)
    if not isinstance(template, dict):
        yield Complaint(_RULE, TEMPLATE, "the Experiment has no trial template", "add `trialTemplate`")
        return
    inline, reference = template.get("trialSpec"), template.get("configMap")
    required = dict.fromkeys(("primaryContainerName", "trialParameters"), "add it")
    one_source = "`trialTemplate` needs exactly one of `trialSpec` and `configMap`"
    if inline is None and reference is None:
        yield Complaint(_RULE, CONFIG_MAP, one_source, "add `trialSpec`")
    elif inline is not None and reference is not None:
        yield Complaint(_RULE, CONFIG_MAP, one_source, "remove one")
    elif reference is not None or text_at(inline, "kind") not in ("", *SUCCESS):
        help = "add it: Katib has a default only for an inline trial of a kind that it knows"
        required |= dict.fromkeys(("successCondition", "failureCondition"), help)
    for field, help in required.items():
        if template.get(field) in (None, ""):
            yield Complaint(_RULE, TEMPLATE, f"`trialTemplate` has no `{field}`", help)
    for field in ("configMapName", "configMapNamespace", "templatePath"):
        if reference is not None and not text_at(reference, field):
            yield Complaint(_RULE, CONFIG_MAP, f"`configMap` has no `{field}`", "add it")
    yield from _trial_parameters(body)


def _trial_parameters(body: Json) -> Iterator[Complaint]:
    searched = named(body, "spec", "parameters")
    seen: set[tuple[str, str]] = set()
    for path, entry in entries(body, *TEMPLATE, "trialParameters"):
        for field in ("name", "reference"):
            value, where = text_at(entry, field), (*path, field)
            if not value:
                yield Complaint(_RULE, path, f"the trial parameter has no `{field}`", "add it")
            elif (field, value) in seen:
                yield Complaint(_RULE, where, f"two trial parameters have the {field} `{value}`", "keep one")
            elif field == "name" and {"{", "}"} & set(value):
                yield Complaint(_RULE, where, "the name of a trial parameter cannot hold a brace", "give the bare name")
            elif field == "reference" and searched and value not in searched and not re.search(_METADATA, value):
                help = did_you_mean(
                    value, searched, "name one of `parameters`, or metadata such as `${trialSpec.Name}`"
                )
                yield Complaint(_RULE, where, f"there is no parameter `{value}`", help)
            seen.add((field, value))


def placeholder_faults(experiment: Resource, source: Source) -> list[Fault]:
    declared = {text_at(entry, "name"): path for path, entry in entries(experiment.body, *TEMPLATE, "trialParameters")}
    uses = list(placeholders(source.content, source.path))
    unused = declared.keys() - {name for name, _ in uses}
    faults = []
    for name, path in uses:
        if name not in declared:
            help = did_you_mean(name, declared, "declare it under `trialParameters`")
            unused -= {nearest(name, declared)}  # one misspelling, one finding
            faults.append(Fault(f"there is no trial parameter `{name}`", help, source.holder, path, _RULE, "rejected"))
    for name in sorted(unused):
        help = f"write `${{trialParameters.{name}}}` in it, or remove this entry"
        complaint = Complaint(_RULE, (*declared[name], "name"), f"the template never uses `{name}`", help)
        faults += faults_of(experiment, [complaint])
    return faults


def placeholders(value: Any, path: Path) -> Iterator[tuple[str, Path]]:
    if isinstance(value, str):
        yield from ((name, path) for name in dict.fromkeys(re.findall(_PLACEHOLDER, value)))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from placeholders(key, (*path, key))
            yield from placeholders(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from placeholders(item, (*path, index))


def trial_of(experiment: Resource, source: Source, stand_in: str = "") -> Resource | Fault:
    """One trial's job, with the name that Katib will give it, or why the template is no job.

    With a `stand_in`, that is the value of every trial parameter.
    """
    try:
        template = _substituted(experiment.body, source.content, stand_in)
    except InputError as error:
        message = f"the trial template is not YAML: {error.findings[0].message}"
        return Fault(message, error.findings[0].help, source.holder, source.path, _RULE, "rejected")

    def traced() -> Json:
        return _substituted(experiment.trace(), dig(source.holder.trace(), *source.path), stand_in)

    written = resource(template, cache(traced))
    for key in ("apiVersion", "kind"):
        if not text_at(template, key):
            return Fault(f"the trial has no `{key}`", "add it", source.holder, source.path, _RULE, "rejected")
    for key in ("name", "namespace"):
        if dig(template, "metadata", key):
            help = "remove it: Katib names each trial, in the Experiment's namespace"
            return Fault(f"a trial cannot set `metadata.{key}`", help, written, ("metadata", key), _RULE, "rejected")
    return resource(_named(experiment.body, template), cache(lambda: _named(experiment.trace(), written.trace())))


def metadata_complaints(body: Json, trial: Resource) -> Iterator[Complaint]:
    for path, entry in entries(body, *TEMPLATE, "trialParameters"):
        found = re.search(_METADATA, text_at(entry, "reference"))
        if found and found["map"] and found["key"] not in map_at(trial.body, "metadata", found["map"].lower()):
            field = f"metadata.{found['map'].lower()}"
            message = f"the trial's `{field}` has no `{found['key']}`, so no trial can be built"
            yield Complaint(_RULE, (*path, "reference"), message, f"add it to the template's `{field}`", "stuck")


def trial_name(body: Json) -> str:
    name = text_at(body, "metadata", "name")
    prefix = text_at(body, "metadata", "generateName")
    return derive(f"{name or prefix + 'xxxxx'}{RANDOM_SUFFIX}", name or prefix)


def sample_value(parameter: Json) -> str:
    """The value that a trial is checked with. Of numbers it is the largest, which is the one that may not fit."""
    choices = [f"{choice}" for choice in list_at(parameter, "feasibleSpace", "list")]
    if choices:
        return max(choices, key=lambda choice: number(choice) or 0)
    return f"{dig(parameter, 'feasibleSpace', 'max') or 1}"


def _named(body: Json, template: Json) -> Json:
    placed = {"name": trial_name(body), "namespace": text_at(body, "metadata", "namespace")}
    return {**template, "metadata": {**map_at(template, "metadata"), **placed}}


def _substituted(body: Json, content: Any, stand_in: str) -> Json:
    values = _values(body, _as_map(content))
    if stand_in:
        values = dict.fromkeys(values, stand_in)
    return _as_map(_replaced(content, values))


def _as_map(content: Any) -> Json:
    if isinstance(content, str):
        # A placeholder's braces are no YAML inside a flow collection, so none is left when the text is read.
        blanked = _replaced(content, {name: "x" for name, _ in placeholders(content, ())})
        content = dig(parse_embedded(blanked, "the trial template", "server").documents, 0)
    return map_at(content)


def _values(body: Json, template: Json) -> dict[str, str]:
    searched = {name: sample_value(parameter) for name, parameter in named(body, "spec", "parameters").items()}
    own = {
        "Name": trial_name(body),
        "Namespace": text_at(body, "metadata", "namespace"),
        "Kind": text_at(template, "kind"),
        "APIVersion": text_at(template, "apiVersion"),
    }
    values = {}
    for _, entry in entries(body, *TEMPLATE, "trialParameters"):
        reference = text_at(entry, "reference")
        found = re.search(_METADATA, reference)
        if found is None:
            value = searched.get(reference, "x")  # an architecture search makes up its own parameters
        elif found["field"]:
            value = own[found["field"]]
        else:
            value = text_at(template, "metadata", found["map"].lower(), found["key"])
        values[text_at(entry, "name")] = value
    return values


def _replaced(value: Any, values: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {_replaced(key, values): _replaced(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item, values) for item in value]
    if not isinstance(value, str) or "${trialParameters." not in value:
        return value
    text = re.sub(_PLACEHOLDER, lambda found: values.get(found[1], found[0]), value)
    return with_origin(text, value.origin) if isinstance(value, Traced) else text
