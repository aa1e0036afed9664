"""Releases of Kubernetes, Trainer and Kueue. Only major and minor matter."""

from __future__ import annotations

import re
from typing import NamedTuple


class Version(NamedTuple):
    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


def parse_version(text: str) -> Version | None:
    """Accepts `1.34`, `v1.34.3` and `v1.33.2-eks-1a2b`."""
    match = re.fullmatch(r"v?([0-9]{1,4})\.([0-9]{1,4})(?:\.[0-9]+)?(?:[-+][-+.\w]*)?", text.strip())
    if match is None:
        return None
    return Version(int(match[1]), int(match[2]))
