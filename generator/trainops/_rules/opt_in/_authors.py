"""Whether the platform or a team set a value. Asking replays the object, so rules ask only about suspects."""

from __future__ import annotations

from collections.abc import Sequence

from trainops._findings import Position
from trainops._predict.model.cluster_view import ClusterView
from trainops._project import config_schemas as shapes

PLATFORM_FOLDERS = ("base", "runtimes")
FOLDERS_OPTION = shapes.listing("Folders that only the platform can edit. Default: base and runtimes.")


def set_by_platform(
    view: ClusterView, position: Position | None, folders: Sequence[str], *, any_component: bool = True
) -> bool:
    """Without `any_component`, a component in those folders counts only if the cluster's file applies it."""
    if position is None:
        return True  # a default, which nobody set
    if view.overlay and any(position.file.startswith(_prefix(granted)) for granted in view.overlay.components):
        return True
    for prefix in map(_prefix, folders):
        if position.file.startswith(prefix):
            *subfolders, _ = position.file.removeprefix(prefix).split("/")
            if any_component or "components" not in subfolders:
                return True
    return False


def _prefix(folder: str) -> str:
    return f"{folder.removeprefix('./').rstrip('/')}/"
