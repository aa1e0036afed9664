# Kueue publishes no package of its types. The fields are those of its CRDs, from 0.14 to 0.20.
product: Kueue
releases: {"0.14": null, "0.15": null, "0.16": null, "0.17": null, "0.18": null, "0.19": null, "0.20": null}
clusterScoped: [AdmissionCheck, ClusterQueue, Cohort, ResourceFlavor, Topology, WorkloadPriorityClass]
namespacedWithoutSchema:
  kueue.x-k8s.io: {MultiKueueCluster: false, MultiKueueConfig: false, ProvisioningRequestConfig: false, Workload: true}
kinds:
  kueue.x-k8s.io/v1beta1 AdmissionCheck -0.19: kueue.v1beta1.AdmissionCheck
  kueue.x-k8s.io/v1beta1 ClusterQueue -0.19: kueue.v1beta1.ClusterQueue
  kueue.x-k8s.io/v1beta1 Cohort -0.19: {}
  kueue.x-k8s.io/v1beta1 LocalQueue -0.19: {}
  kueue.x-k8s.io/v1beta1 ResourceFlavor -0.19: {}
  kueue.x-k8s.io/v1beta1 Topology -0.19: {}
  kueue.x-k8s.io/v1beta1 WorkloadPriorityClass -0.19: kueue.v1beta1.WorkloadPriorityClass
  kueue.x-k8s.io/v1beta2 AdmissionCheck 0.15-: {}
  kueue.x-k8s.io/v1beta2 ClusterQueue 0.15-: {}
  kueue.x-k8s.io/v1beta2 Cohort 0.15-: {}
  kueue.x-k8s.io/v1beta2 LocalQueue 0.15-: {}
  kueue.x-k8s.io/v1beta2 ResourceFlavor 0.15-: {}
  kueue.x-k8s.io/v1beta2 Topology 0.15-: {}
  kueue.x-k8s.io/v1beta2 WorkloadPriorityClass 0.15-: {}
types:
  LocalQueue: {spec: LocalQueueSpec, status: any}
  LocalQueueSpec:
    clusterQueue:
      <<: &reference
        type: string
        maxLength: 253
        pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
      immutable: true
    fairSharing: FairSharing
    stopPolicy: &stop {type: string, default: None, enum: [None, Hold, HoldAndDrain]}
  FairSharing:
    weight: {type: quantity, default: 1}

  Cohort: {spec: CohortSpec, status: any}
  CohortSpec:
    fairSharing: FairSharing
    parentName: *reference
    resourceGroups: &groups {type: "[]ResourceGroup", maxItems: 16, each: {rules: [quota_for_each_resource]}}
  ResourceGroup:
    coveredResources: {type: "[]string", required: true, minItems: 1, maxItems: 64}
    flavors: {type: "[]FlavorQuotas", <<: &named {required: true, keys: [name], minItems: 1, maxItems: 64}}
  FlavorQuotas:
    name: {<<: *reference, required: true}
    resources: {type: "[]FlavorQuota", <<: *named}
  FlavorQuota:
    borrowingLimit: quantity
    lendingLimit: quantity
    name: {type: string, required: true}
    nominalQuota: {type: quantity, required: true}

  ClusterQueue:
    spec: {type: ClusterQueueSpec, rules: [borrows_within_cohort]}
    status: any
  ClusterQueueSpec:
    <<: &queue
      fairSharing: FairSharing
      namespaceSelector: {type: meta.v1.LabelSelector, atomic: true}
      preemption: {type: ClusterQueuePreemption, default: {}, rules: [reclaims_before_borrowing]}
      queueingStrategy: {type: string, default: BestEffortFIFO, enum: [StrictFIFO, BestEffortFIFO]}
      resourceGroups: *groups
      stopPolicy: *stop
    admissionChecksStrategy: AdmissionChecksStrategy
    admissionScope: AdmissionScope
    cohortName: *reference
    concurrentAdmissionPolicy 0.18-: ConcurrentAdmissionPolicy
    flavorFungibility: &fungibility {type: FlavorFungibility, default: {}, rules: [preference_has_a_choice]}
  AdmissionChecksStrategy:
    admissionChecks: {type: "[]AdmissionCheckStrategyRule", <<: *named}
  AdmissionCheckStrategyRule:
    name: {type: string, required: true, minLength: 1, maxLength: 316}
    onFlavors: {type: "[]string", set: true, maxItems: 64, each: *reference}
  AdmissionScope:
    admissionMode: {type: string, required: true, enum: [UsageBasedAdmissionFairSharing, NoAdmissionFairSharing]}
  ConcurrentAdmissionPolicy:
    migration: {type: Migration, required: true}
  Migration:
    constraints: MigrationConstraints
    mode: {type: string, required: true, maxLength: 253, enum: [TryPreferredFlavors, RetainFirstAdmission]}
  MigrationConstraints:
    lastAcceptableFlavorName: *reference
  FlavorFungibility:
    preference: &preference {type: string, enum: [BorrowingOverPreemption, PreemptionOverBorrowing]}
    whenCanBorrow: {type: string, default: MayStopSearch, enum: [MayStopSearch, TryNextFlavor]}
    whenCanPreempt: {type: string, default: TryNextFlavor, enum: [MayStopSearch, TryNextFlavor]}
  ClusterQueuePreemption:
    borrowWithinCohort: {type: BorrowWithinCohort, default: {}}
    reclaimWithinCohort: {type: string, default: Never, enum: [Never, LowerPriority, Any]}
    withinClusterQueue: {type: string, default: Never, enum: [Never, LowerPriority, LowerOrNewerEqualPriority]}
  BorrowWithinCohort:
    maxPriorityThreshold: int32
    policy: {type: string, default: Never, enum: [Never, LowerPriority]}

  ResourceFlavor:
    spec: {type: ResourceFlavorSpec, rules: [topology_has_labels], transitions: [keeps_topology]}
    spec -0.19: {transitions: [keeps_topology, keeps_nodes_of_topology]}
    spec -0.16: {transitions: [keeps_topology, keeps_nodes_of_topology, keeps_taints_of_topology]}
  ResourceFlavorSpec:
    nodeLabels: {type: "{}string", maxProperties: 8, atomic: true}
    nodeTaints: {type: "[]core.v1.Taint", maxItems: 8, each: {rules: [known_effect]}}
    tolerations: {type: "[]core.v1.Toleration", maxItems: 8, each: {rules: [known_effect, valid_toleration]}}
    topologyName: *reference

  WorkloadPriorityClass:
    description: {type: string, maxLength: 2048}
    value: {type: int32, required: true}

  Topology: {spec: TopologySpec}
  TopologySpec:
    levels: {type: "[]TopologyLevel", required: true, minItems: 1, maxItems: 16, rules: [ordered_levels]}
    levels -0.19: {immutable: true}
    levels 0.20-: {transitions: [keeps_levels_unless_by_host]}
  TopologyLevel:
    nodeLabel:
      type: string
      required: true
      minLength: 1
      maxLength: 316
      pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$'

  AdmissionCheck: {spec: AdmissionCheckSpec, status: any}
  AdmissionCheckSpec:
    controllerName: {type: string, required: true, immutable: true, minLength: 1, maxLength: 253}
    parameters: AdmissionCheckParameters
  AdmissionCheckParameters:
    apiGroup: {<<: *reference, required: true}
    kind: {type: string, required: true, maxLength: 63, pattern: "^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$"}
    name: {type: string, required: true, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}

  # Where v1beta1 differs.
  kueue.v1beta1.ClusterQueue:
    spec: {type: kueue.v1beta1.ClusterQueueSpec, rules: [borrows_within_cohort]}
    status: any
  kueue.v1beta1.ClusterQueueSpec:
    <<: *queue
    admissionChecks: {type: "[]string", each: {maxLength: 316}}
    admissionChecksStrategy: kueue.v1beta1.AdmissionChecksStrategy
    admissionScope: kueue.v1beta1.AdmissionScope
    cohort: *reference
    flavorFungibility: {<<: *fungibility, type: kueue.v1beta1.FlavorFungibility}
  kueue.v1beta1.AdmissionChecksStrategy:
    admissionChecks: "[]kueue.v1beta1.AdmissionCheckStrategyRule"
  kueue.v1beta1.AdmissionCheckStrategyRule:
    name: {type: string, required: true, maxLength: 316}
    onFlavors: {type: "[]string", each: *reference}
  kueue.v1beta1.AdmissionScope:
    admissionMode: {type: string, required: true}
  kueue.v1beta1.FlavorFungibility:
    preference 0.15-: *preference
    whenCanBorrow: {type: string, default: MayStopSearch, enum: [MayStopSearch, TryNextFlavor, Borrow]}
    whenCanPreempt: {type: string, default: TryNextFlavor, enum: [MayStopSearch, TryNextFlavor, Preempt]}
    whenCanBorrow -0.14: {default: Borrow, enum: [Borrow, TryNextFlavor]}
    whenCanPreempt -0.14: {enum: [Preempt, TryNextFlavor]}
  kueue.v1beta1.WorkloadPriorityClass:
    description: string
    value: {type: int32, required: true}
  kueue.v1beta1.AdmissionCheck: {spec: kueue.v1beta1.AdmissionCheckSpec, status: any}
  kueue.v1beta1.AdmissionCheckSpec:
    controllerName: {type: string, required: true, immutable: true}
    parameters: AdmissionCheckParameters
    retryDelayMinutes: {type: int64, default: 15}
