"""What a team may change in a runtime through a TrainJob's patches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from trainops._documents.paths import Path, dig, leaves, list_at
from trainops._documents.patterns import matches_any
from trainops._documents.resources import Fault, Resource
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._project import config_schemas as shapes
from trainops._rules.opt_in._authors import FOLDERS_OPTION, PLATFORM_FOLDERS, is_platforms
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import TRAINJOB, patches_of

_SELECTORS = ("containers.name", "initContainers.name")  # they choose, and change nothing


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
    allowed = [pattern.replace("{overlay}", view.overlay.name if view.overlay else "*") for pattern in allow]
    for index, entry in enumerate(list_at(job.spec, "runtimePatches")):
        manager = f"{entry.get('manager')}"
        if matches_any(manager, allowed):
            continue
        paths = sorted(leaves(entry, ("spec", "runtimePatches", index)), key=lambda path: path[3:] != ("manager",))
        # A patch on the entry repeats the names that lead to its change.
        for path in (path for path in paths if path[-1] not in ("name", "time")):
            if not is_platforms(view, job.position(path), platform_folders):
                help = f"put the change in an entry of {' or '.join(allowed)}" if allowed else "remove the patch"
                yield Fault(f"the policy does not let this overlay patch as `{manager}`", help, job, path)
                break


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
    job, reported = workload.job, set()
    for start, path in _patched(view, job):
        steps = [step for step in path[start:] if isinstance(step, str)]
        fields = [".".join(steps[: depth + 1]) for depth in range(len(steps))]
        if not fields or fields[-1] in _SELECTORS:
            continue
        field = next((name for name in fields if matches_any(name, deny)), None)
        if field is None and not any(matches_any(name, allow) for name in fields):
            # The widest field of which nothing is allowed.
            field = next((name for name in fields if not any(each.startswith(f"{name}.") for each in allow)), None)
        if field is None or (path[:start], field) in reported:
            continue
        if not is_platforms(view, job.position(path), platform_folders):
            reported.add((path[:start], field))
            help = "remove it, or ask the platform team to set it in the runtime"
            yield Fault(f"the policy does not let this overlay patch `{field}`", help, job, path)


def _patched(view: ClusterView, job: Resource) -> Iterator[tuple[int, Path]]:
    """The path of each patched value, and the step at which the field's name begins."""
    for patch in patches_of(view, job):
        yield from ((len(patch.pod_path), path) for path in leaves(patch.pod, patch.pod_path))
        template = patch.pod_path[:-1]
        if patch.pod_path[-1] == "spec" and (metadata := dig(job.body, *template, "metadata")):
            yield from ((len(template), path) for path in leaves(metadata, (*template, "metadata")))
