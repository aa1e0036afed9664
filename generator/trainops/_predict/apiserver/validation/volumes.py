"""A pod's volumes."""

from __future__ import annotations

from trainops._documents.paths import Json, Path, dig, list_at
from trainops._k8s import names
from trainops._predict.apiserver.validation import claims, rare_volumes, syntax
from trainops._predict.apiserver.validation.combinators import (
    Check,
    as_rule,
    between,
    choice,
    each,
    gated,
    one_of,
    record,
    requires,
    text,
    unique,
)
from trainops._predict.apiserver.validation.containers import PULL_POLICY
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.environment import field_reference, resource_reference
from trainops._predict.apiserver.validation.resources import amount

_HOST_PATH_TYPES = ("DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice")
_OWNER = gated("AtomicWriteVolumeUserFields")


def _mode(context: ValidationContext, mode: int, path: Path) -> None:
    if 0 <= mode <= 0o777:
        return
    digits = str(mode)
    remedy = "write a mode such as `0644`"
    if len(digits) == 3 and set(digits) <= set("01234567"):  # octal, without its leading zero
        remedy = f"write `0{digits}`, or `{int(digits, 8)}` in decimal"
    context.refuse(path, f"a file mode is at most 511 (octal 0777), and `{path[-1]}` is {mode}", remedy)


def _size_limit(context: ValidationContext, size: str | float, path: Path) -> None:
    if amount(size) < 0:
        context.refuse(path, f"`sizeLimit` cannot be negative, and is {size}", "write a size such as `16Gi`")


def _image_is_named(context: ValidationContext, source: Json, path: Path) -> None:
    if not source.get("reference"):
        context.refuse_later((*path, "reference"), "the `image` volume has no `reference`", "name the image")


def _paths_differ(context: ValidationContext, sources: list[Json | None], path: Path) -> None:
    seen = set()
    for index, source in enumerate(sources):
        for kind in ("secret", "configMap", "downwardAPI"):
            for position, item in enumerate(list_at(source, kind, "items")):
                file = dig(item, "path")
                if file and file in seen:
                    where = (*path, index, kind, "items", position, "path")
                    context.refuse(where, f"two projected files are named `{file}`", "give one another `path`")
                seen.add(file)


_FILE = {"path": syntax.FILE_PATH, "mode": _mode, "user": _OWNER}
_FILES = {"defaultMode": _mode, "defaultUser": _OWNER}
_KEY_ITEMS = each(record(_FILE, required=("key", "path")))
_DOWNWARD_SOURCES = {
    "fieldRef": field_reference("metadata.labels", "metadata.annotations"),
    "resourceFieldRef": resource_reference("containerName"),
}
_DOWNWARD_ITEMS = each(record(_FILE | _DOWNWARD_SOURCES, choice(*_DOWNWARD_SOURCES), required=("path",)))
_PROJECTION_GATES = {"clusterTrustBundle": "ClusterTrustBundleProjection", "podCertificate": "PodCertificateRequest"}
_PROJECTIONS = {
    "secret": record({"items": _KEY_ITEMS}, required=("name",)),
    "configMap": record({"items": _KEY_ITEMS}, required=("name",)),
    "downwardAPI": record({"items": _DOWNWARD_ITEMS}),
    "serviceAccountToken": record({**_FILE, "expirationSeconds": between(600, 2**32)}, required=("path",)),
    "clusterTrustBundle": gated("ClusterTrustBundleProjection", rare_volumes.TRUST_BUNDLE),
    "podCertificate": gated("PodCertificateRequest", rare_volumes.CERTIFICATE),
}
_PROJECTION = record(_PROJECTIONS, choice(*_PROJECTIONS, optional=True, gates=_PROJECTION_GATES))
_DRIVER = text(syntax.at_most(63, lambda name: names.dns_subdomain_problem(name.lower())))
_SOURCES: dict[str, Check] = {
    "emptyDir": record({"sizeLimit": _size_limit, "mode": gated("EmptyDirVolumeMode")}),
    "persistentVolumeClaim": requires("claimName"),
    "configMap": record({**_FILES, "items": _KEY_ITEMS}, required=("name",)),
    "secret": record({**_FILES, "items": _KEY_ITEMS}, required=("secretName",)),
    "downwardAPI": record({**_FILES, "items": _DOWNWARD_ITEMS}),
    "projected": record({**_FILES, "sources": each(_PROJECTION, _paths_differ)}),
    "hostPath": record({"path": text(syntax.backstep_problem), "type": one_of(*_HOST_PATH_TYPES)}, required=("path",)),
    "nfs": record({"path": text(syntax.pattern(r"(?s)/.*", "must start with `/`"))}, required=("server", "path")),
    "csi": record(
        {"driver": _DRIVER, "nodePublishSecretRef": record({"name": syntax.SUBDOMAIN}, required=("name",))},
        required=("driver",),
    ),
    "ephemeral": claims.EPHEMERAL,
    "image": record({"pullPolicy": PULL_POLICY}, _image_is_named),
    **rare_volumes.IN_TREE_DRIVERS,
}
# Without a source, a volume is an emptyDir.
_VOLUME = record({"name": syntax.LABEL, **_SOURCES}, choice(*_SOURCES, optional=True), required=("name",))


def _volume(context: ValidationContext, volume: Json | None, path: Path) -> None:
    if volume and volume.get("image") is not None and not context.has_feature("ImageVolume"):
        context.dropped((*path, "image"), "ImageVolume")
    else:
        _VOLUME(context, volume, path)


VOLUMES = as_rule("invalid-volume", each(_volume, unique("name")))
