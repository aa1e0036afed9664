"""What Katib and Kubeflow Pipelines need to find on the cluster."""
