"""Cases for Trainer 2.4. They are worked out from its source, and were not recorded."""

from pathlib import Path

import pytest
import yaml

from tests.predict.cluster import cluster
from tests.support.projects import load, trainops
from trainops._predict.dispatch import predict

DERIVED = Path(__file__).parent / "derived" / "2.4"
CASES = {path.parent.name: load(path) for path in sorted(DERIVED.glob("*/expected.yaml"))}
SHOWN = set()


def run(name, verb, *more):
    case = CASES[name]
    flags = ["--trainer", case["trainer"], "--kubernetes", case.get("kubernetes", "1.37")]
    if "featureGates" in case:
        flags += ["--feature-gates", ",".join(case["featureGates"])]
    return trainops(verb, "input.yaml", *flags, *more, cwd=DERIVED / name)


def predicted(text, gates):
    found, target = cluster(text, "2.4")
    return predict(found[-1], target._replace(trainer_gates=frozenset(gates))).workload


class Rendered:
    def __init__(self, name):
        self.objects = {body["kind"]: body for body in yaml.safe_load_all(run(name, "render").out)}
        self.jobs = {job["name"]: job for job in self.objects["JobSet"]["spec"]["replicatedJobs"]}

    def size(self, job="node"):
        spec = self.jobs[job]["template"]["spec"]
        return self.jobs[job]["replicas"], spec["parallelism"], spec["completions"]

    def pod(self, job="node"):
        return self.jobs[job]["template"]["spec"]["template"]["spec"]

    def container(self, job="node"):
        return self.pod(job)["containers"][0]

    def env(self, job="node"):
        return {variable["name"]: variable.get("value") for variable in self.container(job).get("env", [])}


def shows(name):
    """Passes the test what `render` gives for the case whose `shows` it asserts."""
    SHOWN.add(name)
    return pytest.mark.parametrize("made", [name], indirect=True)


@pytest.fixture
def made(request):
    return Rendered(request.param)


@pytest.mark.parametrize("name", CASES)
def test_the_outcome_is_the_derived_one(name):
    previous = ("--previous", "before.yaml") if (DERIVED / name / "before.yaml").exists() else ()
    found = run(name, "validate", "--format", "json", *previous).json["findings"]
    outcomes = {finding["outcome"] for finding in found}
    assert next((outcome for outcome in ("rejected", "stuck") if outcome in outcomes), "runs") == CASES[name]["outcome"]


@shows("claims-gate-on")
def test_a_jobs_claim_reaches_the_pod_and_its_container(made):
    assert made.pod()["resourceClaims"] == [{"name": "accel", "resourceClaimTemplateName": "four-gpus"}]
    assert made.container()["resources"]["claims"] == [{"name": "accel"}]


@shows("runtime-claim-survives-resources")
def test_a_runtimes_claim_survives_the_jobs_resources(made):
    resources = made.container()["resources"]
    assert (resources["requests"]["cpu"], resources["claims"]) == ("4", [{"name": "accel"}])


@shows("flux-without-num-nodes")
def test_flux_takes_the_runtimes_node_count(made):
    assert made.size()[1] == 3
    assert made.container()["command"] == ["/bin/bash", "/etc/flux-config/entrypoint.sh", "solve"]


@shows("gang-volcano-priority-and-replicas")
def test_a_gang_counts_every_replica(made):
    group = made.objects["PodGroup"]["spec"]
    assert made.size("prepare")[:2] == (3, 1)
    assert (group["minMember"], group["priorityClassName"]) == (5, "research")


@shows("mpi-launcher-as-node")
def test_a_launcher_that_is_a_node_gets_the_variables_of_open_mpi_5(made):
    for job in ("launcher", "node"):
        assert made.container(job)["image"] == "registry.example/ml/fit:2.0"
        assert made.container(job)["resources"]["limits"] == {"nvidia.com/gpu": "2"}
    assert made.size()[1] == 2
    variables = list(made.env("launcher").items())
    assert [name[:9] for name, _ in variables[-8:-4]] == ["OMPI_MCA_"] * 4
    assert variables[-4:] == [
        ("PRTE_MCA_prte_default_hostfile", "/etc/mpi/hostfile"),
        ("PRTE_MCA_prte_keep_fqdn_hostnames", "false"),
        ("PRTE_MCA_prte_set_default_slots", "2"),
        ("PRTE_MCA_plm_ssh_args", "-o ConnectionAttempts=10"),
    ]
    assert [name for name in made.env() if "_MCA_" in name] == []


@shows("mpi-plain-launcher")
def test_workers_get_the_jobs_image_and_resources_and_a_plain_launcher_only_its_image(made):
    launcher, worker = made.container("launcher"), made.container()
    assert launcher["image"] == worker["image"] == "registry.example/ml/fit:2.0"
    assert (made.size()[1], worker["resources"]["limits"]) == (3, {"nvidia.com/gpu": "2"})
    assert "sshd" in worker["command"][0]
    assert (launcher["command"][0], launcher["resources"]) == ("mpirun", {})


@shows("num-nodes-zero-one-process")
def test_no_nodes_give_no_pods(made):
    assert made.size()[1:] == (0, 0)


@shows("optimization-random")
def test_a_trial_gets_its_parameters_before_the_frameworks_variables(made):
    assert made.size()[1] == 2
    names = list(made.env())
    assert names.index("KUBEFLOW_TRAINER_OPT_learning_rate") < names.index("PET_NNODES")
    text = (DERIVED / "optimization-random" / "input.yaml").read_text()
    workload = predicted(text, CASES["optimization-random"]["featureGates"])
    assert workload.copies == 2
    assert workload.job.labels == {"team": "vision", "trainer.kubeflow.org/optimization-job": workload.owner.name}


def test_a_grid_makes_no_trials():
    name = "optimization-grid-makes-no-trials"
    assert run(name, "render").out == ""
    found = run(name, "validate", "--format", "json").json["findings"]
    assert [finding["rule"] for finding in found if finding["outcome"]] == ["unsupported-grid-search"]


@shows("patch-scheduler-resources-toleration")
def test_a_patch_sets_the_scheduler_and_resources(made):
    assert made.pod()["schedulerName"] == "batch-scheduler"
    assert len(made.pod()["tolerations"]) == 1
    assert made.container()["resources"]["requests"] == {"cpu": "2", "memory": "8Gi"}


@shows("replicas-divide-nodes")
def test_nodes_are_shared_among_replicas(made):
    assert made.size() == (2, 3, 3)


@shows("scheduling-groups-with-depends-on")
def test_each_job_gets_a_pod_group_of_its_own(made):
    assert len({made.pod(job)["schedulingGroup"]["podGroupName"] for job in made.jobs}) == 2
    assert made.objects["Workload"]["spec"]["podGroupTemplates"] == [
        {"name": "0-prepare", "schedulingPolicy": {"basic": {}}},
        {"name": "1-node", "schedulingPolicy": {"gang": {"minCount": 4}}},
    ]
    assert "scheduling" not in made.objects["JobSet"]["spec"]


@shows("torch-without-trainer-block")
def test_torch_is_set_up_without_a_trainer_block(made):
    assert list(made.env().items()) == [
        ("PET_NNODES", "2"),
        ("PET_NPROC_PER_NODE", "1"),
        ("PET_NODE_RANK", None),
        ("PET_MASTER_ADDR", "vision-ft-node-0-0.vision-ft"),
        ("PET_MASTER_PORT", "29500"),
    ]
    assert [port["containerPort"] for port in made.container()["ports"]] == [29500]


@shows("unnamed-ports-are-kept")
def test_unnamed_ports_are_kept(made):
    assert [port["containerPort"] for port in made.container()["ports"]] == [8080, 9090, 29500]


def test_every_case_that_shows_something_has_a_test():
    with_shows = {name for name, case in CASES.items() if "shows" in case}
    assert with_shows - SHOWN == {"optimization-grid-makes-no-trials"}
