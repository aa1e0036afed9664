"""The files that `init` lays out: this repository's own project, and a few extras for a repository of one's own.

The build runs this module too, so it imports nothing of ours.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

SHIPPED = "shipped"
WORKFLOW = ".github/workflows/trainops.yaml"
_HERE = os.path.dirname(os.path.abspath(__file__))
_FOLDERS = ("base", "clusters", "overlays", "policies", "runtimes")
# What the minimal project takes from the full one, and where that has it. The rest is under minimal/.
_FROM_FULL = {
    "trainops.yaml": "trainops.yaml",
    "policies/platform.yaml": "policies/platform.yaml",
    "overlays/platform/runtime.yaml": "runtimes/torch/runtime.yaml",
    "overlays/sandbox/kustomization.yaml": "overlays/sandbox/kustomization.yaml",
    "overlays/sandbox/code.yaml": "overlays/sandbox/code.yaml",
    "overlays/sandbox/train.py": "overlays/sandbox/train.py",
}
_CODEOWNERS = ".github/CODEOWNERS"


class Layout(NamedTuple):
    """Each file's path in a new project, and where it is now."""

    project: dict[str, str]
    extras: dict[str, str]  # a repository may have its own of these already


def project_files(root: str) -> list[str]:
    return ["trainops.yaml", *(path for folder in _FOLDERS for path in _below(root, folder))]


def full_layout() -> Layout:
    root = os.path.join(_HERE, SHIPPED)
    if not os.path.isdir(root):  # this is a checkout
        root = os.path.join(_HERE, *[os.pardir] * 3)
    return Layout({path: os.path.join(root, path) for path in project_files(root)}, _templates("extras"))


def minimal_layout() -> Layout:
    full = full_layout()
    project = _templates("minimal") | {path: full.project[source] for path, source in _FROM_FULL.items()}
    extras = {path: full.extras[path] for path in (".gitattributes", WORKFLOW)}
    extras[_CODEOWNERS] = project.pop(_CODEOWNERS)
    return Layout(project, extras)


def _templates(folder: str) -> dict[str, str]:
    """Packaging leaves out hidden files, so `dot-` stands for the dot; and `.txt` hides a file from our own tools."""
    return {
        path.removeprefix(f"{folder}/").replace("dot-", ".").removesuffix(".txt"): os.path.join(_HERE, path)
        for path in _below(_HERE, folder)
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
