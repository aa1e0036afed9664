"""Settings that belong to Linux or to Windows alone."""

from __future__ import annotations

import re

from trainops._documents.paths import Json, Path, dig, map_at
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import is_given, one_of, record, text
from trainops._predict.apiserver.validation.containers import containers_of
from trainops._predict.apiserver.validation.context import ValidationContext

# Each with the feature gate without which it is dropped before anyone objects.
_LINUX_IN_POD = {"hostUsers": "UserNamespacesSupport", "resources": "PodLevelResources", "shareProcessNamespace": ""}
_LINUX_IN_CONTEXT = {
    **dict.fromkeys(("appArmorProfile", "seLinuxOptions", "seccompProfile", "runAsUser", "runAsGroup"), ""),
    **dict.fromkeys(("fsGroup", "fsGroupChangePolicy", "sysctls", "supplementalGroups"), ""),
    **dict.fromkeys(("capabilities", "readOnlyRootFilesystem", "privileged", "allowPrivilegeEscalation"), ""),
    "procMount": "",
    "supplementalGroupsPolicy": "SupplementalGroupsPolicy",
    "seLinuxChangePolicy": "SELinuxChangePolicy",
}
_DNS_LABEL = r"[a-zA-Z0-9](?:[a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?"
_DOMAIN = rf'[^\\/:*?"<>|.][^\\/:*?"<>|]{{0,14}}|{_DNS_LABEL}(?:\.{_DNS_LABEL})*'


def operating_system(review: ValidationContext, system: Json, path: Path) -> None:
    record({"name": one_of("linux", "windows")}, required=("name",))(review, system, path)
    spec, spec_path, name = review.spec, path[:-1], system.get("name")
    foreign = []
    for owner, where in ((spec, spec_path), *containers_of(spec, spec_path)):
        fields = _LINUX_IN_CONTEXT if name == "windows" else {"windowsOptions": ""} if name == "linux" else {}
        foreign += _present(review, map_at(owner, "securityContext"), fields, (*where, "securityContext"))
    if name == "windows":
        foreign += _present(review, spec, _LINUX_IN_POD, spec_path)
        foreign += [(*spec_path, key) for key in ("hostPID", "hostIPC") if spec.get(key)]
    for where in foreign:
        message = f"`{where[-1]}` is not allowed in a pod whose `os` is `{name}`"
        review.refuse(where, message, "remove it, or correct `os`", "invalid-security-context", on_key=True)


def _present(review: ValidationContext, value: Json, fields: dict[str, str], path: Path) -> list[Path]:
    kept = (key for key, gate in fields.items() if not gate or review.has(gate))
    return [
        (*path, key) for key in kept if is_given(value.get(key)) or (key, value.get(key)) == ("supplementalGroups", [])
    ]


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
    return None if fits else "must be a Windows account, `user` or `DOMAIN\\user`"


_OPTIONS = {
    "gmsaCredentialSpecName": syntax.SUBDOMAIN,
    "gmsaCredentialSpec": text(syntax.at_most(64 * 1024, lambda spec: None if spec else "must hold a credential spec")),
    "runAsUserName": text(_user_problem),
}


def windows_options(review: ValidationContext, options: Json, path: Path) -> None:
    record(_OPTIONS, even_empty=_OPTIONS)(review, options, path)
    own, field = options.get("hostProcess"), ("securityContext", "windowsOptions", "hostProcess")
    if own is None:
        return
    of_pod, where = dig(review.spec, *field), (*path, "hostProcess")
    settings = {dig(container, *field) for container, _ in containers_of(review.spec, ())}
    if len({bool(of_pod if setting is None else setting) for setting in settings}) > 1 or of_pod not in (None, own):
        review.refuse(where, "`hostProcess` must be the same for the pod and all its containers", "set it on the pod")
    elif own and not review.spec.get("hostNetwork"):
        review.refuse(where, "`hostProcess` needs the host's network", "set `hostNetwork: true`")
