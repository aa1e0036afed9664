"""Pods' host names as loopback, and their rendezvous ports as free ones."""

from __future__ import annotations

import re
import socket
from collections.abc import Iterable, Mapping, Sequence

from trainops._documents.paths import Json
from trainops._findings import UsageError
from trainops._live.local.kubelet import LOOPBACK

_ADDRESSES = ("PET_MASTER_ADDR", "MASTER_ADDR", "PET_RDZV_ENDPOINT")
_PORTS = ("PET_MASTER_PORT", "MASTER_PORT")
_PORT_FLAG = r"--master[-_]port[=\s\0]+[\"']?"
_ENDPOINT_FLAG = r"--rdzv[-_]endpoint[=\s\0]+[\"']?"


class Network:
    def __init__(self, pods: Iterable[Json]) -> None:
        # Only names that the cluster would resolve, so that a wrong one is not hidden.
        names = [
            re.escape(f"{spec['hostname']}.{spec['subdomain']}")
            + rf"(?:\.{re.escape(pod['metadata'].get('namespace', ''))}(?:\.svc(?:\.cluster\.local\.?)?)?)?"
            for pod in pods
            if "hostname" in (spec := pod["spec"]) and "subdomain" in spec
        ]
        self._hosts = re.compile(rf"(?<![\w.-])(?:{'|'.join(names) or '(?!)'})(?![\w.-])")
        self._ports: dict[tuple[str, str], str] = {}

    def with_local_hosts(self, text: str) -> str:
        return self._hosts.sub(LOOPBACK, text)

    def ports(self, variables: Mapping[str, str], words: Sequence[str], pod_set: str) -> dict[str, str]:
        """A free port for each at which a container meets the others. Groups with different heads get their own."""
        command = "\0".join(words)
        numbers = [variables.get(name, "") for name in _PORTS]
        numbers += re.findall(rf"(?:{_PORT_FLAG}|{_ENDPOINT_FLAG}[^\s\0:]+:)(\d+)", command)
        numbers += re.findall(r":(\d+)$", variables.get("PET_RDZV_ENDPOINT", ""))
        address = next((variables[name] for name in _ADDRESSES if name in variables), "")
        head = address.partition(".")[0] if self._hosts.match(address) else pod_set
        wanted = [number for number in dict.fromkeys(numbers) if number.isdigit() and number != "0"]
        for number in wanted:
            while (head, number) not in self._ports:
                with socket.create_server((LOOPBACK, 0)) as probe:
                    if (free := f"{probe.getsockname()[1]}") not in (*self._ports.values(), *wanted):
                        self._ports[head, number] = free
        return {number: self._ports[head, number] for number in wanted}


def port_variables(variables: Mapping[str, str], ports: Mapping[str, str]) -> dict[str, str]:
    return {name: ports[value] for name, value in variables.items() if name.endswith("PORT") and value in ports}


def with_local_ports(text: str, ports: Mapping[str, str]) -> str:
    """`text` has local hosts already, and may be several words with NUL between them."""
    before = rf"{_PORT_FLAG}|{_ENDPOINT_FLAG}[^\s\0:]+:|(?:{re.escape(LOOPBACK)}|localhost|_ADDR\}}?):"
    return re.sub(rf"({before})(\d+)\b", lambda m: m[1] + ports.get(m[2], m[2]), text)


def refuse_other_hosts(variables: Mapping[str, str], words: Sequence[str]) -> None:
    """A run must not join a rendezvous elsewhere, nor wait on a name that nothing resolves."""
    given = [(name, variables[name], f"or try --env {name}={LOOPBACK}") for name in _ADDRESSES if name in variables]
    flags = re.findall(r"(--master[-_]addr|--rdzv[-_]endpoint)[=\s\0]+[\"']?([\w.-]+)(?![\w.$-])", "\0".join(words))
    for name, value, otherwise in (*given, *((flag, host, "such as $(PET_MASTER_ADDR)") for flag, host in flags)):
        if value.partition(":")[0] not in (LOOPBACK, "localhost", ""):
            raise UsageError(f"{name} is `{value}`, which is no pod of this job; name one, {otherwise}")
