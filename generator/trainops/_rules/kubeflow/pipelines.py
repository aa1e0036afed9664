"""What a PipelineVersion needs besides itself."""

from __future__ import annotations

from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import NotChecked
from trainops._predict.model.cluster_view import ClusterView
from trainops._rules.rule import Results, rule
from trainops._text import did_you_mean


@rule("object", kinds=("PipelineVersion",))
def missing_pipeline(view: ClusterView, version: Resource) -> Results:
    """A PipelineVersion belongs to a Pipeline that is not in its namespace.

    Kubeflow Pipelines refuses the version. A compiled file that an overlay lists brings its own Pipeline.

    Given:

    ```yaml
    apiVersion: pipelines.kubeflow.org/v2beta1
    kind: Pipeline
    metadata: {name: prepare}
    ```

    Bad:

    ```yaml
    apiVersion: pipelines.kubeflow.org/v2beta1
    kind: PipelineVersion
    metadata: {name: prepare-1}
    spec:
      pipelineName: prepar
      pipelineSpec:
        schemaVersion: 2.1.0
        pipelineInfo: {name: prepare}
        root:
          dag:
            tasks:
              clean: {componentRef: {name: comp-clean}}
        components:
          comp-clean: {executorLabel: exec-clean}
        deploymentSpec:
          executors:
            exec-clean: {container: {image: "registry.example.com/ml/clean:1.0"}}
    ```

    Good:

    ```yaml
    apiVersion: pipelines.kubeflow.org/v2beta1
    kind: PipelineVersion
    metadata: {name: prepare-1}
    spec:
      pipelineName: prepare
      pipelineSpec:
        schemaVersion: 2.1.0
        pipelineInfo: {name: prepare}
        root:
          dag:
            tasks:
              clean: {componentRef: {name: comp-clean}}
        components:
          comp-clean: {executorLabel: exec-clean}
        deploymentSpec:
          executors:
            exec-clean: {container: {image: "registry.example.com/ml/clean:1.0"}}
    ```
    """
    if version.group != "pipelines.kubeflow.org":
        return
    wanted = Identity(version.group, "Pipeline", version.namespace, version.spec.get("pipelineName") or "")
    exists = view.exists(wanted) if wanted.name else False
    if exists is None:
        yield NotChecked(f"whether Pipeline {wanted.name} exists", "it is not among the objects that could be read")
    elif not exists:
        message = f"there is no Pipeline `{wanted.name}`" if wanted.name else "the version names no Pipeline"
        help = did_you_mean(wanted.name, view.names(*wanted[:3]), "add a Pipeline, and name it in `pipelineName`")
        yield Fault(message, help, version, ("spec", "pipelineName"), outcome="rejected")
