apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: summarise
  labels:
    kueue.x-k8s.io/queue-name: training
  annotations:
    trainops/on-change: keep # a run of days: an image bump must not touch it
spec:
  runtimeRef:
    name: fine-tune
  initializer:
    dataset:
      storageUri: s3://example-datasets/summaries
    model:
      storageUri: hf://google-t5/t5-small
      secretRef: {name: hub-token}
  trainer:
    image: registry.example.com/ml/summarise:0.9.2
    command: [torchrun, fine_tune.py, --model=/workspace/model, --data=/workspace/dataset]
    numNodes: 4
    resourcesPerNode:
      requests: {cpu: "96", memory: 1Ti, nvidia.com/gpu: 8}
      limits: {memory: 1Ti, nvidia.com/gpu: 8}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: workspace
spec:
  storageClassName: shared
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 500Gi}
