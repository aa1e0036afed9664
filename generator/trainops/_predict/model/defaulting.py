"""An object as the API server stores it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from trainops._documents.paths import Json
from trainops._documents.resources import Resource
from trainops._schema.catalog import Schemas
from trainops._schema.defaults import with_defaults


def transformed(original: Resource, change: Callable[[Json], Json]) -> Resource:
    """The object after a change that leaves its identity alone. A replay makes the same change."""
    return original._replace(body=change(original.body), trace=lambda: change(original.trace()))


def with_crd_defaults(original: Resource, schemas: Schemas) -> Resource:
    kind = schemas.kind(original.body["apiVersion"], original.kind)
    if kind is None:
        return original
    return transformed(original, partial(with_defaults, kind))
