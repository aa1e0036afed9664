import json
import os
import sys
from unittest import mock

import pytest
import yaml

from tests.support import needs
from tests.support.neighbours import Migration, mpi_job, role, v1_job, written
from tests.support.objects import write_tree
from tests.support.projects import trainops, tree

BEFORE = """\
# The nightly run. Ünïcode.
apiVersion: v1
kind: ConfigMap
metadata:   {name: settings}   # oddly spaced
---
# An empty document.
---
"""
OLD_JOB = """\
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: resnet  # do not rename
spec:
  runtimeRef: {name: torch-distributed}
  # Keep off the spot pool.
  podSpecOverrides:
    - targetJobs:
        - name: node  # only the trainers
      nodeSelector:
        pool: 'h100'  # the fast ones
  trainer:
    numProcPerNode: "8"  # one for each GPU
    args:
      - |  # a script
        echo "# not a comment"
"""
AFTER = """\
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: 'trainer'}
# The end."""


@pytest.fixture(autouse=True)
def library():
    needs.module("ruamel.yaml")


def test_comments_style_and_the_other_documents_stay(tmp_path):
    path = write_tree(tmp_path, {"job.yaml": BEFORE + OLD_JOB + AFTER}) / "job.yaml"
    printed = Migration(path).text
    result = trainops("migrate", "--write", path)
    assert (result.status, result.out) == (0, "")
    text = path.read_text()
    assert text.startswith(BEFORE)
    assert text.endswith(AFTER)
    assert list(yaml.safe_load_all(text)) == list(yaml.safe_load_all(printed))
    lines = [" ".join(line.split()) for line in text.splitlines()]
    for line in (
        "name: resnet # do not rename",
        "runtimeRef: {name: torch-distributed}",
        "pool: 'h100' # the fast ones",
        "numProcPerNode: 8 # one for each GPU",
        "# a script",  # which the library cannot place, so it goes to the top
        "- name: node # only the trainers",
    ):
        assert lines.count(line) == 1, text
    assert lines[lines.index("# Keep off the spot pool.") + 1] == "runtimePatches:"
    assert trainops("migrate", "--write", path).err == "nothing to migrate\n"
    assert path.read_text() == text


def test_every_sample_is_written_as_it_is_printed_with_all_its_comments(tmp_path):
    folders = (needs.shared("upstream", "samples", name) for name in ("legacy", "katib", "trainer"))
    for sample in (path for folder in folders for path in folder.iterdir() if "tfjob" not in path.name):
        path = written(tmp_path, sample.read_text())
        printed = Migration(path, "--accept-loss").text
        assert trainops("migrate", "--write", "--accept-loss", path).status == 0, sample
        assert list(yaml.safe_load_all(path.read_text())) == list(yaml.safe_load_all(printed)), sample
        for line in sample.read_text().splitlines():
            assert line.partition("#")[2].strip() in path.read_text() or "status.conditions" in line, sample


@pytest.mark.parametrize(
    "text",
    [
        OLD_JOB.replace("\n", "\r\n"),
        "--- " + json.dumps(yaml.safe_load(OLD_JOB)) + " # one line\n",
        "%YAML 1.1\n---\n" + OLD_JOB + "...\n",
        OLD_JOB.replace("nodeSelector:", "nodeSelector: &pool").replace(
            "  trainer:", "  labels: {<<: *pool}\n  trainer:"
        ),
        "".join(f"  {line}\n" for line in OLD_JOB.splitlines()),
    ],
    ids=["crlf", "flow", "directive", "anchors", "indented"],
)
def test_other_ways_to_write_yaml_keep_their_meaning(tmp_path, text):
    path = tmp_path / "job.yaml"
    path.write_bytes(text.encode())
    expected = Migration(written(tmp_path, yaml.safe_load(text))).objects["TrainJob"]
    assert trainops("migrate", "--write", path).status == 0
    after = path.read_bytes().decode()
    assert yaml.safe_load(after) == expected
    assert after.count("#") >= text.count("#")
    assert after.count("\r\n") == (after.count("\n") if "\r" in text else 0)


def test_json_stays_json(tmp_path):
    path = written(tmp_path, json.dumps(mpi_job()), name="job.json")
    assert trainops("migrate", "--write", path).status == 0
    assert [each["kind"] for each in json.loads(path.read_text())["items"]] == ["TrainingRuntime", "TrainJob"]


def test_an_error_in_one_file_leaves_all_as_they_were(tmp_path):
    written(tmp_path, OLD_JOB, name="a.yaml")
    written(tmp_path, v1_job("TFJob", "tfReplicaSpecs", Worker=role("tensorflow")), name="b.yaml")
    before = tree(tmp_path)
    assert trainops("migrate", "--write", tmp_path).status == 1
    assert tree(tmp_path) == before


def test_a_file_that_cannot_be_written_leaves_all_as_they_were(tmp_path):
    write_tree(tmp_path, {"a.yaml": OLD_JOB, "b.yaml": OLD_JOB, f"b.yaml.{os.getpid()}.tmp": "in the way"})
    before = tree(tmp_path)
    result = trainops("migrate", "--write", tmp_path)
    assert (result.status, "cannot write" in result.err) == (2, True)
    assert tree(tmp_path) == before


def test_links_and_modes_stay(tmp_path):
    real, link = written(tmp_path, OLD_JOB), tmp_path / "link.yaml"
    real.chmod(0o600)
    link.symlink_to(real)
    assert trainops("migrate", "--write", link, real).status == 0
    assert (link.is_symlink(), real.stat().st_mode & 0o777, "runtimePatches" in real.read_text()) == (True, 0o600, True)


def test_a_kustomization_that_names_an_old_field_is_pointed_out(tmp_path):
    kustomization = "resources: [job.yaml]\npatches: [{patch: '[{op: remove, path: /spec/podSpecOverrides}]'}]\n"
    write_tree(tmp_path, {"job.yaml": OLD_JOB, "kustomization.yaml": kustomization})
    result = trainops("migrate", "--write", ".", cwd=tmp_path)
    assert "not checked: kustomization.yaml (it names podSpecOverrides" in result.err
    assert (tmp_path / "kustomization.yaml").read_text() == kustomization


def test_without_the_library_only_writing_fails(tmp_path):
    path = written(tmp_path, OLD_JOB)
    with mock.patch.dict(sys.modules, {"ruamel.yaml": None}):
        sys.modules.pop("trainops._migrate.commented", None)
        assert trainops("migrate", path).status == 0
        result = trainops("migrate", "--write", path)
    assert (result.status, "pip install 'trainops[migrate]'" in result.err, path.read_text()) == (2, True, OLD_JOB)
