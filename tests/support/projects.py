"""A small project, and the command line run in this process."""

import contextlib
import io
import json
import os
import re
import textwrap
from typing import NamedTuple
from unittest import mock

import yaml

from tests.support.objects import write_tree
from trainops._cli.main import main

RUNTIME = """\
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata:
  name: torch-distributed
  labels: {trainer.kubeflow.org/framework: torch}
spec:
  mlPolicy: {numNodes: 1, torch: {}}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata:
              labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
            spec:
              template:
                spec:
                  containers:
                    - name: node
                      image: registry.example.com/ml/torch:2.13.0
                      volumeMounts: [{name: shm, mountPath: /dev/shm}]
                  volumes: [{name: shm, emptyDir: {medium: Memory}}]
"""
JOB = """\
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: resnet
spec:
  runtimeRef:
    name: torch-distributed
  trainer:
    image: registry.example.com/ml/resnet:1.0
    command: [torchrun, train.py]
"""
OBJECTS = "overlays/team/objects.yaml"
BEFORE = "before.yaml"
# An example gives only the keys of these that differ.
SETTINGS = {
    "trainops.yaml": "apiVersion: trainops/v1\nkind: Project\nargocd: {repoURL: 'https://git.example.com/ml.git'}\n",
    "clusters/gpu.yaml": 'apiVersion: trainops/v1\nkind: Cluster\nname: gpu\nkubernetes: "1.34"\ntrainer: "2.3"\n'
    "overlays: [overlays/*]\n",
    "policies/platform.yaml": "apiVersion: trainops/v1\nkind: Policy\n",
    "overlays/platform/kustomization.yaml": "resources: [runtime.yaml]\n",
    "overlays/team/kustomization.yaml": "namespace: team\nresources: [objects.yaml]\n",
}


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def trainops(*arguments, cwd=None):
    out, err = io.StringIO(), io.StringIO()
    with (
        contextlib.chdir(cwd or os.curdir),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        mock.patch.dict(os.environ, TRAINOPS_DEBUG="1"),
    ):
        status = main([str(argument) for argument in arguments])
    return Result(status, out.getvalue(), err.getvalue())


def findings(project, *arguments):
    result = trainops("validate", "--format", "json", *arguments, cwd=project)
    assert result.status in (0, 1), result.err
    return result.json["findings"]


def split_example(text):
    """By path. Text belongs to the team's objects until a comment that is just a path."""
    parts = re.split(r"^# ([\w./-]+\.\w+)\n", textwrap.dedent(text).lstrip("\n"), flags=re.MULTILINE)
    return {path: part for path, part in zip([OBJECTS, *parts[1::2]], parts[::2], strict=True) if part.strip()}


def example_project(folder, *texts):
    """The small project, with each example laid over it in turn."""
    files = SETTINGS | {"overlays/platform/runtime.yaml": RUNTIME, OBJECTS: ""}
    for text in texts:
        for path, part in split_example(text).items():
            if path in SETTINGS:
                files[path] = _with_keys(files[path], part)
            else:
                files[path] = f"{files[path]}---\n{part}" if path == OBJECTS and files[path] else part
    return write_tree(folder, files)


def _with_keys(text, changed):
    keys = set(re.findall(r"^(\w+):", changed, flags=re.MULTILINE))
    kept = [entry for entry in re.split(r"^(?=\w)", text, flags=re.MULTILINE) if entry.partition(":")[0] not in keys]
    return changed.rstrip("\n") + "\n" + "".join(kept)


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def tree(folder):
    """The bytes of every file below a folder."""
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def load(path):
    return yaml.safe_load(path.read_text())
