"""Which releases of Kubernetes, Trainer and Kueue a cluster runs."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from trainops._documents.paths import Json, list_at, map_at
from trainops._k8s.versions import Version, parse_version
from trainops._live.cluster.client import Forbidden, Server
from trainops._schema.catalog import NEWEST_TRAINER

TRAINER, KUEUE = "trainer.kubeflow.org", "kueue.x-k8s.io"
# Every release serves the same apiVersion, but each brought a field.
_FIRST_WITH = (
    ("envInjection", Version(2, 3)),
    ("runtimePatches", Version(2, 2)),
    ("podTemplateOverrides", Version(2, 1)),
    ("podSpecOverrides", Version(2, 0)),
)


def releases(server: Server, written: dict[str, Version], warnings: list[str]) -> dict[str, Version]:
    """By key of the cluster's file. Raises UsageError if Trainer is not there, as that is likely another cluster."""
    about = f"{(server.read('/version') or {}).get('gitVersion')}"
    if (kubernetes := parse_version(about)) is None:
        raise server.failure("does not give a Kubernetes version", "check the context")
    if (jobs := server.preferred(TRAINER, "TrainJob")) is None:
        raise server.failure("serves no TrainJob", "check the context, or install Kubeflow Trainer first")
    deployments: list[Json] = []
    with suppress(Forbidden):  # the other sources will do, or else say that they do not
        deployments = server.items("/apis/apps/v1/deployments")
    trainer = _of_controller(deployments, r"trainer[\w-]*-controller-manager", 2)
    trainer = trainer or _of_fields(server, jobs.api_version, written.get("trainer"))
    if trainer is None:
        raise server.failure("does not show its release of Trainer", "write `trainer` in the cluster's file")
    found = {"kubernetes": kubernetes, "trainer": trainer}
    if server.preferred(KUEUE, "ClusterQueue"):
        if kueue := _of_controller(deployments, "kueue", 0):
            found["kueue"] = kueue
        elif "kueue" in written:
            found["kueue"] = written["kueue"]
            warnings.append("Kueue's Deployment is not in view, so `kueue` stays as written, unchecked")
        else:
            warnings.append("Kueue's Deployment is not in view, so the newest release is assumed; write `kueue`")
    return found


def _of_controller(deployments: list[Json], image: str, major: int) -> Version | None:
    """A vendor's build has its own numbers, which `major` tells apart."""

    def claims(deployment: Json) -> Iterator[str]:
        for container in list_at(deployment, "spec", "template", "spec", "containers"):
            if match := re.fullmatch(rf"(?:.*/)?{image}(?::([^@/]+))?(?:@.*)?", container.get("image", "")):
                yield match[1] or ""
                yield map_at(deployment, "metadata", "labels").get("app.kubernetes.io/version", "")

    versions = (parse_version(text) for each in deployments for text in claims(each))
    return next((each for each in versions if each and each.major == major), None)


def _of_fields(server: Server, api_version: str, written: Version | None) -> Version | None:
    """Every user may read the published schema. It cannot tell the newest release that we know from a later one."""
    text = json.dumps(server.get(f"/openapi/v3/apis/{api_version}").body)
    found = next((version for field, version in _FIRST_WITH if f'"{field}":' in text), None)
    return written if found is None or (written and written > found == NEWEST_TRAINER) else found
