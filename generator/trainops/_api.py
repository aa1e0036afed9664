"""The public functions. They take and give plain data, so that the types inside are free to change."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from trainops._documents.identity_cache import forget_all
from trainops._documents.parsed_files import Library
from trainops._findings import Finding, InputError, UsageError
from trainops._k8s.versions import Version, parse_version
from trainops._pipeline import standalone
from trainops._pipeline.build import build as build_kustomization
from trainops._pipeline.collector import FindingCollector
from trainops._pipeline.generate import generate as generate_project
from trainops._pipeline.render import rendered
from trainops._project.load import find_root
from trainops._report.json_format import finding_json, report_json
from trainops._report.report import group, make_report

PathName = str | os.PathLike[str]


class Error(Exception):
    """A function could not give its result. `findings` says why, as in a JSON report; it is empty for a bad call."""

    def __init__(self, message: str, findings: Iterable[dict[str, Any]] = ()) -> None:
        super().__init__(message)
        self.findings = list(findings)


def generate(project: PathName = ".", *, check: bool = False, base: str | None = None) -> dict[str, Any]:
    """As `trainops generate --format json`: the report, with `ok` in place of the exit status."""
    with _public_call():
        try:
            result = generate_project(find_root(os.fspath(project)), check, base, jobs=1)
        except InputError as error:
            return report_json(make_report(error.findings)) | {"changes": [], "held": [], "ok": False}
        return report_json(result.report) | result.summary | {"ok": not result.failed}


def validate(
    *paths: PathName, trainer: str | None = None, kubernetes: str | None = None, feature_gates: Iterable[str] = ()
) -> dict[str, Any]:
    """As `trainops validate PATH... --format json`: the report, with `ok` in place of the exit status."""
    with _public_call():
        collector = _checked(paths, trainer, kubernetes, feature_gates)
        report = make_report(collector.findings, (), collector.not_checked)
        return report_json(report) | {"ok": not report.fails()}


def build(folder: PathName, *, trainer: str | None = None) -> list[dict[str, Any]]:
    """As `trainops build`: the objects of one kustomization."""
    with _public_call():
        _, composition = build_kustomization(os.fspath(folder), trainer=_version(trainer))
        if errors := [finding for finding in composition.findings if finding.severity == "error"]:
            raise InputError(*errors)
        return [_unshared(resource.body) for resource in composition.resources]


def render(
    *paths: PathName, trainer: str | None = None, kubernetes: str | None = None, feature_gates: Iterable[str] = ()
) -> list[dict[str, Any]]:
    """As `trainops render`: the objects that Trainer will create."""
    with _public_call():
        objects, obstacles = rendered(_checked(paths, trainer, kubernetes, feature_gates))
        if obstacles:
            raise InputError(*obstacles)
        return [_unshared(resource.body) for resource in objects]


def _checked(
    paths: tuple[PathName, ...], trainer: str | None, kubernetes: str | None, gates: Iterable[str]
) -> FindingCollector:
    if isinstance(gates, str):
        raise UsageError(f"`feature_gates` takes a list of names, such as [{gates!r}]")
    cluster = standalone.standalone_cluster(_version(kubernetes), _version(trainer), gates=frozenset(gates))
    names = [os.fspath(path) for path in paths]
    return standalone.check_standalone(standalone.load(Library(standalone.StandaloneFiles()), names, cluster), cluster)


def _version(text: str | None) -> Version | None:
    if text is None:
        return None
    version = parse_version(text) if isinstance(text, str) else None
    if version is None:
        raise UsageError(f"{text!r} is not a release; give a string such as '2.3'")
    return version


def _unshared(value: Any) -> Any:
    """Documents share their parts, and a caller may edit one."""
    if isinstance(value, dict):
        return {key: _unshared(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unshared(item) for item in value]
    return value


@contextmanager
def _public_call() -> Iterator[None]:
    """Turns our exceptions into the public one, and leaves no cache behind."""
    try:
        yield
    except InputError as error:
        findings: tuple[Finding, ...] = group(error.findings)
        raise Error(f"{InputError(*findings)}", map(finding_json, findings)) from None
    except UsageError as error:
        raise Error(f"{error}") from None
    finally:
        forget_all()
