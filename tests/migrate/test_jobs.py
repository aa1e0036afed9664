import pytest
import yaml

from tests.support.neighbours import (
    IMAGE,
    REMOVE,
    Migration,
    changed,
    experiment,
    faults,
    located,
    mpi_job,
    pytorch_job,
    role,
    v1_job,
    workloads,
    written,
)
from tests.support.projects import RUNTIME, example_project, trainops
from trainops._documents.paths import dig

MASTER, WORKER = "spec pytorchReplicaSpecs Master", "spec pytorchReplicaSpecs Worker"
MAIN, GANG = "template spec containers 0", "spec runPolicy schedulingPolicy"
RATE = "${trialParameters.rate}"
ELASTIC = changed(pytorch_job(), {MASTER: REMOVE, "spec elasticPolicy": {"maxRestarts": 5}})


def migrated(tmp_path, job, edits=None, *flags):
    return Migration(written(tmp_path, changed(job, edits or {})), *flags)


def both(path, value):
    return {f"{MASTER} {path}": value, f"{WORKER} {path}": value}


def variables(container):
    return {each["name"]: each.get("value", "from the pod") for each in container["env"]}


def replicated(migration):
    return {
        each["name"]: each
        for each in migration.objects["TrainingRuntime"]["spec"]["template"]["spec"]["replicatedJobs"]
    }


def pod(migration, name="node"):
    return replicated(migration)[name]["template"]["spec"]["template"]["spec"]


def test_the_operators_variables_reach_the_script_and_follow_a_rename(tmp_path):
    job = migrated(tmp_path, pytorch_job(env=[{"name": "A", "value": "1"}]), {"spec nprocPerNode": "2"}).objects[
        "TrainJob"
    ]
    assert variables(job["spec"]["trainer"]) == {
        "A": "1",
        "TRAINJOB_NAME": "from the pod",
        "PYTHONUNBUFFERED": "1",
        "MASTER_ADDR": "$(TRAINJOB_NAME)-node-0-0.$(TRAINJOB_NAME)",
        "MASTER_PORT": "29500",
        "RANK": "from the pod",
        "WORLD_SIZE": "8",
    }
    assert (job["spec"]["trainer"]["numNodes"], job["spec"]["trainer"]["numProcPerNode"]) == (4, 2)


def test_xgboost_workers_are_listed_by_their_new_names(tmp_path):
    job = v1_job("XGBoostJob", "xgbReplicaSpecs", Master=role("xgboost"), Worker=role("xgboost", 2))
    hosts = variables(migrated(tmp_path, job).objects["TrainJob"]["spec"]["trainer"])["WORKER_ADDRS"]
    assert hosts.replace("$(TRAINJOB_NAME)", "j") == "j-node-0-1.j,j-node-0-2.j"


def test_an_elastic_job_of_one_size_keeps_its_rendezvous(tmp_path):
    migration = migrated(tmp_path, ELASTIC)
    env = variables(migration.objects["TrainJob"]["spec"]["trainer"])
    assert (migration.status, env["PET_RDZV_BACKEND"], env["PET_MAX_RESTARTS"]) == (0, "c10d", "5")
    assert env["PET_RDZV_ENDPOINT"].endswith("-node-0-0.$(TRAINJOB_NAME):29500")


def test_sidecars_and_init_containers_that_ask_get_the_variables(tmp_path):
    helpers = [{"name": "plain", "image": IMAGE}, {"name": "wait", "image": IMAGE, "args": ["$(MASTER_ADDR)"]}]
    edits = both("template spec containers 1", {"name": "logs", "image": IMAGE}) | both(
        "template spec initContainers", helpers
    )
    spec = pod(migrated(tmp_path, pytorch_job(), edits))
    assert {"RANK", "PET_NNODES"} <= variables(spec["containers"][1]).keys()
    assert ["env" in each for each in spec["initContainers"]] == [False, True]


def test_metadata_and_the_run_policy_survive(tmp_path):
    metadata = {"generateName": "run-", "labels": {"kueue.x-k8s.io/queue-name": "gpu"}, "annotations": {"a": "b"}}
    policy = {"suspend": True, "activeDeadlineSeconds": 60, "managedBy": "kueue.x-k8s.io/multikueue"}
    edits = {"metadata": {**metadata, "uid": "1"}, "spec runPolicy": {**policy, "backoffLimit": 2}, "status": {}}
    migration = migrated(tmp_path, pytorch_job(), edits)
    job = migration.objects["TrainJob"]
    assert (job["metadata"], job["spec"]["runtimeRef"]["name"]) == (metadata, "run-runtime")
    assert policy.items() <= job["spec"].items()
    assert replicated(migration)["node"]["template"]["spec"]["backoffLimit"] == 2
    older = migrated(tmp_path, pytorch_job(), edits, "--trainer", "2.1")
    assert replicated(older)["node"]["template"]["spec"]["activeDeadlineSeconds"] == 60


def test_a_job_that_never_restarted_fails_at_its_first_error(tmp_path):
    spec = replicated(migrated(tmp_path, pytorch_job(), both("restartPolicy", "Never")))["node"]["template"]["spec"]
    assert (spec["backoffLimit"], spec["template"]["spec"]["restartPolicy"]) == (0, "Never")


def test_a_gang_stays_a_gang(tmp_path):
    volcano = migrated(tmp_path, pytorch_job(), {GANG: {"queue": "research", "minAvailable": 4}})
    assert pod(volcano)["schedulerName"] == "volcano"
    group = workloads(written(tmp_path, volcano.text))["TrainJob"].objects[1]
    assert (group.kind, group.spec["queue"], group.spec["minMember"]) == ("PodGroup", "research", 4)
    other = migrated(tmp_path, pytorch_job(), {GANG: {"scheduleTimeoutSeconds": 9, "priorityClass": "high"}})
    assert other.objects["TrainingRuntime"]["spec"]["podGroupPolicy"] == {"coscheduling": {"scheduleTimeoutSeconds": 9}}
    assert pod(other)["priorityClassName"] == "high"


def test_a_launcher_that_works_counts_as_a_node_and_keeps_its_variables_to_itself(tmp_path):
    edits = {
        "spec runLauncherAsWorker": True,
        "spec slotsPerWorker": 4,
        "spec launcherCreationPolicy": "WaitForWorkersReady",
    }
    migration = migrated(tmp_path, mpi_job(), edits)
    workload = workloads(written(tmp_path, migration.text))["TrainJob"]
    roles = [(pods.size, variables(pods.spec["containers"][0])["K_MPI_JOB_ROLE"]) for pods in workload.pod_sets]
    assert roles == [(2, "worker"), (1, "launcher")]
    assert workload.objects[1].body["data"]["hostfile"].count("slots=4") == 3
    assert replicated(migration)["launcher"]["dependsOn"] == [{"name": "node", "status": "Ready"}]


@pytest.mark.parametrize(
    ("job", "edits", "line"),
    [
        (pytorch_job(), {f"{WORKER} {MAIN} image": "other:1"}, "image: other:1"),
        (pytorch_job(), {f"{MASTER} template spec nodeSelector pool": "cpu"}, "pool: cpu"),
        (pytorch_job(), {f"{WORKER} {MAIN} resources limits nvidia.com/gpu": 1}, "nvidia.com/gpu: 1"),
        (pytorch_job(), both("restartPolicy", "ExitCode"), "restartPolicy: ExitCode"),
        (pytorch_job(command=["torchrun", "x.py"]), {"spec nprocPerNode": "cpu"}, "nprocPerNode: cpu"),
        (pytorch_job(), {f"{GANG} minAvailable": 4}, "schedulingPolicy:"),
        (pytorch_job(), {GANG: {"queue": "q", "minAvailable": 2}}, "minAvailable: 2"),
        (pytorch_job(), {GANG: {"queue": "q", "priorityClass": "high"}}, "priorityClass: high"),
        (ELASTIC, {"spec elasticPolicy maxReplicas": 9}, "elasticPolicy:"),
        (ELASTIC, {f"{WORKER} {MAIN} args": ["--host=train-worker-0"]}, "- --host=train-worker-0"),
        (ELASTIC, {f"{WORKER} {MAIN} args": ["--port=23456"]}, "- --port=23456"),
        (ELASTIC, {f"{WORKER} {MAIN} args": ["training.kubeflow.org/job-name"]}, "- training.kubeflow.org/job-name"),
        (ELASTIC, {f"{WORKER} {MAIN} env": [{"name": "PET_NODE_RANK", "value": "0"}]}, "- name: PET_NODE_RANK"),
        (mpi_job(), {"spec mpiImplementation": "MPICH"}, "mpiImplementation: MPICH"),
    ],
)
def test_a_change_to_what_runs_is_an_error_until_it_is_accepted(tmp_path, job, edits, line):
    refused, path = migrated(tmp_path, job, edits), tmp_path / "input.yaml"
    assert (refused.text, located(refused.errors, path)) == ("", [("migration-changes-run", "error", line)])
    accepted = Migration(path, "--accept-loss")
    assert ("migration-changes-run", "warning", line) in located(accepted.findings, path)
    assert (accepted.status, set(accepted.objects)) == (0, {"TrainJob", "TrainingRuntime"})


def test_roles_that_differ_only_in_spelling_are_alike(tmp_path):
    env = [{"name": "A", "value": "1"}, {"name": "B"}]
    edits = {
        f"{WORKER} {MAIN} resources limits cpu": "1000m",
        f"{WORKER} {MAIN} env": env[::-1],
        f"{WORKER} {MAIN} args": [],
    }
    assert migrated(tmp_path, pytorch_job(env=env, resources={"limits": {"cpu": 1}}), edits).errors == []


@pytest.mark.parametrize(
    ("job", "edits", "rule"),
    [
        (mpi_job(), {"spec mpiReplicaSpecs Worker": REMOVE}, "cannot-migrate"),
        (pytorch_job(), {"metadata name": "n" * 50}, "name-too-long"),
        (pytorch_job(), {f"{MASTER} replicas": 2}, "invalid-replica-role"),
        (pytorch_job(), {f"{MASTER} template": "x"}, "wrong-type"),
        (experiment(pytorch_job(workingDir=f"/{RATE}"), "pytorch"), {}, "cannot-migrate"),
        (
            experiment(pytorch_job(), "pytorch"),
            {"spec trialTemplate trialSpec spec nprocPerNode": RATE},
            "cannot-migrate",
        ),
    ],
)
def test_no_flag_lets_through_what_would_not_run(tmp_path, job, edits, rule):
    migration = migrated(tmp_path, job, edits, "--accept-loss")
    assert (migration.text, {each["rule"] for each in migration.errors}) == ("", {rule})


def test_a_runtime_of_the_same_name_is_not_overwritten(tmp_path):
    taken = RUNTIME.replace("ClusterTrainingRuntime", "TrainingRuntime").replace("torch-distributed", "train-runtime")
    assert [each["rule"] for each in Migration(written(tmp_path, taken, pytorch_job())).errors] == ["cannot-migrate"]


@pytest.mark.parametrize(
    ("trainer", "field"), [("2.0", "podSpecOverrides"), ("2.1", "podTemplateOverrides"), ("2.3", "runtimePatches")]
)
def test_a_runtime_that_fits_is_used_with_patches(tmp_path, trainer, field):
    edits = both("template spec volumes", [{"name": "data", "emptyDir": {}}]) | both(
        "template spec nodeSelector pool", "a"
    )
    job = changed(pytorch_job(volumeMounts=[{"name": "data", "mountPath": "/data"}]), edits)
    migration = Migration(written(tmp_path, RUNTIME, job), "--runtime", "torch-distributed", "--trainer", trainer)
    assert (migration.errors, set(migration.objects)) == ([], {"ClusterTrainingRuntime", "TrainJob"})
    assert field in migration.objects["TrainJob"]["spec"]
    assert any("/dev/shm" in each["message"] for each in migration.findings)
    assert faults(written(tmp_path, migration.text), "--trainer", trainer, "--kubernetes", "1.32") == []


def test_a_runtime_that_does_not_fit_is_refused_by_field(tmp_path):
    path = written(tmp_path, RUNTIME, pytorch_job(workingDir="/src"))
    errors = Migration(path, "--runtime", "torch-distributed").errors
    assert located(errors, path) == [("migration-changes-run", "error", "workingDir: /src")]
    assert Migration(path, "--runtime", "torch-distribute").errors[0]["help"] == "did you mean `torch-distributed`?"
    assert Migration(written(tmp_path, RUNTIME, mpi_job()), "--runtime", "torch-distributed").status == 1


def test_a_cluster_lends_its_runtime(tmp_path):
    project, path = example_project(tmp_path / "project"), written(tmp_path, pytorch_job())
    migration = Migration(path, "--runtime", "torch-distributed", "--cluster", "gpu", cwd=project)
    assert (migration.status, list(migration.objects)) == (0, ["TrainJob"])


def test_a_trial_takes_its_conditions_container_and_labels_along(tmp_path):
    job = changed(mpi_job(), {f"spec mpiReplicaSpecs Launcher {MAIN} args": [RATE]})
    job["spec"]["sshAuthMountPath"] = "/home/mpi/.ssh"
    edits = {
        "spec trialTemplate successCondition": 'status.conditions.#(type=="Succeeded")#|#(status=="True")#',
        "spec trialTemplate primaryPodLabels": {"training.kubeflow.org/job-role": "launcher"},
    }
    migration = migrated(tmp_path, experiment(job, "launcher"), edits)
    template = migration.objects["Experiment"]["spec"]["trialTemplate"]
    assert template["primaryContainerName"] == "node"
    assert template["primaryPodLabels"] == {"jobset.sigs.k8s.io/replicatedjob-name": "launcher"}
    assert 'type=="Complete"' in template["successCondition"]
    assert dig(template, "trialSpec", "spec", "trainer", "args") == [RATE]
    assert [rule for rule, *_ in faults(written(tmp_path, migration.text))] == ["early-mpi-launcher"]


@pytest.mark.parametrize(
    "edit",
    [
        {"successCondition": "status.replicaStatuses.Master.succeeded"},
        {"primaryPodLabels": {"training.kubeflow.org/replica-type": "worker"}},
    ],
)
def test_a_trial_that_katib_followed_in_its_own_way_is_a_loss(tmp_path, edit):
    ((field, value),) = edit.items()
    migration = migrated(
        tmp_path, experiment(pytorch_job(args=[RATE]), "pytorch"), {f"spec trialTemplate {field}": value}
    )
    assert [each["field"] for each in migration.errors] == [f"spec.trialTemplate.{field}"]


def test_a_list_of_objects_stays_a_list(tmp_path):
    migration = Migration(written(tmp_path, {"apiVersion": "v1", "kind": "List", "items": [mpi_job()]}))
    assert [each["kind"] for each in yaml.safe_load(migration.text)["items"]] == ["TrainingRuntime", "TrainJob"]


def test_what_names_the_training_container_follows_its_new_name(tmp_path):
    reference = {"containerName": "pytorch", "resource": "limits.cpu"}
    volume = {"name": "facts", "downwardAPI": {"items": [{"path": "cpu", "resourceFieldRef": reference}]}}
    annotations = {
        "kubectl.kubernetes.io/default-container": "pytorch",
        "container.apparmor.security.beta.kubernetes.io/pytorch": "runtime/default",
    }
    edits = both("template spec volumes", [volume]) | both("template metadata", {"annotations": annotations})
    template = replicated(migrated(tmp_path, pytorch_job(), edits))["node"]["template"]["spec"]["template"]
    assert dig(template, "spec", "volumes", 0, "downwardAPI", "items", 0, "resourceFieldRef", "containerName") == "node"
    assert template["metadata"]["annotations"] == {
        "kubectl.kubernetes.io/default-container": "node",
        "container.apparmor.security.beta.kubernetes.io/node": "runtime/default",
    }


def test_a_root_launcher_is_a_change_to_what_runs_on_every_release(tmp_path):
    for trainer in ("2.2", "2.3"):
        [error] = migrated(tmp_path, mpi_job(), {"spec sshAuthMountPath": REMOVE}, "--trainer", trainer).errors
        assert (error["rule"], error["field"]) == ("migration-changes-run", "spec.mpiReplicaSpecs.Launcher")


def test_a_mount_of_the_operators_volume_gets_trainers_name(tmp_path):
    wait = {"name": "wait", "image": IMAGE, "volumeMounts": [{"name": "mpi-job-config", "mountPath": "/etc/mpi"}]}
    migration = migrated(tmp_path, mpi_job(), {"spec mpiReplicaSpecs Launcher template spec initContainers": [wait]})
    assert pod(migration, "launcher")["initContainers"][0]["volumeMounts"][0]["name"] == "mpi-hostfile"


def test_a_runtime_that_would_break_the_sdk_is_announced(tmp_path):
    edits = {f"spec mpiReplicaSpecs Launcher {MAIN} resources": {"limits": {"memory": "1Gi"}}}
    migration = migrated(tmp_path, mpi_job(), edits)
    assert migration.status == 0
    assert "runtime-breaks-sdk" in [finding["rule"] for finding in migration.findings]


def test_a_job_that_cannot_be_converted_is_not_passed_over(tmp_path):
    paddle = {"apiVersion": "kubeflow.org/v1", "kind": "PaddleJob", "metadata": {"name": "p"}, "spec": {}}
    assert [error["rule"] for error in migrated(tmp_path, paddle).errors] == ["cannot-migrate"]
    spec = {"components": [{"template": pytorch_job()}]}
    wrapper = paddle | {"apiVersion": "workload.codeflare.dev/v1beta2", "kind": "AppWrapper", "spec": spec}
    assert "not checked: the PyTorchJob in AppWrapper/p" in trainops("migrate", written(tmp_path, wrapper)).err
