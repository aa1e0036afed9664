import pytest

from tests.support.fit import check, container, dump, make, pod, project, replicated, runtime, said, train_job, training
from tests.support.projects import edit

MOUNT = {"volumeMounts": [{"name": "files", "mountPath": "/files"}]}


def mounting(**source):
    return {"containers": [container(**MOUNT)], "volumes": [{"name": "files", **source}]}


def reading(**fields):
    return {"containers": [container(**fields)]}


def variable(**source):
    return reading(env=[{"name": "VALUE", "valueFrom": source}])


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("ServiceAccount", pod(serviceAccountName="wanted")),
        ("PriorityClass", pod(priorityClassName="wanted")),
        ("RuntimeClass", pod(runtimeClassName="wanted")),
        ("ResourceClaimTemplate", pod(resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "wanted"}])),
        ("PersistentVolumeClaim", mounting(persistentVolumeClaim={"claimName": "wanted"})),
        ("Secret", mounting(secret={"secretName": "wanted"})),
        ("ConfigMap", mounting(configMap={"name": "wanted"})),
        ("Secret", mounting(projected={"sources": [{"secret": {"name": "wanted"}}]})),
        ("ConfigMap", reading(envFrom=[{"configMapRef": {"name": "wanted"}}])),
        ("Secret", variable(secretKeyRef={"name": "wanted", "key": "token"})),
    ],
)
def test_what_a_pod_names_must_be_generated_or_listed(tmp_path, kind, spec):
    finding = check(tmp_path / "absent", *training(1, spec)).only
    assert finding["message"].startswith(f"there is no {kind} `wanted`")
    assert (finding["source"].split(": ")[1], finding["outcome"], finding["severity"]) == ("wanted", "stuck", "error")
    assert check(tmp_path / "listed", *training(1, spec), existing=[{"kind": kind, "name": "want*"}]).findings == []


@pytest.mark.parametrize(
    "spec",
    [
        pod(serviceAccountName="default", priorityClassName="system-node-critical"),
        mounting(configMap={"name": "kube-root-ca.crt"}),
        mounting(configMap={"name": "istio-ca-root-cert"}),
        mounting(configMap={"name": "openshift-service-ca.crt"}),
        mounting(secret={"secretName": "absent", "optional": True}),
        variable(configMapKeyRef={"name": "absent", "key": "a", "optional": True}),
        pod(volumes=[{"name": "unmounted", "secret": {"secretName": "absent"}}]),
    ],
)
def test_what_is_built_in_optional_or_unused_is_not_missed(tmp_path, spec):
    assert check(tmp_path, *training(1, spec)).findings == []


def test_an_object_in_another_namespace_does_not_count(tmp_path):
    existing = [{"kind": "ServiceAccount", "namespace": "speech", "name": "trainer"}]
    assert check(tmp_path, *training(1, pod(serviceAccountName="trainer")), existing=existing).rules == [
        "missing-reference"
    ]


def test_a_pull_secret_is_only_a_warning(tmp_path):
    finding = check(tmp_path, *training(1, pod(imagePullSecrets=[{"name": "registry"}]))).only
    assert (finding["severity"], finding["outcome"]) == ("warning", None)


def test_a_provider_supplies_a_secret(tmp_path):
    external = make("external-secrets.io/v1", "ExternalSecret", "from-vault", spec={"target": {"name": "hub"}})
    assert check(tmp_path, external, *training(1, mounting(secret={"secretName": "hub"}))).findings == []


def test_trainer_supplies_the_key_and_hostfile_of_an_mpi_job(tmp_path):
    own = runtime(replicated("launcher", pod(), "trainer"), replicated("node", pod()))
    own["spec"]["mlPolicy"]["mpi"] = {"mpiImplementation": "OpenMPI", "sshAuthMountPath": "/home/mpiuser/.ssh"}
    assert check(tmp_path, own, train_job(2)).findings == []


def test_jobset_supplies_the_claim_of_an_earlier_job(tmp_path):
    claim = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    policy = {
        "templates": [{"metadata": {"name": "files"}, "spec": claim}],
        "retentionPolicy": {"whenDeleted": "Retain"},
    }
    first = [
        runtime(replicated("node", reading(**MOUNT), "trainer"), volumeClaimPolicies=[policy]),
        train_job(name="first"),
    ]
    second = training(1, mounting(persistentVolumeClaim={"claimName": "files-first"}), name="second")
    folder = project(tmp_path, *first, *second)
    assert said(folder).findings == []
    edit(folder / "overlays/team/objects.yaml", "files-first", "files-third")
    assert said(folder).rules == ["missing-reference"]


def test_a_cluster_runtime_needs_nothing_of_any_namespace_until_a_job_uses_it(tmp_path):
    shared, job = training(1, pod(serviceAccountName="trainer"))
    shared["kind"] = job["spec"]["runtimeRef"]["kind"] = "ClusterTrainingRuntime"
    assert check(tmp_path / "alone", shared).findings == []
    assert check(tmp_path / "used", shared, job).only["object"] == "TrainJob/job"


def test_loose_files_that_name_a_secret_are_not_checked(tmp_path):
    (tmp_path / "job.yaml").write_text(dump(*training(1, mounting(secret={"secretName": "hub"}))))
    result = said(tmp_path, "job.yaml")
    assert (result.findings, "Secret hub" in result.not_checked) == ([], True)


def test_a_key_must_be_in_a_config_map_that_has_data(tmp_path):
    job = training(1, mounting(configMap={"name": "code", "items": [{"key": "trian.py", "path": "train.py"}]}))
    finding = check(tmp_path / "full", make("v1", "ConfigMap", "code", data={"train.py": "pass"}), *job).only
    assert (finding["source"], finding["help"]) == ("key: trian.py", "did you mean `train.py`?")
    assert check(tmp_path / "filled-later", make("v1", "ConfigMap", "code"), *job).findings == []
