"""Whether a policy or binding applies to a request."""

from __future__ import annotations

from trainops._cel.engine import CelUnknown
from trainops._k8s.selectors import NAME_LABEL, selects
from trainops._policy.vap.model import BINDING, GROUP, POLICY, Match, ResourceRule, among
from trainops._policy.vap.request import Request


def matches(match: Match, request: Request) -> bool:
    """Raises CelUnknown if that depends on something that only the cluster knows."""
    rules = [rule for rule in match.rules if _covers(rule, request, match.exact)]
    if match.rules and not rules:
        return False
    if any(_covers(rule, request, match.exact) for rule in match.excluded):
        return False
    if request.subject.group == GROUP and request.subject.kind in (POLICY, BINDING):
        return False  # or a policy could stop anyone from repairing it
    if not _selects_object(match, request) or not _selects_namespace(match, request):
        return False
    if rules and not any(among(request.version, rule.versions) for rule in rules):
        raise CelUnknown(f"how a `{request.version}` {request.subject.kind} converts to `{rules[0].versions[0]}`")
    return True


def _covers(rule: ResourceRule, request: Request, exact: bool) -> bool:
    subject = request.subject
    return (
        among(request.plural, rule.resources)
        and among(subject.group, rule.groups)
        and among(request.operation, rule.operations)
        and rule.scope in ("*", request.scope)
        and (not rule.names or subject.name in rule.names)
        and _covers_version(rule, request, exact)
    )


def _covers_version(rule: ResourceRule, request: Request, exact: bool) -> bool:
    """Unless the match is exact, a rule also covers a request for another served version of its kind."""
    if among(request.version, rule.versions):
        return True
    if exact:
        return False
    if request.kind is None:
        return True  # its versions are not known
    subject = request.subject
    api_versions = [f"{subject.group}/{version}".removeprefix("/") for version in rule.versions]
    return any(request.context.schemas.kind(api_version, subject.kind) for api_version in api_versions)


def _selects_object(match: Match, request: Request) -> bool:
    if not match.object_selector:
        return True
    return any(selects(match.object_selector, labels) for labels in request.label_sets)


def _selects_namespace(match: Match, request: Request) -> bool:
    selector = match.namespace_selector
    if not selector:
        return True
    if request.is_namespace:
        return selects(selector, request.label_sets[0])
    if not request.namespace:
        return True
    name_label = {NAME_LABEL: request.namespace}
    if request.namespace_resource:
        return selects(selector, request.namespace_resource.labels | name_label)
    on_name = [requirement for requirement in selector if requirement.key == NAME_LABEL]
    if not selects(on_name, name_label):
        return False
    if len(on_name) < len(selector):
        raise CelUnknown("the labels of a namespace that is neither generated nor exported under `existing`")
    return True
