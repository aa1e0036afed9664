"""Which releases of Kubernetes, Trainer and Kueue a cluster runs."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._documents.reader import parse
from trainops._findings import InputError
from trainops._k8s.feature_gates import gates_turned_on, parse_gates
from trainops._k8s.kinds import KUEUE, TRAINER
from trainops._k8s.versions import Version, parse_patch, parse_version
from trainops._live.cluster.client import Forbidden, Server
from trainops._predict.model.releases import RELEASES

_TRAINER_IMAGE = r"trainer[\w-]*-controller-manager"


class Releases(NamedTuple):
    versions: dict[str, str]  # by key of the cluster's file
    trainer_gates: frozenset[str] | None  # None if they cannot be read


class _Controller(NamedTuple):
    deployment: Json
    container: Json
    version: str | None  # as its image or its label spells it


def releases(server: Server, written: dict[str, str], warnings: list[str]) -> Releases:
    """Raises UsageError if Trainer is not there, as that is likely another cluster."""
    kubernetes = parse_version(str(dig(server.read("/version"), "gitVersion")))
    if kubernetes is None:
        raise server.failure("does not give a Kubernetes version", "check the context")
    jobs = server.preferred(TRAINER, "TrainJob")
    if jobs is None:
        raise server.failure("serves no TrainJob", "check the context, or install Kubeflow Trainer first")
    deployments: list[Json] = []
    with suppress(Forbidden):  # the other sources will do, or else say that they do not
        deployments = server.items("/apis/apps/v1/deployments")

    controller = _controller(deployments, _TRAINER_IMAGE, major=2)
    trainer = parse_version(controller.version or "") if controller else None
    trainer = trainer or _trainer_from_schema(server, jobs.api_version, parse_version(written.get("trainer", "")))
    if trainer is None:
        raise server.failure("does not show its release of Trainer", "write `trainer` in the cluster's file")
    versions = {"kubernetes": f"{kubernetes}", "trainer": f"{trainer}"}
    if server.preferred(KUEUE, "ClusterQueue") and (kueue := _kueue(deployments, written.get("kueue"), warnings)):
        versions["kueue"] = kueue
    return Releases(versions, _feature_gates(server, controller, warnings) if controller else None)


def _kueue(deployments: list[Json], written: str | None, warnings: list[str]) -> str | None:
    """With its patch number, since patch releases differ in how they start a job."""
    controller = _controller(deployments, "kueue", major=0)
    if controller and controller.version:
        version, patch = parse_version(controller.version), parse_patch(controller.version)
        return f"{version}" if patch is None else f"{version}.{patch}"
    if written:
        warnings.append("Kueue's Deployment is not in view, so `kueue` stays as written, unchecked")
    else:
        warnings.append("Kueue's Deployment is not in view, so its release is assumed; write `kueue`")
    return written


def _controller(deployments: list[Json], image: str, major: int) -> _Controller | None:
    """`major` rules out a vendor's own numbering."""
    unnumbered = None
    for deployment in deployments:
        label = map_at(deployment, "metadata", "labels").get("app.kubernetes.io/version", "")
        for container in list_at(deployment, "spec", "template", "spec", "containers"):
            match = re.fullmatch(rf"(?:.*/)?{image}(?::(?P<tag>[^@/]+))?(?:@.*)?", container.get("image", ""))
            if not match:
                continue
            unnumbered = _Controller(deployment, container, None)
            for text in (match["tag"] or "", label):
                version = parse_version(text)
                if version and version.major == major:
                    return _Controller(deployment, container, text)
    return unnumbered


def _feature_gates(server: Server, controller: _Controller, warnings: list[str]) -> frozenset[str] | None:
    """From the configuration file that the controller mounts, and then from its flag."""
    gates: dict[str, object] = {}
    try:
        for text in _mounted_texts(server, controller.deployment):
            with suppress(InputError):  # a file that is no YAML
                gates |= map_at(parse(text, "<configuration>").documents, 0, "featureGates")
    except Forbidden:
        warnings.append("reading Trainer's configuration is forbidden, so `trainerFeatureGates` stays as written")
        return None
    words = " ".join([*list_at(controller.container, "command"), *list_at(controller.container, "args")])
    for listed in re.findall(r"-feature-gates[= ](\S+)", words):
        with suppress(ValueError):  # the controller would not start
            gates |= parse_gates(listed)
    return gates_turned_on(gates)


def _mounted_texts(server: Server, deployment: Json) -> Iterator[str]:
    namespace = dig(deployment, "metadata", "namespace")
    for volume in list_at(deployment, "spec", "template", "spec", "volumes"):
        if name := dig(volume, "configMap", "name"):
            yield from map_at(server.read(f"/api/v1/namespaces/{namespace}/configmaps/{name}"), "data").values()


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
