"""Reads `policies/`."""

from __future__ import annotations

import posixpath

from trainops._documents.manifests import flatten, read_objects
from trainops._documents.paths import Json, dig, list_at
from trainops._documents.resources import Resource
from trainops._findings import NotChecked, Position
from trainops._project import config_schemas as shapes
from trainops._project.config_files import Reading, strings, where
from trainops._project.model import Policy, PolicyFolder, Waiver
from trainops._schema.config_schema import spelling
from trainops._text import did_you_mean

_FIXTURES = "policies/tests/"
_SHAPES = {"Policy": shapes.POLICY, "Baseline": shapes.BASELINE, "PolicyTest": shapes.POLICY_TEST}
# Other policy engines, by the API groups of their policies.
_ENGINES = {
    "kyverno.io": "Kyverno",
    "json.kyverno.io": "Kyverno",
    "policies.kyverno.io": "Kyverno",
    "constraints.gatekeeper.sh": "Gatekeeper",
    "mutations.gatekeeper.sh": "Gatekeeper",
    "templates.gatekeeper.sh": "Gatekeeper",
    "policies.kubewarden.io": "Kubewarden",
}


def read_policies(reading: Reading) -> PolicyFolder:
    folder = _FolderReader(reading)
    for path in reading.files.walk("policies"):
        if posixpath.basename(path) in ("kustomization.yaml", "kustomization.yml"):
            continue  # it lets an overlay deploy the admission policies as well
        with reading.guard(Position(path)):
            folder.read_file(path)
    for path in reading.files.walk("policies", (".rego",)):
        if not path.startswith(_FIXTURES) and not path.endswith("_test.rego"):
            folder.note_not_run(path, "Rego")
    return folder.result()


class _FolderReader:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._policies: list[Policy] = []
        self._baseline: set[str] = set()
        self._objects: list[Resource] = []
        self._tests: list[Resource] = []
        self._mentioned: set[str] = set()
        self._not_run: set[NotChecked] = set()

    def result(self) -> PolicyFolder:
        return PolicyFolder(
            policies=tuple(self._policies),
            baseline=frozenset(self._baseline),
            objects=tuple(self._objects),
            tests=tuple(self._tests),
            mentioned=frozenset(self._mentioned),
            not_run=tuple(sorted(self._not_run)),
        )

    def note_not_run(self, path: str, engine: str) -> None:
        self._not_run.add(NotChecked(path, f"trainops does not run {engine} policies"))

    def read_file(self, path: str) -> None:
        library = self._reading.library
        for index, found in enumerate(read_objects(library, path)):
            if _is_ours(found):
                # Our own kinds are read so that a bare `off` is a word.
                documents = list(flatten(library.tracing.load(path).documents))
                self._read_ours(found, documents[index], path)
            elif not path.startswith(_FIXTURES):
                self._objects.append(found)
                if found.group in _ENGINES:
                    self.note_not_run(path, _ENGINES[found.group])

    def _read_ours(self, found: Resource, document: Json, path: str) -> None:
        if found.kind not in _SHAPES:
            help = did_you_mean(found.kind, _SHAPES, f"use {' or '.join(_SHAPES)}")
            self._reading.refuse(f"`policies/` cannot hold a `{found.kind}`", help, document["kind"])
            return
        if not self._reading.fits(document, _SHAPES[found.kind], found.kind, path):
            return
        if found.kind == "PolicyTest":
            self._tests.append(found)
        elif found.kind == "Policy":
            policy = _policy(document)
            self._policies.append(policy)
            self._mentioned.update(policy.rules)
            self._mentioned.update(waiver.rule for waiver in policy.waivers)
        else:
            for entry in list_at(document, "findings"):
                self._baseline.add(f"{entry['fingerprint']}")
                self._mentioned.add(f"{entry.get('rule')}")


def _is_ours(found: Resource) -> bool:
    # No other API has these kinds in a group without a dot, so that is a misspelling of ours.
    is_misspelt = found.kind in _SHAPES and "." not in found.group
    return is_misspelt or found.body["apiVersion"].partition("/")[0] == "trainops"


def _policy(document: Json) -> Policy:
    return Policy(
        clusters=_matched(document, "clusters"),
        overlays=_matched(document, "overlays"),
        rules=document.get("rules") or {},
        waivers=tuple(map(_waiver, list_at(document, "waivers"))),
        match=document.get("match"),
    )


def _matched(document: Json, key: str) -> tuple[str, ...]:
    patterns = dig(document, "match", key)
    return ("*",) if patterns is None else strings(patterns)


def _waiver(entry: Json) -> Waiver:
    given = {f"{key}": spelling(value) for key, value in entry.items() if value is not None}
    return Waiver(position=where(entry["rule"]), **given)
