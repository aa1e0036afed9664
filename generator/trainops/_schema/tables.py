"""The built-in tables, which scripts/make_schema_tables.py writes and describes. Each is read on first use."""

from __future__ import annotations

import json
import os
from functools import cache, partial
from typing import Any, NamedTuple

from trainops._documents.paths import Json
from trainops._k8s.versions import Version
from trainops._schema.nodes import Elsewhere, Node, Type

_SCALARS: dict[str, tuple[Type, str]] = {
    "string": ("string", ""),
    "byte": ("string", "byte"),
    "date-time": ("string", "date-time"),
    "int32": ("integer", "int32"),
    "int64": ("integer", "int64"),
    "number": ("number", ""),
    "boolean": ("boolean", ""),
    "int-or-string": ("int-or-string", ""),
    "quantity": ("quantity", ""),
    "any": ("any", ""),
}
_OBJECT_META = "meta.v1.ObjectMeta"
UNREAD = Node("any", nullable=True)  # nobody applies a status, so an exported one is let through


class Edition(NamedTuple):
    """Which variant of each table's fields applies."""

    product: str
    release: Version
    kubernetes: Version  # for a custom kind, the release whose types its CRD was generated from
    custom: bool  # a CRD's schema judges the values. Otherwise Go types do


@cache
def table(name: str) -> Json:
    with open(os.path.join(os.path.dirname(__file__), "data", f"{name}.json"), "rb") as file:
        content: Json = json.loads(file.read())
    return content


@cache
def version(text: str) -> Version:
    return Version(*map(int, text.split(".")))


def variant(entry: Any, release: Version) -> Any:
    """What an entry says of one release; None if the release lacks it."""
    if not isinstance(entry, list):
        return entry
    for first, last, facts in entry:
        if (not first or version(first) <= release) and (not last or release <= version(last)):
            return facts
    return None


def root_node(facts: Json, edition: Edition) -> Node:
    def fields() -> dict[str, Node]:
        own = _fields(facts["type"], edition)
        return {**own, **envelope(edition.kubernetes), **({"status": UNREAD} if "status" in own else {})}

    elsewhere = partial(_elsewhere, facts["type"], edition)
    name = facts["type"].rpartition(".")[2]
    return Node("object", name=name, fields=fields, null_is_absent=not edition.custom, elsewhere=elsewhere)


@cache
def envelope(kubernetes: Version) -> dict[str, Node]:
    """The fields that every object has."""
    metadata = _node(_OBJECT_META, Edition("Kubernetes", kubernetes, kubernetes, False))
    return {"apiVersion": Node("string"), "kind": Node("string"), "metadata": metadata}


def _release(type_name: str, edition: Edition) -> Version:
    return edition.release if table(type_name.partition(".")[0])["product"] == edition.product else edition.kubernetes


def _entries(type_name: str) -> Json:
    entries: Json = table(type_name.partition(".")[0])["types"][type_name]
    return entries


@cache
def _fields(type_name: str, edition: Edition) -> dict[str, Node]:
    release = _release(type_name, edition)
    found = ((name, variant(entry, release)) for name, entry in _entries(type_name).items())
    return {name: _node(facts, edition) for name, facts in found if facts}


def _elsewhere(type_name: str, edition: Edition, field: str) -> Elsewhere | None:
    entry = _entries(type_name).get(field)
    if not isinstance(entry, list) or variant(entry, _release(type_name, edition)):
        return None
    product = table(type_name.partition(".")[0])["product"]
    return Elsewhere(product, entry[0][0], entry[-1][1], str(_release(type_name, edition)))


def _node(facts: str | Json, edition: Edition) -> Node:
    if isinstance(facts, str):
        return _bare_node(facts, edition)
    if edition.custom and "inCrd" in facts:
        facts = {**facts, **facts["inCrd"]}
    return Node(
        **_shape(facts["type"], facts.get("each"), edition),
        mandatory=facts.get("required", False),
        default=facts.get("default"),
        null_is_absent=not edition.custom,
        limits=facts.get("limits"),
        list_keys=tuple(facts.get("keys", ())),
        unique=facts.get("set", False),
        atomic=facts.get("atomic", False),
        patch_key=facts.get("patchKey"),
        patch_merges=facts.get("patchMerges", False),
        immutable=facts.get("immutable", False),
        rules=tuple(facts.get("rules", ())),
        transitions=tuple(facts.get("transitions", ())),
    )


def embedded_type(type_name: str, kubernetes: Version) -> Node:
    """A Kubernetes type, as a CRD would embed it."""
    return _bare_node(type_name, Edition("", kubernetes, kubernetes, True))


@cache
def _bare_node(type_name: str, edition: Edition) -> Node:
    return Node(**_shape(type_name, None, edition), null_is_absent=not edition.custom)


def _shape(type_name: str, each: Json | None, edition: Edition) -> Json:
    if type_name == "quantity" and edition.custom:
        return {"type": "quantity", "format": "int-or-string"}  # so a fraction must be quoted
    if type_name in _SCALARS:
        return dict(zip(("type", "format"), _SCALARS[type_name], strict=True))
    if type_name == "object":
        return {"type": "object", "open": True}
    if type_name == "empty":
        return {"type": "object"}
    if type_name.startswith(("[]", "{}")):
        inner = _node({**each, "type": type_name[2:]} if each else type_name[2:], edition)
        return {"type": "array", "items": inner} if type_name[0] == "[" else {"type": "object", "values": inner}
    if type_name == _OBJECT_META and edition.custom:
        type_name = "meta.embedded.ObjectMeta"
    return {
        "type": "object",
        "name": type_name.rpartition(".")[2],
        "fields": partial(_fields, type_name, edition),
        "elsewhere": partial(_elsewhere, type_name, edition),
    }
