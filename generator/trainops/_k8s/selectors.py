"""Label selectors, in the text form of `-l` and in the form that objects hold."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from trainops._documents.paths import list_at, map_at
from trainops._k8s.names import label_value_problem, qualified_name_problem

NAME_LABEL = "kubernetes.io/metadata.name"  # which the API server gives every namespace

_WORD = r"[^\s,()=!<>]"
_TERM = (
    rf"\s*+(?:!\s*+(?P<absent>{_WORD}++)|(?P<key>{_WORD}++)"
    rf"(?:\s*+(?P<sign>==|!=|=|<|>)\s*+(?P<value>{_WORD}*+)|\s++(?P<set>in|notin)\s*+\((?P<values>[^()]*+)\))?)"
    r"\s*+(?:,(?!\s*$)|\Z)"
)
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", ">": "Gt", "<": "Lt"}


class Requirement(NamedTuple):
    key: str
    operator: str  # In, NotIn, Exists, DoesNotExist, Gt or Lt
    values: tuple[str, ...] = ()

    def met_by(self, labels: Mapping[str, Any]) -> bool:
        match self.operator:
            case "In":
                return self.key in labels and labels[self.key] in self.values
            case "NotIn":
                return self.key not in labels or labels[self.key] not in self.values
            case "Exists":
                return self.key in labels
            case "DoesNotExist":
                return self.key not in labels
        try:
            actual, bound = int(labels[self.key]), int(self.values[0])
        except (LookupError, TypeError, ValueError):
            return False
        if self.operator == "Gt":
            return actual > bound
        return self.operator == "Lt" and actual < bound


def parse_selector(text: str) -> tuple[Requirement, ...]:
    """Read `tier=large,zone in (a,b),!spot`. Raises ValueError with the reason."""
    term = re.compile(_TERM)
    requirements = []
    at = 0
    while at < len(text.rstrip()):
        match = term.match(text, at)
        if not match:
            raise ValueError(f"`{text[at:].strip()}` is not `key=value`, `key in (a,b)`, `key` or `!key`")
        requirement = _requirement(match)
        if problem := qualified_name_problem(requirement.key):
            raise ValueError(f"the key `{requirement.key}` {problem}")
        for value in requirement.values:
            if problem := label_value_problem(value):
                raise ValueError(f"the value `{value}` {problem}")
        requirements.append(requirement)
        at = match.end()
    return tuple(requirements)


def _requirement(term: re.Match[str]) -> Requirement:
    if term["absent"]:
        return Requirement(term["absent"], "DoesNotExist")
    if term["set"]:
        values = tuple(value.strip() for value in term["values"].split(","))
        return Requirement(term["key"], _OPERATORS[term["set"]], values)
    if term["sign"]:
        return Requirement(term["key"], _OPERATORS[term["sign"]], (term["value"],))
    return Requirement(term["key"], "Exists")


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
