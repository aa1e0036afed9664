"""Plain runtimes, whose commands are shell scripts."""

import os
import signal
import subprocess

import pytest
import yaml

from tests.live.helpers import program, run
from tests.support.apiserver import wait_for

# It leaves its process group, as torchrun's workers do.
STUBBORN = """
python -c 'import os, signal, time
os.setsid()
signal.signal(signal.SIGTERM, signal.SIG_IGN)
print("pid", os.getpid())
open("started", "w")
time.sleep(600)' &
wait
"""


def container(name, script, **more):
    return {"name": name, "image": "image:1", "command": ["sh", "-c", script], **more}


def step(name, *containers, after=None, **pod):
    labels = {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"} if name == "node" else {}
    template = {"metadata": {"labels": labels}, "spec": {"template": {"spec": {"containers": list(containers), **pod}}}}
    needs = [{"name": other, "status": status} for other, status in (after or {}).items()]
    return {"name": name, "template": template, **({"dependsOn": needs} if needs else {})}


def job_file(folder, *steps, nodes=1, more=(), **jobset):
    head = {"apiVersion": "trainer.kubeflow.org/v1alpha1", "metadata": {"name": "plain"}}
    spec = {"mlPolicy": {"numNodes": nodes}, "template": {"spec": {"replicatedJobs": list(steps), **jobset}}}
    runtime = head | {"kind": "ClusterTrainingRuntime", "spec": spec}
    job = head | {"kind": "TrainJob", "spec": {"runtimeRef": {"name": "plain"}}}
    (folder / "job.yaml").write_text(yaml.safe_dump_all([runtime, job, *more]))
    return folder / "job.yaml"


def is_running(pid):
    if os.path.exists("/proc/self/stat"):
        try:
            with open(f"/proc/{pid}/stat") as file:
                return file.read().rpartition(") ")[2][0] != "Z"
        except OSError:
            return False
    return subprocess.run(["ps", "-p", str(pid)], capture_output=True).returncode == 0


def test_steps_and_containers_run_in_order_with_their_volumes(tmp_path):
    volumes = [
        {"name": "settings", "configMap": {"name": "settings", "items": [{"key": "rate", "path": "deep/rate"}]}},
        {"name": "scratch", "emptyDir": {}},
        {"name": "shared", "persistentVolumeClaim": {"claimName": "shared"}},
    ]
    mounts = {"volumeMounts": [{"name": each["name"], "mountPath": f"/{each['name']}"} for each in volumes]}
    elsewhere = {"volumeMounts": [{"name": "shared", "mountPath": "/elsewhere"}]}
    train = "echo $(cat /scratch/*) $(cat deep/rate) $(cat $DATA); echo done > /shared/$HOSTNAME"
    path = job_file(
        tmp_path,
        step("fetch", container("fetch", "sleep 0.3; echo rows > /elsewhere/data", **elsewhere), volumes=volumes),
        step(
            "node",
            container("node", train, workingDir="/settings", env=[{"name": "DATA", "value": "/shared/data"}], **mounts),
            initContainers=[
                container("proxy", "exec sleep 600", restartPolicy="Always"),
                container("prepare", "sleep 0.2; echo own-$JOB_COMPLETION_INDEX > /scratch/$HOSTNAME", **mounts),
                {"name": "vendor", "image": "vendor:1"},
            ],
            volumes=volumes,
            after={"fetch": "Complete"},
        ),
        nodes=2,
        more=[{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": {"rate": "0.1"}}],
    )
    kept, temporary = tmp_path / "kept", tmp_path / "temporary"
    kept.mkdir()
    temporary.mkdir()
    result = run(path, "--mount", f"/shared={kept}", TMPDIR=str(temporary))
    assert result.status == 0, result
    assert sorted(result.out.splitlines()) == ["[node-0-0] own-0 0.1 rows", "[node-0-1] own-1 0.1 rows"]
    assert "container `vendor` is left out" in result.err
    assert sorted(each.name for each in kept.iterdir()) == ["data", "plain-node-0-0", "plain-node-0-1"]
    assert list(temporary.iterdir()) == []


def test_a_server_need_only_be_ready_and_ends_with_the_steps_that_count(tmp_path):
    path = job_file(
        tmp_path,
        step("server", container("server", "exec sleep 600")),
        step("node", container("node", "printf 'no newline'"), after={"server": "Ready"}),
        successPolicy={"operator": "All", "targetReplicatedJobs": ["node"]},
    )
    assert run(path)[:2] == (0, "[node-0-0] no newline\n")


def test_when_one_rank_fails_every_process_ends_and_no_later_step_starts(tmp_path):
    script = f"if [ $JOB_COMPLETION_INDEX = 1 ]; then until [ -e started ]; do sleep 0.1; done; exit 3; fi{STUBBORN}"
    later = step("later", container("later", "echo too far"), after={"node": "Complete"})
    result = run(job_file(tmp_path, step("node", container("node", script)), later, nodes=2), cwd=tmp_path)
    assert result.status == 1
    assert "failed: node-0-1 exited with status 3" in result.err
    assert "too far" not in result.out
    assert not is_running(int(result.out.split("pid ")[1].split()[0]))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_lines_stream_live_and_a_signal_ends_every_process(tmp_path, number):
    if number == signal.SIGKILL and not os.path.exists("/proc/self/stat"):
        pytest.skip("only Linux tells a child that its parent is gone")
    path = job_file(tmp_path, step("node", container("node", "echo $$$$; exec sleep 600")), nodes=2)
    with program("run", path, TMPDIR=str(tmp_path)) as process:
        pids = [int(process.stdout.readline().split()[1]) for _ in range(2)]
        assert all(map(is_running, pids))
        process.send_signal(number)
        assert process.wait() == (-number if number == signal.SIGKILL else 128 + number)
    wait_for(lambda: not any(map(is_running, pids)), "the ranks to end", patience=10)


def test_a_time_limit_ends_the_run(tmp_path):
    result = run(job_file(tmp_path, step("node", container("node", "echo $$$$; exec sleep 600"))), "--timeout", 2)
    assert (result.status, "time limit of 2 s" in result.err) == (124, True)
    assert not is_running(int(result.out.split()[1]))


def test_a_program_that_this_machine_lacks_is_named_before_anything_starts(tmp_path):
    later = step("later", container("later", "") | {"command": ["no-such-program"]}, after={"node": "Complete"})
    result = run(job_file(tmp_path, step("node", container("node", "echo started")), later))
    assert result[:2] == (2, "")
    assert "later-0-0 runs `no-such-program`, which is not on this machine's PATH" in result.err
