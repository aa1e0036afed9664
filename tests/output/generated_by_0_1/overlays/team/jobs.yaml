apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: bare-fail
  annotations: {trainops/on-change: fail}
spec:
  runtimeRef: {name: torch-distributed}
  trainer:
    image: registry.example.com/ml/resnet:1.0
    command: [torchrun, train.py]
    env:
      - {name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
      - {name: HTTP_PROXY, value: ""}
    resourcesPerNode: {limits: {cpu: 4000m, memory: 1Gi, nvidia.com/gpu: 8}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: bare-keep
  annotations: {trainops/on-change: keep}
spec:
  runtimeRef: {name: torch-distributed}
  trainer:
    image: registry.example.com/ml/resnet:2.0
    command: [torchrun, train.py]
    env:
      - {name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
      - {name: HTTP_PROXY, value: ""}
    resourcesPerNode: {limits: {cpu: 4000m, memory: 1Gi, nvidia.com/gpu: 8}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: bare-rerun
  annotations: {trainops/on-change: rerun}
spec:
  runtimeRef: {name: torch-distributed}
  trainer:
    image: registry.example.com/ml/resnet:1.0
    command: [torchrun, train.py]
    env:
      - {name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
      - {name: HTTP_PROXY, value: ""}
    resourcesPerNode: {limits: {cpu: 4000m, memory: 1Gi, nvidia.com/gpu: 8}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: patched-fail
  annotations: {trainops/on-change: fail}
spec:
  runtimeRef: {name: torch-distributed}
  trainer:
    image: registry.example.com/ml/resnet:1.0
    command: [torchrun, train.py]
    env:
      - {name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
      - {name: HTTP_PROXY, value: ""}
    resourcesPerNode: {limits: {cpu: 4000m, memory: 1Gi, nvidia.com/gpu: 8}}
  runtimePatches:
    - manager: example.com/team
      trainingRuntimeSpec:
        template:
          spec:
            replicatedJobs:
              - name: node
                template: {spec: {template: {spec: {volumes: [{name: scratch, emptyDir: {sizeLimit: 1024Mi}}]}}}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: patched-keep
  annotations: {trainops/on-change: keep}
spec:
  runtimeRef: {name: torch-distributed}
  trainer:
    image: registry.example.com/ml/resnet:2.0
    command: [torchrun, train.py]
    env:
      - {name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
      - {name: HTTP_PROXY, value: ""}
    resourcesPerNode: {limits: {cpu: 4000m, memory: 1Gi, nvidia.com/gpu: 8}}
  runtimePatches:
    - manager: example.com/team
      trainingRuntimeSpec:
        template:
          spec:
            replicatedJobs:
              - name: node
                template: {spec: {template: {spec: {volumes: [{name: scratch, emptyDir: {sizeLimit: 1024Mi}}]}}}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: patched-rerun
  annotations: {trainops/on-change: rerun}
spec:
  runtimeRef: {name: torch-distributed}
  trainer:
    image: registry.example.com/ml/resnet:1.0
    command: [torchrun, train.py]
    env:
      - {name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
      - {name: HTTP_PROXY, value: ""}
    resourcesPerNode: {limits: {cpu: 4000m, memory: 1Gi, nvidia.com/gpu: 8}}
  runtimePatches:
    - manager: example.com/team
      trainingRuntimeSpec:
        template:
          spec:
            replicatedJobs:
              - name: node
                template: {spec: {template: {spec: {volumes: [{name: scratch, emptyDir: {sizeLimit: 1024Mi}}]}}}}
