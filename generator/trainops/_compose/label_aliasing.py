"""A label that kustomize adds to several places of an object is one value there: change one, and all change.

Repositories depend on this without knowing, and a selector that came out differently could not be applied.
"""

from __future__ import annotations

from trainops._compose import costs
from trainops._compose.build import Build
from trainops._documents.paths import Json, Path, dig, put, spell


def new_links(body: Json, maps: list[Path], keys: Json) -> tuple[tuple[Path, ...], ...]:
    """For `keys` that are about to be set in `maps`."""
    groups = (tuple((*path, f"{key}") for path in maps if dig(body, *path, key) is None) for key in keys)
    return tuple(group for group in groups if len(group) > 1)


def follow_links(build: Build, slot: int, body: Json) -> Json:
    """The slot's next `body`, in which whatever is linked to a changed value has changed too."""
    entry = build.objects.slots[slot]
    if not entry.links:
        return body
    links = []
    for group in entry.links:
        build.work(costs.PATH_STEP * len(group))
        remaining = tuple(path for path in group if isinstance(dig(body, *path), str))
        if changed := [path for path in remaining if dig(body, *path) != dig(entry.body, *path)]:
            body = _set_all(build, body, remaining, dig(body, *changed[0]))
        links.append(remaining)
    build.objects.set(slot, entry._replace(links=tuple(links)))
    return body


def _set_all(build: Build, body: Json, paths: tuple[Path, ...], value: str) -> Json:
    for path in paths:
        if dig(body, *path) != value:
            message = f"as in kustomize, this also changes `{spell(path)}`, which an earlier step set with it"
            build.warn("misapplied-setting", message, "use another key, or change it with a JSON patch", value)
            body = put(body, path, value)
    return body
