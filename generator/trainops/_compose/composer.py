"""Builds kustomizations. One Composer serves all the overlays of a cluster."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from trainops._compose.accumulate import Layers
from trainops._compose.budget import Budget
from trainops._compose.build import Build, NeedsProgram, Options
from trainops._compose.config_schemas import PATCH, checked
from trainops._compose.finalize import finish
from trainops._compose.log import Log, TooMuch, finding, refuse
from trainops._compose.objects import NO_NAMESPACE, Entry
from trainops._compose.placement import Clusters, check_placements, drop_others
from trainops._compose.transformers.images import mirror_images
from trainops._compose.transformers.patches import apply_patch
from trainops._compose.transformers.plugins import OWN_TRANSFORMERS
from trainops._compose.transformers.sweep import check_leftover_placeholders
from trainops._documents.origins import plain
from trainops._documents.parsed_files import Library
from trainops._documents.paths import Json, dig, put
from trainops._documents.resources import Identity, Resource, resource
from trainops._findings import Finding, Position
from trainops._schema.catalog import Schemas

__all__ = ["Clusters", "Composer", "Composition", "Options"]

_Recipe = Callable[[Layers, Build], list[Entry]]


class Composition(NamedTuple):
    resources: tuple[Resource, ...]  # none if it failed
    findings: tuple[Finding, ...]
    failed: bool
    matched: frozenset[Position]  # the sites of patches and images that matched something here
    unmatched: tuple[Finding, ...]  # errors, unless their position is matched in another build
    files: tuple[str, ...]  # every file read, or looked for
    edits: Mapping[Identity, tuple[Position, ...]] = {}  # the patches, replacements and generators that hit each


class Composer:
    def __init__(self, library: Library, schemas: Schemas, options: Options | None = None) -> None:
        self._layers = Layers(library, schemas, options or Options())
        self._replays: dict[_Recipe, tuple[list[Entry], Log]] = {}

    def build(self, folder: str, components: Sequence[str] = (), clusters: Clusters | None = None) -> Composition:
        """`components` are folders that apply after all of the kustomization's own work."""
        return self._compose(folder, partial(_overlay, components, clusters))

    def apply_patches(self, resources: Sequence[Resource], patches: Sequence[Any], folder: str) -> Composition:
        """`patches` are traced entries, as under a kustomization's `patches`; their paths start at `folder`."""
        return self._compose(folder, partial(_patched, resources, patches))

    def forget_replays(self) -> None:
        """A replay takes several times the memory of its build. It is made again if it is needed."""
        self._replays.clear()

    def _replay(self, folder: str, recipe: _Recipe) -> tuple[list[Entry], Log]:
        if recipe not in self._replays:
            self._replays[recipe] = _run(self._layers.tracing, folder, recipe)
        return self._replays[recipe]

    def _compose(self, folder: str, recipe: _Recipe) -> Composition:
        entries, log = _run(self._layers, folder, recipe)
        replay = partial(self._replay, folder, recipe)
        if log.needs_spellings:
            traced, log = replay()
            entries = [entry._replace(body=plain(entry.body)) for entry in traced]
        elif log.needs_positions:
            _, log = replay()

        def trace(index: int) -> Json:
            traced, _ = replay()
            if len(traced) != len(entries):
                return entries[index].body  # the files have changed since
            return traced[index].body

        if log.failed:
            entries = []
        resources = [resource(entry.body, partial(trace, index)) for index, entry in enumerate(entries)]
        return Composition(
            tuple(resources),
            tuple(log.findings),
            log.failed,
            frozenset(log.matched),
            tuple(found for found in log.unmatched if found.position not in log.matched),
            tuple(log.files),
            {built.identity: entry.edits for built, entry in zip(resources, entries, strict=True) if entry.edits},
        )


def _run(layers: Layers, folder: str, recipe: _Recipe) -> tuple[list[Entry], Log]:
    build, entries = layers.start(f"{folder}", Budget()), []
    try:
        with build.applying(folder):
            entries = recipe(layers, build)
    except TooMuch as error:
        build.report(error.finding)
    return entries, build.log


def _overlay(components: Sequence[str], clusters: Clusters | None, layers: Layers, build: Build) -> list[Entry]:
    build.folder = layers.library.files.resolve(build.folder)
    kustomization = layers.read(build, build.folder)
    settings = kustomization.settings
    build.site = Position(kustomization.file)
    build.records_transformers = "transformerAnnotations" in (settings.get("buildMetadata") or ())
    if not layers.fill(build, kustomization, ()):
        settings = {"namespace": settings.get("namespace"), "sortOptions": {"order": "fifo"}}  # the rest is done
    for component in components:
        own_slots = set(build.objects.slots)
        with build.applying(component):
            try:
                layers.add_component(build, f"{component}", ("(platform)",))
            except NeedsProgram as need:
                message = "a component that the platform applies cannot be handed to the kustomize program"
                refuse("needs-kustomize", message, "move this to a base, and list that in the component", need.site)
        if settings.get("namespace"):
            _adopt(build, own_slots, build.own(settings["namespace"]))
    _refuse_own_kinds(build)
    drop_others(build)
    check_leftover_placeholders(build)
    if clusters:
        check_placements(build, clusters)
    mirror_images(build)
    return finish(build, settings)


def _refuse_own_kinds(build: Build) -> None:
    """No cluster serves them. Only a folder that is itself listed under `transformers` may have them as resources."""
    for entry in build.objects:
        if entry.id.group == "trainops":
            help = "take its file out of `resources`"
            if entry.id.kind in OWN_TRANSFORMERS:
                help = "list its file under `transformers`, and not under `resources`"
            message = f"a {entry.id.kind} is a file of trainops, and no object for a cluster"
            build.report(finding("not-an-object", message, help, entry.body["kind"]))


def _adopt(build: Build, own_slots: set[int], namespace: str) -> None:
    """What a platform component adds joins the overlay's namespace, unless it names one."""
    for slot, entry in build.sweep():
        if (
            slot not in own_slots
            and entry.id.namespace != NO_NAMESPACE
            and not dig(entry.body, "metadata", "namespace")
        ):
            build.objects.edit(slot, put(entry.body, ("metadata", "namespace"), namespace), remember=True)


def _patched(resources: Sequence[Resource], patches: Sequence[Any], layers: Layers, build: Build) -> list[Entry]:
    for given in resources:
        body = given.body
        if layers.library.traced:
            body = given.trace()
        build.objects.add(Entry(body, build.objects.identify(body), {}))
    for patch in patches:
        with build.applying(patch):
            try:
                apply_patch(build, checked(patch, PATCH, "patches", build.site.file))
            except NeedsProgram as need:
                refuse("needs-kustomize", "this patch cannot be a remote file", "commit a copy of it", need.site)
    return list(build.objects)
