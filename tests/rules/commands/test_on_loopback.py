"""What the rules claim of torchrun and the shell, tried with the real programs. Each remedy is tried too."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from tests.rules.trainer.builders import job, replicated, runtime, said
from tests.support import needs
from trainops._live.local import site

TRAIN = """\
import os, torch.distributed as dist
dist.init_process_group("gloo")
print("world", dist.get_world_size(), flush=True)
dist.barrier()
os._exit(0)
"""
SECONDS = 40
HANG_SECONDS = 12  # twice what two healthy nodes take here


def rule_says(folder, rule, command, **trainer):
    return bool(
        said(folder / f"project-{len(list(folder.iterdir()))}", rule, runtime(), job(command=command, **trainer))
    )


def stop(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)  # torchrun then ends its workers
    return process.communicate()[0]


@pytest.fixture
def two_nodes(tmp_path):
    """Runs a command as Trainer's two pods would. Gives each one's exit status, or None, and its output."""
    needs.module("torch")
    (tmp_path / "train.py").write_text(TRAIN)

    def run(command, seconds=SECONDS):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        shared = os.environ | {
            "PATH": f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}",
            "PET_NNODES": "2",
            "PET_NPROC_PER_NODE": "1",
            "PET_MASTER_ADDR": "127.0.0.1",
            "PET_MASTER_PORT": str(port),
            "PET_LOCAL_ADDR": "127.0.0.1",
            "GLOO_SOCKET_IFNAME": "lo",
            "PYTHONPATH": os.path.dirname(site.__file__),  # keeps the rendezvous on loopback
        }
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "start_new_session": True}
        nodes = [
            subprocess.Popen(command, cwd=tmp_path, env=shared | {"PET_NODE_RANK": rank}, **pipes) for rank in "01"
        ]
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and any(node.poll() is None for node in nodes):
            time.sleep(0.1)
        return [(node.poll(), stop(node)) for node in nodes]

    return run


@pytest.mark.parametrize(
    "command",
    [["torchrun", "train.py"], ["sh", "-c", "exec torchrun --nnodes=$PET_NNODES --node-rank=$PET_NODE_RANK train.py"]],
)
def test_the_remedies_join_both_nodes(tmp_path, two_nodes, command):
    for rule in ("missing-rendezvous", "launcher-contradicts-job", "unset-variable", "unexpanded-variable"):
        assert not rule_says(tmp_path, rule, command, numNodes=2)
    assert [(status, "world 2" in output) for status, output in two_nodes(command)] == [(0, True)] * 2


@pytest.mark.parametrize(
    ("rule", "command", "complaint"),
    [
        ("missing-rendezvous", ["python", "train.py"], "RANK expected, but not set"),
        ("unexpanded-variable", ["torchrun", "--nnodes=$PET_NNODES", "train.py"], "invalid literal for int()"),
        ("unset-variable", ["sh", "-c", "torchrun --node-rank=$RANK train.py"], "invalid int value: ''"),
    ],
)
def test_a_command_that_is_reported_fails(tmp_path, two_nodes, rule, command, complaint):
    assert rule_says(tmp_path, rule, command, numNodes=2)
    for status, output in two_nodes(command):
        assert status not in (0, None)
        assert complaint in output


@pytest.mark.parametrize("flag", ["--nnodes=4", "--node-rank=0"])
def test_a_flag_that_contradicts_the_job_never_starts_the_script(tmp_path, two_nodes, flag):
    command = ["torchrun", flag, "train.py"]
    assert rule_says(tmp_path, "launcher-contradicts-job", command, numNodes=2)
    assert not any(status == 0 or "world 2" in output for status, output in two_nodes(command, HANG_SECONDS))


def test_one_node_for_each_pod_trains_alone(tmp_path, two_nodes):
    command = ["torchrun", "--nnodes=1", "--node-rank=0", "--master-port=0", "train.py"]
    assert rule_says(tmp_path, "launcher-contradicts-job", command, numNodes=2)
    assert not any("world 2" in output for _, output in two_nodes(command, HANG_SECONDS))


@pytest.fixture
def shell(tmp_path):
    """Starts a command in which `torchrun` stands for this script."""

    def start(command, script):
        (tmp_path / "torchrun").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "torchrun").chmod(0o755)
        path = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.Popen(
            command, cwd=tmp_path, env=path, stdout=subprocess.PIPE, text=True, start_new_session=True
        )

    return start


@pytest.mark.parametrize(
    ("script", "is_hidden"),
    [
        ("torchrun train.py | tee log", True),
        ("set -e; torchrun train.py | tee log", True),
        ("torchrun train.py; echo done", True),
        ("torchrun train.py || true", True),
        ("set -eo pipefail; torchrun train.py | tee log", False),
        ("set -e; torchrun train.py; echo done", False),
        ("torchrun train.py && echo done", False),
        ("echo start; torchrun train.py", False),
    ],
)
def test_a_failure_is_hidden_just_where_the_rule_says(tmp_path, shell, script, is_hidden):
    command = ["bash", "-c", script]
    assert rule_says(tmp_path, "hidden-exit-status", command) == is_hidden
    process = shell(command, "exit 3")
    process.communicate()
    assert (process.returncode == 0) == is_hidden


@pytest.mark.parametrize(
    ("command", "arrive"),
    [(["bash", "-c", "torchrun train.py"], False), (["bash", "-c", 'torchrun train.py "$@"', "bash"], True)],
)
def test_arguments_arrive_just_where_the_rule_is_silent(tmp_path, shell, command, arrive):
    assert rule_says(tmp_path, "unused-arguments", command, args=["--epochs", "3"]) != arrive
    output, _ = shell([*command, "--epochs", "3"], 'echo "$@"').communicate()
    assert ("--epochs 3" in output) == arrive


@pytest.mark.parametrize(
    ("script", "arrives"), [("torchrun train.py; echo done", False), ("exec torchrun train.py", True)]
)
def test_the_stop_signal_arrives_just_where_the_rule_is_silent(tmp_path, shell, script, arrives):
    command = ["sh", "-ec", script]
    patient = runtime(replicated(pod={"terminationGracePeriodSeconds": 600}))
    assert bool(said(tmp_path / "project", "swallowed-stop-signal", patient, job(command=command))) != arrives
    process = shell(command, "trap 'echo checkpoint; exit' TERM; echo ready; for i in 1 2 3 4 5; do sleep 0.2; done")
    assert process.stdout.readline() == "ready\n"
    process.terminate()
    assert ("checkpoint" in process.communicate()[0]) == arrives


def test_a_whole_command_in_one_word_cannot_be_executed(tmp_path, shell):
    assert rule_says(tmp_path, "unrunnable-command", ["torchrun train.py"])
    with pytest.raises(FileNotFoundError):
        shell(["torchrun train.py"], "exit 0")
