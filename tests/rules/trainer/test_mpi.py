import pytest

from tests.rules.trainer.builders import (
    IMAGE,
    gpus,
    job,
    places,
    replicated,
    runtime,
    said,
)

USER = {"runAsUser": 1000, "fsGroup": 1000}


def mpi(nodes=1, workers=None, security=USER, **policy):
    pod = {"securityContext": security}
    jobs = replicated("launcher", pod=pod), replicated("node", workers, pod, command=["/usr/sbin/sshd"], args=["-De"])
    return runtime(*jobs, policy={"mpi": {"sshAuthMountPath": "/home/mpiuser/.ssh", **policy}}, nodes=nodes)


@pytest.mark.parametrize("field", ["command", "args"])
def test_labelled_workers_lose_their_sshd(tmp_path, field):
    found = said(tmp_path, "replaced-sshd", mpi(workers="trainer"), job(**{field: ["train"]}))
    assert places(found) == [("error", f"{field}:")]


@pytest.mark.parametrize(
    "objects",
    [
        (mpi(), job(command=["mpirun"])),
        (mpi(workers="trainer"), job(image=IMAGE)),
        (mpi(workers="trainer"), job(command=["sh", "-c"], args=["/usr/sbin/sshd; ./rank.sh"])),
    ],
)
def test_sshd_stays(tmp_path, objects):
    assert said(tmp_path, "replaced-sshd", *objects) == []


@pytest.mark.parametrize(
    ("trainer", "at"),
    [({"image": "example.com/app:2"}, "example.com/app:2"), ({"resourcesPerNode": gpus(8)}, "resourcesPerNode:")],
)
def test_an_override_that_the_workers_miss(tmp_path, trainer, at):
    assert places(said(tmp_path, "launcher-only-override", mpi(), job(**trainer))) == [("warning", at)]


def test_overrides_that_leave_the_jobs_alike(tmp_path):
    objects = mpi(runLauncherAsNode=True), job(image=IMAGE, numNodes=2, resourcesPerNode=gpus(8))
    assert said(tmp_path, "launcher-only-override", *objects) == []


def test_the_runtimes_node_count_multiplies_launchers(tmp_path):
    assert places(said(tmp_path, "multiplied-launcher", mpi(nodes=4), job())) == [("warning", "4")]


def test_the_jobs_node_count_does_not(tmp_path):
    assert said(tmp_path, "multiplied-launcher", mpi(), job(numNodes=4)) == []


@pytest.mark.parametrize(
    ("own", "at", "words"),
    [
        (mpi(security={"runAsUser": 1000}), "1000", "cannot read"),
        (mpi(security={"runAsUser": 0}), "0", "too open"),
        (mpi(security={}, sshAuthMountPath="/root/.ssh"), "node", "too open"),
    ],
)
def test_a_user_who_cannot_use_the_key(tmp_path, own, at, words):
    (found,) = said(tmp_path, "unusable-ssh-key", own, job())
    assert (found.severity, found.at) == ("warning", at)
    assert words in found.message


@pytest.mark.parametrize(
    ("security", "trainer"),
    [(USER, "2.3"), ({"runAsUser": 1000, "runAsGroup": 0}, "2.3"), ({}, "2.3"), ({"runAsUser": 1000}, "2.2")],
)
def test_the_key_is_usable_as_far_as_is_known(tmp_path, security, trainer):
    assert said(tmp_path, "unusable-ssh-key", mpi(security=security), job(), trainer=trainer) == []
