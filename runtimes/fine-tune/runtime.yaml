# Fetches a dataset and a model into /workspace, then trains under torchrun.
# The job's namespace needs a claim `workspace` that several nodes can mount.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata:
  name: fine-tune
  labels:
    trainer.kubeflow.org/framework: torch
spec:
  mlPolicy:
    numNodes: 1
    torch: {}
  template:
    spec:
      replicatedJobs:
        - name: dataset-initializer
          template:
            metadata:
              labels:
                trainer.kubeflow.org/trainjob-ancestor-step: dataset-initializer
            spec:
              template:
                spec:
                  containers:
                    - name: dataset-initializer
                      image: ghcr.io/kubeflow/trainer/dataset-initializer:v2.3.0
                      volumeMounts:
                        - {name: initializer, mountPath: /workspace}
                  volumes:
                    - name: initializer
                      persistentVolumeClaim: {claimName: workspace}
        - name: model-initializer
          template:
            metadata:
              labels:
                trainer.kubeflow.org/trainjob-ancestor-step: model-initializer
            spec:
              template:
                spec:
                  containers:
                    - name: model-initializer
                      image: ghcr.io/kubeflow/trainer/model-initializer:v2.3.0
                      volumeMounts:
                        - {name: initializer, mountPath: /workspace}
                  volumes:
                    - name: initializer
                      persistentVolumeClaim: {claimName: workspace}
        - name: node
          dependsOn:
            - {name: dataset-initializer, status: Complete}
            - {name: model-initializer, status: Complete}
          template:
            metadata:
              labels:
                trainer.kubeflow.org/trainjob-ancestor-step: trainer
            spec:
              template:
                spec:
                  containers:
                    - name: node
                      image: docker.io/pytorch/pytorch:2.13.0-cuda13.0-cudnn9-runtime
                      volumeMounts:
                        - {name: initializer, mountPath: /workspace}
                        - {name: shm, mountPath: /dev/shm}
                  volumes:
                    - name: initializer
                      persistentVolumeClaim: {claimName: workspace}
                    - name: shm
                      emptyDir: {medium: Memory}
