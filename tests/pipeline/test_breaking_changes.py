import pytest

from tests.support.generating import generate, released
from tests.support.projects import JOB, OBJECTS, edit, tree

QUEUES = "overlays/platform/queues.yaml"
PLATFORM = "overlays/platform/kustomization.yaml"
QUEUED = JOB.replace("  name: resnet\n", "  name: resnet\n  labels: {kueue.x-k8s.io/queue-name: main}\n")
PROJECT = f"""\
{QUEUED}    resourcesPerNode: {{limits: {{nvidia.com/gpu: 8}}}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {{name: main}}
spec: {{clusterQueue: shared}}
# {PLATFORM}
resources: [runtime.yaml, queues.yaml]
# {QUEUES}
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {{name: any}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {{name: shared}}
spec:
  namespaceSelector: {{}}
  resourceGroups:
    - coveredResources: [nvidia.com/gpu]
      flavors: [{{name: any, resources: [{{name: nvidia.com/gpu, nominalQuota: 32}}]}}]
"""
EDITS = {
    "a cut quota": (QUEUES, "nominalQuota: 32", "nominalQuota: 4"),
    "a renamed queue": (QUEUES, "{name: shared}", "{name: pooled}"),
    "a removed runtime": (PLATFORM, "runtime.yaml, ", ""),
    "a renamed runtime": ("overlays/platform/runtime.yaml", "name: torch-distributed", "name: torch"),
}


def held(result):
    return {entry["overlay"]: entry["reason"] for entry in result.json["held"]}


@pytest.mark.parametrize("base", [(), ("--base", "main")])
@pytest.mark.parametrize("name", EDITS)
def test_a_platform_edit_that_breaks_an_unchanged_job_is_not_written(tmp_path, name, base):
    before = tree(released(tmp_path, PROJECT) / "manifests")
    path, old, new = EDITS[name]
    edit(tmp_path / path, old, new)
    result = generate(tmp_path, *base)
    assert result.status == 1
    assert held(result)["platform"] == "its change would break what team has on the cluster"
    assert tree(tmp_path / "manifests") == before


def test_an_unrelated_edit_by_the_team_does_not_let_it_through(tmp_path):
    released(tmp_path, PROJECT)
    edit(tmp_path / QUEUES, "nominalQuota: 32", "nominalQuota: 4")
    edit(tmp_path / OBJECTS, "{name: main}\nspec", "{name: main, labels: {a: b}}\nspec")
    assert "platform" in held(generate(tmp_path))


def test_a_new_job_that_does_not_fit_the_cut_is_its_team_s_fault(tmp_path):
    released(tmp_path, PROJECT)
    edit(tmp_path / QUEUES, "nominalQuota: 32", "nominalQuota: 4")
    edit(tmp_path / OBJECTS, "name: resnet", "name: second")
    assert list(held(generate(tmp_path))) == ["team"]


def test_a_team_s_old_error_does_not_hold_the_platform(tmp_path):
    released(tmp_path, PROJECT)
    edit(tmp_path / QUEUES, "nominalQuota: 32", "nominalQuota: 16")
    edit(tmp_path / "policies/platform.yaml", "Policy\n", "Policy\nrules: {too-many-gpus: {max: 4}}\n")
    assert list(held(generate(tmp_path))) == ["team"]
