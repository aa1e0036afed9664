"""Settings that belong to Linux or to Windows alone."""

from __future__ import annotations

import re

from trainops._documents.paths import Json, Path, dig, map_at
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import is_given, one_of, record, text
from trainops._predict.apiserver.validation.context import ValidationContext, containers_of

# Without its feature gate, a field is dropped before it is validated.
_GATES = {
    "hostUsers": "UserNamespacesSupport",
    "resources": "PodLevelResources",
    "supplementalGroupsPolicy": "SupplementalGroupsPolicy",
    "seLinuxChangePolicy": "SELinuxChangePolicy",
}
_LINUX_IN_POD = ("hostUsers", "resources", "shareProcessNamespace")
# The fields of a `securityContext` that each system refuses.
_REFUSED_BY_SYSTEM = {
    "linux": ("windowsOptions",),
    "windows": (
        "appArmorProfile",
        "seLinuxOptions",
        "seccompProfile",
        "runAsUser",
        "runAsGroup",
        "fsGroup",
        "fsGroupChangePolicy",
        "sysctls",
        "supplementalGroups",
        "capabilities",
        "readOnlyRootFilesystem",
        "privileged",
        "allowPrivilegeEscalation",
        "procMount",
        "supplementalGroupsPolicy",
        "seLinuxChangePolicy",
    ),
}
_HOST_PROCESS = ("securityContext", "windowsOptions", "hostProcess")
_DNS_LABEL = r"[a-zA-Z0-9](?:[a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?"
_DOMAIN = rf'[^\\/:*?"<>|.][^\\/:*?"<>|]{{0,14}}|{_DNS_LABEL}(?:\.{_DNS_LABEL})*'


def operating_system(context: ValidationContext, system: Json, path: Path) -> None:
    record({"name": one_of("linux", "windows")}, required=("name",))(context, system, path)
    name = system.get("name", "")
    spec = context.spec
    spec_path = path[:-1]
    refused = []
    for pod_or_container, where in ((spec, spec_path), *containers_of(spec, spec_path)):
        for key in _REFUSED_BY_SYSTEM.get(name, ()):
            if _is_set(context, map_at(pod_or_container, "securityContext"), key):
                refused.append((*where, "securityContext", key))
    if name == "windows":
        refused += [(*spec_path, key) for key in _LINUX_IN_POD if _is_set(context, spec, key)]
        refused += [(*spec_path, key) for key in ("hostPID", "hostIPC") if spec.get(key)]
    for where in refused:
        message = f"`{where[-1]}` is not allowed in a pod whose `os` is `{name}`"
        context.refuse(where, message, "remove it, or correct `os`", "invalid-security-context", on_key=True)


def _user_problem(name: str) -> str | None:
    *domains, user = name.split("\\")
    fits = (
        not re.search(r"[\x00-\x1f\x7f]", name)
        and len(domains) <= 1
        and all(len(domain) < 256 and re.fullmatch(_DOMAIN, domain) for domain in domains)
        and len(user) <= 104
        and user.strip(". ")
        and not re.search(r'["/\\:;|=,+*?<>@\[\]]', user)
    )
    if not fits:
        return "must be a Windows account, `user` or `DOMAIN\\user`"
    return None


_OPTIONS = {
    "gmsaCredentialSpecName": syntax.SUBDOMAIN,
    "gmsaCredentialSpec": text(syntax.at_most(64 * 1024, syntax.pattern(r"(?s).+", "must hold a credential spec"))),
    "runAsUserName": text(_user_problem),
}


def _is_set(context: ValidationContext, fields: Json, key: str) -> bool:
    if key in _GATES and not context.has_feature(_GATES[key]):
        return False
    if key == "supplementalGroups":  # even an empty list counts
        return fields.get(key) is not None
    return is_given(fields.get(key))


def windows_options(context: ValidationContext, options: Json, path: Path) -> None:
    record(_OPTIONS, even_empty=_OPTIONS)(context, options, path)
    host_process = options.get("hostProcess")
    if host_process is None:
        return
    where = (*path, "hostProcess")
    of_pod = dig(context.spec, *_HOST_PROCESS)
    effective = set()
    for container, _ in containers_of(context.spec):
        of_container = dig(container, *_HOST_PROCESS)
        effective.add(bool(of_pod if of_container is None else of_container))
    if len(effective) > 1 or of_pod not in (None, host_process):
        context.refuse(where, "`hostProcess` must be the same for the pod and all its containers", "set it on the pod")
    elif host_process and not context.spec.get("hostNetwork"):
        context.refuse(where, "`hostProcess` needs the host's network", "set `hostNetwork: true`")
