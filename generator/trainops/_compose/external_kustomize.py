"""Hands one kustomization to the kustomize program, for a project that has opted in."""

from __future__ import annotations

import os
import subprocess
import tempfile

from trainops._compose.build import Build
from trainops._compose.kustomization import Kustomization, find_kustomization, read_kustomization
from trainops._compose.log import Log, refuse
from trainops._compose.objects import Entry, Objects
from trainops._documents.files import Files, Unreadable, WorkTree, join
from trainops._documents.manifests import objects_of
from trainops._documents.origins import Origin, with_origin
from trainops._documents.paths import Json
from trainops._documents.reader import parse_embedded
from trainops._findings import Position

_SECONDS = 300
_FOLDER_LISTS = ("resources", "components", "generators", "transformers", "validators")


def build_with_program(build: Build, kustomization: Kustomization, site: Position, outputs: dict[str, str]) -> None:
    """Start `build` afresh with what the program prints. Every value is blamed on the line that needed it."""
    folder = kustomization.folder
    abandoned = build.log
    build.log = Log()
    build.log.folders = abandoned.folders
    build.log.files = abandoned.files
    build.objects = Objects(build.schemas)
    _note_sources(build, kustomization)
    if build.log.failed:
        return
    marker = with_origin("", Origin(site))
    with build.applying(marker):
        if folder not in outputs:
            outputs[folder] = _run(build, folder, site)
        traced = with_origin(outputs[folder], Origin(site))
        documents: list[Json] = build.own(parse_embedded(traced, site.file, "server").documents)
        for printed in objects_of(lambda _: documents, site.file):
            build.add(Entry(printed.body, build.objects.identify(printed.body), {"path": kustomization.file}))


def _note_sources(build: Build, outermost: Kustomization) -> None:
    """Record the files of every local base, and report a base outside the project: the program would read it."""
    files, pending, seen = build.library.files, [outermost], {outermost.folder}
    for folder, _, settings in pending:
        build.log.files |= dict.fromkeys(files.walk(folder, ("",)))
        for name in (name for key in _FOLDER_LISTS for name in settings.get(key) or ()):
            if "\n" in name or ":" in name:  # inline, or remote
                continue
            with build.applying(name):
                path = files.resolve(join(folder, f"{name}"))
                if path not in seen and files.kind(path) == "folder":
                    seen.add(path)
                    pending.append(read_kustomization(build.library, path, find_kustomization(build.library, path)))


def _run(build: Build, folder: str, site: Position) -> str:
    files = build.library.files
    if isinstance(files, WorkTree):
        return _run_in(build, files.root, folder, site)
    with tempfile.TemporaryDirectory(prefix="trainops-") as root:
        _write_out(files, ".", root)
        return _run_in(build, root, folder, site)


def _write_out(files: Files, folder: str, root: str) -> None:
    """A git revision has no folder on disk."""
    os.makedirs(os.path.join(root, folder), exist_ok=True)
    for name, entry in files.entries(folder).items():
        path = join(folder, name)
        try:
            if entry == "folder":
                _write_out(files, path, root)
            elif entry == "link":
                os.symlink(os.path.join(root, files.resolve(path)), os.path.join(root, path))
            else:
                content = files.read(path)
                with open(os.path.join(root, path), "wb") as file:
                    file.write(content)
                os.chmod(file.name, 0o700)  # it may be a plugin
        except Unreadable:
            continue  # the program will say so, if it needs that file


def _run_in(build: Build, root: str, folder: str, site: Position) -> str:
    command = ["kustomize", "build"]
    if not build.options.restrict_loads:
        command += ["--load-restrictor", "LoadRestrictionsNone"]
    command += [*build.options.fallback_arguments, os.path.join(root, folder)]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=_SECONDS)
    except OSError as error:
        message = f"this needs the kustomize program, which does not start: {error.strerror}"
        refuse("needs-kustomize", message, "install kustomize 5, and put it on PATH", site)
    except subprocess.TimeoutExpired:
        refuse("needs-kustomize", f"kustomize did not finish in {_SECONDS} seconds", "run it by hand to see why", site)
    if done.returncode:
        lines = done.stderr.decode(errors="replace").replace(root + os.sep, "").splitlines()
        reason = " ".join(line for line in lines if not line.startswith("# Warning")).removeprefix("Error: ")
        help = "flags such as --enable-helm go in `kustomize.arguments`; a RuntimePatch belongs in an outer overlay"
        refuse("needs-kustomize", f"kustomize could not build `{folder}`: {reason[:1000]}", help, site)
    return done.stdout.decode(errors="replace")
