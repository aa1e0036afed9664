"""`namespace`, `namePrefix` and `nameSuffix`."""

from __future__ import annotations

from trainops._compose.budget import CHARACTERS_PER_VALUE, size_of
from trainops._compose.build import Build
from trainops._compose.field_specs import Field, locate, places, write
from trainops._compose.objects import NO_NAMESPACE, text_of
from trainops._documents.origins import derive
from trainops._documents.paths import Json, Path, dig, list_at, put

_NAME, _NAMESPACE = ("metadata", "name"), ("metadata", "namespace")
_KEEP_THEIR_NAMES = ("Namespace", "CustomResourceDefinition", "APIService")


def set_namespace(
    build: Build,
    namespace: str,
    fields: tuple[Field, ...] | None = None,
    unset_only: bool = False,
    subjects: str = "defaultOnly",
) -> None:
    namespace = build.own(namespace)
    fields = build.fields_for("namespace") if fields is None else fields
    size = size_of(namespace)
    for slot, entry in build.sweep(fields):
        body, id = entry.body, entry.id
        paths: list[Path] = [] if id.namespace == NO_NAMESPACE else [_NAMESPACE]
        fitting = [field for field in fields if field.is_in(id)]
        others = places(body, fitting) if fitting else []
        if id.kind in ("RoleBinding", "ClusterRoleBinding"):
            others = [path for path in others if path[0] != "subjects"] + _subjects(body, subjects)
        paths += [path for path in others if path != _NAMESPACE and (path != _NAME or id[:2] == ("", "v1"))]
        build.grow(size * len(paths))
        for path in paths:
            if not (unset_only and dig(body, *path)):
                body = write(body, path, namespace, namespace)
        build.objects.edit(slot, body, remember=True)


def _subjects(binding: Json, mode: str) -> list[Path]:
    key, wanted = ("kind", "ServiceAccount") if mode == "allServiceAccounts" else ("name", "default")
    subjects = [] if mode == "none" else list_at(binding, "subjects")
    return [("subjects", index, "namespace") for index, subject in enumerate(subjects) if dig(subject, key) == wanted]


def add_prefix(build: Build, prefix: str, fields: tuple[Field, ...] | None = None) -> None:
    _rename(build, build.own(prefix), "", build.fields_for("namePrefix") if fields is None else fields)


def add_suffix(build: Build, suffix: str, fields: tuple[Field, ...] | None = None) -> None:
    _rename(build, "", build.own(suffix), build.fields_for("nameSuffix") if fields is None else fields)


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
                build.grow(1 + len(new) // CHARACTERS_PER_VALUE)  # every earlier name is kept
                body = put(body, path, derive(new, prefix or suffix))
        if _NAME in paths:
            affixes = {"prefixes": (*entry.prefixes, prefix)} if prefix else {"suffixes": (*entry.suffixes, suffix)}
            build.objects.set(slot, entry._replace(**affixes))  # type: ignore[arg-type]
        build.objects.edit(slot, body, remember=_NAME in paths)
