"""Most jobs come from notebooks, through the Kubeflow SDK, which reads runtimes in its own way."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import list_at, map_at
from trainops._documents.resources import Fault, Identity, Resource
from trainops._k8s.kinds import CLUSTER_TRAINING_RUNTIME, RUNTIMES, TRAINER, TRAINING_RUNTIME, kind_names
from trainops._k8s.pods import ANCESTOR, JOBS, POD_SPEC
from trainops._predict.model.cluster_view import ClusterView
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import Container, find_node_container

_FRAMEWORK = f"{TRAINER}/framework"
# The SDK looks for a device under `limits`: first these, then MIG slices, then the last ones.
_FIRST_DEVICES = ("nvidia.com/gpu", "google.com/tpu")
_LAST_DEVICES = ("huawei.com/Ascend910", "cpu")
_BREAKS = "so the SDK's list_runtimes() fails for everyone who can see this runtime"


@rule("object", kinds=kind_names(RUNTIMES))
def missing_framework_label(view: ClusterView, runtime: Resource) -> Results:
    """A runtime lacks the label `trainer.kubeflow.org/framework`, so notebooks cannot use it."""
    if runtime.group != TRAINER or _FRAMEWORK in runtime.labels:
        return
    plugins = (name for name in map_at(runtime.spec, "mlPolicy") if name != "numNodes")
    value = next(plugins, "<framework>")
    message = f"without the label `{_FRAMEWORK}` the Kubeflow SDK does not list this runtime"
    yield Fault(message, f"add the label `{_FRAMEWORK}: {value}`", runtime, ("metadata",), on_key=True)


@rule("object", kinds=kind_names(RUNTIMES))
def runtime_breaks_sdk(view: ClusterView, runtime: Resource) -> Results:
    """The Kubeflow SDK cannot read a runtime, and so cannot list any."""
    yield from sdk_faults(runtime)


def sdk_faults(runtime: Resource) -> Iterator[Fault]:
    if runtime.group != TRAINER or _FRAMEWORK not in runtime.labels:
        return
    if runtime.spec.get("mlPolicy") is None:
        yield Fault(f"there is no `mlPolicy`, {_BREAKS}", "add `mlPolicy: {}`", runtime, ("spec",), on_key=True)
        return
    container = _sdk_container(runtime)
    if container is None:
        message = f"no job with the ancestor label has a container `node`, {_BREAKS}"
        help = f"name the training container `node`, and label its Job template `{ANCESTOR}: trainer`"
        yield Fault(message, help, runtime, JOBS, on_key=True)
        return
    if not container.body.get("image"):
        help = "give it an image, which jobs can still replace"
        yield Fault(f"container `node` has no image, {_BREAKS}", help, runtime, (*container.path, "name"))
    yield from _unreadable_limits(container)


def _sdk_container(runtime: Resource) -> Container | None:
    """The first container `node` in a job that has the ancestor label, whatever its value."""
    for index, job in enumerate(list_at(runtime.body, *JOBS)):
        if ANCESTOR in map_at(job, "template", "metadata", "labels"):
            container = find_node_container(runtime, (*JOBS, index, *POD_SPEC), map_at(job, *POD_SPEC))
            if container:
                return container
    return None


def _unreadable_limits(container: Container) -> Iterator[Fault]:
    limits = map_at(container.body, "resources", "limits")
    if not limits or any(name in limits for name in _FIRST_DEVICES):
        return
    path = (*container.path, "resources", "limits")
    slices = [name for name in limits if name.startswith("nvidia.com/mig-")]
    if len(slices) > 1:
        message = f"these limits mix kinds of MIG slice, {_BREAKS}"
        yield Fault(message, "keep one kind", container.subject, path, on_key=True)
    elif not slices and not any(name in limits for name in _LAST_DEVICES):
        message = f"these limits name no device that the SDK knows, {_BREAKS}"
        yield Fault(message, "add a `cpu` limit", container.subject, path, on_key=True)


@rule("object", kinds=kind_names([TRAINING_RUNTIME]))
def shadowed_runtime(view: ClusterView, runtime: Resource) -> Results:
    """A TrainingRuntime has the name of a ClusterTrainingRuntime, and hides it from notebooks in its namespace."""
    namesake = Identity(*CLUSTER_TRAINING_RUNTIME, "", runtime.name)
    # `view.exists` would make this overlay depend on the one that supplies the cluster's runtime.
    if runtime.group == TRAINER and view.inventory.source(namesake) is not None:
        message = "a ClusterTrainingRuntime has the same name: notebooks get this runtime, and TrainJobs that one"
        yield Fault(message, "rename this one, for instance with a `namePrefix`", runtime, ("metadata", "name"))
