"""The README, the tutorial and the guides print what they show."""

import pytest
import yaml

from tests.manual.reader import DOCS, follow
from tests.support import needs
from tests.support.apiserver import ARGO_CD, JOBSET, TRAINER, private_server
from tests.support.live_states import hold, recorded
from tests.support.objects import write_tree
from tests.support.projects import load, trainops
from tests.support.repositories import commit

GUIDES = DOCS / "guides"
WITH_A_TEST_OF_THEIR_OWN = ("adopt-kustomize", "finished-jobs", "own-policy", "take-over-applications")
OLD_APPLICATION = """
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: old-sandbox, namespace: argocd, finalizers: [resources-finalizer.argocd.argoproj.io]}
spec:
  project: default
  source: {repoURL: "https://git.example.com/ml/training.git", path: overlays/sandbox}
  destination: {name: main}
  syncPolicy: {automated: {prune: true}}
"""


def starting_project(guide, folder):
    text = guide.read_text()
    [command] = [start for start in ("init", "init --minimal") if f"the project of `trainops {start}`" in text]
    assert trainops(*command.split(), folder).status == 0
    assert trainops("generate", cwd=folder).status == 0
    return commit(folder)


@pytest.fixture(scope="module")
def server():
    needs.module("kubernetes")
    with private_server(TRAINER, JOBSET, ARGO_CD) as server:
        yield server


@pytest.fixture
def kubeconfig(server, tmp_path_factory):
    """The server's, with the context that the guides name."""
    config = load(server.kubeconfig)
    config["contexts"][0]["name"] = "prod"
    path = tmp_path_factory.mktemp("kube") / "config"
    path.write_text(yaml.safe_dump(config))
    return str(path)


def test_the_readme(tmp_path):
    follow(needs.REPOSITORY / "README.md", tmp_path)
    assert (tmp_path / "training/manifests/clusters/main/sandbox").is_dir()


def test_the_tutorial(tmp_path):
    needs.module("torch")
    follow(DOCS / "tutorial.md", tmp_path)
    assert (tmp_path / "training/manifests/clusters/main/sandbox/trainjob-longer-try2.yaml").exists()


@pytest.mark.parametrize("name", sorted({page.stem for page in GUIDES.glob("*.md")} - {*WITH_A_TEST_OF_THEIR_OWN}))
def test_a_guide_ends_with_a_project_that_passes_review(name, tmp_path):
    guide = GUIDES / f"{name}.md"
    follow(guide, starting_project(guide, tmp_path))
    assert trainops("generate", "--check", cwd=tmp_path).status == 0


def test_a_policy_of_your_own_finds_the_fault_in_cel_and_in_rego(tmp_path):
    needs.program("conftest")
    guide = GUIDES / "own-policy.md"
    follow(guide, starting_project(guide, tmp_path))
    assert trainops("validate", cwd=tmp_path).status == 1


def test_adopting_a_repository_with_a_remote_base(tmp_path):
    needs.program("kustomize")
    platform, project = tmp_path / "remote/ml/platform.git", tmp_path / "project"
    namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: team}\n"
    write_tree(platform / "base/team", {"kustomization.yaml": "resources: [ns.yaml]\n", "ns.yaml": namespace})
    commit(platform)
    from_disk = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{(tmp_path / 'remote').as_uri()}/.insteadOf",
        "GIT_CONFIG_VALUE_0": "https://git.example.com/",
        "GIT_ALLOW_PROTOCOL": "file",
    }
    follow(GUIDES / "adopt-kustomize.md", project, **from_disk)
    assert trainops("generate", "--check", cwd=project).status == 0


def test_taking_over_from_an_application(server, kubeconfig, tmp_path):
    needs.program("kubectl")
    guide = GUIDES / "take-over-applications.md"
    server.create_namespace("argocd")
    server.apply(yaml.safe_load(OLD_APPLICATION), namespace="argocd").expect()
    project = starting_project(guide, tmp_path)
    follow(guide, project, KUBECONFIG=kubeconfig, KUBECACHEDIR=str(tmp_path / ".git/kubectl"))
    applications = server.get("/apis/argoproj.io/v1alpha1/namespaces/argocd/applications").expect()["items"]
    assert [application["metadata"]["name"] for application in applications] == ["trainops"]


def test_recording_a_finished_job(server, kubeconfig, tmp_path):
    needs.module("ruamel.yaml")
    guide = GUIDES / "finished-jobs.md"
    project = starting_project(guide, tmp_path)
    [generated] = project.glob("manifests/clusters/main/sandbox/trainjob-*.yaml")
    [complete] = [body for body in recorded("complete") if body["kind"] == "TrainJob"]
    hold(server, [load(generated) | {"status": complete["status"]}], namespace="sandbox")
    follow(guide, project, KUBECONFIG=kubeconfig)
    assert not generated.exists()
