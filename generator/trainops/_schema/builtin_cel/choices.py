"""Fields of which an object must have exactly one."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json
from trainops._schema.breach import Breach


def exactly_one(value: Json, what: str, fields: tuple[str, ...], example: str) -> Iterator[Breach]:
    """`what` names the object in a sentence, and `example` is a field to add if it has none."""
    chosen = [field for field in value if field in fields]
    message = f"{what} needs exactly one of {' and '.join(f'`{field}`' for field in fields)}"
    if not chosen:
        yield Breach("missing-field", message, f"add one, such as `{example}`", on_key=True)
    elif len(chosen) > 1:
        yield Breach("conflicting-fields", message, f"remove `{chosen[0]}` or `{chosen[1]}`", (chosen[1],), on_key=True)
