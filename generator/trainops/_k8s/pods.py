"""Where a JobSet keeps its pods, and how Trainer marks them."""

ANCESTOR = "trainer.kubeflow.org/trainjob-ancestor-step"
JOBS = ("spec", "template", "spec", "replicatedJobs")  # in a runtime
POD_SPEC = ("template", "spec", "template", "spec")  # from a replicated job
CONTAINER_LISTS = ("containers", "initContainers")
COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"
NETWORKS = "k8s.v1.cni.cncf.io/networks"  # the annotation that asks Multus for more interfaces
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
