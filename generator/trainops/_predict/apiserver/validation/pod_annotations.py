"""The annotations of a pod that the API server reads."""

from __future__ import annotations

import re

from trainops._documents.paths import Json, Path, dig
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import INT32
from trainops._predict.apiserver.validation.containers import containers_of
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._text import all_quoted

_APPARMOR = "container.apparmor.security.beta.kubernetes.io"
_SECCOMP, _POD_SECCOMP = "container.seccomp.security.alpha.kubernetes.io", "seccomp.security.alpha.kubernetes.io/pod"
_TYPES = {"runtime/default": "RuntimeDefault", "unconfined": "Unconfined"}


def known_annotations(review: ValidationContext, annotations: Json, path: Path) -> None:
    containers = {container.get("name"): container for container, _ in containers_of(review.spec, ())}
    for key, given in annotations.items():
        value, where = given or "", (*path, key)
        domain, _, name = key.partition("/")
        if key == "controller.kubernetes.io/pod-deletion-cost":
            if not re.fullmatch(r"0|-[0-9]{1,20}|[1-9][0-9]{0,9}", value) or not -INT32 - 1 <= int(value) <= INT32:
                review.refuse(where, f"`{key}` must be a 32-bit whole number", 'write one in quotes, such as `"100"`')
        elif key == "kubernetes.io/config.mirror" and not review.spec.get("nodeName"):
            review.refuse(where, f"`{key}` is for the kubelet's own pods", "remove it", on_key=True)
        elif domain == _APPARMOR and name not in containers:
            review.refuse(where, f"the pod has no container `{name}`", "correct the annotation's key", on_key=True)
        elif domain == _APPARMOR and value:
            profile = dig(containers[name], "securityContext", "appArmorProfile")
            _profile(review, value, where, _TYPES, profile)
            if profile is None:
                _inherited_apparmor(review, value, where)
        elif key == _POD_SECCOMP or domain == _SECCOMP:
            owner = review.spec if key == _POD_SECCOMP else containers.get(name)
            types = {**_TYPES, "docker/default": "RuntimeDefault"}
            _profile(review, value, where, types, dig(owner, "securityContext", "seccompProfile"))
            if problem := syntax.relative_path_problem(value.removeprefix("localhost/")):
                review.refuse(where, f"the seccomp profile `{value}` {problem}", "correct it")


def _profile(review: ValidationContext, value: str, path: Path, types: dict[str, str], field: Json | None) -> None:
    kind = "Localhost" if value.startswith("localhost/") else types.get(value)
    if kind is None:
        review.refuse(path, f"`{value}` is not a profile", f"write {all_quoted([*types, 'localhost/NAME'])}")
    elif field and (
        field.get("type") != kind or (kind == "Localhost" and value != f"localhost/{field.get('localhostProfile')}")
    ):
        review.refuse(path, "the annotation and the `securityContext` name different profiles", "remove the annotation")


def _inherited_apparmor(review: ValidationContext, value: str, path: Path) -> None:
    """A Pod copies the annotation to its container. A template does not, and so it meets the pod's profile."""
    if not review.is_pod:
        _profile(review, value, path, _TYPES, dig(review.spec, "securityContext", "appArmorProfile"))
