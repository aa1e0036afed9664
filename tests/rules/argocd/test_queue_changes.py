import pytest

from tests.support.objects import write_tree
from tests.support.projects import JOB, example_project, findings

QUEUE, PRIORITY = "kueue.x-k8s.io/queue-name", "kueue.x-k8s.io/priority-class"


def requeued(folder, before, after, kueue='kueue: "0.19"'):
    example_project(folder, f"# clusters/gpu.yaml\n{kueue}\n")
    jobs = (JOB.replace("resnet\n", f"resnet\n  labels: {labels}\n", 1) for labels in (before, after))
    write_tree(folder, dict(zip(("old.yaml", "new.yaml"), jobs, strict=True)))
    found = findings(folder, "new.yaml", "--previous", "old.yaml", "--cluster", "gpu")
    return [(each["severity"], each["outcome"]) for each in found if each["rule"] == "requeued-job"]


@pytest.mark.parametrize(
    "before, after, expected",
    [
        ({QUEUE: "a"}, {QUEUE: "b"}, [("warning", None)]),
        ({}, {QUEUE: "a"}, [("warning", None)]),
        ({}, {QUEUE: "default"}, []),
        ({QUEUE: "a"}, {QUEUE: "a", PRIORITY: "high"}, [("warning", None)]),
        ({QUEUE: "a", PRIORITY: "low"}, {QUEUE: "a", PRIORITY: "high"}, []),
        ({QUEUE: "a", PRIORITY: "low"}, {QUEUE: "a"}, [("error", "rejected")]),
    ],
)
def test_edits_to_kueues_labels(tmp_path, before, after, expected):
    assert requeued(tmp_path, before, after) == expected


def test_silent_without_kueue(tmp_path):
    assert requeued(tmp_path, {QUEUE: "a"}, {QUEUE: "b"}, kueue='trainer: "2.3"') == []
