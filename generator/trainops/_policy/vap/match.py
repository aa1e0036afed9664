"""Whether a policy or binding applies to a request."""

from __future__ import annotations

from trainops._cel.engine import CelUnknown
from trainops._k8s.selectors import selects
from trainops._policy.vap.model import BINDING, GROUP, POLICY, Match, ResourceRule, among
from trainops._policy.vap.request import Request
from trainops._predict.apiserver.admission_object import NAME_LABEL


def matches(match: Match, request: Request) -> bool:
    """Raises CelUnknown if that depends on something that only the cluster knows."""
    rules = [rule for rule in match.rules if _covers(rule, request, match.exact)] if match.rules else []
    if match.rules and not rules:
        return False
    if match.excluded and any(_covers(rule, request, match.exact) for rule in match.excluded):
        return False
    if request.subject.group == GROUP and request.subject.kind in (POLICY, BINDING):
        return False  # or a policy could stop anyone from repairing it
    if match.object_selector and not any(selects(match.object_selector, each) for each in request.label_sets):
        return False
    if match.namespace_selector and not _selects_namespace(match, request):
        return False
    if rules and not any(among(request.version, rule.versions) for rule in rules):
        raise CelUnknown(f"how a `{request.version}` {request.subject.kind} converts to `{rules[0].versions[0]}`")
    return True


def _covers(rule: ResourceRule, request: Request, exact: bool) -> bool:
    subject = request.subject
    if not (
        among(request.plural, rule.resources)
        and among(subject.group, rule.groups)
        and among(request.operation, rule.operations)
        and rule.scope in ("*", "Namespaced" if request.namespaced else "Cluster")
        and (not rule.names or subject.name in rule.names)
    ):
        return False
    if among(request.version, rule.versions):
        return True
    others = (f"{subject.group}/{version}".removeprefix("/") for version in rule.versions)
    return not exact and (not request.kind or any(request.context.schemas.kind(each, subject.kind) for each in others))


def _selects_namespace(match: Match, request: Request) -> bool:
    selector = match.namespace_selector
    if request.is_namespace:
        return selects(selector, request.label_sets[0])
    if not request.namespace:
        return True
    named = {NAME_LABEL: request.namespace}
    if request.home:
        return selects(selector, request.home.labels | named)
    if not selects((each for each in selector if each.key == NAME_LABEL), named):
        return False
    if any(each.key != NAME_LABEL for each in selector):
        raise CelUnknown("the labels of a namespace that is neither generated nor exported under `existing`")
    return True
