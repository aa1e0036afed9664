import pytest

from tests.rules.trainer.builders import (
    env,
    gpus,
    job,
    places,
    replicated,
    runtime,
    said,
)

BARE = job(spec={"trainer": None})


@pytest.mark.parametrize(
    ("own", "severity"),
    [
        *((runtime(policy=policy, nodes=2), "error") for policy in ("torch", "jax", "xgboost")),
        (runtime(replicated(resources=gpus(8))), "warning"),
        (runtime(replicated(envFrom=[{"configMapRef": {"name": "env", "optional": True}}]), nodes=2), "warning"),
    ],
)
def test_a_job_without_a_trainer_block(tmp_path, own, severity):
    assert places(said(tmp_path, "missing-rendezvous", own, BARE)) == [(severity, "spec:")]


@pytest.mark.parametrize(
    "objects",
    [
        (runtime(nodes=2), job()),
        (runtime(replicated(resources=gpus(1))), BARE),
        (runtime(replicated(env=env(PET_MASTER_ADDR="head")), nodes=2), BARE),
        (runtime(replicated(command=["torchrun", "--nnodes=2", "--rdzv-endpoint=etcd:2379"]), nodes=2), BARE),
        (runtime(policy={}, nodes=2), BARE),
    ],
    ids=["an empty block", "one GPU", "the runtime's variables", "the runtime's flags", "no framework"],
)
def test_the_rendezvous_is_there_or_not_needed(tmp_path, objects):
    assert said(tmp_path, "missing-rendezvous", *objects) == []


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        (runtime(replicated("workers"), nodes=2), ("error", "workers")),
        (runtime(replicated("workers")), ("warning", "workers")),
        (runtime(policy="jax", nodes=2, jobset={"network": {"subdomain": "mesh"}}), ("error", "mesh")),
        (runtime(nodes=2, jobset={"network": {"enableDNSHostnames": False}}), ("error", "enableDNSHostnames: false")),
    ],
)
def test_a_master_address_that_cannot_resolve(tmp_path, own, expected):
    assert places(said(tmp_path, "unresolvable-master", own, job())) == [expected]


@pytest.mark.parametrize(
    "own",
    [
        runtime(nodes=2),
        runtime(replicated("workers"), policy={}, nodes=2),
        runtime(replicated("workers", env=env(PET_RDZV_ENDPOINT="etcd:2379")), nodes=2),
    ],
)
def test_the_address_resolves_or_is_not_used(tmp_path, own):
    assert said(tmp_path, "unresolvable-master", own, job()) == []


def test_an_unnamed_port_is_overwritten(tmp_path):
    own = runtime(replicated(ports=[{"name": "http", "containerPort": 80}, {"containerPort": 9090}]))
    assert places(said(tmp_path, "overwritten-port", own, job())) == [("warning", "9090")]


@pytest.mark.parametrize(
    "own",
    [
        runtime(replicated(ports=[{"name": "metrics", "containerPort": 9090}])),
        runtime(replicated(ports=[{"containerPort": 29500}])),
        runtime(replicated(ports=[{"containerPort": 9090}]), policy={}),
    ],
)
def test_the_port_is_kept(tmp_path, own):
    assert said(tmp_path, "overwritten-port", own, job()) == []
