"""Every recording of a real cluster, against `validate` and `render`. The recordings are never edited."""

import json
from pathlib import Path

import pytest
import yaml

from tests.support.projects import trainops

RECORDINGS = Path(__file__).parent / "recordings"
CASES = sorted(path.parent for path in RECORDINGS.rglob("expected.yaml"))
RENDERED = [case for case in CASES if (case / "objects.yaml").exists() and not (case / "before.yaml").exists()]


def title(case):
    return case.relative_to(RECORDINGS).as_posix()


def load(text):
    return [body for body in yaml.load_all(text, yaml.CSafeLoader) if body]


def run(case, verb, *more):
    [expected] = load((case / "expected.yaml").read_text())
    versions = ("--trainer", expected["trainer"], "--kubernetes", expected["kubernetes"])
    return expected, trainops(verb, "input.yaml", *versions, *more, cwd=case)


def as_recorded(bodies):
    """A recording keeps only the name, type and keys of a Secret."""
    for body in bodies:
        if body["kind"] == "Secret":
            name = body["metadata"]["name"]
            body = {"kind": "Secret", "metadata": {"name": name}, "type": body["type"], "data": body["data"]}
        yield body


def test_the_recordings_are_there():
    assert {case.parts[-3] for case in RENDERED} == {"2.0", "2.1", "2.2", "2.3"}


@pytest.mark.parametrize("case", CASES, ids=title)
def test_the_outcome_is_the_recorded_one(case):
    previous = ("--previous", "before.yaml") if (case / "before.yaml").exists() else ()
    expected, result = run(case, "validate", "--format", "json", *previous)
    findings = json.loads(result.out)["findings"]
    outcomes = {finding["outcome"] for finding in findings}
    assert next((name for name in ("rejected", "stuck") if name in outcomes), "runs") == expected["outcome"]
    if expected["outcome"] == "runs":
        return
    assert result.status == 1
    decisive = [finding for finding in findings if finding["outcome"] == expected["outcome"]]
    assert all(finding["file"] == "input.yaml" and finding["line"] > 1 for finding in decisive)
    if expected["outcome"] == "rejected":
        assert expected["object"] in {finding["object"] for finding in decisive}


@pytest.mark.parametrize("case", RENDERED, ids=title)
def test_the_objects_are_the_recorded_ones(case):
    _, result = run(case, "render")
    assert result.status == 0
    assert list(as_recorded(load(result.out))) == load((case / "objects.yaml").read_text())
