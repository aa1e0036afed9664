"""The built-in tables against the real CRDs."""

import gzip

import pytest
import yaml

from tests.support import needs
from trainops._k8s.versions import Version
from trainops._schema.catalog import NEWEST_KUBERNETES, schemas_for
from trainops._schema.nodes import Node

# Each folder of CRDs, and the Trainer release to compare it under.
FOLDERS = {
    "trainer-v2.0.1": 0,
    "trainer-v2.1.0": 1,
    "trainer-v2.2.1": 2,
    "trainer-v2.3.0": 3,
    "jobset-v0.8.2": 0,
    "jobset-v0.10.1": 1,
    "jobset-v0.11.0": 2,
    "jobset-v0.12.0": 3,
    "kueue-v0.19.2": 3,
    "mpi-operator-v0.8.0": 3,
    "pipelines-2.17.0": 3,
    "scheduler-plugins-v0.34.7": 3,
    "training-operator-v1.9.4": 3,
    "volcano-v1.14.0": 3,
}
LIMITS = {"enum", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
LIMITS |= {"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"}
STRUCTURE = {"type", "properties", "items", "additionalProperties", "required", "default", "format", "nullable"}
EXTENSIONS = ("int-or-string", "list-type", "list-map-keys", "map-type", "preserve-unknown-fields", "validations")
UNDERSTOOD = LIMITS | STRUCTURE | {"description", "anyOf"} | {f"x-kubernetes-{name}" for name in EXTENSIONS}


def declared(schema):
    """The facts of one place in a CRD. This shares no code with the product's own reading of CRDs."""
    assert schema.keys() <= UNDERSTOOD
    limits = {keyword: schema[keyword] for keyword in LIMITS & schema.keys()}
    kind = schema.get("type", "any")
    if schema.get("x-kubernetes-int-or-string"):
        kind = "quantity" if limits.pop("pattern", None) else "int-or-string"
    rules = [validation["rule"] for validation in schema.get("x-kubernetes-validations", ())]
    is_immutable = any(rule.replace(" ", "") == "self==oldSelf" for rule in rules)
    return {
        "type": kind,
        "format": schema.get("format", "int64" if kind == "integer" else ""),
        "fields": sorted(schema.get("properties", ())),
        "required": sorted(schema.get("required", ())),
        "default": schema.get("default"),
        "nullable": schema.get("nullable", False),
        "limits": limits,
        "keys": schema.get("x-kubernetes-list-map-keys", []),
        "set": schema.get("x-kubernetes-list-type") == "set",
        "atomic": schema.get("x-kubernetes-map-type") == "atomic",
        "open": kind == "object" and schema.get("x-kubernetes-preserve-unknown-fields", False),
        "immutable": is_immutable,
        "has rules": any("oldSelf" not in rule for rule in rules),
        "has transitions": sum("oldSelf" in rule for rule in rules) > is_immutable,
    }


def tabled(node):
    return {
        "type": node.type,
        "format": "" if node.type == "quantity" else node.format,
        "fields": sorted(node.fields),
        "required": sorted(node.required),
        "default": node.default,
        "nullable": node.nullable,
        "limits": node.limits or {},
        "keys": list(node.list_keys),
        "set": node.unique,
        "atomic": node.atomic,
        "open": node.open,
        "immutable": node.immutable,
        "has rules": bool(node.rules),
        "has transitions": bool(node.transitions),
    }


def differences(schema, node, path, is_replaced=False):
    theirs, ours = declared(schema), tabled(node)
    if not path:
        theirs["has rules"] = False  # they are about the name, which is checked with the metadata
    if theirs["has rules"] and node.items and node.items.rules:
        ours["has rules"] = True  # a rule about all items is written for one
    if is_replaced:
        del theirs["atomic"]  # an item of a list without keys is never merged
    for fact in theirs:
        if theirs[fact] != ours[fact]:
            if fact == "fields":
                theirs[fact], ours[fact] = set(theirs[fact]) - set(ours[fact]), set(ours[fact]) - set(theirs[fact])
            yield f"{path} ({node.name}): {fact} is {theirs[fact]} in the CRD, and {ours[fact]} in the table"
    for name, field in schema.get("properties", {}).items():
        if name in node.fields and (path or name not in ("metadata", "status")):
            yield from differences(field, node.fields[name], f"{path}.{name}")
    for keyword, inner in (("items", node.items), ("additionalProperties", node.values)):
        if keyword in schema:
            found = differences(
                schema[keyword], inner or Node("any"), f"{path}[]", keyword == "items" and not node.list_keys
            )
            moved = f"{path}[] ({inner and inner.name}): has rules is False"
            yield from (line for line in found if not (theirs["has rules"] and line.startswith(moved)))


def crds_in(folder):
    for file in sorted(needs.shared("upstream", "crds", folder).glob("*.yaml.gz")):
        yield from filter(None, yaml.load_all(gzip.decompress(file.read_bytes()), yaml.CSafeLoader))


@pytest.mark.parametrize("folder", FOLDERS)
def test_tables_have_exactly_the_facts_of_the_real_crds(folder):
    schemas = schemas_for(NEWEST_KUBERNETES, Version(2, FOLDERS[folder]))
    found, compared = [], 0
    for spec in (crd["spec"] for crd in crds_in(folder)):
        for version in spec["versions"]:
            kind = schemas.kind(f"{spec['group']}/{version['name']}", spec["names"]["kind"])
            assert (kind.plural, kind.namespaced) == (spec["names"]["plural"], spec["scope"] == "Namespaced")
            found += (kind.kind + line for line in differences(version["schema"]["openAPIV3Schema"], kind.root, ""))
            compared += 1
    assert compared
    assert not found, "\n".join(found)


def test_the_comparison_notices_another_release():
    (crd,) = (crd for crd in crds_in("trainer-v2.3.0") if crd["spec"]["names"]["kind"] == "TrainJob")
    older = schemas_for(NEWEST_KUBERNETES, Version(2, 2)).kind("trainer.kubeflow.org/v1alpha1", "TrainJob")
    found = "\n".join(differences(crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"], older.root, ""))
    assert "terminationGracePeriodSeconds" in found
    assert ".spec.trainer.args[] (): limits" in found
    assert "storageUri (): has rules" in found


@pytest.mark.parametrize("minor", range(29, 38))
def test_every_type_of_a_release_can_be_loaded(minor):
    seen = set()
    pending = [kind.root for kind in schemas_for(Version(1, minor), Version(2, minor % 4)).kinds()]
    while pending:
        node = pending.pop()
        if node and node not in seen:
            seen.add(node)
            pending += [*node.fields.values(), node.items, node.values]
    assert {"PodSpec", "TrainJobSpec", "ClusterQueueSpec", "ExperimentSpec"} <= {node.name for node in seen}
