apiVersion: v1
kind: Namespace
metadata:
  name: team
  labels:
    katib.kubeflow.org/metrics-collector-injection: enabled
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: trainer
automountServiceAccountToken: false
