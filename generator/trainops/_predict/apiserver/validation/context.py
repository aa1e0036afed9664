"""One look at an object: what is known of the cluster and of the pod, and the faults found so far."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from trainops._documents.paths import Json, Path
from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import Outcome
from trainops._k8s.versions import Version
from trainops._predict.apiserver.validation.features import NOT_YET, SINCE

T = TypeVar("T")
Find = Callable[[Identity], Resource | None]

_GRAVITY = {None: 0, "stuck": 1, "rejected": 2}


class _Surrounding(Generic[T]):
    """Something known of a value's surroundings. To read it is an event."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, review: ValidationContext, value: T) -> None:
        review.__dict__[self._name] = value

    def __get__(self, review: ValidationContext, owner: type) -> T:
        review.events += 1
        value: T = review.__dict__[self._name]
        return value


class ValidationContext:
    """`outcome` is what a fault means. A Job that is applied is rejected; one that a controller makes is stuck."""

    holder = _Surrounding[Resource]()
    find = _Surrounding[Find]()
    # The pod under review, for checks of its parts.
    is_pod = _Surrounding[bool]()  # a Pod itself, not a template
    spec = _Surrounding[Json]()
    labels = _Surrounding[set[str]]()
    volumes = _Surrounding[dict[str, Json]]()

    def __init__(self, holder: Resource, kubernetes: Version, outcome: Outcome, find: Find | None = None) -> None:
        self.events = 0  # a check that causes none found nothing, and would find nothing in any other pod
        self.holder = holder
        self.kubernetes = kubernetes
        self.outcome = outcome
        self.find = find or (lambda identity: None)
        self._faults: dict[Path, Fault] = {}
        self.rule = "invalid-object"
        self.is_pod, self.spec, self.labels, self.volumes = False, {}, set(), {}

    @property
    def faults(self) -> list[Fault]:
        return list(self._faults.values())

    def has(self, feature: str) -> bool:
        return self.kubernetes >= SINCE[feature]

    def refuse(self, path: Path, message: str, remedy: str, rule: str = "", on_key: bool = False) -> None:
        self._add(Fault(message, remedy, self.holder, path, rule or self.rule, self.outcome, on_key=on_key))

    @contextmanager
    def later(self, unless: bool = False) -> Iterator[None]:
        """For faults that a template may have, and that show only once a controller makes an object of it."""
        outcome = self.outcome
        self.outcome = outcome if unless or self.is_pod else "stuck"
        yield
        self.outcome = outcome

    def refuse_later(self, path: Path, message: str, remedy: str, rule: str = "") -> None:
        with self.later():
            self.refuse(path, message, remedy, rule)

    def dropped(self, path: Path, gate: str) -> None:
        """The server takes the field at `path` out without a word."""
        message = f"Kubernetes {self.kubernetes} ignores `{path[-1]}` unless the feature gate `{gate}` is on"
        default = "" if SINCE[gate] == NOT_YET else f" (it is on by default from {SINCE[gate]})"
        remedy = f"remove it, or waive this if the cluster has the gate{default}"
        self._add(Fault(message, remedy, self.holder, path, "disabled-feature", None, "warning", on_key=True))

    def _add(self, fault: Fault) -> None:
        """One place gets one fault: the first, unless a later one stops the object sooner."""
        self.events += 1
        earlier = self._faults.setdefault(fault.path, fault)
        if _GRAVITY[fault.outcome] > _GRAVITY[earlier.outcome]:
            self._faults[fault.path] = fault
