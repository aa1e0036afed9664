"""Builds a kustomization from its bases and components, depth first."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

from trainops._compose.budget import Budget, size_of
from trainops._compose.build import Build, NeedsProgram, Options
from trainops._compose.kustomization import Kustomization, find_kustomization, read_kustomization
from trainops._compose.log import TooMuch, bad_setting, finding, refuse
from trainops._compose.sources import add_file
from trainops._compose.steps import record_transformer, run_generators, run_transformers
from trainops._documents import limits
from trainops._documents.files import is_within
from trainops._documents.manifests import objects_of
from trainops._documents.origins import key_in
from trainops._documents.parsed_files import Library
from trainops._documents.paths import Json, dig, map_at
from trainops._documents.reader import parse_embedded
from trainops._findings import Position
from trainops._schema.catalog import Schemas

if TYPE_CHECKING:
    from trainops._compose.openapi import OpenAPI

Stack = tuple[str, ...]  # the folders being built, outermost first


class Layers:
    """Remembers what each base builds to, so that a thousand overlays pay for it once."""

    def __init__(self, library: Library, schemas: Schemas, options: Options) -> None:
        self.library, self.schemas, self.options = library, schemas, options
        self._kustomizations: dict[str, Kustomization] = {}
        self._bases: dict[tuple[str, OpenAPI | None, bool], Build] = {}
        self._schemas: dict[str, OpenAPI] = {}
        self._program_output: dict[str, str] = {}

    @cached_property
    def tracing(self) -> Layers:
        if self.library.traced:
            return self
        twin = Layers(self.library.tracing, self.schemas, self.options)
        twin._kustomizations, twin._schemas = self._kustomizations, self._schemas
        twin._program_output = self._program_output
        return twin

    def start(self, folder: str, budget: Budget) -> Build:
        return Build(self.library, self.schemas, self.options, folder, budget)

    def read(self, build: Build, folder: str) -> Kustomization:
        """Raises Unreadable or InputError."""
        if folder not in self._kustomizations:
            file = find_kustomization(self.library, folder)
            build.log.files[file] = None
            self._kustomizations[folder] = read_kustomization(self.library, folder, file)
        return self._kustomizations[folder]

    def fill(self, build: Build, kustomization: Kustomization, stack: Stack) -> bool:
        """Build a kustomization into an empty `build`. False if it took the kustomize program to do it."""
        try:
            self._apply(build, kustomization, stack)
        except NeedsProgram as need:
            from trainops._compose.external_kustomize import build_with_program

            build_with_program(build, kustomization, need.site, self._program_output)
            return False
        return True

    def _apply(self, build: Build, kustomization: Kustomization, stack: Stack) -> None:
        folder, file, settings = kustomization
        build.spend("kustomizations", 1)
        build.log.files[file] = None
        build.log.folders.add(folder)
        build.depth = max(build.depth, len(stack))
        stack = (*stack, folder)
        outer, build.folder = build.folder, folder
        try:
            self._check(build, settings, is_outermost=len(stack) == 1)
            self._gather(build, settings, stack)
            run_generators(build, kustomization)
            self._run_plugins(build, kustomization, "generators", stack)
            for name in settings.get("components") or ():
                with build.applying(name):
                    self.add_component(build, build.path(name), stack)
            run_transformers(build, kustomization)
            self._run_plugins(build, kustomization, "transformers", stack)
            self._run_plugins(build, kustomization, "validators", stack)
            for variable in settings.get("vars") or ():
                from trainops._compose.variables import declare_variable

                with build.applying(variable):
                    declare_variable(build, variable)
        finally:
            build.folder = outer

    def _check(self, build: Build, settings: Json, is_outermost: bool) -> None:
        charts = next((key for key in ("helmCharts", "helmChartInflationGenerator") if settings.get(key)), None)
        if charts:
            with build.applying(key_in(settings, charts)):
                build.needs_program("a Helm chart", None)
        elif settings.get("helmGlobals"):
            at = key_in(settings, "helmGlobals")
            build.warn("ignored-setting", "`helmGlobals` does nothing without `helmCharts`", "remove it", at)
        for key in () if is_outermost else ("sortOptions", "buildMetadata"):
            if settings.get(key):
                message = f"`{key}` counts only in the outermost kustomization"
                build.warn("ignored-setting", message, "move it to the overlay", key_in(settings, key))

    def _gather(self, build: Build, settings: Json, stack: Stack) -> None:
        if (name := dig(settings, "openapi", "path")) and not build.openapi:
            with build.applying(name):
                build.use_openapi(self._openapi(build, name))
        for name in settings.get("resources") or ():
            with build.applying(name):
                if self.library.files.kind(path := build.path(name)) == "folder":
                    self._add_base(build, path, stack)
                else:
                    add_file(build, build.file(name, path))
        for key in ("configurations", "crds"):
            for name in settings.get(key) or ():
                from trainops._compose.configurations import add_configuration, add_definitions

                with build.applying(name):
                    (add_definitions if key == "crds" else add_configuration)(build, name)
        if build.first_fields is None:
            build.first_fields = dict(build.fields)

    def _openapi(self, build: Build, name: str) -> OpenAPI:
        from trainops._compose.openapi import OpenAPI

        if (path := build.file(name)) not in self._schemas:
            document = map_at(Library(self.library.files).load(path, "server").documents, 0)
            if "definitions" not in document:
                bad_setting(f"`{name}` has no `definitions`", "name an OpenAPI 2 document", name)
            self._schemas[path] = OpenAPI(document)
        return self._schemas[path]

    def _enter(self, build: Build, path: str, stack: Stack, as_component: bool) -> Kustomization:
        folder = self.library.files.resolve(path)
        if folder in stack:
            route = " -> ".join((*stack[stack.index(folder) :], folder))
            refuse("base-cycle", f"`{folder}` includes itself: {route}", "remove this entry", build.site)
        if inner := next((each for each in stack if is_within(each, folder)), None):
            message = f"`{folder}` cannot be a base of `{inner}`, which lies inside it"
            refuse("base-cycle", message, "move the base to a folder beside the overlay", build.site)
        if len(stack) >= limits.BASE_DEPTH:
            raise TooMuch(f"bases are nested more than {limits.BASE_DEPTH} deep", "flatten them", build.site)
        kustomization = self.read(build, folder)
        if kustomization.is_component != as_component:
            kind, key = ("Kustomization", "resources") if as_component else ("Component", "components")
            bad_setting(f"`{folder}` is a {kind}", f"list it under `{key}`, or change its `kind`", build.site)
        return kustomization

    def add_component(self, build: Build, path: str, stack: Stack) -> None:
        """Raises Unreadable or InputError."""
        self._apply(build, self._enter(build, path, stack, as_component=True), stack)

    def _add_base(self, build: Build, path: str, stack: Stack) -> None:
        base = self._base(build, self._enter(build, path, stack, as_component=False), stack)
        build.log.absorb(base.log)
        build.size += base.size
        build.spend("work", len(base.log.findings) + len(base.log.unmatched) + len(base.log.files) // 16)
        build.depth = max(build.depth, len(stack) + base.height)
        if base.openapi and not build.openapi:
            build.use_openapi(base.openapi)
        if build.first_fields is None:
            build.first_fields = base.first_fields
        if base.fields or base.references:
            from trainops._compose.configurations import extend

            extend(build, base.fields, base.references)
        for entry in base.objects:
            build.add(entry)

    def _base(self, parent: Build, kustomization: Kustomization, stack: Stack) -> Build:
        key = (kustomization.folder, parent.openapi, parent.records_transformers)
        known, left = self._bases.get(key), dict(parent.budget.left)
        # Whether a base was built before must not show, so one that would pass a limit here is built again.
        fits = known and len(stack) + known.height < limits.BASE_DEPTH and not _overlaps(known, stack)
        if known and fits and parent.budget.pay(known.bill):
            return known
        base = self.start(kustomization.folder, parent.budget)
        base.site, base.records_transformers = parent.site, parent.records_transformers
        if parent.openapi:
            base.use_openapi(parent.openapi)
        self.fill(base, kustomization, stack)
        base.height, base.bill = base.depth - len(stack), parent.budget.spent_since(left)
        if base.log.needs_positions and not self.library.traced:
            budget, parent.budget = parent.budget, Budget()  # the replay is not the build's to pay
            base.log = self.tracing._base(parent, kustomization, stack).log
            parent.budget = budget
        base.log.needs_positions = False
        if all(found.rule != "base-cycle" for found in base.log.findings):  # a cycle depends on who asks
            self._bases[key] = base
        return base

    def _run_plugins(self, build: Build, kustomization: Kustomization, key: str, stack: Stack) -> None:
        for name in kustomization.settings.get(key) or ():
            from trainops._compose.transformers.plugins import run_plugin

            with build.applying(name):
                for file, settings in self._plugin_settings(build, name, kustomization.file, stack):
                    build.spend("work", 5 * size_of(settings))
                    before = [entry.body for _, entry in build.sweep()] if key == "validators" else None
                    with build.applying(key_in(settings, next(iter(settings)))):
                        source = run_plugin(build, settings, key, file)
                        if key == "transformers" and build.records_transformers:
                            record_transformer(build, source)
                        if before is not None and before != [entry.body for entry in build.objects]:
                            help = "list it under `transformers`"
                            build.report(finding("invalid-setting", "a validator changes objects", help, name))

    def _plugin_settings(self, build: Build, name: str, file: str, stack: Stack) -> list[tuple[str, Json]]:
        """Traced, each with its file. They are written inline or in a file, or a kustomization builds them."""
        documents: list[Any]
        if "\n" in name or name[0] == "{":
            parsed = parse_embedded(name, file)
        elif self.library.files.kind(path := build.path(name)) == "folder":
            holder = self.tracing.start(build.folder, build.budget)
            holder.site = build.site
            self.tracing._add_base(holder, path, stack)
            build.log.absorb(holder.log)
            return [(entry.source.get("path", file), entry.body) for entry in holder.objects]
        else:
            file = build.file(name)
            parsed = self.library.tracing.load(file)
        build.warn_of_scalars(parsed)
        documents = parsed.documents
        if not documents:
            build.warn("ignored-setting", f"`{name}` is empty", "fill it in, or remove it", Position(file))
        return [(file, each.body) for each in objects_of(lambda traced: documents, file)]


def _overlaps(base: Build, stack: Stack) -> bool:
    return any(is_within(outer, folder) for folder in base.log.folders for outer in stack)
