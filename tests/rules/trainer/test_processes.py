import pytest

from tests.rules.trainer.builders import (
    gpus,
    job,
    places,
    replicated,
    runtime,
    said,
)

EIGHT = replicated(resources=gpus(8, memory="64Gi"))
MEMORY = {"limits": {"memory": "200Gi"}}
CLAIMING = replicated(
    pod={"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]},
    resources={"claims": [{"name": "gpu"}]},
)


def test_losing_the_runtimes_gpus_is_an_error(tmp_path):
    (found,) = said(tmp_path, "lost-resources", runtime(EIGHT), job(resourcesPerNode=MEMORY), trainer="2.2")
    assert (found.severity, found.at) == ("error", "resourcesPerNode:")
    assert found.message.endswith("so pods lose `nvidia.com/gpu`")


@pytest.mark.parametrize("override", [gpus(4), gpus(0), {"limits": {"amd.com/gpu": 8}}])
def test_losing_only_memory_is_a_warning(tmp_path, override):
    (found,) = said(tmp_path, "lost-resources", runtime(EIGHT), job(resourcesPerNode=override), trainer="2.2")
    assert found.severity == "warning"
    assert found.message.endswith("so pods lose `memory`")


@pytest.mark.parametrize("trainer", ["2.2", "2.3"])
def test_losing_a_resource_claim_is_an_error(tmp_path, trainer):
    found = said(tmp_path, "lost-resources", runtime(CLAIMING), job(resourcesPerNode=MEMORY), trainer=trainer)
    assert places(found) == [("error", "resourcesPerNode:")]


@pytest.mark.parametrize(
    ("node", "override", "trainer"),
    [
        (EIGHT, MEMORY, "2.3"),
        (EIGHT, gpus(4, memory="1Gi"), "2.2"),
        (replicated(resources={"limits": {"cpu": 4}}), MEMORY, "2.2"),
    ],
    ids=["merged", "restated", "a CPU job"],
)
def test_nothing_is_lost(tmp_path, node, override, trainer):
    assert said(tmp_path, "lost-resources", runtime(node), job(resourcesPerNode=override), trainer=trainer) == []


@pytest.mark.parametrize(
    ("policy", "trainer", "severity", "starts"),
    [
        ("torch", {"resourcesPerNode": MEMORY, "command": ["torchrun", "a.py"]}, "error", "1 process,"),
        ("torch", {"resourcesPerNode": {"requests": {"cpu": 12}}}, "error", "12 processes,"),
        ("torch", {"resourcesPerNode": MEMORY, "command": ["./start.sh"]}, "warning", "1 process,"),
        ("xgboost", {"resourcesPerNode": MEMORY, "numNodes": 3}, "error", "1 process,"),
    ],
)
def test_a_count_that_ignores_the_runtimes_gpus(tmp_path, policy, trainer, severity, starts):
    (found,) = said(tmp_path, "process-count-mismatch", runtime(EIGHT, policy=policy), job(**trainer))
    assert (found.severity, found.at) == (severity, "resourcesPerNode:")
    assert f"holds 8 `nvidia.com/gpu` and starts {starts}" in found.message


def test_a_chosen_count_is_a_warning_at_that_count(tmp_path):
    assert places(said(tmp_path, "process-count-mismatch", runtime(EIGHT), job(numProcPerNode=2))) == [("warning", "2")]


def test_trainer_2_0_overlooks_gpu_limits_even_with_a_count(tmp_path):
    objects = runtime(), job(numProcPerNode=8, resourcesPerNode=gpus(8))
    (found,) = said(tmp_path, "process-count-mismatch", *objects, trainer="2.0", kubernetes="1.32")
    assert found.severity == "error"
    assert "only a limit" in found.message


def test_mig_slices_get_a_process_for_each_cpu(tmp_path):
    sliced = job(resourcesPerNode={"limits": {"nvidia.com/mig-1g.10gb": 1, "cpu": 8}})
    found = said(tmp_path, "process-count-mismatch", runtime(), sliced)
    assert places(found) == [("warning", "nvidia.com/mig-1g.10gb: 1")]


def test_mpi_slots_are_held_against_the_workers_gpus(tmp_path):
    mpi = runtime(replicated("launcher"), replicated(step=None, resources=gpus(8)), policy="mpi")
    (found,) = said(tmp_path, "process-count-mismatch", mpi, job(numNodes=2))
    assert (found.severity, found.at) == ("warning", "8")


@pytest.mark.parametrize(
    ("node", "trainer"),
    [
        (EIGHT, {}),
        (EIGHT, {"resourcesPerNode": gpus(4)}),
        (EIGHT, {"resourcesPerNode": MEMORY, "numProcPerNode": 8}),
        (EIGHT, {"resourcesPerNode": MEMORY, "command": ["torchrun", "--nproc-per-node=8"]}),
        (replicated(), {"numProcPerNode": 3}),
        (replicated(), {"numProcPerNode": 1, "resourcesPerNode": gpus(1, **{"nvidia.com/gpumem": 8000})}),
    ],
    ids=["inherited", "restated", "counted by hand", "the command counts", "a CPU job", "GPU memory is no device"],
)
def test_processes_match(tmp_path, node, trainer):
    assert said(tmp_path, "process-count-mismatch", runtime(node), job(**trainer)) == []


def test_a_cpu_job_that_starts_no_process_is_a_warning(tmp_path):
    assert places(said(tmp_path, "process-count-mismatch", runtime(), job(numProcPerNode=0))) == [("warning", "0")]
