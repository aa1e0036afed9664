"""The plugin for each key of a runtime's `mlPolicy`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from trainops._documents.resources import Fault
from trainops._predict.trainer.jobset_builder import JobSetBuilder
from trainops._predict.trainer.plugins import flux, jax, mpi, torch, xgboost

Stage = Callable[[JobSetBuilder], Iterable[Fault]]


class FrameworkPlugin(NamedTuple):
    apply: Stage  # in the controller: it edits the builder, and any fault means that nothing is built
    refusals: Stage = lambda builder: ()  # in the webhook


def _apply_plain(builder: JobSetBuilder) -> Iterable[Fault]:
    builder.take_node_count()
    return ()


_PLAIN = FrameworkPlugin(_apply_plain)  # for a runtime that names no framework
_PLUGINS = {
    "torch": FrameworkPlugin(torch.apply, torch.refusals),
    "mpi": FrameworkPlugin(mpi.apply, mpi.refusals),
    "jax": FrameworkPlugin(jax.apply),
    "xgboost": FrameworkPlugin(xgboost.apply, xgboost.refusals),
    "flux": FrameworkPlugin(flux.apply, flux.refusals),
}


def framework_plugin(builder: JobSetBuilder) -> FrameworkPlugin:
    return _PLUGINS[builder.framework] if builder.framework else _PLAIN
