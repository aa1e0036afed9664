import pytest

from tests.support.neighbours import REMOVE, changed, faults, mpi_job, pytorch_job, role, v1_job, workloads, written
from tests.support.projects import OBJECTS, example_project, findings

TORCH, MPI = "spec pytorchReplicaSpecs", "spec mpiReplicaSpecs"
MAIN = "template spec containers 0"
XGBOOST = v1_job("XGBoostJob", "xgbReplicaSpecs", Master=role("xgboost"), Worker=role("xgboost", 2))
JAX = v1_job("JAXJob", "jaxReplicaSpecs", Worker=role("jax", 2))
TENSORFLOW = v1_job("TFJob", "tfReplicaSpecs", Chief=role("tensorflow"), PS=role("tensorflow"))


@pytest.mark.parametrize("job", [pytorch_job(), mpi_job(), mpi_job("v1"), XGBOOST, JAX, TENSORFLOW])
def test_a_sound_job_has_no_findings(tmp_path, job):
    assert faults(written(tmp_path, job)) == []


@pytest.mark.parametrize(
    ("job", "edits", "expected"),
    [
        (pytorch_job(), {f"{TORCH} Master replicas": 2}, ("invalid-replica-role", "rejected", "replicas: 2")),
        (pytorch_job(), {f"{TORCH} Master replicas": REMOVE}, ("invalid-replica-role", "rejected", "Master:")),
        (pytorch_job(), {f"{TORCH} Worker replicas": 0}, ("invalid-replica-role", "rejected", "replicas: 0")),
        (pytorch_job(), {f"{TORCH} Chief": role("pytorch")}, ("invalid-replica-role", "rejected", "Chief:")),
        (pytorch_job(), {f"{TORCH} Worker {MAIN} name": "x"}, ("missing-framework-container", "rejected", "name: x")),
        (pytorch_job(), {f"{TORCH} Worker {MAIN} image": REMOVE}, ("missing-image", "rejected", "- command:")),
        (pytorch_job(), {"metadata name": "1st"}, ("invalid-name", "rejected", "name: 1st")),
        (pytorch_job(), {"metadata name": "n" * 55}, ("invalid-name", "stuck", f"name: {'n' * 55}")),
        (pytorch_job(), {"spec runPolicy managedBy": "me"}, ("invalid-run-policy", "rejected", "managedBy: me")),
        (
            pytorch_job(),
            {"spec nprocPerNode": "2", "spec elasticPolicy nProcPerNode": 2},
            ("invalid-run-policy", "rejected", "nProcPerNode: 2"),
        ),
        (
            pytorch_job(),
            {f"{TORCH} Worker": REMOVE, "spec elasticPolicy maxReplicas": 2},
            ("invalid-run-policy", "rejected", "elasticPolicy:"),
        ),
        (XGBOOST, {"spec xgbReplicaSpecs Master": REMOVE}, ("invalid-replica-role", "rejected", "xgbReplicaSpecs:")),
        (
            TENSORFLOW,
            {"spec tfReplicaSpecs Master": role("tensorflow")},
            ("invalid-replica-role", "rejected", "Master:"),
        ),
        (mpi_job("v1"), {f"{MPI} Launcher": REMOVE}, ("invalid-replica-role", "stuck", "mpiReplicaSpecs:")),
        (
            mpi_job(),
            {f"{MPI} Worker restartPolicy": "Always"},
            ("invalid-replica-role", "stuck", "restartPolicy: Always"),
        ),
        (mpi_job(), {"spec runPolicy backoffLimit": -1}, ("invalid-run-policy", "stuck", "backoffLimit: -1")),
    ],
)
def test_an_operators_refusal_is_one_finding_at_its_line(tmp_path, job, edits, expected):
    assert faults(written(tmp_path, changed(job, edits))) == [expected]


def test_a_pod_that_kubernetes_refuses_is_stuck(tmp_path):
    job = changed(JAX, {f"spec jaxReplicaSpecs Worker {MAIN} volumeMounts": [{"name": "data", "mountPath": "/d"}]})
    assert [each[1:] for each in faults(written(tmp_path, job))] == [("stuck", "name: data")]


def test_each_role_is_a_pod_set_with_the_operators_variables(tmp_path):
    job = changed(pytorch_job(env=[{"name": "RANK", "value": "7"}]), {"spec nprocPerNode": "2"})
    master, worker = workloads(written(tmp_path, job))["PyTorchJob"].pod_sets
    assert (master.name, master.size, worker.name, worker.size) == ("Master", 1, "Worker", 3)
    env = [(each["name"], each["value"]) for each in worker.spec["containers"][0]["env"]]
    assert [each for each in env if not each[0].startswith("P")] == [
        ("MASTER_ADDR", "train-master-0"),
        ("MASTER_PORT", "23456"),
        ("RANK", "1"),
        ("WORLD_SIZE", "8"),
    ]


def test_policy_and_fit_reach_a_v1_job(tmp_path):
    project = example_project(
        tmp_path,
        """
        # policies/platform.yaml
        rules: {untrusted-registry: {allow: [registry.example.com/]}, small-shared-memory: "off"}
        # clusters/gpu.yaml
        nodePools: [{name: small, nodes: 8, allocatable: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}}]
        """,
    )
    edits = {
        f"{TORCH} Master {MAIN} image": "docker.io/x:1",
        f"{TORCH} Worker {MAIN} resources limits nvidia.com/gpu": 2,
    }
    written(project, changed(pytorch_job(), edits), name=OBJECTS)
    found = [(each["rule"] == "untrusted-registry", each["outcome"]) for each in findings(project)]
    assert found == [(True, None), (False, "stuck")]
