"""What several frameworks share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from trainops._documents.origins import derive
from trainops._documents.paths import Json
from trainops._documents.resources import Fault
from trainops._predict.apiserver.encoding import job_env
from trainops._predict.trainer.jobset_builder import JobSetBuilder, upsert

PORT = 29500


def head(builder: JobSetBuilder, suffix: str = "") -> str:
    """The address that Trainer gives for the first pod, whatever its job and subdomain are really called."""
    return derive(f"{builder.name}-node-0-0.{builder.name}{suffix}", builder.name)


def variable(name: str, value: str) -> Json:
    return {"name": name, "value": value}


def rank(name: str) -> Json:
    path = "metadata.annotations['batch.kubernetes.io/job-completion-index']"
    return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}


def add_job_env(builder: JobSetBuilder, container: Json | None) -> None:
    if container is not None and "env" in builder.trainer:
        upsert(container, "env", job_env(builder.trainer["env"]))


def open_port(builder: JobSetBuilder, container: Json) -> None:
    """The rendezvous port takes the place of the first that has its number, or that has no name either."""
    ports = list(container.get("ports", ()))
    same = (place for place, port in enumerate(ports) if "name" not in port or port["containerPort"] == PORT)
    place = next(same, len(ports))
    ports[place : place + 1] = [builder.own({"containerPort": PORT, "protocol": "TCP"})]
    container["ports"] = ports


def reserved_env(builder: JobSetBuilder, remedies: Mapping[str, str]) -> Iterator[Fault]:
    """`remedies` has each reserved name, and what to set in its place, if anything."""
    for index, item in enumerate(builder.trainer.get("env", ())):
        if (name := item["name"]) in remedies:
            message = f"Trainer sets `{name}` itself, and refuses a job that does"
            remedy = f"remove it, and set `{remedies[name]}`" if remedies[name] else "remove it"
            yield builder.refusal("reserved-env", message, remedy, "trainer", "env", index, "name")
