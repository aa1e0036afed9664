"""Named formats: `format.dns1123Label().validate(name)`."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from trainops._cel.errors import spend
from trainops._cel.functions.network import parse_url, succeeds
from trainops._cel.functions.times import parse_timestamp
from trainops._cel.signatures import Functions
from trainops._cel.values import NONE, Optional
from trainops._k8s import names

_Problem = Callable[[str], str | None]
_UUID = r"(?i)[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"
_BASE64 = r"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{4})"


class Format(NamedTuple):
    name: str


def _prefix(problem: _Problem) -> _Problem:
    """A prefix may end in a dash, since more will follow."""

    def prefix_problem(text: str) -> str | None:
        if len(text) > 1 and text.endswith("-"):
            text = text[:-2] + "a"  # the server drops the character before the dash too
        return problem(text)

    return prefix_problem


def _unless(test: Callable[[str], object], what: str) -> _Problem:
    def problem(text: str) -> str | None:
        if test(text):
            return None
        return f"must be {what}"

    return problem


_is_timestamp = succeeds(parse_timestamp)
_PROBLEMS: dict[str, _Problem] = {
    "dns1123Label": names.dns_label_problem,
    "dns1123Subdomain": names.dns_subdomain_problem,
    "dns1035Label": names.dns_1035_label_problem,
    "dns1123LabelPrefix": _prefix(names.dns_label_problem),
    "dns1123SubdomainPrefix": _prefix(names.dns_subdomain_problem),
    "dns1035LabelPrefix": _prefix(names.dns_1035_label_problem),
    "qualifiedName": names.qualified_name_problem,
    "labelValue": names.label_value_problem,
    "uri": _unless(succeeds(parse_url), "a URI"),
    "uuid": _unless(partial(re.fullmatch, _UUID), "a UUID"),
    "byte": _unless(partial(re.fullmatch, _BASE64), "base64"),
    "date": _unless(lambda text: _is_timestamp(f"{text}T00:00:00Z"), "a date"),
    "datetime": _unless(lambda text: _is_timestamp(text.upper()), "a date and time"),
}


def _validate(format: Format, text: str) -> Optional:
    spend(len(text) // 10)
    problem = _PROBLEMS[format.name](text)
    if problem is None:
        return NONE
    return Optional(True, [problem])


def _named(name: str) -> Optional:
    if name not in _PROBLEMS:
        return NONE
    return Optional(True, Format(name))


FUNCTIONS: Functions = {
    **{f"format.{name}() Format": partial(Format, name) for name in _PROBLEMS},
    "format.named(string) optional_type<Format>": _named,
    ".validate(Format, string) optional_type<list<string>>": _validate,
}
