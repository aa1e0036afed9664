apiVersion: trainops/v1
kind: Cluster
name: gpu-east
kubernetes: "1.34"
trainer: "2.3"
kueue: "0.19.2"
overlays:
  - path: overlays/platform
  # Any other folder is a team, confined to the namespace of its name.
  - path: overlays/*
    namespaces: ["{overlay}"]
  - path: overlays/language
    namespaces: [language]
    components: [base/components/quota-large]
  - path: overlays/sandbox
    namespaces: [sandbox]
    components: [base/components/cpu-sandbox]
nodePools:
  - name: h100
    nodes: 16
    labels: {pool: h100}
    taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
    allocatable: {cpu: 190, memory: 1900Gi, nvidia.com/gpu: 8}
  - name: cpu
    nodes: 8
    labels: {pool: cpu}
    allocatable: {cpu: 31, memory: 120Gi}
existing:
  - {kind: StorageClass, name: shared}
  - {kind: Secret, namespace: language, name: hub-token}
