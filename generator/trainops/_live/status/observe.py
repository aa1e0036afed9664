"""Reads a job from the cluster, with the objects that controllers have made for it."""

from __future__ import annotations

from typing import NamedTuple

from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._documents.resources import Identity
from trainops._findings import NotChecked
from trainops._k8s.kinds import JOB, KUEUE, POD, GroupKind
from trainops._live.cluster.client import Forbidden, Server

_JOBSET_NAME = "jobset.sigs.k8s.io/jobset-name"
_OWNER_LABELS = (_JOBSET_NAME, "training.kubeflow.org/job-name", "batch.kubernetes.io/job-name")


class Observed(NamedTuple):
    job: Json
    admission: Json | None  # Kueue's Workload
    batch_jobs: list[Json]
    pods: list[Json] | None  # None if they may not be read
    warnings: list[Json]  # the Events of the job and of its parts, the newest first


class Observer:
    """It lists each kind once in each namespace."""

    def __init__(self, server: Server) -> None:
        self.not_checked: set[NotChecked] = set()
        self._server = server
        self._lists: dict[tuple[GroupKind, str], list[Json] | None] = {}

    def may_read(self, job: Identity) -> bool:
        return self._list(job.group_kind, job.namespace) is not None

    def observe(self, job: Identity) -> Observed | None:
        """None if the cluster does not have it."""
        found = [body for body in self._list(job.group_kind, job.namespace) or () if name_of(body) == job.name]
        if not found:
            return None
        workloads = self._list((KUEUE, "Workload"), job.namespace) or ()
        admissions = sorted((body for body in workloads if _is_owned_by(body, job)), key=created)
        batch_jobs = [body for body in self._list(JOB, job.namespace) or () if _owner_label(body) == job.name]
        pods = self._list(POD, job.namespace)
        if pods is not None:
            pods = [pod for pod in pods if _owner_label(pod) == job.name]
        warnings = self._warnings(job.namespace, [found[0], *batch_jobs, *(pods or ())])
        return Observed(found[0], admissions[-1] if admissions else None, batch_jobs, pods, warnings)

    def _warnings(self, namespace: str, subjects: list[Json]) -> list[Json]:
        names = set(map(name_of, subjects))
        events = self._list(("", "Event"), namespace, fieldSelector="type=Warning") or ()
        warnings = [event for event in events if dig(event, "involvedObject", "name") in names]
        return sorted(
            warnings, key=lambda event: event.get("lastTimestamp") or event.get("eventTime") or "", reverse=True
        )

    def _list(self, kind: GroupKind, namespace: str, **query: str) -> list[Json] | None:
        """None if it is forbidden."""
        if (kind, namespace) not in self._lists:
            try:
                served = self._server.preferred(*kind)
                self._lists[kind, namespace] = self._server.items(served.path(namespace), **query) if served else []
            except Forbidden:
                self._lists[kind, namespace] = None
                self.not_checked.add(NotChecked(f"{kind[1]} objects in `{namespace}`", "listing them is forbidden"))
        return self._lists[kind, namespace]


def name_of(body: Json) -> str:
    return f"{dig(body, 'metadata', 'name')}"


def created(body: Json) -> str:
    return f"{dig(body, 'metadata', 'creationTimestamp')}"


def condition(body: Json | None, *types: str, status: str = "True") -> Json | None:
    for found in list_at(body, "status", "conditions"):
        if found.get("type") in types and found.get("status") == status:
            return map_at(found)
    return None


def _is_owned_by(body: Json, job: Identity) -> bool:
    owners = list_at(body, "metadata", "ownerReferences")
    return any(owner.get("name") == job.name and owner.get("kind") in (job.kind, "JobSet") for owner in owners)


def _owner_label(body: Json) -> str | None:
    labels = map_at(body, "metadata", "labels")
    return next((labels[key] for key in _OWNER_LABELS if key in labels), None)
