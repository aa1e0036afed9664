"""Compiled Kubeflow pipelines, as a PipelineVersion holds them."""
