# A rule of our own, in Kubernetes' format. It is run on the pods that each job will become.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: pools-not-hosts
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  validations:
    - expression: "!('kubernetes.io/hostname' in object.spec.?nodeSelector.orValue({}))"
      message: nodes come and go, so select a pool and not a host
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: pools-not-hosts
spec:
  policyName: pools-not-hosts
  validationActions: [Deny]
