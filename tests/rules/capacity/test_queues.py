"""The way to a queue, and Kueue's edits of a job."""

import pytest

from tests.support.fit import (
    QUEUE,
    check,
    cluster_queue,
    dump,
    group,
    kueue,
    make,
    overlay,
    plain_job,
    pod,
    pool,
    project,
    queueing,
    said,
    train_job,
    training,
)
from tests.support.projects import trainops

JOB = training(1, pod(8))
FLAVOR, CLUSTER_QUEUE, LOCAL_QUEUE = OPEN = queueing(group(h100=8))


def queued(folder, *objects, **settings):
    return check(folder, *objects, **{"kueue": "0.19", **settings})


def test_a_misspelt_queue_is_blamed_on_the_label(tmp_path):
    finding = queued(tmp_path, *OPEN, *training(1, pod(8), labels={QUEUE: "defualt"})).only
    assert (finding["rule"], finding["outcome"]) == ("missing-queue", "stuck")
    assert (finding["source"], finding["help"]) == (f"{QUEUE}: defualt", "did you mean `default`?")


def test_a_missing_cluster_queue_is_one_finding_for_all_its_jobs(tmp_path):
    finding = queued(tmp_path, LOCAL_QUEUE, *JOB, *training(1, pod(), name="second")).only
    assert (finding["source"], len(finding["affected"])) == ("clusterQueue: vision", 2)


def test_a_job_without_a_queue_runs_unless_kueue_manages_every_job(tmp_path):
    assert queued(tmp_path / "free", *JOB).findings == []
    assert queued(tmp_path / "managed", *JOB, kueueConfig={"manageJobsWithoutQueueName": True}).rules == [
        "missing-queue"
    ]


def test_a_cluster_that_says_nothing_of_kueue_is_not_checked(tmp_path):
    result = check(tmp_path, *training(1, pod(8), labels={QUEUE: "vision"}))
    assert (result.findings, "names no `kueue` release" in result.not_checked) == ([], True)


def test_loose_files_may_name_a_queue_that_they_do_not_hold(tmp_path):
    (tmp_path / "all.yaml").write_text(dump(*OPEN, *training(1, pod(8), labels={QUEUE: "elsewhere"})))
    result = said(tmp_path, "all.yaml")
    assert (result.findings, "admission by Kueue" in result.not_checked) == ([], True)


def test_a_missing_flavor_stops_jobs_that_would_not_use_it(tmp_path):
    finding = queued(tmp_path, FLAVOR, cluster_queue(group(h100=8, spare=8)), LOCAL_QUEUE, *JOB).only
    assert (finding["rule"], finding["source"]) == ("inactive-queue", "name: spare")


@pytest.mark.parametrize(
    "spec",
    [
        {"admissionChecksStrategy": {"admissionChecks": [{"name": "provision"}]}},
        {"admissionChecks": ["provision"], "version": "v1beta1"},
    ],
)
def test_a_missing_admission_check_stops_the_queue(tmp_path, spec):
    assert "AdmissionCheck `provision`" in queued(tmp_path, *queueing(group(h100=8), **spec), *JOB).only["message"]


def test_a_cycle_of_cohorts_stops_the_queues_below_it(tmp_path):
    cohorts = [kueue("Cohort", name, parentName=parent) for name, parent in (("leaf", "b"), ("a", "b"), ("b", "a"))]
    finding = queued(tmp_path, *cohorts, *queueing(group(h100=8), cohortName="leaf"), *JOB).only
    assert finding["message"].startswith("cohort `a` is its own ancestor")


def test_a_held_cluster_queue_admits_nothing(tmp_path):
    finding = queued(tmp_path, *queueing(group(h100=8), stopPolicy="HoldAndDrain"), *JOB).only
    assert (finding["rule"], finding["source"]) == ("held-queue", "stopPolicy: HoldAndDrain")


@pytest.mark.parametrize(
    ("wanted", "labels", "rules"),
    [
        ({"tier": "gpu"}, {"tier": "gpu"}, []),
        ({"tier": "gpu"}, {"tier": "cpu"}, ["unselected-namespace"]),
        ({"tier": "gpu"}, None, []),
        ({"kubernetes.io/metadata.name": "team"}, {"tier": "cpu"}, []),
        ({"kubernetes.io/metadata.name": "speech"}, None, ["unselected-namespace"]),
    ],
)
def test_the_namespace_must_be_selected_as_far_as_its_labels_are_known(tmp_path, wanted, labels, rules):
    namespace = [make("v1", "Namespace", "team", labels)] if labels else []
    queue = queueing(group(h100=8), namespaceSelector={"matchLabels": wanted})
    assert queued(tmp_path, *namespace, *queue, *JOB).rules == rules


def test_a_workload_priority_class_must_exist(tmp_path):
    job = training(1, pod(8), labels={"kueue.x-k8s.io/priority-class": "urgent"})
    assert "no WorkloadPriorityClass `urgent`" in queued(tmp_path / "absent", *OPEN, *job).only["message"]
    urgent = kueue("WorkloadPriorityClass", "urgent") | {"value": 10}
    assert queued(tmp_path / "present", urgent, *OPEN, *job).findings == []


def test_a_broken_queue_without_jobs_is_a_warning(tmp_path):
    finding = queued(tmp_path, CLUSTER_QUEUE, LOCAL_QUEUE).only
    assert (finding["rule"], finding["severity"], finding["outcome"]) == ("unusable-queue", "warning", None)


def test_a_job_is_not_written_before_the_overlay_that_brings_its_queue(tmp_path):
    broken = make("v1", "ConfigMap", "broken", data=["not", "a", "map"])
    files = overlay("queues", FLAVOR, CLUSTER_QUEUE, broken)
    assert trainops("generate", cwd=project(tmp_path, LOCAL_QUEUE, *JOB, files=files, kueue="0.19")).status == 1
    assert [each.name for each in (tmp_path / "manifests/clusters/gpu").iterdir()] == ["platform"]


def test_the_pods_of_a_multikueue_job_are_not_held_to_this_cluster(tmp_path):
    dispatch = kueue("AdmissionCheck", "dispatch", controllerName="kueue.x-k8s.io/multikueue")
    queue = queueing(group(h100=8), admissionChecksStrategy={"admissionChecks": [{"name": "dispatch"}]})
    job = plain_job(1, pod(8, serviceAccountName="remote"))
    result = queued(tmp_path, dispatch, *queue, job, nodePools=[pool("cpu", 3, cpu=8)])
    assert (result.findings, "MultiKueue" in result.not_checked) == ([], True)


@pytest.mark.parametrize(
    ("kueue_release", "trainer", "message"),
    [
        ("0.14", "2.0", None),
        ("0.16", "2.1", None),
        ("0.17", "2.3", None),
        ("0.20", "2.3", None),
        ("0.16", "2.2", "Kueue 0.16 starts a TrainJob by writing to `podTemplateOverrides`, and Trainer 2.2 has"),
        ("0.19", "2.1", "Kueue 0.19 starts a TrainJob by writing to `runtimePatches`, and Trainer 2.1 has"),
        ("0.20", "2.2", "Kueue 0.20 needs Trainer 2.3, and the cluster has 2.2"),
    ],
)
def test_kueue_must_write_to_a_field_that_trainer_has(tmp_path, kueue_release, trainer, message):
    existing = [{"kind": "LocalQueue", "name": "default"}]
    findings = queued(
        tmp_path, *JOB, kueue=kueue_release, trainer=trainer, kubernetes="1.32", existing=existing
    ).findings
    assert [(each["message"][: len(message)], each["source"][:6]) for each in findings] == [(message, "kueue:")] * bool(
        message
    )


@pytest.mark.parametrize(
    ("trainer", "fitting"),
    [("2.0", "0.14.0 to 0.14.4"), ("2.1", "0.14.5 to 0.16"), ("2.2", "0.17.0 to 0.19"), ("2.3", "0.17.0 or later")],
)
def test_the_help_names_every_kueue_that_fits(tmp_path, trainer, fitting):
    settings = {
        "kueue": "0.16" if trainer == "2.3" else "0.20",
        "existing": [{"kind": "LocalQueue", "name": "default"}],
    }
    finding = queued(tmp_path, *JOB, trainer=trainer, kubernetes="1.32", **settings).only
    assert finding["help"].startswith(f"use Kueue {fitting} with this Trainer")


def test_releases_that_disagree_are_no_fault_until_a_trainjob_is_queued(tmp_path):
    assert queued(tmp_path, *JOB, kueue="0.16").findings == []


def test_a_kueue_that_does_not_know_trainjobs_is_a_warning(tmp_path):
    finding = queued(tmp_path, *training(1, pod(8), labels={QUEUE: "vision"}), kueue="0.13").only
    assert (finding["rule"], finding["severity"], finding["outcome"]) == ("incompatible-kueue", "warning", None)


def test_kueues_edits_matter_only_to_a_queued_job(tmp_path):
    job = train_job(on="torch-distributed", trainer={"env": [{"name": "PROXY", "value": ""}]}, suspend=True)
    assert queued(tmp_path / "free", job).findings == []
    assert queued(tmp_path / "queued", job, *OPEN).rules == ["queued-job-sets-suspend"]


def test_a_cron_jobs_queue_is_that_of_its_job_template(tmp_path):
    template = {"metadata": {"labels": {QUEUE: "nightly"}}, "spec": plain_job(1, pod(8))["spec"]}
    cron = make("batch/v1", "CronJob", "tune", {QUEUE: "ignored"}, spec={"schedule": "@daily", "jobTemplate": template})
    assert queued(tmp_path, *OPEN, cron).only["source"] == f"{QUEUE}: nightly"
