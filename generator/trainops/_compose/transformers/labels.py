"""`labels`, `commonLabels` and `commonAnnotations`."""

from __future__ import annotations

from trainops._compose import costs
from trainops._compose.budget import size_of
from trainops._compose.build import Build
from trainops._compose.config_schemas import nulls_as_text
from trainops._compose.custom_kinds import RUNTIME_KINDS, Part, parts_of
from trainops._compose.field_specs import Field, fields_from, locate, not_narrowed, places, split, with_pairs
from trainops._compose.label_aliasing import follow_links, new_links
from trainops._compose.objects import NO_NAMESPACE, Entry, text_of
from trainops._compose.transformers.runtime_patch import can_label_pods, patch_job
from trainops._documents.origins import derive
from trainops._documents.paths import Json, Path, dig, map_at, replaced
from trainops._k8s.kinds import TRAIN_JOB, TRAINER

LABELS_MANAGER = "trainops/labels"
_SELECTING_KINDS = ("Service", "NetworkPolicy", "PodDisruptionBudget")
_TRAINING_LABELS = ("jobset.sigs.k8s.io/", "trainer.kubeflow.org/", "training.kubeflow.org/")


def add_labels(build: Build, settings: Json) -> None:
    _add_labels(build, settings, build.fields_for("labels"))


def _add_labels(build: Build, settings: Json, usual: tuple[Field, ...]) -> None:
    pod_field = None
    if settings.get("includeSelectors"):
        usual += build.fields_for("commonLabels")
        pod_field = "labels"
    elif settings.get("includeTemplates"):
        usual += build.fields_for("templateLabels")
        pod_field = "labels"
    given = fields_from(settings.get("fields"))
    fields = [*given, *not_narrowed(usual, given)]
    if not settings.get("pairs"):
        return
    if settings.get("includeSelectors"):
        _warn_of_selectors(build, fields, settings["pairs"])
    _add(build, settings["pairs"], fields, pod_field)
    if pod_field:
        _warn_of_services(build, settings["pairs"])


def add_common_labels(build: Build, pairs: Json) -> None:
    _add_labels(build, {"pairs": pairs, "includeSelectors": True}, usual=())


def add_annotations(build: Build, pairs: Json) -> None:
    _add(build, pairs, list(build.fields_for("commonAnnotations")), "annotations")


def add_pairs(build: Build, pairs: Json | None, fields: tuple[Field, ...]) -> None:
    """For a transformer that states its own fields."""
    if pairs:
        _add(build, pairs, list(fields), None)


def _add(build: Build, written: Json, fields: list[Field], pod_field: str | None) -> None:
    """`pod_field` is the key of a training pod's metadata that the pairs also go to."""
    pairs = build.own(nulls_as_text(written))
    size = size_of(pairs) - 1  # without the map itself
    runtimes = set()
    if pod_field == "labels":
        runtimes = _runtimes(build)
    for slot, entry in build.sweep(fields):
        body = entry.body
        paths = places(body, [field for field in fields if field.is_in(entry.id)])
        parts = []
        if pod_field:
            parts = parts_of(entry, build.schemas)
        build.grow(size * (len(paths) + len(parts)))
        build.work(len(pairs) ** 2 // costs.VALUES_COPIED)  # a replay copies the map for each key
        links: tuple[tuple[Path, ...], ...] = ()
        if len(paths) > 1 and not parts:
            links = new_links(body, paths, pairs)
        for part in parts:
            templates = _templates(body, part)
            build.grow(size * len(templates))
            paths += [(*template, "metadata", f"{pod_field}") for template in templates]
            if part.kind == TRAIN_JOB and pod_field == "labels" and _runtime_of(entry, part) not in runtimes:
                body = _label_by_patch(build, body, part, pairs)
        for path in dict.fromkeys(paths):
            body = with_pairs(body, path, pairs)
        if entry.links:
            body = follow_links(build, slot, body)
            entry = build.objects.slots[slot]
        build.objects.set(slot, entry._replace(body=body, links=entry.links + links))


def _templates(body: Json, part: Part) -> list[Path]:
    job = dig(body, *part.path)
    found = [path for template in part.anatomy.templates for path in locate(job, split(template))]
    return [(*part.path, *path) for path in found if isinstance(dig(job, *path), dict)]


def _runtimes(build: Build) -> set[tuple[str, str, str]]:
    runtimes = (entry for entry in build.objects if entry.id.group == TRAINER and entry.id.kind in RUNTIME_KINDS)
    return {(id.kind, entry.id.namespace, id.name) for entry in runtimes for id in entry.ids}


def _runtime_of(entry: Entry, part: Part) -> tuple[str, str, str]:
    reference = map_at(entry.body, *part.path, "spec", "runtimeRef")
    kind = text_of(reference.get("kind")) or "ClusterTrainingRuntime"
    name = text_of(reference.get("name"))
    if kind == "ClusterTrainingRuntime":
        return kind, NO_NAMESPACE, name
    return kind, entry.id.namespace, name


def _label_by_patch(build: Build, body: Json, part: Part, pairs: Json) -> Json:
    """A job whose runtime is someone else's can label its pods only through a patch."""
    source = next(iter(pairs))
    if not can_label_pods(build):
        message = f"Trainer {build.schemas.trainer} cannot label a TrainJob's pods, so `{source}` does not reach them"
        build.warn("label-misses-pods", message, "put the label in the runtime's pod template", build.site)
        return body
    patch = {"manager": derive(LABELS_MANAGER, source), "pod": {"metadata": {"labels": pairs}}}
    job = patch_job(build, dig(body, *part.path), patch, [derive("node", source)])
    return replaced(body, part.path, job)


def _warn_of_selectors(build: Build, fields: list[Field], pairs: Json) -> None:
    """A selector of training pods that gains a label matches nothing, if those pods come from another build."""
    parts = (part for entry in build.objects for part in parts_of(entry, build.schemas))
    if any(part.anatomy.pods for part in parts):
        return
    for entry in build.objects:
        if entry.id.kind not in _SELECTING_KINDS:
            continue
        for path in places(entry.body, [field for field in fields if field.is_in(entry.id)]):
            selector = map_at(entry.body, *path)
            gained = next((key for key in pairs if key not in selector), None)
            if gained and path[0] == "spec" and any(key.startswith(_TRAINING_LABELS) for key in selector):
                message = f"the selector of `{entry.original.title}` gains `{gained}`, which its training pods lack"
                build.warn("label-misses-pods", message, "use `labels` without `includeSelectors`", gained)


def _warn_of_services(build: Build, pairs: Json) -> None:
    """Our labels reach training pods, where kustomize's do not, and may be all that a Service selects by."""
    for service in build.objects:
        selector = map_at(service.body, "spec", "selector") if service.id.kind == "Service" else {}
        if not selector or not selector.items() <= pairs.items():
            continue
        if any(entry.id.group == TRAINER for entry in build.objects):
            message = f"these labels also reach training pods, which then stand behind `{service.original.title}`"
            help = "give the Service's own pods another label, and add that to its selector"
            build.warn("misapplied-setting", message, help, next(iter(pairs)))
