"""PersistentVolumeClaims, and the templates of them."""

from __future__ import annotations

from trainops._documents.paths import Json, Path, dig, map_at, without
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import each, gated, one_of, record
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.labels import METADATA, SELECTOR
from trainops._predict.apiserver.validation.resources import amount

_KEPT_SOURCES = (("", "PersistentVolumeClaim"), ("snapshot.storage.k8s.io", "VolumeSnapshot"))


def _single_pod_mode_is_alone(context: ValidationContext, modes: list[str], path: Path) -> None:
    if "ReadWriteOncePod" in modes and len(set(modes)) > 1:
        context.refuse(path, "`ReadWriteOncePod` cannot go with other access modes", "keep one mode")


def _requests_storage(context: ValidationContext, spec: Json, path: Path) -> None:
    if amount(dig(spec, "resources", "requests", "storage")) <= 0:
        where = (*path, "resources", "requests", "storage")
        context.refuse(
            where, "the claim asks for no storage", "set `resources.requests.storage`, for example to `100Gi`"
        )


def _source_has_group(context: ValidationContext, source: Json, path: Path) -> None:
    kind = source.get("kind")
    if kind and kind != "PersistentVolumeClaim" and not source.get("apiGroup"):
        context.refuse((*path, "kind"), f"a `{kind}` as a source needs its `apiGroup`", "set `apiGroup`")


def _sources_agree(context: ValidationContext, spec: Json, path: Path) -> None:
    source, reference = spec.get("dataSource"), spec.get("dataSourceRef")
    if source is None or reference is None:
        return
    differs = any(source.get(key) != reference.get(key) for key in ("apiGroup", "kind", "name"))
    if differs or reference.get("namespace"):
        context.refuse((*path, "dataSource"), "`dataSource` and `dataSourceRef` differ", "keep only `dataSourceRef`")


def _only_labels_and_annotations(context: ValidationContext, metadata: Json, path: Path) -> None:
    METADATA(context, metadata, path)
    for key, value in metadata.items():
        if key not in ("labels", "annotations") and (value or value == []):
            message = f"the claim of an `ephemeral` volume cannot be given `{key}`"
            context.refuse((*path, key), message, "keep only `labels` and `annotations`", on_key=True)


_SOURCE = record(
    {"apiGroup": syntax.SUBDOMAIN, "namespace": syntax.LABEL}, _source_has_group, required=("kind", "name")
)
_MODE = one_of("ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod")
SPEC = record(
    {
        "accessModes": each(_MODE, _single_pod_mode_is_alone),
        "selector": SELECTOR,
        "storageClassName": syntax.SUBDOMAIN,
        "volumeMode": one_of("Filesystem", "Block"),
        "dataSource": _SOURCE,
        "dataSourceRef": _SOURCE,
        "volumeAttributesClassName": gated("VolumeAttributesClass", syntax.SUBDOMAIN),
    },
    _requests_storage,
    _sources_agree,
    required=("accessModes",),
    even_empty=("volumeMode",),
)
_TEMPLATE = record({"metadata": _only_labels_and_annotations, "spec": SPEC}, required=("spec",))
EPHEMERAL = record({"volumeClaimTemplate": _TEMPLATE}, required=("volumeClaimTemplate",))


def validate_claim(context: ValidationContext, body: Json, path: Path) -> None:
    """A claim itself. Unlike a template, it loses the sources that the server does not support."""
    spec = map_at(body, "spec")
    if dig(spec, "dataSourceRef", "namespace"):
        context.dropped((*path, "spec", "dataSourceRef"), "CrossNamespaceVolumeDataSource")
        spec = without(spec, "dataSourceRef")
    source = map_at(spec, "dataSource")
    source_kind = (source.get("apiGroup") or "", source.get("kind"))
    if spec.get("dataSourceRef") is None and source_kind not in _KEPT_SOURCES:
        spec = without(spec, "dataSource")
    SPEC(context, spec, (*path, "spec"))
