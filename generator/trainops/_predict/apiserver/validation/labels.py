"""Labels, annotations and selectors inside a spec. An object's own metadata is the schema's to check."""

from __future__ import annotations

from trainops._documents.paths import Json, Path
from trainops._k8s import names
from trainops._predict.apiserver.validation.combinators import as_rule, each, one_of, record, refuse_missing
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.syntax import LABEL_VALUE, QUALIFIED

_ANNOTATION_BYTES = 256 * 1024
_KEY_REMEDY = "write it as `name` or `example.com/name`"
_STANDARD_FINALIZERS = ("kubernetes", "orphan", "foregroundDeletion")


def nulls_as_empty(values: Json) -> dict[str, str]:
    """A map of text, as Go decodes it."""
    return {key: value or "" for key, value in values.items()}


def label_map(context: ValidationContext, values: Json, path: Path) -> None:
    for key, value in values.items():
        if problem := names.qualified_name_problem(key):
            context.refuse((*path, key), f"the label key `{key}` {problem}", _KEY_REMEDY, on_key=True)
        elif problem := names.label_value_problem(value or ""):
            remedy = "change it; only an annotation may hold any text"
            context.refuse((*path, key), f"the value of the label `{key}` {problem}", remedy)


def annotation_map(context: ValidationContext, values: Json, path: Path) -> None:
    total = 0
    for key, value in values.items():
        total += len(key) + len((value or "").encode(errors="replace"))
        if problem := names.qualified_name_problem(key.lower()):
            context.refuse((*path, key), f"the annotation key `{key}` {problem}", _KEY_REMEDY, on_key=True)
    if total > _ANNOTATION_BYTES:
        message = f"annotations may have {_ANNOTATION_BYTES} bytes in all, and have {total}"
        largest = max(values, key=lambda key: len(values[key] or ""))
        context.refuse((*path, largest), message, "move the text to a ConfigMap", on_key=True)


def finalizer(context: ValidationContext, name: str | None, path: Path) -> None:
    QUALIFIED(context, name, path)
    if name and "/" not in name and name not in _STANDARD_FINALIZERS:
        context.refuse(path, f"the finalizer `{name}` has no domain", f"write it as `example.com/{name}`")


def values_fit_operator(context: ValidationContext, requirement: Json, path: Path) -> None:
    operator, values = requirement.get("operator"), requirement.get("values")
    if operator in ("In", "NotIn") and not values:
        refuse_missing(context, path, "values", f", which `{operator}` needs")
    elif operator in ("Exists", "DoesNotExist") and values:
        context.refuse((*path, "values"), f"`{operator}` takes no `values`", "remove them, or write `In` or `NotIn`")


METADATA = as_rule("invalid-metadata", record({"labels": label_map, "annotations": annotation_map}))
FINALIZERS = as_rule("invalid-metadata", record({"finalizers": each(finalizer)}))
_REQUIREMENT = record(
    {"key": QUALIFIED, "operator": one_of("In", "NotIn", "Exists", "DoesNotExist"), "values": each(LABEL_VALUE)},
    values_fit_operator,
    required=("key", "operator"),
)
SELECTOR = record({"matchLabels": label_map, "matchExpressions": each(_REQUIREMENT)})
