"""Picks the command, imports only that one, and turns failures into exit statuses."""

from __future__ import annotations

import argparse
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from trainops import __version__
from trainops._findings import InputError, UsageError
from trainops._text import did_you_mean

# Each is the module of that name, with `configure(parser)` and `run(arguments)`.
COMMANDS = {
    "init": "lay out a new project",
    "generate": "compose, predict, check, and write the manifests",
    "validate": "check the project, or standalone files, and write nothing",
    "build": "print one kustomization, as `kustomize build` does",
    "render": "print the JobSet and other objects that Trainer will create",
    "diff": "show a reviewer what a change does to objects and pods",
    "list": "list jobs, runtimes, images or queues, by what they use",
    "status": "show each job's state on a live cluster, and record those that have finished",
    "blame": "show the file and line that set each value of an object",
    "explain": "print a rule's page, or list the rules",
    "policy": "run the pass and fail cases of admission policies",
    "schemas": "export schemas for editors and for kustomize",
    "migrate": "convert v1 jobs and older Trainer manifests",
    "cluster": "import a live cluster's facts",
    "run": "run a TrainJob's commands on this machine",
}
_HELP_WIDTH = 100
_EXIT_STATUS = "exit status: 0 fine; 1 errors found; 2 could not run"


def main(words: Sequence[str] | None = None) -> int:
    arguments = argparse.Namespace()
    try:
        arguments = _parse(list(sys.argv[1:] if words is None else words))
        try:
            return arguments.handler(arguments)  # type: ignore[no-any-return]
        except InputError as error:
            from trainops._cli.reporting import print_failure

            print_failure(error, arguments)
            return 1
    except SystemExit as stop:
        return int(stop.code or 0)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except UsageError as error:
        return _fail(f"{error}")
    except Exception as error:
        if os.environ.get("TRAINOPS_DEBUG"):
            raise
        if isinstance(error, OSError):
            return _fail(f"{error.filename or 'output'}: {error.strerror}")
        return _fail(f"internal error: {error!r:.300}; run again with TRAINOPS_DEBUG=1, and report the traceback")


def run() -> NoReturn:
    """The program. A run is short and makes few cycles, so collecting them would only cost time."""
    gc.disable()
    # A stream that the caller has closed is None.
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    status = main()
    try:
        sys.stdout.flush()
    except OSError as error:
        status = 141 if isinstance(error, BrokenPipeError) else _fail(f"output: {error.strerror}")
    sys.stderr.flush()
    if sys.gettrace() or sys.getprofile():
        sys.exit(status)
    os._exit(status)


def _fail(message: str) -> int:
    from trainops._report.text import printable

    print(f"trainops: {printable(message)}", file=sys.stderr)
    return 2


def command_parser(name: str) -> argparse.ArgumentParser:
    module = importlib.import_module(f"trainops._cli.{name}")
    # Without a width, argparse imports shutil, and so three compression libraries, to ask for the terminal's.
    formatter = partial(argparse.HelpFormatter, width=_HELP_WIDTH)
    parser = argparse.ArgumentParser(f"trainops {name}", None, module.__doc__, _EXIT_STATUS, formatter_class=formatter)
    _add_project_option(parser)
    module.configure(parser)
    parser.set_defaults(handler=module.run, command=name)
    return parser


def _parse(words: list[str]) -> argparse.Namespace:
    project, rest = _without_project_option(words)
    if not rest or rest[0] not in COMMANDS:
        _top_level(rest)
    return command_parser(rest[0]).parse_args(rest[1:], argparse.Namespace(project=project))


def _without_project_option(words: list[str]) -> tuple[str | None, list[str]]:
    """-C may stand anywhere, so it is taken out before a command with subcommands sees it."""
    project = None
    rest = []
    remaining = iter(words)
    for word in remaining:
        if word == "--":
            rest += [word, *remaining]
            break
        value = None
        if word.startswith("-C"):
            value = word.removeprefix("-C").removeprefix("=") or next(remaining, None)
        if value:
            project = value
        else:
            rest.append(word)
    return project, rest


def _add_project_option(parser: argparse.ArgumentParser) -> None:
    help = "the project's folder (default: the nearest at or above the current one)"
    parser.add_argument("-C", dest="project", metavar="DIR", help=help)


def _top_level(words: list[str]) -> NoReturn:
    listing = "".join(f"  {name:10}{summary}\n" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        "trainops",
        usage="trainops [-C DIR] COMMAND ...",
        description=f"A GitOps generator and validator for Kubeflow Trainer.\n\ncommands:\n{listing}",
        epilog=f"`trainops COMMAND --help` says more.\n{_EXIT_STATUS}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    _add_project_option(parser)
    parser.add_argument("--version", action="version", version=f"trainops {__version__}")
    if words and not words[0].startswith("-"):
        raise UsageError(f"there is no command `{words[0]}`; {did_you_mean(words[0], COMMANDS, 'see trainops --help')}")
    parser.parse_args(words)
    parser.print_help(sys.stderr)
    raise SystemExit(2)
