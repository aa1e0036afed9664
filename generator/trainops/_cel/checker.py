"""Works out the type of each part of an expression, and refuses what the API server's type checker refuses."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from trainops._cel.errors import CelCompileError, UnknownField, UnknownName
from trainops._cel.functions import SIGNATURES
from trainops._cel.parser import MACRO_NAMES
from trainops._cel.signatures import Overload, overloads_in
from trainops._cel.tree import Call, Constant, Has, Item, ListLiteral, Macro, MapLiteral, Name, Node, Select, spelling
from trainops._cel.types import (
    BOOL,
    DYN,
    INT,
    TYPE,
    Inference,
    StaticType,
    list_of,
    map_of,
    more_general,
    optional_of,
)
from trainops._cel.values import TYPE_NAMES, type_name
from trainops._text import did_you_mean, nearest

Scope = Mapping[str, StaticType]


class Checker:
    def __init__(self) -> None:
        self._inference = Inference()
        self._types: dict[int, StaticType] = {}
        self._overloads: dict[str, list[Overload]] = {}

    def type_of(self, node: Node) -> StaticType:
        """For a node that has been checked. What was never inferred is `dyn`."""
        return self._inference.resolve(self._types[id(node)], unbound=DYN)

    def check(self, node: Node, scope: Scope) -> StaticType:
        """Raises CelCompileError."""
        match node:
            case Constant():
                static = StaticType(type_name(node.value))
            case Name():
                static = _name(node, scope)
            case Select():
                static = self._field(node, scope)
            case Has():
                self._field(node, scope)
                static = BOOL
            case Call():
                static = self._call(node, scope)
            case ListLiteral():
                static = list_of(self._common([self._item(item, scope) for item in node.items]))
            case MapLiteral():
                keys = self._common([self.check(key, scope) for key in node.keys])
                static = map_of(keys, self._common([self._item(item, scope) for item in node.items]))
            case Macro():
                static = self._macro(node, scope)
        self._types[id(node)] = static
        return self._inference.resolve(static)

    def _field(self, node: Select | Has, scope: Scope) -> StaticType:
        holder = self.check(node.operand, scope)
        if holder.name == "optional_type":
            (holder,) = holder.parameters
            return optional_of(self._field_of(holder, node))
        if isinstance(node, Select) and node.is_optional:
            return optional_of(self._field_of(holder, node))
        return self._field_of(holder, node)

    def _field_of(self, holder: StaticType, node: Select | Has) -> StaticType:
        if holder.name == "map":
            _, value = holder.parameters
            return value
        if holder == DYN or holder.is_variable:
            self._inference.unify([DYN], [holder])
            return DYN
        if holder.fields is not None and node.field in holder.fields:
            return holder.fields[node.field]
        owner = spelling(node.operand) or str(holder)
        if holder.fields is None:
            raise CelCompileError(f"a value of type {holder} has no fields, so no `{node.field}`", node.offset)
        raise UnknownField(owner, node.field, holder.fields, node.offset)

    def _call(self, call: Call, scope: Scope) -> StaticType:
        if call.function in ("_&&_", "_||_"):
            for operand in call.arguments:
                self._require(operand, BOOL, call.function.strip("_"), scope)
            return BOOL
        arguments = [self.check(argument, scope) for argument in call.arguments]
        if call.function not in SIGNATURES:
            raise _unknown_function(call)
        results = []
        for overload in self._overloads_of(call.function):
            if overload.is_method != call.is_method or len(overload.parameters) != len(arguments):
                continue
            variables: dict[str, StaticType] = {}
            parameters = [self._inference.instantiate(parameter, variables) for parameter in overload.parameters]
            if self._inference.unify(arguments, parameters):
                results.append(self._inference.resolve(self._inference.instantiate(overload.result, variables)))
        if not results:
            shown = ", ".join(map(str, arguments))
            raise CelCompileError(f"`{call.function.strip('_@')}` does not apply to ({shown})", call.offset)
        if any(result != results[0] for result in results):
            return DYN
        return results[0]

    def _overloads_of(self, function: str) -> list[Overload]:
        if function not in self._overloads:
            signatures = SIGNATURES[function]
            self._overloads[function] = [overload for text in signatures for overload in overloads_in(text)]
        return self._overloads[function]

    def _item(self, item: Item, scope: Scope) -> StaticType:
        if item.is_optional:
            return self._content(item.value, "?", scope)
        return self.check(item.value, scope)

    def _content(self, optional: Node, user: str, scope: Scope) -> StaticType:
        """The type of what an optional value holds."""
        static = self._require(optional, optional_of(self._inference.new_variable()), user, scope)
        if static.name != "optional_type":
            return DYN
        (content,) = static.parameters
        return content

    def _common(self, types: Iterable[StaticType]) -> StaticType:
        common = None
        for static in types:
            if common is None:
                common = static
            elif self._inference.unify([common], [static]):
                common = more_general(common, static)
            else:
                common = DYN
        return common or self._inference.new_variable()

    def _require(self, node: Node, wanted: StaticType, user: str, scope: Scope) -> StaticType:
        static = self.check(node, scope)
        if not self._inference.unify([static], [wanted]):
            raise CelCompileError(f"`{user}` needs a value of type {wanted.name} here, and gets {static}", node.offset)
        return self._inference.resolve(static)

    def _macro(self, macro: Macro, outer: Scope) -> StaticType:
        bound = self._variables(macro, outer)
        scope = {**outer, **dict(zip(macro.variables, bound, strict=True))}
        if macro.condition is not None:
            self._require(macro.condition, BOOL, macro.name, scope)
        match macro.name:
            case "map" | "transformList":
                return list_of(self.check(macro.body, scope))
            case "filter":
                self._require(macro.body, BOOL, macro.name, scope)
                return list_of(bound[0])
            case "sortBy":
                self.check(macro.body, scope)
                return list_of(bound[0])
            case "transformMap":
                return map_of(bound[0], self.check(macro.body, scope))
            case "transformMapEntry":
                entries = map_of(self._inference.new_variable(), self._inference.new_variable())
                self._require(macro.body, entries, macro.name, scope)
                return entries
            case "optMap":
                return optional_of(self.check(macro.body, scope))
            case "optFlatMap":
                return self._require(macro.body, optional_of(self._inference.new_variable()), macro.name, scope)
        self._require(macro.body, BOOL, macro.name, scope)
        return BOOL

    def _variables(self, macro: Macro, scope: Scope) -> tuple[StaticType, ...]:
        """The types of the variables that a macro binds."""
        if macro.name in ("optMap", "optFlatMap"):
            return (self._content(macro.operand, macro.name, scope),)
        operand = self.check(macro.operand, scope)
        count = len(macro.variables)
        if operand.name == "list" and count == 2:
            return (INT, *operand.parameters)
        if operand.name in ("list", "map"):
            return operand.parameters[:count]
        if operand == DYN or operand.is_variable:
            self._inference.unify([DYN], [operand])
            return (DYN,) * count
        raise CelCompileError(f"`{macro.name}` needs a list or a map, and gets {operand}", macro.offset)


def _name(node: Name, scope: Scope) -> StaticType:
    if node.name in scope:
        return scope[node.name]
    if node.name in TYPE_NAMES.values():
        return TYPE
    raise UnknownName(node.name, nearest(node.name, scope), node.offset)


def _unknown_function(call: Call) -> CelCompileError:
    message = f"`{call.function}` is not a variable, nor a function with these arguments"
    if call.function in MACRO_NAMES:
        return CelCompileError(message, call.offset, f"write it as in `items.{call.function}(item, ...)`")
    return CelCompileError(message, call.offset, did_you_mean(call.function, [*SIGNATURES, *MACRO_NAMES], ""))
