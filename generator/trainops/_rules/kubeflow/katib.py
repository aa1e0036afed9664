"""What an Experiment needs besides itself."""

from __future__ import annotations

from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import NotChecked
from trainops._k8s.kinds import EXPERIMENT, OPTIMIZATION_JOB, TRAIN_JOB, kind_names
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule
from trainops._rules.runtime_references import runtime_absence
from trainops._text import did_you_mean

_INJECTION = "katib.kubeflow.org/metrics-collector-injection"


@rule("workload", kinds=kind_names([TRAIN_JOB]))
def missing_trial_runtime(view: ClusterView, workload: Workload) -> Results:
    """The trials of an Experiment or OptimizationJob name a runtime that is not on its cluster."""
    if workload.owner.group_kind == OPTIMIZATION_JOB:
        yield from runtime_absence(view, workload.job)  # Trainer's webhook looks it up
    if workload.owner.group_kind != EXPERIMENT:
        return
    for result in runtime_absence(view, workload.job):
        if isinstance(result, Fault):
            yield result._replace(outcome="stuck")  # the Experiment itself is admitted
        else:
            yield result


@rule("object", kinds=kind_names([EXPERIMENT]))
def missing_trial_template(view: ClusterView, experiment: Resource) -> Results:
    """An Experiment takes its trial from a ConfigMap that is not on its cluster."""
    from trainops._predict.katib.template import CONFIG_MAP, config_map_identity

    if experiment.group_kind != EXPERIMENT:
        return
    wanted = config_map_identity(experiment.body)
    if wanted is None:
        return
    if view.exists(wanted) is False:
        message = f"there is no ConfigMap `{wanted.name}` in namespace `{wanted.namespace}`"
        supply = "add it to an overlay of the cluster, or to its `existing`"
        help = did_you_mean(wanted.name, view.suggestions("", "ConfigMap", wanted.namespace), supply)
        yield Fault(message, help, experiment, (*CONFIG_MAP, "configMapName"), outcome="rejected")
    elif view.find(wanted) is None:
        yield NotChecked(f"the trials of {experiment.title}", f"the content of ConfigMap {wanted.name} is not known")


@rule("object", kinds=kind_names([EXPERIMENT]))
def unlabelled_katib_namespace(view: ClusterView, experiment: Resource) -> Results:
    """An Experiment's namespace has not opted in to Katib."""
    if experiment.group_kind != EXPERIMENT:
        return
    namespace = view.find(Identity("", "Namespace", "", experiment.namespace))
    if namespace is None:
        yield NotChecked(f"whether namespace {experiment.namespace} admits Experiments", "its labels are not known")
    elif namespace.labels.get(_INJECTION) != "enabled":
        message = f"the namespace `{namespace.name}` does not admit Experiments"
        help = f"give the Namespace the label `{_INJECTION}: enabled`"
        yield Fault(message, help, experiment, ("kind",), outcome="rejected")
