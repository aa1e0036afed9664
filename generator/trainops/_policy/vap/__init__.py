"""Custom policy in Kubernetes' own format: ValidatingAdmissionPolicy and its binding."""
