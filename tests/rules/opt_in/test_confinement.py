"""What a team cannot give itself."""

import shutil

import pytest

from tests.rules.trainer.builders import obj, patch, patched, plain_pod, runtime, said, text
from tests.support.needs import REPOSITORY
from tests.support.projects import findings, write_tree

ENFORCE = "pod-security.kubernetes.io/enforce"
RBAC = "rbac.authorization.k8s.io"
TEAM = "overlays/team/kustomization.yaml"
RELAXING = "base/components/rdma"


def labelled(labels):
    return {"labels": [{"pairs": labels}]}


def patching(content):
    return {"patches": [{"target": {"kind": "Namespace"}, "patch": text(content)}]}


def pod_security(folder, level, team, **cluster):
    component = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
    files = {
        "base/kustomization.yaml": {"resources": ["namespace.yaml"]},
        "base/namespace.yaml": obj("v1", "Namespace", "team", {"labels": {ENFORCE: level} if level else {}}),
        f"{RELAXING}/kustomization.yaml": component | labelled({ENFORCE: "privileged"}),
        TEAM: {"namespace": "team", "resources": ["../../base", "objects.yaml"], **team},
    }
    return said(folder, "lowered-pod-security", obj("v1", "ConfigMap", "c"), policy="error", files=files, **cluster)


@pytest.mark.parametrize(
    ("level", "team", "message"),
    [
        ("baseline", labelled({ENFORCE: "privileged"}), "lowers"),
        ("restricted", labelled({ENFORCE: "baseline"}), "lowers"),
        ("restricted", patching(obj("v1", "Namespace", "team", {"labels": {ENFORCE: "baseline"}})), "lowers"),
        (None, labelled({ENFORCE: "privileged"}), "lowers"),
        ("baseline", {"components": [f"../../{RELAXING}"]}, "lowers"),
        ("baseline", labelled({f"{ENFORCE}-version": "v1.0"}), "pins"),
        ("baseline", patching([{"op": "remove", "path": "/metadata/labels"}]), "enforces no"),
        ("baseline", patching(obj("v1", "Namespace", "team") | {"$patch": "delete"}), "enforces no"),
        ("baseline", {"resources": ["objects.yaml"]}, "enforces no"),
    ],
)
def test_a_team_cannot_lower_its_pod_security_level(tmp_path, level, team, message):
    (found,) = pod_security(tmp_path, level, team)
    assert message in found.message


@pytest.mark.parametrize(
    ("level", "team"),
    [
        ("baseline", {}),
        ("privileged", {}),
        ("baseline", labelled({ENFORCE: "restricted"})),
        (None, labelled({ENFORCE: "baseline"})),
    ],
)
def test_it_can_keep_or_raise_it(tmp_path, level, team):
    assert pod_security(tmp_path, level, team) == []


def test_the_clusters_file_can_lower_it(tmp_path):
    granted = ["overlays/platform", {"path": "overlays/team", "components": [RELAXING]}]
    assert pod_security(tmp_path, "baseline", {}, overlays=granted) == []


def binding(role, kind="ClusterRole"):
    subjects = [{"kind": "ServiceAccount", "name": "default"}]
    return obj(
        f"{RBAC}/v1", "RoleBinding", "b", roleRef={"apiGroup": RBAC, "kind": kind, "name": role}, subjects=subjects
    )


def role(group, resource, verb):
    return obj(f"{RBAC}/v1", "Role", "r", rules=[{"apiGroups": [group], "resources": [resource], "verbs": [verb]}])


@pytest.mark.parametrize(
    ("subject", "count"),
    [
        (binding("cluster-admin"), 1),
        (binding("system:controller:generic-garbage-collector"), 1),
        (role("*", "*", "*"), 1),
        (role("", "namespaces", "patch"), 1),
        (role(RBAC, "clusterroles", "bind"), 1),
        (binding("edit"), 0),
        (binding("cluster-admin", "Role"), 0),
        (role("*", "*", "get"), 0),
        (role("trainer.kubeflow.org", "*", "*"), 0),
    ],
)
def test_permissions_that_could_undo_the_platforms_limits(tmp_path, subject, count):
    assert len(said(tmp_path, "excessive-permissions", subject, policy="error")) == count


def test_the_name_of_an_overlay_is_literal_among_patch_managers(tmp_path):
    overlays = ["overlays/platform", {"path": "overlays/team", "name": "*"}]
    job = patched(patch("example.com/platform", nodeSelector={"pool": "a"}))
    policy = {"allow": ["example.com/{overlay}"]}
    assert len(said(tmp_path, "forbidden-patch-manager", runtime(), job, policy=policy, overlays=overlays)) == 1


def test_a_new_project_stops_all_three(tmp_path):
    for folder in ("base", "clusters", "overlays", "policies", "runtimes"):
        shutil.copytree(REPOSITORY / folder, tmp_path / folder)
    shutil.copy(REPOSITORY / "trainops.yaml", tmp_path)
    kustomization = {"namespace": "team", "resources": ["../../base/team", "b.yaml"]} | labelled(
        {ENFORCE: "privileged"}
    )
    files = {
        TEAM: text(kustomization),
        "overlays/team/b.yaml": text(binding("cluster-admin")),
        "manifests/clusters/gpu-east/team/by-hand.yaml": text(plain_pod()),
    }
    found = findings(write_tree(tmp_path, files))
    errors = {finding["rule"] for finding in found if finding["severity"] == "error"}
    assert errors == {"lowered-pod-security", "excessive-permissions", "foreign-file"}
