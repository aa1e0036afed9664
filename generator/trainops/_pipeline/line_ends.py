"""Catches a checkout that turned the line ends of a generator's files, which would rename all that names them."""

from __future__ import annotations

import binascii
from collections.abc import Iterator

from trainops._compose.hashes import without_hash
from trainops._documents.paths import Json, map_at
from trainops._documents.resources import Fault, Resource
from trainops._output.names import file_stem
from trainops._pipeline.workspace import Workspace
from trainops._predict.model.cluster_view import ClusterView
from trainops._project.model import Destination

_HELP = (
    "put `* text=auto eol=lf` in .gitattributes, and check the files out again; "
    "if the change is meant, delete the generated file of `{}` first"
)


def turned_line_ends(workspace: Workspace, destination: Destination, view: ClusterView) -> Iterator[Fault]:
    for current in view.resources:
        if current.kind not in ("ConfigMap", "Secret") or without_hash(current.name) == current.name:
            continue
        if workspace.stored.has(f"{workspace.folder(destination)}/{file_stem(current.identity)}.yaml"):
            continue
        new = _contents(current)
        for earlier in workspace.stored.objects(destination).values():
            if not _is_predecessor(earlier, current) or view.find(earlier.identity):
                continue
            old = _contents(earlier)
            if new != old and _with_lf(new) == _with_lf(old):
                key = next(key for key in new if new[key] != old[key])
                effect = f"renames the {current.kind} and changes the jobs that use it"
                message = f"only the line ends of `{key}` differ, which {effect}"
                yield Fault(message, _HELP.format(earlier.name), current, ("metadata", "name"), "changed-line-ends")


def _is_predecessor(earlier: Resource, current: Resource) -> bool:
    is_alike = (earlier.kind, earlier.namespace) == (current.kind, current.namespace)
    return is_alike and without_hash(earlier.name) == without_hash(current.name)


def _contents(resource: Resource) -> dict[str, bytes]:
    data = map_at(resource.body, "data")
    if resource.kind == "Secret":
        return _decoded(data)
    texts = {key: f"{text}".encode(errors="replace") for key, text in data.items()}
    return texts | _decoded(map_at(resource.body, "binaryData"))


def _decoded(data: Json) -> dict[str, bytes]:
    try:
        return {key: binascii.a2b_base64(f"{text}") for key, text in data.items()}
    except ValueError:
        return {}  # the schema check reports it


def _with_lf(contents: dict[str, bytes]) -> dict[str, bytes]:
    return {key: content.replace(b"\r\n", b"\n") for key, content in contents.items()}
