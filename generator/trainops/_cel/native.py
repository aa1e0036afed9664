"""What cel-expr-python does for us: parsing, type checking and RE2. No other module imports it.

Its evaluator is not used. That one stops after 10,000 iterations, walks maps in an order that changes from process to
process, copies every variable whole, and cannot take Kubernetes' types and optional values from Python.
"""

from __future__ import annotations

import json
import re
from functools import cache, lru_cache
from typing import Any

from trainops._cel.errors import CelCompileError, CelError
from trainops._cel.signatures import Overload, name_in, overloads_in
from trainops._text import nearest

_EXTENSIONS = ("optional", "sets", "lists", "two-var-comprehensions")
# The checker takes no second declaration of a function, so those that Kubernetes extends are declared anew.
_EXTENDED = ("string", "_<_", "_<=_", "_>_", "_>=_")


def check(source: str, variables: tuple[str, ...], signatures: tuple[str, ...]) -> tuple[bytes, str]:
    """The checked expression, serialized, and the name of its type. Raises CelCompileError."""
    try:
        checked = _checker(variables, signatures).compile(source)
    except RuntimeError as error:
        raise _explain(str(error), source, variables) from None
    except TypeError:
        raise CelCompileError("the text is not valid Unicode") from None
    return checked.serialize(), checked.return_type().name().lower()


@lru_cache(maxsize=4096)
def matches(text: str, pattern: str) -> bool:
    return bool(_run("text.matches(pattern)", text=text, pattern=pattern))


def find_all(text: str, pattern: str) -> list[str]:
    """Replacing is the only way to have whole matches, whatever groups the pattern has."""
    matches("", pattern)  # for its account of a bad pattern
    used = set(text)
    mark = next(mark for mark in map(chr, range(0xE000, 0x110000)) if mark not in used)
    marked: str = _run("regex.replace(text, pattern, marks)", text=text, pattern=pattern, marks=rf"{mark}\0{mark}")
    return marked.split(mark)[1::2]


def _run(source: str, **texts: str) -> Any:
    try:
        result = _program(source).eval(data=texts)
    except RuntimeError:
        raise CelError("the text is not valid Unicode") from None
    if result.type().name() == "ERROR":
        raise CelError(result.plain_value().partition(": ")[2])
    return result.plain_value()


@cache
def _program(source: str) -> Any:
    return _environment(("text", "pattern", "marks"), extensions=[{"name": "optional"}, {"name": "regex"}]).compile(
        source
    )


@cache
def _checker(variables: tuple[str, ...], signatures: tuple[str, ...]) -> Any:
    functions: dict[str, list[dict[str, Any]]] = {}
    for signature in signatures:
        declared = functions.setdefault(name_in(signature), [])
        declared.extend(_declaration(name_in(signature), overload) for overload in overloads_in(signature))
    return _environment(
        variables,
        extensions=[{"name": name} for name in _EXTENSIONS],
        stdlib={"exclude_functions": [{"name": name} for name in _EXTENDED if name in functions]},
        functions=[{"name": name, "overloads": overloads} for name, overloads in functions.items()],
    )


def _environment(variables: tuple[str, ...], **config: Any) -> Any:
    from cel_expr_python import cel  # type: ignore[import-untyped]

    return cel.NewEnv(
        config=cel.NewEnvConfigFromYaml(json.dumps(config)), variables=dict.fromkeys(variables, cel.Type.DYN)
    )


def _declaration(name: str, overload: Overload) -> dict[str, Any]:
    types = [_type(parameter) for parameter in overload.parameters]
    receiver = {"target": types.pop(0)} if overload.is_method else {}
    return {"id": f"{name}{overload.parameters}", **receiver, "args": types, "return": overload.result}


def _type(text: str) -> dict[str, Any]:
    name, _, parameter = text.partition("<")
    if name.startswith("~"):
        return {"type_name": name[1:], "is_type_param": True}
    return {"type_name": name, "params": [_type(parameter[:-1])] if parameter else []}


def _explain(report: str, source: str, variables: tuple[str, ...]) -> CelCompileError:
    """The first error of a report; those after it mostly follow from it."""
    if "recursion limit" in report or "recursion depth" in report:
        return CelCompileError(
            "it nests or chains more than 32 operations, which is the most that trainops reads",
            help="move a part of it into `variables`",
        )
    first = re.search(r"<input>:(-?\d+):(-?\d+): (.*)", report)
    if not first:
        return CelCompileError(re.sub(r"^[A-Z_]+: | \[[A-Z_]+\]$", "", report))
    line, column, message = max(int(first[1]), 0), max(int(first[2]), 0), first[3]
    if undeclared := re.match(r"undeclared reference to '(.*?)'", message):
        name = undeclared[1] if re.search(rf"{re.escape(undeclared[1])}\s*\(", source) else undeclared[1].split(".")[0]
        if line:  # the checker points at the last part of a dotted name
            column = source.split("\n")[line - 1].rfind(name, 0, column + len(name) - 1) + 1 or column
        near = nearest(name, variables)
        message = f"`{name}` is not a variable, nor a function with these arguments"
        message += f" (did you mean `{near}`?)" if near else ""
    elif overload := re.match(r"found no matching overload for '(.*?)' applied to '(.*)'", message):
        message = f"`{overload[1].strip('_@')}` does not apply to {overload[2]}"
    return CelCompileError(message[:1].lower() + message[1:], line, column)
