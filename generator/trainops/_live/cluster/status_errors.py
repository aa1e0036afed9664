"""Reads the API server's words, and finds the field that they are about."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from trainops._documents.paths import Json, Path, dig, leaves, list_at
from trainops._live.cluster.client import Reply

_NAME: Path = ("metadata", "name")
_FIELD = r"(?<![\w/\"-])\.?((?:spec|metadata|data)(?:\.\w+|\[[^\]]*\])+)"
_SECURITY = r'(?:violates|would violate) PodSecurity "([^"]+)": (.*)'
_SECURITY_FIELDS = {
    "capabilities": ("securityContext", "capabilities"),
    "seccompProfile": ("securityContext", "seccompProfile"),
    "seLinuxOptions": ("securityContext", "seLinuxOptions"),
    "procMount": ("securityContext", "procMount"),
    "sysctls": ("securityContext", "sysctls"),
    "runAsUser": ("securityContext", "runAsUser"),
    "hostPort": ("ports",),
}
_OBJECT_PREFIX = r'^(?:\S+ "[^"]*" is (?:forbidden|invalid)|failed to create typed patch object \([^)]*\)): '
_POD_SPECS: tuple[Path, ...] = (("spec", "jobTemplate", "spec", "template", "spec"), ("spec", "template", "spec"))


class Cause(NamedTuple):
    text: str  # without the object's name
    path: Path


def is_about_pod_security(text: str) -> bool:
    return re.search(_SECURITY, text) is not None


def refusal_causes(reply: Reply, body: Json) -> list[Cause]:
    """Each reason for a refusal, with its path in `body`."""
    details = list_at(reply.body, "details", "causes")
    field_errors = [cause for cause in details if cause.get("field") and cause.get("message")]
    if not field_errors:
        return causes_in_text(re.sub(_OBJECT_PREFIX, "", reply.message), body)
    causes = []
    for error in field_errors:
        if "some validation rules were not checked" not in error["message"]:
            path, _ = _resolve(error["field"], body)
            causes.append(Cause(f"{error['field']}: {error['message']}", path or _NAME))
    return causes


def causes_in_text(text: str, body: Json) -> list[Cause]:
    text = " ".join(text.split())
    security = re.search(_SECURITY, text)
    if not security:
        return [Cause(text, _named_field(text, body) or _repeated_value(text, body) or _NAME)]
    level, violations = security.groups()
    by_path: dict[Path, list[str]] = {}
    for violation in re.split(r"(?<=\)), (?=[a-zA-Z])", violations):
        by_path.setdefault(_violating_field(violation, body), []).append(violation)
    return [Cause(f"Pod Security `{level}` forbids {', '.join(texts)}", path) for path, texts in by_path.items()]


def _resolve(field: str, body: Json) -> tuple[Path, bool]:
    """As much of a field as exists, and whether that is all of it."""
    path: Path = ()
    for plain, bracketed in re.findall(r"([^.\[\]]+)|\[([^\]]*)\]", field):
        holder = dig(body, *path)
        step: str | int | None = None
        if isinstance(holder, dict):
            step = _key_named(plain or bracketed, holder)
        elif isinstance(holder, list):
            step = _index_named(plain or bracketed, holder)
        if step is None:
            return path, False
        path = (*path, step)
    return path, True


def _key_named(name: str, mapping: Json) -> str | None:
    """Some messages spell a field as Go does, with a capital."""
    if name in mapping:
        return name
    return next((key for key in mapping if key.lower() == name.lower()), None)


def _index_named(name: str, items: list[Any]) -> int | None:
    """An item is named by its index, or by `key="value"`."""
    if name.isdecimal() and int(name) < len(items):
        return int(name)
    keys = re.findall(r'(\w+)="?([^",]*)', name)
    if not keys:
        return None
    for index, item in enumerate(items):
        if all(str(dig(item, key)) == value for key, value in keys):
            return index
    return None


def _named_field(text: str, body: Json) -> Path | None:
    """A webhook's refusal is free text, which may name a field."""
    for field in re.findall(_FIELD, text):
        path, is_complete = _resolve(field, body)
        if is_complete or len(path) > 1:
            return path
    return None


def _repeated_value(text: str, body: Json) -> Path | None:
    """The longest value of the object that a refusal repeats. A plain word counts only in quotes."""
    reason = text.rpartition("denied")[2]
    words = {word.rstrip(".:") for word in re.findall(r"[\w./:@=-]+", reason)}
    telling = {word for word in words if not word.isalpha()}
    telling.update(re.findall(r"[\"'`]([^\"'` ]+)[\"'`]", reason))
    lengths = {}
    for path in leaves(body.get("spec"), ("spec",)):
        value = dig(body, *path)
        if isinstance(value, str) and value in telling:
            lengths[path] = len(value)
    return max(lengths, key=lambda path: lengths[path], default=None)


def _violating_field(violation: str, body: Json) -> Path:
    """The field that is set wrongly; for one that is missing, the container that needs it."""
    pod = next((path for path in _POD_SPECS if dig(body, *path)), ("spec",))
    names = re.findall(r'"([^"]+)"', violation)

    def named_items(field: str) -> list[Path]:
        items = list_at(body, *pod, field)
        return [(*pod, field, index) for index, item in enumerate(items) if item.get("name") in names]

    volumes = named_items("volumes")
    if volumes and re.search(r'\bvolumes? "', violation):
        return volumes[0]
    holders = [*named_items("containers"), *named_items("initContainers"), pod]
    for holder in holders:
        for field in _security_fields(violation):
            if dig(body, *holder, *field) is not None:
                return (*holder, *field)
    return holders[0]


def _security_fields(violation: str) -> list[Path]:
    fields: list[Path] = [("securityContext", name) for name in re.findall(r"securityContext\.(\w+)", violation)]
    fields += [(name,) for name in re.findall(r"\b(host[A-Z]\w+)=true", violation)]
    fields += [path for word, path in _SECURITY_FIELDS.items() if word in violation]
    return fields
