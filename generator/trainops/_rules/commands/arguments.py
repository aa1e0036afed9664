"""Words after a shell's script, which reach a program only if the script hands them on."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.resources import Fault
from trainops._predict.container.commands import SHELLS, Script
from trainops._predict.container.reader import Run
from trainops._predict.container.words import Word, shown

_RULE = "unused-arguments"
# A sourced file, `getopts` and a `for` without `in` get the arguments unasked.
_USES_ARGUMENTS = (
    r"\$\{?[@*#1-9]|\$\{!|\bBASH_ARGV\b"
    r"|(^|[;&\n])[ \t]*(source|\.) (?!\S*activate\b)|\bgetopts\b|\bfor \w+\s*(;|\n|do\b)"
)
_USES_NAME = r"\$\{?0"
_HAND_ON = 'add `"$@"` to the command in the script'
_PLACEHOLDERS = ("--", "-", "_", "")  # for $0


def faults(run: Run) -> Iterator[Fault]:
    for script in run.scripts:
        if script in run.unread:
            continue
        if script.is_file:
            yield from _of_file(script)
        elif script.name and not script.mentions(_USES_NAME):
            yield from _of_text(script, script.name)


def _of_file(script: Script) -> Iterator[Fault]:
    if script.arguments and not script.mentions(_USES_ARGUMENTS):
        yield _never_used(script.arguments[0], _HAND_ON)


def _of_text(script: Script, name: Word) -> Iterator[Fault]:
    is_placeholder = name.text in _PLACEHOLDERS or name.basename in SHELLS
    if script.mentions(_USES_ARGUMENTS):
        if name.text.startswith("-") and not is_placeholder:
            message = f'`{shown(name.text)}` becomes the script\'s `$0`, which `"$@"` leaves out'
            yield name.place.fault(_RULE, message, f"put a word for `$0`, such as `{script.shell}`, after the script")
    elif not is_placeholder:
        help = f"{_HAND_ON}, and after the script a word for `$0`, such as `{script.shell}`"
        if len(script.text.split()) == 1:
            help = "`-c` runs one word: join these words into one item, or drop the shell"
        yield _never_used(name, help)
    elif script.arguments:
        yield _never_used(script.arguments[0], _HAND_ON)


def _never_used(first: Word, help: str) -> Fault:
    message = f"the words from `{shown(first.text)}` on go to the shell, and its script never uses them"
    return first.place.fault(_RULE, message, help)
