"""Reads `policies/`."""

from __future__ import annotations

import posixpath

from trainops._documents.manifests import flatten, read_objects
from trainops._documents.paths import Json, dig, list_at
from trainops._documents.resources import Resource
from trainops._findings import Position
from trainops._project import config_schemas as shapes
from trainops._project.config_files import Reading, strings, where
from trainops._project.model import Policy, PolicyFolder, Waiver
from trainops._schema.config_schema import spelling
from trainops._text import did_you_mean

_FIXTURES = "policies/tests/"
_KINDS = ("Policy", "Baseline", "PolicyTest")


def read_policies(reading: Reading) -> PolicyFolder:
    policies: list[Policy] = []
    baseline: set[str] = set()
    mentioned: set[str] = set()
    objects: list[Resource] = []
    tests: list[Resource] = []
    for path in reading.files.walk("policies"):
        if posixpath.basename(path) in ("kustomization.yaml", "kustomization.yml"):
            continue  # it lets an overlay deploy the admission policies as well
        with reading.guard(Position(path)):
            for index, found in enumerate(read_objects(reading.library, path)):
                # No other API has a group without a dot, so that is a misspelling of ours.
                is_misspelt = found.kind in _KINDS and "." not in found.group
                if found.body["apiVersion"].partition("/")[0] != "trainops" and not is_misspelt:
                    if not path.startswith(_FIXTURES):
                        objects.append(found)
                    continue
                # Our own kinds are read so that a bare `off` is a word.
                document = list(flatten(reading.library.tracing.load(path).documents))[index]
                if found.kind == "PolicyTest" and reading.fits(document, shapes.POLICY_TEST, "PolicyTest", path):
                    tests.append(found)
                elif found.kind == "Policy" and reading.fits(document, shapes.POLICY, "Policy", path):
                    policies.append(policy := _policy(document))
                    mentioned.update(policy.rules, (waiver.rule for waiver in policy.waivers))
                elif found.kind == "Baseline" and reading.fits(document, shapes.BASELINE, "Baseline", path):
                    baseline.update(f"{entry['fingerprint']}" for entry in list_at(document, "findings"))
                    mentioned.update(f"{entry.get('rule')}" for entry in list_at(document, "findings"))
                elif found.kind not in _KINDS:
                    help = did_you_mean(found.kind, _KINDS, f"use {' or '.join(_KINDS)}")
                    reading.refuse(f"`policies/` cannot hold a `{found.kind}`", help, document["kind"])
    return PolicyFolder(tuple(policies), frozenset(baseline), tuple(objects), tuple(tests), frozenset(mentioned))


def _policy(document: Json) -> Policy:
    clusters, overlays = (dig(document, "match", key) for key in ("clusters", "overlays"))
    return Policy(
        clusters=("*",) if clusters is None else strings(clusters),
        overlays=("*",) if overlays is None else strings(overlays),
        rules=document.get("rules") or {},
        waivers=tuple(map(_waiver, list_at(document, "waivers"))),
        match=document.get("match"),
    )


def _waiver(entry: Json) -> Waiver:
    given = {f"{key}": spelling(value) for key, value in entry.items() if value is not None}
    return Waiver(position=where(entry["rule"]), **given)
