"""Fuzzes one of our parsers with atheris: python scripts/fuzz.py TARGET [CORPUS] [-max_total_time=SECONDS]."""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["trainops"]):
    import trainops
    from trainops._compose import composer  # noqa: F401
    from trainops._documents.origins import plain
    from trainops._documents.reader import parse
    from trainops._documents.syntax import decode
    from trainops._documents.writer import dump
    from trainops._findings import InputError
    from trainops._k8s.images import parse_image
    from trainops._k8s.quantities import parse_quantity
    from trainops._k8s.selectors import parse_selector, selects

POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "a", "annotations": {"a.b/c": '{"a": [1, {"b": null}]}'}},
    "spec": {"containers": [{"name": "a", "args": ["a", 1, None, []], "env": [{"name": "a"}]}], "a": None},
}


def loader(data: bytes) -> None:
    """Input is refused with a place, or else reads the same traced, and the same again once written."""
    for dialect in ("kustomize", "server"):
        try:
            text = decode(data, "a.yaml")
            documents = parse(text, "a.yaml", dialect).documents
        except InputError as error:
            assert error.findings[0].position.line > 0
            continue
        assert plain(parse(text, "a.yaml", dialect, traced=True).documents) == documents
        for document in documents:
            assert parse(dump(document), "b.yaml", "server").documents == [document]


def field_paths(data: bytes) -> None:
    """The three path languages of a kustomization."""
    text, target = data[1:].decode(errors="ignore"), {"kind": "Pod"}
    operations = [[{"op": op, "path": text, "value": 1}] for op in ("add", "replace", "test")]
    operations += [[{"op": "remove", "path": text}], [{"op": "move", "from": text, "path": "/spec/b"}]]
    choices = [
        *({"patches": [{"target": target, "patch": json.dumps(each)}]} for each in operations),
        {"labels": [{"pairs": {"a": "b"}, "fields": [{"path": text, "create": True}]}]},
        {"replacements": [{"source": target | {"fieldPath": text}, "targets": [{"select": target}]}]},
        *(
            {
                "replacements": [
                    {"source": target, "targets": [{"select": target, "fieldPaths": [text], "options": how}]}
                ]
            }
            for how in ({}, {"create": True}, {"delimiter": ":", "index": 1})
        ),
    ]
    kustomization = {"resources": ["pod.json"], **choices[sum(data[:1]) % len(choices)]}
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(trainops.Error):
        Path(folder, "pod.json").write_text(json.dumps(POD))
        Path(folder, "kustomization.yaml").write_text(json.dumps(kustomization))
        trainops.build(folder)


def selectors(data: bytes) -> None:
    try:
        requirements = parse_selector(data.decode(errors="ignore"))
    except ValueError as error:
        assert "`" in str(error)
        return
    selects(requirements, {"a": "1", "b": ""})


def quantities(data: bytes) -> None:
    if quantity := parse_quantity(data.decode(errors="ignore")):
        again = parse_quantity(str(quantity))
        assert again and again.nanos == quantity.nanos


def images(data: bytes) -> None:
    image = parse_image(data.decode(errors="ignore"))
    assert parse_image(image.full_name + ":1").full_name == image.full_name


TARGETS = {target.__name__: target for target in (loader, field_paths, selectors, quantities, images)}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"{__doc__}\nTargets: {', '.join(TARGETS)}")
    atheris.Setup([sys.argv[0], *sys.argv[2:]], TARGETS[sys.argv[1]])
    atheris.Fuzz()
