product: Volcano
releases: {"1.14": null}
namespacedWithoutSchema:
  scheduling.volcano.sh: {Queue: false}
kinds:
  scheduling.volcano.sh/v1beta1 PodGroup: {}
types:
  PodGroup: {spec: PodGroupSpec, status: any}
  PodGroupSpec:
    minMember: {type: int32, minimum: 0}
    minResources: "{}quantity"
    minTaskMember: "{}int32"
    networkTopology: NetworkTopologySpec
    priorityClassName: &name {type: string, maxLength: 253}
    queue: {<<: *name, default: default, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'}
    subGroupPolicy: "[]SubGroupPolicySpec"
  NetworkTopologySpec:
    highestTierAllowed: {type: int64, minimum: 0}
    highestTierName: *name
    mode: {type: string, default: hard, enum: [hard, soft]}
  SubGroupPolicySpec:
    labelSelector: {type: meta.v1.LabelSelector, atomic: true}
    matchLabelKeys: "[]string"
    minSubGroups: {type: int32, default: 0, minimum: 0}
    name: *name
    networkTopology: NetworkTopologySpec
    subGroupSize: {type: int32, default: 1, minimum: 1}
