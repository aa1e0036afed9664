"""A runtime that names no framework."""

from __future__ import annotations

from collections.abc import Iterable

from trainops._documents.resources import Fault
from trainops._predict.trainer.jobset_builder import Draft


def refusals(draft: Draft) -> Iterable[Fault]:
    return ()


def apply(draft: Draft) -> Iterable[Fault]:
    draft.take_node_count()
    return ()
