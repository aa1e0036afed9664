"""The Pod Security Standards, as the API server enforces them on a pod."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._k8s.versions import Version

_CAPABILITIES = (
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "SETFCAP"),
    *("SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
)
_SELINUX_TYPES = ("container_t", "container_init_t", "container_kvm_t", "container_engine_t")
_IPV4_SYSCTLS = (
    *("ip_local_port_range", "ip_local_reserved_ports", "ip_unprivileged_port_start", "ping_group_range"),
    *("tcp_fin_timeout", "tcp_keepalive_intvl", "tcp_keepalive_probes", "tcp_keepalive_time", "tcp_rmem"),
    *("tcp_syncookies", "tcp_wmem"),
)
_SYSCTLS = ("kernel.shm_rmid_forced", *(f"net.ipv4.{name}" for name in _IPV4_SYSCTLS))
_VOLUMES = (
    *("name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim"),
    *("projected", "secret"),
)
_HANDLERS = (
    *((probe,) for probe in ("livenessProbe", "readinessProbe", "startupProbe")),
    *(("lifecycle", hook) for hook in ("postStart", "preStop")),
)
_APPARMOR = "container.apparmor.security.beta.kubernetes.io/"
_FORBIDS_PROBE_HOSTS = Version(1, 34)
_SECURITY = "securityContext"


class Breach(NamedTuple):
    what: str  # completes "the level ..."
    path: Path  # in the pod template


def breaches(template: Json, level: str, version: Version) -> Iterator[Breach]:
    spec = map_at(template, "spec")
    containers = [
        (("spec", field, index), container)
        for field in ("initContainers", "containers")
        for index, container in enumerate(list_at(spec, field))
    ]
    restricted = level == "restricted"
    # Later releases excuse some settings in a user namespace, and earlier ones may be set to.
    has_user_namespace = spec.get("hostUsers") is False
    yield from _of_pod(template, restricted)
    for path, holder in ((("spec",), spec), *containers):
        security = map_at(holder, _SECURITY)
        found = list(_of_context(security, restricted))
        if not has_user_namespace:
            found += _of_host_user(security, restricted)
        for breach in found:
            yield Breach(f"forbids {breach.what}", (*path, _SECURITY, *breach.path))
    for path, container in containers:
        yield from _of_container(container, path, version)
        if not restricted:
            continue
        if missing := list(_unset(spec, map_at(container, _SECURITY), has_user_namespace)):
            what = f"wants {', '.join(missing)} in the `securityContext` of container `{container.get('name')}`"
            yield Breach(what, (*path, "name"))


def _of_pod(template: Json, restricted: bool) -> Iterator[Breach]:
    spec = map_at(template, "spec")
    for field in ("hostNetwork", "hostPID", "hostIPC"):
        if spec.get(field):
            yield Breach(f"forbids `{field}`", ("spec", field))
    for index, volume in enumerate(list_at(spec, "volumes")):
        for source, value in volume.items():
            if value is not None and (source == "hostPath" or (restricted and source not in _VOLUMES)):
                yield Breach(f"forbids a `{source}` volume", ("spec", "volumes", index, source))
    for key, profile in map_at(template, "metadata", "annotations").items():
        if key.startswith(_APPARMOR) and profile == "unconfined":
            yield Breach("forbids the AppArmor profile `unconfined`", ("metadata", "annotations", key))


def _of_context(security: Json, restricted: bool) -> Iterator[Breach]:
    if security.get("privileged"):
        yield Breach("`privileged`", ("privileged",))
    if dig(security, "windowsOptions", "hostProcess"):
        yield Breach("`hostProcess`", ("windowsOptions", "hostProcess"))
    for profile in ("seccompProfile", "appArmorProfile"):
        if dig(security, profile, "type") == "Unconfined":
            yield Breach(f"an unconfined `{profile}`", (profile, "type"))
    for key, value in map_at(security, "seLinuxOptions").items():
        is_allowed = key == "level" or (key == "type" and value in _SELINUX_TYPES)
        if value and not is_allowed:
            yield Breach(f"the SELinux {key} `{value}`", ("seLinuxOptions", key))
    for index, sysctl in enumerate(list_at(security, "sysctls")):
        if sysctl.get("name") not in _SYSCTLS:
            yield Breach(f"the sysctl `{sysctl.get('name')}`", ("sysctls", index, "name"))
    allowed = ("NET_BIND_SERVICE",) if restricted else _CAPABILITIES
    for index, name in enumerate(list_at(security, "capabilities", "add")):
        if name not in allowed:
            yield Breach(f"the capability `{name}`", ("capabilities", "add", index))


def _of_host_user(security: Json, restricted: bool) -> Iterator[Breach]:
    if security.get("procMount") not in (None, "Default"):
        yield Breach(f"`procMount: {security['procMount']}`", ("procMount",))
    if restricted and security.get("runAsUser") == 0:
        yield Breach("`runAsUser: 0`", ("runAsUser",))
    if restricted and security.get("runAsNonRoot") is False:
        yield Breach("`runAsNonRoot: false`", ("runAsNonRoot",))


def _of_container(container: Json, path: Path, version: Version) -> Iterator[Breach]:
    for index, port in enumerate(list_at(container, "ports")):
        if port.get("hostPort"):
            yield Breach("forbids `hostPort`", (*path, "ports", index, "hostPort"))
    if version < _FORBIDS_PROBE_HOSTS:
        return
    for handler in _HANDLERS:
        for action in ("httpGet", "tcpSocket"):
            if dig(container, *handler, action, "host"):
                yield Breach("forbids a `host` in a probe or hook", (*path, *handler, action, "host"))


def _unset(spec: Json, security: Json, has_user_namespace: bool) -> Iterator[str]:
    """What `restricted` wants spelt out for one container."""
    of_pod = map_at(spec, _SECURITY)
    if not has_user_namespace and security.get("runAsNonRoot") is None and of_pod.get("runAsNonRoot") is None:
        yield "`runAsNonRoot: true`"
    if dig(spec, "os", "name") == "windows":
        return
    if security.get("allowPrivilegeEscalation") is not False:
        yield "`allowPrivilegeEscalation: false`"
    if "ALL" not in list_at(security, "capabilities", "drop"):
        yield "`capabilities: {drop: [ALL]}`"
    if not (security.get("seccompProfile") or of_pod.get("seccompProfile")):
        yield "`seccompProfile: {type: RuntimeDefault}`"
