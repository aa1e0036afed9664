"""The words in which the other modules state what a field must hold.

A check takes a review, a value and its path. Values have passed their schema, so types can be trusted. Kubernetes
reads null as the zero value, and mostly cannot tell an empty string from an absent one.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any

from trainops._documents.identity_cache import Memo, remember
from trainops._documents.paths import Json, Path
from trainops._k8s.versions import Version
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._text import all_quoted, did_you_mean

Check = Callable[[ValidationContext, Any, Path], None]
Syntax = Callable[[str], str | None]  # says what is wrong with a text, as the functions of `names` do

INT32 = 2**31 - 1

KEEP_ONE = "keep one: a kustomize patch removes the other with `null`, and a TrainJob's own patch needs a new name"


def named(path: Path) -> str:
    """How a message speaks of the value at `path`. It holds no index, so that equal faults group."""
    if not path:
        return "the object"
    return f"an item of {named(path[:-1])}" if isinstance(path[-1], int) else f"`{path[-1]}`"


def is_given(value: Any) -> bool:
    return value is not None and value != "" and value != []


def record(
    fields: Mapping[str, Check], *whole: Check, required: Collection[str] = (), even_empty: Collection[str] = ()
) -> Check:
    """An object. Only the fields that it has cost anything. `whole` checks relate its fields to each other.

    In the fields named by `even_empty`, an empty string is a value like any other.
    """

    def check(review: ValidationContext, value: Json | None, path: Path) -> None:
        value = value or {}
        for key in required:
            if not value.get(key) and not is_given(value.get(key)):
                lacks(review, path, key)
        for key, item in value.items():
            if key in fields and item is not None and (item != "" or key in even_empty):
                fields[key](review, item, (*path, key))
        for relation in whole:
            relation(review, value, path)

    return check


def lacks(review: ValidationContext, path: Path, key: str, why: str = "") -> None:
    review.refuse((*path, key), f"{named(path)} has no `{key}`{why}", f"set `{key}`")


def needs(*required: str) -> Check:
    """An object of which nothing is asked but these fields."""
    return record({}, required=required)


def each(item: Check, *whole: Check, most: int | None = None) -> Check:
    def check(review: ValidationContext, items: list[Any], path: Path) -> None:
        if most is not None and len(items) > most:
            review.refuse(path, f"{named(path)} may have {most} items, and has {len(items)}", "remove some")
        for index, value in enumerate(items):
            item(review, value, (*path, index))
        for relation in whole:
            relation(review, items, path)

    return check


def unique(key: str) -> Check:
    """No two items of a list have the same `key`."""

    def check(review: ValidationContext, items: list[Json | None], path: Path) -> None:
        seen = set()
        for index, item in enumerate(items):
            value = item.get(key) if item else None
            if value and value in seen:
                message = f"two items of {named(path)} have the `{key}` `{value}`"
                review.refuse((*path, index, key), message, "change or remove one of them")
            seen.add(value)

    return check


def every(*checks: Check) -> Check:
    def check(review: ValidationContext, value: Any, path: Path) -> None:
        for part in checks:
            part(review, value, path)

    return check


def under(rule: str, inner: Check) -> Check:
    """Names the faults of `inner`."""

    def check(review: ValidationContext, value: Any, path: Path) -> None:
        outer, review.rule = review.rule, rule
        inner(review, value, path)
        review.rule = outer

    return check


def inherited(inner: Check) -> Check:
    """A part that many pods have from one base. Once it has passed on its own merits, it is not looked at again."""
    passed: Memo[Version] = {}

    def check(review: ValidationContext, value: Any, path: Path) -> None:
        if (known := passed.get(id(value))) and known[1] == review.kubernetes:
            return
        events = review.events
        inner(review, value, path)
        if review.events == events:
            remember(passed, value, review.kubernetes)

    return check


def gated(gate: str, inner: Check | None = None) -> Check:
    """A field that the server drops unread while its feature gate is off."""

    def check(review: ValidationContext, value: Any, path: Path) -> None:
        if not review.has(gate):
            if value not in ([], {}):
                review.dropped(path, gate)
        elif inner:
            inner(review, value, path)

    return check


def depending(feature: str, after: Check, before: Check | None = None) -> Check:
    def check(review: ValidationContext, value: Any, path: Path) -> None:
        if chosen := after if review.has(feature) else before:
            chosen(review, value, path)

    return check


def lazily(module: str, name: str) -> Check:
    """A check from a module of this package that most runs need not load."""

    def check(review: ValidationContext, value: Any, path: Path) -> None:
        getattr(__import__(f"{__package__}.{module}", fromlist=[name]), name)(review, value, path)

    return check


def text(syntax: Syntax, remedy: str = "correct it") -> Check:
    def check(review: ValidationContext, value: str | None, path: Path) -> None:
        if problem := syntax(value or ""):
            shown = f"is `{value[:80]}`" if value else "is empty"
            review.refuse(path, f"{named(path)} {shown}, but {problem}", remedy)

    return check


def one_of(*choices: str) -> Check:
    def check(review: ValidationContext, value: str | None, path: Path) -> None:
        if value not in choices:
            shown = f"`{value[:80]}`" if value else "empty"
            remedy = did_you_mean(value or "", choices, f"write {all_quoted(choices)}")
            review.refuse(path, f"{named(path)} cannot be {shown}", remedy)

    return check


def between(least: int, most: int | None = None) -> Check:
    def check(review: ValidationContext, value: int | None, path: Path) -> None:
        value = value or 0
        if value < least or (most is not None and value > most):
            bounds = f"at least {least}" if most is None else f"from {least} to {most}"
            review.refuse(path, f"{named(path)} must be {bounds}, and is {value}", f"write a number that is {bounds}")

    return check


NOT_NEGATIVE = between(0)


def forbidden(why: str, remedy: str = "remove it") -> Check:
    def check(review: ValidationContext, value: Any, path: Path) -> None:
        if value != []:
            review.refuse(path, f"{named(path)} {why}", remedy, on_key=True)

    return check


def choice(*keys: str, optional: bool = False, gates: Mapping[str, str] | None = None) -> Check:
    """An object has exactly one of `keys`, or if `optional` at most one. `gates` names those that may be dropped."""

    def check(review: ValidationContext, value: Json, path: Path) -> None:
        written = given = [key for key in value if key in keys and is_given(value[key])]
        if gates:
            given = [key for key in written if key not in gates or review.has(gates[key])]
        if len(given) > 1:
            message = f"{named(path)} has {all_quoted(given, 'and')}, and may have only one of them"
            remedy = KEEP_ONE
            review.refuse((*path, given[-1]), message, remedy, on_key=True)
        elif not given and not optional:
            usable = [key for key in keys if not gates or key not in gates or review.has(gates[key])]
            if gates and written:
                message = f"Kubernetes {review.kubernetes} lacks `{written[0]}` unless the feature gate "
                message += f"`{gates[written[0]]}` is on, and {named(path)} has nothing else"
                review.refuse((*path, written[0]), message, f"use {all_quoted(usable)}", on_key=True)
            else:
                review.refuse(path, f"{named(path)} needs one of {all_quoted(usable)}", "add one of them")

    return check
