"""What becomes of an object, by trainops and by a real API server: `rejected`, `stuck` or `runs`."""

import copy
import json
from typing import NamedTuple

from tests.support.apiserver import Reply, wait_for
from tests.support.mutator import places, value_at
from trainops._documents.paths import dig, list_at, map_at
from trainops._documents.resources import resource
from trainops._k8s.versions import Version
from trainops._predict.apiserver.validation.objects import object_faults
from trainops._predict.apiserver.validation.workloads import predict_builtin
from trainops._predict.model.workload import TargetCluster
from trainops._schema.catalog import schemas_for
from trainops._schema.check import check_object

_TRAINER = Version(2, 3)


class Verdict(NamedTuple):
    outcome: str
    why: str = ""


def _resource(body):
    return resource(body, lambda: body)


def _priority_class(name):
    return {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}, "value": 1000}


def _runtime_class(name):
    return {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": name}, "handler": "runc"}


def _account(name):
    return {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}


# On both sides, every class and account that a pod names exists.
_CLASSES = {"PriorityClass": _priority_class, "RuntimeClass": _runtime_class}
_REFERENCES = {
    "priorityClassName": _priority_class,
    "runtimeClassName": _runtime_class,
    "serviceAccountName": _account,
    "serviceAccount": _account,
}


def our_faults(body, kubernetes, previous=None):
    """The schema's faults, or else those of Kubernetes' own validation. Trainer's webhooks have no part in this."""
    body = json.loads(json.dumps(body))  # trainops takes a document never to change, and the mutator edits in place
    subject, earlier = _resource(body), previous and _resource(previous)
    target = TargetCluster(
        kubernetes, _TRAINER, schemas_for(kubernetes, _TRAINER), lambda id: _resource(_CLASSES[id.kind](id.name))
    )
    faults = check_object(target.schemas, subject, earlier)
    if any(fault.outcome for fault in faults):
        return faults
    workload = predict_builtin(subject, target, earlier)
    return [*faults, *(workload.faults if workload else object_faults(subject, target, earlier))]


def our_verdict(body, kubernetes, previous=None):
    faults = our_faults(body, kubernetes, previous)
    for outcome in ("rejected", "stuck"):
        if reasons := [fault.message for fault in faults if fault.outcome == outcome]:
            return Verdict(outcome, "; ".join(reasons))
    return Verdict("runs")


def known_difference(body, kubernetes):
    """Why trainops rejects this object although the bare server may not, or None. docs/testing.md has the reasons."""

    def reason(fault):
        value, is_trainers = dig(body, *fault.path), body["apiVersion"].startswith("trainer.")
        if fault.rule == "invalid-value" and value == 2**31 and "at most 2147483647" in fault.message:
            return "overflow in a Trainer kind" if is_trainers else "overflow in a built-in kind"
        if fault.rule == "missing-field" and len(fault.path) > 1 and not is_trainers:
            field = fault.path[-2]
            is_dropped = field in ("claims", "resourceClaims") or (field == "volumes" and "image" in value)
            return "unread item without its key" if is_dropped or field == "ownerReferences" else None
        return None

    reasons = [reason(fault) for fault in our_faults(body, kubernetes) if fault.outcome == "rejected"]
    return reasons[0] if reasons and all(reasons) else None


class FindingCollector:
    """Dry runs of an object, and then of what its controller would make of it."""

    def __init__(self, server):
        self.server = server
        about = server.get("/version").expect()
        self.kubernetes = Version(int(about["major"]), int(about["minor"]))
        self._provided = set()
        server.create_namespace("limited")

    def verdict(self, body):
        self._provide_for(body)
        reply = self._dry_run(self.server.apply, body)
        return self._offspring(reply.body) if reply.ok else Verdict("rejected", reply.message)

    def has_made(self, body):
        """Whether a pod's need has put a class of this name on the server, which would make `body` an update."""
        name = body["metadata"]["name"]
        return any(
            make(name)["kind"] == body["kind"] and (field, name) in self._provided
            for field, make in _REFERENCES.items()
        )

    def _dry_run(self, send, body):
        try:
            return send(body, dry_run=True)
        except ConnectionError:  # some objects make the server's handler panic, which ends that request alone
            self.server.get("/readyz").expect()
            return Reply(500, {"message": "the server dropped the request"})

    def _offspring(self, stored):
        for child in _children(stored):
            self._provide_for(child)
            reply = self._dry_run(self.server.create, child)
            verdict = self._offspring(reply.body) if reply.ok else Verdict("stuck", reply.message)
            if verdict.outcome != "runs":
                return verdict
        return Verdict("runs")

    def _provide_for(self, body):
        for field, make in _REFERENCES.items():
            name = dig(body, "spec", field) if body["kind"] == "Pod" else None
            if name and isinstance(name, str) and (field, name) not in self._provided:
                self._provided.add((field, name))
                if self.server.create(make(name)).ok:
                    self._wait_until_seen(field, name)

    def _wait_until_seen(self, field, name):
        spec = {field: name, "containers": [{"name": "main", "image": "busybox"}]}
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "probe"}, "spec": spec}
        wait_for(lambda: self.server.create(pod, dry_run=True).ok, f"admission to see {name}")

    def smallest(self, body, previous=None):
        """The object with all left out that has no bearing on the two verdicts."""

        def verdicts(body):
            theirs, ours = self.verdict(body), our_verdict(body, self.kubernetes, previous)
            return theirs.outcome, ours, theirs.why.count(": ")

        wanted, body = verdicts(body), json.loads(json.dumps(body))
        pending = [path for path in places(body) if path != ("metadata", "name")]
        pending.reverse()  # later items first, so that indexes hold
        for path in sorted(pending, key=len):
            smaller = copy.deepcopy(body)
            try:
                del value_at(smaller, path[:-1])[path[-1]]
            except (LookupError, TypeError):
                continue
            body = smaller if verdicts(smaller) == wanted else body
        return body


def _children(stored):
    kind, spec = stored["kind"], map_at(stored, "spec")
    if kind == "CronJob":
        yield _made("batch/v1", "Job", spec["jobTemplate"], ("labels", "annotations"))
    elif kind in ("Job", "Deployment", "DaemonSet", "ReplicaSet", "StatefulSet"):
        pod = _made("v1", "Pod", spec["template"], ("labels", "annotations", "finalizers"))
        if kind == "StatefulSet":
            claims = {dig(claim, "metadata", "name"): claim for claim in list_at(spec, "volumeClaimTemplates")}
            yield from (
                _made("v1", "PersistentVolumeClaim", claim, ("labels", "annotations")) for claim in claims.values()
            )
            volumes = [{"name": name, "persistentVolumeClaim": {"claimName": "made"}} for name in claims]
            volumes += [volume for volume in list_at(pod, "spec", "volumes") if volume.get("name") not in claims]
            pod["spec"] = {**pod["spec"], "volumes": volumes, "hostname": "made", "subdomain": spec.get("serviceName")}
        yield pod


def _made(api_version, kind, template, copied):
    metadata = {key: value for key, value in map_at(template, "metadata").items() if key in copied}
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {**metadata, "name": "made"},
        "spec": template.get("spec"),
    }
