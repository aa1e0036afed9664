import pytest
import yaml

from tests.support import needs
from tests.support.neighbours import Migration, changed, experiment, located, train_job, workloads, written
from tests.support.projects import RUNTIME, trainops
from trainops._k8s.versions import Version

JOB = train_job(command=["torchrun", "train.py"], numProcPerNode=2)
NODE = [{"name": "node"}]
FOR_2_0 = changed(
    JOB,
    {
        "spec labels": {"team": "vision"},
        "spec podSpecOverrides": [
            {"targetJobs": NODE, "nodeSelector": {"pool": "a"}, "volumes": [{"name": "data", "emptyDir": {}}]}
        ],
    },
)
PROCESSES, TORCH = "spec trainer numProcPerNode", "spec mlPolicy torch"


def built(path, trainer):
    workload = workloads(path, Version(2, trainer))["TrainJob"]
    assert workload.faults == ()
    return workload.objects[0].labels, [pods.template for pods in workload.pod_sets]


@pytest.mark.parametrize(
    ("minor", "field"), [(0, "podSpecOverrides"), (1, "podTemplateOverrides"), (3, "runtimePatches")]
)
def test_overrides_move_to_the_releases_field_and_build_the_same_jobset(tmp_path, minor, field):
    old = written(tmp_path, RUNTIME, FOR_2_0)
    migration = Migration(old, "--trainer", f"2.{minor}")
    assert migration.findings == []
    assert [key for key in migration.objects["TrainJob"]["spec"] if key.endswith(("Overrides", "Patches"))] == [field]
    new = written(tmp_path, migration.text, name="new.yaml")
    assert built(new, minor) == built(old, 0)
    assert Migration(new, "--trainer", f"2.{minor}").text == migration.text


def test_a_job_targeted_twice_keeps_its_order_under_two_managers(tmp_path, apiserver):
    overrides = [{"targetJobs": NODE, "spec": {"nodeSelector": {"pool": pool}}} for pool in "ab"]
    old = written(tmp_path, RUNTIME, changed(JOB, {"spec podTemplateOverrides": overrides}))
    migration = Migration(old)
    assert built(written(tmp_path, migration.text, name="new.yaml"), 3) == built(old, 1)
    apiserver.apply(migration.objects["TrainJob"], dry_run=True).expect()


def test_a_real_job_becomes_one_that_the_real_server_takes(tmp_path, apiserver):
    job, runtime = (
        needs.shared("upstream", "samples", "trainer", f"odh-{name}.yaml")
        for name in ("job-mpi-sft-podtemplateoverrides", "runtime-mpi-sft")
    )
    migration = Migration(job, runtime)
    assert migration.errors == []
    assert any("mpi-ssh-auth" in each["message"] for each in migration.findings)  # 2.3 changed the key's mode
    apiserver.create(changed(migration.objects["TrainJob"], {"metadata namespace": "default"}), dry_run=True).expect()


@pytest.mark.parametrize(
    ("old", "new", "rules"), [("4", 4, []), ("auto", None, []), ("cpu", None, ["migration-drops-setting"])]
)
def test_a_process_count_in_words_becomes_a_number_or_goes(tmp_path, old, new, rules):
    migration = Migration(written(tmp_path, RUNTIME, changed(JOB, {PROCESSES: old})))
    assert migration.objects["TrainJob"]["spec"]["trainer"].get("numProcPerNode") == new
    assert [each["rule"] for each in migration.findings] == rules


def test_counting_cpus_beside_gpus_cannot_be_kept(tmp_path):
    job = changed(JOB, {PROCESSES: "cpu", "spec trainer resourcesPerNode limits": {"cpu": 8, "nvidia.com/gpu": 2}})
    path = written(tmp_path, RUNTIME, job)
    assert located(Migration(path).errors, path) == [("migration-changes-run", "error", "numProcPerNode: cpu")]


def test_a_runtimes_process_count_moves_to_its_jobs_and_is_a_loss_without_them(tmp_path):
    runtime = changed(yaml.safe_load(RUNTIME), {TORCH: {"numProcPerNode": 8, "elasticPolicy": {"minNodes": 1}}})
    migration = Migration(written(tmp_path, runtime, train_job(command=["torchrun", "x"])))
    assert migration.objects["ClusterTrainingRuntime"]["spec"]["mlPolicy"]["torch"] == {}
    assert migration.objects["TrainJob"]["spec"]["trainer"]["numProcPerNode"] == 8
    assert [each["rule"] for each in migration.findings] == ["migration-drops-setting"] * 2
    assert [each["field"] for each in Migration(written(tmp_path, runtime)).errors] == [
        "spec.mlPolicy.torch.numProcPerNode"
    ]


def test_from_reports_pods_that_change_though_no_field_does(tmp_path):
    job = train_job(command=["torchrun", "x"], resourcesPerNode={"limits": {"nvidia.com/gpu": 4}})
    path = written(tmp_path, RUNTIME, job)
    assert Migration(path).findings == []
    migration = Migration(path, "--from", "2.0")
    assert migration.text == path.read_text()
    assert [each["message"] for each in migration.findings] == [
        "`containers.node.env.PET_NPROC_PER_NODE` of `node` is `1` on Trainer 2.0, and `auto` on 2.3"
    ]


def test_without_its_runtime_a_job_is_upgraded_and_its_pods_are_not_compared(tmp_path):
    migration = Migration(written(tmp_path, FOR_2_0))
    assert "runtimePatches" in migration.objects["TrainJob"]["spec"]
    assert [each["what"] for each in migration.report["notChecked"]] == ["whether the pods of TrainJob/train change"]


def test_a_trial_is_upgraded_too(tmp_path):
    tuned = experiment(changed(FOR_2_0, {"spec trainer args": ["${trialParameters.rate}"]}))
    migration = Migration(written(tmp_path, RUNTIME, tuned))
    assert "runtimePatches" in migration.objects["Experiment"]["spec"]["trialTemplate"]["trialSpec"]["spec"]
    assert migration.findings == []


def test_manifests_do_not_migrate_backwards(tmp_path):
    path = written(tmp_path, Migration(written(tmp_path, FOR_2_0)).text)
    assert located(Migration(path, "--trainer", "2.1").errors, path) == [("cannot-migrate", "error", "runtimePatches:")]
    assert trainops("migrate", path, "--from", "2.3", "--trainer", "2.1").status == 2


@pytest.mark.parametrize("value", ["x", [1], [{"targetJobs": "node"}], [{"nodeSelector": {"a": "b"}}], {"a": 1}])
def test_malformed_overrides_are_an_error_and_not_dropped(tmp_path, value):
    migration = Migration(written(tmp_path, changed(JOB, {"spec podSpecOverrides": value})))
    assert (migration.status, migration.text) == (1, "")
