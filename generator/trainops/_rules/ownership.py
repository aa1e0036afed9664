"""What an overlay may put into Git, and onto the cluster."""

from __future__ import annotations

from trainops._documents.patterns import matches_any
from trainops._documents.resources import Fault, Resource
from trainops._predict.model.cluster_view import ClusterView
from trainops._project.confinement import cluster_scoped_names
from trainops._rules.rule import Results, rule


@rule("object", tolerant=True)
def outside_namespaces(view: ClusterView, resource: Resource) -> Results:
    """An overlay writes outside the `namespaces` that its entry in the cluster's file gives it.

    Its AppProject would refuse the sync. Of cluster-scoped objects it may emit its own Namespaces, a
    ClusterTrainingRuntime or ClusterQueue named `<team>` or `<team>-*` (after the overlay or one of its namespaces),
    and what the entry lists under `clusterResources`. Silent for an entry without `namespaces`.

    Given:

    ```yaml
    apiVersion: v1
    kind: ServiceAccount
    metadata: {name: trainer}
    # clusters/gpu.yaml
    overlays:
      - overlays/platform
      - {path: overlays/team, namespaces: [team]}
    ```

    Bad:

    ```yaml
    # overlays/team/kustomization.yaml
    namespace: kube-system
    ```

    Good:

    ```yaml
    # overlays/team/kustomization.yaml
    namespace: team
    ```
    """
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
    """An overlay emits a Secret with data, which would be committed under `manifests/`.

    Base64 is not encryption, and Git does not forget. Have a controller make the Secret (an ExternalSecret, a
    SealedSecret), or create it by hand and list it under the cluster's `existing`. Where the data is not secret,
    the policy can switch this rule `off` or waive it for one object. Silent for loose files.

    Bad:

    ```yaml
    apiVersion: v1
    kind: Secret
    metadata: {name: hub}
    stringData: {token: not-a-real-token}
    ```

    Good:

    ```yaml
    apiVersion: bitnami.com/v1alpha1
    kind: SealedSecret
    metadata: {name: hub}
    spec: {encryptedData: {token: AgBy3i4OJSWK}}
    ```
    """
    field = next((name for name in ("data", "stringData") if secret.body.get(name)), None)
    if field and view.overlay and not secret.group:
        help = "use an ExternalSecret or SealedSecret, or list the Secret under the cluster's `existing`"
        yield Fault("this Secret's data would be committed to Git", help, secret, (field,))
