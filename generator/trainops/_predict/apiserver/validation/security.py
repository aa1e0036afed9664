"""Security contexts, and what they demand of the rest of the pod."""

from __future__ import annotations

import re

from trainops._documents.paths import Json, Path
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import (
    INT32,
    Check,
    between,
    depending,
    each,
    gated,
    lacks,
    lazily,
    one_of,
    record,
    text,
    unique,
)
from trainops._predict.apiserver.validation.containers import containers_of
from trainops._predict.apiserver.validation.context import ValidationContext

_ID = between(0, INT32)
_SYSCTL_PART = r"[a-z0-9](?:[-_a-z0-9]*[a-z0-9])?"
_SYSCTL_NAME = syntax.pattern(rf"(?:{_SYSCTL_PART}[./])*{_SYSCTL_PART}", "must be a name such as `net.core.somaxconn`")
_SYSCTL_NAMESPACES = {
    "hostNetwork": r"net\..*",
    "hostIPC": r"kernel\.(?:sem|shm(?:all|max|mni|_rmid_forced)?|msg(?:max|mnb|mni)?)|fs\.mqueue\..*",
}


def _profile(local_name: Check) -> Check:
    def local_only(review: ValidationContext, profile: Json, path: Path) -> None:
        name, where = profile.get("localhostProfile"), (*path, "localhostProfile")
        if profile.get("type") != "Localhost":
            if name is not None:
                review.refuse(where, "`localhostProfile` needs `type: Localhost`", "remove it, or change `type`")
        elif name is None:
            lacks(review, path, "localhostProfile", ", which `Localhost` needs")
        else:
            local_name(review, name, where)

    return record({"type": one_of("RuntimeDefault", "Localhost", "Unconfined")}, local_only, required=("type",))


def _apparmor_name_problem(name: str) -> str | None:
    return None if name and name == name.strip() else "must be a name without white space around it"


def _sysctl(review: ValidationContext, name: str, path: Path) -> None:
    text(syntax.at_most(253, _SYSCTL_NAME))(review, name, path)
    dotted = name.translate(str.maketrans("./", "/.")) if re.match(r"[^.]*/", name) else name
    for shared, names in _SYSCTL_NAMESPACES.items():
        if review.spec.get(shared) and re.fullmatch(names, dotted):
            message = f"with `{shared}`, the sysctl `{name}` would change the node"
            review.refuse(path, message, f"set it on the node, or remove `{shared}`")


def _proc_mount(review: ValidationContext, kind: str, path: Path) -> None:
    if kind != "Default":
        gated("ProcMountType", _unmasked)(review, kind, path)


def _unmasked(review: ValidationContext, kind: str, path: Path) -> None:
    one_of("Default", "Unmasked")(review, kind, path)
    if review.spec.get("hostUsers") is not False:
        review.refuse(path, "an `Unmasked` /proc needs a user namespace", "set `hostUsers: false` on the pod")


def _escalation(review: ValidationContext, context: Json, path: Path) -> None:
    if context.get("allowPrivilegeEscalation") is not False:
        return
    added = (context.get("capabilities") or {}).get("add") or ()
    if cause := "privileged" if context.get("privileged") else "CAP_SYS_ADMIN" if "CAP_SYS_ADMIN" in added else None:
        message = f"`allowPrivilegeEscalation: false` contradicts `{cause}`"
        review.refuse((*path, "allowPrivilegeEscalation"), message, "remove one of them")


def user_namespace(review: ValidationContext, host_users: bool, path: Path) -> None:
    if host_users:
        return
    for shared in ("hostNetwork", "hostPID", "hostIPC"):
        if review.spec.get(shared):
            review.refuse((*path[:-1], shared), f"`{shared}` cannot go with `hostUsers: false`", "remove one of them")
    for container, where in containers_of(review.spec, path[:-1]):
        if container.get("volumeDevices") and review.has("no block devices in a user namespace"):
            message = "`volumeDevices` cannot go with `hostUsers: false`"
            review.refuse((*where, "volumeDevices"), message, "remove one of them", on_key=True)


_COMMON = {
    "runAsUser": _ID,
    "runAsGroup": _ID,
    "seccompProfile": _profile(text(syntax.relative_path_problem)),
    "appArmorProfile": _profile(text(syntax.at_most(4095, _apparmor_name_problem))),
    "windowsOptions": lazily("systems", "windows_options"),
}
CONTAINER_CONTEXT = record({**_COMMON, "procMount": _proc_mount}, _escalation, even_empty=("procMount",))
_POLICIES = {
    "fsGroupChangePolicy": one_of("OnRootMismatch", "Always"),
    "supplementalGroupsPolicy": gated("SupplementalGroupsPolicy", one_of("Merge", "Strict")),
    "seLinuxChangePolicy": gated(
        "SELinuxChangePolicy", depending("SELinuxMount", one_of("Recursive", "MountOption"), one_of("Recursive"))
    ),
}
_SYSCTLS = each(record({"name": _sysctl}, required=("name",)), unique("name"))
POD_CONTEXT = record(
    {**_COMMON, **_POLICIES, "fsGroup": _ID, "supplementalGroups": each(_ID), "sysctls": _SYSCTLS}, even_empty=_POLICIES
)
