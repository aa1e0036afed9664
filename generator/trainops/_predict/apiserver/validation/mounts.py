"""How a container uses the pod's volumes."""

from __future__ import annotations

from trainops._documents.paths import Json, Path, dig, list_at
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import choice, each, gated, one_of, record, text, under, unique
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._text import did_you_mean


def _volume_name(review: ValidationContext, name: str, path: Path) -> None:
    if name not in review.volumes:
        remedy = did_you_mean(name, review.volumes, "add it to the pod's `volumes`, or remove the mount")
        review.refuse(path, f"the pod has no volume `{name}`", remedy, "unknown-volume")


def _recursion_fits(review: ValidationContext, mount: Json, path: Path) -> None:
    if mount.get("recursiveReadOnly") in ("Enabled", "IfPossible") and review.has("RecursiveReadOnlyMounts"):
        where = (*path, "recursiveReadOnly")
        if not mount.get("readOnly"):
            review.refuse(where, "`recursiveReadOnly` needs `readOnly: true`", "add it")
        elif mount.get("mountPropagation") not in (None, "None"):
            review.refuse(where, "`recursiveReadOnly` cannot go with `mountPropagation`", "remove one of them")


_MOUNT_FIELDS = {
    "name": _volume_name,
    "subPath": syntax.RELATIVE_PATH,
    "subPathExpr": syntax.RELATIVE_PATH,
    "mountPropagation": one_of("None", "HostToContainer", "Bidirectional"),
    "recursiveReadOnly": gated("RecursiveReadOnlyMounts", one_of("Disabled", "IfPossible", "Enabled")),
    "bindMountOptions": gated("VolumeBindMountOptions"),
}
_MOUNT = record(
    _MOUNT_FIELDS,
    choice("subPath", "subPathExpr", optional=True),
    _recursion_fits,
    required=("name", "mountPath"),
    even_empty=("mountPropagation", "recursiveReadOnly"),
)
_UNIQUE_PATHS = unique("mountPath")


def _mounts(review: ValidationContext, mounts: list[Json | None], path: Path) -> None:
    # A mount of an image volume is dropped along with that volume.
    kept = [{} if _is_dropped(review, mount) else mount for mount in mounts]
    for index, mount in enumerate(mounts):
        if kept[index] is mount:
            _MOUNT(review, mount, (*path, index))
    _UNIQUE_PATHS(review, kept, path)


def _is_dropped(review: ValidationContext, mount: Json | None) -> bool:
    volume = review.volumes.get(mount.get("name", "")) if mount else None
    return volume is not None and volume.get("image") is not None and not review.has("ImageVolume")


def _block_volume(review: ValidationContext, name: str, path: Path) -> None:
    _volume_name(review, name, path)
    volume = review.volumes.get(name, {})
    if volume and volume.get("persistentVolumeClaim") is None and volume.get("ephemeral") is None:
        message = f"only a claim can be a block device, and the volume `{name}` is none"
        review.refuse(path, message, "list it under `volumeMounts` instead")


def container_allows_mounts(review: ValidationContext, container: Json, path: Path) -> None:
    devices = container.get("volumeDevices")
    for index, mount in enumerate(container.get("volumeMounts") or ()):
        if not mount or not (devices or "mountPropagation" in mount) or _is_dropped(review, mount):
            continue
        where = (*path, "volumeMounts", index)
        if mount.get("mountPropagation") == "Bidirectional" and not dig(container, "securityContext", "privileged"):
            message, remedy = "only a privileged container may mount `Bidirectional`", "write `HostToContainer`"
            review.refuse((*where, "mountPropagation"), message, remedy, "invalid-mount")
        for device in filter(None, list_at(container, "volumeDevices")):
            for key, device_key in (("name", "name"), ("mountPath", "devicePath")):
                if mount.get(key) and mount[key] == device.get(device_key):
                    message = f"`{mount[key]}` is both mounted and used as a block device"
                    review.refuse((*where, key), message, "keep one of them", "invalid-mount")


_DEVICE = record({"name": _block_volume, "devicePath": text(syntax.backstep_problem)}, required=("name", "devicePath"))
MOUNTS = under("invalid-mount", _mounts)
DEVICES = under("invalid-mount", each(_DEVICE, unique("name"), unique("devicePath")))
