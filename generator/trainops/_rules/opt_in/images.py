"""Where images may come from, and how firmly they are pinned."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache

from trainops._documents.paths import Path, dig, list_at
from trainops._documents.patterns import matches, matches_any
from trainops._documents.resources import Fault, Resource
from trainops._k8s.images import parse_image, split_registry
from trainops._k8s.kinds import TRAIN_JOB
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._project import config_schemas as shapes
from trainops._rules.rule import Results, rule

_JOB_IMAGE: Path = ("spec", "trainer", "image")


@rule(
    "workload",
    options={"allow": shapes.listing("Registries, or paths in them. * matches within one part of the name.")},
    required=("allow",),
)
def untrusted_registry(view: ClusterView, workload: Workload, *, allow: Sequence[str]) -> Results:
    """An image comes from a registry that the policy does not allow."""
    for subject, path, image in _images(workload):
        if not _is_within(image, tuple(allow)):
            message = f"image `{parse_image(image).full_name}` is not from an allowed registry"
            help = f"use one from {' or '.join(allow)}" if allow else "the policy allows none"
            yield Fault(message, help, subject, path)


@rule(
    "workload",
    options={
        "require": shapes.choice("Default: tag, which a digest satisfies too.", "tag", "digest"),
        "floatingTags": shapes.listing("Tags that count as no tag; * matches. Default: latest."),
        "exempt": shapes.listing("Registries or images that need no pin, written as for untrusted-registry."),
    },
)
def unpinned_image(
    view: ClusterView,
    workload: Workload,
    *,
    require: str = "tag",
    floating_tags: Sequence[str] = ("latest",),
    exempt: Sequence[str] = (),
) -> Results:
    """An image has no tag, a tag that moves, or no digest where the policy wants one."""
    for subject, path, text in _images(workload):
        image = parse_image(text)
        if image.digest or (exempt and _is_within(text, tuple(exempt))):
            continue
        if require == "digest":
            yield Fault(f"image `{text}` has no digest", "append `@sha256:` and its digest", subject, path)
        elif not image.tag:
            yield Fault(f"image `{text}` has no tag, which means latest", "name a version or a digest", subject, path)
        elif matches_any(image.tag, floating_tags):
            yield Fault(f"image `{text}` has a tag that moves", "name a version or a digest", subject, path)


def _images(workload: Workload) -> Iterator[tuple[Resource, Path, str]]:
    """Each image as written, after the object and the path that hold it."""
    for pods in workload.pod_sets:
        for path, container in pods.containers():
            image = container.get("image")
            if image:
                yield pods.holder, (*path, "image"), image
        for index, volume in enumerate(list_at(pods.spec, "volumes")):
            image = dig(volume, "image", "reference")
            if image:
                yield pods.holder, (*pods.path, "spec", "volumes", index, "image", "reference"), image
    # A runtime that is known by name alone must not be a way round.
    if not workload.pod_sets and workload.job.group_kind == TRAIN_JOB:
        image = dig(workload.job.body, *_JOB_IMAGE)
        if image:
            yield workload.job, _JOB_IMAGE, f"{image}"


@lru_cache(maxsize=1024)
def _is_within(image: str, entries: tuple[str, ...]) -> bool:
    parts = parse_image(image.strip()).full_name.split("/")
    for entry in entries:
        prefix = _prefix_parts(entry)
        if len(prefix) <= len(parts) and all(map(matches, parts, prefix)):
            return True
    return False


def _prefix_parts(entry: str) -> list[str]:
    """An entry is a host, a path below a host, or a Docker Hub name as people write it."""
    if entry == "*":
        return []
    if "/" in entry:
        registry, repository = split_registry(entry)
        return [registry, *filter(None, parse_image(repository).name.split("/"))]
    registry, repository = split_registry(f"{entry}/")
    if repository:  # the word is no host, so it is an image such as `ubuntu`
        return parse_image(entry).full_name.split("/")
    return [registry]
