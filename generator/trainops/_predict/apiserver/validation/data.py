"""ConfigMaps and Secrets. No message here shows a value."""

from __future__ import annotations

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
_ACCOUNT = "kubernetes.io/service-account.name"


def _decoded(body: Json, field: str) -> dict[str, bytes]:
    return {key: a2b_base64(value or "") for key, value in map_at(body, field).items()}


def _encoded(body: Json, field: str) -> dict[str, bytes]:
    return {key: (value or "").encode(errors="replace") for key, value in map_at(body, field).items()}


def secret_values(body: Json) -> dict[str, bytes]:
    return _decoded(body, "data") | _encoded(body, "stringData")


def _entries(review: ValidationContext, body: Json, fields: tuple[str, str], values: dict[str, bytes]) -> None:
    places = {key: (field, key) for field in fields for key in map_at(body, field)}
    for key, place in places.items():
        if problem := data_key_problem(key):
            review.refuse(place, f"the key `{key}` {problem}", "rename it; a key becomes a file name", on_key=True)
    if (total := sum(map(len, values.values()))) > _MOST_BYTES:
        message = f"a {review.holder.kind} may hold {_MOST_BYTES} bytes, and this one holds {total}"
        largest = max(values, key=lambda key: len(values[key]))
        review.refuse(places[largest], message, "split it, or put the data in an image or on a volume", on_key=True)


def config_map(review: ValidationContext, body: Json, path: Path) -> None:
    texts, binaries = _encoded(body, "data"), _decoded(body, "binaryData")
    _entries(review, body, ("data", "binaryData"), texts | binaries)
    for key in binaries:
        if key in texts:
            review.refuse(("binaryData", key), f"`{key}` is in both `data` and `binaryData`", "keep one", on_key=True)


def secret(review: ValidationContext, body: Json, path: Path) -> None:
    values, kind = secret_values(body), body.get("type") or "Opaque"
    _entries(review, body, ("data", "stringData"), values)
    needed = _NEEDED_KEYS.get(kind, ())
    if kind == "kubernetes.io/basic-auth" and "username" not in values:
        needed = ("password",)
    for key in needed:
        if key not in values or (key == "ssh-privatekey" and not values[key]):
            review.refuse(("type",), f"a Secret of type `{kind}` needs the key `{key}`", "add it, or change `type`")
        elif key.startswith(".docker") and not _is_json_object(values[key]):
            field = "stringData" if key in map_at(body, "stringData") else "data"
            review.refuse((field, key), f"`{key}` is not a JSON object", "give it the content of Docker's config.json")
    if kind == "kubernetes.io/service-account-token" and not dig(body, "metadata", "annotations", _ACCOUNT):
        review.refuse(("type",), f"a Secret of type `{kind}` needs the annotation `{_ACCOUNT}`", "add it")


def _is_json_object(content: bytes) -> bool:
    import json

    try:
        return isinstance(json.loads(content.decode(errors="replace")), dict | None)
    except (ValueError, RecursionError):
        return False
