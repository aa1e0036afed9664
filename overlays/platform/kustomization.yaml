# What the teams share: runtimes and queues.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../runtimes/torch
  - ../../runtimes/deepspeed
  - ../../runtimes/horovod
  - ../../runtimes/jax
  - ../../runtimes/xgboost
  - ../../runtimes/fine-tune
  - queues.yaml
