"""What the Training Operator, the MPI Operator, Katib and Kubeflow Pipelines make of their objects."""
