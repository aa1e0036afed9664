"""Lay out a project that generates cleanly: runtimes, a team base, policies, two clusters and four overlays."""

from __future__ import annotations

import argparse
import os
import shlex
import shutil

from trainops._findings import UsageError
from trainops._project.scaffold import starter_extras, starter_project
from trainops._text import counted, listed


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", metavar="DIR", help="default: the current folder")


def run(arguments: argparse.Namespace) -> int:
    root = os.path.normpath(os.path.join(arguments.project or os.curdir, arguments.folder or os.curdir))
    project, extras = starter_project(), starter_extras()
    if taken := [path for path in project if _is_taken(root, path)]:
        raise UsageError(f"{root} already has {listed(taken)}, and nothing was written; name a new folder")
    kept = [path for path in extras if _is_taken(root, path)]
    files = project | {path: source for path, source in extras.items() if path not in kept}
    for path, source in files.items():
        target = os.path.join(root, path)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        shutil.copyfile(source, target)
    print(f"laid out {counted(len(files), 'file')} in {root}" + (f"; kept your {', '.join(kept)}" if kept else ""))
    print(f"next: {'' if root == os.curdir else f'cd {shlex.quote(root)} && '}trainops generate")
    print("then set your repository in trainops.yaml, and your clusters in clusters/")
    return 0


def _is_taken(root: str, path: str) -> bool:
    """By the file itself, or by something other than a folder on the way to it."""
    folder = os.path.dirname(path)
    above = os.path.join(root, folder)
    blocked = bool(folder) and _is_taken(root, folder) and (os.path.islink(above) or not os.path.isdir(above))
    return blocked or os.path.lexists(os.path.join(root, path))
