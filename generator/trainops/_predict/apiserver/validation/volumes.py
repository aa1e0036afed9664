"""A pod's volumes."""

from __future__ import annotations

from trainops._documents.paths import Json, Path, list_at
from trainops._k8s import names
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import (
    Check,
    between,
    choice,
    each,
    gated,
    lazily,
    needs,
    one_of,
    record,
    text,
    under,
    unique,
)
from trainops._predict.apiserver.validation.containers import PULL_POLICY
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.environment import field_reference, resource_reference
from trainops._predict.apiserver.validation.resources import amount

_HOST_PATH_TYPES = ("DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice")
_OWNER = gated("AtomicWriteVolumeUserFields")


def _mode(review: ValidationContext, mode: int, path: Path) -> None:
    if not 0 <= mode <= 0o777:
        digits = str(mode)
        is_octal = len(digits) == 3 and set(digits) <= set("01234567")
        remedy = f"write `0{digits}`, or `{int(digits, 8)}` in decimal" if is_octal else "write a mode such as `0644`"
        review.refuse(path, f"a file mode is at most 511 (octal 0777), and `{path[-1]}` is {mode}", remedy)


def _size_limit(review: ValidationContext, size: str | float, path: Path) -> None:
    if amount(size) < 0:
        review.refuse(path, f"`sizeLimit` cannot be negative, and is {size}", "write a size such as `16Gi`")


def _image_is_named(review: ValidationContext, source: Json, path: Path) -> None:
    if not source.get("reference"):
        review.refuse_later((*path, "reference"), "the `image` volume has no `reference`", "name the image")


def _paths_differ(review: ValidationContext, sources: list[Json | None], path: Path) -> None:
    seen = set()
    for index, source in enumerate(sources):
        for kind in ("secret", "configMap", "downwardAPI"):
            for position, item in enumerate(list_at(source, kind, "items")):
                file = item.get("path") if item else None
                if file and file in seen:
                    where = (*path, index, kind, "items", position, "path")
                    review.refuse(where, f"two projected files are named `{file}`", "give one another `path`")
                seen.add(file)


_FILE = {"path": syntax.FILE_PATH, "mode": _mode, "user": _OWNER}
_FILES = {"defaultMode": _mode, "defaultUser": _OWNER}
_KEYS = each(record(_FILE, required=("key", "path")))
_FACT_SOURCES = {
    "fieldRef": field_reference("metadata.labels", "metadata.annotations"),
    "resourceFieldRef": resource_reference("containerName"),
}
_FACTS = each(record(_FILE | _FACT_SOURCES, choice(*_FACT_SOURCES), required=("path",)))
_PROJECTION_GATES = {"clusterTrustBundle": "ClusterTrustBundleProjection", "podCertificate": "PodCertificateRequest"}
_PROJECTIONS = {
    "secret": record({"items": _KEYS}, required=("name",)),
    "configMap": record({"items": _KEYS}, required=("name",)),
    "downwardAPI": record({"items": _FACTS}),
    "serviceAccountToken": record({**_FILE, "expirationSeconds": between(600, 2**32)}, required=("path",)),
    "clusterTrustBundle": gated("ClusterTrustBundleProjection", lazily("rare_volumes", "TRUST_BUNDLE")),
    "podCertificate": gated("PodCertificateRequest", lazily("rare_volumes", "CERTIFICATE")),
}
_PROJECTION = record(_PROJECTIONS, choice(*_PROJECTIONS, optional=True, gates=_PROJECTION_GATES))
_DRIVER = text(syntax.at_most(63, lambda name: names.dns_subdomain_problem(name.lower())))
_IN_TREE = (
    *("awsElasticBlockStore", "azureDisk", "azureFile", "cephfs", "cinder", "fc", "flexVolume", "flocker", "gitRepo"),
    *("gcePersistentDisk", "glusterfs", "iscsi", "photonPersistentDisk", "portworxVolume", "quobyte", "rbd"),
    *("scaleIO", "storageos", "vsphereVolume"),
)
_SOURCES: dict[str, Check] = {
    "emptyDir": record({"sizeLimit": _size_limit, "mode": gated("EmptyDirVolumeMode")}),
    "persistentVolumeClaim": needs("claimName"),
    "configMap": record({**_FILES, "items": _KEYS}, required=("name",)),
    "secret": record({**_FILES, "items": _KEYS}, required=("secretName",)),
    "downwardAPI": record({**_FILES, "items": _FACTS}),
    "projected": record({**_FILES, "sources": each(_PROJECTION, _paths_differ)}),
    "hostPath": record({"path": text(syntax.backstep_problem), "type": one_of(*_HOST_PATH_TYPES)}, required=("path",)),
    "nfs": record({"path": text(syntax.pattern(r"(?s)/.*", "must start with `/`"))}, required=("server", "path")),
    "csi": record(
        {"driver": _DRIVER, "nodePublishSecretRef": record({"name": syntax.SUBDOMAIN}, required=("name",))},
        required=("driver",),
    ),
    "ephemeral": lazily("claims", "EPHEMERAL"),
    "image": record({"pullPolicy": PULL_POLICY}, _image_is_named),
    **dict.fromkeys(_IN_TREE, lazily("rare_volumes", "in_tree")),
}
# Without a source, a volume is an emptyDir.
_VOLUME = record({"name": syntax.LABEL, **_SOURCES}, choice(*_SOURCES, optional=True), required=("name",))


def _volume(review: ValidationContext, volume: Json | None, path: Path) -> None:
    if volume and volume.get("image") is not None and not review.has("ImageVolume"):
        review.dropped((*path, "image"), "ImageVolume")
    else:
        _VOLUME(review, volume, path)


VOLUMES = under("invalid-volume", each(_volume, unique("name")))
