"""Where a JobSet keeps its pods, and how Trainer marks them."""

ANCESTOR = "trainer.kubeflow.org/trainjob-ancestor-step"
POD_SPEC = ("template", "spec", "template", "spec")  # from a replicated job
NETWORKS = "k8s.v1.cni.cncf.io/networks"  # the annotation that asks Multus for more interfaces
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
