"""What a team may change in a runtime through a TrainJob's patches."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trainops._documents.paths import Json, Path, dig, leaves, list_at
from trainops._documents.patterns import matches_any
from trainops._documents.resources import Fault, Resource
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._project import config_schemas as shapes
from trainops._rules.opt_in._authors import FOLDERS_OPTION, PLATFORM_FOLDERS, set_by_platform
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import TRAINJOB, patches_of

_SELECTORS = ("containers.name", "initContainers.name")  # they choose, and change nothing


class _PatchedValue(NamedTuple):
    root: Path  # of the patch's pod spec or pod template, from which the policy names fields
    below: Path

    @property
    def path(self) -> Path:
        return (*self.root, *self.below)

    def field_names(self) -> list[str]:
        """The field, after those around it: `volumes`, `volumes.hostPath`, `volumes.hostPath.path`."""
        keys = [step for step in self.below if isinstance(step, str)]
        return [".".join(keys[: depth + 1]) for depth in range(len(keys))]


@rule(
    "workload",
    kinds=TRAINJOB,
    options={
        "allow": shapes.listing("The managers that a team may use; * matches, and {overlay} is its name."),
        "platformFolders": FOLDERS_OPTION,
    },
    required=("allow",),
)
def forbidden_patch_manager(
    view: ClusterView, workload: Workload, *, allow: Sequence[str], platform_folders: Sequence[str] = PLATFORM_FOLDERS
) -> Results:
    """A team writes a `runtimePatches` entry under a manager that is not its own."""
    job = workload.job
    team = _literally(view.overlay.name) if view.overlay else "*"
    allowed = [pattern.replace("{overlay}", team) for pattern in allow]
    help = f"put the change in an entry of {' or '.join(allowed)}" if allowed else "remove the patch"
    for index, entry in enumerate(list_at(job.spec, "runtimePatches")):
        manager = f"{entry.get('manager')}"
        if matches_any(manager, allowed):
            continue
        for below in _authored_paths(entry):
            path = ("spec", "runtimePatches", index, *below)
            if not set_by_platform(view, job.position(path), platform_folders):
                yield Fault(f"the policy does not let this overlay patch as `{manager}`", help, job, path)
                break


def _literally(name: str) -> str:
    """A pattern that matches this name alone, since a team chooses the name of its folder."""
    return re.sub(r"[*?[]", r"[\g<0>]", name)


def _authored_paths(entry: Json) -> list[Path]:
    """The values that show who wrote an entry, `manager` first."""
    # A patch on the entry repeats the names that lead to its change.
    paths = [path for path in leaves(entry) if not path or path[-1] not in ("name", "time")]
    return sorted(paths, key=lambda path: path != ("manager",))


@rule(
    "workload",
    kinds=TRAINJOB,
    options={
        "allow": shapes.listing("The only pod fields that a team may patch. Default: all."),
        "deny": shapes.listing("Fields that it may not, even within an allowed one."),
        "platformFolders": FOLDERS_OPTION,
    },
)
def forbidden_patch_field(
    view: ClusterView,
    workload: Workload,
    *,
    allow: Sequence[str] = ("*",),
    deny: Sequence[str] = (),
    platform_folders: Sequence[str] = PLATFORM_FOLDERS,
) -> Results:
    """A team patches a pod field that the policy keeps for the platform."""
    job = workload.job
    reported = set()
    for value in _patched_values(view, job):
        field = _forbidden_field(value.field_names(), allow, deny)
        if field is None or (value.root, field) in reported:
            continue
        if not set_by_platform(view, job.position(value.path), platform_folders):
            reported.add((value.root, field))
            help = "remove it, or ask the platform team to set it in the runtime"
            yield Fault(f"the policy does not let this overlay patch `{field}`", help, job, value.path)


def _forbidden_field(fields: list[str], allow: Sequence[str], deny: Sequence[str]) -> str | None:
    """The widest of a value's fields that is denied, or in which nothing is allowed."""
    if not fields or fields[-1] in _SELECTORS:
        return None
    for field in fields:
        if matches_any(field, deny):
            return field
    if any(matches_any(field, allow) for field in fields):
        return None
    for field in fields:
        if not any(allowed.startswith(f"{field}.") for allowed in allow):
            return field
    return None


def _patched_values(view: ClusterView, job: Resource) -> Iterator[_PatchedValue]:
    for patch in patches_of(view, job):
        for below in leaves(patch.pod):
            yield _PatchedValue(patch.pod_path, below)
        if patch.pod_path[-1] != "spec":
            continue  # `podSpecOverrides` has no template around its pod fields
        template_path = patch.pod_path[:-1]
        metadata = dig(job.body, *template_path, "metadata")
        if metadata:
            for below in leaves(metadata, ("metadata",)):
                yield _PatchedValue(template_path, below)
