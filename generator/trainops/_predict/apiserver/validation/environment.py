"""Environment variables, and the downward API that volumes share with them."""

from __future__ import annotations

from trainops._documents.paths import Json, Path
from trainops._k8s import names
from trainops._k8s.quantities import parse_quantity
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import (
    KEEP_ONE,
    Check,
    as_rule,
    by_feature,
    choice,
    each,
    gated,
    one_of,
    record,
    text,
)
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._text import all_quoted

_READABLE_RESOURCES = (
    "limits.cpu",
    "limits.memory",
    "limits.ephemeral-storage",
    "requests.cpu",
    "requests.memory",
    "requests.ephemeral-storage",
)
_BYTE_UNITS = ("1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei")


def field_reference(*supported: str) -> Check:
    """A `fieldRef`. One label or annotation can always be read."""
    whole_field = one_of("metadata.name", "metadata.namespace", "metadata.uid", *supported)

    def field_path(context: ValidationContext, value: str, path: Path) -> None:
        field, _, key = value.removesuffix("']").partition("['")
        if value.endswith("']") and field in ("metadata.labels", "metadata.annotations"):
            # The case of an annotation's key does not matter.
            compared = key if field == "metadata.labels" else key.lower()
            if problem := names.qualified_name_problem(compared):
                context.refuse(path, f"the key `{key}` in `fieldPath` {problem}", "correct it")
        elif value not in supported and value.startswith(("metadata.labels", "metadata.annotations")):
            remedy = "name one key in single quotes, as in `metadata.labels['app']`"
            context.refuse(path, f"`fieldPath` cannot be `{value}`", remedy)
        elif value == "spec.host":  # the old name of `spec.nodeName`
            whole_field(context, "spec.nodeName", path)
        else:
            whole_field(context, value, path)

    return record({"apiVersion": one_of("v1"), "fieldPath": field_path}, required=("fieldPath",))


def _resource_and_divisor(context: ValidationContext, reference: Json, path: Path) -> None:
    resource = reference.get("resource")
    if not resource:
        return
    if not resource.startswith(("limits.hugepages-", "requests.hugepages-")):
        one_of(*_READABLE_RESOURCES)(context, resource, (*path, "resource"))
    divisor = parse_quantity(reference.get("divisor"))
    units = ("1", "1m") if resource.endswith(".cpu") else _BYTE_UNITS
    if divisor and divisor.nanos and str(divisor) not in units:
        context.refuse(
            (*path, "divisor"), f"`{resource}` cannot be divided by `{divisor}`", f"write {all_quoted(units)}"
        )


def resource_reference(*required: str) -> Check:
    return record({}, _resource_and_divisor, required=("resource", *required))


def _printable_problem(name: str) -> str | None:
    if name.isascii() and name.isprintable() and "=" not in name:
        return None
    return "must be printable ASCII without `=`"


def _identifier_problem(name: str) -> str | None:
    if name[:1].isdigit():
        return "cannot start with a digit"
    return syntax.data_key_problem(name[:253])  # the same characters as a key, but of any length


def _value_or_source(context: ValidationContext, variable: Json, path: Path) -> None:
    if variable.get("value") and variable.get("valueFrom") is not None:
        message = f"the variable `{variable.get('name')}` has both `value` and `valueFrom`"
        context.refuse((*path, "valueFrom"), message, KEEP_ONE)


def _file_volume(context: ValidationContext, name: str, path: Path) -> None:
    volume = context.volumes.get(name)
    if volume is None:
        context.refuse(path, f"the pod has no volume `{name}`", "add it as an `emptyDir`", "unknown-volume")
    elif any(source is not None for key, source in volume.items() if key not in ("name", "emptyDir")):
        context.refuse(
            path, f"variables can be read only from an `emptyDir`, and `{name}` is none", "use an `emptyDir`"
        )


_NAME = by_feature("RelaxedEnvironmentVariableValidation", text(_printable_problem), text(_identifier_problem))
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
_SOURCE_OBJECT = record({"name": text(syntax.name_prefix_problem)}, required=("name",))

ENV = as_rule(
    "invalid-env", each(record({"name": _NAME, "valueFrom": _VALUE_FROM}, _value_or_source, required=("name",)))
)
ENV_FROM = as_rule(
    "invalid-env",
    each(
        record(
            {"prefix": _NAME, "configMapRef": _SOURCE_OBJECT, "secretRef": _SOURCE_OBJECT},
            choice("configMapRef", "secretRef"),
        )
    ),
)
