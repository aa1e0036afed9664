"""Whether the platform or a team set a value. Asking replays the object, so rules ask only about suspects."""

from __future__ import annotations

from collections.abc import Sequence

from trainops._findings import Position
from trainops._predict.model.cluster_view import ClusterView
from trainops._project import config_schemas as shapes

PLATFORM_FOLDERS = ("base", "runtimes")
FOLDERS_OPTION = shapes.listing("Folders that only the platform can edit. Default: base and runtimes.")


def is_platforms(view: ClusterView, position: Position | None, folders: Sequence[str], chosen: bool = True) -> bool:
    """`chosen`: a component in those folders counts even if the team picked it, and the cluster's file did not."""
    if position is None:
        return True  # a default, which nobody set
    overlay = view.overlay
    if overlay and any(_below(position.file, granted) is not None for granted in overlay.components):
        return True
    rests = (rest for folder in folders if (rest := _below(position.file, folder)) is not None)
    return any(chosen or "components" not in rest.split("/")[:-1] for rest in rests)


def _below(file: str, folder: str) -> str | None:
    prefix = f"{folder.removeprefix('./').rstrip('/')}/"
    return file.removeprefix(prefix) if file.startswith(prefix) else None
