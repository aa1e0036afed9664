"""How releases of Kubernetes differ: the first one in which each behaviour is on by default."""

from __future__ import annotations

from trainops._k8s.versions import Version

NOT_YET = Version(99, 0)

# A capitalised name is a feature gate. The others came without one.
SINCE = {
    "AtomicWriteVolumeUserFields": NOT_YET,
    "ClusterTrustBundleProjection": Version(1, 37),
    "ContainerRestartRules": Version(1, 35),
    "ContainerStopSignals": NOT_YET,
    "CrossNamespaceVolumeDataSource": NOT_YET,
    "DynamicResourceAllocation": Version(1, 34),
    "EmptyDirVolumeMode": NOT_YET,
    "EnvFiles": Version(1, 35),
    "EvictionRequestAPI": NOT_YET,
    "GRPCContainerProbeTLS": NOT_YET,
    "GenericWorkload": NOT_YET,
    "H2CContainerProbe": NOT_YET,
    "HostnameOverride": Version(1, 35),
    "ImageVolume": Version(1, 35),
    "InPlacePodVerticalScaling": Version(1, 33),
    "JobManagedBy": Version(1, 32),
    "JobSuccessPolicy": Version(1, 31),
    "MatchLabelKeysInPodAffinity": Version(1, 31),
    "MatchLabelKeysInPodTopologySpreadSelectorMerge": Version(1, 34),
    "MaxUnavailableStatefulSet": Version(1, 37),
    "MutablePodResourcesForSuspendedJobs": Version(1, 36),
    "PodCertificateRequest": Version(1, 37),
    "PodLevelResources": Version(1, 34),
    "PodLifecycleSleepAction": Version(1, 30),
    "PodLifecycleSleepActionAllowZero": Version(1, 33),
    "PreferSameTrafficDistribution": Version(1, 34),
    "ProcMountType": Version(1, 33),
    "RecursiveReadOnlyMounts": Version(1, 31),
    "RelaxedDNSSearchValidation": Version(1, 33),
    "RelaxedEnvironmentVariableValidation": Version(1, 32),
    "RestartAllContainersOnContainerExits": Version(1, 36),
    "SELinuxChangePolicy": Version(1, 33),
    "SELinuxMount": Version(1, 37),
    "ServiceTrafficDistribution": Version(1, 31),
    "StrictIPCIDRValidation": Version(1, 36),
    "SupplementalGroupsPolicy": Version(1, 33),
    "UserNamespacesSupport": Version(1, 33),
    "VolumeAttributesClass": Version(1, 34),
    "VolumeBindMountOptions": NOT_YET,
    "WorkloadWithJob": NOT_YET,
    "any container has a restart policy": Version(1, 34),
    "node affinity values are label values": Version(1, 33),
    "no block devices in a user namespace": Version(1, 34),
    "quota scope for volume attributes": Version(1, 33),
    "mutable StatefulSet history limit": Version(1, 31),
    "StatefulSet service names are validated": Version(1, 33),
    "StatefulSet templates are validated": Version(1, 34),
}
