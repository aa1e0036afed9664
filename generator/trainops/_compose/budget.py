"""What one build may spend. Objects share memory, so a small tree can describe more than could ever be written out."""

from __future__ import annotations

from typing import Any, Literal

from trainops._compose import costs
from trainops._compose.log import TooMuch
from trainops._documents import limits
from trainops._findings import Position

Cost = Literal["kustomizations", "values", "copies", "work", "patterns"]
_REFUSALS: dict[Cost, tuple[str, str]] = {
    "kustomizations": ("the build applies more than {:,} kustomizations", "list each base and component fewer times"),
    "values": ("the build's objects hold more than {:,} values", "split the overlay, or repeat less"),
    "copies": ("the build copies more than {:,} values", "copy less"),
    "work": ("the build takes more than {:,} steps", "split the overlay, or aim each patch at fewer objects"),
    "patterns": ("the patterns in this build's targets take too long to match", "select by exact name or by label"),
}


class Budget:
    def __init__(self) -> None:
        self.limits: dict[Cost, int] = {
            "kustomizations": limits.KUSTOMIZATIONS_PER_BUILD,
            "values": limits.VALUES_PER_BUILD,
            "copies": limits.COPIED_NODES,
            "work": limits.WORK_PER_BUILD,
            "patterns": limits.PATTERN_WORK,
        }
        self.left = dict(self.limits)

    def spend(self, cost: Cost, amount: int, at: Position) -> None:
        """Raises TooMuch."""
        self.left[cost] = left = self.left[cost] - amount
        if left < 0:
            message, help = _REFUSALS[cost]
            raise TooMuch(message.format(self.limits[cost]), help, at)

    def spent_since(self, left: dict[Cost, int]) -> dict[Cost, int]:
        return {cost: left[cost] - now for cost, now in self.left.items()}

    def pay(self, bill: dict[Cost, int]) -> bool:
        """All of it, or nothing."""
        left = self.left
        affordable = all(left[cost] >= amount for cost, amount in bill.items())
        if affordable:
            self.left = {cost: left[cost] - amount for cost, amount in bill.items()}
        return affordable


def size_of(value: Any) -> int:
    """The number of values in it. Long text counts as several."""
    values, characters = [value], 0
    for part in values:
        if isinstance(part, str):
            characters += len(part)
        elif isinstance(part, dict):
            values += part.values()
            characters += len("".join(part))
        elif isinstance(part, list):
            values += part
    return len(values) + characters // costs.CHARACTERS_PER_VALUE
