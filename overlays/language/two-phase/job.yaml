apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: two-phase
  labels:
    kueue.x-k8s.io/queue-name: training
spec:
  runtimeRef:
    kind: TrainingRuntime
    name: two-phase
  trainer:
    numNodes: 2
