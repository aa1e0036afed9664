"""A cluster's `overlays`, and the confinement that they give."""

import pytest

from tests.support.projects import example_project, findings, write_tree

GLOB = '{path: overlays/*, namespaces: ["{overlay}"]}'
TEAM = "{path: overlays/team, argocd: {targetRevision: next}}"


def project(folder, *entries):
    return example_project(folder, f"# clusters/gpu.yaml\noverlays: [overlays/platform, {', '.join(entries)}]\n")


@pytest.mark.parametrize("name", ["*", "t?am", "!nobody", "[t]eam", "{team,other}"])
def test_a_folder_cannot_widen_its_confinement_by_its_name(tmp_path, name):
    files = {f"overlays/{name}/kustomization.yaml": "namespace: team\nconfigMapGenerator: [{name: c}]\n"}
    (found,) = findings(write_tree(project(tmp_path, GLOB), files))
    assert (found["severity"], found["file"]) == ("error", "clusters/gpu.yaml")
    assert f"`{name}`" in found["message"]


@pytest.mark.parametrize("entries", [(GLOB, TEAM), (TEAM, GLOB), (GLOB, "overlays/team")])
def test_an_entry_that_lifts_a_globs_namespaces_is_reported(tmp_path, entries):
    (found,) = findings(project(tmp_path, *entries))
    assert (found["severity"], found["file"]) == ("warning", "clusters/gpu.yaml")
    assert "`team` may write anywhere" in found["message"]
    assert "`namespaces: [team]`" in found["help"]


@pytest.mark.parametrize(
    "entries",
    [
        (GLOB,),
        (GLOB, "{path: overlays/team, namespaces: [team, shared]}"),
        ('{path: overlays/*, namespaces: ["{overlay}"], exclude: [team]}', TEAM),
        ("overlays/*", TEAM),
    ],
)
def test_an_entry_that_says_what_it_means_is_not(tmp_path, entries):
    assert findings(project(tmp_path, *entries)) == []
