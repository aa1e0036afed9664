"""`trainops/clusters`: the clusters that an object, a RuntimePatch or a Sweep is for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from trainops._compose.build import Build
from trainops._compose.log import bad_setting, finding
from trainops._documents.files import is_within
from trainops._documents.origins import key_in, position_of
from trainops._documents.paths import Json, dig, map_at, without
from trainops._documents.patterns import matches_any
from trainops._project.placement import ANNOTATION, patterns_in, placement_of
from trainops._text import did_you_mean, listed, typo_of


class Clusters(NamedTuple):
    """Those that a placement may name."""

    of_overlay: Sequence[str]
    of_project: Sequence[str]


def is_here(build: Build, body: Json) -> bool:
    """Whether it is for the build's cluster. A build that knows no cluster keeps everything."""
    placement = placement_of(body)
    if placement is None or not build.options.cluster:
        return True
    key = key_in(body["metadata"]["annotations"], ANNOTATION)
    build.log.placements[placement, position_of(placement) or position_of(key)] = None
    return matches_any(build.options.cluster, patterns_in(placement))


def check_annotations(build: Build, transformer: Json) -> None:
    """Of our annotations, a RuntimePatch or a Sweep takes only this one."""
    for key in map_at(transformer, "metadata", "annotations"):
        if key == ANNOTATION or not f"{key}".startswith("trainop"):
            continue
        if typo_of(key, [ANNOTATION], edits=2):
            bad_setting(f"there is no annotation `{key}`", f"did you mean `{ANNOTATION}`?", key)
        build.warn("ignored-setting", f"`{key}` does nothing on a {transformer['kind']}", "put it on the job", key)


def drop_others(build: Build) -> None:
    """This comes last, so that a patch finds its object on every cluster."""
    if not build.options.cluster:
        return
    for slot, entry in list(build.objects.slots.items()):
        if placement_of(entry.body) is None:
            continue
        if is_here(build, entry.body):
            build.objects.edit(slot, _without_placement(entry.body))
        else:
            build.objects.remove(slot)


def _without_placement(body: Json) -> Json:
    """So that placing an object on one more cluster changes nothing on the others."""
    metadata = without(body["metadata"], "annotations")
    if annotations := without(dig(body, "metadata", "annotations"), ANNOTATION):
        metadata["annotations"] = annotations
    return body | {"metadata": metadata}


def check_placements(build: Build, clusters: Clusters) -> None:
    for placement, position in build.log.placements:
        patterns = patterns_in(placement)
        if not patterns:
            help = 'write the names as one string, such as "prod-*, staging"; or remove it to choose every cluster'
            build.report(finding("unmatched-cluster", f"`{ANNOTATION}` names no cluster", help, position))
        for pattern in patterns:
            if _matches_one(pattern, clusters.of_overlay):
                continue
            if position is None:
                build.log.needs_positions = True  # the replay decides
            elif is_within(position.file, build.folder) or not _matches_one(pattern, clusters.of_project):
                # A shared base may speak of clusters that only some of its overlays are on.
                help = did_you_mean(pattern, clusters.of_overlay, f"it is on {listed(clusters.of_overlay, 10)}")
                message = f"`{pattern}` matches no cluster that lists this overlay"
                build.report(finding("unmatched-cluster", message, help, position))


def _matches_one(pattern: str, clusters: Sequence[str]) -> bool:
    return any(matches_any(cluster, [pattern]) for cluster in clusters)
