apiVersion: trainops/v1
kind: Cluster
name: gpu-west
kubernetes: "1.33"
trainer: "2.1"
kueue: "0.16.0"
overlays:
  - path: overlays/platform
    components: [base/components/trainer-2.1]
  - path: overlays/vision
    namespaces: [vision]
nodePools:
  - name: h100
    nodes: 12
    labels: {pool: h100}
    taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
    allocatable: {cpu: 190, memory: 1900Gi, nvidia.com/gpu: 8}
  - name: cpu
    nodes: 4
    labels: {pool: cpu}
    allocatable: {cpu: 31, memory: 120Gi}
existing:
  - {kind: StorageClass, name: shared}
