"""Policies, each with objects and the verdict that the API server and trainops must both reach on them."""

from typing import NamedTuple

from tests.policy.vap.support import EVERYTHING, config_map, namespace, pod, policy, train_job

ADMITTED, WARNED, DENIED = "admitted", "warned", "denied"
GPU = "nvidia.com/gpu"

CLUSTER = [
    namespace("team", tier="gold"),
    namespace("other"),
    config_map("limits", "team", {"role": "limits"}, nodes="4"),
    config_map("tight", "team", {"role": "limits"}, nodes="2"),
    config_map("limits", "other", nodes="16"),
    config_map("stored", "team", {"frozen": "yes"}, owner="ada"),
    {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "batch"}, "value": 3},
]


class Update(NamedTuple):
    """An object of CLUSTER, changed."""

    body: dict


class Scenario(NamedTuple):
    policy: dict
    binding: dict
    objects: list


def scenario(policy, *objects, **binding):
    return Scenario(policy, binding, list(objects))


def elsewhere(body):
    return body | {"metadata": body["metadata"] | {"namespace": "other"}}


def limits(**amounts):
    return {"resources": {"limits": {key.replace("gpu", GPU): value for key, value in amounts.items()}}}


def selector(*terms):
    return {"matchExpressions": [dict(zip(("key", "operator", "values"), term, strict=False)) for term in terms]}


def by_name(action="Deny", name="limits", **more):
    return {"name": name, "parameterNotFoundAction": action, **more}


def job(**spec):
    template = {"metadata": {"labels": {"team": "a"}}, "spec": pod(restartPolicy="Never")["spec"]}
    metadata = {"name": "job", "namespace": "team"}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": template} | spec}


MAP, NEW_SPACE = config_map(), namespace("new", tier="tin")
PARAMS = {"paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}}
WITHIN_PARAMS = "object.spec.trainer.numNodes <= int(params.data.nodes)"
BROKEN = "object.data.absent == 'x'"

SCENARIOS = {
    "registry": scenario(
        policy("object.spec.containers.all(c, c.image.matches('^registry[.]example[.]com/'))"),
        (pod(), ADMITTED),
        (pod({}, {"image": "docker.io/a:1"}), DENIED),
    ),
    "warn": scenario(
        policy("has(object.data)"), (config_map(a="b"), ADMITTED), (MAP, WARNED), validationActions=["Warn", "Audit"]
    ),
    "gpus-times-nodes": scenario(
        policy(f"object.spec.trainer.numNodes * int(object.spec.trainer.resourcesPerNode.limits['{GPU}']) <= 16"),
        (train_job(numNodes=2, resourcesPerNode={"limits": {GPU: 8}}), ADMITTED),
        (train_job(numNodes=3, resourcesPerNode={"limits": {GPU: "8"}}), DENIED),
        (train_job(), DENIED),
    ),
    "quantity-of-a-pod-is-text": scenario(
        policy(f"quantity(object.spec.containers[0].resources.limits['{GPU}']).isLessThan(quantity('5'))"),
        (pod(limits(gpu=4)), ADMITTED),
        (pod(limits(gpu=8)), DENIED),
    ),
    "quantity-of-a-custom-kind-is-as-written": scenario(
        policy("quantity(object.spec.trainer.resourcesPerNode.limits.cpu).isLessThan(quantity('5'))"),
        (train_job(resourcesPerNode={"limits": {"cpu": "4"}}), ADMITTED),
        (train_job(resourcesPerNode={"limits": {"cpu": 4}}), DENIED),
    ),
    "semver": scenario(
        policy("object.spec.containers.all(c, semver(c.image.find('[^:]+$'), true).isGreaterThan(semver('2.9.0')))"),
        (pod({"image": "torch:2.13"}), ADMITTED),
        (pod({"image": "torch:2.8.0"}), DENIED),
        (pod({"image": "torch:latest"}), DENIED),
    ),
    "crd-defaults": scenario(
        policy("object.spec.runtimeRef.kind == 'ClusterTrainingRuntime' && !object.spec.suspend"),
        (train_job(), ADMITTED),
    ),
    "false-is-left-out": scenario(
        policy("!has(object.spec.hostPID)"), (pod(hostPID=False), ADMITTED), (pod(hostPID=True), DENIED)
    ),
    "pull-policy": scenario(
        policy("object.spec.containers.all(c, c.imagePullPolicy == 'Always')"),
        (pod({"image": "registry.example.com:5000/a"}), ADMITTED),
        (pod(), DENIED),
    ),
    "token-volume": scenario(
        policy("object.spec.?volumes.orValue([]).all(v, has(v.emptyDir))"),
        (pod(), DENIED),
        (pod(automountServiceAccountToken=False, volumes=[{"name": "scratch"}]), ADMITTED),
    ),
    "priority": scenario(
        policy("object.spec.priority < 3"), (pod(), ADMITTED), (pod(priorityClassName="batch"), DENIED)
    ),
    "job-defaults": scenario(
        policy("object.spec.backoffLimit <= 3 && object.metadata.labels.team == 'a'"),
        (job(), DENIED),
        (job(backoffLimit=0), ADMITTED),
    ),
    "variables": scenario(
        policy(
            "variables.total <= 8",
            variables=[
                {"name": "unused", "expression": BROKEN},
                {"name": "all", "expression": "object.spec.containers + object.spec.?initContainers.orValue([])"},
                {
                    "name": "total",
                    "expression": f"variables.all.map(c, int(c.resources.?requests['{GPU}'].orValue('0'))).sum()",
                },
            ],
        ),
        (pod(limits(gpu=4), limits(gpu=4), {}), ADMITTED),
        (pod(limits(gpu=4), limits(gpu=5)), DENIED),
    ),
    "error-fails": scenario(policy(BROKEN), (MAP, DENIED)),
    "error-warns": scenario(policy(BROKEN), (MAP, WARNED), validationActions=["Warn"]),
    "error-ignored": scenario(policy(BROKEN, failurePolicy="Ignore"), (MAP, ADMITTED)),
    "ignore-still-denies": scenario(policy(BROKEN, "false", failurePolicy="Ignore"), (MAP, DENIED)),
    "too-costly": scenario(
        policy("object.data.a.split('').all(a, object.data.a.split('').all(b, a == b))"),
        (config_map(a="a" * 20), ADMITTED),
        (config_map(a="a" * 2000), DENIED),
    ),
    "broken-message": scenario(
        policy({"expression": "true", "messageExpression": f"string({BROKEN})"}), (MAP, ADMITTED)
    ),
    "broken-annotation": scenario(
        policy("true", auditAnnotations=[{"key": "a", "valueExpression": "string(object.data.a)"}]),
        (config_map(a="b"), ADMITTED),
        (MAP, DENIED),
        validationActions=["Warn"],
    ),
    "conditions": scenario(
        policy(
            "false",
            matchConditions=[
                {"name": "a", "expression": "object.data.a == 'x'"},
                {"name": "b", "expression": "!has(object.data.skip)"},
            ],
        ),
        (config_map(a="x"), DENIED),
        (config_map(a="y"), ADMITTED),
        (config_map(b="x"), DENIED),
        (config_map(skip="x"), ADMITTED),
    ),
    "no-namespace-in-conditions": scenario(
        policy("false", matchConditions=[{"name": "a", "expression": "dyn(namespaceObject) == null"}]), (MAP, DENIED)
    ),
    "resource": scenario(policy("false", rule={"resources": ["pods"]}), (pod(), DENIED), (MAP, ADMITTED)),
    "subresources": scenario(
        policy("false", rule={"resources": ["pods/status", "configmaps/*"]}), (pod(), ADMITTED), (MAP, DENIED)
    ),
    "group": scenario(policy("false", rule={"apiGroups": [""]}), (MAP, DENIED), (train_job(), ADMITTED)),
    "version": scenario(policy("false", rule={"apiVersions": ["v9"]}), (MAP, ADMITTED)),
    "names": scenario(policy("false", rule={"resourceNames": ["pod"]}), (pod(), DENIED), (MAP, ADMITTED)),
    "scope": scenario(policy("false", rule={"scope": "Cluster"}), (NEW_SPACE, DENIED), (MAP, ADMITTED)),
    "excluded": scenario(
        policy("false", matchConstraints={"excludeResourceRules": [EVERYTHING | {"resources": ["pods"]}]}),
        (pod(), ADMITTED),
        (MAP, DENIED),
    ),
    "binding-narrows": scenario(
        policy("false"),
        (pod(), DENIED),
        (MAP, ADMITTED),
        matchResources={"resourceRules": [EVERYTHING | {"resources": ["pods"]}]},
    ),
    "namespace-selector": scenario(
        policy("false", matchConstraints={"namespaceSelector": selector(("tier", "In", ["gold"]))}),
        (MAP, DENIED),
        (elsewhere(MAP), ADMITTED),
        (NEW_SPACE, ADMITTED),
        (namespace("new", tier="gold"), DENIED),
        (CLUSTER[-1] | {"metadata": {"name": "new"}}, DENIED),
    ),
    "namespace-by-name": scenario(
        policy("false"),
        (MAP, ADMITTED),
        (elsewhere(MAP), DENIED),
        (NEW_SPACE, ADMITTED),
        matchResources={"namespaceSelector": selector(("kubernetes.io/metadata.name", "NotIn", ["team", "new"]))},
    ),
    "object-selector": scenario(
        policy("false", matchConstraints={"objectSelector": selector(("frozen", "Exists"))}),
        (MAP, ADMITTED),
        (config_map(labels={"frozen": "no"}), DENIED),
        (Update(config_map("stored", owner="ada")), DENIED),
    ),
    "update-only": scenario(
        policy("object.data.owner == oldObject.data.owner", rule={"operations": ["UPDATE"]}),
        (MAP, ADMITTED),
        (Update(config_map("stored", owner="ada", more="x")), ADMITTED),
        (Update(config_map("stored", owner="bob")), DENIED),
    ),
    "old-object": scenario(
        policy("oldObject == null && request.operation == 'CREATE'"),
        (MAP, ADMITTED),
        (Update(config_map("stored")), DENIED),
    ),
    "request": scenario(
        policy(
            "[request.namespace, request.name, request.kind.kind, request.resource.resource, request.kind.group]"
            ".join('/') in ['team/job/TrainJob/trainjobs/trainer.kubeflow.org', 'new/new/Namespace/namespaces/']"
        ),
        (train_job(), ADMITTED),
        (NEW_SPACE, ADMITTED),
        (MAP, DENIED),
    ),
    "namespace-object": scenario(
        policy("namespaceObject == null || namespaceObject.metadata.labels.?tier.orValue('') == 'gold'"),
        (MAP, ADMITTED),
        (elsewhere(MAP), DENIED),
        (NEW_SPACE, ADMITTED),
    ),
    "params-of-own-namespace": scenario(
        policy(WITHIN_PARAMS, **PARAMS),
        (train_job(numNodes=4), ADMITTED),
        (train_job(numNodes=8), DENIED),
        (elsewhere(train_job(numNodes=8)), ADMITTED),
        (NEW_SPACE, DENIED),
        paramRef=by_name(),
    ),
    "params-of-one-namespace": scenario(
        policy(WITHIN_PARAMS, **PARAMS), (train_job(numNodes=8), ADMITTED), paramRef=by_name(namespace="other")
    ),
    "params-by-selector": scenario(
        policy(WITHIN_PARAMS, **PARAMS),
        (train_job(numNodes=2), ADMITTED),
        (train_job(numNodes=3), DENIED),
        (elsewhere(train_job(numNodes=99)), ADMITTED),
        paramRef={"selector": {"matchLabels": {"role": "limits"}}, "parameterNotFoundAction": "Allow"},
    ),
    "params-missing": scenario(
        policy("true", **PARAMS), (MAP, DENIED), paramRef=by_name(name="absent"), validationActions=["Warn"]
    ),
    "params-missing-ignored": scenario(
        policy("false", failurePolicy="Ignore", **PARAMS), (MAP, ADMITTED), paramRef=by_name(name="absent")
    ),
    "params-not-bound": scenario(policy("params == null", **PARAMS), (MAP, ADMITTED)),
    "params-of-cluster-scope": scenario(
        policy(
            "object.spec.trainer.numNodes <= params.value",
            paramKind={k: CLUSTER[-1][k] for k in ("apiVersion", "kind")},
        ),
        (train_job(numNodes=3), ADMITTED),
        (train_job(numNodes=4), DENIED),
        paramRef=by_name(name="batch"),
    ),
}

STRING_MAP = {
    f"{name}-{number}": (name, subject, expected)
    for name, each in SCENARIOS.items()
    for number, (subject, expected) in enumerate(each.objects, 1)
}
