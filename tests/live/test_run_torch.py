"""Real torchrun, with gloo."""

import importlib.util
import re
import sys

import pytest

from tests.live.helpers import run
from tests.support import needs
from tests.support.projects import trainops

V1_JOB = """\
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: legacy}
spec:
  pytorchReplicaSpecs:
    Master: &role
      replicas: 1
      template:
        spec:
          containers: [{name: pytorch, image: "registry.example.com/ml/legacy:1.0", command: [python, train.py]}]
    Worker: *role
"""
V1_SCRIPT = """\
import os, torch, torch.distributed as dist

rank, address, port = (os.environ[name] for name in ("RANK", "MASTER_ADDR", "MASTER_PORT"))
dist.init_process_group("gloo", f"tcp://{address}:{port}", rank=int(rank), world_size=int(os.environ["WORLD_SIZE"]))
total = torch.tensor(int(rank) + 1)
dist.all_reduce(total)
print(f"rank {rank} sum {total.item()}")
if os.path.exists("/proc/self/net/tcp"):
    own = {os.path.realpath(f"/proc/self/fd/{name}").rpartition("[")[2][:-1] for name in os.listdir("/proc/self/fd")}
    for table in filter(os.path.exists, ("/proc/self/net/tcp", "/proc/self/net/tcp6")):
        for row in map(str.split, open(table)):
            if row[3] == "0A" and row[9] in own:
                print("listens on", row[1].partition(":")[0])
dist.barrier()
dist.destroy_process_group()
"""


@pytest.fixture(autouse=True)
def torch():
    # Importing it here would cost seconds, and only the job needs it.
    if not importlib.util.find_spec("torch"):
        needs.lacking("needs the Python package torch")


def test_the_upstream_sample_has_four_ranks():
    samples = needs.shared("upstream", "samples", "trainer")
    result = run(samples / "kubeflow-runtime-torch.yaml", samples / "kubeflow-example-02-runtime-patches.yaml")
    assert result.status == 0, result
    lines = sorted(result.out.splitlines())
    assert [line for line in lines if "WORLD_SIZE" in line] == [f"[node-0-{node}] WORLD_SIZE: 4" for node in "0011"]
    assert [line for line in lines if "] RANK" in line] == [f"[node-0-{rank // 2}] RANK: {rank}" for rank in range(4)]


def test_the_sandbox_job_trains_on_two_nodes_and_its_loss_falls():
    result = run("--job", "regression", cwd=needs.REPOSITORY)
    assert result.status == 0, result
    losses = [float(loss) for loss in re.findall(r"loss (\S+) ranks 2$", result.out, re.MULTILINE)]
    assert len(losses) == 5
    assert losses[-1] < losses[0] / 10


def test_the_second_phase_starts_from_what_the_first_saved(tmp_path):
    result = run("--job", "two-phase", "--mount", f"/output={tmp_path}", cwd=needs.REPOSITORY)
    assert result.status == 0, result
    assert re.findall(r"^\[(\S+)\] saved (\S+) from (\S+): .* ranks 2$", result.out, re.MULTILINE) == [
        ("node-0-0", "knowledge.pt", "scratch"),
        ("skills-0-0", "skills.pt", "knowledge.pt"),
    ]
    assert (tmp_path / "skills.pt").exists()


def test_a_migrated_job_forms_its_group_and_listens_on_loopback_alone(tmp_path):
    (tmp_path / "old.yaml").write_text(V1_JOB)
    (tmp_path / "train.py").write_text(V1_SCRIPT)
    migrated = trainops("migrate", "old.yaml", cwd=tmp_path)
    assert migrated.status == 0, migrated.err
    (tmp_path / "new.yaml").write_text(migrated.out)
    result = run("new.yaml", cwd=tmp_path, RANK="7")
    assert result.status == 0, result
    assert sorted(re.findall(r"rank \d sum \d", result.out)) == ["rank 0 sum 3", "rank 1 sum 3"]
    if sys.platform == "linux":
        assert set(re.findall(r"listens on (\w+)", result.out)) == {"0100007F"}  # 127.0.0.1
