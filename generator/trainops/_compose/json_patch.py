"""JSON patches (RFC 6902) as kustomize applies them, with list items that can be named: `/jobs/[name=node]/...`."""

from __future__ import annotations

from typing import Any, NoReturn

from trainops._compose import costs
from trainops._compose.budget import size_of
from trainops._compose.build import Build
from trainops._compose.log import finding, refuse
from trainops._compose.objects import text_of
from trainops._compose.transformers.field_paths import is_item_match, matched_value, split_item_match
from trainops._documents.origins import derive
from trainops._documents.paths import Json, Path, dig, put, replaced, without
from trainops._findings import InputError
from trainops._text import did_you_mean

_NEEDS = {"add": "value", "replace": "value", "test": "value", "remove": "path", "move": "from", "copy": "from"}
_NAMING_KEYS = ("name", "manager")
_LONG_TEXT = 1024  # from here on, writing a string counts as a copy
_LONGEST_INDEX = 11
_MOST_NAMES_SHOWN = 20


class Absent(InputError):
    """A path leads nowhere."""


def check_operations(build: Build, operations: list[Any]) -> None:
    """Raises InputError."""
    for operation in operations:
        if not isinstance(operation, dict):
            refuse("invalid-patch", "an operation of a JSON patch must be a map", "give it `op` and `path`", operation)
        name = _operation_name(operation)
        for key in ("path", _NEEDS[name]):
            if key not in operation:
                refuse("invalid-patch", f"`{name}` lacks `{key}`", f"add `{key}`", operation)
            if key != "value" and not _is_pointer(operation[key]):
                help = "write it as /spec/trainer/image"
                refuse("invalid-patch", f"`{key}` must start with `/`", help, operation[key] or operation)
        for key in operation:
            if key not in ("op", "path", _NEEDS[name]):
                build.warn("ignored-setting", f"`{name}` does not use `{key}`", "remove it", key)


def _operation_name(operation: Json) -> str:
    name = text_of(operation.get("op"))
    if name in _NEEDS:
        return name
    message = "the operation lacks `op`"
    if name:
        message = f"`{name}` is not an operation of a JSON patch"
    help = did_you_mean(name, _NEEDS, f"`op` is one of {', '.join(_NEEDS)}")
    refuse("invalid-patch", message, help, operation.get("op") or operation)


def _is_pointer(value: Any) -> bool:
    return isinstance(value, str) and (value == "" or value.startswith("/"))


def apply_operations(build: Build, document: Any, operations: list[Json]) -> Any:
    """Raises InputError."""
    patching = _Patching(build, document)
    for operation in operations:
        patching.apply(operation)
    return patching.document


class _Patching:
    def __init__(self, build: Build, document: Any) -> None:
        self.build, self.document = build, document
        self.tested: set[Path] = set()  # list items that a `test` has pinned down

    def apply(self, operation: Json) -> None:
        name, pointer = operation["op"], operation["path"]
        if name == "test":
            path = self.resolve(pointer, may_be_new_key=True, is_test=True)
            if not _same(dig(self.document, *path), operation["value"]):
                help = "the base has changed; bring the patch up to date"
                refuse("failed-patch", f"the test of `{pointer}` fails", help, pointer)
        elif name == "remove":
            self.remove(self.resolve(pointer))
        elif name == "replace":
            self.write(self.resolve(pointer, may_be_new_key=True), operation["value"], pointer, inserts=False)
        else:
            value = operation.get("value")
            if name != "add":
                source = self.resolve(operation["from"])
                value = dig(self.document, *source)
                if name == "move":
                    self.remove(source)
            self.write(self.resolve(pointer, may_be_new_key=True, inserts=True), value, pointer, inserts=True)

    def write(self, path: Path, value: Any, pointer: str, inserts: bool) -> None:
        if isinstance(value, dict | list) or (isinstance(value, str) and len(value) > _LONG_TEXT):
            self.build.charge_copy(value, len(path))
        else:
            self.build.grow(size_of([value, pointer]) - 2)  # the list and the pointer are not written
        self.build.charge_write(self.document, path)
        if not path:
            self.document = value
        elif isinstance(last := path[-1], str):
            self.document = put(self.document, (*path[:-1], derive(last, pointer)), value)
        elif inserts:
            items = dig(self.document, *path[:-1])
            self.swap(path[:-1], [*items[:last], value, *items[last:]])
        else:
            self.document = put(self.document, path, value)

    def remove(self, path: Path) -> None:
        if not path:
            help = "use `$patch: delete` in a merge patch"
            refuse("failed-patch", "a JSON patch cannot remove the object", help, None)
        self.build.charge_write(self.document, path)
        parent_path, last = path[:-1], path[-1]
        parent = dig(self.document, *parent_path)
        if isinstance(last, str):
            self.swap(parent_path, without(parent, last))
        else:
            self.swap(parent_path, parent[:last] + parent[last + 1 :])

    def swap(self, path: Path, value: Any) -> None:
        self.document = replaced(self.document, path, value)

    def resolve(self, pointer: str, may_be_new_key: bool = False, inserts: bool = False, is_test: bool = False) -> Path:
        tokens = pointer.split("/")[1:]
        self.build.work(costs.JSON_POINTER + len(tokens))
        value = self.document
        path: list[str | int] = []
        for number, token in enumerate(tokens, 1):
            step: str | int = token.replace("~1", "/").replace("~0", "~")
            is_last = number == len(tokens)
            if isinstance(value, dict):
                if step not in value and not (is_last and may_be_new_key):
                    self.no_key(pointer, tokens, number, value)
                value = value.get(step)
            elif isinstance(value, list):
                if token != "-":
                    self.build.work(len(value))
                step = self.index(pointer, f"{step}", value, inserts and is_last)
                if is_test:
                    self.tested.add((*path, step))
                elif token[0] != "[" and not (inserts and is_last) and (*path, step) not in self.tested:
                    self.warn_of_index(pointer, value, step, tokens[number - 2])
                value = dig(value, step)
            else:
                around = "/".join(["", *tokens[: number - 1]])
                self.absent(pointer, f"`{around}` is not a map or a list", "replace it as a whole")
            path.append(step)
        return tuple(path)

    def index(self, pointer: str, token: str, items: list[Any], inserts: bool) -> int:
        if is_item_match(token):
            return self.named_index(pointer, token, items)
        if token == "-" and inserts:
            return len(items)
        if not (token.isascii() and token.removeprefix("-").isdigit() and len(token) <= _LONGEST_INDEX):
            self.absent(pointer, f"`{token}` is not an item of a list", f"write `[name={token}]`, or an index")
        size = len(items)
        if inserts:
            size += 1
        if not -size <= int(token) < size:
            help = "name the item, as in `[name=node]`, or append with `-`"
            self.absent(pointer, f"the list has no item {token}: its length is {len(items)}", help)
        return int(token) % size

    def named_index(self, pointer: str, token: str, items: list[Any]) -> int:
        key, wanted = split_item_match(token)
        names = [text_of(matched_value(item, key)) for item in items]
        if wanted not in names:
            shown = ", ".join(filter(None, names[:_MOST_NAMES_SHOWN])) or "none"
            help = did_you_mean(wanted, names, f"the list has {shown}")
            self.absent(pointer, f"no item of the list has `{key}` equal to `{wanted}`", help)
        if names.count(wanted) > 1:
            refuse("failed-patch", f"`{token}` matches several items", "select by a key that is unique", pointer)
        return names.index(wanted)

    def warn_of_index(self, pointer: str, items: list[Any], index: int, list_name: str) -> None:
        key = next((key for key in _NAMING_KEYS if all(isinstance(dig(item, key), str) for item in items)), None)
        if len(items) > 1 and key and len({item[key] for item in items}) == len(items):
            message = f"item {index} of `{list_name}` will be another one if the base changes its order"
            by_name = f"[{key}={items[index][key]}]"
            help = f"`test` its `{key}` first; or write `{by_name}` for `{index}`, which kustomize cannot read"
            self.build.warn("fragile-patch-index", message, help, pointer)

    def no_key(self, pointer: str, tokens: list[str], number: int, holder: Json) -> NoReturn:
        token, around = tokens[number - 1], "/".join(["", *tokens[:number]])
        remedy = "remove the operation"
        if number < len(tokens):
            remedy = f"add `{around}` first"
        help = did_you_mean(token, holder, remedy)
        if slashed := next((key for key in holder if key.startswith(f"{token}/")), None):
            help = f"write `{slashed.replace('/', '~1')}`: a slash in a key is spelt `~1`"
        self.absent(pointer, f"the object has no `{around}`", help)

    def absent(self, pointer: str, message: str, help: str) -> NoReturn:
        raise Absent(finding("failed-patch", message, help, pointer))


def _same(one: Any, other: Any) -> bool:
    """As JSON compares: true is not 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(item, other[key]) for key, item in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    return isinstance(one, bool) == isinstance(other, bool) and one == other
