import pytest

from tests.support.objects import write_tree
from tests.support.projects import JOB, example_project, findings, trainops
from trainops._documents.files import WorkTree
from trainops._project.load import load_project


def cluster(folder, text):
    return load_project(WorkTree(str(example_project(folder, f"# clusters/gpu.yaml\n{text}")))).clusters[0]


@pytest.mark.parametrize("given, meant", [("1.30", (1, 30)), ("v1.34.3", (1, 34)), ("v1.33.2-eks-1a2b", (1, 33))])
def test_a_release_is_read_as_people_write_it(tmp_path, given, meant):
    assert cluster(tmp_path, f"kubernetes: {given}").kubernetes == meant


def test_an_overlay_is_named_by_what_the_star_matched(tmp_path):
    write_tree(tmp_path, {f"teams/{name}/prod/kustomization.yaml": "" for name in ("vision", "speech", "old")})
    overlays = cluster(tmp_path, "overlays: [{path: teams/*/prod, exclude: [old]}, overlays/platform]").overlays
    assert [overlay.name for overlay in overlays] == ["platform", "speech", "vision"]


def test_an_explicit_entry_outranks_a_glob(tmp_path):
    overlays = cluster(tmp_path, "overlays: [{path: overlays/team, namespaces: [a]}, overlays/*]").overlays
    assert [(overlay.name, overlay.namespaces) for overlay in overlays] == [("platform", None), ("team", ("a",))]


def test_the_nearest_argocd_setting_wins_key_by_key(tmp_path):
    text = "argocd: {targetRevision: prod}\noverlays: [{path: overlays/team, argocd: {namespace: gitops}}]"
    argocd = cluster(tmp_path, text).overlays[0].argocd
    assert (argocd.repo_url, argocd.target_revision, argocd.namespace) == (
        "https://git.example.com/ml.git",
        "prod",
        "gitops",
    )


@pytest.mark.parametrize(
    "file, text, remedy",
    [
        ("trainops.yaml", "ouput: out", "did you mean `output`?"),
        ("trainops.yaml", "output: ../out", "use one such as"),
        ("trainops.yaml", "output: overlays", "a folder of its own"),
        ("trainops.yaml", "requires: '>=9'", "install a release"),
        ("trainops.yaml", "onChange: kep", "did you mean `keep`?"),
        ("clusters/gpu.yaml", "nodePools: [{name: a, nodes: 1, allocatable: {memory: 9GB}}]", "Gi"),
        ("clusters/gpu.yaml", "overlays: [overlays/taem]", "did you mean `team`?"),
        ("clusters/gpu.yaml", "trainer: latest", "major and minor"),
        ("policies/platform.yaml", "rules: {untrusted-registy: error}", "did you mean `untrusted-registry`?"),
        ("policies/platform.yaml", "rules: {untrusted-registry: {alow: [a]}}", "did you mean `allow`?"),
        ("policies/platform.yaml", "waivers: [{rule: missing-runtime}]", "reason"),
    ],
)
def test_a_fault_in_our_own_files_has_a_line_and_a_remedy_and_stops_everything(tmp_path, file, text, remedy):
    [finding] = findings(example_project(tmp_path, JOB, f"# {file}\n{text}"))
    assert (finding["file"], finding["line"]) == (file, 1)
    assert remedy in f"{finding['message']} {finding['help']}"
    assert trainops("generate", cwd=tmp_path).status == 1
    assert not (tmp_path / "manifests").exists()


def test_the_project_is_found_upwards_or_named(tmp_path):
    project = example_project(tmp_path / "project", JOB)
    assert trainops("validate", cwd=project / "overlays/team").status == 0
    assert trainops("-C", project, "validate", cwd=tmp_path).status == 0
    assert trainops("validate", "-C", project, cwd=tmp_path).status == 0
    assert trainops("validate", cwd=tmp_path).status == 2
