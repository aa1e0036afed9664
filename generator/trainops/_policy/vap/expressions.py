"""What an expression may refer to, and must give, in each part of a policy."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from trainops._cel.engine import MIXED_TYPES, CelCompileError, Expression, compile_expression, literal_items
from trainops._cel.tree import Node
from trainops._text import did_you_mean

_EVERYWHERE = ("object", "oldObject", "request", "namespaceObject", "authorizer", "params", "variables")
_RESULTS = {"condition": ("bool",), "validation": ("bool",), "message": ("string",), "annotation": ("string", "null")}
_REQUEST_FIELDS = (
    *("kind", "resource", "subResource", "requestKind", "requestResource", "requestSubResource"),
    *("name", "namespace", "operation", "userInfo", "dryRun", "options"),
)
_NAMESPACE_FIELDS = ("metadata", "spec", "status")
_TYPED = ("variables", "request", "namespaceObject")  # the server knows the types of their fields, and we do not


def compile_in_policy(source: str, role: str, has_params: bool, variables: Mapping[str, object]) -> Expression:
    """`variables` are those defined so far. Raises CelCompileError."""
    expression = compile_expression(source, _EVERYWHERE)
    barred = {} if has_params else {"params": "add `paramKind` to the policy"}
    if role == "condition":
        barred["variables"] = "match conditions come before variables: write the expression out"
    if role == "message":
        barred["authorizer"] = "use it in a variable or in the validation"
    fields: dict[str, Collection[str]] = {
        "variables": variables,
        "request": _REQUEST_FIELDS,
        "namespaceObject": _NAMESPACE_FIELDS,
    }
    uses = list(_uses(expression.tree.root, None, frozenset()))
    for name, around in uses:
        if name.value in barred:
            raise expression.error_at(name, f"`{name.value}` is not available here", barred[name.value])
        known = fields.get(name.value)
        if known is not None and around and around.kind in ("select", "has") and around.value not in known:
            otherwise = "define it above this use" if name.value == "variables" else f"it has {', '.join(known)}"
            help = did_you_mean(around.value, known, otherwise)
            raise expression.error_at(name, f"`{name.value}` has no `{around.value}`", help)
    untyped = {name.value for name, _ in uses} & {"object", "oldObject", "params"}
    for items in literal_items(expression.tree.root):
        constant = next((item for item in items if item.kind == "constant"), None)
        if constant and any((item.spelling() or "").partition(".")[0] in untyped for item in items):
            raise expression.error_at(constant, MIXED_TYPES, "a field's type is unknown, so wrap this in `dyn(...)`")
    wanted, found = _RESULTS.get(role), expression.result_type.removesuffix("_type")
    if wanted and found not in wanted and not (found == "dyn" and any(name.value in _TYPED for name, _ in uses)):
        if found == "dyn":
            help = "end it with `== true`" if "bool" in wanted else "wrap it in `string(...)`"
            raise CelCompileError(f"it must give a {wanted[0]}, and the type of its result is unknown", help=help)
        raise CelCompileError(f"it must give a {wanted[0]}, and gives a value of type {found}")
    return expression


def reads_only_metadata(expression: Expression) -> bool:
    return all(
        around is not None and around.kind in ("select", "has") and around.value in ("metadata", "kind", "apiVersion")
        for name, around in _uses(expression.tree.root, None, frozenset())
        if name.value in ("object", "oldObject")
    )


def _uses(node: Node, around: Node | None, hidden: frozenset[str]) -> Iterator[tuple[Node, Node | None]]:
    """Each name that is not a loop's own, with the node around it."""
    if node.kind == "name" and node.value not in hidden:
        yield node, around
    for index, child in enumerate(node.children):
        yield from _uses(child, node, hidden.union(node.value) if node.kind == "loop" and index > 1 else hidden)
