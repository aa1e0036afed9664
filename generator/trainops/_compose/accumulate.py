"""Builds a kustomization from its bases and components, depth first."""

from __future__ import annotations

from functools import cached_property

from trainops._compose import costs
from trainops._compose.budget import Budget, size_of
from trainops._compose.build import Build, NeedsProgram, Options
from trainops._compose.configurations import add_configuration, add_definitions, extend
from trainops._compose.kustomization import Kustomization, find_kustomization, read_kustomization
from trainops._compose.log import TooMuch, bad_setting, refuse
from trainops._compose.openapi import OpenAPI
from trainops._compose.sources import add_file
from trainops._compose.steps import record_transformer, run_generators, run_transformers
from trainops._compose.transformers.plugins import run_plugin
from trainops._compose.variables import declare_variable
from trainops._documents import limits
from trainops._documents.files import is_within
from trainops._documents.manifests import objects_of
from trainops._documents.origins import key_in
from trainops._documents.parsed_files import Library
from trainops._documents.paths import Json, dig, map_at
from trainops._documents.reader import parse_embedded
from trainops._findings import Position
from trainops._schema.catalog import Schemas

Stack = tuple[str, ...]  # the folders being built, outermost first


class Layers:
    """Remembers what each base builds to, so that a thousand overlays pay for it once."""

    def __init__(self, library: Library, schemas: Schemas, options: Options) -> None:
        self.library, self.schemas, self.options = library, schemas, options
        self._kustomizations: dict[str, Kustomization] = {}
        self._bases: dict[tuple[str, OpenAPI | None, bool], Build] = {}
        self._openapi_files: dict[str, OpenAPI] = {}
        self._program_output: dict[str, str] = {}

    @cached_property
    def tracing(self) -> Layers:
        """The same builder for the replay, which reads files with their origins."""
        if self.library.traced:
            return self
        traced = Layers(self.library.tracing, self.schemas, self.options)
        traced._kustomizations = self._kustomizations
        traced._openapi_files = self._openapi_files
        traced._program_output = self._program_output
        return traced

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
            # Imported late: subprocess and tempfile would slow the start of every build.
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
            _check_helm(build, settings)
            if len(stack) > 1:
                _warn_of_outermost_settings(build, settings)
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
                with build.applying(variable):
                    declare_variable(build, variable)
        finally:
            build.folder = outer

    def _gather(self, build: Build, settings: Json, stack: Stack) -> None:
        openapi_file = dig(settings, "openapi", "path")
        if openapi_file and not build.openapi:
            with build.applying(openapi_file):
                build.use_openapi(self._openapi(build, openapi_file))
        for name in settings.get("resources") or ():
            with build.applying(name):
                path = build.path(name)
                if self.library.files.kind(path) == "folder":
                    self._add_base(build, path, stack)
                else:
                    add_file(build, build.file(name, path))
        for name in settings.get("configurations") or ():
            with build.applying(name):
                add_configuration(build, name)
        for name in settings.get("crds") or ():
            with build.applying(name):
                add_definitions(build, name)
        if build.first_fields is None:
            build.first_fields = dict(build.fields)

    def _openapi(self, build: Build, name: str) -> OpenAPI:
        path = build.file(name)
        if path not in self._openapi_files:
            document = map_at(Library(self.library.files).load(path, "server").documents, 0)
            if "definitions" not in document:
                bad_setting(f"`{name}` has no `definitions`", "name an OpenAPI 2 document", name)
            self._openapi_files[path] = OpenAPI(document)
        return self._openapi_files[path]

    def _enter(self, build: Build, path: str, stack: Stack, as_component: bool) -> Kustomization:
        folder = self.library.files.resolve(path)
        if folder in stack:
            route = " -> ".join((*stack[stack.index(folder) :], folder))
            refuse("base-cycle", f"`{folder}` includes itself: {route}", "remove this entry", build.site)
        if inner := next((outer for outer in stack if is_within(outer, folder)), None):
            message = f"`{folder}` cannot be a base of `{inner}`, which lies inside it"
            refuse("base-cycle", message, "move the base to a folder beside the overlay", build.site)
        if len(stack) >= limits.BASE_DEPTH:
            raise TooMuch(f"bases are nested more than {limits.BASE_DEPTH} deep", "flatten them", build.site)
        kustomization = self.read(build, folder)
        if as_component and not kustomization.is_component:
            bad_setting(f"`{folder}` is a Kustomization", "list it under `resources`, or change its `kind`", build.site)
        if kustomization.is_component and not as_component:
            bad_setting(f"`{folder}` is a Component", "list it under `components`, or change its `kind`", build.site)
        return kustomization

    def add_component(self, build: Build, path: str, stack: Stack) -> None:
        """Raises Unreadable or InputError."""
        self._apply(build, self._enter(build, path, stack, as_component=True), stack)

    def _add_base(self, build: Build, path: str, stack: Stack) -> None:
        base = self._base(build, self._enter(build, path, stack, as_component=False), stack)
        build.log.absorb(base.log)
        build.size += base.size
        build.work(len(base.log.findings) + len(base.log.unmatched) + len(base.log.files) // costs.VALUES_COPIED)
        build.depth = max(build.depth, len(stack) + base.height)
        if base.openapi and not build.openapi:
            build.use_openapi(base.openapi)
        if build.first_fields is None:
            build.first_fields = base.first_fields
        if base.fields or base.references:
            extend(build, base.fields, base.references)
        for entry in base.objects:
            build.add(entry)

    def _base(self, parent: Build, kustomization: Kustomization, stack: Stack) -> Build:
        key = (kustomization.folder, parent.openapi, parent.records_transformers)
        known = self._bases.get(key)
        # Whether a base was built before must not show, so one that would pass a limit here is built again.
        if known and _fits_below(known, stack) and parent.budget.pay(known.bill):
            return known
        budget_before = dict(parent.budget.left)
        base = self.start(kustomization.folder, parent.budget)
        base.site = parent.site
        base.records_transformers = parent.records_transformers
        if parent.openapi:
            base.use_openapi(parent.openapi)
        self.fill(base, kustomization, stack)
        base.height = base.depth - len(stack)
        base.bill = parent.budget.spent_since(budget_before)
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
            with build.applying(name):
                for file, settings in self._plugin_settings(build, name, kustomization.file, stack):
                    build.work(costs.SETTING_VALUE * size_of(settings))
                    first_key = next(iter(settings))
                    with build.applying(first_key):
                        _run_listed_plugin(build, settings, key, file, name)

    def _plugin_settings(self, build: Build, name: str, file: str, stack: Stack) -> list[tuple[str, Json]]:
        """Traced, each with its file. They are written inline or in a file, or a kustomization builds them."""
        is_inline = "\n" in name or name.startswith("{")
        if is_inline:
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
        return [(file, plugin.body) for plugin in objects_of(lambda traced: documents, file)]


def _check_helm(build: Build, settings: Json) -> None:
    for key in ("helmCharts", "helmChartInflationGenerator"):
        if settings.get(key):
            with build.applying(key_in(settings, key)):
                build.needs_program("a Helm chart", None)
            return
    if settings.get("helmGlobals"):
        at = key_in(settings, "helmGlobals")
        build.warn("ignored-setting", "`helmGlobals` does nothing without `helmCharts`", "remove it", at)


def _warn_of_outermost_settings(build: Build, settings: Json) -> None:
    for key in ("sortOptions", "buildMetadata"):
        if settings.get(key):
            message = f"`{key}` counts only in the outermost kustomization"
            build.warn("ignored-setting", message, "move it to the overlay", key_in(settings, key))


def _run_listed_plugin(build: Build, settings: Json, listed_under: str, file: str, listed_as: str) -> None:
    if listed_under == "validators":
        before = [entry.body for _, entry in build.sweep()]
        run_plugin(build, settings, listed_under, file)
        if before != [entry.body for entry in build.objects]:
            bad_setting("a validator changes objects", "list it under `transformers`", listed_as)
        return
    source = run_plugin(build, settings, listed_under, file)
    if listed_under == "transformers" and build.records_transformers:
        record_transformer(build, source)


def _fits_below(base: Build, stack: Stack) -> bool:
    """Whether a finished base can be used here without a cycle, and without nesting too deep."""
    if len(stack) + base.height >= limits.BASE_DEPTH:
        return False
    return not any(is_within(outer, folder) for folder in base.log.folders for outer in stack)
