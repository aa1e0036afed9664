"""A commit hook is given only the files that changed. This finds, in git, the runtimes and jobs that go with them."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable, Iterator, Sequence

from trainops._documents.files import MANIFEST_SUFFIXES, Unreadable, WorkTree, is_within
from trainops._documents.git_commits import git, reason_given
from trainops._documents.manifests import read_objects
from trainops._documents.parsed_files import Library
from trainops._documents.paths import dig
from trainops._documents.resources import Resource
from trainops._findings import InputError, UsageError
from trainops._k8s.kinds import EXPERIMENT, RUNTIMES, TRAIN_JOB
from trainops._predict.katib.template import INLINE

_RuntimeName = tuple[str, str]  # its kind and name


def related_files(arguments: Sequence[str]) -> list[str]:
    """For each named job its nearest runtime, and for each named runtime its jobs in that folder or below."""
    library = Library(WorkTree(os.curdir, confined=False))
    named = [os.path.relpath(path).replace(os.sep, "/") for path in arguments if os.path.isfile(path)]
    objects = {path: _objects(library, path) for path in [*named, *_tracked_trainer_files()]}
    defines = {path: _defined(in_file) for path, in_file in objects.items()}
    uses = {path: _used(in_file) for path, in_file in objects.items()}

    chosen = dict.fromkeys(named)
    for runtime_file in named:
        folder = posixpath.dirname(runtime_file) or "."
        for path in objects:
            if uses[path] & defines[runtime_file] and is_within(path, folder):
                chosen[path] = None
    chosen |= dict.fromkeys(_runtime_files(list(chosen), uses, defines))
    return [path for path in chosen if path not in named]


def _runtime_files(
    chosen: list[str], uses: dict[str, set[_RuntimeName]], defines: dict[str, set[_RuntimeName]]
) -> Iterator[str]:
    """The nearest file for each runtime that the chosen files use and lack."""
    present = {runtime for path in chosen for runtime in defines[path]}
    for job_file in chosen:
        for runtime in sorted(uses[job_file]):
            candidates = [path for path in defines if runtime in defines[path]]
            if candidates and runtime not in present:
                nearest = max(candidates, key=lambda path: len(posixpath.commonpath([path, job_file])))
                present |= defines[nearest]
                yield nearest


def _tracked_trainer_files() -> list[str]:
    patterns = [f"*{suffix}" for suffix in MANIFEST_SUFFIXES]
    found = git(os.curdir, "grep", "--files-with-matches", "-z", "-e", "runtimeRef", "-e", "Runtime", "--", *patterns)
    if found.returncode > 1:  # 1 means that nothing matches
        raise UsageError(f"--with-related needs a git repository, and git says: {reason_given(found)}")
    return [os.fsdecode(path) for path in found.stdout.split(b"\0") if path]


def _objects(library: Library, path: str) -> list[Resource]:
    try:
        return read_objects(library, path)
    except (Unreadable, InputError):  # such as a Helm template. If it was named, the check reports it
        return []


def _defined(objects: Iterable[Resource]) -> set[_RuntimeName]:
    runtimes = [given for given in objects if given.group_kind in RUNTIMES]
    return {(runtime.kind, runtime.name) for runtime in runtimes if dig(runtime.body, "spec", "template")}


def _used(objects: Iterable[Resource]) -> set[_RuntimeName]:
    jobs = [given.body for given in objects if given.group_kind == TRAIN_JOB]
    jobs += [dig(given.body, *INLINE) for given in objects if given.group_kind == EXPERIMENT]
    references = filter(None, (dig(job, "spec", "runtimeRef") for job in jobs))
    return {(f"{dig(ref, 'kind') or 'ClusterTrainingRuntime'}", f"{dig(ref, 'name')}") for ref in references}
