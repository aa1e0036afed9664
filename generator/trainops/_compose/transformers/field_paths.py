"""The dotted paths of `replacements`: `spec.containers.[name=node].args.0`, `*`, and into JSON or YAML text."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NoReturn

from trainops._compose.budget import size_of
from trainops._compose.build import Build
from trainops._compose.field_specs import Steps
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


def split_field_path(path: str) -> Steps:
    """Brackets without `=` only protect the dots of a key."""
    steps = (step.replace("\\.", ".") for step in re.findall(_STEP, path))
    return tuple(step[1:-1] if step[0] == "[" and step[-1] == "]" and "=" not in step else step for step in steps)


def _is_index(step: str) -> bool:
    return step.isascii() and step.isdigit() and len(step) < 10


def _is_match(step: str) -> bool:
    return step[:1] == "[" and step[-1:] == "]" and "=" in step


def read_field(value: Any, steps: Steps) -> Any:
    for step in steps:
        if isinstance(value, list) and _is_match(step):
            key, _, wanted = step[1:-1].partition("=")
            value = next((item for item in value if text_of(dig(item, key) if key else item) == wanted), None)
        elif isinstance(value, list):
            value = dig(value, -1 if step == "-" else int(step)) if step == "-" or _is_index(step) else None
        else:
            value = dig(value, step)
    return value


class Editor:
    """Changes every field that one path names in one object."""

    def __init__(self, build: Build, path: str, title: str, create: bool, change: Callable[[Any], Any]) -> None:
        self.build, self.path, self.title, self.create, self.change = build, path, title, create, change
        self.steps = split_field_path(path)
        self.help = "correct the path, or add `options: {create: true}`"

    def edit(self, body: Any) -> Any:
        """Raises InputError."""
        self.build.charge_copy(None, len(self.steps))
        edited = self._edit(body, 0) if self.steps else _NOTHING
        if edited is _NOTHING:
            self._fail(self.help)
        return edited

    def _fail(self, help: str) -> NoReturn:
        refuse("failed-patch", f"`{self.title}` has no field `{self.path}`", help, self.path)

    def _edit(self, value: Any, at: int) -> Any:
        if at == len(self.steps):
            new = self.change(value)
            self.build.charge_copy(new, at)
            return new
        step = self.steps[at]
        # Text is parsed and written again, a list is searched, and a map is copied.
        size = len(value) if isinstance(value, str | list | dict) else 0
        self.build.spend("work", 3 + (size // 32 if isinstance(value, dict) else size))
        if isinstance(value, str):
            return self._edit_text(value, at)
        if step == "*" or _is_index(step) or _is_match(step):
            return self._edit_list([] if value is None else value, at) if isinstance(value, list | None) else _NOTHING
        if not isinstance(value, dict | None):
            return _NOTHING
        fresh = dict(value or {})
        if step not in fresh and not self.create:
            self.help = did_you_mean(step, fresh, self.help)
            return _NOTHING
        old = fresh.get(step)
        if (new := self._edit(old, at + 1)) is _NOTHING:
            return new
        if at + 1 < len(self.steps) and isinstance(old, dict | list):
            fresh[step] = new
        else:
            assign(fresh, derive(step, self.build.own(self.path)), new)
        return fresh

    def _edit_list(self, items: list[Any], at: int) -> Any:
        step, fresh = self.steps[at], list(items)
        new_item: Any = None
        if step == "*":
            chosen = list(range(len(items)))
        elif _is_index(step):
            chosen = [int(step)] if int(step) < len(items) else []
            if int(step) > len(items):
                self._fail(f"the list's length is {len(items)}")
        else:
            key, _, pattern = step[1:-1].partition("=")
            matches = matcher(self.build, derive(pattern, self.path), "", "")
            found = ((index, dig(item, key) if key else item) for index, item in enumerate(items))
            chosen = [index for index, value in found if value is not None and matches(text_of(value))]
            new_item = self.build.own(derive(pattern, self.path))
            new_item = {key: new_item} if key else new_item
        if not chosen and self.create and step != "*":
            chosen = [len(fresh)]
            fresh.append(new_item)
        edits = {index: new for index in chosen if (new := self._edit(fresh[index], at + 1)) is not _NOTHING}
        for index, new in edits.items():
            fresh[index] = override(fresh[index], new)
        return fresh if edits else _NOTHING

    def _edit_text(self, text: str, at: int) -> Any:
        try:
            document = dig(parse(plain(text), "").documents, 0)
        except InputError:
            return _NOTHING
        self.build.spend("work", 20 * size_of(document))
        if not isinstance(document, dict | list) or (edited := self._edit(document, at)) is _NOTHING:
            return _NOTHING
        if text.lstrip()[0] in "{[":
            from trainops._compose.hashes import go_json

            written = go_json(edited, 2 if "\n" in text and "  " in text else None)
        else:
            written = _rewritten(plain(text), document, plain(edited))
        self.build.charge_copy(written, at)
        return derive(written, self.build.own(self.path))


def _rewritten(text: str, before: Any, after: Any) -> str:
    """Scalars are changed in place, which keeps the comments. Any other change writes the document anew."""
    import yaml

    spans: list[tuple[int, int, str]] = []

    def compare(node: Any, old: Any, new: Any) -> bool:
        if old == new and type(old) is type(new):
            return True
        if isinstance(node, yaml.ScalarNode) and not isinstance(new, dict | list):
            quote = node.style if node.style in ("'", '"') and isinstance(new, str) else ""
            spelt = (
                f"{quote}{new}{quote}" if quote and new.isprintable() and not {quote, "\\"} & set(new) else scalar(new)
            )
            spans.append((node.start_mark.index, node.end_mark.index, spelt))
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
    return yaml.safe_dump(after, sort_keys=False, allow_unicode=True, width=2**30).strip()
