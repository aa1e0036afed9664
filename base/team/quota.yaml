apiVersion: v1
kind: ResourceQuota
metadata:
  name: compute
spec:
  hard:
    requests.cpu: "800"
    requests.memory: 8Ti
    requests.nvidia.com/gpu: "32"
---
# The quota refuses a container without requests, such as an initializer or Katib's sidecar.
apiVersion: v1
kind: LimitRange
metadata:
  name: defaults
spec:
  limits:
    - type: Container
      defaultRequest: {cpu: 500m, memory: 512Mi}
