"""CEL, as the Kubernetes API server runs it."""
