"""A TrainingRuntime or ClusterTrainingRuntime, and the names in it that Trainer gives a meaning."""

from __future__ import annotations

from functools import cached_property

from trainops._documents.paths import Json, map_at
from trainops._documents.resources import Resource
from trainops._predict.apiserver.encoding import round_trip
from trainops._predict.apiserver.go_types import trainer_type
from trainops._predict.model.defaulting import with_crd_defaults
from trainops._schema.catalog import Schemas

NODE = "node"  # the container that trains, and usually its replicated job
TRAINER_STEP = "trainer"
# Each initializer's step, which is also its job and container, and its key in a TrainJob's `initializer`.
INITIALIZERS = {"dataset-initializer": "dataset", "model-initializer": "model"}


class Runtime:
    """As Trainer reads it from the API server."""

    def __init__(self, written: Resource, schemas: Schemas) -> None:
        self.resource = with_crd_defaults(written, schemas)

    @cached_property
    def template(self) -> Json:
        """The JobSet's template, after a trip through Go's types."""
        return _decoded_template(self.resource.body)

    @cached_property
    def traced_template(self) -> Json:
        return _decoded_template(self.resource.trace())


def _decoded_template(runtime: Json) -> Json:
    template: Json = round_trip(trainer_type("JobSetTemplateSpec"), map_at(runtime, "spec", "template"))
    return template
