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


def edited(text: str, path: str, index: int, wanted: Json) -> str:
    """The file with `wanted` as its document of that index. No comment is lost: one whose field is gone moves up."""
    before = parse(text, path).documents
    after = [plain(wanted) if place == index else each for place, each in enumerate(before)]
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
    result = result if faithful else dump_all(after)
    orphans = Counter(comments(unix)) - Counter(comments(result))
    result = "".join(f"{comment}\n" for comment in orphans.elements()) + result
    return result.replace("\n", "\r\n") if "\r\n" in text else result


def _in_style(text: str, index: int, old: Json, new: Json) -> str:
    try:
        from ruamel.yaml import YAML
        from ruamel.yaml.error import YAMLError
    except ImportError:
        raise UsageError("editing a cluster's file needs ruamel.yaml: pip install 'trainops[cluster]'") from None
    library, out = YAML(), io.StringIO()
    library.preserve_quotes, library.width = True, 1 << 20
    if not re.search(r"^\w+:.*\n(?:\s*#.*\n)*- ", text, re.MULTILINE):  # dashes stand further in than their key
        library.indent(mapping=2, sequence=4, offset=2)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            nodes = list(library.load_all(text))
            _update([each for each in nodes if each is not None][index], old, new, 0)
            library.dump_all(nodes, out)
    except (YAMLError, ValueError, TypeError, LookupError):
        return ""
    return out.getvalue()


def _update(node: Any, old: Any, new: Any, depth: int) -> Any:
    if old == new:
        return node
    if depth and getattr(getattr(node, "anchor", None), "value", None):
        return _fresh(new, depth)
    if isinstance(old, dict) and isinstance(new, dict) and old:
        for key in old.keys() - new.keys():
            del node[key]
        for key, value in new.items():
            if key not in old:
                node[_fresh(key, depth)] = _fresh(value, depth + 1)
            elif old[key] != value:
                node[key] = _update(node[key], old[key], value, depth + 1)
        return node
    if isinstance(old, list) and isinstance(new, list) and 0 < len(old) <= len(new):
        for place, value in enumerate(old):
            node[place] = _update(node[place], value, new[place], depth + 1)
        node.extend(_fresh(value, depth + 1) for value in new[len(old) :])
        return node
    return _fresh(new, depth)


def _fresh(value: Any, depth: int) -> Any:
    """A pool's labels, taints and amounts each take one line, if they are few."""
    from ruamel.yaml.comments import CommentedMap, CommentedSeq
    from ruamel.yaml.scalarstring import DoubleQuotedScalarString

    node: CommentedMap | CommentedSeq
    if isinstance(value, dict):
        node = CommentedMap((_fresh(key, depth), _fresh(item, depth + 1)) for key, item in value.items())
    elif isinstance(value, list):
        node = CommentedSeq(_fresh(item, depth + 1) for item in value)
    else:
        return DoubleQuotedScalarString(value) if isinstance(value, str) and scalar(value) != value else value
    if depth >= 3 and len(repr(value)) < 120:
        node.fa.set_flow_style()
    return node
