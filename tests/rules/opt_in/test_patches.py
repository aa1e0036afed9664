import pytest

from tests.rules.trainer.builders import (
    GPU,
    job,
    obj,
    patch,
    patched,
    places,
    runtime,
    said,
    text,
)

OWN_NAME = {"allow": ["example.com/{overlay}"]}
FIELDS = {"allow": ["nodeSelector", "volumes", "containers.volumeMounts"], "deny": ["volumes.hostPath"]}
MOUNT = {"name": "node", "volumeMounts": [{"name": "data", "mountPath": "/data"}]}
TOLERATE = "base/components/tolerate"
COMPONENT = {
    f"{TOLERATE}/kustomization.yaml": {
        "apiVersion": "kustomize.config.k8s.io/v1alpha1",
        "kind": "Component",
        "transformers": ["patch.yaml"],
    },
    f"{TOLERATE}/patch.yaml": obj(
        "trainops/v1",
        "RuntimePatch",
        "tolerate",
        manager="example.com/platform",
        pod={"spec": {"tolerations": [{"key": GPU, "operator": "Exists"}]}},
    ),
}
PICKED = {"namespace": "team", "resources": ["objects.yaml"], "components": [f"../../{TOLERATE}"]}
KUSTOMIZATION = "overlays/team/kustomization.yaml"


@pytest.mark.parametrize(("manager", "count"), [("example.com/team", 0), ("example.com/platform", 1)])
def test_a_team_patches_under_its_own_name(tmp_path, manager, count):
    objects = runtime(), patched(patch(manager, nodeSelector={"pool": "h100"}))
    assert places(said(tmp_path, "forbidden-patch-manager", *objects, policy=OWN_NAME)) == [("error", manager)] * count


@pytest.mark.parametrize(("rule", "policy"), [("forbidden-patch-manager", OWN_NAME), ("forbidden-patch-field", FIELDS)])
def test_the_platforms_own_patches_pass(tmp_path, rule, policy):
    objects = runtime(), job()
    assert said(tmp_path / "a", rule, *objects, policy=policy, files=COMPONENT, components=[TOLERATE]) == []
    assert said(tmp_path / "b", rule, *objects, policy=policy, files=COMPONENT | {KUSTOMIZATION: PICKED}) == []
    untrusting = policy | {"platformFolders": ["runtimes"]}
    assert said(tmp_path / "c", rule, *objects, policy=untrusting, files=COMPONENT | {KUSTOMIZATION: PICKED})


def test_a_team_cannot_slip_a_value_into_the_platforms_entry(tmp_path):
    spec = "/spec/runtimePatches/0/trainingRuntimeSpec/template/spec/replicatedJobs/0/template/spec/template/spec"
    edit = text([{"op": "add", "path": f"{spec}/serviceAccountName", "value": "default"}])
    files = COMPONENT | {KUSTOMIZATION: PICKED | {"patches": [{"target": {"kind": "TrainJob"}, "path": "edit.yaml"}]}}
    files["overlays/team/edit.yaml"] = edit
    (found,) = said(tmp_path, "forbidden-patch-manager", runtime(), job(), policy=OWN_NAME, files=files)
    assert (found.file, found.at) == ("overlays/team/edit.yaml", "default")


@pytest.mark.parametrize(
    ("entry", "fields"),
    [
        (patch(nodeSelector={"pool": "h100"}, volumes=[{"name": "data", "emptyDir": {}}], containers=[MOUNT]), []),
        (patch(tolerations=[{"key": "a", "operator": "Exists"}, {"key": "b", "operator": "Exists"}]), ["tolerations"]),
        (patch(volumes=[{"name": "data", "hostPath": {"path": "/"}}]), ["volumes.hostPath"]),
        (patch(containers=[{"name": "node", "securityContext": {"runAsUser": 0}}]), ["containers.securityContext"]),
        (patch(metadata={"labels": {"tier": "gold"}}), ["metadata"]),
    ],
)
def test_each_forbidden_field_is_named_once(tmp_path, entry, fields):
    found = said(tmp_path, "forbidden-patch-field", runtime(), patched(entry), policy=FIELDS)
    assert [each.message.split("`")[1] for each in found] == fields


def test_the_oldest_field_is_judged_alike(tmp_path):
    old = job(spec={"podSpecOverrides": [{"targetJobs": [{"name": "node"}], "serviceAccountName": "default"}]})
    found = said(tmp_path, "forbidden-patch-field", runtime(), old, policy=FIELDS, trainer="2.0")
    assert places(found) == [("error", "default")]
