# Trainer, and the JobSet that each release installs.
product: Trainer
releases:
  "2.0": kubeflow-trainer-api==2.0.1
  "2.1": kubeflow-trainer-api==2.1.0
  "2.2": kubeflow-trainer-api==2.2.1
  "2.3": kubeflow-trainer-api==2.3.0
  "2.4": kubeflow-trainer-api==2.3.0 # 2.4 has no package here, so all that it adds is listed below
# Whose types the CRDs embed.
kubernetes: {"2.0": "1.32", "2.1": "1.34", "2.2": "1.36", "2.3": "1.36", "2.4": "1.37"}
models: [TrainerV1alpha1, JobsetV1alpha2, SchedulingV1beta1]
clusterScoped: [ClusterTrainingRuntime]
kinds:
  trainer.kubeflow.org/v1alpha1 TrainJob: {}
  trainer.kubeflow.org/v1alpha1 TrainingRuntime: {}
  trainer.kubeflow.org/v1alpha1 ClusterTrainingRuntime: {}
  trainer.kubeflow.org/v1alpha1 OptimizationJob 2.4-: {}
  jobset.x-k8s.io/v1alpha2 JobSet: {}
  jobset.x-k8s.io/v1alpha2 JobSet 2.2: {kubernetes: "1.35"}
types:
  TrainJobSpec:
    activeDeadlineSeconds 2.2-: {type: int64, minimum: 1, immutable: true}
    initializer 2.2-: {immutable: true}
    managedBy: {default: trainer.kubeflow.org/trainjob-controller, rules: [known_job_manager], immutable: true}
    managedBy 2.2-: {maxLength: 253}
    runtimePatches 2.2-: {keys: [manager], maxItems: 16}
    runtimeRef: {immutable: true}
    suspend: {default: false}
    trainer 2.2-: {immutable: true}
  RuntimeRef:
    apiGroup: {default: trainer.kubeflow.org}
    apiGroup 2.2-: {maxLength: 253}
    kind: {default: ClusterTrainingRuntime}
    kind 2.2-: {maxLength: 253}
    name 2.1-: {minLength: 1}
    name 2.2-: {maxLength: 253}
  Trainer:
    args 2.2: {maxItems: 128, each: {maxLength: 65536}}
    args 2.3-: {maxItems: 128, each: {maxLength: 1048576}}
    command 2.2: {maxItems: 128, each: {maxLength: 65536}}
    command 2.3-: {maxItems: 128, each: {maxLength: 1048576}}
    env: &by-name {keys: [name]}
    env 2.2-: {maxItems: 128}
    image 2.2-: {maxLength: 500}
    numNodes 2.4-: {minimum: 0}
    numProcPerNode 2.4-: {rules: [process_count]}
    resourceClaimsPerNode 2.4-: {type: "[]TrainerResourceClaim", keys: [name], maxItems: 32}
  TrainerResourceClaim:
    name 2.4-: &required-name {type: string, required: true, minLength: 1, maxLength: 253}
    resourceClaimTemplateName 2.4-: *required-name
  DatasetInitializer: &initializer
    env: *by-name
    env 2.2-: {maxItems: 128}
    secretRef: {atomic: true}
    storageUri 2.2-: {maxLength: 2048}
    storageUri 2.3-: {rules: [storage_uri]}
  ModelInitializer: *initializer

  PodSpecOverride:
    containers 2.0: *by-name
    initContainers 2.0: *by-name
    schedulingGates 2.0: *by-name
    volumes 2.0: *by-name
  PodTemplateSpecOverride:
    containers 2.1: *by-name
    imagePullSecrets 2.1: {keys: [name], each: {atomic: true}}
    initContainers 2.1: *by-name
    schedulingGates 2.1: *by-name
    volumes 2.1: *by-name
  PodTemplateOverrideTargetJob:
    name 2.1: {minLength: 1}
  ContainerOverride:
    env -2.1: *by-name
    name 2.1: {minLength: 1}
    volumeMounts -2.1: *by-name
  RuntimePatch:
    manager 2.2-: {minLength: 1, maxLength: 253, immutable: true}
  JobSetSpecPatch:
    replicatedJobs 2.2-: {keys: [name], maxItems: 100}
  ReplicatedJobPatch:
    name 2.2-: &name {minLength: 1, maxLength: 253}
  PodSpecPatch:
    containers 2.2-: &fixed-list {keys: [name], maxItems: 64, immutable: true}
    imagePullSecrets 2.2-: {<<: *fixed-list, each: {atomic: true}}
    initContainers 2.2-: *fixed-list
    resourceClaims 2.4-: {type: "[]core.v1.PodResourceClaim", keys: [name], maxItems: 32, immutable: true}
    schedulerName 2.4-: string
    schedulingGates 2.2-: {keys: [name], maxItems: 16}
    securityContext 2.2-: {immutable: true}
    serviceAccountName 2.2-: {maxLength: 253, immutable: true}
    terminationGracePeriodSeconds 2.3-: {type: int64, minimum: 0, immutable: true}
    tolerations 2.2-: {maxItems: 128}
    volumes 2.2-: {keys: [name], maxItems: 128, immutable: true}
  ContainerPatch:
    env 2.2-: {keys: [name], maxItems: 128}
    name 2.2-: *name
    resources 2.4-: core.v1.ResourceRequirements
    volumeMounts 2.2-: {keys: [name], maxItems: 128}

  TrainingRuntime: &runtime
    spec 2.1-: {minProperties: 1}
    spec 2.4-: {rules: [scheduling_stands_alone]}
  ClusterTrainingRuntime: *runtime
  TrainingRuntimeSpec:
    mlPolicy: {rules: [one_framework]}
    mlPolicy -2.1: {rules: [one_framework, fixed_or_elastic]}
    podGroupPolicy 2.4-: {rules: [one_gang_scheduler]}
    scheduling 2.4-: {type: RuntimeScheduling, rules: [one_group_for_each_job]}
    template 2.1-: {minProperties: 1}
    template 2.4-: {rules: [short_job_names]}
  MLPolicy:
    jax 2.2-: empty
    torch 2.2: empty
    xgboost 2.2-: empty
  TorchMLPolicySource:
    numProcPerNode -2.1: {default: auto, rules: [process_count_or_keyword]}
  EnvInjection:
    targets 2.3-: {keys: [jobName], maxItems: 16}
  EnvInjectionTarget:
    containerNames 2.3-: {set: true, minItems: 1, maxItems: 8, each: {maxLength: 63}, rules: [no_injection_into_node]}
    jobName 2.3-: *name
  MPIMLPolicySource:
    mpiImplementation: {default: OpenMPI, enum: [OpenMPI]}
    mpiImplementation 2.1-: {enum: [OpenMPI, ""]}
    numProcPerNode: {default: 1}
    numProcPerNode 2.4-: {rules: [process_count]}
    runLauncherAsNode: {default: false}
    sshAuthMountPath: {default: /root/.ssh}
    sshAuthMountPath 2.2-: {maxLength: 4096}
  FluxMLPolicySource:
    numProcPerNode 2.2-: {default: 1, rules: [process_count]}
  CoschedulingPodGroupPolicySource:
    scheduleTimeoutSeconds: {default: 60}
    scheduleTimeoutSeconds 2.4-: {minimum: 0}
  NetworkTopologySpec:
    highestTierAllowed 2.1-: {type: int64, default: 1}
    mode 2.1-: {default: hard, enum: [hard, soft]}

  RuntimeScheduling:
    <<: &group-settings
      disruptionMode 2.4-: {type: scheduling.v1alpha3.WorkloadPodGroupDisruptionMode, rules: [one_disruption_mode]}
      schedulingConstraints 2.4-: scheduling.v1alpha3.WorkloadPodGroupSchedulingConstraints
      schedulingPolicy 2.4-: {type: GroupSchedulingPolicy, rules: [one_scheduling_policy]}
    replicatedJobs 2.4-: {type: "[]ReplicatedJobScheduling", maxItems: 8, each: {rules: [job_group_stands_alone]}}
  ReplicatedJobScheduling:
    <<: *group-settings
    job 2.4-: JobScheduling
    targetReplicatedJobs 2.4-:
      {type: "[]string", required: true, set: true, minItems: 1, maxItems: 50, each: {maxLength: 253}}
  JobScheduling:
    <<: *group-settings
    resourceClaims 2.4-:
      type: "[]scheduling.v1alpha3.WorkloadPodGroupResourceClaim"
      keys: [name]
      maxItems: 4
      each: {rules: [one_claim_source]}
  GroupSchedulingPolicy:
    basic 2.4-: empty
    gang 2.4-: GangSchedulingPolicy
  GangSchedulingPolicy: # each place declares one of these, and its rule refuses that one
    minCount 2.4-: int32
    minGroupCount 2.4-: int32

  OptimizationJob:
    spec 2.4-: {type: OptimizationJobSpec, required: true, immutable: true, rules: [searchable]}
    status 2.4-: any
  OptimizationJobSpec:
    numTrials 2.4-: &trials {type: int32, default: 1, minimum: 1, maximum: 100}
    objectives 2.4-: {type: "[]Objective", required: true, keys: [metric], minItems: 1, maxItems: 1}
    parallelTrials 2.4-: *trials
    parameters 2.4-: {type: "[]Parameter", required: true, keys: [name], minItems: 1, maxItems: 100}
    searchAlgorithm 2.4-: {type: SearchAlgorithm, rules: [one_search_algorithm]}
    trainJobTemplate 2.4-: {type: TrainJobTemplateSpec, required: true}
  Objective:
    direction 2.4-: {type: string, default: Minimize, enum: [Maximize, Minimize]}
    metric 2.4-: {type: string, required: true, minLength: 1, maxLength: 64}
  SearchAlgorithm:
    grid 2.4-: empty
    random 2.4-: RandomAlgorithm
  RandomAlgorithm:
    seed 2.4-: {type: int64, minimum: 0, maximum: 4294967295}
  Parameter:
    name 2.4-: {type: string, required: true, maxLength: 64, rules: [parameter_name]}
    searchSpace 2.4-: {type: SearchSpace, required: true, rules: [one_search_space]}
  SearchSpace:
    categorical 2.4-: CategoricalSpace
    logUniform 2.4-: {type: RangeSpace, rules: [rising_range, positive_range]}
    uniform 2.4-: {type: RangeSpace, rules: [rising_range]}
  RangeSpace:
    max 2.4-: &bound {type: string, required: true, maxLength: 64, rules: [number_as_text]}
    min 2.4-: *bound
    type 2.4-: {type: string, default: Float, enum: [Int, Float]}
  CategoricalSpace:
    choices 2.4-: {type: "[]string", required: true, set: true, minItems: 1, maxItems: 100, each: {maxLength: 64}}
  TrainJobTemplateSpec:
    metadata 2.4-: {type: meta.v1.ObjectMeta, rules: [unnamed_template]}
    spec 2.4-: {type: TrainJobSpec, required: true}

  JobSet: &holds-jobset
    spec: {rules: [one_way_of_ordering]}
    spec 2.4-: {rules: [one_way_of_ordering, one_gang_starts_together]}
  JobSetTemplateSpec: *holds-jobset
  JobSetSpec:
    activeDeadlineSeconds 2.4-: {type: int64, minimum: 1}
    scheduling 2.4-: object # its fields are not known for certain
    failurePolicy: {immutable: true}
    network: {immutable: true}
    replicatedJobs: *by-name
    startupPolicy: {immutable: true}
    successPolicy: {immutable: true}
    ttlSecondsAfterFinished: {minimum: 0}
    volumeClaimPolicies 2.2-: {maxItems: 50, immutable: true, each: {rules: [claims_without_namespace]}}
  ReplicatedJob:
    dependsOn: {keys: [name], maxItems: 1, immutable: true}
    dependsOn 2.1-: {maxItems: 5}
    groupName 2.1-: {default: default}
    replicas: {default: 1}
    replicas 2.4-: {minimum: 0}
  Coordinator: {jobIndex: int64, podIndex: int64}
  DependsOn:
    status: {enum: [Ready, Complete]}
  FailurePolicy:
    restartStrategy: {default: Recreate, enum: [Recreate, BlockingRecreate]}
    restartStrategy 2.2-: {enum: [Recreate, BlockingRecreate, InPlaceRestart]}
  FailurePolicyRule:
    action: {enum: [FailJobSet, RestartJobSet, RestartJobSetAndIgnoreMaxRestarts]}
    action 2.3-:
      enum: [FailJobSet, RestartJobSet, RestartJobSetAndIgnoreMaxRestarts, RestartJob, RestartJobAndIgnoreMaxRestarts]
  StartupPolicy:
    startupPolicyOrder: {enum: [AnyOrder, InOrder]}
  SuccessPolicy:
    operator: {enum: [All, Any]}
  VolumeClaimPolicy:
    templates 2.2-: {maxItems: 50}
  VolumeRetentionPolicy:
    whenDeleted 2.2-: {default: Delete, enum: [Delete, Retain]}
