"""What the API server demands of every object's own metadata. Values of the wrong type are the walker's to report."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from trainops._documents.origins import derive
from trainops._documents.paths import Json, list_at, map_at
from trainops._k8s import names
from trainops._k8s.versions import Version
from trainops._schema.breach import Breach
from trainops._schema.nodes import Kind

NameRule = Callable[[str], str | None]

_ANNOTATION_BYTES = 256 * 1024
_GENERATED_PREFIX, _GENERATED_SUFFIX = 58, "xxxxx"
_STANDARD_FINALIZERS = ("kubernetes", "orphan", "foregroundDeletion")
_STRICT_ABOUT_FINALIZERS = ("", "apps", "batch", "rbac.authorization.k8s.io")
_SERVICE_NAMES_RELAXED = Version(1, 36)
_KEY_FORM = "write it as `name` or `example.com/name`"


def _path_segment_problem(name: str) -> str | None:
    if name in (".", "..") or "/" in name or "%" in name:
        return "cannot be `.` or `..`, nor contain `/` or `%`"
    return None


def _cron_job_problem(name: str) -> str | None:
    if len(name) > 52:
        return f"may have 52 characters, and has {len(name)}"
    return names.dns_subdomain_problem(name)


_NAME_RULES: dict[str, NameRule] = {
    "CronJob": _cron_job_problem,
    "Namespace": names.dns_label_problem,
    "OptimizationJob": names.dns_1035_label_problem,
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
    if kind.namespaced and namespace and isinstance(namespace, str):
        problem = names.dns_label_problem(namespace)
        if problem:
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


def _name_rule(kind: Kind, kubernetes: Version) -> NameRule:
    if not kind.product:
        return names.dns_subdomain_problem
    if kind.kind == "Service" and not kind.custom and kubernetes >= _SERVICE_NAMES_RELAXED:
        return names.dns_label_problem
    return _NAME_RULES.get(kind.kind, names.dns_subdomain_problem)


def _name_breaches(kind: Kind, metadata: Json, kubernetes: Version) -> Iterator[Breach]:
    rule = _name_rule(kind, kubernetes)
    name, prefix = metadata.get("name"), metadata.get("generateName")
    if name in (None, "") and prefix in (None, ""):
        yield Breach("missing-field", "the object has no name", "add `metadata.name`")
    if name and isinstance(name, str):
        problem = rule(name)
        if problem:
            yield Breach("invalid-name", f"the name of a {kind.kind} {problem}", "rename it", ("name",))
            return
    if prefix and isinstance(prefix, str):
        problem = _prefix_problem(kind, rule, prefix)
        if problem is None and not name:
            problem = rule(generated_name(prefix))
        if problem:
            yield Breach("invalid-name", f"`generateName` {problem}", "change the prefix", ("generateName",))


def _prefix_problem(kind: Kind, rule: NameRule, prefix: str) -> str | None:
    if prefix.endswith("-"):  # a prefix may end so, and a name may not
        prefix = prefix.removesuffix("-") + "x"
    if kind.custom:
        return names.dns_subdomain_problem(prefix)
    return rule(prefix)


def _label_breaches(labels: Json) -> Iterator[Breach]:
    for key, value in labels.items():
        if problem := names.qualified_name_problem(key):
            message = f"the label key `{key}` {problem}"
            yield Breach("invalid-metadata", message, _KEY_FORM, ("labels", key), on_key=True)
        elif not isinstance(value, str):
            continue
        elif problem := names.label_value_problem(value):
            remedy = "change it, or make it an annotation, which may hold any text"
            yield Breach("invalid-metadata", f"the value of the label `{key}` {problem}", remedy, ("labels", key))


def _annotation_breaches(annotations: Json) -> Iterator[Breach]:
    sizes = {}
    for key, value in annotations.items():
        sizes[key] = len(f"{key}{value}".encode(errors="replace"))
        if problem := names.qualified_name_problem(key.lower()):
            message = f"the annotation key `{key}` {problem}"
            yield Breach("invalid-metadata", message, _KEY_FORM, ("annotations", key), on_key=True)
    total = sum(sizes.values())
    if total > _ANNOTATION_BYTES:
        message = f"annotations may have {_ANNOTATION_BYTES} bytes in all, and have {total}"
        largest = max(sizes, key=lambda key: sizes[key])
        yield Breach("invalid-metadata", message, "move the text to a ConfigMap", ("annotations", largest), on_key=True)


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
        if owner.get("uid") == "":
            lacking.append("uid")
        if lacking:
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
