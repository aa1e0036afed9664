"""Services. Which addresses and node ports a cluster has to give is not known here."""

from __future__ import annotations

import ipaddress
import re

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._k8s import names
from trainops._predict.apiserver.validation import labels, syntax
from trainops._predict.apiserver.validation.combinators import (
    between,
    by_feature,
    each,
    gated,
    is_given,
    one_of,
    record,
    refuse_missing,
    text,
    unique,
)
from trainops._predict.apiserver.validation.containers import PROTOCOL
from trainops._predict.apiserver.validation.context import ValidationContext

_CLUSTER_IP_FIELDS = ("clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy")
_LOAD_BALANCER_FIELDS = ("loadBalancerSourceRanges", "allocateLoadBalancerNodePorts", "loadBalancerClass")


def _target_port(context: ValidationContext, port: int | str, path: Path) -> None:
    if port != 0:
        syntax.port(context, port, path)


def _ports_differ(context: ValidationContext, ports: list[Json | None], path: Path) -> None:
    seen = set()
    for index, port in enumerate(map(map_at, ports)):
        if len(ports) > 1 and not port.get("name"):
            refuse_missing(context, (*path, index), "name", ", which each of several ports needs")
        for key in ("port", "nodePort"):
            identity = (key, port.get(key), port.get("protocol") or "TCP")
            if port.get(key) and identity in seen:
                context.refuse((*path, index, key), f"two ports have the `{key}` {port[key]}", "change or remove one")
            seen.add(identity)


def _cluster_ip(context: ValidationContext, address: str, path: Path) -> None:
    if address != "None":
        syntax.IP(context, address, path)


def _external_ip_problem(value: str) -> str | None:
    value = syntax.without_padding(value)
    if problem := syntax.ip_problem(value):
        return problem
    address = ipaddress.ip_address(value)
    is_local_multicast = value.startswith(("224.0.0.", "ff02:"))
    if address.is_unspecified or address.is_loopback or address.is_link_local or is_local_multicast:
        return "must be reachable from outside"
    return None


def _range_problem(value: str) -> str | None:
    address, _, bits = value.strip().partition("/")
    most_bits = 128 if ":" in address else 32
    has_valid_bits = re.fullmatch(r"[0-9]{1,8}", bits) and int(bits) <= most_bits
    if not has_valid_bits or syntax.ip_problem(syntax.without_padding(address)):
        return "must be like `10.0.0.0/8`"
    return None


def _external_name_problem(name: str) -> str | None:
    return names.dns_subdomain_problem(name.removesuffix("."))


def _is_headless(spec: Json) -> bool:
    return "None" in (spec.get("clusterIP"), dig(spec, "clusterIPs", 0))


def _fits_type(context: ValidationContext, spec: Json, path: Path) -> None:
    service_type = spec.get("type") or "ClusterIP"
    if service_type == "ExternalName":
        text(_external_name_problem, "write a host name")(context, spec.get("externalName"), (*path, "externalName"))
    elif not _is_headless(spec) and not spec.get("ports"):
        refuse_missing(context, path, "ports", ", which only a headless Service may lack")
    has_health_check = service_type == "LoadBalancer" and spec.get("externalTrafficPolicy") == "Local"
    if spec.get("healthCheckNodePort") and not has_health_check:
        message = "`healthCheckNodePort` needs `type: LoadBalancer` and `externalTrafficPolicy: Local`"
        context.refuse((*path, "healthCheckNodePort"), message, "remove it")
    for field in _fields_of_other_types(spec, service_type):
        value = dig(spec, *field)
        if is_given(value) or (value == "" and field[-1] in _EVEN_EMPTY):
            message = f"this `{field[-1]}` cannot go with `type: {service_type}`"
            context.refuse((*path, *field), message, "remove it, or change `type`")


def _fields_of_other_types(spec: Json, service_type: str) -> list[Path]:
    fields: list[Path] = []
    if service_type != "LoadBalancer":
        fields += [(key,) for key in _LOAD_BALANCER_FIELDS]
    if service_type == "ExternalName":
        fields += [(key,) for key in _CLUSTER_IP_FIELDS]
    if service_type in ("NodePort", "LoadBalancer"):
        if _is_headless(spec):
            fields.append(("clusterIP",))
    elif service_type == "ExternalName" or not spec.get("externalIPs"):
        fields.append(("externalTrafficPolicy",))
    if service_type == "ClusterIP":
        for index, port in enumerate(list_at(spec, "ports")):
            if dig(port, "nodePort"):
                fields.append(("ports", index, "nodePort"))
    return fields


def _affinity_timeout(context: ValidationContext, spec: Json, path: Path) -> None:
    field = ("sessionAffinityConfig", "clientIP", "timeoutSeconds")
    seconds = dig(spec, *field)
    if spec.get("sessionAffinity") == "ClientIP" and seconds is not None:
        between(1, 24 * 3600)(context, seconds, (*path, *field))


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
_DISTRIBUTION = by_feature(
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
    _affinity_timeout,
    even_empty=_EVEN_EMPTY,
)


def validate_service(context: ValidationContext, body: Json, path: Path) -> None:
    _SPEC(context, body.get("spec"), ("spec",))
