"""Plain values to YAML: the same bytes everywhere, and no string that any reader could take for something else."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from trainops._documents.identity_cache import Memo, remember
from trainops._documents.scalars import SPECIAL_WORDS

# Argo CD silently skips a file that holds this anywhere, so it is never written literally.
_ARGO_SKIP = "+argocd:skip-file-rendering"
_UNPRINTABLE = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff"
_RETYPABLE = r"(?:[0-9]|[-+.][0-9_.])[-+.0-9a-fA-F_xXoObB:]*$|\d{4}-\d\d?-\d\d?[Tt ]|=$"
_SYNTAX = r"""[\s!"#%&'*,>@\[\]`{|}]|[-?:](?:\s|$)|---|\.\.\."""
_SHORT_ESCAPES = {"\n": "\\n", "\t": "\\t", "\r": "\\r", '"': '\\"', "\\": "\\\\"}
_LONGEST_SIMPLE_KEY = 250
_LONGEST_REMEMBERED = 16_384

_written: dict[str, Memo[str]] = defaultdict(dict)  # by indentation


def dump(document: Any) -> str:
    """One document, with sorted keys."""
    if document and isinstance(document, dict | list):
        return _nested(document, "")
    return f"{scalar(document)}\n"


def dump_all(documents: Iterable[Any]) -> str:
    return "---\n".join(map(dump, documents))


def scalar(value: Any) -> str:
    """A scalar, or an empty map or list, on one line."""
    if isinstance(value, str):
        return _string(value)
    if value is None:
        return "null"
    if isinstance(value, bool):
        return repr(value).lower()
    text = repr(value)
    if isinstance(value, float) and "." not in text:
        return text.replace("e", ".0e")  # YAML 1.1 needs the dot
    return text


def _nested(part: dict[str, Any] | list[Any], indent: str) -> str:
    memo = _written[indent]
    if known := memo.get(id(part)):
        return known[1]
    out: list[str] = []
    if isinstance(part, dict):
        _mapping(part, indent, indent, out)
    else:
        _sequence(part, indent, indent, out)
    text = "".join(out)
    if len(text) < _LONGEST_REMEMBERED:
        remember(memo, part, text)
    return text


def _mapping(mapping: dict[str, Any], lead: str, indent: str, out: list[str]) -> None:
    for key in sorted(mapping):
        value, name = mapping[key], _string(key)
        if len(name) > _LONGEST_SIMPLE_KEY:
            name = f"? {name}\n{indent}"
        if isinstance(value, str):
            if "\n" in value:
                out.append(f"{lead}{name}: {_block(value, indent)}\n")
            else:
                out.append(f"{lead}{name}: {_string(value)}\n")
        elif value and isinstance(value, dict):
            out.append(f"{lead}{name}:\n")
            deeper = indent + "  "
            _mapping(value, deeper, deeper, out)  # not remembered: most maps lie on the way to an edit
        elif value and isinstance(value, list):
            out.append(f"{lead}{name}:\n{_nested(value, indent)}")
        else:
            out.append(f"{lead}{name}: {scalar(value)}\n")
        lead = indent


def _sequence(items: list[Any], lead: str, indent: str, out: list[str]) -> None:
    for item in items:
        if item and isinstance(item, dict):
            _mapping(item, lead + "- ", indent + "  ", out)
        elif item and isinstance(item, list):
            _sequence(item, lead + "- ", indent + "  ", out)
        elif isinstance(item, str) and "\n" in item:
            out.append(f"{lead}- {_block(item, indent)}\n")
        else:
            out.append(f"{lead}- {scalar(item)}\n")
        lead = indent


@lru_cache(maxsize=8192)
def _string(text: str) -> str:
    needs_quotes = (
        text in SPECIAL_WORDS
        or text[-1] in " :"
        or ": " in text
        or " #" in text
        or not text.isprintable()
        or _ARGO_SKIP in text
        or re.match(f"{_RETYPABLE}|{_SYNTAX}", text)
    )
    if needs_quotes:
        return _quoted(text)
    return text


def _quoted(text: str) -> str:
    escaped = re.sub(rf'[\n\t"\\{_UNPRINTABLE}]', lambda m: _SHORT_ESCAPES.get(m[0]) or f"\\u{ord(m[0]):04X}", text)
    return '"' + escaped.replace(_ARGO_SKIP, "\\x2B" + _ARGO_SKIP[1:]) + '"'


def _block(text: str, indent: str) -> str:
    """Scripts stay readable in review, unless a block could not hold them exactly."""
    body = text.removesuffix("\n")
    if not body.strip() or _ARGO_SKIP in text or re.search(f"[{_UNPRINTABLE}]", text):
        return _quoted(text)
    header = "|"
    if body.lstrip("\n").startswith((" ", "\t")):
        header += "2"  # a reader would take those spaces for indentation
    if not text.endswith("\n"):
        header += "-"
    elif text.endswith("\n\n"):
        header += "+"
    return f"{header}\n" + re.sub(r"(?m)^(?=.)", f"{indent}  ", body)
