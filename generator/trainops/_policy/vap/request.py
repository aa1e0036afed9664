"""The request that an object arrives in, and the variables that a policy reads it by."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from trainops._cel.values import partly_known
from trainops._documents.paths import Json, map_at
from trainops._documents.resources import Identity, Resource
from trainops._predict.apiserver.admission_object import shown, shown_metadata
from trainops._predict.model.admission_context import AdmissionContext


def regular_plural(kind: str) -> str:
    name = kind.lower()
    if name.endswith("y") and not name.endswith(("ay", "ey", "oy", "uy")):
        return f"{name[:-1]}ies"
    return f"{name}es" if name.endswith(("s", "x", "ch", "sh")) else f"{name}s"


class Request:
    """Each part is worked out when a policy first needs it."""

    def __init__(self, subject: Resource, context: AdmissionContext) -> None:
        self.subject, self.context = subject, context
        api_version = f"{subject.body.get('apiVersion')}"
        self.version = api_version.rpartition("/")[2]
        self.kind = context.schemas.kind(api_version, subject.kind)
        self.plural = self.kind.plural if self.kind else regular_plural(subject.kind)
        namespaced = self.kind.namespaced if self.kind else context.schemas.is_namespaced(subject.group, subject.kind)
        self.namespaced = bool(subject.namespace) if namespaced is None else namespaced
        self.namespace = (subject.namespace or "default") if self.namespaced else ""
        self.is_namespace = (subject.group, subject.kind) == ("", "Namespace")
        self.operation = "UPDATE" if context.previous else "CREATE"
        self._objects: dict[tuple[str, bool], Json | None] = {}

    @cached_property
    def label_sets(self) -> list[Json]:
        """An object selector matches if it matches either the new object or the old."""
        versions = filter(None, (self.subject, self.context.previous))
        return [map_at(shown_metadata(each, self.namespace), "labels") for each in versions]

    @cached_property
    def home(self) -> Resource | None:
        """The Namespace that the object is in, if its content is known."""
        return self.context.find(Identity("", "Namespace", "", self.namespace))

    def variable(self, name: str, metadata_only: bool) -> Any:
        if name in ("object", "oldObject"):
            if (name, metadata_only) not in self._objects:
                self._objects[name, metadata_only] = self._shown(name, metadata_only)
            return self._objects[name, metadata_only]
        if name == "request":
            return self._attributes
        return self._namespace_object if name == "namespaceObject" else None

    def _shown(self, name: str, metadata_only: bool) -> Json | None:
        resource = self.subject if name == "object" else self.context.previous
        if resource is None:
            return None
        defaulted = self.context.defaulted if name == "object" else None
        if metadata_only or defaulted:
            return (defaulted or resource.body) | {
                "metadata": shown_metadata(resource, self.namespace, self.context.predicted)
            }
        return shown(resource, self.namespace, self.context)

    @cached_property
    def _attributes(self) -> Json:
        where = {"group": self.subject.group, "version": self.version}
        kind, resource = where | {"kind": self.subject.kind}, where | {"resource": self.plural}
        known = {"kind": kind, "resource": resource, "requestKind": kind, "requestResource": resource}
        attributes: Json = known | {"name": self.subject.name, "operation": self.operation, "dryRun": False}
        if self.namespace or self.is_namespace:
            attributes["namespace"] = self.namespace or self.subject.name
        return partly_known(attributes, ("userInfo", "options"), "request")

    @cached_property
    def _namespace_object(self) -> Json | None:
        if not self.namespace:
            return None
        if self.home:
            return shown(self.home, "", self.context)
        unknown = ("labels", "annotations", "uid", "creationTimestamp")
        metadata = partly_known({"name": self.namespace}, unknown, "namespaceObject.metadata")
        return partly_known({"metadata": metadata}, ("spec", "status"), "namespaceObject")
