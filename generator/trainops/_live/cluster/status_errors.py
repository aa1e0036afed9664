"""Reads the API server's words, and finds the field that they are about."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from trainops._documents.paths import Json, Path, dig, list_at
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


def is_of_pod_security(text: str) -> bool:
    return re.search(_SECURITY, text) is not None


def complaints(reply: Reply, body: Json) -> list[tuple[str, Path]]:
    """Each reason for a refusal, without the object's name, and its path in `body`."""
    causes = [each for each in list_at(reply.body, "details", "causes") if each.get("field") and each.get("message")]
    if causes:
        return [
            (f"{each['field']}: {each['message']}", _resolve(each["field"], body)[0] or _NAME)
            for each in causes
            if "some validation rules were not checked" not in each["message"]
        ]
    lead = r'^(?:\S+ "[^"]*" is (?:forbidden|invalid)|failed to create typed patch object \([^)]*\)): '
    return placed(re.sub(lead, "", reply.message), body)


def placed(text: str, body: Json) -> list[tuple[str, Path]]:
    text = " ".join(text.split())
    if not (security := re.search(_SECURITY, text)):
        return [(text, _mentioned(text, body))]
    by_path: dict[Path, list[str]] = {}
    for violation in re.split(r"(?<=\)), (?=[a-zA-Z])", security[2]):
        by_path.setdefault(_violating(violation, body), []).append(violation)
    return [(f"Pod Security `{security[1]}` forbids {', '.join(each)}", path) for path, each in by_path.items()]


def _resolve(field: str, body: Json) -> tuple[Path, bool]:
    """As much of a field as exists, and whether that is all. Items are named by index or by `key="value"`."""
    path: Path = ()
    for plain, bracketed in re.findall(r"([^.\[\]]+)|\[([^\]]*)\]", field):
        holder, text = dig(body, *path), plain or bracketed
        step: str | int | None = None
        if isinstance(holder, dict):
            step = text if text in holder else next((key for key in holder if key.lower() == text.lower()), None)
        elif isinstance(holder, list) and text.isdecimal():
            step = int(text) if int(text) < len(holder) else None
        elif isinstance(holder, list) and (keys := re.findall(r'(\w+)="?([^",]*)', text)):
            same = (index for index, item in enumerate(holder) if all(f"{dig(item, k)}" == v for k, v in keys))
            step = next(same, None)
        if step is None:
            return path, False
        path = (*path, step)
    return path, True


def _mentioned(text: str, body: Json) -> Path:
    """A webhook's refusal is free text. It may name a field, or repeat a value; else the object is all we know."""
    fields = [_resolve(field, body) for field in re.findall(_FIELD, text)]
    if best := next((path for path, whole in fields if whole or len(path) > 1), None):
        return best
    reason = text.rpartition("denied")[2]
    words = {word.rstrip(".:") for word in re.findall(r"[\w./:@=-]+", reason)}
    quoted = set(re.findall(r"[\"'`]([^\"'` ]+)[\"'`]", reason))
    repeated = [
        (len(value), path)
        for path, value in _texts(body.get("spec"), ("spec",))
        if value in quoted or (value in words and not value.isalpha())
    ]
    return max(repeated, key=lambda each: each[0])[1] if repeated else _NAME


def _texts(value: Any, path: Path) -> Iterator[tuple[Path, str]]:
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(item, (*path, step))
    elif isinstance(value, str):
        yield path, value


def _violating(violation: str, body: Json) -> Path:
    """The field that is set wrongly; for one that is missing, the container that needs it."""
    inward: tuple[Path, ...] = (("spec", "jobTemplate", "spec", "template", "spec"), ("spec", "template", "spec"))
    pod = next((path for path in inward if dig(body, *path)), ("spec",))
    names = re.findall(r'"([^"]+)"', violation)

    def named(*fields: str) -> list[Path]:
        entries = ((field, *each) for field in fields for each in enumerate(list_at(body, *pod, field)))
        return [(*pod, field, index) for field, index, item in entries if item.get("name") in names]

    if re.search(r'\bvolumes? "', violation) and (volumes := named("volumes")):
        return volumes[0]
    fields: list[Path] = [tuple(each.split(".")) for each in re.findall(r"securityContext\.\w+", violation)]
    fields += [(each,) for each in re.findall(r"\b(host[A-Z]\w+)=true", violation)]
    fields += [path for word, path in _SECURITY_FIELDS.items() if word in violation]
    holders = [*named("containers", "initContainers"), pod]
    candidates = [(*holder, *field) for holder in holders for field in fields]
    return next((path for path in candidates if dig(body, *path) is not None), holders[0])
