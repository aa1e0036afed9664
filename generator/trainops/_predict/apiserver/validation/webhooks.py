"""MutatingWebhookConfigurations and ValidatingWebhookConfigurations."""

from __future__ import annotations

from trainops._k8s import names
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import between, choice, each, one_of, record, text, unique


def _name_problem(name: str) -> str | None:
    if problem := names.dns_subdomain_problem(name):
        return problem
    if name.count(".") < 2:
        return "must be a domain of at least three parts"
    return None


_SERVICE = record({"port": syntax.PORT_NUMBER}, required=("name", "namespace"))
_URL = text(syntax.pattern(r"(?i:https)://[^?#]+[?#]*", "must start with `https://`, and have no query or fragment"))
_RULE = record(
    {
        "operations": each(one_of("CREATE", "UPDATE", "DELETE", "CONNECT", "*")),
        "scope": one_of("Cluster", "Namespaced", "*"),
    },
    required=("operations", "apiGroups", "apiVersions", "resources"),
)
_WEBHOOK = record(
    {
        "name": text(_name_problem, "write it as `hook.example.com`"),
        "clientConfig": record({"service": _SERVICE, "url": _URL}, choice("service", "url")),
        "rules": each(_RULE),
        "failurePolicy": one_of("Fail", "Ignore"),
        "matchPolicy": one_of("Equivalent", "Exact"),
        "reinvocationPolicy": one_of("Never", "IfNeeded"),
        "sideEffects": one_of("None", "NoneOnDryRun"),
        "timeoutSeconds": between(1, 30),
    },
    required=("name", "clientConfig", "sideEffects", "admissionReviewVersions"),
)
WEBHOOK_CONFIGURATION = record({"webhooks": each(_WEBHOOK, unique("name"))})
