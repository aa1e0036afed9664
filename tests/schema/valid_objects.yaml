# Objects that the API server accepts, for tests to spoil.
apiVersion: schema.example.com/v1
kind: Widget
metadata: {name: widget}
spec:
  low: 1
  id: a
  revision: 2
  tier: 1
  tags: [a, b]
  parts: [{name: a, size: 2}, {name: b}]
  source: {url: a}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: job, labels: {team: a}}
spec:
  runtimeRef: {name: torch}
  initializer: {model: {storageUri: "hf://org/model"}}
  trainer:
    numNodes: 2
    command: [torchrun]
    env: [{name: A, value: a}]
    resourcesPerNode: {limits: {cpu: 2, memory: 1Gi}}
  runtimePatches:
    - manager: example.com/team
      trainingRuntimeSpec:
        template:
          spec:
            replicatedJobs:
              - name: node
                template:
                  spec:
                    template:
                      spec:
                        nodeSelector: {pool: a}
                        volumes: [{name: data, emptyDir: {}}]
                        containers: [{name: node, volumeMounts: [{name: data, mountPath: /data}]}]
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: torch}
spec:
  mlPolicy: {numNodes: 1, torch: {envInjection: {targets: [{jobName: node, containerNames: [helper]}]}}}
  template:
    spec:
      startupPolicy: {startupPolicyOrder: AnyOrder}
      volumeClaimPolicies: [{templates: [{metadata: {name: data}}]}]
      replicatedJobs:
        - name: node
          dependsOn: [{name: first, status: Complete}]
          template:
            spec:
              template:
                spec:
                  containers: [{name: node, image: torch, ports: [{containerPort: 80}]}]
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: jobs}
spec:
  network: {subdomain: a}
  startupPolicy: {startupPolicyOrder: InOrder}
  failurePolicy: {rules: [{name: a, action: FailJobSet}]}
  replicatedJobs: [{name: node, template: {}}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: schema-queue}
spec:
  cohortName: all
  flavorFungibility: {whenCanBorrow: TryNextFlavor, preference: BorrowingOverPreemption}
  preemption: {reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority}}
  resourceGroups:
    - coveredResources: [cpu]
      flavors: [{name: a, resources: [{name: cpu, nominalQuota: 8, borrowingLimit: 1}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: schema-flavor}
spec:
  topologyName: racks
  nodeLabels: {pool: a}
  nodeTaints: [{key: a, effect: NoSchedule}]
  tolerations: [{key: a, operator: Exists, effect: NoExecute, tolerationSeconds: 1}, {key: b, value: c}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: queue}
spec: {clusterQueue: schema-queue}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  labels: {example.com/team: a}
  annotations: {note: a}
  finalizers: [example.com/keep]
  ownerReferences: [{apiVersion: v1, kind: Pod, name: a, uid: a, controller: true}]
---
apiVersion: v1
kind: Service
metadata: {name: service}
spec:
  clusterIP: None
  ports: [{name: a, port: 80, targetPort: http}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: job}
spec:
  template:
    metadata: {labels: {team: a}}
    spec:
      restartPolicy: Never
      imagePullSecrets: [{name: a}]
      hostAliases: [{ip: 10.0.0.1, hostnames: [a]}]
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule}]
      volumes: [{name: data, emptyDir: {sizeLimit: 1Gi}}]
      containers:
        - name: a
          image: a
          env: [{name: A, value: a}]
          ports: [{containerPort: 80}]
          resources: {limits: {cpu: 0.5}}
          volumeMounts: [{name: data, mountPath: /data}]
