"""The mounts and tolerations in a patch that Trainer's webhook refuses, where the release looks at them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from trainops._documents.paths import Json, Path
from trainops._documents.resources import Fault, Resource
from trainops._predict.trainer.patches import JobPatch
from trainops._text import all_quoted, did_you_mean

_OPERATORS = ("Equal", "Exists", "Lt", "Gt")
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


class _Problem(NamedTuple):
    field: str
    message: str
    remedy: str


def patched_pod_refusals(job: Resource, patch: JobPatch) -> Iterator[Fault]:
    for path, container in patch.containers():
        yield from _mount_refusals(job, container, path)
    for index, toleration in enumerate(patch.pod.get("tolerations", ())):
        for problem in (_operator_problem(toleration), _effect_problem(toleration)):
            if problem:
                path = (*patch.pod_path, "tolerations", index, problem.field)
                yield Fault(problem.message, problem.remedy, job, path, "invalid-scheduling", "rejected")


def _mount_refusals(job: Resource, container: Json, path: Path) -> Iterator[Fault]:
    folders = set()
    for index, mount in enumerate(container.get("volumeMounts", ())):
        folder = mount["mountPath"]
        at = (*path, "volumeMounts", index, "mountPath")
        if not folder:
            yield Fault("`mountPath` is empty", "name the folder to mount it at", job, at, "invalid-mount", "rejected")
        elif folder in folders:
            message = f"two volumes are mounted at `{folder}`"
            yield Fault(message, "give each its own `mountPath`", job, at, "invalid-mount", "rejected")
        folders.add(folder)


def _operator_problem(toleration: Json) -> _Problem | None:
    operator = toleration.get("operator") or "Equal"
    if operator not in _OPERATORS:
        return _unknown_word("operator", operator, _OPERATORS)
    if operator == "Exists" and toleration.get("value"):
        remedy = "remove `value`, or write `operator: Equal`"
        return _Problem("value", "a toleration with `Exists` may not have a `value`", remedy)
    if operator != "Exists" and not toleration.get("key"):
        remedy = "add a `key`; to tolerate every taint, write only `operator: Exists`"
        return _Problem("operator", "a toleration without a `key` must have the operator `Exists`", remedy)
    return None


def _effect_problem(toleration: Json) -> _Problem | None:
    effect = toleration.get("effect")
    if effect and effect not in _EFFECTS:
        return _unknown_word("effect", effect, _EFFECTS)
    if "tolerationSeconds" in toleration and effect != "NoExecute":
        remedy = "remove `tolerationSeconds`, or write `effect: NoExecute`"
        return _Problem("effect", "`tolerationSeconds` needs the effect `NoExecute`", remedy)
    return None


def _unknown_word(field: str, word: str, known: tuple[str, ...]) -> _Problem:
    remedy = did_you_mean(word, known, f"write {all_quoted(known)}")
    return _Problem(field, f"a toleration has no {field} `{word}`", remedy)
