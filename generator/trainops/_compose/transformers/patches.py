"""`patches`, and its older spellings `patchesStrategicMerge` and `patchesJson6902`."""

from __future__ import annotations

from functools import lru_cache
from itertools import pairwise
from typing import Any

from trainops._compose import costs
from trainops._compose.budget import size_of
from trainops._compose.build import Build
from trainops._compose.json_patch import Absent, apply_operations, check_operations
from trainops._compose.label_aliasing import follow_links
from trainops._compose.log import UNPLACED, bad_setting, refuse
from trainops._compose.merge_keys import layout_of
from trainops._compose.objects import NO_NAMESPACE, Id, text_of
from trainops._compose.scalar_quoting import normalized
from trainops._compose.strategic_merge import GONE, merge, warn_of_replace
from trainops._compose.targets import Target, near_miss
from trainops._documents.manifests import flatten
from trainops._documents.origins import derive, origin_of, plain, position_of
from trainops._documents.paths import Json, dig, map_at, put, replaced, without
from trainops._documents.reader import Ambiguous, Parsed, parse_embedded
from trainops._documents.scalars import Dialect
from trainops._findings import InputError
from trainops._project.placement import are_placed_apart

_NULLS = ("", "~", "null", "Null", "NULL")
_ID_PATHS = (("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace"))


def apply_patch(build: Build, settings: Json, remember: bool = True) -> None:
    """With `remember`, later patches and references still find an object by the name that it had before."""
    has_text = bool((settings.get("patch") or "").strip())
    if bool(settings.get("path")) == has_text:
        bad_setting("a patch needs either `path` or `patch`", "give exactly one of the two", settings)
    target = None
    if settings.get("target") is not None:
        target = Target(build, settings["target"])
    documents = _read(build, settings)
    is_json_patch = isinstance(dig(documents, 0), list) and dig(documents, 0, 0, "kind") is None
    if not is_json_patch:
        _apply_merge_patches(build, settings, list(flatten(documents)), target, remember)
        return
    if target is None:
        bad_setting("a JSON patch needs a `target`", "add `target: {kind: ..., name: ...}`", settings)
    if len(documents) > 1:
        refuse("invalid-patch", "a JSON patch is one list", "join the documents, or list them apart", documents[1])
    _apply_json(build, documents[0], target, remember)


def _apply_merge_patches(
    build: Build, settings: Json, patches: list[Any], target: Target | None, remember: bool
) -> None:
    if not patches:
        build.warn("ignored-setting", "the patch is empty", "fill it in, or remove it", settings)
    elif target and len(patches) > 1:
        bad_setting("a patch with a `target` must be one document", "give each document its own entry", settings)
    metadata_as_text = target is not None or not remember
    traced: list[Any] = []
    for number, patch in enumerate(patches):
        if not isinstance(patch, dict):
            refuse("invalid-patch", "a patch must be a map, or a list of operations", "use `path` for a file", patch)
        if any(value in _NULLS for value in map_at(patch, "metadata", "annotations").values()):
            traced = traced or list(flatten(_parse(build, settings, "kustomize", traced=True).documents))
            patch = _with_null_annotations(patch, traced[number])
        if target:
            slots = selected(build, target)
        else:
            slots = _named_by(build, patch)
        build.grow(size_of(patch) * max(len(slots), 1))
        for slot in slots:
            _apply_merge(build, slot, patch, settings.get("options") or {}, metadata_as_text)


def apply_json_patch(build: Build, settings: Json) -> None:
    if not dig(settings, "target", "name"):
        bad_setting("`patchesJson6902` needs a `target` with a `name`", "add it, or move this to `patches`", settings)
    apply_patch(build, settings, remember=False)


def apply_merge_patch(build: Build, source: str) -> None:
    """An entry of `patchesStrategicMerge`, which is a patch or the name of its file."""
    if "\n" in source or source.lstrip().startswith("{"):
        apply_patch(build, {"patch": source}, remember=False)
    else:
        apply_patch(build, {"path": source}, remember=False)


def selected(build: Build, target: Target) -> list[int]:
    slots = target.slots()
    if not build.took_effect(build.site, bool(slots)):
        message = f"the target `{target.describe()}` matches no object"
        build.tolerate("unmatched-patch", message, target.suggestion(), build.site)
    return slots


def _parse(build: Build, settings: Json, dialect: Dialect, traced: bool) -> Parsed:
    if settings.get("path"):
        return build.library.reading(traced).load(build.file(settings["path"]), dialect)
    if traced:
        return parse_embedded(settings["patch"], build.site.file, dialect)
    try:
        return _parse_inline(plain(settings["patch"]), dialect)
    except InputError:
        return _parse(build, settings, dialect, True)  # to fail again, at the right line


@lru_cache(maxsize=512)
def _parse_inline(text: str, dialect: Dialect) -> Parsed:
    documents, ambiguous = parse_embedded(text, "", dialect)
    return Parsed(documents, [Ambiguous(UNPLACED, scalar.spelling) for scalar in ambiguous])


def _read(build: Build, settings: Json) -> list[Any]:
    parsed = _parse(build, settings, "kustomize", build.library.traced)
    is_json_patch = dig(parsed.documents, 0, 0, "op") is not None
    build.warn_of_scalars(parsed, in_json_patch=is_json_patch)
    if is_json_patch and parsed.ambiguous:  # kustomize reads these with its other parser
        parsed = _parse(build, settings, "server", build.library.traced)
    return parsed.documents


def _with_null_annotations(patch: Json, traced: Json) -> Json:
    """Annotations are read as text, but in a patch an unquoted null removes one."""
    annotations = dict(patch["metadata"]["annotations"])
    for key, value in traced["metadata"]["annotations"].items():
        origin = origin_of(value)
        if origin and origin.spelling in _NULLS:
            annotations[key] = None
    return replaced(patch, ("metadata", "annotations"), annotations)


def _named_by(build: Build, patch: Json) -> list[int]:
    wanted = build.objects.identify(patch)
    if not (wanted.kind and wanted.name and wanted.version):
        help = "give it `apiVersion`, `kind` and `metadata.name`, or give its entry a `target`"
        refuse("invalid-patch", "the patch does not say which object it is for", help, patch)
    slots, at = build.objects.known_as(wanted), patch["metadata"]["name"]
    bodies = [build.objects.slots[slot].body for slot in slots]
    if not all(are_placed_apart(*pair) for pair in pairwise(bodies)):
        help = "give its entry a `target` that tells them apart"
        refuse("failed-patch", f"several objects are or were called `{wanted.title}`", help, at)
    if not slots:
        build.lacking("unmatched-patch", f"there is no `{wanted.title}` to patch", _advice(build, wanted), at)
    return slots


def _advice(build: Build, wanted: Id) -> str:
    for slot in build.objects.called(wanted.name):
        for id in build.visit(slot).ids:
            if id.title != wanted.title:
                continue
            if id.api_version != wanted.api_version:
                return f"its `apiVersion` is `{id.api_version}`"
            if id.namespace != NO_NAMESPACE:
                return f"its `namespace` is `{id.namespace}`; state that in the patch"
    if near := near_miss(build, "kind", wanted.kind) or near_miss(build, "name", wanted.name):
        return f"did you mean `{near}`?"
    return "list it under `resources`, or remove the patch"


def _apply_merge(build: Build, slot: int, patch: Json, options: Json, metadata_as_text: bool) -> None:
    entry = build.visit(slot)
    body = entry.body
    layout = layout_of(build, body)
    if patch.get("$patch") == "replace" and not layout.native:
        warn_of_replace(build, patch, "put the directive inside `spec`")
        return
    patch = _without_id(patch, options)
    if metadata_as_text and isinstance(patch.get("metadata"), dict):
        patch["metadata"] = _as_text(build, patch["metadata"], layout.native)
    if not layout.native:
        body = normalized(build, body, layout.node, drops_blanks=not entry.reread)
    merged = merge(build, body, patch, layout)
    if merged is GONE:
        build.objects.remove(slot)
        return
    for path in _ID_PATHS:
        if dig(merged, *path) is None and (kept := dig(body, *path)) is not None:
            merged = put(merged, path, kept)
    may_change_id = bool(options.get("allowNameChange") or options.get("allowKindChange"))
    build.objects.edit(slot, follow_links(build, slot, merged), remember=may_change_id, site=build.site)


def _without_id(patch: Json, options: Json) -> Json:
    """A copy. The patch's own id only chooses the object, unless an option says otherwise."""
    fresh = without(patch, "apiVersion")
    if not options.get("allowKindChange"):
        fresh.pop("kind", None)
    if isinstance(fresh.get("metadata"), dict):
        fresh["metadata"] = without(fresh["metadata"], "namespace")
        if not options.get("allowNameChange"):
            fresh["metadata"].pop("name", None)
    return fresh


def _as_text(build: Build, metadata: Json, native: bool) -> Json:
    """Under a `target`, kustomize turns the labels and annotations of a patch into text, nulls included."""
    for field in ("labels", "annotations"):
        if field not in metadata:
            continue
        texts = {}
        for key, value in map_at(metadata, field).items():
            if value is None and not native:
                message = f'null does not remove `{key}` here: as in kustomize, it becomes the text "null"'
                build.warn("misapplied-setting", message, "list the patch under `patches` with no `target`", key)
                value = derive("null", key)
            elif isinstance(value, int | float):
                value = derive(text_of(value), key)
            texts[key] = value
        if texts:
            metadata = {**metadata, field: texts}
        elif not native:
            metadata = without(metadata, field)
    return metadata


def _apply_json(build: Build, operations: list[Any], target: Target, remember: bool) -> None:
    build.work(costs.JSON_OPERATION * len(operations))
    check_operations(build, operations)
    for slot in selected(build, target):
        body = build.visit(slot).body
        # kustomize keeps its notes in annotations, so patches have come to rely on the map being there.
        if dig(body, "metadata", "annotations") is None:
            body = put(body, ("metadata", "annotations"), {})
        try:
            body = apply_operations(build, body, operations)
        except InputError as error:
            if not (isinstance(error, Absent) and slot in build.failed_slots):
                found = error.findings[0]
                title = build.objects.slots[slot].original.title
                build.report(found._replace(message=f"the patch does not fit `{title}`: {found.message}"))
            build.failed_slots.add(slot)
            return
        if not isinstance(body, dict) or not build.objects.identify(body).is_complete:
            help = "keep `apiVersion`, `kind` and `metadata.name`"
            refuse("failed-patch", "the patch leaves something that is not an object", help, position_of(operations))
        build.objects.set(slot, build.objects.slots[slot]._replace(links=(), reread=True))
        build.objects.edit(slot, with_text_annotations(body), remember, build.site)


def with_text_annotations(body: Json) -> Json:
    """An object's annotations are text, and an empty map of them is dropped."""
    metadata = body["metadata"]
    annotations = metadata.get("annotations", "")
    if annotations is None or annotations == {}:
        return {**body, "metadata": without(metadata, "annotations")}
    if not isinstance(annotations, dict) or all(isinstance(value, str) for value in annotations.values()):
        return body
    texts = dict(annotations)
    for key, value in annotations.items():
        if value is None:
            texts[key] = derive("null", key)
        elif isinstance(value, int | float):
            texts[key] = derive(text_of(value), key)
    return {**body, "metadata": {**metadata, "annotations": texts}}
