"""`namespace`, `namePrefix` and `nameSuffix`."""

from __future__ import annotations

from trainops._compose import costs
from trainops._compose.budget import size_of
from trainops._compose.build import Build
from trainops._compose.field_specs import Field, locate, places, write
from trainops._compose.objects import NO_NAMESPACE, Entry, text_of
from trainops._documents.origins import derive
from trainops._documents.paths import Json, Path, dig, list_at, put, without

_NAME, _NAMESPACE = ("metadata", "name"), ("metadata", "namespace")
_GROUPS_KNOWN_TO_KUSTOMIZE = (
    "",
    "policy",
    *(f"{name}.k8s.io" for name in ("rbac.authorization", "storage", "apiextensions", "apiregistration")),
    *(f"{name}.k8s.io" for name in ("certificates", "node", "scheduling", "networking")),
)
_KEEP_THEIR_NAMES = ("Namespace", "CustomResourceDefinition", "APIService")


def set_namespace(
    build: Build,
    namespace: str,
    fields: tuple[Field, ...] | None = None,
    unset_only: bool = False,
    subjects: str = "defaultOnly",
) -> None:
    namespace = build.own(namespace)
    if fields is None:
        fields = build.fields_for("namespace")
    size = size_of(namespace)
    for slot, entry in build.sweep(fields):
        body = entry.body
        paths = _namespace_paths(entry, fields, subjects)
        build.grow(size * len(paths))
        for path in paths:
            if not (unset_only and dig(body, *path)):
                body = write(body, path, namespace, namespace)
        if _has_stale_namespace(entry):
            body = body | {"metadata": without(body["metadata"], "namespace")}
        build.objects.edit(slot, body, remember=True)


def _has_stale_namespace(entry: Entry) -> bool:
    """kustomize would overwrite it, since it does not know that the kind has none."""
    if entry.id.namespace != NO_NAMESPACE or "namespace" not in entry.body["metadata"]:
        return False
    return entry.id.group not in _GROUPS_KNOWN_TO_KUSTOMIZE and not entry.id.kind.endswith("WebhookConfiguration")


def _namespace_paths(entry: Entry, fields: tuple[Field, ...], subjects: str) -> list[Path]:
    id = entry.id
    paths: list[Path] = []
    if fitting := [field for field in fields if field.is_in(id)]:
        paths = [path for path in places(entry.body, fitting) if path != _NAMESPACE]
        if id.api_version != "v1":  # a custom kind that is called Namespace keeps its name
            paths = [path for path in paths if path != _NAME]
    if id.kind in ("RoleBinding", "ClusterRoleBinding"):
        paths = [path for path in paths if path[0] != "subjects"] + _subjects(entry.body, subjects)
    if id.namespace != NO_NAMESPACE:
        paths.insert(0, _NAMESPACE)
    return paths


def _subjects(binding: Json, mode: str) -> list[Path]:
    if mode == "none":
        return []
    key, wanted = "name", "default"
    if mode == "allServiceAccounts":
        key, wanted = "kind", "ServiceAccount"
    subjects = list_at(binding, "subjects")
    return [("subjects", index, "namespace") for index, subject in enumerate(subjects) if dig(subject, key) == wanted]


def add_prefix(build: Build, prefix: str, fields: tuple[Field, ...] | None = None) -> None:
    if fields is None:
        fields = build.fields_for("namePrefix")
    _rename(build, build.own(prefix), "", fields)


def add_suffix(build: Build, suffix: str, fields: tuple[Field, ...] | None = None) -> None:
    if fields is None:
        fields = build.fields_for("nameSuffix")
    _rename(build, "", build.own(suffix), fields)


def _rename(build: Build, prefix: str, suffix: str, fields: tuple[Field, ...]) -> None:
    fields = tuple(dict.fromkeys(fields))
    for slot, entry in build.sweep(fields):
        if entry.original.kind in _KEEP_THEIR_NAMES:
            continue
        body = entry.body
        paths = [path for field in fields if field.is_in(entry.id) for path in locate(body, field.steps, field.create)]
        if len(paths) > len(set(paths)):
            message = f"two configured fields name one place in a `{entry.id.kind}`, which is changed twice"
            build.warn("misapplied-setting", message, "remove one from `configurations`", build.site)
        for path in paths:
            if not isinstance(old := dig(body, *path), dict | list):
                new = f"{prefix}{text_of(old)}{suffix}"
                build.grow(1 + len(new) // costs.CHARACTERS_PER_VALUE)  # every earlier name is kept
                body = put(body, path, derive(new, prefix or suffix))
        is_renamed = _NAME in paths
        if is_renamed and prefix:
            build.objects.set(slot, entry._replace(prefixes=(*entry.prefixes, prefix)))
        elif is_renamed:
            build.objects.set(slot, entry._replace(suffixes=(*entry.suffixes, suffix)))
        build.objects.edit(slot, body, remember=is_renamed)
