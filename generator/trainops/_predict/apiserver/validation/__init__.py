"""What Kubernetes demands of its own kinds, beyond their schemas."""
