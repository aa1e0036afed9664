# The jobs of Training Operator v1, and MPI Operator 0.8's MPIJob, for which no package is published.
product: Kubeflow
releases: {"1.9": kubeflow-training==1.9.4}
kubernetes: {"1.9": "1.36"} # whose types the CRDs embed
models: [KubeflowOrgV1]
kinds:
  kubeflow.org/v1 JAXJob: {}
  kubeflow.org/v1 MPIJob: {}
  kubeflow.org/v1 PaddleJob: {}
  kubeflow.org/v1 PyTorchJob: {}
  kubeflow.org/v1 TFJob: {}
  kubeflow.org/v1 XGBoostJob: {}
  kubeflow.org/v2beta1 MPIJob: {type: training.v2beta1.MPIJob, kubernetes: "1.35"}
types:
  JAXJobSpec: &job {runPolicy: {required: false}}
  PaddleJobSpec: *job
  PyTorchJobSpec: *job
  TFJobSpec: *job
  XGBoostJobSpec: *job
  RunPolicy:
    activeDeadlineSeconds: int64
    suspend: {default: false}
  SchedulingPolicy:
    queue: {immutable: true}
  ElasticPolicy: &metrics {metrics: "[]autoscaling.v2.MetricSpec"}
  PaddleElasticPolicy: *metrics

  training.v2beta1.MPIJob: {spec: training.v2beta1.MPIJobSpec, status: any}
  training.v2beta1.MPIJobSpec:
    launcherCreationPolicy: {type: string, default: AtStartup}
    mpiImplementation: {type: string, default: OpenMPI, enum: [OpenMPI, Intel, MPICH]}
    mpiReplicaSpecs: {type: "{}ReplicaSpec", required: true}
    runLauncherAsWorker: {type: boolean, default: false}
    runPolicy: training.v2beta1.RunPolicy
    slotsPerWorker: {type: int32, default: 1}
    sshAuthMountPath: {type: string, default: /root/.ssh}
  training.v2beta1.RunPolicy:
    activeDeadlineSeconds: int64
    backoffLimit: int32
    cleanPodPolicy: string
    managedBy: string
    schedulingPolicy: training.v2beta1.SchedulingPolicy
    suspend: {type: boolean, default: false}
    ttlSecondsAfterFinished: int32
  training.v2beta1.SchedulingPolicy:
    minAvailable: int32
    minResources: "{}quantity"
    priorityClass: string
    queue: string
    scheduleTimeoutSeconds: int32
