"""The annotations of a pod that the API server reads."""

from __future__ import annotations

import re

from trainops._documents.paths import Json, Path, dig
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import INT32
from trainops._predict.apiserver.validation.context import ValidationContext, containers_of
from trainops._text import all_quoted

_APPARMOR = "container.apparmor.security.beta.kubernetes.io"
_SECCOMP = "container.seccomp.security.alpha.kubernetes.io"


_POD_SECCOMP = "seccomp.security.alpha.kubernetes.io/pod"
_DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
_MIRROR = "kubernetes.io/config.mirror"
_APPARMOR_TYPES = {"runtime/default": "RuntimeDefault", "unconfined": "Unconfined"}
_SECCOMP_TYPES = {**_APPARMOR_TYPES, "docker/default": "RuntimeDefault"}


def known_annotations(context: ValidationContext, annotations: Json, path: Path) -> None:
    for key, written in annotations.items():
        value = written or ""
        where = (*path, key)
        domain, _, container_name = key.partition("/")
        if key == _DELETION_COST and not _is_int32(value):
            context.refuse(where, f"`{key}` must be a 32-bit whole number", 'write one in quotes, such as `"100"`')
        elif key == _MIRROR and not context.spec.get("nodeName"):
            context.refuse(where, f"`{key}` is for the kubelet's own pods", "remove it", on_key=True)
        elif domain == _APPARMOR:
            _apparmor(context, value, where, container_name)
        elif key == _POD_SECCOMP:
            _seccomp(context, value, where, context.spec)
        elif domain == _SECCOMP:
            _seccomp(context, value, where, _container_named(context.spec, container_name))


def _is_int32(value: str) -> bool:
    if not re.fullmatch(r"0|-[0-9]{1,20}|[1-9][0-9]{0,9}", value):
        return False
    return -INT32 - 1 <= int(value) <= INT32


def _container_named(spec: Json, name: str) -> Json | None:
    by_name = {container.get("name"): container for container, _ in containers_of(spec)}
    return by_name.get(name)


def _apparmor(context: ValidationContext, value: str, path: Path, container_name: str) -> None:
    container = _container_named(context.spec, container_name)
    if container is None:
        message = f"the pod has no container `{container_name}`"
        context.refuse(path, message, "correct the annotation's key", on_key=True)
        return
    if not value:
        return
    profile = dig(container, "securityContext", "appArmorProfile")
    # A Pod copies the annotation to its container. A template does not, so there it must agree with the pod's profile.
    if profile is None and not context.is_pod:
        profile = dig(context.spec, "securityContext", "appArmorProfile")
    _profile(context, value, path, _APPARMOR_TYPES, profile)


def _seccomp(context: ValidationContext, value: str, path: Path, pod_or_container: Json | None) -> None:
    _profile(context, value, path, _SECCOMP_TYPES, dig(pod_or_container, "securityContext", "seccompProfile"))
    if problem := syntax.relative_path_problem(value.removeprefix("localhost/")):
        context.refuse(path, f"the seccomp profile `{value}` {problem}", "correct it")


def _profile(context: ValidationContext, value: str, path: Path, types: dict[str, str], profile: Json | None) -> None:
    """The annotation's `value` names a profile, and the same one as the `securityContext`, if that has any."""
    if value.startswith("localhost/"):
        expected = {"type": "Localhost", "localhostProfile": value.removeprefix("localhost/")}
    elif value in types:
        expected = {"type": types[value]}
    else:
        context.refuse(path, f"`{value}` is not a profile", f"write {all_quoted([*types, 'localhost/NAME'])}")
        return
    if profile and any(profile.get(key) != wanted for key, wanted in expected.items()):
        message = "the annotation and the `securityContext` name different profiles"
        context.refuse(path, message, "remove the annotation")
