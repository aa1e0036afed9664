"""What the API server's admission chain knows of a request."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from trainops._documents.paths import Json
from trainops._documents.resources import Identity, Resource
from trainops._schema.catalog import Schemas


class AdmissionContext(NamedTuple):
    """The cluster that an object is sent to. The functions are those of a rule's `ClusterView`."""

    schemas: Schemas
    find: Callable[[Identity], Resource | None]
    list: Callable[[str, str, str | None], list[Resource]]  # by group, kind and namespace
    previous: Resource | None = None  # the subject as it is on the cluster, which makes the request an update
    predicted: bool = False  # a controller sends the subject, so a refusal leaves its owner stuck
    sees_all: Callable[[str, str, str], bool] = lambda group, kind, namespace: False  # is `list` the whole truth?
    defaulted: Json | None = None  # the subject's body with its CRD's defaults, if that is at hand
