product: scheduler-plugins
releases: {"0.34": null}
kinds:
  scheduling.x-k8s.io/v1alpha1 PodGroup: {}
types:
  PodGroup: {spec: PodGroupSpec, status: any}
  PodGroupSpec:
    minMember: {type: int32, minimum: 1}
    minResources: "{}quantity"
    scheduleTimeoutSeconds: int32
