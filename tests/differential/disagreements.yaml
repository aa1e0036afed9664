# Mutants on which trainops and a real server once differed, cut down to the cause, with the server's outcome.
# The form is that of tests/predict/kubernetes/faults.yaml.
a lifecycle of only a stop signal is dropped from an init container: {pod: {initContainers: [{name: a, image: a, lifecycle: {stopSignal: SIGURG}}]}, since: "1.33"}
an init container's other restart policies are dropped, not refused: {pod: {initContainers: [{name: a, image: a, restartPolicy: OnFailure}]}, since: "1.34"}
a container's restart policy is dropped, not refused: {container: {restartPolicy: Always}, since: "1.34"}
a hook is left empty when its sleep is dropped: {container: {lifecycle: {preStop: {sleep: {seconds: 5}}}}, until: "1.29", outcome: rejected}
restart rules are not read on an init container without a policy: {pod: {initContainers: [{name: a, image: a, restartPolicyRules: [{}]}]}, since: "1.34"}
a sidecar has no restart rules:
  pod: {initContainers: [{name: a, image: a, restartPolicy: Always, restartPolicyRules: [{action: Restart, exitCodes: {operator: In}}]}]}
  since: "1.35"
  until: "1.35"
  outcome: rejected
a StatefulSet's claim needs a name:
  object:
    apiVersion: apps/v1
    kind: StatefulSet
    spec:
      selector: &selector {matchLabels: {a: b}}
      template: &template {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}
      volumeClaimTemplates: [{spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
  since: "1.34"
  outcome: rejected
a StatefulSet's service name is a label: {object: {apiVersion: apps/v1, kind: StatefulSet, spec: {serviceName: a.b, selector: *selector, template: *template}}, since: "1.33", outcome: rejected}
an empty overhead is an overhead: {object: {kind: Pod, spec: {overhead: {}, containers: [{name: a, image: a}]}}, outcome: rejected}
a quota limits requests.storage, not storage: {object: {kind: ResourceQuota, spec: {hard: {storage: 1}}}, outcome: rejected}
a StatefulSet's claim has labels that only a claim is checked for:
  object:
    apiVersion: apps/v1
    kind: StatefulSet
    spec:
      selector: *selector
      template: *template
      volumeClaimTemplates: [{metadata: {name: a, labels: {a: b/c}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
  outcome: stuck
a RuntimeClass has each toleration once:
  object: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: runc, scheduling: {tolerations: [{key: a}, {key: a}]}}
  outcome: rejected
an older StatefulSet's claim is the last of its name, and loses an unsupported source:
  object:
    apiVersion: apps/v1
    kind: StatefulSet
    spec:
      selector: *selector
      template: *template
      volumeClaimTemplates:
        - {metadata: {name: a}, spec: {}}
        - {metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], dataSource: {}, resources: {requests: {storage: 1Gi}}}}
  until: "1.33"
