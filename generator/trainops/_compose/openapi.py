"""`openapi`: a schema that says how lists merge. As in kustomize, it takes the place of the built-in one."""

from __future__ import annotations

from typing import Any

from trainops._compose.objects import text_of
from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._schema.nodes import Node, Type

_KINDS = "x-kubernetes-group-version-kind"
_DEEPEST_LIST = 16  # of lists and maps directly in one another, since a type may be a list of itself


class OpenAPI:
    def __init__(self, document: Json) -> None:
        self.definitions = map_at(document, "definitions")
        self.kinds = {_name(kind): schema for schema in self.definitions.values() for kind in list_at(schema, _KINDS)}
        routes = [(path, dig(route, "get", _KINDS)) for path, route in map_at(document, "paths").items()]
        namespaced = {_name(kind) for path, kind in routes if kind and "namespaces/{namespace}" in path}
        self.cluster_scoped = frozenset({_name(kind) for _, kind in routes if kind} - namespaced)

    def node(self, api_version: str, kind: str) -> Node | None:
        return self._node(self.kinds.get((api_version, kind)), 0)

    def _node(self, schema: Any, depth: int) -> Node | None:
        if not isinstance(schema, dict) or depth > _DEEPEST_LIST:
            return None
        _, _, referred = text_of(schema.get("$ref")).rpartition("/")
        resolved = map_at(self.definitions, referred) | schema
        properties = map_at(resolved, "properties")
        type: Type = "array"
        values = None
        if "items" not in resolved:
            type = "object"
            values = self._node(resolved.get("additionalProperties"), depth + 1)
        return Node(
            type,
            fields=lambda: {name: node for name, field in properties.items() if (node := self._node(field, 0))},
            items=self._node(resolved.get("items"), depth + 1),
            values=values,
            list_keys=tuple(map(text_of, list_at(resolved, "x-kubernetes-list-map-keys"))),
            patch_key=text_of(resolved.get("x-kubernetes-patch-merge-key")) or None,
            patch_merges="merge" in text_of(resolved.get("x-kubernetes-patch-strategy")).split(","),
        )


def _name(kind: Any) -> tuple[str, str]:
    group, version, name = (text_of(dig(kind, key)) for key in ("group", "version", "kind"))
    return f"{group}/{version}".removeprefix("/"), name
