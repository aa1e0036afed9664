"""What a cluster makes of an OptimizationJob: `parallelTrials` TrainJobs at a time."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import list_at, map_at
from trainops._documents.resources import Fault, Resource
from trainops._findings import NotChecked
from trainops._predict.model.releases import OPTIMIZATION_GATE, STATUS_GATE
from trainops._predict.model.workload import TargetCluster, Workload
from trainops._predict.optimization.trial import PARAMETER_PREFIX, trial_of
from trainops._predict.trainer.gates import GATE_RULE, gate_refusal
from trainops._predict.trainer.predict import predict_trainjob
from trainops._schema.check import check_object

_TEMPLATE_ENV = ("spec", "trainJobTemplate", "spec", "trainer", "env")


def predict_optimization_job(owner: Resource, target: TargetCluster, previous: Resource | None = None) -> Workload:
    """`owner` fits its schema. The webhook checks only a create, so with `previous` nothing is refused."""
    trainer = target.trainer_release
    if OPTIMIZATION_GATE not in trainer.feature_gates:  # a supplied CRD serves it
        unknown = NotChecked(f"the trials of {owner.title}", f"Trainer {trainer.version} does not run them")
        return Workload(owner, owner, not_checked=(unknown,))
    workload = _search(owner, target)
    if previous:
        return workload._replace(faults=tuple(map(_after_admission, workload.faults)))
    return workload


def _search(owner: Resource, target: TargetCluster) -> Workload:
    if OPTIMIZATION_GATE not in target.trainer_gates:
        return Workload(owner, owner, faults=(gate_refusal(owner, ("kind",), "this kind", OPTIMIZATION_GATE),))
    workload = _trials(owner, target)
    obstacles = list(_obstacles(owner, target))
    if obstacles:  # no trial runs
        workload = workload._replace(objects=(), pod_sets=(), built=False)
    return workload._replace(
        owner=owner,
        faults=(*obstacles, *workload.faults, *_reserved_variables(owner)),
        not_checked=(*workload.not_checked, *_unknowns(owner)),
        copies=int(owner.spec.get("parallelTrials", 1)),
    )


def _trials(owner: Resource, target: TargetCluster) -> Workload:
    """The webhook puts a sample trial through the runtime's checks. What else refuses a trial does so later."""
    trial = trial_of(owner)
    workload = predict_trainjob(trial, target)
    faults = [_with_gates_unchecked(fault) for fault in workload.faults]
    reported = {fault.path for fault in faults}
    for fault in check_object(target.schemas, trial):
        # An unknown field was reported in the template, and a long name may have been with the runtime's limit.
        if fault.rule != "unknown-field" and fault.path not in reported:
            faults.append(_after_admission(fault)._replace(message=f"in each trial, {fault.message}"))
    return workload._replace(faults=tuple(faults))


def _with_gates_unchecked(fault: Fault) -> Fault:
    if fault.rule == GATE_RULE:
        return _after_admission(fault)
    return fault


def _after_admission(fault: Fault) -> Fault:
    if fault.outcome == "rejected":
        return fault._replace(outcome="stuck")
    return fault


def _obstacles(owner: Resource, target: TargetCluster) -> Iterator[Fault]:
    if "grid" in map_at(owner.spec, "searchAlgorithm"):
        message = f"Trainer {target.trainer_release.version} admits `grid`, and then fails the search without a trial"
        path = ("spec", "searchAlgorithm", "grid")
        yield Fault(message, "use `random: {}`", owner, path, "unsupported-grid-search", "stuck", on_key=True)
    if STATUS_GATE not in target.trainer_gates:
        yield _after_admission(gate_refusal(owner, ("kind",), "reporting a trial's metric", STATUS_GATE))


def _reserved_variables(owner: Resource) -> Iterator[Fault]:
    parameters = {f"{PARAMETER_PREFIX}{parameter['name']}" for parameter in owner.spec["parameters"]}
    for index, item in enumerate(list_at(owner.body, *_TEMPLATE_ENV)):
        name = item["name"]
        if name.startswith(PARAMETER_PREFIX) and name not in parameters:  # else each trial has it twice
            message = f"Trainer takes `{name}` for one of the search's parameters"
            remedy = f"give it a name that does not start with `{PARAMETER_PREFIX}`"
            yield Fault(message, remedy, owner, (*_TEMPLATE_ENV, index, "name"), "reserved-env", severity="warning")


def _unknowns(owner: Resource) -> Iterator[NotChecked]:
    if "searchAlgorithm" not in owner.spec:
        yield NotChecked(f"how {owner.title} searches", "what Trainer does without `searchAlgorithm` is not known")
