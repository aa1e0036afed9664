"""What an Experiment needs besides itself."""

from __future__ import annotations

from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import NotChecked
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule
from trainops._rules.runtime_references import runtime_absence
from trainops._text import did_you_mean

_INJECTION = "katib.kubeflow.org/metrics-collector-injection"


@rule("workload", kinds=("TrainJob",))
def missing_trial_runtime(view: ClusterView, workload: Workload) -> Results:
    """An Experiment's trials name a runtime that is not on its cluster.

    Katib admits the Experiment, and Trainer then refuses every trial. The runtime must come from an overlay of the same
    cluster, or be listed under the cluster's `existing`.

    Bad:

    ```yaml
    apiVersion: kubeflow.org/v1beta1
    kind: Experiment
    metadata: {name: tune}
    spec:
      objective: {type: minimize, objectiveMetricName: loss}
      algorithm: {algorithmName: random}
      parameters: [{name: lr, parameterType: double, feasibleSpace: {min: "0.01", max: "0.05"}}]
      trialTemplate:
        primaryContainerName: node
        trialParameters: [{name: lr, reference: lr}]
        trialSpec:
          apiVersion: trainer.kubeflow.org/v1alpha1
          kind: TrainJob
          spec:
            runtimeRef: {name: troch-distributed}
            trainer: {command: [torchrun, train.py, "--lr=${trialParameters.lr}"]}
    ```

    Good:

    ```yaml
    apiVersion: kubeflow.org/v1beta1
    kind: Experiment
    metadata: {name: tune}
    spec:
      objective: {type: minimize, objectiveMetricName: loss}
      algorithm: {algorithmName: random}
      parameters: [{name: lr, parameterType: double, feasibleSpace: {min: "0.01", max: "0.05"}}]
      trialTemplate:
        primaryContainerName: node
        trialParameters: [{name: lr, reference: lr}]
        trialSpec:
          apiVersion: trainer.kubeflow.org/v1alpha1
          kind: TrainJob
          spec:
            runtimeRef: {name: torch-distributed}
            trainer: {command: [torchrun, train.py, "--lr=${trialParameters.lr}"]}
    ```
    """
    if workload.owner.kind == "Experiment":
        for result in runtime_absence(view, workload.job):
            yield result._replace(outcome="stuck") if isinstance(result, Fault) else result


@rule("object", kinds=("Experiment",))
def missing_trial_template(view: ClusterView, experiment: Resource) -> Results:
    """An Experiment takes its trial from a ConfigMap that is not on its cluster.

    Katib reads the template when the Experiment is applied, and refuses it if the ConfigMap is not there. A ConfigMap
    that is known by name alone leaves the trials unchecked.

    Given:

    ```yaml
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: trials}
    data:
      job.yaml: |
        apiVersion: trainer.kubeflow.org/v1alpha1
        kind: TrainJob
        spec:
          runtimeRef: {name: torch-distributed}
          trainer: {command: [torchrun, train.py, "--lr=${trialParameters.lr}"]}
    ```

    Bad:

    ```yaml
    apiVersion: kubeflow.org/v1beta1
    kind: Experiment
    metadata: {name: tune}
    spec:
      objective: {type: minimize, objectiveMetricName: loss}
      algorithm: {algorithmName: random}
      parameters: [{name: lr, parameterType: double, feasibleSpace: {min: "0.01", max: "0.05"}}]
      trialTemplate:
        primaryContainerName: node
        trialParameters: [{name: lr, reference: lr}]
        successCondition: status.conditions.#(type=="Complete")#|#(status=="True")#
        failureCondition: status.conditions.#(type=="Failed")#|#(status=="True")#
        configMap: {configMapName: trails, configMapNamespace: team, templatePath: job.yaml}
    ```

    Good:

    ```yaml
    apiVersion: kubeflow.org/v1beta1
    kind: Experiment
    metadata: {name: tune}
    spec:
      objective: {type: minimize, objectiveMetricName: loss}
      algorithm: {algorithmName: random}
      parameters: [{name: lr, parameterType: double, feasibleSpace: {min: "0.01", max: "0.05"}}]
      trialTemplate:
        primaryContainerName: node
        trialParameters: [{name: lr, reference: lr}]
        successCondition: status.conditions.#(type=="Complete")#|#(status=="True")#
        failureCondition: status.conditions.#(type=="Failed")#|#(status=="True")#
        configMap: {configMapName: trials, configMapNamespace: team, templatePath: job.yaml}
    ```
    """
    from trainops._predict.katib.template import CONFIG_MAP, config_map_identity

    wanted = config_map_identity(experiment.body) if experiment.group == "kubeflow.org" else None
    if wanted is None:
        return
    if view.exists(wanted) is False:
        message = f"there is no ConfigMap `{wanted.name}` in namespace `{wanted.namespace}`"
        supply = "add it to an overlay of the cluster, or to its `existing`"
        help = did_you_mean(wanted.name, view.names("", "ConfigMap", wanted.namespace), supply)
        yield Fault(message, help, experiment, (*CONFIG_MAP, "configMapName"), outcome="rejected")
    elif view.find(wanted) is None:
        yield NotChecked(f"the trials of {experiment.title}", f"the content of ConfigMap {wanted.name} is not known")


@rule("object", kinds=("Experiment",))
def unlabelled_katib_namespace(view: ClusterView, experiment: Resource) -> Results:
    """An Experiment's namespace has not opted in to Katib.

    Katib refuses an Experiment unless its namespace lets it add the metrics collector to pods. A namespace whose labels
    are not known is not checked.

    Given:

    ```yaml
    apiVersion: kubeflow.org/v1beta1
    kind: Experiment
    metadata: {name: tune}
    spec:
      objective: {type: minimize, objectiveMetricName: loss}
      algorithm: {algorithmName: random}
      parameters: [{name: lr, parameterType: double, feasibleSpace: {min: "0.01", max: "0.05"}}]
      trialTemplate:
        primaryContainerName: node
        trialParameters: [{name: lr, reference: lr}]
        trialSpec:
          apiVersion: trainer.kubeflow.org/v1alpha1
          kind: TrainJob
          spec:
            runtimeRef: {name: torch-distributed}
            trainer: {command: [torchrun, train.py, "--lr=${trialParameters.lr}"]}
    ```

    Bad:

    ```yaml
    apiVersion: v1
    kind: Namespace
    metadata:
      name: team
    ```

    Good:

    ```yaml
    apiVersion: v1
    kind: Namespace
    metadata:
      name: team
      labels: {katib.kubeflow.org/metrics-collector-injection: enabled}
    ```
    """
    if experiment.group != "kubeflow.org":
        return
    namespace = view.find(Identity("", "Namespace", "", experiment.namespace))
    if namespace is None:
        yield NotChecked(f"whether namespace {experiment.namespace} admits Experiments", "its labels are not known")
    elif namespace.labels.get(_INJECTION) != "enabled":
        message = f"the namespace `{namespace.name}` does not admit Experiments"
        help = f"give the Namespace the label `{_INJECTION}: enabled`"
        yield Fault(message, help, experiment, ("kind",), outcome="rejected")
