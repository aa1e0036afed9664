"""Pods' host names as loopback, and their rendezvous ports as free ones."""

from __future__ import annotations

import re
import socket
from collections.abc import Collection, Iterable, Mapping, Sequence

from trainops._documents.paths import Json
from trainops._findings import UsageError
from trainops._live.local.kubelet import LOOPBACK

# A command's words are joined with this, so that one pattern finds `--flag=x`, `--flag x` and a flag in a script.
WORD_BREAK = "\0"
BEFORE_VALUE = r"[=\s\0]+[\"']?"

_ADDRESS_VARIABLES = ("PET_MASTER_ADDR", "MASTER_ADDR", "PET_RDZV_ENDPOINT")
_PORT_VARIABLES = ("PET_MASTER_PORT", "MASTER_PORT")
_PORT_FLAG = rf"--master[-_]port{BEFORE_VALUE}|--rdzv[-_]endpoint{BEFORE_VALUE}[^\s\0:]+:"
_HOST_FLAG = rf"(--master[-_]addr|--rdzv[-_]endpoint){BEFORE_VALUE}([\w.-]+)(?![\w.$-])"
_LOCAL_HOST_AND_COLON = rf"(?:{re.escape(LOOPBACK)}|localhost|_ADDR\}}?):"
_NOTHING = "(?!)"


class Network:
    def __init__(self, pods: Iterable[Json]) -> None:
        # Only names that the cluster would resolve, so that a wrong one is not hidden.
        names = [_host_pattern(pod) for pod in pods if "hostname" in pod["spec"] and "subdomain" in pod["spec"]]
        any_name = "|".join(names) or _NOTHING
        self._hosts = re.compile(rf"(?<![\w.-])(?:{any_name})(?![\w.-])")
        self._ports: dict[tuple[str, str], str] = {}  # the local port, by rendezvous host and the cluster's port

    def with_local_hosts(self, text: str) -> str:
        return self._hosts.sub(LOOPBACK, text)

    def ports(self, variables: Mapping[str, str], command: str, pod_set: str) -> dict[str, str]:
        """A free port for each rendezvous port of a container. Pods that meet at different hosts get different ones."""
        host = self._rendezvous_host(variables) or pod_set
        wanted = _rendezvous_ports(variables, command)
        for port in wanted:
            if (host, port) not in self._ports:
                self._ports[host, port] = _free_port(avoid=[*self._ports.values(), *wanted])
        return {port: self._ports[host, port] for port in wanted}

    def _rendezvous_host(self, variables: Mapping[str, str]) -> str | None:
        addresses = [variables[name] for name in _ADDRESS_VARIABLES if name in variables]
        if addresses and self._hosts.match(addresses[0]):
            return addresses[0].partition(".")[0]
        return None


def port_variables(variables: Mapping[str, str], ports: Mapping[str, str]) -> dict[str, str]:
    return {name: ports[value] for name, value in variables.items() if name.endswith("PORT") and value in ports}


def with_local_ports(text: str, ports: Mapping[str, str]) -> str:
    """`text` has local hosts already."""

    def replacement(match: re.Match[str]) -> str:
        before, port = match.groups()
        return before + ports.get(port, port)

    return re.sub(rf"({_PORT_FLAG}|{_LOCAL_HOST_AND_COLON})(\d+)\b", replacement, text)


def refuse_other_hosts(variables: Mapping[str, str], words: Sequence[str]) -> None:
    """A run must not join a rendezvous elsewhere, nor wait on a name that nothing resolves."""
    for name in _ADDRESS_VARIABLES:
        if name in variables:
            _require_local(name, variables[name], f"or try --env {name}={LOOPBACK}")
    for flag, host in re.findall(_HOST_FLAG, WORD_BREAK.join(words)):
        _require_local(flag, host, "such as $(PET_MASTER_ADDR)")


def _require_local(setting: str, address: str, hint: str) -> None:
    host = address.partition(":")[0]
    if host not in (LOOPBACK, "localhost", ""):
        raise UsageError(f"{setting} is `{address}`, which is no pod of this job; name one, {hint}")


def _host_pattern(pod: Json) -> str:
    """`hostname.subdomain`, and its longer forms up to `hostname.subdomain.namespace.svc.cluster.local.`"""
    name = re.escape(f"{pod['spec']['hostname']}.{pod['spec']['subdomain']}")
    namespace = re.escape(pod["metadata"].get("namespace", ""))
    return rf"{name}(?:\.{namespace}(?:\.svc(?:\.cluster\.local\.?)?)?)?"


def _rendezvous_ports(variables: Mapping[str, str], command: str) -> list[str]:
    ports = [variables.get(name, "") for name in _PORT_VARIABLES]
    ports += re.findall(rf"(?:{_PORT_FLAG})(\d+)", command)
    ports += re.findall(r":(\d+)$", variables.get("PET_RDZV_ENDPOINT", ""))
    return [port for port in dict.fromkeys(ports) if port.isdigit() and port != "0"]


def _free_port(avoid: Collection[str]) -> str:
    while True:
        with socket.create_server((LOOPBACK, 0)) as probe:
            port = str(probe.getsockname()[1])
        if port not in avoid:
            return port
