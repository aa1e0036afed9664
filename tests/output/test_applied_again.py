"""Argo CD applies every job again to compare it. On a real API server, that must be accepted and change nothing."""

import json
import random
import re
import shutil
from pathlib import Path

import pytest
import yaml

from tests.rules.examples import EXPLAINED_BY_EXAMPLE, blocks
from tests.support import needs
from tests.support.generating import TEAM, generate
from tests.support.projects import OBJECTS, example_project, load, split_example, trainops, tree
from tests.support.repositories import commit
from tests.support.webhooks import with_webhooks

HERE = Path(__file__).parent
RECORDED = load(HERE / "recordings/02-applying-an-unchanged-job-again.yaml")
KUEUE = '# clusters/gpu.yaml\nkueue: "0.19"'
AMOUNTS = (1, 8, "8", "4000m", "0.5", "1.5", "1024Mi", "1.5Gi", "1e3", "1000M", "0.1Ki", "+2", "64Gi", 1000)


@pytest.fixture(scope="module")
def cluster(apiserver):
    with with_webhooks(apiserver) as cluster:
        yield cluster


def jobs_in(folder):
    return [load(path) for path in sorted(folder.rglob("trainjob-*.yaml"))]


def without_times(patches):
    return [{key: value for key, value in patch.items() if key != "time"} for patch in patches]


def assert_settles(cluster, job, namespace, kueue):
    live = cluster.apply(job, namespace).expect()
    if kueue:
        live = cluster.admit(live).expect()
    assert cluster.apply(job, namespace, dry_run=True).expect()["spec"] == live["spec"]


def test_the_webhooks_do_what_the_real_ones_were_seen_to(cluster):
    namespace = cluster.namespace("recorded", kueue=True)
    for case in RECORDED["cases"]:
        stored = cluster.apply(case["applied"], namespace).expect()["spec"]
        assert stored["trainer"] == case["stored"]["trainer"]
        assert without_times(stored["runtimePatches"]) == without_times(case["stored"]["runtimePatches"])
        again = cluster.apply(case["applied"], namespace, dry_run=True)
        assert again.ok == case["appliedAgain"].startswith("accepted"), again.message
    namespace = cluster.namespace("recorded-without-kueue", kueue=False)
    for case in RECORDED["withoutKueuesMutatingWebhook"]:
        assert cluster.apply(case["applied"], namespace).expect()["spec"]["trainer"] == case["stored"]
        assert cluster.apply(case["applied"], namespace, dry_run=True).ok == (case["appliedAgain"] == "accepted")


def generated_jobs(folder, sources, kueue):
    """Each has a name of its own. What rules think of them is beside the point, so those are off."""
    jobs = [job | {"metadata": {"name": f"job-{number}"}} for number, job in enumerate(sources)]
    jobs = [job for job in jobs if "${matrix." not in str(job)]  # the template of a Sweep
    example_project(folder, yaml.safe_dump_all(jobs), KUEUE * kueue)
    found = {finding["rule"] for finding in generate(folder).json["findings"]}
    (folder / "policies/platform.yaml").write_text(
        json.dumps({"apiVersion": "trainops/v1", "kind": "Policy", "rules": dict.fromkeys(found, "off")})
    )
    result = trainops("generate", cwd=folder)
    assert result.status == 0, result.out
    assert generate(folder, "--check").status == 0
    written = jobs_in(folder / TEAM)
    assert len(written) == len(jobs)
    return written


def good_examples():
    for name in EXPLAINED_BY_EXAMPLE:
        if "migrat" in name or re.search(r'^trainer: "2\.[012]"', "".join(blocks(name).values()), re.MULTILINE):
            continue  # the server has the CRDs of Trainer 2.3
        for document in yaml.load_all(split_example(blocks(name)["Good"]).get(OBJECTS, ""), yaml.CSafeLoader):
            if document and document.get("kind") == "TrainJob":
                yield document


def random_job(chance):
    def some(**fields):
        return {key: value for key, value in fields.items() if chance.random() < 0.6}

    def amount():
        return chance.choice(AMOUNTS)

    def own_resource():
        return {"containerName": "node", "resource": "limits.cpu"} | some(divisor=chance.choice([1, "1", "1000m"]))

    def env():
        values = {
            "A": {"value": chance.choice(["", "a"])},
            "B": {"valueFrom": {"resourceFieldRef": own_resource()}},
            "C": {"valueFrom": {"secretKeyRef": {"name": "s", "key": "k"} | some(optional=False)}},
        }
        return [{"name": name} | value for name, value in some(**values).items()]

    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": amount()}} | some(limits={})}
    sources = some(
        scratch={"emptyDir": some(sizeLimit=amount(), medium="")},
        claim={"ephemeral": {"volumeClaimTemplate": {"spec": claim}}},
        facts={"downwardAPI": {"items": [{"path": "cpu", "resourceFieldRef": own_resource()}]} | some(defaultMode=0)},
        data={"persistentVolumeClaim": {"claimName": "data"} | some(readOnly=False)},
        nothing={"projected": {"sources": []}},
    )
    mounts = [{"name": name, "mountPath": f"/{name}"} | some(readOnly=False, subPath="") for name in sources]
    container = {"name": "node"} | some(volumeMounts=mounts, securityContext=some(runAsUser=0, runAsNonRoot=False))
    pod = {"volumes": [{"name": name} | source for name, source in sources.items()], "containers": [container]}
    node = {"name": "node", "template": {"spec": {"template": {"spec": pod | some(tolerations=[])}}}}
    patch = {"manager": "example.com/a", "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": [node]}}}}
    amounts = some(cpu=amount(), memory=amount())
    resources = some(requests=dict(amounts), limits=amounts | some(**{"nvidia.com/gpu": chance.choice([8, "8"])}))
    spec = {
        "runtimeRef": {"name": "torch-distributed"},
        "trainer": some(env=env(), resourcesPerNode=resources, args=[]),
    } | some(runtimePatches=[patch], initializer={"dataset": some(env=env())})
    return {"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": "TrainJob", "spec": spec}


def sources_of(kind):
    if kind == "random":
        return [random_job(random.Random(seed)) for seed in range(20)]
    if kind == "recorded":
        return [case["applied"] for case in RECORDED["cases"] if not case["applied"]["metadata"].get("labels")]
    specs = {json.dumps(job["spec"]): job for job in good_examples()}
    return [job | {"spec": job["spec"] | {"runtimeRef": {"name": "torch-distributed"}}} for job in specs.values()]


@pytest.mark.parametrize("kueue", [True, False])
@pytest.mark.parametrize("kind", ["recorded", "random", "rule-pages"])
def test_a_new_job_settles(cluster, tmp_path, kind, kueue):
    namespace = cluster.namespace(f"{kind}-{kueue}".lower(), kueue)
    for job in generated_jobs(tmp_path, sources_of(kind), kueue):
        assert_settles(cluster, job, namespace, kueue and "suspend" not in job["spec"])


def test_the_jobs_of_the_example_project_settle(cluster):
    jobs = jobs_in(needs.REPOSITORY / "manifests/clusters/gpu-east")  # the other cluster has an older Trainer
    assert jobs
    for job in jobs:
        assert_settles(cluster, job, cluster.namespace("example-project", kueue=True), kueue=True)


def test_a_queued_job_with_an_empty_value_would_never_start(cluster):
    [job] = [case["applied"] for case in RECORDED["cases"] if case["applied"]["metadata"]["name"] == "env-empty-q"]
    live = cluster.apply(job, cluster.namespace("never-starts", kueue=True)).expect()
    assert "immutable" in cluster.admit(live).message


OLD = HERE / "generated_by_0_1"


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    project = commit(shutil.copytree(OLD, tmp_path_factory.mktemp("upgraded") / "project"))
    result = trainops("generate", "--base", "main", cwd=project)
    assert result.status == 0, result.out
    return project


def test_an_upgrade_starts_prunes_and_renames_nothing(upgraded):
    assert tree(upgraded / "manifests").keys() == tree(OLD / "manifests").keys()
    assert generate(upgraded, "--check", "--base", "main").status == 0
    review = trainops("diff", "--base", "main", "--format", "json", cwd=upgraded).json
    assert not any(review[key] for key in ("started", "pruned", "refused", "recreated", "objects", "unaccounted"))


@pytest.mark.parametrize("overlay", ["kueue/queued", "kueue/team", "plain/team"])
def test_an_upgrade_leaves_every_job_as_the_cluster_has_it(cluster, upgraded, overlay):
    has_kueue = overlay.startswith("kueue")
    namespace = cluster.namespace(f"upgrade-{overlay.replace('/', '-')}", has_kueue)
    folder = f"manifests/clusters/{overlay}"
    for old, new in zip(jobs_in(OLD / folder), jobs_in(upgraded / folder), strict=True):
        live = cluster.apply(old, namespace).expect()
        if "queued" in overlay:
            live = cluster.admit(live).expect()
        was_respelt = has_kueue or "runtimePatches" in old["spec"]
        assert cluster.apply(old, namespace, dry_run=True).ok != was_respelt
        assert (new != old) == was_respelt
        again = cluster.apply(new, namespace).expect()
        assert (again["spec"], again["metadata"]["generation"]) == (live["spec"], live["metadata"]["generation"])
