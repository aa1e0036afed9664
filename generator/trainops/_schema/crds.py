"""Turns the CRDs that a project supplies into kinds, and refuses a malformed one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from trainops._documents.paths import Path, dig, spell
from trainops._documents.resources import Resource
from trainops._findings import Finding, InputError, Position
from trainops._k8s.names import dns_1035_label_problem, dns_subdomain_problem
from trainops._k8s.versions import Version
from trainops._schema.crd_nodes import NUMERIC_LIMITS, NodeBuilder
from trainops._schema.nodes import Kind

FindKind = Callable[[str, str], Kind | None]  # by apiVersion and kind

_TYPES = ("object", "array", "string", "integer", "number", "boolean")
# The classes that each keyword's value may have. A message names the first.
_KEYWORDS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(NUMERIC_LIMITS, (int, float)),
    **dict.fromkeys(("type", "pattern", "format"), (str,)),
    **dict.fromkeys(("properties", "items", "not"), (dict,)),
    **dict.fromkeys(("enum", "required", "allOf", "anyOf", "oneOf"), (list,)),
    **dict.fromkeys(("x-kubernetes-list-map-keys", "x-kubernetes-validations"), (list,)),
    "additionalProperties": (dict, bool),
}
_NOUNS = {str: "a string", dict: "a map", list: "a list", int: "a number"}


def served_kinds(crds: Sequence[Resource], built_in: FindKind, kubernetes: Version) -> list[Kind]:
    """Raises InputError."""
    builder = NodeBuilder(kubernetes)
    latest = {}
    for crd in crds:
        if crd.body.get("apiVersion") != "apiextensions.k8s.io/v1" or crd.kind != "CustomResourceDefinition":
            _refuse(crd, ("apiVersion",), "this is not a CustomResourceDefinition of `apiextensions.k8s.io/v1`")
        group = _need(crd, ("spec", "group"), str)
        name = _need(crd, ("spec", "names", "kind"), str)
        latest[group, name] = _kinds(crd, group, name, built_in, builder)
    return [kind for kinds in latest.values() for kind in kinds]


def _kinds(crd: Resource, group: str, name: str, built_in: FindKind, builder: NodeBuilder) -> list[Kind]:
    plural = _need(crd, ("spec", "names", "plural"), str)
    scope = _need(crd, ("spec", "scope"), str)
    if scope not in ("Namespaced", "Cluster"):
        _refuse(crd, ("spec", "scope"), "`scope` must be `Namespaced` or `Cluster`")
    if problem := dns_subdomain_problem(group):
        _refuse(crd, ("spec", "group"), f"`group` {problem}")
    if dns_1035_label_problem(name.lower()):
        message = "`kind` must start with a letter, and have only letters, digits and `-`"
        _refuse(crd, ("spec", "names", "kind"), message)
    kinds = []
    for index, version in enumerate(_need(crd, ("spec", "versions"), list)):
        _check_version(crd, ("spec", "versions", index))
        if version.get("served", True) is False:
            continue
        api_version = f"{group}/{version['name']}"
        schema = version["schema"]["openAPIV3Schema"]
        twin = built_in(api_version, name)
        if twin and not twin.enforced and not dig(schema, "properties", "spec"):
            kinds.append(twin)  # the CRD says nothing, and the table knows what the controller reads
            continue
        has_status = dig(version, "subresources", "status") is not None
        root = builder.root(schema, twin.root if twin else None, has_status)
        kinds.append(Kind(api_version, group, name, plural, scope == "Namespaced", custom=True, root=root))
    return kinds


def _refuse(crd: Resource, path: Path, message: str) -> NoReturn:
    remedy = "correct the CRD, or export it again with `kubectl get crd NAME -o yaml`"
    raise InputError(Finding("invalid-crd", message, remedy, crd.position(path) or Position("-"), field=spell(path)))


def _need(crd: Resource, path: Path, *classes: type) -> Any:
    value = dig(crd.body, *path)
    if not isinstance(value, classes):
        _refuse(crd, path, f"`{spell(path[-3:])}` in a CRD must be {_NOUNS[classes[0]]}")
    return value


def _check_version(crd: Resource, path: Path) -> None:
    if problem := dns_1035_label_problem(_need(crd, (*path, "name"), str)):
        _refuse(crd, (*path, "name"), f"the name of a version {problem}")
    schema_path = (*path, "schema", "openAPIV3Schema")
    _check_schema(crd, dig(crd.body, *schema_path), schema_path)


def _check_schema(crd: Resource, schema: Any, path: Path) -> None:
    """Refuses now whatever would otherwise trip up the lazy conversion, or the walker."""
    if not isinstance(schema, dict):
        _need(crd, path, dict)
    for keyword, value in schema.items():
        if keyword not in _KEYWORDS or value is None:
            continue
        if not isinstance(value, _KEYWORDS[keyword]):
            _need(crd, (*path, keyword), *_KEYWORDS[keyword])
        _check_keyword(crd, keyword, value, (*path, keyword))


def _check_keyword(crd: Resource, keyword: str, value: Any, path: Path) -> None:
    match keyword:
        case "type" if value not in _TYPES:
            _refuse(crd, path, f"`type` must be one of {', '.join(_TYPES)}")
        case "properties":
            for name, schema in value.items():
                _check_schema(crd, schema, (*path, name))
        case "allOf" | "anyOf" | "oneOf":
            for index, schema in enumerate(value):
                _check_schema(crd, schema, (*path, index))
        case "items" | "not" | "additionalProperties" if isinstance(value, dict):
            _check_schema(crd, value, path)
        case "required" | "x-kubernetes-list-map-keys":
            for index in range(len(value)):
                _need(crd, (*path, index), str)
        case "x-kubernetes-validations":
            for index in range(len(value)):
                _need(crd, (*path, index, "rule"), str)
