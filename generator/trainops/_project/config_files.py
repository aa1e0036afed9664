"""Reads the platform's files, gathering every fault in them before it gives up."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from trainops._documents.files import Unreadable
from trainops._documents.manifests import read_objects
from trainops._documents.origins import position_of
from trainops._documents.parsed_files import Library
from trainops._documents.paths import Json
from trainops._documents.resources import Resource
from trainops._findings import Finding, InputError, Position
from trainops._project.model import PROJECT_FILE, ArgoCD
from trainops._schema.config_schema import bad_setting, shape_findings

_ARGOCD_KEYS = {"repoURL": "repo_url", "targetRevision": "target_revision"}


class Reading:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.files = library.files
        self.findings: list[Finding] = []

    @contextmanager
    def guard(self, at: Position) -> Iterator[None]:
        """Turn a failure to read into findings; a file that cannot be opened is blamed on `at`."""
        try:
            yield
        except Unreadable as error:
            self.findings.append(Finding(error.rule, error.problem, error.help, at))
        except InputError as error:
            self.findings.extend(error.findings)

    def documents(self, path: str) -> list[Any] | None:
        """The traced documents of a file; None if it cannot be read."""
        with self.guard(Position(path)):
            return self.library.tracing.load(path).documents
        return None

    def objects(self, folder: str) -> tuple[Resource, ...]:
        found: list[Resource] = []
        with self.guard(Position(folder)):
            for path in self.files.walk(folder):
                with self.guard(Position(path)):
                    found += read_objects(self.library, path)
        return tuple(found)

    def fits(self, document: Any, shape: Json, name: str, path: str) -> bool:
        findings = list(shape_findings(document, shape, name, position_of(document) or Position(path)))
        self.findings += findings
        return not findings

    def refuse(self, message: str, help: str, value: Any) -> None:
        self.findings.append(bad_setting(message, help, where(value)))

    def argocd(self, settings: Json | None, inherited: ArgoCD) -> ArgoCD:
        """The nearest setting wins, key by key."""
        given: Json = {}
        for key, value in (settings or {}).items():
            if key in ("name", "project") and value and "{" in value.replace("{cluster}", "").replace("{overlay}", ""):
                self.refuse(f"`{value}` has an unknown placeholder", "use {cluster} and {overlay}", value)
            if value is None:
                continue
            if key == "patches":
                given["patches"] = tuple(value)
            elif key == "serverSideDiff":
                given["server_side_diff"] = value
            else:
                given[_ARGOCD_KEYS.get(key, f"{key}")] = f"{value}"
        return inherited._replace(**given)


def where(value: Any) -> Position:
    return position_of(value) or Position(PROJECT_FILE)


def strings(values: Any) -> tuple[str, ...]:
    return (f"{values}",) if isinstance(values, str) else tuple(f"{value}" for value in values or ())
