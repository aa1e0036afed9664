"""Security contexts, and what they demand of the rest of the pod."""

from __future__ import annotations

import re

from trainops._documents.paths import Json, Path, list_at
from trainops._predict.apiserver.validation import syntax, systems
from trainops._predict.apiserver.validation.combinators import (
    INT32,
    Check,
    between,
    by_feature,
    each,
    gated,
    one_of,
    record,
    refuse_missing,
    text,
    unique,
)
from trainops._predict.apiserver.validation.context import ValidationContext, containers_of

_ID = between(0, INT32)
_SYSCTL_PART = r"[a-z0-9](?:[-_a-z0-9]*[a-z0-9])?"
_SYSCTL_NAME = syntax.pattern(rf"(?:{_SYSCTL_PART}[./])*{_SYSCTL_PART}", "must be a name such as `net.core.somaxconn`")
_SYSCTL_NAMESPACES = {
    "hostNetwork": r"net\..*",
    "hostIPC": r"kernel\.(?:sem|shm(?:all|max|mni|_rmid_forced)?|msg(?:max|mnb|mni)?)|fs\.mqueue\..*",
}


def _profile(local_name: Check) -> Check:
    def local_only(context: ValidationContext, profile: Json, path: Path) -> None:
        name, where = profile.get("localhostProfile"), (*path, "localhostProfile")
        if profile.get("type") != "Localhost":
            if name is not None:
                context.refuse(where, "`localhostProfile` needs `type: Localhost`", "remove it, or change `type`")
        elif name is None:
            refuse_missing(context, path, "localhostProfile", ", which `Localhost` needs")
        else:
            local_name(context, name, where)

    return record({"type": one_of("RuntimeDefault", "Localhost", "Unconfined")}, local_only, required=("type",))


def _apparmor_name_problem(name: str) -> str | None:
    if not name or name != name.strip():
        return "must be a name without white space around it"
    return None


def _dotted(sysctl: str) -> str:
    """If a name's first separator is a slash, its slashes and dots have each other's meaning."""
    if re.match(r"[^.]*/", sysctl):
        return sysctl.translate(str.maketrans("./", "/."))
    return sysctl


def _sysctl(context: ValidationContext, name: str, path: Path) -> None:
    text(syntax.at_most(253, _SYSCTL_NAME))(context, name, path)
    for host_namespace, its_sysctls in _SYSCTL_NAMESPACES.items():
        if context.spec.get(host_namespace) and re.fullmatch(its_sysctls, _dotted(name)):
            message = f"with `{host_namespace}`, the sysctl `{name}` would change the node"
            context.refuse(path, message, f"set it on the node, or remove `{host_namespace}`")


def _proc_mount(context: ValidationContext, kind: str, path: Path) -> None:
    if kind != "Default":
        gated("ProcMountType", _unmasked)(context, kind, path)


def _unmasked(context: ValidationContext, kind: str, path: Path) -> None:
    one_of("Default", "Unmasked")(context, kind, path)
    if context.spec.get("hostUsers") is not False:
        context.refuse(path, "an `Unmasked` /proc needs a user namespace", "set `hostUsers: false` on the pod")


def _escalation(context: ValidationContext, security_context: Json, path: Path) -> None:
    if security_context.get("allowPrivilegeEscalation") is not False:
        return
    if security_context.get("privileged"):
        cause = "privileged"
    elif "CAP_SYS_ADMIN" in list_at(security_context, "capabilities", "add"):
        cause = "CAP_SYS_ADMIN"
    else:
        return
    message = f"`allowPrivilegeEscalation: false` contradicts `{cause}`"
    context.refuse((*path, "allowPrivilegeEscalation"), message, "remove one of them")


def user_namespace(context: ValidationContext, host_users: bool, path: Path) -> None:
    if host_users:
        return
    for shared in ("hostNetwork", "hostPID", "hostIPC"):
        if context.spec.get(shared):
            context.refuse((*path[:-1], shared), f"`{shared}` cannot go with `hostUsers: false`", "remove one of them")
    for container, where in containers_of(context.spec, path[:-1]):
        if container.get("volumeDevices") and context.has_feature("no block devices in a user namespace"):
            message = "`volumeDevices` cannot go with `hostUsers: false`"
            context.refuse((*where, "volumeDevices"), message, "remove one of them", on_key=True)


_COMMON = {
    "runAsUser": _ID,
    "runAsGroup": _ID,
    "seccompProfile": _profile(text(syntax.relative_path_problem)),
    "appArmorProfile": _profile(text(syntax.at_most(4095, _apparmor_name_problem))),
    "windowsOptions": systems.windows_options,
}
CONTAINER_CONTEXT = record({**_COMMON, "procMount": _proc_mount}, _escalation, even_empty=("procMount",))
_POLICIES = {
    "fsGroupChangePolicy": one_of("OnRootMismatch", "Always"),
    "supplementalGroupsPolicy": gated("SupplementalGroupsPolicy", one_of("Merge", "Strict")),
    "seLinuxChangePolicy": gated(
        "SELinuxChangePolicy", by_feature("SELinuxMount", one_of("Recursive", "MountOption"), one_of("Recursive"))
    ),
}
_SYSCTLS = each(record({"name": _sysctl}, required=("name",)), unique("name"))
POD_CONTEXT = record(
    {**_COMMON, **_POLICIES, "fsGroup": _ID, "supplementalGroups": each(_ID), "sysctls": _SYSCTLS}, even_empty=_POLICIES
)
