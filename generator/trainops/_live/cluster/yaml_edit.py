"""Changes values in a file that a person wrote, and keeps its comments, order and style. This needs ruamel.yaml."""

from __future__ import annotations

import io
import json
import re
import warnings
from collections import Counter
from typing import Any

from trainops._documents.origins import plain
from trainops._documents.paths import Json
from trainops._documents.reader import parse
from trainops._documents.writer import dump_all, scalar
from trainops._findings import InputError, UsageError
from trainops._migrate.texts import comments

_NEVER_WRAP = 1 << 20
_POOL_FIELD_DEPTH = 3  # nodePools[i].labels
_WIDEST_FLOW = 120


def edited(text: str, path: str, index: int, wanted: Json) -> str:
    """The file with `wanted` as its document of that index. No comment is lost: one whose field is gone moves up."""
    before = parse(text, path).documents
    after = [*before[:index], plain(wanted), *before[index + 1 :]]
    if after == before:
        return text
    if path.lower().endswith(".json"):
        return json.dumps(after[0], indent=2) + "\n"
    unix = text.replace("\r\n", "\n")
    result = _in_style(unix, index, before[index], after[index])
    try:
        # The meaning is never left to the library: an anchor, for one, would carry an edit to other places.
        faithful = parse(result, path).documents == after
    except InputError:
        faithful = False
    if not faithful:
        result = dump_all(after)
    orphans = Counter(comments(unix)) - Counter(comments(result))
    result = "".join(f"{comment}\n" for comment in orphans.elements()) + result
    if "\r\n" in text:
        return result.replace("\n", "\r\n")
    return result


def _in_style(text: str, index: int, old: Json, new: Json) -> str:
    try:
        from ruamel.yaml import YAML
        from ruamel.yaml.error import YAMLError
    except ImportError:
        raise UsageError("editing a cluster's file needs ruamel.yaml: pip install 'trainops[cluster]'") from None
    out = io.StringIO()
    library = YAML()
    library.preserve_quotes = True
    library.width = _NEVER_WRAP
    if not re.search(r"^\w+:.*\n(?:\s*#.*\n)*- ", text, re.MULTILINE):  # dashes stand further in than their key
        library.indent(mapping=2, sequence=4, offset=2)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            nodes = list(library.load_all(text))
            documents = [node for node in nodes if node is not None]
            _update(documents[index], old, new, 0)
            library.dump_all(nodes, out)
    except (YAMLError, ValueError, TypeError, LookupError):
        return ""
    return out.getvalue()


def _update(node: Any, old: Any, new: Any, depth: int) -> Any:
    """Makes ruamel's `node`, which holds `old`, hold `new`. It is edited in place where that keeps comments."""
    if old == new:
        return node
    anchor = getattr(node, "anchor", None)
    if depth and anchor and anchor.value:  # an edit in place would reach its aliases too
        return _new_node(new, depth)
    if isinstance(old, dict) and isinstance(new, dict) and old:
        return _update_map(node, old, new, depth)
    if isinstance(old, list) and isinstance(new, list) and 0 < len(old) <= len(new):
        for index, value in enumerate(old):
            node[index] = _update(node[index], value, new[index], depth + 1)
        node.extend(_new_node(value, depth + 1) for value in new[len(old) :])
        return node
    return _new_node(new, depth)


def _update_map(node: Any, old: Json, new: Json, depth: int) -> Any:
    for key in old.keys() - new.keys():
        del node[key]
    for key, value in new.items():
        if key not in old:
            node[_new_node(key, depth)] = _new_node(value, depth + 1)
        elif old[key] != value:
            node[key] = _update(node[key], old[key], value, depth + 1)
    return node


def _new_node(value: Any, depth: int) -> Any:
    """A pool's labels, taints and amounts each take one line, if they are few."""
    from ruamel.yaml.comments import CommentedMap, CommentedSeq
    from ruamel.yaml.scalarstring import DoubleQuotedScalarString

    node: CommentedMap | CommentedSeq
    if isinstance(value, dict):
        node = CommentedMap((_new_node(key, depth), _new_node(item, depth + 1)) for key, item in value.items())
    elif isinstance(value, list):
        node = CommentedSeq(_new_node(item, depth + 1) for item in value)
    elif isinstance(value, str) and scalar(value) != value:
        return DoubleQuotedScalarString(value)
    else:
        return value
    if depth >= _POOL_FIELD_DEPTH and len(repr(value)) < _WIDEST_FLOW:
        node.fa.set_flow_style()
    return node
