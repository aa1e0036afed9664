"""Kustomizations, built natively: kustomize's results, with knowledge of schemas and of where values came from."""
