# Valid objects for the mutator to start from. The annotation `weight` is an object's share of the cases.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: plain, annotations: {weight: "6"}}
spec:
  runtimeRef: {name: torch}
  trainer:
    image: registry.example.com/train:1
    numNodes: 2
    numProcPerNode: 8
    command: [python, train.py]
    env: [{name: EPOCHS, value: "3"}]
    resourcesPerNode: {limits: {nvidia.com/gpu: 8}, requests: {cpu: 4, memory: 16Gi}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: patched, labels: {app: train}, annotations: {weight: "9"}}
spec:
  runtimeRef: {name: torch, kind: TrainingRuntime}
  suspend: true
  initializer:
    dataset: {storageUri: "s3://bucket/data", secretRef: {name: store}}
    model: {storageUri: "hf://org/model", env: [{name: A, value: b}]}
  runtimePatches:
    - manager: example.com/platform
      trainingRuntimeSpec:
        template:
          spec:
            replicatedJobs:
              - name: node
                template:
                  spec:
                    template:
                      spec:
                        nodeSelector: {pool: h100}
                        tolerations: [{key: nvidia.com/gpu, operator: Exists}]
                        volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
                        containers: [{name: main, volumeMounts: [{name: data, mountPath: /data}]}]
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata: {name: torch, annotations: {weight: "8"}}
spec:
  mlPolicy: {numNodes: 1, torch: {}}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec:
              template:
                spec:
                  containers: [{name: main, image: "registry.example.com/train:1"}]
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: mpi, annotations: {weight: "7"}}
spec:
  mlPolicy: {numNodes: 2, mpi: {numProcPerNode: 4, mpiImplementation: OpenMPI}}
  podGroupPolicy: {coscheduling: {scheduleTimeoutSeconds: 60}}
  template:
    spec:
      network: {publishNotReadyAddresses: true}
      successPolicy: {operator: All, targetReplicatedJobs: [launcher]}
      failurePolicy: {maxRestarts: 2, rules: [{name: first, action: FailJobSet}]}
      replicatedJobs:
        - name: node
          template: {spec: {template: {spec: {containers: [{name: main, image: mpi}]}}}}
        - name: launcher
          dependsOn: [{name: node, status: Ready}]
          template: {spec: {template: {spec: {containers: [{name: main, image: mpi}]}}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: once, annotations: {weight: "8"}}
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers: [{name: main, image: "registry.example.com/train:1"}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: indexed, annotations: {weight: "14"}}
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  suspend: true
  backoffLimitPerIndex: 1
  podFailurePolicy:
    rules:
      - {action: FailJob, onExitCodes: {containerName: main, operator: In, values: [1, 42]}}
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  successPolicy: {rules: [{succeededIndexes: "0,2-3", succeededCount: 2}]}
  template:
    metadata: {labels: {app: train}}
    spec:
      restartPolicy: Never
      hostNetwork: true
      resources: {limits: {cpu: 8, memory: 32Gi}}
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}, {name: shm, emptyDir: {medium: Memory}}]
      initContainers: [{name: setup, image: busybox, ports: [{containerPort: 8080}]}]
      containers:
        - name: main
          image: registry.example.com/train:1
          ports: [{name: http, containerPort: 8080}]
          volumeMounts: [{name: shm, mountPath: /dev/shm}]
          resources: {limits: {nvidia.com/gpu: 8, memory: 16Gi}, requests: {cpu: 4}}
        - {name: side, image: busybox, ports: [{containerPort: 80}]}
---
apiVersion: v1
kind: Pod
metadata: {name: bare, annotations: {weight: "8"}}
spec:
  containers: [{name: main, image: busybox}]
---
apiVersion: v1
kind: Pod
metadata: {name: full, labels: {app: train}, annotations: {weight: "16"}}
spec:
  restartPolicy: Never
  nodeSelector: {pool: h100}
  tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
  schedulingGates: [{name: example.com/quota}]
  securityContext: {runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
  resourceClaims: [{name: data, resourceClaimTemplateName: gpus}]
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {app: train}}}]
  topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: train}}}
  volumes:
    - {name: data, persistentVolumeClaim: {claimName: data}}
    - {name: shm, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
    - name: config
      projected:
        sources: [{configMap: {name: config, items: [{key: a, path: a}]}}, {serviceAccountToken: {path: token}}]
  initContainers:
    - {name: setup, image: busybox, resources: {requests: {cpu: 1}}}
    - {name: side, image: busybox, restartPolicy: Always, startupProbe: {tcpSocket: {port: 80}}}
  containers:
    - name: main
      image: registry.example.com/train:1
      env:
        - {name: A, value: b}
        - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
      envFrom: [{secretRef: {name: store}}]
      ports: [{name: http, containerPort: 8080, hostPort: 8080}]
      resources:
        limits: {nvidia.com/gpu: 8, memory: 16Gi, hugepages-2Mi: 4Mi}
        requests: {cpu: 4, memory: 1Gi}
        claims: [{name: data}]
      volumeMounts: [{name: shm, mountPath: /dev/shm}, {name: config, mountPath: /etc/train, readOnly: true}]
      livenessProbe: {httpGet: {port: http}}
      lifecycle: {preStop: {exec: {command: [sync]}}}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [IPC_LOCK]}}
---
apiVersion: v1
kind: Pod
metadata: {name: shared, annotations: {weight: "3"}}
spec:
  hostUsers: false
  resources: {requests: {cpu: 4}, limits: {cpu: 8, memory: 16Gi}}
  containers: [{name: main, image: busybox, resources: {limits: {cpu: 2}}}, {name: side, image: busybox}]
---
apiVersion: v1
kind: Pod
metadata: {name: windows, annotations: {weight: "2"}}
spec:
  os: {name: windows}
  securityContext: {windowsOptions: {runAsUserName: trainer}}
  containers: [{name: main, image: nanoserver, securityContext: {runAsNonRoot: true}}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly, annotations: {weight: "2"}}
spec:
  schedule: 30 2 * * *
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: busybox}]}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: board, annotations: {weight: "2"}}
spec:
  selector: {matchLabels: {app: train}}
  template: {metadata: {labels: {app: train}}, spec: {containers: [{name: main, image: busybox}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache, annotations: {weight: "2"}}
spec:
  serviceName: cache
  selector: {matchLabels: {app: train}}
  volumeClaimTemplates:
    - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  template:
    metadata: {labels: {app: train}}
    spec: {containers: [{name: main, image: busybox, volumeMounts: [{name: data, mountPath: /data}]}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: puller}
spec:
  selector: {matchLabels: {app: train}}
  template: {metadata: {labels: {app: train}}, spec: {containers: [{name: main, image: busybox}]}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: workers}
spec:
  selector: {matchExpressions: [{key: app, operator: Exists}]}
  template: {metadata: {labels: {app: train}}, spec: {containers: [{name: main, image: busybox}]}}
---
apiVersion: v1
kind: Service
metadata: {name: board, annotations: {weight: "2"}}
spec: {selector: {app: train}, ports: [{name: http, port: 80}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: config}, immutable: true, data: {a: b}}
---
{apiVersion: v1, kind: Secret, metadata: {name: store}, stringData: {password: example}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: quota, namespace: limited}
spec: {hard: {pods: 10, requests.nvidia.com/gpu: 8}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: limits, namespace: limited}
spec: {limits: [{type: Container, min: {cpu: 1}, max: {cpu: 8}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: readers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: default, namespace: default}]
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 1000}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandbox}, handler: runsc}
---
{apiVersion: v1, kind: Namespace, metadata: {name: team}}
