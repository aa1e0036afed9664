"""What the tests of live clusters and local runs share."""

import contextlib
import http.server
import json
import os
import ssl
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import yaml

from tests.support.apiserver import wait_for


def apply_all(server, text):
    for body in filter(None, yaml.safe_load_all(textwrap.dedent(text))):
        server.apply(body).expect()


def grant_guest(server, namespace, verbs, resources):
    """A Role on core resources for the user `guest`, in force on return."""
    metadata, group = {"name": "guest", "namespace": namespace}, "rbac.authorization.k8s.io"
    rules = [{"apiGroups": [""], "resources": resources, "verbs": verbs}]
    server.apply({"apiVersion": f"{group}/v1", "kind": "Role", "metadata": metadata, "rules": rules}).expect()
    binding = {"roleRef": {"kind": "Role", "name": "guest"}, "subjects": [{"kind": "User", "name": "guest"}]}
    server.apply({"apiVersion": f"{group}/v1", "kind": "RoleBinding", "metadata": metadata, **binding}).expect()
    path = f"/api/v1/namespaces/{namespace}/{resources[0]}"
    wait_for(lambda: server.request("GET", path, token=server.guest_token).ok, "the role to take effect")


def kubeconfig(folder, url, user=None, **cluster):
    config = {
        "clusters": [{"name": "local", "cluster": {"server": url, **cluster}}],
        "users": [{"name": "user", "user": user or {"token": "t"}}],
        "contexts": [{"name": "local", "context": {"cluster": "local", "user": "user"}}],
    }
    (folder / "kubeconfig").write_text(json.dumps(config))
    return folder / "kubeconfig"


@contextlib.contextmanager
def http_server(answer, certificates=None):
    """A server on loopback, whose port is given. `answer(handler, body)` gives a status, a document or bytes, and
    perhaps headers as pairs. Without a status the connection is dropped."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, *headers = answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            if status is None:
                return
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            defaults = {"Content-Type": "application/json", "Content-Length": str(len(data))}
            for name, value in (defaults | dict(headers)).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

        do_POST = do_PATCH = do_PUT = do_DELETE = do_GET

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificates:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificates / "tls.crt", certificates / "tls.key")
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@contextlib.contextmanager
def program(*arguments, cwd=None, **variables):
    """The real program, with this Python first on PATH. It is stopped if the test leaves it running."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with subprocess.Popen(
        [sys.executable, "-m", "trainops", *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "PATH": path, "TRAINOPS_DEBUG": "1", **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def run(*arguments, cwd=None, **variables):
    from tests.support.projects import Result

    with program("run", "--timeout", 300, *arguments, cwd=cwd, **variables) as process:
        out, err = process.communicate()
    return Result(process.returncode, out, err)
