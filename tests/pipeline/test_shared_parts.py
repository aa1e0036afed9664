"""Work on a part that teams share is done once, and must not hide a fault that only one of them has."""

import pytest

from tests.support.objects import write_tree
from tests.support.projects import RUNTIME, example_project, findings

OWN_RUNTIME = RUNTIME.replace("kind: Cluster", "kind: ").replace("torch-distributed", "own")
POD = " " * 18


def teams(project, runtime, **extras):
    example_project(project)
    write_tree(project, {"base/kustomization.yaml": "resources: [runtime.yaml]\n", "base/runtime.yaml": runtime})
    for team, extra in extras.items():
        text = f"namespace: {team}\nresources: [../../base]\n{extra}"
        write_tree(project, {f"overlays/{team}/kustomization.yaml": text})
    return project


def affected(project, rule):
    found = [finding for finding in findings(project, "--jobs", "1") if finding["rule"] == rule]
    return {(each["cluster"], each["overlay"]) for finding in found for each in finding["affected"]}


@pytest.mark.parametrize(("sound", "broken"), [("a", "b"), ("b", "a")])
def test_shared_env_is_judged_against_each_pods_own_volumes(tmp_path, sound, broken):
    env = f"{POD}    env: [{{name: A, valueFrom: {{fileKeyRef: {{volumeName: vars, path: a, key: A}}}}}}]\n"
    runtime = OWN_RUNTIME.replace(f"{POD}volumes:", f"{env}{POD}volumes:")
    volumes = "/spec/template/spec/replicatedJobs/0/template/spec/template/spec/volumes/-"
    add = f"[{{op: add, path: {volumes}, value: {{name: vars, emptyDir: {{}}}}}}]"
    teams(tmp_path, runtime, **{sound: f"patches: [{{target: {{name: own}}, patch: '{add}'}}]\n", broken: ""})
    cluster = tmp_path / "clusters/gpu.yaml"
    cluster.write_text(cluster.read_text().replace("1.34", "1.35"))
    assert affected(tmp_path, "unknown-volume") == {("gpu", broken)}


@pytest.mark.parametrize("old", ["a", "z"])
def test_a_shared_part_is_judged_for_each_kubernetes_release(tmp_path, old):
    env = f"{POD}    env: [{{name: 1 a, value: b}}]\n"
    teams(tmp_path, OWN_RUNTIME.replace(f"{POD}volumes:", f"{env}{POD}volumes:"), speech="")
    cluster = (tmp_path / "clusters/gpu.yaml").read_text().replace("name: gpu", f"name: {old}").replace("1.34", "1.31")
    write_tree(tmp_path, {f"clusters/{old}.yaml": cluster})
    assert affected(tmp_path, "invalid-env") == {(old, "speech")}


def test_equal_runtimes_are_judged_against_each_namespaces_own_claims(tmp_path):
    spec = "{accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}"
    policies = f"      volumeClaimPolicies: [{{templates: [{{metadata: {{name: data}}, spec: {spec}}}]}}]\n"
    runtime = OWN_RUNTIME.replace("      replicatedJobs:", f"{policies}      replicatedJobs:")
    teams(tmp_path, runtime.replace("Mounts: [", "Mounts: [{name: data, mountPath: /data}, "), a="", b="")
    claim = f"apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {{name: data-sdk-trainjob}}\nspec: {spec}\n"
    kustomization = "namespace: b\nresources: [../../base, claim.yaml]\n"
    write_tree(tmp_path / "overlays/b", {"claim.yaml": claim, "kustomization.yaml": kustomization})
    assert affected(tmp_path, "duplicate-item") == {("gpu", "b")}
