"""What a trip through the controllers' Go types does to a JobSet, or to a part of one.

Most zero values vanish, a few empty fields appear, and quantities are respelt. The tables go by the name of the field
that holds an object, so they serve for a cluster's own CRDs too.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from trainops._documents.identity_cache import Memo, remember
from trainops._documents.origins import Traced, with_origin
from trainops._documents.paths import Json, Path, dig, list_at
from trainops._k8s.quantities import parse_quantity

_TEXT_MAPS = frozenset(("labels", "annotations", "nodeSelector", "matchLabels", "options", "volumeAttributes"))
_QUANTITY_MAPS = frozenset(("limits", "requests", "overhead"))
_QUANTITIES = frozenset(("sizeLimit", "divisor"))

# Fields whose zero is stored: it differs from "unset", or the field is mandatory.
_ZERO_KEPT = frozenset(
    """activeDeadlineSeconds allowPrivilegeEscalation apiGroup automountServiceAccountToken backoffLimit
    backoffLimitPerIndex claimName completionMode completions containerPort defaultMode enableDNSHostnames
    enableServiceLinks expirationSeconds fieldPath fsGroup fsGroupChangePolicy gmsaCredentialSpec gmsaCredentialSpecName
    hostProcess hostUsers hostnameOverride localhostProfile lun managedBy manualSelector maxExpirationSeconds
    maxFailedIndexes maxSkew minDomains mode mountPath mountPropagation name nodeAffinityPolicy nodeSelectorTerms
    nodeTaintsPolicy optional parallelism podReplacementPolicy port preemptionPolicy priority privileged procMount
    publishNotReadyAddresses readOnlyRootFilesystem recursiveReadOnly resourceClaimName resourceClaimTemplateName
    runAsGroup runAsNonRoot runAsUser runAsUserName runtimeClassName seLinuxChangePolicy seconds service
    setHostnameAsFQDN shareProcessNamespace stopSignal storageClassName supplementalGroupsPolicy suspend
    terminationGracePeriodSeconds tolerationSeconds topologyKey ttlSecondsAfterFinished volumeAttributesClassName
    volumeMode weight whenUnsatisfiable""".split()  # noqa: SIM905
)
_ZERO_KEPT_IN = {
    "appArmorProfile": ("type",),
    "azureDisk": ("cachingMode", "fsType", "readOnly", "kind"),
    "containers": ("restartPolicy",),
    "csi": ("readOnly", "fsType", "driver"),
    "hostPath": ("type", "path"),
    "httpHeaders": ("value",),
    "initContainers": ("restartPolicy",),
    "onExitCodes": ("containerName",),
    "options": ("value",),
    "seccompProfile": ("type",),
    "sysctls": ("value",),
}
_NAME_OPTIONAL_IN = ("ports", "metadata")
_ALWAYS_IN: dict[str, Json] = {
    "containers": {"resources": {}},
    "initContainers": {"resources": {}},
    "onPodConditions": {"status": ""},
    "ports": {"protocol": "TCP"},
    "resourceFieldRef": {"divisor": "0"},
    "templates": {"metadata": {}, "spec": {}, "status": {}},
    "volumeClaimTemplate": {"metadata": {}},
}
_memos: dict[tuple[str, bool], Memo[Any]] = defaultdict(dict)  # by field, and whether it is made complete


def stored(value: Json, field: str = "", complete: bool = True) -> Json:
    """`value`, which lies in a field of that name, as Go writes it back. A patch is not made `complete`."""
    result: Json = {}
    for key, item in value.items():
        if isinstance(item, dict):
            if key in _QUANTITY_MAPS:
                item = quantities(item)
            elif key not in _TEXT_MAPS:
                result[key] = _stored_part(item, key, complete)
                continue
        elif isinstance(item, list):
            item = _stored_part(item, key, complete)
        elif key in _QUANTITIES:
            item = quantity(item)
        elif isinstance(item, float):
            item = whole(item)
        if item or _keeps_zero(field, key):
            result[key] = item
    if field in _ALWAYS_IN and (complete or field == "resourceFieldRef"):
        for key, item in _ALWAYS_IN[field].items():
            result.setdefault(key, item)
    return result


def _stored_part(part: Json | list[Any], field: str, complete: bool) -> Any:
    memo = _memos[field, complete]
    if known := memo.get(id(part)):
        return known[1]
    if isinstance(part, dict):
        return remember(memo, part, stored(part, field, complete))
    items = [_stored_part(each, field, complete) if isinstance(each, dict) else whole(each) for each in part]
    return remember(memo, part, items)


def _keeps_zero(field: str, key: str) -> bool:
    if key == "name":
        return field not in _NAME_OPTIONAL_IN
    return key in _ZERO_KEPT or key in _ZERO_KEPT_IN.get(field, ())


def whole(value: Any) -> Any:
    """`2.0` reaches the server as `2`."""
    return _respelt(int(value), value) if isinstance(value, float) and value.is_integer() else value


def quantities(amounts: Json) -> Json:
    return {name: quantity(amount) for name, amount in amounts.items()}


def quantity(value: Any) -> Any:
    parsed = parse_quantity(value)
    if parsed is None:
        return value
    text = str(parsed)
    # Go keeps the spelling of a number whose decimals fill whole groups of three.
    if text == value or (isinstance(value, str) and re.fullmatch(r"[1-9]\d*\.(?:\d{3})+(?<!000)[mkMGT]?", value)):
        return value
    return _respelt(text, value)


def _respelt(new: Any, old: Any) -> Any:
    return with_origin(new, old.origin) if isinstance(old, Traced) else new


def job_env(items: list[Json]) -> list[Json]:
    """Env from a TrainJob's `trainer` or `initializer`. Trainer copies it field by field, and knows only some."""
    copied = []
    for item in items:
        if "valueFrom" in item:
            entry = {key: part for key, part in item.items() if key != "value"}
            entry["valueFrom"] = _env_source(item["valueFrom"])
            copied.append(entry)
        else:
            copied.append(item if "value" in item else {**item, "value": ""})
    return copied


def _env_source(source: Json) -> Json:
    copied = {}
    for kind, reference in source.items():
        if kind == "fieldRef":
            copied[kind] = {key: part for key, part in reference.items() if key != "apiVersion"}
        elif kind == "resourceFieldRef":
            copied[kind] = stored(reference, kind)
            copied[kind].setdefault("containerName", "")
        elif kind in ("configMapKeyRef", "secretKeyRef"):
            copied[kind] = reference
    return copied


def nulled_fields(pod: Json) -> Iterator[tuple[Path, str]]:
    """Where a pod spec leaves out a field that Go writes as `null`: the object's path, and the field.

    A mutating webhook hands the `null` back to the API server, which then refuses it.
    """
    for index, volume in enumerate(list_at(pod, "volumes")):
        if "projected" in volume and not volume["projected"].get("sources"):
            yield ("volumes", index, "projected"), "sources"
        elif "ephemeral" in volume:
            path = ("ephemeral", "volumeClaimTemplate", "spec")
            for source, field in nulled_claim_fields(dig(volume, *path) or {}):
                yield ("volumes", index, *path, *source), field


def nulled_claim_fields(claim: Json) -> Iterator[tuple[Path, str]]:
    for source in ("dataSource", "dataSourceRef"):
        if source in claim and "apiGroup" not in claim[source]:
            yield (source,), "apiGroup"
