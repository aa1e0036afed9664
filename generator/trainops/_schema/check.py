"""All that the API server's strict server-side apply refuses on structure."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, Path
from trainops._documents.resources import Fault, Resource
from trainops._findings import NotChecked
from trainops._k8s.versions import Version
from trainops._schema.builtin_cel import Breach
from trainops._schema.catalog import Schemas
from trainops._schema.defaults import with_defaults
from trainops._schema.metadata import metadata_breaches
from trainops._schema.nodes import Kind
from trainops._schema.walker import Flaw, flaws_in

_RATCHETING = Version(1, 30)  # from here on, an update is excused for what it does not change
_EMPTYING_OBSERVED = Version(1, 34)  # the newest server whose handling of emptied fields could be tried
_NEVER_EXCUSED = ("type", "null", "unknown", "dropped", "duplicate")  # no stored object has these
_UNDECODABLE = ("type", "quantity", "format")


def check_object(schemas: Schemas, resource: Resource, previous: Resource | None = None) -> list[Fault]:
    """The faults of creating `resource`, or of applying it over `previous`. A kind without a schema has none."""
    body = resource.body
    kind = _kind_of(schemas, resource)
    if kind is None:
        from trainops._schema.unknown_kinds import unknown_kind_faults

        return list(unknown_kind_faults(schemas, resource))
    flaws = flaws_in(kind.root, body) or []
    refusals: list[Fault] = []
    if previous and kind.custom and kind.enforced and not flaws and schemas.kubernetes <= _EMPTYING_OBSERVED:
        body, refusals = _after_apply(kind, resource, previous)
        flaws = flaws_in(kind.root, body) or []
    old = with_defaults(kind, previous.body) if previous and kind.custom else None
    faults = list(_worded(schemas, kind, resource, flaws, old)) if flaws else []
    metadata = body.get("metadata")
    if metadata is None or isinstance(metadata, dict):
        for breach in metadata_breaches(kind, metadata or {}, schemas.kubernetes):
            faults.append(_fault(resource, breach, ("metadata",)))
    if old is not None and not any(flaw.blocks_rules for flaw in flaws):
        from trainops._schema.updates import change_breaches

        faults += (_fault(resource, breach) for breach in change_breaches(kind, with_defaults(kind, body), old))
    if not kind.product:
        results = _crd_results(schemas, kind, body, old, flaws)
        faults += (_fault(resource, result) for result in results if isinstance(result, Breach))
    # An immutable field that was emptied is one cause.
    return faults + [own for own in refusals if all(own.path[: len(other.path)] != other.path for other in faults)]


def is_checkable(schemas: Schemas, resource: Resource, faults: list[Fault], lenient: bool) -> bool:
    """Whether prediction and rules can go on despite `faults`. If `lenient`, they do past unknown fields."""
    errors = {fault.rule for fault in faults if fault.severity != "warning"}
    if not (lenient and errors == {"unknown-field"}):
        return not errors
    kind = _kind_of(schemas, resource)  # a misspelt field hides that it is missing
    return kind is None or all(flaw.what in ("unknown", "dropped") for flaw in flaws_in(kind.root, resource.body) or ())


def not_checked(schemas: Schemas, resource: Resource, previous: Resource | None = None) -> list[NotChecked]:
    """The rules and patterns of a supplied CRD that bear on `resource`, and that we cannot run."""
    kind = _kind_of(schemas, resource)
    if kind is None or kind.product:
        return []
    old = with_defaults(kind, previous.body) if previous else None
    results = _crd_results(schemas, kind, resource.body, old, flaws_in(kind.root, resource.body) or [])
    return list(dict.fromkeys(result for result in results if isinstance(result, NotChecked)))


def _kind_of(schemas: Schemas, resource: Resource) -> Kind | None:
    api_version = resource.body.get("apiVersion")
    return schemas.kind(api_version, resource.kind) if isinstance(api_version, str) else None


def _after_apply(kind: Kind, resource: Resource, previous: Resource) -> tuple[Json, list[Fault]]:
    from trainops._schema.messages import subject
    from trainops._schema.updates import as_applied

    emptied: list[Path] = []
    body = as_applied(kind.root, resource.body, previous.body, emptied)
    messages = {
        path: f"{subject(path)} is emptied to `{{}}`, which server-side apply turns into null" for path in emptied
    }
    remedy = "remove the field itself"
    return body, [_fault(resource, Breach("emptied-map", text, remedy, path)) for path, text in messages.items()]


def _crd_results(
    schemas: Schemas, kind: Kind, body: Json, old: Json | None, flaws: list[Flaw]
) -> Iterator[Breach | NotChecked]:
    from trainops._schema.crd_cel import validation_results

    new = with_defaults(kind, body)
    flawed = [flaw.path for flaw in _unexcused(schemas, kind, flaws, new, old) if flaw.what != "dropped"]
    return validation_results(kind, new, old, flawed, schemas.kubernetes >= _RATCHETING)


def _unexcused(schemas: Schemas, kind: Kind, flaws: list[Flaw], new: Json, old: Json | None) -> list[Flaw]:
    from trainops._schema.updates import is_unchanged

    if old is None or schemas.kubernetes < _RATCHETING:
        return flaws
    return [flaw for flaw in flaws if flaw.what in _NEVER_EXCUSED or not is_unchanged(kind.root, new, old, flaw.path)]


def _fault(resource: Resource, breach: Breach, above: Path = ()) -> Fault:
    path = (*above, *breach.path)
    return Fault(breach.message, breach.help, resource, path, breach.rule, "rejected", on_key=breach.on_key)


def _worded(schemas: Schemas, kind: Kind, resource: Resource, flaws: list[Flaw], old: Json | None) -> Iterator[Fault]:
    from trainops._schema.messages import describe
    from trainops._schema.unknown_fields import describe_unknown

    if old is not None:
        flaws = _unexcused(schemas, kind, flaws, with_defaults(kind, resource.body), old)
    # A misspelt field is not also reported as missing, nor for what the rules make of its absence.
    unknown = {
        (flaw.path, flaw.detail): describe_unknown(kind.root, resource.body, flaw)
        for flaw in flaws
        if flaw.what == "unknown"
    }
    misspelt = {(path, meant) for (path, _), (_, meant) in unknown.items() if meant}
    for flaw in flaws:
        if flaw.what == "missing" and (flaw.path, flaw.detail) in misspelt:
            continue
        if flaw.what == "rule" and any(path == flaw.path for path, _ in misspelt):
            continue
        breach = unknown[flaw.path, flaw.detail][0] if flaw.what == "unknown" else describe(flaw)
        yield _weighed(schemas, kind, flaw, _fault(resource, breach, flaw.path))


def _weighed(schemas: Schemas, kind: Kind, flaw: Flaw, fault: Fault) -> Fault:
    """The fault, with less certainty where the server may not refuse it."""
    if flaw.what == "dropped":
        return fault._replace(outcome=None, severity="warning")
    if flaw.what == "unknown" and kind.product in schemas.newer and not flaw.detail.startswith("$"):
        remedy = f"{fault.help} (this {kind.product} is newer than trainops knows, and may have the field)"
        return fault._replace(help=remedy, outcome=None, severity="warning")
    if flaw.what == "format" and flaw.node.type == "integer" and not kind.root.name:
        return fault._replace(outcome=None)  # the server stores it, and we know of no webhook that would object
    # Where the CRD declares nothing, a webhook still refuses what it cannot decode.
    is_refused = kind.enforced or flaw.what in _UNDECODABLE or flaw.path[:1] == ("metadata",)
    return fault if is_refused else fault._replace(outcome=None)
