"""Every rule that exists, and its page."""

from __future__ import annotations

import importlib
import os
from collections.abc import Iterator
from functools import cache

from trainops._rules.rule import Rule

_FOLDER = os.path.dirname(__file__)
# Faults found while reading, composing and predicting have no function here, so their pages are files.
_PAGES = os.path.join(_FOLDER, "pages")


@cache
def rules() -> dict[str, Rule]:
    modules = map(importlib.import_module, _modules(_FOLDER, f"{__package__}"))
    found = {value.name: value for module in modules for value in vars(module).values() if isinstance(value, Rule)}
    return dict(sorted(found.items()))


@cache
def rule_names() -> list[str]:
    return sorted({*rules(), *(name.removesuffix(".md") for name in os.listdir(_PAGES) if name.endswith(".md"))})


def page(name: str) -> str:
    if name in rules():
        import inspect

        return inspect.cleandoc(rules()[name].check.__doc__ or "")
    with open(os.path.join(_PAGES, f"{name}.md"), encoding="utf-8") as file:
        return file.read().strip()


def _modules(folder: str, package: str) -> Iterator[str]:
    for name in sorted(os.listdir(folder)):
        if name.startswith(("_", ".")):
            continue
        if name.endswith(".py"):
            yield f"{package}.{name[:-3]}"
        elif "." not in name:
            yield from _modules(os.path.join(folder, name), f"{package}.{name}")
