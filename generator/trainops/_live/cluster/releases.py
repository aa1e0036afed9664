"""Which releases of Kubernetes, Trainer and Kueue a cluster runs."""

from __future__ import annotations

import json
import re
from contextlib import suppress

from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._k8s.kinds import KUEUE, TRAINER
from trainops._k8s.versions import Version, parse_version
from trainops._live.cluster.client import Forbidden, Server
from trainops._predict.model.releases import RELEASES


def releases(server: Server, written: dict[str, Version], warnings: list[str]) -> dict[str, Version]:
    """By key of the cluster's file. Raises UsageError if Trainer is not there, as that is likely another cluster."""
    kubernetes = parse_version(str(dig(server.read("/version"), "gitVersion")))
    if kubernetes is None:
        raise server.failure("does not give a Kubernetes version", "check the context")
    jobs = server.preferred(TRAINER, "TrainJob")
    if jobs is None:
        raise server.failure("serves no TrainJob", "check the context, or install Kubeflow Trainer first")
    deployments: list[Json] = []
    with suppress(Forbidden):  # the other sources will do, or else say that they do not
        deployments = server.items("/apis/apps/v1/deployments")
    trainer = _controller_version(deployments, r"trainer[\w-]*-controller-manager", major=2)
    trainer = trainer or _trainer_from_schema(server, jobs.api_version, written.get("trainer"))
    if trainer is None:
        raise server.failure("does not show its release of Trainer", "write `trainer` in the cluster's file")
    found = {"kubernetes": kubernetes, "trainer": trainer}
    if server.preferred(KUEUE, "ClusterQueue"):
        kueue = _controller_version(deployments, "kueue", major=0)
        if kueue:
            found["kueue"] = kueue
        elif "kueue" in written:
            found["kueue"] = written["kueue"]
            warnings.append("Kueue's Deployment is not in view, so `kueue` stays as written, unchecked")
        else:
            warnings.append("Kueue's Deployment is not in view, so the newest release is assumed; write `kueue`")
    return found


def _controller_version(deployments: list[Json], image: str, major: int) -> Version | None:
    """From the image's tag, or else the Deployment's label. `major` rules out a vendor's own numbering."""
    for deployment in deployments:
        label = map_at(deployment, "metadata", "labels").get("app.kubernetes.io/version", "")
        for container in list_at(deployment, "spec", "template", "spec", "containers"):
            match = re.fullmatch(rf"(?:.*/)?{image}(?::(?P<tag>[^@/]+))?(?:@.*)?", container.get("image", ""))
            if not match:
                continue
            for text in (match["tag"] or "", label):
                version = parse_version(text)
                if version and version.major == major:
                    return version
    return None


def _trainer_from_schema(server: Server, api_version: str, written: Version | None) -> Version | None:
    """Every user may read the published schema. All releases serve one apiVersion, but each brought a field."""
    schema = json.dumps(server.get(f"/openapi/v3/apis/{api_version}").body)
    candidates = [release for release in RELEASES if f'"{release.telltale_field}":' in schema]
    if not candidates:
        return written
    newest = candidates[-1]
    if newest is RELEASES[-1] and written:  # a release later than any that we know looks the same
        return max(written, newest.version)
    return newest.version
