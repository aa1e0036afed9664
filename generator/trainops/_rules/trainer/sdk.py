"""Most jobs come from notebooks, through the Kubeflow SDK, which reads runtimes in its own way."""

from __future__ import annotations

from trainops._documents.paths import Json, Path, list_at, map_at
from trainops._documents.resources import Fault, Identity, Resource
from trainops._k8s.pods import ANCESTOR, POD_SPEC
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.trainer.webhook import CLUSTER_RUNTIME, GROUP, RUNTIME_KINDS
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import JOBS

_FRAMEWORK = f"{GROUP}/framework"
_DEVICES = ("nvidia.com/gpu", "google.com/tpu")  # looked for before MIG slices
_LAST_DEVICES = ("huawei.com/Ascend910", "cpu")
_BREAKS = "so the SDK's list_runtimes() fails for everyone who can see this runtime"


@rule("object", kinds=RUNTIME_KINDS)
def missing_framework_label(view: ClusterView, runtime: Resource) -> Results:
    """A runtime lacks the label `trainer.kubeflow.org/framework`, so notebooks cannot use it."""
    if runtime.group == GROUP and _FRAMEWORK not in runtime.labels:
        policy = map_at(runtime.body, "spec", "mlPolicy")
        value = next((name for name in policy if name != "numNodes"), "<framework>")
        message = f"without the label `{_FRAMEWORK}` the Kubeflow SDK does not list this runtime"
        yield Fault(message, f"add the label `{_FRAMEWORK}: {value}`", runtime, ("metadata",), on_key=True)


@rule("object", kinds=RUNTIME_KINDS)
def runtime_breaks_sdk(view: ClusterView, runtime: Resource) -> Results:
    """The Kubeflow SDK cannot read a runtime, and so cannot list any."""
    if runtime.group != GROUP or _FRAMEWORK not in runtime.labels:
        return
    if runtime.spec.get("mlPolicy") is None:
        yield Fault(f"there is no `mlPolicy`, {_BREAKS}", "add `mlPolicy: {}`", runtime, ("spec",), on_key=True)
        return
    found = _sdk_container(runtime)
    if found is None:
        message = f"no job with the ancestor label has a container `node`, {_BREAKS}"
        help = f"name the training container `node`, and label its Job template `{ANCESTOR}: trainer`"
        yield Fault(message, help, runtime, JOBS, on_key=True)
        return
    path, container = found
    if not container.get("image"):
        help = "give it an image, which jobs can still replace"
        yield Fault(f"container `node` has no image, {_BREAKS}", help, runtime, (*path, "name"))
    limits = map_at(container, "resources", "limits")
    if not limits or not limits.keys().isdisjoint(_DEVICES):
        return
    slices = [name for name in limits if name.startswith("nvidia.com/mig-")]
    path = (*path, "resources", "limits")
    if len(slices) > 1:
        yield Fault(f"these limits mix kinds of MIG slice, {_BREAKS}", "keep one kind", runtime, path, on_key=True)
    elif not slices and limits.keys().isdisjoint(_LAST_DEVICES):
        message = f"these limits name no device that the SDK knows, {_BREAKS}"
        yield Fault(message, "add a `cpu` limit", runtime, path, on_key=True)


def _sdk_container(runtime: Resource) -> tuple[Path, Json] | None:
    for index, job in enumerate(list_at(runtime.body, *JOBS)):
        if ANCESTOR in map_at(job, "template", "metadata", "labels"):
            for place, container in enumerate(list_at(job, *POD_SPEC, "containers")):
                if container.get("name") == "node":
                    return (*JOBS, index, *POD_SPEC, "containers", place), container
    return None


@rule("object", kinds=("TrainingRuntime",))
def shadowed_runtime(view: ClusterView, runtime: Resource) -> Results:
    """A TrainingRuntime has the name of a ClusterTrainingRuntime, and hides it from notebooks in its namespace."""
    # Not `context.exists`: this overlay does not need the one that supplies the cluster's runtime.
    if view.inventory.source(Identity(runtime.group, CLUSTER_RUNTIME, "", runtime.name)) is not None:
        message = "a ClusterTrainingRuntime has the same name: notebooks get this runtime, and TrainJobs that one"
        yield Fault(message, "rename this one, for instance with a `namePrefix`", runtime, ("metadata", "name"))
