"""Cluster access, and local runs: all that reaches beyond the files."""
