"""Writes the built-in schema tables: published packages give the fields, and schema_supplement/ the rest.

A table maps `table.Type` to its fields, and kinds.json maps each apiVersion to its kinds. An entry is a type, a map of
facts, or, where releases differ, a list of `[first, last, entry]` in which an empty bound is open.

  type         string, byte, date-time, int32, int64, number, boolean, int-or-string, quantity, any, object (holds
               anything), empty (declares nothing), a type's name, `[]` and a type (a list), `{}` and a type (a map)
  required, default, immutable
  limits       OpenAPI's keywords: enum, pattern, minimum, maxLength and the like
  keys, set    what tells the items of a list apart
  atomic       a map that server-side apply replaces whole
  patchKey, patchMerges    how a strategic merge treats it
  rules        names of functions that _schema/builtin_cel/__init__.py lists
  transitions  likewise, of functions that compare a value with its earlier self
  each         facts about each item of a list or value of a map
  inCrd        facts that hold only where a CRD embeds this Kubernetes type

A supplement writes `limits` beside the other facts, and may follow a field or kind with the releases that it speaks
of (`image 2.2-`, `labels -2.1`). Its entries add to the package's in order; `null` removes one.
"""

import argparse
import itertools
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import yaml
from schema_sources import PYTHON_TYPES, SPECIAL_TYPES, client_models, kubernetes_definitions, wheel

SUPPLEMENTS = Path(__file__).with_name("schema_supplement")
DATA = Path(__file__).parents[1] / "generator/trainops/_schema/data"
BASIC_TYPES = {*SPECIAL_TYPES.values(), *PYTHON_TYPES.values(), "int64", "byte", "empty"}
LIMITS = {"enum", "pattern", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"}
LIMITS |= {"minProperties", "maxProperties"}
ENVELOPE = ("apiVersion", "kind", "metadata")
METADATA_TYPES = {"meta.embedded.ObjectMeta", "meta.v1.ObjectMeta"}  # every kind needs these, and none names them


def numbers(release: str) -> tuple[int, ...]:
    return tuple(map(int, release.split(".")))


def name_in_release(key: str, release: str) -> str | None:
    """The name in a supplement's key, such as `image 2.2-`; None if the key speaks of other releases."""
    name, _, span = key.rpartition(" ")
    if span[0] not in "-0123456789":
        return key
    first, dash, last = span.partition("-")
    if not dash:
        last = first
    if numbers(first or release) <= numbers(release) <= numbers(last or release):
        return name
    return None


def supplemented(entries: dict, additions: dict, release: str) -> dict:
    result = dict(entries)
    for key, facts in additions.items():
        name = name_in_release(key, release)
        if name is None:
            continue
        if facts is None:
            result.pop(name, None)
        elif isinstance(facts, str):
            result[name] = {**result.get(name, {}), "type": facts}
        else:
            result[name] = {**result.get(name, {}), **facts}
    return result


def qualified(type_name: str, table: str) -> str:
    """`[]Trainer` as `[]trainer.Trainer`."""
    name = type_name.lstrip("[]{}")
    if name in BASIC_TYPES or "." in name:
        return type_name
    return f"{type_name.removesuffix(name)}{table}.{name}"


def compact(facts: dict, table: str) -> dict | str:
    """Facts as a table holds them: nothing that goes without saying, limits apart, and the type's name in full."""
    kept: dict = {}
    for key, value in facts.items():
        if key in LIMITS:
            kept.setdefault("limits", {})[key] = value
        elif not value and key not in ("default", "enforced"):
            continue
        elif key in ("rules", "transitions"):
            kept[key] = [f"{table}.{rule}" for rule in value]
        elif key == "each":
            kept[key] = compact(value, table)
        elif key == "type":
            kept[key] = qualified(value, table)
        else:
            kept[key] = value
    if list(kept) == ["type"]:
        return kept["type"]
    return kept


def across(by_release: dict[str, dict]) -> dict:
    """One entry per name, with variants where the releases differ."""
    merged = {}
    for name in sorted(set().union(*by_release.values())):
        variants = list(variants_of(name, by_release))
        first, last, facts = variants[0]
        merged[name] = variants if first or last else facts
    return merged


def variants_of(name: str, by_release: dict[str, dict]) -> Iterator[list]:
    """`[first, last, entry]` for each run of releases that agree. A bound at the oldest or newest is left open."""
    releases = list(by_release)
    for facts, run in itertools.groupby(releases, lambda release: by_release[release].get(name)):
        if facts is None:
            continue
        span = list(run)
        first, last = span[0], span[-1]
        if first == releases[0]:
            first = ""
        if last == releases[-1]:
            last = ""
        yield [first, last, facts]


def published(supplement: dict, release: str, wheels: Path) -> tuple[dict, dict]:
    """The types and kinds in a release's package, if it has one."""
    requirement = supplement["releases"][release]
    if not requirement:
        return {}, {}
    package = wheel(requirement, wheels)
    if "models" in supplement:
        return client_models(package, supplement["models"]), {}
    return kubernetes_definitions(package, release)


def without_envelope(fields: dict) -> dict:
    """A kind's own fields. Nobody applies a status, so its types are left out."""
    own = {name: facts for name, facts in fields.items() if name not in ENVELOPE}
    if "status" in own:
        own["status"] = {"type": "any"}
    return own


def read_release(table: str, supplement: dict, release: str, wheels: Path) -> tuple[dict, dict]:
    """The types and kinds of one release of a product."""
    types, kinds = published(supplement, release, wheels)
    for name, fields in supplement["types"].items():
        types[name] = supplemented(types.get(name, {}), fields, release)
    kinds = supplemented(kinds, supplement.get("kinds", {}), release)
    for key, facts in kinds.items():
        _, kind = key.split()
        facts = {"type": kind, "plural": plural(kind), **facts}
        if "kubernetes" in supplement:
            facts.setdefault("kubernetes", supplement["kubernetes"][release])
        kinds[key] = compact(facts, table)
        if facts["type"] not in supplement.get("embedded", ()):
            types[facts["type"]] = without_envelope(types[facts["type"]])
    compacted = {}
    for name, fields in types.items():
        if name not in BASIC_TYPES:
            compacted[qualified(name, table)] = {field: compact(facts, table) for field, facts in fields.items()}
    return compacted, kinds


def plural(kind: str) -> str:
    name = kind.lower()
    if name.endswith("ss"):
        return f"{name}es"
    if name.endswith("s"):
        return name
    if name.endswith("y"):
        return f"{name[:-1]}ies"
    return f"{name}s"


def named_types(entry: list | dict | str) -> set[str]:
    if isinstance(entry, list):
        return set().union(*(named_types(facts) for _, _, facts in entry))
    if isinstance(entry, dict):
        return named_types(entry["type"])
    return {entry.lstrip("[]{}")} - BASIC_TYPES


def add_kinds(index: dict, supplement: dict, kinds: dict) -> None:
    for key, entry in kinds.items():
        api_version, kind = key.split()
        group = api_version.rpartition("/")[0]
        index["kinds"].setdefault(api_version, {})[kind] = entry
        index["products"][group] = supplement["product"]
        index["namespaced"].setdefault(group, {})[kind] = kind not in supplement.get("clusterScoped", ())
    for group, scopes in supplement.get("namespacedWithoutSchema", {}).items():
        index["namespaced"].setdefault(group, {}).update(scopes)


def make_tables(wheels: Path) -> dict[str, dict]:
    index: dict = {"kinds": {}, "products": {}, "namespaced": {}}
    types, products = {}, {}
    wanted = set(METADATA_TYPES)
    for file in sorted(SUPPLEMENTS.glob("*.yaml")):
        supplement = yaml.safe_load(file.read_text())
        types_in, kinds_in = {}, {}
        for release in supplement["releases"]:
            types_in[release], kinds_in[release] = read_release(file.stem, supplement, release, wheels)
        for name in set().union(*types_in.values()):
            types[name] = across({release: found[name] for release, found in types_in.items() if name in found})
            products[name.partition(".")[0]] = supplement["product"]
        kinds = across(kinds_in)
        add_kinds(index, supplement, kinds)
        wanted.update(*map(named_types, kinds.values()))
    # Only the types that some kind can reach are kept.
    tables = {"kinds": index}
    while wanted:
        name = wanted.pop()
        prefix = name.partition(".")[0]
        table = tables.setdefault(prefix, {"product": products[prefix], "types": {}})["types"]
        if name not in table:
            table[name] = types[name]
            wanted.update(*map(named_types, types[name].values()))
    return tables


def as_text(value: object, depth: int = 2) -> str:
    """JSON with a line per type, so that a change to a table can be reviewed."""
    if depth == 0 or not isinstance(value, dict):
        return json.dumps(value, separators=(",", ":"), sort_keys=True)
    return "{\n" + ",\n".join(f'"{key}":{as_text(value[key], depth - 1)}' for key in sorted(value)) + "\n}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--wheels", type=Path, help="keep the downloaded packages in this folder, and reuse them")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a table would change")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        tables = make_tables(arguments.wheels or Path(scratch))
    texts = {DATA / f"{name}.json": as_text(table) + "\n" for name, table in tables.items()}
    present = {file: file.read_text() for file in DATA.glob("*.json")}
    changed = sorted(file for file in texts.keys() | present.keys() if texts.get(file) != present.get(file))
    if arguments.check:
        for file in changed:
            print(f"{file.name} is out of date")
        return 1 if changed else 0
    for file in changed:
        print(f"{file.name} changed")
        if file in texts:
            file.write_text(texts[file])
        else:
            file.unlink()
    return 0


if __name__ == "__main__":
    sys.exit(main())
