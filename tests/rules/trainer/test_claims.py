import pytest

from tests.rules.trainer.builders import (
    GPU,
    gpus,
    job,
    obj,
    places,
    replicated,
    runtime,
    said,
)

MOUNT = [{"name": "data", "mountPath": "/data"}]
CLAIMED = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
OWN = runtime(replicated(pod=CLAIMED, volumeMounts=MOUNT))
POOLS = [{"name": "gpu", "nodes": 4, "allocatable": {GPU: 8}}, {"name": "cpu", "nodes": 4, "allocatable": {"cpu": 8}}]


def storage(*modes):
    return {"accessModes": list(modes), "resources": {"requests": {"storage": "1Ti"}}}


def claim(*modes):
    return obj("v1", "PersistentVolumeClaim", "data", spec=storage(*modes))


@pytest.mark.parametrize(
    ("mode", "each", "cluster", "severity"),
    [
        ("ReadWriteOnce", 8, {}, "warning"),
        ("ReadWriteOnce", 4, {"nodePools": POOLS}, "warning"),
        ("ReadWriteOnce", 8, {"nodePools": POOLS}, "error"),
        ("ReadWriteOncePod", 1, {}, "error"),
    ],
)
def test_two_nodes_on_one_claim(tmp_path, mode, each, cluster, severity):
    objects = OWN, claim(mode), job(numNodes=2, resourcesPerNode=gpus(each))
    assert places(said(tmp_path, "single-node-claim", *objects, **cluster)) == [(severity, mode)]


def test_a_claim_from_the_runtimes_template(tmp_path):
    policies = [{"templates": [{"metadata": {"name": "data"}, "spec": storage("ReadWriteOnce")}]}]
    own = runtime(replicated(volumeMounts=MOUNT), jobset={"volumeClaimPolicies": policies})
    assert places(said(tmp_path, "single-node-claim", own, job(numNodes=2))) == [("warning", "ReadWriteOnce")]


FIRST = replicated("model-initializer", "model-initializer", CLAIMED, volumeMounts=MOUNT)
THEN = replicated(pod=CLAIMED, volumeMounts=MOUNT, more={"dependsOn": [{"name": FIRST["name"], "status": "Complete"}]})
EPHEMERAL = {"volumes": [{"name": "data", "ephemeral": {"volumeClaimTemplate": {"spec": storage("ReadWriteOnce")}}}]}


@pytest.mark.parametrize(
    "objects",
    [
        (OWN, claim("ReadWriteOnce"), job()),
        (OWN, claim("ReadWriteOnce", "ReadWriteMany"), job(numNodes=2)),
        (OWN, job(numNodes=2)),
        (runtime(FIRST, THEN), claim("ReadWriteOnce"), job()),
        (runtime(replicated(pod=EPHEMERAL, volumeMounts=MOUNT)), job(numNodes=2)),
    ],
    ids=["one node", "many may attach", "unknown modes", "an initializer first", "ephemeral"],
)
def test_no_claim_is_contended(tmp_path, objects):
    assert said(tmp_path, "single-node-claim", *objects) == []
