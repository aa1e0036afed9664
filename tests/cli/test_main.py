import os
import subprocess
import sys

from tests.support.objects import write_tree
from tests.support.projects import JOB, example_project, trainops


def test_a_closed_standard_output_leaves_the_status_and_no_traceback(tmp_path):
    command = [sys.executable, "-m", "trainops", "generate", "--check"]
    project = example_project(tmp_path, JOB)
    result = subprocess.run(command, cwd=project, stderr=subprocess.PIPE, preexec_fn=lambda: os.close(1))
    assert (result.returncode, result.stderr) == (1, b"")


def test_a_usage_error_escapes_the_names_that_it_quotes(tmp_path):
    write_tree(example_project(tmp_path, JOB), {"overlays/o\n::error::\x1b/kustomization.yaml": "resources: []"})
    result = trainops("generate", "--overlay", "nope", cwd=tmp_path)
    assert result.status == 2
    assert result.err.removesuffix("\n").isprintable()
