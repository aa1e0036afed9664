"""Reads the text of an expression into a syntax tree."""

from __future__ import annotations

from typing import NamedTuple

from trainops._cel.errors import CelCompileError
from trainops._cel.functions import SIGNATURES
from trainops._cel.tokens import Token, number_value, tokenize
from trainops._cel.tree import (
    Call,
    Constant,
    Has,
    Item,
    ListLiteral,
    Macro,
    MapLiteral,
    Name,
    Node,
    Select,
    children,
    spelling,
)
from trainops._cel.values import TYPE_NAMES

_LONGEST = 100_000  # the server's limit, in characters
_DEEPEST = 100  # the server follows 250 levels, which would not fit on Python's stack

_BINDING_POWER = {
    "||": 1,
    "&&": 2,
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">=", "in"), 3),
    **dict.fromkeys(("+", "-"), 4),
    **dict.fromkeys(("*", "/", "%"), 5),
}
_RESERVED = (
    *("as", "break", "const", "continue", "else", "for", "function", "if", "import"),
    *("let", "loop", "package", "namespace", "return", "var", "void", "while"),
)
_MEANT_WORDS = {"and": "&&", "or": "||"}


class _MacroForm(NamedTuple):
    variables: int
    has_condition: bool = False


# By name and number of arguments.
_MACROS = {
    **{(name, 2): _MacroForm(1) for name in ("all", "exists", "exists_one", "filter", "map", "sortBy")},
    **{(name, 2): _MacroForm(1) for name in ("optMap", "optFlatMap")},
    ("map", 3): _MacroForm(1, has_condition=True),
    **{(name, 3): _MacroForm(2) for name in ("all", "exists", "exists_one", "existsOne")},
    **{(name, 3): _MacroForm(2) for name in ("transformList", "transformMap", "transformMapEntry")},
    **{(name, 4): _MacroForm(2, has_condition=True) for name in ("transformList", "transformMap", "transformMapEntry")},
}
MACRO_NAMES = {name for name, _ in _MACROS}


def parse(source: str) -> Node:
    """Raises CelCompileError."""
    if len(source) > _LONGEST:
        raise CelCompileError(f"it is longer than {_LONGEST:,} characters", help="move a part of it into `variables`")
    try:
        source.encode()
    except UnicodeEncodeError:
        raise CelCompileError("the text is not valid Unicode") from None
    root = _Parser(tokenize(source)).whole()
    level = [root]
    for _ in range(_DEEPEST):
        level = [child for node in level for child in children(node)]
    if level:
        raise _too_deep()
    return root


def _too_deep() -> CelCompileError:
    message = f"it nests or chains more than {_DEEPEST} operations, which is the most that trainops reads"
    return CelCompileError(message, help="move a part of it into `variables`")


class _Parser:
    def __init__(self, tokens: list[Token]) -> None:
        self._waiting = tokens[::-1]
        self._depth = 0

    def whole(self) -> Node:
        root = self._expression()
        if self._next.kind != "end":
            raise self._unexpected("an operator")
        return root

    def _expression(self) -> Node:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise _too_deep()
        node = self._binary(1)
        if question := self._accept("?"):
            if_true = self._binary(1)
            self._expect(":")
            node = Call(question.offset, "_?_:_", (node, if_true, self._expression()))
        self._depth -= 1
        return node

    def _binary(self, least_power: int) -> Node:
        node = self._unary()
        while (power := _BINDING_POWER.get(self._next.text, 0)) >= least_power:
            operator = self._waiting.pop()
            operands = [node, self._binary(power + 1)]
            # A run of `&&` or of `||` is one call, so that its length does not count as depth.
            while operator.text in ("&&", "||") and self._accept(operator.text):
                operands.append(self._binary(power + 1))
            function = f"_{operator.text}_"
            if operator.text == "in":
                function = "@in"
            node = Call(operator.offset, function, tuple(operands))
        return node

    def _unary(self) -> Node:
        operator = self._next
        if operator.text not in ("!", "-") or self._is_at_negative_number():
            return self._member()
        count = 0
        while self._accept(operator.text):
            count += 1
        operand = self._member()
        if count % 2 == 0:
            return operand  # the server drops a double negation before it checks types
        return Call(operator.offset, f"{operator.text}_", (operand,))

    def _member(self) -> Node:
        node = self._primary()
        while True:
            if self._accept("."):
                node = self._after_dot(node)
            elif bracket := self._accept("["):
                function = "_[_]"
                if self._accept("?"):
                    function = "_[?_]"
                node = Call(bracket.offset, function, (node, self._expression()))
                self._expect("]")
            else:
                return node

    def _after_dot(self, operand: Node) -> Node:
        is_optional = self._accept("?") is not None
        word = self._word("the name of a field")
        if is_optional:
            return Select(word.offset, operand, word.text, is_optional=True)
        qualified = f"{spelling(operand)}.{word.text}"
        if not self._accept("("):
            if qualified in TYPE_NAMES.values():
                return Name(word.offset, qualified)
            return Select(word.offset, operand, word.text)
        arguments = self._arguments()
        if form := _MACROS.get((word.text, len(arguments))):
            return _macro(word, form, operand, arguments)
        if qualified in SIGNATURES:
            return Call(word.offset, qualified, arguments)
        return Call(word.offset, word.text, (operand, *arguments), is_method=True)

    def _primary(self) -> Node:
        token = self._next
        if self._is_at_negative_number():
            self._expect("-")
            return Constant(token.offset, number_value(self._waiting.pop(), -1))
        if token.kind == "number":
            return Constant(token.offset, number_value(self._waiting.pop(), 1))
        if token.kind == "literal":
            return Constant(token.offset, self._waiting.pop().value)
        if self._accept("["):
            return self._list(token.offset)
        if self._accept("{"):
            return self._map(token.offset)
        if self._accept("("):
            node = self._expression()
            self._expect(")")
            return node
        self._accept(".")  # a leading dot makes a name absolute, as all are here
        return self._name_or_call()

    def _name_or_call(self) -> Node:
        word = self._word("a value")
        if word.text in _RESERVED:
            raise CelCompileError(f"`{word.text}` is a reserved word", word.offset, "choose another name")
        if not self._accept("("):
            return Name(word.offset, word.text)
        arguments = self._arguments()
        if word.text != "has" or len(arguments) != 1:
            return Call(word.offset, word.text, arguments)
        (selection,) = arguments
        if not isinstance(selection, Select) or selection.is_optional:
            help = "write `has(a.b)`, or `'key' in a` for a key that is not a plain name"
            raise CelCompileError("`has` needs a field", word.offset, help)
        return Has(selection.offset, selection.operand, selection.field)

    def _arguments(self) -> tuple[Node, ...]:
        if self._accept(")"):
            return ()
        arguments = [self._expression()]
        while self._accept(","):
            arguments.append(self._expression())
        self._expect(")")
        return tuple(arguments)

    def _list(self, offset: int) -> ListLiteral:
        items = []
        while not self._accept("]"):
            is_optional = self._accept("?") is not None
            items.append(Item(self._expression(), is_optional))
            self._end_item("]")
        return ListLiteral(offset, tuple(items))

    def _map(self, offset: int) -> MapLiteral:
        keys, items = [], []
        while not self._accept("}"):
            is_optional = self._accept("?") is not None
            keys.append(self._expression())
            self._expect(":")
            items.append(Item(self._expression(), is_optional))
            self._end_item("}")
        return MapLiteral(offset, tuple(keys), tuple(items))

    def _end_item(self, closing: str) -> None:
        if not self._accept(",") and self._next.text != closing:
            raise self._unexpected(f"`,` or `{closing}`")

    @property
    def _next(self) -> Token:
        return self._waiting[-1]

    def _is_at_negative_number(self) -> bool:
        if self._next.text != "-":
            return False
        following = self._waiting[-2]
        return following.kind == "number" and not following.text.endswith(("u", "U"))

    def _accept(self, sign: str) -> Token | None:
        if self._next.text != sign:
            return None
        return self._waiting.pop()

    def _expect(self, sign: str) -> None:
        if not self._accept(sign):
            raise self._unexpected(f"`{sign}`")

    def _word(self, wanted: str) -> Token:
        if self._next.kind != "word":
            raise self._unexpected(wanted)
        return self._waiting.pop()

    def _unexpected(self, wanted: str) -> CelCompileError:
        token = self._next
        if token.kind == "end":
            return CelCompileError(f"syntax error: it ends where {wanted} should follow", token.offset)
        help = ""
        if token.text in _MEANT_WORDS:
            help = f"write `{_MEANT_WORDS[token.text]}`"
        return CelCompileError(f"syntax error: expected {wanted}, and found `{token.text[:40]}`", token.offset, help)


def _macro(word: Token, form: _MacroForm, operand: Node, arguments: tuple[Node, ...]) -> Macro:
    variables: list[str] = []
    for argument in arguments[: form.variables]:
        if not isinstance(argument, Name) or argument.name in variables:
            help = f"write it as in `{word.text}(item, item > 0)`"
            raise CelCompileError(f"`{word.text}` needs a new name for its variable here", argument.offset, help)
        variables.append(argument.name)
    condition = None
    if form.has_condition:
        condition = arguments[form.variables]
    return Macro(word.offset, word.text, operand, tuple(variables), condition, body=arguments[-1])
