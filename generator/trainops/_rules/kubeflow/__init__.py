"""What Katib and Kubeflow Pipelines need to find on the cluster."""

from trainops._rules.kubeflow import (
    katib,
    pipelines,
)

MODULES = (
    katib,
    pipelines,
)
