"""One kustomization by itself."""

from __future__ import annotations

import os
import posixpath

from trainops._compose.composer import Composer, Composition, Options
from trainops._documents.files import WorkTree
from trainops._documents.parsed_files import Library
from trainops._findings import UsageError
from trainops._k8s.versions import Version
from trainops._schema.catalog import DEFAULT_TRAINER, NEWEST_KUBERNETES, schemas_for


def build(
    folder: str,
    kubernetes: Version | None = None,
    trainer: Version | None = None,
    restrict_loads: bool | None = None,
    fallback: bool = False,
) -> tuple[Library, Composition]:
    """A patch that matches nothing is among the findings, as a warning. Raises UsageError."""
    if not os.path.exists(folder):
        raise UsageError(f"`{folder}` does not exist")
    if not os.path.isdir(folder):
        raise UsageError(f"`{folder}` is a file; name the folder of a kustomization")
    library = Library(WorkTree(os.curdir, confined=False))
    schemas = schemas_for(kubernetes or NEWEST_KUBERNETES, trainer or DEFAULT_TRAINER)
    options = Options(fallback=fallback, restrict_loads=restrict_loads is not False)
    composition = Composer(library, schemas, options).build(posixpath.normpath(folder.replace(os.sep, "/")))
    unmatched = (finding._replace(severity="warning") for finding in composition.unmatched)
    return library, composition._replace(findings=(*composition.findings, *unmatched))
