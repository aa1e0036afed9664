"""A TrainJob's patches, in any release's field, and Trainer's way of merging them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from trainops._documents.origins import assign
from trainops._documents.paths import Json, Path, list_at, map_at, without
from trainops._predict.apiserver.encoding import sparse_round_trip
from trainops._predict.apiserver.go_types import trainer_type
from trainops._predict.model.releases import Release

# Every other list is replaced whole.
MERGE_KEYS = {
    "containers": "name",
    "env": "name",
    "imagePullSecrets": "name",
    "initContainers": "name",
    "schedulingGates": "name",
    "volumeMounts": "mountPath",
    "volumes": "name",
}
_TEMPLATE = ("trainingRuntimeSpec", "template")
_POD_SPEC = ("template", "spec", "template", "spec")


class JobPatch(NamedTuple):
    """What one entry asks of one replicated job. Paths are in the TrainJob."""

    name: str
    name_path: Path
    template: Json  # in the shape of the job's `template`
    pod_path: Path  # of the pod's fields

    @property
    def pod(self) -> Json:
        return map_at(self.template, "spec", "template", "spec")


def job_patches(spec: Json, field: str) -> Iterator[JobPatch]:
    """In the order in which they apply."""
    for index, entry in enumerate(list_at(spec, field)):
        at: Path = ("spec", field, index)
        if field == "runtimePatches":
            for position, job in enumerate(list_at(entry, *_TEMPLATE, "spec", "replicatedJobs")):
                path = (*at, *_TEMPLATE, "spec", "replicatedJobs", position)
                yield JobPatch(job.get("name", ""), (*path, "name"), job.get("template", {}), (*path, *_POD_SPEC))
            continue
        pod, pod_path = without(entry, "targetJobs"), at
        if field == "podSpecOverrides":
            pod = {"spec": pod}
        else:
            pod_path = (*at, "spec")
            if "metadata" in pod:
                pod["metadata"] = labels_and_annotations(pod["metadata"])
        for position, job in enumerate(list_at(entry, "targetJobs")):
            name_path = (*at, "targetJobs", position, "name")
            yield JobPatch(job.get("name", ""), name_path, {"spec": {"template": pod}}, pod_path)


def labels_and_annotations(metadata: Json) -> Json:
    return {key: value for key, value in metadata.items() if value and key in ("labels", "annotations")}


def patched(template: Json, spec: Json, release: Release) -> Json:
    """A runtime's stored `template`, after the patches in a TrainJob's `spec`."""
    metadata = labels_and_annotations(template.get("metadata", {}))
    for layer in (spec, *(map_at(entry, *_TEMPLATE, "metadata") for entry in spec.get("runtimePatches", ()))):
        if "labels" in layer or "annotations" in layer:
            metadata = _merged(metadata, labels_and_annotations(layer))
    jobset = template.get("spec", {})
    if spec.get(release.patch_field):
        jobs = _patched_jobs(jobset.get("replicatedJobs", []), spec, release)
        jobset = {**jobset, "replicatedJobs": jobs} if jobs else jobset
    return {"metadata": metadata, "spec": jobset}


def _patched_jobs(jobs: list[Json], spec: Json, release: Release) -> list[Json]:
    by_name = {job["name"]: job for job in jobs}
    added: Json = {}
    for patch in job_patches(spec, release.patch_field):
        if patch.name in by_name:
            among = by_name
        elif release.patches_add_jobs:
            among = added
            added.setdefault(patch.name, {"name": patch.name})
        else:
            continue
        job = among[patch.name]
        decoded = sparse_round_trip(trainer_type("JobTemplateSpec"), patch.template)
        template = _merged(job.get("template", {}), decoded)
        if patch.pod.get("serviceAccountName") == "":  # the one empty value that a patch can carry
            pod = template["spec"]["template"]
            pod = {**pod, "spec": without(pod["spec"], "serviceAccountName")}
            template = {**template, "spec": {**template["spec"], "template": pod}}
        among[patch.name] = {**job, "template": template}
    return [*added.values(), *by_name.values()]


def _merged(base: Json, patch: Json) -> Json:
    fresh = dict(base)
    for key, value in patch.items():
        old: Any = fresh.get(key)
        if isinstance(value, dict) and isinstance(old, dict):
            fresh[key] = _merged(old, value)
        elif isinstance(value, list) and old and key in MERGE_KEYS:
            fresh[key] = _merged_items(old, value, MERGE_KEYS[key])
        elif key != "name" or value or old is None:  # a reference's empty name is only the CRD's default
            assign(fresh, key, value)
    return fresh


def _merged_items(old: list[Json], patch: list[Json], key: str) -> list[Json]:
    """Patched items come in the patch's order. An untouched one goes before those that it preceded, and else after."""
    places = {item.get(key): place for place, item in enumerate(old)}
    touched: dict[Any, Json] = {}
    for item in patch:
        name = item.get(key)
        base = touched.get(name) or (old[places[name]] if name in places else None)
        touched[name] = item if base is None else _merged(base, without(item, key))
    waiting = [(place, item) for place, item in enumerate(old) if item.get(key) not in touched][::-1]
    result = []
    for name, item in touched.items():
        while waiting and waiting[-1][0] < places.get(name, -1):
            result.append(waiting.pop()[1])
        result.append(item)
    return result + [item for _, item in reversed(waiting)]
