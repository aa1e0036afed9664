"""A pod's host name and name resolution."""

from __future__ import annotations

from trainops._documents.paths import Path
from trainops._k8s import names
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import depending, each, needs, record, text
from trainops._predict.apiserver.validation.context import ValidationContext

_SEARCH_CHARACTERS = 2048
_PART = r"_?[a-z0-9](?:[-_a-z0-9]*[a-z0-9])?"
_RELAXED_DOMAIN = syntax.at_most(253, syntax.pattern(rf"{_PART}(?:\.{_PART})*", "must be a domain name in lower case"))
_SEARCH = depending(
    "RelaxedDNSSearchValidation",
    text(lambda domain: None if domain == "." else _RELAXED_DOMAIN(domain.removesuffix("."))),
    text(lambda domain: names.dns_subdomain_problem(domain.removesuffix("."))),
)


def _fits_a_line(review: ValidationContext, domains: list[str | None], path: Path) -> None:
    if (length := len(" ".join(domain or "" for domain in domains))) > _SEARCH_CHARACTERS:
        message = f"`searches` may have {_SEARCH_CHARACTERS} characters in all, and has {length}"
        review.refuse(path, message, "remove some")


def hostname_override(review: ValidationContext, name: str, path: Path) -> None:
    text(syntax.at_most(64, names.dns_subdomain_problem))(review, name, path)
    for other in ("setHostnameAsFQDN", "hostNetwork"):
        if review.spec.get(other):
            review.refuse(path, f"`hostnameOverride` cannot go with `{other}`", "remove one of them")


DNS_CONFIG = record(
    {
        "nameservers": each(syntax.IP, most=3),
        "searches": each(_SEARCH, _fits_a_line, most=32),
        "options": each(needs("name")),
    }
)
HOST_ALIASES = each(record({"ip": syntax.IP, "hostnames": each(syntax.SUBDOMAIN)}, required=("ip",)))
