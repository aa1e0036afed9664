"""Turns the CRDs that a project supplies into kinds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

from trainops._documents.paths import Json, Path, dig, spell
from trainops._documents.resources import Resource
from trainops._findings import Finding, InputError, Position
from trainops._k8s.names import dns_1035_label_problem, dns_subdomain_problem
from trainops._schema.catalog import Schemas
from trainops._schema.nodes import Kind, Node, Type
from trainops._schema.tables import UNREAD, embedded_type, envelope

_TYPES = ("object", "array", "string", "integer", "number", "boolean")
_BOUNDS = ("minimum", "maximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems")
_BOUNDS_AND_COUNTS = (*_BOUNDS, "minProperties", "maxProperties")
_LIMITS = (*_BOUNDS_AND_COUNTS, "enum", "pattern", "exclusiveMinimum", "exclusiveMaximum")
_CHOICES = ("allOf", "anyOf", "oneOf", "not")
_KEYWORDS: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys(_BOUNDS_AND_COUNTS, (int, float)),
    **dict.fromkeys(("type", "pattern", "format"), str),
    **dict.fromkeys(("properties", "items", "not"), dict),
    **dict.fromkeys(("enum", "required", "allOf", "anyOf", "oneOf"), list),
    **dict.fromkeys(("x-kubernetes-list-map-keys", "x-kubernetes-validations"), list),
    "additionalProperties": (dict, bool),
}
_NOUNS = {str: "a string", dict: "a map", list: "a list", int: "a number"}
_IMMUTABLE = ("self==oldSelf", "oldSelf==self")
_QUANTITY_PATTERN = "[KMGTPE]i"  # a part of what controller-gen writes for a quantity
_POD_SPEC_FIELDS = {"containers", "initContainers", "restartPolicy", "volumes"}


def served_kinds(crds: Sequence[Resource], built_in: Schemas) -> list[Kind]:
    """Raises InputError."""
    latest = {}
    for crd in crds:
        if crd.body.get("apiVersion") != "apiextensions.k8s.io/v1" or crd.kind != "CustomResourceDefinition":
            _refuse(crd, ("apiVersion",), "this is not a CustomResourceDefinition of `apiextensions.k8s.io/v1`")
        group, name = _need(crd, ("spec", "group"), str), _need(crd, ("spec", "names", "kind"), str)
        latest[group, name] = _kinds(crd, group, name, built_in)
    return [kind for kinds in latest.values() for kind in kinds]


def _kinds(crd: Resource, group: str, name: str, built_in: Schemas) -> list[Kind]:
    plural, scope = _need(crd, ("spec", "names", "plural"), str), _need(crd, ("spec", "scope"), str)
    if scope not in ("Namespaced", "Cluster"):
        _refuse(crd, ("spec", "scope"), "`scope` must be `Namespaced` or `Cluster`")
    if problem := dns_subdomain_problem(group):
        _refuse(crd, ("spec", "group"), f"`group` {problem}")
    if dns_1035_label_problem(name.lower()):
        _refuse(
            crd, ("spec", "names", "kind"), "`kind` must start with a letter, and have only letters, digits and `-`"
        )
    kinds = []
    for index, version in enumerate(_need(crd, ("spec", "versions"), list)):
        api_version = f"{group}/{_need(crd, ('spec', 'versions', index, 'name'), str)}"
        if problem := dns_1035_label_problem(version["name"]):
            _refuse(crd, ("spec", "versions", index, "name"), f"the name of a version {problem}")
        path = ("spec", "versions", index, "schema", "openAPIV3Schema")
        schema = _need(crd, path, dict)
        _inspect(crd, schema, path)
        twin = built_in.kind(api_version, name)
        if version.get("served", True) is False:
            continue
        if twin and not twin.enforced and not dig(schema, "properties", "spec"):
            kinds.append(twin)  # the CRD says nothing, and the table knows what the controller reads
            continue
        has_status = dig(version, "subresources", "status") is not None
        root = _Converter(built_in).root(schema, twin.root if twin else None, has_status)
        kinds.append(Kind(api_version, group, name, plural, scope == "Namespaced", True, root))
    return kinds


def _refuse(crd: Resource, path: Path, message: str) -> NoReturn:
    remedy = "correct the CRD, or export it again with `kubectl get crd NAME -o yaml`"
    raise InputError(Finding("invalid-crd", message, remedy, crd.position(path) or Position("-"), field=spell(path)))


def _need(crd: Resource, path: Path, expected: type | tuple[type, ...]) -> Any:
    value = dig(crd.body, *path)
    if not isinstance(value, expected):
        noun = _NOUNS[expected[0] if isinstance(expected, tuple) else expected]
        _refuse(crd, path, f"`{spell(path[-3:])}` in a CRD must be {noun}")
    return value


def _inspect(crd: Resource, schema: Any, path: Path) -> None:
    """Refuses now whatever would otherwise trip up the lazy conversion, or the walker."""
    if not isinstance(schema, dict):
        _need(crd, path, dict)
    for keyword, value in schema.items():
        if keyword not in _KEYWORDS or value is None:
            continue
        if not isinstance(value, _KEYWORDS[keyword]):
            _need(crd, (*path, keyword), _KEYWORDS[keyword])
        if keyword == "type" and value not in _TYPES:
            _refuse(crd, (*path, keyword), f"`type` must be one of {', '.join(_TYPES)}")
        elif keyword in ("properties", "allOf", "anyOf", "oneOf"):
            for step, inner in value.items() if keyword == "properties" else enumerate(value):
                _inspect(crd, inner, (*path, keyword, step))
        elif isinstance(value, dict):
            _inspect(crd, value, (*path, keyword))
        elif keyword in ("required", "x-kubernetes-list-map-keys", "x-kubernetes-validations"):
            for index in range(len(value)):
                _need(crd, (*path, keyword, index, *(("rule",) if keyword.endswith("validations") else ())), str)


class _Converter:
    """A CRD has no Go type names or patch keys. Those come from a `twin`: the built-in node for the same place."""

    def __init__(self, built_in: Schemas) -> None:
        self.kubernetes = built_in.kubernetes

    def root(self, schema: Json, twin: Node | None, has_status: bool) -> Node:
        fixed = {**envelope(self.kubernetes), **({"status": UNREAD} if has_status else {})}
        if narrowed := dig(schema, "properties", "metadata", "properties"):  # a CRD may limit the name
            own = {name: self.node(narrowed[name], None) for name in ("name", "generateName") if name in narrowed}
            fields = {**fixed["metadata"].fields, **own}
            fixed["metadata"] = Node("object", name="ObjectMeta", fields=fields.copy, null_is_absent=True)
        return self.node({**schema, "type": "object"}, twin, fixed=fixed)

    def node(
        self, schema: Json, twin: Node | None, mandatory: bool = False, fixed: dict[str, Node] | None = None
    ) -> Node:
        properties, extra = schema.get("properties") or {}, schema.get("additionalProperties")
        if twin is None or not twin.name:
            twin = self._recognise(properties) or twin
        if schema.get("x-kubernetes-embedded-resource"):
            fixed = envelope(self.kubernetes)

        def fields() -> dict[str, Node]:
            required = schema.get("required") or ()
            own = {
                name: self.node(part, twin and twin.child(name), name in required) for name, part in properties.items()
            }
            return {**own, **(fixed or {})}

        kind = _type_of(schema)
        limits = {keyword: schema[keyword] for keyword in _LIMITS if schema.get(keyword) is not None}
        if kind == "quantity":
            del limits["pattern"]
        elif kind != "int-or-string" and (choices := _choices(schema)):
            limits["choices"] = choices
        list_type = schema.get("x-kubernetes-list-type")
        validations = schema.get("x-kubernetes-validations") or ()
        # The commonest rule needs no CEL, and reads better in our own words.
        others = tuple(entry for entry in validations if "".join(entry["rule"].split()) not in _IMMUTABLE)
        return Node(
            kind,
            name=twin.name if twin else "",
            fields=fields,
            values=self.node(extra, twin and twin.values) if isinstance(extra, dict) else None,
            items=self.node(schema.get("items") or {}, twin and twin.items) if kind == "array" else None,
            mandatory=mandatory,
            default=schema.get("default"),
            nullable=bool(schema.get("nullable")),
            open=extra is True or bool(schema.get("x-kubernetes-preserve-unknown-fields")),
            format="int-or-string" if kind == "quantity" else schema.get("format") or "",
            limits=limits or None,
            list_keys=tuple(schema.get("x-kubernetes-list-map-keys") or ()) if list_type == "map" else (),
            unique=list_type == "set",
            atomic=schema.get("x-kubernetes-map-type") == "atomic",
            patch_key=twin.patch_key if twin else None,
            patch_merges=twin.patch_merges if twin else False,
            immutable=len(others) < len(validations),
            validations=others,
            elsewhere=twin.elsewhere if twin else None,
        )

    def _recognise(self, properties: Json) -> Node | None:
        for type_name, fields in (("PodSpec", properties), ("PodTemplateSpec", dig(properties, "spec", "properties"))):
            if fields and fields.keys() >= _POD_SPEC_FIELDS:
                return embedded_type(f"core.v1.{type_name}", self.kubernetes)
        return None


def _type_of(schema: Json) -> Type:
    if schema.get("x-kubernetes-int-or-string"):
        return "quantity" if _QUANTITY_PATTERN in (schema.get("pattern") or "") else "int-or-string"
    declared: Type = schema.get("type") or ("object" if schema.get("properties") else "any")
    return declared


def _choices(schema: Json) -> dict[str, list[Node]]:
    given = {keyword: schema[keyword] for keyword in _CHOICES if schema.get(keyword)}
    return {
        keyword: [_option(option) for option in ([options] if keyword == "not" else options)]
        for keyword, options in given.items()
    }


def _option(schema: Json, mandatory: bool = False) -> Node:
    """A branch of `oneOf` or the like. It only narrows values: the types are declared outside it."""
    properties, required = schema.get("properties") or {}, schema.get("required") or ()
    kind: Type = "object" if properties or required else "array" if schema.get("items") else "any"
    limits = {keyword: schema[keyword] for keyword in _LIMITS if schema.get(keyword) is not None}
    if choices := _choices(schema):
        limits["choices"] = choices
    fields = {name: _option(properties.get(name, {}), mandatory=name in required) for name in (*properties, *required)}
    items = _option(schema["items"]) if kind == "array" else None
    return Node(kind, fields=fields.copy, items=items, mandatory=mandatory, nullable=True, open=True, limits=limits)
