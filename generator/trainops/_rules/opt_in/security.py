"""What a pod may reach on its node, and what must not lie in Git."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._documents.patterns import matches_any
from trainops._documents.resources import Fault, Resource
from trainops._k8s.kinds import TRAIN_JOB
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._project import config_schemas as shapes
from trainops._rules.rule import Results, rule

_HOST_NAMESPACES = {"hostNetwork": "network", "hostPID": "processes", "hostIPC": "shared memory"}
# Names whose last word says that the value is the credential itself: not TOKEN_PATH, not MAX_TOKENS.
_CREDENTIAL_NAME = (
    r"(?:^|_)(?:TOKEN|SECRET|PASSPHRASE|CREDENTIAL|(?:API|ACCESS|SECRET|PRIVATE|ACCOUNT)_?KEY)$|PASSW(?:OR)?D$"
)
# What a tokenizer calls tokens.
_VOCABULARY = r"(?:^|_)(?:BOS|EOS|PAD|UNK|SEP|CLS|MASK|STOP|START|END|PER|SPECIAL|IMAGE)_TOKEN$"
_URL_WITH_PASSWORD = r"://[^/\s:@]*:(?!\$)[^/\s@]+@"
_NOT_SECRET = ("true", "false", "none", "null", "0", "1")


@rule(
    "pods",
    options={"allowCapabilities": shapes.listing("Capabilities that may be added, such as IPC_LOCK. Default: none.")},
)
def privileged_container(
    view: ClusterView, workload: Workload, pods: PodSet, *, allow_capabilities: Sequence[str] = ()
) -> Results:
    """A container is privileged, or adds a capability that the policy does not allow."""
    allowed = [_capability(name) for name in allow_capabilities]
    for path, container in pods.containers():
        name = container.get("name")
        security = map_at(container, "securityContext")
        security_path = (*path, "securityContext")
        if security.get("privileged"):
            help = "remove it, and add only the capabilities that it needs"
            yield Fault(f"container `{name}` is privileged", help, pods.holder, (*security_path, "privileged"))
        for index, capability in enumerate(list_at(security, "capabilities", "add")):
            if not matches_any(_capability(capability), allowed):
                help = f"remove it; the policy allows {', '.join(allowed) or 'none'}"
                message = f"container `{name}` adds the capability `{capability}`"
                yield Fault(message, help, pods.holder, (*security_path, "capabilities", "add", index))


def _capability(name: str) -> str:
    return f"{name}".upper().removeprefix("CAP_")


@rule(
    "pods",
    options={
        "allow": shapes.listing("What pods may use all the same.", shapes.choice("", *_HOST_NAMESPACES, "hostPort")),
        "allowPaths": shapes.listing("Folders of the node that may be mounted, with all below them."),
    },
)
def host_access(
    view: ClusterView, workload: Workload, pods: PodSet, *, allow: Sequence[str] = (), allow_paths: Sequence[str] = ()
) -> Results:
    """A pod uses its node's network, processes, shared memory, ports or files."""
    for field, shared in _HOST_NAMESPACES.items():
        if pods.spec.get(field) and field not in allow:
            message = f"`{field}` shares the node's {shared} with the pod"
            yield Fault(message, "remove it", pods.holder, (*pods.path, "spec", field))
    # With `hostNetwork` every port is the node's, so ports add nothing to that finding.
    if "hostPort" not in allow and not pods.spec.get("hostNetwork"):
        yield from _host_ports(pods)
    yield from _host_paths(pods, allow_paths)


def _host_ports(pods: PodSet) -> Results:
    for path, container in pods.containers():
        for index, port in enumerate(list_at(container, "ports")):
            number = port.get("hostPort")
            if number:
                message = f"`hostPort` opens port {number} of the node"
                yield Fault(message, "remove it", pods.holder, (*path, "ports", index, "hostPort"))


def _host_paths(pods: PodSet, allow_paths: Sequence[str]) -> Results:
    for index, volume in enumerate(list_at(pods.spec, "volumes")):
        folder = dig(volume, "hostPath", "path")
        if folder and not any(_is_below(folder, allowed) for allowed in allow_paths):
            help = f"use a folder under {' or '.join(allow_paths)}" if allow_paths else "use a claim or an `emptyDir`"
            path = (*pods.path, "spec", "volumes", index, "hostPath", "path")
            yield Fault(f"the pod mounts `{folder}` of its node", help, pods.holder, path)


def _is_below(folder: str, allowed: str) -> bool:
    return f"{posixpath.normpath(folder)}/".startswith(f"{allowed.rstrip('/')}/")


@rule(
    "workload",
    options={
        "names": shapes.listing("More variables that hold credentials; * matches."),
        "exempt": shapes.listing("Variables that never do; * matches."),
    },
)
def plain_credential(
    view: ClusterView, workload: Workload, *, names: Sequence[str] = (), exempt: Sequence[str] = ()
) -> Results:
    """An environment variable holds a credential as plain text."""
    for subject, path, holder in _environments(workload):
        for index, variable in enumerate(list_at(holder, "env")):
            name = f"{variable.get('name')}"
            value = variable.get("value")
            if value and _is_credential(name, f"{value}", names) and not matches_any(name, exempt):
                help = "take it from a Secret with `valueFrom.secretKeyRef`, and revoke it if it was ever committed"
                yield Fault(f"`{name}` holds a credential as plain text", help, subject, (*path, "env", index, "value"))


def _environments(workload: Workload) -> Iterator[tuple[Resource, Path, Json]]:
    """Whatever has an `env`: the containers, or the job's own parts if its pods are not known."""
    for pods in workload.pod_sets:
        for path, container in pods.containers():
            yield pods.holder, path, container
    if not workload.pod_sets and workload.job.group_kind == TRAIN_JOB:
        for path in (("spec", "trainer"), ("spec", "initializer", "dataset"), ("spec", "initializer", "model")):
            yield workload.job, path, map_at(workload.job.body, *path)


def _is_credential(name: str, value: str, names: Sequence[str]) -> bool:
    if "@" in value and re.search(_URL_WITH_PASSWORD, value):
        return True
    is_reference = "$(" in value or value.startswith(("/", "{{", "${"))  # to a variable, a file or a template's value
    if is_reference or value.lower() in _NOT_SECRET:
        return False
    if matches_any(name, names):
        return True
    words = name.upper().replace("-", "_").replace(".", "_")
    return bool(re.search(_CREDENTIAL_NAME, words)) and not re.search(_VOCABULARY, words)
