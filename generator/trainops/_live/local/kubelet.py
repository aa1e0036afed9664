"""What the kubelet works out for a container: its variables, and the files of its volumes."""

from __future__ import annotations

import base64
import binascii
import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._documents.resources import Identity, Resource
from trainops._findings import UsageError
from trainops._k8s.quantities import ONE, nanos
from trainops._k8s.requests import container_limits, container_requests

LOOPBACK = "127.0.0.1"
_FIELDS = {
    "spec.nodeName": "localhost",
    "metadata.uid": "00000000-0000-0000-0000-000000000000",
    **dict.fromkeys(("status.podIP", "status.podIPs", "status.hostIP", "status.hostIPs"), LOOPBACK),
}
_KINDS = {"configMap": "ConfigMap", "secret": "Secret"}


class VolumeFile(NamedTuple):
    content: bytes
    mode: int


def expand(text: str, variables: Mapping[str, str]) -> str:
    """`$(NAME)` is replaced if it is known, and `$$` is one `$`."""
    return re.sub(r"\$\$|\$\(([^)]*)\)", lambda m: "$" if m[1] is None else variables.get(m[1], m[0]), text)


class Kubelet:
    """Serves one pod. `note` is told of whatever the cluster would have and this machine lacks."""

    def __init__(self, pod: Json, find: Callable[[Identity], Resource | None], note: Callable[[str], None]) -> None:
        self._pod, self._find, self._note = pod, find, note
        self.secrets: set[str] = set()  # values that must not be printed

    def variables(self, container: Json, fixed: Mapping[str, str]) -> dict[str, str]:
        """In order, since one may refer to those before it. A name in `fixed` gets that value from the start."""
        found: dict[str, str] = {}
        for source in list_at(container, "envFrom"):
            for field, kind in _KINDS.items():
                if named := source.get(f"{field}Ref"):
                    data = self._data(kind, named.get("name"), named, "its variables are not set; use --env")
                    found |= {source.get("prefix", "") + key: self._text(kind, data[key]) for key in data}
        found |= fixed
        for entry in list_at(container, "env"):
            if entry["name"] in fixed:
                continue
            if "valueFrom" not in entry:
                found[entry["name"]] = expand(entry.get("value", ""), found)
            elif (value := self._value_from(entry["name"], entry["valueFrom"], container)) is not None:
                found[entry["name"]] = value
        if (index := dig(self._pod, "metadata", "annotations", "batch.kubernetes.io/job-completion-index")) is not None:
            found.setdefault("JOB_COMPLETION_INDEX", index)
        return found

    def files(self, volume: Json) -> dict[str, VolumeFile] | None:
        """By path in the volume. None for a volume whose content does not come from the manifests."""
        sources = list_at(volume, "projected", "sources") or [volume]
        if not any(field in volume for field in (*_KINDS, "downwardAPI", "projected")):
            return None
        mode = next((each["defaultMode"] for each in volume.values() if dig(each, "defaultMode") is not None), 0o644)
        return {
            path: VolumeFile(content, item.get("mode", mode))
            for source in sources
            for path, content, item in self._projection(source)
        }

    def _projection(self, source: Json) -> Iterator[tuple[str, bytes, Json]]:
        for field, kind in _KINDS.items():
            if named := source.get(field):
                name = named.get("name") or named.get("secretName")
                data = self._data(kind, name, named, "its files are missing; use --mount")
                for item in list_at(named, "items") or [{"key": key, "path": key} for key in data]:
                    if item.get("key") in data:
                        yield item.get("path", ""), data[item["key"]], item
        for item in list_at(source, "downwardAPI", "items"):
            yield item.get("path", ""), (self._value_from(item.get("path", ""), item, {}) or "").encode(), item

    def _value_from(self, name: str, source: Json, container: Json) -> str | None:
        if "fieldRef" in source:
            return self._field(source["fieldRef"].get("fieldPath", ""))
        if "resourceFieldRef" in source:
            return self._resource(source["resourceFieldRef"], container)
        for field, kind in _KINDS.items():
            if named := source.get(f"{field}KeyRef"):
                value = self._data(kind, named.get("name"), named, f"set {name} with --env").get(named.get("key"))
                return None if value is None else self._text(kind, value)
        self._note(f"{name} comes from a source that only a cluster has; set it with --env")
        return None

    def _field(self, path: str) -> str:
        if keyed := re.fullmatch(r"metadata\.(labels|annotations)\['(.*)'\]", path):
            return f"{map_at(self._pod, 'metadata', keyed[1]).get(keyed[2], '')}"
        value = _FIELDS.get(path) or dig(self._pod, *path.split("."))
        if isinstance(value, dict):
            import json

            return "\n".join(f"{key}={json.dumps(item)}" for key, item in sorted(value.items()))
        return f"{value or ('default' if path == 'spec.serviceAccountName' else '')}"

    def _resource(self, reference: Json, container: Json) -> str:
        others = (*list_at(self._pod, "spec", "initContainers"), *list_at(self._pod, "spec", "containers"))
        container = next((each for each in others if each["name"] == reference.get("containerName")), container)
        side, _, name = reference.get("resource", "").partition(".")
        amount = (container_limits if side == "limits" else container_requests)(container).get(name, 0)
        if side == "limits" and not amount:  # without a limit it is what the node has
            memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
            amount = {"cpu": os.cpu_count() or 1, "memory": memory}.get(name, 0) * ONE
        return f"{-(-amount // (nanos(reference.get('divisor')) or ONE))}"

    def _data(self, kind: str, name: str | None, reference: Json, remedy: str) -> dict[str, bytes]:
        found = self._find(Identity("", kind, self._pod["metadata"].get("namespace", ""), name or ""))
        if found is None:
            if not reference.get("optional"):
                self._note(f"{kind} `{name}` is not among the manifests: {remedy}")
            return {}
        encoded, plain = ("data", "stringData") if kind == "Secret" else ("binaryData", "data")
        try:
            data = {key: base64.b64decode(value or "") for key, value in map_at(found.body, encoded).items()}
        except binascii.Error:
            raise UsageError(f"the `{encoded}` of {kind} `{name}` is not base64; see `trainops validate`") from None
        return data | {key: (value or "").encode() for key, value in map_at(found.body, plain).items()}

    def _text(self, kind: str, value: bytes) -> str:
        text = value.decode(errors="surrogateescape")
        if kind == "Secret" and text:
            self.secrets.add(text)
        return text
