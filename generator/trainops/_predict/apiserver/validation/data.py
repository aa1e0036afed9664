"""ConfigMaps and Secrets. No message here shows a value."""

from __future__ import annotations

import json
from binascii import a2b_base64

from trainops._documents.paths import Json, Path, dig, map_at
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.syntax import data_key_problem

_MOST_BYTES = 1024 * 1024
_NEEDED_KEYS = {
    "kubernetes.io/dockercfg": (".dockercfg",),
    "kubernetes.io/dockerconfigjson": (".dockerconfigjson",),
    "kubernetes.io/ssh-auth": ("ssh-privatekey",),
    "kubernetes.io/tls": ("tls.crt", "tls.key"),
}
_ACCOUNT_ANNOTATION = "kubernetes.io/service-account.name"


def _decoded(body: Json, field: str) -> dict[str, bytes]:
    return {key: a2b_base64(value or "") for key, value in map_at(body, field).items()}


def _encoded(body: Json, field: str) -> dict[str, bytes]:
    return {key: (value or "").encode(errors="replace") for key, value in map_at(body, field).items()}


def secret_values(body: Json) -> dict[str, bytes]:
    return _decoded(body, "data") | _encoded(body, "stringData")


def _keys_and_size(context: ValidationContext, body: Json, fields: tuple[str, str], values: dict[str, bytes]) -> None:
    paths = {key: (field, key) for field in fields for key in map_at(body, field)}
    for key, path in paths.items():
        if problem := data_key_problem(key):
            context.refuse(path, f"the key `{key}` {problem}", "rename it; a key becomes a file name", on_key=True)
    total = sum(len(value) for value in values.values())
    if total > _MOST_BYTES:
        message = f"a {context.holder.kind} may hold {_MOST_BYTES} bytes, and this one holds {total}"
        largest = max(values, key=lambda key: len(values[key]))
        context.refuse(paths[largest], message, "split it, or put the data in an image or on a volume", on_key=True)


def validate_config_map(context: ValidationContext, body: Json, path: Path) -> None:
    texts, binaries = _encoded(body, "data"), _decoded(body, "binaryData")
    _keys_and_size(context, body, ("data", "binaryData"), texts | binaries)
    for key in binaries:
        if key in texts:
            context.refuse(("binaryData", key), f"`{key}` is in both `data` and `binaryData`", "keep one", on_key=True)


def validate_secret(context: ValidationContext, body: Json, path: Path) -> None:
    values, kind = secret_values(body), body.get("type") or "Opaque"
    _keys_and_size(context, body, ("data", "stringData"), values)
    needed = _NEEDED_KEYS.get(kind, ())
    if kind == "kubernetes.io/basic-auth" and "username" not in values:
        needed = ("password",)
    for key in needed:
        if key not in values or (key == "ssh-privatekey" and not values[key]):
            context.refuse(("type",), f"a Secret of type `{kind}` needs the key `{key}`", "add it, or change `type`")
        elif key.startswith(".docker") and not _is_json_object(values[key]):
            field = "stringData" if key in map_at(body, "stringData") else "data"
            context.refuse((field, key), f"`{key}` is not a JSON object", "give it the content of Docker's config.json")
    if kind == "kubernetes.io/service-account-token" and not dig(body, "metadata", "annotations", _ACCOUNT_ANNOTATION):
        context.refuse(("type",), f"a Secret of type `{kind}` needs the annotation `{_ACCOUNT_ANNOTATION}`", "add it")


def _is_json_object(content: bytes) -> bool:
    try:
        return isinstance(json.loads(content.decode(errors="replace")), dict | None)
    except (ValueError, RecursionError):
        return False
