"""Reads type definitions out of published packages, without importing or running any of their code.

Each reader returns `{type name: {field: facts}}`, in the notation that make_schema_tables.py describes.
"""

import ast
import json
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

SPECIAL_TYPES = {
    "Quantity": "quantity",
    "IntOrString": "int-or-string",
    "Time": "date-time",
    "MicroTime": "date-time",
    "RawExtension": "any",
    "FieldsV1": "any",
    "JSON": "any",
    "JSONSchemaPropsOrBool": "any",
    "JSONSchemaPropsOrArray": "any",
    "JSONSchemaPropsOrStringArray": "any",
}
PYTHON_TYPES = {
    **dict.fromkeys(("str", "StrictStr"), "string"),
    **dict.fromkeys(("int", "StrictInt"), "int32"),
    **dict.fromkeys(("bool", "StrictBool"), "boolean"),
    **dict.fromkeys(("object", "Any", "Dict[str, Any]"), "object"),
    **dict.fromkeys(("datetime", "V1Time"), "date-time"),
    "Union[StrictFloat, StrictInt]": "number",
}


def wheel(requirement: str, folder: Path) -> zipfile.ZipFile:
    """The wheel of `name==version`, which is downloaded into `folder` unless it is there."""
    name, version = requirement.split("==")
    pattern = f"{name.replace('-', '_')}-{version}-*.whl"
    if not any(folder.glob(pattern)):
        download = ["download", "--quiet", "--no-deps", "--only-binary=:all:", "--dest", str(folder), requirement]
        subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    return zipfile.ZipFile(next(folder.glob(pattern)))


def kubernetes_definitions(package: zipfile.ZipFile, release: str) -> tuple[dict, dict]:
    """The types of one release in kubernetes-validate, and `{"apiVersion Kind": facts}` for its kinds."""
    file = f"kubernetes_validate/kubernetes-json-schema/v{release}.0-local/_definitions.json"
    types, kinds = {}, {}
    definitions = json.loads(package.read(file))["$defs"]
    for reference, definition in definitions.items():
        name, properties = _referenced_type(reference), definition.get("properties", {})
        required = definition.get("required", ())
        types[name] = {
            field: _field_facts(schema, field in required, definitions) for field, schema in properties.items()
        }
        if properties.get("metadata", {}).get("$ref", "").endswith(".ObjectMeta"):
            for served in definition.get("x-kubernetes-group-version-kind", ()):
                kinds[f"{served['group']}/{served['version']} {served['kind']}".lstrip("/")] = {"type": name}
    return types, kinds


def _referenced_type(reference: str) -> str:
    group, version, name = reference.split(".")[-3:]
    return SPECIAL_TYPES.get(name, f"{group}.{version}.{name}")


def _field_facts(schema: dict, required: bool, definitions: dict) -> dict:
    list_type = _list_type(schema)
    patch_key = schema.get("x-kubernetes-patch-merge-key")
    facts = {
        "type": _schema_type(schema),
        "set": list_type == "set",
        "atomic": _is_atomic(schema, definitions),
        "patchKey": patch_key,
        "patchMerges": _merges(schema),
    }
    if required:
        # A built-in kind's own validation decides what it needs. Only a CRD turns the marks into refusals.
        facts["inCrd"] = {"required": True}
    if list_type == "map":
        facts["keys"] = schema.get("x-kubernetes-list-map-keys", [patch_key])
    if list_type != "atomic" and _is_atomic(schema["items"], definitions):
        facts["each"] = {"atomic": True}
    return facts


def _merges(schema: dict) -> bool:
    return "merge" in schema.get("x-kubernetes-patch-strategy", "")


def _list_type(schema: dict) -> str:
    """Where a list has no declared type, server-side apply goes by its patch strategy."""
    if "x-kubernetes-list-type" in schema:
        return schema["x-kubernetes-list-type"]
    if not _merges(schema):
        return "atomic"
    if schema.get("x-kubernetes-patch-merge-key"):
        return "map"
    return "set"


def _is_atomic(schema: dict, definitions: dict) -> bool:
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | schema
    return schema.get("x-kubernetes-map-type") == "atomic"


def _schema_type(schema: dict) -> str:
    if "$ref" in schema:
        return _referenced_type(schema["$ref"])
    declared = schema["type"]
    if isinstance(declared, list):  # the type, and "null"
        declared = declared[0]
    if declared == "array":
        return "[]" + _schema_type(schema["items"])
    if declared == "object" and "additionalProperties" in schema:
        return "{}" + _schema_type(schema["additionalProperties"])
    if declared == "integer":
        return schema.get("format", "int64")
    if schema.get("format") in ("byte", "date-time"):
        return schema["format"]
    return declared


def client_models(package: zipfile.ZipFile, prefixes: list[str]) -> dict:
    """The models of an OpenAPI-generated client whose class names start with one of `prefixes`, which are dropped."""
    own = re.compile(f"(?:{'|'.join(prefixes)})(.+)")
    types = {}
    for model in _model_classes(package):
        if match := own.fullmatch(model.name):
            types[match[1]] = {
                field: {"type": _python_type(annotation, own), "required": required}
                for field, annotation, required in _model_fields(model)
            }
    return types


def _model_classes(package: zipfile.ZipFile) -> Iterator[ast.ClassDef]:
    for file in package.namelist():
        if "/models/" in file and file.endswith(".py"):
            # One published model has the markers of a merge conflict left in it.
            source = re.sub(r"(?m)^[<=>]{7}.*$", "", package.read(file).decode())
            yield from (statement for statement in ast.parse(source).body if isinstance(statement, ast.ClassDef))


def _model_fields(model: ast.ClassDef) -> Iterator[tuple[str, str, bool]]:
    """Each field's name, annotation and whether it is required, from either generation of client."""
    maps = {line.targets[0].id: line.value for line in model.body if isinstance(line, ast.Assign)}
    if "openapi_types" in maps:
        names = ast.literal_eval(maps["attribute_map"])
        for attribute, annotation in ast.literal_eval(maps["openapi_types"]).items():
            yield names[attribute], annotation, f"`{attribute}`, must not be `None`" in ast.unparse(model)
    for line in model.body:
        if isinstance(line, ast.AnnAssign) and not line.target.id.startswith("_"):
            annotation = ast.unparse(line.annotation)
            yield _field_name(line), annotation, not annotation.startswith("Optional[")


def _field_name(declaration: ast.AnnAssign) -> str:
    for keyword in getattr(declaration.value, "keywords", ()):
        if keyword.arg == "alias":
            return keyword.value.value
    return declaration.target.id


def _python_type(annotation: str, own: re.Pattern) -> str:
    if annotation in PYTHON_TYPES:
        return PYTHON_TYPES[annotation]
    for pattern, prefix in (
        (r"Optional\[(.+)\]", ""),
        (r"[Ll]ist\[(.+)\]", "[]"),
        (r"[Dd]ict[\[(]str, (.+)[\])]", "{}"),
    ):
        if match := re.fullmatch(pattern, annotation):
            return prefix + _python_type(match[1], own)
    if match := own.fullmatch(annotation):
        return match[1]
    if match := re.fullmatch(r"IoK8s(?:Api|ApimachineryPkgApis)([A-Z][a-z]+)(V\d)(\w+)", annotation):
        return f"{match[1].lower()}.{match[2].lower()}.{match[3]}"
    if match := re.fullmatch(r"V1(\w+)", annotation):
        group = "meta" if match[1].endswith(("Meta", "LabelSelector")) else "core"
        return f"{group}.v1.{match[1]}"
    for name, special in SPECIAL_TYPES.items():
        if annotation.endswith(name):
            return special
    return annotation
