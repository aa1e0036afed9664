import pytest

from tests.rules.trainer.builders import (
    GPU,
    places,
    replicated,
    runtime,
    said,
)

UNLABELLED = {"labels": {}}


def limited(*names):
    return runtime(replicated(resources={"limits": dict.fromkeys(names, 1)}))


@pytest.mark.parametrize(("metadata", "expected"), [(UNLABELLED, [("warning", "metadata:")]), ({}, [])])
def test_a_runtime_needs_the_framework_label(tmp_path, metadata, expected):
    assert places(said(tmp_path, "missing-framework-label", runtime(metadata=metadata))) == expected


@pytest.mark.parametrize(
    ("own", "at"),
    [
        (runtime(policy=None), "spec:"),
        (runtime(replicated(step=None)), "replicatedJobs:"),
        (runtime(replicated(image="")), "node"),
        (limited("memory"), "limits:"),
        (limited("amd.com/gpu"), "limits:"),
        (limited("nvidia.com/mig-1g.10gb", "nvidia.com/mig-2g.20gb", "cpu"), "limits:"),
    ],
)
def test_what_the_sdk_cannot_read(tmp_path, own, at):
    assert places(said(tmp_path, "runtime-breaks-sdk", own)) == [("warning", at)]


@pytest.mark.parametrize(
    "own",
    [
        runtime(),
        runtime(policy=None, metadata=UNLABELLED),
        runtime(replicated("model-initializer", "model-initializer"), replicated()),
        limited("amd.com/gpu", "cpu"),
        limited("nvidia.com/mig-1g.10gb"),
        limited(GPU, "memory"),
    ],
)
def test_what_it_can_read_or_skips(tmp_path, own):
    assert said(tmp_path, "runtime-breaks-sdk", own) == []


@pytest.mark.parametrize(("name", "count"), [("torch-distributed", 1), ("listed", 1), ("own", 0)])
def test_a_namespaced_runtime_hides_a_cluster_one(tmp_path, name, count):
    existing = [{"kind": "ClusterTrainingRuntime", "name": "listed"}]
    found = said(tmp_path, "shadowed-runtime", runtime(metadata={"name": name}), existing=existing)
    assert places(found) == [("warning", name)] * count
