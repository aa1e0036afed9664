"""The building blocks with which the other modules state what a field must hold.

A check takes a context, a value and its path. Values have passed their schema, so types can be trusted. Kubernetes
reads null as the zero value, and mostly cannot tell an empty string from an absent one.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any

from trainops._documents.paths import Json, Path
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._text import all_quoted, did_you_mean

Check = Callable[[ValidationContext, Any, Path], None]
Syntax = Callable[[str], str | None]  # says what is wrong with a text, as the functions of `names` do

INT32 = 2**31 - 1

KEEP_ONE = "keep one: a kustomize patch removes the other with `null`, and a TrainJob's own patch needs a new name"


def describe(path: Path) -> str:
    """How a message speaks of the value at `path`. It holds no index, so that equal faults group."""
    if not path:
        return "the object"
    if isinstance(path[-1], int):
        return f"an item of {describe(path[:-1])}"
    return f"`{path[-1]}`"


def is_given(value: Any) -> bool:
    return value is not None and value != "" and value != []


def record(
    fields: Mapping[str, Check], *relations: Check, required: Collection[str] = (), even_empty: Collection[str] = ()
) -> Check:
    """An object. Only the fields that it has cost anything. `relations` are checks of the object as a whole.

    In the fields named by `even_empty`, an empty string is a value like any other.
    """

    def check(context: ValidationContext, value: Json | None, path: Path) -> None:
        value = value or {}
        for key in required:
            # Most values are true, which spares the call.
            if not value.get(key) and not is_given(value.get(key)):
                refuse_missing(context, path, key)
        for key, item in value.items():
            if key not in fields or item is None:
                continue
            if item != "" or key in even_empty:
                fields[key](context, item, (*path, key))
        for relation in relations:
            relation(context, value, path)

    return check


def refuse_missing(context: ValidationContext, path: Path, key: str, why: str = "") -> None:
    context.refuse((*path, key), f"{describe(path)} has no `{key}`{why}", f"set `{key}`")


def requires(*required: str) -> Check:
    """An object of which nothing is asked but these fields."""
    return record({}, required=required)


def each(item: Check, *relations: Check, most: int | None = None) -> Check:
    """A list. `relations` are checks of the list as a whole."""

    def check(context: ValidationContext, items: list[Any], path: Path) -> None:
        if most is not None and len(items) > most:
            context.refuse(path, f"{describe(path)} may have {most} items, and has {len(items)}", "remove some")
        for index, value in enumerate(items):
            item(context, value, (*path, index))
        for relation in relations:
            relation(context, items, path)

    return check


def unique(key: str) -> Check:
    """No two items of a list have the same `key`."""

    def check(context: ValidationContext, items: list[Json | None], path: Path) -> None:
        seen = set()
        for index, item in enumerate(items):
            if not item:
                continue
            value = item.get(key)
            if value and value in seen:
                message = f"two items of {describe(path)} have the `{key}` `{value}`"
                context.refuse((*path, index, key), message, "change or remove one of them")
            seen.add(value)

    return check


def every(*checks: Check) -> Check:
    def check(context: ValidationContext, value: Any, path: Path) -> None:
        for part in checks:
            part(context, value, path)

    return check


def as_rule(rule: str, inner: Check) -> Check:
    """Reports the faults of `inner` under the name `rule`."""

    def check(context: ValidationContext, value: Any, path: Path) -> None:
        outer = context.rule
        context.rule = rule
        inner(context, value, path)
        context.rule = outer

    return check


def gated(gate: str, inner: Check | None = None) -> Check:
    """A field that the server drops unread while its feature gate is off."""

    def check(context: ValidationContext, value: Any, path: Path) -> None:
        if not context.has_feature(gate):
            if value not in ([], {}):
                context.dropped(path, gate)
        elif inner:
            inner(context, value, path)

    return check


def by_feature(feature: str, after: Check, before: Check | None = None) -> Check:
    """A field that is validated differently once the cluster has `feature`."""

    def check(context: ValidationContext, value: Any, path: Path) -> None:
        if context.has_feature(feature):
            after(context, value, path)
        elif before:
            before(context, value, path)

    return check


def text(syntax: Syntax, remedy: str = "correct it") -> Check:
    def check(context: ValidationContext, value: str | None, path: Path) -> None:
        if problem := syntax(value or ""):
            shown = f"is `{value[:80]}`" if value else "is empty"
            context.refuse(path, f"{describe(path)} {shown}, but {problem}", remedy)

    return check


def one_of(*choices: str) -> Check:
    def check(context: ValidationContext, value: str | None, path: Path) -> None:
        if value not in choices:
            shown = f"`{value[:80]}`" if value else "empty"
            remedy = did_you_mean(value or "", choices, f"write {all_quoted(choices)}")
            context.refuse(path, f"{describe(path)} cannot be {shown}", remedy)

    return check


def between(least: int, most: int | None = None) -> Check:
    def check(context: ValidationContext, value: int | None, path: Path) -> None:
        value = value or 0
        if value < least or (most is not None and value > most):
            bounds = f"at least {least}" if most is None else f"from {least} to {most}"
            context.refuse(
                path, f"{describe(path)} must be {bounds}, and is {value}", f"write a number that is {bounds}"
            )

    return check


NOT_NEGATIVE = between(0)


def forbidden(why: str, remedy: str = "remove it") -> Check:
    def check(context: ValidationContext, value: Any, path: Path) -> None:
        if value != []:
            context.refuse(path, f"{describe(path)} {why}", remedy, on_key=True)

    return check


def choice(*keys: str, optional: bool = False, gates: Mapping[str, str] | None = None) -> Check:
    """An object has exactly one of `keys`, or if `optional` at most one. `gates` names those that may be dropped."""
    gate_of = gates or {}

    def enabled(context: ValidationContext, candidates: Collection[str]) -> list[str]:
        return [key for key in candidates if key not in gate_of or context.has_feature(gate_of[key])]

    def check(context: ValidationContext, value: Json, path: Path) -> None:
        written = [key for key in value if key in keys and is_given(value[key])]
        kept = enabled(context, written) if gate_of else written
        if len(kept) > 1:
            message = f"{describe(path)} has {all_quoted(kept, 'and')}, and may have only one of them"
            context.refuse((*path, kept[-1]), message, KEEP_ONE, on_key=True)
        if kept or optional:
            return
        usable = all_quoted(enabled(context, keys))
        if written:
            dropped = written[0]
            message = (
                f"Kubernetes {context.kubernetes} lacks `{dropped}` unless the feature gate `{gate_of[dropped]}` is on,"
                f" and {describe(path)} has nothing else"
            )
            context.refuse((*path, dropped), message, f"use {usable}", on_key=True)
        else:
            context.refuse(path, f"{describe(path)} needs one of {usable}", "add one of them")

    return check
