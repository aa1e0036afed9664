"""Migrates files: all of them, or none if any has an error."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from trainops._documents.files import Unreadable
from trainops._documents.manifests import flatten, read_objects
from trainops._documents.parsed_files import Library
from trainops._documents.paths import dig
from trainops._documents.resources import Resource
from trainops._findings import Finding, InputError, NotChecked, Position, UsageError
from trainops._migrate.objects import Migrator, Options
from trainops._migrate.texts import Render, rewritten
from trainops._predict.model.workload import TargetCluster

_OLD_FIELDS = (
    r"\b(?:(?:pytorch|mpi|jax|xgb)ReplicaSpecs|(?:PyTorch|MPI|JAX|XGBoost)Job|pod(?:Spec|Template)Overrides)\b"
)


class Outcome(NamedTuple):
    texts: dict[str, str]  # of every file that holds objects; none if there is an error
    changed: list[str]
    findings: list[Finding]
    not_checked: list[NotChecked]


def migrate_files(
    library: Library, paths: Sequence[str], target: TargetCluster, options: Options, render: Render
) -> Outcome:
    outcome = Outcome({}, [], [], [])
    files = dict(_read(library, paths, outcome))
    resources = [resource for in_file in files.values() for resource in in_file]
    migrator = Migrator(target, resources, options)
    successors = {}
    for resource in resources:
        migrated = migrator.migrate(resource)
        successors[id(resource.trace())] = migrated.bodies
        outcome.findings.extend(migrated.findings)
        outcome.not_checked.extend(migrated.not_checked)
    if any(finding.severity == "error" for finding in outcome.findings):
        return outcome
    for path in files:
        text = library.text(path)
        documents = library.tracing.load(path, "server").documents
        outcome.texts[path] = rewritten(text, documents, lambda body: successors[id(body)], render, path)
        if outcome.texts[path] != text:
            outcome.changed.append(path)
    return outcome


def _read(library: Library, paths: Sequence[str], outcome: Outcome) -> Iterator[tuple[str, list[Resource]]]:
    """Overlays are not built, since it is their sources that must change."""
    seen = set()
    for named in paths:
        path = named
        try:
            for path in _files_at(library, named):
                real_path = os.path.realpath(path)
                if real_path in seen:
                    continue
                seen.add(real_path)
                if _holds_objects(library, path):
                    yield path, read_objects(library, path)
                    continue
                old_field = re.search(_OLD_FIELDS, library.text(path))
                if old_field:
                    why = f"it names {old_field[0]} outside of an object; edit it by hand"
                    outcome.not_checked.append(NotChecked(path, why))
        except Unreadable as error:
            outcome.findings.append(Finding(error.rule, error.problem, error.help, Position(path)))
        except InputError as error:
            outcome.findings.extend(error.findings)


def _files_at(library: Library, path: str) -> list[str]:
    if os.path.isdir(path):
        return list(library.files.walk(path))
    return [path]


def _holds_objects(library: Library, path: str) -> bool:
    documents = flatten(library.load(path, "server").documents)
    return any(dig(document, "kind") not in (None, "Kustomization", "Component") for document in documents)


def write_files(texts: dict[str, str]) -> None:
    """Every file is written beside its place before any is replaced. Links and modes stay. Raises UsageError."""
    staged: dict[str, str] = {}
    path = ""
    try:
        for path, text in texts.items():
            real = os.path.realpath(path)
            with open(f"{real}.{os.getpid()}.tmp", "xb") as file:
                staged[real] = file.name
                file.write(text.encode())
            shutil.copymode(real, staged[real])
        for path, temporary in staged.items():
            os.replace(temporary, path)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}; fix that and migrate again") from None
    finally:
        for temporary in staged.values():
            with suppress(OSError):
                os.remove(temporary)
