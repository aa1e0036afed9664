"""The reading of each container of a workload, made once however many rules ask."""

from __future__ import annotations

from trainops._documents.paths import Json, Path
from trainops._k8s.kinds import V1_JOBS
from trainops._predict.container.environment import Find, container_environment, in_namespace
from trainops._predict.container.files import Files
from trainops._predict.container.reader import Run, container_words, read_run
from trainops._predict.container.words import OWN_INDEX, Place
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload

V1_RANKS = ("RANK", "PET_NODE_RANK", "PROCESS_ID")  # a role's pod set shows those of its first pod


def run_of(view: ClusterView, workload: Workload, pods: PodSet, path: Path, container: Json) -> Run:
    def read() -> Run:
        place = Place(pods.holder, path)
        find = finder(view, workload)
        environment = container_environment(place, container, find)
        if workload.job.group_kind in V1_JOBS:
            for name in environment.values.keys() & V1_RANKS:
                environment.values[name] = OWN_INDEX
        words = list(container_words(place, container, environment))
        return read_run(words, environment, Files(pods.spec, container, find), not container.get("command"))

    # A reading holds on to `pods.holder`, so no other object can get its id.
    return view.remember((Run, id(pods.holder), path), read)


def finder(view: ClusterView, workload: Workload) -> Find:
    return in_namespace(view.find, workload.namespace)
