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
    custom: bool  # a CRD's schema decides what is valid. Otherwise Go types do


@cache
def table(name: str) -> Json:
    with open(os.path.join(os.path.dirname(__file__), "data", f"{name}.json"), "rb") as file:
        content: Json = json.loads(file.read())
    return content


def product_of(group: str) -> str | None:
    product: str | None = table("kinds")["products"].get(group)
    return product


def built_in_kinds_of(group: str) -> dict[str, bool]:
    """Whether each kind of the group is namespaced. That is known for more kinds than have a schema."""
    kinds: dict[str, bool] = table("kinds")["namespaced"].get(group, {})
    return kinds


def kind_entry(api_version: str, kind: str) -> Any:
    return table("kinds")["kinds"].get(api_version, {}).get(kind)


def was_removed(api_version: str, kind: str) -> bool:
    """Whether some release served the kind under this apiVersion, and the newest does not."""
    entry = kind_entry(api_version, kind)
    return isinstance(entry, list) and bool(_last_release(entry))


def brought_by(api_version: str, kind: str) -> str:
    """The first release to serve the kind under this apiVersion. Empty if the oldest does, or none."""
    entry = kind_entry(api_version, kind)
    if not isinstance(entry, list):
        return ""
    return _first_release(entry)


def _first_release(variants: list[Any]) -> str:
    first, _, _ = variants[0]
    return str(first)


def _last_release(variants: list[Any]) -> str:
    _, last, _ = variants[-1]
    return str(last)


@cache
def version(text: str) -> Version:
    return Version(*map(int, text.split(".")))


def variant(entry: Any, release: Version) -> Any:
    """What an entry says of one release; None if the release lacks it."""
    if not isinstance(entry, list):
        return entry
    for first, last, facts in entry:
        has_begun = not first or version(first) <= release
        has_ended = last and version(last) < release
        if has_begun and not has_ended:
            return facts
    return None


def root_node(facts: Json, edition: Edition) -> Node:
    def fields() -> dict[str, Node]:
        found = _fields(facts["type"], edition) | envelope(edition.kubernetes)
        if "status" in found:
            found["status"] = UNREAD
        return found

    elsewhere = partial(_elsewhere, facts["type"], edition)
    name = facts["type"].rpartition(".")[2]
    return Node("object", name=name, fields=fields, null_is_absent=not edition.custom, elsewhere=elsewhere)


@cache
def envelope(kubernetes: Version) -> dict[str, Node]:
    """The fields that every object has."""
    metadata = _node(_OBJECT_META, Edition("Kubernetes", kubernetes, kubernetes, False))
    return {"apiVersion": Node("string"), "kind": Node("string"), "metadata": metadata}


def _table_of(type_name: str) -> Json:
    return table(type_name.partition(".")[0])


def _release(type_name: str, edition: Edition) -> Version:
    """The release that decides a type's fields: the kind's own product's, or that of the Kubernetes that it embeds."""
    if _table_of(type_name)["product"] == edition.product:
        return edition.release
    return edition.kubernetes


@cache
def _fields(type_name: str, edition: Edition) -> dict[str, Node]:
    release = _release(type_name, edition)
    fields = {}
    for name, entry in _table_of(type_name)["types"][type_name].items():
        if facts := variant(entry, release):
            fields[name] = _node(facts, edition)
    return fields


def _elsewhere(type_name: str, edition: Edition, field: str) -> Elsewhere | None:
    home, release = _table_of(type_name), _release(type_name, edition)
    entry = home["types"][type_name].get(field)
    if not isinstance(entry, list) or variant(entry, release):
        return None
    return Elsewhere(home["product"], _first_release(entry), _last_release(entry), str(release))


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


def _item_node(type_name: str, facts: Json | None, edition: Edition) -> Node:
    if facts:
        return _node({**facts, "type": type_name}, edition)
    return _bare_node(type_name, edition)


def _shape(type_name: str, item_facts: Json | None, edition: Edition) -> Json:
    """The arguments of Node that follow from a type's name."""
    if type_name == "quantity" and edition.custom:
        return {"type": "quantity", "format": "int-or-string"}  # so a fraction must be quoted
    if type_name in _SCALARS:
        scalar_type, scalar_format = _SCALARS[type_name]
        return {"type": scalar_type, "format": scalar_format}
    if type_name == "object":
        return {"type": "object", "open": True}
    if type_name == "empty":
        return {"type": "object"}
    if type_name.startswith("[]"):
        return {"type": "array", "items": _item_node(type_name.removeprefix("[]"), item_facts, edition)}
    if type_name.startswith("{}"):
        return {"type": "object", "values": _item_node(type_name.removeprefix("{}"), item_facts, edition)}
    if type_name == _OBJECT_META and edition.custom:
        type_name = "meta.embedded.ObjectMeta"
    return {
        "type": "object",
        "name": type_name.rpartition(".")[2],
        "fields": partial(_fields, type_name, edition),
        "elsewhere": partial(_elsewhere, type_name, edition),
    }
