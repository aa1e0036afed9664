"""Releases of Kubernetes, Trainer and Kueue."""

from __future__ import annotations

import re
from typing import NamedTuple

_VERSION = r"v?(?P<major>[0-9]{1,4})\.(?P<minor>[0-9]{1,4})(?:\.(?P<patch>[0-9]{1,9}))?(?:[-+][-+.\w]*)?"


class Version(NamedTuple):
    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


def parse_version(text: str) -> Version | None:
    """Accepts `1.34`, `v1.34.3` and `v1.33.2-eks-1a2b`."""
    match = re.fullmatch(_VERSION, text.strip())
    if match is None:
        return None
    return Version(int(match["major"]), int(match["minor"]))


def parse_patch(text: str) -> int | None:
    """The third number, which matters only for Kueue."""
    match = re.fullmatch(_VERSION, text.strip())
    if match is None or match["patch"] is None:
        return None
    return int(match["patch"])
