import re
from pathlib import Path

import pytest

from tests.rules.examples import EXPLAINED_BY_EXAMPLE, findings_of, fingerprints, pinned
from tests.support.needs import REPOSITORY
from tests.support.projects import JOB, example_project, trainops
from trainops._findings import Finding, Position
from trainops._rules.docs import summary
from trainops._rules.page import read_page, rule_names
from trainops._rules.rule import Rule

PINNED = pinned()


def severity_of_bad_example(name):
    """The default, unless the example's heading says otherwise."""
    page = read_page(name)
    heading = re.search(r"^Bad \(an? (warning|error)\)", page.text, re.MULTILINE)
    return heading[1] if heading else page.severity


@pytest.mark.parametrize("name", EXPLAINED_BY_EXAMPLE)
def test_the_bad_example_yields_the_rule(tmp_path, name):
    found = findings_of(tmp_path, name, "Bad")
    assert name in [finding["rule"] for finding in found], found
    assert all(finding["message"] and finding["help"] for finding in found)
    assert {finding["rule"] for finding in found} <= set(rule_names())
    assert {finding["severity"] for finding in found if finding["rule"] == name} == {severity_of_bad_example(name)}
    if name in PINNED:
        assert fingerprints(name, found) == PINNED[name], "this would void users' baselines"


@pytest.mark.parametrize("name", EXPLAINED_BY_EXAMPLE)
def test_the_good_example_yields_neither_it_nor_an_error(tmp_path, name):
    found = findings_of(tmp_path, name, "Good")
    assert [finding for finding in found if finding["rule"] == name or finding["severity"] == "error"] == []


@pytest.mark.parametrize("name", rule_names())
def test_a_page_says_what_and_why(name):
    assert re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)+", name)
    assert read_page(name).severity in ("error", "warning")
    assert summary(name).endswith(".")
    assert not read_page(name).text.split("\n\n")[1].startswith(("Given", "Bad"))
    assert summary(name) in " ".join(trainops("explain", name).out.split())


def test_a_released_rule_keeps_its_name_and_its_example():
    assert PINNED.keys() <= set(EXPLAINED_BY_EXAMPLE)


def test_a_fault_without_a_page_stops_a_debug_run(tmp_path, monkeypatch):
    """Every test runs under TRAINOPS_DEBUG, so this checks each name that any of them provokes."""
    misnamed = Finding("no-such-rule", "a message", "some help", Position("objects.yaml"))
    monkeypatch.setattr(Rule, "label", lambda self, result: misnamed)
    with pytest.raises(AssertionError, match=r"pages/no-such-rule\.md"):
        trainops("validate", cwd=example_project(tmp_path, JOB))


def test_a_name_that_is_spelt_out_in_a_finding_has_a_page():
    """Faults in the platform's own files never reach the collector."""
    source = "".join(path.read_text() for path in Path(REPOSITORY, "generator").rglob("*.py"))
    emitted = set(re.findall(r'(?:\bFinding\(\s*|\brule=)"([a-z]+(?:-[a-z]+)+)"', source))
    assert emitted
    assert emitted - set(rule_names()) == set()


def test_the_manual_is_what_make_docs_writes():
    assert (REPOSITORY / "docs" / "rules.md").read_text() == trainops("explain", "--all").out
