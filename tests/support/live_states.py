"""Puts recorded objects on a real API server, with the status that their controllers gave them."""

from tests.support.needs import REPOSITORY
from tests.support.projects import load

STATES = REPOSITORY / "tests" / "live" / "states"
_SET_BY_THE_SERVER = ("uid", "resourceVersion", "creationTimestamp", "generation", "deletionTimestamp", "finalizers")


_ANY_CONTENT = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
WORKLOAD_CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "workloads.kueue.x-k8s.io"},
    "spec": {
        "group": "kueue.x-k8s.io",
        "scope": "Namespaced",
        "names": {"kind": "Workload", "plural": "workloads"},
        "versions": [
            {"name": "v1beta2", "served": True, "storage": True, "schema": _ANY_CONTENT, "subresources": {"status": {}}}
        ],
    },
}


def recorded(state):
    return load(STATES / f"{state}.yaml")["items"]


def hold(server, bodies, namespace):
    server.install_crds([WORKLOAD_CRD])
    server.create_namespace(namespace)
    for body in bodies:
        metadata = {key: value for key, value in body["metadata"].items() if key not in _SET_BY_THE_SERVER}
        fresh = body | {"metadata": metadata | {"namespace": namespace}}
        if body["kind"] == "Event":
            fresh["involvedObject"] = body["involvedObject"] | {"namespace": namespace}
        if body["kind"] == "Job":
            fresh["spec"] = body["spec"] | {"manualSelector": True}  # its selector has the recorded UID
        created = server.create(fresh, namespace=namespace).expect()
        if body.get("status"):
            path = f"{server.path(fresh, namespace)}/status"
            server.request("PUT", path, created | {"status": body["status"]}).expect()
