"""Reads a container's command through its wrappers and shells, down to the programs that do the work."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trainops._documents.paths import Json
from trainops._predict.container.commands import SHELLS, Command, Script, is_python, with_options
from trainops._predict.container.environment import Environment
from trainops._predict.container.files import Files, MountedFile
from trainops._predict.container.launchers import PROGRAMS, PYTHON, Launch, launch_of
from trainops._predict.container.words import Place, Word, is_known

# These run the rest of their command line, and leave its words as they are.
_WRAPPERS = frozenset(
    {"exec", "env", "nohup", "time", "timeout", "nice", "ionice", "stdbuf", "setsid", "numactl", "taskset"}
    | {"tini", "dumb-init", "catatonit", "gosu", "nsys"}
)
_RUNNERS = frozenset({"uv", "poetry", "pipenv", "pixi", "conda", "mamba", "micromamba"})  # with `run`, the same
_MOST_SHELLS = 4  # within each other
_MOST_SCRIPTS = 32


class Run(NamedTuple):
    """What a container does."""

    words: tuple[Word, ...]  # `command` and `args`, as the kubelet expands them
    environment: Environment
    files: Files
    commands: list[Command]  # in order; a shell comes before the commands of its script
    scripts: list[Script]
    unread: list[Script]  # those that are not understood
    launches: list[Launch]
    launch: Launch | None  # the one that trains: the last launcher, or else the last Python program

    def variable(self, name: str) -> Word | None:
        """As the training gets it, after the scripts' exports. None if it is unset, or not known."""
        if any(name in script.text for script in self.unread) or (self.launch is None and self.mentions(name)):
            return None
        environment = self.launch.command.environment if self.launch else self.environment
        value = environment.exported(name)
        if value is None or not is_known(value):
            return None
        return Word(value, value, environment.place(name))

    def mentions(self, pattern: str) -> bool:
        """Whether the command line, or a script in view, has a match."""
        texts = [word.written for word in self.words] + [script.text for script in self.scripts]
        return any(re.search(pattern, text) for text in texts)


def container_words(place: Place, container: Json, environment: Environment) -> Iterator[Word]:
    for field in ("command", "args"):
        for index, item in enumerate(container.get(field) or ()):
            written = f"{item}"
            yield Word(environment.expand(written), written, Place(place.subject, (*place.path, field, index)))


def read_run(words: Sequence[Word], environment: Environment, files: Files, has_entrypoint: bool = False) -> Run:
    """With `has_entrypoint` the words are only arguments, which the image may well run as a command."""
    run = Run(tuple(words), environment, files, [], [], [], [], None)
    if not words:
        return run
    command = Command(run.words, environment, files.container.get("workingDir"))
    if has_entrypoint:
        if not (_is_followed(words[0]) or words[0].basename in _WRAPPERS):
            return run
        command = _behind_entrypoint(command)
    _follow(command, run)
    launchers = [launch for launch in run.launches if launch.launcher is not PYTHON] or run.launches
    if not launchers or run.unread:
        return run
    return run._replace(launch=launchers[-1])


def _follow(command: Command, run: Run) -> None:
    command = _unwrapped(command, run.files)
    script = None
    if command.program in SHELLS:
        command, script = _shell_script(command, run.files)
    elif "/" in command.words[0].text:
        command = command._replace(file=run.files.at(command.words[0], command.folder))
        script = _executable_script(command)
    run.commands.append(command)
    if script:
        _follow_script(script, command, run)
    elif launch := launch_of(command):
        run.launches.append(launch)


def _follow_script(script: Script, shell: Command, run: Run) -> None:
    from trainops._predict.container.shell import (
        commands_of,  # most jobs have no script, and the parser is slow to load
    )

    commands = None
    if len(shell.steps) < _MOST_SHELLS and len(run.scripts) < _MOST_SCRIPTS:
        commands = commands_of(script, shell)
    run.scripts.append(script)
    if commands is None:
        run.unread.append(script)
    for command in commands or ():
        _follow(command, run)


def _is_followed(word: Word) -> bool:
    return word.basename in PROGRAMS or word.basename in SHELLS or is_python(word.basename)


def _behind_entrypoint(command: Command) -> Command:
    environment = command.environment.copy()
    environment.is_open = True
    return command._replace(environment=environment, is_certain=False)


def _unwrapped(command: Command, files: Files) -> Command:
    words = command.words
    program = command.program
    is_entrypoint = "entrypoint" in program and files.at(words[0], command.folder) is None
    is_runner = program in _RUNNERS and len(words) > 1 and words[1].text == "run"
    if not (program in _WRAPPERS or is_runner or is_entrypoint):
        return command
    start = next((index for index in range(1, len(words)) if _is_program(words[index])), None)
    if start is None:
        return command
    before = words[:start]
    wrappers = tuple(word.basename for word in before)
    command = command._replace(words=words[start:], wrappers=(*command.wrappers, *wrappers))
    if any("entrypoint" in name or not is_known(name[:1]) for name in wrappers):
        return _behind_entrypoint(command)
    if "env" in wrappers:
        return _with_assignments(command, before)
    return command


def _is_program(word: Word) -> bool:
    if "=" in word.text:
        return False
    return _is_followed(word) or (word.text.endswith(".sh") and "entrypoint" not in word.basename)


def _with_assignments(command: Command, words: tuple[Word, ...]) -> Command:
    """After `env NAME=VALUE`."""
    environment = command.environment.copy()
    for word in words:
        name, equals, value = word.text.partition("=")
        if equals and name.isidentifier():
            environment.assign(name, value, word.place, export=True)
    return command._replace(environment=environment)


def _shell_script(command: Command, files: Files) -> tuple[Command, Script | None]:
    arguments = [word.text for word in command.words[1:]]
    flags = _shell_flags(arguments)
    operands = command.words[1 + len(flags) :]
    letters = "".join(flag for flag in flags if re.fullmatch(r"-[a-zA-Z]+", flag))
    if not operands or "s" in letters or "n" in letters:
        return command, None
    if "l" in letters or "i" in letters or "--login" in flags:
        command = _behind_entrypoint(command)._replace(is_certain=command.is_certain)  # it reads the image's profile
    options = with_options(frozenset(), flags)
    first, rest = operands[0], operands[1:]
    if "c" in letters:
        name = rest[0] if rest else None
        return command, Script(command.program, first.text, first.place, False, name, rest[1:], options)
    file = files.at(first, command.folder)
    return command._replace(file=file), _file_script(command.program, file, operands, options)


def _shell_flags(arguments: list[str]) -> list[str]:
    count = 0
    while count < len(arguments) and re.fullmatch(r"[-+][-\w]*", arguments[count]):
        takes_a_name = re.fullmatch(r"[-+][a-zA-Z]*[oO][a-zA-Z]*", arguments[count])
        count += 2 if takes_a_name else 1
    return arguments[:count]


def _executable_script(command: Command) -> Script | None:
    text = command.file.text if command.file else None
    if text is None or not text.startswith("#!"):
        return None
    first_line = text[2:].partition("\n")[0].split()
    for word in first_line[:3]:
        shell = word.rpartition("/")[2]
        if shell in SHELLS:
            return _file_script(shell, command.file, command.words, with_options(frozenset(), first_line))
    return None


def _file_script(
    shell: str, file: MountedFile | None, words: tuple[Word, ...], options: frozenset[str]
) -> Script | None:
    if file is None or file.text is None:
        return None
    return Script(shell, file.text, file.place, True, words[0], words[1:], options)
