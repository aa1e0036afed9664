"""What a worker process does with its overlays: compose, check, write."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from trainops._findings import Finding
from trainops._output.committed import Change
from trainops._output.disk import apply_changes
from trainops._pipeline.check import check_overlays
from trainops._pipeline.check_overlay import Inspect, OverlayResult, collector_for, conclude
from trainops._pipeline.index import ClusterIndex, Summary, index_cluster, summarise
from trainops._pipeline.workspace import Workspace
from trainops._predict.model.inventory import Contribution
from trainops._project.model import Destination


class CheckInputs(NamedTuple):
    """What checking one overlay needs to know of all the others."""

    contributions: Mapping[Destination, Contribution | None]  # None for an overlay that cannot be composed
    unmatched: Mapping[Destination, tuple[Finding, ...]]
    inspect: Inspect | None


class _PendingWrite(NamedTuple):
    changes: Sequence[Change]
    contents: dict[str, bytes]


class Worker:
    """One process's state between phases. Each phase takes a batch of destinations, and gives a result for each."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._indexes: dict[str, ClusterIndex] = {}
        self._pending: dict[Destination, _PendingWrite] = {}

    def compose(self, batch: list[Destination], _: None) -> list[Summary]:
        return [summarise(self._workspace, destination) for destination in batch]

    def check(self, batch: list[Destination], inputs: CheckInputs) -> list[OverlayResult]:
        collectors = []
        for destination in batch:
            index = self._index(destination.cluster, inputs)
            collectors.append(collector_for(self._workspace, destination, index, inputs.unmatched.get(destination, ())))
        check_overlays(collectors)
        results = []
        for destination, collector in zip(batch, collectors, strict=True):
            index = self._indexes[destination.cluster]
            result, contents = conclude(self._workspace, destination, index, collector, inputs.inspect)
            self._pending[destination] = _PendingWrite(result.changes, contents)
            results.append(result)
            collector.view.forget()
        self._workspace.forget_replays()
        return results

    def write(self, batch: list[Destination], _: None) -> list[None]:
        for destination in batch:
            pending = self._pending.pop(destination)
            apply_changes(self._workspace.root, pending.changes, pending.contents)
        return [None] * len(batch)

    def _index(self, cluster: str, inputs: CheckInputs) -> ClusterIndex:
        if cluster not in self._indexes:
            by_overlay = {
                destination.overlay: contribution
                for destination, contribution in inputs.contributions.items()
                if destination.cluster == cluster
            }
            self._indexes[cluster] = index_cluster(self._workspace, cluster, by_overlay)
        return self._indexes[cluster]
