"""Every team's namespace has a quota."""

from __future__ import annotations

from collections.abc import Sequence

from trainops._documents.paths import map_at
from trainops._documents.resources import Fault, Resource
from trainops._findings import NotChecked
from trainops._predict.model.cluster_view import ClusterView
from trainops._project import config_schemas as shapes
from trainops._rules.capacity.namespaces import is_scoped
from trainops._rules.rule import Results, rule
from trainops._text import comma_quoted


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
        field = "namespace" if first.namespace else "name"
        message = f"no ResourceQuota limits {what} in namespace `{namespace}`"
        yield Fault(message, "include the platform's base, and leave its quota whole", first, ("metadata", field))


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
    quotas = [quota for quota in view.all("", "ResourceQuota", namespace) if not is_scoped(quota)]
    return {name for quota in quotas for name in map_at(quota.spec, "hard")}
