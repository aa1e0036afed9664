"""Go's round trip: what decoding a value into its Go type and writing it back does to it.

Most zero values vanish, a few empty fields appear, and quantities are respelt. The schema says what each value is, and
`go_types` has the rest.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from trainops._documents.identity_cache import Memo, remember
from trainops._documents.origins import Traced, with_origin
from trainops._documents.paths import Json, Path, dig, list_at
from trainops._k8s.quantities import parse_quantity
from trainops._predict.apiserver.go_types import (
    ALWAYS_WRITTEN,
    EMPTY_DEFAULTS,
    ZERO_QUANTITIES,
    is_omitted,
    trainer_type,
)
from trainops._schema.nodes import Node

# Go keeps the spelling of a number whose decimals fill whole groups of three.
_SPELLING_KEPT = r"[1-9]\d*\.(?:\d{3})+(?<!000)[mkMGT]?"


class RoundTrip:
    """Call it with a value and the schema of its type. It copies the value, and leaves what is malformed as it is."""

    def __init__(
        self,
        *,
        adds: Mapping[str, Json] = ALWAYS_WRITTEN,
        drops_zeros: bool = True,
        drops_unknown: bool = False,
        set_defaults: Callable[[str, Json], None] | None = None,
        cached: bool = False,
    ) -> None:
        self._adds = adds
        self._drops_zeros = drops_zeros
        self._drops_unknown = drops_unknown
        self._set_defaults = set_defaults
        self._memos: dict[Node, Memo[Any]] | None = defaultdict(dict) if cached else None

    def __call__(self, node: Node, value: Any) -> Any:
        if node.type == "quantity":
            return quantity(value)
        if not isinstance(value, dict | list):
            return whole(value)
        if self._memos is None:
            return self._collection(node, value)
        memo = self._memos[node]
        known = memo.get(id(value))
        return known[1] if known else remember(memo, value, self._collection(node, value))

    def _collection(self, node: Node, value: Json | list[Any]) -> Any:
        if isinstance(value, list):
            if node.items is None or node.items.plain:
                return value
            return [self(node.items, item) for item in value]
        if node.fields:
            return self._struct(node, value)
        if node.values is None or node.values.plain:
            return value
        return {key: self(node.values, item) for key, item in value.items()}

    def _struct(self, node: Node, value: Json) -> Json:
        fields = node.fields
        struct: Json = {}
        for key, item in value.items():
            field = fields.get(key)
            if field is None or item is None:
                if not self._drops_unknown:
                    struct[key] = item
            elif item or not (self._drops_zeros and is_omitted(node, key, item)):
                struct[key] = item if field.plain else self(field, item)
        if node.name in self._adds:
            for key, item in self._adds[node.name].items():
                struct.setdefault(key, item)
        if self._set_defaults:
            self._set_defaults(node.name, struct)
        return struct


# What a controller writes. A field that our tables lack is kept, since the cluster's release may be newer.
round_trip = RoundTrip(cached=True)
# The same for a patch or a manifest, in which an added empty struct would only be noise.
sparse_round_trip = RoundTrip(adds=ZERO_QUANTITIES, cached=True)


def _drop_empty_default(type_name: str, struct: Json) -> None:
    if type_name in EMPTY_DEFAULTS and struct.get(EMPTY_DEFAULTS[type_name]) == "":
        del struct[EMPTY_DEFAULTS[type_name]]


# The same for a job that was never applied.
first_spelling = RoundTrip(adds=ZERO_QUANTITIES, set_defaults=_drop_empty_default, cached=True)
# What a mutating webhook leaves: its framework sends back what was changed or added, and nothing that was dropped.
respelt = RoundTrip(adds=ZERO_QUANTITIES, drops_zeros=False)


class Change(NamedTuple):
    path: Path
    how: Literal["dropped", "unknown", "respelt", "added"]  # unknown: dropped because the type has no such field
    immutable: bool  # the path lies in a field that cannot change


def round_trip_changes(node: Node, value: Any, served: Node | None = None) -> list[Change]:
    """What a client that is compiled with the type `node` changes when it reads `value` and writes it back.

    `served` is the schema that the cluster enforces, if it is another release's. It says what is immutable.
    """
    written = RoundTrip(adds=ZERO_QUANTITIES, drops_unknown=True)(node, value)
    return list(_changes(node, served or node, value, written, ()))


def _changes(node: Node, served: Node, before: Any, after: Any, path: Path) -> Iterator[Change]:
    if before == after:
        return
    if isinstance(before, list):
        for index, item in enumerate(before):
            yield from _changes(node, served, item, after[index], (*path, index))
    elif isinstance(before, dict):
        for key in before | after:
            at = (*path, key)
            if key not in before:
                yield Change(at, "added", _is_immutable(served, at))
            elif key not in after:
                yield Change(at, "dropped" if node.at(at) else "unknown", _is_immutable(served, at))
            else:
                yield from _changes(node, served, before[key], after[key], at)
    else:
        yield Change(path, "respelt", _is_immutable(served, path))


def _is_immutable(root: Node, path: Path) -> bool:
    on_the_way = (root.at(path[:depth]) for depth in range(1, len(path) + 1))
    return any(node is not None and node.immutable for node in on_the_way)


def whole(value: Any) -> Any:
    """`2.0` reaches the server as `2`."""
    if isinstance(value, float) and value.is_integer():
        return in_place_of(int(value), value)
    return value


def quantities(amounts: Json) -> Json:
    return {name: quantity(amount) for name, amount in amounts.items()}


def quantity(value: Any) -> Any:
    parsed = parse_quantity(value)
    if parsed is None:
        return value
    text = str(parsed)
    if text == value or (isinstance(value, str) and re.fullmatch(_SPELLING_KEPT, value)):
        return value
    return in_place_of(text, value)


def in_place_of(new: Any, old: Any) -> Any:
    """Another spelling of the scalar `old`, with the same origin."""
    return with_origin(new, old.origin) if isinstance(old, Traced) else new


def job_env(items: list[Json], keeps_file_keys: bool) -> list[Json]:
    """Env from a TrainJob's `trainer` or `initializer`. Trainer copies it field by field, and knows only some."""
    copied = []
    for item in items:
        if "valueFrom" in item:
            entry = {key: part for key, part in item.items() if key != "value"}
            entry["valueFrom"] = _env_source(item["valueFrom"], keeps_file_keys)
            copied.append(entry)
        elif "value" in item:
            copied.append(item)
        else:
            copied.append({**item, "value": ""})
    return copied


def _env_source(source: Json, keeps_file_keys: bool) -> Json:
    copied = {}
    for kind, reference in source.items():
        if kind == "fieldRef":
            copied[kind] = {key: part for key, part in reference.items() if key != "apiVersion"}
        elif kind == "resourceFieldRef":
            selector = round_trip(trainer_type("ResourceFieldSelector"), reference)
            copied[kind] = selector | {"containerName": selector.get("containerName", "")}
        elif kind in ("configMapKeyRef", "secretKeyRef") or (kind == "fileKeyRef" and keeps_file_keys):
            copied[kind] = reference
    return copied


def nulled_fields(pod: Json) -> Iterator[tuple[Path, str]]:
    """Where a pod spec leaves out a field that Go writes as `null`: the object's path, and the field.

    A mutating webhook hands the `null` back to the API server, which then refuses it.
    """
    for index, volume in enumerate(list_at(pod, "volumes")):
        if "projected" in volume and volume["projected"].get("sources") is None:
            yield ("volumes", index, "projected"), "sources"
        elif "ephemeral" in volume:
            path = ("ephemeral", "volumeClaimTemplate", "spec")
            for source, field in nulled_claim_fields(dig(volume, *path) or {}):
                yield ("volumes", index, *path, *source), field


def nulled_claim_fields(claim: Json) -> Iterator[tuple[Path, str]]:
    for source in ("dataSource", "dataSourceRef"):
        if source in claim and "apiGroup" not in claim[source]:
            yield (source,), "apiGroup"
