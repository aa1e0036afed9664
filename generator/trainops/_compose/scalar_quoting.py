"""What a merge patch does in kustomize besides its work, because there it acts on YAML as it was typed.

Only a traced run knows how a value was typed. A plain one that comes upon such a case asks for the replay.
"""

from __future__ import annotations

import re
from typing import Any

from trainops._compose.build import Build, lines_of
from trainops._compose.objects import text_of
from trainops._documents.origins import derive, origin_of, position_of
from trainops._documents.paths import dig
from trainops._documents.writer import scalar
from trainops._schema.nodes import Node

_NO_VALUE = r"""["']?\s*:(?:\s+#|\s*$|\s*[,}])"""  # what follows the key


def requoted(build: Build, old: str, new: int | float, key: str) -> Any:
    """A number or boolean that takes the place of quoted text is text too."""
    build.log.needs_spellings = True
    origin, own = origin_of(old), origin_of(new)
    while origin and origin.spelling and origin.overrode:  # the quotes outlive each value
        origin = origin.overrode.origin
    if origin is None or origin.spelling:
        return new
    text = derive(own.spelling or text_of(new), new) if own else derive(text_of(new), key)
    if scalar(f"{old}") == old:
        message = f"as in kustomize, `{text}` becomes text, because the value that it replaces is quoted"
        build.warn("misapplied-setting", message, "quote it too, or remove the quotes in the base", text)
    return text


def settled(build: Build, value: Any, node: Node | None, blanks: bool) -> Any:
    """Without items that repeat a key in a list that merges, and with `blanks`, without keys that have no value."""
    build.spend("work", 1)
    if isinstance(value, dict):
        return {
            key: settled(build, item, node.child(key) if node else None, blanks)
            for key, item in value.items()
            if not (item is None and blanks and _is_blank(build, key))
        }
    if not (isinstance(value, list) and node and node.patch_merges):
        return value
    keys = node.list_keys or ((node.patch_key,) if node.patch_key else ())
    items: dict[Any, Any] = {}
    for index, item in enumerate(value):
        name = dig(item, keys[0]) if keys else None
        identity = index if name is None else tuple(text_of(item.get(key)) for key in keys)
        if identity in items:
            message = f"`{name}` is in this list twice; as in kustomize, a patch to the object drops the first"
            build.warn("misapplied-setting", message, "remove one of the two", name)
        items[identity] = settled(build, item, node.items, blanks)
    return list(items.values())


def _is_blank(build: Build, key: str) -> bool:
    """`key:` and not `key: null`."""
    build.log.needs_spellings = True
    at = position_of(key)
    if at is None:
        return False
    line, start = dig(lines_of(build.library, at.file), at.line - 1) or "", at.column - 1
    return bool(re.compile(_NO_VALUE).match(line, start + line.startswith(("'", '"'), start) + len(key)))
