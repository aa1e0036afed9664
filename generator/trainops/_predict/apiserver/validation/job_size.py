"""A Job's counts, with the server's defaults."""

from __future__ import annotations

from trainops._documents.paths import Json


def completions(spec: Json) -> int | None:
    """None for a work queue, which has `parallelism` alone."""
    count: int | None = spec.get("completions")
    if count is None and spec.get("parallelism") is None:
        return 1
    return count


def parallelism(spec: Json) -> int:
    count: int | None = spec.get("parallelism")
    return 1 if count is None else count


def pods_at_once(spec: Json) -> int:
    total = completions(spec)
    if total is None:
        return parallelism(spec)
    return min(parallelism(spec), total)
