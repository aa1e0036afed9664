"""The TrainJob that an OptimizationJob makes for one trial."""

from __future__ import annotations

from trainops._documents.origins import derive, key_in
from trainops._documents.paths import Json, list_at, map_at
from trainops._documents.resources import Resource, resource
from trainops._predict.trainer.downstream import TRIAL_SUFFIX
from trainops._predict.trainer.jobset_builder import attributed
from trainops._schema.metadata import name_of

PARAMETER_PREFIX = "KUBEFLOW_TRAINER_OPT_"
_OWNER_LABEL = "trainer.kubeflow.org/optimization-job"


def trial_of(owner: Resource) -> Resource:
    """Trials differ only in the values of some variables, so one stands for all."""
    return resource(_trial(owner.body), lambda: _trial(owner.trace()))


def _trial(owner: Json) -> Json:
    template = owner["spec"]["trainJobTemplate"]
    spec = template["spec"]
    trainer = map_at(spec, "trainer")
    env = [*list_at(trainer, "env"), *map(_variable, owner["spec"]["parameters"])]
    return {
        "apiVersion": owner["apiVersion"],
        "kind": derive("TrainJob", owner["kind"]),
        key_in(template, "metadata"): _metadata(owner["metadata"], map_at(template, "metadata")),
        key_in(template, "spec"): {**spec, "trainer": {**trainer, "env": env}},
    }


def _metadata(owner: Json, template: Json) -> Json:
    name = name_of(owner)
    metadata: Json = {"name": derive(f"{name}{TRIAL_SUFFIX}", name)}
    if "namespace" in owner:
        metadata["namespace"] = owner["namespace"]
    metadata[key_in(template, "labels")] = map_at(template, "labels") | attributed({_OWNER_LABEL: name}, name)
    if "annotations" in template:
        metadata[key_in(template, "annotations")] = template["annotations"]
    return metadata


def _variable(parameter: Json) -> Json:
    """With the first value that the parameter may take."""
    space = parameter["searchSpace"]
    if "categorical" in space:
        value = space["categorical"]["choices"][0]
    else:
        value = (space.get("uniform") or space["logUniform"])["min"]
    name = parameter["name"]
    return attributed({"name": f"{PARAMETER_PREFIX}{name}", "value": value}, name)
