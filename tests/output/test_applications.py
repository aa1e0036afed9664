import pytest

from tests.support.generating import remove_the_teams_objects
from tests.support.projects import JOB, example_project, findings, load, trainops, tree
from tests.support.repositories import commit

CONFINED = "# clusters/gpu.yaml\noverlays: [overlays/platform, {path: overlays/team, namespaces: [team, team-dev]}]"


def generated(project, kind="application", overlay="team"):
    result = trainops("generate", cwd=project)
    assert result.status == 0, result.out
    return load(project / f"manifests/argocd/{kind}-gpu_{overlay}.yaml")


def test_jobs_are_applied_server_side_and_never_healed_or_cascaded(tmp_path):
    application = generated(example_project(tmp_path, JOB))
    policy = application["spec"]["syncPolicy"]
    assert policy["automated"] == {"prune": True, "selfHeal": False}
    assert "ServerSideApply=true" in policy["syncOptions"]
    assert "finalizers" not in application["metadata"]
    assert generated(tmp_path, overlay="platform")["spec"]["syncPolicy"]["automated"]["selfHeal"]


def test_suspend_is_ignored_only_where_kueue_runs(tmp_path):
    assert "suspend" not in str(generated(example_project(tmp_path, JOB)))
    assert ".spec.suspend" in str(generated(example_project(tmp_path, JOB, "# clusters/gpu.yaml\nkueue: '0.19'")))
    queue = (
        "apiVersion: kueue.x-k8s.io/v1beta2\nkind: ClusterQueue\nmetadata: {name: a}\nspec: {namespaceSelector: {}}\n"
    )
    assert ".spec.suspend" in str(generated(example_project(tmp_path, JOB, queue)))


def test_runtimes_come_in_an_earlier_wave_than_jobs(tmp_path):
    generated(example_project(tmp_path, JOB))
    objects = [load(path) for path in sorted(tmp_path.glob("manifests/clusters/gpu/*/*.yaml"))]
    waves = {each["kind"]: int(each["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"]) for each in objects}
    assert waves["ClusterTrainingRuntime"] < waves["TrainJob"]


def test_a_team_s_project_confines_it_to_its_namespaces(tmp_path):
    spec = generated(example_project(tmp_path, JOB, CONFINED), "appproject")["spec"]
    assert spec["destinations"] == [{"name": "gpu", "namespace": "team"}, {"name": "gpu", "namespace": "team-dev"}]
    namespaces = [entry["name"] for entry in spec["clusterResourceWhitelist"] if entry["kind"] == "Namespace"]
    assert namespaces == ["team", "team-dev"]


def test_cluster_resources_are_permitted_in_any_group(tmp_path):
    cluster = CONFINED.replace("team-dev]", "team-dev], clusterResources: [PriorityClass/urgent, ResourceFlavor]")
    spec = generated(example_project(tmp_path, JOB, cluster), "appproject")["spec"]
    assert [entry for entry in spec["clusterResourceWhitelist"] if entry["group"] == "*"] == [
        {"group": "*", "kind": "PriorityClass", "name": "urgent"},
        {"group": "*", "kind": "ResourceFlavor"},
    ]


@pytest.mark.parametrize("cluster", ["", CONFINED], ids=["unconfined", "confined"])
def test_a_project_still_permits_what_has_left_git(tmp_path, cluster):
    before = generated(example_project(tmp_path, JOB, cluster), "appproject")
    remove_the_teams_objects(tmp_path)
    assert generated(tmp_path, "appproject") == before


def test_an_empty_confined_overlay_names_the_first_of_its_namespaces(tmp_path):
    project = example_project(tmp_path, CONFINED.replace("team, team-dev", "'team*', other"))
    assert generated(project)["spec"]["destination"] == {"name": "gpu", "namespace": "team*"}


def test_server_side_diff_can_be_turned_off_for_one_overlay(tmp_path):
    cluster = CONFINED.replace("namespaces: [team, team-dev]", "argocd: {serverSideDiff: false}")
    project, option = example_project(tmp_path, JOB, cluster), "argocd.argoproj.io/compare-options"
    assert generated(project)["metadata"]["annotations"] == {option: "ServerSideDiff=false"}
    assert "ServerSideDiff=true" in generated(project, overlay="platform")["metadata"]["annotations"][option]


def test_before_trainer_2_2_there_are_no_patches_to_ignore(tmp_path):
    project = example_project(tmp_path, JOB, "# clusters/gpu.yaml\ntrainer: '2.1'\nkueue: '0.19'")
    [expression] = generated(project)["spec"]["ignoreDifferences"][0]["jqPathExpressions"]
    assert expression.endswith(".spec.suspend")


def test_the_source_path_starts_at_the_top_of_the_repository(tmp_path):
    project = example_project(commit(tmp_path) / "ml/training", JOB)
    assert generated(project)["spec"]["source"]["path"] == "ml/training/manifests/clusters/gpu/team"


def test_an_emptied_overlay_keeps_a_folder_so_that_argo_cd_can_prune(tmp_path):
    generated(example_project(tmp_path, JOB))
    remove_the_teams_objects(tmp_path)
    assert generated(tmp_path)["spec"]["syncPolicy"]["automated"]["allowEmpty"]
    assert list(tree(tmp_path / "manifests/clusters/gpu/team")) == ["empty.txt"]


def test_patches_reach_the_applications(tmp_path):
    settings = """
    # trainops.yaml
    argocd:
      repoURL: https://git.example.com/ml.git
      patches:
        - target: {kind: Application, name: gpu-team}
          patch: "[{op: remove, path: /spec/syncPolicy/automated}]"
    """
    assert "automated" not in generated(example_project(tmp_path, JOB, settings))["spec"]["syncPolicy"]
    assert "automated" in generated(tmp_path, overlay="platform")["spec"]["syncPolicy"]


def test_a_patch_that_matches_no_application_is_an_error(tmp_path):
    settings = """
    # trainops.yaml
    argocd:
      repoURL: https://git.example.com/ml.git
      patches: [{target: {kind: Aplication}, patch: "[{op: remove, path: /spec/syncPolicy}]"}]
    """
    [finding] = findings(example_project(tmp_path, JOB, settings))
    assert (finding["severity"], finding["file"], finding["line"]) == ("error", "trainops.yaml", 3)


def test_two_overlays_cannot_share_an_application_s_name(tmp_path):
    example_project(tmp_path, JOB, "# clusters/gpu.yaml\nargocd: {name: '{cluster}'}")
    assert [finding["rule"] for finding in findings(tmp_path)] == ["invalid-setting"]
