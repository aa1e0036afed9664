# What every team gets. The overlay's `namespace` names the Namespace too.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - queue.yaml
  - quota.yaml
