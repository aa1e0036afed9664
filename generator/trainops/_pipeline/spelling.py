"""Writes a value as the cluster stores it, or as an earlier version of it was written."""

from __future__ import annotations

from typing import Any

from trainops._documents.paths import Json, dig
from trainops._predict.apiserver.encoding import in_place_of, quantity, sparse_round_trip
from trainops._schema.nodes import Node


def spelt_like(node: Node | None, new: Any, old: Any, immutable: bool = False) -> Any:
    """`new`, in the spelling of `old` wherever the two mean the same to Go, and in Go's own elsewhere.

    The API server compares an immutable field as it is spelt, so to it a dropped `value: ""` is an edit.
    `immutable` says that the value lies in such a field.
    """
    if node is None or new == old:
        return new
    immutable = immutable or node.immutable
    if isinstance(new, dict) and isinstance(old, dict):
        return _map_like(node, new, old, immutable)
    if isinstance(new, list) and isinstance(old, list):
        return [
            spelt_like(node.items, item, _counterpart(node, index, item, old), immutable)
            for index, item in enumerate(new)
        ]
    if node.type == "quantity" and quantity(new) == quantity(old):
        return in_place_of(old, new)
    if node.type == "quantity" and isinstance(new, int) and isinstance(old, int):
        return new  # still a number, so that undoing this edit gives the number that the cluster holds
    return sparse_round_trip(node, new)


def _map_like(node: Node, new: Json, old: Json, immutable: bool) -> Json:
    new_meaning, old_meaning = sparse_round_trip(node, new), sparse_round_trip(node, old)
    result = {}
    for key in new | old | new_meaning:
        is_same = new_meaning.get(key) == old_meaning.get(key)
        if key in new and key in old and (is_same or key in new_meaning):
            result[key] = spelt_like(node.child(key), new[key], old[key], immutable)
        elif is_same and key in old:
            result[key] = old[key]
        elif not is_same and key in new_meaning:
            result[key] = new_meaning[key]
        elif key in new and new[key] is None:
            result[key] = None  # for the schema check to report
        elif new.get(key) == {} and not is_same and not immutable:
            result[key] = {}  # `emptied-map` must name this map, and not the one around it
    return result


def _counterpart(node: Node, index: int, item: Any, old: list[Any]) -> Any:
    if not node.list_keys:
        return dig(old, index)
    for earlier in old:
        if all(dig(earlier, key) == dig(item, key) for key in node.list_keys):
            return earlier
    return None
