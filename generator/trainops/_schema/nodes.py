"""The shape of a kind. Built-in tables and supplied CRDs both become these."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple

from trainops._documents.identity_cache import Memo
from trainops._documents.paths import Json, Path

Type = Literal["object", "array", "string", "integer", "number", "boolean", "int-or-string", "quantity", "any"]

_PLAIN: dict[str, type] = {"string": str, "boolean": bool}


class Node:
    """The schema of one value. An object has `fields`, or else is a map with `values`. Only its memos ever change."""

    def __init__(
        self,
        type: Type,
        *,
        name: str = "",
        fields: Callable[[], Mapping[str, Node]] = dict,
        values: Node | None = None,
        items: Node | None = None,
        mandatory: bool = False,
        default: Any = None,
        nullable: bool = False,
        null_is_absent: bool = False,
        open: bool = False,
        format: str = "",
        limits: Json | None = None,
        list_keys: tuple[str, ...] = (),
        unique: bool = False,
        atomic: bool = False,
        patch_key: str | None = None,
        patch_merges: bool = False,
        immutable: bool = False,
        rules: tuple[str, ...] = (),
        transitions: tuple[str, ...] = (),
        validations: tuple[Json, ...] = (),
        elsewhere: Callable[[str], Elsewhere | None] | None = None,
    ) -> None:
        self.type = type
        self.name = name  # of the Go type, where known: `PodSpec`
        self._fields = fields
        self.values = values
        self.items = items
        self.mandatory = mandatory  # the object around it must have it
        self.default = default  # None: there is none
        self.nullable = nullable or null_is_absent
        self.null_is_absent = null_is_absent  # as in built-in kinds, where Go reads null as the zero value
        self.open = open  # fields that are not listed are kept
        self.format = format
        self.limits = limits  # OpenAPI's keywords: enum, pattern, maxLength and the like
        self.list_keys = list_keys
        self.unique = unique  # a list that is a set
        self.atomic = atomic  # a map that apply replaces whole
        self.patch_key = patch_key
        self.patch_merges = patch_merges
        self.immutable = immutable
        self.rules = rules  # names of built-in rules
        self.transitions = transitions  # names of built-in rules about updates
        self.validations = validations  # a supplied CRD's x-kubernetes-validations
        self.elsewhere = elsewhere  # finds a field that only other releases have
        # A value of exactly this class needs no further look, which spares the walker most of its calls.
        self.plain = None if format or limits or rules else _PLAIN.get(type)
        self.flawless: Memo[None] = {}
        self.defaulted: Memo[Any] = {}

    @cached_property
    def fields(self) -> Mapping[str, Node]:
        """Built on first use: a manifest touches few of a kind's types, and some types contain themselves."""
        return self._fields()

    @cached_property
    def required(self) -> tuple[str, ...]:
        """The fields that the server insists on."""
        return tuple(name for name, field in self.fields.items() if field.mandatory)

    @cached_property
    def defaults(self) -> Json:
        return {name: field.default for name, field in self.fields.items() if field.default is not None}

    @property
    def drops_fields(self) -> bool:
        """The server accepts anything in an object that declares nothing, and stores none of it."""
        return self.type == "object" and not (self.fields or self.values or self.open)

    def child(self, step: str | int) -> Node | None:
        if isinstance(step, int):
            return self.items
        return self.fields.get(step) or self.values

    def at(self, path: Path) -> Node | None:
        node: Node | None = self
        for step in path:
            if node is None:
                break
            node = node.child(step)
        return node


class Elsewhere(NamedTuple):
    """The releases that have a field. An empty bound is open."""

    product: str
    first: str
    last: str
    checked: str  # the release that lacks it


class Kind(NamedTuple):
    api_version: str
    group: str
    kind: str
    plural: str
    namespaced: bool
    custom: bool  # served by a CRD
    root: Node
    product: str = ""  # whose built-in table describes it; empty for a supplied CRD
    enforced: bool = True  # False: the server stores anything, and only a controller reads it


def subject(path: Path) -> str:
    """What to call the value at `path` in a sentence."""
    if not path:
        return "the object"
    if isinstance(path[-1], int):
        return f"an item of {subject(path[:-1])}"
    return f"`{path[-1]}`"
