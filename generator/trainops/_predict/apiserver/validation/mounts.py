"""How a container uses the pod's volumes."""

from __future__ import annotations

from trainops._documents.paths import Json, Path, dig
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import (
    as_rule,
    choice,
    each,
    gated,
    one_of,
    record,
    text,
    unique,
)
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._text import did_you_mean


def _volume_name(context: ValidationContext, name: str, path: Path) -> None:
    if name not in context.volumes:
        remedy = did_you_mean(name, context.volumes, "add it to the pod's `volumes`, or remove the mount")
        context.refuse(path, f"the pod has no volume `{name}`", remedy, "unknown-volume")


def _recursive_read_only(context: ValidationContext, mount: Json, path: Path) -> None:
    if mount.get("recursiveReadOnly") in ("Enabled", "IfPossible") and context.has_feature("RecursiveReadOnlyMounts"):
        where = (*path, "recursiveReadOnly")
        if not mount.get("readOnly"):
            context.refuse(where, "`recursiveReadOnly` needs `readOnly: true`", "add it")
        elif mount.get("mountPropagation") not in (None, "None"):
            context.refuse(where, "`recursiveReadOnly` cannot go with `mountPropagation`", "remove one of them")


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
    _recursive_read_only,
    required=("name", "mountPath"),
    even_empty=("mountPropagation", "recursiveReadOnly"),
)
_UNIQUE_PATHS = unique("mountPath")


def _mounts(context: ValidationContext, mounts: list[Json | None], path: Path) -> None:
    kept: list[Json | None] = []
    for index, mount in enumerate(mounts):
        if _is_dropped(context, mount):
            kept.append(None)  # so that the others keep their indexes
        else:
            kept.append(mount)
            _MOUNT(context, mount, (*path, index))
    _UNIQUE_PATHS(context, kept, path)


def _is_dropped(context: ValidationContext, mount: Json | None) -> bool:
    """Where the server drops an image volume, it drops the mounts of it too."""
    if not mount:
        return False
    volume = context.volumes.get(mount.get("name", ""), {})
    return volume.get("image") is not None and not context.has_feature("ImageVolume")


def _block_volume(context: ValidationContext, name: str, path: Path) -> None:
    _volume_name(context, name, path)
    volume = context.volumes.get(name, {})
    if volume and volume.get("persistentVolumeClaim") is None and volume.get("ephemeral") is None:
        message = f"only a claim can be a block device, and the volume `{name}` is none"
        context.refuse(path, message, "list it under `volumeMounts` instead")


def container_allows_mounts(context: ValidationContext, container: Json, path: Path) -> None:
    devices = container.get("volumeDevices") or ()
    for index, mount in enumerate(container.get("volumeMounts") or ()):
        if not mount:
            continue
        is_bidirectional = mount.get("mountPropagation") == "Bidirectional"
        if not (devices or is_bidirectional) or _is_dropped(context, mount):
            continue
        where = (*path, "volumeMounts", index)
        if is_bidirectional and not dig(container, "securityContext", "privileged"):
            message = "only a privileged container may mount `Bidirectional`"
            context.refuse((*where, "mountPropagation"), message, "write `HostToContainer`", "invalid-mount")
        for device in devices:
            _differs_from_device(context, mount, device or {}, where)


def _differs_from_device(context: ValidationContext, mount: Json, device: Json, path: Path) -> None:
    for key, device_key in (("name", "name"), ("mountPath", "devicePath")):
        if mount.get(key) and mount[key] == device.get(device_key):
            message = f"`{mount[key]}` is both mounted and used as a block device"
            context.refuse((*path, key), message, "keep one of them", "invalid-mount")


_DEVICE = record({"name": _block_volume, "devicePath": text(syntax.backstep_problem)}, required=("name", "devicePath"))
MOUNTS = as_rule("invalid-mount", _mounts)
DEVICES = as_rule("invalid-mount", each(_DEVICE, unique("name"), unique("devicePath")))
