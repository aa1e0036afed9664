"""Runs the examples of a rule's page.

`python -m tests.rules.examples [RULE...]` pins the fingerprints of these rules' Bad examples, or of all that have none.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

from tests.support.projects import BEFORE, OBJECTS, example_project, trainops, tree
from tests.support.repositories import commit
from trainops._rules.page import read_page, rule_names

PINS = Path(__file__).with_name("fingerprints.txt")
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


def fingerprints(name, findings):
    return sorted({finding["fingerprint"] for finding in findings if finding["rule"] == name})


def pinned():
    rows = map(str.split, PINS.read_text().splitlines())
    return {name: hashes for name, *hashes in rows}


def pin(names):
    pins = pinned()
    for name in names or set(EXPLAINED_BY_EXAMPLE) - pins.keys():
        with tempfile.TemporaryDirectory() as folder:
            pins[name] = fingerprints(name, findings_of(Path(folder), name, "Bad"))
    PINS.write_text("".join(f"{name} {' '.join(pins[name])}\n" for name in sorted(pins)))


if __name__ == "__main__":
    pin(sys.argv[1:])
