"""Container image names, as written and as a container runtime reads them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

_HUB = "docker.io"


class Image(NamedTuple):
    """`name:tag@digest`. The name is as written: with or without a registry."""

    name: str
    tag: str = ""
    digest: str = ""

    def __str__(self) -> str:
        text = self.name
        if self.tag:
            text += f":{self.tag}"
        if self.digest:
            text += f"@{self.digest}"
        return text

    @property
    def full_name(self) -> str:
        """With the registry that it is pulled from: `ubuntu` is `docker.io/library/ubuntu`."""
        registry, repository = split_registry(self.name)
        if registry == _HUB and "/" not in repository:
            return f"{registry}/library/{repository}"
        return f"{registry}/{repository}"


def parse_image(text: str) -> Image:
    """Splits any text, well-formed or not, so that a name with a placeholder in it can still be checked."""
    rest, _, digest = text.partition("@")
    name, colon, tag = rest.rpartition(":")
    if colon and "/" not in tag:
        return Image(name, tag, digest)
    return Image(rest, "", digest)  # a colon before a slash belongs to the registry's port


def split_registry(name: str) -> tuple[str, str]:
    """The registry and the rest. What precedes the first slash is a registry only if it looks like a host."""
    first, slash, rest = name.partition("/")
    if not slash:
        return _HUB, name
    if first.lower() == f"index.{_HUB}":
        return _HUB, rest
    if "." in first or ":" in first:
        return first.lower(), rest
    if first == "localhost" or first != first.lower():  # a repository's name has no capitals
        return first, rest
    return _HUB, name


def mirrored(text: str, mirrors: Iterable[tuple[str, str]]) -> str:
    """The image under the mirror of the longest prefix of its full name, if there is one."""
    if not text or text.startswith(("$", "{")):
        return text  # a placeholder, which may hold a registry of its own
    image = parse_image(text)
    name = image.full_name
    for prefix, mirror in sorted(mirrors, key=lambda pair: -len(pair[0])):
        if name == prefix or name.startswith(f"{prefix}/"):
            return f"{image._replace(name=mirror + name.removeprefix(prefix))}"
    return text
