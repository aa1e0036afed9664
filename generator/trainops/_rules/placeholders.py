"""Placeholders in values that the API server takes as they are."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Path, dig
from trainops._documents.placeholders import unexpanded_help, variable_in
from trainops._documents.resources import Fault, Resource
from trainops._k8s.kinds import TRAIN_JOB
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule


@rule("workload")
def unexpanded_placeholder(view: ClusterView, workload: Workload) -> Results:
    """An image's name holds a placeholder, such as `${TAG}`, that nothing fills in."""
    if workload.inferred:
        return  # its controller may have placeholders of its own
    for subject, path, image in _images(workload):
        if "$" not in image and "{" not in image:
            continue
        variable = variable_in(image)
        if variable is None:
            continue
        fault = Fault(f"no node can pull the image `{image}`", unexpanded_help(variable), subject, path)
        if workload.is_submitted:
            yield fault._replace(outcome="stuck")
        else:
            yield fault._replace(severity="warning")  # a job may bring an image of its own


def _images(workload: Workload) -> Iterator[tuple[Resource, Path, str]]:
    for pods in workload.pod_sets:
        for path, container in pods.containers():
            yield pods.holder, (*path, "image"), f"{container.get('image')}"
    if not workload.pod_sets and workload.job.group_kind == TRAIN_JOB:
        path = ("spec", "trainer", "image")
        yield workload.job, path, f"{dig(workload.job.body, *path)}"
