"""What several frameworks share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from trainops._documents.origins import derive
from trainops._documents.paths import Json
from trainops._documents.resources import Fault
from trainops._predict.apiserver.encoding import job_env
from trainops._predict.trainer.jobset_builder import Draft, upsert

PORT = 29500


def head(draft: Draft, suffix: str = "") -> str:
    """The address that Trainer gives for the first pod, whatever its job and subdomain are really called."""
    return derive(f"{draft.name}-node-0-0.{draft.name}{suffix}", draft.name)


def variable(name: str, value: str) -> Json:
    return {"name": name, "value": value}


def rank(name: str) -> Json:
    path = "metadata.annotations['batch.kubernetes.io/job-completion-index']"
    return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}


def add_job_env(draft: Draft, container: Json | None) -> None:
    if container is not None and "env" in draft.trainer:
        upsert(container, "env", job_env(draft.trainer["env"]))


def open_port(draft: Draft, container: Json) -> None:
    """The rendezvous port takes the place of the first that has its number, or that has no name either."""
    ports = list(container.get("ports", ()))
    same = (place for place, port in enumerate(ports) if "name" not in port or port["containerPort"] == PORT)
    place = next(same, len(ports))
    ports[place : place + 1] = [draft.own({"containerPort": PORT, "protocol": "TCP"})]
    container["ports"] = ports


def reserved_env(draft: Draft, remedies: Mapping[str, str]) -> Iterator[Fault]:
    """`remedies` has each reserved name, and what to set in its place, if anything."""
    for index, item in enumerate(draft.trainer.get("env", ())):
        if (name := item["name"]) in remedies:
            message = f"Trainer sets `{name}` itself, and refuses a job that does"
            remedy = f"remove it, and set `{remedies[name]}`" if remedies[name] else "remove it"
            yield draft.refusal("reserved-env", message, remedy, "trainer", "env", index, "name")
