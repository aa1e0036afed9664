"""Tells a kind that the cluster cannot serve from one that we merely have no schema for."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.resources import Fault, Resource
from trainops._schema.catalog import OLDEST_KUEUE, Schemas
from trainops._schema.messages import slip_of
from trainops._schema.tables import table
from trainops._text import nearest

# Other groups are shared between projects, or have kinds that the tables leave out.
_FULLY_KNOWN = ("Kubernetes", "Trainer")
_REMOVED_GROUPS = {"extensions": "Kubernetes"}


def unknown_kind_faults(schemas: Schemas, resource: Resource) -> Iterator[Fault]:
    api_version, group, kind = resource.body.get("apiVersion"), resource.group, resource.kind
    if not isinstance(api_version, str) or not api_version or not kind or kind.endswith("List"):
        return
    index = table("kinds")
    product = index["products"].get(group) or _REMOVED_GROUPS.get(group)
    is_supplied = (group, kind) in schemas.supplied
    if product is None and not is_supplied:
        yield from _misspelt_group(schemas, resource, api_version)
        return
    if product == "Kueue" and not is_supplied and schemas.releases["Kueue"] < OLDEST_KUEUE and "alpha" in api_version:
        return
    served = schemas.versions_of(kind)
    known = product in _FULLY_KNOWN or (product == "Kubeflow" and any(name.startswith("trainer.") for name in served))
    in_group = [name for name in served if name.rpartition("/")[0] == group]
    server = "its CRD" if is_supplied else f"{product} {schemas.releases.get(product or '', '')}".strip()
    if in_group or (known and served) or kind in index["namespaced"].get(group, ()):
        if not (known or is_supplied or in_group):
            return  # only its scope is known
        choices = in_group or served
        remedy = f"use `{choices[0]}`, and check the fields against it" if choices else "remove it from this cluster"
        message = f"{server} does not serve {kind} as `{api_version}`"
        fault = Fault(message, remedy, resource, ("apiVersion",), "unserved-api-version", "rejected")
    else:
        kinds = {*index["namespaced"].get(group, ()), *(name for own, name in schemas.supplied if own == group)}
        meant = slip_of(kind, kinds)
        if not (known or meant):
            return
        if meant is None:
            meant = nearest(kind, kinds)
        remedy = f"did you mean `{meant}`?" if meant else "check `kind` and `apiVersion`, or supply the kind's CRD"
        # No release that we know has it, so naming one would only make a finding for each cluster.
        message = f"`{api_version}` has no kind `{kind}`"
        fault = Fault(message, remedy, resource, ("kind",), "unknown-kind", "rejected")
    was_removed = kind in index["kinds"].get(api_version, ()) and _has_ended(index["kinds"][api_version][kind])
    if product in schemas.newer and not is_supplied and not was_removed:
        fault = fault._replace(outcome=None, severity="warning")
    yield fault


def _has_ended(entry: object) -> bool:
    return isinstance(entry, list) and bool(entry[-1][1])


def _misspelt_group(schemas: Schemas, resource: Resource, api_version: str) -> Iterator[Fault]:
    """A warning only, since somebody may have made a CRD with that very name."""
    served = schemas.versions_of(resource.kind)
    if meant := slip_of(api_version, set(served), edits=3):
        message = f"{resource.kind} is not known as `{api_version}`"
        yield Fault(message, f"did you mean `{meant}`?", resource, ("apiVersion",), "unknown-kind", None, "warning")
