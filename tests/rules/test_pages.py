import json
import re
from pathlib import Path

import pytest

from tests.support.needs import REPOSITORY
from tests.support.projects import BEFORE, OBJECTS, example_project, trainops, tree
from tests.support.repositories import commit
from trainops._rules.docs import level, summary
from trainops._rules.page import read_page, rule_names

# A bug of ours has no example. The others need an API server or a tampered output, and have tests of their own.
WITHOUT_EXAMPLE = ("internal-", "server-", "out-of-date", "hand-edited-output")
EXPLAINED_BY_EXAMPLE = [name for name in rule_names() if not name.startswith(WITHOUT_EXAMPLE)]


def blocks(name):
    return dict(
        re.findall(r"^(Given|Bad|Good)\b[^\n]*:\n\n```yaml\n(.*?)^```", read_page(name).text, re.DOTALL | re.MULTILINE)
    )


def findings_of(folder, name, example):
    found = blocks(name)
    project = example_project(folder, found.get("Given", ""), found[example])
    if "migrat" in name:
        return json.loads(trainops("migrate", OBJECTS, "--cluster", "gpu", "--format", "json", cwd=project).err)[
            "findings"
        ]
    if not (project / BEFORE).exists():
        return trainops("validate", "--format", "json", cwd=project).json["findings"]
    # At the base, `before.yaml` stands for the team's objects, and `before/PATH` for PATH.
    at_base = {project / path: content for path, content in tree(project / "before").items()}
    at_base[project / OBJECTS] = (project / BEFORE).read_bytes()
    now = {path: path.read_bytes() for path in at_base}
    for path, content in at_base.items():
        path.write_bytes(content)
    earlier = trainops("generate", cwd=project)
    assert earlier.status == 0, earlier.out
    commit(project)
    for path, content in now.items():
        path.write_bytes(content)
    return trainops("generate", "--base", "main", "--format", "json", cwd=project).json["findings"]


@pytest.mark.parametrize("name", EXPLAINED_BY_EXAMPLE)
def test_the_bad_example_yields_the_rule(tmp_path, name):
    found = findings_of(tmp_path, name, "Bad")
    assert name in [finding["rule"] for finding in found], found
    assert all(finding["message"] and finding["help"] for finding in found)
    severity = next(finding["severity"] for finding in found if finding["rule"] == name)
    assert severity == level(name).replace("off", "error") or severity in read_page(name).text


@pytest.mark.parametrize("name", EXPLAINED_BY_EXAMPLE)
def test_the_good_example_yields_neither_it_nor_an_error(tmp_path, name):
    found = findings_of(tmp_path, name, "Good")
    assert [finding for finding in found if finding["rule"] == name or finding["severity"] == "error"] == []


@pytest.mark.parametrize("name", rule_names())
def test_a_page_says_what_and_why(name):
    assert re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)+", name)
    assert summary(name).endswith(".")
    assert not read_page(name).text.split("\n\n")[1].startswith(("Given", "Bad"))
    assert summary(name) in " ".join(trainops("explain", name).out.split())


def test_every_name_that_the_source_emits_has_a_page():
    source = "".join(path.read_text() for path in Path(REPOSITORY, "generator").rglob("*.py"))
    emitted = set(re.findall(r'(?:\bFinding\(\s*|\brule=)"([a-z]+(?:-[a-z]+)+)"', source))
    assert emitted
    assert emitted - set(rule_names()) == set()


def test_the_manual_is_what_make_docs_writes():
    assert (REPOSITORY / "docs" / "rules.md").read_text() == trainops("explain", "--all").out
