"""A platform's quarter on a real git repository: three clusters, two teams, and one pull request for each task."""

import shutil

from tests.support import needs
from tests.support.apiserver import JOBSET, TRAINER, private_server
from tests.support.live_states import hold, recorded
from tests.support.objects import write_tree
from tests.support.projects import edit, load, trainops
from tests.support.repositories import commit, git

CLUSTERS = ("staging", "prod-east", "prod-west")
CLUSTER = """
    apiVersion: trainops/v1
    kind: Cluster
    name: %s
    kubernetes: "1.34"
    trainer: "2.3"
    kueue: "0.19.2"
    overlays:
      - path: overlays/platform
      - {path: overlays/*, namespaces: ["{overlay}"]}
    nodePools: [{name: h100, nodes: 4, hourlyPrice: 48, allocatable: {nvidia.com/gpu: 8}}]
    existing: [{kind: Secret, namespace: speech, name: hub-token}]
"""
CLUSTER_QUEUE = """
    ---
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: %s}
    spec:
      cohortName: research
      namespaceSelector: {}
      resourceGroups:
        - coveredResources: [nvidia.com/gpu]
          flavors: [{name: h100, resources: [{name: nvidia.com/gpu, nominalQuota: 8}]}]
"""
FLAVOR = "    {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: h100}}"
LOCAL_QUEUE = """
    ---
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: default, namespace: %s}
    spec: {clusterQueue: %s}
"""
TEAM = """
    namespace: speech
    resources: [../../base/team, fsdp.yaml]
    configMapGenerator: [{name: code, files: [train.py]}]
    transformers: [pod.yaml]
"""
JOB = """
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata:
      name: fsdp
      annotations:
        trainops/clusters: prod-east
    spec:
      runtimeRef: {name: torch-distributed}
      trainer:
        command: [torchrun, /code/train.py, --lr=1e-4, --seed=1]
        numNodes: 2
        resourcesPerNode: {limits: {nvidia.com/gpu: 8}}
        env: [{name: HF_TOKEN, valueFrom: {secretKeyRef: {name: hub-token, key: token}}}]
    ---
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data, annotations: {trainops/clusters: prod-east}}
    spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Ti}}}
"""
POD = """
    apiVersion: trainops/v1
    kind: RuntimePatch
    metadata: {name: files}
    manager: example.com/speech
    pod:
      spec:
        containers: [{name: node, volumeMounts: [{name: code, mountPath: /code}, {name: data, mountPath: /data}]}]
        volumes: [{name: code, configMap: {name: code}}, {name: data, persistentVolumeClaim: {claimName: data}}]
"""
SWEEP = """
    apiVersion: trainops/v1
    kind: Sweep
    metadata: {name: lr}
    target: {name: fsdp}
    matrix: {lr: [1e-4, 3e-4, 1e-3, 3e-3], seed: [1, 2, 3]}
"""
NEW_IMAGE = """
    apiVersion: trainops/v1
    kind: RuntimePatch
    metadata: {name: torch-2-14, annotations: {trainops/clusters: staging}}
    target: {kind: ClusterTrainingRuntime}
    pod: {spec: {containers: [{name: node, image: "docker.io/pytorch/pytorch:2.14.0"}]}}
"""


def merge(project, files_changed):
    """Generates, passes the gate and commits. Gives the review."""
    sources = git(project, "status", "--porcelain", "--untracked-files=all", "--", ":!manifests")
    assert len(sources.splitlines()) == files_changed
    trainops("generate", cwd=project)
    gate = trainops("generate", "--check", "--base", "main", cwd=project)
    assert gate.status == 0, gate.out
    review = trainops("diff", "--base", "main", "--format", "json", cwd=project).json
    commit(project)
    return review


def names(entries):
    return [(entry["cluster"], entry["object"].removeprefix("TrainJob/")) for entry in entries]


def platform(project):
    trainops("init", "--minimal", cwd=project)
    (project / "clusters/main.yaml").unlink()
    shutil.rmtree(project / "overlays/sandbox")
    queues = "".join(CLUSTER_QUEUE % team + LOCAL_QUEUE % (team, team) for team in ("speech", "vision"))
    files = {f"clusters/{name}.yaml": CLUSTER % name for name in CLUSTERS}
    for team in ("speech", "vision"):
        files[f"overlays/{team}/kustomization.yaml"] = f"namespace: {team}\nresources: [../../base/team]\n"
    write_tree(project, files | {"overlays/platform/queues.yaml": FLAVOR + queues})
    edit(project / "overlays/platform/kustomization.yaml", "runtime.yaml", "runtime.yaml\n  - queues.yaml")
    edit(project / "base/team/namespace.yaml", 'requests.cpu: "12"\n    requests.memory: 48Gi\n    ', "")
    edit(project / "base/team/namespace.yaml", '"0"', '"32"')
    generated = trainops("generate", cwd=project)
    assert generated.status == 0, generated.out
    return commit(project)


def test_a_quarter(tmp_path):
    needs.module("kubernetes")
    project = platform(tmp_path)
    team = project / "overlays/speech"

    # A job with a script, a volume and a secret, on one cluster. It borrows half of its GPUs.
    write_tree(team, {"kustomization.yaml": TEAM, "fsdp.yaml": JOB, "pod.yaml": POD, "train.py": "print(1)\n"})
    review = merge(project, files_changed=4)
    assert names(review["started"]) == [("prod-east", "fsdp")]
    assert (review["started"][0]["hourlyCost"], review["started"][0]["command"][1]) == (96, "/code/train.py")
    assert [finding["rule"] for finding in review["findings"]] == ["needs-borrowing"]

    # An edit of the script is refused, and one line runs it again.
    edit(team / "train.py", "1", "2")
    refusal = trainops("generate", "--base", "main", cwd=project).out
    assert "`train.py`" in refusal
    assert 'trainops/attempt: "2"' in refusal
    edit(team / "fsdp.yaml", "    trainops/clusters:", '    trainops/attempt: "2"\n    trainops/clusters:')
    review = merge(project, files_changed=2)
    assert (names(review["started"]), names(review["pruned"])) == (
        [("prod-east", "fsdp-try2")],
        [("prod-east", "fsdp")],
    )

    # It finishes and leaves, so that the platform can cut the quota that it needed.
    [done] = [body for body in recorded("complete") if body["kind"] == "TrainJob"]
    done["metadata"]["name"] = "fsdp-try2"
    with private_server(TRAINER, JOBSET) as server:
        hold(server, [done], "speech")
        flags = ("--cluster", "prod-east", "--context", "local", "--kubeconfig", server.kubeconfig)
        assert trainops("status", "--write", *flags, cwd=project).status == 0
    review = merge(project, files_changed=1)
    assert (names(review["finished"]), review["pruned"]) == ([("prod-east", "fsdp-try2")], [])
    edit(project / "base/team/namespace.yaml", '"32"', '"8"')
    merge(project, files_changed=1)

    # Its sweep of 12 is one new file, and another value is one line.
    write_tree(team, {"sweep.yaml": SWEEP})
    edit(team / "kustomization.yaml", "[pod.yaml]", "[pod.yaml, sweep.yaml]")
    edit(team / "fsdp.yaml", "--lr=1e-4, --seed=1]\n    numNodes: 2", '"--lr=${matrix.lr}", "--seed=${matrix.seed}"]')
    assert len(merge(project, files_changed=3)["started"]) == 12
    edit(team / "sweep.yaml", "2, 3]", "2, 3, 4]")
    review = merge(project, files_changed=1)
    assert (len(review["started"]), review["pruned"]) == (4, [])
    [queue] = trainops("list", "queues", "--runtime", "torch-*", "--format", "json", cwd=project).json["queues"]
    assert (queue["cluster"], queue["jobs"], queue["hourlyCost"]) == ("prod-east", 16, 16 * 48)

    # An image goes to staging first, and then everywhere.
    def clusters_with_the_image():
        images = trainops("list", "images", "--image", "*:2.14.0", "--format", "json", cwd=project).json["images"]
        return [image["cluster"] for image in images]

    write_tree(project, {"overlays/platform/image.yaml": NEW_IMAGE})
    edit(project / "overlays/platform/kustomization.yaml", "resources:", "transformers: [image.yaml]\nresources:")
    merge(project, files_changed=2)
    assert clusters_with_the_image() == ["staging"]
    assert "2.14.0" in trainops("diff", "--clusters", "prod-west", "staging", cwd=project).out
    edit(project / "overlays/platform/image.yaml", "clusters: staging", 'clusters: "*"')
    review = merge(project, files_changed=1)
    assert clusters_with_the_image() == sorted(CLUSTERS)
    assert (review["started"], {edit["effect"] for edit in review["runtimeEdits"]}) == ([], {"snapshot"})
    assert load(project / "clusters/prod-east/finished.yaml")["jobs"][0]["name"] == "fsdp-try2"
