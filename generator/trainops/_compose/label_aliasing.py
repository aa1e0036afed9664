"""A label that kustomize adds to several places of an object is one value there: change one, and all change.

Repositories depend on this without knowing, and a selector that came out differently could not be applied.
"""

from __future__ import annotations

from trainops._compose.build import Build
from trainops._documents.paths import Json, Path, dig, put, spell


def new_links(body: Json, maps: list[Path], keys: Json) -> tuple[tuple[Path, ...], ...]:
    """For `keys` that are about to be set in `maps`."""
    groups = (tuple((*path, f"{key}") for path in maps if dig(body, *path, key) is None) for key in keys)
    return tuple(group for group in groups if len(group) > 1)


def follow_links(build: Build, slot: int, body: Json) -> Json:
    """The slot's next `body`, in which whatever is linked to a changed value has changed too."""
    entry, links = build.objects.slots[slot], []
    for group in entry.links:
        build.spend("work", 3 * len(group))
        group = tuple(path for path in group if isinstance(dig(body, *path), str))
        changed = next((path for path in group if dig(body, *path) != dig(entry.body, *path)), None)
        value = dig(body, *changed) if changed else None
        for path in group if changed else ():
            if dig(body, *path) != value:
                message = f"as in kustomize, this also changes `{spell(path)}`, which an earlier step set with it"
                build.warn("misapplied-setting", message, "use another key, or change it with a JSON patch", value)
                body = put(body, path, value)
        links.append(group)
    if links:
        build.objects.set(slot, entry._replace(links=tuple(links)))
    return body
