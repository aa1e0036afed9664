"""Names of generated files: portable to every file system, and distinct even where case is ignored."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from trainops._documents.resources import Identity
from trainops._project.model import Destination

_LONGEST = 100
_LONGEST_QUALIFIER = 63
_RESERVED_ON_WINDOWS = r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)"


@lru_cache(maxsize=256)
def portable(text: str, longest: int = _LONGEST, allowed: str = "-a-z0-9.") -> str:
    """`text` if it is safe as a name. Otherwise what is safe of it, and a hash that keeps it distinct."""
    safe = re.sub(f"[^{allowed}]+", "-", text.lower()).strip("-.")
    if safe == text and safe and len(safe) <= longest and not re.match(_RESERVED_ON_WINDOWS, safe):
        return safe
    import hashlib
    import unicodedata

    # macOS may hand back an accented folder name decomposed.
    composed = unicodedata.normalize("NFC", text)
    if composed != text:
        return portable(composed, longest, allowed)
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
    return f"{safe.replace('.', '-')[: longest - 9].rstrip('-')}-{digest}".lstrip("-")


def overlay_folder(output: str, destination: Destination) -> str:
    return f"{output}/clusters/{portable(destination.cluster)}/{portable(destination.overlay)}"


def argocd_file(output: str, destination: Destination, kind: str) -> str:
    return f"{output}/argocd/{kind.lower()}-{portable(destination.cluster)}_{portable(destination.overlay)}.yaml"


def file_stem(identity: Identity) -> str:
    """The start of an object's file name: all that stands before a `_` or the suffix."""
    return portable(f"{identity.kind.lower()}-{identity.name}")


def file_names(identities: Sequence[Identity]) -> list[str]:
    """`<kind>-<name>.yaml`, with the namespace, and then a hash of the whole identity, only where two would clash."""
    names = list(map(file_stem, identities))
    names = _qualified(names, [identity.namespace or "cluster" for identity in identities])
    names = _qualified(names, ["/".join(identity) for identity in identities])
    return [f"{name}.yaml" for name in names]


def _qualified(names: list[str], qualifiers: list[str]) -> list[str]:
    uses = Counter(names)
    distinct = []
    for name, qualifier in zip(names, qualifiers, strict=True):
        if uses[name] > 1:
            name = f"{name}_{portable(qualifier, _LONGEST_QUALIFIER)}"
        distinct.append(name)
    return distinct
