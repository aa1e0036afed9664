"""The gate `TrainJobStatus`: what the trainer's containers need to report their progress to Trainer."""

from __future__ import annotations

from trainops._documents.paths import Json
from trainops._predict.model.releases import STATUS_GATE
from trainops._predict.trainer.jobset_builder import JobSetBuilder, attributed, upsert
from trainops._predict.trainer.plugins.common import variable

_SERVER = "https://kubeflow-trainer-controller-manager.kubeflow-system.svc:10443"  # as the chart installs it
_VOLUME = "kubeflow-trainer-token"
_FOLDER = "/var/run/secrets/kubeflow/trainer"
_CERTIFICATE_SUFFIX = "-tls-config"


def apply(builder: JobSetBuilder) -> None:
    if STATUS_GATE not in builder.release.gates_on:
        return
    builder.add_object("ConfigMap", _CERTIFICATE_SUFFIX, {"data": {"ca.crt": ""}})
    job = builder.trainer_job
    if job is None:
        return
    status = f"trainer.kubeflow.org/v1alpha1/namespaces/{builder.namespace}/trainjobs/{builder.name}/status"
    env = [
        variable("KUBEFLOW_TRAINER_SERVER_URL", f"{_SERVER}/apis/{status}"),
        variable("KUBEFLOW_TRAINER_SERVER_CA_CERT", f"{_FOLDER}/ca.crt"),
        variable("KUBEFLOW_TRAINER_SERVER_TOKEN", f"{_FOLDER}/token"),
    ]
    mount = {"name": _VOLUME, "mountPath": _FOLDER, "readOnly": True}
    for name in job.container_names():
        container = job.container(name)
        assert container is not None
        upsert(container, "env", attributed(env, job.step))
        upsert(container, "volumeMounts", [attributed(mount, job.step)], "mountPath")
    upsert(job.pod, "volumes", [attributed(_volume(builder, status), job.step)])


def _volume(builder: JobSetBuilder, audience: str) -> Json:
    token = {"audience": audience, "expirationSeconds": 3600, "path": "token"}
    certificate = {"name": builder.name_with(_CERTIFICATE_SUFFIX), "items": [{"key": "ca.crt", "path": "ca.crt"}]}
    return {"name": _VOLUME, "projected": {"sources": [{"serviceAccountToken": token}, {"configMap": certificate}]}}
