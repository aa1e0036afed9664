"""What an expression may refer to, and must give, in each part of a policy."""

from __future__ import annotations

from collections.abc import Mapping

from trainops._cel.engine import CelCompileError, Expression, compile_expression
from trainops._cel.errors import UnknownField, UnknownName
from trainops._cel.functions.times import DURATION, TIMESTAMP
from trainops._cel.tree import Has, Select, free_names
from trainops._cel.types import BOOL, DYN, INT, NULL, STRING, StaticType, list_of, map_of
from trainops._text import did_you_mean


def _object(name: str, /, strings: str = "", **fields: StaticType) -> StaticType:
    """`strings` names the fields that are strings."""
    return StaticType(name, fields=dict.fromkeys(strings.split(), STRING) | fields)


_KIND = _object("GroupVersionKind", "group version kind")
_RESOURCE = _object("GroupVersionResource", "group version resource")
_REQUEST = _object(
    "AdmissionRequest",
    "name namespace operation subResource requestSubResource",
    kind=_KIND,
    resource=_RESOURCE,
    requestKind=_KIND,
    requestResource=_RESOURCE,
    userInfo=_object("UserInfo", "username uid", groups=list_of(STRING), extra=map_of(STRING, list_of(STRING))),
    dryRun=BOOL,
    options=DYN,
)
_TIME = StaticType(TIMESTAMP)
_NAMESPACE = _object(
    "Namespace",
    metadata=_object(
        "NamespaceMetadata",
        "name generateName namespace UID resourceVersion",
        labels=map_of(STRING, STRING),
        annotations=map_of(STRING, STRING),
        creationTimestamp=_TIME,
        deletionTimestamp=_TIME,
        deletionGracePeriodSeconds=INT,
        generation=INT,
        finalizers=list_of(STRING),
    ),
    spec=_object("NamespaceSpec", finalizers=list_of(STRING)),
    status=_object(
        "NamespaceStatus",
        "phase",
        conditions=list_of(_object("NamespaceCondition", "status type message reason", lastTransitionTime=_TIME)),
    ),
)
_DECLARED = {
    "object": DYN,
    "oldObject": DYN,
    "params": DYN,
    "authorizer": DYN,
    "request": _REQUEST,
    "namespaceObject": _NAMESPACE,
}
_RESULTS = {"condition": (BOOL,), "validation": (BOOL,), "message": (STRING,), "annotation": (STRING, NULL)}
_TYPES_THAT_VARIABLES_KEEP = (
    *("bool", "int", "uint", "double", "string", "bytes", "null_type"),
    *("list", "map", DURATION, TIMESTAMP),
)


def compile_in_policy(
    source: str, role: str, has_params: bool, variables: Mapping[str, Expression | None]
) -> Expression:
    """`variables` are those defined so far, with None for one that does not compile. Raises CelCompileError."""
    barred = _barred_names(role, has_params)
    declared = {**_DECLARED, "variables": _variables_type(variables)}
    available = {name: static for name, static in declared.items() if name not in barred}
    has_broken_variable = None in variables.values()  # its type is unknown, which is no second fault
    try:
        expression = compile_expression(source, available, server_knows_more=has_broken_variable)
    except UnknownName as error:
        if error.name not in barred:
            raise
        unavailable = CelCompileError(f"`{error.name}` is not available here", error.offset, barred[error.name])
        unavailable.locate_in(source)
        raise unavailable from None
    except UnknownField as error:
        if error.owner == "variables":
            error.help = did_you_mean(error.field, variables, "define it above this use")
        raise
    if role in _RESULTS and not (has_broken_variable and expression.result_type == DYN):
        _check_result(expression.result_type, _RESULTS[role])
    return expression


def reads_only_metadata(expression: Expression) -> bool:
    return all(
        isinstance(around, Select | Has) and around.field in ("metadata", "kind", "apiVersion")
        for name, around in free_names(expression.tree)
        if name in ("object", "oldObject")
    )


def _barred_names(role: str, has_params: bool) -> dict[str, str]:
    """Each with its remedy."""
    barred = {}
    if not has_params:
        barred["params"] = "add `paramKind` to the policy"
    if role == "condition":
        barred["variables"] = "match conditions come before variables: write the expression out"
    if role == "message":
        barred["authorizer"] = "use it in a variable or in the validation"
    return barred


def _variables_type(variables: Mapping[str, Expression | None]) -> StaticType:
    fields = dict.fromkeys(variables, DYN)
    for name, expression in variables.items():
        if expression:
            fields[name] = _as_variable(expression.result_type)
    return StaticType("variables", fields=fields)


def _as_variable(static: StaticType) -> StaticType:
    """The server forgets the type of a variable that holds an optional value, a quantity or the like."""
    if static.name not in _TYPES_THAT_VARIABLES_KEEP:
        return DYN
    return StaticType(static.name, tuple(map(_as_variable, static.parameters)))


def _check_result(found: StaticType, allowed: tuple[StaticType, ...]) -> None:
    if found in allowed:
        return
    wanted = allowed[0]
    if found != DYN:
        raise CelCompileError(f"it must give a {wanted}, and gives a value of type {found.name.removesuffix('_type')}")
    help = "wrap it in `string(...)`"
    if wanted == BOOL:
        help = "end it with `== true`"
    raise CelCompileError(f"it must give a {wanted}, and the type of its result is unknown", help=help)
