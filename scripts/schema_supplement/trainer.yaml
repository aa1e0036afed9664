# Trainer, and the JobSet that each release installs.
product: Trainer
releases:
  "2.0": kubeflow-trainer-api==2.0.1
  "2.1": kubeflow-trainer-api==2.1.0
  "2.2": kubeflow-trainer-api==2.2.1
  "2.3": kubeflow-trainer-api==2.3.0
kubernetes: {"2.0": "1.32", "2.1": "1.34", "2.2": "1.36", "2.3": "1.36"} # whose types the CRDs embed
models: [TrainerV1alpha1, JobsetV1alpha2, SchedulingV1beta1]
clusterScoped: [ClusterTrainingRuntime]
kinds:
  trainer.kubeflow.org/v1alpha1 TrainJob: {}
  trainer.kubeflow.org/v1alpha1 TrainingRuntime: {}
  trainer.kubeflow.org/v1alpha1 ClusterTrainingRuntime: {}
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
    schedulingGates 2.2-: {keys: [name], maxItems: 16}
    securityContext 2.2-: {immutable: true}
    serviceAccountName 2.2-: {maxLength: 253, immutable: true}
    terminationGracePeriodSeconds 2.3-: {type: int64, minimum: 0, immutable: true}
    tolerations 2.2-: {maxItems: 128}
    volumes 2.2-: {keys: [name], maxItems: 128, immutable: true}
  ContainerPatch:
    env 2.2-: {keys: [name], maxItems: 128}
    name 2.2-: *name
    volumeMounts 2.2-: {keys: [name], maxItems: 128}

  TrainingRuntime: &runtime
    spec 2.1-: {minProperties: 1}
  ClusterTrainingRuntime: *runtime
  TrainingRuntimeSpec:
    mlPolicy: {rules: [one_framework]}
    mlPolicy -2.1: {rules: [one_framework, fixed_or_elastic]}
    template 2.1-: {minProperties: 1}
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
    runLauncherAsNode: {default: false}
    sshAuthMountPath: {default: /root/.ssh}
    sshAuthMountPath 2.2-: {maxLength: 4096}
  FluxMLPolicySource:
    numProcPerNode 2.2-: {default: 1, rules: [process_count]}
  CoschedulingPodGroupPolicySource:
    scheduleTimeoutSeconds: {default: 60}
  NetworkTopologySpec:
    highestTierAllowed 2.1-: {type: int64, default: 1}
    mode 2.1-: {default: hard, enum: [hard, soft]}

  JobSet:
    spec: &jobset {rules: [one_way_of_ordering]}
  JobSetTemplateSpec:
    spec: *jobset
  JobSetSpec:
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
