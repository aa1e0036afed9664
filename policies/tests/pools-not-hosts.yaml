# trainops policy test
apiVersion: trainops/v1
kind: PolicyTest
policy: pools-not-hosts
cases:
  - name: a pod that selects a pool
    expect: pass
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: probe}
      spec:
        nodeSelector: {pool: h100}
        containers: [{name: main, image: "registry.example.com/ml/probe:1.0"}]
  - name: a pod that selects a host
    expect: fail
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: probe}
      spec:
        nodeSelector: {kubernetes.io/hostname: gpu-17}
        containers: [{name: main, image: "registry.example.com/ml/probe:1.0"}]
