"""Seeded random stacks of bases and components, against the real kustomize. TRAINOPS_SEEDS asks for more of them."""

import json
import os
import random
from pathlib import Path

import pytest

from tests.support.kustomizations import assert_traceable, composer, kustomize, split_tree
from tests.support.objects import write_tree
from trainops._documents.reader import parse
from trainops._documents.writer import dump_all

COMMON = split_tree((Path(__file__).parent / "trees" / "common.txt").read_text())
POOL = [
    body
    for name in ("web", "workloads", "access", "cluster", "widget")
    for body in parse(COMMON[f"{name}.yaml"], name).documents
]
WORDS = ["a", "bb", "c-d", "7", "true", "x.y"]
RECORDED_SEEDS = 60
SEEDS = range(int(os.environ.get("TRAINOPS_SEEDS", RECORDED_SEEDS)))


def some(chance, choices, most=3):
    return chance.sample(choices, chance.randint(1, min(most, len(choices))))


def container(chance, name):
    def variable(name):
        return chance.choice([{"name": name, "value": chance.choice(WORDS)}, {"name": name, "$patch": "delete"}])

    fields = {
        "image": chance.choice(["busybox:3", "db", "other@sha256:1"]),
        "env": [variable(name) for name in some(chance, list("ABCD"))],
        "args": some(chance, WORDS),
        "resources": chance.choice([None, {"limits": {"cpu": None}}, {"$patch": "replace", "requests": {"cpu": 1}}]),
        "volumeMounts": [{"name": "data", "mountPath": path} for path in some(chance, ["/data", "/a", "/b"])],
        "envFrom": [{"configMapRef": {"name": "settings"}}],
        "ports": [{"containerPort": port, "protocol": "TCP"} for port in some(chance, [80, 53, 9])],
    }
    return {"name": name, **{key: fields[key] for key in some(chance, list(fields))}}


def patch(chance):
    target = chance.choice(
        [{"kind": "Deployment|StatefulSet|Job"}, {"kind": "Deployment"}, {"kind": "Job", "name": ".*once.*"}]
    )
    if chance.random() < 0.6:
        pod = {"containers": [container(chance, name) for name in some(chance, ["app", "job", "db", "new"])]}
        metadata = {"name": "any", chance.choice(["labels", "annotations"]): {"team": chance.choice(WORDS)}}
        body = {"kind": "Any", "metadata": metadata, "spec": {"template": {"spec": pod}}}
        return {"target": target, "patch": dump_all([body])}
    first = "/spec/template/spec/containers/0"
    operations = [
        {"op": "add", "path": f"{first}/command", "value": some(chance, WORDS)},
        {"op": "copy", "from": f"{first}/name", "path": "/metadata/annotations/first"},
        {"op": "replace", "path": f"{first}/image", "value": "db:1"},
        {"op": "move", "from": first, "path": "/spec/template/spec/containers/-"},
    ]
    return {"target": target, "patch": json.dumps(some(chance, operations))}


def image(chance):
    changes = {"newName": "mirror/db", "newTag": chance.choice(WORDS), "digest": "sha256:f", "tagSuffix": "-x"}
    name = chance.choice(["busybox", "db", "mirror/db", "proxy", ".*app"])
    return {"name": name, **{key: changes[key] for key in some(chance, list(changes), 2)}}


def settings(chance, layer):
    pairs = {key: chance.choice(WORDS) for key in some(chance, [layer, "app", "team"])}
    replaced = {
        "select": {"kind": chance.choice(["Service", "Widget", ".*Role", "Deployment"])},
        "fieldPaths": [f"metadata.{chance.choice(['labels', 'annotations'])}.{chance.choice([layer, 'team'])}"],
        "options": {"create": True},
    }
    fields = {
        "namespace": chance.choice(["one", "two", "default"]),
        "namePrefix": f"{layer}-",
        "nameSuffix": f"-{layer}",
        "labels": [{"pairs": pairs, chance.choice(["includeTemplates", "includeSelectors"]): chance.random() < 0.7}],
        "commonLabels": {chance.choice([layer, "team"]): chance.choice(WORDS)},
        "commonAnnotations": pairs,
        "images": [image(chance) for _ in range(chance.randint(1, 3))],
        "patches": [patch(chance) for _ in range(chance.randint(1, 3))],
        "replacements": [{"sourceValue": chance.choice(WORDS), "targets": [replaced]}],
    }
    return {key: fields[key] for key in some(chance, list(fields), 5)}


def random_tree(seed):
    chance = random.Random(seed)
    pool = chance.sample(POOL, len(POOL))
    files, below = {}, []
    for depth in range(chance.randint(1, 3)):
        layer = f"l{depth}"
        files[f"{layer}/objects.yaml"] = dump_all(pool.pop() for _ in range(chance.randint(3, 8)))
        own = settings(chance, layer) | {"resources": [*below, "objects.yaml"]}
        for key, name in (("configMapGenerator", "settings"), ("secretGenerator", "token")):
            if depth == 0 or chance.random() < 0.4:
                behavior = chance.choice(["merge", "replace"]) if depth else "create"
                own[key] = [{"name": name, "behavior": behavior, "literals": [f"{layer}={chance.choice(WORDS)}"]}]
        if chance.random() < 0.4:
            files[f"c{depth}/kustomization.yaml"] = json.dumps({"kind": "Component"} | settings(chance, f"c{depth}"))
            own["components"] = [f"../c{depth}"]
        files[f"{layer}/kustomization.yaml"] = json.dumps(own)
        below = [f"../{layer}"]
    if chance.random() < 0.3:
        for twin in ("left", "right"):
            own = settings(chance, twin) | {"resources": below, "namePrefix": f"{twin}-"}
            files[f"{twin}/kustomization.yaml"] = json.dumps(own)
        unnamed = "Namespace|CustomResourceDefinition|APIService"  # these take no prefix, and would be there twice
        own["patches"] = [{"target": {"kind": unnamed}, "patch": "{kind: A, metadata: {name: a}, $patch: delete}"}]
        files["right/kustomization.yaml"] = json.dumps(own)
        below = ["../left", "../right"]
    return files | {"top/kustomization.yaml": json.dumps(settings(chance, "top") | {"resources": below})}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_tree_builds_as_in_kustomize(tmp_path, seed):
    write_tree(tmp_path, random_tree(seed))
    theirs = kustomize(tmp_path / "top", root=tmp_path, recorded=seed < RECORDED_SEEDS)
    ours = composer(tmp_path).build("top")
    assert ours.failed == (theirs is None), ours.findings
    assert dump_all(each.body for each in ours.resources) == dump_all(theirs or [])
    assert_traceable(ours)


def test_most_random_trees_build(tmp_path):
    trees = [write_tree(tmp_path / str(seed), random_tree(seed)) for seed in range(30)]
    assert sum(not composer(tree).build("top").failed for tree in trees) >= 25
