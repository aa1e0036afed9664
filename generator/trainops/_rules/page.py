"""A rule's page, `pages/NAME.md`: its defaults as front matter, then what it finds, why, and its examples."""

from __future__ import annotations

import os
from functools import cache
from typing import NamedTuple

import yaml

from trainops._findings import Severity

_FOLDER = os.path.join(os.path.dirname(__file__), "pages")


class Page(NamedTuple):
    topic: str  # its section of the manual
    severity: Severity
    opt_in: bool  # the rule is off until a policy configures it
    text: str


@cache
def rule_names() -> list[str]:
    return sorted(file.removesuffix(".md") for file in os.listdir(_FOLDER) if file.endswith(".md"))


@cache
def read_page(name: str) -> Page:
    """A run reads only the pages of rules that a policy names, or that find something."""
    with open(os.path.join(_FOLDER, f"{name}.md"), encoding="utf-8") as file:
        _, front_matter, text = file.read().split("---\n", 2)
    defaults = yaml.safe_load(front_matter)
    return Page(defaults["topic"], defaults["severity"], defaults.get("optIn", False), text.strip())
