"""Names that end in a hash of the object's content, so that a change of content is a new object."""

from __future__ import annotations

import hashlib
import json
import re
from typing import Any

from trainops._compose.build import Build
from trainops._compose.references import followed
from trainops._documents.paths import Json, map_at, put

_NO_WORDS = str.maketrans("013ae", "ghkmt")
_ESCAPED_BY_GO = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}


def add_hashes(build: Build, slots: list[int]) -> None:
    for slot in slots:
        entry = build.objects.slots[slot]
        body, id = entry.body, entry.id
        digest = hashlib.sha256(go_json(_hashed_content(id.kind, body)).encode(errors="replace")).hexdigest()
        name = followed(body["metadata"]["name"], f"{id.name}-{digest[:10].translate(_NO_WORDS)}")
        body = {**body, "metadata": {**body["metadata"], "name": name}}
        if id.kind == "PipelineVersion" and "displayName" not in map_at(body, "spec"):
            body = put(body, ("spec", "displayName"), name)
        build.objects.edit(slot, body, remember=True)


def _hashed_content(kind: str, body: Json) -> Json:
    if kind == "PipelineVersion":  # all that the cluster will not let change
        return {key: value for key, value in map_at(body, "spec").items() if key not in ("displayName", "tags")}
    content = {"kind": kind, "name": "", "data": body.get("data", "")}
    other_data = "binaryData"
    if kind == "Secret":
        content["type"] = body.get("type", "")
        other_data = "stringData"
    if isinstance(body.get(other_data), dict):
        content[other_data] = body[other_data]
    return content


def go_json(value: Any, indent: int | None = None) -> str:
    """As Go's encoding/json writes it."""
    separators = (",", ":")
    if indent:
        separators = (",", ": ")
    text = json.dumps(value, sort_keys=True, ensure_ascii=False, indent=indent, separators=separators)
    return text.translate(_ESCAPED_BY_GO)


def without_hash(name: str) -> str:
    return re.sub(r"-[245-9bcdfghkmt]{10}$", "", name)
