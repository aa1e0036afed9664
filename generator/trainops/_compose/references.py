"""Fields that name another object follow it through prefixes, suffixes, namespaces and hashes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from trainops._compose import costs
from trainops._compose.build import Build
from trainops._compose.builtin_kinds import references_in
from trainops._compose.custom_kinds import parts_of, references_of
from trainops._compose.field_specs import Reference, locate, write
from trainops._compose.log import finding
from trainops._compose.objects import NO_NAMESPACE, Entry, text_of
from trainops._documents.origins import Origin, Overridden, origin_of, plain, with_origin
from trainops._documents.paths import Json, Path, dig, list_at, put

_MOST_CHOICES_SHOWN = 5
# By a kind and a name that objects once had, then by their present namespace.
_Renamed = dict[tuple[str, str], dict[str, list[Entry]]]


def follow_references(build: Build) -> None:
    renamed: _Renamed = {}
    for entry in build.objects:
        for key in {(id.kind, id.name) for id in entry.earlier}:
            renamed.setdefault(key, {}).setdefault(entry.id.namespace, []).append(entry)
    if not renamed:
        return
    kinds = {kind for kind, _ in renamed}
    for slot, entry in build.sweep([reference.field for reference in build.references]):
        body = entry.body
        done: set[Path] = set()
        for reference, path in _sites(build, entry, kinds):
            if path not in done and (changed := _follow(build, renamed, entry, body, reference, path)) is not body:
                body = changed
                done.add(path)
        if body is not entry.body:
            build.objects.edit(slot, body)


def _sites(build: Build, entry: Entry, kinds: set[str]) -> Iterator[tuple[Reference, Path]]:
    configured = [reference for reference in build.references if reference.field.is_in(entry.original)]
    groups: list[tuple[Path, Any]] = [((), references_in(entry.original.kind))]
    groups += [(part.path, references_of(part.anatomy)) for part in parts_of(entry, build.schemas)]
    for start, references in (*groups, ((), configured)):
        holder = dig(entry.body, *start)
        for reference in references:
            if reference.kind in kinds:
                for path in locate(holder, reference.field.steps, path=start):
                    if isinstance(value := dig(entry.body, *path), list):
                        yield from ((reference, (*path, index)) for index in range(len(value)))
                    else:
                        yield reference, path


def _follow(build: Build, renamed: _Renamed, referrer: Entry, body: Json, reference: Reference, path: Path) -> Json:
    """`body` with the name at `path` brought up to date; the same `body` if there is nothing to change."""
    if isinstance(dig(body, *path), dict):
        path = (*path, "name")
        reference = reference._replace(namespace_key="namespace")
    name, parent = dig(body, *path), dig(body, *path[:-1])
    if reference.default_kind is not None and (dig(parent, "kind") or reference.default_kind) != reference.kind:
        return body
    by_namespace = renamed.get((reference.kind, text_of(name)))
    if not by_namespace:
        return body
    in_reach = _in_reach(by_namespace, referrer, reference)
    build.work(costs.REFERENCE + len(in_reach))
    candidates = _narrowed(in_reach, referrer, reference, parent)
    if not candidates or _report_if_ambiguous(build, candidates, reference, name):
        return body
    chosen = candidates[0]
    if chosen.id.name != name:
        build.charge_write(body, path, chosen.id.name)
        body = put(body, path, followed(name, chosen.id.name))
    namespace = dig(chosen.body, "metadata", "namespace")
    if reference.namespace_key and namespace and dig(parent, reference.namespace_key) != namespace:
        body = write(body, (*path[:-1], reference.namespace_key), namespace, namespace)
    return body


def _narrowed(entries: list[Entry], referrer: Entry, reference: Reference, parent: Any) -> list[Entry]:
    """By group and version, then by a namespace that stands beside the name, then by how each was renamed."""
    entries = [
        entry
        for entry in entries
        if reference.group in ("", entry.id.group) and reference.version in ("", entry.id.version)
    ]
    if reference.namespace_key and (stated := dig(parent, reference.namespace_key)) is not None:
        started_there = [entry for entry in entries if entry.original.namespace == stated]
        entries = started_there or [entry for entry in entries if entry.id.namespace == stated]
    for lenient in (True, False):
        if len(entries) > 1:
            entries = [entry for entry in entries if _renamed_alike(entry, referrer, lenient)]
    return entries


def _report_if_ambiguous(build: Build, candidates: list[Entry], reference: Reference, name: str) -> bool:
    names = sorted({entry.id.name for entry in candidates})
    namespaces = {entry.id.namespace for entry in candidates}
    if len(names) == 1 and (len(namespaces) == 1 or not reference.namespace_key):
        return False
    choices = " or ".join(f"`{choice}`" for choice in names[:_MOST_CHOICES_SHOWN])
    message = f"several objects were called `{reference.kind}/{name}`, and this could mean any of them"
    build.report(finding("ambiguous-reference", message, f"write the full name: {choices}", name))
    return True


def _in_reach(by_namespace: dict[str, list[Entry]], referrer: Entry, reference: Reference) -> list[Entry]:
    if referrer.id.namespace == NO_NAMESPACE:
        return [entry for entries in by_namespace.values() for entry in entries]
    namespaces = [NO_NAMESPACE, referrer.id.namespace]
    if referrer.id.kind == "RoleBinding" and reference.kind == "ServiceAccount":
        for subject in list_at(referrer.body, "subjects"):
            if dig(subject, "kind") == "ServiceAccount":
                namespaces.append(text_of(subject.get("namespace")))
    return [entry for namespace in dict.fromkeys(namespaces) for entry in by_namespace.get(namespace, ())]


def _renamed_alike(one: Entry, other: Entry, lenient: bool) -> bool:
    """Whether the outermost prefixes and suffixes agree. If `lenient`, having none agrees with any."""
    for ours, theirs in ((one.prefixes, other.prefixes), (one.suffixes, other.suffixes)):
        shared = min(len(ours), len(theirs))
        if not (ours[-shared:] == theirs[-shared:] or (lenient and not shared)):
            return False
    return True


def followed(old: Any, new: str) -> str:
    """A name that changed because another thing did. The place to edit is still where the old one stands."""
    origin = origin_of(old)
    if origin is None:
        return new
    return with_origin(new, Origin(origin.position, overrode=Overridden(plain(old), origin)))
