# `trainops explain` lists the rules. Waivers go here too, each with a reason.
apiVersion: trainops/v1
kind: Policy
rules:
  unsupported-kubernetes-version: {min: "1.32"}
  untrusted-registry:
    allow:
      - registry.example.com/
      - docker.io/pytorch/
      - ghcr.io/kubeflow/
      - nvcr.io/nvidia/
  small-shared-memory: error
  unpinned-image: error
  privileged-container: {allowCapabilities: [IPC_LOCK]}
  plain-credential: error
  # A team must not raise its own quota, or do away with it.
  forbidden-kind: {deny: [ResourceQuota, LimitRange, ClusterQueue, LocalQueue, Cohort]}
  missing-quota: {resources: [requests.nvidia.com/gpu]}
  # Nor may it lower its namespace's Pod Security level, or give itself the permissions to.
  lowered-pod-security: error
  excessive-permissions: error
  # Argo CD would apply a hand-written file under manifests/, which nothing has checked.
  foreign-file: error
---
apiVersion: trainops/v1
kind: Policy
match: {overlays: [platform]}
rules:
  forbidden-kind: off
  missing-quota: off
  lowered-pod-security: off
  excessive-permissions: off
