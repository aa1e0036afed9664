import json

import pytest

from tests.support.projects import example_project, load, trainops

SYNC, COMPARE = "argocd.argoproj.io/sync-options", "argocd.argoproj.io/compare-options"
CLAIM_SPEC = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def generated_annotations(folder, kind, annotations):
    body = {"apiVersion": "v1", "kind": kind, "metadata": {"name": "team", "annotations": annotations}}
    if kind == "PersistentVolumeClaim":
        body["spec"] = CLAIM_SPEC
    result = trainops("generate", "--format", "json", cwd=example_project(folder, json.dumps(body)))
    assert (result.status, result.json["findings"]) == (0, [])
    return load(folder / f"manifests/clusters/gpu/team/{kind.lower()}-team.yaml")["metadata"].get("annotations") or {}


@pytest.mark.parametrize("kind", ["Namespace", "PersistentVolumeClaim"])
@pytest.mark.parametrize(
    ("own", "sync", "compare"),
    [
        ({}, "Prune=false", "IgnoreExtraneous"),
        ({SYNC: "Prune=false", COMPARE: "IgnoreExtraneous"}, "Prune=false", "IgnoreExtraneous"),
        ({SYNC: "Delete=false", COMPARE: "Other"}, "Delete=false,Prune=false", "Other,IgnoreExtraneous"),
        ({SYNC: "Prune=true"}, "Prune=true", None),
        ({SYNC: "Delete=false, Prune=confirm"}, "Delete=false, Prune=confirm", None),
    ],
)
def test_data_is_not_pruned_unless_its_owner_says_so(tmp_path, kind, own, sync, compare):
    annotations = generated_annotations(tmp_path, kind, own)
    assert (annotations[SYNC], annotations.get(COMPARE)) == (sync, compare)


def test_an_owner_can_have_a_claim_awaited(tmp_path):
    own = {"trainops/awaited": "true"}
    assert generated_annotations(tmp_path, "PersistentVolumeClaim", own)["trainops/awaited"] == "true"


def test_other_kinds_get_no_guard(tmp_path):
    assert generated_annotations(tmp_path, "ConfigMap", {"a": "b"}) == {"a": "b"}


def test_merged_options_are_blamed_on_the_owner_s_line(tmp_path):
    generated_annotations(tmp_path, "Namespace", {SYNC: "Delete=false"})
    [found] = trainops("blame", "Namespace/team", f"[{SYNC}]", "--format", "json", cwd=tmp_path).json["objects"]
    assert [value["file"] for value in found["values"]] == ["overlays/team/objects.yaml"]
