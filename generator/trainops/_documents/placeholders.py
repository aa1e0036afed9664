"""Marks that another tool is meant to fill in, such as envsubst's `${TAG}`."""

from __future__ import annotations

import re
from typing import Any

from trainops._documents.paths import Path, dig, leaves

# A name with a dot, such as Katib's `${trialParameters.lr}`, is filled in on the cluster.
_VARIABLE = r"\$\{\w+(?::?[-=?+][^}]*)?\}|\$\(\w+\)|\$[A-Z_][A-Z0-9_]*|\{\{.*?\}\}"
# What a program that submits a job may also look for.
_ANY_MARK = rf"{_VARIABLE}|\$\{{.*?\}}|\$\w+|\{{%.*?%\}}|\{{\w*\}}|%\(\w+\)[sd]|__[A-Z][A-Z0-9_]*__|<[A-Za-z][\w -]*>"
# A shell, the kubelet or a person reads these, so a `$` is at home in them.
_FREE_TEXT = frozenset(("command", "args", "subPathExpr", "annotations", "data", "stringData"))


def variable_in(text: str) -> str | None:
    """The first variable of envsubst, kustomize's `vars`, Helm or Jinja."""
    found = re.search(_VARIABLE, text)
    return found[0] if found else None


def any_mark_in(text: str) -> str | None:
    """The first thing that could be a placeholder at all."""
    found = re.search(_ANY_MARK, text)
    return found[0] if found else None


def is_free_text(path: Path) -> bool:
    is_env_value = path[-1:] == ("value",) and path[-3:-2] == ("env",)
    return is_env_value or not _FREE_TEXT.isdisjoint(path)


def mark_in_fields(document: Any) -> str | None:
    """The first placeholder in a key, or in a value that is not free text."""
    for path in leaves(document):
        if is_free_text(path):
            continue
        for part in (*path, dig(document, *path)):
            if isinstance(part, str) and (mark := any_mark_in(part)):
                return mark
    return None


def unexpanded_help(variable: str) -> str:
    return f"nothing expands `{variable}` here: write the value itself, or render the file first (envsubst, Helm)"
