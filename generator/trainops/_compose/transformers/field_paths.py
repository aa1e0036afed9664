"""The dotted paths of `replacements`: `spec.containers.[name=node].args.0`, `*`, and into JSON or YAML text."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NoReturn

import yaml

from trainops._compose import costs
from trainops._compose.budget import size_of
from trainops._compose.build import Build
from trainops._compose.field_specs import Steps
from trainops._compose.hashes import go_json
from trainops._compose.log import refuse
from trainops._compose.objects import text_of
from trainops._compose.regex import matcher
from trainops._documents.origins import assign, derive, override, plain
from trainops._documents.paths import dig
from trainops._documents.reader import parse
from trainops._documents.writer import scalar
from trainops._findings import InputError
from trainops._text import did_you_mean

_STEP = r"\[(?:(?!\](?:\.|$)).)*+\]|(?:\\\.|[^.])+"
_NOTHING: Any = object()
_LONGEST_INDEX = 9
_NO_FOLDING = 2**30  # a line width


def split_field_path(path: str) -> Steps:
    steps = []
    for written in re.findall(_STEP, path):
        step = written.replace("\\.", ".")
        if _is_bracketed(step) and "=" not in step:
            step = step[1:-1]  # such brackets only protect the dots of a key
        steps.append(step)
    return tuple(steps)


def _is_index(step: str) -> bool:
    return step.isascii() and step.isdigit() and len(step) <= _LONGEST_INDEX


def _is_bracketed(step: str) -> bool:
    return step.startswith("[") and step.endswith("]")


def is_item_match(step: str) -> bool:
    """Whether a step reads `[key=value]`, or `[=value]` for a list of scalars."""
    return _is_bracketed(step) and "=" in step


def split_item_match(step: str) -> tuple[str, str]:
    key, _, value = step[1:-1].partition("=")
    return key, value


def matched_value(item: Any, key: str) -> Any:
    """What `[key=...]` compares in an item of a list."""
    if key:
        return dig(item, key)
    return item


def read_field(value: Any, steps: Steps) -> Any:
    for step in steps:
        if isinstance(value, list):
            value = _read_item(value, step)
        else:
            value = dig(value, step)
    return value


def _read_item(items: list[Any], step: str) -> Any:
    if is_item_match(step):
        key, wanted = split_item_match(step)
        return next((item for item in items if text_of(matched_value(item, key)) == wanted), None)
    if step == "-":
        return dig(items, -1)
    if _is_index(step):
        return dig(items, int(step))
    return None


class Editor:
    """Changes every field that one path names in one object."""

    def __init__(self, build: Build, path: str, title: str, create: bool, change: Callable[[Any], Any]) -> None:
        self.build, self.path, self.title, self.create, self.change = build, path, title, create, change
        self.steps = split_field_path(path)
        self.help = "correct the path, or add `options: {create: true}`"

    def edit(self, body: Any) -> Any:
        """Raises InputError."""
        self.build.charge_copy(None, len(self.steps))
        if not self.steps:
            self._fail(self.help)
        edited = self._edit(body, 0)
        if edited is _NOTHING:
            self._fail(self.help)
        return edited

    def _fail(self, help: str) -> NoReturn:
        refuse("failed-patch", f"`{self.title}` has no field `{self.path}`", help, self.path)

    def _edit(self, value: Any, depth: int) -> Any:
        """`value` with the steps from `depth` on followed and changed, or _NOTHING if they lead nowhere."""
        if depth == len(self.steps):
            new = self.change(value)
            self.build.charge_copy(new, depth)
            return new
        self.build.work(costs.PATH_STEP + _cost_of_entering(value))
        if isinstance(value, str):
            return self._edit_text(value, depth)
        step = self.steps[depth]
        wants_list = step == "*" or _is_index(step) or is_item_match(step)
        if wants_list and isinstance(value, list | None):
            return self._edit_list(value or [], depth)
        if not wants_list and isinstance(value, dict | None):
            return self._edit_map(value or {}, depth)
        return _NOTHING

    def _edit_map(self, mapping: dict[str, Any], depth: int) -> Any:
        key = self.steps[depth]
        if key not in mapping and not self.create:
            self.help = did_you_mean(key, mapping, self.help)
            return _NOTHING
        old = mapping.get(key)
        new = self._edit(old, depth + 1)
        if new is _NOTHING:
            return _NOTHING
        fresh = dict(mapping)
        is_on_the_way = depth + 1 < len(self.steps) and isinstance(old, dict | list)
        if is_on_the_way:
            fresh[key] = new
        else:
            assign(fresh, derive(key, self.build.own(self.path)), new)
        return fresh

    def _edit_list(self, items: list[Any], depth: int) -> Any:
        step = self.steps[depth]
        fresh = list(items)
        chosen = self._chosen(items, step)
        if not chosen and self.create and step != "*":
            chosen = [len(fresh)]
            fresh.append(self._new_item(step))
        result = _NOTHING
        for index in chosen:
            new = self._edit(fresh[index], depth + 1)
            if new is not _NOTHING:
                fresh[index] = override(fresh[index], new)
                result = fresh
        return result

    def _chosen(self, items: list[Any], step: str) -> list[int]:
        if step == "*":
            return list(range(len(items)))
        if is_item_match(step):
            key, pattern = split_item_match(step)
            matches = matcher(self.build, derive(pattern, self.path), "", "")
            values = [matched_value(item, key) for item in items]
            return [index for index, value in enumerate(values) if value is not None and matches(text_of(value))]
        if int(step) > len(items):
            self._fail(f"the list's length is {len(items)}")
        if int(step) == len(items):
            return []
        return [int(step)]

    def _new_item(self, step: str) -> Any:
        if not is_item_match(step):
            return None
        key, pattern = split_item_match(step)
        value = self.build.own(derive(pattern, self.path))
        if key:
            return {key: value}
        return value

    def _edit_text(self, text: str, depth: int) -> Any:
        try:
            document = dig(parse(plain(text), "").documents, 0)
        except InputError:
            return _NOTHING
        self.build.work(costs.PARSE_VALUE * size_of(document))
        if not isinstance(document, dict | list):
            return _NOTHING
        edited = self._edit(document, depth)
        if edited is _NOTHING:
            return _NOTHING
        if not text.lstrip().startswith(("{", "[")):
            written = _rewritten(plain(text), document, plain(edited))
        elif "\n" in text and "  " in text:
            written = go_json(edited, indent=2)
        else:
            written = go_json(edited)
        self.build.charge_copy(written, depth)
        return derive(written, self.build.own(self.path))


def _cost_of_entering(value: Any) -> int:
    """A map is copied, a list is searched, and text is parsed and written again."""
    if isinstance(value, dict):
        return len(value) // costs.KEYS_COPIED
    if isinstance(value, str | list):
        return len(value)
    return 0


def _spelt_like(node: yaml.ScalarNode, value: Any) -> str:
    """A new value in the quotes that the old one had, where they can hold it as it is."""
    quote = node.style or ""
    if quote in ("'", '"') and isinstance(value, str) and value.isprintable() and not {quote, "\\"} & set(value):
        return f"{quote}{value}{quote}"
    return scalar(value)


def _rewritten(text: str, before: Any, after: Any) -> str:
    """Scalars are changed in place, which keeps the comments. Any other change writes the document anew."""
    spans: list[tuple[int, int, str]] = []

    def compare(node: Any, old: Any, new: Any) -> bool:
        if old == new and type(old) is type(new):
            return True
        if isinstance(node, yaml.ScalarNode) and not isinstance(new, dict | list):
            spans.append((node.start_mark.index, node.end_mark.index, _spelt_like(node, new)))
            return node.style not in ("|", ">")
        if type(old) is not type(new) or len(old) != len(new) or len(old) != len(node.value):
            return False
        if isinstance(old, list):
            return all(map(compare, node.value, old, new))
        return all(key.value in old and compare(item, old[key.value], new.get(key.value)) for key, item in node.value)

    if compare(next(yaml.compose_all(text, yaml.CSafeLoader)), before, after):
        spliced = text
        for start, end, spelt in sorted(set(spans), reverse=True):
            spliced = spliced[:start] + spelt + spliced[end:]
        try:
            if parse(spliced, "").documents[0] == after:
                return spliced.strip()
        except InputError:
            pass  # an anchor went with the old value
    return yaml.safe_dump(after, sort_keys=False, allow_unicode=True, width=_NO_FOLDING).strip()
