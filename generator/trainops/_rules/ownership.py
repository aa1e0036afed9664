"""What an overlay may put into Git, and onto the cluster."""

from __future__ import annotations

from trainops._documents.patterns import matches_any
from trainops._documents.resources import Fault, Resource
from trainops._predict.model.cluster_view import ClusterView
from trainops._project.confinement import cluster_scoped_names
from trainops._rules.rule import Results, rule


@rule("object", tolerant=True)
def outside_namespaces(view: ClusterView, resource: Resource) -> Results:
    """An overlay writes outside the `namespaces` that its entry in the cluster's file gives it."""
    overlay = view.overlay
    if overlay is None or overlay.namespaces is None:
        return
    entry = f"the overlay's entry in {overlay.position.file}"
    allowed = ", ".join(overlay.namespaces) or "none"
    namespace, path = resource.namespace, ("metadata", "namespace")
    if resource.group_kind == ("", "Namespace"):
        namespace, path = resource.name, ("metadata", "name")
    if namespace and not matches_any(namespace, overlay.namespaces):
        if not resource.namespace and matches_any(namespace, cluster_scoped_names(overlay, "Namespace")):
            return
        message = f"namespace `{namespace}` is not one that this overlay may write to ({allowed})"
        yield Fault(message, f"use one of its own, or add this one to {entry}", resource, path)
    elif not namespace and not matches_any(resource.name, names := cluster_scoped_names(overlay, resource.kind)):
        message = f"{resource.kind} `{resource.name}` is cluster-scoped, and the overlay is confined to ({allowed})"
        rename = f"give it a name like {' or '.join(names)}" if names else "move it to the platform's overlay"
        yield Fault(
            message, f"{rename}, or list it under `clusterResources` in {entry}", resource, ("metadata", "name")
        )


@rule("object", kinds=("Secret",), tolerant=True)
def committed_secret(view: ClusterView, secret: Resource) -> Results:
    """An overlay emits a Secret with data, which would be committed under `manifests/`."""
    field = next((name for name in ("data", "stringData") if secret.body.get(name)), None)
    if field and view.overlay and not secret.group:
        help = "use an ExternalSecret or SealedSecret, or list the Secret under the cluster's `existing`"
        yield Fault("this Secret's data would be committed to Git", help, secret, (field,))
