"""A TrainJob's patches, in any release's field, and Trainer's way of merging them."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from trainops._documents.origins import assign
from trainops._documents.paths import Json, Path, list_at, map_at, put, without
from trainops._k8s.pods import POD_SPEC
from trainops._predict.apiserver.encoding import sparse_round_trip
from trainops._predict.apiserver.go_types import trainer_type
from trainops._predict.model.releases import Release

# Every other list is replaced whole.
MERGE_KEYS = {
    "containers": "name",
    "env": "name",
    "imagePullSecrets": "name",
    "initContainers": "name",
    "resourceClaims": "name",
    "schedulingGates": "name",
    "volumeMounts": "mountPath",
    "volumes": "name",
}
_TEMPLATE = ("trainingRuntimeSpec", "template")


class JobPatch(NamedTuple):
    """What one entry asks of one replicated job. Paths are in the TrainJob."""

    name: str
    name_path: Path
    template: Json  # in the shape of the job's `template`
    pod_path: Path  # of the pod's fields

    @property
    def pod(self) -> Json:
        return map_at(self.template, "spec", "template", "spec")

    def containers(self) -> Iterator[tuple[Path, Json]]:
        """Init containers, then containers, each with its path."""
        for field in ("initContainers", "containers"):
            for index, container in enumerate(self.pod.get(field, ())):
                yield (*self.pod_path, field, index), container


def job_patches(spec: Json, field: str) -> Iterator[JobPatch]:
    """The patches in a TrainJob's `field`, in the order in which they apply."""
    for index, entry in enumerate(list_at(spec, field)):
        path = ("spec", field, index)
        if field == "runtimePatches":
            yield from _of_runtime_patch(entry, path)
        elif field == "podTemplateOverrides":
            pod = without(entry, "targetJobs")
            if "metadata" in pod:
                pod["metadata"] = _labels_and_annotations(pod["metadata"])
            yield from _of_override(entry, path, pod, (*path, "spec"))
        else:
            yield from _of_override(entry, path, {"spec": without(entry, "targetJobs")}, path)


def _of_runtime_patch(entry: Json, path: Path) -> Iterator[JobPatch]:
    jobs = (*_TEMPLATE, "spec", "replicatedJobs")
    for index, job in enumerate(list_at(entry, *jobs)):
        at = (*path, *jobs, index)
        yield JobPatch(job.get("name", ""), (*at, "name"), job.get("template", {}), (*at, *POD_SPEC))


def _of_override(entry: Json, path: Path, pod_template: Json, pod_path: Path) -> Iterator[JobPatch]:
    for index, job in enumerate(list_at(entry, "targetJobs")):
        name_path = (*path, "targetJobs", index, "name")
        yield JobPatch(job.get("name", ""), name_path, {"spec": {"template": pod_template}}, pod_path)


def _labels_and_annotations(metadata: Json) -> Json:
    return {key: value for key, value in metadata.items() if value and key in ("labels", "annotations")}


def patched(template: Json, spec: Json, release: Release) -> Json:
    """A runtime's stored `template`, after the patches in a TrainJob's `spec`."""
    metadata = _labels_and_annotations(template.get("metadata", {}))
    # Before `runtimePatches`, the JobSet's labels and annotations were fields of the spec itself.
    layers = [spec, *(map_at(entry, *_TEMPLATE, "metadata") for entry in spec.get("runtimePatches", ()))]
    for layer in layers:
        if "labels" in layer or "annotations" in layer:
            metadata = _merged(metadata, _labels_and_annotations(layer))
    jobset = template.get("spec", {})
    if spec.get(release.patch_field):
        jobs = _patched_jobs(jobset.get("replicatedJobs", []), spec, release)
        if jobs:
            jobset = {**jobset, "replicatedJobs": jobs}
    return {"metadata": metadata, "spec": jobset}


def _patched_jobs(jobs: list[Json], spec: Json, release: Release) -> list[Json]:
    by_name = {job["name"]: job for job in jobs}
    added: dict[str, Json] = {}
    for patch in job_patches(spec, release.patch_field):
        if patch.name in by_name:
            by_name[patch.name] = _patched_job(by_name[patch.name], patch)
        elif release.patches_add_jobs:
            added[patch.name] = _patched_job(added.get(patch.name, {"name": patch.name}), patch)
    return [*added.values(), *by_name.values()]


def _patched_job(job: Json, patch: JobPatch) -> Json:
    decoded = sparse_round_trip(trainer_type("JobTemplateSpec"), patch.template)
    job = {**job, "template": _merged(job.get("template", {}), decoded)}
    if patch.pod.get("serviceAccountName") == "":  # the one empty value that a patch can carry
        job = put(job, POD_SPEC, without(map_at(job, *POD_SPEC), "serviceAccountName"))
    return job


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
        if name in touched:
            touched[name] = _merged(touched[name], without(item, key))
        elif name in places:
            touched[name] = _merged(old[places[name]], without(item, key))
        else:
            touched[name] = item
    untouched = deque(place for place, item in enumerate(old) if item.get(key) not in touched)
    result = []
    for name, item in touched.items():
        while untouched and untouched[0] < places.get(name, -1):
            result.append(old[untouched.popleft()])
        result.append(item)
    return result + [old[place] for place in untouched]
