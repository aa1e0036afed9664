"""The addresses that Trainer's own dataset and model initializers can read."""

from __future__ import annotations

import re

from trainops._documents.paths import dig
from trainops._documents.resources import Fault
from trainops._predict.container.words import is_known
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._launches import container_run
from trainops._rules.trainer._pods import TRAINJOB, main_containers
from trainops._text import all_quoted

_VARIABLE = "STORAGE_URI"
_FORMS = {
    "dataset-initializer": {"hf": "hf://owner/name", "s3": "s3://bucket/path", "cache": "cache://schema/table"},
    "model-initializer": {"hf": "hf://owner/name", "s3": "s3://bucket/path"},
}
_STOCK_IMAGE = re.compile(r"kubeflow/trainer/(?P<step>(dataset|model)-initializer)(?P<known>:v2\.[0-3]\b)?(?![\w/])")


@rule("pods", kinds=TRAINJOB)
def unreadable_storage_uri(view: ClusterView, workload: Workload, pods: PodSet) -> Results:
    """Trainer's initializer is given an address that it crashes on, so the training never starts."""
    if pods.step not in _FORMS or workload.hypothetical or not pods.size:
        return
    for container in main_containers(pods):
        image = _STOCK_IMAGE.search(f"{container.body.get('image')}")
        if image is None or image["step"] != pods.step or container.body.get("command"):
            continue
        environment = container_run(view, workload, pods, container).environment
        uri = environment.values.get(_VARIABLE)
        if (uri is None and environment.is_open) or not is_known(uri or ""):
            continue
        problem = _problem(pods.step, uri)
        if problem is None:
            continue
        part = pods.step.removesuffix("-initializer")
        help = f"set `spec.initializer.{part}.storageUri` to {all_quoted(_FORMS[pods.step].values())}"
        # The image of a later release may read more.
        fault = Fault(problem, help, workload.job, severity="error" if image["known"] or not uri else "warning")
        if uri is None:
            has_block = dig(workload.job.spec, "initializer") is not None
            yield fault._replace(path=("spec", "initializer" if has_block else "runtimeRef"), on_key=True)
        else:
            place = environment.place(_VARIABLE)
            yield fault._replace(subject=place.subject, path=place.path)


def _problem(step: str, uri: str | None) -> str | None:
    if not uri:
        return f"the runtime's `{step}` is given no address, and fails without one"
    scheme, _, location = uri.partition("://")
    if scheme.lower() not in _FORMS[step]:
        return f"Trainer's `{step}` cannot read `{scheme}://`"
    if step == "dataset-initializer" and scheme == "hf" and "/" not in location:
        return f"Trainer's `{step}` fails on `{uri}`, which lacks the dataset's owner"
    return None
