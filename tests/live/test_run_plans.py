"""What `run` would start. Nothing is started, and torch is not needed."""

import textwrap

import pytest
import yaml

from tests.support.needs import REPOSITORY
from tests.support.projects import JOB, RUNTIME, example_project, trainops
from trainops._live.local.volumes import with_local_paths
from trainops._predict.container.environment import expand


@pytest.fixture
def dry_run(tmp_path):
    def run(trainer="", *flags, runtime=RUNTIME, job=JOB, more=""):
        trainer = textwrap.indent(textwrap.dedent(trainer), "    ")
        if "command:" in trainer:
            job = job.replace("    command: [torchrun, train.py]\n", "")
        (tmp_path / "job.yaml").write_text(f"{runtime}---\n{job}{trainer}\n---\n{more}")
        return trainops("run", "job.yaml", "--dry-run", *flags, cwd=tmp_path)

    return run


def containers(result):
    assert result.status == 0, result.err
    return list(yaml.safe_load_all(result.out))


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("$(A)-$(B)", "$(B)-b"),
        ("$$(A)", "$(A)"),
        ("$$$(B)", "$b"),
        ("$(date +%s) $A ${A} $(", "$(date +%s) $A ${A} $("),
        ("\\$(B)", "\\b"),
    ],
)
def test_references_are_expanded_once_as_the_kubelet_does(text, expanded):
    assert expand(text, {"A": "$(B)", "B": "b"}) == expanded


def test_only_whole_mount_paths_are_mapped_and_the_deepest_wins():
    mounts = {"/data": "/L", "/data/sub": "/M"}
    assert with_local_paths("/data --in=/data/x:/data/sub/y file:///data", mounts) == "/L --in=/L/x:/M/y file:///L"
    untouched = "/database /srv/data ./data s3://data/x ${HOME}/data /data.csv"
    assert with_local_paths(untouched, mounts) == untouched


def test_each_node_gets_its_rank_and_all_meet_at_one_free_port_on_loopback(dry_run):
    result = dry_run("""
        numNodes: 2
        command: [python, "--at=$(PET_MASTER_ADDR):$(PET_MASTER_PORT)", --master_port, "29500", --steps, "29500"]
        resourcesPerNode: {limits: {cpu: 1500m, memory: 1Gi}}
        env:
          - {name: EARLY, value: $(PET_NODE_RANK)}
          - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          - {name: MIB, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
          - {name: PEER, value: resnet-node-0-1.resnet.default.svc.cluster.local}
          - {name: NOBODY, value: resnet-node-0-2.resnet}
    """)
    first, second = containers(result)
    port = first["env"]["PET_MASTER_PORT"]
    assert port != "29500"
    assert second["command"] == ["python", f"--at=127.0.0.1:{port}", "--master_port", port, "--steps", "29500"]
    assert second["env"].items() >= {
        *(("PET_NODE_RANK", "1"), ("PET_NNODES", "2"), ("PET_NPROC_PER_NODE", "2"), ("PET_MASTER_PORT", port)),
        *(("EARLY", "$(PET_NODE_RANK)"), ("POD", "resnet-node-0-1"), ("MIB", "1024")),
        *(("PEER", "127.0.0.1"), ("NOBODY", "resnet-node-0-2.resnet")),
    }
    assert "on this host" in result.err
    assert "not in its image" in result.err


def test_sizes_can_be_chosen_and_what_spells_them_out_follows(dry_run):
    trainer = """
        numNodes: 8
        numProcPerNode: 8
        command: [sh, -c, "torchrun --nnodes=8 --nproc_per_node 8 train.py $(RATE)"]
        env: [{name: WORLD_SIZE, value: "64"}, {name: RATE, value: "1"}]
    """
    assert "64 processes (8 a node), too many" in dry_run(trainer).err
    found = containers(dry_run(trainer, "--nodes", 3, "--procs", 2, "--env", "RATE=0.5"))
    assert [each["container"] for each in found] == ["node-0-0", "node-0-1", "node-0-2"]
    assert found[0]["command"][2] == "torchrun --nnodes=3 --nproc_per_node 2 train.py 0.5"
    assert [found[0]["env"][name] for name in ("PET_NNODES", "PET_NPROC_PER_NODE", "WORLD_SIZE")] == ["3", "2", "6"]


@pytest.mark.parametrize("flags", ["--nproc_per_node=$GPUS", '--nproc-per-node "${GPUS}"', "$FLAGS"])
def test_a_size_in_a_variable_is_counted_and_follows(dry_run, flags):
    trainer = f"""
        numNodes: 8
        command: [sh, -c, 'torchrun {flags} train.py']
        env: [{{name: GPUS, value: "8"}}, {{name: FLAGS, value: --nproc-per-node=8}}]
    """
    assert "64 processes (8 a node), too many" in dry_run(trainer).err
    [found] = containers(dry_run(trainer, "--nodes", 1, "--procs", 2))
    assert "GPUS" not in found["command"][2]
    assert found["env"]["FLAGS"] == "--nproc-per-node=2"


def test_a_secret_is_never_printed_and_one_that_is_not_there_is_named(dry_run):
    trainer = """
        command: [login, --token=$(TOKEN)]
        env:
          - {name: TOKEN, valueFrom: {secretKeyRef: {name: hub, key: token}}}
          - {name: OTHER, valueFrom: {secretKeyRef: {name: vault, key: token}}}
    """
    result = dry_run(trainer, more="{apiVersion: v1, kind: Secret, metadata: {name: hub}, data: {token: c2VzYW1l}}")
    assert containers(result)[0]["command"] == ["login", "--token=<secret>"]
    assert "sesame" not in result.out
    assert "Secret `vault` is not among the manifests: set OTHER with --env" in result.err


def test_a_job_without_a_command_needs_the_entrypoint(dry_run):
    job = JOB.replace("command: [torchrun, train.py]", "args: [--fast]")
    assert "give it with --entrypoint" in dry_run(job=job).err
    assert containers(dry_run("", "--entrypoint", "python a.py", job=job))[0]["command"] == ["python", "a.py", "--fast"]


def test_a_rendezvous_that_is_no_pod_of_the_job_is_refused(dry_run):
    result = dry_run("env: [{name: MASTER_ADDR, value: resnet-master-0}]")
    assert result.status == 2
    assert "MASTER_ADDR is `resnet-master-0`, which is no pod of this job" in result.err


@pytest.mark.parametrize(("policy", "name"), [("jax", "JAX"), ("xgboost", "XGBoost")])
def test_another_framework_is_named(dry_run, policy, name):
    result = dry_run(runtime=RUNTIME.replace("torch: {}", f"{policy}: {{}}"))
    assert (result.status, f"runtime is for {name}" in result.err) == (2, True)


def test_a_job_that_trainer_would_refuse_is_explained_at_its_line(dry_run):
    result = dry_run("env: [{name: PET_NNODES, value: '2'}]")
    assert (result.status, result.out) == (1, "")
    assert "job.yaml:34:18: error[reserved-env]" in result.err


def test_one_of_several_jobs_must_be_chosen(dry_run):
    other = JOB.replace("name: resnet", "name: other").replace("torch-distributed", "absent")
    assert "choose with --job: resnet, other" in dry_run(more=other).err
    assert len(containers(dry_run("", "--job", "resnet", more=other))) == 1


def test_a_job_of_the_project_is_found_by_the_name_that_was_written(tmp_path):
    assert len(containers(trainops("run", "--job", "regression", "--dry-run", cwd=REPOSITORY))) == 2
    assert "did you mean `regression`?" in trainops("run", "--job", "regresion", cwd=REPOSITORY).err
    other = "# overlays/other/kustomization.yaml\nnamespace: other\nresources: [job.yaml]\n"
    project = example_project(tmp_path, JOB, other, f"# overlays/other/job.yaml\n{JOB}")
    assert "choose with --overlay: other, team" in trainops("run", "--job", "resnet", "--dry-run", cwd=project).err
    assert containers(trainops("run", "--job", "resnet", "--overlay", "team", "--dry-run", cwd=project))
