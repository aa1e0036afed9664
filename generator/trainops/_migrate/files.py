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
    migrator = Migrator(target, [each for resources in files.values() for each in resources], options)
    successors = {}
    for each in (each for resources in files.values() for each in resources):
        migrated = migrator.migrate(each)
        successors[id(each.trace())] = migrated.bodies
        outcome.findings.extend(migrated.findings)
        outcome.not_checked.extend(migrated.not_checked)
    if any(finding.severity == "error" for finding in outcome.findings):
        return outcome
    for path in files:
        text, documents = library.text(path), library.tracing.load(path, "server").documents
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
            for path in list(library.files.walk(named)) if os.path.isdir(named) else [named]:
                if (real := os.path.realpath(path)) in seen:
                    continue
                seen.add(real)
                documents = list(flatten(library.load(path, "server").documents))
                kinds = [each.get("kind") for each in documents if isinstance(each, dict)]
                if any(kind not in (None, "Kustomization", "Component") for kind in kinds):
                    yield path, read_objects(library, path)
                elif found := re.search(_OLD_FIELDS, library.text(path)):
                    outcome.not_checked.append(
                        NotChecked(path, f"it names {found[0]} outside of an object; edit it by hand")
                    )
        except Unreadable as error:
            outcome.findings.append(Finding(error.rule, error.problem, error.help, Position(path)))
        except InputError as error:
            outcome.findings.extend(error.findings)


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
        raise UsageError(f"cannot write {path}: {error.strerror}; mend that and migrate again") from None
    finally:
        for temporary in staged.values():
            with suppress(OSError):
                os.remove(temporary)
