"""What the API server demands of every object's own metadata. Values of the wrong type are the walker's to report."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from trainops._documents.origins import derive
from trainops._documents.paths import Json, list_at, map_at
from trainops._k8s import names
from trainops._k8s.versions import Version
from trainops._schema.builtin_cel import Breach
from trainops._schema.nodes import Kind

NameRule = Callable[[str], str | None]

_ANNOTATION_BYTES = 256 * 1024
_GENERATED_PREFIX, _GENERATED_SUFFIX = 58, "xxxxx"
_STANDARD_FINALIZERS = ("kubernetes", "orphan", "foregroundDeletion")
_STRICT_ABOUT_FINALIZERS = ("", "apps", "batch", "rbac.authorization.k8s.io")
_SERVICE_NAMES_RELAXED = Version(1, 36)


def _path_segment_problem(name: str) -> str | None:
    return (
        "cannot be `.` or `..`, nor contain `/` or `%`" if name in (".", "..") or "/" in name or "%" in name else None
    )


def _cron_job_problem(name: str) -> str | None:
    return f"may have 52 characters, and has {len(name)}" if len(name) > 52 else names.dns_subdomain_problem(name)


_NAME_RULES: dict[str, NameRule] = {
    "CronJob": _cron_job_problem,
    "Namespace": names.dns_label_problem,
    "Service": names.dns_1035_label_problem,
    "StatefulSet": names.dns_label_problem,
    "TrainJob": names.dns_1035_label_problem,
    **dict.fromkeys(("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"), _path_segment_problem),
    **dict.fromkeys(("APIService", "CSIDriver", "CertificateSigningRequest", "Event"), _path_segment_problem),
    **dict.fromkeys(("ClusterTrustBundle", "IPAddress", "LeaseCandidate"), _path_segment_problem),
    **dict.fromkeys(("PodDisruptionBudget", "StorageVersion"), _path_segment_problem),
}


def metadata_breaches(kind: Kind, metadata: Json, kubernetes: Version) -> Iterator[Breach]:
    """Paths are below `metadata`."""
    yield from _name_breaches(kind, metadata, kubernetes)
    namespace = metadata.get("namespace")
    if kind.namespaced and namespace and isinstance(namespace, str) and (problem := names.dns_label_problem(namespace)):
        yield Breach("invalid-name", f"the namespace `{namespace}` {problem}", "correct it", ("namespace",))
    if "labels" in metadata:
        yield from _label_breaches(map_at(metadata, "labels"))
    if "annotations" in metadata:
        yield from _annotation_breaches(map_at(metadata, "annotations"))
    if "finalizers" in metadata:
        yield from _finalizer_breaches(kind, list_at(metadata, "finalizers"))
    if "ownerReferences" in metadata:
        yield from _owner_breaches(list_at(metadata, "ownerReferences"))


def generated_name(prefix: str) -> str:
    """A name such as the server makes of `generateName`."""
    return prefix[:_GENERATED_PREFIX] + _GENERATED_SUFFIX


def _name_breaches(kind: Kind, metadata: Json, kubernetes: Version) -> Iterator[Breach]:
    rule = _NAME_RULES.get(kind.kind, names.dns_subdomain_problem) if kind.product else names.dns_subdomain_problem
    if kind.kind == "Service" and not kind.custom and kubernetes >= _SERVICE_NAMES_RELAXED:
        rule = names.dns_label_problem
    name, prefix = metadata.get("name"), metadata.get("generateName")
    if name in (None, "") and prefix in (None, ""):
        yield Breach("missing-field", "the object has no name", "add `metadata.name`")
    if name and isinstance(name, str) and (problem := rule(name)):
        yield Breach("invalid-name", f"the name of a {kind.kind} {problem}", "rename it", ("name",))
    elif prefix and isinstance(prefix, str):
        as_prefix = names.dns_subdomain_problem if kind.custom else rule
        problem = as_prefix(prefix[:-1] + "x" if prefix.endswith("-") else prefix)
        if problem := problem or (None if name else rule(generated_name(prefix))):
            yield Breach("invalid-name", f"`generateName` {problem}", "change the prefix", ("generateName",))


def _label_breaches(labels: Json) -> Iterator[Breach]:
    for key, value in labels.items():
        if problem := names.qualified_name_problem(key):
            remedy = "write it as `name` or `example.com/name`"
            yield Breach("invalid-metadata", f"the label key `{key}` {problem}", remedy, ("labels", key), True)
        elif isinstance(value, str) and (problem := names.label_value_problem(value)):
            remedy = "change it, or make it an annotation, which may hold any text"
            yield Breach("invalid-metadata", f"the value of the label `{key}` {problem}", remedy, ("labels", key))


def _annotation_breaches(annotations: Json) -> Iterator[Breach]:
    sizes = {}
    for key, value in annotations.items():
        sizes[key] = len(f"{key}{value}".encode(errors="replace"))
        if problem := names.qualified_name_problem(key.lower()):
            remedy = "write it as `name` or `example.com/name`"
            yield Breach(
                "invalid-metadata", f"the annotation key `{key}` {problem}", remedy, ("annotations", key), True
            )
    if (total := sum(sizes.values())) > _ANNOTATION_BYTES:
        message = f"annotations may have {_ANNOTATION_BYTES} bytes in all, and have {total}"
        largest = max(sizes, key=sizes.__getitem__)
        yield Breach("invalid-metadata", message, "move the text to a ConfigMap", ("annotations", largest), True)


def _finalizer_breaches(kind: Kind, finalizers: list[Any]) -> Iterator[Breach]:
    for index, name in enumerate(finalizers):
        if not isinstance(name, str):
            continue
        problem = names.qualified_name_problem(name)
        if kind.group in _STRICT_ABOUT_FINALIZERS and "/" not in name and name not in _STANDARD_FINALIZERS:
            problem = "needs a domain"
        if problem:
            message = f"the finalizer `{name}` {problem}"
            yield Breach("invalid-metadata", message, "write it as `example.com/name`", ("finalizers", index))
    if "orphan" in finalizers and "foregroundDeletion" in finalizers:
        message = "the finalizers `orphan` and `foregroundDeletion` exclude each other"
        yield Breach("invalid-metadata", message, "remove one", ("finalizers", finalizers.index("orphan")))


def _owner_breaches(owners: list[Any]) -> Iterator[Breach]:
    has_controller = False
    for index, owner in enumerate(owners):
        if not isinstance(owner, dict):
            continue
        path, api_version = ("ownerReferences", index), owner.get("apiVersion")
        # The walker reports an absent `uid`, which is the list's key.
        lacking = [key for key in ("apiVersion", "kind", "name") if owner.get(key) in (None, "")]
        if lacking := lacking or ["uid"] * (owner.get("uid") == ""):
            remedy = "add it, or remove the reference: controllers set their own"
            yield Breach("missing-field", f"an owner reference needs `{lacking[0]}`", remedy, path)
        elif isinstance(api_version, str) and (api_version.count("/") > 1 or api_version.endswith("/")):
            message, remedy = f"`{api_version}` is not an apiVersion", "write it as `group/version`"
            yield Breach("invalid-metadata", message, remedy, (*path, "apiVersion"))
        elif (api_version, owner["kind"]) == ("v1", "Event"):
            yield Breach("invalid-metadata", "an Event cannot own an object", "remove the reference", (*path, "kind"))
        if owner.get("controller") is True:
            if has_controller:
                message = "only one owner may be the controller"
                yield Breach("invalid-metadata", message, "remove `controller` here", (*path, "controller"))
            has_controller = True


def name_of(metadata: Json) -> str:
    prefix = metadata.get("generateName", "")
    return metadata.get("name") or derive(generated_name(prefix), prefix)
