"""ResourceQuota and LimitRange: a job is stuck here exactly when the real API server refuses one of its pods."""

import random

import pytest

from tests.support.apiserver import wait_for
from tests.support.fit import GPU, container, limit_range, make, pod, project, quota, said, training

CPU_1, CPU_2, CPU_4 = ({"cpu": amount} for amount in ("1", "2", "4"))
SIDECAR = {"restartPolicy": "Always"}
FAR_PODS = {"topologyKey": "zone", "labelSelector": {}, "namespaceSelector": {}}
FAR_AFFINITY = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [FAR_PODS]}}


def each(**fields):
    return limit_range({"type": "Container", **fields})


def whole(**fields):
    return limit_range({"type": "Pod", **fields})


def scoped(hard, scope, operator, *values):
    expression = {"scopeName": scope, "operator": operator, **({"values": list(values)} if values else {})}
    return quota(hard, scopeSelector={"matchExpressions": [expression]})


def init(requests, name="setup", **fields):
    return container(name, requests, **fields)


# name: how many pods, the pod, and what its namespace holds
CASES = {
    "gpus-at-the-quota": (3, pod(8), quota({f"requests.{GPU}": 24})),
    "gpus-over": (4, pod(8), quota({f"requests.{GPU}": 24})),
    "gpus-under-limits-key": (4, pod(8), quota({f"limits.{GPU}": 1})),
    "gpus-under-bare-key": (4, pod(8), quota({GPU: 1})),
    "no-gpus-and-none-allowed": (1, pod(), quota({f"requests.{GPU}": 0})),
    "pod-count": (3, pod(), quota({"pods": 2})),
    "pod-count-generic": (3, pod(), quota({"count/pods": 2})),
    "bare-cpu": (3, pod(requests=CPU_1), quota({"cpu": "2500m"})),
    "limit-as-request": (2, pod(limits=CPU_2), quota({"requests.cpu": 3})),
    "limits-over": (2, pod(requests=CPU_1, limits=CPU_4), quota({"limits.cpu": 7})),
    "request-omitted": (1, pod(), quota({"requests.cpu": 8})),
    "limit-omitted": (1, pod(requests=CPU_1), quota({"limits.cpu": 8})),
    "zero-is-stated": (1, pod(requests={"cpu": "0"}), quota({"requests.cpu": 8})),
    "omitted-in-init": (1, pod(requests=CPU_1, initContainers=[init(None)]), quota({"cpu": 8})),
    "disk-may-be-omitted": (1, pod(), quota({"requests.ephemeral-storage": "1Gi"})),
    "disk-over": (2, pod(limits={"ephemeral-storage": "1Gi"}), quota({"limits.ephemeral-storage": "1500Mi"})),
    "huge-pages": (2, pod(limits={"hugepages-2Mi": "1Gi", **CPU_1}), quota({"hugepages-2Mi": "1Gi"})),
    "decimal-against-binary": (1, pod(requests={"memory": "1Gi"}), quota({"memory": "1G"})),
    "init-step-is-the-peak": (1, pod(requests=CPU_1, initContainers=[init(CPU_4)]), quota({"cpu": 3})),
    "init-step-is-not-added": (1, pod(requests=CPU_2, initContainers=[init(CPU_2)]), quota({"cpu": 3})),
    "sidecar-is-added": (1, pod(requests=CPU_2, initContainers=[init(CPU_2, **SIDECAR)]), quota({"cpu": 3})),
    "pod-level-resources": (1, pod(resources={"requests": CPU_2}), quota({"cpu": 3, "memory": "1Gi"})),
    "pod-level-over": (2, pod(resources={"requests": CPU_2}), quota({"cpu": 3})),
    "overhead": (1, pod(requests=CPU_2, runtimeClassName="fit-sandbox"), quota({"cpu": "2500m"})),
    "default-fills-the-gap": (2, pod(), quota({"cpu": 2}), each(defaultRequest=CPU_1)),
    "default-goes-over": (3, pod(), quota({"cpu": 2}), each(defaultRequest=CPU_1)),
    "max-is-the-default": (1, pod(), quota({"cpu": 3}), each(max=CPU_4)),
    "own-limit-before-default": (1, pod(limits=CPU_4), quota({"cpu": 3}), each(defaultRequest=CPU_1)),
    "request-above-default-limit": (1, pod(requests=CPU_4), each(default=CPU_2)),
    "above-max": (1, pod(limits=CPU_4), each(max=CPU_2)),
    "gpus-above-max": (1, pod(8), each(max={GPU: 4})),
    "below-min": (1, pod(requests=CPU_1), each(min=CPU_2)),
    "min-is-the-default": (1, pod(), each(min=CPU_2)),
    "init-below-min": (1, pod(requests=CPU_2, initContainers=[init(CPU_1)]), each(min=CPU_2)),
    "ratio-met": (1, pod(requests=CPU_2, limits=CPU_4), each(maxLimitRequestRatio=CPU_2)),
    "ratio-exceeded": (1, pod(requests=CPU_1, limits=CPU_4), each(maxLimitRequestRatio=CPU_2)),
    "ratio-without-limit": (1, pod(requests=CPU_1), each(maxLimitRequestRatio=CPU_2)),
    "pod-max-without-limit": (1, pod(requests=CPU_1), whole(max=CPU_2)),
    "pod-max-met": (1, pod(limits=CPU_2, initContainers=[container("setup", limits=CPU_2)]), whole(max=CPU_2)),
    "pod-max-ignores-overhead": (1, pod(limits=CPU_2, runtimeClassName="fit-sandbox"), whole(max=CPU_2)),
    "pod-min": (1, pod(requests=CPU_1), whole(min=CPU_2)),
    "terminating": (1, pod(activeDeadlineSeconds=60), quota({"pods": 0}, scopes=["Terminating"])),
    "not-terminating": (1, pod(), quota({"pods": 0}, scopes=["Terminating"])),
    "gpus-alone-are-best-effort": (1, pod(1), quota({"pods": 0}, scopes=["BestEffort"])),
    "burstable": (1, pod(requests=CPU_1), quota({"pods": 0}, scopes=["BestEffort"])),
    "omission-out-of-scope": (1, pod(), quota({"cpu": 1}, scopes=["NotBestEffort"])),
    "in-priority-class": (1, pod(priorityClassName="fit-high"), scoped({"pods": 0}, "PriorityClass", "In", "fit-high")),
    "in-no-priority-class": (1, pod(), scoped({"pods": 0}, "PriorityClass", "In", "fit-high")),
    "not-in-priority-class": (1, pod(), scoped({"pods": 0}, "PriorityClass", "NotIn", "fit-high")),
    "any-priority-class": (1, pod(), scoped({"pods": 0}, "PriorityClass", "Exists")),
    "far-affinity": (1, pod(affinity=FAR_AFFINITY), scoped({"pods": 0}, "CrossNamespacePodAffinity", "Exists")),
    "no-far-affinity": (1, pod(), scoped({"pods": 0}, "CrossNamespacePodAffinity", "Exists")),
}
CLASSES = [
    make("scheduling.k8s.io/v1", "PriorityClass", "fit-high", value=10),
    make("node.k8s.io/v1", "RuntimeClass", "fit-sandbox", handler="sandbox", overhead={"podFixed": CPU_1}),
]


def random_case(chance):
    def rising(fields, low, high, likelihood):
        """Some of these fields, in an order that Kubernetes accepts."""
        found = {}
        for resource, unit in (("cpu", ""), ("memory", "Gi")):
            for field, amount in zip(fields, sorted(chance.randint(low, high) for _ in fields), strict=True):
                if chance.random() < likelihood:
                    found.setdefault(field, {})[resource] = f"{amount}{unit}"
        return found

    def some_container(name, **fields):
        return container(name, **rising(("requests", "limits"), 2, 6, 0.7), **fields)

    steps = [some_container(f"step-{at}", **chance.choice([{}, SIDECAR])) for at in range(chance.randint(0, 2))]
    limits = [{"type": "Container", **rising(("min", "defaultRequest", "default", "max"), 1, 9, 0.3)}]
    limits += [{"type": "Pod", **rising(("max",), 6, 16, 0.3)}]
    keys = {"requests.cpu": "", "limits.cpu": "", "requests.memory": "Gi", "limits.memory": "Gi"}
    hard = {key: f"{chance.randint(6, 40)}{unit}" for key, unit in keys.items() if chance.random() < 0.4}
    spec = {"containers": [some_container("node")], "initContainers": steps}
    return chance.randint(1, 3), spec, quota(hard | {"pods": 9}), limit_range(*limits)


CASES |= {f"random-{seed}": random_case(random.Random(seed)) for seed in range(100)}


def enforce(server, namespace, body):
    """Apply a quota, and give it the status that the quota controller would in an empty namespace."""
    stored = server.apply(body, namespace=namespace).expect()
    status = {"hard": stored["spec"]["hard"], "used": dict.fromkeys(stored["spec"]["hard"], "0")}
    server.request("PUT", f"{server.path(stored)}/status", stored | {"status": status}).expect()


@pytest.fixture(scope="module")
def refusals(apiserver):
    """By case, why the server refused a pod, or None."""
    for body in CLASSES:
        apiserver.apply(body).expect()
    for name, (_, _, *bounds) in CASES.items():
        namespace = apiserver.create_namespace(f"fit-{name}")
        for body in bounds:
            if body["kind"] == "ResourceQuota":
                enforce(apiserver, namespace, body)
            else:
                apiserver.apply(body, namespace=namespace).expect()
    # Admission reads quotas from a cache. Once it follows the changes to a last one, it has all the earlier ones.
    last, probe = apiserver.create_namespace("fit-last"), make("v1", "Pod", "probe", spec=pod())
    for allowed in (0, 1, 0):
        enforce(apiserver, last, quota({"pods": allowed}))
        wait_for(lambda ok=bool(allowed): apiserver.create(probe, True, last).ok == ok, "the quota to take effect")

    def refusal(name, count, spec):
        pods = (make("v1", "Pod", f"pod-{index}", spec=spec) for index in range(count))
        replies = (apiserver.create(body, namespace=f"fit-{name}") for body in pods)
        return next((reply.message for reply in replies if not reply.ok), None)

    return {name: refusal(name, count, spec) for name, (count, spec, *_) in CASES.items()}


@pytest.fixture(scope="module")
def stuck(tmp_path_factory):
    """By case, the findings that call its job stuck."""
    objects = [
        body | {"metadata": body["metadata"] | {"namespace": name}}
        for name, (count, spec, *bounds) in CASES.items()
        for body in (*training(count, spec), *bounds)
    ]
    folder = project(tmp_path_factory.mktemp("quotas"), *CLASSES, *objects)
    (folder / "overlays/team/kustomization.yaml").write_text("resources: [objects.yaml]\n")
    found = {name: [] for name in CASES}
    for finding in said(folder).findings:
        for place in finding["affected"] if finding["outcome"] == "stuck" else ():
            found[place["namespace"]].append(finding)
    return found


@pytest.mark.parametrize("name", CASES)
def test_the_verdict_is_the_servers(name, refusals, stuck):
    refusal, rules = refusals[name], {finding["rule"] for finding in stuck[name]}
    if refusal is None:
        assert not stuck[name]
    elif "exceeded quota" in refusal:
        assert "exceeds-resource-quota" in rules, refusal
    elif "must specify" in refusal:
        assert "unset-quota-resource" in rules, refusal
    else:
        assert "outside-limit-range" in rules, refusal


def test_the_random_cases_meet_every_verdict(refusals):
    drawn = [refusal or "admitted" for name, refusal in refusals.items() if name.startswith("random")]
    for verdict in ("admitted", "exceeded quota", "must specify", "usage per Container", "usage per Pod"):
        assert sum(verdict in each for each in drawn) >= 3, verdict
