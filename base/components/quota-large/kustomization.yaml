# Twice the usual quota. A cluster's file grants it, so a team cannot.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: v1
      kind: ResourceQuota
      metadata:
        name: compute
      spec:
        hard:
          requests.cpu: "1600"
          requests.memory: 16Ti
          requests.nvidia.com/gpu: "64"
    target: {kind: ResourceQuota, name: compute}
