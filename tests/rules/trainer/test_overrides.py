import pytest

from tests.rules.trainer.builders import (
    GPU,
    IMAGE,
    gpus,
    job,
    patch,
    patched,
    places,
    queues,
    replicated,
    runtime,
    said,
)

GPU_TAINT = {"key": GPU, "operator": "Exists", "effect": "NoSchedule"}
SPOT = {"key": "spot", "operator": "Exists"}
TOLERANT = runtime(replicated(pod={"tolerations": [GPU_TAINT]}))
MOUNTED = {"pod": {"volumes": [{"name": "initializer"}]}, "volumeMounts": [{"name": "initializer", "mountPath": "/w"}]}
DATASET = job(spec={"initializer": {"dataset": {"storageUri": "s3://data"}}})
STAGED = runtime(replicated(pod={"initContainers": [{"name": name, "image": IMAGE} for name in ("a", "b", "c")]}))


def initializer(labelled):
    made = replicated("dataset-initializer", "dataset-initializer", **MOUNTED)
    if not labelled:
        del made["template"]["metadata"]
    return made


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ((runtime(replicated(step=None)), job(numNodes=4, image=IMAGE)), ("error", "numNodes: 4")),
        ((runtime(policy=None), job(resourcesPerNode=gpus(1))), ("error", "resourcesPerNode:")),
        ((runtime(initializer(False), replicated()), DATASET), ("error", "dataset:")),
        ((runtime(policy="jax"), job(numProcPerNode=4)), ("warning", "numProcPerNode: 4")),
    ],
)
def test_an_override_without_a_target(tmp_path, objects, expected):
    assert places(said(tmp_path, "ignored-override", *objects)) == [expected]


@pytest.mark.parametrize(
    ("objects", "trainer"),
    [
        ((runtime(replicated(step=None)), job()), "2.3"),
        ((runtime(policy=None), job(resourcesPerNode=gpus(1))), "2.2"),
        ((runtime(initializer(True), replicated()), DATASET), "2.3"),
        ((runtime(replicated("launcher"), replicated(step=None), policy="mpi"), job(numNodes=2, image=IMAGE)), "2.3"),
    ],
    ids=["nothing to deliver", "no policy is needed before 2.3", "a labelled initializer", "MPI workers"],
)
def test_overrides_arrive(tmp_path, objects, trainer):
    assert said(tmp_path, "ignored-override", *objects, trainer=trainer) == []


@pytest.mark.parametrize(
    ("trainer", "spec"),
    [
        ("2.3", {"runtimePatches": [patch(tolerations=[SPOT])]}),
        ("2.1", {"podTemplateOverrides": [{"targetJobs": [{"name": "node"}], "spec": {"tolerations": [SPOT]}}]}),
        ("2.0", {"podSpecOverrides": [{"targetJobs": [{"name": "node"}], "tolerations": [SPOT]}]}),
    ],
)
def test_a_patch_drops_the_runtimes_toleration(tmp_path, trainer, spec):
    (found,) = said(tmp_path, "dropped-toleration", TOLERANT, job(spec=spec), trainer=trainer)
    assert (found.severity, found.at) == ("warning", "tolerations:")
    assert found.message.endswith("`nvidia.com/gpu`")


@pytest.mark.parametrize(
    "tolerations", [[SPOT, GPU_TAINT], [{"operator": "Exists"}], [{"key": GPU, "operator": "Exists"}], []]
)
def test_a_toleration_that_is_still_covered(tmp_path, tolerations):
    assert said(tmp_path, "dropped-toleration", TOLERANT, patched(patch(tolerations=tolerations))) == []


@pytest.mark.parametrize(("flavor", "count"), [([GPU_TAINT], 0), ([], 1)])
def test_the_queues_flavor_may_give_the_toleration_back(tmp_path, flavor, count):
    queued = patched(patch(tolerations=[SPOT]), metadata={"labels": {"kueue.x-k8s.io/queue-name": "training"}})
    objects = TOLERANT, queued, *queues(tolerations=flavor)
    assert len(said(tmp_path, "dropped-toleration", *objects, kueue="0.19")) == count


@pytest.mark.parametrize(("key", "count"), [("spot", 0), (GPU, 1)])
def test_a_toleration_matters_only_if_a_pool_has_the_taint(tmp_path, key, count):
    pools = [{"name": "gpu", "nodes": 2, "taints": [{"key": key, "effect": "NoSchedule"}]}]
    found = said(tmp_path, "dropped-toleration", TOLERANT, patched(patch(tolerations=[SPOT])), nodePools=pools)
    assert len(found) == count


def test_a_patch_reorders_init_containers(tmp_path):
    swapped = patched(patch(initContainers=[{"name": "c"}, {"name": "a"}]))
    assert places(said(tmp_path, "reordered-init-containers", STAGED, swapped)) == [("warning", "initContainers:")]


@pytest.mark.parametrize("names", ["c", "ac", "abc"])
def test_init_containers_keep_their_order(tmp_path, names):
    same = patched(patch(initContainers=[{"name": name} for name in names]))
    assert said(tmp_path, "reordered-init-containers", STAGED, same) == []


@pytest.mark.parametrize(("jobs", "severity"), [([], "warning"), ([job(numNodes=2)], "error")])
def test_a_misspelt_step_is_reported_at_the_runtime_s_label(tmp_path, jobs, severity):
    found = said(tmp_path, "ignored-override", runtime(replicated(step="trainr")), *jobs)
    assert places(found) == [(severity, "trainr")]
