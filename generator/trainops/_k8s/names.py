"""The syntax of Kubernetes names. Each function says what is wrong, to follow the name in a sentence, or None."""

from __future__ import annotations

import re
from functools import lru_cache

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_VALUE = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]*[A-Za-z0-9])?"
_ENDS = "and start and end with a letter or digit"


def _problem(text: str, most: int, pattern: str, shape: str) -> str | None:
    if len(text) > most:
        return f"may have {most} characters, and has {len(text)}"
    if not re.fullmatch(pattern, text):
        return f"must have only {shape}"
    return None


@lru_cache(maxsize=4096)
def dns_label_problem(text: str) -> str | None:
    """RFC 1123: namespaces, containers, volumes."""
    return _problem(text, 63, _LABEL, f"lower-case letters, digits and `-`, {_ENDS}")


@lru_cache(maxsize=4096)
def dns_1035_label_problem(text: str) -> str | None:
    """RFC 1035: Services, TrainJobs."""
    shape = "lower-case letters, digits and `-`, start with a letter and end with a letter or digit"
    return _problem(text, 63, f"(?=[a-z]){_LABEL}", shape)


@lru_cache(maxsize=4096)
def dns_subdomain_problem(text: str) -> str | None:
    """The names of most objects."""
    return _problem(text, 253, rf"{_LABEL}(?:\.{_LABEL})*", f"lower-case letters, digits, `-` and `.`, {_ENDS}")


@lru_cache(maxsize=4096)
def label_value_problem(text: str) -> str | None:
    return _problem(text, 63, f"(?:{_VALUE})?", f"letters, digits, `-`, `_` and `.`, {_ENDS}")


@lru_cache(maxsize=4096)
def qualified_name_problem(text: str) -> str | None:
    """Label keys, and the like: a name with an optional `domain/` before it."""
    prefix, slash, name = text.rpartition("/")
    if "/" in prefix:
        return "may have only one `/`"
    if slash:
        problem = dns_subdomain_problem(prefix)
        if problem:
            return f"has a prefix that {problem}"
    if not name:
        return "must have a name"
    return label_value_problem(name)
