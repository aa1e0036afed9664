"""The defaults of the built-in kinds that run pods or come with a team, by the name of their Go type."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable

from trainops._documents.paths import Json, dig, map_at, put
from trainops._predict.apiserver.limit_ranger import item_defaults

_ANY_UID = "00000000-0000-0000-0000-000000000000"
_FILE_MODE = {"defaultMode": 0o644}
_CONSTANT: dict[str, Json] = {
    "PodSpec": {
        "dnsPolicy": "ClusterFirst",
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "securityContext": {},
        "terminationGracePeriodSeconds": 30,
    },
    "PodTemplateSpec": {"metadata": {}},
    "JobTemplateSpec": {"metadata": {}},
    "Container": {"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"},
    "Probe": {"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3},
    "HTTPGetAction": {"path": "/", "scheme": "HTTP"},
    "ObjectFieldSelector": {"apiVersion": "v1"},
    "HostPathVolumeSource": {"type": ""},
    "SecretVolumeSource": _FILE_MODE,
    "ConfigMapVolumeSource": _FILE_MODE,
    "DownwardAPIVolumeSource": _FILE_MODE,
    "ProjectedVolumeSource": _FILE_MODE,
    "ServiceAccountTokenProjection": {"expirationSeconds": 3600},
    "CronJobSpec": {
        "concurrencyPolicy": "Allow",
        "suspend": False,
        "successfulJobsHistoryLimit": 3,
        "failedJobsHistoryLimit": 1,
    },
    "DeploymentSpec": {"replicas": 1, "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600},
    "StatefulSetSpec": {
        "replicas": 1,
        "revisionHistoryLimit": 10,
        "podManagementPolicy": "OrderedReady",
        "serviceName": "",
        "updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"partition": 0}},
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
    },
    "DaemonSetSpec": {"revisionHistoryLimit": 10},
    "ServiceSpec": {"type": "ClusterIP", "sessionAffinity": "None", "internalTrafficPolicy": "Cluster"},
    "ServicePort": {"protocol": "TCP"},
    "PersistentVolumeClaimSpec": {"volumeMode": "Filesystem"},
    "Secret": {"type": "Opaque"},
    "Namespace": {"spec": {"finalizers": ["kubernetes"]}, "status": {"phase": "Active"}},
    "PriorityClass": {"preemptionPolicy": "PreemptLowerPriority"},
    "NetworkPolicyPort": {"protocol": "TCP"},
}


def set_defaults(type_name: str, struct: Json) -> None:
    """Edits `struct`, which must be the caller's own copy. What it holds is shared, and is never edited."""
    for key, value in _CONSTANT.get(type_name, {}).items():
        struct.setdefault(key, value)
    if type_name in _COMPUTED:
        _COMPUTED[type_name](struct)


def _container(container: Json) -> None:
    name, _, digest = f"{container.get('image', '')}".partition("@")
    tag = name.rpartition("/")[2].partition(":")[2]
    is_untagged = bool(name) and not tag and not digest
    container.setdefault("imagePullPolicy", "Always" if tag == "latest" or is_untagged else "IfNotPresent")


def _pod_spec(spec: Json) -> None:
    if account := spec.get("serviceAccountName") or spec.get("serviceAccount"):
        spec["serviceAccountName"] = spec["serviceAccount"] = account


def _volume(volume: Json) -> None:
    if volume.keys() == {"name"}:
        volume["emptyDir"] = {}


def _job(job: Json) -> None:
    """A CronJob's template gets none of these."""
    given = map_at(job, "spec")
    defaults = {
        "parallelism": 1,
        "backoffLimit": 2**31 - 1 if "backoffLimitPerIndex" in given else 6,
        "completionMode": "NonIndexed",
        "suspend": False,
        "manualSelector": False,
        "podReplacementPolicy": "Failed" if "podFailurePolicy" in given else "TerminatingOrFailed",
    }
    if not given.get("manualSelector"):
        made = {"job-name": dig(job, "metadata", "name") or "", "controller-uid": _ANY_UID}
        labels = made | {f"batch.kubernetes.io/{key}": value for key, value in made.items()}
        path = ("template", "metadata", "labels")
        given = put(given, path, labels | map_at(given, *path))
    if "parallelism" not in given:
        defaults["completions"] = 1
    job["spec"] = defaults | given


def _rolling_update(key: str, surge: int | str, unavailable: int | str) -> Callable[[Json], None]:
    def fill(spec: Json) -> None:
        strategy = {"type": "RollingUpdate"} | map_at(spec, key)
        if strategy["type"] == "RollingUpdate":
            pace = {"maxSurge": surge, "maxUnavailable": unavailable} | map_at(strategy, "rollingUpdate")
            spec[key] = strategy | {"rollingUpdate": pace}

    return fill


def _service_port(port: Json) -> None:
    port.setdefault("targetPort", port.get("port"))


def _secret(secret: Json) -> None:
    if texts := secret.pop("stringData", None):
        encoded = {key: b64encode(f"{text}".encode(errors="replace")).decode() for key, text in texts.items()}
        secret["data"] = map_at(secret, "data") | encoded


def _limit_range_item(item: Json) -> None:
    if item.get("type") != "Container":
        return
    defaults = item_defaults(item)
    if defaults.limits:
        item["default"] = defaults.limits
    if defaults.requests:
        item["defaultRequest"] = defaults.requests


def _subject(subject: Json) -> None:
    if subject.get("kind") in ("User", "Group"):
        subject["apiGroup"] = subject.get("apiGroup") or "rbac.authorization.k8s.io"
    elif not subject.get("apiGroup"):
        subject.pop("apiGroup", None)


def _network_policy_spec(spec: Json) -> None:
    spec.setdefault("podSelector", {})
    spec.setdefault("policyTypes", ["Ingress", "Egress"] if "egress" in spec else ["Ingress"])


_COMPUTED: dict[str, Callable[[Json], None]] = {
    "Container": _container,
    "PodSpec": _pod_spec,
    "Volume": _volume,
    "Job": _job,
    "DeploymentSpec": _rolling_update("strategy", "25%", "25%"),
    "DaemonSetSpec": _rolling_update("updateStrategy", 0, 1),
    "ServicePort": _service_port,
    "Secret": _secret,
    "LimitRangeItem": _limit_range_item,
    "Subject": _subject,
    "NetworkPolicySpec": _network_policy_spec,
}
