"""Kueue's admission is worked out once for a job, and each rule takes its own part of the verdict."""

from __future__ import annotations

from trainops._documents.resources import Fault
from trainops._predict.kueue.local_queues import runs_kueue
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results


def problems(view: ClusterView, workload: Workload, rule: str, unchecked: bool = False) -> Results:
    """`unchecked` adds what could not be checked, which one rule reports for all."""
    if workload.hypothetical or not runs_kueue(view):
        return
    from trainops._predict.apiserver.pod_demand import once
    from trainops._predict.kueue.admit import admit

    for problem in once(view, workload, admit).problems:
        if problem.rule == rule if isinstance(problem, Fault) else unchecked:
            yield problem
