"""Services. Which addresses and node ports a cluster has to give is not known here."""

from __future__ import annotations

import ipaddress

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._k8s import names
from trainops._predict.apiserver.validation import labels, syntax
from trainops._predict.apiserver.validation.combinators import (
    between,
    depending,
    each,
    gated,
    is_given,
    lacks,
    one_of,
    record,
    text,
    unique,
)
from trainops._predict.apiserver.validation.containers import PROTOCOL
from trainops._predict.apiserver.validation.context import ValidationContext

_FOR_BALANCERS = ("loadBalancerSourceRanges", "allocateLoadBalancerNodePorts", "loadBalancerClass")


def _target_port(review: ValidationContext, port: int | str, path: Path) -> None:
    if port != 0:
        syntax.port(review, port, path)


def _ports_differ(review: ValidationContext, ports: list[Json | None], path: Path) -> None:
    seen = set()
    for index, port in enumerate(map(map_at, ports)):
        if len(ports) > 1 and not port.get("name"):
            lacks(review, (*path, index), "name", ", which each of several ports needs")
        for key in ("port", "nodePort"):
            identity = (key, port.get(key), port.get("protocol") or "TCP")
            if port.get(key) and identity in seen:
                review.refuse((*path, index, key), f"two ports have the `{key}` {port[key]}", "change or remove one")
            seen.add(identity)


def _cluster_ip(review: ValidationContext, address: str, path: Path) -> None:
    if address != "None":
        syntax.IP(review, address, path)


def _external_ip_problem(value: str) -> str | None:
    if problem := syntax.ip_problem(value := syntax.without_padding(value)):
        return problem
    address = ipaddress.ip_address(value)
    is_local = address.is_unspecified or address.is_loopback or address.is_link_local
    return "must be reachable from outside" if is_local or value.startswith(("224.0.0.", "ff02:")) else None


def _range_problem(value: str) -> str | None:
    address, _, bits = value.strip().partition("/")
    fits = bits.isascii() and bits.isdigit() and len(bits) < 9 and int(bits) <= (128 if ":" in address else 32)
    return None if fits and not syntax.ip_problem(syntax.without_padding(address)) else "must be like `10.0.0.0/8`"


def _fits_type(review: ValidationContext, spec: Json, path: Path) -> None:
    kind = spec.get("type") or "ClusterIP"
    headless = "None" in (spec.get("clusterIP"), dig(spec, "clusterIPs", 0))
    foreign: list[Path] = [] if kind == "LoadBalancer" else [(key,) for key in _FOR_BALANCERS]
    if kind == "ExternalName":
        foreign += [("clusterIP",), ("clusterIPs",), ("ipFamilies",), ("ipFamilyPolicy",)]
        host = text(lambda name: names.dns_subdomain_problem(name.removesuffix(".")), "write a host name")
        host(review, spec.get("externalName"), (*path, "externalName"))
    elif not headless and not spec.get("ports"):
        lacks(review, path, "ports", ", which only a headless Service may lack")
    if kind in ("NodePort", "LoadBalancer"):
        foreign += [("clusterIP",)] if headless else []
    elif kind == "ExternalName" or not spec.get("externalIPs"):
        foreign.append(("externalTrafficPolicy",))
    if kind == "ClusterIP":
        foreign += [
            ("ports", index, "nodePort") for index, port in enumerate(list_at(spec, "ports")) if dig(port, "nodePort")
        ]
    if spec.get("healthCheckNodePort") and (kind, spec.get("externalTrafficPolicy")) != ("LoadBalancer", "Local"):
        message = "`healthCheckNodePort` needs `type: LoadBalancer` and `externalTrafficPolicy: Local`"
        review.refuse((*path, "healthCheckNodePort"), message, "remove it")
    for field in foreign:
        if is_given(dig(spec, *field)) or (dig(spec, *field) == "" and field[-1] in _EVEN_EMPTY):
            review.refuse(
                (*path, *field), f"this `{field[-1]}` cannot go with `type: {kind}`", "remove it, or change `type`"
            )
    seconds = ("sessionAffinityConfig", "clientIP", "timeoutSeconds")
    if spec.get("sessionAffinity") == "ClientIP" and dig(spec, *seconds) is not None:
        between(1, 24 * 3600)(review, dig(spec, *seconds), (*path, *seconds))


_PORT = record(
    {
        "name": syntax.LABEL,
        "port": syntax.PORT_NUMBER,
        "targetPort": _target_port,
        "nodePort": between(0, 65535),
        "protocol": PROTOCOL,
        "appProtocol": syntax.QUALIFIED,
    },
    required=("port",),
    even_empty=("appProtocol",),
)
_TRAFFIC = one_of("Cluster", "Local")
_DISTRIBUTION = depending(
    "PreferSameTrafficDistribution", one_of("PreferClose", "PreferSameZone", "PreferSameNode"), one_of("PreferClose")
)
_EVEN_EMPTY = ("ipFamilyPolicy", "internalTrafficPolicy", "loadBalancerClass", "trafficDistribution")
_SPEC = record(
    {
        "type": one_of("ClusterIP", "NodePort", "LoadBalancer", "ExternalName"),
        "ports": each(_PORT, unique("name"), _ports_differ),
        "selector": labels.label_map,
        "clusterIP": _cluster_ip,
        "clusterIPs": each(_cluster_ip, most=2),
        "externalIPs": each(text(_external_ip_problem)),
        "ipFamilies": each(one_of("IPv4", "IPv6"), most=2),
        "ipFamilyPolicy": one_of("SingleStack", "PreferDualStack", "RequireDualStack"),
        "sessionAffinity": one_of("None", "ClientIP"),
        "externalTrafficPolicy": _TRAFFIC,
        "internalTrafficPolicy": _TRAFFIC,
        "healthCheckNodePort": between(0, 65535),
        "loadBalancerSourceRanges": each(text(_range_problem)),
        "loadBalancerClass": syntax.QUALIFIED,
        "trafficDistribution": gated("ServiceTrafficDistribution", _DISTRIBUTION),
    },
    _fits_type,
    even_empty=_EVEN_EMPTY,
)


def service(review: ValidationContext, body: Json, path: Path) -> None:
    _SPEC(review, body.get("spec"), ("spec",))
