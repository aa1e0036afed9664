# Trainer 2.1 has no JAX or XGBoost policy.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      $patch: delete
      apiVersion: trainer.kubeflow.org/v1alpha1
      kind: ClusterTrainingRuntime
      metadata:
        name: any
    target:
      kind: ClusterTrainingRuntime
      labelSelector: trainer.kubeflow.org/framework in (jax, xgboost)
