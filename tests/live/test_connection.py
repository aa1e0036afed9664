import base64
import importlib.util
import socket
import ssl
import subprocess
import sys
import time

import pytest

from tests.live.helpers import http_server, kubeconfig, program
from tests.support import needs
from tests.support.projects import JOB, example_project, trainops, tree
from trainops._findings import UsageError
from trainops._live.cluster.client import Collection, connected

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


def connection(folder, url, user=None, seconds=20, **cluster):
    needs.module("kubernetes")
    return connected("local", str(kubeconfig(folder, url, user, **cluster)), seconds)


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_a_context_acts_as_the_user_that_it_names(tmp_path, apiserver):
    user = {
        "token": apiserver.token,
        "as": "zoë",
        "as-uid": "7",
        "as-groups": ["vision", "a, b"],
        "as-user-extra": {"example.com/scopes": ["read", "write"]},
    }
    reviews = Collection("authentication.k8s.io/v1", "selfsubjectreviews", namespaced=False)
    with connection(tmp_path, apiserver.url, user, **{"insecure-skip-tls-verify": True}) as server:
        review = server.dry_run(reviews, {"apiVersion": reviews.api_version, "kind": "SelfSubjectReview"}, create=True)
        assert server.get("/api/v1/nodes").status == 403
    assert review.body["status"]["userInfo"] == {
        "username": "zoë",
        "uid": "7",
        "groups": ["vision", "a, b", "system:authenticated"],
        "extra": {"example.com/scopes": ["read", "write"]},
    }


def test_groups_without_a_user_are_refused_before_any_request(failure, tmp_path):
    with http_server(lambda *_: (200, {})) as port:
        config = kubeconfig(tmp_path, f"http://127.0.0.1:{port}", {"token": "t", "as-groups": ["vision"]})
        assert "without `as`" in failure(config)


@pytest.mark.parametrize(
    ("first", "least_seconds"),
    [((429, {}, ("Retry-After", "1")), 1), ((500, {}, ("Retry-After", "0")), 0), ((503, b"down"), 0), ((None, b""), 0)],
)
def test_a_read_is_tried_again(tmp_path, first, least_seconds):
    replies = iter([first, (200, {"n": 1})])
    with http_server(lambda *_: next(replies)) as port, connection(tmp_path, f"http://127.0.0.1:{port}") as server:
        started = time.monotonic()
        assert server.read("/version") == {"n": 1}
    assert time.monotonic() - started >= least_seconds


def test_a_wait_beyond_the_timeout_ends_the_command(failure, tmp_path):
    with http_server(lambda *_: (429, {}, ("Retry-After", "600"))) as port:
        assert "is busy (429)" in failure(kubeconfig(tmp_path, f"http://127.0.0.1:{port}"))


@pytest.mark.parametrize(("seconds_valid", "tokens"), [(120, ["1", "1", "1"]), (-1, ["2", "3", "4"])])
def test_a_credential_plugin_runs_again_only_when_its_token_has_expired(tmp_path, seconds_valid, tokens):
    version = "client.authentication.k8s.io/v1"
    expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + seconds_valid))
    status = f'{{"token": "%d", "expirationTimestamp": "{expiry}"}}'
    credential = f'{{"apiVersion": "{version}", "kind": "ExecCredential", "status": {status}}}'
    script = f"echo >> calls; printf '{credential}' $(wc -l < calls)"
    user = {"exec": {"apiVersion": version, "command": "sh", "args": ["-c", script]}}
    with (
        http_server(lambda request, _: (200, {"token": request.headers["Authorization"]})) as port,
        connection(tmp_path, f"http://127.0.0.1:{port}", user) as server,
    ):
        answers = [server.read("/version") for _ in tokens]
    assert [answer["token"] for answer in answers] == [f"Bearer {token}" for token in tokens]


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(failure, tmp_path, monkeypatch, scheme):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        said = failure(kubeconfig(tmp_path, f"https://{address}", **{"proxy-url": f"{scheme}://me:secret@{address}"}))
    assert "secret" not in said
    if scheme == "socks5" and not importlib.util.find_spec("socks"):
        assert "goes through a SOCKS proxy, which needs PySocks" in said
    else:
        assert f"cannot be reached through the proxy {scheme}://{address}" in said


def test_an_old_ca_is_named_as_the_cause_where_python_is_strict(tmp_path, monkeypatch):
    needs.module("kubernetes")
    import urllib3

    def strict_context(*arguments, create=urllib3.connection.create_urllib3_context, **options):
        context = create(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT  # as from Python 3.13 on
        return context

    monkeypatch.setattr(urllib3.connection, "create_urllib3_context", strict_context)
    (tmp_path / "old.cnf").write_text("[req]\ndistinguished_name = dn\n[dn]\n")
    request = "req -x509 -config old.cnf -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    for rest in (
        "-subj /CN=ca -keyout ca.key -out ca.crt -addext basicConstraints=critical,CA:true",
        "-subj /CN=api -keyout tls.key -out tls.crt -CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1",
    ):
        command = [needs.program("openssl"), *f"{request} {rest}".split()]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    with (
        http_server(lambda *_: (200, {}), tmp_path) as port,
        connection(tmp_path, f"https://127.0.0.1:{port}", **{"certificate-authority": "ca.crt"}) as server,
        pytest.raises(UsageError, match=r"CA of an old form, which kubectl accepts and Python from 3\.13"),
    ):
        server.read("/version")
