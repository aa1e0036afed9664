"""Finds the parameters that a binding gives its policy."""

from __future__ import annotations

from collections.abc import Sequence

from trainops._cel.engine import CelError, CelUnknown
from trainops._documents.paths import Json
from trainops._documents.resources import Identity, Resource
from trainops._k8s.kinds import GroupKind
from trainops._k8s.selectors import selects
from trainops._policy.vap.model import Binding, ParamRef, Policy
from trainops._policy.vap.request import Request
from trainops._predict.apiserver.admission_object import shown
from trainops._predict.model.admission_context import AdmissionContext


def parameters(policy: Policy, binding: Binding, request: Request, beside: Sequence[Resource]) -> list[Json | None]:
    """The values of `params`, for one evaluation each. Raises CelError if the binding cannot be used.

    `beside` are the objects under `policies/`. They outrank the cluster's, which a team may be able to edit, and one
    without a namespace serves in all.
    """
    reference, context = binding.params, request.context
    if policy.param_kind is None or reference is None:
        return [None]
    group, kind = policy.param_kind
    namespaced = context.schemas.is_namespaced(group, kind)  # None for a kind without a schema
    namespace = _namespace_of(reference, kind, namespaced, request)
    searched = [namespace]
    if namespaced is None and not reference.namespace and namespace:
        searched = ["", namespace]
    candidates = _on_cluster(context, policy.param_kind, searched, reference.name)
    candidates += _beside_policy(beside, policy.param_kind, namespace)
    by_name = {candidate.name: candidate for candidate in candidates}  # the last wins
    found = [candidate for candidate in by_name.values() if _is_chosen(candidate, reference)]
    if not found:
        what = f"{kind} `{reference.name}`" if reference.name else f"{kind} that its selector matches"
        if not all(context.sees_all(group, kind, place) for place in searched):
            raise CelUnknown(f"the content of the {what}")
        if reference.required:
            raise CelError(f"its parameters are missing: there is no {what}")
    return [shown(params, namespace if namespaced else params.namespace, context) for params in found]


def _namespace_of(reference: ParamRef, kind: str, namespaced: bool | None, request: Request) -> str:
    if namespaced is False:
        if reference.namespace:
            raise CelError(f"its binding gives `paramRef` a namespace, and a {kind} has none")
        return ""
    namespace = reference.namespace or request.namespace
    if namespaced and not namespace:
        raise CelError("its binding gives `paramRef` no namespace, and the object has none")
    return namespace


def _on_cluster(context: AdmissionContext, group_kind: GroupKind, namespaces: list[str], name: str) -> list[Resource]:
    if not name:
        return [found for namespace in namespaces for found in context.list(*group_kind, namespace)]
    named = (context.find(Identity(*group_kind, namespace, name)) for namespace in namespaces)
    return [found for found in named if found]


def _beside_policy(beside: Sequence[Resource], group_kind: GroupKind, namespace: str) -> list[Resource]:
    """Those for all namespaces, then those for this one."""
    usable = [other for other in beside if other.group_kind == group_kind and other.namespace in ("", namespace)]
    return sorted(usable, key=lambda other: other.namespace)


def _is_chosen(candidate: Resource, reference: ParamRef) -> bool:
    if reference.name:
        return candidate.name == reference.name
    return selects(reference.selector, candidate.labels)
