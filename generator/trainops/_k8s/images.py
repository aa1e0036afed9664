"""Container image names, as written and as a container runtime reads them."""

from __future__ import annotations

from typing import NamedTuple

_HUB = "docker.io"


class Image(NamedTuple):
    """`name:tag@digest`. The name is as written: with or without a registry."""

    name: str
    tag: str = ""
    digest: str = ""

    def __str__(self) -> str:
        return self.name + (f":{self.tag}" if self.tag else "") + (f"@{self.digest}" if self.digest else "")

    @property
    def full_name(self) -> str:
        """With the registry that it is pulled from: `ubuntu` is `docker.io/library/ubuntu`."""
        registry, repository = split_registry(self.name)
        official = registry == _HUB and "/" not in repository
        return f"{registry}/{'library/' if official else ''}{repository}"


def parse_image(text: str) -> Image:
    """Splits any text, well-formed or not, so that a name with a placeholder in it can still be judged."""
    rest, _, digest = text.partition("@")
    name, colon, tag = rest.rpartition(":")
    return Image(name, tag, digest) if colon and "/" not in tag else Image(rest, "", digest)


def split_registry(name: str) -> tuple[str, str]:
    """The registry and the rest. What precedes the first slash is a registry only if it looks like a host."""
    first, slash, rest = name.partition("/")
    if not slash or not ("." in first or ":" in first or first == "localhost" or first != first.lower()):
        return _HUB, name
    host = first.lower() if "." in first or ":" in first else first  # a bare word is a host only by its capitals
    return (_HUB if host == f"index.{_HUB}" else host), rest
