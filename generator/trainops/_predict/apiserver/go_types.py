"""What the Go types say and their schemas do not: which zero values are written, and which fields always are.

The tables go by the name of the Go type. Go leaves a zero value out unless the field is mandatory or a pointer.
"""

from __future__ import annotations

from functools import cache
from typing import Any

from trainops._documents.paths import Json, Path
from trainops._k8s.versions import Version
from trainops._schema.catalog import NEWEST_KUBERNETES, NEWEST_TRAINER, schemas_for
from trainops._schema.nodes import Node

# Few strings and lists are pointers. These are, or else lack `omitempty`.
_KEPT_IF_EMPTY = {
    "AppArmorProfile": ("localhostProfile",),
    "AzureDiskVolumeSource": ("cachingMode", "fsType", "kind"),
    "CSIVolumeSource": ("fsType",),
    "ClusterTrustBundleProjection": ("name", "signerName"),
    "Container": ("restartPolicy",),
    "DatasetInitializer": ("storageUri",),
    "GRPCAction": ("service",),
    "HostPathVolumeSource": ("type",),
    "JobSetSpec": ("managedBy",),
    "JobSpec": ("completionMode", "managedBy", "podReplacementPolicy"),
    "Lifecycle": ("stopSignal",),
    "ModelInitializer": ("storageUri",),
    "PersistentVolumeClaimSpec": ("storageClassName", "volumeAttributesClassName", "volumeMode"),
    "PersistentVolumeSpec": ("volumeAttributesClassName", "volumeMode"),
    "PodDNSConfigOption": ("value",),
    "PodFailurePolicyOnExitCodesRequirement": ("containerName",),
    "PodFailurePolicyOnPodConditionsPattern": ("status",),
    "PodResourceClaim": ("resourceClaimName", "resourceClaimTemplateName"),
    "PodSecurityContext": ("fsGroupChangePolicy", "seLinuxChangePolicy", "supplementalGroupsPolicy"),
    "PodSpec": ("hostnameOverride", "preemptionPolicy", "runtimeClassName"),
    "PodSpecOverride": ("serviceAccountName",),
    "PodSpecPatch": ("schedulerName", "serviceAccountName"),
    "PodTemplateSpecOverride": ("serviceAccountName",),
    "ProjectedVolumeSource": ("sources",),
    "RuntimeRef": ("apiGroup", "kind"),
    "SeccompProfile": ("localhostProfile",),
    "SecurityContext": ("procMount",),
    "TopologySpreadConstraint": ("nodeAffinityPolicy", "nodeTaintsPolicy"),
    "TrainJobSpec": ("managedBy",),
    "Trainer": ("image",),
    "TypedLocalObjectReference": ("apiGroup",),
    "TypedObjectReference": ("apiGroup", "namespace"),
    "VolumeMount": ("mountPropagation", "recursiveReadOnly"),
    "WindowsSecurityContextOptions": ("gmsaCredentialSpec", "gmsaCredentialSpecName", "runAsUserName"),
}
# Go keeps these if they are empty, though that is their default. A new job is written without them.
EMPTY_DEFAULTS = {"HostPathVolumeSource": "type"}

# Most flags and numbers are pointers. These are not.
_OMITTED_IF_ZERO = {
    "AWSElasticBlockStoreVolumeSource": ("partition",),
    "Container": ("stdin", "stdinOnce", "tty"),
    "ContainerPort": ("hostPort",),
    "Coordinator": ("jobIndex", "podIndex"),
    "DaemonSetSpec": ("minReadySeconds",),
    "DeploymentSpec": ("paused", "minReadySeconds"),
    "EphemeralContainer": ("stdin", "stdinOnce", "tty"),
    "FailurePolicy": ("maxRestarts",),
    "GCEPersistentDiskVolumeSource": ("partition",),
    "ISCSIVolumeSource": ("chapAuthDiscovery", "chapAuthSession"),
    "PodSpec": ("hostNetwork", "hostPID", "hostIPC"),
    "PriorityClass": ("globalDefault",),
    "Probe": ("initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"),
    "ReplicatedJob": ("replicas",),
    "ScaleIOVolumeSource": ("sslEnabled",),
    "ServicePort": ("nodePort", "targetPort"),
    "ServiceSpec": ("publishNotReadyAddresses",),
    "StatefulSetSpec": ("minReadySeconds",),
    "TrainJobSpec": ("activeDeadlineSeconds",),
}
# Mounts and some twenty volume sources have `readOnly`. It is a pointer only in these.
_READ_ONLY_POINTERS = ("AzureDiskVolumeSource", "CSIVolumeSource")

# A quantity that is no pointer is written even if it was absent.
ZERO_QUANTITIES: dict[str, Json] = {"ResourceFieldSelector": {"divisor": "0"}}
# So is a struct, and so are these few others.
ALWAYS_WRITTEN: dict[str, Json] = ZERO_QUANTITIES | {
    "Container": {"resources": {}},
    "ContainerPort": {"protocol": "TCP"},
    "PersistentVolumeClaim": {"metadata": {}, "spec": {}, "status": {}},
    "PersistentVolumeClaimTemplate": {"metadata": {}},
    "PodFailurePolicyOnPodConditionsPattern": {"status": ""},
}

# Where each type that is asked for by name lies in one of Trainer's kinds.
_PLACES: dict[str, tuple[str, Path]] = {
    "TrainJob": ("TrainJob", ()),
    "ResourceFieldSelector": ("TrainJob", ("spec", "trainer", "env", 0, "valueFrom", "resourceFieldRef")),
    "JobSetTemplateSpec": ("TrainingRuntime", ("spec", "template")),
    "ReplicatedJob": ("TrainingRuntime", ("spec", "template", "spec", "replicatedJobs", 0)),
    "JobTemplateSpec": ("TrainingRuntime", ("spec", "template", "spec", "replicatedJobs", 0, "template")),
}


@cache
def trainer_type(name: str, trainer: Version = NEWEST_TRAINER) -> Node:
    """A type as that release of Trainer was compiled with it, whatever CRD the cluster has."""
    kind_name, path = _PLACES[name]
    kind = schemas_for(NEWEST_KUBERNETES, trainer).kind("trainer.kubeflow.org/v1alpha1", kind_name)
    node = kind.root.at(path) if kind else None
    assert node is not None
    return node


def is_omitted(struct: Node, key: str, value: Any) -> bool:
    """Whether Go leaves this field of `struct` out. A value of the wrong type is for the schema check to report."""
    field = struct.fields.get(key)
    if value or field is None or field.mandatory or value == field.default:
        return False
    if isinstance(value, bool):
        if key == "readOnly":
            return struct.name not in _READ_ONLY_POINTERS
        return field.type == "boolean" and key in _OMITTED_IF_ZERO.get(struct.name, ())
    if isinstance(value, int | float):
        return field.type != "boolean" and key in _OMITTED_IF_ZERO.get(struct.name, ())
    if isinstance(value, dict):
        return field.values is not None  # a map, and not a struct
    has_its_type = (value == "" and field.type == "string") or (value == [] and field.type == "array")
    return has_its_type and key not in _KEPT_IF_EMPTY.get(struct.name, ())
