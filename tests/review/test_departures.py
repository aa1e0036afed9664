"""What `diff` and `generate --base` say of an object that leaves its overlay."""

import json
import shutil

import pytest

from tests.support.generating import remove_the_teams_objects
from tests.support.objects import write_tree
from tests.support.projects import OBJECTS, edit, example_project, trainops
from tests.support.repositories import commit

SYNC = "argocd.argoproj.io/sync-options"
GUARDED = {SYNC: "Prune=false", "argocd.argoproj.io/compare-options": "IgnoreExtraneous"}
PRUNABLE = {SYNC: "Prune=true"}
SKIPPED = {"argocd.argoproj.io/hook": "Skip"}
OTHER = "overlays/other/objects.yaml"
SECOND_OVERLAY = "# overlays/other/kustomization.yaml\nnamespace: team\nresources: [objects.yaml]\n"
TRAINER = {"image": "registry.example.com/ml/resnet:1.0", "resourcesPerNode": {"limits": {"nvidia.com/gpu": "1"}}}
BODIES = {
    "TrainJob": {
        "apiVersion": "trainer.kubeflow.org/v1alpha1",
        "spec": {"runtimeRef": {"name": "torch-distributed"}, "trainer": TRAINER},
    },
    "PersistentVolumeClaim": {
        "spec": {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    },
    "Namespace": {},
    "ConfigMap": {},
}
JOB, CLAIM, NAMESPACE, CONFIG_MAP = (f"{kind}/team" for kind in BODIES)


def manifest(title, annotations=None):
    kind, name = title.split("/")
    metadata = {"name": name} | ({"annotations": annotations} if annotations else {})
    return json.dumps({"apiVersion": "v1", "kind": kind, "metadata": metadata} | BODIES[kind]) + "\n---\n"


def patched(operation):
    patch = {"target": {"kind": "Application"}, "patch": json.dumps([operation])}
    return f"# trainops.yaml\nargocd: {json.dumps({'repoURL': 'https://git.example.com/ml.git', 'patches': [patch]})}"


CASCADING = patched({"op": "add", "path": "/metadata/finalizers", "value": ["resources-finalizer.argocd.argoproj.io"]})
MANUAL = patched({"op": "remove", "path": "/spec/syncPolicy/automated"})


def merge(project):
    result = trainops("generate", cwd=project)
    assert result.status == 0, result.out
    return commit(project)


def repository(folder, objects, *settings):
    example_project(folder, SECOND_OVERLAY, *settings)
    return merge(write_tree(folder, {OBJECTS: objects, OTHER: ""}))


def move_all(project):
    write_tree(project, {OTHER: (project / OBJECTS).read_text()})
    remove_the_teams_objects(project)


def review_of(project):
    """The objects under each key of the JSON, and the text's headline."""
    review = trainops("diff", "--base", "HEAD", "--format", "json", cwd=project).json
    keys = ("pruned", "started", "prunedObjects", "leftBehind", "recreated")
    found = {key: sorted(entry["object"] for entry in review[key]) for key in keys if review[key]}
    return found, trainops("diff", "--base", "HEAD", cwd=project).out.splitlines()[0]


def check(project):
    result = trainops("generate", "--base", "HEAD", "--format", "json", cwd=project)
    moves = [finding for finding in result.json["findings"] if finding["rule"] == "unsafe-move"]
    return result.status, moves


def test_an_emptied_overlay_is_pruned_but_for_its_data(tmp_path):
    repository(tmp_path, "".join(map(manifest, (JOB, CLAIM, NAMESPACE, CONFIG_MAP))))
    remove_the_teams_objects(tmp_path)
    assert review_of(tmp_path) == (
        {"pruned": [JOB], "prunedObjects": [CONFIG_MAP, JOB], "leftBehind": [NAMESPACE, CLAIM]},
        "1 job pruned, 1 volume claim left on the cluster",
    )


def test_an_owner_s_consent_to_pruning_counts_once_it_is_synced(tmp_path):
    repository(tmp_path, manifest(CLAIM))
    write_tree(tmp_path, {OBJECTS: manifest(CLAIM, PRUNABLE)})
    merge(tmp_path)
    remove_the_teams_objects(tmp_path)
    assert review_of(tmp_path) == ({"prunedObjects": [CLAIM]}, "1 volume claim pruned")


def test_a_pruned_namespace_takes_guarded_claims_and_other_overlays_jobs_with_it(tmp_path):
    repository(tmp_path, manifest(NAMESPACE, PRUNABLE) + manifest(CLAIM))
    merge(write_tree(tmp_path, {OTHER: manifest(JOB)}))
    remove_the_teams_objects(tmp_path)
    found, headline = review_of(tmp_path)
    assert found == {"pruned": [JOB], "prunedObjects": [NAMESPACE, CLAIM, JOB]}
    assert headline.startswith("1 job pruned, 1 volume claim pruned, 1 Namespace pruned")


def test_a_removed_overlay_leaves_its_objects_behind_and_frees_no_gpus(tmp_path):
    repository(tmp_path, manifest(JOB) + manifest(CONFIG_MAP))
    shutil.rmtree(tmp_path / "overlays/team")
    assert review_of(tmp_path) == (
        {"prunedObjects": ["AppProject/gpu-team", "Application/gpu-team"], "leftBehind": [CONFIG_MAP, JOB]},
        "1 job left on the cluster",
    )
    [gpus] = trainops("diff", "--base", "HEAD", "--format", "json", cwd=tmp_path).json["gpus"]
    assert (gpus["before"], gpus["after"]) == (1, 1)


def test_a_finalizer_deletes_a_removed_overlay_s_objects_even_if_they_may_not_be_pruned(tmp_path):
    repository(tmp_path, manifest(JOB, {SYNC: "Delete=false"}) + manifest(CLAIM), CASCADING)
    shutil.rmtree(tmp_path / "overlays/team")
    assert review_of(tmp_path)[1] == "1 volume claim pruned, 1 job left on the cluster"


def test_a_job_whose_namespace_is_no_longer_permitted_is_not_promised_to_be_pruned(tmp_path):
    cluster = "# clusters/gpu.yaml\noverlays: [overlays/platform, {path: overlays/team, namespaces: [spare, team]}]"
    repository(tmp_path, manifest(JOB), cluster)
    remove_the_teams_objects(tmp_path)
    edit(tmp_path / "clusters/gpu.yaml", "spare, team", "spare")
    assert review_of(tmp_path)[0] == {"leftBehind": [JOB]}


@pytest.mark.parametrize("name", ["crew", "Crew 2"])
def test_a_renamed_overlay_passes_and_restarts_nothing(tmp_path, name):
    repository(tmp_path, manifest(JOB) + manifest(CLAIM, PRUNABLE))
    (tmp_path / "overlays/team").rename(tmp_path / "overlays" / name)
    found, headline = review_of(tmp_path)
    assert (list(found), headline) == (["prunedObjects"], "No job starts or is pruned")
    assert check(tmp_path) == (0, [])
    commit(tmp_path)
    write_tree(tmp_path, {f"overlays/{name}/objects.yaml": manifest(CLAIM, PRUNABLE), OTHER: manifest(JOB)})
    assert f"`{name}`" in check(tmp_path)[1][0]["message"]


def test_a_finalizer_makes_a_rename_unsafe(tmp_path):
    repository(tmp_path, manifest(JOB), CASCADING)
    (tmp_path / "overlays/team").rename(tmp_path / "overlays/crew")
    status, [finding] = check(tmp_path)
    assert status == 1 and "Delete=false" in finding["help"]


def test_a_renamed_overlay_that_keeps_its_application_prunes_what_it_drops(tmp_path):
    cluster = "# clusters/gpu.yaml\noverlays: [overlays/platform, {path: overlays/team, name: a, argocd: {name: same}}]"
    repository(tmp_path, manifest(JOB) + manifest(CONFIG_MAP), cluster)
    edit(tmp_path / "clusters/gpu.yaml", "name: a,", "name: b,")
    write_tree(tmp_path, {OBJECTS: manifest(JOB)})
    assert review_of(tmp_path)[0] == {"prunedObjects": [CONFIG_MAP]}
    assert check(tmp_path) == (0, [])


def test_moving_a_job_in_one_commit_is_an_error_even_if_that_commit_annotates_it(tmp_path):
    repository(tmp_path, manifest(JOB) + manifest(CLAIM))
    remove_the_teams_objects(tmp_path)
    write_tree(tmp_path, {OTHER: manifest(JOB, GUARDED) + manifest(CLAIM)})
    assert review_of(tmp_path) == (
        {"pruned": [JOB], "started": [JOB], "recreated": [JOB]},
        "1 job restarted, 1 new error",
    )
    status, [finding] = check(tmp_path)
    assert (status, finding["severity"], finding["file"]) == (1, "error", OTHER)
    assert all(f"`{key}: {value}`" in finding["help"] for key, value in GUARDED.items())
    assert (tmp_path / "manifests/clusters/gpu/team/trainjob-team.yaml").exists()


def test_the_two_commits_that_the_help_names_pass(tmp_path):
    repository(tmp_path, manifest(JOB))
    write_tree(tmp_path, {OBJECTS: manifest(JOB, GUARDED)})
    assert check(tmp_path) == (0, [])
    commit(tmp_path)
    move_all(tmp_path)
    assert review_of(tmp_path) == ({}, "No job starts or is pruned")
    assert check(tmp_path) == (0, [])


@pytest.mark.parametrize(
    ("objects", "settings", "severities"),
    [
        (manifest(CLAIM, PRUNABLE), "", ["error"]),
        (manifest(NAMESPACE, PRUNABLE), "", ["error"]),
        (manifest(CONFIG_MAP), "", []),
        (manifest(JOB), MANUAL, ["warning"]),
        (manifest(JOB), "# trainops.yaml\nargocd: {}", ["warning"]),
    ],
    ids=["claim", "namespace", "no data", "synced by hand", "no Applications"],
)
def test_a_move_is_an_error_only_where_a_loss_is_automatic(tmp_path, objects, settings, severities):
    move_all(repository(tmp_path, objects, settings))
    assert len(review_of(tmp_path)[0]["recreated"]) == 1
    assert [finding["severity"] for finding in check(tmp_path)[1]] == severities


def test_a_copy_is_a_duplicate_and_no_move(tmp_path):
    repository(tmp_path, manifest(JOB))
    write_tree(tmp_path, {OTHER: manifest(JOB)})
    assert check(tmp_path) == (1, [])


def test_a_skipped_job_never_starts(tmp_path):
    repository(tmp_path, "")
    write_tree(tmp_path, {OBJECTS: manifest(JOB, SKIPPED)})
    assert review_of(tmp_path)[0] == {}
    move_all(merge(tmp_path))
    assert review_of(tmp_path)[0] == {"pruned": [JOB], "prunedObjects": [JOB]}
    assert check(tmp_path) == (0, [])


def test_an_edit_under_force_and_replace_recreates(tmp_path):
    repository(tmp_path, manifest(CLAIM))
    write_tree(tmp_path, {OBJECTS: manifest(CLAIM, {SYNC: "Force=true,Replace=true"})})
    assert review_of(tmp_path) == ({"recreated": [CLAIM]}, "1 volume claim recreated")
