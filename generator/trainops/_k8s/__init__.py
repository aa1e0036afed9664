"""Kubernetes' small vocabularies: quantities, selectors, names, images and kinds."""
