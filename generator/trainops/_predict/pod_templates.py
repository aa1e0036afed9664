"""The pods of a kind whose controller we have no model of: a PaddleJob, a RayJob, or whatever comes next.

A row of `WORKLOAD_KINDS` says where its kind's templates are. In any other kind they are told by their shape.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from trainops._documents.paths import Json, Path, dig, list_at, map_at, put, spell, without
from trainops._documents.placeholders import any_mark_in
from trainops._documents.resources import Fault, Resource, resource
from trainops._findings import NotChecked
from trainops._k8s.kinds import ADMISSION, CONFIG_MAP, JOBSET, KUEUE, POD, WORKLOAD_KINDS
from trainops._k8s.pods import CONTAINER_LISTS
from trainops._predict import text_objects
from trainops._predict.model.workload import PodSet, TargetCluster, Workload
from trainops._schema.check import check_object
from trainops._schema.nodes import Node
from trainops._schema.walker import flaws_in

PredictJob = Callable[[Resource, TargetCluster], Workload | None]

# Their objects describe pods, to match or to count them, and run none.
_DESCRIBING_GROUPS = ("kyverno.io", "gatekeeper.sh", ADMISSION, "apiextensions.k8s.io", KUEUE)
_SIZE_FIELDS = ("replicas", "parallelism")
_NAME_FIELDS = ("name", "groupName")


def predict_from_pod_templates(owner: Resource, target: TargetCluster, predict_job: PredictJob) -> Workload | None:
    """None if the object has nothing like a pod. `predict_job` is for a whole job inside it, as in an AppWrapper."""
    if owner.group.endswith(_DESCRIBING_GROUPS):
        return None
    row = WORKLOAD_KINDS.get(owner.group_kind)
    search = _Search(target, predict_job, inferred=not (row and row.pod_templates))
    if row and row.pod_templates:
        search.add_pods(owner, _listed_specs(owner, row.pod_templates))
    else:
        search.by_shape(owner)
    if not (search.pod_sets or search.not_checked):
        return None
    if search.inferred and search.pod_sets:
        why = f"trainops has no model of what runs the pods of a {owner.kind}"
        search.not_checked.append(NotChecked(f"quotas and queues for {owner.title}", why))
    return Workload(
        owner,
        owner,
        pod_sets=tuple(search.pod_sets),
        faults=tuple(search.faults),
        not_checked=tuple(search.not_checked),
        inferred=search.inferred,
    )


def _listed_specs(owner: Resource, field_paths: tuple[str, ...]) -> list[Path]:
    from trainops._compose.field_specs import locate, split

    found = [path for field_path in field_paths for path in locate(owner.body, split(f"{field_path}/spec"))]
    return [path for path in found if map_at(owner.body, *path)]


class _Search:
    """Gathers the pods of one object."""

    def __init__(self, target: TargetCluster, predict_job: PredictJob, inferred: bool) -> None:
        self.target = target
        self.predict_job = predict_job
        self.inferred = inferred
        self.pod_sets: list[PodSet] = []
        self.faults: list[Fault] = []
        self.not_checked: list[NotChecked] = []

    def by_shape(self, holder: Resource) -> None:
        if holder.group_kind != CONFIG_MAP:
            self._in_fields(holder)
        for path in text_objects.text_paths(holder, self.target.schemas):
            for found in text_objects.objects_at(holder, path):
                # The pipeline checks a job in text as an object of its own, and lists what cannot be read.
                if isinstance(found, Resource) and not text_objects.is_job(found):
                    self._in_text(found)

    def _in_text(self, found: Resource) -> None:
        if not found.group.endswith(_DESCRIBING_GROUPS):
            self._in_fields(found)

    def _in_fields(self, holder: Resource) -> None:
        specs: list[Path] = []
        for field, value in without(holder.body, "metadata", "status").items():
            specs += self._pod_specs(holder, value, (field,))
        self.add_pods(holder, specs)

    def _pod_specs(self, holder: Resource, value: Any, path: Path) -> Iterator[Path]:
        if isinstance(value, list):
            for index, item in enumerate(value):
                yield from self._pod_specs(holder, item, (*path, index))
        elif _is_pod_spec(value):
            yield path
        elif isinstance(value, dict) and not self._add_job(holder, path):
            if isinstance(value.get("image"), str):
                why = "it names an image outside any pod template"
                self.not_checked.append(NotChecked(f"what `{spell(path)}` of {holder.title} runs", why))
            for key, item in value.items():
                yield from self._pod_specs(holder, item, (*path, key))

    def _add_job(self, holder: Resource, path: Path) -> bool:
        """Whether a whole job lies at `path`, and its pods could be predicted."""
        written = map_at(holder.body, *path)
        if "apiVersion" not in written or not map_at(written, "spec"):
            return False
        job = resource(text_objects.placed(written, holder.body), cache(lambda: _traced_job(holder, path)))
        if not text_objects.is_job(job):
            return False
        workload = None
        if self.target.can_predict(job, check_object(self.target.schemas, job)):
            workload = self.predict_job(job, self.target)
        if workload and workload.pod_sets:
            self.pod_sets += workload.pod_sets
            self.faults += [_as_warning(fault) for fault in workload.faults]
            return True
        why = "it is incomplete or has errors, or its runtime is not known"
        self.not_checked.append(NotChecked(f"the {job.kind} in `{spell(path)}` of {holder.title}", why))
        return False

    def add_pods(self, written: Resource, specs: list[Path]) -> None:
        """`specs` are the paths of pod specs."""
        if not specs:
            return
        schema = self._pod_spec_schema()
        holder = _with_templates(written, specs, schema)
        for spec_path in specs:
            for flaw in flaws_in(schema, dig(written.body, *spec_path)) or ():
                if flaw.what in ("type", "quantity", "format"):
                    what = f"`{spell((*spec_path, *flaw.path))}` of {written.title}"
                    self.not_checked.append(NotChecked(what, "a Pod takes no such value there"))
            path = _template_path(spec_path)
            around = map_at(written.body, *path[:-1])
            pods = PodSet(_name(around, path), _size(around), holder, path, _template(holder, path))
            self.pod_sets.append(pods)
            self.faults += self._pod_faults(pods)

    def _pod_spec_schema(self) -> Node:
        pod = self.target.schemas.kind("v1", "Pod")
        assert pod is not None
        return pod.root.fields["spec"]

    def _pod_faults(self, pods: PodSet) -> Iterator[Fault]:
        """Only what is written counts, since the controller may add an image, a name or a volume."""
        from trainops._predict.apiserver.validation.pods import pod_faults

        for fault in pod_faults(pods.holder, pods.path, pods.template, self.target.kubernetes, find=self.target.find):
            value = dig(pods.holder.body, *fault.path)
            if value in (None, "") or fault.rule == "unknown-volume":
                continue
            if not self.inferred:
                yield fault
            elif not (isinstance(value, str) and any_mark_in(value)):
                yield _as_warning(fault)


def _as_warning(fault: Fault) -> Fault:
    """A controller that we do not know may change the pod before it creates it."""
    return fault._replace(outcome=None, severity="warning")


def _is_pod_spec(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    containers = [container for field in CONTAINER_LISTS for container in list_at(value, field)]
    return any(isinstance(dig(found, "image"), str) or dig(found, "securityContext") for found in containers)


def _traced_job(holder: Resource, path: Path) -> Json:
    traced = holder.trace()
    return text_objects.placed(map_at(traced, *path), traced)


def _template_path(spec_path: Path) -> Path:
    """A pod spec that stands alone, as under `podSpec`, is given a template in its own place."""
    return spec_path[:-1] if spec_path[-1] == "spec" else spec_path


def _with_templates(written: Resource, specs: list[Path], schema: Node) -> Resource:
    """The object with a schema-valid template for each pod spec, which is what the rules count on."""

    def rewritten(body: Json) -> Json:
        for spec_path in specs:
            spec = _valid_part(schema, dig(body, *spec_path))
            if _template_path(spec_path) == spec_path:
                spec = {"spec": spec}
            body = put(body, spec_path, spec)
        return body

    holder = written._replace(body=rewritten(written.body), trace=cache(lambda: rewritten(written.trace())))
    if holder.kind in (POD[1], JOBSET[1]):
        return holder._replace(kind="PodTemplate")  # a holder of those kinds is taken for a predicted one
    return holder


def _valid_part(node: Node, value: Any) -> Any:
    """`value` without what its schema does not take. None if that is all of it."""
    if isinstance(value, dict) and node.type == "object":
        fields = {key: _valid_part(child, item) for key, item in value.items() if (child := node.child(key))}
        return {key: item for key, item in fields.items() if item is not None}
    if isinstance(value, list) and node.items:
        items = [_valid_part(node.items, item) for item in value]
        return [item for item in items if item is not None]
    return None if flaws_in(node, value) else value


def _template(holder: Resource, path: Path) -> Json:
    written = map_at(holder.body, *path)
    metadata = {}
    for field in ("labels", "annotations"):
        pairs = map_at(written, "metadata", field)
        metadata[field] = {key: value for key, value in pairs.items() if isinstance(value, str)}
    return {"metadata": metadata, "spec": written["spec"]}


def _name(around: Json, path: Path) -> str:
    for field in _NAME_FIELDS:
        if isinstance(around.get(field), str):
            return f"{around[field]}"
    steps = tuple(step for step in path if step not in ("spec", "template"))
    return spell(steps[-2:]) or "pod"


def _size(around: Json) -> int:
    for field in _SIZE_FIELDS:
        count = around.get(field)
        if isinstance(count, int):
            return max(count, 0)
    return 1
