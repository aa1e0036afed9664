"""The schemas in other programs' terms: JSON Schema for editors, and OpenAPI for kustomize."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from trainops._documents.paths import Json
from trainops._schema.formats import INTEGER_BITS
from trainops._schema.nodes import Kind, Node

DIALECT = "http://json-schema.org/draft-07/schema#"  # the newest that every editor reads

_QUANTITY = r"^[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$"
_GO_ONLY = ("[[:", "(?i", "(?s", "(?m", "(?P", r"\A", r"\z", r"\p", r"\Q")


class _Definitions:
    """Names each distinct set of fields once. That keeps files small, and ends types that contain themselves."""

    def __init__(self, define: Callable[[Node, _Definitions], Json]) -> None:
        self._define = define
        self._names: dict[tuple[int, bool], str] = {}
        self._uses: dict[str, int] = {}
        self.by_name: Json = {}

    def reference(self, node: Node) -> Json:
        key = (id(node.fields), node.open)  # nodes of one type share their fields
        if key not in self._names:
            stem = node.name or "Object"
            self._uses[stem] = self._uses.get(stem, 0) + 1
            name = stem
            if self._uses[stem] > 1:
                name += f"-{self._uses[stem]}"
            self._names[key] = name
            self.by_name[name] = self._define(node, self)
        return {"$ref": f"#/definitions/{self._names[key]}"}


def kind_schema(kind: Kind) -> Json:
    """A JSON Schema for one kind. It has fields, types and limits; rules and list keys cannot be said in it."""
    definitions = _Definitions(_json_fields)
    head = {"apiVersion": {"const": kind.api_version}, "kind": {"const": kind.kind}}
    schema = {"title": kind.kind, "properties": head, "required": list(head), **_json_value(kind.root, definitions)}
    return {"$schema": DIALECT, **schema, "type": "object", "definitions": definitions.by_name}


def any_kind_schema(kinds: Iterable[Kind], others: Mapping[tuple[str, str], Json]) -> Json:
    """A JSON Schema that goes by a document's apiVersion and kind. `others` adds schemas by those two."""
    definitions = _Definitions(_json_fields)
    schemas = {(kind.api_version, kind.kind): _json_value(kind.root, definitions) for kind in kinds} | dict(others)
    cases = [
        {
            "if": {
                "properties": {"apiVersion": {"const": api_version}, "kind": {"const": kind}},
                "required": ["apiVersion", "kind"],
                "type": "object",
            },
            "then": schema,
        }
        for (api_version, kind), schema in schemas.items()
    ]
    return {"$schema": DIALECT, "allOf": cases, "definitions": definitions.by_name}


def patch_schema(node: Node) -> Json:
    """For a merge patch of such a value, which may leave out any field and hold directives. It has no `$ref`."""
    schema: Json = {} if node.type == "any" else {"type": [*_json_types(node), "null"]}
    if node.fields:
        schema["properties"] = {name: patch_schema(field) for name, field in node.fields.items()}
        schema |= {"patternProperties": {"^[$]": {}}, "additionalProperties": node.open}
    if node.values:
        schema["additionalProperties"] = patch_schema(node.values)
    if node.items:
        schema["items"] = patch_schema(node.items)
    return schema


def _json_fields(node: Node, definitions: _Definitions) -> Json:
    schema: Json = {"properties": {name: _json_value(field, definitions) for name, field in node.fields.items()}}
    required = [name for name in node.required if name not in node.defaults]
    if required:
        schema["required"] = required
    if not node.open:
        schema["additionalProperties"] = False
    return schema


def _json_value(node: Node, definitions: _Definitions) -> Json:
    schema = _json_limits(node)
    if node.type != "any":
        types = _json_types(node)
        if node.nullable or node.default is not None:
            types.append("null")
            if "enum" in schema:
                schema["enum"] = [*schema["enum"], None]
        schema["type"] = types if len(types) > 1 else types[0]
    if node.default is not None:
        schema["default"] = node.default
    if node.fields:
        schema["allOf"] = [definitions.reference(node)]  # in this draft, whatever stands beside a $ref is ignored
    if node.values:
        schema["additionalProperties"] = _json_value(node.values, definitions)
    if node.items:
        schema["items"] = _json_value(node.items, definitions)
    if node.unique:
        schema["uniqueItems"] = True
    return schema


def _json_types(node: Node) -> list[str]:
    if node.type == "quantity" and not node.format:
        return ["number", "string"]
    if node.type in ("quantity", "int-or-string"):
        return ["integer", "string"]
    return [node.type]


def _json_limits(node: Node) -> Json:
    limits = {keyword: limit for keyword, limit in (node.limits or {}).items() if keyword != "choices"}
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if limits.pop(exclusive, False) and bound in limits:
            limits[exclusive] = limits.pop(bound)
    if any(sign in limits.get("pattern", "") for sign in _GO_ONLY):
        del limits["pattern"]
    if node.type == "quantity":
        limits["pattern"] = _QUANTITY
    if node.format in INTEGER_BITS or node.format == "date-time":
        limits["format"] = node.format
    return limits


def kustomize_openapi(kinds: Iterable[Kind]) -> Json:
    """For a kustomization's `openapi` field: how lists merge, and which kinds have no namespace.

    Such a file takes the place of kustomize's own schema, so it must describe the built-in kinds too.
    """
    definitions = _Definitions(_merging_fields)
    roots, paths = {}, {}
    for kind in kinds:
        served = {"group": kind.group, "version": kind.api_version.rpartition("/")[2], "kind": kind.kind}
        name = f"{kind.api_version.replace('/', '.')}.{kind.kind}"
        roots[name] = {**_merging_fields(kind.root, definitions), "x-kubernetes-group-version-kind": [served]}
        paths[_url_path(kind)] = {"get": {"x-kubernetes-group-version-kind": served}}
    return {
        "swagger": "2.0",
        "info": {"title": "How lists merge", "version": "v1"},
        "paths": paths,
        "definitions": {**roots, **definitions.by_name},
    }


def _url_path(kind: Kind) -> str:
    prefix = "apis" if kind.group else "api"
    if kind.namespaced:
        return f"/{prefix}/{kind.api_version}/namespaces/{{namespace}}/{kind.plural}"
    return f"/{prefix}/{kind.api_version}/{kind.plural}"


def _merging_fields(node: Node, definitions: _Definitions) -> Json:
    fields = {name: _merging_value(field, definitions) for name, field in node.fields.items()}
    return {"type": "object", "properties": {name: schema for name, schema in fields.items() if schema}}


def _merging_value(node: Node, definitions: _Definitions) -> Json | None:
    """None for a value that a patch simply replaces."""
    if node.fields:
        return definitions.reference(node)
    if node.values:
        values = _merging_value(node.values, definitions)
        if values:
            return {"type": "object", "additionalProperties": values}
    is_built_in = node.null_is_absent  # those merge as kustomize itself would merge them
    if node.items is None or not (node.patch_merges or (node.list_keys and not is_built_in)):
        return None
    items = _merging_value(node.items, definitions) or {"type": _json_types(node.items)[-1]}
    schema: Json = {"type": "array", "items": items, "x-kubernetes-patch-strategy": "merge"}
    if node.list_keys:
        schema["x-kubernetes-patch-merge-key"] = node.list_keys[0]
    elif node.patch_key:
        schema["x-kubernetes-patch-merge-key"] = node.patch_key
    if len(node.list_keys) > 1:
        schema["x-kubernetes-list-map-keys"] = list(node.list_keys)
    return schema
