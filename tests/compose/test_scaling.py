"""Work grows in step with the number of jobs. Calls are counted, since a shared machine's clock cannot be trusted."""

import cProfile
import json

import pytest

from tests.support.kustomizations import RUNTIME, composer, split_tree
from tests.support.objects import write_tree

HEADER = {"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": "TrainJob"}
MORE_NODES = json.dumps([{"op": "add", "path": "/spec/trainer/numNodes", "value": 4}])


def job(name):
    env = [{"name": "A", "valueFrom": {"configMapKeyRef": {"name": name, "key": "a"}}}]
    spec = {"runtimeRef": {"name": "torch"}, "trainer": {"image": "resnet:1", "env": env}}
    return HEADER | {"metadata": {"name": name, "labels": {"job": name}}, "spec": spec}


def merge_patch(name):
    return {"patch": json.dumps(HEADER | {"metadata": {"name": name}, "spec": {"suspend": True}})}


def replacement(name):
    targets = [{"select": {"kind": "TrainJob", "name": name}, "fieldPaths": ["spec.trainer.image"]}]
    return {"source": {"kind": "TrainJob", "name": name}, "targets": targets}


FOR_EACH_JOB = {
    "a merge patch": ("patches", merge_patch),
    "a patch by name": ("patches", lambda name: {"target": {"name": name}, "patch": MORE_NODES}),
    "a patch by label": ("patches", lambda name: {"target": {"labelSelector": f"job={name}"}, "patch": MORE_NODES}),
    "a generator": ("configMapGenerator", lambda name: {"name": name, "literals": [f"a={name}"]}),
    "a replacement": ("replacements", replacement),
    "a patch that misses": ("patches", lambda name: {"target": {"name": f"no-{name}"}, "patch": MORE_NODES}),
    "a merge patch that misses": ("patches", lambda name: merge_patch(f"no-{name}")),
}


def overlay(root, jobs, key, entry):
    names = [f"job-{number}" for number in range(jobs)]
    settings = {
        "resources": ["runtime.yaml", "jobs.yaml"],
        "namespace": "vision",
        "namePrefix": "a-",
        "labels": [{"pairs": {"team": "vision"}, "includeTemplates": True}],
        "images": [{"name": "resnet|job-.*", "newTag": "2"}],
        key: [entry(name) for name in names],
    }
    files = {
        "kustomization.yaml": json.dumps(settings, indent=1),
        "jobs.yaml": json.dumps([job(each) for each in names]),
    }
    return write_tree(root, split_tree(RUNTIME) | files)


def calls(root):
    with cProfile.Profile() as profile:
        composition = composer(root).build(".")
    assert all(each.rule == "unmatched-patch" for each in composition.findings)
    return sum(each.callcount for each in profile.getstats())


@pytest.mark.parametrize("name", FOR_EACH_JOB)
def test_ten_times_the_jobs_take_ten_times_the_calls(tmp_path, name):
    few, many = (overlay(tmp_path / str(jobs), jobs, *FOR_EACH_JOB[name]) for jobs in (30, 300))
    composer(few).build(".")  # imports and tables
    assert calls(many) < 11 * calls(few)
