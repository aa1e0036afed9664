"""A pod's host name and name resolution."""

from __future__ import annotations

from trainops._documents.paths import Path
from trainops._k8s import names
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import by_feature, each, record, requires, text
from trainops._predict.apiserver.validation.context import ValidationContext

_MOST_SEARCH_CHARACTERS = 2048
_PART = r"_?[a-z0-9](?:[-_a-z0-9]*[a-z0-9])?"
_RELAXED_DOMAIN = syntax.at_most(253, syntax.pattern(rf"{_PART}(?:\.{_PART})*", "must be a domain name in lower case"))


def _strict_search_problem(domain: str) -> str | None:
    return names.dns_subdomain_problem(domain.removesuffix("."))


def _relaxed_search_problem(domain: str) -> str | None:
    if domain == ".":
        return None
    return _RELAXED_DOMAIN(domain.removesuffix("."))


_SEARCH = by_feature("RelaxedDNSSearchValidation", text(_relaxed_search_problem), text(_strict_search_problem))


def _searches_fit_one_line(context: ValidationContext, domains: list[str | None], path: Path) -> None:
    length = len(" ".join(domain or "" for domain in domains))
    if length > _MOST_SEARCH_CHARACTERS:
        message = f"`searches` may have {_MOST_SEARCH_CHARACTERS} characters in all, and has {length}"
        context.refuse(path, message, "remove some")


def hostname_override(context: ValidationContext, name: str, path: Path) -> None:
    text(syntax.at_most(64, names.dns_subdomain_problem))(context, name, path)
    for other in ("setHostnameAsFQDN", "hostNetwork"):
        if context.spec.get(other):
            context.refuse(path, f"`hostnameOverride` cannot go with `{other}`", "remove one of them")


DNS_CONFIG = record(
    {
        "nameservers": each(syntax.IP, most=3),
        "searches": each(_SEARCH, _searches_fit_one_line, most=32),
        "options": each(requires("name")),
    }
)
HOST_ALIASES = each(record({"ip": syntax.IP, "hostnames": each(syntax.SUBDOMAIN)}, required=("ip",)))
