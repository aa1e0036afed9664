"""What several plugins share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from trainops._documents.origins import derive
from trainops._documents.paths import Json
from trainops._documents.resources import Fault
from trainops._predict.apiserver.encoding import job_env
from trainops._predict.trainer.jobset_builder import JobSetBuilder, upsert


def first_pod_address(builder: JobSetBuilder, suffix: str = "") -> str:
    """Trainer gives this address whatever the job and the subdomain are really called."""
    return derive(f"{builder.name}-node-0-0.{builder.name}{suffix}", builder.name)


def variable(name: str, value: str) -> Json:
    return {"name": name, "value": value}


def rank_variable(name: str) -> Json:
    path = "metadata.annotations['batch.kubernetes.io/job-completion-index']"
    return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}


def container_to_configure(builder: JobSetBuilder) -> Json | None:
    """The trainer's container, unless torch, JAX and XGBoost leave it alone for lack of `spec.trainer`."""
    if builder.has_trainer or builder.release.configures_without_trainer:
        return builder.trainer_container()
    return None


def add_job_env(builder: JobSetBuilder, container: Json) -> None:
    if "env" in builder.trainer:
        upsert(container, "env", job_env(builder.trainer["env"], builder.release.keeps_file_key_refs))


def reserved_env_refusals(builder: JobSetBuilder, reserved: Mapping[str, str | None]) -> Iterator[Fault]:
    """`reserved` has each name, and the field to set in its place, if there is one."""
    for index, item in enumerate(builder.trainer.get("env", ())):
        name = item["name"]
        if name not in reserved:
            continue
        message = f"Trainer sets `{name}` itself, and refuses a job that does"
        remedy = "remove it"
        if reserved[name]:
            remedy += f", and set `{reserved[name]}`"
        yield builder.refusal("reserved-env", message, remedy, "trainer", "env", index, "name")
