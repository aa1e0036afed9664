"""Runs the CEL rules of a supplied CRD. CEL itself is imported only when an object reaches such a rule."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, Path, dig
from trainops._findings import NotChecked
from trainops._regex.pattern import pattern_problem
from trainops._schema.breach import Breach
from trainops._schema.nodes import Kind
from trainops._schema.updates import is_unchanged, values_with_old


def validation_results(
    kind: Kind, new: Json, old: Json | None, flawed: list[Path], ratchets: bool
) -> Iterator[Breach | NotChecked]:
    """Both versions are as stored. A value with a flaw in it is left alone, since its rules would only echo that."""
    for node, value, old_value, path in values_with_old(kind.root, new, old):
        pattern = dig(node.limits, "pattern")
        if pattern and pattern_problem(pattern):
            yield NotChecked(f"the pattern `{pattern}` of {kind.kind}", "trainops cannot read it")
        if not node.validations or any(flaw_path[: len(path)] == path for flaw_path in flawed):
            continue
        from trainops._schema.crd_cel_rules import rule_results

        is_excused = ratchets and old is not None and is_unchanged(kind.root, new, old, path)
        yield from rule_results(kind, node, value, old_value, path, is_excused)
