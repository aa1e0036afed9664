"""Lay out a project that generates cleanly: runtimes, a team base, policies, two clusters and four overlays."""

from __future__ import annotations

import argparse
import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from trainops._findings import UsageError
from trainops._project.installation import Origin, installed_from
from trainops._project.scaffold import WORKFLOW, full_layout, minimal_layout
from trainops._text import counted, listed

# As the workflow's template has them.
_NO_ORIGIN = Origin("https://git.example.com/ml/trainops.git", "HEAD")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", metavar="DIR", help="default: the current folder")
    help = "only one cluster, one runtime, one team, and one job that trains on a laptop"
    parser.add_argument("--minimal", action="store_true", help=help)


def run(arguments: argparse.Namespace) -> int:
    root = os.path.normpath(os.path.join(arguments.project or os.curdir, arguments.folder or os.curdir))
    layout = full_layout()
    if arguments.minimal:
        layout = minimal_layout()
    taken = [path for path in layout.project if _is_taken(root, path)]
    if taken:
        raise UsageError(f"{root} already has {listed(taken)}, and nothing was written; name a new folder")
    kept = [path for path in layout.extras if _is_taken(root, path)]
    sources = layout.project | layout.extras
    files = {path: Path(source).read_bytes() for path, source in sources.items() if path not in kept}
    origin = installed_from()
    if origin and WORKFLOW in files:
        files[WORKFLOW] = _pinned(files[WORKFLOW], origin)
    for path, content in files.items():
        target = Path(root, path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)

    summary = f"laid out {counted(len(files), 'file')} in {root}"
    if kept:
        summary += f"; kept your {', '.join(kept)}"
    print(summary, *_next_steps(root, arguments.minimal), sep="\n")
    if WORKFLOW in files:
        print(_about_workflow(origin))
    return 0


def _pinned(workflow: bytes, origin: Origin) -> bytes:
    for placeholder, value in zip(_NO_ORIGIN, origin, strict=True):
        workflow = workflow.replace(json.dumps(placeholder).encode(), json.dumps(value).encode())
    return workflow


def _next_steps(root: str, minimal: bool) -> Iterator[str]:
    command = "trainops generate"
    if root != os.curdir:
        command = f"cd {shlex.quote(root)} && {command}"
    yield f"next: {command}"
    if minimal:
        yield "to train on this machine, with PyTorch installed: trainops run --job regression"
    yield "then set your repository in trainops.yaml, and your clusters in clusters/"


def _about_workflow(origin: Origin | None) -> str:
    if origin is None:
        return f"set TRAINOPS_URL and TRAINOPS_REF in {WORKFLOW}: pip does not know which commit this trainops is"
    if origin.is_local:
        return f"set TRAINOPS_URL in {WORKFLOW} to a repository that CI can reach and that has {origin.commit:.12}"
    return f"CI runs trainops {origin.commit:.12} from {origin.url}; if that is private, add the secret TRAINOPS_TOKEN"


def _is_taken(root: str, path: str) -> bool:
    """By the file itself, or by something other than a folder on the way to it."""
    folder = os.path.dirname(path)
    above = os.path.join(root, folder)
    blocked = bool(folder) and _is_taken(root, folder) and (os.path.islink(above) or not os.path.isdir(above))
    return blocked or os.path.lexists(os.path.join(root, path))
