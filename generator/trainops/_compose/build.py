"""One build in progress: what a transformer works on, and how it reads files and reports."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, NoReturn, TypeVar

from trainops._compose import costs
from trainops._compose.budget import Budget, Cost, size_of
from trainops._compose.builtin_kinds import default_fields
from trainops._compose.field_specs import Field, Reference, not_narrowed
from trainops._compose.log import UNPLACED, Log, TooMuch, finding, refuse
from trainops._compose.objects import Entry, Objects
from trainops._compose.openapi import OpenAPI
from trainops._documents import limits
from trainops._documents.files import Unreadable, is_within, join
from trainops._documents.origins import plain, position_of
from trainops._documents.parsed_files import Library
from trainops._documents.paths import Path, dig
from trainops._documents.reader import Parsed
from trainops._findings import Finding, InputError, Position
from trainops._project.placement import are_placed_apart
from trainops._schema.catalog import Schemas

T = TypeVar("T")

_REMOTE = r"(?i)(?:git::)?(?:[a-z][a-z0-9+]*://|[\w.-]+@[\w.-]+[:/]|github\.com[/:])"
_OPTIONAL = r"#\s*trainops:\s*optional\b"


class Options(NamedTuple):
    fallback: bool = False  # hand Helm charts, remote bases and plugins to the kustomize program
    restrict_loads: bool = True  # a file must lie in or below the folder of its kustomization
    fallback_arguments: tuple[str, ...] = ()
    cluster: str = ""  # that the build is for, if that is known
    mirrors: tuple[tuple[str, str], ...] = ()  # each a prefix of images' full names, and what takes its place


class NeedsProgram(Exception):
    """The kustomization being built must be handed to the kustomize program."""

    def __init__(self, site: Position) -> None:
        super().__init__(site)
        self.site = site


class Build:
    """Settings reach a transformer with their origins, always, so that it can place its errors. What it writes into
    an object goes through `own` first, which keeps a plain run plain."""

    def __init__(self, library: Library, schemas: Schemas, options: Options, folder: str, budget: Budget) -> None:
        self.library, self.schemas, self.options, self.budget = library, schemas, options, budget
        self.folder = folder  # of the kustomization being applied
        self.site = Position(folder)  # of the setting being applied
        self.objects = Objects(schemas)
        self.log = Log()
        self.fields: dict[str, tuple[Field, ...]] = {}  # from `configurations`, by its keys
        self.references: tuple[Reference, ...] = ()  # likewise
        self.first_fields: dict[str, tuple[Field, ...]] | None = None  # of the first kustomization to be finished
        self.openapi: OpenAPI | None = None
        self.records_transformers = False
        self.failed_slots: set[int] = set()  # the objects that a patch failed on
        self.depth = 0  # how many kustomizations lie around the innermost one so far
        self.height = 0  # of a finished base: how many lie inside it, one in another
        self.bill: dict[Cost, int] = {}  # of a finished base: what it cost, which each use of it pays again
        self.size = 0  # about how many values the objects hold

    def use_openapi(self, openapi: OpenAPI) -> None:
        self.openapi, self.objects.cluster_scoped = openapi, openapi.cluster_scoped
        for slot, entry in self.sweep():
            self.objects.edit(slot, entry.body)

    def fields_for(self, key: str) -> tuple[Field, ...]:
        """kustomize's own, and the configured ones. Only those that come first can narrow its own."""
        defaults = default_fields(key)
        if self.first_fields:
            defaults = not_narrowed(defaults, self.first_fields.get(key, ()))
        return (*defaults, *self.fields.get(key, ()))

    def own(self, value: T) -> T:
        """A part of a setting, ready to be written into an object."""
        if self.library.traced:
            return value
        return plain(value)  # type: ignore[no-any-return]

    def applying(self, setting: Any) -> _Applying:
        """Errors inside are recorded, at `setting` if they have no better place, and the build goes on."""
        return _Applying(self, position_of(setting) or self.site)

    def report(self, found: Finding) -> None:
        if found.severity == "error":
            self.log.failed = True
            if found.rule != "unmatched-patch":
                self.log.incomplete = True
        self.log.findings[self._placed(found)] = None

    def warn(self, rule: str, message: str, help: str, at: Any) -> None:
        self.report(finding(rule, message, help, at, "warning"))

    def lacking(self, rule: str, message: str, help: str, at: Any) -> None:
        """An error about an object that is not there, unless an earlier error may be why."""
        if not self.log.incomplete:
            self.report(finding(rule, message, help, at))

    def tolerate(self, rule: str, message: str, help: str, at: Any) -> None:
        """A fault that kustomize lets pass: a warning in `build`, and an error in a project."""
        self.log.unmatched[self._placed(finding(rule, message, help, at))] = None

    def took_effect(self, site: Position, matched: bool) -> bool:
        """Record whether a setting matched. If this is false, the caller has something to `tolerate`."""
        if matched or self.log.incomplete or self._is_optional(site):
            self.log.matched.add(site)
            return True
        return False

    def _is_optional(self, site: Position) -> bool:
        """The mark is a comment, since kustomize would refuse a field: on the entry's first line, or just above."""
        lines = lines_of(self.library, site.file)[max(site.line - 2, 0) : site.line]
        self.work(size_of(lines))
        if not lines:
            return False
        *above, own_line = lines
        if re.search(_OPTIONAL, own_line):
            return True
        return any(re.match(_OPTIONAL, line.lstrip(" -")) for line in above)

    def _placed(self, found: Finding) -> Finding:
        if found.position != UNPLACED:
            return found
        self.log.needs_positions = True
        return found._replace(position=self.site)

    def needs_program(self, what: str, at: Any) -> NoReturn:
        if self.options.fallback:
            raise NeedsProgram(position_of(at) or self.site)
        help = "commit its output as plain files, or opt in with `kustomize: {fallback: true}` in trainops.yaml"
        refuse("needs-kustomize", f"{what} needs the kustomize program", help, position_of(at) or self.site)

    def path(self, name: str) -> str:
        """Where a name in the kustomization leads. Raises Unreadable or InputError."""
        files = self.library.files
        path = join(self.folder, f"{name}")
        if self._is_remote(name, path):
            self.needs_program(f"the remote `{name}`", name)
        if posixpath.isabs(path) and not posixpath.isabs(self.folder) and files.root:
            return posixpath.relpath(path, files.root)
        return path

    def _is_remote(self, name: str, path: str) -> bool:
        if ":" in name:
            return bool(re.match(_REMOTE, name))
        # `github.com/org/repo` may also be a folder here.
        return "git" in name and bool(re.match(_REMOTE, name)) and not self.library.files.kind(path)

    def file(self, name: str, path: str | None = None) -> str:
        """The path of a file that the kustomization may read. Raises Unreadable or InputError."""
        files, path = self.library.files, path or self.path(name)
        self.log.files[path] = None
        real = files.resolve(path)
        self.log.files[real] = None
        if self.options.restrict_loads and not is_within(real, self.folder) and files.kind(path) == "file":
            message = f"`{name}` is a file outside the folder of this kustomization"
            help = "move it here, or give its folder a kustomization and list that"
            refuse("file-outside-kustomization", message, help, position_of(name) or self.site)
        return path

    def documents(self, path: str) -> list[Any]:
        parsed = self.library.load(path)
        self.warn_of_scalars(parsed)
        return parsed.documents

    def warn_of_scalars(self, parsed: Parsed, in_json_patch: bool = False) -> None:
        self.work(costs.WARNING * len(parsed.ambiguous))
        reading = "text here, and a boolean to kubectl"
        if in_json_patch:
            reading = "a boolean in a JSON patch, and text in a resource"
        for position, spelling in parsed.ambiguous:
            is_date = spelling[0].isdigit()
            if not is_date:
                help = f'write "{spelling}" for text, or true or false for a boolean'
                self.warn("ambiguous-scalar", f"unquoted `{spelling}` is {reading}", help, position)
            elif not in_json_patch:
                message = f"unquoted `{spelling}` is rewritten as a full timestamp, which kubectl would not do"
                self.warn("ambiguous-scalar", message, f'write "{spelling}" to keep it as it is', position)

    def add(self, entry: Entry) -> None:
        slots = self.objects.slots
        if len(slots) >= limits.OBJECTS_PER_BUILD:
            message = f"the build makes more than {limits.OBJECTS_PER_BUILD:,} objects"
            raise TooMuch(message, "split the overlay", self.site)
        self.work(costs.ADD_OBJECT + len(entry.earlier))
        for slot in self.objects.known_as(entry.id):
            self.work(1)
            if slots[slot].id == entry.id and not are_placed_apart(slots[slot].body, entry.body):
                self.report_duplicate(slots[slot], entry)
                return
        self.objects.add(entry)

    def report_duplicate(self, first: Entry, second: Entry) -> None:
        if any(found.rule == "base-cycle" for found in self.log.findings):
            return  # that is why it came twice
        first_at = position_of(dig(first.body, "kind"))
        second_at = position_of(dig(second.body, "kind"))
        if first_at and first_at == second_at:
            help = "it comes in by two routes; list it once, or give each a `namePrefix` or `namespace`"
            at = self.site
        else:
            help = f"the other is at {first_at}; remove or rename one, or make this one a patch"
            at = second_at or UNPLACED
        self.report(Finding("duplicate-object", f"`{second.id.title}` is in this build twice", help, at))

    def work(self, steps: int) -> None:
        """Count steps, as priced in costs.py. Raises TooMuch."""
        self.budget.spend("work", steps, self.site)

    def spend(self, cost: Cost, amount: int) -> None:
        """Raises TooMuch."""
        self.budget.spend(cost, amount, self.site)

    def grow(self, values: int) -> None:
        """Count values that the objects are about to gain. Raises TooMuch."""
        self.budget.spend("values", values, self.site)
        self.size += values

    def sweep(self, fields: Sequence[Field] = ()) -> list[tuple[int, Entry]]:
        """Every slot, for a step that looks at `fields` in them all. Raises TooMuch."""
        field_steps = sum([len(field.steps) for field in fields])
        one_sweep = len(self.objects.slots) * costs.SWEEP_OBJECT + self.size // costs.VALUES_WALKED
        sweeps = 1 + field_steps // costs.FIELD_STEPS_PER_SWEEP
        self.work(one_sweep * sweeps + field_steps // costs.FIELD_STEPS_READ)
        return self.objects.sweep()

    def visit(self, slot: int) -> Entry:
        """One object, for a step that changes it. Raises TooMuch."""
        entry = self.objects.slots[slot]
        self.work(costs.EDIT_OBJECT + len(entry.earlier) + len(entry.edits) // costs.TUPLE_ITEMS_COPIED)
        return entry

    def charge_write(self, body: Any, path: Path, text: str = "") -> None:
        """Count a `put`, which copies each map and list on the way. Raises TooMuch."""
        copied = 0
        try:
            for step in path:
                copied += len(body)
                body = body[step]
        except (LookupError, TypeError):
            pass  # the rest is yet to be made
        self.work(len(path) + copied // costs.VALUES_COPIED)
        self.grow(len(text) // costs.CHARACTERS_PER_VALUE)

    def charge_copy(self, value: Any, depth: int) -> None:
        """Count a copy that is about to be put at `depth`. Raises TooMuch."""
        size = size_of(value)
        self.spend("copies", size)
        self.size += size
        level = [value]
        while level and depth + size > limits.NESTING:
            if depth > limits.NESTING:
                message = f"the result is nested more than {limits.NESTING} levels deep"
                raise TooMuch(message, "simplify it", self.site)
            level = _children(level)
            depth += 1


def _children(values: list[Any]) -> list[Any]:
    children: list[Any] = []
    for value in values:
        if isinstance(value, dict):
            children += value.values()
        elif isinstance(value, list):
            children += value
    return children


class _Applying:
    def __init__(self, build: Build, site: Position) -> None:
        self.build, self.site, self.outer = build, site, build.site

    def __enter__(self) -> None:
        self.build.budget.spend("work", costs.SETTING, self.site)
        self.build.site = self.site

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, Unreadable):
            self.build.report(Finding(error.rule, error.problem, error.help, self.site))
        elif isinstance(error, InputError):
            for found in error.findings:
                self.build.report(found)
        self.build.site = self.outer
        return isinstance(error, Unreadable | InputError)


@lru_cache(maxsize=16)
def lines_of(library: Library, file: str) -> list[str]:
    try:
        return library.text(file).splitlines()
    except Unreadable:
        return []
