"""Volumes as local folders, and mount paths as the paths of those."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable, Mapping

from trainops._documents.files import is_within
from trainops._documents.paths import Json, dig, list_at
from trainops._findings import UsageError
from trainops._live.local.kubelet import Kubelet, VolumeFile, expand

_OF_THE_HOST = ("/dev", "/proc", "/sys", "/etc/localtime")


class Volumes:
    """What is to be laid out below `root`. `given` has the user's own folder for a path of the containers."""

    def __init__(self, root: str, given: Mapping[str, str], note: Callable[[str], None]) -> None:
        self._root, self._given, self._note = root, given, note
        self._folders: set[str] = set()
        self._files: dict[str, VolumeFile] = {}
        self._shared: dict[str, str] = {}  # a claim that the user gave at one path is the same at every other

    def learn(self, spec: Json) -> None:
        """Call with every pod's spec before `mounts`."""
        for container in (*list_at(spec, "initContainers"), *list_at(spec, "containers")):
            for mount in list_at(container, "volumeMounts"):
                claim = dig(_volume(spec, mount), "persistentVolumeClaim", "claimName")
                whole = not (mount.get("subPath") or mount.get("subPathExpr"))
                if claim and whole and (folder := self._given.get(_path(mount))):
                    self._shared.setdefault(claim, folder)

    def mounts(self, pod: Json, container: Json, kubelet: Kubelet, variables: Mapping[str, str]) -> dict[str, str]:
        """The local path for each path of a container."""
        found = {}
        for mount in list_at(container, "volumeMounts"):
            path = _path(mount)
            if path not in self._given and not any(is_within(path, each) for each in _OF_THE_HOST):
                part = mount.get("subPath") or expand(mount.get("subPathExpr", ""), variables)
                found[path] = _below(self._folder(pod, _volume(pod["spec"], mount), path, kubelet), part)
                self._folders.add(found[path])
        return found | dict(self._given)

    def _folder(self, pod: Json, volume: Json, path: str, kubelet: Kubelet) -> str:
        files = kubelet.files(volume)
        if files is not None or not volume.keys() - {"name", "emptyDir", "ephemeral"}:
            folder = _below(self._root, f"pods/{pod['metadata']['name']}/{volume['name']}")
            self._files |= {_below(folder, name): file for name, file in (files or {}).items()}
            return folder
        claim = dig(volume, "persistentVolumeClaim", "claimName")
        if claim in self._shared:
            return self._shared[claim]
        self._note(f"{path} starts empty and is removed afterwards; to use a folder of yours: --mount {path}=DIR")
        return _below(self._root, f"claims/{claim}" if claim else f"others/{volume['name']}")

    def lay_out(self) -> None:
        for path, (content, mode) in self._files.items():
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb") as file:
                file.write(content)
            os.chmod(path, mode & 0o777 | 0o400)  # in a container, root could read it whatever its mode
        for folder in self._folders:
            if not os.path.exists(folder):
                os.makedirs(folder)


def with_local_paths(text: str, mounts: Mapping[str, str]) -> str:
    """Replaces a mount path wherever it begins a path: not in `/srv/data`, `/database` or `s3://data`."""
    if not mounts:
        return text
    paths = "|".join(map(re.escape, sorted(mounts, key=len, reverse=True)))
    return re.sub(rf"(?:(?<![\w./~*}})])|(?<=file://))(?:{paths})(?![\w.-])", lambda m: mounts[m[0]], text)


def _path(mount: Json) -> str:
    return posixpath.normpath(posixpath.join("/", mount["mountPath"]))


def _volume(spec: Json, mount: Json) -> Json:
    found = (each for each in list_at(spec, "volumes") if each["name"] == mount["name"])
    return next(found, {"name": mount["name"]})


def _below(folder: str, path: str) -> str:
    if not is_within(posixpath.normpath(path), "."):
        raise UsageError(f"`{path}` leads out of its volume, which a cluster refuses too; see `trainops validate`")
    return os.path.normpath(os.path.join(folder, path))
