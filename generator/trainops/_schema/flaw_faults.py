"""Turns the walker's flaws into faults: one for each cause, and as certain as the server's answer is."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.resources import Fault, Resource
from trainops._schema.catalog import Schemas
from trainops._schema.messages import describe
from trainops._schema.nodes import Kind
from trainops._schema.unknown_fields import describe_unknown
from trainops._schema.walker import Flaw

_UNDECODABLE = ("type", "quantity", "format")


def flaw_faults(schemas: Schemas, kind: Kind, resource: Resource, flaws: list[Flaw]) -> Iterator[Fault]:
    unknown = {
        (flaw.path, flaw.detail): describe_unknown(kind.root, resource.body, flaw)
        for flaw in flaws
        if flaw.what == "unknown"
    }
    # A misspelt field is not also reported as missing, nor for what the rules make of its absence.
    misspelt = {(path, field.meant) for (path, _), field in unknown.items() if field.meant}
    has_misspelling = {path for path, _ in misspelt}
    for flaw in flaws:
        if flaw.what == "missing" and (flaw.path, flaw.detail) in misspelt:
            continue
        if flaw.what == "rule" and flaw.path in has_misspelling:
            continue
        breach = unknown[flaw.path, flaw.detail].breach if flaw.what == "unknown" else describe(flaw)
        yield _with_certainty(schemas, kind, flaw, breach.as_fault(resource, flaw.path))


def _with_certainty(schemas: Schemas, kind: Kind, flaw: Flaw, fault: Fault) -> Fault:
    """The fault, with less certainty where the server may not refuse it."""
    if flaw.what == "dropped":
        return fault._replace(outcome=None, severity="warning")
    if flaw.what == "unknown" and kind.product in schemas.newer and not flaw.detail.startswith("$"):
        remedy = f"{fault.help} (this {kind.product} is newer than trainops knows, and may have the field)"
        return fault._replace(help=remedy, outcome=None, severity="warning")
    if flaw.what == "format" and flaw.node.type == "integer" and not kind.root.name:
        return fault._replace(outcome=None)  # the server stores it, and we know of no webhook that would object
    # Where the CRD declares nothing, a webhook still refuses what it cannot decode.
    if kind.enforced or flaw.what in _UNDECODABLE or flaw.path[:1] == ("metadata",):
        return fault
    return fault._replace(outcome=None)
