"""Trainer merges with Kubernetes' own strategic merge, so the API server is the reference for the order of items."""

import json
import random

from tests.predict.cluster import job, predict, runtime, step

PATCH = "application/strategic-merge-patch+json"


def some(chance, least=0):
    return chance.sample("abcdef", chance.randint(least, 4))


def pod(chance, is_patch):
    def container(name):
        env = [{"name": each, "value": f"{chance.random():.2}"} for each in some(chance, 1)]
        return {"name": name, "env": env} | ({} if is_patch else {"image": "x"})

    return {
        "volumes": [{"name": name, "emptyDir": {"sizeLimit": f"{chance.randint(1, 9)}Gi"}} for name in some(chance, 1)],
        "imagePullSecrets": [{"name": name} for name in some(chance, 1)],
        "tolerations": [{"key": name, "operator": "Exists"} for name in some(chance, 1)],
        "initContainers": [container(name) for name in chance.sample("stuv", chance.randint(1, 4) if is_patch else 4)],
    }


def outline(spec):
    lists = {field: spec[field] for field in ("volumes", "imagePullSecrets", "tolerations")}
    return lists | {"initContainers": [(each["name"], each["env"]) for each in spec["initContainers"]]}


def test_patches_merge_as_the_server_merges_them(apiserver):
    chance = random.Random(7)
    apiserver.create_namespace("trainer-merge")
    for index in range(60):
        base, patches = pod(chance, False), [pod(chance, True), pod(chance, True)]
        spec = {**base, "containers": [{"name": "node", "image": "x"}]}
        metadata = {"name": f"merge-{index}", "namespace": "trainer-merge"}
        template = {"apiVersion": "v1", "kind": "PodTemplate", "metadata": metadata, "template": {"spec": spec}}
        assert apiserver.create(template).ok
        for patch in patches:
            reply = apiserver.request("PATCH", apiserver.path(template), {"template": {"spec": patch}}, PATCH)
            assert reply.ok, reply.message
        workload = predict(runtime("mlPolicy: {}", step(pod=json.dumps(base))) + job(pods=map(json.dumps, patches)))
        assert outline(workload.pod_sets[0].spec) == outline(reply.body["template"]["spec"])
