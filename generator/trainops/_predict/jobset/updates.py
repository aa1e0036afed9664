"""What JobSet's webhook refuses in an update."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from trainops._documents.paths import Json, Path, dig, map_at, put, spell, without
from trainops._documents.resources import Fault, Resource
from trainops._predict.apiserver.encoding import round_trip
from trainops._predict.apiserver.go_types import trainer_type
from trainops._predict.jobset.parts import replicated_jobs

_FROZEN_ONCE_SET = ("network", "successPolicy", "failurePolicy", "startupPolicy", "volumeClaimPolicies")


def is_suspended(subject: Resource) -> bool:
    return bool(subject.spec.get("suspend"))


def frozen_jobset_faults(new: Resource, old: Resource, remedy: str) -> Iterator[Fault]:
    """JobSet lets only the placement and metadata of pods change, and only around a suspension."""
    may_move = is_suspended(new) or is_suspended(old)
    fields = ["managedBy", *(field for field in _FROZEN_ONCE_SET if field in new.spec and field in old.spec)]

    def frozen_part(jobset: Resource) -> Json:
        jobs = [_frozen_part_of_job(job, may_move) for job in replicated_jobs(jobset)]
        return {"replicatedJobs": jobs, **{field: jobset.spec.get(field) for field in fields}}

    changed = first_difference(frozen_part(new), frozen_part(old))
    if changed is not None:
        message = f"this changes {_described(new, changed)} in a JobSet that exists, which JobSet refuses"
        yield Fault(message, f"undo the edit, or {remedy}", new, ("spec", *changed), "frozen-jobset", "stuck")


def refusals_on_rebuild(new: Resource, running: Resource) -> Iterator[Fault]:
    """Trainer rebuilds a JobSet when its job is suspended or resumed, which is when most of it may change."""
    suspended = running._replace(body=put(running.body, ("spec", "suspend"), True))
    return frozen_jobset_faults(new, suspended, "")


def _described(jobset: Resource, path: Path) -> str:
    """A field of a replicated job is named without the templates around it."""
    match path:
        case ("replicatedJobs", int(index), *within):
            name = dig(jobset.spec, "replicatedJobs", index, "name")
            field = tuple(step for step in within if step not in ("template", "spec"))
            if name and field:
                return f"`{spell(field)}` of the job `{name}`"
    return f"`{spell(path)}`"


def _frozen_part_of_job(job: Json, may_move: bool) -> Json:
    job = round_trip(trainer_type("ReplicatedJob"), job)
    template = job["template"]
    pod = template["spec"]["template"]
    metadata, spec = map_at(pod, "metadata"), pod["spec"]
    if may_move:
        metadata = without(metadata, "labels", "annotations")
        spec = without(spec, "nodeSelector", "tolerations", "schedulingGates")
    job_spec = {**template["spec"], "template": {**pod, "metadata": metadata, "spec": spec}}
    return {**job, "template": {**template, "metadata": map_at(template, "metadata"), "spec": job_spec}}


def first_difference(new: Any, old: Any) -> Path | None:
    """None if they are equal."""
    if new == old:
        return None
    steps: list[Any] = []
    if isinstance(new, dict) and isinstance(old, dict):
        steps = [*new, *old]
    elif isinstance(new, list) and isinstance(old, list):
        steps = list(range(len(new)))
    for step in steps:
        below = first_difference(dig(new, step), dig(old, step))
        if below is not None:
            return (step, *below)
    return ()
