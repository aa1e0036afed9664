"""The cases of a PolicyTest: reading them, and the outcome of each."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from trainops._documents.files import Unreadable, join
from trainops._documents.manifests import objects_of, read_objects
from trainops._documents.parsed_files import Library
from trainops._documents.paths import Path, dig, list_at, spell
from trainops._documents.resources import Identity, Resource
from trainops._findings import Finding, InputError, Position
from trainops._policy.vap.evaluate import Decision, decide
from trainops._policy.vap.model import Policy
from trainops._policy.vap.request import Request
from trainops._predict.model.admission_context import AdmissionContext
from trainops._schema.catalog import Schemas

_GRAVEST_FIRST = ("error", "fail", "warn", "unknown", "pass", "skip")


class Case(NamedTuple):
    name: str
    position: Position  # of its `expect`
    expect: str
    message: str
    subject: Resource
    previous: Resource | None
    given: dict[Identity, Resource]
    is_deletion: bool


class Outcome(NamedTuple):
    result: str  # what a case can expect, or `unknown`
    messages: tuple[str, ...]

    def meets(self, case: Case) -> bool:
        if self.result != case.expect:
            return False
        return not case.message or any(case.message in message for message in self.messages)


def read_cases(test: Resource, library: Library, normalize: Callable[[Resource], Resource]) -> Iterator[Case]:
    """`test` must fit its shape. `normalize` gives an object its namespace. Raises InputError."""

    def objects(*path: str | int) -> list[Resource]:
        return list(map(normalize, _objects(test, path, library)))

    def listed(*path: str | int) -> dict[Identity, Resource]:
        indexes = range(len(list_at(test.body, *path)))
        return {found.identity: found for index in indexes for found in objects(*path, index)}

    def single(*path: str | int) -> Resource:
        found = objects(*path)
        if len(found) != 1:
            raise bad_test(test, path, f"the file holds {len(found)} objects", "keep one, and list the rest in `given`")
        return found[0]

    if not test.body["cases"]:
        raise bad_test(test, ("cases",), "the test has no cases", "add one that passes and one that fails")
    shared = listed("given")
    for index, case in enumerate(test.body["cases"]):
        written = [key for key in ("object", "oldObject") if case.get(key) is not None]
        if not written:
            help = "add it; or, for a deletion, an `oldObject` alone"
            raise bad_test(test, ("cases", index), "the case has no `object`", help)
        subject, *previous = (single("cases", index, key) for key in written)
        yield Case(
            name=f"{case['name']}",
            position=_position(test, ("cases", index, "expect")),
            expect=case["expect"],
            message=f"{case.get('message') or ''}",
            subject=subject,
            previous=next(iter(previous), None),
            given=shared | listed("cases", index, "given"),
            is_deletion="object" not in written,
        )


def outcome(
    policy: Policy, beside: Iterable[Resource], case: Case, made: Iterable[Resource], schemas: Schemas
) -> Outcome:
    """The gravest result on the case's object and on what is `made` of it. The cluster holds only what is given."""

    def listing(group: str, kind: str, namespace: str | None) -> list[Resource]:
        return [
            given for given in case.given.values() if given.group_kind == (group, kind) and given.namespace == namespace
        ]

    context = AdmissionContext(schemas, case.given.get, listing, sees_all=lambda group, kind, namespace: True)
    requests = [Request(case.subject, context._replace(previous=case.previous), case.is_deletion)]
    requests += (Request(resource, context) for resource in made)
    # A case may try other parameters than the project's.
    replaced = {(given.group_kind, given.name) for given in case.given}
    params = [other for other in beside if (other.group_kind, other.name) not in replaced]
    messages: dict[str, list[str]] = {"skip": []}
    for request in requests:
        for decision in decide(policy, request, params):
            messages.setdefault(_result_of(decision), []).append(decision.message)
    gravest = min(messages, key=_GRAVEST_FIRST.index)
    return Outcome(gravest, tuple(dict.fromkeys(filter(None, messages[gravest]))))


def _result_of(decision: Decision) -> str:
    if decision.result != "violation":
        return decision.result
    return "fail" if decision.denies else "warn"


def bad_test(test: Resource, path: Path, message: str, help: str) -> InputError:
    return InputError(Finding("invalid-policy", message, help, _position(test, path), field=spell(path)))


def _position(test: Resource, path: Path) -> Position:
    return test.position(path) or Position("policies")


def _objects(test: Resource, path: Path, library: Library) -> list[Resource]:
    """Those written at `path`, or in the file that it names."""
    given = dig(test.body, *path)
    file = _position(test, path).file
    if not isinstance(given, str):
        return objects_of(lambda traced: [dig(test.trace(), *path) if traced else given], file)
    try:
        return read_objects(library, join(posixpath.dirname(file), given))
    except Unreadable as error:
        raise InputError(Finding(error.rule, error.problem, error.help, _position(test, path))) from None
