"""The objects in a file of `resources`."""

from __future__ import annotations

from trainops._compose.budget import size_of
from trainops._compose.build import Build
from trainops._compose.kfp import is_compiled_pipeline, wrap_pipeline
from trainops._compose.log import finding
from trainops._compose.objects import Entry
from trainops._compose.transformers.patches import with_text_annotations
from trainops._documents.manifests import flatten, objects_of
from trainops._documents.paths import dig, map_at


def add_file(build: Build, path: str) -> None:
    """Raises Unreadable or InputError."""
    documents = build.documents(path)
    build.grow(size_of(documents))
    if "${matrix." in build.library.text(path):
        build.log.may_have_placeholders = True
    if is_compiled_pipeline(documents):
        for body in wrap_pipeline(documents):
            build.add(Entry(body, build.objects.identify(body), {"path": path}, hashed=body["kind"] != "Pipeline"))
        return
    bodies = list(flatten(documents))
    if not all(_is_typed(body) for body in bodies):
        objects_of(lambda traced: build.library.tracing.load(path).documents, path)  # says what is wrong, and where
    for body in bodies:
        id = build.objects.identify(body)
        if id.name and not isinstance(body["metadata"]["name"], dict | list):
            build.add(Entry(with_text_annotations(body), id, {"path": path}))
            continue
        generated = map_at(body, "metadata").get("generateName")
        help = "add it"
        if generated:
            help = "write `name` for `generateName`: a synced object needs a fixed one"
        build.report(finding("not-an-object", f"this `{id.kind}` has no `metadata.name`", help, generated or body))


def _is_typed(body: object) -> bool:
    return all(isinstance(value := dig(body, key), str) and value for key in ("apiVersion", "kind"))
