"""`list`: the project's jobs, runtimes, images and queues, with what each inherits."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from trainops._documents.paths import Json
from trainops._documents.patterns import matches_any
from trainops._documents.resources import Identity, Resource
from trainops._k8s.images import parse_image
from trainops._k8s.kinds import JOB_KINDS, KUEUE, RUNTIMES, TRAINER
from trainops._pipeline.check_overlay import CheckedOverlay
from trainops._predict.kueue.local_queues import local_queue_of, queue_of
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.phases import phases
from trainops._predict.model.workload import Workload
from trainops._predict.scheduler.gpu_usage import gpus_of, queue_quota
from trainops._predict.scheduler.prices import hourly_cost
from trainops._predict.trainer.predict import runtime_identity
from trainops._project.model import Destination


class Item(NamedTuple):
    """An object, and what it uses. It passes between processes."""

    destination: Destination
    identity: Identity
    images: Sequence[str] = ()
    runtime: Identity | None = None
    queue: str = ""  # the LocalQueue
    cluster_queue: str = ""
    framework: str = ""
    pods: int | None = None
    gpus: int | None = None  # that a job asks for, or that a queue has
    hourly_cost: float | None = None

    @property
    def place(self) -> Json:
        return self.destination._asdict() | {"namespace": self.identity.namespace or None, "name": self.identity.name}


class Filters(NamedTuple):
    """Patterns. Of each list one must match, unless the list is empty."""

    runtimes: Sequence[str] = ()
    images: Sequence[str] = ()
    queues: Sequence[str] = ()

    def passes(self, item: Item) -> bool:
        runtime = [item.runtime.name] if item.runtime else []
        queues = filter(None, (item.queue, item.cluster_queue))
        has_image = not self.images or any(map(self.passes_image, item.images))
        return has_image and _any_matches(runtime, self.runtimes) and _any_matches(queues, self.queues)

    def passes_image(self, text: str) -> bool:
        """By its name as written or in full, with its tag or without."""
        image = parse_image(text)
        spellings = (text, image.name, image.full_name, f"{image._replace(name=image.full_name)}")
        return _any_matches(spellings, self.images)


def _any_matches(names: Iterable[str], patterns: Sequence[str]) -> bool:
    return not patterns or any(matches_any(name, patterns) for name in names)


def items_of(checked: CheckedOverlay) -> list[Item]:
    items = []
    for current, workload in checked.deployed_or_submitted():
        item = Item(checked.destination, current.identity, workload.images if workload else ())
        if current.group_kind in RUNTIMES:
            items.append(
                item._replace(runtime=current.identity, framework=current.labels.get(f"{TRAINER}/framework", ""))
            )
        elif current.group_kind == (KUEUE, "LocalQueue"):
            items.append(_queue_item(checked.view, item, current))
        elif workload:
            items.append(_job_item(checked.view, item, workload))
        elif current.group_kind in JOB_KINDS:
            items.append(item)
    return items


def _queue_item(view: ClusterView, item: Item, queue: Resource) -> Item:
    cluster_queue = f"{queue.spec.get('clusterQueue') or ''}"
    return item._replace(queue=queue.name, cluster_queue=cluster_queue, gpus=queue_quota(view, queue.identity))


def _job_item(view: ClusterView, item: Item, workload: Workload) -> Item:
    wanted = local_queue_of(view, workload)
    queue = view.find(wanted) if wanted else None
    item = item._replace(
        runtime=runtime_identity(workload.job) if workload.job.group == TRAINER else None,
        queue=wanted.name if wanted else queue_of(workload) or "",
        cluster_queue=f"{queue.spec.get('clusterQueue') or ''}" if queue else "",
    )
    if not workload.pod_sets:
        return item
    pods = workload.copies * max((sum(pods.size for pods in phase) for phase in phases(workload)), default=0)
    return item._replace(pods=pods, gpus=gpus_of(workload), hourly_cost=hourly_cost(view, workload))


def _jobs(items: Iterable[Item], filters: Filters) -> list[Item]:
    jobs = [item for item in items if item.identity.group_kind in JOB_KINDS and filters.passes(item)]
    return sorted(jobs, key=lambda job: (job.destination, job.identity.name))


def _job_rows(items: list[Item], filters: Filters) -> Iterator[Json]:
    for job in _jobs(items, filters):
        yield job.place | {
            "kind": job.identity.kind,
            "runtime": job.runtime.name if job.runtime else None,
            "queue": job.queue or None,
            "clusterQueue": job.cluster_queue or None,
            "images": list(job.images),
            "pods": job.pods,
            "gpus": job.gpus,
            "hourlyCost": _total_cost([job]),
        }


def _runtime_rows(items: list[Item], filters: Filters) -> Iterator[Json]:
    """A runtime passes the filters by itself, or by a job that uses it."""
    users = _grouped(_jobs(items, filters), lambda job: job.runtime)
    for item in items:
        jobs = users.get((item.destination.cluster, item.identity), [])
        if item.identity.group_kind in RUNTIMES and (jobs or filters.passes(item)):
            facts = {"kind": item.identity.kind, "framework": item.framework or None, "images": list(item.images)}
            yield item.place | facts | {"jobs": len(jobs)}


def _image_rows(items: list[Item], filters: Filters) -> Iterator[Json]:
    users: dict[tuple[str, str], list[Item]] = {}
    for item in filter(filters.passes, items):
        for image in filter(filters.passes_image, item.images):
            users.setdefault((image, item.destination.cluster), []).append(item)
    for (image, cluster), using in sorted(users.items()):
        yield {
            "image": image,
            "cluster": cluster,
            "overlays": sorted({item.destination.overlay for item in using}),
            "usedBy": [item.place | {"kind": item.identity.kind} for item in using],
            "runtimes": sum(item.identity.group_kind in RUNTIMES for item in using),
            "jobs": sum(item.identity.group_kind in JOB_KINDS for item in using),
        }


def _queue_rows(items: list[Item], filters: Filters) -> Iterator[Json]:
    users = _grouped(
        _jobs(items, filters), lambda job: Identity(KUEUE, "LocalQueue", job.identity.namespace, job.queue)
    )
    for item in items:
        jobs = users.get((item.destination.cluster, item.identity), [])
        if item.identity.kind == "LocalQueue" and (jobs or filters.passes(item)):
            yield item.place | {
                "clusterQueue": item.cluster_queue,
                "jobs": len(jobs),
                "gpus": sum(job.gpus or 0 for job in jobs),
                "quota": item.gpus,
                "hourlyCost": _total_cost(jobs),
            }


def _grouped(
    jobs: list[Item], used: Callable[[Item], Identity | None]
) -> dict[tuple[str, Identity | None], list[Item]]:
    groups: dict[tuple[str, Identity | None], list[Item]] = {}
    for job in jobs:
        groups.setdefault((job.destination.cluster, used(job)), []).append(job)
    return groups


def _total_cost(jobs: list[Item]) -> float | None:
    costs = [job.hourly_cost for job in jobs if job.hourly_cost is not None]
    return round(float(sum(costs)), 2) if costs else None


class Topic(NamedTuple):
    rows: Callable[[list[Item], Filters], Iterator[Json]]
    words: tuple[str, ...]  # the keys that the table shows, and then those that hold figures
    figures: tuple[str, ...]
    is_shared: bool = False  # the jobs that a row counts may be in any overlay


_WHERE = ("cluster", "overlay", "name")
TOPICS = {
    "jobs": Topic(_job_rows, (*_WHERE, "runtime", "queue", "images"), ("pods", "gpus", "hourlyCost")),
    "runtimes": Topic(_runtime_rows, (*_WHERE, "framework", "images"), ("jobs",), is_shared=True),
    "images": Topic(_image_rows, ("image", "cluster", "overlays"), ("runtimes", "jobs")),
    "queues": Topic(_queue_rows, (*_WHERE, "clusterQueue"), ("jobs", "gpus", "quota", "hourlyCost"), is_shared=True),
}
