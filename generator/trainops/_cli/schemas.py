"""Write JSON Schemas for editors, and an `openapi` file with which stock kustomize merges custom kinds by key."""

from __future__ import annotations

import argparse
import json
import os

from trainops._cli import options
from trainops._documents.files import WorkTree
from trainops._documents.paths import Json, dig, map_at, replaced
from trainops._k8s.kinds import TRAINER
from trainops._k8s.pods import POD_SPEC
from trainops._project import config_schemas
from trainops._project.load import find_root, load_project
from trainops._schema.catalog import DEFAULT_TRAINER, NEWEST_KUBERNETES, Schemas, schemas_for
from trainops._schema.export import DIALECT, any_kind_schema, kind_schema, kustomize_openapi, patch_schema


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    export = actions.add_parser("export", help="write the files", description=__doc__)
    export.add_argument("folder", nargs="?", default="schemas", metavar="DIR", help="where to write (default: schemas)")
    options.add_releases(export)
    export.add_argument("--cluster", metavar="NAME", help="take the releases and CRDs of this cluster of the project")


def run(arguments: argparse.Namespace) -> int:
    files = _files(_chosen_schemas(arguments))
    for name, content in files.items():
        path = os.path.join(arguments.folder, *name.split("/"))
        os.makedirs(os.path.dirname(path) or os.curdir, exist_ok=True)
        with open(path, "w", encoding="utf-8", newline="\n") as file:
            file.write(json.dumps(content, separators=(",", ":"), sort_keys=True) + "\n")
    print(f"wrote {len(files)} files to {arguments.folder}")
    return 0


def _chosen_schemas(arguments: argparse.Namespace) -> Schemas:
    if arguments.cluster is None:
        return schemas_for(arguments.kubernetes or NEWEST_KUBERNETES, arguments.trainer or DEFAULT_TRAINER)
    cluster = load_project(WorkTree(find_root(arguments.project))).cluster_named(arguments.cluster)
    kubernetes = arguments.kubernetes or cluster.kubernetes
    trainer = arguments.trainer or cluster.trainer
    return schemas_for(kubernetes, trainer, cluster.kueue, cluster.crds)


def _files(schemas: Schemas) -> dict[str, Json]:
    kinds, own = list(schemas.kinds()), _own_shapes()
    own["RuntimePatch"] = _with_pod_fields(own["RuntimePatch"], schemas)
    files = {
        "objects.json": any_kind_schema(
            kinds, {(config_schemas.API_VERSION, kind): shape for kind, shape in own.items()}
        ),
        "kustomize-openapi.json": kustomize_openapi(kinds),
    }
    for name, shape in own.items():
        files[f"trainops/{name.lower()}_v1.json"] = {"$schema": DIALECT, "title": name, **shape}
    for kind in kinds:
        if kind.custom:
            files[f"{kind.group}/{kind.kind.lower()}_{kind.api_version.rpartition('/')[2]}.json"] = kind_schema(kind)
    return files


def _with_pod_fields(runtime_patch: Json, schemas: Schemas) -> Json:
    """All those of a runtime's pod, since a patch may be aimed at the runtime."""
    runtime = schemas.kind(f"{TRAINER}/v1alpha1", "TrainingRuntime")
    pod = runtime.root.at(("spec", "template", "spec", "replicatedJobs", 0, *POD_SPEC)) if runtime else None
    if pod is None:
        return runtime_patch
    path = ("properties", "pod", "properties", "spec")
    return replaced(runtime_patch, path, map_at(runtime_patch, *path) | patch_schema(pod))


def _own_shapes() -> dict[str, Json]:
    """The shapes of whole documents, by kind."""
    shapes = {}
    for shape in vars(config_schemas).values():
        kinds = dig(shape, "properties", "kind", "enum") if isinstance(shape, dict) else None
        if kinds:
            shapes[kinds[0]] = shape
    return shapes
