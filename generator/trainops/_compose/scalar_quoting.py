"""What a merge patch does in kustomize besides its work, because there it acts on YAML as it was typed.

Only a traced run knows how a value was typed. A plain one that comes upon such a case asks for the replay.
"""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import Any

from trainops._compose.build import Build, lines_of
from trainops._compose.merge_keys import child_of, merge_keys_of
from trainops._compose.objects import text_of
from trainops._documents.origins import derive, origin_of, position_of
from trainops._documents.paths import dig
from trainops._documents.writer import scalar
from trainops._schema.nodes import Node

_NO_VALUE = r"""["']?\s*:(?:\s+#|\s*$|\s*[,}])"""  # what follows the key


def requoted(build: Build, old: str, new: int | float, key: str) -> Any:
    """A number or boolean that takes the place of quoted text is text too."""
    build.log.needs_spellings = True
    origin = origin_of(old)
    while origin and origin.spelling and origin.overrode:  # the quotes outlive each value
        origin = origin.overrode.origin
    if origin is None or origin.spelling:
        return new
    if new_origin := origin_of(new):
        text = derive(new_origin.spelling or text_of(new), new)
    else:
        text = derive(text_of(new), key)
    if scalar(f"{old}") == old:
        message = f"as in kustomize, `{text}` becomes text, because the value that it replaces is quoted"
        build.warn("misapplied-setting", message, "quote it too, or remove the quotes in the base", text)
    return text


def normalized(build: Build, value: Any, node: Node | None, drops_blanks: bool) -> Any:
    """Without items that repeat a key in a list that merges. `drops_blanks` also removes keys that have no value."""
    build.work(1)
    if isinstance(value, dict):
        return {
            key: normalized(build, item, child_of(node, key), drops_blanks)
            for key, item in value.items()
            if not (item is None and drops_blanks and _is_blank(build, key))
        }
    if isinstance(value, list) and node and node.patch_merges:
        return _without_repeats(build, value, node, drops_blanks)
    return value


def _without_repeats(build: Build, items: list[Any], node: Node, drops_blanks: bool) -> list[Any]:
    keys = merge_keys_of(node)
    kept: dict[Hashable, Any] = {}
    for index, item in enumerate(items):
        identity: Hashable = index
        if keys and (name := dig(item, keys[0])) is not None:
            identity = tuple(text_of(item.get(key)) for key in keys)
            if identity in kept:
                message = f"`{name}` is in this list twice; as in kustomize, a patch to the object drops the first"
                build.warn("misapplied-setting", message, "remove one of the two", name)
        kept[identity] = normalized(build, item, node.items, drops_blanks)
    return list(kept.values())


def _is_blank(build: Build, key: str) -> bool:
    """`key:` and not `key: null`."""
    build.log.needs_spellings = True
    at = position_of(key)
    if at is None:
        return False
    line = dig(lines_of(build.library, at.file), at.line - 1) or ""
    start = at.column - 1
    if line.startswith(("'", '"'), start):
        start += 1
    return bool(re.compile(_NO_VALUE).match(line, start + len(key)))
