"""All that the API server's strict server-side apply refuses on structure."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, Path
from trainops._documents.resources import Fault, Resource
from trainops._findings import NotChecked
from trainops._k8s.versions import Version
from trainops._schema.breach import Breach
from trainops._schema.catalog import Schemas
from trainops._schema.defaults import with_defaults
from trainops._schema.metadata import metadata_breaches
from trainops._schema.nodes import Kind
from trainops._schema.updates import as_applied, change_breaches, emptied_map_breach, is_unchanged
from trainops._schema.walker import Flaw, flaws_in

_RATCHETING = Version(1, 30)  # from here on, an update is excused for what it does not change
_EMPTYING_OBSERVED = Version(1, 34)  # the newest server whose handling of emptied fields could be tried
_NEVER_EXCUSED = ("type", "null", "unknown", "dropped", "duplicate")  # no stored object has these


def check_object(schemas: Schemas, resource: Resource, previous: Resource | None = None) -> list[Fault]:
    """The faults of creating `resource`, or of applying it over `previous`. A kind without a schema has none."""
    kind = _kind_of(schemas, resource)
    if kind is None:
        from trainops._schema.unknown_kinds import unknown_kind_fault

        fault = unknown_kind_fault(schemas, resource)
        return [fault] if fault else []
    flaws = flaws_in(kind.root, resource.body) or []
    if previous is None or not kind.custom:
        return _faults_of(schemas, kind, resource, resource.body, None, flaws)
    return _update_faults(schemas, kind, resource, previous, flaws)


def is_checkable(schemas: Schemas, resource: Resource, faults: list[Fault], lenient: bool) -> bool:
    """Whether prediction and rules can go on despite `faults`. If `lenient`, they do past unknown fields."""
    errors = {fault.rule for fault in faults if fault.severity != "warning"}
    if not errors:
        return True
    if not lenient or errors != {"unknown-field"}:
        return False
    kind = _kind_of(schemas, resource)
    if kind is None:
        return True
    # A misspelt field hides that the real one is missing, so ask the walker again.
    flaws = flaws_in(kind.root, resource.body) or []
    return all(flaw.what in ("unknown", "dropped") for flaw in flaws)


def not_checked(schemas: Schemas, resource: Resource, previous: Resource | None = None) -> list[NotChecked]:
    """The rules and patterns of a supplied CRD that bear on `resource`, and that we cannot run."""
    kind = _kind_of(schemas, resource)
    if kind is None or kind.product:
        return []
    old = with_defaults(kind, previous.body) if previous else None
    flaws = flaws_in(kind.root, resource.body) or []
    results = _crd_rule_results(schemas, kind, resource.body, old, flaws)
    return list(dict.fromkeys(result for result in results if isinstance(result, NotChecked)))


def _kind_of(schemas: Schemas, resource: Resource) -> Kind | None:
    api_version = resource.body.get("apiVersion")
    if not isinstance(api_version, str):
        return None
    return schemas.kind(api_version, resource.kind)


def _update_faults(
    schemas: Schemas, kind: Kind, resource: Resource, previous: Resource, flaws: list[Flaw]
) -> list[Fault]:
    """For a custom kind. The server checks what is left after the apply, which may be less than what was written."""
    body = resource.body
    emptied: list[Path] = []
    if kind.enforced and not flaws and schemas.kubernetes <= _EMPTYING_OBSERVED:
        body = as_applied(kind.root, body, previous.body, emptied)
        flaws = flaws_in(kind.root, body) or []
    faults = _faults_of(schemas, kind, resource, body, with_defaults(kind, previous.body), flaws)
    reported = [fault.path for fault in faults]
    for path in emptied:
        # An immutable field that was emptied is one cause, and is reported already.
        if not any(path[: len(around)] == around for around in reported):
            faults.append(emptied_map_breach(path).as_fault(resource))
    return faults


def _faults_of(
    schemas: Schemas, kind: Kind, resource: Resource, body: Json, old: Json | None, flaws: list[Flaw]
) -> list[Fault]:
    """`body` is what the server checks, `flaws` are the walker's for it, and `old` is what the server holds."""
    faults: list[Fault] = []
    if flaws:
        from trainops._schema.flaw_faults import flaw_faults

        faults += flaw_faults(schemas, kind, resource, _unexcused(schemas, kind, flaws, resource.body, old))
    metadata = body.get("metadata")
    if metadata is None or isinstance(metadata, dict):
        for breach in metadata_breaches(kind, metadata or {}, schemas.kubernetes):
            faults.append(breach.as_fault(resource, ("metadata",)))
    if old is not None and not any(flaw.blocks_rules for flaw in flaws):
        for breach in change_breaches(kind, with_defaults(kind, body), old):
            faults.append(breach.as_fault(resource))
    if not kind.product:
        for result in _crd_rule_results(schemas, kind, body, old, flaws):
            if isinstance(result, Breach):
                faults.append(result.as_fault(resource))
    return faults


def _crd_rule_results(
    schemas: Schemas, kind: Kind, body: Json, old: Json | None, flaws: list[Flaw]
) -> Iterator[Breach | NotChecked]:
    from trainops._schema.crd_cel import validation_results

    flawed = [flaw.path for flaw in _unexcused(schemas, kind, flaws, body, old) if flaw.what != "dropped"]
    ratchets = schemas.kubernetes >= _RATCHETING
    return validation_results(kind, with_defaults(kind, body), old, flawed, ratchets)


def _unexcused(schemas: Schemas, kind: Kind, flaws: list[Flaw], body: Json, old: Json | None) -> list[Flaw]:
    if old is None or schemas.kubernetes < _RATCHETING:
        return flaws
    new = with_defaults(kind, body)
    return [flaw for flaw in flaws if flaw.what in _NEVER_EXCUSED or not is_unchanged(kind.root, new, old, flaw.path)]
