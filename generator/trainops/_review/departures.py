"""Sorts the objects that leave an overlay by what Argo CD does with them: prune, leave behind, or create again."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from trainops._k8s.argocd import is_skipped
from trainops._k8s.kinds import JOB_KINDS
from trainops._output.argocd.data_guards import CLAIM, NAMESPACE
from trainops._output.committed import StoredOutput
from trainops._pipeline.index import Summary
from trainops._pipeline.removals import Fate, FormerOwner
from trainops._pipeline.workspace import Workspace
from trainops._project.model import Destination
from trainops._review.model import Move, Place, Review

_WITH_NAMESPACE = "it goes with its Namespace"


class Departures:
    def __init__(self, workspace: Workspace, base: StoredOutput, summaries: Mapping[Destination, Summary]) -> None:
        self._workspace, self._base, self._summaries = workspace, base, summaries
        self._owners: dict[Destination, FormerOwner] = {}

    def fate_of_removed(self, place: Place) -> Fate:
        earlier = self._base.find(place.destination, place.identity)
        if earlier is None:
            return Fate(is_deleted=True)  # an Application or an AppProject, which the root prunes
        return self._owner(place.destination).fate_of_removed(earlier)

    def classify(self, review: Review) -> None:
        """Fills in what becomes of `review.removed` and `review.moved`."""
        for place in review.removed:
            fate = self.fate_of_removed(place)
            cluster = self._workspace.clusters.get(place.destination.cluster)
            if fate.is_deleted and cluster and cluster.has_finished(place.identity):
                review.finished.append(place)
                continue
            outcomes = review.deleted if fate.is_deleted else review.left_behind
            outcomes[place] = fate.note
        for move in review.moved:
            self._classify_move(review, move)
        self._empty_deleted_namespaces(review)

    def _owner(self, destination: Destination) -> FormerOwner:
        if destination not in self._owners:
            self._owners[destination] = FormerOwner(self._workspace, self._base, destination)
        return self._owners[destination]

    def _classify_move(self, review: Review, move: Move) -> None:
        destination, identity = move.place
        earlier = self._base.find(move.source, identity)
        if earlier is None or not self._owner(move.source).fate_of_moved(earlier, destination.overlay).is_deleted:
            return
        current = self._workspace.composed(destination).objects.get(identity)
        if current and is_skipped(current):
            review.deleted[move.former_place] = f"it moves to `{destination.overlay}`, which skips it"
        else:
            review.recreated[move.place] = f"it moves from `{move.source.overlay}`, which may prune it first"

    def _empty_deleted_namespaces(self, review: Review) -> None:
        """Kubernetes deletes all that is in a Namespace, whatever its annotations say, and whichever overlay has it."""
        pruned, recreated = _namespaces_among(review.deleted), _namespaces_among(review.recreated)
        if not (pruned or recreated):
            return
        for place in list(review.left_behind):
            if _namespace_of(place) in pruned | recreated:
                del review.left_behind[place]
                review.deleted[place] = _WITH_NAMESPACE
        for place in self._jobs_and_claims_that_stay_in_git(review):
            if _namespace_of(place) in pruned:
                review.deleted[place] = _WITH_NAMESPACE
            elif _namespace_of(place) in recreated:
                review.recreated.setdefault(place, _WITH_NAMESPACE)

    def _jobs_and_claims_that_stay_in_git(self, review: Review) -> Iterator[Place]:
        added = set(review.added)
        for destination, summary in self._summaries.items():
            for identity in summary.contribution.identities:
                place = Place(destination, identity)
                if identity.group_kind in (*JOB_KINDS, CLAIM) and place not in added:
                    yield place


def _namespaces_among(places: Iterable[Place]) -> set[tuple[str, str]]:
    """Each with its cluster."""
    return {
        (place.destination.cluster, place.identity.name) for place in places if place.identity.group_kind == NAMESPACE
    }


def _namespace_of(place: Place) -> tuple[str, str]:
    return place.destination.cluster, place.identity.namespace
