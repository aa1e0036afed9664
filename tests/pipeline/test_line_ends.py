"""A checkout that turns line ends must not rename a job, which would start it again."""

import pytest

from tests.support.generating import generate, job, released, verdicts
from tests.support.projects import tree

CODE = """
    # overlays/team/kustomization.yaml
    configMapGenerator: [{name: code, files: [train.py]}]
    # overlays/team/train.py
    import torch
"""
READS_CODE = "    env: [{name: CODE, valueFrom: {configMapKeyRef: {name: code, key: train.py}}}]\n"


def turn_line_ends(project):
    for path, content in tree(project).items():
        if not path.startswith(".git/"):
            (project / path).write_bytes(content.replace(b"\n", b"\r\n"))


@pytest.mark.parametrize(("texts", "expected"), [((), []), ((CODE,), [("changed-line-ends", "error")])])
def test_turned_line_ends_rename_nothing(tmp_path, texts, expected):
    source = job("rerun") + "    args:\n      - |\n        two\n        lines\n" + READS_CODE * len(texts)
    turn_line_ends(released(tmp_path, source, *texts))
    before = tree(tmp_path / "manifests")
    assert verdicts(generate(tmp_path)) == expected
    assert tree(tmp_path / "manifests") == before


def test_a_real_edit_of_the_file_still_starts_a_new_run(tmp_path):
    (released(tmp_path, job("rerun") + READS_CODE, CODE) / "overlays/team/train.py").write_bytes(b"import jax\r\n")
    result = generate(tmp_path, "--base", "main")
    assert (result.status, len(result.json["changes"])) == (0, 4)
