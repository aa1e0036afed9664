"""A job breaks its namespace's Pod Security level here exactly when the real API server refuses its pod."""

import random

import pytest

from tests.support.fit import container, make, project, said, training

LEVELS = ("baseline", "restricted")
HARDENED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
HARDENED_POD = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
OF_BOTH = [
    *({"runAsUser": user} for user in (0, 1000)),
    *({"runAsNonRoot": value} for value in (True, False, None)),
    *({"seccompProfile": {"type": kind}} for kind in ("Unconfined", "RuntimeDefault")),
    *({"appArmorProfile": {"type": kind}} for kind in ("Unconfined", "RuntimeDefault")),
    *({"seLinuxOptions": each} for each in ({"type": "container_t"}, {"type": "a"}, {"user": "a"}, {"level": "s0"})),
    {"seccompProfile": None},
]
OF_A_CONTEXT = [
    *OF_BOTH,
    *({"capabilities": {"drop": ["ALL"], "add": [name]}} for name in ("IPC_LOCK", "CHOWN", "NET_BIND_SERVICE")),
    {"capabilities": {"drop": ["NET_RAW"]}},
    {"allowPrivilegeEscalation": None},
    {"privileged": True, "allowPrivilegeEscalation": True},
    {"procMount": "Default"},
]
OF_A_PODS_CONTEXT = [
    *OF_BOTH,
    *({"sysctls": [{"name": name, "value": "1"}]} for name in ("net.ipv4.tcp_rmem", "net.core.somaxconn")),
]
OF_A_CONTAINER = [
    {"ports": [{"name": "web", "containerPort": 80}]},
    {"ports": [{"name": "web", "containerPort": 80, "hostPort": 80}]},
    *({"livenessProbe": {"tcpSocket": {"port": 80, "host": host}}} for host in ("", "a")),
]
OF_A_POD = [
    *({field: True} for field in ("hostNetwork", "hostPID", "hostIPC")),
    *(
        {"volumes": [{"name": "a", **source}]}
        for source in ({"hostPath": {"path": "/a"}}, {"nfs": {"server": "a", "path": "/a"}}, {"emptyDir": {}})
    ),
    {"initContainers": [container("setup")]},
]


def random_pod(seed):
    chance = random.Random(seed)

    def edited(start, edits):
        fields = start | (chance.choice(edits) if chance.random() < 0.4 else {})
        return {key: value for key, value in fields.items() if value is not None}

    own = edited(container(securityContext=edited(HARDENED, OF_A_CONTEXT)), OF_A_CONTAINER)
    spec = {"containers": [own], "securityContext": edited(HARDENED_POD, OF_A_PODS_CONTEXT)}
    return spec if "sysctls" in spec["securityContext"] else edited(spec, OF_A_POD)  # invalid with `hostNetwork`


@pytest.mark.parametrize("level", LEVELS)
def test_the_verdict_is_the_servers(apiserver, tmp_path, level):
    pods = {f"pod-{seed}": random_pod(seed) for seed in range(300)}
    labels = {"pod-security.kubernetes.io/enforce": level}
    name = apiserver.create_namespace(f"security-{level}")
    apiserver.apply(make("v1", "Namespace", name, labels)).expect()
    replies = {key: apiserver.create(make("v1", "Pod", key, spec=spec), True, name) for key, spec in pods.items()}
    assert [reply.message for reply in replies.values() if not reply.ok and "PodSecurity" not in reply.message] == []
    refused = {f"TrainJob/{key}" for key, reply in replies.items() if not reply.ok}

    jobs = [each for key, spec in pods.items() for each in training(1, spec, name=key)]
    findings = said(project(tmp_path, make("v1", "Namespace", "team", labels), *jobs)).findings
    stuck = {place["object"] for each in findings if each["outcome"] == "stuck" for place in each["affected"]}
    assert {each for each in stuck if each.startswith("TrainJob/")} == refused
    assert len(pods) / 5 < len(refused) < len(pods) * 4 / 5
