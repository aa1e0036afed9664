"""What a namespace's NetworkPolicies, taken together, let a job's pods do. A doubt counts as allowing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from trainops._documents.paths import Json, Path, list_at
from trainops._documents.resources import Resource
from trainops._k8s.selectors import NAME_LABEL, requirements_of

Direction = Literal["Ingress", "Egress"]

_DNS_NAMESPACES = ("kube-system", "openshift-dns")
_DNS_PORT = 53
_EPHEMERAL_PORTS = (32768, 60999)  # from which Linux picks, for NCCL, Gloo and MPI
_PEERS = {"Ingress": "from", "Egress": "to"}


class Labels(NamedTuple):
    known: Json
    open_prefixes: tuple[str, ...]  # of the keys that may be there too

    def are_selected(self, selector: Json | None) -> bool | None:
        """None if that hangs on a label that is not known."""
        verdict: bool | None = True
        for requirement in requirements_of(selector):
            if requirement.key not in self.known and requirement.key.startswith(self.open_prefixes):
                verdict = None
            elif not requirement.met_by(self.known):
                return False
        return verdict


class Traffic(NamedTuple):
    """The rules that apply to some pods in one direction."""

    direction: Direction
    isolating: list[Resource]  # the policies that certainly select the pods; with none, all is allowed
    rules: list[Json]

    @property
    def path(self) -> Path:
        """Where the first policy turns this direction off."""
        spec = self.isolating[0].spec
        if spec.get(self.direction.lower()):
            return "spec", self.direction.lower()
        return "spec", "policyTypes" if "policyTypes" in spec else "podSelector"

    def rules_for(self, peer: Labels, namespace: Labels) -> Iterator[Json]:
        for rule in self.rules:
            peers = list_at(rule, _PEERS[self.direction])
            if not peers or any(_may_be(entry, peer, namespace) for entry in peers):
                yield rule

    def allows_dns(self) -> bool:
        for rule in self.rules:
            peers = list_at(rule, "to")
            if opens(rule, _DNS_PORT, _DNS_PORT, "UDP") and (not peers or any(map(_may_be_dns, peers))):
                return True
        return False


def traffic(policies: Sequence[Resource], pods: Labels, direction: Direction) -> Traffic:
    found = Traffic(direction, [], [])
    for policy in policies:
        selected = pods.are_selected(policy.spec.get("podSelector"))
        if selected is False or direction not in _directions(policy.spec):
            continue
        found.rules.extend(rule or {} for rule in list_at(policy.spec, direction.lower()))
        if selected:
            found.isolating.append(policy)
    return found


def opens_any_port(rule: Json) -> bool:
    return opens(rule, *_EPHEMERAL_PORTS, "TCP")


def opens(rule: Json, first: int, last: int, protocol: str) -> bool:
    ports = list_at(rule, "ports")
    for entry in ports:
        if (entry.get("protocol") or "TCP") != protocol:
            continue
        port = entry.get("port")
        if port is None:
            return True
        if isinstance(port, str):
            if first == last:
                return True  # a name may stand for any one port
        elif port <= first and last <= (entry.get("endPort") or port):
            return True
    return not ports


def namespace_labels(name: str, namespace: Resource | None) -> Labels:
    if namespace is None:
        return Labels({NAME_LABEL: name}, ("",))
    return Labels(namespace.labels | {NAME_LABEL: name}, ())


def _directions(spec: Json) -> list[str]:
    if spec.get("policyTypes"):
        return list_at(spec, "policyTypes")
    return ["Ingress", "Egress"] if spec.get("egress") else ["Ingress"]


def _may_be(entry: Json, pods: Labels, namespace: Labels) -> bool:
    if "ipBlock" in entry:
        return True
    verdicts = (pods.are_selected(entry.get("podSelector")), namespace.are_selected(entry.get("namespaceSelector")))
    return False not in verdicts


def _may_be_dns(entry: Json) -> bool:
    if "ipBlock" in entry:
        return True
    selector = entry.get("namespaceSelector")
    if selector is None:
        return False  # pods of the policy's own namespace
    named = [value for requirement in requirements_of(selector) for value in requirement.values if "dns" in f"{value}"]
    return any(namespace_labels(name, None).are_selected(selector) is not False for name in (*_DNS_NAMESPACES, *named))
