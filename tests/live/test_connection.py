import base64
import socket
import sys
import time

import pytest

from tests.live.helpers import http_server, kubeconfig, program
from tests.support import needs
from tests.support.projects import JOB, example_project, trainops, tree
from trainops._live.cluster.client import connected

COMMANDS = [("validate", "--server"), ("cluster", "import", "--cluster", "gpu")]


@pytest.fixture
def failure(tmp_path):
    """Runs a command that cannot run, and gives what it says."""
    needs.module("kubernetes")
    project = example_project(tmp_path / "project", JOB)

    def run(config, command=COMMANDS[0], context="local", seconds=20):
        before = tree(project)
        flags = ("--context", context, "--kubeconfig", config, "--request-timeout", seconds)
        result = trainops(*command, *flags, cwd=project)
        assert (result.status, result.out, tree(project)) == (2, "", before)
        return result.err

    return run


@pytest.mark.parametrize("command", COMMANDS)
def test_a_server_that_refuses_connections(failure, tmp_path, command):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"https://127.0.0.1:{reserved.getsockname()[1]}"
        assert f"{url} cannot be reached: Connection refused" in failure(kubeconfig(tmp_path, url), command)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_server_that_never_answers_costs_one_wait(failure, tmp_path, command):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        started = time.monotonic()
        said = failure(kubeconfig(tmp_path, f"https://127.0.0.1:{silent.getsockname()[1]}"), command, seconds=2)
    assert "did not answer within 2 s" in said
    assert time.monotonic() - started < 15


def test_an_answer_that_trickles_is_cut_off_too(failure, tmp_path):
    def trickle(request, _):
        request.wfile.write(b"HTTP/1.0 200 OK\r\n")
        for _ in range(12):
            request.wfile.write(b"X-Wait: yes\r\n")
            time.sleep(0.25)
        return 200, {}

    with http_server(trickle) as port:
        assert "did not answer within 2 s" in failure(kubeconfig(tmp_path, f"http://127.0.0.1:{port}"), seconds=2)


def test_a_login_page_is_no_api_server(failure, tmp_path):
    with http_server(lambda *_: (200, b"<html>")) as port:
        assert "does not answer as an API server" in failure(kubeconfig(tmp_path, f"http://127.0.0.1:{port}"))


def test_a_cluster_without_trainer_is_not_imported(failure, tmp_path):
    def answer(request, _):
        return (200, {"gitVersion": "v1.33.2-eks-1a2b"}) if request.path == "/version" else (404, {})

    with http_server(answer) as port:
        assert "serves no TrainJob" in failure(kubeconfig(tmp_path, f"http://127.0.0.1:{port}"), COMMANDS[1])


def test_a_list_starts_again_when_its_pages_expire_and_waits_when_told_to(tmp_path):
    needs.module("kubernetes")
    first = (200, {"items": [{"n": 1}], "metadata": {"continue": "next"}})
    replies = iter([first, (410, {}), (429, {}), first, (200, {"items": [{"n": 2}]})])
    with (
        http_server(lambda *_: next(replies)) as port,
        connected("local", str(kubeconfig(tmp_path, f"http://127.0.0.1:{port}")), 20) as server,
    ):
        assert server.items("/api/v1/nodes") == [{"n": 1}, {"n": 2}]


def test_faults_of_the_kubeconfig(failure, tmp_path):
    assert "there is no kubeconfig at" in failure(tmp_path / "absent")
    login = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable}
    with http_server(lambda *_: (500, {})) as port:
        user = {"exec": login | {"args": ["-c", "raise SystemExit('session expired')"]}}
        config = kubeconfig(tmp_path, f"http://127.0.0.1:{port}", user)
        assert "has no context `locl`; did you mean `local`?" in failure(config, context="locl")
        assert "session expired" in failure(config)
    config.write_text("users: [{user: {token: very-secret}\n")
    said = failure(config)
    assert "cannot be used" in said
    assert "very-secret" not in said


def test_no_copy_of_a_key_is_left_behind(tmp_path):
    needs.module("kubernetes")
    project, temporary = example_project(tmp_path / "project", JOB), tmp_path / "temporary"
    temporary.mkdir()
    user = {f"client-{name}-data": base64.b64encode(name.encode()).decode() for name in ("key", "certificate")}
    with http_server(lambda *_: (500, {})) as port:
        config = kubeconfig(tmp_path, f"https://127.0.0.1:{port}", user, **{"certificate-authority-data": "Y2E="})
        flags = ("--server", "--context", "local")
        with program("validate", *flags, cwd=project, KUBECONFIG=str(config), TMPDIR=str(temporary)) as process:
            assert "TLS" in process.communicate()[1]
    assert list(temporary.iterdir()) == []


def test_the_context_is_always_explicit(tmp_path):
    project = example_project(tmp_path, JOB)
    assert "--server needs --context" in trainops("validate", "--server", cwd=project).err
    assert "--context goes with --server" in trainops("validate", "--context", "local", cwd=project).err
    assert "required: --context" in trainops("cluster", "import", cwd=project).err
