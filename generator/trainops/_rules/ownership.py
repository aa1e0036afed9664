"""What an overlay may put into Git, and onto the cluster."""

from __future__ import annotations

from trainops._documents.resources import Fault, Resource
from trainops._predict.model.cluster_view import ClusterView
from trainops._project.confinement import cluster_scoped_names, is_permitted
from trainops._rules.rule import Results, rule


@rule("object", tolerant=True)
def outside_namespaces(view: ClusterView, resource: Resource) -> Results:
    """An overlay writes outside the `namespaces` that its entry in the cluster's file gives it."""
    overlay = view.overlay
    if overlay is None or overlay.namespaces is None:
        return
    if is_permitted(overlay, resource.identity):
        return
    entry = f"the overlay's entry in {overlay.position.file}"
    allowed = ", ".join(overlay.namespaces) or "none"
    if resource.namespace or resource.group_kind == ("", "Namespace"):
        field = "namespace" if resource.namespace else "name"
        namespace = resource.namespace or resource.name
        message = f"namespace `{namespace}` is not one that this overlay may write to ({allowed})"
        yield Fault(message, f"use one of its own, or add this one to {entry}", resource, ("metadata", field))
        return
    names = cluster_scoped_names(overlay, resource.kind)
    message = f"{resource.kind} `{resource.name}` is cluster-scoped, and the overlay is confined to ({allowed})"
    remedy = f"give it a name like {' or '.join(names)}" if names else "move it to the platform's overlay"
    yield Fault(message, f"{remedy}, or list it under `clusterResources` in {entry}", resource, ("metadata", "name"))


@rule("object", kinds=("Secret",), tolerant=True)
def committed_secret(view: ClusterView, secret: Resource) -> Results:
    """An overlay emits a Secret with data, which would be committed under `manifests/`."""
    if view.overlay is None or secret.group:
        return
    for field in ("data", "stringData"):
        if secret.body.get(field):
            help = "use an ExternalSecret or SealedSecret, or list the Secret under the cluster's `existing`"
            yield Fault("this Secret's data would be committed to Git", help, secret, (field,))
            return
