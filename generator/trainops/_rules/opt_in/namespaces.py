"""Every team's namespace has a quota and a Pod Security level."""

from __future__ import annotations

from collections.abc import Sequence

from trainops._documents.origins import Origin, origin_at
from trainops._documents.paths import Path, map_at
from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import NotChecked
from trainops._predict.model.cluster_view import ClusterView
from trainops._project import config_schemas as shapes
from trainops._rules.capacity.namespaces import is_scoped
from trainops._rules.capacity.pod_security import ENFORCE, ENFORCE_VERSION
from trainops._rules.opt_in._authors import FOLDERS_OPTION, PLATFORM_FOLDERS, set_by_platform
from trainops._rules.rule import Results, rule
from trainops._text import comma_quoted

_STRICTNESS = {"privileged": 0, "baseline": 1, "restricted": 2}


@rule(
    "overlay",
    options={"resources": shapes.listing("What the quota must limit, as in its `hard`. Default: anything.")},
)
def missing_quota(view: ClusterView, *, resources: Sequence[str] = ()) -> Results:
    """An overlay writes to a namespace that has no ResourceQuota, or none for what the policy wants limited."""
    if view.overlay is None:
        return
    for namespace, first in _first_object_by_namespace(view).items():
        limited = _limited_resources(view, namespace)
        missing = [name for name in resources if name not in limited]
        if limited and not missing:
            continue
        if not view.sees_all("", "ResourceQuota", namespace):
            yield NotChecked(f"the quota of namespace {namespace}", "a ResourceQuota is known by name alone")
            continue
        what = comma_quoted(missing) if missing else "anything"
        message = f"no ResourceQuota limits {what} in namespace `{namespace}`"
        yield Fault(message, "include the platform's base, and leave its quota whole", first, _namespace_path(first))


@rule("overlay", options={"platformFolders": FOLDERS_OPTION})
def lowered_pod_security(view: ClusterView, *, platform_folders: Sequence[str] = PLATFORM_FOLDERS) -> Results:
    """A team's namespace enforces no Pod Security level, or a lower one than the platform gave it."""
    if view.overlay is None:
        return
    for name, first in _first_object_by_namespace(view).items():
        identity = Identity("", "Namespace", "", name)
        namespace = view.find(identity)
        if namespace is None and (view.inventory.source(identity) is not None or view.inventory.broken(identity)):
            yield NotChecked(f"the Pod Security level of namespace {name}", "its labels are not known")
        elif namespace is None or ENFORCE not in namespace.labels:
            help = f"include the platform's base, and leave its Namespace the label `{ENFORCE}`"
            yield Fault(f"namespace `{name}` enforces no Pod Security level", help, first, _namespace_path(first))
        elif view.inventory.source(identity) == view.overlay.name:
            yield from _lowering_labels(view, namespace, platform_folders)


def _lowering_labels(view: ClusterView, namespace: Resource, platform_folders: Sequence[str]) -> Results:
    help = "remove it, or ask the platform team to set it through the overlay's `components` in the cluster's file"
    for label, strictest in ((ENFORCE, "restricted"), (ENFORCE_VERSION, "latest")):
        value = namespace.labels.get(label, strictest)
        if value == strictest:
            continue
        path = ("metadata", "labels", label)
        origin = origin_at(namespace.trace(), path)
        if origin is None or set_by_platform(view, origin.position, platform_folders, any_component=False):
            continue
        given = _platforms_value(view, origin, platform_folders)
        if label == ENFORCE_VERSION and value != given:
            message = f"this pins Pod Security to `{value}`, which leaves out the checks of later releases"
            yield Fault(message, help, namespace, path)
        elif label == ENFORCE and _STRICTNESS.get(value, 0) < _STRICTNESS.get(given or "baseline", 0):
            yield Fault(f"this lowers the namespace's Pod Security level to `{value}`", help, namespace, path)


def _platforms_value(view: ClusterView, origin: Origin, platform_folders: Sequence[str]) -> str | None:
    """The last value that the platform gave a label, before a team wrote over it."""
    earlier = origin.overrode
    while earlier and earlier.origin:
        if set_by_platform(view, earlier.origin.position, platform_folders, any_component=False):
            return f"{earlier.value}"
        earlier = earlier.origin.overrode
    return None


def _namespace_path(resource: Resource) -> Path:
    """Where an object, or a Namespace itself, names its namespace."""
    return ("metadata", "namespace" if resource.namespace else "name")


def _first_object_by_namespace(view: ClusterView) -> dict[str, Resource]:
    """A Namespace counts as being in itself."""
    first: dict[str, Resource] = {}
    for resource in view.resources:
        if resource.group_kind == ("", "Namespace"):
            first.setdefault(resource.name, resource)
        elif resource.namespace:
            first.setdefault(resource.namespace, resource)
    return first


def _limited_resources(view: ClusterView, namespace: str) -> set[str]:
    """What is limited for every pod of the namespace."""
    # One outside the overlay's `namespaces` is not in the cluster's index. `outside-namespaces` reports that.
    own = [found for found in view.resources if found.kind == "ResourceQuota" and found.namespace == namespace]
    quotas = [*view.all("", "ResourceQuota", namespace), *filter(None, (view.find(found.identity) for found in own))]
    return {name for quota in quotas if not is_scoped(quota) for name in map_at(quota.spec, "hard")}
