"""The files that a container gets from ConfigMaps."""

from __future__ import annotations

import posixpath
from typing import NamedTuple

from trainops._documents.paths import Json, list_at, map_at
from trainops._documents.resources import Resource
from trainops._predict.container.environment import Find
from trainops._predict.container.words import Place, Word, is_known

DEFAULT_MODE = 0o644


class MountedFile(NamedTuple):
    named_by: Word
    config_map: Resource
    key: str | None  # None: the volume has no such file
    mode: int
    volume: str
    names: tuple[str, ...]  # of all the files of the volume

    @property
    def text(self) -> str | None:
        text = map_at(self.config_map.body, "data").get(self.key or "")
        return text if isinstance(text, str) else None

    @property
    def place(self) -> Place:
        return Place(self.config_map, ("data", self.key or ""))


class Files(NamedTuple):
    pod: Json
    container: Json
    find: Find

    def at(self, word: Word, folder: str | None) -> MountedFile | None:
        """None unless the path lies in a volume made of one ConfigMap in view. `folder` is the current one."""
        path = posixpath.normpath(posixpath.join(folder or "", word.text))
        if not path.startswith("/") or not is_known(path):
            return None
        mounts = [mount for mount in list_at(self.container, "volumeMounts") if _holds(mount, path)]
        if not mounts:
            return None
        mount = max(mounts, key=lambda mount: len(_mount_path(mount)))
        if mount.get("subPathExpr"):
            return None
        inside = path.removeprefix(_mount_path(mount))
        name = f"{mount.get('subPath') or ''}{inside}".strip("/")
        for volume in list_at(self.pod, "volumes"):
            if volume.get("name") == mount.get("name") and name:
                return self._in_volume(word, volume, name)
        return None

    def _in_volume(self, word: Word, volume: Json, name: str) -> MountedFile | None:
        source = map_at(volume, "configMap")
        config_map = self.find("ConfigMap", source.get("name") or "") if source else None
        if config_map is None:
            return None
        keys = [*map_at(config_map.body, "data"), *map_at(config_map.body, "binaryData")]
        listed = list_at(source, "items") or [{"key": key, "path": key} for key in keys]
        items = {posixpath.normpath(item.get("path") or ""): item for item in listed}
        if any(path.startswith(f"{name}/") for path in items):
            return None  # a folder
        item = items.get(name, {})
        modes = (item.get("mode"), source.get("defaultMode"), DEFAULT_MODE)
        mode = next(int(mode) for mode in modes if mode is not None)
        return MountedFile(word, config_map, item.get("key"), mode, volume["name"], tuple(items))


def _mount_path(mount: Json) -> str:
    return posixpath.normpath(f"{mount.get('mountPath')}")


def _holds(mount: Json, path: str) -> bool:
    return f"{path}/".startswith(f"{_mount_path(mount)}/")
