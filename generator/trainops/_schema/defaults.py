"""An object as the API server stores it."""

from __future__ import annotations

import operator
from typing import Any

from trainops._documents.identity_cache import remember
from trainops._documents.paths import Json
from trainops._schema.nodes import Kind, Node


def with_defaults(kind: Kind, body: Json) -> Json:
    """`body` with its CRD's defaults, and without the fields that the server drops silently. Copies only changes."""
    if not (kind.custom and kind.enforced):
        return body
    stored: Json = defaulted(kind.root, body)
    return stored


def defaulted(node: Node, value: Any) -> Any:
    if known := node.defaulted.get(id(value)):
        _, result = known
        return result
    if isinstance(value, dict):
        return remember(node.defaulted, value, _defaulted_object(node, value))
    if isinstance(value, list) and node.items and not node.items.plain:
        items = [defaulted(node.items, item) for item in value]
        if all(map(operator.is_, value, items)):
            items = value
        return remember(node.defaulted, value, items)
    if value is None and node.default is not None:
        return defaulted(node, node.default)
    return value


def _defaulted_object(node: Node, value: Json) -> Json:
    fields, values = node.fields, node.values
    if not fields and (values is None or values.plain):
        if value and node.drops_fields:
            return {}
        return value
    changes = {}  # None removes a field
    for key, item in value.items():
        if isinstance(item, str):
            continue
        child = fields.get(key) or values
        if child is None or (item is None and child.nullable):
            continue
        stored = defaulted(child, item)
        if stored is not item or item is None:
            changes[key] = stored
    for key, default in node.defaults.items():
        if key not in value:
            changes[key] = defaulted(fields[key], default)
    if changes:
        return _with_changes(value, changes)
    return value


def _with_changes(value: Json, changes: Json) -> Json:
    result = value | changes
    for key, item in changes.items():
        if item is None:
            del result[key]
    return result
