"""A v1 job as a TrainJob, and a runtime of its own."""

from __future__ import annotations

from trainops._documents.origins import derive, key_in
from trainops._documents.paths import Json, map_at
from trainops._k8s.versions import Version
from trainops._migrate.mpi import plan_mpi
from trainops._migrate.notes import Conversion, Note, picked, refusal
from trainops._migrate.ranks import plan_ranks
from trainops._migrate.run_policy import with_run_policy
from trainops._migrate.shapes import API_VERSION
from trainops._migrate.variables import literal_notes
from trainops._predict.training_operator.roles import Job, read_job


def convert_job(body: Json, trainer: Version) -> Conversion:
    """`body` is one that its operator would run."""
    job = read_job(body)
    obstacle = _obstacle(job)
    if obstacle:
        return Conversion({}, {}, [obstacle])
    notes = [note for role in job.roles.values() for note in literal_notes(job, role)]
    plan = plan_mpi(job, trainer, notes) if job.framework.kind == "MPIJob" else plan_ranks(job, trainer, notes)
    metadata = map_at(body, "metadata")
    source = metadata.get("name") or metadata["generateName"]
    name = derive(f"{source.rstrip('-')}-runtime", source)
    runtime = {
        "apiVersion": API_VERSION,
        "kind": "TrainingRuntime",
        "metadata": {
            "name": name,
            **picked(metadata, "namespace"),
            "labels": {"trainer.kubeflow.org/framework": plan.framework},
        },
        "spec": {"mlPolicy": plan.ml_policy, "template": {"spec": plan.job_set}},
    }
    train_job = {
        key_in(body, "apiVersion"): API_VERSION,
        key_in(body, "kind"): "TrainJob",
        **picked(body, "metadata"),
        key_in(body, "spec"): {"runtimeRef": {"kind": "TrainingRuntime", "name": name}, "trainer": plan.trainer},
    }
    return with_run_policy(Conversion(train_job, runtime, notes), job, trainer)


def _obstacle(job: Job) -> Note | None:
    specs = ("spec", job.framework.specs)
    if job.framework.kind == "TFJob":
        message = "Trainer has no TensorFlow policy, so nothing would set `TF_CONFIG`"
        return refusal(("kind",), message, "keep the TFJob, or write a runtime that builds `TF_CONFIG` itself")
    if job.framework.kind == "MPIJob" and not ("Worker" in job.roles and job.roles["Worker"].replicas > 0):
        return refusal(specs, "Trainer runs MPI with at least one worker", "add a `Worker`, or run it as a batch Job")
    if job.size < 1 or any(role.replicas < 0 for role in job.roles.values()):
        return refusal(specs, "the job has no pods to run", "raise `replicas`")
    return None
