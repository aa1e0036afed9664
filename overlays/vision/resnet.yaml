apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: resnet
  labels:
    kueue.x-k8s.io/queue-name: training
spec:
  runtimeRef:
    name: torch-distributed
  trainer:
    image: registry.example.com/ml/resnet
    command: [torchrun, train.py, --epochs=90]
    numNodes: 2
    env:
      - {name: NCCL_DEBUG, value: WARN}
    resourcesPerNode:
      requests: {cpu: "96", memory: 512Gi, nvidia.com/gpu: 8}
      limits: {memory: 512Gi, nvidia.com/gpu: 8}
