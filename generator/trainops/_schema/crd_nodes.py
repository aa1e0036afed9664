"""Turns a CRD's OpenAPI schema into nodes.

A CRD has no Go type names or patch keys. Those come from a `twin`: the built-in node for the same place.
"""

from __future__ import annotations

from functools import partial

from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._k8s.versions import Version
from trainops._schema.nodes import Node, Type
from trainops._schema.tables import UNREAD, embedded_type, envelope

NUMERIC_LIMITS = (
    *("minimum", "maximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
)
_LIMITS = (*NUMERIC_LIMITS, "enum", "pattern", "exclusiveMinimum", "exclusiveMaximum")
_IMMUTABLE = ("self==oldSelf", "oldSelf==self")
_QUANTITY_PATTERN = "[KMGTPE]i"  # a part of what controller-gen writes for a quantity
_POD_SPEC_FIELDS = {"containers", "initContainers", "restartPolicy", "volumes"}
_NO_TWIN = Node("any")  # has no name, children or patch key to pass on


class NodeBuilder:
    def __init__(self, kubernetes: Version) -> None:
        self.kubernetes = kubernetes

    def root(self, schema: Json, twin: Node | None, has_status: bool) -> Node:
        fixed = dict(envelope(self.kubernetes))
        if has_status:
            fixed["status"] = UNREAD
        narrowed = map_at(schema, "properties", "metadata", "properties")
        if narrowed:  # a CRD may limit the name
            fields = dict(fixed["metadata"].fields)
            for name in ("name", "generateName"):
                if name in narrowed:
                    fields[name] = self._node(narrowed[name], None)
            fixed["metadata"] = Node("object", name="ObjectMeta", fields=fields.copy, null_is_absent=True)
        return self._node({**schema, "type": "object"}, twin, fixed=fixed)

    def _node(
        self, schema: Json, twin: Node | None, mandatory: bool = False, fixed: dict[str, Node] | None = None
    ) -> Node:
        """`fixed` has the fields that the server defines, whatever the schema says of them."""
        twin = self._best_twin(schema, twin)
        if schema.get("x-kubernetes-embedded-resource"):
            fixed = envelope(self.kubernetes)
        node_type = _type_of(schema)
        additional = schema.get("additionalProperties")
        values = items = None
        if isinstance(additional, dict):
            values = self._node(additional, twin.values)
        if node_type == "array":
            items = self._node(map_at(schema, "items"), twin.items)
        validations = list_at(schema, "x-kubernetes-validations")
        # The commonest rule needs no CEL, and reads better in our own words.
        cel_rules = tuple(entry for entry in validations if "".join(entry["rule"].split()) not in _IMMUTABLE)
        return Node(
            node_type,
            name=twin.name,
            fields=partial(self._fields, schema, twin, fixed or {}),
            values=values,
            items=items,
            mandatory=mandatory,
            default=schema.get("default"),
            nullable=bool(schema.get("nullable")),
            open=additional is True or bool(schema.get("x-kubernetes-preserve-unknown-fields")),
            format=_format_of(schema, node_type),
            limits=_limits_of(schema, node_type) or None,
            list_keys=_list_keys(schema),
            unique=schema.get("x-kubernetes-list-type") == "set",
            atomic=schema.get("x-kubernetes-map-type") == "atomic",
            patch_key=twin.patch_key,
            patch_merges=twin.patch_merges,
            immutable=len(cel_rules) < len(validations),
            validations=cel_rules,
            elsewhere=twin.elsewhere,
        )

    def _fields(self, schema: Json, twin: Node, fixed: dict[str, Node]) -> dict[str, Node]:
        required = list_at(schema, "required")
        fields = {}
        for name, field_schema in map_at(schema, "properties").items():
            fields[name] = self._node(field_schema, twin.child(name), name in required)
        return fields | fixed

    def _best_twin(self, schema: Json, twin: Node | None) -> Node:
        """A pod's spec or template is recognised by its fields, wherever it stands."""
        if twin and twin.name:
            return twin
        properties = map_at(schema, "properties")
        if properties.keys() >= _POD_SPEC_FIELDS:
            return embedded_type("core.v1.PodSpec", self.kubernetes)
        if map_at(properties, "spec", "properties").keys() >= _POD_SPEC_FIELDS:
            return embedded_type("core.v1.PodTemplateSpec", self.kubernetes)
        return twin or _NO_TWIN


def _type_of(schema: Json) -> Type:
    if schema.get("x-kubernetes-int-or-string"):
        if _QUANTITY_PATTERN in (schema.get("pattern") or ""):
            return "quantity"
        return "int-or-string"
    declared: Type | None = schema.get("type")
    if declared:
        return declared
    if schema.get("properties"):
        return "object"
    return "any"


def _format_of(schema: Json, node_type: Type) -> str:
    if node_type == "quantity":
        return "int-or-string"  # so a fraction must be quoted
    return schema.get("format") or ""


def _list_keys(schema: Json) -> tuple[str, ...]:
    if schema.get("x-kubernetes-list-type") != "map":
        return ()
    return tuple(list_at(schema, "x-kubernetes-list-map-keys"))


def _limits_of(schema: Json, node_type: Type) -> Json:
    limits = {keyword: schema[keyword] for keyword in _LIMITS if schema.get(keyword) is not None}
    if node_type == "quantity":
        del limits["pattern"]
    if node_type in ("quantity", "int-or-string"):
        return limits  # their `anyOf` only says "integer or string"
    choices = {}
    for keyword in ("allOf", "anyOf", "oneOf"):
        if schema.get(keyword):
            choices[keyword] = [_option(option) for option in schema[keyword]]
    if schema.get("not"):
        choices["not"] = [_option(schema["not"])]
    if choices:
        limits["choices"] = choices
    return limits


def _option(schema: Json, mandatory: bool = False) -> Node:
    """A branch of `oneOf` or the like. It only narrows values: the types are declared outside it."""
    properties, required = map_at(schema, "properties"), list_at(schema, "required")
    fields = {name: _option(properties.get(name, {}), name in required) for name in (*properties, *required)}
    node_type: Type = "any"
    items = None
    if fields:
        node_type = "object"
    elif dig(schema, "items"):
        node_type = "array"
        items = _option(schema["items"])
    limits = _limits_of(schema, node_type)
    return Node(
        node_type, fields=fields.copy, items=items, mandatory=mandatory, nullable=True, open=True, limits=limits
    )
