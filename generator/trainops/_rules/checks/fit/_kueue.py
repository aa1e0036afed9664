"""Kueue's admission is worked out once for a job, and each rule takes its own part of the verdict."""

from __future__ import annotations

from trainops._documents.resources import Fault
from trainops._predict.workload import Workload
from trainops._rules.context import Context
from trainops._rules.fit.queueing import runs_kueue
from trainops._rules.rule import Results


def problems(context: Context, workload: Workload, rule: str, unchecked: bool = False) -> Results:
    """`unchecked` adds what could not be checked, which one rule reports for all."""
    if workload.hypothetical or not runs_kueue(context):
        return
    from trainops._rules.fit.admission import admit
    from trainops._rules.fit.demand import once

    for problem in once(context, workload, admit).problems:
        if problem.rule == rule if isinstance(problem, Fault) else unchecked:
            yield problem
