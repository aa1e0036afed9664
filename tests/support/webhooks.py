"""Trainer's and Kueue's mutating webhooks, as the recordings show them, for a real API server.

This shares no code with trainops. Quantities are respelt by the API server itself, which has Go's own type.
"""

import base64
import contextlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.apiserver import wait_for

KUEUE_PATCH = {"manager": "kueue.x-k8s.io/manager", "trainingRuntimeSpec": {"template": {"spec": {}}}}
_LABEL = "tests.example.com/webhooks"
_PARTS = ("trainer", "initializer", "runtimePatches")
_OMITTED = {"value": "", "subPath": "", "medium": "", "readOnly": False, "limits": {}, "requests": {}}


class Cluster:
    """Applies jobs as Argo CD does, to a server with the webhooks."""

    def __init__(self, server):
        self.server = server
        self._quantities = {}
        self._has_kueue = {}  # by namespace

    def namespace(self, name, kueue):
        """Trainer's webhook sees the jobs in it, and Kueue's does if `kueue`."""
        metadata = {"name": name, "labels": {_LABEL: "on"}}
        self.server.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}).expect()
        self._has_kueue[name] = kueue
        return name

    def apply(self, job, namespace, dry_run=False):
        self._learn_quantities(job)
        job = job | {"metadata": job["metadata"] | {"namespace": namespace}}
        return self.server.apply(job, dry_run, manager="argocd-controller")

    def admit(self, live):
        """Kueue writes the whole job back, without what Go omits."""
        spec = _without_zeros(live["spec"]) | {"suspend": False}
        return self.server.request("PUT", f"{self.server.path(live)}?fieldManager=kueue", live | {"spec": spec})

    def review(self, request):
        """The JSON patch for a job that is being created."""
        job, has_kueue = request["object"], self._has_kueue[request["namespace"]]
        spec = job["spec"]
        if not (has_kueue or spec.get("runtimePatches")):
            return []
        spec = spec | {part: _respelt(spec[part], self._quantities.__getitem__) for part in _PARTS if part in spec}
        patches = [patch | {"time": "2026-01-01T00:00:00Z"} for patch in spec.get("runtimePatches", ())]
        spec["runtimePatches"] = patches + [KUEUE_PATCH] * has_kueue
        if has_kueue and "kueue.x-k8s.io/queue-name" in job["metadata"].get("labels", {}):
            spec["suspend"] = True
        return [{"op": "replace", "path": "/spec", "value": spec}]

    def _learn_quantities(self, job):
        def learn(amount):
            if amount not in self._quantities:
                volumes = [{"name": "a", "emptyDir": {"sizeLimit": amount}}]
                pod = {"containers": [{"name": "a", "image": "a"}], "volumes": volumes}
                body = {"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "a"}, "template": {"spec": pod}}
                [volume] = self.server.create(body, dry_run=True).expect()["template"]["spec"]["volumes"]
                self._quantities[amount] = volume["emptyDir"]["sizeLimit"]

        _respelt(job["spec"], learn)


def _respelt(value, canonical, key=None):
    if key in ("sizeLimit", "divisor"):
        return canonical(value)
    if key in ("limits", "requests"):
        return {name: canonical(amount) for name, amount in value.items()}
    if isinstance(value, list):
        return [_respelt(item, canonical) for item in value]
    if not isinstance(value, dict):
        return value
    added = {"resourceFieldRef": {"divisor": "0"}, "volumeClaimTemplate": {"metadata": {}}}.get(key, {})
    return added | {name: _respelt(item, canonical, name) for name, item in value.items()}


def _without_zeros(value):
    if isinstance(value, list):
        return list(map(_without_zeros, value))
    if not isinstance(value, dict):
        return value
    return {
        key: _without_zeros(item)
        for key, item in value.items()
        if (key, item) not in _OMITTED.items() and (item != [] or key == "sources")
    }


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        patch = base64.b64encode(json.dumps(self.server.cluster.review(request)).encode()).decode()
        review["response"] = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch", "patch": patch}
        body = json.dumps(review).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", f"{len(body)}")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def with_webhooks(server):
    """They listen on loopback, and see only the namespaces that the `Cluster` makes."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(server.certificate, server.folder / "tls.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as listener:
        listener.socket = tls.wrap_socket(listener.socket, server_side=True)
        listener.cluster = cluster = Cluster(server)
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        configuration = _configuration(listener.server_port, server.certificate.read_bytes())
        server.apply(configuration).expect()
        try:
            _wait_until_called(cluster)
            yield cluster
        finally:
            server.request("DELETE", server.path(configuration))
            listener.shutdown()


def _configuration(port, certificate):
    jobs = {"apiGroups": ["trainer.kubeflow.org"], "apiVersions": ["*"], "resources": ["trainjobs"]}
    webhook = {
        "name": "jobs.tests.example.com",
        "clientConfig": {"url": f"https://127.0.0.1:{port}/", "caBundle": base64.b64encode(certificate).decode()},
        "rules": [jobs | {"operations": ["CREATE"]}],
        "namespaceSelector": {"matchLabels": {_LABEL: "on"}},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "timeoutSeconds": 30,
    }
    return {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": "jobs"},
        "webhooks": [webhook],
    }


def _wait_until_called(cluster):
    namespace = cluster.namespace("webhooks-ready", kueue=True)
    job = {
        "apiVersion": "trainer.kubeflow.org/v1alpha1",
        "kind": "TrainJob",
        "metadata": {"name": "a"},
        "spec": {"runtimeRef": {"name": "a"}},
    }
    wait_for(lambda: "runtimePatches" in cluster.apply(job, namespace, dry_run=True).expect()["spec"], "the webhook")
