apiVersion: v1
kind: Namespace
metadata:
  name: team
  labels:
    katib.kubeflow.org/metrics-collector-injection: enabled
    # This forbids privileged pods, the node's network and files, and IPC_LOCK. A team that needs
    # one of those, as for RDMA, gets `privileged` from a component in its entry under clusters/.
    pod-security.kubernetes.io/enforce: baseline
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: trainer
automountServiceAccountToken: false
