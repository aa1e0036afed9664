"""Tells a kind that the cluster cannot serve from one that we merely have no schema for."""

from __future__ import annotations

from trainops._documents.resources import Fault, Resource
from trainops._schema.catalog import OLDEST_KUEUE, Schemas
from trainops._schema.tables import brought_by, built_in_kinds_of, product_of, was_removed
from trainops._schema.unknown_fields import if_it_runs
from trainops._text import nearest, typo_of

# Other groups are shared between projects, or have kinds that the tables leave out.
_FULLY_KNOWN = ("Kubernetes", "Trainer")
_REMOVED_GROUPS = {"extensions": "Kubernetes"}


def unknown_kind_fault(schemas: Schemas, resource: Resource) -> Fault | None:
    """For an object whose `apiVersion` and `kind` have no schema. None if the cluster may well serve it."""
    api_version, kind = resource.body.get("apiVersion"), resource.kind
    if not isinstance(api_version, str) or not api_version or not kind or kind.endswith("List"):
        return None
    if resource.group_kind in schemas.supplied:
        return _unserved_version(resource, "its CRD", _choices(schemas, resource))
    product = product_of(resource.group) or _REMOVED_GROUPS.get(resource.group)
    if product is None:
        return _misspelt_group(schemas, resource, api_version)
    if product == "Kueue" and schemas.releases["Kueue"] < OLDEST_KUEUE and "alpha" in api_version:
        return None
    fault = _fault_in_known_group(schemas, resource, product)
    if fault and product in schemas.newer and not was_removed(api_version, kind):
        return fault._replace(outcome=None, severity="warning")
    return fault


def _fault_in_known_group(schemas: Schemas, resource: Resource, product: str) -> Fault | None:
    if product == "Trainer" and (first := brought_by(resource.body["apiVersion"], resource.kind)):
        message = f"`{resource.body['apiVersion']}` has no kind `{resource.kind}` before Trainer {first}"
        return Fault(message, f"remove it; {if_it_runs(first)}", resource, ("kind",), "unknown-kind", "rejected")
    served = schemas.versions_of(resource.kind)
    is_trainers = product == "Kubeflow" and any(name.startswith("trainer.") for name in served)
    knows_every_kind = product in _FULLY_KNOWN or is_trainers
    is_in_group = resource.kind in built_in_kinds_of(resource.group)
    if _in_group(served, resource.group) or (knows_every_kind and (served or is_in_group)):
        server = f"{product} {schemas.releases.get(product, '')}".strip()
        return _unserved_version(resource, server, _choices(schemas, resource))
    if is_in_group:
        return None  # only its scope is known
    return _unknown_kind(schemas, resource, knows_every_kind)


def _in_group(api_versions: list[str], group: str) -> list[str]:
    return [name for name in api_versions if name.rpartition("/")[0] == group]


def _choices(schemas: Schemas, resource: Resource) -> list[str]:
    """The apiVersions to offer instead: of the object's own group, if that has any."""
    served = schemas.versions_of(resource.kind)
    return _in_group(served, resource.group) or served


def _unserved_version(resource: Resource, server: str, choices: list[str]) -> Fault:
    message = f"{server} does not serve {resource.kind} as `{resource.body['apiVersion']}`"
    remedy = "remove it from this cluster"
    if choices:
        remedy = f"use `{choices[0]}`, and check the fields against it"
    return Fault(message, remedy, resource, ("apiVersion",), "unserved-api-version", "rejected")


def _unknown_kind(schemas: Schemas, resource: Resource, knows_every_kind: bool) -> Fault | None:
    kinds = {kind for group, kind in schemas.kind_names() if group == resource.group}
    meant = typo_of(resource.kind, kinds)
    if meant is None and not knows_every_kind:
        return None
    meant = meant or nearest(resource.kind, kinds)
    remedy = "check `kind` and `apiVersion`, or supply the kind's CRD"
    if meant:
        remedy = f"did you mean `{meant}`?"
    # No release that we know has it, so naming one would only make a finding for each cluster.
    message = f"`{resource.body['apiVersion']}` has no kind `{resource.kind}`"
    return Fault(message, remedy, resource, ("kind",), "unknown-kind", "rejected")


def _misspelt_group(schemas: Schemas, resource: Resource, api_version: str) -> Fault | None:
    """A warning only, since somebody may have made a CRD with that very name."""
    meant = typo_of(api_version, schemas.versions_of(resource.kind), edits=3)
    if meant is None:
        return None
    message = f"{resource.kind} is not known as `{api_version}`"
    return Fault(message, f"did you mean `{meant}`?", resource, ("apiVersion",), "unknown-kind", None, "warning")
