"""Compose each overlay, index each cluster, then predict and check each overlay against that index."""
