"""A runtime that names no framework."""

from __future__ import annotations

from collections.abc import Iterable

from trainops._documents.resources import Fault
from trainops._predict.trainer.jobset_builder import JobSetBuilder


def refusals(builder: JobSetBuilder) -> Iterable[Fault]:
    return ()


def apply(builder: JobSetBuilder) -> Iterable[Fault]:
    builder.take_node_count()
    return ()
