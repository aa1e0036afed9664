"""This repository's own generated files can be applied, in the order in which Argo CD applies them."""

import pytest
import yaml

from tests.support import needs
from tests.support.apiserver import ARGO_CD, KUEUE, private_server

MANIFESTS = needs.REPOSITORY / "manifests"
CLUSTERS = [yaml.safe_load(path.read_text()) for path in sorted((needs.REPOSITORY / "clusters").glob("*.yaml"))]
CRDS = {
    "kueue.x-k8s.io": KUEUE,
    "kubeflow.org/v1beta1": "katib-v0.19.0",
    "kubeflow.org/v1": "training-operator-v1.9.4",
    "pipelines.kubeflow.org": "pipelines-2.17.0",
}
# Within a wave, Argo CD applies these kinds first and in this order, and then the others by name.
KINDS = (
    *("Namespace", "NetworkPolicy", "ResourceQuota", "LimitRange", "PodDisruptionBudget", "ServiceAccount", "Secret"),
    *("ConfigMap", "StorageClass", "PersistentVolume", "PersistentVolumeClaim", "CustomResourceDefinition"),
    *("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "Service", "DaemonSet", "Pod", "ReplicaSet"),
    *("Deployment", "StatefulSet", "Job", "CronJob"),
)


def in_sync_order(folder):
    def rank(path):
        body = read(path)
        wave = int(body["metadata"].get("annotations", {}).get("argocd.argoproj.io/sync-wave", 0))
        return wave, KINDS.index(body["kind"]) if body["kind"] in KINDS else len(KINDS), body["metadata"]["name"]

    return sorted(folder.rglob("*.yaml"), key=rank)


def read(path):
    return yaml.load(path.read_text(), yaml.CSafeLoader)


def refusals(server, paths):
    """Applies each file as it is written."""
    assert paths
    replies = {str(path.relative_to(MANIFESTS)): server.apply(path.read_text()) for path in paths}
    return {name: reply.message for name, reply in replies.items() if not reply.ok}


def test_every_folder_belongs_to_a_cluster():
    assert {path.name for path in (MANIFESTS / "clusters").iterdir()} == {cluster["name"] for cluster in CLUSTERS}


@pytest.mark.parametrize("cluster", CLUSTERS, ids=lambda cluster: cluster["name"])
def test_a_cluster_accepts_every_file(cluster):
    (trainer,) = needs.shared("upstream", "crds").glob(f"trainer-v{cluster['trainer']}.*")
    overlays = sorted((MANIFESTS / "clusters" / cluster["name"]).iterdir())
    paths = [path for overlay in overlays for path in in_sync_order(overlay)]
    used = {name for path in paths for name in (read(path)["apiVersion"], read(path)["apiVersion"].partition("/")[0])}
    with private_server(trainer.name, *(folder for name, folder in CRDS.items() if name in used)) as server:
        assert refusals(server, paths) == {}


def test_argo_cds_own_cluster_accepts_every_other_file(judge):
    paths = [path for path in in_sync_order(MANIFESTS) if not path.is_relative_to(MANIFESTS / "clusters")]
    judge.server.install(ARGO_CD)
    for namespace in {read(path)["metadata"]["namespace"] for path in paths}:
        judge.server.create_namespace(namespace)
    assert refusals(judge.server, paths) == {}
