"""The request that an object arrives in, and the variables that a policy reads it by."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from trainops._cel.values import partly_known
from trainops._documents.paths import Json, map_at
from trainops._documents.resources import Identity, Resource
from trainops._policy.vap.model import regular_plural
from trainops._predict.apiserver.admission_object import shown, shown_metadata
from trainops._predict.model.admission_context import AdmissionContext


class Request:
    """Each part is worked out when a policy first needs it."""

    def __init__(self, subject: Resource, context: AdmissionContext, is_deletion: bool = False) -> None:
        self.subject = subject
        self.context = context
        api_version = f"{subject.body.get('apiVersion')}"
        self.version = api_version.rpartition("/")[2]
        self.kind = context.schemas.kind(api_version, subject.kind)
        if self.kind:
            self.plural = self.kind.plural
            namespaced: bool | None = self.kind.namespaced
        else:
            self.plural = regular_plural(subject.kind)
            namespaced = context.schemas.is_namespaced(subject.group, subject.kind)
        if namespaced is None:
            namespaced = bool(subject.namespace)
        if namespaced:
            self.scope, self.namespace = "Namespaced", subject.namespace or "default"
        else:
            self.scope, self.namespace = "Cluster", ""
        self.is_namespace = subject.group_kind == ("", "Namespace")
        if is_deletion:
            self.operation = "DELETE"
        else:
            self.operation = "UPDATE" if context.previous else "CREATE"
        self._objects: dict[tuple[str, bool], Json | None] = {}

    @cached_property
    def label_sets(self) -> list[Json]:
        """An object selector matches if it matches either the new object or the old."""
        versions = filter(None, (self.subject, self.context.previous))
        return [map_at(shown_metadata(version, self.namespace), "labels") for version in versions]

    @cached_property
    def namespace_resource(self) -> Resource | None:
        """The Namespace that the object is in, if its content is known."""
        return self.context.find(Identity("", "Namespace", "", self.namespace))

    def variable(self, name: str, metadata_only: bool) -> Any:
        if name in ("object", "oldObject"):
            if (name, metadata_only) not in self._objects:
                self._objects[name, metadata_only] = self._shown(name, metadata_only)
            return self._objects[name, metadata_only]
        if name == "request":
            return self._attributes
        if name == "namespaceObject":
            return self._namespace_object
        return None

    def _shown(self, name: str, metadata_only: bool) -> Json | None:
        if self.operation == "DELETE":
            return self._deleted_object if name == "oldObject" else None
        if name == "object":
            resource, defaulted = self.subject, self.context.defaulted
        elif self.context.previous:
            resource, defaulted = self.context.previous, None
        else:
            return None
        if not metadata_only and not defaulted:
            return shown(resource, self.namespace, self.context)
        metadata = shown_metadata(resource, self.namespace, self.context.predicted)
        return (defaulted or resource.body) | {"metadata": metadata}

    @property
    def _deleted_object(self) -> Json:
        """Whether a job has ended, for one, is in its status, which Git does not hold."""
        return partly_known(shown(self.subject, self.namespace, self.context), ("status",), "oldObject")

    @cached_property
    def _attributes(self) -> Json:
        kind = {"group": self.subject.group, "version": self.version, "kind": self.subject.kind}
        resource = {"group": self.subject.group, "version": self.version, "resource": self.plural}
        attributes: Json = {
            "kind": kind,
            "resource": resource,
            "requestKind": kind,
            "requestResource": resource,
            "name": self.subject.name,
            "operation": self.operation,
            "dryRun": False,
        }
        if self.namespace or self.is_namespace:
            attributes["namespace"] = self.namespace or self.subject.name
        return partly_known(attributes, ("userInfo", "options"), "request")

    @cached_property
    def _namespace_object(self) -> Json | None:
        if not self.namespace:
            return None
        if self.namespace_resource:
            return shown(self.namespace_resource, "", self.context)
        unknown = ("labels", "annotations", "uid", "creationTimestamp")
        metadata = partly_known({"name": self.namespace}, unknown, "namespaceObject.metadata")
        return partly_known({"metadata": metadata}, ("spec", "status"), "namespaceObject")
