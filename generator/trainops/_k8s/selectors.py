"""Label selectors, in the text form of `-l` and in the form that objects hold."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from trainops._documents.paths import list_at, map_at
from trainops._k8s.names import label_value_problem, qualified_name_problem

_WORD = r"[^\s,()=!<>]"
_TERM = (
    rf"\s*+(?:!\s*+(?P<absent>{_WORD}++)|(?P<key>{_WORD}++)"
    rf"(?:\s*+(?P<sign>==|!=|=|<|>)\s*+(?P<value>{_WORD}*+)|\s++(?P<set>in|notin)\s*+\((?P<values>[^()]*+)\))?)"
    r"\s*+(?:,(?!\s*$)|\Z)"
)
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", ">": "Gt", "<": "Lt", None: "Exists"}


class Requirement(NamedTuple):
    key: str
    operator: str  # In, NotIn, Exists, DoesNotExist, Gt or Lt
    values: tuple[str, ...] = ()

    def met_by(self, labels: Mapping[str, Any]) -> bool:
        present = self.key in labels
        if self.operator in ("Exists", "DoesNotExist"):
            return present == (self.operator == "Exists")
        if self.operator in ("In", "NotIn"):
            return (present and labels[self.key] in self.values) == (self.operator == "In")
        try:
            actual, bound = int(labels[self.key]), int(self.values[0])
        except (LookupError, TypeError, ValueError):
            return False
        return actual > bound if self.operator == "Gt" else self.operator == "Lt" and actual < bound


def parse_selector(text: str) -> tuple[Requirement, ...]:
    """Read `tier=large,zone in (a,b),!spot`. Raises ValueError with the reason."""
    requirements, at, term = [], 0, re.compile(_TERM)
    while at < len(text.rstrip()):
        match = term.match(text, at)
        if not match:
            raise ValueError(f"`{text[at:].strip()}` is not `key=value`, `key in (a,b)`, `key` or `!key`")
        key = match["absent"] or match["key"]
        listed = match["values"].split(",") if match["set"] else [match["value"]] if match["sign"] else []
        values = tuple(value.strip() for value in listed)
        if problem := qualified_name_problem(key):
            raise ValueError(f"the key `{key}` {problem}")
        for value in values:
            if problem := label_value_problem(value):
                raise ValueError(f"the value `{value}` {problem}")
        operator = "DoesNotExist" if match["absent"] else _OPERATORS[match["sign"] or match["set"]]
        requirements.append(Requirement(key, operator, values))
        at = match.end()
    return tuple(requirements)


def requirements_of(selector: Any) -> tuple[Requirement, ...]:
    """From a LabelSelector or a node selector term. An empty one requires nothing."""
    exact = (Requirement(key, "In", (value,)) for key, value in map_at(selector, "matchLabels").items())
    expressions = (
        Requirement(str(item.get("key")), str(item.get("operator")), tuple(list_at(item, "values")))
        for item in list_at(selector, "matchExpressions")
        if isinstance(item, dict)
    )
    return (*exact, *expressions)


def selects(requirements: Iterable[Requirement], labels: Mapping[str, Any]) -> bool:
    return all(requirement.met_by(labels) for requirement in requirements)
