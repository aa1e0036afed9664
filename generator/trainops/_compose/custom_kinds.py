"""Where pods, images and names lie in the custom kinds that trainops knows. kustomize reaches none of these."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from trainops._compose.builtin_kinds import GROUPS, POD_REFERENCES
from trainops._compose.field_specs import Field, Reference, Steps, split
from trainops._compose.objects import Entry, text_of
from trainops._documents.paths import Json, Path, map_at
from trainops._k8s.kinds import (
    BUILT_IN_WORKLOADS,
    EXPERIMENT,
    JOB,
    JOBSET,
    JOBSET_TEMPLATES,
    KUBEFLOW,
    KUEUE,
    PIPELINES,
    RUNTIMES,
    WORKLOAD_KINDS,
    GroupKind,
    kind_names,
)
from trainops._k8s.kinds import TRAIN_JOB as TRAIN_JOB
from trainops._k8s.kinds import TRAINER as TRAINER
from trainops._k8s.pods import CONTAINER_LISTS
from trainops._schema.catalog import Schemas
from trainops._schema.nodes import Node

RUNTIME_KINDS = kind_names(RUNTIMES)


class Anatomy(NamedTuple):
    templates: tuple[str, ...] = ()  # of pods, with `metadata` and `spec`
    pod_patches: tuple[str, ...] = ()  # parts of a pod's `spec`
    containers: tuple[str, ...] = ()  # containers outside a pod, and their like
    images: tuple[str, ...] = ()
    names: tuple[tuple[str, str], ...] = ()  # the path of a name, and the kind that it names
    embeds: str = ""  # another object
    embedded_kind: tuple[str, str] | None = None  # for one that does not state it

    @property
    def pods(self) -> tuple[str, ...]:
        return (*(f"{template}/spec" for template in self.templates), *self.pod_patches)


class Part(NamedTuple):
    """An object of a known custom kind, or a job inside one."""

    path: Path
    kind: tuple[str, str]
    anatomy: Anatomy


_INITIALIZERS = ("spec/initializer/dataset", "spec/initializer/model")
_FLAVORS = ("spec/resourceGroups/flavors/name", "ResourceFlavor")
_EXECUTORS = "spec/platformSpec/platforms/kubernetes/deploymentSpec/executors/*"
_RUNTIME = Anatomy(names=(("spec/podGroupPolicy/volcano/priorityClassName", "PriorityClass"),))
_TRAINING_OPERATOR_JOB = Anatomy(names=(("spec/runPolicy/schedulingPolicy/priorityClass", "PriorityClass"),))


def _in_executors(holder: str, key: str, parameter: str, kind: str) -> tuple[tuple[str, str], ...]:
    """The compiler writes each name twice: in an older field, and as a constant parameter."""
    return (f"{_EXECUTORS}/{holder}/{key}", kind), (f"{_EXECUTORS}/{holder}/{parameter}/runtimeValue/constant", kind)


# What a kind has besides its pod templates, which are in `WORKLOAD_KINDS`.
_BESIDES_TEMPLATES: dict[GroupKind, Anatomy] = {
    **{kind: _TRAINING_OPERATOR_JOB for kind in WORKLOAD_KINDS if kind[0] == KUBEFLOW},
    TRAIN_JOB: Anatomy(
        pod_patches=(
            f"spec/runtimePatches/trainingRuntimeSpec/template/{JOBSET_TEMPLATES}/spec",
            "spec/podTemplateOverrides/spec",
            "spec/podSpecOverrides",
        ),
        containers=("spec/trainer", *_INITIALIZERS),
        images=("spec/trainer/image",),
        names=(
            *(("spec/runtimeRef/name", kind) for kind in RUNTIME_KINDS),
            *((f"{each}/secretRef/name", "Secret") for each in _INITIALIZERS),
        ),
    ),
    **{(TRAINER, kind): _RUNTIME for kind in RUNTIME_KINDS},
    (TRAINER, "OptimizationJob"): Anatomy(embeds="spec/trainJobTemplate", embedded_kind=TRAIN_JOB),
    JOBSET: Anatomy(names=(("spec/volumeClaimPolicies/templates/spec/storageClassName", "StorageClass"),)),
    EXPERIMENT: Anatomy(
        containers=("spec/metricsCollectorSpec/collector/customCollector",),
        images=("spec/metricsCollectorSpec/collector/customCollector/image",),
        names=(("spec/trialTemplate/configMap/configMapName", "ConfigMap"),),
        embeds="spec/trialTemplate/trialSpec",
    ),
    (KUEUE, "LocalQueue"): Anatomy(names=(("spec/clusterQueue", "ClusterQueue"),)),
    (KUEUE, "ClusterQueue"): Anatomy(
        names=(
            _FLAVORS,
            ("spec/cohortName", "Cohort"),
            ("spec/cohort", "Cohort"),
            ("spec/admissionChecks", "AdmissionCheck"),
            ("spec/admissionChecksStrategy/admissionChecks/name", "AdmissionCheck"),
            ("spec/admissionChecksStrategy/admissionChecks/onFlavors", "ResourceFlavor"),
        )
    ),
    (KUEUE, "Cohort"): Anatomy(names=(_FLAVORS, ("spec/parentName", "Cohort"))),
    (KUEUE, "ResourceFlavor"): Anatomy(names=(("spec/topologyName", "Topology"),)),
    (PIPELINES, "PipelineVersion"): Anatomy(
        images=("spec/pipelineSpec/deploymentSpec/executors/*/container/image",),
        names=(
            ("spec/pipelineName", "Pipeline"),
            *_in_executors("pvcMount", "constant", "pvcNameParameter", "PersistentVolumeClaim"),
            *_in_executors("secretAsEnv", "secretName", "secretNameParameter", "Secret"),
            *_in_executors("secretAsVolume", "secretName", "secretNameParameter", "Secret"),
            *_in_executors("imagePullSecret", "secretName", "secretNameParameter", "Secret"),
            *_in_executors("configMapAsEnv", "configMapName", "configMapNameParameter", "ConfigMap"),
            *_in_executors("configMapAsVolume", "configMapName", "configMapNameParameter", "ConfigMap"),
        ),
    ),
}


def _anatomy(kind: GroupKind) -> Anatomy | None:
    """None for a built-in or unknown kind."""
    row = WORKLOAD_KINDS.get(kind)
    if row is None:
        return _BESIDES_TEMPLATES.get(kind)
    if kind in BUILT_IN_WORKLOADS:
        return None
    return _BESIDES_TEMPLATES.get(kind, Anatomy())._replace(templates=row.pod_templates)


_EMBEDDED_ONLY = {JOB: Anatomy(templates=WORKLOAD_KINDS[JOB].pod_templates)}

_QUEUE_LABELS = (
    ("metadata/labels/kueue.x-k8s.io\\/queue-name", "LocalQueue"),
    ("metadata/labels/kueue.x-k8s.io\\/priority-class", "WorkloadPriorityClass"),
)
_MORE_IN_PODS = {
    "Secret": (
        "volumes/csi/nodePublishSecretRef/name",
        "volumes/azureFile/secretName",
        *(
            f"volumes/{source}/secretRef/name"
            for source in ("cephfs", "cinder", "flexVolume", "iscsi", "rbd", "scaleIO", "storageos")
        ),
    ),
    "ServiceAccount": ("serviceAccount",),
    "StorageClass": ("volumes/ephemeral/volumeClaimTemplate/spec/storageClassName",),
    "RuntimeClass": ("runtimeClassName",),
    "ResourceClaim": ("resourceClaims/resourceClaimName",),
    "ResourceClaimTemplate": ("resourceClaims/resourceClaimTemplateName",),
}
_GROUPS = {
    **GROUPS,
    **dict.fromkeys(RUNTIME_KINDS, TRAINER),
    **dict.fromkeys(("LocalQueue", "ClusterQueue", "Cohort", "ResourceFlavor", "Topology", "AdmissionCheck"), KUEUE),
    "WorkloadPriorityClass": KUEUE,
    "Pipeline": PIPELINES,
}
_DEEPEST_TEMPLATE = 8


def parts_of(entry: Entry, schemas: Schemas) -> list[Part]:
    """None for a built-in or unknown kind."""
    id = entry.id
    kind = (id.group, id.kind)
    anatomy = _anatomy(kind)
    if anatomy is None:
        schema = schemas.kind(f"{id.group}/{id.version}", id.kind) if kind in schemas.supplied else None
        return [Part((), kind, _from_schema(schema.root))] if schema else []
    parts = [Part((), kind, anatomy)]
    if anatomy.embeds and (inner := map_at(entry.body, *split(anatomy.embeds))):
        inner_kind = anatomy.embedded_kind or _kind_of(inner)
        if inner_anatomy := _anatomy(inner_kind) or _EMBEDDED_ONLY.get(inner_kind):
            parts.append(Part(split(anatomy.embeds), inner_kind, inner_anatomy))
    return parts


def _kind_of(body: Json) -> tuple[str, str]:
    return text_of(body.get("apiVersion")).rpartition("/")[0], text_of(body.get("kind"))


@lru_cache(maxsize=256)
def _from_schema(root: Node) -> Anatomy:
    return Anatomy(templates=tuple("/".join(steps) for steps in _templates_in(root.fields.get("spec"), ("spec",))))


def _templates_in(node: Node | None, steps: Steps) -> Iterator[Steps]:
    """A CRD's pod templates are told by their shape."""
    if node is None or len(steps) > _DEEPEST_TEMPLATE:
        return
    if node.items:
        yield from _templates_in(node.items, (*steps[:-1], steps[-1].removesuffix("[]") + "[]"))
    elif node.values:
        yield from _templates_in(node.values, (*steps, "*"))
    elif "metadata" in node.fields and node.at(("spec", "containers", 0, "image")):
        yield steps
    else:
        for name, field in node.fields.items():
            yield from _templates_in(field, (*steps, name.replace("/", "\\/")))


@cache
def references_of(anatomy: Anatomy) -> tuple[Reference, ...]:
    names = [*anatomy.names, *_QUEUE_LABELS]
    for table in (POD_REFERENCES, _MORE_IN_PODS):
        for kind, paths in table.items():
            names += [(f"{pod}/{path}", kind) for pod in anatomy.pods for path in paths]
            in_container = [path.removeprefix("containers/") for path in paths if path.startswith("containers/")]
            names += [(f"{container}/{path}", kind) for container in anatomy.containers for path in in_container]
    return tuple(
        Reference(
            Field(split(path)),
            kind,
            _GROUPS.get(kind, ""),
            default_kind=RUNTIME_KINDS[0] if kind in RUNTIME_KINDS else None,
            namespace_key="configMapNamespace" if path.endswith("trialTemplate/configMap/configMapName") else "",
        )
        for path, kind in names
    )


@cache
def images_of(anatomy: Anatomy) -> tuple[Steps, ...]:
    return tuple(map(split, anatomy.images))


@cache
def pods_of(anatomy: Anatomy) -> tuple[Steps, ...]:
    return tuple(map(split, anatomy.pods))


def containers_of(anatomy: Anatomy) -> list[str]:
    return [*anatomy.containers, *(f"{pod}/{each}" for pod in anatomy.pods for each in CONTAINER_LISTS)]
