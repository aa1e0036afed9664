"""The kinds of v1 job as a table, and one job's roles with the operator's defaults."""

from __future__ import annotations

from typing import NamedTuple

from trainops._documents.paths import Json, Path, dig, list_at, map_at


class Framework(NamedTuple):
    kind: str
    specs: str  # the field that maps each role to its replicas
    roles: tuple[str, ...]  # empty: any name will do
    container: str = ""  # every role must have it; for MPI the first container counts, whatever its name
    port_name: str = ""
    port: int = 0
    restart: str = "Never"


_FRAMEWORKS = (
    Framework(
        "PyTorchJob", "pytorchReplicaSpecs", ("Master", "Worker"), "pytorch", "pytorchjob-port", 23456, "OnFailure"
    ),
    Framework("JAXJob", "jaxReplicaSpecs", ("Worker",), "jax", "jaxjob-port", 6666),
    Framework("XGBoostJob", "xgbReplicaSpecs", ("Master", "Worker"), "xgboost", "xgboostjob-port", 9999),
    Framework("TFJob", "tfReplicaSpecs", (), "tensorflow", "tfjob-port", 2222),
    Framework("MPIJob", "mpiReplicaSpecs", ("Launcher", "Worker")),
)
FRAMEWORKS = {each.kind: each for each in _FRAMEWORKS}


class Role(NamedTuple):
    name: str
    path: Path  # of its entry in the job
    replicas: int
    restart: str
    template: Json
    main: int | None  # the index of the container that trains

    @property
    def containers(self) -> list[Json]:
        return list_at(self.template, "spec", "containers")

    @property
    def container(self) -> Json:
        return {} if self.main is None else self.containers[self.main]


class Job(NamedTuple):
    body: Json
    framework: Framework
    roles: dict[str, Role]

    @property
    def spec(self) -> Json:
        return map_at(self.body, "spec")

    @property
    def name(self) -> str:
        """With `generateName`, a name of the length that the server will make."""
        metadata = map_at(self.body, "metadata")
        return f"{metadata.get('name') or format(metadata.get('generateName', ''))[:58] + 'xxxxx'}"

    @property
    def size(self) -> int:
        return sum(role.replicas for role in self.roles.values())

    @property
    def mpi_operator(self) -> bool:
        """Two operators serve a kind named MPIJob, and they differ in much."""
        return self.body.get("apiVersion") == "kubeflow.org/v2beta1"

    def port(self, role: Role) -> int:
        ports = list_at(role.container, "ports")
        named = (dig(port, "containerPort") for port in ports if dig(port, "name") == self.framework.port_name)
        return next(named, None) or self.framework.port

    def host(self, role: str, index: int) -> str:
        return f"{self.name}-{role.lower()}-{index}"


def read_job(body: Json) -> Job:
    """`body` is of a kind in `FRAMEWORKS`."""
    job = Job(body, FRAMEWORKS[body["kind"]], {})
    specs = map_at(body, "spec", job.framework.specs)
    roles = {name: _role(job, name, map_at(specs, name)) for name in sorted(specs)}
    return job._replace(roles=roles)


def _role(job: Job, name: str, entry: Json) -> Role:
    framework, template = job.framework, map_at(entry, "template")
    containers = list_at(template, "spec", "containers")
    wanted = (index for index, each in enumerate(containers) if framework.container in ("", dig(each, "name")))
    replicas = entry.get("replicas")
    if not isinstance(replicas, int):
        replicas = 0 if framework.kind == "MPIJob" and name == "Worker" else 1
    default = "OnFailure" if job.mpi_operator and name == "Launcher" else framework.restart
    restart = entry.get("restartPolicy") or default
    return Role(name, ("spec", framework.specs, name), replicas, restart, template, next(wanted, None))
