"""Refusals that say nothing about the object: the sync has yet to change the cluster, or the server failed."""

from __future__ import annotations

import re
from collections.abc import Iterator

from trainops._documents.paths import Json, dig, map_at
from trainops._documents.resources import Identity, Resource
from trainops._k8s.kinds import ADMISSION, TRAIN_JOB
from trainops._live.cluster.client import Reply, Server
from trainops._live.cluster.status_errors import is_about_pod_security
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.trainer.predict import runtime_identity

NO_PERMISSION = "the context's user may not write it, which a dry run needs too"
_RBAC_DENIAL = r'User ".*" cannot \w+ resource|attempting to grant RBAC permissions not currently held'
_ABOUT_THE_OBJECT = r"typed patch object|denied the request"
_NOT_FOUND = (
    r'(?P<kind>\w+)(?:\.[\w.]+)? "(?P<name>[^"]+)" not found',
    r"no (?P<kind>PriorityClass) with name (?P<name>\S+) was found",
)


def lacks_permission(reply: Reply) -> bool:
    return reply.status == 403 and re.search(_RBAC_DENIAL, reply.message) is not None


class PendingSync:
    """What the project would put on a cluster, against what is there now."""

    def __init__(self, server: Server, view: ClusterView) -> None:
        self._server = server
        self._view = view
        self._changes: dict[Identity, bool] = {}

    def why_inconclusive(self, reply: Reply, subject: Resource, body: Json) -> str | None:
        """None if the refusal stands."""
        if lacks_permission(reply):
            return NO_PERMISSION
        text = reply.message
        namespace = dig(body, "metadata", "namespace") or ""
        for pattern in _NOT_FOUND:
            for match in re.finditer(pattern, text):
                pending = self._to_be_created(match["kind"], namespace, match["name"])
                if pending:
                    return f"the sync has yet to create {pending}"
        if "does not support dry run" in text:
            return "one of the cluster's webhooks does not support dry runs"
        if "status unknown for quota" in text:
            return "the cluster has not counted its quota yet"
        # An unknown field comes back as a 500, and a webhook chooses its own status.
        server_failed = reply.status in (409, 429) or reply.status >= 500
        if server_failed and not re.search(_ABOUT_THE_OBJECT, text):
            return f"the server failed: {text:.200}"
        for identity in self._read_by_admission(text, subject, namespace):
            if self.changes(identity):
                return f"the refusal may rest on {identity.kind}/{identity.name}, which the sync changes"
        return None

    def brings_crd_of(self, subject: Resource) -> bool:
        return any(crd.identity in self._view.inventory.owners for crd in self._crds_of(subject))

    def changes(self, identity: Identity) -> bool:
        """Whether the sync creates or alters an object. If the user may not find out, it is taken not to."""
        if identity not in self._view.inventory.owners:
            return False
        if identity not in self._changes:
            wanted = self._view.find(identity)
            self._changes[identity] = wanted is not None and self._differs_from_live(wanted)
        return self._changes[identity]

    def _read_by_admission(self, text: str, subject: Resource, namespace: str) -> Iterator[Identity]:
        """The objects that admission read to reach this refusal."""
        policy = re.search(r"ValidatingAdmissionPolicy '([^']+)' with binding '([^']+)'", text)
        if is_about_pod_security(text):
            yield Identity("", "Namespace", "", namespace)
        elif re.search(r"(?:exceeded|failed) quota|usage per |limit to request ratio", text):
            yield from self._view.inventory.identities("", "ResourceQuota", namespace)
            yield from self._view.inventory.identities("", "LimitRange", namespace)
        elif policy:
            yield Identity(ADMISSION, "ValidatingAdmissionPolicy", "", policy[1])
            yield Identity(ADMISSION, "ValidatingAdmissionPolicyBinding", "", policy[2])
        elif "admission webhook" in text:
            if subject.group_kind == TRAIN_JOB and ".trainer.kubeflow.org" in text:
                runtime = runtime_identity(subject)
                if runtime:
                    yield runtime
            elif "katib" in text:
                yield Identity("", "Namespace", "", namespace)
        elif "immutable" not in text:
            yield from (crd.identity for crd in self._crds_of(subject))

    def _to_be_created(self, kind: str, namespace: str, name: str) -> str | None:
        """The object's title. The server spells a kind in any case, and often as a plural."""
        if (kind.lower(), name) == ("serviceaccount", "default"):
            return "the namespace's ServiceAccount/default"
        for identity in self._view.remember((PendingSync, namespace), lambda: self._visible_from(namespace)):
            singular = identity.kind.lower()
            if identity.name == name and kind.lower() in (singular, f"{singular}s", f"{singular}es"):
                return f"{identity.kind}/{name}"
        return None

    def _visible_from(self, namespace: str) -> list[Identity]:
        return [identity for identity in self._view.inventory.owners if identity.namespace in ("", namespace)]

    def _crds_of(self, subject: Resource) -> list[Resource]:
        crds = self._view.all("apiextensions.k8s.io", "CustomResourceDefinition")
        return [crd for crd in crds if (crd.spec["group"], crd.spec["names"]["kind"]) == subject.group_kind]

    def _differs_from_live(self, wanted: Resource) -> bool:
        collection = self._server.collection(wanted.body["apiVersion"], wanted.kind)
        if collection is None:
            return True
        live = self._server.get(collection.path(wanted.namespace, wanted.name))
        if not live.ok:
            return live.status == 404
        live_labels = map_at(live.body, "metadata", "labels")
        applied = self._server.dry_run(collection, wanted.body, create=False)
        if not applied.ok:
            return not wanted.labels.items() <= live_labels.items()
        if live_labels != map_at(applied.body, "metadata", "labels"):
            return True
        return live.body.get("spec") != applied.body.get("spec")
