"""Volumes as local folders, and mount paths as the paths of those."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable, Mapping

from trainops._documents.files import is_within
from trainops._documents.paths import Json, dig, list_at
from trainops._findings import UsageError
from trainops._live.local.kubelet import Kubelet, VolumeFile, all_containers
from trainops._predict.container.environment import expand

_HOST_PATHS = ("/dev", "/proc", "/sys", "/etc/localtime")


class Volumes:
    """What is to be laid out below `root`. `given` has the user's own folder for a path of the containers."""

    def __init__(self, root: str, given: Mapping[str, str], note: Callable[[str], None]) -> None:
        self._root = root
        self._given = given
        self._note = note
        self._folders: set[str] = set()
        self._files: dict[str, VolumeFile] = {}
        self._shared: dict[str, str] = {}  # a claim that the user gave at one path is the same at every other

    def share_claims(self, spec: Json) -> None:
        """Records the claims that the user gave a folder for. Call with every pod's spec before `mounts`."""
        for container in all_containers(spec):
            for mount in list_at(container, "volumeMounts"):
                if mount.get("subPath") or mount.get("subPathExpr"):
                    continue
                claim = dig(_volume(spec, mount), "persistentVolumeClaim", "claimName")
                folder = self._given.get(_mount_path(mount))
                if claim and folder:
                    self._shared.setdefault(claim, folder)

    def mounts(self, pod: Json, container: Json, kubelet: Kubelet, variables: Mapping[str, str]) -> dict[str, str]:
        """The local path for each path of a container."""
        local_paths = {}
        for mount in list_at(container, "volumeMounts"):
            path = _mount_path(mount)
            if path in self._given or any(is_within(path, host_path) for host_path in _HOST_PATHS):
                continue
            sub_path = mount.get("subPath") or expand(mount.get("subPathExpr", ""), variables)
            folder = self._folder(pod, _volume(pod["spec"], mount), path, kubelet)
            local_paths[path] = _below(folder, sub_path)
            self._folders.add(local_paths[path])
        return local_paths | dict(self._given)

    def _folder(self, pod: Json, volume: Json, path: str, kubelet: Kubelet) -> str:
        files = kubelet.files(volume)
        is_scratch = volume.keys() <= {"name", "emptyDir", "ephemeral"}
        if files is not None or is_scratch:
            folder = _below(self._root, f"pods/{pod['metadata']['name']}/{volume['name']}")
            for name, file in (files or {}).items():
                self._files[_below(folder, name)] = file
            return folder
        claim = dig(volume, "persistentVolumeClaim", "claimName")
        if claim in self._shared:
            return self._shared[claim]
        self._note(f"{path} starts empty and is removed afterwards; to use a folder of yours: --mount {path}=DIR")
        if claim:
            return _below(self._root, f"claims/{claim}")
        return _below(self._root, f"others/{volume['name']}")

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
    path_starts = r"(?:(?<![\w./~*})])|(?<=file://))"
    name_ends = r"(?![\w.-])"
    return re.sub(f"{path_starts}(?:{paths}){name_ends}", lambda match: mounts[match[0]], text)


def _mount_path(mount: Json) -> str:
    return posixpath.normpath(posixpath.join("/", mount["mountPath"]))


def _volume(spec: Json, mount: Json) -> Json:
    volumes: list[Json] = list_at(spec, "volumes")
    for volume in volumes:
        if volume["name"] == mount["name"]:
            return volume
    return {"name": mount["name"]}


def _below(folder: str, path: str) -> str:
    if not is_within(posixpath.normpath(path), "."):
        raise UsageError(f"`{path}` leads out of its volume, which a cluster refuses too; see `trainops validate`")
    return os.path.normpath(os.path.join(folder, path))
