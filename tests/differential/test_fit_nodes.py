"""Node fit: a job is stuck here exactly when the real scheduler cannot place all its pods on empty nodes."""

import random

import pytest

from tests.support.apiserver import private_server, wait_for
from tests.support.fit import GPU, affinity, container, make, pod, pool, project, replicated, said, training

GPU_TAINT = {"key": GPU, "effect": "NoSchedule"}
SPOT_TAINT = {"key": "spot", "value": "yes", "effect": "NoExecute"}
SOFT_TAINT = {"key": "old", "effect": "PreferNoSchedule"}
POOLS = [
    pool("h100", 2, 8, [GPU_TAINT], {"generation": "9"}, cpu="64", memory="512Gi", pods="20"),
    pool("a10", 2, 2, [GPU_TAINT, SPOT_TAINT], {"generation": "8", "spot": "yes"}, cpu="16", memory="64Gi", pods="20"),
    pool("cpu", 1, 0, [SOFT_TAINT], cpu="32", memory="128Gi", pods="4"),
]
ON_GPUS = [{"key": GPU, "operator": "Exists"}]
ANYWHERE = [{"operator": "Exists"}]
APART = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "train"}}}
OTHERS_APART = APART | {"labelSelector": {"matchLabels": {"app": "other"}}}
SANDBOX = make(
    "node.k8s.io/v1",
    "RuntimeClass",
    "sandbox",
    handler="sandbox",
    overhead={"podFixed": {"cpu": "2"}},
    scheduling={"nodeSelector": {"pool": "h100"}, "tolerations": ON_GPUS},
)


def apart(term):
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def on_spot(**toleration):
    return pod(1, nodeSelector={"pool": "a10"}, tolerations=[*ON_GPUS, {"key": "spot", **toleration}])


def with_port(**port):
    return {"containers": [container(ports=[{"containerPort": 29500, **port}])], "tolerations": ON_GPUS}


def with_step(**fields):
    return pod(requests={"cpu": "20"}, initContainers=[container("step", {"cpu": "20"}, **fields)])


# name: how many pods, the pod, and perhaps a launcher that runs beside them
CASES = {
    "whole-pool": (2, pod(8, tolerations=ON_GPUS)),
    "one-too-many": (3, pod(8, tolerations=ON_GPUS)),
    "too-large": (1, pod(9, tolerations=ON_GPUS)),
    "fragments": (3, pod(5, tolerations=ON_GPUS)),
    "across-pools": (10, pod(2, tolerations=ANYWHERE)),
    "beyond-both-pools": (11, pod(2, tolerations=ANYWHERE)),
    "second-pool-not-tolerated": (9, pod(2, tolerations=ON_GPUS)),
    "memory-runs-out-first": (3, pod(1, {"memory": "300Gi"}, tolerations=ON_GPUS)),
    "unknown-device": (1, pod(limits={"rdma/hca": 1}, tolerations=ANYWHERE)),
    "no-toleration": (1, pod(1)),
    "soft-taint": (4, pod()),
    "pod-limit-of-a-node": (5, pod()),
    "toleration-equal": (1, on_spot(value="yes")),
    "toleration-other-value": (1, on_spot(value="no")),
    "toleration-without-value": (1, on_spot()),
    "toleration-other-effect": (1, on_spot(operator="Exists", effect="NoSchedule")),
    "selector-misspelt": (1, pod(nodeSelector={"pool": "h200"}, tolerations=ANYWHERE)),
    "selectors-of-two-pools": (1, pod(nodeSelector={"pool": "h100", "spot": "yes"}, tolerations=ANYWHERE)),
    "terms-are-alternatives": (1, pod(affinity=affinity([("pool", "In", "none")], [("pool", "In", "cpu")]))),
    "expressions-all-hold": (1, pod(affinity=affinity([("pool", "In", "cpu"), ("spot", "Exists")]))),
    "not-in-without-the-label": (1, pod(affinity=affinity([("spot", "NotIn", "yes")]))),
    "greater-than": (1, pod(8, affinity=affinity([("generation", "Gt", "8")]), tolerations=ANYWHERE)),
    "less-than": (1, pod(8, affinity=affinity([("generation", "Lt", "9")]), tolerations=ANYWHERE)),
    "empty-term": (1, pod(affinity=affinity([]))),
    "init-step": (1, with_step()),
    "sidecar": (1, with_step(restartPolicy="Always")),
    "container-port": (4, with_port()),
    "host-port-fits": (3, with_port(hostPort=29500)),
    "host-port": (4, with_port(hostPort=29500)),
    "host-network": (4, with_port() | {"hostNetwork": True}),
    "anti-affinity-fits": (2, pod(1, affinity=apart(APART), tolerations=ON_GPUS)),
    "anti-affinity": (3, pod(1, affinity=apart(APART), tolerations=ON_GPUS)),
    "anti-affinity-to-others": (3, pod(1, affinity=apart(OTHERS_APART), tolerations=ON_GPUS)),
    "runtime-class-tolerates": (1, pod(8, {"cpu": "62"}, runtimeClassName="sandbox")),
    "runtime-class-overhead": (1, pod(8, {"cpu": "63"}, runtimeClassName="sandbox")),
    "launcher-without-gpus": (2, pod(8, tolerations=ON_GPUS), pod(requests={"cpu": "4"})),
    "launcher-takes-a-node": (2, pod(8, tolerations=ON_GPUS), pod(8, tolerations=ON_GPUS)),
    "launcher-fragments": (2, pod(6, tolerations=ON_GPUS), pod(3, tolerations=ON_GPUS)),
}


def random_case(chance):
    expressions = [("pool", "In", "h100", "a10"), ("pool", "NotIn", "h100"), ("spot", "DoesNotExist")]
    expressions += [("generation", "Gt", "7"), ("generation", "Exists")]
    fields = {"tolerations": chance.choice([[], ON_GPUS, ON_GPUS, ANYWHERE, ANYWHERE, ANYWHERE])}
    if chance.random() < 0.3:
        fields["nodeSelector"] = {"pool": chance.choice(POOLS)["name"]}
    if chance.random() < 0.4:
        fields["affinity"] = affinity(*(chance.sample(expressions, 2) for _ in range(chance.randint(1, 2))))
    requests = {"cpu": str(chance.randint(1, 30)), "memory": f"{chance.randint(8, 160)}Gi"}
    return chance.randint(1, 6), pod(chance.choice([0, 1, 2, 3, 8]), requests, **fields)


CASES |= {f"random-{seed}": random_case(random.Random(seed)) for seed in range(50)}


def add_nodes(server, case):
    """Each case has a copy of the pools to itself."""
    for described in POOLS:
        for index in range(described["nodes"]):
            name = f"{case}-{described['name']}-{index}"
            labels = described["labels"] | {"case": case, "kubernetes.io/hostname": name}
            status = dict.fromkeys(("capacity", "allocatable"), described["allocatable"])
            server.create(
                make("v1", "Node", name, labels, spec={"taints": described["taints"]}, status=status)
            ).expect()


@pytest.fixture(scope="module")
def placed():
    """By case, whether the scheduler bound every pod."""
    # With no kubelet to report on the nodes, this plugin would leave them tainted as not ready.
    with private_server(flags=["--disable-admission-plugins=TaintNodesByCondition"]) as server:
        server.apply(SANDBOX).expect()
        for case, (count, spec, *launcher) in CASES.items():
            add_nodes(server, case)
            for index, each in enumerate([spec] * count + launcher):
                own = each | {"nodeSelector": each.get("nodeSelector", {}) | {"case": case}}
                server.create(make("v1", "Pod", f"{case}-{index}", {"app": "train", "case": case}, spec=own)).expect()

        def judged():
            pods = server.get("/api/v1/pods").expect()["items"]
            return all(each["spec"].get("nodeName") or each["status"].get("conditions") for each in pods) and pods

        with server.run("kube-scheduler", "--kube-api-qps=1000", "--kube-api-burst=1000"):
            pods = wait_for(judged, "the scheduler to try every pod")
    pending = {each["metadata"]["labels"]["case"] for each in pods if not each["spec"].get("nodeName")}
    return {case: case not in pending for case in CASES}


@pytest.fixture(scope="module")
def stuck(tmp_path_factory):
    objects = []
    for case, (count, spec, *launcher) in CASES.items():
        others = [replicated("launcher", each) for each in launcher]
        objects += training(count, spec, *others, name=case, pod_metadata={"labels": {"app": "train"}})
    findings = said(project(tmp_path_factory.mktemp("nodes"), SANDBOX, *objects, nodePools=POOLS)).findings
    return {place["object"]: each for each in findings if each["outcome"] == "stuck" for place in each["affected"]}


@pytest.mark.parametrize("case", CASES)
def test_the_verdict_is_the_schedulers(case, placed, stuck):
    finding = stuck.get(f"TrainJob/{case}")
    assert (finding is None) == placed[case], finding


def test_the_random_cases_meet_every_verdict(stuck):
    drawn = [stuck.get(f"TrainJob/{case}", {}).get("rule") for case in CASES if case.startswith("random")]
    assert min(drawn.count(verdict) for verdict in (None, "unschedulable-pod", "gang-too-large")) >= 5
