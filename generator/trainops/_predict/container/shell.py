"""Follows a script from top to bottom, keeping track of its variables, options and folder. Nothing is run."""

from __future__ import annotations

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterator

from tree_sitter import Node

from trainops._predict.container import shell_syntax
from trainops._predict.container.commands import STRAY_BACKSLASH, Command, Script, Statement, Step, with_options
from trainops._predict.container.shell_syntax import GROUPS, SIMPLE, Item, text_of
from trainops._predict.container.words import OWN_ADDRESS, UNKNOWN, Place, Word, as_count

_NO_WORDS = ("variable_assignment", "file_redirect", "herestring_redirect", "comment")
_ALL_ARGUMENTS = ('"$@"', '"${@}"', "$@", "${@}", "$*")
_TESTS = ("test", "[", "grep", "which", "command")
_SET_VARIABLES = ("read", "getopts", "unset", "mapfile", "readarray", "let", "printf")
_ACTIVATION = re.compile(r"(.*/)?(activate|conda\.sh)")  # of a Python environment, which sets no variable of ours
_ESCAPED_BLANK = re.compile(rb"[ \t]*\\[ \t]")
_ARITHMETIC = re.compile(r"\(\((.{1,200}?)\)\)")
_ARITHMETIC_TARGET = re.compile(r"\b(\w+)\s*(?:\+\+|--|(?:[-+*/%&|^]|<<|>>)?=(?!=))|(?:\+\+|--)\s*(\w+)")
_MOST_STATEMENTS = 2000


def commands_of(script: Script, shell: Command) -> list[Command] | None:
    """The simple commands of a script that `shell` runs, in order. None if it is not understood."""
    source = script.text.encode(errors="replace")
    if source.count(b"\n") + source.count(b";") > _MOST_STATEMENTS:
        return None
    root = shell_syntax.parse(source)
    if root is None:
        return None
    return list(_Shell(script, source, shell).block(root, is_nested=False, is_conditional=False))


class _Shell:
    def __init__(self, script: Script, source: bytes, command: Command) -> None:
        self._script = script
        self._source = source
        self._line_ends = [match.start() for match in re.finditer(b"\n", source)]
        self._command = command
        self._environment = command.environment.copy()
        self._environment.values.setdefault("HOSTNAME", OWN_ADDRESS)
        self._folder = command.folder
        self._options = script.options
        self._arguments: tuple[Word, ...] | None = script.arguments  # None once they are shifted or replaced
        self._set_in_branches: set[str] = set()
        self._may_have_ended = False

    def block(self, node: Node, is_nested: bool, is_conditional: bool) -> Iterator[Command]:
        statements: list[Statement] = []
        is_guarded = False
        for item in shell_syntax.items(node):
            is_compound = item.node.type not in SIMPLE or item.node.type == "test_command"
            statement = Statement(tuple(self._words(item.node)), self._place(item.node), item.operator, is_compound)
            statements.append(statement)
            may_be_skipped = is_conditional or is_guarded or self._may_have_ended
            step = Step(
                self._script,
                statements,
                len(statements) - 1,
                self._options,
                is_nested,
                may_be_skipped,
                item.is_redirected,
            )
            yield from self._run(item, step)
            is_guarded = _guards_the_next(statement, is_guarded)

    def _run(self, item: Item, step: Step) -> Iterator[Command]:
        node = item.node
        for name in _set_by_arithmetic(text_of(node), step.statement):
            self._forget(name, step)
        if node.type not in SIMPLE:
            loop_variable = node.child_by_field_name("variable")
            if loop_variable:
                self._forget(text_of(loop_variable), step)
            yield from self.block(node, is_nested=True, is_conditional=step.is_conditional or node.type not in GROUPS)
        elif node.type == "variable_assignment":
            self._assign(node, step, export=False)
        elif step.statement.words:
            yield self._simple_command(node, step)
            self._apply(node, step)

    def _simple_command(self, node: Node, step: Step) -> Command:
        environment = self._environment.copy()
        for child in node.named_children:
            if child.type == "variable_assignment":
                name, value = self._assignment(child)
                environment.assign(name, value, self._place(child), export=True)
        steps = (*self._command.steps, step)
        words = step.statement.words
        return self._command._replace(words=words, environment=environment, folder=self._folder, steps=steps, file=None)

    def _apply(self, node: Node, step: Step) -> None:
        """What a built-in command does to the shell."""
        program = step.statement.program
        arguments = [word.text for word in step.statement.words[1:]]
        for name in re.findall(r"\$\{(\w+):?=", text_of(node)):
            self._environment.values.setdefault(name, UNKNOWN)
        if node.type == "declaration_command":
            self._declare(node, step)
        elif program in _SET_VARIABLES:
            for name in filter(str.isidentifier, arguments):
                self._forget(name, step)
        elif program in ("source", ".", "eval"):
            self._source_file(arguments)
        elif program in ("cd", "pushd", "popd"):
            self._change_folder(arguments, step)
        elif program == "set":
            self._set(arguments)
        elif program == "shift":
            self._arguments = None
        elif step.is_conditional and _ends_well(program, arguments):
            self._may_have_ended = True

    def _declare(self, node: Node, step: Step) -> None:
        export = step.statement.program == "export"
        is_integer = any(word.text == "-i" for word in step.statement.words)  # its value is then arithmetic
        for child in node.named_children:
            if child.type == "variable_assignment" and is_integer:
                self._forget(self._assignment(child)[0], step)
            elif child.type == "variable_assignment":
                self._assign(child, step, export)
            elif child.type == "variable_name":
                self._environment.unexported -= {text_of(child)}
            elif "$" in text_of(child):
                self._environment.is_open = True  # as in `export $(cat settings)`

    def _source_file(self, arguments: list[str]) -> None:
        if arguments and _ACTIVATION.fullmatch(arguments[0]):
            return
        self._environment.is_open = True
        for name in self._environment.values:
            if not name.startswith("PET_"):  # these are Trainer's
                self._environment.values[name] = UNKNOWN

    def _change_folder(self, arguments: list[str], step: Step) -> None:
        if len(arguments) == 1 and not (step.is_conditional or step.is_nested):
            self._folder = posixpath.join(self._folder or "", arguments[0])
        else:
            self._folder = None

    def _set(self, arguments: list[str]) -> None:
        self._options = with_options(self._options, arguments)
        if "--" in arguments:
            self._arguments = None

    def _assign(self, node: Node, step: Step, export: bool) -> None:
        name, value = self._assignment(node)
        if step.is_nested or step.is_conditional or name in self._set_in_branches:
            self._forget(name, step)
        else:
            self._environment.assign(name, value, self._place(node), export or "allexport" in self._options)

    def _forget(self, name: str, step: Step) -> None:
        if step.is_nested:
            self._set_in_branches.add(name)  # a function may be called at any later time
        self._environment.assign(name, UNKNOWN, step.statement.place, export=True)

    def _assignment(self, node: Node) -> tuple[str, str]:
        target, sign, *rest = node.children
        name = text_of(target).partition("[")[0]
        if sign.type != "=" or target.type != "variable_name":
            return name, UNKNOWN
        return name, "".join(shell_syntax.value(part, self._value_of) for part in rest)

    def _value_of(self, name: str) -> str:
        if not name.isdecimal():
            return self._environment.value(name)
        if self._arguments is None or not 0 < (as_count(name) or 0) <= len(self._arguments):
            return UNKNOWN
        return self._arguments[int(name) - 1].text

    def _words(self, node: Node) -> Iterator[Word]:
        if node.type not in ("command", "declaration_command", "unset_command"):
            return
        for child in node.children:
            written = text_of(child)
            place = self._place(child)
            if not child.is_named:
                yield Word(written, written, place)  # a keyword, such as `export`
            elif written in _ALL_ARGUMENTS and self._arguments is not None:
                yield from self._arguments
            elif child.type not in _NO_WORDS:
                for field in shell_syntax.fields(child, self._value_of):
                    yield Word(field, written, place)
            if _ESCAPED_BLANK.match(self._source, child.end_byte):  # the tree leaves it out
                yield Word(" ", STRAY_BACKSLASH, place)

    def _place(self, node: Node) -> Place:
        place = self._script.place
        if place.line is not None:
            return place  # a script within a script
        return place._replace(line=bisect_left(self._line_ends, node.start_byte))


def _set_by_arithmetic(text: str, statement: Statement) -> Iterator[str]:
    """The variables that `((N++))`, `let N+=1` and their like change."""
    expressions = _ARITHMETIC.findall(text)
    if statement.program == "let":
        expressions += [word.text for word in statement.words[1:]]
    for expression in expressions:
        for before, after in _ARITHMETIC_TARGET.findall(expression):
            yield before or after


def _guards_the_next(statement: Statement, is_guarded: bool) -> bool:
    """Whether the next statement runs only sometimes. After `cd /app &&` it always does, or the pod fails."""
    if statement.operator == "&&":
        return is_guarded or statement.is_compound or statement.program in _TESTS
    if statement.operator == "|":
        return is_guarded
    return statement.operator == "||"


def _ends_well(program: str, arguments: list[str]) -> bool:
    if program == "exit":
        return not arguments or not as_count(arguments[0])
    return program == "exec" and bool(arguments)
