"""The state of validating one object: what is known of the cluster and of the pod, and the faults found so far."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from trainops._documents.paths import Json, Path
from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import Outcome
from trainops._k8s.versions import Version
from trainops._predict.apiserver.validation.features import NOT_YET, SINCE

Find = Callable[[Identity], Resource | None]

_OUTCOME_RANK = {None: 0, "stuck": 1, "rejected": 2}


class ValidationContext:
    """`outcome` is what a fault means. A Job that is applied is rejected; one that a controller makes is stuck."""

    def __init__(self, holder: Resource, kubernetes: Version, outcome: Outcome, find: Find | None = None) -> None:
        self.holder = holder
        self.kubernetes = kubernetes
        self.outcome = outcome
        self.find: Find = find or (lambda identity: None)
        self.rule = "invalid-object"
        self._faults: dict[Path, Fault] = {}
        # The pod being validated, for the checks of its parts.
        self.is_pod = False  # a Pod itself, not a template
        self.spec: Json = {}
        self.labels: set[str] = set()
        self.volumes: dict[str, Json] = {}

    @property
    def faults(self) -> list[Fault]:
        return list(self._faults.values())

    def has_feature(self, feature: str) -> bool:
        return self.kubernetes >= SINCE[feature]

    def refuse(self, path: Path, message: str, remedy: str, rule: str = "", on_key: bool = False) -> None:
        self._add(Fault(message, remedy, self.holder, path, rule or self.rule, self.outcome, on_key=on_key))

    @contextmanager
    def later(self, unless: bool = False) -> Iterator[None]:
        """For faults that a template may have, and that show only once a controller makes an object of it."""
        outcome = self.outcome
        if not unless and not self.is_pod:
            self.outcome = "stuck"
        yield
        self.outcome = outcome

    def refuse_later(self, path: Path, message: str, remedy: str, rule: str = "") -> None:
        with self.later():
            self.refuse(path, message, remedy, rule)

    def dropped(self, path: Path, gate: str) -> None:
        """The server silently removes the field at `path`."""
        message = f"Kubernetes {self.kubernetes} ignores `{path[-1]}` unless the feature gate `{gate}` is on"
        remedy = "remove it, or waive this if the cluster has the gate"
        if SINCE[gate] != NOT_YET:
            remedy += f" (it is on by default from {SINCE[gate]})"
        self._add(Fault(message, remedy, self.holder, path, "disabled-feature", None, "warning", on_key=True))

    def _add(self, fault: Fault) -> None:
        """One place gets one fault: the first, unless a later one stops the object sooner."""
        earlier = self._faults.setdefault(fault.path, fault)
        if _OUTCOME_RANK[fault.outcome] > _OUTCOME_RANK[earlier.outcome]:
            self._faults[fault.path] = fault


def containers_of(spec: Json, path: Path = ()) -> Iterator[tuple[Json, Path]]:
    """Containers, then init containers, in the order in which the server validates them."""
    for field in ("containers", "initContainers"):
        for index, container in enumerate(spec.get(field) or ()):
            yield container or {}, (*path, field, index)
