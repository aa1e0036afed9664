"""Finds the parameters that a binding gives its policy."""

from __future__ import annotations

from collections.abc import Sequence

from trainops._cel.engine import CelError, CelUnknown
from trainops._documents.paths import Json
from trainops._documents.resources import Identity, Resource
from trainops._k8s.selectors import selects
from trainops._policy.vap.model import Binding, Policy
from trainops._policy.vap.request import Request
from trainops._predict.apiserver.admission_object import shown


def parameters(policy: Policy, binding: Binding, request: Request, beside: Sequence[Resource]) -> list[Json | None]:
    """The values of `params`, for one evaluation each. Raises CelError if the binding cannot be used.

    `beside` are the objects under `policies/`. They outrank the cluster's, which a team may be able to edit, and one
    without a namespace serves in all.
    """
    wanted, view = binding.params, request.context
    if policy.param_kind is None or wanted is None:
        return [None]
    group, kind = policy.param_kind[0].rpartition("/")[0], policy.param_kind[1]
    namespaced = view.schemas.is_namespaced(group, kind)
    if namespaced is False and wanted.namespace:
        raise CelError(f"its binding gives `paramRef` a namespace, and a {kind} has none")
    namespace = "" if namespaced is False else wanted.namespace or request.namespace
    if namespaced and not namespace:
        raise CelError("its binding gives `paramRef` no namespace, and the object has none")
    places = [namespace] if namespaced is not None or wanted.namespace else list(dict.fromkeys(("", namespace)))
    if wanted.name:
        candidates = [each for place in places if (each := view.find(Identity(group, kind, place, wanted.name)))]
    else:
        candidates = [each for place in places for each in view.list(group, kind, place)]
    own = [each for each in beside if (each.group, each.kind) == (group, kind) and each.namespace in ("", namespace)]
    by_name = {each.name: each for each in (*candidates, *sorted(own, key=lambda each: each.namespace))}
    found = [
        each
        for each in by_name.values()
        if (each.name == wanted.name if wanted.name else selects(wanted.selector, each.labels))
    ]
    if not found:
        what = f"{kind} `{wanted.name}`" if wanted.name else f"{kind} that its selector matches"
        if not all(view.sees_all(group, kind, place) for place in places):
            raise CelUnknown(f"the content of the {what}")
        if wanted.required:
            raise CelError(f"its parameters are missing: there is no {what}")
    return [shown(each, namespace if namespaced else each.namespace, view) for each in found]
