# No GPUs, a small quota, and a queue of its own.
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
          requests.cpu: "16"
          requests.memory: 32Gi
          requests.nvidia.com/gpu: "0"
    target: {kind: ResourceQuota, name: compute}
  - patch: |
      - {op: replace, path: /spec/clusterQueue, value: sandbox}
    target: {kind: LocalQueue}
