"""What a shell keeps from the training process, and from the cluster: the stop signal and the exit status."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import dropwhile, takewhile

from trainops._documents.paths import dig
from trainops._documents.resources import Fault
from trainops._k8s.kinds import TRAINING_KINDS
from trainops._predict.container.commands import Statement, Step, never_ends
from trainops._predict.container.launchers import PYTHON, Launch
from trainops._predict.container.reader import Run
from trainops._predict.model.workload import Workload

_DEFAULT_GRACE_SECONDS = 30
_SIGNAL_THE_GROUP = ("dumb-init", "-g")
_READS_STATUS = r"\$\{?\?|PIPESTATUS|\btrap\b.*\bERR\b|\bSHELLOPTS\b"
_SUCCEED = ("true", ":", "echo", "printf")


def faults(workload: Workload, run: Run) -> Iterator[Fault]:
    launch = run.launch
    if launch is None or (launch.launcher is PYTHON and workload.job.kind not in TRAINING_KINDS):
        return
    for step in launch.command.steps:
        if fault := _hidden_status(launch, step):
            yield fault
            break
    if _wants_the_stop_signal(run, launch):
        for step in launch.command.steps:
            if fault := _swallowed_signal(launch, step):
                yield fault
                break


def _hidden_status(launch: Launch, step: Step) -> Fault | None:
    if step.is_nested or step.script.mentions(_READS_STATUS):
        return None
    from_here = [step.statement, *step.later]
    pipes = len(list(takewhile(lambda statement: statement.operator == "|", from_here)))
    if pipes and "pipefail" not in step.options:
        cause = "a pipeline has the status of its last command"
        help = "begin the script with `set -eo pipefail`"
        if step.script.shell != "bash":
            help = f"run it with `bash`, and {help}"
    elif pipes == 0 and _is_replaced(step):
        return None
    else:
        found = _status_lost_later(step, from_here[pipes:])
        if found is None:
            return None
        cause, help = found
    message = f"if {launch.launcher.name} fails the container still succeeds, because {cause}"
    return step.statement.place.fault("hidden-exit-status", message, help)


def _status_lost_later(step: Step, statements: list[Statement]) -> tuple[str, str] | None:
    """The cause and the remedy. `statements` begin with the one that has the launcher's status."""
    # After a failure the shell skips whatever is joined on with `&&`.
    last, *rest = list(dropwhile(lambda statement: statement.operator in ("&&", "|"), statements)) or [statements[-1]]
    if last.operator == "&":
        if any(_may_keep_status(statement) for statement in rest):
            return None
        return "it runs in the background, and nothing asks for its status", "end with `wait $!`, or remove the `&`"
    if not rest or _may_keep_status(rest[0]) or never_ends(rest[-1].words):
        return None
    if last.operator == "||":
        if rest[0].program in _SUCCEED and rest[0].operator == ";":
            return f"`|| {rest[0].program}` succeeds in its place", "remove it, or write `|| exit`"
        return None
    if last is not statements[0]:
        return "the script goes on after this `&&` list, even under `set -e`", "end the list with `|| exit`"
    if "errexit" in step.options or any(_tests_the_outcome(statement) for statement in rest):
        return None
    return "the script goes on after it", "begin the script with `set -e`"


def _may_keep_status(statement: Statement) -> bool:
    if statement.program == "wait":
        return len(statement.words) > 1  # a bare `wait` always succeeds
    if statement.program == "exit":
        return [word.text for word in statement.words[1:]] != ["0"]
    return statement.is_compound


def _tests_the_outcome(statement: Statement) -> bool:
    return statement.is_compound or statement.program in ("test", "grep", "false") or _may_keep_status(statement)


def _is_replaced(step: Step) -> bool:
    """Whether the command takes the shell's place."""
    return step.statement.program == "exec" and step.statement.operator not in ("|", "&")


def _wants_the_stop_signal(run: Run, launch: Launch) -> bool:
    grace = run.files.pod.get("terminationGracePeriodSeconds") or 0
    if grace <= _DEFAULT_GRACE_SECONDS or dig(run.files.container, "lifecycle", "preStop"):
        return False
    return launch.command.is_certain and not set(_SIGNAL_THE_GROUP) & set(launch.command.wrappers)


def _swallowed_signal(launch: Launch, step: Step) -> Fault | None:
    script = step.script
    if _is_replaced(step) or script.mentions(r"\btrap\b"):
        return None
    is_last = not step.later and step.statement.operator == ";"
    # These shells replace themselves with the last command of `-c`.
    if script.shell in ("bash", "zsh", "ksh") and not script.is_file and is_last and not step.is_redirected:
        return None
    help = f"write `exec {step.statement.words[0].written}`"
    if not is_last and not step.is_nested:
        help += " as the last command and without a pipe, or pass the signal on with `trap`"
    message = f"the shell does not pass SIGTERM on, so {launch.launcher.name} cannot use the grace period"
    return step.statement.place.fault("swallowed-stop-signal", message, help)
