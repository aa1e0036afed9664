"""Environment variables, and the downward API that volumes share with them."""

from __future__ import annotations

from trainops._documents.paths import Json, Path
from trainops._k8s import names
from trainops._k8s.quantities import parse_quantity
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import (
    KEEP_ONE,
    Check,
    choice,
    depending,
    each,
    gated,
    one_of,
    record,
    text,
    under,
)
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._text import all_quoted

_MEASURED = tuple(
    f"{side}.{name}" for side in ("limits", "requests") for name in ("cpu", "memory", "ephemeral-storage")
)
_BYTE_UNITS = ("1", *(f"1{unit}" for unit in "kMGTPE"), *(f"1{unit}i" for unit in "KMGTPE"))


def field_reference(*supported: str) -> Check:
    """A `fieldRef`. One label or annotation can always be read."""
    whole_field = one_of("metadata.name", "metadata.namespace", "metadata.uid", *supported)

    def field_path(review: ValidationContext, value: str, path: Path) -> None:
        field, _, key = value.removesuffix("']").partition("['")
        if value.endswith("']") and field in ("metadata.labels", "metadata.annotations"):
            if problem := names.qualified_name_problem(key if field == "metadata.labels" else key.lower()):
                review.refuse(path, f"the key `{key}` in `fieldPath` {problem}", "correct it")
        elif value not in supported and value.startswith(("metadata.labels", "metadata.annotations")):
            remedy = "name one key in single quotes, as in `metadata.labels['app']`"
            review.refuse(path, f"`fieldPath` cannot be `{value}`", remedy)
        else:
            whole_field(review, "spec.nodeName" if value == "spec.host" else value, path)  # its old name

    return record({"apiVersion": one_of("v1"), "fieldPath": field_path}, required=("fieldPath",))


def _measure(review: ValidationContext, reference: Json, path: Path) -> None:
    resource = reference.get("resource")
    if not resource:
        return
    if not resource.startswith(("limits.hugepages-", "requests.hugepages-")):
        one_of(*_MEASURED)(review, resource, (*path, "resource"))
    divisor = parse_quantity(reference.get("divisor"))
    units = ("1", "1m") if resource.endswith(".cpu") else _BYTE_UNITS
    if divisor and divisor.nanos and str(divisor) not in units:
        review.refuse(
            (*path, "divisor"), f"`{resource}` cannot be divided by `{divisor}`", f"write {all_quoted(units)}"
        )


def resource_reference(*required: str) -> Check:
    return record({}, _measure, required=("resource", *required))


def _printable_problem(name: str) -> str | None:
    return None if name.isascii() and name.isprintable() and "=" not in name else "must be printable ASCII without `=`"


def _identifier_problem(name: str) -> str | None:
    return "cannot start with a digit" if name[:1].isdigit() else syntax.data_key_problem(name[:253])


def _one_value(review: ValidationContext, variable: Json, path: Path) -> None:
    if variable.get("value") and variable.get("valueFrom") is not None:
        message = f"the variable `{variable.get('name')}` has both `value` and `valueFrom`"
        review.refuse((*path, "valueFrom"), message, KEEP_ONE)


def _file_volume(review: ValidationContext, name: str, path: Path) -> None:
    volume = review.volumes.get(name)
    if volume is None:
        review.refuse(path, f"the pod has no volume `{name}`", "add it as an `emptyDir`", "unknown-volume")
    elif any(source is not None for key, source in volume.items() if key not in ("name", "emptyDir")):
        review.refuse(path, f"variables can be read only from an `emptyDir`, and `{name}` is none", "use an `emptyDir`")


_NAME = depending("RelaxedEnvironmentVariableValidation", text(_printable_problem), text(_identifier_problem))
_KEY = record({"name": syntax.SUBDOMAIN, "key": syntax.DATA_KEY}, required=("name", "key"))
_FILE_KEY = record(
    {"key": text(_printable_problem), "volumeName": _file_volume, "path": text(syntax.backstep_problem)},
    required=("key", "volumeName", "path"),
)
_SOURCES = {
    "fieldRef": field_reference(
        "spec.nodeName", "spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs"
    ),
    "resourceFieldRef": resource_reference(),
    "configMapKeyRef": _KEY,
    "secretKeyRef": _KEY,
    "fileKeyRef": gated("EnvFiles", _FILE_KEY),
}
_VALUE_FROM = record(_SOURCES, choice(*_SOURCES, gates={"fileKeyRef": "EnvFiles"}))
_WHOLE = record({"name": text(syntax.name_prefix_problem)}, required=("name",))

ENV = under("invalid-env", each(record({"name": _NAME, "valueFrom": _VALUE_FROM}, _one_value, required=("name",))))
ENV_FROM = under(
    "invalid-env",
    each(record({"prefix": _NAME, "configMapRef": _WHOLE, "secretRef": _WHOLE}, choice("configMapRef", "secretRef"))),
)
