"""The annotations by which an object tells Argo CD how to treat it."""

from __future__ import annotations

from trainops._documents.paths import Path
from trainops._documents.resources import Resource

SYNC_OPTIONS = "argocd.argoproj.io/sync-options"
COMPARE_OPTIONS = "argocd.argoproj.io/compare-options"
HOOK = "argocd.argoproj.io/hook"


def annotation_path(name: str) -> Path:
    return ("metadata", "annotations", name)


def annotation_items(resource: Resource, annotation: str) -> list[str]:
    """The items of a comma-separated annotation."""
    text = resource.annotations.get(annotation)
    if not isinstance(text, str):
        return []
    return [item.strip() for item in text.split(",") if item.strip()]


def is_skipped(resource: Resource) -> bool:
    """Whether Argo CD neither applies nor prunes the object, for as long as it is in Git."""
    return "Skip" in annotation_items(resource, HOOK)


def is_recreated_by_sync(resource: Resource) -> bool:
    """Whether Argo CD applies the object by deleting it and creating it again."""
    return {"Force=true", "Replace=true"} <= set(annotation_items(resource, SYNC_OPTIONS))
