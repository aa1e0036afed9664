"""What kustomize prints for our own trees, recorded so that the comparisons run without the program.

A record goes by a hash of its tree. Where the program is installed it runs too, and must agree with the record.
`TRAINOPS_RECORD=1` writes the records of new trees. To drop stale ones, delete the file and record tests/compose again.
"""

import hashlib
import json
import os
import subprocess
from functools import cache

from tests.support.needs import REPOSITORY, find_program, program

RECORDS = REPOSITORY / "tests" / "compose" / "kustomize_answers.jsonl"


def run(folder):
    """What the real program prints; None if it refuses."""
    done = subprocess.run([program("kustomize"), "build", str(folder)], capture_output=True, encoding="utf-8")
    return None if done.returncode else done.stdout


def build(root, folder):
    tree = _tree_hash(root, folder)
    if tree not in _records():
        printed = run(folder)
        assert os.environ.get("TRAINOPS_RECORD"), (
            "kustomize's answer for this tree has no record: set TRAINOPS_RECORD=1"
        )
        with RECORDS.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"tree": tree, "printed": printed}) + "\n")
        _records()[tree] = printed
    elif find_program("kustomize") or os.environ.get("TRAINOPS_REQUIRE_ALL"):
        assert run(folder) == _records()[tree], "the installed kustomize disagrees with the record, made with 5.8.1"
    return _records()[tree]


@cache
def _records():
    lines = RECORDS.read_text(encoding="utf-8").splitlines() if RECORDS.exists() else []
    return {record["tree"]: record["printed"] for record in map(json.loads, lines)}


def _tree_hash(root, folder):
    files = {path.relative_to(root).as_posix(): path.read_bytes().hex() for path in root.rglob("*") if path.is_file()}
    described = json.dumps([folder.relative_to(root).as_posix(), files], sort_keys=True)
    return hashlib.sha256(described.encode()).hexdigest()[:20]
