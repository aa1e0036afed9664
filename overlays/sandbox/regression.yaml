# Small enough for a laptop: trainops run --job regression
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: regression
  labels:
    kueue.x-k8s.io/queue-name: training
  annotations:
    trainops/on-change: rerun # an edit to the job or to train.py starts a new run
spec:
  runtimeRef:
    name: torch-distributed
  trainer:
    command: [torchrun, /code/train.py, --steps=200]
    numNodes: 2
    resourcesPerNode:
      requests: {cpu: "1", memory: 2Gi}
      limits: {memory: 2Gi}
