"""The files that `init` lays out: this repository's own project, and a few extras for a repository of one's own.

The build runs this module too, so it imports nothing of ours.
"""

from __future__ import annotations

import os
from collections.abc import Iterator

SHIPPED = "shipped"
_HERE = os.path.dirname(os.path.abspath(__file__))
_FOLDERS = ("base", "clusters", "overlays", "policies", "runtimes")


def project_files(root: str) -> list[str]:
    return ["trainops.yaml", *(path for folder in _FOLDERS for path in _below(root, folder))]


def starter_project() -> dict[str, str]:
    """Each file's path in a new project, and where it is now."""
    shipped = os.path.join(_HERE, SHIPPED)
    root = shipped if os.path.isdir(shipped) else os.path.join(_HERE, *[os.pardir] * 3)
    return {path: os.path.join(root, path) for path in project_files(root)}


def starter_extras() -> dict[str, str]:
    """Packaging leaves out hidden files, so `dot-` stands for the dot; and `.txt` hides a file from our own tools."""
    paths = _below(_HERE, "extras")
    return {
        path.removeprefix("extras/").replace("dot-", ".").removesuffix(".txt"): os.path.join(_HERE, path)
        for path in paths
    }


def _below(root: str, folder: str) -> Iterator[str]:
    for name in sorted(os.listdir(os.path.join(root, folder))):
        path = f"{folder}/{name}"
        if name.startswith(".") or name == "__pycache__":
            continue
        if os.path.isdir(os.path.join(root, path)):
            yield from _below(root, path)
        else:
            yield path
