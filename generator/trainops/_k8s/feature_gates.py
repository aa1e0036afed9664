"""The value of a controller's `--feature-gates` flag."""

from __future__ import annotations

from collections.abc import Mapping

_SWITCHES = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


def parse_gates(text: str) -> dict[str, bool]:
    """`A=true,B=false`. A name by itself is on. Raises ValueError."""
    gates = {}
    for entry in text.split(","):
        name, has_switch, switch = (part.strip() for part in entry.partition("="))
        if has_switch and (not name or switch.lower() not in _SWITCHES):
            raise ValueError(f"`{entry}` is not a feature gate; write NAME, NAME=true or NAME=false")
        if name:
            gates[name] = not has_switch or _SWITCHES[switch.lower()]
    return gates


def gates_turned_on(gates: Mapping[str, object]) -> frozenset[str]:
    return frozenset(name for name, is_on in gates.items() if is_on is True)
