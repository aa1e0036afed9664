# Each case is a Job with the given `container`, `pod`, `metadata` (of the pod) or `job` fields, or a whole `object`.
# `gives` is the rule and the end of the field of its one fault; a case without it has none. The outcome is `rejected`
# unless stated. A case holds from Kubernetes `since` to `until`. tests/differential asks a real server about each.
a plain Job runs: {}
null is the same as absent: {container: {env: null, resources: null, imagePullPolicy: ""}, pod: {affinity: null}}
a container needs an image: {container: {image: ""}, gives: missing-image image}
white space around an image stops only the Pod: {container: {image: "busybox\n"}, gives: invalid-container image, outcome: stuck}
a pull policy is case-sensitive: {container: {imagePullPolicy: always}, gives: invalid-container imagePullPolicy}
an init container cannot share a name: {pod: {initContainers: [{name: main, image: a}]}, gives: "invalid-container initContainers[0].name"}
a container has no restart policy of its own: {container: {restartPolicy: Never}, until: "1.33", gives: invalid-container restartPolicy}
a container loses its restart policy: {container: {restartPolicy: Never}, since: "1.34", until: "1.34", gives: disabled-feature restartPolicy, outcome: runs}
a container may have a restart policy: {container: {restartPolicy: Never}, since: "1.35"}
a variable may have a space in its name: {container: {env: [{name: a b}]}, since: "1.32"}
a variable cannot have a space in its name: {container: {env: [{name: a b}]}, until: "1.31", gives: invalid-env name}
a variable has a value or a source: {container: {env: [{name: A, value: b, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}, gives: invalid-env valueFrom}
a variable cannot hold all labels: {container: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.labels}}}]}, gives: invalid-env fieldPath}
a variable may hold one label: {container: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a']"}}}]}}
cpu is divided only into cores or thousandths: {container: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1Mi}}}]}, gives: invalid-env divisor}
a port's name is short: {container: {ports: [{name: prometheus-metrics, containerPort: 1}]}, gives: invalid-port name}
on the host's network only the Pod finds that ports collide:
  pod: {hostNetwork: true, containers: [{name: a, image: a, ports: [{containerPort: 80}]}, {name: b, image: a, ports: [{containerPort: 80}]}]}
  gives: "invalid-port containers[1].ports[0].containerPort"
  outcome: stuck
an init container may take the same host port: {container: {ports: [{containerPort: 80, hostPort: 80}]}, pod: {initContainers: [{name: a, image: a, ports: [{containerPort: 80, hostPort: 80}]}]}}
a probe needs an action: {container: {livenessProbe: {periodSeconds: 5}}, gives: invalid-probe livenessProbe}
a port in quotes is a name: {container: {livenessProbe: {tcpSocket: {port: "80"}}}, gives: invalid-probe port}
an init container has no probe: {pod: {initContainers: [{name: a, image: a, startupProbe: {grpc: {port: 1}}}]}, gives: invalid-probe startupProbe}
a sidecar may have a probe: {pod: {initContainers: [{name: a, image: a, restartPolicy: Always, startupProbe: {grpc: {port: 1}}}]}}
a hook sleeps within the grace period: {container: {lifecycle: {preStop: {sleep: {seconds: 31}}}}, since: "1.30", gives: invalid-probe seconds}
a request is at most its limit: {container: {resources: {requests: {memory: 1Gi}, limits: {memory: 1G}}}, gives: invalid-resources requests.memory}
equal amounts may be spelt differently: {container: {resources: {requests: {nvidia.com/gpu: 1000m}, limits: {nvidia.com/gpu: 1}}}}
a GPU request needs a limit: {container: {resources: {requests: {nvidia.com/gpu: 1}}}, gives: "invalid-resources requests[nvidia.com/gpu]"}
a GPU is whole: {container: {resources: {limits: {nvidia.com/gpu: "0.5"}}}, gives: "invalid-resources limits[nvidia.com/gpu]"}
a device has a domain: {container: {resources: {limits: {gpu: 1}}}, gives: invalid-resources limits.gpu}
huge pages need memory or cpu: {container: {resources: {limits: {hugepages-2Mi: 2Mi}}}, gives: invalid-resources hugepages-2Mi}
huge pages are whole: {container: {resources: {limits: {cpu: 1, hugepages-2Mi: 3Mi}}}, gives: invalid-resources hugepages-2Mi}
a claim is declared by the pod: {container: {resources: {claims: [{name: gpus}]}}, since: "1.34", gives: "invalid-resources claims[0].name"}
a claim is dropped without its gate: {container: {resources: {claims: [{name: gpus}]}}, until: "1.33", gives: disabled-feature claims, outcome: runs}
a pod has no GPUs of its own: {pod: {resources: {limits: {nvidia.com/gpu: 1}}}, since: "1.34", gives: "invalid-resources limits[nvidia.com/gpu]"}
only the Pod counts a limit against the pod's request:
  {pod: {resources: {requests: {cpu: 1}}}, container: {resources: {limits: {cpu: 2}}}, since: "1.34", gives: invalid-resources requests.cpu, outcome: stuck}
overhead comes from a RuntimeClass: {pod: {overhead: {cpu: 1}}, gives: invalid-resources overhead, outcome: stuck}
a volume without a source is an emptyDir: {pod: {volumes: [{name: a}]}}
a volume has one source: {pod: {volumes: [{name: a, emptyDir: {}, secret: {secretName: a}}]}, gives: invalid-volume secret}
a mode is octal: {pod: {volumes: [{name: a, secret: {secretName: a, defaultMode: 600}}]}, gives: invalid-volume defaultMode}
a broken volume is not also unknown to its mount: {pod: {volumes: [{name: a, persistentVolumeClaim: {}}]}, container: {volumeMounts: [{name: a, mountPath: /a}]}, gives: invalid-volume claimName}
an ephemeral claim has a size: {pod: {volumes: [{name: a, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce]}}}}]}, gives: invalid-volume requests.storage}
an image volume is dropped with its mounts: {pod: {volumes: [{name: a, image: {reference: a}}]}, container: {volumeMounts: [{name: a, mountPath: /a, subPath: /a}]}, since: "1.31", until: "1.34", gives: disabled-feature image, outcome: runs}
only the Pod needs the reference of an image volume: {pod: {volumes: [{name: a, image: {}}]}, since: "1.35", gives: invalid-volume reference, outcome: stuck}
a mount names a volume: {container: {volumeMounts: [{name: a, mountPath: /a}]}, gives: "unknown-volume volumeMounts[0].name"}
a subPath stays inside: {pod: {volumes: [{name: a}]}, container: {volumeMounts: [{name: a, mountPath: /a, subPath: b/../c}]}, gives: invalid-mount subPath}
privilege is escalation: {container: {securityContext: {privileged: true, allowPrivilegeEscalation: false}}, gives: invalid-security-context allowPrivilegeEscalation}
the host's network keeps its sysctls: {pod: {hostNetwork: true, securityContext: {sysctls: [{name: net.core.somaxconn, value: "1"}]}}, gives: invalid-security-context name}
Windows has no user IDs: {pod: {os: {name: windows}, securityContext: {runAsUser: 0}}, gives: invalid-security-context runAsUser}
a toleration that only asks for a key has no value: {pod: {tolerations: [{key: a, operator: Exists, value: b}]}, gives: invalid-scheduling value}
a node selector holds labels: {pod: {nodeSelector: {gpu: NVIDIA H100}}, gives: invalid-scheduling nodeSelector.gpu}
a weight is at most 100: {pod: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 101}]}}}, gives: invalid-scheduling weight}
a priority comes from its class: {pod: {priority: 5, priorityClassName: high}, gives: invalid-scheduling priority, outcome: stuck}
a priority may repeat its class's: {pod: {priority: 1000, priorityClassName: high}}
a gated pod has no node: {pod: {nodeName: a, schedulingGates: [{name: a}]}, gives: invalid-scheduling nodeName, outcome: stuck}
a pod without cluster DNS needs a name server: {pod: {dnsPolicy: None}, gives: invalid-pod dnsPolicy}
an address may have leading zeros: {pod: {dnsConfig: {nameservers: [010.0.0.1]}}, until: "1.35"}
an address cannot have leading zeros: {pod: {dnsConfig: {nameservers: [010.0.0.1]}}, since: "1.36", gives: "invalid-pod nameservers[0]"}
a pod's label is short: {metadata: {labels: {owner: a@b}}, gives: invalid-metadata labels.owner}
a Job's pods do not restart for good: {pod: {restartPolicy: null}, gives: invalid-job restartPolicy}
a failure policy needs pods that never restart: {pod: {restartPolicy: OnFailure}, job: {podFailurePolicy: {rules: []}}, gives: invalid-job podFailurePolicy}
exit codes rise: {job: {podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [2, 1]}}]}}, gives: invalid-job values}
an indexed work queue has no end: {job: {completionMode: Indexed, parallelism: 2}, gives: invalid-job completions}
a success rule names indexes that exist: {job: {completionMode: Indexed, completions: 2, successPolicy: {rules: [{succeededIndexes: 0-2}]}}, since: "1.31", gives: invalid-job succeededIndexes}
Kubernetes names a Job's pods: {metadata: {labels: {job-name: other}}, gives: invalid-job labels.job-name}
a Job makes its own selector: {metadata: {labels: {a: b}}, job: {selector: {matchLabels: {a: b}}}, gives: invalid-job selector}
a Job may be given a selector: {metadata: {labels: {a: b}}, job: {manualSelector: true, selector: {matchLabels: {a: b}}}}
a schedule has five fields:
  object: {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "0 0 * * * *", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}}
  gives: invalid-workload schedule
a Deployment selects its pods:
  object: {apiVersion: apps/v1, kind: Deployment, spec: {selector: {matchLabels: {a: b}}, template: {spec: {containers: [{name: a, image: a}]}}}}
  gives: invalid-workload selector
a Pod is rejected for what would leave a Job stuck: {object: {kind: Pod, spec: {containers: [{name: a, image: " a"}]}}, gives: invalid-container image}
a ConfigMap's key is a file name: {object: {kind: ConfigMap, data: {a/b: c}}, gives: invalid-object data.a/b}
a pull secret holds JSON: {object: {kind: Secret, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: x}}, gives: "invalid-object [.dockerconfigjson]"}
a headless Service needs no ports: {object: {kind: Service, spec: {clusterIP: None}}}
several ports need names: {object: {kind: Service, spec: {ports: [{port: 1, name: a}, {port: 2}]}}, gives: "invalid-object ports[1].name"}
a quota's scope decides what it limits: {object: {kind: ResourceQuota, spec: {scopes: [BestEffort], hard: {cpu: 1}}}, gives: invalid-object hard.cpu}
a default is within the maximum: {object: {kind: LimitRange, spec: {limits: [{type: Container, default: {cpu: 2}, max: {cpu: 1}}]}}, gives: invalid-object default.cpu}
a rule names its API groups: {object: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: [{resources: [pods], verbs: [get]}]}, gives: invalid-object apiGroups}
the highest priorities are the system's: {object: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 1000000001}, gives: invalid-object value}
a pod that never restarts does not restart to resize: {container: {resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}, since: "1.33", gives: invalid-container restartPolicy}
restart rules need a policy: {container: {restartPolicyRules: [{action: Restart, exitCodes: {operator: In}}]}, since: "1.35", gives: invalid-container restartPolicy}
on the host's network a port is its own host port: {pod: {hostNetwork: true}, container: {ports: [{containerPort: 1, hostPort: 2}]}, gives: invalid-port hostPort}
variables come from a file only in an emptyDir:
  pod: {volumes: [{name: a, secret: {secretName: a}}]}
  container: {env: [{name: A, valueFrom: {fileKeyRef: {volumeName: a, path: a, key: A}}}]}
  since: "1.35"
  gives: invalid-env volumeName
a device's request equals its limit: {container: {resources: {requests: {nvidia.com/gpu: 1}, limits: {nvidia.com/gpu: 2}}}, gives: "invalid-resources requests[nvidia.com/gpu]"}
a claim is used whole or by request:
  {pod: {resourceClaims: [{name: a, resourceClaimName: a}]}, container: {resources: {claims: [{name: a, request: A}]}}, since: "1.34", gives: invalid-resources request}
a container's limit is within the pod's: {pod: {resources: {limits: {cpu: 2}}}, container: {resources: {requests: {cpu: 1}, limits: {cpu: 3}}}, since: "1.34", gives: "invalid-resources containers[0].resources.limits.cpu"}
a size limit is not negative: {pod: {volumes: [{name: a, emptyDir: {sizeLimit: -1}}]}, gives: invalid-volume sizeLimit}
projected files differ: {pod: {volumes: [{name: a, projected: {sources: [{secret: {name: a, items: [{key: a, path: a}]}}, {configMap: {name: a, items: [{key: a, path: a}]}}]}}]}, gives: invalid-volume path}
CHAP needs a secret: {pod: {volumes: [{name: a, iscsi: {targetPortal: a, iqn: eui.0123456789abcdef, chapAuthSession: true}}]}, gives: invalid-volume secretRef}
an Azure disk's address fits its kind: {pod: {volumes: [{name: a, azureDisk: {diskName: a, diskURI: /subscriptions/a}}]}, gives: invalid-volume diskURI}
a driver's options are its own: {pod: {volumes: [{name: a, flexVolume: {driver: a, options: {k8s.io/a: b}}}]}, gives: "invalid-volume [k8s.io/a]"}
a recursive read-only mount is read-only: {pod: {volumes: [{name: a}]}, container: {volumeMounts: [{name: a, mountPath: /a, recursiveReadOnly: Enabled}]}, since: "1.31", gives: invalid-mount recursiveReadOnly}
mounts spread only from a privileged container: {pod: {volumes: [{name: a}]}, container: {volumeMounts: [{name: a, mountPath: /a, mountPropagation: Bidirectional}]}, gives: invalid-mount mountPropagation}
only a claim is a block device: {pod: {volumes: [{name: a}]}, container: {volumeDevices: [{name: a, devicePath: /a}]}, gives: invalid-mount name}
a claim is mounted or a device:
  pod: {volumes: [{name: a, persistentVolumeClaim: {claimName: a}}]}
  container: {volumeDevices: [{name: a, devicePath: /a}], volumeMounts: [{name: a, mountPath: /b}]}
  gives: "invalid-mount volumeMounts[0].name"
a user namespace is not the host's: {pod: {hostUsers: false, hostPID: true}, since: "1.33", gives: invalid-security-context hostPID}
a user namespace has no block devices:
  pod: {hostUsers: false, volumes: [{name: a, persistentVolumeClaim: {claimName: a}}]}
  container: {volumeDevices: [{name: a, devicePath: /a}]}
  since: "1.34"
  gives: invalid-security-context volumeDevices
processes are shared with the pod or the host: {pod: {hostPID: true, shareProcessNamespace: true}, gives: invalid-security-context shareProcessNamespace}
an overridden host name is not the host's: {pod: {hostNetwork: true, hostnameOverride: a}, since: "1.35", gives: invalid-pod hostnameOverride}
a search domain may have an underscore: {pod: {dnsConfig: {searches: [_a.example.com]}}, since: "1.33"}
a search domain has no underscore: {pod: {dnsConfig: {searches: [_a.example.com]}}, until: "1.32", gives: "invalid-pod searches[0]"}
a seccomp annotation agrees with its field:
  {metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined}}, pod: {securityContext: {seccompProfile: {type: RuntimeDefault}}}, gives: "invalid-metadata /pod]"}
an AppArmor annotation in a template agrees with the pod:
  {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/main: unconfined}}, pod: {securityContext: {appArmorProfile: {type: RuntimeDefault}}}, since: "1.30", gives: "invalid-metadata /main]"}
a deletion cost is a plain number: {metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: "+1"}}, gives: "invalid-metadata cost]"}
a key is matched or mismatched:
  pod: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, labelSelector: {}, matchLabelKeys: [a], mismatchLabelKeys: [a]}]}}}
  since: "1.31"
  gives: "invalid-scheduling matchLabelKeys[0]"
a spread's key is not in its selector: {pod: &spread {topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {a: b}}, matchLabelKeys: [a]}]}, until: "1.33", gives: "invalid-scheduling matchLabelKeys[0]"}
only a Pod with the label has a spread's key twice: {metadata: {labels: {a: b}}, pod: *spread, since: "1.34", gives: "invalid-scheduling matchLabelKeys[0]", outcome: stuck}
a required node label is a label value: {pod: &spaced {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: In, values: [a b]}]}]}}}}, since: "1.33", gives: "invalid-scheduling values[0]"}
a required node label may be any text: {pod: *spaced, until: "1.32"}
a hook may sleep for no time: {container: {lifecycle: {preStop: {sleep: {seconds: 0}}}}, since: "1.33"}
a hook sleeps for some time: {container: {lifecycle: {preStop: {sleep: {seconds: 0}}}}, since: "1.30", until: "1.32", gives: invalid-probe seconds}
failing an index needs a limit per index: {job: {podFailurePolicy: {rules: [{action: FailIndex, onPodConditions: [{type: a}]}]}}, gives: invalid-job action}
a huge Job limits its failed indexes: {job: {completionMode: Indexed, completions: 100001, backoffLimitPerIndex: 1}, gives: invalid-job maxFailedIndexes}
an indexed Job's name is a host name:
  object: {apiVersion: batch/v1, kind: Job, metadata: {name: a.b}, spec: {completionMode: Indexed, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
  gives: invalid-name name
a rolling update makes progress:
  object: {apiVersion: apps/v1, kind: DaemonSet, spec: {updateStrategy: {rollingUpdate: {maxUnavailable: 0}}, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}
  gives: invalid-workload rollingUpdate
a claim for one pod has no other mode: {object: {kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOncePod, ReadOnlyMany], resources: {requests: {storage: 1}}}}, gives: invalid-object accessModes}
a key is text or binary: {object: {kind: ConfigMap, data: {a: b}, binaryData: {a: Yg==}}, gives: invalid-object binaryData.a}
scopes do not contradict: {object: {kind: ResourceQuota, spec: {scopes: [Terminating, NotTerminating]}}, gives: invalid-object scopes}
a device's default request is its limit: {object: {kind: LimitRange, spec: {limits: [{type: Container, max: {a.b/c: 2}, defaultRequest: {a.b/c: 1}}]}}, gives: "invalid-object defaultRequest[a.b/c]"}
a ratio fits the range: {object: {kind: LimitRange, spec: {limits: [{type: Container, min: {cpu: 1}, max: {cpu: 2}, maxLimitRequestRatio: {cpu: 3}}]}}, gives: invalid-object maxLimitRequestRatio.cpu}
a Pod Security level is known: {object: {kind: Namespace, metadata: {name: levels, labels: {pod-security.kubernetes.io/enforce: strict}}}, gives: "invalid-object enforce]"}

# With `before`, the case is applied over that one.
a Job's image is fixed: {before: {}, container: {image: other}, gives: immutable-field image}
writing out a default changes nothing: {before: {}, container: {imagePullPolicy: Always, resources: {}}, pod: {dnsPolicy: ClusterFirst}, job: {completions: 1}}
respelling a quantity changes nothing: {before: {container: {resources: {limits: {cpu: 1}}}}, container: {resources: {limits: {cpu: 1000m}}}}
a Job may be scaled and suspended: {before: {}, job: {parallelism: 3, suspend: true}}
a Job's completions are fixed: {before: {job: {completions: 2}}, job: {completions: 3}, gives: immutable-field completions}
an indexed Job may grow: {before: {job: {completionMode: Indexed, completions: 2, parallelism: 2}}, job: {completionMode: Indexed, completions: 3, parallelism: 3}}
a suspended Job may be moved: {before: {job: {suspend: true}}, pod: {nodeSelector: {a: b}}}
a running Job cannot be moved: {before: {}, pod: {nodeSelector: {a: b}}, gives: immutable-field nodeSelector}
a suspended Job cannot be resized: {before: {job: {suspend: true}}, container: {resources: {limits: {cpu: 1}}}, until: "1.35", gives: immutable-field resources}
a Pod's image may change: {before: {object: {kind: Pod, spec: {containers: [{name: a, image: a}]}}}, object: {kind: Pod, spec: {containers: [{name: a, image: b}]}}}
a Pod's command is fixed: {before: {object: {kind: Pod, spec: {containers: [{name: a, image: a}]}}}, object: {kind: Pod, spec: {containers: [{name: a, image: a, command: [a]}]}}, gives: immutable-field command}
an immutable ConfigMap is fixed: {before: {object: {kind: ConfigMap, immutable: true, data: {a: b}}}, object: {kind: ConfigMap, immutable: true, data: {a: c}}, gives: immutable-field data.a}
a Secret's values may be respelt: {before: {object: {kind: Secret, immutable: true, data: {a: Yg==}}}, object: {kind: Secret, immutable: true, stringData: {a: b}}}
a Service cannot lose its head: {before: {object: {kind: Service, spec: {ports: [{port: 1}]}}}, object: {kind: Service, spec: {clusterIP: None}}, gives: immutable-field clusterIP}
a claim cannot shrink:
  before: {object: {kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}}
  object: {kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  gives: immutable-field storage
a binding's role is fixed:
  before: {object: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: Role, name: a}}}
  object: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: Role, name: b}}
  gives: immutable-field roleRef.name
a webhook without rules is accepted:
  object: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, webhooks: [{name: hook.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: hook, namespace: ops}}}]}
a webhook's name is a subdomain:
  object: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, webhooks: [{name: hook.$(NS).svc, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: hook, namespace: ops}}}]}
  gives: invalid-object name
a webhook's name has three parts:
  object: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, webhooks: [{name: hook.ops, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: hook, namespace: ops}}}]}
  gives: invalid-object name
a webhook has no side effects:
  object: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, webhooks: [{name: hook.example.com, admissionReviewVersions: [v1], sideEffects: Some, clientConfig: {service: {name: hook, namespace: ops}}}]}
  gives: invalid-object sideEffects
a webhook answers within 30 seconds:
  object: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, webhooks: [{name: hook.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: hook, namespace: ops}}, timeoutSeconds: 31}]}
  gives: invalid-object timeoutSeconds
a webhook is called over TLS:
  object: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, webhooks: [{name: hook.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "http://127.0.0.1/"}}]}
  gives: invalid-object url
