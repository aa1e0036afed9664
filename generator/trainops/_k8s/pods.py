"""Where a JobSet keeps its pods, and how Trainer marks them."""

ANCESTOR = "trainer.kubeflow.org/trainjob-ancestor-step"
POD_SPEC = ("template", "spec", "template", "spec")  # from a replicated job
