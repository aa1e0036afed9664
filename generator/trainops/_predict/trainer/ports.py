"""What Trainer does to a container's ports."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from trainops._documents.paths import Json
from trainops._documents.resources import Fault, Resource
from trainops._predict.model.releases import Release
from trainops._predict.trainer.jobset_builder import JobSetBuilder

RENDEZVOUS_PORT = 29500


class _Clash(NamedTuple):
    place: int  # of the later port
    field: str
    what: str
    remedy: str


def open_rendezvous_port(builder: JobSetBuilder, container: Json) -> None:
    rendezvous = builder.from_framework({"containerPort": RENDEZVOUS_PORT, "protocol": "TCP"})
    ports = container["ports"] = list(container.get("ports", ()))
    for place, port in enumerate(ports):
        if _gives_way(port, builder.release):
            ports[place] = rendezvous
            return
    ports.append(rendezvous)


def _gives_way(port: Json, release: Release) -> bool:
    """Whether Trainer takes a port for the rendezvous port, which has no name."""
    has_its_number = bool(port["containerPort"] == RENDEZVOUS_PORT)
    if release.keeps_unnamed_ports:
        return has_its_number and port.get("protocol", "TCP") == "TCP"
    return has_its_number or "name" not in port


def port_faults(builder: JobSetBuilder, jobset: Resource) -> Iterator[Fault]:
    """Trainer merges a container's ports into themselves, and takes two for the same if name or number is."""
    if builder.release.keeps_unnamed_ports:
        return  # what it takes for the same, Kubernetes refuses anyway
    fields = ["containers"]
    if builder.release.rewrites_init_ports:
        fields.append("initContainers")
    for job in builder.jobs:
        for field in fields:
            for index, container in enumerate(job.pod.get(field, ())):
                clash = _first_clash(container.get("ports", []))
                if clash is None:
                    continue
                message = f"the container `{container['name']}` has {clash.what}, which Trainer turns into duplicates"
                path = (*job.pod_path, field, index, "ports", clash.place, clash.field)
                yield Fault(message, clash.remedy, jobset, path, "colliding-ports", "stuck")


def _first_clash(ports: list[Json]) -> _Clash | None:
    names, numbers = set(), set()
    for place, port in enumerate(ports):
        name, number = port.get("name"), port.get("containerPort")
        if name in names and name is None:
            return _Clash(place, "containerPort", "two ports without a name", "give each port a name")
        if name in names:
            return _Clash(place, "name", f"two ports named `{name}`", "rename one")
        if number in numbers:
            remedy = "list it once"
            if number == RENDEZVOUS_PORT:
                remedy = f"name every port: {number} takes the place of the first that has no name"
            return _Clash(place, "containerPort", f"port {number} twice", remedy)
        names.add(name)
        numbers.add(number)
    return None
