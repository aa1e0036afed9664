product: Kubernetes
releases:
  "1.29": &package kubernetes-validate==1.37.0
  "1.30": *package
  "1.31": *package
  "1.32": *package
  "1.33": *package
  "1.34": *package
  "1.35": *package
  "1.36": *package
  "1.37": *package
embedded: [core.v1.PersistentVolumeClaim] # kinds that other types also contain whole
clusterScoped: [
  APIService, CSIDriver, CSINode, CertificateSigningRequest, ClusterCIDR, ClusterRole, ClusterRoleBinding,
  ClusterTrustBundle, ComponentStatus, CustomResourceDefinition, DeviceClass, DeviceTaintRule, FlowSchema, IPAddress,
  IngressClass, MutatingAdmissionPolicy, MutatingAdmissionPolicyBinding, MutatingWebhookConfiguration, Namespace, Node,
  PersistentVolume, PriorityClass, PriorityLevelConfiguration, ResourceClass, ResourcePoolStatusRequest, ResourceSlice,
  RuntimeClass, SelfSubjectAccessReview, SelfSubjectReview, SelfSubjectRulesReview, ServiceCIDR, StorageClass,
  StorageVersion, StorageVersionMigration, SubjectAccessReview, TokenReview, ValidatingAdmissionPolicy,
  ValidatingAdmissionPolicyBinding, ValidatingWebhookConfiguration, VolumeAttachment, VolumeAttributesClass,
]
namespacedWithoutSchema:
  extensions: {DaemonSet: true, Deployment: true, Ingress: true, NetworkPolicy: true, PodSecurityPolicy: false, ReplicaSet: true}
  policy: {PodSecurityPolicy: false}
types:
  # What a CRD declares for the metadata of a template.
  meta.embedded.ObjectMeta: {name: string, namespace: string, labels: "{}string", annotations: "{}string", finalizers: "[]string"}

  # Defaults that CRDs inherit from these types. Those of list keys also tell a built-in kind's items apart.
  core.v1.ContainerPort: {protocol: {default: TCP}}
  core.v1.ServicePort: {protocol: {default: TCP}}
  core.v1.LocalObjectReference: &reference {name: {default: ""}}
  core.v1.ConfigMapEnvSource: *reference
  core.v1.ConfigMapKeySelector: *reference
  core.v1.ConfigMapProjection: *reference
  core.v1.ConfigMapVolumeSource: *reference
  core.v1.SecretEnvSource: *reference
  core.v1.SecretKeySelector: *reference
  core.v1.SecretProjection: *reference
  core.v1.FileKeySelector: {optional 1.34-: {default: false}}
  core.v1.GRPCAction: {service: {default: ""}}
  core.v1.AzureDiskVolumeSource: {fsType: {default: ext4}, readOnly: {default: false}}
  core.v1.ISCSIVolumeSource: {iscsiInterface: {default: default}}
  core.v1.RBDVolumeSource: {keyring: {default: /etc/ceph/keyring}, pool: {default: rbd}, user: {default: admin}}
  core.v1.ScaleIOVolumeSource: {fsType: {default: xfs}, storageMode: {default: ThinProvisioned}}

  # CRDs mark these for the reference that they embed.
  core.v1.EnvFromSource: {configMapRef: &atomic {inCrd: {atomic: true}}, secretRef: *atomic}
  core.v1.Volume: {configMap: *atomic}
  core.v1.VolumeProjection: {configMap: *atomic, secret: *atomic}
