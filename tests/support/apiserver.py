"""A real etcd and kube-apiserver on loopback, and a small client for them."""

import atexit
import contextlib
import ctypes
import gzip
import http.client
import json
import secrets
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import yaml

from tests.support import needs

TRAINER = "trainer-v2.3.0"
JOBSET = "jobset-v0.12.0"
KUEUE = "kueue-v0.19.2"
ARGO_CD = "argo-cd-v3.5.1"

_PATIENCE = 180  # seconds; the machine may be busy
_PR_SET_PDEATHSIG = 1


class Reply(NamedTuple):
    status: int
    body: dict

    @property
    def ok(self):
        return 200 <= self.status < 300

    @property
    def message(self):
        return self.body.get("message", "")

    @property
    def fields(self):
        """The fields that a refusal names."""
        causes = self.body.get("details", {}).get("causes", [])
        return sorted({cause["field"] for cause in causes if "field" in cause})

    def expect(self):
        """The body of a reply that must be a success."""
        assert self.ok, f"{self.status}: {self.message}"
        return self.body


class ApiServer:
    """A client of one server. `token` is the administrator's; `guest_token` is of user `guest`, who has no rights."""

    def __init__(self, folder, port):
        self.folder = folder
        self.port = port
        self.url = f"https://127.0.0.1:{port}"
        self.certificate = folder / "tls.crt"
        self.token = secrets.token_hex(16)
        self.guest_token = secrets.token_hex(16)
        self.kubeconfig = self._write_kubeconfig("admin", self.token)
        self.guest_kubeconfig = self._write_kubeconfig("guest", self.guest_token)
        self.warnings = []  # of the latest reply
        self._connection = None
        self._kinds = {}
        self._installed = set()

    def request(self, method, path, body=None, content_type="application/json", token=None):
        """`body` is a document, or text to send as it is."""
        headers = {"Authorization": f"Bearer {token or self.token}", "Content-Type": content_type}
        data = None if body is None else (body if isinstance(body, str) else json.dumps(body)).encode()
        try:
            status, text = self._exchange(method, path, data, headers)
        except (ConnectionError, ssl.SSLEOFError):  # the server closes connections that were idle
            status, text = self._exchange(method, path, data, headers)
        return Reply(status, json.loads(text) if text.startswith("{") else {"message": text})

    def get(self, path):
        return self.request("GET", path)

    def apply(self, document, dry_run=False, namespace="default", manager="tests", token=None):
        """Server-side apply with strict validation. YAML text goes as written. `namespace` is for an object without."""
        body = yaml.load(document, yaml.CSafeLoader) if isinstance(document, str) else document
        query = f"?fieldManager={manager}&force=true&fieldValidation=Strict" + "&dryRun=All" * dry_run
        return self.request(
            "PATCH", self.path(body, namespace) + query, document, "application/apply-patch+yaml", token
        )

    def create(self, body, dry_run=False, namespace="default"):
        """A plain create, as a controller makes it."""
        query = "?fieldValidation=Strict" + "&dryRun=All" * dry_run
        return self.request("POST", self._collection(body, namespace) + query, body)

    def path(self, body, namespace="default"):
        """Where an object is served."""
        return f"{self._collection(body, namespace)}/{quote(str(body['metadata']['name']), safe='')}"

    def openapi(self, root, kind):
        """The published types of `api/v1` or `apis/GROUP/VERSION`. Those of a new CRD take a moment to appear."""

        def types():
            schemas = self.get(f"/openapi/v3/{root}").body.get("components", {}).get("schemas", {})
            return schemas if any(name.endswith(f".{kind}") for name in schemas) else None

        return wait_for(types, f"the schema of {kind}")

    def create_namespace(self, name):
        """A namespace, with the ServiceAccount that a controller would give it."""
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}).expect()
        account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}
        self.apply(account, namespace=name).expect()
        return name

    def install(self, *folders):
        """Install the CRDs in these folders of ../shared/upstream/crds, once, and wait until they are served."""
        crds = [crd for folder in folders if folder not in self._installed for crd in _read_crds(folder)]
        self.install_crds(crds)
        self._installed.update(folders)

    def install_crds(self, crds):
        for crd in crds:
            # No conversion webhook runs here.
            self.apply(
                {**crd, "spec": {key: value for key, value in crd["spec"].items() if key != "conversion"}}
            ).expect()
        for spec in (crd["spec"] for crd in crds):
            for version in (version["name"] for version in spec["versions"] if version["served"]):
                self._wait_until_served(f"{spec['group']}/{version}", spec["names"])

    def run(self, program, *arguments):
        """A context in which kube-scheduler or kube-controller-manager works against this server."""
        common = (
            f"--kubeconfig={self.kubeconfig}",
            "--leader-elect=false",
            "--secure-port=0",
            "--bind-address=127.0.0.1",
        )
        return _process(self.folder, needs.program(program), *common, *arguments)

    def close(self):
        if self._connection:
            self._connection.close()
        self._connection = None

    def _exchange(self, method, path, data, headers):
        if self._connection is None:
            context = ssl.create_default_context(cafile=self.certificate)
            self._connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=context, timeout=_PATIENCE)
        try:
            self._connection.request(method, path, data, headers)
            response = self._connection.getresponse()
            self.warnings = response.headers.get_all("Warning", [])
            return response.status, response.read().decode()
        except BaseException:
            self.close()
            raise

    def _collection(self, body, namespace):
        api_version, kind = body["apiVersion"], body["kind"]
        served = self._discover(api_version, kind)
        assert served, f"the server does not know {kind} in {api_version}: install its CRD"
        namespace = quote(str(body["metadata"].get("namespace") or namespace), safe="")
        scope = f"/namespaces/{namespace}" if served["namespaced"] else ""
        return f"{_root(api_version)}{scope}/{served['name']}"

    def _discover(self, api_version, kind):
        if (api_version, kind) not in self._kinds:
            for served in self.get(_root(api_version)).body.get("resources", []):
                if "/" not in served["name"]:
                    self._kinds[api_version, served["kind"]] = served
        return self._kinds.get((api_version, kind))

    def _wait_until_served(self, api_version, names):
        def served():
            return self._discover(api_version, names["kind"]) and self.get(f"{_root(api_version)}/{names['plural']}").ok

        wait_for(served, f"{names['kind']} to be served")

    def _write_kubeconfig(self, user, token):
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [
                {"name": "local", "cluster": {"server": self.url, "certificate-authority": str(self.certificate)}}
            ],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": user}}],
            "current-context": "local",
        }
        path = self.folder / f"{user}.kubeconfig"
        path.write_text(json.dumps(config))
        return path


def wait_for(condition, what, patience=_PATIENCE):
    """Poll until `condition` gives something true, and return that."""
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {patience} s for {what}"
        time.sleep(0.1)
    return result


@contextlib.contextmanager
def private_server(*crd_folders, flags=(), program=None):
    """A server of one's own, with these CRDs. `flags` go to kube-apiserver, and `program` names another build of it."""
    etcd, kube_apiserver = needs.program("etcd"), program or needs.program("kube-apiserver")
    client_port, peer_port, port = _free_ports(3)
    client_url, peer_url = f"http://127.0.0.1:{client_port}", f"http://127.0.0.1:{peer_port}"
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="trainops-apiserver-")))
        server = stack.enter_context(contextlib.closing(ApiServer(folder, port)))
        _write_credentials(server)
        etcd_flags = (
            "--data-dir=etcd-data",
            "--unsafe-no-fsync",
            f"--listen-client-urls={client_url}",
            f"--advertise-client-urls={client_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
        )
        server_flags = (
            f"--etcd-servers={client_url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={port}",
            "--endpoint-reconciler-type=none",
            "--tls-cert-file=tls.crt",
            "--tls-private-key-file=tls.key",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-key-file=sa.key",
            "--service-account-signing-key-file=sa.key",
            f"--service-account-issuer={server.url}",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--allow-privileged=true",
            "--enable-priority-and-fairness=false",
            "--profiling=false",
        )
        processes = [
            stack.enter_context(_process(folder, etcd, *etcd_flags)),
            stack.enter_context(_process(folder, kube_apiserver, *server_flags, *flags)),
        ]
        wait_for(lambda: _ready(server, processes), "the API server to start")
        server.create_namespace("default")
        server.install(*crd_folders)
        yield server


def _ready(server, processes):
    for process in processes:
        name = Path(process.args[0]).name
        assert process.poll() is None, f"{name} ended:\n{(server.folder / f'{name}.log').read_text()[-2000:]}"
    with contextlib.suppress(OSError):
        return server.get("/readyz").ok
    return False


@contextlib.contextmanager
def _process(folder, program, *arguments):
    with open(folder / f"{Path(program).name}.log", "ab") as log:
        process = subprocess.Popen(
            [program, *arguments], cwd=folder, stdout=log, stderr=log, preexec_fn=_tie_to_parent()
        )
    atexit.register(process.kill)
    try:
        yield process
    finally:
        process.kill()  # it holds nothing worth a graceful end, which takes seconds
        process.wait()
        atexit.unregister(process.kill)


def _tie_to_parent():
    """On Linux, what makes a child end with the test run even if that is killed."""
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def _write_credentials(server):
    for arguments in (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout tls.key -out tls.crt -days 30"
        " -subj /CN=local -addext subjectAltName=IP:127.0.0.1",
        "ecparam -name prime256v1 -genkey -noout -out sa.key",
    ):
        subprocess.run(
            [needs.program("openssl"), *arguments.split()], cwd=server.folder, check=True, capture_output=True
        )
    tokens = f"{server.token},admin,admin,system:masters\n{server.guest_token},guest,guest\n"
    (server.folder / "tokens.csv").write_text(tokens)


def _read_crds(folder):
    for path in sorted(needs.shared("upstream", "crds", folder).glob("*.yaml.gz")):
        yield from filter(None, yaml.load_all(gzip.decompress(path.read_bytes()), yaml.CSafeLoader))


def _root(api_version):
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
