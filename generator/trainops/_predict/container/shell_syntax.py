"""A script's statements and words, from the tree that tree-sitter makes of it."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from trainops._predict.container.words import OWN_ADDRESS, UNKNOWN, as_count, is_known

_BASH = Language(tree_sitter_bash.language())
_OPERATORS = {";": ";", "&&": "&&", "||": "||", "|": "|", "|&": "|", "&": "&"}
_SEQUENCES = ("list", "pipeline", "redirected_statement", "heredoc_redirect", "variable_assignments")
SIMPLE = ("command", "declaration_command", "unset_command", "variable_assignment", "test_command")
GROUPS = ("subshell", "compound_statement", "negated_command")
_BRANCHES = ("if_statement", "elif_clause", "else_clause", "case_statement", "case_item", "function_definition")
_LOOPS = ("for_statement", "c_style_for_statement", "while_statement", "do_group")
_STATEMENTS = (*SIMPLE, *GROUPS, *_BRANCHES, *_LOOPS)
_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution", "arithmetic_expansion")
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_MOST_DEPTH = 200
_FIELD_BREAK = "\0"

ValueOf = Callable[[str], str]


class Item(NamedTuple):
    node: Node
    operator: str = ";"
    is_redirected: bool = False


def parse(source: bytes) -> Node | None:
    """None if the script is not understood."""
    root = Parser(_BASH).parse(source).root_node
    if root.has_error:
        return None
    pending = [(root, 0)]
    while pending:
        node, depth = pending.pop()
        if depth > _MOST_DEPTH or (node.type == "command" and _spans_statements(node, source)):
            return None
        pending += ((child, depth + 1) for child in node.named_children)
    return root


def _spans_statements(command: Node, source: bytes) -> bool:
    """The grammar sometimes runs on into the next line, as after a pipeline of three."""
    for left, right in pairwise(command.children):
        gap = source[left.end_byte : right.start_byte]
        if b"\n" in gap.replace(b"\\\n", b"") or gap == b"\\\n" or text_of(right).startswith("\n"):
            return True
    return False


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def items(block: Node) -> list[Item]:
    """In the order of the text. The tree's own nesting is dropped, since it binds `a && b 2>&1 | c` wrongly."""
    found: list[Item] = []
    for node in _flattened(block):
        if node.type in _STATEMENTS:
            found.append(Item(node))
        elif found and node.type in _OPERATORS:
            found[-1] = found[-1]._replace(operator=_OPERATORS[node.type])
        elif found and node.type in ("file_redirect", "heredoc_start"):
            found[-1] = found[-1]._replace(is_redirected=True)
    return found


def _flattened(node: Node) -> Iterator[Node]:
    for child in node.children:
        if child.type in _SEQUENCES:
            yield from _flattened(child)
        else:
            yield child


def fields(node: Node, value_of: ValueOf) -> list[str]:
    """The words that one word of the script becomes."""
    text = _expanded(node, value_of, split=True)
    if text == "" and node.type in ("string", "raw_string"):
        return [""]
    return [field for field in text.split(_FIELD_BREAK) if field]


def value(node: Node, value_of: ValueOf) -> str:
    """What an assignment stores."""
    return _expanded(node, value_of, split=False)


def _expanded(node: Node, value_of: ValueOf, split: bool) -> str:
    if node.type in ("concatenation", "command_name"):
        return "".join(_expanded(child, value_of, split) for child in node.children)
    if node.type in _EXPANSIONS:
        result = _expansion(node, value_of)
        return re.sub(r"\s+", _FIELD_BREAK, result) if split else result
    if node.type == "string":
        return _double_quoted(node, value_of)
    if node.type == "raw_string":
        return text_of(node)[1:-1]
    if node.type in ("word", "number", "variable_name") and not node.children:
        return re.sub(r"\\(.)", r"\1", text_of(node))
    return UNKNOWN


def _double_quoted(node: Node, value_of: ValueOf) -> str:
    source = node.text or b""
    parts = []
    done = source.index(b'"') + 1
    for child in node.named_children:
        if child.type in _EXPANSIONS:
            # The node may begin with the blanks before it.
            start = child.end_byte - node.start_byte - len((child.text or b"").lstrip())
            parts += [_unescaped(source[done:start]), _expansion(child, value_of)]
            done = child.end_byte - node.start_byte
    return "".join([*parts, _unescaped(source[done:-1])])


def _unescaped(quoted: bytes) -> str:
    return re.sub(r'\\\n|\\([$`"\\])', lambda match: match[1] or "", quoted.decode(errors="replace"))


def _expansion(node: Node, value_of: ValueOf) -> str:
    written = text_of(node).strip()
    if node.type == "arithmetic_expansion":
        number = _calculated(node, value_of)
        return UNKNOWN if number is None else f"{number}"
    if node.type == "command_substitution":
        return OWN_ADDRESS if re.fullmatch(r"(\$\(|`)hostname( -[fiI])?[)`]", written) else UNKNOWN
    plain = re.fullmatch(r"\$(\w+)|\$\{(\w+)\}", written)
    if plain:
        return value_of(plain[1] or plain[2])
    with_default = re.match(r"\$\{(\w+):?[-=?]", written)
    given = value_of(with_default[1]) if with_default else ""
    return given if given and is_known(given) else UNKNOWN


def _calculated(node: Node, value_of: ValueOf) -> int | None:
    operands = node.named_children
    if node.type in ("arithmetic_expansion", "parenthesized_expression") and len(operands) == 1:
        return _calculated(operands[0], value_of)
    if node.type == "variable_name":
        return as_count(value_of(text_of(node)))
    if node.type != "binary_expression":
        return as_count(value(node, value_of))
    calculate = _ARITHMETIC.get(node.children[1].type)
    left = _calculated(operands[0], value_of)
    right = _calculated(operands[-1], value_of)
    if calculate is None or left is None or right is None:
        return None
    return calculate(left, right)
