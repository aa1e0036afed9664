"""What is wrong with a value, in the user's terms, before it is tied to an object."""

from __future__ import annotations

from typing import NamedTuple

from trainops._documents.paths import Path
from trainops._documents.resources import Fault, Resource


class Breach(NamedTuple):
    rule: str
    message: str
    help: str
    path: Path = ()  # below the value that was checked
    on_key: bool = False

    def as_fault(self, resource: Resource, above: Path = ()) -> Fault:
        """`above` is where the checked value lies in `resource`."""
        path = (*above, *self.path)
        return Fault(self.message, self.help, resource, path, self.rule, "rejected", on_key=self.on_key)
