"""A Kubernetes object, and a fault in one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from trainops._documents.origins import origin_at
from trainops._documents.paths import Json, Path, map_at
from trainops._findings import Outcome, Position, Severity


class Identity(NamedTuple):
    """What makes an object unique on a cluster. `namespace` is empty for a cluster-scoped one."""

    group: str
    kind: str
    namespace: str
    name: str

    @property
    def group_kind(self) -> tuple[str, str]:
        return self.group, self.kind


class Resource(NamedTuple):
    """An object. `body` is plain and never mutated; `trace()` replays its making, to give the body with origins."""

    body: Json
    trace: Callable[[], Json]
    group: str
    kind: str
    namespace: str
    name: str

    @property
    def identity(self) -> Identity:
        # This takes half the time of `Identity(...)`.
        return tuple.__new__(Identity, (self.group, self.kind, self.namespace, self.name))

    @property
    def group_kind(self) -> tuple[str, str]:
        return self.group, self.kind

    @property
    def title(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def spec(self) -> Json:
        spec = self.body.get("spec")
        if isinstance(spec, dict):
            return spec
        return {}

    @property
    def labels(self) -> Json:
        return map_at(self.body, "metadata", "labels")

    @property
    def annotations(self) -> Json:
        return map_at(self.body, "metadata", "annotations")

    def position(self, path: Path = (), on_key: bool = False) -> Position | None:
        """Where a person set the value at `path`. This replays, so ask only when there is something to report."""
        origin = origin_at(self.trace(), path, on_key)
        if origin is None:
            return None
        return origin.position


def resource(body: Json, trace: Callable[[], Json]) -> Resource:
    """Wrap a body. An object that has only `generateName` goes by that."""
    metadata = map_at(body, "metadata")
    group = _text(body.get("apiVersion")).rpartition("/")[0]
    name = _text(metadata.get("name") or metadata.get("generateName"))
    return Resource(body, trace, group, _text(body.get("kind")), _text(metadata.get("namespace")), name)


def _text(value: Any) -> str:
    if value is None:
        return ""
    return f"{value}"


class Fault(NamedTuple):
    """A finding that is not yet placed: it names a path in an object, and the pipeline works out the line.

    `message` states the fault in the user's terms and `help` the remedy. Both start in lower case and have no full
    stop. Neither names the object, so that one cause inherited by many objects groups into one finding.
    """

    message: str
    help: str
    subject: Resource  # a user's object, or a predicted one whose values trace back to the user's files
    path: Path = ()
    rule: str = ""  # a rule function leaves this out
    outcome: Outcome = None
    severity: Severity | None = None  # None: the rule's own
    on_key: bool = False  # the key is at fault, not its value
    policy: str | None = None  # the admission policy that it comes from
    line: int | None = None  # within the script at `path`, from 0
