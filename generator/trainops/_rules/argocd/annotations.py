"""Argo CD's annotations on an object."""

from __future__ import annotations

from trainops._documents.paths import Path
from trainops._documents.resources import Resource

SYNC_OPTIONS = "argocd.argoproj.io/sync-options"
HOOK = "argocd.argoproj.io/hook"


def annotation_path(name: str) -> Path:
    return ("metadata", "annotations", name)


def listed(resource: Resource, annotation: str) -> list[str]:
    """The items of a comma-separated annotation."""
    text = resource.annotations.get(annotation)
    return [item.strip() for item in text.split(",") if item.strip()] if isinstance(text, str) else []
