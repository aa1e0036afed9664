"""What the kubelet works out for a container: its variables, and the files of its volumes."""

from __future__ import annotations

import base64
import binascii
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._documents.resources import Identity, Resource
from trainops._findings import UsageError
from trainops._k8s.pods import COMPLETION_INDEX
from trainops._k8s.quantities import ONE, nanos
from trainops._k8s.requests import container_limits, container_requests
from trainops._predict.container.environment import expand

LOOPBACK = "127.0.0.1"
_LOCAL_FIELDS = {
    "spec.nodeName": "localhost",
    "metadata.uid": "00000000-0000-0000-0000-000000000000",
    "status.podIP": LOOPBACK,
    "status.podIPs": LOOPBACK,
    "status.hostIP": LOOPBACK,
    "status.hostIPs": LOOPBACK,
}
_FIELD_DEFAULTS = {"spec.serviceAccountName": "default"}
_DATA_KINDS = {"configMap": "ConfigMap", "secret": "Secret"}  # by the field that refers to one
_PROJECTED_VOLUMES = ("configMap", "secret", "downwardAPI", "projected")
_DEFAULT_MODE = 0o644

Find = Callable[[Identity], Resource | None]


class VolumeFile(NamedTuple):
    content: bytes
    mode: int


def all_containers(spec: Json) -> list[Json]:
    return [*list_at(spec, "initContainers"), *list_at(spec, "containers")]


class Kubelet:
    """Serves one pod. `note` is told of whatever the cluster would have and this machine lacks."""

    def __init__(self, pod: Json, find: Find, note: Callable[[str], None]) -> None:
        self._pod = pod
        self._find = find
        self._note = note
        self.secrets: set[str] = set()  # values that must not be printed

    def variables(self, container: Json, fixed: Mapping[str, str]) -> dict[str, str]:
        """In order, since one may refer to those before it. A name in `fixed` gets that value from the start."""
        variables = self._env_from(container) | dict(fixed)
        for entry in list_at(container, "env"):
            name = entry["name"]
            if name in fixed:
                continue
            if "valueFrom" not in entry:
                variables[name] = expand(entry.get("value", ""), variables)
                continue
            value = self._value_from(name, entry["valueFrom"], container)
            if value is not None:
                variables[name] = value
        index = dig(self._pod, "metadata", "annotations", COMPLETION_INDEX)
        if index is not None:
            variables.setdefault("JOB_COMPLETION_INDEX", index)
        return variables

    def files(self, volume: Json) -> dict[str, VolumeFile] | None:
        """By path in the volume. None for a volume whose content does not come from the manifests."""
        if volume.keys().isdisjoint(_PROJECTED_VOLUMES):
            return None
        default_mode = _default_mode(volume)
        files = {}
        for source in list_at(volume, "projected", "sources") or [volume]:
            for item, content in self._projected_items(source):
                files[item.get("path", "")] = VolumeFile(content, item.get("mode", default_mode))
        return files

    def _env_from(self, container: Json) -> dict[str, str]:
        variables = {}
        for source in list_at(container, "envFrom"):
            for field, kind in _DATA_KINDS.items():
                reference = source.get(f"{field}Ref")
                if not reference:
                    continue
                for key, value in self._data(kind, reference, "its variables are not set; use --env").items():
                    variables[source.get("prefix", "") + key] = self._text(kind, value)
        return variables

    def _projected_items(self, source: Json) -> Iterator[tuple[Json, bytes]]:
        for field, kind in _DATA_KINDS.items():
            reference = source.get(field)
            if not reference:
                continue
            data = self._data(kind, reference, "its files are missing; use --mount")
            items = list_at(reference, "items") or [{"key": key, "path": key} for key in data]
            for item in items:
                if item.get("key") in data:
                    yield item, data[item["key"]]
        for item in list_at(source, "downwardAPI", "items"):
            value = self._value_from(item.get("path", ""), item, {}) or ""
            yield item, value.encode()

    def _value_from(self, name: str, source: Json, container: Json) -> str | None:
        if "fieldRef" in source:
            return self._field(source["fieldRef"].get("fieldPath", ""))
        if "resourceFieldRef" in source:
            return self._resource(source["resourceFieldRef"], container)
        for field, kind in _DATA_KINDS.items():
            reference = source.get(f"{field}KeyRef")
            if not reference:
                continue
            data = self._data(kind, reference, f"set {name} with --env")
            if reference.get("key") not in data:
                return None
            return self._text(kind, data[reference["key"]])
        self._note(f"{name} comes from a source that only a cluster has; set it with --env")
        return None

    def _field(self, path: str) -> str:
        subscript = re.fullmatch(r"metadata\.(labels|annotations)\['(.*)'\]", path)
        if subscript:
            field, key = subscript.groups()
            return str(map_at(self._pod, "metadata", field).get(key, ""))
        value = _LOCAL_FIELDS.get(path) or dig(self._pod, *path.split("."))
        if isinstance(value, dict):
            return "\n".join(f"{key}={json.dumps(item)}" for key, item in sorted(value.items()))
        return str(value or _FIELD_DEFAULTS.get(path, ""))

    def _resource(self, reference: Json, container: Json) -> str:
        for other in all_containers(self._pod["spec"]):
            if other["name"] == reference.get("containerName"):
                container = other
                break
        field, _, name = reference.get("resource", "").partition(".")
        if field == "limits":
            amount = container_limits(container).get(name) or _host_capacity(name)
        else:
            amount = container_requests(container).get(name, 0)
        divisor = nanos(reference.get("divisor")) or ONE
        return str((amount + divisor - 1) // divisor)  # the kubelet rounds up

    def _data(self, kind: str, reference: Json, remedy: str) -> dict[str, bytes]:
        name = reference.get("name") or reference.get("secretName")
        namespace = self._pod["metadata"].get("namespace", "")
        holder = self._find(Identity("", kind, namespace, name or ""))
        if holder is None:
            if not reference.get("optional"):
                self._note(f"{kind} `{name}` is not among the manifests: {remedy}")
            return {}
        encoded, plain = "binaryData", "data"
        if kind == "Secret":
            encoded, plain = "data", "stringData"
        try:
            data = {key: base64.b64decode(value or "") for key, value in map_at(holder.body, encoded).items()}
        except binascii.Error:
            raise UsageError(f"the `{encoded}` of {kind} `{name}` is not base64; see `trainops validate`") from None
        return data | {key: (value or "").encode() for key, value in map_at(holder.body, plain).items()}

    def _text(self, kind: str, value: bytes) -> str:
        text = os.fsdecode(value)
        if kind == "Secret" and text:
            self.secrets.add(text)
        return text


def _default_mode(volume: Json) -> int:
    for field in _PROJECTED_VOLUMES:
        mode = dig(volume, field, "defaultMode")
        if mode is not None:
            return int(mode)
    return _DEFAULT_MODE


def _host_capacity(resource: str) -> int:
    """A container without a limit is told what its node has."""
    if resource == "cpu":
        return (os.cpu_count() or 1) * ONE
    if resource == "memory":
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * ONE
    return 0
