"""What happens once, to the outermost kustomization: hashes, references, vars, `buildMetadata` and order."""

from __future__ import annotations

import posixpath

from trainops._compose.build import Build
from trainops._compose.field_specs import with_pairs
from trainops._compose.hashes import add_hashes
from trainops._compose.log import bad_setting
from trainops._compose.objects import Entry, Id, text_of
from trainops._compose.references import follow_references
from trainops._compose.variables import expand_variables
from trainops._documents.origins import derive
from trainops._documents.paths import Json, dig, map_at, without
from trainops._documents.writer import scalar
from trainops._project.placement import are_placed_apart

_LOCAL = "config.kubernetes.io/local-config"
# Notes that kustomize and kpt leave for themselves. kustomize removes them, whoever wrote them.
_NOTES = frozenset(
    {f"config.kubernetes.io/{name}" for name in ("path", "index", "origin")}
    | {f"internal.config.kubernetes.io/{name}" for name in ("path", "index", "id", "seqindent")}
    | {"config.k8s.io/id", "alpha.config.kubernetes.io/transformations"}
)
_FIRST = (
    "Namespace ResourceQuota StorageClass CustomResourceDefinition ServiceAccount PodSecurityPolicy Role ClusterRole "
    "RoleBinding ClusterRoleBinding ConfigMap Secret Endpoints Service LimitRange PriorityClass PersistentVolume "
    "PersistentVolumeClaim Deployment StatefulSet CronJob PodDisruptionBudget"
)
_LAST = "MutatingWebhookConfiguration ValidatingWebhookConfiguration"


def finish(build: Build, settings: Json) -> list[Entry]:
    _add_hashes(build, pipelines=False)
    follow_references(build)
    if any(entry.variables for entry in build.objects):
        expand_variables(build)
    _add_hashes(build, pipelines=True)  # last, since their content holds names
    first_of: dict[Id, Entry] = {}
    ordered = []
    for entry in build.objects:
        if dig(entry.body, "metadata", "annotations", _LOCAL) in (None, "false"):
            first = first_of.setdefault(entry.id, entry)
            if first is not entry and not are_placed_apart(first.body, entry.body):
                build.report_duplicate(first, entry)
            ordered.append(_without_notes(entry))
    with build.applying(settings.get("sortOptions")):
        ordered = _in_order(ordered, settings.get("sortOptions") or {})
    for option in settings.get("buildMetadata") or ():
        ordered = [entry._replace(body=_with_metadata(entry, build.own(option), build.folder)) for entry in ordered]
    return ordered


def _without_notes(entry: Entry) -> Entry:
    metadata = entry.body["metadata"]
    annotations = map_at(metadata, "annotations")
    if _NOTES.isdisjoint(annotations):
        return entry
    if kept := without(annotations, *_NOTES):
        metadata = {**metadata, "annotations": kept}
    else:
        metadata = without(metadata, "annotations")
    return entry._replace(body={**entry.body, "metadata": metadata})


def _add_hashes(build: Build, pipelines: bool) -> None:
    entries = build.objects.slots.items()
    slots = [slot for slot, entry in entries if entry.hashed and (entry.id.kind == "PipelineVersion") == pipelines]
    add_hashes(build, slots)


def _in_order(entries: list[Entry], options: Json) -> list[Entry]:
    custom = options.get("legacySortOptions")
    if options.get("order") == "fifo":
        if custom is not None:
            bad_setting("`legacySortOptions` does nothing with `order: fifo`", "remove one of the two", options)
        return entries
    first, last = _FIRST.split(), _LAST.split()
    if custom is not None:
        first = custom.get("orderFirst") or []
        last = custom.get("orderLast") or []
    ranks = {kind: at - len(first) for at, kind in enumerate(first)} | {kind: at for at, kind in enumerate(last, 1)}

    def key(entry: Entry) -> tuple[int, str, str]:
        group, version, kind, _, name = entry.id
        namespace = text_of(entry.body["metadata"].get("namespace"))
        # `~` sorts after every name, so the core group and objects with no namespace come last.
        return ranks.get(kind, 0), f"{group or '~'}_{version}_{kind}", f"{namespace or '~'}|{name}"

    return sorted(entries, key=key)


def _with_metadata(entry: Entry, option: str, top: str) -> Json:
    if option == "managedByLabel":
        field, key, text = "labels", "app.kubernetes.io/managed-by", "kustomize-v5.8.1"
    elif option == "originAnnotations":
        field, key, text = "annotations", "config.kubernetes.io/origin", _describe(entry.source, top, "", "")
    else:
        field, key = "annotations", "alpha.config.kubernetes.io/transformations"
        text = "".join(_describe(transformer, top, "- ", "  ") for transformer in entry.transformers)
    if not text:
        return entry.body
    return with_pairs(entry.body, ("metadata", field), {derive(key, option): derive(text, option)})


def _describe(source: Json, top: str, lead: str, indent: str) -> str:
    key = "configuredIn"
    if "path" in source:
        key = "path"
    lines = [f"{lead}{key}: {scalar(posixpath.relpath(source[key], top))}\n"]
    if maker := map_at(source, "configuredBy"):
        lines += [f"{indent}configuredBy:\n", *(f"{indent}  {name}: {scalar(f'{maker[name]}')}\n" for name in maker)]
    return "".join(lines)
