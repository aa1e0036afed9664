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
  rules        names of functions in _schema/rules/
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
from pathlib import Path

import yaml
from schema_sources import PYTHON_TYPES, SPECIAL_TYPES, client_models, kubernetes_definitions, wheel

SUPPLEMENTS = Path(__file__).with_name("schema_supplement")
DATA = Path(__file__).parents[1] / "generator/trainops/_schema/data"
BASIC_TYPES = {*SPECIAL_TYPES.values(), *PYTHON_TYPES.values(), "int64", "byte", "empty"}
LIMITS = {"enum", "pattern", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"}
LIMITS |= {"minProperties", "maxProperties"}
ENVELOPE = ("apiVersion", "kind", "metadata")
EMBEDDED_METADATA = "meta.embedded.ObjectMeta"


def numbers(release: str) -> tuple[int, ...]:
    return tuple(map(int, release.split(".")))


def supplemented(entries: dict, additions: dict, release: str) -> dict:
    result = dict(entries)
    for key, facts in additions.items():
        name, _, span = key.rpartition(" ") if key.split()[-1][0] in "-0123456789" else (key, "", "-")
        first, last = span.split("-") if "-" in span else (span, span)
        if numbers(first or release) <= numbers(release) <= numbers(last or release):
            if facts is None:
                result.pop(name, None)
            else:
                result[name] = {**result.get(name, {}), **({"type": facts} if isinstance(facts, str) else facts)}
    return result


def compact(facts: dict, table: str) -> dict | str:
    """Facts as a table holds them: nothing that goes without saying, limits apart, and the type's name in full."""
    kept = {
        key: value for key, value in facts.items() if key not in LIMITS and (value or key in ("default", "enforced"))
    }
    if limits := {key: value for key, value in facts.items() if key in LIMITS}:
        kept["limits"] = limits
    for key in {"rules", "transitions"} & kept.keys():
        kept[key] = [f"{table}.{rule}" for rule in kept[key]]
    if "each" in kept:
        kept["each"] = compact(kept["each"], table)
    if "type" in kept and (name := kept["type"].lstrip("[]{}")) not in BASIC_TYPES and "." not in name:
        kept["type"] = f"{kept['type'].removesuffix(name)}{table}.{name}"
    return kept["type"] if list(kept) == ["type"] else kept


def across(by_release: dict[str, dict]) -> dict:
    """One entry per name, with variants where the releases differ."""
    releases, merged = list(by_release), {}
    for name in sorted(set().union(*by_release.values())):
        variants = []
        for facts, run in itertools.groupby(releases, lambda release, name=name: by_release[release].get(name)):
            span = list(run)
            if facts is not None:
                variants.append([span[0] * (span[0] != releases[0]), span[-1] * (span[-1] != releases[-1]), facts])
        merged[name] = variants[0][2] if variants[0][:2] == ["", ""] else variants
    return merged


def read_release(table: str, supplement: dict, release: str, wheels: Path) -> tuple[dict, dict]:
    """The types and kinds of one release of a product."""
    types, kinds = {}, {}
    if requirement := supplement["releases"][release]:
        package = wheel(requirement, wheels)
        if "models" in supplement:
            types = client_models(package, supplement["models"])
        else:
            types, kinds = kubernetes_definitions(package, release)
    for name, fields in supplement["types"].items():
        types[name] = supplemented(types.get(name, {}), fields, release)
    kinds = supplemented(kinds, supplement.get("kinds", {}), release)
    for key, facts in kinds.items():
        kind = key.split()[1]
        facts = {"type": kind, "plural": plural(kind), **facts}
        if "kubernetes" in supplement:
            facts.setdefault("kubernetes", supplement["kubernetes"][release])
        kinds[key] = compact(facts, table)
        if facts["type"] not in supplement.get("embedded", ()):
            fields = types[facts["type"]]
            unread = {"status": {"type": "any"}} if "status" in fields else {}
            types[facts["type"]] = {name: fields[name] for name in fields if name not in ENVELOPE} | unread
    return {
        name if "." in name else f"{table}.{name}": {field: compact(facts, table) for field, facts in fields.items()}
        for name, fields in types.items()
        if name not in BASIC_TYPES
    }, kinds


def plural(kind: str) -> str:
    name = kind.lower()
    if name.endswith("s"):
        return f"{name}es" if name.endswith("ss") else name
    return f"{name[:-1]}ies" if name.endswith("y") else f"{name}s"


def named_types(entry) -> set[str]:
    if isinstance(entry, list):
        return set().union(*(named_types(facts) for _, _, facts in entry))
    return {(entry if isinstance(entry, str) else entry["type"]).lstrip("[]{}")} - BASIC_TYPES


def make_tables(wheels: Path) -> dict[str, dict]:
    index: dict = {"kinds": {}, "products": {}, "namespaced": {}}
    types, products, wanted = {}, {}, {EMBEDDED_METADATA, "meta.v1.ObjectMeta"}
    for file in sorted(SUPPLEMENTS.glob("*.yaml")):
        supplement = yaml.safe_load(file.read_text())
        read = {release: read_release(file.stem, supplement, release, wheels) for release in supplement["releases"]}
        for name in set().union(*(found for found, _ in read.values())):
            types[name] = across({release: found[name] for release, (found, _) in read.items() if name in found})
            products[name.partition(".")[0]] = supplement["product"]
        for key, entry in across({release: kinds for release, (_, kinds) in read.items()}).items():
            api_version, kind = key.split()
            group = api_version.rpartition("/")[0]
            index["kinds"].setdefault(api_version, {})[kind] = entry
            index["products"][group] = supplement["product"]
            index["namespaced"].setdefault(group, {})[kind] = kind not in supplement.get("clusterScoped", ())
            wanted |= named_types(entry)
        for group, kinds in supplement.get("namespacedWithoutSchema", {}).items():
            index["namespaced"].setdefault(group, {}).update(kinds)
    tables = {"kinds": index}
    while wanted:
        name = wanted.pop()
        prefix = name.partition(".")[0]
        table = tables.setdefault(prefix, {"product": products[prefix], "types": {}})["types"]
        if name not in table:
            table[name] = types[name]
            wanted.update(*map(named_types, types[name].values()))
    return tables


def as_text(value, depth: int = 2) -> str:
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
    for file in changed:
        print(f"{file.name} {'is out of date' if arguments.check else 'changed'}")
        if arguments.check:
            continue
        if file in texts:
            file.write_text(texts[file])
        else:
            file.unlink()
    return int(arguments.check and bool(changed))


if __name__ == "__main__":
    sys.exit(main())
