"""Finding and reading a kustomization file."""

from __future__ import annotations

from typing import NamedTuple

from trainops._compose.config_schemas import KUSTOMIZATION, checked
from trainops._compose.log import bad_setting, refuse
from trainops._documents.files import Unreadable, join
from trainops._documents.origins import position_of
from trainops._documents.parsed_files import Library
from trainops._documents.paths import Json
from trainops._documents.reader import parse
from trainops._findings import Position
from trainops._text import nearest

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_API_VERSIONS = {"Kustomization": "kustomize.config.k8s.io/v1beta1", "Component": "kustomize.config.k8s.io/v1alpha1"}
_RENAMED = {"bases": "resources", "imageTags": "images"}


class Kustomization(NamedTuple):
    folder: str
    file: str
    settings: Json  # traced, and of the right shape

    @property
    def is_component(self) -> bool:
        return self.settings.get("kind") == "Component"


def find_kustomization(library: Library, folder: str) -> str:
    """Raises Unreadable or InputError."""
    files = library.files
    kind = files.kind(folder)
    if kind is None:
        raise files.missing(folder)
    if kind != "folder":
        raise Unreadable(f"`{folder}` is a file", "name its folder")
    entries = files.entries(folder)
    present = [join(folder, name) for name in FILE_NAMES if name in entries]
    if not present:
        help = "add one, or list the folder's files one by one"
        if near := nearest(FILE_NAMES[0], entries):
            help = f"rename `{near}` to `{FILE_NAMES[0]}`"
        raise Unreadable(f"`{folder}` has no {FILE_NAMES[0]}", help, "missing-file")
    if len(present) > 1:
        bad_setting(f"`{present[0]}` is already this folder's kustomization", "keep one", Position(present[1]))
    return present[0]


def read_kustomization(library: Library, folder: str, file: str) -> Kustomization:
    """Raises Unreadable or InputError."""
    # kustomize reads this file, unlike the ones that it names, as YAML 1.1.
    documents = parse(library.text(file), file, "server", traced=True).documents
    if len(documents) > 1:
        at = position_of(documents[1]) or Position(file)
        bad_setting("a kustomization is one document", "move this to a file, and list that", at)
    settings = checked(next(iter(documents), {}), KUSTOMIZATION, "kustomization", file)
    if all(value is None for key, value in settings.items() if key not in ("apiVersion", "kind")):
        refuse("invalid-setting", "the kustomization is empty", "list its `resources`, or `[]`", Position(file))
    wanted = _API_VERSIONS[settings.get("kind") or "Kustomization"]
    if (given := settings.get("apiVersion")) and given != wanted:
        bad_setting(f"`{given}` is not the apiVersion of this kind", f"write `{wanted}`", given)
    for old, new in _RENAMED.items():
        if settings.get(old):
            settings = {**settings, new: [*(settings.get(new) or ()), *settings[old]]}
    return Kustomization(folder, file, settings)
