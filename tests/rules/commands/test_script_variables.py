"""Rules see the variables as the script leaves them."""

import pytest
import yaml

from tests.support.projects import JOB, example_project, findings


def rules_found(folder, script, env=()):
    job = yaml.safe_load(JOB)
    job["spec"]["trainer"] |= {
        "command": ["bash", "-ec", script],
        "numNodes": 2,
        "env": [{"name": name, "value": value} for name, value in env],
        "resourcesPerNode": {"limits": {"nvidia.com/gpu": 8}},
    }
    policy = "# policies/platform.yaml\nrules: {small-shared-memory: 'off'}"
    return [found["rule"] for found in findings(example_project(folder, yaml.safe_dump(job), policy))]


@pytest.mark.parametrize(
    "change",
    ["for host in a b; do ((++N)); done", "let N+=1", "((N = 2))", ": $((N += 1))", "declare -i N=1+1"],
)
def test_arithmetic_makes_a_variable_unknown(tmp_path, change):
    assert rules_found(tmp_path, f"N=1; {change}; exec torchrun --nnodes $N train.py") == []


def test_a_comparison_changes_nothing(tmp_path):
    script = "N=1; echo $((N == 1)) $((N <= 1)); exec torchrun --nnodes $N train.py"
    assert rules_found(tmp_path, script) == ["launcher-contradicts-job"]


@pytest.mark.parametrize(
    ("export", "env", "expected"),
    [
        ("NCCL_SOCKET_IFNAME=eth0", [("NCCL_SOCKET_IFNAME", "lo")], []),
        ("NCCL_SOCKET_IFNAME=$(cat /etc/interface)", [("NCCL_SOCKET_IFNAME", "lo")], []),
        ("NCCL_SOCKET_IFNAME=lo", [], ["unusable-interface"]),
        ("FI_PROVIDER=efa", [], ["unused-fabric"]),
        ("CUDA_VISIBLE_DEVICES=0", [], ["process-count-mismatch"]),
        ("CUDA_VISIBLE_DEVICES=0,1,2,3,4,5,6,7", [], []),
    ],
)
def test_an_export_outranks_the_containers_variable(tmp_path, export, env, expected):
    assert rules_found(tmp_path, f"export {export}; exec torchrun --nproc-per-node=8 train.py", env) == expected
